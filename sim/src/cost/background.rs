//! How long other traffic may hold up a frame. It errs on the long side, since it sets timeouts.

use super::Costs;
use crate::scenario::BackgroundKeys;
use crate::traffic::Pattern;
use railcast_hw::node::BATCH;

impl Costs {
    /// The times of a full frame that a port may need for each one, while all are busy.
    pub fn crowding(&self, &BackgroundKeys { load, pattern, .. }: &BackgroundKeys) -> f64 {
        let (fabric, (frame, _)) = (&self.fabric, self.loaded_frame(self.max_data));
        let (nodes, leaf) = (fabric.nodes() as f64, fabric.leaf_size() as f64);
        // The senders that may share one output, and how much less than its part one may get.
        let (sharing, unfairness) = match (pattern, fabric.spines()) {
            (Pattern::Hotspot, 0) => (nodes, 1.0),
            (Pattern::Hotspot, _) => (nodes, leaf),
            (_, 0) => (2.0, 1.0),
            (_, spines) => ((2.0 * leaf / spines as f64).max(4.0), 1.0),
        };
        let demand = load * sharing * frame / self.block(self.max_data).line;
        if load == 0.0 {
            1.0
        } else if demand < 0.5 {
            4.0
        } else {
            BATCH as f64 * sharing * unfairness
        }
    }
}
