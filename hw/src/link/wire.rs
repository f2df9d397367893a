//! What a module's line is plugged into, over a stretch of cycles.

use super::{End, LineIn, LineOut};
use crate::{Beat, Cycle, NEVER};
use std::ops::Range;

/// The wires at one end of a link. What arrives must be taken once it has been used.
pub trait Wire {
    /// The first cycle from which nothing that is on its way arrives at `end`.
    fn idle_from(&self, end: End) -> Cycle;
    /// The beat that arrives at `end` in `cycle`.
    fn beat(&self, end: End, cycle: Cycle) -> Beat;
    /// The beats that arrive in `cycles`, or in the first few of them.
    fn beats(&self, end: End, cycles: Range<Cycle>) -> impl Iterator<Item = Beat> {
        cycles.map(move |cycle| self.beat(end, cycle))
    }
    /// Takes the beats that arrive in `cycles`, and counts them.
    fn take_beats(&mut self, end: End, cycles: Range<Cycle>) -> u32;
    /// Takes the credits that arrive in `cycles`, and counts them.
    fn take_credits(&mut self, end: End, cycles: Range<Cycle>) -> u32;
    /// Drives a valid beat in each cycle from `first` on. Returns the cycle after the last.
    fn send_beats(&mut self, end: End, first: Cycle, beats: impl Iterator<Item = Beat>) -> Cycle;
    /// Hints to the host's cache that `end` will receive in `cycles`, or send.
    fn prefetch(&self, _end: End, _cycles: Range<Cycle>, _sends: bool) {}
    /// Drives `credit` in each of `cycles`.
    fn send_credits(&mut self, end: End, cycles: Range<Cycle>, credit: u8);
}

/// A line's wires over one edge: the sampled inputs, and what the module drives.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pins {
    pub sampled: LineIn,
    pub driven: LineOut,
}

impl Pins {
    pub fn new(sampled: LineIn) -> Self {
        Self { sampled, driven: LineOut::default() }
    }
}

impl Wire for Pins {
    fn idle_from(&self, _: End) -> Cycle {
        NEVER
    }

    fn beat(&self, _: End, _: Cycle) -> Beat {
        self.sampled.line_rx
    }

    fn take_beats(&mut self, _: End, cycles: Range<Cycle>) -> u32 {
        cycles.map(|_| u32::from(self.sampled.line_rx.valid())).sum()
    }

    fn take_credits(&mut self, _: End, cycles: Range<Cycle>) -> u32 {
        cycles.map(|_| u32::from(self.sampled.line_tx_credit)).sum()
    }

    fn send_beats(&mut self, _: End, first: Cycle, beats: impl Iterator<Item = Beat>) -> Cycle {
        first + beats.map(|beat| self.driven.line_tx = beat).count() as Cycle
    }

    fn send_credits(&mut self, _: End, cycles: Range<Cycle>, credit: u8) {
        cycles.for_each(|_| self.driven.line_rx_credit = credit);
    }
}
