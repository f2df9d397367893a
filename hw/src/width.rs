//! The widths of the data path. Each is the type of one beat's bytes.

use crate::node::memory::{Word, Write};
use crate::signal::Signals;
use std::fmt::Debug;
use wide::u8x16;

/// The bytes of one beat: [`u64`], [`Bits512`] or [`Bits1024`].
///
/// Every module that carries data takes one of them as a parameter, which is `u64` unless it is
/// named. Its `new` builds it for 64 bits, and its `with_width` for any.
pub trait Width: Copy + Default + Eq + Debug + Send + Sync + 'static {
    /// Bytes in a beat.
    const BYTES: u32;
    /// Bytes in a word of memory.
    const WORD_BYTES: u64 = word_bytes(Self::BYTES) as u64;
    /// Whether a beat is longer than a header, and than the gap between frames.
    const IS_WIDE: bool = Self::BYTES > 8;
    /// All zeros.
    const ZERO: Self;
    /// The same, to lend.
    const ZERO_BEAT: &'static Self;
    /// A word of zeros.
    const ZERO_WORD: &'static Self::Word;
    /// A write of nothing.
    const NO_WRITE: &'static Write<Self>;

    /// A word of memory.
    type Word: Signals + Copy + Default + Eq + Debug + Send + Sync + AsRef<[u8]> + AsMut<[u8]>;
    /// A bit for each byte of a word.
    type Enable: Signals + Copy + Default + Eq + Debug + Send + Sync;
    /// A word and a beat more.
    type Staging: Copy + Default + Debug + Send + Sync + AsRef<[u8]> + AsMut<[u8]>;

    /// A copy to put on a wire. The compiler keeps such a copy in the host's vector registers, and
    /// drops it where nothing looks at it. It would move a plain one from struct to struct.
    fn copied(&self) -> Self;
    /// The beat that `bytes` start with, or zeros if they are too few.
    fn load(bytes: &[u8]) -> Self;
    /// Writes it to the start of `bytes`.
    fn store(&self, bytes: &mut [u8]);
    /// Its eight bytes from 8 × `index` on, the first in bits 7:0.
    fn part(&self, index: usize) -> u64;
    /// Sets those.
    fn set_part(&mut self, index: usize, part: u64);
    /// Its first `count` bytes, and zeros after them.
    fn first(self, count: u32) -> Self;
    /// The bits of `enable`, lowest first.
    fn enables(enable: &Self::Enable) -> &[u64];
    /// The same, to set them.
    fn enables_mut(enable: &mut Self::Enable) -> &mut [u64];
}

/// A port of the memory gets every other cycle at most, and a frame may start anywhere in a word.
/// So a word is four beats or more.
pub(crate) const fn word_bytes(beat_bytes: u32) -> usize {
    if beat_bytes > 16 { 4 * beat_bytes as usize } else { 64 }
}

impl Width for u64 {
    const BYTES: u32 = 8;
    const ZERO: Self = 0;
    const ZERO_BEAT: &'static Self = &0;
    const ZERO_WORD: &'static Word = &Word::ZERO;
    const NO_WRITE: &'static Write = &Write::NONE;

