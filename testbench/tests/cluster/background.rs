//! Other traffic beside a broadcast.

use crate::{attempt, deliver, links, simulation};
use railcast::report::Causes;
use railcast::{NodeId, Options, Rail};

#[test]
fn a_light_load_gets_what_it_offers_and_the_broadcast_the_rest() {
    for hardware in ["bytes=1MiB", "preset=400g rails=2 bytes=8MiB"] {
        let base = format!(
            "nodes=6 algorithm=trees {hardware} switch.queues=voq memory.bandwidth=2000GB/s"
        );
        let (alone, shared) = (deliver(&base), deliver(&format!("{base} background.load=0.2")));
        let (shares, slowdown) = (
            shared.background.unwrap(),
            shared.over_bound().unwrap() / alone.over_bound().unwrap(),
        );
        assert!(
            (0.18..0.21).contains(&shares.delivered_load) && (1.25..1.7).contains(&slowdown),
            "{shared}"
        );
        assert_eq!(
            (alone.background, alone.frames, shared.control_frames),
            (None, shared.frames, 0)
        );
        assert_eq!(Causes::of(&shared.critical_path).recovery, 0, "{shared}");
        assert!(shared.bottleneck_reason.unwrap().contains("background.load"));
    }
}

#[test]
fn its_frames_cross_the_links_and_the_memories_but_not_the_buffer() {
    let simulation = simulation("nodes=5 bytes=20000 fabric.leaf=2 background.load=0.5");
    let (report, events) = links(&simulation, Options::default());
    let shares = report.background.unwrap();
    let arrived = events.iter().filter(|event| event.0.3 == 0 && event.2).count() as u64;
    assert!(
        (report.frames + shares.delivered_frames..=report.frames + shares.sent_frames)
            .contains(&arrived)
    );
    let words = |report: &railcast::Report| {
        report.system_controllers.iter().map(|node| node.words.adapter_words).sum::<u64>()
    };
    let alone = deliver("nodes=5 bytes=20000 fabric.leaf=2");
    assert!(
        shares.delivered_frames > 20
            && words(&report) > words(&alone) + 2 * 23 * shares.delivered_frames
    );

    let outcome = attempt(&simulation);
    for node in (0..5).map(NodeId) {
        assert_eq!(outcome.memory(node), simulation.message());
        assert!(outcome.departures(node, Rail(0)).iter().all(|frame| frame.offset < 20_000));
    }
    assert_eq!(report.cycles, report.node_done_cycles.iter().copied().max().unwrap());
}

#[test]
fn neither_kind_starves_the_other() {
    for hardware in ["", "memory.bandwidth=1GB/s", "preset=400g", "cpu.action_time=5us"] {
        for algorithm in ["direct", "trees"] {
            let report = deliver(&format!(
                "nodes=3 bytes=40KB background.load=1 algorithm={algorithm} {hardware}"
            ));
            let shares = report.background.unwrap();
            assert!(
                shares.delivered_frames > report.frames && report.control_frames == 0,
                "{report}"
            );
        }
    }
}

#[test]
fn a_steady_load_cannot_starve_a_virtual_output_queue_but_fixed_priority_can() {
    let base = "nodes=8 rails=1 bytes=20KB background.load=1 faults.retry=false";
    for settings in [
        "background.pattern=permutation switch.arbiter=islip",
        "background.pattern=shift switch.arbiter=random",
        "background.pattern=permutation algorithm=multicast fabric.leaf=3 fabric.spines=1",
    ] {
        deliver(&format!("{base} switch.queues=voq {settings}"));
    }
    let starved =
        simulation(&format!("{base} nodes=3 background.pattern=hotspot switch.arbiter=fixed"));
    let error = starved.run(Options::default()).unwrap().report.error.unwrap();
    assert!(error.contains("switch.arbiter=fixed"), "{error}");
    assert!(starved.plan().unwrap().warnings[0].contains("more than the 0.3333"));
}

#[test]
fn a_stuck_broadcast_ends_although_the_other_traffic_goes_on() {
    let settings = "algorithm=direct background.load=0.1 faults.retry=false faults.flip=node1.A@rx:0:300 background.pattern=hotspot";
    let report = simulation(settings).run(Options::default()).unwrap().report;
    assert!(report.error.as_ref().unwrap().contains("faults.retry is off"), "{report}");
    assert!(report.simulated_cycles < 200_000, "{report}");
}
