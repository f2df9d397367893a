//! A crossbar's straps: its rail, and what a leaf is told of the fabric.

use crate::signal::{Declarations, Format, Signals};
use crate::{Cycle, Fabric, NodeId, Rail, SwitchId, signals};
use bitvec::prelude::*;
use std::sync::Arc;

signals! {
    struct OfAny {
        /// Its rail, from 0.
        rail: Rail,
    }

    struct OfLeaf<'a> {
        /// The node on its port 0.
        first_node: NodeId = 14,
        /// Bit *g* × `UPLINKS` + *s*: frames for leaf *g* avoid spine *s*. The group has the last *g*.
        avoid: &'a Detours,
    }
}

pub(super) struct Straps<'a>(pub Rail, pub Option<&'a Detours>);

impl Straps<'_> {
    fn each(&self, mut look: impl FnMut(&dyn Signals)) {
        look(&OfAny { rail: self.0 });
        if let Some(avoid) = self.1 {
            look(&OfLeaf { first_node: avoid.first_node(), avoid });
        }
    }
}

impl Signals for Straps<'_> {
    fn declare(&self, list: &mut Declarations) {
        self.each(|signals| signals.declare(list));
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.each(|signals| signals.sample(words));
    }
}

/// The spines that one leaf avoids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Detours {
    fabric: Arc<Fabric>,
    leaf: SwitchId,
    /// Empty until the first change.
    bits: BitVec<u64>,
    /// They hold until this cycle.
    until: Option<Cycle>,
}

impl Detours {
    pub fn new(fabric: Arc<Fabric>, leaf: SwitchId) -> Self {
        Self { fabric, leaf, bits: BitVec::new(), until: None }
    }

    fn first_node(&self) -> NodeId {
        NodeId(self.fabric.nodes_on(self.leaf.position).start as u16)
    }

    fn width(&self) -> usize {
        (self.fabric.leaves() + 1) * self.fabric.spines()
    }

    pub fn update(&mut self, now: Cycle) {
        let (fabric, rail) = (&self.fabric, self.leaf.rail);
        if *self.until.get_or_insert_with(|| fabric.next_reroute(rail, 0)) <= now {
            let (from, spines) = (fabric.leaf_of(self.first_node()), fabric.spines());
            let to = |bit: usize| Some(bit / spines).filter(|&leaf| leaf < fabric.leaves());
            let avoids = |bit: usize| fabric.avoids(rail, from, to(bit), bit % spines, now);
            self.bits = (0..self.width()).map(avoids).collect();
            self.until = Some(fabric.next_reroute(rail, now + 1));
        }
    }

    /// Whether it avoids any.
    pub fn any(&self) -> bool {
        self.bits.any()
    }
}

impl Signals for Detours {
    fn declare(&self, list: &mut Declarations) {
        list.leaf(self.width() as u32, Format::Hex);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        let end = words.len() + self.width().div_ceil(64);
        words.extend(self.bits.chunks(64).map(BitSlice::load_le::<u64>));
        words.resize(end, 0);
    }
}
