//! What a stream carries in one cycle.

use crate::Width;
use crate::load::take;
use crate::signal::{Declarations, Field, Format, Signals};

/// What a stream carries in one cycle: `valid`, `data`, `keep` and `last`.
///
/// The three narrow signals share one word. Its low byte is `keep` itself at 64 bits, and the
/// number of bytes in a wide beat. Lanes of a wide beat that do not count may hold anything, since
/// clearing them would cost as much as moving the beat. They read as zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct Beat<W: Width = u64> {
    pub(crate) data: W,
    pub(crate) flags: u16,
}

const VALID: u16 = 0x100;
const LAST: u16 = 0x200;

/// The most bytes in a beat of any width.
pub(crate) const MOST_BYTES: usize = 128;

impl Beat {
    /// No beat.
    pub const IDLE: Self = Self::NONE;

    /// A valid beat with any `keep`, legal or not.
    pub const fn new(data: u64, keep: u8, last: bool) -> Self {
        Self { data, flags: VALID + keep as u16 + if last { LAST } else { 0 } }
    }

    /// A final beat of the first 1 to 8 `bytes` of `data`. The other lanes are zero.
    pub const fn tail(data: u64, bytes: u32) -> Self {
        Self::new(data & (u64::MAX >> (64 - 8 * bytes)), 0xff >> (8 - bytes), true)
    }

    /// Cuts a frame into beats.
    pub fn split(frame: &[u8]) -> impl Iterator<Item = Self> {
        Self::cut(frame)
    }

    /// One bit for each byte that counts.
    #[inline(always)]
    pub const fn keep(self) -> u8 {
        self.flags as u8
    }
}

impl<W: Width> Beat<W> {
    /// [`IDLE`](Beat::IDLE) at any width.
    pub const NONE: Self = Self { data: W::ZERO, flags: 0 };

    /// The flags of a full beat with more to follow.
    pub(crate) const FULL: u16 = VALID + Self::keep_code(W::BYTES);

    #[inline(always)]
    const fn keep_code(bytes: u32) -> u16 {
        if W::IS_WIDE { bytes as u16 } else { 0xff >> (8 - bytes) }
    }

    /// A full beat with more to follow.
    #[inline(always)]
    pub const fn full(data: W) -> Self {
        Self { data, flags: Self::FULL }
    }

    /// [`tail`](Beat::tail) at any width.
    #[inline(always)]
    pub fn ending(data: W, bytes: u32) -> Self {
        let mut beat = Self::full(data);
        beat.end_after(bytes);
        beat
    }

    /// The next beat of a frame that has so many bytes `left`, from those of `data` on.
    #[inline(always)]
    pub(crate) fn next_of(data: W, left: u32) -> Self {
        let mut beat = Self::full(data);
        match left {
            _ if left > W::BYTES => {}
            0 => beat.clear(),
            _ => beat.end_after(left),
        }
        beat
    }

    /// [`split`](Beat::split) at any width.
    pub fn cut(frame: &[u8]) -> impl Iterator<Item = Self> {
        (0..frame.len()).step_by(W::BYTES as usize).map(|start| {
            let (mut bytes, left) = ([0; MOST_BYTES], &frame[start..]);
            bytes.iter_mut().zip(left).for_each(|(lane, &byte)| *lane = byte);
            Self::next_of(W::load(&bytes), left.len().min(MOST_BYTES + 1) as u32)
        })
    }

    /// A copy to put on a wire: see [`Width::copied`].
    #[inline(always)]
    pub fn copied(&self) -> Self {
        Self { data: self.data.copied(), flags: self.flags }
    }

    /// Makes it no beat.
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.flags = 0;
        if !W::IS_WIDE {
            self.data = W::ZERO;
        }
    }

    /// Makes it a final beat of so many `bytes`.
    #[inline(always)]
    pub(crate) fn end_after(&mut self, bytes: u32) {
        self.flags = VALID + LAST + Self::keep_code(bytes);
        if !W::IS_WIDE {
            self.data = self.data.first(bytes);
        }
    }

    /// Makes a valid beat a final one.
    #[inline(always)]
    pub(crate) fn end(&mut self) {
        self.flags |= LAST;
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
        self.flags == Self::FULL
    }

    /// The bytes, the first in bits 7:0.
    #[inline(always)]
    pub fn data(self) -> W {
        if W::IS_WIDE && !self.continues() { self.data.first(self.size()) } else { self.data }
    }

    /// How many bytes count.
    #[inline(always)]
    pub const fn size(self) -> u32 {
        let code = self.flags as u8;
        if W::IS_WIDE { code as u32 } else { 8 - code.leading_zeros() }
    }

    /// Appends the bytes that count to `frame`.
    pub fn append_to(self, frame: &mut Vec<u8>) {
        let mut bytes = [0; MOST_BYTES];
        self.data.store(&mut bytes);
        frame.extend_from_slice(&bytes[..self.size() as usize]);
    }
}

impl<W: Width> PartialEq for Beat<W> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.flags == other.flags && (!self.valid() || self.data() == other.data())
    }
}

impl<W: Width> Eq for Beat<W> {}

/// So many bits that read best in hex.
struct Bits(u32);

impl Signals for Bits {
    fn declare(&self, list: &mut Declarations) {
        list.leaf(self.0, Format::Hex);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        words.resize(words.len() + self.0.div_ceil(64) as usize, 0);
    }
}

impl<W: Width> Signals for Beat<W> {
    fn declare(&self, list: &mut Declarations) {
        let field = |name, meaning, lanes| Field { name, meaning, width: None, lanes };
        list.bundle(&[
            (field("valid", "A beat is present.", None), &false),
            (field("data", "Its bytes, the first in bits 7:0.", Some("keep")), &Bits(8 * W::BYTES)),
            (field("keep", "One bit for each byte that counts.", None), &Bits(W::BYTES)),
            (field("last", "It is the final beat.", None), &false),
        ]);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        let (valid, data, last) = (self.valid().into(), self.data(), self.last().into());
        if W::IS_WIDE {
            let keep = u128::MAX.unbounded_shr(128 - self.size());
            words.push(valid);
            words.extend((0..W::BYTES as usize / 8).map(|index| data.part(index)));
            words.extend(&[keep as u64, (keep >> 64) as u64][..W::BYTES as usize / 64]);
            words.push(last);
        } else {
            words.extend([valid, data.part(0), u64::from(self.flags as u8), last]);
        }
    }
}

// A `keep` that breaks the rules loads as one that does not, so look for that in the words.
crate::loads! {
    [W: Width] Beat<W>: |words| {
        let (valid, parts) = (take(words, 1)[0], take(words, W::BYTES as usize / 8));
        let (keep, last) = (take(words, W::BYTES.div_ceil(64) as usize), take(words, 1)[0]);
        let mut beat = Beat::full(W::ZERO);
        parts.iter().enumerate().for_each(|(index, &part)| beat.data.set_part(index, part));
        if valid == 0 {
            beat.clear();
        } else if last != 0 {
            beat.end_after(keep.iter().map(|bits| bits.count_ones()).sum::<u32>().max(1));
        }
        beat
    };
}
