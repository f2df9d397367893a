//! The RAM of a ring buffer.

use super::prefetch;
use crate::Width;

/// A RAM of beats under pointers that count up and wrap.
///
/// The host holds only as many cells as have been in use at once, so a deep buffer that stays
/// nearly empty takes little of its memory and its cache.
#[derive(Clone, Debug)]
pub(crate) struct Ram<W>(Box<[W]>);

impl<W: Width> Ram<W> {
    pub fn new() -> Self {
        Self([W::ZERO; 4].into())
    }

    /// The cells in a row that it can hold before it must [`grow`](Self::grow).
    #[inline(always)]
    pub fn cells(&self) -> u32 {
        self.0.len() as u32
    }

    /// Doubles that. Every pointer still finds its cell.
    #[cold]
    pub fn grow(&mut self) {
        self.0 = self.0.repeat(2).into();
    }

    #[inline(always)]
    pub fn get(&self, pointer: u32) -> W {
        let cell = self.0.get(pointer as usize & self.0.len().wrapping_sub(1));
        cell.unwrap_or(W::ZERO_BEAT).copied()
    }

    /// The cells after `pointer` will be needed.
    #[inline(always)]
    pub fn expect(&self, pointer: u32) {
        if W::IS_WIDE {
            let ahead = pointer.wrapping_add(8) as usize & self.0.len().wrapping_sub(1);
            prefetch(self.0.as_ptr().wrapping_add(ahead));
        }
    }

    #[inline(always)]
    pub fn set(&mut self, pointer: u32, value: W) {
        self.expect(pointer);
        self.0[pointer as usize & self.0.len().wrapping_sub(1)] = value;
    }
}
