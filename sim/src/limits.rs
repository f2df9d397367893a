//! The limit on the host's memory.

use crate::error::{Result, ensure};
use crate::units::Size;

/// What a run may take of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Host memory. A run that would need more is refused before it allocates.
    pub max_memory: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_memory: Size(16 << 30) }
    }
}

/// How a refusal for lack of memory begins.
pub(crate) const REFUSAL: &str = "this needs about";

impl Limits {
    /// Refuses a job that needs `bytes` if that passes the limit, or if the host cannot give them.
    pub fn admit(self, bytes: u64) -> Result<()> {
        let (needs, limit) =
            (Size(bytes.div_ceil(1 << 20).saturating_mul(1 << 20)), self.max_memory);
        ensure!(
            bytes <= limit.0,
            "{REFUSAL} {needs} of memory, but the limit is {limit} (--max-memory)"
        );
        ensure!(
            fits(bytes, 1),
            "{REFUSAL} {needs} of memory, which is past this host's limit (its memory, or ulimit -v)"
        );
        Ok(())
    }
}

/// Address space for a thread's stack.
const PER_THREAD: u64 = 4 << 20;

/// Whether the host has the address space for a job of `bytes` on so many threads.
pub(crate) fn fits(bytes: u64, threads: usize) -> bool {
    let space = bytes.saturating_add(bytes / 16 + threads as u64 * PER_THREAD);
    usize::try_from(space).is_ok_and(|space| memmap2::MmapMut::map_anon(space).is_ok())
}

/// As many of `threads` as the host has the address space for, beside the calling one.
pub(crate) fn most_threads(bytes: u64, threads: usize) -> usize {
    let fewer = std::iter::successors(Some(threads), |threads| Some(threads / 2));
    fewer.take_while(|&threads| threads > 1).find(|threads| fits(bytes, threads + 1)).unwrap_or(1)
}

/// Gives freed memory back to the host. glibc would keep it for the thread that last used it.
pub(crate) fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "a foreign call")]
    // SAFETY: it takes no pointer, and locks each heap that it trims.
    unsafe {
        libc::malloc_trim(0);
    }
}
