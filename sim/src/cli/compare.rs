//! `railcast compare`.

use super::args::{ScenarioArgs, ThreadArgs};
use super::{Passed, console, outputs};
use anyhow::Result;
use railcast::compare::compare;
use railcast::plot;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Print an array of reports as JSON
    #[arg(long)]
    json: bool,
    /// Draw each algorithm's time beside the wire bound
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    threads: ThreadArgs,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(mut args: Args, out: &mut dyn Write) -> Result<Passed> {
    let names: Vec<_> = args
        .scenario
        .algorithm
        .take()
        .iter()
        .flat_map(|list| list.split(','))
        .map(str::to_owned)
        .collect();
    let scenario = args.scenario.scenario()?;
    outputs::check_plot(args.plot.as_ref(), &args.scenario.inputs(&scenario))?;
    let comparison = console::watch_batch(args.scenario.limits(), args.threads.get(), |batch| {
        compare(&scenario, &names, batch)
    })?;
    console::warn(&comparison.warnings);
    if let Some(path) = &args.plot {
        outputs::write(path, plot::comparison(&comparison))?;
    }
    if args.json {
        comparison.skipped.iter().for_each(|(name, reason)| {
            console::say(format!("warning: {name} was skipped: {reason}"))
        });
        console::json(out, &comparison.reports)?;
    } else {
        write!(out, "{comparison}")?;
    }
    Ok(comparison.reports.iter().all(|report| report.verified))
}
