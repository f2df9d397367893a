//! Seeded random scenarios. `RAILCAST_RUNS=10000` runs that many, and `RAILCAST_SEED=17` starts
//! with that seed. A failure prints its seed and its settings.

use railcast::Rail;
use railcast::algorithms::ALL;
use railcast::hw::primitives::{Stream, stream};
use rand::RngExt;
use rand::seq::IndexedRandom;

pub fn for_seeds(
    default_runs: u64,
    purpose: &str,
    test: impl Fn(&mut Stream, u64) -> Result<(), String>,
) {
    let number =
        |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let first = number("RAILCAST_SEED").unwrap_or(0);
    for seed in first..first + number("RAILCAST_RUNS").unwrap_or(default_runs) {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            test(&mut stream(seed, purpose, 0), seed)
        }));
        if let Err(message) = result.unwrap_or(Err("it panicked".to_owned())) {
            panic!("replay with RAILCAST_SEED={seed} RAILCAST_RUNS=1\n{message}");
        }
    }
}

pub fn log_uniform(random: &mut Stream, low: f64, high: f64) -> u64 {
    random.random_range(low.ln()..high.ln()).exp() as u64
}

pub fn shape(random: &mut Stream, seed: u64) -> (u64, u64, String) {
    let (nodes, rails) = (log_uniform(random, 2.0, 24.0).max(2), log_uniform(random, 1.0, 9.0));
    let algorithm = ALL
        .choose(random)
        .filter(|_| random.random_bool(0.9))
        .map_or("auto", |algorithm| algorithm.name);
    let blocks = if random.random_bool(0.3) {
        log_uniform(random, 1.0, 80.0).to_string()
    } else {
        "auto".to_owned()
    };
    let (root, bytes) = (
        random.random_range(0..nodes),
        log_uniform(random, 1.0, 40_000.0).max(log_uniform(random, 1.0, 40_000.0)),
    );
    (
        nodes,
        rails,
        format!(
            "seed={seed} nodes={nodes} rails={rails} root={root} bytes={bytes} algorithm={algorithm} blocks={blocks}"
        ),
    )
}

/// Each hardware key, at its default half of the time.
pub fn hardware(random: &mut Stream, max_frame: u64) -> String {
    let voq = ["round-robin", "fixed", "random", "islip"].choose(random).unwrap();
    let settings = [
        format!("link.rate={}Gb/s", [1, 7, 25, 100].choose(random).unwrap()),
        format!("link.latency={}ns", log_uniform(random, 1.0, 1000.0)),
        format!("memory.bandwidth={}MB/s", log_uniform(random, 1000.0, 100_000.0)),
        format!("memory.latency={}ns", log_uniform(random, 1.0, 2000.0)),
        format!("cpu.action_time={}ns", log_uniform(random, 1.0, 1000.0)),
        format!("io.load={}", [0.0, 0.1, 0.7].choose(random).unwrap()),
        format!("adapter.buffer={}", max_frame - 1 + log_uniform(random, 1.0, 20_000.0)),
        format!("switch.buffer={}", max_frame - 1 + log_uniform(random, 1.0, 20_000.0)),
        format!("switch.latency={}ns", log_uniform(random, 1.0, 1000.0)),
        format!("switch.arbiter={}", ["fixed", "random"].choose(random).unwrap()),
        format!(
            "switch.queues=voq switch.arbiter={voq} switch.iterations={}",
            random.random_range(1..4)
        ),
        format!("switch.slot={}", log_uniform(random, 1.0, 200.0)),
        "adapter.completions=command".to_owned(),
        format!("adapter.bandwidth={}MB/s", log_uniform(random, 500.0, 50_000.0)),
    ];
    let chosen: Vec<_> = settings.into_iter().filter(|_| random.random_bool(0.5)).collect();
    // A wide path runs at such a rate that its latencies are many cycles, or at the rate above.
    let wide = ["", "link.rate=100Gb/s memory.bandwidth=100GB/s"].choose(random).unwrap();
    let width = match [64, 64, 512, 1024].choose(random).unwrap() {
        64 => String::new(),
        width => format!("link.width={width} {wide}"),
    };
    format!("link.max_frame={max_frame} {} {width}", chosen.join(" "))
}

pub fn any_hardware(random: &mut Stream) -> String {
    let max_frame =
        if random.random_bool(0.5) { 1518 } else { log_uniform(random, 64.0, 9217.0).max(64) };
    hardware(random, max_frame)
}

