//! Small parts that a module calls inside its `clock`, as combinational logic would be.

mod arbiter;
mod crc32;
mod fifo;
mod matcher;

pub use arbiter::{Arbiter, Fixed, Random, RoundRobin};
pub use crc32::Crc32;
pub use fifo::{Fifo, Mark};
pub use matcher::Matcher;

use rand::SeedableRng;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind everything random.
pub type Stream = Xoshiro256PlusPlus;

/// The random stream of one component, so that the order of evaluation cannot matter.
pub fn stream(seed: u64, purpose: &str, instance: usize) -> Stream {
    let mix =
        |state: u64, part: u64| rand::Rng::next_u64(&mut SplitMix64::seed_from_u64(state)) ^ part;
    Stream::seed_from_u64(purpose.bytes().map(u64::from).chain([instance as u64]).fold(seed, mix))
}
