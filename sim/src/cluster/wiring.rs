//! Joins endpoints and crossbars as a fabric has it.

use super::Switch;
use crate::kernel::{Endpoint, Kernel, Port};
use railcast_hw::link::Link;
use railcast_hw::{Cycle, Fabric, NodeId, Position, Rail, SwitchId, Uplink};
use rayon::prelude::*;

/// One link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cable {
    /// From a node to its leaf.
    Node(NodeId, Rail),
    Uplink(Uplink),
}

impl Cable {
    /// The link at a `port` of `switch`.
    pub fn at(fabric: &Fabric, switch: SwitchId, port: usize) -> Self {
        let node = NodeId((fabric.nodes_on(switch.position).start + port) as u16);
        fabric.uplink_at(switch, port).map_or(Self::Node(node, switch.rail), Self::Uplink)
    }

    /// Its port on its leaf.
    pub fn port(self, fabric: &Fabric) -> Port {
        let (rail, leaf) = match self {
            Self::Node(node, rail) => (rail, fabric.leaf_of(node)),
            Self::Uplink(uplink) => (uplink.rail, uplink.leaf.into()),
        };
        let (position, nodes) = (fabric.leaf(leaf), fabric.nodes_on(fabric.leaf(leaf)));
        let index = match self {
            Self::Node(node, _) => node.index() - nodes.start,
            Self::Uplink(uplink) => nodes.len() + usize::from(uplink.spine),
        };
        Port { component: number(fabric, SwitchId { rail, position }) as u32, index: index as u32 }
    }
}

/// The place of `switch` among the leaves of all rails, or among the spines.
fn number(fabric: &Fabric, SwitchId { rail, position }: SwitchId) -> usize {
    match position {
        Position::Alone => rail.index(),
        Position::Leaf(leaf) => rail.index() * fabric.leaves() + usize::from(leaf),
        Position::Spine(spine) => rail.index() * fabric.spines() + usize::from(spine),
    }
}

/// The `endpoints`, one for each node, on so many `rails`. An endpoint's ports are its rails.
pub(crate) fn wire<E: Endpoint>(
    (fabric, rails): (&Fabric, usize),
    endpoints: Vec<E>,
    switch: impl Fn(SwitchId) -> Switch<E::Width> + Send + Sync,
    link: impl Fn(Cable) -> Link<E::Width>,
    lead: Cycle,
    threads: usize,
) -> Kernel<E, Switch<E::Width>> {
    let ids = Vec::from_iter(fabric.switches(rails));
    let mut leaves: Vec<_> = match threads {
        1 => ids.iter().copied().map(switch).collect(),
        _ => ids.par_iter().copied().map(switch).collect(),
    };
    let spines = leaves.split_off(rails * fabric.leaves());
    let of_nodes = (0..fabric.nodes() as u16)
        .flat_map(|node| Rail::first(rails).map(move |rail| Cable::Node(NodeId(node), rail)));
    let of_spines = ids[leaves.len()..]
        .iter()
        .flat_map(|&spine| (0..fabric.leaves()).map(move |leaf| Cable::at(fabric, spine, leaf)));
    let links = of_nodes.chain(of_spines).map(|cable| {
        let far = match cable {
            Cable::Node(node, _) => node.index(),
            Cable::Uplink(Uplink { rail, spine, .. }) => {
                fabric.nodes() + number(fabric, SwitchId { rail, position: Position::Spine(spine) })
            }
        };
        (far, cable.port(fabric).component as usize, link(cable))
    });
    Kernel::new(endpoints, [leaves, spines], links, lead, threads)
}
