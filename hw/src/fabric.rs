//! How a rail's crossbars are arranged, and which way a frame takes through them.

use crate::primitives::stream_seed;
use crate::{Cycle, NEVER, NodeId, Rail};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// How a leaf picks the spine for a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Routing {
    /// By the destination's number.
    #[default]
    Destination,
    /// By a hash of the source, the destination and the seed.
    Hash,
}

/// Where a crossbar stands in its rail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// It is the only one, and has a port for each node.
    #[default]
    Alone,
    /// It has a port for each node of a run, and then one for each spine.
    Leaf(u16),
    /// It has a port for each leaf.
    Spine(u16),
}

/// One crossbar. Displays as `switch.B`, `leaf3.B` or `spine0.B`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SwitchId {
    /// Its rail.
    pub rail: Rail,
    /// Its position there.
    pub position: Position,
}

/// The link between a leaf and a spine. Displays as `leaf3-spine0.B`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Uplink {
    /// Its rail.
    pub rail: Rail,
    /// The spine's number.
    pub spine: u16,
    /// The leaf's.
    pub leaf: u16,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Alone => f.write_str("switch"),
            Self::Leaf(leaf) => write!(f, "leaf{leaf}"),
            Self::Spine(spine) => write!(f, "spine{spine}"),
        }
    }
}

impl fmt::Display for SwitchId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.position, self.rail)
    }
}

impl fmt::Display for Uplink {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "leaf{}-spine{}.{}", self.leaf, self.spine, self.rail)
    }
}

/// The crossbars of each rail: one, or leaves with a link to each of some spines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fabric {
    nodes: usize,
    leaf: usize,
    spines: usize,
    /// With [`Routing::Hash`].
    hash_seed: Option<u32>,
    /// The uplinks that routes avoid, each from a cycle on.
    pub avoided: BTreeMap<Uplink, Cycle>,
    /// The slow leaves and spines, each with a stretch like that of a
    /// [slow rail](crate::Config::stretch).
    pub stretches: BTreeMap<SwitchId, u32>,
}

impl Fabric {
    /// Leaves of so many nodes, the last perhaps of fewer. If one holds all, there is no spine.
    pub fn new(nodes: usize, leaf: usize, spines: usize, routing: Routing, seed: u64) -> Self {
        Self {
            nodes,
            leaf: leaf.min(nodes),
            spines: if leaf < nodes { spines } else { 0 },
            hash_seed: (routing == Routing::Hash).then(|| stream_seed(seed, "routing") as u32),
            avoided: BTreeMap::new(),
            stretches: BTreeMap::new(),
        }
    }

    /// One crossbar for each rail.
    pub fn flat(nodes: usize) -> Self {
        Self::new(nodes, nodes, 0, Routing::Destination, 0)
    }

    /// The nodes in the cluster.
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// The nodes on a full leaf.
    pub fn leaf_size(&self) -> usize {
        self.leaf
    }

    /// The leaves of a rail. A crossbar that is alone counts as one.
    pub fn leaves(&self) -> usize {
        self.nodes.div_ceil(self.leaf)
    }

    /// The spines of a rail.
    pub fn spines(&self) -> usize {
        self.spines
    }

    pub(crate) fn hash_seed(&self) -> Option<u32> {
        self.hash_seed
    }

    /// The number of the leaf that `node` is on.
    pub fn leaf_of(&self, node: NodeId) -> usize {
        node.index() / self.leaf
    }

    /// The position of the leaf with that number.
    pub fn leaf(&self, leaf: usize) -> Position {
        if self.spines == 0 { Position::Alone } else { Position::Leaf(leaf as u16) }
    }

    /// The nodes on the first ports of a crossbar.
    pub fn nodes_on(&self, position: Position) -> Range<usize> {
        match position {
            Position::Alone => 0..self.nodes,
            Position::Leaf(leaf) => {
                let first = usize::from(leaf) * self.leaf;
                first..self.nodes.min(first + self.leaf)
            }
            Position::Spine(_) => 0..0,
        }
    }

    /// The ports of a crossbar.
    pub fn ports(&self, position: Position) -> usize {
        match position {
            Position::Alone => self.nodes,
            Position::Leaf(_) => self.nodes_on(position).len() + self.spines,
            Position::Spine(_) => self.leaves(),
        }
    }

