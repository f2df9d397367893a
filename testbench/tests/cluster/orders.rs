//! The fast order against the plain one.

use crate::seeds::{
    any_hardware, background, fabric, faults, for_seeds, hardware, shape, with_short_waits,
};
use crate::{checked, links, simulation};
use railcast::waves::Trace;
use railcast::{Options, Report, Simulation, Waves};
use rand::RngExt;
use rand::seq::IndexedRandom;

/// Every module in every cycle, with all components in step.
fn plain<'a>() -> Options<'a> {
    Options { no_sleep: true, window: Some(1), threads: Some(1), ..Options::default() }
}

/// Shortens the message until the plain order takes no more than a blink. Other traffic
/// goes if it still takes long.
fn affordable(settings: &mut String) -> Simulation {
    loop {
        let simulation = simulation(settings);
        let (config, report) =
            (&simulation.machine().config, simulation.run(Options::default()).unwrap().report);
        let edges = report.simulated_cycles * (config.nodes * (config.rails + 2)) as u64;
        *settings += &match edges {
            400_001.. if config.bytes >= 2000 => format!(" bytes={}", config.bytes / 3),
            1_500_000.. if config.has_background => " background.load=0".to_owned(),
            _ => return simulation,
        };
    }
}

#[test]
fn the_fast_order_equals_the_plain_one_at_every_link_and_in_the_report() {
    for_seeds(200, "orders", |random, seed| {
        let (nodes, rails, shape) = shape(random, seed);
        let (hardware, (fabric, counts)) = (any_hardware(random), fabric(random, nodes));
        let mut background = background(random, nodes * rails, &hardware);
        if seed % 2 == 1 {
            background = with_short_waits(&background, true);
        }
        let mut settings = format!("{shape} {hardware} {fabric} {background}");
        if shape.contains("rotation") || shape.contains("cube") {
            settings += &format!(" copies={}", random.random_range(1..4));
        }
        if seed % 2 == 1 {
            // The plain order clocks every cycle of a wait, so these keep waits short.
            let (node, flip) = (random.random_range(0..nodes), random.random_range(0..500));
            settings += &format!(
                " {} faults.late=[node{node}@3us] faults.flip=[node{node}.A@rx:0:{flip}] faults.timeout=3us faults.max_retries=3",
                faults(random, (nodes, rails), counts, seed % 4 == 3)
            );
        }
        let simulation = affordable(&mut settings);
        // A window is shared out among threads from 12 awake nodes on.
        let window = *[None, None, None, Some(1), Some(5)].choose(random).unwrap();
        let threads = Some(1 + seed as usize % 3);
        let mut fast = links(&simulation, Options { threads, window, ..Options::default() });
        let mut plain = links(
            &simulation,
            Options {
                reverse: seed % 5 == 0,
                window: Some(1).filter(|_| seed % 7 == 0),
                ..plain()
            },
        );
        // A run that gets stuck is ended between two windows, so its length may differ.
        let end = fast.0.simulated_cycles.min(plain.0.simulated_cycles);
        if !fast.0.verified && fast.0.simulated_cycles != plain.0.simulated_cycles {
            fast.1.retain(|event| event.0.0 < end);
            plain.1.retain(|event| event.0.0 < end);
            let outcome = |report: &Report| {
                (report.verified, report.missing.clone(), report.node_done_cycles.clone())
            };
            if outcome(&fast.0) == outcome(&plain.0) {
                plain.0 = fast.0.clone();
            }
        }
        match fast.1.iter().zip(&plain.1).find(|(fast, plain)| fast != plain) {
            Some((fast, plain)) => Err(format!("{settings}\nfast  {fast:?}\nplain {plain:?}")),
            None if fast != plain => {
                Err(format!("{settings}\nfast\n{}\nplain\n{}", fast.0, plain.0))
            }
            None => Ok(()),
        }
    });
}

#[test]
fn the_order_of_evaluation_never_shows_in_waves() {
    for_seeds(12, "order", |random, seed| {
        let (nodes, rails, shape) = shape(random, seed);
        let (hardware, (fabric, counts)) = (hardware(random, 1518), fabric(random, nodes));
        let others = match seed % 2 {
            1 => faults(random, (nodes, rails), counts, false) + " faults.timeout=3us",
            _ => background(random, nodes * rails, &hardware),
        };
        let mut settings = format!("{shape} {hardware} {fabric} {others} faults.late=[]");
        let simulation = affordable(&mut settings);
        let run = |options: Options, signals: Option<&str>| {
            let (mut trace, mut pcap) = (Trace::default(), Vec::new());
            let waves = signals.map(|signals| Waves::new(&mut trace, signals));
            let capture = signals.filter(|signals| signals.is_empty()).map(|_| &mut pcap as _);
            (simulation.run(Options { waves, capture, ..options }).unwrap().report, trace, pcap)
        };
        let everything = run(plain(), Some(""));
        let orders = [
            ("monitors", checked()),
            ("reverse", Options { reverse: true, ..plain() }),
            ("in step", Options { window: Some(1), ..Options::default() }),
            ("threads", Options { threads: Some(2), ..Options::default() }),
        ];
        let mut same = Vec::from_iter(
            orders.map(|(name, options)| (name, run(options, Some("")) == everything)),
        );
        same.extend(["node1", if counts.is_some() { "leaf0_a" } else { "switch_a" }].map(
            |scope| (scope, run(Options::default(), Some(scope)) == run(plain(), Some(scope))),
        ));
        same.push(("no waves", run(Options::default(), None).0 == everything.0));
        if same.iter().all(|same| same.1) { Ok(()) } else { Err(format!("{settings}\n{same:?}")) }
    });
}

#[test]
fn threads_give_the_same_bytes() {
    let simulation =
        simulation("nodes=48 bytes=20000 faults.bit_error_rate=1e-6 switch.arbiter=random");
    let [one, four] = [1, 4].map(|threads| {
        let (mut trace, mut pcap) = (Trace::default(), Vec::new());
        let options = Options {
            threads: Some(threads),
            waves: Some(Waves::new(&mut trace, "node4* switch_b")),
            capture: Some(&mut pcap),
            ..Options::default()
        };
        (simulation.run(options).unwrap().report, trace, pcap)
    });
    assert!(one == four && one.0.verified && one.0.crc_errors > 0);
}

#[test]
fn a_stuck_run_ends_with_its_last_work_whether_or_not_it_is_watched() {
    let simulation = simulation("algorithm=direct faults.fail=node1@2us");
    let report = |options| simulation.run(options).unwrap().report;
    let unwatched = report(Options::default());
    assert!(unwatched == report(checked()) && unwatched.simulated_cycles < 10_000);
}
