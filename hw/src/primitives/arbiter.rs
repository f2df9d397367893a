//! Arbiters: each picks one set bit of a request vector.
//!
//! A vector comes as the words of a `BitVec`, whose unused bits are zero: searching the words is
//! several times faster than searching through the bit API.

use super::Stream;
use crate::Policy;
use rand::Rng;

/// The lowest request wins, and may starve all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fixed;

impl Fixed {
    /// The winner.
    #[inline(always)]
    pub fn pick(self, requests: &[u64]) -> Option<usize> {
        let word = requests.iter().position(|&bits| bits != 0)?;
        Some(64 * word + requests[word].trailing_zeros() as usize)
    }
}

/// The first request at or after a pointer wins, so each waits for at most N − 1 others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RoundRobin {
    pointer: usize,
}

impl RoundRobin {
    /// The winner. The pointer stays.
    #[inline(always)]
    pub fn pick(self, requests: &[u64]) -> Option<usize> {
        let word = self.pointer / 64;
        let ahead = requests.get(word).map_or(0, |bits| bits >> (self.pointer % 64));
        if ahead != 0 {
            return Some(self.pointer + ahead.trailing_zeros() as usize);
        }
        let later = requests.get(word + 1..).and_then(|rest| Fixed.pick(rest));
        later.map(|index| 64 * (word + 1) + index).or_else(|| Fixed.pick(requests))
    }

    /// Moves the pointer past `winner`.
    #[inline(always)]
    pub fn pass(&mut self, winner: usize) {
        self.pointer = winner + 1;
    }

    /// Picks the winner and moves past it.
    pub fn grant(&mut self, requests: &[u64]) -> Option<usize> {
        self.pick(requests).inspect(|&winner| self.pass(winner))
    }

    /// [`grant`](Self::grant) for at most 32 requesters, of which one or more ask. It has no branch.
    #[inline(always)]
    pub fn grant_narrow(&mut self, requests: u32) -> usize {
        let turned = u64::from(requests).rotate_right(self.pointer as u32);
        let winner = (self.pointer + turned.trailing_zeros() as usize) % 64;
        self.pass(winner);
        winner
    }
}

/// Every request has the same chance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Random(pub Stream);

impl Random {
    /// The winner. With no request it draws nothing.
    pub fn pick(&mut self, requests: &[u64]) -> Option<usize> {
        use bitvec::{order::Lsb0, view::BitView};
        let bits = requests.view_bits::<Lsb0>();
        let count = Some(bits.count_ones() as u64).filter(|&count| count > 0)?;
        bits.iter_ones().nth(((u64::from(self.0.next_u32()) * count) >> 32) as usize)
    }
}

/// The arbiter that a [`Policy`] puts at each port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arbiter {
    /// For [`Policy::Fixed`].
    Fixed(Fixed),
    /// For [`Policy::RoundRobin`] and [`Policy::Islip`].
    RoundRobin(RoundRobin),
    /// For [`Policy::Random`].
    Random(Random),
}

impl Arbiter {
    /// An arbiter at reset. Only a random one uses `stream`.
    pub fn new(policy: Policy, stream: Stream) -> Self {
        match policy {
            Policy::Fixed => Self::Fixed(Fixed),
            Policy::RoundRobin | Policy::Islip => Self::RoundRobin(RoundRobin::default()),
            Policy::Random => Self::Random(Random(stream)),
        }
    }

    /// The winner.
    pub fn pick(&mut self, requests: &[u64]) -> Option<usize> {
        match self {
            Self::Fixed(arbiter) => arbiter.pick(requests),
            Self::RoundRobin(arbiter) => arbiter.pick(requests),
            Self::Random(arbiter) => arbiter.pick(requests),
        }
    }

    /// Moves a round-robin pointer past `winner`.
    pub fn pass(&mut self, winner: usize) {
        if let Self::RoundRobin(arbiter) = self {
            arbiter.pass(winner);
        }
    }
}
