//! What a crossbar's port is plugged into.

use crate::link::{End, LineIn, LineOut, Link};
use crate::{Beat, Cycle};

/// A port's wires over a stretch of cycles.
pub trait Wire {
    /// What arrives in `cycle`.
    fn peek(&self, cycle: Cycle) -> LineIn;
    /// The same, for the last time.
    fn take(&mut self, cycle: Cycle) -> LineIn;
    /// Drives a beat during `cycle`.
    fn send_beat(&mut self, cycle: Cycle, beat: Beat);
    /// Gives back a credit during `cycle`.
    fn send_credit(&mut self, cycle: Cycle);
}

impl Wire for Link {
    #[inline(always)]
    fn peek(&self, cycle: Cycle) -> LineIn {
        self.peek(End::Switch, cycle)
    }

    #[inline(always)]
    fn take(&mut self, cycle: Cycle) -> LineIn {
        self.take(End::Switch, cycle)
    }

    #[inline(always)]
    fn send_beat(&mut self, cycle: Cycle, beat: Beat) {
        self.send_beat(End::Switch, cycle, beat);
    }

    #[inline(always)]
    fn send_credit(&mut self, cycle: Cycle) {
        self.send_credit(End::Switch, cycle, 1);
    }
}

/// A port's wires over one edge: the sampled inputs, and the output register.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pins {
    pub sampled: LineIn,
    pub driven: LineOut,
}

impl Wire for Pins {
    fn peek(&self, _: Cycle) -> LineIn {
        self.sampled
    }

    fn take(&mut self, _: Cycle) -> LineIn {
        self.sampled
    }

    fn send_beat(&mut self, _: Cycle, beat: Beat) {
        self.driven.line_tx = beat;
    }

    fn send_credit(&mut self, _: Cycle) {
        self.driven.line_rx_credit = 1;
    }
}
