//! Each monitor and the scoreboard, tripped by a planted fault.

use crate::failure;
use railcast_hw::signal::Signals;
use railcast_hw::{Beat, Cycle, Module, NodeId, signals};
use railcast_testbench::{Bench, Scoreboard};

/// A module that drives whatever the test tells it to.
struct Puppet<T>(T, Option<Cycle>);

impl<T: Signals + Copy> Module for Puppet<T> {
    type In<'a> = ();
    type Out<'a>
        = T
    where
        T: 'a;

    fn outputs(&self) -> T {
        self.0
    }

    fn clock(&mut self, _: Cycle, (): ()) {}

    fn wake_at(&self) -> Option<Cycle> {
        self.1
    }
}

fn play<T: Signals + Copy>(name: &str, cycles: &[T]) {
    let mut bench = Bench::new(name).seed(42).quiet();
    cycles.iter().for_each(|&outputs| bench.tick(&mut Puppet(outputs, Some(0)), ()));
}

/// All cycles but the last are legal, and the last breaks `rule`.
fn trips<T: Signals + Copy + std::panic::RefUnwindSafe>(rule: &str, cycles: &[T]) -> String {
    let name = format!("planted_{rule}");
    play(&name, &cycles[..cycles.len() - 1]);
    let message = failure(|| play(&name, cycles));
    let first = message.lines().next().unwrap();
    assert!(
        first.starts_with(&format!("rule {rule} is broken by bench.dut."))
            && first.ends_with(&format!("in cycle {}", cycles.len() - 1)),
        "{message}"
    );
    message
}

signals! {
    struct Stream {
        out: Beat,
        out_ready: bool,
    }

    struct Sender {
        line_tx: Beat,
        line_tx_credit: u8,
        line_tx_room: u32,
    }

    struct Arrival {
        rx: Beat,
    }

    struct Buffer {
        rx_credit: bool,
        rx_held: u32,
    }

    struct Port {
        line_tx: Beat,
        grant: Option<NodeId>,
        target: Option<NodeId>,
    }
}

const IDLE: Beat = Beat::IDLE;
const FULL: Beat = Beat::full(1);
const LAST: Beat = Beat::tail(2, 8);

fn stream(cycles: &[(Beat, bool)]) -> Vec<Stream> {
    cycles.iter().map(|&(out, out_ready)| Stream { out, out_ready }).collect()
}

#[test]
fn data_that_changes_while_it_waits_is_caught_and_explained() {
    let message = trips(
        "data-holds",
        &stream(&[
            (LAST, true),
            (IDLE, false),
            (FULL, false),
            (FULL, false),
            (Beat::full(3), true),
        ]),
    );
    let (text, path) = message.split_once("waves in ").unwrap();
    assert!(std::fs::read_to_string(path).unwrap().contains("out_ready"));
    insta::assert_snapshot!(text);
    trips("data-holds", &stream(&[(Beat::new(0, 0xff, false), false), (IDLE, false)]));
}

#[test]
fn a_hole_in_keep_is_caught() {
    for (keep, last) in [(0b101, true), (0b110, true), (0, true), (0x0f, false)] {
        trips(
            "keep-is-contiguous",
            &stream(&[(Beat::tail(0, 3), true), (IDLE, true), (Beat::new(0, keep, last), true)]),
        );
    }
}

/// A sender that counts its credits rightly.
fn line(beats: &[Beat]) -> Vec<Sender> {
    let spend = |room: &mut u32, &line_tx: &Beat| {
        *room -= u32::from(line_tx.valid());
        Some(Sender { line_tx, line_tx_credit: 0, line_tx_room: *room })
    };
    beats.iter().scan(99, spend).collect()
}

#[test]
fn a_frame_that_runs_dry_is_caught() {
    trips("frame-is-unbroken", &line(&[IDLE, FULL, FULL, IDLE]));
}

#[test]
fn a_gap_that_is_short_once_or_on_average_is_caught() {
    trips("gap-is-kept", &line(&[IDLE, IDLE, IDLE, FULL, LAST, IDLE, LAST]));
    trips("gap-is-kept", &line(&[LAST, IDLE, IDLE, LAST, IDLE, IDLE, LAST]));
}

