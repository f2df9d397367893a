//! Leaves and spines.

use crate::{attempt, cycles, deliver, seeded, simulation, traced};
use proptest::prelude::*;
use railcast::algorithms::{ALL, Choice, find};
use railcast::hw::{Fabric, Routing};
use railcast::report::{Bottleneck, Causes};
use railcast::schedule::{Findings, Schedule, Shape, Transfer};
use railcast::traffic::{Pattern, Traffic};
use railcast::{Limits, NodeId, Options, Rail, Scenario, Simulation};

proptest! {
    #![proptest_config(seeded(500))]

    /// With one spine, no warning means at most one flow for each leaf, rail and direction.
    #[test]
    fn leaf_trees_share_no_port_and_no_uplink(nodes in 2..200_usize, leaf in 1..40_usize, rails in 1..=8_usize, root in 0..200_usize) {
        let shape = Shape { nodes, rails, root: NodeId((root % nodes) as u16), bytes: 1 << 20 };
        let fabric = Fabric::new(nodes, leaf, 1, Routing::Destination, 0);
        let choice = Choice::fit(find("leaf-trees").unwrap(), shape, 300 * rails as u64, 1);
        prop_assert_eq!(choice.on(&fabric).schedule().check_on(&fabric), Findings::default());
    }
}

#[test]
fn one_leaf_is_no_fabric() {
    for algorithm in ALL {
        let base = format!("nodes=6 bytes=9000 switch.arbiter=random algorithm={}", algorithm.name);
        let (flat, mut one) =
            (deliver(&base), deliver(&format!("{base} fabric.leaf=6 fabric.spines=2")));
        one.scenario = flat.scenario.clone();
        assert_eq!(one, flat);
    }
}

/// The formula of docs/fabric.md.
#[test]
fn a_small_frame_crosses_a_spine_in_the_cycles_of_the_formula() {
    for (link, switch, bytes) in [(32, 71, 1_u64), (1, 1, 64), (5, 300, 37), (200, 2, 8)] {
        let settings = format!(
            "nodes=2 fabric.leaf=1 algorithm=direct bytes={bytes} link.latency={}ps switch.latency={}ps",
            6400 * link,
            6400 * switch
        );
        let beats = (24 + bytes).max(60).div_ceil(8) + bytes.div_ceil(8);
        let report = deliver(&settings);
        assert_eq!(report.cycles, Some(2 * 16 + 2 * 79 + 4 * link + 3 * switch + beats + 13));
    }
}

#[test]
fn a_shift_by_one_leaf_gets_the_share_of_the_spines() {
    for (spines, queues) in [(8, "fifo"), (4, "fifo"), (3, "voq"), (1, "fifo")] {
        let settings =
            format!("nodes=32 fabric.leaf=8 fabric.spines={spines} switch.queues={queues}");
        let traffic =
            Traffic { pattern: Pattern::Shift, cycles: Some(10_000), ..Traffic::default() };
        let measured = traffic.measure(&Scenario::with(&settings).unwrap(), Limits::default());
        let share = measured.unwrap().throughput * 8.0 / f64::from(spines);
        assert!((share - 1.0).abs() < 0.002, "{settings}: {share}");
    }
}

#[test]
fn auto_knows_the_fabric() {
    let auto = deliver("nodes=29 root=20 bytes=4MiB fabric.leaf=8 fabric.spines=1");
    assert!(auto.chosen == "leaf-trees" && auto.over_bound().unwrap() <= 1.15, "{auto}");
    assert!(auto.uplinks.iter().all(|way| way.counters.arbitration_losses == 0));
}

/// The cost model sees only the first rounds of so large a cluster.
#[test]
fn auto_sees_a_full_uplink_and_no_slow_cpu_in_a_short_probe() {
    let settings =
        "nodes=1024 rails=8 bytes=4MiB fabric.leaf=8 memory.bandwidth=60GB/s cpu.action_time=50ns";
    let plan = railcast::Plan::new(&Scenario::with(settings).unwrap(), Limits::default()).unwrap();
    assert_eq!((plan.chosen, plan.schedule.blocks().count()), ("leaf-trees", 2824));
}

#[test]
fn trees_fill_an_uplink_and_leaf_trees_do_not_care() {
    let base = "nodes=45 root=30 bytes=256KiB fabric.leaf=8 fabric.spines=1 algorithm=leaf-trees";
    let (best, trees) = (cycles(base), deliver(&format!("{base} algorithm=trees")));
    assert_eq!(best, cycles(&format!("{base} fabric.spines=8 fabric.routing=hash")));

    let fullest = trees.uplinks.iter().rev().max_by(|a, b| a.share.total_cmp(&b.share)).unwrap();
    let reason = trees.bottleneck_reason.clone().unwrap();
    assert!(trees.cycles.unwrap() > 4 * best, "{trees}");
    assert_eq!(trees.bottleneck, Some(Bottleneck::Switch));
    assert!(reason.contains(&format!("full uplink ({}", fullest.link)), "{trees}");
}

