//! Schedules: who sends which block to whom, on which rail, in which order.

mod blocks;
mod check;
mod csv;
mod graph;
mod header;
mod rails;
mod rounds;
mod show;

pub use blocks::Blocks;
pub use check::{Finding, Findings};
pub(crate) use graph::Source;
pub(crate) use rails::colour;
pub use rounds::Rounds;

use railcast_hw::{Fabric, NodeId, Rail, Uplink};
use std::sync::OnceLock;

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

    /// The ports that it takes, as numbers below 2 × nodes × rails.
    pub(crate) fn ports(&self, shape: Shape) -> impl Iterator<Item = usize> + use<> {
        let rail = self.rail.index();
        self.ends(shape.nodes)
            .map(move |(node, side)| (2 * node.index() + side) * shape.rails + rail)
    }

    /// The ways that it takes between leaves and spines while none is dead: each uplink, and
    /// whether it goes down that.
    pub(crate) fn uplinks(&self, fabric: &Fabric) -> impl Iterator<Item = (Uplink, bool)> + use<> {
        let (Self { src, dst, rail, .. }, from) = (*self, fabric.leaf_of(self.src));
        let (spine, to) = match fabric.switches_between(src, dst) {
            1 => (None, 0..0),
            _ if dst == NodeId::ALL => (Some(fabric.usual_spine(src, dst)), 0..fabric.leaves()),
            _ => (Some(fabric.usual_spine(src, dst)), fabric.leaf_of(dst)..fabric.leaf_of(dst) + 1),
        };
        let leaves = to.filter(move |&leaf| leaf != from).chain([from]);
        leaves.map_while(move |leaf| {
            Some((Uplink { rail, spine: spine? as u16, leaf: leaf as u16 }, leaf != from))
        })
    }

    /// The nodes that receive it, in a cluster of `nodes`.
    pub fn receivers(&self, nodes: usize) -> impl Iterator<Item = NodeId> + use<> {
        let Self { src, dst, .. } = *self;
        let range = if dst == NodeId::ALL { 0..nodes as u16 } else { dst.0..dst.0 + 1 };
        range.map(NodeId).filter(move |&node| node != src || dst != NodeId::ALL)
    }
}

/// A broadcast as a list of transfers.
#[derive(Clone, Debug)]
pub struct Schedule {
    shape: Shape,
    blocks: Blocks,
    /// Those of the first round, and those of all once somebody has asked for them.
    transfers: Vec<Transfer>,
    all: OnceLock<Vec<Transfer>>,
    rounds: Rounds,
    /// Each transfer's line, if they come from a file.
    lines: Vec<u32>,
    /// Warnings of what that file holds that has no effect.
    pub(crate) unread: Vec<String>,
}

impl PartialEq for Schedule {
    fn eq(&self, other: &Self) -> bool {
        (self.shape, self.blocks, &self.lines, &self.unread)
            == (other.shape, other.blocks, &other.lines, &other.unread)
            && self.iter().eq(other.iter())
    }
}

impl Eq for Schedule {}

impl Schedule {
    /// A schedule of a message in `blocks`, at least 1. Transfers of one step keep their order.
    pub fn new(shape: Shape, blocks: u32, transfers: Vec<Transfer>) -> Self {
        Self::repeating(shape, blocks, transfers, Rounds::ONE)
    }

    /// The same from the transfers of a first round. With more `rounds`, those must come by block,
    /// and no block may be empty.
    pub(crate) fn repeating(
        shape: Shape,
        blocks: u32,
        mut transfers: Vec<Transfer>,
        rounds: Rounds,
    ) -> Self {
        transfers.sort_by_key(|transfer| transfer.step);
        Self {
            shape,
            blocks: Blocks::new(shape.bytes, blocks),
            transfers,
            all: OnceLock::new(),
            rounds,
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

    /// The transfers, by step. For a long pipeline that list is large: see [`iter`](Self::iter).
    pub fn transfers(&self) -> &[Transfer] {
        match self.rounds.count {
            1 => &self.transfers,
            _ => self.all.get_or_init(|| self.iter().collect()),
        }
    }

    /// The first round's transfers whose block is not empty, each with its index.
    pub(crate) fn filled(&self) -> impl DoubleEndedIterator<Item = (usize, &Transfer)> {
        self.transfers
            .iter()
            .enumerate()
            .filter(|(_, transfer)| !self.blocks.is_empty(transfer.block))
    }

    /// The transfers of each step that has any.
    pub fn steps(&self) -> impl Iterator<Item = &[Transfer]> {
        self.transfers().chunk_by(|a, b| a.step == b.step)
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
