use crate::{attempt, deliver, seeded, simulation};
use proptest::prelude::*;
use railcast::algorithms::{ALL, Choice, find};
use railcast::compare::compare;
use railcast::schedule::{Findings, Shape};
use railcast::{Batch, NodeId, Scenario};

proptest! {
    #![proptest_config(seeded(200))]

    /// No warning means that no block arrives twice and that no port has two partners in a step.
    #[test]
    fn every_schedule_passes_the_checker(nodes in 2..70_usize, rails in 1..=8_usize, root in 0..70_usize, blocks in 1..60_u64, copies in 1..4_u64, power in 0..20) {
        let shape = Shape { nodes, rails, root: NodeId((root % nodes) as u16), bytes: (1_u64 << power) + blocks % 3 };
        for algorithm in ALL {
            let choice = Choice::fit(algorithm, shape, blocks, copies);
            let schedule = choice.schedule();
            prop_assert_eq!(schedule.check(), Findings::default(), "{}", algorithm.name);
            prop_assert!(algorithm.name == "multicast" || schedule.length() >= schedule.step_bound());
            prop_assert!(!algorithm.is_pipelined() || choice.blocks() >= blocks);
        }
    }

    #[test]
    fn rotation_and_cube_need_the_fewest_steps(nodes in 2..140_usize, rails in 1..=6_usize, blocks in 1..40_u64) {
        let shape = Shape { nodes, rails, root: NodeId(0), bytes: 1 << 20 };
        let rotation = Choice::fit(find("rotation").unwrap(), shape, blocks, 1).schedule();
        prop_assert!(rotation.length() <= rotation.step_bound() + 1);
        let cube = Choice::fit(find("cube").unwrap(), shape, blocks, 1);
        prop_assert_eq!(cube.schedule().length(), cube.rounds - 1 + u64::from(nodes.next_power_of_two().ilog2()));
    }
}

#[test]
fn every_algorithm_delivers_odd_sizes_from_any_root() {
    for (algorithm, index) in ALL.iter().zip(0..) {
        for shape in [
            "nodes=2 rails=1 root=1 bytes=1",
            "nodes=7 rails=2 root=3 bytes=5003",
            "nodes=5 rails=8 root=4 bytes=3 blocks=40",
        ] {
            let report = deliver(&format!("algorithm={} seed={index} {shape}", algorithm.name));
            assert_eq!((report.chosen.as_str(), report.control_frames), (algorithm.name, 0));
        }
    }
}

#[test]
fn a_block_count_is_rounded_up_or_warned_of() {
    let plan = |settings| {
        simulation(settings)
            .plan()
            .map(|plan| (plan.schedule.blocks().count(), plan.warnings.clone()))
            .unwrap()
    };
    assert_eq!(plan("algorithm=pipelined-exchange blocks=8"), (10, vec![]));
    assert_eq!(plan("algorithm=rotation blocks=30 copies=4"), (40, vec![]));
    assert_eq!(
        plan("algorithm=exchange blocks=3"),
        (4, vec!["exchange has a fixed block count: it uses 4, not 3".to_owned()])
    );
}

#[test]
fn auto_comes_within_15_percent_of_the_wire_bound() {
    for shape in [
        "nodes=3 rails=2",
        "nodes=16 rails=1 root=5",
        "nodes=37 rails=3 root=36",
        "nodes=45 rails=2 root=7",
    ] {
        let report = deliver(&format!("bytes=1MiB {shape}"));
        assert!(report.algorithm == "auto" && report.over_bound().unwrap() <= 1.15, "{report}");
    }
}

#[test]
fn auto_comes_within_5_percent_of_the_best() {
    for shape in [
        "nodes=11 bytes=64",
        "nodes=19 rails=2 bytes=3000",
        "nodes=6 rails=4 bytes=40000",
        "nodes=24 rails=1 bytes=100KB",
        "nodes=8 bytes=300KB",
    ] {
        let all = compare(&Scenario::with(shape).unwrap(), &[], Batch::default()).unwrap();
        let best = all
            .reports
            .iter()
            .filter(|report| report.algorithm != "multicast")
            .map(|report| report.cycles.unwrap())
            .min()
            .unwrap();
        let auto = attempt(&simulation(shape)).report;
        assert_eq!(all.auto, Some(auto.chosen.as_str()));
        assert!(auto.cycles.unwrap() as f64 <= 1.05 * best as f64, "{shape}\n{all}");
    }
}

#[test]
fn every_algorithm_delivers_under_every_pairing_with_the_smallest_buffers() {
    let fifo = ["round-robin", "fixed", "random"].map(|arbiter| ("fifo", arbiter));
    for (queues, arbiter) in fifo
        .into_iter()
        .chain(["round-robin", "fixed", "random", "islip"].map(|arbiter| ("voq", arbiter)))
    {
        for algorithm in ALL {
            let hardware = "link.max_frame=256 switch.buffer=256 adapter.buffer=256";
            deliver(&format!(
                "nodes=6 rails=2 bytes=3001 algorithm={} switch.queues={queues} switch.arbiter={arbiter} {hardware}",
                algorithm.name
            ));
        }
    }
}

#[test]
fn a_schedule_that_collides_keeps_its_blocks_small() {
    for settings in ["algorithm=double-tree nodes=4", "algorithm=pipelined-exchange nodes=16"] {
        let report = deliver(&format!("{settings} bytes=1MiB"));
        assert!(report.cycles.unwrap() * 10 < report.wire_bound_cycles * 13, "{report}");
    }
}
