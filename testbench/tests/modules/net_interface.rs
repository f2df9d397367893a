use crate::small;
use insta::assert_snapshot;
use railcast_hw::link::LineOut;
use railcast_hw::node::adapter::net_interface::{
    FrameStatus, NetInterface, ReceiverIn, TransmitterIn,
};
use railcast_hw::{Config, Cycle, Module, Rail};
use railcast_testbench::frames::{pattern, sealed, with_fcs};
use railcast_testbench::{Bench, Line, Sink, Source, bench};

struct Rig {
    bench: Bench,
    mac: NetInterface,
    source: Source,
    line: Line,
    sink: Sink,
    owed: bool,
    received: Vec<(Vec<u8>, FrameStatus)>,
}

impl Rig {
    fn new(bench: Bench, config: &Config) -> Self {
        let line = Line::new(Source::new(1), 10_000, 0);
        Self {
            bench,
            mac: NetInterface::new(config, Rail(0)),
            source: Source::new(0),
            line,
            sink: Sink::new(0),
            owed: false,
            received: Vec::new(),
        }
    }

    fn run(&mut self, cycles: Cycle) {
        for _ in 0..cycles {
            let (tx, rx) = self.mac.outputs();
            let line = self
                .line
                .exchange(LineOut { line_tx: tx.line_tx, line_rx_credit: rx.line_rx_credit });
            self.received.extend(self.sink.take(rx.rx_frame).map(|frame| (frame, rx.rx_status)));
            let transmitter = TransmitterIn {
                tx_frame: self.source.drive(tx.tx_frame_ready),
                line_tx_credit: line.line_tx_credit,
            };
            let rx_frame_credit = std::mem::replace(&mut self.owed, rx.rx_frame.valid());
            self.bench.tick(
                &mut self.mac,
                (transmitter, ReceiverIn { line_rx: line.line_rx, rx_frame_credit }),
            );
        }
    }

    /// Runs until all is sent, and checks that every credit is back and the module sleeps.
    fn finish(&mut self) {
        while !self.source.is_done() || !self.line.is_done() {
            self.run(1);
        }
        self.run(24);
        assert_eq!((self.line.room(), self.mac.wake_at()), (10_000, None));
    }

    fn sent(&self) -> Vec<Vec<u8>> {
        self.line.received.iter().map(|(_, frame)| frame.clone()).collect()
    }
}

fn jumbo() -> Config {
    let mut config = Config { max_frame: 9018, ..Config::default() };
    config.switch.buffer = 4096;
    config
}

const SENDING: &str = "in=tx_frame_data in_keep=tx_frame_keep ready=tx_frame_ready state=tx_state line=line_tx_data keep=line_tx_keep last=line_tx_last";
const RECEIVING: &str = "line=line_rx_data keep=line_rx_keep out=rx_frame_data out_keep=rx_frame_keep last=rx_frame_last status=rx_status credit=line_rx_credit";

#[test]
fn every_length_is_padded_and_gets_its_fcs() {
    let mut rig = Rig::new(bench!(), &jumbo());
    rig.source = Source::new(3).gaps(0.5);
    let bodies: Vec<_> = (1..=131).chain([1512, 1513, 1514, 9013, 9014]).map(pattern).collect();
    bodies.iter().for_each(|body| rig.source.send(body));
    rig.finish();
    assert_eq!(rig.sent(), bodies.iter().map(|body| with_fcs(body)).collect::<Vec<_>>());
}

#[test]
fn every_length_is_received_without_its_fcs() {
    let mut rig = Rig::new(bench!(), &jumbo());
    let bodies: Vec<_> = (60..=131).chain([1512, 1513, 1514, 9013, 9014]).map(pattern).collect();
    bodies.iter().for_each(|body| rig.line.send(&with_fcs(body)));
    rig.finish();
    assert_eq!(
        rig.received,
        bodies.into_iter().map(|body| (body, FrameStatus::Good)).collect::<Vec<_>>()
    );
}

#[test]
fn the_line_rate_is_the_standards() {
    for (bytes, stretch, per_second) in
        [(64, 0, 14_880_952), (1518, 0, 812_744), (65, 0, 14_705_882), (64, 256, 7_440_476)]
    {
        let mut rig =
            Rig::new(bench!().quiet(), &Config { stretch: [stretch; 8], ..Config::default() });
        (0..17).for_each(|_| rig.source.send(&pattern(bytes - 4)));
        rig.finish();
        let cycles = rig.line.received[16].0 - rig.line.received[0].0;
        assert_eq!((16.0 * 156.25e6 / cycles as f64).round() as u64, per_second, "{bytes} bytes");
    }
}

