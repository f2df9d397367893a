//! `railcast sweep`.

use super::args::{ScenarioArgs, ThreadArgs};
use super::{Passed, console, outputs};
use anyhow::Result;
use railcast::plot;
use railcast::sweep::{Shard, Sweep, Vary};
use std::io::Write;
use std::path::PathBuf;

const MOST_WARNINGS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A key and its values; may be repeated, and the last key changes fastest
    #[arg(long, value_name = "KEY=V1,V2,…", required = true)]
    vary: Vec<Vary>,
    /// Write the CSV here; a rerun adds only the rows that it lacks
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Run only every Nth point from the Ith on, I from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Draw the times as curves, with the wire bound
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    threads: ThreadArgs,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(args: Args, out: &mut dyn Write) -> Result<Passed> {
    let scenario = args.scenario.scenario()?;
    let sweep = Sweep::new(&scenario, args.vary, args.shard.unwrap_or_default())?;
    let file = args.out.filter(|path| path.as_os_str() != "-");
    let inputs = [args.scenario.inputs(&scenario), sweep.inputs()].concat();
    outputs::check(file.iter().chain(&args.plot), &inputs)?;
    outputs::check_plot(args.plot.as_ref(), &inputs)?;
    let rows =
        console::watch_batch(args.scenario.limits(), args.threads.get(), |batch| match &file {
            Some(path) => sweep.resume(path, batch, |warning| console::warn(&[warning])),
            None => sweep.run(batch, out),
        })?;
    let warnings = sweep.warnings(&rows);
    for (warning, count) in warnings.iter().take(MOST_WARNINGS) {
        console::warn(&[format!("{count} of {} points: {warning}", rows.len())]);
    }
    if warnings.len() > MOST_WARNINGS {
        console::warn(&["the `warnings` column has more".to_owned()]);
    }
    if let Some(path) = &args.plot {
        outputs::write(path, plot::sweep(&sweep, &rows))?;
    }
    let failed = rows.iter().filter(|row| sweep.cell(row, "verified") != "true").count();
    if failed > 0 {
        console::say(format!(
            "error: {failed} of {} points failed; the `error` column says why",
            rows.len()
        ));
    }
    Ok(failed == 0)
}