    /// The link at a port of `switch`, unless that leads to a node.
    pub fn uplink_at(&self, SwitchId { rail, position }: SwitchId, port: usize) -> Option<Uplink> {
        let other = port.checked_sub(self.nodes_on(position).len())? as u16;
        match position {
            Position::Alone => None,
            Position::Leaf(leaf) => Some(Uplink { rail, leaf, spine: other }),
            Position::Spine(spine) => Some(Uplink { rail, leaf: other, spine }),
        }
    }

    /// The crossbars of so many `rails`: the leaves rail by rail, and then the spines.
    pub fn switches(&self, rails: usize) -> impl Iterator<Item = SwitchId> + use<> {
        let leaves = Vec::from_iter((0..self.leaves()).map(|leaf| self.leaf(leaf)));
        let spines = Vec::from_iter((0..self.spines as u16).map(Position::Spine));
        [leaves, spines].into_iter().flat_map(move |level| {
            Rail::first(rails).flat_map(move |rail| {
                level.clone().into_iter().map(move |position| SwitchId { rail, position })
            })
        })
    }

    /// The crossbars that a frame passes from `src` to `dst`, or to the farthest of the group.
    pub fn switches_between(&self, src: NodeId, dst: NodeId) -> u64 {
        if self.leaf_of(src) == self.leaf_of(dst) { 1 } else { self.max_switches() }
    }

    /// The switches on the longest way: one crossbar, or a leaf, a spine and a leaf.
    pub fn max_switches(&self) -> u64 {
        if self.spines == 0 { 1 } else { 3 }
    }

    /// The number that picks the spine. A frame for the group counts as one to its source.
    fn key(&self, src: NodeId, dst: NodeId) -> usize {
        let dst = if dst == NodeId::ALL { src } else { dst };
        let Some(seed) = self.hash_seed else { return dst.index() };
        let mixed = ((u32::from(src.0) << 16 | u32::from(dst.0)) ^ seed).wrapping_mul(0x9e37_79b1);
        ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 16) as usize
    }

    /// The spine that a frame for another leaf takes while no uplink is avoided.
    pub fn usual_spine(&self, src: NodeId, dst: NodeId) -> usize {
        self.key(src, dst) % self.spines
    }

    /// The spine that it takes in cycle `now`. Those whose usual one is avoided share the others.
    pub fn spine(&self, rail: Rail, src: NodeId, dst: NodeId, now: Cycle) -> usize {
        let (key, to) = (self.key(src, dst), (dst != NodeId::ALL).then(|| self.leaf_of(dst)));
        let is_open = |&spine: &usize| !self.avoids(rail, self.leaf_of(src), to, spine, now);
        let (usual, mut open) = (key % self.spines, (0..self.spines).filter(is_open));
        if is_open(&usual) {
            return usual;
        }
        open.nth(key / self.spines % open.clone().count().max(1)).unwrap_or(usual)
    }

    /// Whether frames avoid `spine` in cycle `now`, on their way `from` a leaf `to` another or else
    /// to the group. Those for the group avoid one that lacks a leaf which another spine reaches.
    pub(crate) fn avoids(
        &self,
        rail: Rail,
        from: usize,
        to: Option<usize>,
        spine: usize,
        now: Cycle,
    ) -> bool {
        let uplink =
            |leaf: usize, spine: usize| Uplink { rail, leaf: leaf as u16, spine: spine as u16 };
        let is_lost = |uplink: Uplink| self.avoided.get(&uplink).is_some_and(|&at| at <= now);
        let is_reached =
            |leaf: u16| (0..self.spines).any(|spine| !is_lost(uplink(leaf.into(), spine)));
        match to {
            Some(to) => is_lost(uplink(from, spine)) || is_lost(uplink(to, spine)),
            None => self
                .avoided
                .range(uplink(0, spine)..uplink(self.leaves(), spine))
                .any(|(lost, &at)| at <= now && is_reached(lost.leaf)),
        }
    }

    /// The first cycle from `now` on in which the routes of `rail` change, or [`NEVER`].
    pub fn next_reroute(&self, rail: Rail, now: Cycle) -> Cycle {
        let changes = self.avoided.iter().filter(|&(uplink, &at)| uplink.rail == rail && at >= now);
        changes.map(|(_, &at)| at).min().unwrap_or(NEVER)
    }
}
