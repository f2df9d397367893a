//! Delivered bytes per second through the library: message bytes × receivers ÷ the time to plan,
//! run and verify.

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use railcast::hw::Module;
use railcast::hw::node::adapter::rx_control::{RxControl, RxControlIn, RxControlOut};
use railcast::waves::Dump;
use railcast::{Cycle, Limits, Options, Plan, Scenario, Simulation, Waves};
use std::time::Duration;

const CASES: [(&str, usize); 15] = [
    ("preset=400g algorithm=trees nodes=16 bytes=32MiB", 1),
    ("preset=400g algorithm=trees nodes=16 bytes=32MiB", 2),
    ("preset=400g algorithm=trees nodes=128 bytes=8MiB", 2),
    ("preset=100g algorithm=trees nodes=16 bytes=16MiB", 1),
    ("algorithm=trees nodes=16 bytes=16MiB", 1),
    ("algorithm=pipelined-exchange nodes=4 bytes=16MiB", 1),
    ("algorithm=trees nodes=256 bytes=512KiB", 1),
    ("algorithm=trees nodes=256 bytes=512KiB", 2),
    ("algorithm=grouped-exchange nodes=256 bytes=512KiB", 1),
    ("algorithm=trees nodes=256 bytes=1MiB", 1),
    ("algorithm=leaf-trees nodes=256 bytes=1MiB fabric.leaf=16 fabric.spines=2", 1),
    ("algorithm=direct nodes=256 bytes=256KiB", 1),
    ("algorithm=trees nodes=16 bytes=4MiB switch.queues=voq", 1),
    ("algorithm=trees nodes=16 bytes=4MiB faults.bit_error_rate=1e-7", 1),
    ("algorithm=auto nodes=16 bytes=64KiB", 1),
];

fn run(scenario: &Scenario, options: Options) {
    assert!(Simulation::new(scenario).unwrap().run(options).unwrap().report.verified);
}

fn bytes(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bytes");
    group.sampling_mode(SamplingMode::Flat);
    for (settings, threads) in CASES {
        let scenario = Scenario::with(settings).unwrap();
        group
            .throughput(Throughput::BytesDecimal(scenario.bytes.unwrap().0 * (scenario.nodes - 1)));
        let options =
            || Options { threads: Some(threads), forget_frames: true, ..Options::default() };
        group.bench_function(format!("{settings} threads={threads}"), |bencher| {
            bencher.iter(|| run(&scenario, options()))
        });
    }
}

/// Does what the stock receive control does, as a foreign module.
struct Foreign(RxControl);

impl Module for Foreign {
    type In<'a> = RxControlIn;
    type Out<'a> = RxControlOut<'a>;

    fn outputs(&self) -> RxControlOut<'_> {
        self.0.outputs()
    }

    fn clock(&mut self, now: Cycle, inputs: RxControlIn) {
        self.0.clock(now, inputs);
    }
}

fn replaced(criterion: &mut Criterion) {
    let scenario = Scenario::with("algorithm=trees nodes=256 bytes=128KiB").unwrap();
    let mut simulation = Simulation::new(&scenario).unwrap();
    let mut group = criterion.benchmark_group("one of 256 nodes");
    group.sampling_mode(SamplingMode::Flat);
    for name in ["stock", "replaced"] {
        let options = || Options { threads: Some(1), ..Options::default() };
        group.bench_function(name, |bencher| bencher.iter(|| simulation.run(options()).unwrap()));
        simulation.replace("node7.adapter_a.rx_control", Foreign).unwrap();
    }
}

/// Value changes per second, into `/dev/null` so that no disk counts.
#[cfg(unix)]
fn value_changes(criterion: &mut Criterion) {
    let (scenario, folder) = (
        Scenario::with("algorithm=trees nodes=16 bytes=256KiB").unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let path = folder.path().join("null.vcd");
    std::os::unix::fs::symlink("/dev/null", &path).unwrap();
    let dump = |threads| {
        let mut dump = Dump::new(&path, scenario.machine().unwrap().clock, u64::MAX);
        run(
            &scenario,
            Options {
                threads: Some(threads),
                waves: Some(Waves::new(&mut dump, "")),
                ..Options::default()
            },
        );
        dump.changes()
    };
    let mut group = criterion.benchmark_group("value changes");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(dump(1)));
    for threads in [1, 2] {
        group.bench_function(format!("full VCD of 16 nodes threads={threads}"), |bencher| {
            bencher.iter(|| dump(threads))
        });
    }
}

#[cfg(not(unix))]
fn value_changes(_: &mut Criterion) {}

fn planning(criterion: &mut Criterion) {
    let scenario = Scenario::with("algorithm=trees nodes=4096 bytes=1MiB").unwrap();
    let mut group = criterion.benchmark_group("plan and check");
    group.sampling_mode(SamplingMode::Flat).bench_function("trees, 4096 nodes", |bencher| {
        bencher.iter(|| Plan::new(&scenario, Limits::default()).unwrap())
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    targets = bytes, replaced, value_changes, planning
}
criterion_main!(benches);
