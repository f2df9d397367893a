//! Schedules: who sends which block to whom, on which rail, in which order.

mod blocks;
mod check;
mod csv;
mod graph;
mod header;
mod rails;
mod show;

pub use blocks::Blocks;
pub use check::{Finding, Findings};
pub(crate) use graph::Source;
pub(crate) use rails::colour;

use railcast_hw::{NodeId, Rail};

/// The most blocks in a message.
pub const MAX_BLOCKS: u64 = 1 << 24;

/// What a schedule is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Nodes in the cluster.
    pub nodes: usize,
    /// Rails in the cluster.
    pub rails: usize,
    /// The node that has the message.
    pub root: NodeId,
    /// The message's size.
    pub bytes: u64,
}

/// One block, sent once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// From 1. Steps order a port's sends, and are no barriers.
    pub step: u32,
    /// The sender.
    pub src: NodeId,
    /// The receiver, or [`NodeId::ALL`].
    pub dst: NodeId,
    /// The rail.
    pub rail: Rail,
    /// The block, from 0.
    pub block: u32,
}

impl Transfer {
    /// Its receivers with side 1, then its sender with side 0.
    pub(crate) fn ends(&self, nodes: usize) -> impl Iterator<Item = (NodeId, usize)> + use<> {
        self.receivers(nodes).map(|node| (node, 1)).chain([(self.src, 0)])
    }

    /// The nodes that receive it, in a cluster of `nodes`.
    pub fn receivers(&self, nodes: usize) -> impl Iterator<Item = NodeId> + use<> {
        let Self { src, dst, .. } = *self;
        let range = if dst == NodeId::ALL { 0..nodes as u16 } else { dst.0..dst.0 + 1 };
        range.map(NodeId).filter(move |&node| node != src || dst != NodeId::ALL)
    }
}

/// A broadcast as a list of transfers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    shape: Shape,
    blocks: Blocks,
    transfers: Vec<Transfer>,
    /// Each transfer's line, if they come from a file.
    lines: Vec<u32>,
    /// Warnings of what that file holds that has no effect.
    pub(crate) unread: Vec<String>,
}

impl Schedule {
    /// A schedule of a message in `blocks`, at least 1. Transfers of one step keep their order.
    pub fn new(shape: Shape, blocks: u32, mut transfers: Vec<Transfer>) -> Self {
        transfers.sort_by_key(|transfer| transfer.step);
        Self {
            shape,
            blocks: Blocks::new(shape.bytes, blocks),
            transfers,
            lines: Vec::new(),
            unread: Vec::new(),
        }
    }

    /// What it is for.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How the message is cut.
    pub fn blocks(&self) -> Blocks {
        self.blocks
    }

    /// The transfers, by step.
    pub fn transfers(&self) -> &[Transfer] {
        &self.transfers
    }

    /// The transfers whose block is not empty, each with its index.
    pub(crate) fn filled(&self) -> impl DoubleEndedIterator<Item = (usize, &Transfer)> {
        self.transfers
            .iter()
            .enumerate()
            .filter(|(_, transfer)| !self.blocks.is_empty(transfer.block))
    }

    /// The transfers of each step that has any.
    pub fn steps(&self) -> impl Iterator<Item = &[Transfer]> {
        self.transfers.chunk_by(|a, b| a.step == b.step)
    }

    /// Its length in steps of one block per port. A step in which a port sends or receives
    /// three blocks counts as three.
    pub fn length(&self) -> u64 {
        let Shape { nodes, rails, .. } = self.shape;
        let mut loads = vec![(0, 0); 2 * nodes * rails];
        let mut longest = |step: &[Transfer]| {
            let mut most = 0;
            for transfer in step {
                for (node, side) in transfer.ends(nodes) {
                    let port = (2 * node.index() + side) * rails + transfer.rail.index();
                    let (step, load) = &mut loads[port];
                    *load = if std::mem::replace(step, transfer.step) == transfer.step {
                        *load + 1
                    } else {
                        1
                    };
                    most = most.max(*load);
                }
            }
            most
        };
        self.steps().map(&mut longest).sum()
    }

    /// No schedule of point-to-point transfers has a shorter [`length`](Self::length).
    pub fn step_bound(&self) -> u64 {
        let (blocks, rails) = (self.blocks.filled() as u64, self.shape.rails as u64);
        let last = (blocks - 1) % rails + 1;
        blocks.div_ceil(rails) - 1
            + u64::from(ceil_log(rails + 1, last * (self.shape.nodes as u64 - 1) + 1))
    }
}

/// The least power of `base` that reaches `value`.
pub(crate) fn ceil_log(base: u64, value: u64) -> u32 {
    (value - 1).checked_ilog(base).map_or(0, |power| power + 1)
}
