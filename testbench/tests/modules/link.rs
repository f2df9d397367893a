use insta::assert_snapshot;
use railcast_hw::link::{End, Ends, Flip, LineOut, Link, Noise};
use railcast_hw::primitives::stream;
use railcast_hw::{Beat, Module, NEVER};
use railcast_testbench::frames::pattern;
use railcast_testbench::{Sink, Source, bench};

#[test]
fn beats_and_credits_arrive_one_latency_later() {
    let (mut bench, mut link, mut source) = (bench!(), Link::new(3, 1, NEVER), Source::new(0));
    source.send(&pattern(20));
    for cycle in 0..11 {
        assert_eq!(link.wake_at().is_some(), (1..9).contains(&cycle));
        let down_returns = link.outputs().far.up.valid().into();
        bench.tick(&mut link, Ends { up: source.drive(true), down_returns, ..Ends::default() });
    }
    assert_snapshot!(bench.text(
        "sent=up_data arrives=far_up_data credit=down_returns credit_arrives=far_down_returns"
    ));
}

#[test]
fn a_dying_link_cuts_the_frame_short_and_credits_the_rest() {
    let (mut bench, mut link, mut source) = (bench!(), Link::new(2, 1, 2), Source::new(0));
    source.send(&pattern(44));
    (0..11)
        .for_each(|_| bench.tick(&mut link, Ends { down: source.drive(true), ..Ends::default() }));
    assert_eq!(link.dies_at(), 2);
    assert_snapshot!(bench.text(
        "sent=down_data arrives=far_down_data last=far_down_last credit_arrives=far_up_returns"
    ));
}

/// The frames that arrive over a noisy link.
fn across(noise: Noise, frames: &[Vec<u8>], unstruck: &[Flip]) -> Vec<Vec<u8>> {
    let (mut link, mut sink) = (Link::new(1, 1, NEVER), Sink::new(0));
    link.add_noise(End::Switch, noise);
    let carry = |(beat, cycle)| {
        link.send(End::Switch, cycle, LineOut { line_tx: beat, line_rx_credit: 0 });
        let arrived = link.take(End::Node, cycle + 1).line_rx;
        assert_eq!(
            arrived.data().unbounded_shr(8 * arrived.size()),
            0,
            "only kept bytes are struck"
        );
        sink.take(arrived)
    };
    let arrived =
        frames.iter().flat_map(|frame| Beat::split(frame)).zip(0..).filter_map(carry).collect();
    assert_eq!(link.noise(End::Switch).unwrap().unstruck(), unstruck);
    arrived
}

#[test]
fn a_chosen_bit_of_a_chosen_frame_is_flipped() {
    let flips = [(1, 77), (2, 159), (2, 160), (0, 500)].map(|(frame, bit)| Flip { frame, bit });
    let mut expected = vec![vec![0; 20]; 4];
    let arrived =
        across(Noise::new(0.0, stream(0, "test", 0), flips.to_vec()), &expected, &flips[2..]);
    (expected[1][9], expected[2][19]) = (0x20, 0x80);
    assert_eq!(arrived, expected);
}

#[test]
fn bits_flip_at_the_bit_error_rate_in_every_lane() {
    for (rate, low, high) in [(0.001, 750, 850), (0.25, 199_000, 201_000), (1.0, 800_000, 800_000)]
    {
        let arrived = across(
            Noise::new(rate, stream(0, "test", 0), Vec::new()),
            &vec![vec![0; 100]; 1000],
            &[],
        );
        let flipped: u32 = arrived.iter().flatten().map(|byte| byte.count_ones()).sum();
        assert!((low..=high).contains(&flipped), "{flipped} bits at a rate of {rate}");
        assert!((0..100).all(|lane| arrived.iter().any(|frame| frame[lane] != 0)));
    }
}

#[test]
fn an_end_may_run_a_whole_window_ahead() {
    let mut link = Link::new(8, 8, NEVER);
    let line = |start, now| {
        let line_tx = if now < start + 12 { Beat::full(now) } else { Beat::IDLE };
        (line_tx, if (start + 1..start + 14).contains(&now) { 2 } else { 0 })
    };
    for start in (0..90).step_by(15) {
        link.plug(End::Node).each::<true, true>(start..start + 15, |now, mut pins| {
            pins.put_beat(line(start, now).0);
            pins.put_credit(line(start, now).1);
            true
        });
        link.sent(End::Node, start..start + 15);
        assert_eq!((link.idle_from(End::Switch), link.idle_from(End::Node)), (start + 22, 0));
        for now in start..start + 15 {
            let arrived = link.take(End::Switch, now + 8);
            assert_eq!((arrived.line_rx, arrived.line_tx_credit), line(start, now));
        }
    }
}