    type Word = Word;
    type Enable = u64;
    type Staging = Word<{ word_bytes(8) + 8 }>;

    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        bytes.first_chunk().map_or(0, |&bytes| Self::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn copied(&self) -> Self {
        *self
    }

    #[inline(always)]
    fn store(&self, bytes: &mut [u8]) {
        bytes[..8].copy_from_slice(&self.to_le_bytes());
    }

    #[inline(always)]
    fn part(&self, _: usize) -> u64 {
        *self
    }

    #[inline(always)]
    fn set_part(&mut self, _: usize, part: u64) {
        *self = part;
    }

    #[inline(always)]
    fn first(self, count: u32) -> Self {
        self & u64::MAX.unbounded_shr(64 - 8 * count)
    }

    #[inline(always)]
    fn enables(enable: &u64) -> &[u64] {
        std::slice::from_ref(enable)
    }

    #[inline(always)]
    fn enables_mut(enable: &mut u64) -> &mut [u64] {
        std::slice::from_mut(enable)
    }
}

/// The `N` bytes of a wide beat, the first in bits 7:0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(16))]
pub struct Wide<const N: usize>(pub [u8; N]);

/// The beat of an adapter for 100 Gb/s.
pub type Bits512 = Wide<64>;

/// The beat of an adapter for 400 Gb/s.
pub type Bits1024 = Wide<128>;

impl<const N: usize> Default for Wide<N> {
    #[inline(always)]
    fn default() -> Self {
        Self([0; N])
    }
}

/// Takes each width's bytes, and the indexes of its vectors of 16.
macro_rules! wide {
    ($($bytes:literal: $($vector:literal)*;)*) => {$(
        impl Width for Wide<$bytes> {
            const BYTES: u32 = $bytes;
            const ZERO: Self = Self([0; _]);
 const ZERO_BEAT: &'static Self = &Self::ZERO;
            const ZERO_WORD: &'static Self::Word = &Word([0; _]);
            const NO_WRITE: &'static Write<Self> =
                &Write { address: 0, enable: [0; _], data: Word([0; _]) };

            type Word = Word<{ word_bytes($bytes) }>;
            type Enable = [u64; word_bytes($bytes) / 64];
            type Staging = Word<{ word_bytes($bytes) + $bytes }>;

            #[inline(always)]
            fn load(bytes: &[u8]) -> Self {
                let bytes: &[u8; $bytes] = bytes.first_chunk().unwrap_or(&[0; _]);
                let vectors = bytes.as_chunks().0;
                let mut copy = Self::ZERO;
                let lanes = copy.0.as_chunks_mut().0;
                $(lanes[$vector] = (u8x16::from_array(vectors[$vector]) | u8x16::ZERO).to_array();)*
                copy
            }

            #[inline(always)]
            fn copied(&self) -> Self {
                Self::load(&self.0)
            }

            #[inline(always)]
            fn store(&self, bytes: &mut [u8]) {
                bytes[..$bytes].copy_from_slice(&self.0);
            }

            #[inline(always)]
            fn part(&self, index: usize) -> u64 {
                u64::load(&self.0[8 * index..])
            }

            #[inline(always)]
            fn set_part(&mut self, index: usize, part: u64) {
                part.store(&mut self.0[8 * index..]);
            }

            #[inline(always)]
            fn first(mut self, count: u32) -> Self {
                static ONES_THEN_ZEROS: [[u8; $bytes]; 2] = [[u8::MAX; _], [0; _]];
 let mask = Self::load(&ONES_THEN_ZEROS.as_flattened()[$bytes - count as usize..]);
                let (lanes, mask) = (self.0.as_chunks_mut().0, mask.0.as_chunks().0);
                $(lanes[$vector] = (u8x16::from_array(lanes[$vector]) & u8x16::from_array(mask[$vector])).to_array();)*
                self
            }

            #[inline(always)]
            fn enables(enable: &Self::Enable) -> &[u64] {
                enable
            }

            #[inline(always)]
            fn enables_mut(enable: &mut Self::Enable) -> &mut [u64] {
                enable
            }
        }
    )*};
}

wide! {
    64: 0 1 2 3;
    128: 0 1 2 3 4 5 6 7;
}

/// Evaluates an expression with a name for the [`Width`] of a [`Config`](crate::Config).
///
/// ```
/// use railcast_hw::{Config, Width, with_width};
///
/// let config = Config { beat_bytes: 64, ..Config::default() };
/// assert_eq!(with_width!(config, W => W::WORD_BYTES), 256);
/// ```
#[macro_export]
macro_rules! with_width {
    ($config:expr, $width:ident => $body:expr) => {
        match $config.beat_bytes {
            8 => {
                type $width = u64;
                $body
            }
            64 => {
                type $width = $crate::Bits512;
                $body
            }
            128 => {
                type $width = $crate::Bits1024;
                $body
            }
            bytes => panic!("no data path has {bytes} bytes"),
        }
    };
}
