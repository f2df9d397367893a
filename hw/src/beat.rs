//! Eight bytes on a stream.

use crate::signal::{Declarations, Signals};
use crate::signals;

/// What a stream carries in one cycle: `valid`, `data`, `keep` and `last`.
///
/// The three narrow signals share one word, so that a beat fits two host registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Beat {
    pub(crate) data: u64,
    pub(crate) flags: u16,
}

const VALID: u16 = 0x100;
const LAST: u16 = 0x200;

signals! {
    struct Wires {
        /// A beat is present.
        valid: bool,
        /// Its bytes, the first in bits 7:0.
        data: u64 => keep,
        /// One bit for each byte that counts.
        keep: u8,
        /// It is the final beat.
        last: bool,
    }
}

impl Beat {
    /// No beat.
    pub const IDLE: Self = Self { data: 0, flags: 0 };

    /// A valid beat with any `keep`, legal or not.
    pub const fn new(data: u64, keep: u8, last: bool) -> Self {
        Self { data, flags: VALID + keep as u16 + if last { LAST } else { 0 } }
    }

    /// Eight bytes with more to follow.
    #[inline(always)]
    pub const fn full(data: u64) -> Self {
        Self::new(data, 0xff, false)
    }

    /// A final beat of the first 1 to 8 `bytes` of `data`. The other lanes are zero.
    #[inline(always)]
    pub const fn tail(data: u64, bytes: u32) -> Self {
        Self::new(data & (u64::MAX >> (64 - 8 * bytes)), 0xff >> (8 - bytes), true)
    }

    /// Cuts a frame into beats.
    pub fn split(frame: &[u8]) -> impl Iterator<Item = Self> {
        frame.chunks(8).enumerate().map(|(index, chunk)| {
            let data = chunk.iter().rfold(0, |data, &byte| data << 8 | u64::from(byte));
            if 8 * index + 8 < frame.len() {
                Self::full(data)
            } else {
                Self::tail(data, chunk.len() as u32)
            }
        })
    }

    /// Whether a beat is present.
    #[inline(always)]
    pub const fn valid(self) -> bool {
        self.flags != 0
    }

    /// Whether this is a frame's final beat.
    #[inline(always)]
    pub const fn last(self) -> bool {
        self.flags >= LAST
    }

    /// Whether this is a full beat with more to follow.
    #[inline(always)]
    pub const fn continues(self) -> bool {
        self.flags == Self::full(0).flags
    }

    /// The bytes, the first in bits 7:0.
    #[inline(always)]
    pub const fn data(self) -> u64 {
        self.data
    }

    /// One bit for each byte that counts.
    #[inline(always)]
    pub const fn keep(self) -> u8 {
        self.flags as u8
    }

    /// How many bytes count.
    #[inline(always)]
    pub const fn size(self) -> u32 {
        8 - self.keep().leading_zeros()
    }

    /// Appends the bytes that count to `frame`.
    pub fn append_to(self, frame: &mut Vec<u8>) {
        frame.extend_from_slice(&self.data.to_le_bytes()[..self.size() as usize]);
    }

    #[inline(always)]
    fn wires(self) -> Wires {
        Wires { valid: self.valid(), data: self.data, keep: self.keep(), last: self.last() }
    }
}

impl Signals for Beat {
    fn declare(&self, list: &mut Declarations) {
        self.wires().declare(list);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        let Wires { valid, data, keep, last } = self.wires();
        words.extend([valid.into(), data, keep.into(), last.into()]);
    }
}
