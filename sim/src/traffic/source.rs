//! A seeded source of frames, with an unbounded queue.

use railcast_hw::frame::{GAP_BYTES, Mac};
use railcast_hw::link::{ByteTime, Credits};
use railcast_hw::primitives::Stream;
use railcast_hw::{Beat, Cycle, NodeId, Rail};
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
    /// The byte time at which the line is free, and the beats of this frame so far.
    pub free: ByteTime,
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

    /// The byte time at which the head of the queue is born.
    pub fn born(&self) -> ByteTime {
        ByteTime(self.slot.saturating_mul((self.frame_bytes + GAP_BYTES).into()))
    }

    /// The beat for cycle `now`. A frame's second beat is its source, and its third its birth.
    #[inline(always)]
    pub fn beat(&mut self, now: Cycle) -> Beat {
        let born = self.born();
        let data = match self.sent {
            0 if born.max(self.free).cycle() > now || !self.credits.allow_frame() => {
                return Beat::IDLE;
            }
            0 => {
                self.free = born.max(self.free).start(now).after(self.frame_bytes, 0);
                Mac::of(Rail(0), NodeId(self.destination)).0
            }
            1 => self.port.into(),
            _ => born.cycle(),
        };
        self.credits.spend();
        let left = self.frame_bytes - 8 * self.sent;
        if left > 8 {
            self.sent += 1;
            return Beat::full(data);
        }
        self.sent = 0;
        self.draw(self.slot + 1);
        Beat::tail(data, left)
    }
}
