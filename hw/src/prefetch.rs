//! Hints to the host's cache. They change nothing in the model.
//!
//! Past a few hundred nodes, a node has left the cache by the time that its next window comes.
//! Fetching its lines together, and not one miss after another, is what keeps the cost per beat flat.

/// Asks for every cache line of `value`.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<i8>();
    for offset in (0..size_of_val(value)).step_by(64) {
        let _line = start.wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code, reason = "stable Rust has no safe prefetch")]
        // SAFETY: every x86-64 has SSE, and a prefetch neither reads a value nor faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
        }
    }
}

/// Asks for `count` entries of a ring, from index `start` on.
#[inline(always)]
pub(crate) fn prefetch_ring<T>(ring: &[T], start: usize, count: usize) {
    let (wrapped, rest) = ring.split_at(start.min(ring.len()));
    let straight = count.min(rest.len());
    prefetch(&rest[..straight]);
    prefetch(&wrapped[..(count - straight).min(wrapped.len())]);
}