#[test]
fn a_credit_that_is_made_or_lost_is_caught() {
    let sender = |cycles: &[(Beat, u8, u32)]| {
        cycles
            .iter()
            .map(|&(line_tx, line_tx_credit, line_tx_room)| Sender {
                line_tx,
                line_tx_credit,
                line_tx_room,
            })
            .collect::<Vec<_>>()
    };
    trips(
        "credits-are-conserved",
        &sender(&[(IDLE, 0, 5), (LAST, 0, 4), (IDLE, 1, 4), (IDLE, 1, 5)]),
    );
    trips(
        "credits-are-conserved",
        &sender(&[(IDLE, 0, 5), (LAST, 0, 4), (IDLE, 1, 4), (IDLE, 0, 4)]),
    );
    trips("credits-are-conserved", &sender(&[(IDLE, 0, 0), (LAST, 0, u32::MAX)]));
}

/// A buffer that forgets its second beat.
struct Leaky(Buffer);

impl Module for Leaky {
    type In<'a> = Arrival;
    type Out<'a> = Buffer;

    fn outputs(&self) -> Buffer {
        self.0
    }

    fn clock(&mut self, now: Cycle, inputs: Arrival) {
        self.0 = Buffer { rx_credit: now == 1, rx_held: u32::from(inputs.rx.valid() && now == 0) };
    }
}

#[test]
fn a_buffer_that_leaks_a_credit_is_caught() {
    let message = failure(|| {
        let (mut bench, mut buffer) =
            (Bench::new("planted_leak"), Leaky(Buffer { rx_credit: false, rx_held: 0 }));
        [LAST, IDLE, IDLE, LAST, IDLE]
            .into_iter()
            .for_each(|rx| bench.tick(&mut buffer, Arrival { rx }));
    });
    assert!(
        message.starts_with("rule credits-are-conserved is broken by bench.dut.rx_* in cycle 4"),
        "{message}"
    );
}

/// Three ports, from the inputs' targets and the outputs' grants. Output 2 drives `beat`.
fn ports(targets: [Option<u16>; 3], grants: [Option<u16>; 3], beat: Beat) -> [Port; 3] {
    [0, 1, 2].map(|port| Port {
        line_tx: if port == 2 { beat } else { IDLE },
        grant: grants[port].map(NodeId),
        target: targets[port].map(NodeId),
    })
}

#[test]
fn wrong_grants_are_caught() {
    let from_0 = ports([Some(2), None, None], [None, None, Some(0)], FULL);
    let group = ports([Some(u16::MAX), None, None], [None, Some(0), Some(0)], FULL);
    trips(
        "one-grant-per-output",
        &[&from_0[..], &ports([Some(2), Some(2), None], [None, None, Some(0)], FULL)],
    );
    trips(
        "one-grant-per-input",
        &[&group[..], &ports([Some(2), None, None], [None, Some(0), Some(0)], FULL)],
    );
    trips(
        "grant-holds-in-frame",
        &[&from_0[..], &from_0, &ports([None, Some(2), None], [None, None, Some(1)], FULL)],
    );
    trips("grant-holds-in-frame", &[&from_0[..], &ports([None; 3], [None; 3], FULL)]);
}

#[test]
fn a_module_that_changes_in_its_sleep_is_caught() {
    let message = failure(|| {
        let mut bench = Bench::new("planted_sleepwalker");
        [1_u8, 1, 2].into_iter().for_each(|rx_held| {
            bench.tick(
                &mut Puppet(Buffer { rx_credit: false, rx_held: rx_held.into() }, Some(9)),
                (),
            )
        });
    });
    assert_eq!(message, "bench.dut changed in cycle 2, although its wake_at said that it sleeps");
}

#[test]
fn a_test_that_never_ends_is_stopped() {
    let message = failure(|| {
        let mut bench = Bench::new("planted_hang").limit(10);
        loop {
            bench.tick(&mut Puppet(Arrival { rx: IDLE }, None), ());
        }
    });
    assert_eq!(message, "the test has not ended after 10 cycles");
}

#[test]
fn the_scoreboard_catches_wrong_reordered_extra_and_missing_items() {
    let score = |seen: &[u8]| {
        let mut board = Scoreboard::default();
        [(0, 1), (0, 2), (1, 3)].into_iter().for_each(|(flow, item)| board.expect_in(flow, item));
        board.observe(seen.iter().copied());
    };
    score(&[1, 3, 2]);
    assert_eq!(failure(|| score(&[1, 9])), "scoreboard: item 1 is 9, but it expects one of [2, 3]");
    assert_eq!(failure(|| score(&[2])), "scoreboard: item 0 is 2, but it expects one of [1, 3]");
    assert_eq!(
        failure(|| score(&[1, 2, 3, 3])),
        "scoreboard: item 3 is 3, but it expects one of []"
    );
    assert_eq!(failure(|| score(&[1, 2])), "scoreboard: after 2 items, [3] never came");
}
