//! Who starts with which bytes, and who must end with them.

use railcast_hw::NodeId;
use std::ops::Range;

/// A broadcast: the root starts with the message, and every node must end with it.
pub(crate) struct Workload {
    pub message: Vec<u8>,
    pub root: NodeId,
}

impl Workload {
    /// The bytes of its buffer that `node` must be sent.
    pub fn lacking(&self, node: NodeId) -> Range<u64> {
        0..if node == self.root { 0 } else { self.message.len() as u64 }
    }

    /// What its buffer starts with. Every byte that it lacks is wrong, so that only delivery can
    /// make it right.
    pub fn initial(&self, node: NodeId) -> impl Iterator<Item = u8> {
        let invert = if self.lacking(node).is_empty() { 0 } else { 0xff };
        self.result(node).iter().map(move |byte| byte ^ invert)
    }

    /// What its buffer must end with.
    pub fn result(&self, _: NodeId) -> &[u8] {
        &self.message
    }
}
