//! A module of your own under the testbench: a register slice with two entries.
#![cfg(test)]

use railcast_hw::primitives::Fifo;
use railcast_hw::{Beat, Cycle, Module, signals};
use railcast_testbench::{Scoreboard, Sink, Source, bench, frames};

signals! {
    struct SliceIn {
        /// Beats to pass on.
        up: Beat,
        /// The next stage takes `down`.
        down_ready: bool,
    }

    struct SliceOut {
        /// The next edge takes `up`.
        up_ready: bool,
        /// The same beats, a cycle or more later.
        down: Beat,
    }
}

struct Slice(Fifo<Beat>);

impl Module for Slice {
    type In<'a> = SliceIn;
    type Out<'a> = SliceOut;

    fn outputs(&self) -> SliceOut {
        SliceOut {
            up_ready: self.0.room() > 0,
            down: self.0.front().copied().unwrap_or(Beat::IDLE),
        }
    }

    fn clock(&mut self, _now: Cycle, inputs: SliceIn) {
        let takes = inputs.up.valid() && self.outputs().up_ready;
        if inputs.down_ready {
            self.0.pop();
        }
        if takes {
            self.0.push(inputs.up);
        }
    }
}

#[test]
fn no_beat_is_lost_under_back_pressure() {
    let (mut bench, mut slice) = (bench!().seed(1), Slice(Fifo::new(2)));
    let (mut source, mut sink) = (Source::new(1).stutter(0.2), Sink::new(1).stalls(0.5));
    let mut board = Scoreboard::default();
    for frame in (1..40).map(frames::pattern) {
        source.send(&frame);
        board.expect(frame);
    }
    while !board.is_done() {
        let (out, down_ready) = (slice.outputs(), sink.ready());
        board.observe(sink.take(out.down));
        bench.tick(&mut slice, SliceIn { up: source.drive(out.up_ready), down_ready });
    }
}
