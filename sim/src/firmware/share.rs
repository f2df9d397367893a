//! Deals a schedule out to the nodes.

use super::protocol::GROUP;
use super::sequence::Sequence;
use crate::schedule::{Schedule, Shape, Source, Transfer};
use railcast_hw::frame::{KEEP, RELAY};
use railcast_hw::{NodeId, Rail};

/// The tag of a transfer's frames while they keep the schedule's order.
pub(super) fn tag(transfer: &Transfer) -> u8 {
    if transfer.dst == NodeId::ALL { GROUP } else { 0 }
}

/// A sender, a rail, and whether the transfers are for the group.
pub(super) type LaneKey = (NodeId, Rail, bool);

/// One node's rows, in the schedule's order.
pub(super) struct Share {
    /// By rail, each with its frame command.
    pub sends: Vec<Sequence<u8>>,
    /// Lane after lane.
    pub receives: Sequence<()>,
    /// The lanes, sorted. Each has the index after its last in `receives`.
    pub lanes: Vec<(LaneKey, usize)>,
}

pub(super) fn deal(schedule: &Schedule) -> impl Iterator<Item = Share> {
    let (Shape { nodes, rails, .. }, round) = (schedule.shape(), schedule.first_round());
    let (sources, mut is_relayed) = (schedule.sources(), vec![false; round.len()]);
    // By node, the indexes of what it sends and of what it receives.
    let mut rows = vec![[Vec::new(), Vec::new()]; nodes];
    for (index, transfer) in schedule.filled() {
        if let Source::Transfer(brought) = sources[index] {
            is_relayed[brought as usize] = true;
        }
        transfer.ends(nodes).for_each(|(node, side)| rows[node.index()][side].push(index as u32));
    }
    rows.into_iter().map(move |[sent, received]| {
        let send = |&index: &u32| {
            let transfer = round[index as usize];
            let relays = transfer.dst != NodeId::ALL && is_relayed[index as usize];
            (transfer, if relays { RELAY } else { KEEP })
        };
        let on = |rail: Rail| {
            let (mut sends, own) = (Sequence::new(schedule), sent.iter().map(send));
            sends.extend(schedule, &Vec::from_iter(own.filter(|send| send.0.rail == rail)));
            sends
        };
        let key = |(own, ()): &(Transfer, ())| (own.src, own.rail, own.dst == NodeId::ALL);
        let mut received: Vec<_> =
            received.iter().map(|&index| (round[index as usize], ())).collect();
        received.sort_by_key(key);
        let mut receives = Sequence::new(schedule);
        let lane = |own: &[(Transfer, ())]| {
            receives.extend(schedule, own);
            (key(&own[0]), receives.len())
        };
        let lanes = received.chunk_by(|a, b| key(a) == key(b)).map(lane).collect();
        Share { sends: Rail::first(rails).map(on).collect(), receives, lanes }
    })
}