#[test]
fn the_advice_names_what_can_move_and_matters() {
    let reason = |more: &str| {
        let base = "nodes=16 fabric.leaf=4 fabric.spines=1 bytes=128KiB";
        simulation(&format!("{base} {more}"))
            .run(Options::default())
            .unwrap()
            .report
            .bottleneck_reason
            .unwrap()
    };
    for (settings, said, unsaid) in [
        (
            "algorithm=trees faults.slow=leaf3.A@0.99",
            "use leaf-trees, or raise fabric.spines",
            "slow",
        ),
        (
            "algorithm=chain rails=1 bytes=20KB background.load=0.3",
            "background.load",
            "use leaf-trees",
        ),
        ("algorithm=leaf-trees background.load=0.3", "background.load", "use leaf-trees"),
        ("background.load=0.3 switch.queues=voq", "background.load", "voq"),
        (
            "algorithm=multicast fabric.spines=2 faults.fail=spine0.A@5us",
            "fabric.reroute_time",
            "link.rate",
        ),
        ("algorithm=leaf-trees fabric.spines=2 faults.fail=spine1.A@5us", "link.rate", "faults"),
    ] {
        let reason = reason(settings);
        assert!(reason.contains(said) && !reason.contains(unsaid), "{settings}: {reason}");
    }
}

#[test]
fn the_checker_warns_of_flows_that_share_an_uplink() {
    let warnings = |spines: usize, pairs: [(u16, u16); 2]| {
        let shape = Shape { nodes: 6, rails: 1, root: NodeId(0), bytes: 8 };
        let send = |step, (src, dst)| Transfer {
            step,
            src: NodeId(src),
            dst: NodeId(dst),
            rail: Rail(0),
            block: 0,
        };
        let transfers = [send(1, (0, 1)), send(2, (0, 2)), send(3, pairs[0]), send(3, pairs[1])];
        let fabric = Fabric::new(6, 2, spines, Routing::Destination, 0);
        let findings = Schedule::new(shape, 1, transfers.into()).check_on(&fabric);
        Vec::from_iter(findings.warnings.iter().map(ToString::to_string))
    };
    let shared = "line 5: two flows share the uplink";
    assert_eq!(
        warnings(1, [(0, 3), (1, 4)]),
        [format!("{shared} leaf0-spine0.A: node0 -> node3 and node1 -> node4 go up it in step 3")]
    );
    assert_eq!(
        warnings(1, [(0, 4), (2, 5)]),
        [format!(
            "{shared} leaf2-spine0.A: node0 -> node4 and node2 -> node5 go down it in step 3"
        )]
    );
    assert!(warnings(2, [(0, 3), (1, 4)]).is_empty() && warnings(1, [(0, 3), (2, 4)]).is_empty());
}

/// Every node floods the others at once, among unicasts, behind buffers of one frame.
#[test]
fn multicasts_from_all_leaves_do_not_deadlock() {
    let (nodes, rounds) = (7, 12);
    let send =
        |step, src, dst, block| Transfer { step, src: NodeId(src), dst, rail: Rail(0), block };
    let mut transfers = vec![send(1, 0, NodeId::ALL, 0)];
    for (step, node) in (2..2 + rounds).flat_map(|step| (0..nodes).map(move |node| (step, node))) {
        let is_flood = (step + u32::from(node)) % 3 != 0;
        transfers.push(send(
            step,
            node,
            if is_flood { NodeId::ALL } else { NodeId((node + 3) % nodes) },
            0,
        ));
    }
    // Nobody is done until every node's floods have left.
    for node in 1..nodes {
        transfers.push(send(2 + rounds, 0, NodeId(node), node.into()));
        transfers.push(send(3 + rounds, node, NodeId::ALL, node.into()));
    }
    for queues in [
        "fifo",
        "voq",
        "voq switch.arbiter=islip",
        "fifo switch.arbiter=random",
        "voq switch.arbiter=fixed",
    ] {
        for fabric in ["2 fabric.spines=1", "3 fabric.spines=2", "1 fabric.spines=3"] {
            let settings = format!(
                "nodes={nodes} rails=1 bytes=5000 link.max_frame=256 switch.buffer=256 adapter.buffer=256 faults.retry=false fabric.leaf={fabric} switch.queues={queues}"
            );
            let scenario = Scenario::with(&settings).unwrap();
            let shape = (&scenario.machine().unwrap()).into();
            let schedule = Schedule::new(shape, nodes.into(), transfers.clone());
            let report = attempt(&Simulation::with_schedule(&scenario, schedule).unwrap()).report;
            assert!(report.verified, "{settings}\n{report}");
        }
    }
}

