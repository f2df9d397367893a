//! Collects an algorithm's transfers, and turns its ranks into nodes.

use crate::schedule::{Blocks, Rounds, Schedule, Shape, Transfer};
use railcast_hw::{NodeId, Rail};

/// A node's distance from the root: (node − root) mod N.
pub(crate) type Rank = usize;

/// As a receiver, every other node.
pub(crate) const EVERYONE: Rank = Rank::MAX;

/// A schedule in the making. With several copies, each step and each block of the algorithm
/// stands for that many in a row.
pub(crate) struct Builder {
    pub nodes: usize,
    pub rails: usize,
    /// The nodes on a full leaf.
    leaf: usize,
    pub rounds: usize,
    /// Blocks in one copy.
    pub blocks: usize,
    copies: u32,
    cut: Blocks,
    repeated: Rounds,
    shape: Shape,
    transfers: Vec<Transfer>,
}

impl Builder {
    pub fn new(shape: Shape, leaf: usize, rounds: u64, blocks: u64, copies: u64) -> Self {
        let cut = Blocks::new(shape.bytes, (blocks * copies) as u32);
        let (nodes, rails) = (shape.nodes, shape.rails);
        Self {
            nodes,
            rails,
            leaf,
            rounds: rounds as usize,
            blocks: blocks as usize,
            copies: copies as u32,
            cut,
            shape,
            repeated: Rounds::ONE,
            transfers: Vec::new(),
        }
    }

    /// The ranks on each leaf, lowest first. So the first leaf is the root's, and starts with it.
    pub fn leaves(&self) -> Vec<Vec<Rank>> {
        let (root, count) = (self.shape.root.index(), self.nodes.div_ceil(self.leaf));
        let mut leaves = vec![Vec::new(); count];
        (0..self.nodes).for_each(|rank| leaves[(rank + root) % self.nodes / self.leaf].push(rank));
        leaves.rotate_left(root / self.leaf);
        leaves
    }

    /// The blocks that hold a byte. An algorithm with as many blocks as nodes loops over these, so
    /// that a short message costs little on a large cluster.
    pub fn filled_blocks(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        self.cut.first_round(self.repeated).map(|block| block as usize)
    }

    /// The blocks to send in a pipeline whose rounds are alike: each is so many `steps` after the
    /// one before, with `blocks` higher numbers. Unless some are empty, that is the first round's.
    pub fn pipeline(&mut self, steps: usize, blocks: usize) -> impl Iterator<Item = usize> + use<> {
        if self.rounds > 1 && self.cut.filled() == self.blocks {
            let [count, steps, blocks] = [self.rounds, steps, blocks].map(|count| count as u32);
            self.repeated = Rounds { count, steps, blocks };
        }
        self.filled_blocks()
    }

    /// Sends `block` in `step`, which counts from 0. An empty block sends nothing.
    pub fn send(&mut self, step: usize, src: Rank, dst: Rank, rail: usize, block: usize) {
        let node = |rank: Rank| match rank.checked_add(self.shape.root.index()) {
            Some(node) if rank != EVERYONE => {
                NodeId(if node < self.nodes { node } else { node - self.nodes } as u16)
            }
            _ => NodeId::ALL,
        };
        let (src, dst, rail) = (node(src), node(dst), Rail(rail as u8));
        for copy in 0..self.copies {
            let (step, block) =
                (step as u32 * self.copies + copy + 1, block as u32 * self.copies + copy);
            if !self.cut.is_empty(block) {
                self.transfers.push(Transfer { step, src, dst, rail, block });
            }
        }
    }

    pub fn finish(self) -> Schedule {
        Schedule::repeating(self.shape, self.cut.count(), self.transfers, self.repeated)
    }
}
