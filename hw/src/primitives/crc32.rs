//! Ethernet's CRC-32, a beat at a time.

use crate::Width;
use std::marker::PhantomData;

const RAM_BYTES: usize = 1024;

/// The running CRC of one frame.
#[derive(Clone, Debug)]
pub struct Crc32<W: Width = u64> {
    /// The FCS of the bytes before `run`.
    fcs: u32,
    beats: u32,
    run: Box<[u8; RAM_BYTES]>,
    width: PhantomData<W>,
}

impl Default for Crc32 {
    fn default() -> Self {
        Self::with_width()
    }
}

impl Crc32 {
    /// The bytes that it keeps beside itself, at any width.
    pub const RAM_BYTES: u64 = RAM_BYTES as u64;

    /// The FCS of any bytes that end in their own FCS.
    pub const RESIDUE: u32 = 0x2144_DF1C;
}

impl<W: Width> Crc32<W> {
    /// Bytes that are folded into the register at once. The host is ten times as quick with a run.
    const RUN: usize = if W::IS_WIDE { RAM_BYTES } else { 512 };

    /// The CRC of no bytes.
    pub fn with_width() -> Self {
        Self { fcs: 0, beats: 0, run: Box::new([0; _]), width: PhantomData }
    }

    /// Starts a frame.
    #[inline]
    pub fn reset(&mut self) {
        (self.fcs, self.beats) = (0, 0);
    }

    /// The full beats of this frame so far.
    #[inline(always)]
    pub fn beats(&self) -> u32 {
        self.beats
    }

    /// The bytes in `run`.
    #[inline(always)]
    fn fill(&self) -> usize {
        self.beats as usize * W::BYTES as usize % Self::RUN
    }

    /// Takes one more full beat.
    #[inline(always)]
    pub fn beat(&mut self, data: W) {
        let fill = self.fill();
        data.store(&mut self.run[fill..]);
        self.beats = self.beats.wrapping_add(1);
        if self.fill() == 0 {
            self.fcs = fold(self.fcs, &self.run[..Self::RUN]);
        }
    }

    /// The FCS of a frame that ends with the first `count` bytes of `data`. Its first byte is in
    /// bits 7:0.
    #[inline(always)]
    pub fn fcs(&mut self, data: W, count: u32) -> u32 {
        let fill = self.fill();
        data.store(&mut self.run[fill..]);
        fold(self.fcs, &self.run[..fill + count as usize])
    }
}

#[cold]
fn fold(fcs: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(fcs);
    hasher.update(bytes);
    hasher.finalize()
}
