//! Who starts with which bytes, and who must end with them.

use railcast_hw::NodeId;
use railcast_hw::node::{Image, Pages};
use std::ops::Range;
use std::sync::Arc;

/// A broadcast: the root starts with the message, and every node must end with it.
pub(crate) struct Workload {
    pub message: Arc<Image>,
    pub root: NodeId,
}

impl Workload {
    /// The bytes of its buffer that `node` must be sent.
    pub fn lacking(&self, node: NodeId) -> Range<u64> {
        0..if node == self.root { 0 } else { self.message.len() as u64 }
    }

    /// Its buffer at the start, which must end with the message.
    pub fn buffer(&self, node: NodeId) -> Pages {
        let start = if self.lacking(node).is_empty() { Pages::holding } else { Pages::lacking };
        start(self.message.clone())
    }
}