#[test]
fn a_multicast_takes_one_spine_and_reaches_each_node_once() {
    let (simulation, frames) =
        (simulation("nodes=10 rails=1 root=4 fabric.leaf=3 algorithm=multicast bytes=14880"), 10);
    let outcome = attempt(&simulation);
    for node in (0..10).map(NodeId) {
        assert_eq!(outcome.arrivals(node, Rail(0)).len(), if node.0 == 4 { 0 } else { frames });
    }
    let used = outcome.report.uplinks.iter().filter(|way| way.counters.frames != 0);
    let used = Vec::from_iter(used.map(|way| (way.link.spine, way.link.leaf, way.up)));
    assert_eq!(used, [(1, 1, true), (1, 0, false), (1, 2, false), (1, 3, false)]);
}

#[test]
fn the_leaves_route_around_a_dead_spine_or_uplink_after_the_delay() {
    let base = "nodes=4 rails=1 fabric.leaf=2 bytes=200KB fabric.reroute_time=12.8us";
    for (algorithm, place) in
        [("leaf-trees", "spine0"), ("leaf-trees", "leaf1-spine0"), ("multicast", "leaf0-spine0")]
    {
        let settings = format!("{base} algorithm={algorithm} faults.fail={place}.A@32us");
        let (outcome, trace) = traced("reroute", &settings, "leaf0_a.port3_line_tx_valid");
        let first = trace.values("port3_line_tx_valid").position(|valid| valid == 1).unwrap();
        // The first frame to arrive from cycle 7,000 on leaves by the other uplink.
        assert!((7071..7071 + 192).contains(&first), "{settings}: {first}");
        let slowdown = outcome.report.cycles.unwrap() as f64
            / cycles(&format!("{base} algorithm={algorithm}")) as f64;
        assert!(outcome.report.resent_frames >= 10 && slowdown < 1.4, "{}", outcome.report);
    }
}

#[test]
fn a_dead_leaf_or_a_lost_last_spine_costs_only_its_rail() {
    for place in ["leaf1.B", "spine0.B", "leaf2-spine0.B"] {
        let settings = format!("nodes=9 fabric.leaf=3 fabric.spines=1 faults.fail={place}@3us");
        assert!(deliver(&settings).resent_frames > 0, "{settings}");
        let alone = format!("{} rails=1 faults.max_retries=2", settings.replace(".B", ".A"));
        let error = attempt(&simulation(&alone)).report.error.unwrap();
        assert!(error.contains(&format!("{} died at 3us", place.replace(".B", ".A"))), "{error}");
    }
}

#[test]
fn uplinks_take_bit_errors_and_spines_can_be_slow() {
    let base = "nodes=2 rails=1 fabric.leaf=1 algorithm=direct";
    for flip in ["leaf0-spine0.A@tx:2:300", "leaf1-spine0.A@rx:2:300"] {
        assert_eq!(deliver(&format!("{base} faults.flip={flip}")).crc_errors, 1);
    }
    let idle = attempt(&simulation(&format!("{base} faults.flip=leaf0-spine0.A@rx:2:300")));
    assert_eq!(idle.unstruck_flips().count(), 1);
    for place in ["leaf0.A", "spine0.A"] {
        let slow = deliver(&format!("{base} faults.slow={place}@0.5"));
        assert!((1.9..2.1).contains(&slow.over_bound().unwrap()), "{slow}");
        assert!(slow.bottleneck_reason.unwrap().contains(place));
    }
}

#[test]
fn the_critical_path_counts_each_switch() {
    let causes = |settings: &str| {
        let report = simulation(settings).run(Options::default()).unwrap().report;
        (
            Vec::from_iter(report.critical_path.iter().map(|hop| hop.switches)),
            Causes::of(&report.critical_path),
        )
    };
    let base = "nodes=5 rails=1 algorithm=chain bytes=8";
    let ((_, flat), (switches, split)) = (causes(base), causes(&format!("{base} fabric.leaf=2")));
    assert_eq!(switches, [1, 3, 1, 3]);
    assert_eq!(split, Causes { latency: flat.latency + 4 * (32 + 71), ..flat });
}
