//! Deals a schedule out to the nodes.

use super::protocol::GROUP;
use crate::schedule::{Schedule, Shape};
use bitvec::bitvec;
use railcast_hw::frame::{KEEP, RELAY};
use railcast_hw::{NodeId, Rail};

#[derive(Clone, Copy, Debug)]
pub(super) struct Send {
    pub step: u32,
    pub block: u32,
    pub dst: NodeId,
    pub command: u8,
}

impl Send {
    /// The tag of its frames while they keep the schedule's order.
    pub fn tag(&self) -> u8 {
        if self.dst == NodeId::ALL { GROUP } else { 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Receive {
    pub block: u32,
    pub src: NodeId,
    pub rail: Rail,
    pub is_group: bool,
}

/// One node's rows, in the schedule's order.
#[derive(Clone, Debug)]
pub(super) struct Share {
    /// By rail.
    pub sends: Vec<Vec<Send>>,
    pub receives: Vec<Receive>,
}

pub(super) fn deal(schedule: &Schedule) -> Vec<Share> {
    let (Shape { nodes, rails, .. }, blocks) = (schedule.shape(), schedule.blocks());
    let filled = || schedule.filled().map(|(_, transfer)| transfer);
    let cell = |node: NodeId, block: u32| blocks.place(block) * nodes + node.index();
    let mut relays = bitvec![0; nodes * blocks.filled()];
    let mut counts = vec![0; nodes * rails];
    for transfer in filled() {
        relays.set(cell(transfer.src, transfer.block), true);
        counts[transfer.src.index() * rails + transfer.rail.index()] += 1;
    }
    let empty = |counts: &[usize]| Share {
        sends: counts.iter().map(|&count| Vec::with_capacity(count)).collect(),
        receives: Vec::with_capacity(blocks.filled()),
    };
    let mut shares: Vec<_> = counts.chunks(rails).map(empty).collect();
    for transfer in filled() {
        let crate::schedule::Transfer { step, src, dst, rail, block } = *transfer;
        let command = if dst != NodeId::ALL && relays[cell(dst, block)] { RELAY } else { KEEP };
        shares[src.index()].sends[rail.index()].push(Send { step, block, dst, command });
        let receive = Receive { block, src, rail, is_group: dst == NodeId::ALL };
        transfer.receivers(nodes).for_each(|node| shares[node.index()].receives.push(receive));
    }
    shares
}