/// Half of the time, leaves and spines for so many `nodes`, and their counts.
pub fn fabric(random: &mut Stream, nodes: u64) -> (String, Option<(u64, u64)>) {
    let (leaf, spines) = (log_uniform(random, 1.0, nodes as f64), log_uniform(random, 1.0, 7.0));
    let routing = ["destination", "hash"].choose(random).unwrap();
    let delay = log_uniform(random, 1.0, 50_000.0);
    if random.random_bool(0.5) {
        return Default::default();
    }
    (
        format!(
            "fabric.leaf={leaf} fabric.spines={spines} fabric.routing={routing} fabric.reroute_time={delay}ns"
        ),
        Some((nodes.div_ceil(leaf), spines)),
    )
}

/// Now and then, other traffic for so many `ports`, if they are few. A `fixed` arbiter in the
/// `hardware` lets it starve all else, and then there is none.
pub fn background(random: &mut Stream, ports: u64, hardware: &str) -> String {
    let load = [0.02, 0.1, 0.2, 0.35, 1.0].choose(random).unwrap();
    let pattern = ["uniform", "bursty", "permutation", "hotspot", "shift"].choose(random).unwrap();
    if hardware.contains("arbiter=fixed") || ports > 24 || random.random_bool(0.6) {
        return String::new();
    }
    format!("background.load={load} background.pattern={pattern}")
}

/// Other traffic is clocked all through a wait, so these settings keep the waits of a faulty run
/// short. Only a light `background` keeps the timeouts that railcast would choose.
pub fn with_short_waits(background: &str, fatal: bool) -> String {
    let is_light = ["=0.02 ", "=0.1 "].iter().any(|load| background.contains(load))
        && !background.contains("hotspot");
    let more = match (fatal, is_light) {
        _ if background.is_empty() => return String::new(),
        (true, _) => {
            "background.load=0.1 background.pattern=uniform faults.timeout=5us faults.max_retries=2"
        }
        (_, true) => "",
        _ => "faults.timeout=20us",
    };
    format!("{background} faults.late=[node1@20us] {more}")
}

/// Faults that leave all nodes alive on one shared rail, unless they are `fatal`.
/// The `fabric` is its leaves and spines.
pub fn faults(
    random: &mut Stream,
    (nodes, rails): (u64, u64),
    fabric: Option<(u64, u64)>,
    fatal: bool,
) -> String {
    let spared = random.random_range(0..rails);
    let latest = if random.random_bool(0.7) { 30e3 } else { 50e6 };
    let (mut fail, mut late) = (Vec::new(), Vec::new());
    for _ in 0..log_uniform(random, 1.0, 12.0) - 1 {
        let (node, rail, time) = (
            random.random_range(0..nodes),
            random.random_range(0..rails),
            log_uniform(random, 1.0, latest) - 1,
        );
        let (leaves, spines) = fabric.unwrap_or((1, 1));
        let (leaf, spine) = (random.random_range(0..leaves), random.random_range(0..spines));
        let at = format!("{}@{time}ns", Rail(rail as u8));
        let may_die = fatal || rail != spared || spine != 0;
        match random.random_range(0..if fabric.is_some() { 16 } else { 8 }) {
            8..11 if may_die => fail.push(format!("spine{spine}.{at}")),
            11..15 if may_die => fail.push(format!("leaf{leaf}-spine{spine}.{at}")),
            0 if fatal => fail.push(format!("node{node}@{time}ns")),
            1 => late.push(format!("node{node}@{}us", log_uniform(random, 1.0, 50_000.0))),
            _ if rail == spared && !fatal => {}
            2 | 3 => fail.push(format!("switch.{at}")),
            15 => fail.push(format!("leaf{leaf}.{at}")),
            _ => fail.push(format!("node{node}.{at}")),
        }
    }
    let rate =
        [0.0, 1e-6, 1e-5, 1e-5, if fatal { 2e-3 } else { 0.0 }].choose(random).copied().unwrap();
    let places = if fabric.is_some() { 3 } else { 1 };
    let slow = ["switch.A@0.3", "leaf1.A@0.3", "spine0.A@0.3"][..places].choose(random).unwrap();
    let slow = if random.random_bool(0.2) { slow } else { "" };
    let retry = !fatal || random.random_bool(0.7);
    format!(
        "faults.bit_error_rate={rate} faults.fail=[{}] faults.late=[{}] faults.slow=[{slow}] faults.retry={retry}",
        fail.join(","),
        late.join(",")
    )
}
