//! The same modules at each width.

use crate::send;
use insta::assert_snapshot;
use railcast_hw::crossbar::{Crossbar, CrossbarIn};
use railcast_hw::frame::{Descriptor, MORE};
use railcast_hw::link::{LineIn, LineOut};
use railcast_hw::node::adapter::host_interface::Command;
use railcast_hw::node::adapter::net_interface::{NetInterface, ReceiverIn, TransmitterIn};
use railcast_hw::node::adapter::{Adapter, AdapterIn, AdapterOut};
use railcast_hw::{Bits512, Bits1024, Completions, Config, Module, NodeId, Rail, Stock, Width};
use railcast_testbench::frames::{body, padded, pattern, with_fcs};
use railcast_testbench::{Bench, Line, Scoreboard, Sink, Source, bench};

/// Runs a generic test at all three widths.
macro_rules! at_each_width {
    ($test:ident) => {
        $test::<u64>();
        $test::<Bits512>();
        $test::<Bits1024>();
    };
}

fn config<W: Width>(max_frame: u32) -> Config {
    let mut config = Config { beat_bytes: W::BYTES, max_frame, nodes: 2, ..Config::default() };
    (config.adapter_buffer, config.switch.buffer, config.switch.latency) = (4096, 4096, 1);
    config
}

/// Sends `bodies` through a MAC, and the same with their FCS into it. Returns what the line took.
fn through_a_mac<W: Width>(config: &Config, bodies: &[Vec<u8>]) -> Vec<(u64, Vec<u8>)> {
    let (mut bench, mut mac) = (bench!().quiet(), NetInterface::<W>::with_width(config, Rail(0)));
    let (mut source, mut sink) = (Source::with_width(0), Sink::new(0));
    let (mut line, mut board) = (Line::new(Source::with_width(0), 4096, 0), Scoreboard::default());
    for body in bodies {
        source.send(body);
        line.send(&with_fcs(body));
        board.expect((padded(body), Default::default()));
    }
    let mut owed = false;
    while !board.is_done() || line.received.len() < bodies.len() {
        let (tx, rx) = mac.outputs();
        let LineIn { line_rx, line_tx_credit } =
            line.exchange(LineOut { line_tx: tx.line_tx, line_rx_credit: rx.line_rx_credit });
        board.observe(sink.take(rx.rx_frame).map(|frame| (frame, rx.rx_status)));
        let rx_frame_credit = std::mem::replace(&mut owed, rx.rx_frame.valid());
        let transmitter =
            TransmitterIn { tx_frame: source.drive(tx.tx_frame_ready), line_tx_credit };
        bench.tick(&mut mac, (transmitter, ReceiverIn { line_rx, rx_frame_credit }));
    }
    line.received
}

#[test]
fn every_length_crosses_the_mac_in_both_directions() {
    fn test<W: Width>() {
        let bodies: Vec<_> = (1..=400).chain(9212 - 128..=9212).map(pattern).collect();
        let bodies = if W::IS_WIDE { &bodies[..] } else { &bodies[bodies.len() - 8..] };
        let sent = through_a_mac::<W>(&config::<W>(9216), bodies);
        assert!(sent.into_iter().map(|frame| frame.1).eq(bodies.iter().map(|body| with_fcs(body))));
    }
    at_each_width!(test);
}

/// The cycles from the end of one frame of so many `bytes` to that of the 16th after it.
fn sixteen_frames<W: Width>(bytes: u32) -> u64 {
    (16 * (bytes + 20) / W::BYTES).max(16 * bytes.div_ceil(W::BYTES)).into()
}

const SIZES: [u32; 9] = [64, 65, 108, 128, 129, 1516, 1518, 4124, 9216];

#[test]
fn the_mac_keeps_the_line_rate_wherever_the_beats_allow_it() {
    fn test<W: Width>() {
        for bytes in SIZES {
            let sent =
                through_a_mac::<W>(&config::<W>(9216), &vec![pattern(bytes as usize - 4); 17]);
            assert_eq!(sent[16].0 - sent[0].0, sixteen_frames::<W>(bytes), "{bytes} bytes");
        }
    }
    at_each_width!(test);
}

#[test]
fn so_does_the_crossbar_also_between_two_inputs() {
    fn test<W: Width>() {
        for (bytes, inputs) in SIZES.into_iter().flat_map(|bytes| [(bytes, 1), (bytes, 2)]) {
            let config = config::<W>(9216);
            let (mut bench, mut crossbar) =
                (bench!().quiet(), Crossbar::<W>::with_width(&config, Rail(0)));
            let mut lines =
                [0, 1].map(|_| Line::new(Source::with_width(0), 4096, config.max_beats()));
            let frame = with_fcs(&body(0, (0, 1), [1, 0], 0, &pattern(bytes as usize - 28)));
            (0..17).for_each(|index| lines[index % inputs].send(&frame));
            while lines[1].received.len() < 17 {
                let outputs = lines.iter_mut().zip(crossbar.outputs().lines());
                let inputs: Vec<_> = outputs.map(|(line, out)| line.exchange(out)).collect();
                bench.tick(&mut crossbar, CrossbarIn { fields: &inputs });
            }
            let out = &lines[1].received;
            assert!(out.iter().all(|out| out.1 == frame));
            assert_eq!(out[16].0 - out[0].0, sixteen_frames::<W>(bytes), "{bytes} bytes");
        }
    }
    at_each_width!(test);
}