#[test]
fn runts_and_oversize_frames_are_flagged() {
    let mut rig = Rig::new(bench!(), &Config::default());
    (1..4).for_each(|length| rig.line.send(&pattern(length)));
    (0..=60).chain([1514, 1515, 1600]).for_each(|length| rig.line.send(&sealed(&pattern(length))));
    rig.finish();
    let expected =
        [[FrameStatus::Runt; 63].as_slice(), &[FrameStatus::Good; 2], &[FrameStatus::Oversize; 2]]
            .concat();
    assert_eq!(rig.received.iter().map(|frame| frame.1).collect::<Vec<_>>(), expected);
}

#[test]
fn a_flipped_bit_at_any_position_is_a_bad_crc() {
    for length in [60, 67] {
        let (mut rig, good) =
            (Rig::new(bench!().quiet(), &Config::default()), with_fcs(&pattern(length)));
        for bit in 0..8 * good.len() {
            let mut frame = good.clone();
            frame[bit / 8] ^= 1 << (bit % 8);
            rig.line.send(&frame);
        }
        rig.finish();
        assert_eq!(
            rig.received.iter().map(|frame| frame.1).collect::<Vec<_>>(),
            vec![FrameStatus::BadCrc; 8 * good.len()]
        );
    }
}

fn sending(bench: Bench, lengths: &[usize], cycles: Cycle) -> Bench {
    let mut rig = Rig::new(bench, &small());
    lengths.iter().for_each(|&length| rig.source.send(&pattern(length)));
    rig.run(cycles);
    rig.bench
}

#[test]
fn a_short_frame_is_padded() {
    assert_snapshot!(sending(bench!(), &[27], 12).text(SENDING));
}

#[test]
fn the_fcs_spills_into_a_beat_of_its_own() {
    assert_snapshot!(sending(bench!(), &[62], 12).text(SENDING));
}

#[test]
fn the_gap_alternates_between_two_and_three_cycles() {
    assert_snapshot!(
        sending(bench!(), &[60; 4], 42)
            .text("state=tx_state valid=line_tx_valid last=line_tx_last")
    );
}

#[test]
fn credits_run_out_and_come_back() {
    let mut config = small();
    config.switch.buffer = 16;
    let mut rig = Rig::new(bench!(), &config);
    (0..2).for_each(|_| rig.source.send(&pattern(60)));
    rig.line.withholds = true;
    rig.run(16);
    rig.line.withholds = false;
    rig.run(7);
    assert_eq!(rig.mac.parameters(), [("CREDITS", 16), ("STRETCH", 0), ("MAX_FRAME", 96)]);
    assert_snapshot!(rig.bench.text("offered=tx_frame_valid ready=tx_frame_ready state=tx_state room=line_tx_room valid=line_tx_valid credit=line_tx_credit"));
}

fn receiving(bench: Bench, frame: &[u8]) -> String {
    let mut rig = Rig::new(bench, &small());
    rig.line.send(frame);
    rig.run(14);
    rig.bench.text(RECEIVING)
}

#[test]
fn a_beat_that_is_all_fcs_is_credited_at_once() {
    assert_snapshot!(receiving(bench!(), &with_fcs(&pattern(62))));
}

#[test]
fn a_bad_crc_is_flagged_with_the_last_beat() {
    assert_snapshot!(receiving(bench!(), &pattern(64)));
}

#[test]
#[ignore = "needs RAILCAST_FRAMES: a file whose lines are a name and a captured frame in hex"]
fn captured_frames_are_accepted_and_their_fcs_is_reproduced() {
    let text = std::fs::read_to_string(std::env::var("RAILCAST_FRAMES").unwrap()).unwrap();
    let lines = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_whitespace().nth(1));
    let frames: Vec<_> = lines.map(|frame| hex::decode(frame).unwrap()).collect();
    let bodies: Vec<_> =
        frames.iter().map(|frame| (frame[..frame.len() - 4].to_vec(), FrameStatus::Good)).collect();
    let mut rig = Rig::new(bench!(), &Config::default());
    frames.iter().for_each(|frame| rig.line.send(frame));
    bodies.iter().for_each(|(body, _)| rig.source.send(body));
    rig.finish();
    assert!(!frames.is_empty());
    assert_eq!((rig.sent(), &rig.received), (frames, &bodies));
}
