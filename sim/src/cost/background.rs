//! How long other traffic may hold up a frame. It errs on the long side, since it sets timeouts.

use super::Costs;
use crate::scenario::BackgroundKeys;
use crate::traffic::Pattern;
use railcast_hw::node::BATCH;

/// How much other traffic there is for its cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crowding {
    /// The times of a full frame that a port may need for each one, while all are busy.
    pub slowdown: f64,
    /// How full the buffers may be, up to 1.
    pub fill: f64,
}

impl Costs {
    pub fn crowding(&self, keys: &BackgroundKeys) -> Crowding {
        if keys.load == 0.0 {
            return Crowding { slowdown: 1.0, fill: 0.0 };
        }
        let (fabric, (frame, _)) = (&self.fabric, self.loaded_frame(self.max_data));
        let (leaf, spines) = (fabric.leaf_size() as f64, fabric.spines() as f64);
        // The senders that may share one output, and how much less than its part one may get.
        let (sharing, unfairness) = match (keys.pattern, fabric.spines()) {
            (Pattern::Hotspot, 0) => (fabric.nodes() as f64, 1.0),
            (Pattern::Hotspot, _) => (fabric.nodes() as f64, leaf),
            (_, 0) => (2.0, 1.0),
            _ => ((2.0 * leaf / spines).max(2.5), 2.0),
        };
        let demand = (keys.load * sharing * frame / self.block(self.max_data).line).min(1.0);
        let is_steady = [Pattern::Permutation, Pattern::Shift].contains(&keys.pattern);
        let passing = f64::from(self.config.pass_limit().filter(|_| is_steady).unwrap_or(1));
        let worst = BATCH as f64 * sharing * unfairness * passing;
        let bursts = if keys.pattern == Pattern::Bursty { 4.0 } else { 1.0 };
        Crowding {
            slowdown: (2.0 * bursts / (1.0 - demand).powi(2)).min(worst),
            fill: (bursts * demand).min(1.0),
        }
    }
}
