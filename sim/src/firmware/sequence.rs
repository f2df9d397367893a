//! A list of transfers that stores a stretch of like rounds once.

use crate::schedule::{Rounds, Schedule, Transfer};

/// Rounds in a row that have the same transfers.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    /// The index of its first transfer in the whole list, and among those that are stored.
    first: usize,
    stored: usize,
    /// The transfers in one of its rounds, and its rounds.
    width: usize,
    rounds: u32,
}

/// Each transfer has a note.
#[derive(Clone, Debug)]
pub(super) struct Sequence<T> {
    stored: Vec<(Transfer, T)>,
    stretches: Vec<Stretch>,
    rounds: Rounds,
}

impl<T: Copy> Sequence<T> {
    pub fn new(schedule: &Schedule) -> Self {
        Self { stored: Vec::new(), stretches: Vec::new(), rounds: schedule.rounds() }
    }

    pub fn len(&self) -> usize {
        self.stretches.last().map_or(0, |last| last.first + last.width * last.rounds as usize)
    }

    /// Appends all rounds of some transfers of the `first` round, in the schedule's order.
    pub fn extend(&mut self, schedule: &Schedule, first: &[(Transfer, T)]) {
        let Rounds { count, steps, .. } = self.rounds;
        if count == 1 {
            return self.push(first.iter().copied(), 1);
        }
        let span = |transfer: &Transfer| {
            transfer.step / steps..transfer.step / steps + schedule.repeats(transfer)
        };
        let mut bounds: Vec<_> =
            first.iter().map(|own| span(&own.0)).flat_map(|span| [span.start, span.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        for pair in bounds.windows(2) {
            let active = first.iter().filter(|own| span(&own.0).contains(&pair[0]));
            let mut round: Vec<_> = active
                .map(|(own, note)| (self.rounds.later(own, pair[0] - own.step / steps), *note))
                .collect();
            round.sort_by_key(|(transfer, _)| (transfer.step, transfer.block));
            self.push(round.into_iter(), pair[1] - pair[0]);
        }
    }

    fn push(&mut self, round: impl ExactSizeIterator<Item = (Transfer, T)>, rounds: u32) {
        let (first, stored, width) = (self.len(), self.stored.len(), round.len());
        self.stored.extend(round);
        match self.stretches.last_mut() {
            _ if width == 0 => {}
            Some(last) if (last.rounds, rounds) == (1, 1) => last.width += width,
            _ => self.stretches.push(Stretch { first, stored, width, rounds }),
        }
    }

    pub fn get(&self, index: usize) -> Option<(Transfer, T)> {
        let after = self.stretches.partition_point(|stretch| stretch.first <= index);
        let Stretch { first, stored, width, rounds } = *self.stretches[..after].last()?;
        let (round, place) = ((index - first) / width, (index - first) % width);
        let (transfer, note) = &self.stored[stored + place];
        (round < rounds as usize).then(|| (self.rounds.later(transfer, round as u32), *note))
    }

    /// The transfers that it stores. Each has the block of a first round.
    pub fn stored(&self) -> impl Iterator<Item = Transfer> {
        let first = |transfer: &Transfer| self.rounds.first_block(transfer.block);
        self.stored.iter().map(move |(own, _)| Transfer { block: first(own), ..*own })
    }

    /// The index at which the `stored` one of those is repeated with `block`, if it is.
    pub fn index_of(&self, stored: usize, block: u32) -> Option<usize> {
        let stretch =
            self.stretches[self.stretches.partition_point(|own| own.stored <= stored) - 1];
        let round = block.checked_sub(self.stored[stored].0.block)? / self.rounds.blocks;
        let place = stretch.first + stored - stretch.stored;
        (round < stretch.rounds).then_some(place + round as usize * stretch.width)
    }

    /// The block of the first round that `block` repeats.
    pub fn first_block(&self, block: u32) -> u32 {
        self.rounds.first_block(block)
    }
}
