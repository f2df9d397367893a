//! The wires at one end of a link, for a component that keeps a time of its own.

use super::LineIn;
use crate::{Beat, Cycle};
use std::ops::Range;

/// What arrives in one cycle.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    pub data: u64,
    pub flags: u16,
    pub credit: u8,
}

impl Slot {
    #[inline(always)]
    pub fn line(self) -> LineIn {
        LineIn { line_rx: Beat { data: self.data, flags: self.flags }, line_tx_credit: self.credit }
    }
}

/// The place of `cycle` in a ring.
#[inline(always)]
pub(super) fn index(slots: &[Slot], cycle: Cycle) -> usize {
    cycle as usize & slots.len().wrapping_sub(1)
}

#[inline(always)]
pub(super) fn slot(slots: &mut [Slot], cycle: Cycle) -> &mut Slot {
    &mut slots[index(slots, cycle)]
}

/// One end of a link. What is put on its wires counts once it is [`sent`](super::Link::sent).
#[derive(Debug)]
pub struct Plug<'a> {
    pub(super) rx: &'a mut [Slot],
    pub(super) tx: &'a mut [Slot],
    pub(super) latency: Cycle,
}

impl Plug<'_> {
    /// Its wires in `cycle`.
    #[inline(always)]
    pub fn at(&mut self, cycle: Cycle) -> Pins<'_> {
        Pins { rx: slot(self.rx, cycle), tx: slot(self.tx, cycle + self.latency) }
    }

    /// Gives its wires to `edge` in each of `cycles`, until that returns false. Returns the cycle
    /// in which it did, or else their end.
    #[inline(always)]
    pub fn each(
        &mut self,
        cycles: Range<Cycle>,
        mut edge: impl FnMut(Cycle, Pins) -> bool,
    ) -> Cycle {
        let mut now = cycles.start;
        while now < cycles.end {
            let (rx, tx) = (index(self.rx, now), index(self.tx, now + self.latency));
            let (rx, tx) = (&mut self.rx[rx..], &mut self.tx[tx..]);
            let count = rx.len().min(tx.len()).min((cycles.end - now) as usize);
            for (rx, tx) in rx[..count].iter_mut().zip(&mut tx[..count]) {
                if !edge(now, Pins { rx, tx }) {
                    return now;
                }
                now += 1;
            }
        }
        now
    }
}

/// The wires at one end of a link in one cycle. What arrives must be taken.
#[derive(Debug)]
pub struct Pins<'a> {
    rx: &'a mut Slot,
    tx: &'a mut Slot,
}

impl Pins<'_> {
    /// What arrives.
    #[inline(always)]
    pub fn peek(&self) -> LineIn {
        self.rx.line()
    }

    /// Takes the beat that arrives.
    #[inline(always)]
    pub fn take_beat(&mut self) -> Beat {
        Beat { data: std::mem::take(&mut self.rx.data), flags: std::mem::take(&mut self.rx.flags) }
    }

    /// Takes the credits that arrive.
    #[inline(always)]
    pub fn take_credit(&mut self) -> u8 {
        std::mem::take(&mut self.rx.credit)
    }

    /// Drives a beat.
    #[inline(always)]
    pub fn put_beat(&mut self, beat: Beat) {
        (self.tx.data, self.tx.flags) = (beat.data, beat.flags);
    }

    /// Drives credits.
    #[inline(always)]
    pub fn put_credit(&mut self, credit: u8) {
        self.tx.credit += credit;
    }
}
