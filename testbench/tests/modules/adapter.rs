//! The four modules of an adapter together, on a line that loops back.

use crate::{send, small};
use insta::assert_snapshot;
use railcast_hw::link::LineIn;
use railcast_hw::node::adapter::host_interface::Command;
use railcast_hw::node::adapter::{Adapter, AdapterIn};
use railcast_hw::node::memory::Word;
use railcast_hw::{Module, NodeId, Rail};
use railcast_testbench::frames::{body, pattern, with_fcs};
use railcast_testbench::{Bench, Sink, bench};

/// Sends 20 bytes to itself, with bit 0 of line beat `damaged` flipped. Returns the frame on the line.
fn loop_back(bench: &mut Bench, damaged: u64) -> Vec<u8> {
    let (mut adapter, mut sink) = (Adapter::new(&small(), NodeId(1), Rail(0)), Sink::new(0));
    let (word, command) =
        (Word(pattern(64).try_into().unwrap()), Command { urgent: false, fields: send(1, 2, 20) });
    let (mut inputs, mut sent, mut beats) = (
        AdapterIn { posted: true, command: &command, read_data: &word, ..AdapterIn::IDLE },
        None,
        0,
    );
    for _ in 0..36 {
        let out = adapter.outputs();
        let line = out.fields.line_tx;
        sent = sent.or(sink.take(line));
        beats += u64::from(line.valid());
        let next = AdapterIn {
            posted: false,
            read_grant: out.read.valid && !inputs.read_grant,
            read_done: inputs.read_grant,
            write_grant: out.write.valid && !inputs.write_grant,
            write_done: inputs.write_grant,
            completion_ready: out.completion.valid && !inputs.completion_ready,
            fields: LineIn {
                line_rx: if line.valid() && beats == damaged {
                    railcast_hw::Beat::full(line.data() ^ 1)
                } else {
                    line
                },
                line_tx_credit: out.fields.line_rx_credit,
            },
            ..inputs
        };
        bench.tick(&mut adapter, std::mem::replace(&mut inputs, next));
    }
    assert_eq!(adapter.wake_at(), None);
    let marks: Vec<_> = adapter.marks().iter().map(|mark| (mark.queue, mark.depth)).collect();
    let depths = [
        ("commands", 16),
        ("urgent_commands", 16),
        ("bursts", 16),
        ("read_buffer", 8),
        ("receive_buffer", 32),
        ("writes", 8),
        ("frames_in_flight", 32),
        ("completions", 32),
    ];
    assert_eq!(marks, depths);
    sent.unwrap()
}

#[test]
fn a_command_becomes_a_frame_and_a_completion() {
    let mut bench = bench!();
    assert_eq!(loop_back(&mut bench, 0), with_fcs(&body(0, (1, 1), [1, 0], 2, &pattern(22)[2..])));
    assert_snapshot!(bench.text("posted read=read_valid line=line_tx_data retired write=write_enable completion=completion_length"));
}

#[test]
fn a_damaged_frame_never_touches_memory() {
    let mut bench = bench!();
    loop_back(&mut bench, 4);
    assert_eq!(
        ["dropped", "write_valid", "completion_valid"].map(|name| bench.trace().when(name).len()),
        [1, 0, 0]
    );
}
