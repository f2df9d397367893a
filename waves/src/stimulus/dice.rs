//! Random choices that lean towards the corners.

use super::Episode;
use railcast_hw::Cycle;
use railcast_hw::frame::{Descriptor, KEEP};
use railcast_hw::primitives::{Stream, stream};
use railcast_hw::{NodeId, Width};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use std::collections::HashMap;

pub(super) struct Dice {
    random: Stream,
    /// The cards that are left in each deck.
    decks: HashMap<&'static str, Vec<u64>>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { random: stream(seed, "stress", 0), decks: HashMap::new() }
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.random.random_bool(chance)
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.random.random_range(0..end)
    }

    pub fn bits(&mut self, count: u32) -> u64 {
        self.random.next_u64() >> (64 - count)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// The next card of a shuffled `deck` of so many `cards`. None comes twice before all have come.
    pub fn deal(&mut self, deck: &'static str, cards: u64) -> u64 {
        let left = self.decks.entry(deck).or_default();
        if left.is_empty() {
            left.extend(0..cards);
            left.shuffle(&mut self.random);
        }
        left.pop().unwrap_or(0)
    }

    /// From 1 to `most`, with the same chance for each count of digits.
    pub fn magnitude(&mut self, most: u64) -> u64 {
        let digits = self.below(u64::from(most.ilog2()) + 1);
        ((1 << digits) + self.below(1 << digits)).min(most)
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        self.random.fill_bytes(bytes);
    }

    pub fn bytes(&mut self, count: u64) -> Vec<u8> {
        let mut bytes = vec![0; count as usize];
        self.fill(&mut bytes);
        bytes
    }

    /// From 1 to `most` bytes. Most are short, and those take every length up to some beats in turn.
    pub fn length<W: Width>(&mut self, most: u64, long_chance: f64) -> u64 {
        let beat = u64::from(W::BYTES);
        if !self.chance(long_chance) {
            return most.min(1 + self.deal("short", 64 + 2 * beat));
        }
        match self.deal("long", 4) {
            0 => most,
            1 => most - self.below(most.min(2 * beat)),
            _ => 1 + self.below(most),
        }
    }

    /// Where `length` bytes may start in a buffer of `size`, at every alignment in turn. Half of
    /// them cross a power of two, so that a count carries far.
    pub fn offset<W: Width>(&mut self, length: u64, size: u64) -> u64 {
        let mut offset = self.below(size);
        if self.chance(0.5) {
            let bit = self.deal("carry", 48);
            offset = ((offset >> bit | 1) << bit).saturating_sub(1 + self.below(length));
        }
        let aligned = offset - offset % W::WORD_BYTES + self.deal("alignment", W::WORD_BYTES);
        aligned.min(size.saturating_sub(length))
    }

    /// Any bits.
    pub fn junk(&mut self) -> Descriptor {
        let [command, tag] = [self.bits(8) as u8, self.bits(8) as u8];
        Descriptor {
            peer: NodeId(self.bits(16) as u16),
            command,
            tag,
            offset: self.bits(48),
            length: self.bits(48),
        }
    }

    /// A send of `length` bytes from anywhere, or now and then a control frame.
    pub fn send<W: Width>(&mut self, length: u64) -> Descriptor {
        let mut send = self.junk();
        match self.deal("peer", 10) {
            0 => send.peer = NodeId::ALL,
            1 => send.peer = NodeId(NodeId::ALL.0 ^ 1 << self.deal("near the group", 16)),
            _ => {}
        }
        if self.chance(0.15) {
            return Descriptor { command: self.control_command(), ..send };
        }
        let offset = self.offset::<W>(length, 1 << 48);
        Descriptor { command: 1 + send.command % KEEP, offset, length, ..send }
    }

    /// Mostly a data frame's command with one more bit.
    pub fn control_command(&mut self) -> u8 {
        let near = (1 << self.below(8) | self.below(3)) as u8;
        if self.chance(0.7) { near } else { self.bits(8) as u8 }.max(KEEP + 1)
    }
}

/// Changes how a driver behaves from time to time. It takes its moods in turn.
pub(super) struct Moods<T: 'static> {
    /// Each with the cycles that it lasts.
    all: &'static [(Cycle, T)],
    index: usize,
    left: Cycle,
}

impl<T: Copy> Moods<T> {
    /// The second mood fills the buffers. A long episode ends with it, so that the reset finds them full.
    pub fn new(all: &'static [(Cycle, T)], episode: &Episode, dice: &mut Dice) -> Self {
        let round: Cycle = all.iter().map(|mood| mood.0).sum();
        let to_reset = (all[0].0 + all[1].0 + round - episode.cycles % round) % round;
        let mut moods = Self { all, index: 0, left: all[0].0 };
        for _ in 0..if episode.is_long() { to_reset } else { dice.below(round) } {
            moods.next();
        }
        moods
    }

    /// The mood of this cycle.
    pub fn next(&mut self) -> T {
        if self.left == 0 {
            self.index = (self.index + 1) % self.all.len();
            self.left = self.all[self.index].0;
        }
        self.left -= 1;
        self.all[self.index].1
    }
}
