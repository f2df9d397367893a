//! The whole cluster: the patent's figures, the algorithms, faults, reports and waves.

mod algorithms;
mod background;
mod bottlenecks;
mod fabric;
mod faults;
mod inputs;
mod keys;
mod orders;
mod patent;
mod random;
mod replace;
mod schedules;
mod seeds;
mod switch;
mod waves;
mod wide;

use railcast::waves::{Dump, Trace};
use railcast::{Check, Cycle, LinkEvent, Options, Outcome, Report, Scenario, Simulation, Waves};
use railcast_testbench::waves_path;

/// Runs that move more bytes than this go without monitors, which sample every signal in every cycle.
const MONITORED_BYTES: u64 = 1 << 20;

fn simulation(settings: &str) -> Simulation {
    Simulation::new(&Scenario::with(settings).unwrap())
        .unwrap_or_else(|error| panic!("{settings}: {error}"))
}

fn checked<'a>() -> Options<'a> {
    let name = std::thread::current().name().unwrap_or("cluster").replace("::", "-");
    Options {
        check: Some(Check { dump: waves_path(&format!("{name}-violation")), ..Check::default() }),
        ..Options::default()
    }
}

/// A run that may fail, under the monitors unless it is long.
fn attempt(simulation: &Simulation) -> Outcome {
    let config = &simulation.machine().config;
    let options = if config.bytes * config.nodes as u64 <= MONITORED_BYTES && config.nodes <= 16 {
        checked()
    } else {
        Options::default()
    };
    let outcome = simulation.run(Options { threads: Some(1), ..options }).unwrap();
    assert!(
        outcome.report.error.as_ref().is_none_or(|error| !error.starts_with("rule ")),
        "{}",
        outcome.report.error.unwrap()
    );
    outcome
}

/// What arrives at one end of a link: the cycle, node, rail and end, then `bytes`, `last` and `credits`.
type Arrival = ((Cycle, u16, u8, u8), Vec<u8>, bool, u8);

/// A run's report, and all that crosses its links in the order of time.
fn links(simulation: &Simulation, options: Options) -> (Report, Vec<Arrival>) {
    let events = std::sync::Mutex::new(Vec::new());
    let note = |LinkEvent { node, rail, end, cycle, bytes, last, credits }: LinkEvent| {
        let place = (cycle, node.0, rail.0, end as u8);
        events.lock().unwrap().push((place, bytes.to_vec(), last, credits));
    };
    let Options { threads, no_sleep, reverse, window, .. } = options;
    let options =
        Options { links: Some(&note), threads, no_sleep, reverse, window, ..Options::default() };
    let report = simulation.run(options).unwrap().report;
    let mut events = events.into_inner().unwrap();
    events.sort_by_key(|event| event.0);
    (report, events)
}

/// A run that must deliver.
fn deliver(settings: &str) -> Report {
    let report = attempt(&simulation(settings)).report;
    assert!(report.verified, "{settings}\n{report}");
    report
}

fn cycles(settings: &str) -> Cycle {
    deliver(settings).cycles.unwrap()
}

/// A run with `signals` recorded, which also leaves its waves under `name`.
fn traced(name: &str, settings: &str, signals: &str) -> (Outcome, Trace) {
    let (simulation, mut trace) = (simulation(settings), Trace::default());
    let outcome = simulation
        .run(Options { waves: Some(Waves::new(&mut trace, signals)), ..checked() })
        .unwrap();
    assert!(outcome.report.verified, "{}", outcome.report);
    trace.replay(&mut Dump::new(&waves_path(name), simulation.machine().clock, u64::MAX)).unwrap();
    (outcome, trace)
}

/// Hardware so quick that a whole hop fits a screen.
const QUICK: &str = "link.latency=1ns switch.latency=1ns memory.latency=1ns cpu.action_time=10ns";

/// Property tests are seeded, and leave no files.
fn seeded(cases: u32) -> proptest::prelude::ProptestConfig {
    let config = proptest::prelude::ProptestConfig::with_cases(cases);
    proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..config
    }
}
