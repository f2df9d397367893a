//! Deals a schedule out to the nodes.

use super::protocol::GROUP;
use crate::schedule::{Schedule, Shape, Source, Transfer};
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
    let (sources, mut is_relayed) = (schedule.sources(), vec![false; schedule.transfers().len()]);
    let mut counts = vec![0; nodes * rails];
    for (index, transfer) in schedule.filled() {
        if let Source::Transfer(brought) = sources[index] {
            is_relayed[brought as usize] = true;
        }
        counts[transfer.src.index() * rails + transfer.rail.index()] += 1;
    }
    let empty = |counts: &[usize]| Share {
        sends: counts.iter().map(|&count| Vec::with_capacity(count)).collect(),
        receives: Vec::with_capacity(blocks.filled()),
    };
    let mut shares: Vec<_> = counts.chunks(rails).map(empty).collect();
    for (index, transfer) in schedule.filled() {
        let Transfer { step, src, dst, rail, block } = *transfer;
        let command = if dst != NodeId::ALL && is_relayed[index] { RELAY } else { KEEP };
        shares[src.index()].sends[rail.index()].push(Send { step, block, dst, command });
        let receive = Receive { block, src, rail, is_group: dst == NodeId::ALL };
        transfer.receivers(nodes).for_each(|node| shares[node.index()].receives.push(receive));
    }
    shares
}
