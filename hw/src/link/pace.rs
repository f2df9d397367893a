//! When a port may start a frame: after the gap, and with credits for a largest one.

use crate::beat::MOST_BYTES;
use crate::frame::GAP_BYTES;
use crate::signal::{Declarations, Format, Signals};
use crate::{Cycle, NEVER, Width};

/// The parts of a cycle: a byte's time on the widest path.
const PARTS: u64 = MOST_BYTES as u64;

/// A time on a line, in 128ths of a cycle.
///
/// A frame holds its port for its length and its gap. The next may start in the cycle in which
/// that ends, and carries the remainder on, so the average gap is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineTime(pub u64);

impl LineTime {
    /// For a port whose frame has not ended yet.
    pub const NEVER: Self = Self(NEVER);

    /// The start of `cycle`.
    #[inline(always)]
    pub fn of(cycle: Cycle) -> Self {
        Self(PARTS * cycle)
    }

    /// The cycle that it falls in.
    #[inline(always)]
    pub fn cycle(self) -> Cycle {
        self.0 / PARTS
    }

    /// When a frame starts in cycle `now`, on a port that is free from this time on.
    #[inline(always)]
    pub fn start(self, now: Cycle) -> Self {
        self.max(Self::of(now))
    }

    /// When the port is free after a frame of `bytes` that starts at this time, on a rail slowed
    /// by `stretch` 256ths.
    #[inline(always)]
    pub fn after<W: Width>(self, bytes: u32, stretch: u32) -> Self {
        let slot = u64::from(bytes) + u64::from(GAP_BYTES);
        self.plus::<W>(slot + slot * u64::from(stretch) / 256)
    }

    /// So many byte times later.
    #[inline(always)]
    pub fn plus<W: Width>(self, bytes: u64) -> Self {
        Self(self.0.saturating_add(bytes.saturating_mul(PARTS / u64::from(W::BYTES))))
    }
}

impl Signals for LineTime {
    fn declare(&self, list: &mut Declarations) {
        list.leaf(64, Format::Decimal);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        words.push(self.0);
    }
}

/// A sender's credits: the beats for which the far end has room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Credits {
    room: u32,
    largest: u32,
}

impl Credits {
    /// Credits for a whole `buffer`, on a line whose frames have at most `largest` beats.
    pub fn new(buffer: u32, largest: u32) -> Self {
        Self { room: buffer, largest }
    }

    /// How many it holds.
    #[inline(always)]
    pub fn room(self) -> u32 {
        self.room
    }

    /// Whether they allow a frame to start. Nothing trusts a size field before its CRC, so that
    /// takes enough for a largest one.
    #[inline(always)]
    pub fn allow_frame(self) -> bool {
        self.room >= self.largest
    }

    /// Pays for a beat.
    #[inline(always)]
    pub fn spend(&mut self) {
        self.room = self.room.wrapping_sub(1);
    }

    /// Takes what the far end gives back.
    #[inline(always)]
    pub fn refund(&mut self, credits: u8) {
        self.room = self.room.wrapping_add(credits.into());
    }
}
