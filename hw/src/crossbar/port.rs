//! One port of a crossbar: the registers of its input and of its output.

use super::buffer::{Buffer, Route};
use crate::link::{End, Wire};
use crate::{Config, Cycle, NEVER};
use serde::Serialize;

/// What a port has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PortCounters {
    /// Frames that its output has started.
    pub frames: u64,
    /// Requests for its output that lost to another.
    pub arbitration_losses: u64,
    /// Cycles that those frames waited, beyond the crossbar's latency.
    pub wait_cycles: u64,
    /// Frames at its input whose address matched no port.
    pub unroutable: u64,
    /// The most beats that its input held.
    pub high_water: u32,
}

/// When an input or an output may start its next frame, in byte times: a cycle and a remainder.
///
/// A frame holds both for its length and its gap, so the average gap is exact, and arbitration
/// takes none of the line's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FreeAt(pub u64);

impl FreeAt {
    pub const BUSY: Self = Self(NEVER);

    pub fn cycle(self) -> Cycle {
        self.0 / 8
    }
}

#[derive(Clone, Debug)]
pub(super) struct Port {
    pub buffer: Buffer,
    pub input_free: FreeAt,
    /// Where the input is connected to.
    pub target: Option<Route>,
    /// Beats in the buffer. It and `room` are up to date at `settled`, but for beats read ahead.
    pub held: u32,
    pub output_free: FreeAt,
    /// The input that the output is connected to.
    pub source: Option<u16>,
    /// Credits for the output.
    pub room: u32,
    /// The output has requests and too few credits.
    pub starved: bool,
    /// The first cycle of the present stretch whose arrivals are not counted yet.
    pub settled: Cycle,
    pub counters: PortCounters,
}

impl Port {
    pub fn new(config: &Config) -> Self {
        Self {
            buffer: Buffer::new(config.switch.buffer, config.switch.queues),
            input_free: FreeAt(0),
            target: None,
            held: 0,
            output_free: FreeAt(0),
            source: None,
            room: config.adapter_buffer,
            starved: false,
            settled: NEVER,
            counters: PortCounters::default(),
        }
    }

    /// Counts the beats and credits that arrived before `cycle`.
    #[inline(always)]
    pub fn settle(&mut self, wire: &mut impl Wire, cycle: Cycle) {
        if self.settled < cycle {
            self.held = self.held.wrapping_add(wire.take_beats(End::Switch, self.settled..cycle));
            self.room = self.room.wrapping_add(wire.take_credits(End::Switch, self.settled..cycle));
            self.settled = cycle;
        }
    }
}
