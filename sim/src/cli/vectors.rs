//! `railcast vectors`.

use super::args::ScenarioArgs;
use super::{Passed, console, outputs};
use anyhow::{Context, Result};
use railcast::scenario::Size;
use railcast::waves::{Sink, Vectors};
use railcast::{Cycle, Instance, Options, Simulation, Waves};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// An instance, such as cluster.node1.adapter_a.net_interface; without it, list them
    module: Option<String>,
    /// The folder to write into
    #[arg(long, value_name = "DIR", requires = "module")]
    out: Option<PathBuf>,
    /// The last cycle to run and write [default: the broadcast's last]
    #[arg(long, value_name = "CYCLE", requires = "module")]
    to: Option<Cycle>,
    /// End the vectors, and the run, when they reach this size
    #[arg(long, value_name = "SIZE", default_value = "2GiB", requires = "module")]
    max_waves: Size,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(args: &Args, out: &mut dyn Write) -> Result<Passed> {
    let scenario = args.scenario.scenario()?;
    let Some(module) = &args.module else {
        Instance::scopes(&scenario.machine()?).try_for_each(|scope| writeln!(out, "{scope}"))?;
        return Ok(true);
    };
    let simulation = Simulation::within(&scenario, args.scenario.limits())?;
    let instance = Instance::find(simulation.machine(), module)?;
    let folder = args.out.as_ref().context("name the folder to write into with --out DIR")?;
    let mut vectors = Vectors::new(
        folder,
        &instance.module,
        instance.parameters.clone(),
        simulation.machine().clock,
    )
    .cap(args.max_waves.0);
    outputs::keep_inputs(vectors.files(), &args.scenario.inputs(&scenario))?;
    simulation.plan().inspect(|plan| console::warn(&plan.warnings));

    let cycles = 0..args.to.map_or(Cycle::MAX, |last| last.saturating_add(1));
    let report = console::watch(|progress, interrupt| {
        let waves = Some(Waves { sink: &mut vectors, signals: instance.ports(), cycles });
        simulation.run(Options {
            waves,
            ends_with_waves: true,
            forget_frames: true,
            progress: Some(progress),
            interrupt: Some(interrupt),
            ..Options::default()
        })
    })?
    .report;
    writeln!(out, "{} cycles of {}:", vectors.cycles(), instance.scope)?;
    vectors.files().iter().try_for_each(|path| writeln!(out, "  {}", path.display()))?;
    vectors.kept().iter().for_each(|(path, new)| console::kept(path, new.as_deref()));
    if vectors.is_full() {
        console::say(format!(
            "warning: the vectors end before cycle {}, at their cap of {}; raise --max-waves, or set --to",
            vectors.cycles(),
            args.max_waves
        ));
    }
    if vectors.is_full() || args.to.is_some_and(|last| vectors.cycles() > last) {
        return Ok(true);
    }
    report.error.as_ref().inspect(|error| {
        console::say(format!("error: the vectors end where the broadcast failed: {error}"))
    });
    Ok(report.verified)
}
