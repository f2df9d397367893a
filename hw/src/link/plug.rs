//! The wires at one end of a link, for a component that keeps a time of its own.

use super::LineIn;
use crate::primitives::prefetch_after;
use crate::{Beat, Cycle, Width};
use std::ops::Range;

/// What arrives in one cycle.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot<W> {
    pub data: W,
    pub flags: u16,
    pub credit: u8,
}

impl<W: Width> Slot<W> {
    #[inline(always)]
    pub fn line(&self) -> LineIn<W> {
        LineIn {
            line_rx: Beat { data: self.data.copied(), flags: self.flags },
            line_tx_credit: self.credit,
        }
    }
}

/// The place of `cycle` in a ring.
#[inline(always)]
pub(super) fn index<T>(slots: &[T], cycle: Cycle) -> usize {
    cycle as usize & slots.len().wrapping_sub(1)
}

#[inline(always)]
pub(super) fn slot<T>(slots: &mut [T], cycle: Cycle) -> &mut T {
    &mut slots[index(slots, cycle)]
}

/// One end of a link. What is put on its wires counts once it is [`sent`](super::Link::sent).
#[derive(Debug)]
pub struct Plug<'a, W: Width = u64> {
    pub(super) rx: &'a mut [Slot<W>],
    pub(super) tx: &'a mut [Slot<W>],
    pub(super) latency: Cycle,
}

impl<W: Width> Plug<'_, W> {
    /// Its wires in `cycle`.
    #[inline(always)]
    pub fn at(&mut self, cycle: Cycle) -> Pins<'_, W> {
        Pins { rx: slot(self.rx, cycle), tx: slot(self.tx, cycle + self.latency) }
    }

    /// Gives its wires to `edge` in each of `cycles`, until that returns false. Returns the cycle
    /// in which it did, or else their end. `READS` and `WRITES` say whether it moves the data of
    /// beats that arrive and leave.
    #[inline(always)]
    pub fn each<const READS: bool, const WRITES: bool>(
        &mut self,
        cycles: Range<Cycle>,
        mut edge: impl FnMut(Cycle, Pins<W>) -> bool,
    ) -> Cycle {
        let mut now = cycles.start;
        while now < cycles.end {
            let (rx, tx) = (index(self.rx, now), index(self.tx, now + self.latency));
            let (rx, tx) = (&mut self.rx[rx..], &mut self.tx[tx..]);
            let count = rx.len().min(tx.len()).min((cycles.end - now) as usize);
            for (rx, tx) in rx[..count].iter_mut().zip(&mut tx[..count]) {
                if W::IS_WIDE && READS {
                    prefetch_after(rx);
                }
                if W::IS_WIDE && WRITES {
                    prefetch_after(tx);
                }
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
pub struct Pins<'a, W: Width = u64> {
    rx: &'a mut Slot<W>,
    tx: &'a mut Slot<W>,
}

impl<W: Width> Pins<'_, W> {
    /// What arrives.
    #[inline(always)]
    pub fn peek(&self) -> LineIn<W> {
        self.rx.line()
    }

    /// Takes the beat that arrives.
    #[inline(always)]
    pub fn take_beat(&mut self) -> Beat<W> {
        let beat = self.peek().line_rx;
        self.rx.flags = 0;
        if !W::IS_WIDE {
            self.rx.data = W::ZERO;
        }
        beat
    }

    /// Takes the credits that arrive.
    #[inline(always)]
    pub fn take_credit(&mut self) -> u8 {
        std::mem::take(&mut self.rx.credit)
    }

    /// Drives a beat.
    #[inline(always)]
    pub fn put_beat(&mut self, beat: Beat<W>) {
        (self.tx.data, self.tx.flags) = (beat.data, beat.flags);
    }

    /// Drives credits.
    #[inline(always)]
    pub fn put_credit(&mut self, credit: u8) {
        self.tx.credit += credit;
    }
}
