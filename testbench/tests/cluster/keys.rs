//! Every key, moved, with the effect that it should have.

use crate::{attempt, simulation};
use railcast::{Report, Scenario};
use std::collections::BTreeSet;

type Effect = fn(&Report, &Report) -> bool;

const SLOWER: Effect = |before, after| after.cycles > before.cycles;
const FASTER: Effect = |before, after| after.cycles.unwrap() < before.cycles.unwrap();
const FAILS: Effect = |before, after| before.verified && !after.verified;
const CONTENDED: &str = "nodes=12 algorithm=exchange bytes=100KB";
const SPLIT: &str = "nodes=16 rails=1 algorithm=binomial fabric.leaf=8";
const LOSSY: &str = "algorithm=direct bytes=100 faults.flip=node1.A@rx:0:300";

fn longer_by(before: &Report, after: &Report) -> u64 {
    after.cycles.unwrap() - before.cycles.unwrap()
}

#[test]
fn every_key_has_its_effect() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, contents: &str| {
        std::fs::write(folder.path().join(name), contents).unwrap();
        folder.path().join(name).display().to_string()
    };
    let (payload, schedule) = (
        file("payload", "hello"),
        file("chain.csv", "step,src,dst,block\n1,0,1,0\n2,1,2,0\n3,2,3,0"),
    );
    let voq = format!("{CONTENDED} switch.queues=voq switch.slot=192");
    let cases: &[(&str, &str, &str, Effect)] = &[
        ("preset", "100g", "bytes=1MiB", |before, after| {
            after.rails == 4 && after.time_ns.unwrap() < before.time_ns.unwrap() / 8.0
        }),
        ("link.width", "512", "algorithm=direct", |before, after| {
            after.wire_bound_cycles == before.wire_bound_cycles.div_ceil(8) && FASTER(before, after)
        }),
        ("adapter.completions", "command", "algorithm=direct cpu.action_time=5us", FASTER),
        ("adapter.bandwidth", "1GB/s", "", SLOWER),
        ("nodes", "7", "algorithm=direct", |before, after| after.frames == 2 * before.frames),
        ("rails", "1", "algorithm=direct", |before, after| {
            after.wire_bound_cycles / 3 + 1 == before.wire_bound_cycles && SLOWER(before, after)
        }),
        ("root", "2", "", |_, after| {
            after.node_done_cycles[2] == Some(0) && after.node_done_cycles[0] > Some(0)
        }),
        ("bytes", "2976", "nodes=2 algorithm=direct bytes=1488", |before, after| {
            longer_by(before, after) == 192
        }),
        ("algorithm", "exchange", "algorithm=direct", FASTER),
        ("blocks", "30", "algorithm=chain blocks=3", FASTER),
        ("copies", "4", "algorithm=rotation nodes=16 blocks=45", FASTER),
        ("seed", "1", "faults.bit_error_rate=1e-5", |before, after| {
            before.node_done_cycles != after.node_done_cycles
        }),
        ("payload", &payload, "", |_, after| after.bytes == 5),
        ("schedule", &schedule, "", |before, after| {
            after.chosen == "schedule" && SLOWER(before, after)
        }),
        ("link.rate", "5Gb/s", "algorithm=direct", |before, after| {
            (after.time_ns.unwrap() / before.time_ns.unwrap() - 1.95).abs() < 0.05
        }),
        ("link.latency", "264ns", "algorithm=direct", |before, after| {
            longer_by(before, after) == 20
        }),
        ("link.max_frame", "9018", "algorithm=direct", |before, after| {
            (before.frames, after.frames) == (135, 24)
        }),
        ("memory.bandwidth", "1GB/s", "", SLOWER),
        ("memory.latency", "564ns", "algorithm=direct bytes=8", |before, after| {
            longer_by(before, after) == 20
        }),
        ("cpu.action_time", "164ns", "algorithm=direct bytes=8", |before, after| {
            // Three posts at the root, and a completion at the last receiver.
            longer_by(before, after) == 40
        }),
        ("io.load", "0.75", "", |before, after| {
            SLOWER(before, after)
                && after.system_controllers[0]
                    .words
                    .io_words
                    .abs_diff(after.simulated_cycles * 3 / 4)
                    < 3
        }),
        ("adapter.buffer", "1518", "", SLOWER),
        ("switch.buffer", "1518", "", |before, after| {
            SLOWER(before, after) && after.ports[0].credits > 0
        }),
        ("switch.latency", "514ns", "algorithm=direct", |before, after| {
            longer_by(before, after) == 10
        }),
        (
            "switch.queues",
            "voq",
            "nodes=12 algorithm=pipelined-exchange blocks=45 bytes=200KB",
            FASTER,
        ),
        ("switch.arbiter", "fixed", CONTENDED, |before, after| {
            before.node_done_cycles != after.node_done_cycles
        }),
        ("switch.iterations", "4", &voq, FASTER),
        ("switch.slot", "100", "", SLOWER),
        ("fabric.leaf", "2", "algorithm=direct bytes=8", |before, after| {
            longer_by(before, after) == 2 * (32 + 71)
        }),
        ("fabric.spines", "1", SPLIT, SLOWER),
        ("fabric.routing", "hash", SPLIT, SLOWER),
        ("fabric.reroute_time", "300us", &format!("{SPLIT} faults.fail=spine0.A@0us"), SLOWER),
        ("background.load", "0.3", "", |before, after| {
            SLOWER(before, after) && before.frames == after.frames
        }),
        ("background.pattern", "hotspot", "background.load=0.4", SLOWER),
        ("faults.bit_error_rate", "1e-5", "", |before, after| {
            before.crc_errors == 0 && after.crc_errors > 10
        }),
        ("faults.flip", "node1.A@rx:3:500", "", |_, after| {
            (after.crc_errors, after.resent_frames) == (1, 1)
        }),
        ("faults.fail", "node3@1us", "faults.max_retries=2", FAILS),
        ("faults.slow", "switch.B@0.5", "algorithm=direct", |before, after| {
            after.node_done_cycles[1] == before.node_done_cycles[1]
                && longer_by(before, after) > 8200
        }),
        ("faults.late", "node0@64us", "algorithm=direct", |before, after| {
            longer_by(before, after).abs_diff(10_000) < 100
        }),
        ("faults.retry", "false", LOSSY, FAILS),
        ("faults.timeout", "5us", LOSSY, FASTER),
        ("faults.max_retries", "0", LOSSY, FAILS),
    ];
    for (key, value, base, effect) in cases {
        let mut moved = Scenario::with(base).unwrap();
        moved.set(key, value).unwrap();
        let (before, after) = (
            attempt(&simulation(base)).report,
            attempt(&railcast::Simulation::new(&moved).unwrap()).report,
        );
        assert!(before.verified && effect(&before, &after), "{key}={value}\n{before}\n{after}");
    }
    let all: BTreeSet<_> = Scenario::default().keys().into_iter().map(|key| key.name).collect();
    assert_eq!(all, cases.iter().map(|case| case.0.to_owned()).collect());
}

#[test]
fn every_shipped_scenario_delivers() {
    let files: Vec<_> =
        std::fs::read_dir("../sim/scenarios").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 8);
    for path in
        files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
    {
        assert!(
            railcast::run(&Scenario::load(path).unwrap()).unwrap().verified,
            "{}",
            path.display()
        );
    }
}
