//! How a message is cut into blocks.

use super::Rounds;
use std::ops::Range;

/// Block *i* of *m* starts at byte ⌊*i*·*M*/*m*⌋ of the *M*. With more blocks than bytes, some are empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocks {
    bytes: u64,
    count: u32,
}

impl Blocks {
    /// `bytes` in `count` blocks, or in one if that is 0.
    pub fn new(bytes: u64, count: u32) -> Self {
        Self { bytes, count: count.max(1) }
    }

    /// How many there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// The bytes of all.
    pub(crate) fn bytes(self) -> u64 {
        self.bytes
    }

    /// The bytes of `block`.
    pub fn range(self, block: u32) -> Range<u64> {
        let (count, block) = (u64::from(self.count), u64::from(block));
        let start =
            |block: u64| block * (self.bytes / count) + block * (self.bytes % count) / count;
        start(block)..start(block + 1)
    }

    /// The block that holds byte `offset`.
    pub fn at(self, offset: u64) -> u32 {
        (((u128::from(offset) + 1) * u128::from(self.count) - 1) / u128::from(self.bytes)) as u32
    }

    /// Whether `block` has no byte.
    pub fn is_empty(self, block: u32) -> bool {
        u64::from(self.count) > self.bytes && self.range(block).is_empty()
    }

    /// How many are not empty.
    pub fn filled(self) -> usize {
        self.bytes.min(self.count.into()) as usize
    }

    /// The filled blocks of the first of some `rounds`, in order.
    pub(crate) fn first_round(self, rounds: Rounds) -> impl Iterator<Item = u32> + Clone {
        let (filled, apart) = (self.filled() as u32, (rounds.count * rounds.blocks) as usize);
        let runs =
            (0..filled).step_by(apart).map(move |start| start..filled.min(start + rounds.blocks));
        runs.flatten().map(move |place| {
            if u64::from(self.count) > self.bytes { self.at(place.into()) } else { place }
        })
    }
}
