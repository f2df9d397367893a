//! When frames are born, and where they go.

use railcast_hw::Fabric;
use railcast_hw::primitives::{Stream, stream};
use rand::RngExt;
use rand::seq::SliceRandom;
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
    /// Each input to the port one leaf further on, or on one crossbar to the next port.
    Shift,
}

impl Pattern {
    pub(crate) const ALL: [Self; 5] =
        [Self::Uniform, Self::Permutation, Self::Hotspot, Self::Bursty, Self::Shift];

    /// By port, where its frames go, unless each draws that for itself.
    pub(super) fn destinations(self, fabric: &Fabric, seed: u64) -> Vec<u16> {
        let mut destinations = Vec::from_iter(0..fabric.nodes() as u16);
        match self {
            Self::Shift if fabric.spines() == 0 => destinations.rotate_left(1),
            Self::Shift => destinations.rotate_left(fabric.leaf_size()),
            Self::Permutation => {
                let mut ring = destinations.clone();
                ring.shuffle(&mut stream(seed, "permutation", 0));
                for (&port, &next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                    destinations[usize::from(port)] = next;
                }
            }
            _ => destinations.fill(0),
        }
        destinations
    }
}

/// The head of an unbounded queue of frames. They are born at the starts of slots of one frame
/// time. The queue needs no memory, because a frame is drawn only when the one before it has left.
pub(super) struct Queue {
    pub slot: u64,
    pub destination: u16,
    pattern: Pattern,
    load: f64,
    ports: u16,
    stream: Stream,
}

impl Queue {
    /// The queue of `port`, given the [`Pattern::destinations`].
    pub fn new(
        pattern: Pattern,
        load: f64,
        destinations: &[u16],
        port: usize,
        stream: Stream,
    ) -> Self {
        let (destination, ports) = (destinations[port], destinations.len() as u16);
        let mut queue = Self { slot: 0, destination, pattern, load, ports, stream };
        queue.draw(0);
        queue
    }

    /// Moves on to the next frame.
    pub fn pop(&mut self) {
        self.draw(self.slot + 1);
    }

    /// Draws a frame that is born in slot `earliest` or later.
    fn draw(&mut self, earliest: u64) {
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
}