/// An adapter that sends to itself, on a memory whose words all hold the same pattern. `loses`
/// names the frames that the line damages. Returns the completions, and the frames as they left.
fn loop_back<W: Width>(
    bench: &mut Bench,
    config: &Config,
    sends: &[Descriptor],
    loses: &[usize],
) -> (Vec<Descriptor>, Vec<Vec<u8>>) {
    let mut adapter = Adapter::<W>::of(&Stock, config, NodeId(1), Rail(0));
    let mut word = W::Word::default();
    word.as_mut().copy_from_slice(&pattern(W::WORD_BYTES as usize));
    let commands: Vec<_> = sends.iter().map(|&fields| Command { urgent: false, fields }).collect();
    let (mut inputs, mut completions, mut frames) = (AdapterIn::NONE, Vec::new(), Vec::new());
    let mut sink = Sink::new(0);
    let asks = |out: AdapterOut<W>| out.read.valid || out.write.valid || out.completion.valid;
    while bench.now() <= sends.len() as u64
        || inputs != AdapterIn::NONE
        || adapter.wake_at().is_some()
        || asks(adapter.outputs())
    {
        let (out, command) = (adapter.outputs(), commands.get(bench.now() as usize));
        let mut line_rx = out.fields.line_tx;
        if line_rx.last() && loses.contains(&frames.len()) {
            line_rx = railcast_hw::Beat::ending(W::ZERO, line_rx.size());
        }
        frames.extend(sink.take(out.fields.line_tx));
        completions.extend(inputs.completion_ready.then_some(*out.completion.fields));
        let next = AdapterIn {
            posted: command.is_some(),
            command: command.unwrap_or(AdapterIn::IDLE.command),
            read_grant: out.read.valid && !inputs.read_grant,
            read_done: inputs.read_grant,
            read_data: if inputs.read_grant { &word } else { W::ZERO_WORD },
            write_grant: out.write.valid && !inputs.write_grant,
            write_done: inputs.write_grant,
            completion_ready: out.completion.valid && !inputs.completion_ready,
            fields: LineIn { line_rx, line_tx_credit: out.fields.line_rx_credit },
        };
        bench.tick(&mut adapter, std::mem::replace(&mut inputs, next));
    }
    (completions, frames)
}

/// A waveform shows only a wide signal's low bytes, so the line's first and last beats follow whole.
fn first_and_last_beats<W: Width>(bench: &mut Bench, length: u64) -> String {
    let command = send(1, 2, length);
    let (completions, frames) = loop_back::<W>(bench, &config::<W>(1518), &[command], &[]);
    assert_eq!(completions, [command]);
    assert_eq!(frames, [with_fcs(&body(0, (1, 1), [1, 0], 2, &pattern(2 + length as usize)[2..]))]);
    let beat = |(index, beat): (usize, &[u8])| {
        let row = |(row, bytes): (usize, &[u8])| format!("  lane {:3}  {bytes:02x?}\n", 16 * row);
        let rows: String = beat.chunks(16).enumerate().map(row).collect();
        format!("\nbeat {index}, {} bytes\n{}", beat.len(), rows.replace([',', '[', ']'], ""))
    };
    let beats: Vec<_> = frames[0].chunks(W::BYTES as usize).enumerate().map(beat).collect();
    let text = bench.text("read=read_valid line=line_tx_data last=line_tx_last write=write_valid completion=completion_length");
    format!("{text}{}{}", beats[0], beats[beats.len() - 1])
}

#[test]
fn a_frame_of_512_bits_starts_with_its_header_and_spills_its_fcs() {
    assert_snapshot!(first_and_last_beats::<Bits512>(&mut bench!(), 166));
}

#[test]
fn a_frame_of_1024_bits_starts_with_its_header_and_ends_with_its_fcs() {
    assert_snapshot!(first_and_last_beats::<Bits1024>(&mut bench!(), 250));
}

#[test]
fn a_command_has_one_completion_and_a_loss_breaks_it_in_two() {
    fn test<W: Width>() {
        // A full frame has 64 bytes of data.
        let config = Config { completions: Completions::Command, ..config::<W>(96) };
        let sends = [send(1, 5, 600), send(1, 605, 100)];
        let heard = |loses| loop_back::<W>(&mut bench!().quiet(), &config, &sends, loses).0;
        assert_eq!(heard(&[]), sends);
        assert_eq!(heard(&[2]), [send(1, 5, 128), send(1, 197, 408), sends[1]]);
        assert_eq!(heard(&[9]), [send(1, 5, 576), sends[1]]);
        assert_eq!(heard(&[11]), [sends[0]]);
        let tagged = Descriptor { tag: MORE, ..send(1, 0, 8) };
        assert_eq!(
            loop_back::<W>(&mut bench!().quiet(), &self::config::<W>(96), &[tagged], &[]).0,
            [tagged]
        );
    }
    at_each_width!(test);
}
