//! One direction of a link.

use crate::prefetch::prefetch_ring;
use crate::{Beat, Cycle};
use std::ops::Range;

/// Rings with a slot for each cycle of arrival. The reader clears what it has taken.
#[derive(Clone, Debug)]
pub(super) struct DelayLine {
    data: Box<[u64]>,
    flags: Box<[u16]>,
    credits: Box<[u8]>,
    /// The first cycle after the last arrival.
    pub idle_from: Cycle,
}

/// The slots of `cycles`, in a ring whose length is a power of two.
#[inline(always)]
fn slots<T>(ring: &mut [T], cycles: Range<Cycle>) -> [&mut [T]; 2] {
    let count = cycles.end.saturating_sub(cycles.start) as usize;
    let (wrapped, rest) = ring.split_at_mut(slot(ring.len(), cycles.start));
    let straight = count.min(rest.len());
    [&mut rest[..straight], &mut wrapped[..count - straight]]
}

impl DelayLine {
    pub fn new(slots: usize) -> Self {
        Self {
            data: vec![0; slots].into(),
            flags: vec![0; slots].into(),
            credits: vec![0; slots].into(),
            idle_from: 0,
        }
    }

    pub fn prefetch(&self, cycles: Range<Cycle>) {
        let (start, count) =
            (slot(self.data.len(), cycles.start), (cycles.end - cycles.start) as usize);
        prefetch_ring(&self.data, start, count);
        prefetch_ring(&self.flags, start, count);
        prefetch_ring(&self.credits, start, count);
    }

    #[inline(always)]
    pub fn beat(&self, cycle: Cycle) -> Beat {
        let slot = slot(self.data.len(), cycle);
        match self.flags[..self.data.len()][slot] {
            0 => Beat::IDLE,
            flags => Beat { data: self.data[slot], flags },
        }
    }

    /// The beats of `cycles`, up to the end of the ring. The data of an idle one is stale.
    #[inline(always)]
    pub fn beats(&self, cycles: Range<Cycle>) -> impl Iterator<Item = Beat> {
        let first = slot(self.data.len(), cycles.start);
        let slots = first..self.data.len().min(first + (cycles.end - cycles.start) as usize);
        self.data[slots.clone()]
            .iter()
            .zip(&self.flags[slots])
            .map(|(&data, &flags)| Beat { data, flags })
    }

    #[inline(always)]
    pub fn credit(&self, cycle: Cycle) -> u8 {
        self.credits[slot(self.credits.len(), cycle)]
    }

    #[inline(always)]
    pub fn take_beats(&mut self, cycles: Range<Cycle>) -> u32 {
        let take = |flags: &mut [u16]| {
            flags.iter_mut().map(|flags| u32::from(std::mem::take(flags) != 0)).sum::<u32>()
        };
        slots(&mut self.flags, cycles).into_iter().map(take).sum()
    }

    #[inline(always)]
    pub fn take_credits(&mut self, cycles: Range<Cycle>) -> u32 {
        let take = |credits: &mut [u8]| {
            credits.iter_mut().map(|credit| u32::from(std::mem::take(credit))).sum::<u32>()
        };
        slots(&mut self.credits, cycles).into_iter().map(take).sum()
    }

    /// Lets a beat arrive in each cycle from `first` on, and returns the cycle after the last.
    #[inline(always)]
    pub fn put_beats(&mut self, first: Cycle, beats: impl Iterator<Item = Beat>) -> Cycle {
        let (mut beats, mut cycle) = (beats, first);
        'ring: loop {
            let start = slot(self.data.len(), cycle);
            for (data, flags) in self.data[start..].iter_mut().zip(&mut self.flags[start..]) {
                let Some(beat) = beats.next() else { break 'ring };
                (*data, *flags) = (beat.data, beat.flags);
                cycle += 1;
            }
        }
        self.extend_to(first..cycle);
        cycle
    }

    #[inline(always)]
    pub fn put_credits(&mut self, cycles: Range<Cycle>, credit: u8) {
        if cycles.end - cycles.start <= 8 {
            cycles
                .clone()
                .for_each(|cycle| self.credits[slot(self.credits.len(), cycle)] += credit);
        } else {
            for credits in slots(&mut self.credits, cycles.clone()) {
                credits.iter_mut().for_each(|slot| *slot += credit);
            }
        }
        self.extend_to(cycles);
    }

    #[inline(always)]
    fn extend_to(&mut self, arrivals: Range<Cycle>) {
        if !arrivals.is_empty() {
            self.idle_from = self.idle_from.max(arrivals.end);
        }
    }
}

#[inline(always)]
fn slot(slots: usize, cycle: Cycle) -> usize {
    cycle as usize & slots.wrapping_sub(1)
}
