//! Small parts that a module calls inside its `clock`, as combinational logic would be.

mod arbiter;
mod crc32;
mod fifo;
mod matcher;
mod ram;

pub use arbiter::{Arbiter, Fixed, Random, RoundRobin};
pub use crc32::Crc32;
pub use fifo::{Fifo, Mark};
pub use matcher::Matcher;
pub(crate) use ram::Ram;

use rand::SeedableRng;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind everything random.
pub type Stream = Xoshiro256PlusPlus;

/// The random stream of one component, so that the order of evaluation cannot matter.
pub fn stream(seed: u64, purpose: &str, instance: usize) -> Stream {
    Stream::seed_from_u64(stream_seed(seed, purpose) ^ instance as u64)
}

/// What seeds the [`stream`] of instance 0.
pub(crate) fn stream_seed(seed: u64, purpose: &str) -> u64 {
    let mix = |state: u64| rand::Rng::next_u64(&mut SplitMix64::seed_from_u64(state));
    mix(purpose.bytes().fold(seed, |state, byte| mix(state) ^ u64::from(byte)))
}

/// Has the host load what lies a few places after `value` into its cache. A wide beat passes
/// several rings that no cache holds, and this saves 5 to 13% of such a run.
#[inline(always)]
pub(crate) fn prefetch_after<T>(value: &T) {
    prefetch(std::ptr::from_ref(value).wrapping_add(8));
}

/// Has the host load what lies at `place` into its cache.
#[inline(always)]
pub(crate) fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        #[allow(unsafe_code, reason = "a measured need")]
        // SAFETY: every x86-64 has the instruction, and no address makes it read or fault.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(place.cast::<i8>().wrapping_add(offset));
        }
    }
}
