//! `railcast vectors`.

use super::args::ScenarioArgs;
use super::{Passed, console, outputs};
use anyhow::{Context, Result};
use railcast::waves::Vectors;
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
    /// The last cycle to write [default: the run's last]
    #[arg(long, value_name = "CYCLE", requires = "module")]
    to: Option<Cycle>,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(args: &Args, out: &mut dyn Write) -> Result<Passed> {
    let scenario = args.scenario.scenario()?;
    let Some(module) = &args.module else {
        Instance::scopes(&scenario.machine()?)
            .iter()
            .try_for_each(|scope| writeln!(out, "{scope}"))?;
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
    );
    outputs::keep_inputs(vectors.files(), &args.scenario.inputs(&scenario))?;
    simulation.plan().inspect(|plan| console::warn(&plan.warnings));

    let cycles = 0..args.to.map_or(Cycle::MAX, |last| last.saturating_add(1));
    let report = console::watch(|progress, interrupt| {
        let waves = Some(Waves { sink: &mut vectors, signals: instance.ports(), cycles });
        simulation.run(Options {
            waves,
            progress: Some(progress),
            interrupt: Some(interrupt),
            ..Options::default()
        })
    })?
    .report;
    writeln!(out, "{} cycles of {}:", vectors.cycles(), instance.scope)?;
    vectors.files().iter().try_for_each(|path| writeln!(out, "  {}", path.display()))?;
    report.error.as_ref().inspect(|error| {
        console::say(format!("error: the vectors are whole, but the broadcast failed: {error}"))
    });
    Ok(report.verified)
}
