//! What must hold in any scenario.

use crate::seeds::{
    any_hardware, background, fabric, faults, for_seeds, hardware, log_uniform, shape,
    with_short_waits,
};
use crate::{attempt, simulation};
use railcast::hw::primitives::Stream;
use railcast::scenario::Size;
use railcast::schedule::{Schedule, Shape, Transfer};
use railcast::{NodeId, Options, Rail, Scenario, Simulation};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

#[test]
fn random_scenarios_deliver_without_an_extra_frame() {
    for_seeds(100, "clean", |random, seed| {
        let (nodes, rails, shape) = shape(random, seed);
        let settings = format!("{shape} {} {}", any_hardware(random), fabric(random, nodes).0);
        let settings = format!("{settings} {}", background(random, nodes * rails, &settings));
        let report = attempt(&simulation(&settings)).report;
        let is_counted = |port: &railcast::report::PortTime| {
            port.sending + port.overhead + port.credits + port.memory + port.firmware + port.idle
                == report.simulated_cycles
        };
        let path: u64 = railcast::report::Causes::of(&report.critical_path)
            .named()
            .iter()
            .map(|cause| cause.1)
            .sum();
        let without_retry = simulation(&format!("{settings} faults.retry=false"))
            .run(Options::default())
            .unwrap()
            .report;
        let is_free =
            report.control_frames == 0 && without_retry.node_done_cycles == report.node_done_cycles;
        let is_right = report.verified
            && is_free
            && report.cycles == Some(path)
            && report.ports.iter().all(is_counted);
        if is_right { Ok(()) } else { Err(format!("{settings}\n{report}")) }
    });
}

/// Any schedule that delivers: each block spreads along a random tree, or by a multicast.
fn any_schedule(random: &mut Stream, shape: Shape) -> Schedule {
    let (blocks, mut transfers) = (log_uniform(random, 1.0, 30.0) as u32, Vec::new());
    let (by_multicast, by_root) = (random.random_range(-0.3..0.3), random.random_range(0.0..1.5));
    for block in 0..blocks {
        let mut holders = vec![(shape.root, 0)];
        let mut others: Vec<_> =
            (0..shape.nodes as u16).map(NodeId).filter(|&node| node != shape.root).collect();
        others.shuffle(random);
        for node in others {
            let among = if random.random::<f64>() < by_root { 1 } else { holders.len() };
            let (src, since) = holders[random.random_range(0..among)];
            let step = since + random.random_range(1..4);
            let dst = if random.random::<f64>() < by_multicast { NodeId::ALL } else { node };
            let rail = Rail(random.random_range(0..shape.rails as u8));
            transfers.push(Transfer { step, src, dst, rail, block });
            holders.push((node, step));
            if dst == NodeId::ALL {
                break;
            }
        }
    }
    Schedule::new(shape, blocks, transfers)
}

#[test]
fn random_schedules_that_collide_or_multicast_deliver_without_an_extra_frame() {
    for_seeds(100, "schedules", |random, seed| {
        let ((nodes, rails, shape), hardware) = (shape(random, seed), any_hardware(random));
        let (fabric, background) =
            (fabric(random, nodes).0, background(random, nodes * rails, &hardware));
        let slow = ["", "cpu.action_time=3us", "link.max_frame=64"].choose(random).unwrap();
        let settings = format!("{shape} {hardware} {fabric} {background} {slow} io.load=0");
        let scenario = Scenario::with(&settings).unwrap();
        let schedule = any_schedule(random, (&scenario.machine().unwrap()).into());
        let simulation = Simulation::with_schedule(&scenario, schedule).unwrap();
        let report = simulation.run(Options::default()).unwrap().report;
        let is_right = report.verified && report.control_frames + report.resent_frames == 0;
        if is_right { Ok(()) } else { Err(format!("{settings}\n{report}")) }
    });
}

