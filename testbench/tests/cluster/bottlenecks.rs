//! Five planted bottlenecks.

use crate::schedules::run_csv;
use crate::{deliver, simulation};
use railcast::Report;
use railcast::report::Bottleneck::{self, Cpu, Latency, Memory, Switch, Wire};

/// Runs `base`, then again with each resource made twice as good. Only a schedule can relieve the crossbar.
fn check(
    expected: Bottleneck,
    base: &str,
    run: impl Fn(&str) -> Report,
    without_collisions: Option<Report>,
) {
    let scenario = railcast::Scenario::with(base).unwrap();
    let reliefs = [
        (Wire, format!("link.rate={}b/s", 2 * scenario.link.rate.0)),
        (Memory, format!("memory.bandwidth={}b/s", 2 * scenario.memory.bandwidth.0)),
        (Cpu, format!("cpu.action_time={}ps", scenario.cpu.action_time.0 / 2)),
        (Latency, "link.latency=100ns switch.latency=225ns memory.latency=250ns".to_owned()),
    ];
    let report = run(base);
    assert_eq!(report.bottleneck, Some(expected), "{report}");
    let relieved = reliefs
        .map(|(name, relief)| (name, run(&format!("{base} {relief}"))))
        .into_iter()
        .chain(without_collisions.map(|report| (Switch, report)));
    let best = relieved.min_by_key(|(_, report)| report.time_ns.unwrap() as u64).unwrap();
    assert_eq!(best.0, expected, "{report}");
}

#[test]
fn the_wire() {
    check(Wire, "algorithm=trees blocks=180 bytes=256KiB memory.bandwidth=20GB/s", deliver, None);
}

#[test]
fn the_memory() {
    check(Memory, "algorithm=trees blocks=180 bytes=256KiB memory.bandwidth=3GB/s", deliver, None);
    check(Memory, "algorithm=exchange bytes=256KiB io.load=0.8", deliver, None);
}

#[test]
fn the_cpu() {
    check(Cpu, "algorithm=trees blocks=180 bytes=256KiB cpu.action_time=600ns", deliver, None);
    check(Cpu, "algorithm=striped-binomial bytes=256KiB cpu.action_time=1us", deliver, None);
}

#[test]
fn the_latency_of_a_short_message() {
    check(Latency, "nodes=16 algorithm=binomial bytes=64", deliver, None);
}

#[test]
fn a_colliding_schedule() {
    let (base, mut clean) = ("nodes=8 rails=7 bytes=128KiB memory.bandwidth=40GB/s", Vec::new());
    simulation(&format!("{base} algorithm=exchange"))
        .plan()
        .unwrap()
        .schedule
        .write_csv(&mut clean)
        .unwrap();
    let clean = String::from_utf8(clean).unwrap();
    // In the second step, everyone reaches a node on the same rail.
    let collide = |row: &str| match row.split(',').collect::<Vec<_>>()[..] {
        ["2", src, dst, _, block] => {
            format!("2,{src},{dst},{},{block}\n", railcast::Rail(dst.parse::<u8>().unwrap() - 1))
        }
        _ => format!("{row}\n"),
    };
    let colliding: String = clean.lines().map(collide).collect();
    check(Switch, base, |settings| run_csv(settings, &colliding), Some(run_csv(base, &clean)));
}

#[test]
fn the_report_fits_a_screen() {
    let report =
        deliver("nodes=64 bytes=32KiB algorithm=rotation faults.bit_error_rate=1e-6").to_string();
    assert!(
        report.lines().count() <= 24 && report.lines().all(|line| line.chars().count() <= 100),
        "{report}"
    );
    insta::assert_snapshot!(deliver("algorithm=exchange").to_string());
}

#[test]
fn a_fast_link_keeps_its_rate_until_the_memorys_latency_outgrows_the_adapters_queues() {
    let fast = "nodes=2 rails=1 algorithm=direct link.rate=400Gb/s memory.bandwidth=200GB/s cpu.action_time=10ns";
    let report = deliver(&format!("{fast} bytes=4MiB memory.latency=2us"));
    assert!(report.over_bound() < Some(1.1), "{report}");
    let report = deliver(&format!("{fast} bytes=1MiB memory.latency=20us"));
    assert_eq!(report.bottleneck, Some(Latency), "{report}");
}

/// The monitor that counts sees a port's inside. Here its line must agree.
#[test]
fn a_ports_sending_and_overhead_are_what_its_line_shows() {
    for settings in [
        "algorithm=exchange bytes=30001",
        "bytes=999 link.max_frame=64",
        "algorithm=chain faults.bit_error_rate=1e-5",
    ] {
        let (report, events) = crate::links(&crate::simulation(settings), Default::default());
        for port in &report.ports {
            let place = (port.node.0, port.rail.0, railcast::hw::link::End::Switch as u8);
            let its =
                events.iter().filter(|((_, node, rail, end), ..)| (*node, *rail, *end) == place);
            let frames = its.clone().filter(|(_, _, last, _)| *last).count() as u64;
            let byte_times =
                its.map(|(_, bytes, ..)| bytes.len() as u64).sum::<u64>() + 20 * frames;
            // A frame that follows a pause loses the odd bytes of the gap before it.
            let busy = 8 * (port.sending + port.overhead);
            assert!(
                (byte_times - 7 * frames..=byte_times).contains(&busy),
                "{settings}: {port:?}, {byte_times}"
            );
        }
    }
}
