//! A pipeline as one round and a count, so that its size does not follow its blocks.

use super::{Schedule, Shape, Transfer};
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// How a schedule repeats the transfers of its first round. One whose block is the last is not
/// repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Rounds {
    /// How many rounds there are.
    pub count: u32,
    /// Each is so many steps after the one before.
    pub steps: u32,
    /// Its blocks are so much higher.
    pub blocks: u32,
}

impl Rounds {
    /// Of a schedule that lists every transfer.
    pub(crate) const ONE: Self = Self { count: 1, steps: 1, blocks: 1 };

    /// The block of the first round that `block` repeats.
    pub(crate) fn first_block(self, block: u32) -> u32 {
        block - block / self.blocks % self.count * self.blocks
    }

    /// A transfer of the first round, so many `rounds` later.
    pub(crate) fn later(self, transfer: &Transfer, rounds: u32) -> Transfer {
        let (step, block) = (rounds * self.steps, rounds * self.blocks);
        Transfer { step: transfer.step + step, block: transfer.block + block, ..*transfer }
    }

    /// The steps that are a whole number of rounds apart have the same phase.
    pub(crate) fn phase(self, step: u32) -> u32 {
        if self.count == 1 { step } else { step % self.steps }
    }
}

impl Schedule {
    /// How it repeats its first round. Most schedules have just one.
    pub fn rounds(&self) -> Rounds {
        self.rounds
    }

    /// The transfers of the first round, by step.
    pub fn first_round(&self) -> &[Transfer] {
        &self.transfers
    }

    /// In how many rounds a transfer of the first takes place.
    pub(crate) fn repeats(&self, transfer: &Transfer) -> u32 {
        let left = self.blocks.count().saturating_sub(transfer.block).max(1);
        if self.rounds.count == 1 {
            1
        } else {
            self.rounds.count.min(left.div_ceil(self.rounds.blocks))
        }
    }

    /// How many transfers it has in all rounds.
    pub fn transfer_count(&self) -> u64 {
        self.transfers.iter().map(|transfer| u64::from(self.repeats(transfer))).sum()
    }

    /// The transfers of all rounds by step, one at a time. Unlike [`transfers`](Self::transfers),
    /// this holds no more than one round in memory.
    pub fn iter(&self) -> impl Iterator<Item = Transfer> {
        let mut first = self.transfers.iter().enumerate().peekable();
        // The next repeat of each transfer that has begun: its step, block, index and round.
        let mut later = BinaryHeap::<Reverse<(u32, u32, usize, u32)>>::new();
        std::iter::from_fn(move || {
            let is_next = |(_, transfer): &(usize, &Transfer)| {
                later.peek().is_none_or(|&Reverse((step, block, ..))| {
                    (transfer.step, transfer.block) < (step, block)
                })
            };
            let (index, round) = match first.next_if(is_next) {
                Some((index, _)) => (index, 0),
                None => later.pop().map(|Reverse((_, _, index, round))| (index, round))?,
            };
            let own = &self.transfers[index];
            if round + 1 < self.repeats(own) {
                let Transfer { step, block, .. } = self.rounds.later(own, round + 1);
                later.push(Reverse((step, block, index, round + 1)));
            }
            Some(self.rounds.later(own, round))
        })
    }

    /// The same schedule with every transfer listed.
    pub(crate) fn unrolled(&self) -> Cow<'_, Self> {
        match self.rounds.count {
            1 => Cow::Borrowed(self),
            _ => Cow::Owned(Self::new(self.shape, self.blocks.count(), self.iter().collect())),
        }
    }

    /// Its length in steps of one block per port. A step in which a port sends or receives
    /// three blocks counts as three.
    pub fn length(&self) -> u64 {
        let Shape { nodes, rails, .. } = self.shape;
        let (mut loads, mut length) = (vec![0_u32; 2 * nodes * rails], 0);
        // How many ports have each load, and the highest of those.
        let (mut ports, mut most) = (HashMap::<u32, u32>::new(), 0);
        let order = self.by_phase();
        let phase = |&index: &u32| self.rounds.phase(self.transfers[index as usize].step);
        for transfers in order.chunk_by(|a, b| phase(a) == phase(b)) {
            // Each transfer loads its ports from its first round until after its last.
            let changes = transfers.iter().flat_map(|&index| {
                let transfer = &self.transfers[index as usize];
                let round = transfer.step / self.rounds.steps;
                [
                    (u64::from(round), true, index),
                    (u64::from(round) + u64::from(self.repeats(transfer)), false, index),
                ]
            });
            let (mut changes, mut since) = (Vec::from_iter(changes), 0);
            changes.sort_unstable();
            for (round, begins, index) in changes {
                length += u64::from(most) * (round - std::mem::replace(&mut since, round));
                let transfer = &self.transfers[index as usize];
                for port in transfer.ports(self.shape) {
                    let load = &mut loads[port];
                    *load += u32::from(begins);
                    let at_least = ports.entry(*load).or_default();
                    *at_least = if begins { *at_least + 1 } else { *at_least - 1 };
                    most = if *at_least == 0 { *load - 1 } else { most.max(*load) };
                    *load -= u32::from(!begins);
                }
            }
        }
        length
    }

    /// The indexes of the first round's transfers by phase, and then by step.
    pub(super) fn by_phase(&self) -> Vec<u32> {
        let mut order = Vec::from_iter(0..self.transfers.len() as u32);
        order.sort_by_key(|&index| self.rounds.phase(self.transfers[index as usize].step));
        order
    }
}