/// Pipelines in which every port keeps one partner, so that nothing can collide.
#[test]
fn random_runs_gain_nothing_from_slower_hardware_and_grow_no_faster_than_the_message() {
    for_seeds(30, "monotonic", |random, seed| {
        let algorithm = ["trees", "chain", "multicast"].choose(random).unwrap();
        let (nodes, rails) = (random.random_range(2..9), random.random_range(1..5));
        let hardware = any_hardware(random);
        let (blocks, action) = (rails * 16, log_uniform(random, 10.0, 5000.0));
        let bytes = blocks * log_uniform(random, 200.0, 3000.0);
        let settings = format!(
            "seed={seed} nodes={nodes} rails={rails} {hardware} algorithm={algorithm} blocks={blocks} bytes={bytes} cpu.action_time={action}ns io.load=0"
        );
        let base = Scenario::with(&settings).unwrap();
        let factor = *[2, 4, 16].choose(random).unwrap();
        let time = |change: &dyn Fn(&mut Scenario)| {
            let mut scenario = base.clone();
            change(&mut scenario);
            railcast::run(&scenario).unwrap().time_ns.unwrap()
        };
        let before = time(&|_| ());
        let slower = [
            ("link.rate", time(&|keys| keys.link.rate.0 /= factor)),
            ("link.latency", time(&|keys| keys.link.latency.0 *= factor)),
            ("switch.latency", time(&|keys| keys.switch.latency.0 *= factor)),
            ("memory.bandwidth", time(&|keys| keys.memory.bandwidth.0 /= factor)),
            ("memory.latency", time(&|keys| keys.memory.latency.0 *= factor)),
            ("cpu.action_time", time(&|keys| keys.cpu.action_time.0 *= factor)),
        ];
        // A buffer of less than two largest frames takes several small ones, but one large one.
        let [single, doubled] = [bytes, 2 * bytes].map(|bytes| {
            time(&|keys| {
                (keys.bytes, keys.adapter.buffer, keys.switch.buffer) =
                    (Some(Size(bytes)), None, None)
            })
        });
        match slower.into_iter().find(|(_, after)| *after < 0.98 * before) {
            Some((key, after)) => {
                Err(format!("{settings}\n{key} by {factor}: {before} to {after}"))
            }
            None if doubled > 2.1 * single => {
                Err(format!("{settings}\nbytes: {single} to {doubled}"))
            }
            None => Ok(()),
        }
    });
}

/// Here a sender gets ahead by what the buffers hold, so they must not grow with a latency.
#[test]
fn a_sender_that_waits_for_slow_cpus_gains_nothing_from_any_latency() {
    for algorithm in ["direct", "binomial"] {
        let base = format!(
            "nodes=8 rails=1 algorithm={algorithm} bytes=150KB cpu.action_time=20us switch.buffer=8KiB adapter.buffer=8KiB"
        );
        let before = crate::cycles(&base);
        for key in ["link", "switch", "memory"] {
            assert!(
                crate::cycles(&format!("{base} {key}.latency=10us")) > before,
                "{algorithm} {key}"
            );
        }
    }
}

#[test]
fn a_slow_cpu_must_hear_of_every_frame_whatever_the_memorys_latency() {
    for (latency, frames) in [("100ns", 90), ("100ns", 180), ("2us", 180)] {
        let settings = format!(
            "nodes=2 algorithm=multicast cpu.action_time=2us memory.latency={latency} bytes={}",
            1488 * frames
        );
        let actions = crate::deliver(&settings).time_ns.unwrap() / 2000.0;
        assert!((0.0..7.0).contains(&(actions - f64::from(frames))), "{settings}: {actions}");
    }
}

#[test]
fn random_faults_are_survived_or_reported_exactly() {
    for_seeds(300, "faults", |random, seed| {
        let ((nodes, rails, shape), fatal) = (shape(random, seed), seed % 4 == 3);
        let hardware = if random.random_bool(0.3) { hardware(random, 1518) } else { String::new() };
        let ((fabric, counts), background) =
            (fabric(random, nodes), background(random, nodes * rails, &hardware));
        let faults = faults(random, (nodes, rails), counts, fatal);
        let background = with_short_waits(&background, fatal);
        let settings = format!("{shape} {hardware} {fabric} io.load=0 {faults} {background}");
        let simulation = simulation(&settings);
        let outcome = if seed % 8 == 0 {
            attempt(&simulation)
        } else {
            simulation.run(Options::default()).unwrap()
        };
        let report = &outcome.report;
        let is_listed_exactly = |node: NodeId| {
            let ranges = report
                .missing
                .iter()
                .filter(|missing| missing.node == node)
                .flat_map(|missing| &missing.ranges);
            let wrong = outcome
                .memory(node)
                .iter()
                .zip(simulation.message())
                .zip(0..)
                .filter(|((ours, sent), _)| ours != sent);
            ranges.flat_map(|&(start, end)| start..end).eq(wrong.map(|(_, offset)| offset))
        };
        let is_done = report.node_done_cycles.iter().all(Option::is_some);
        let is_true = report.verified == (report.missing.is_empty() && is_done)
            && (0..nodes as u16).map(NodeId).all(is_listed_exactly);
        if is_true && (fatal || report.verified) {
            Ok(())
        } else {
            Err(format!("{settings}\n{report}"))
        }
    });
}
