//! Who holds which block since when: the sends, and what each waits for.

use super::{Schedule, Shape, Transfer};
use railcast_hw::NodeId;

/// How a node came by a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// It starts with it.
    Start,
    /// The transfer with this index brought it first.
    Transfer(u32),
}

/// What following the blocks meets.
pub(super) enum Step<'a> {
    /// The transfer with this index is sent, by a node that has its block from there or not at all.
    Sends(usize, Option<Source>),
    /// It reaches a node that has its block already.
    Repeats(usize, NodeId),
    /// A block has gone as far as it goes. So many nodes lack it, and the function says which.
    Ends(u32, usize, &'a dyn Fn(NodeId) -> bool),
}

impl Schedule {
    /// Follows each block of the first round through its transfers. Every node that they name must exist.
    pub(super) fn follow_blocks(&self, mut meet: impl FnMut(Step)) {
        let Shape { nodes, root, .. } = self.shape;
        let mut order: Vec<_> =
            self.filled().map(|(index, transfer)| (transfer.block, index as u32)).collect();
        order.sort_unstable();
        let mut rest = &order[..];
        // For each node, the last block that it got, and how.
        let mut held = vec![None; nodes];
        for block in self.blocks.first_round(self.rounds) {
            let source = |held: &[Option<(u32, Source)>], node: NodeId| {
                held[node.index()].filter(|got| got.0 == block).map(|got| got.1)
            };
            held[root.index()] = Some((block, Source::Start));
            let mut lacking = nodes - 1;
            let count = rest.iter().take_while(|entry| entry.0 == block).count();
            for &(_, index) in rest.split_off(..count).unwrap_or_default() {
                let transfer: &Transfer = &self.transfers[index as usize];
                meet(Step::Sends(index as usize, source(&held, transfer.src)));
                for node in transfer.receivers(nodes) {
                    if source(&held, node).is_some() {
                        meet(Step::Repeats(index as usize, node));
                    } else {
                        held[node.index()] = Some((block, Source::Transfer(index)));
                        lacking -= 1;
                    }
                }
            }
            meet(Step::Ends(block, lacking, &|node| source(&held, node).is_none()));
        }
    }

    /// What each transfer in the first round of a checked schedule waits for.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let mut sources = vec![Source::Start; self.transfers.len()];
        self.follow_blocks(|step| {
            if let Step::Sends(index, Some(source)) = step {
                sources[index] = source;
            }
        });
        sources
    }
}
