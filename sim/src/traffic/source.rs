//! A seeded source of frames, with an unbounded queue.

use railcast_hw::frame::{GAP_BYTES, Mac};
use railcast_hw::link::{Credits, LineTime};
use railcast_hw::primitives::Stream;
use railcast_hw::{Beat, Cycle, NodeId, Rail, Width};
use rand::RngExt;
use serde::Serialize;

/// The mean length of a burst, in frames.
const BURST: f64 = 16.0;

/// Where frames go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    /// Each frame to any port, the sender's own included.
    Uniform,
    /// Each input to an output of its own.
    Permutation,
    /// Every input to port 0.
    Hotspot,
    /// Like `uniform`, in back-to-back bursts of 16 frames on average.
    Bursty,
}

/// Frames are born at the starts of slots of one frame time. The queue needs no memory, because
/// a frame is drawn only when the one before it has left.
pub(super) struct Source {
    pub pattern: Pattern,
    pub load: f64,
    pub ports: u16,
    pub port: u16,
    pub frame_bytes: u32,
    pub stream: Stream,
    /// The head of the queue: its slot and its destination.
    pub slot: u64,
    pub destination: u16,
    pub credits: Credits,
    /// The time at which the line is free, and the beats of this frame so far.
    pub free: LineTime,
    pub sent: u32,
}

impl Source {
    /// Draws the next frame, born in slot `earliest` or later.
    pub fn draw(&mut self, earliest: u64) {
        let is_bursty = self.pattern == Pattern::Bursty;
        if is_bursty && earliest > 0 && !self.stream.random_bool(1.0 / BURST) {
            self.slot = earliest;
            return;
        }
        let busy =
            if is_bursty { self.load / (self.load + BURST * (1.0 - self.load)) } else { self.load };
        self.slot = earliest
            .saturating_add(((-self.stream.random::<f64>()).ln_1p() / (-busy).ln_1p()) as u64);
        if is_bursty || self.pattern == Pattern::Uniform {
            self.destination = self.stream.random_range(0..self.ports);
        }
    }

    /// The time at which the head of the queue is born.
    pub fn born<W: Width>(&self) -> LineTime {
        LineTime(0).plus::<W>(self.slot.saturating_mul((self.frame_bytes + GAP_BYTES).into()))
    }

    /// The beat for cycle `now`. A frame starts with eight bytes each for its destination, its
    /// source and its birth.
    #[inline(always)]
    pub fn beat<W: Width>(&mut self, now: Cycle) -> Beat<W> {
        let born = self.born::<W>();
        if self.sent == 0 {
            if born.max(self.free).cycle() > now || !self.credits.allow_frame() {
                return Beat::NONE;
            }
            self.free = born.max(self.free).start(now).after::<W>(self.frame_bytes, 0);
        }
        let (mut data, first) = (W::ZERO, self.sent * W::BYTES / 8);
        for index in 0..3.min(W::BYTES / 8) {
            let part = match first + index {
                0 => Mac::of(Rail(0), NodeId(self.destination)).0,
                1 => self.port.into(),
                _ => born.cycle(),
            };
            data.set_part(index as usize, part);
        }
        self.credits.spend();
        let left = self.frame_bytes - W::BYTES * self.sent;
        if left > W::BYTES {
            self.sent += 1;
            return Beat::full(data);
        }
        self.sent = 0;
        self.draw(self.slot + 1);
        Beat::ending(data, left)
    }
}
