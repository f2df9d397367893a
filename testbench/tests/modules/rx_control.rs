use crate::{send, small};
use insta::assert_snapshot;
use proptest::prelude::*;
use railcast_hw::frame::Descriptor;
use railcast_hw::node::adapter::net_interface::FrameStatus::{self, Good};
use railcast_hw::node::adapter::rx_control::{RxControl, RxControlIn, Verdict};
use railcast_hw::{Beat, Config, Module, NodeId, Rail};
use railcast_testbench::frames::{body, padded, pattern};
use railcast_testbench::{Bench, Sink, Source, bench};

#[derive(Debug, Default, PartialEq)]
struct Seen {
    verdicts: Vec<Verdict>,
    frames: Vec<(Descriptor, Vec<u8>)>,
    high_water: usize,
}

/// Feeds node 2 on rail B, under credits unless `rude`.
fn receive(
    bench: &mut Bench,
    frames: &[(Vec<u8>, FrameStatus)],
    mut sink: Sink,
    rude: bool,
) -> Seen {
    let config = Config { max_frame: 160, ..small() };
    let (mut control, mut source, mut seen) =
        (RxControl::new(&config, NodeId(2), Rail(1)), Source::new(0), Seen::default());
    frames.iter().for_each(|(frame, _)| source.send(frame));
    let (mut statuses, mut outstanding, mut in_frame) =
        (frames.iter().map(|frame| frame.1), 0, false);
    while !source.is_done() || outstanding > 0 {
        let (out, rx_data_ready) = (control.outputs(), sink.ready());
        let rx_frame =
            if rude || in_frame || outstanding <= 12 { source.drive(true) } else { Beat::IDLE };
        let rx_status = if rx_frame.last() { statuses.next().unwrap() } else { Good };
        in_frame = rx_frame.continues();
        outstanding += i32::from(rx_frame.valid()) - i32::from(out.rx_frame_credit);
        seen.verdicts.extend(Some(out.verdict).filter(|&verdict| verdict != Verdict::None));
        seen.frames.extend(sink.take(out.rx_data).map(|data| (*out.header.fields, data)));
        bench.tick(&mut control, RxControlIn { rx_frame, rx_status, rx_data_ready });
    }
    assert_eq!(control.wake_at(), None);
    Seen { high_water: control.marks()[0].high_water, ..seen }
}

fn good(offset: u64, length: usize) -> Vec<u8> {
    padded(&body(1, (3, 2), [1, 0], offset, &pattern(length)))
}

#[test]
fn good_frames_of_every_size_come_out_without_header_or_padding() {
    let frames: Vec<_> =
        (1..=128).map(|length| (good(1024 - length as u64, length), Good)).collect();
    let seen = receive(&mut bench!().seed(4), &frames, Sink::new(4).stalls(0.5), false);
    assert_eq!(
        seen.frames,
        (1..=128)
            .map(|length| (send(3, 1024 - length, length), pattern(length as usize)))
            .collect::<Vec<_>>()
    );
    assert!((20..=32).contains(&seen.high_water));
}

#[test]
fn each_check_drops_its_frame_and_spares_the_next() {
    let edited = |byte: usize, value: u8| {
        let mut frame = good(0, 40);
        frame[byte] = value;
        frame
    };
    let cases = [
        (good(0, 40), FrameStatus::BadCrc, Verdict::BadCrc),
        (pattern(9), FrameStatus::Runt, Verdict::Runt),
        (pattern(200), FrameStatus::Oversize, Verdict::Oversize),
        (edited(5, 1), Good, Verdict::BadAddress),
        (edited(3, 0), Good, Verdict::BadAddress),
        (edited(11, 4), Good, Verdict::BadAddress),
        (edited(13, 0), Good, Verdict::BadType),
        (edited(14, 0), Good, Verdict::BadType),
        (edited(17, 41), Good, Verdict::BadSize),
        (good(0, 0), Good, Verdict::BadSize),
        (edited(14, 3), Good, Verdict::BadSize),
        (good(985, 40), Good, Verdict::BadRange),
    ];
    let frames: Vec<_> = cases
        .iter()
        .flat_map(|(frame, status, _)| [(frame.clone(), *status), (edited(14, 2), Good)])
        .collect();
    let seen = receive(&mut bench!(), &frames, Sink::new(0), false);
    assert_eq!(
        seen.verdicts,
        cases.iter().flat_map(|case| [case.2, Verdict::Accepted]).collect::<Vec<_>>()
    );
    assert_eq!(
        seen.frames,
        vec![(Descriptor { command: 2, ..send(3, 0, 40) }, pattern(40)); cases.len()]
    );
}

#[test]
fn group_frames_and_control_frames_are_accepted() {
    let mut to_all = good(0, 8);
    to_all[..6].fill(0xff);
    let control =
        padded(&body(1, (0, 2), [5, 9], 1 << 40, &0xff01_8234_5678_9abc_u64.to_be_bytes()));
    let seen = receive(&mut bench!(), &[(to_all, Good), (control, Good)], Sink::new(0), false);
    let headers: Vec<_> = seen.frames.iter().map(|frame| frame.0).collect();
    assert_eq!(
        headers,
        [send(3, 0, 8), Descriptor { command: 5, tag: 9, ..send(0, 1 << 40, 0x8234_5678_9abc) }]
    );
}

#[test]
fn a_sender_that_ignores_credits_loses_only_its_own_frame() {
    let seen =
        receive(&mut bench!(), &vec![(good(0, 128), Good); 2], Sink::new(1).stalls(0.95), true);
    assert_eq!(
        seen,
        Seen {
            verdicts: vec![Verdict::Accepted, Verdict::Oversize],
            frames: vec![(send(3, 0, 128), pattern(128))],
            high_water: 32
        }
    );
}

const COLUMNS: &str = "in=rx_frame_valid last=rx_frame_last status=rx_status held=rx_frame_held verdict offset=header_offset data=rx_data_data credit=rx_frame_credit";

#[test]
fn a_frame_is_released_once_it_is_known_to_be_good() {
    let mut bench = bench!();
    receive(&mut bench, &[(good(100, 20), Good)], Sink::new(0), false);
    assert_snapshot!(bench.text(COLUMNS));
}

#[test]
fn a_bad_frame_is_taken_back_and_credited() {
    let mut bench = bench!();
    receive(&mut bench, &[(good(100, 20), FrameStatus::BadCrc)], Sink::new(0), false);
    assert_snapshot!(bench.text(COLUMNS));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    #[test]
    fn arbitrary_bytes_never_leave_the_buffers_range(frames in prop::collection::vec((prop::collection::vec(any::<u8>(), 1..400), 0..24_usize), 1..5)) {
        // A true header's first bytes take the noise past the first checks.
        let disguised = |(noise, kept): &(Vec<u8>, usize)| ([&good(0, 8)[..*kept], noise].concat(), Good);
        let seen = receive(&mut bench!().quiet(), &frames.iter().map(disguised).collect::<Vec<_>>(), Sink::new(0), true);
        prop_assert_eq!(seen.verdicts.len(), frames.len());
        prop_assert!(seen.frames.iter().all(|(header, _)| header.is_control() || header.range().end <= 1024));
    }
}
