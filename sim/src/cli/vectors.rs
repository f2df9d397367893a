//! `railcast vectors`.

use super::args::ScenarioArgs;
use super::{Passed, console, outputs};
use anyhow::{Context, Result, ensure};
use railcast::scenario::Size;
use railcast::waves::stimulus::Stress;
use railcast::waves::{Sink, Vectors};
use railcast::{Cycle, Instance, Options, Scenario, Simulation, Waves};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// An instance, such as cluster.node1.adapter_a.net_interface; without it, list them
    module: Option<String>,
    /// The folder to write into
    #[arg(long, value_name = "DIR", requires = "module")]
    out: Option<PathBuf>,
    /// Drive the module alone and hard, in place of a broadcast; --seed picks the stimulus
    #[arg(long, requires = "module", conflicts_with = "to")]
    stress: bool,
    /// How long the stress lasts
    #[arg(long, value_name = "N", requires = "stress", default_value_t = Stress::default().cycles)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 31))]
    cycles: Cycle,
    /// The last cycle to run and write [default: the broadcast's last]
    #[arg(long, value_name = "CYCLE", requires = "module")]
    to: Option<Cycle>,
    /// End the vectors, and the run, when they reach this size
    #[arg(long, value_name = "SIZE", default_value = "2GiB", requires = "module")]
    max_waves: Size,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

/// RTL cannot match a module that runs the firmware.
const UNMATCHED: &str = ".cpu";

pub fn main(args: &Args, out: &mut dyn Write) -> Result<Passed> {
    let scenario = args.scenario.scenario()?;
    let machine = scenario.machine()?;
    let Some(module) = &args.module else {
        let mut scopes = Instance::scopes(&machine).filter(|scope| !scope.ends_with(UNMATCHED));
        scopes.try_for_each(|scope| writeln!(out, "{scope}"))?;
        return Ok(true);
    };
    let instance = Instance::find(&machine, module)?;
    let scope = &instance.scope;
    ensure!(
        !scope.ends_with(UNMATCHED),
        "{scope} runs the firmware, so no RTL could match its vectors"
    );
    let folder = args.out.as_ref().context("name the folder to write into with --out DIR")?;
    let (is_memory, mut cap) = (instance.module == "memory", args.max_waves.0);
    if is_memory {
        let image = Size(machine.config.bytes.saturating_mul(2));
        ensure!(
            image.0 < cap,
            "the memory's image alone takes {image}, but --max-waves is {}",
            args.max_waves
        );
        cap -= image.0;
    }
    let mut vectors =
        Vectors::new(folder, &instance.module, instance.parameters.clone(), machine.clock).cap(cap);
    let image = is_memory.then(|| folder.join("image.hex"));
    outputs::keep_inputs(
        vectors.files().into_iter().chain(image),
        &args.scenario.inputs(&scenario),
    )?;

    let failure = if args.stress {
        let (node, rail) = (instance.node.unwrap_or_default(), instance.rail.unwrap_or_default());
        let position = instance.position.unwrap_or_default();
        let stress = Stress { seed: scenario.seed, cycles: args.cycles, node, rail, position };
        console::watch(|_, interrupt| {
            stress.record(&machine.config, scope, &mut vectors, interrupt)
        })
        .with_context(|| format!("the vectors in {}", folder.display()))?;
        (vectors.cycles() < args.cycles).then(|| "the stress was interrupted".to_owned())
    } else {
        record_broadcast(args, &scenario, &instance, &mut vectors)?
    };
    writeln!(out, "{} cycles of {scope}:", vectors.cycles())?;
    vectors.files().iter().try_for_each(|path| writeln!(out, "  {}", path.display()))?;
    writeln!(out, "{}", vectors.coverage())?;
    vectors.kept().iter().for_each(|(path, new)| console::kept(path, new.as_deref()));
    if vectors.prove_nothing() {
        let advice = match instance.module.as_str() {
            "io_adapter" => "set io.load",
            _ if args.stress => "raise --cycles",
            _ => "use --stress, or an instance that has work in this broadcast",
        };
        console::say(format!(
            "warning: no output changes, so the testbench passes nothing; {advice}"
        ));
    }
    if vectors.is_full() {
        console::say(format!(
            "warning: the vectors end before cycle {}, at their cap of {}; raise --max-waves, or set {}",
            vectors.cycles(),
            args.max_waves,
            if args.stress { "--cycles" } else { "--to" }
        ));
        return Ok(true);
    }
    failure.as_ref().inspect(|error| console::say(format!("error: the vectors end where {error}")));
    Ok(failure.is_none())
}

/// Returns why the vectors end early, if they do.
fn record_broadcast(
    args: &Args,
    scenario: &Scenario,
    instance: &Instance,
    vectors: &mut Vectors,
) -> Result<Option<String>> {
    let simulation = Simulation::within(scenario, args.scenario.limits())?;
    simulation.plan().inspect(|plan| console::warn(&plan.warnings));
    if let Some(node) = instance.node.filter(|_| instance.module == "memory") {
        vectors.set_image(simulation.memory_at_reset(node));
    }
    let cycles = 0..args.to.map_or(Cycle::MAX, |last| last.saturating_add(1));
    let outcome = console::watch(|progress, interrupt| {
        simulation.run(Options {
            waves: Some(Waves { sink: vectors, signals: instance.ports(), cycles }),
            ends_with_waves: true,
            forget_frames: true,
            progress: Some(progress),
            interrupt: Some(interrupt),
            ..Options::default()
        })
    })?;
    let error =
        outcome.report.error.filter(|_| args.to.is_none_or(|last| vectors.cycles() <= last));
    Ok(error.map(|error| format!("the broadcast failed: {error}")))
}
