//! Where a frame goes, and the connection that takes it there.

use crate::frame::Mac;
use crate::link::LineTime;
use crate::signal::{Declarations, Signals};
use crate::{Cycle, Fabric, NodeId, Position, SwitchId, signals};
use std::sync::Arc;

/// Where a frame wants to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// Its address matches no port, so it is read out and thrown away.
    #[default]
    Nowhere,
    /// To every other port that leads down to nodes, and perhaps to this one that leads up.
    Group(Option<u16>),
    /// To one port.
    Port(u16),
}

impl Route {
    /// The outputs that it leads to from `input`, where so many ports lead `down`.
    #[inline]
    pub fn outputs(self, input: usize, down: usize) -> impl Iterator<Item = usize> + Clone {
        let (all, one) = match self {
            Self::Nowhere => (0, None),
            Self::Group(uplink) => (down, uplink),
            Self::Port(output) => (0, Some(output)),
        };
        (0..all).filter(move |&output| output != input).chain(one.map(usize::from))
    }

    /// As waves and reports show it.
    pub(super) fn port(self) -> Option<NodeId> {
        match self {
            Self::Nowhere => None,
            Self::Group(_) => Some(NodeId::ALL),
            Self::Port(output) => Some(NodeId(output)),
        }
    }
}

impl Signals for Route {
    fn declare(&self, list: &mut Declarations) {
        self.port().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.port().sample(words);
    }
}

/// Gives each frame at one input its route.
#[derive(Clone, Debug)]
pub(super) struct Router {
    pub fabric: Arc<Fabric>,
    pub switch: SwitchId,
    pub input: u16,
}

impl Router {
    /// The route of a frame that arrives in cycle `now`. One that has come down never goes up
    /// again, so that no chain of full buffers can close.
    pub fn look_up(&self, first_beat: u64, now: Cycle) -> Route {
        let (fabric, SwitchId { rail, position }) = (&self.fabric, self.switch);
        let (address, nodes) = (Mac::in_beat(first_beat), fabric.nodes_on(position));
        let uplink = |dst: NodeId| {
            let src = NodeId(nodes.start as u16 + self.input);
            (fabric.spines() != 0 && nodes.contains(&src.index()))
                .then(|| (nodes.len() + fabric.spine(rail, src, dst, now)) as u16)
        };
        match (address.node(rail, fabric.nodes()), position) {
            (None, _) if address.is_group() => Route::Group(uplink(NodeId::ALL)),
            (None, _) => Route::Nowhere,
            (Some(node), Position::Spine(_)) => Route::Port(fabric.leaf_of(node) as u16),
            (Some(node), _) if nodes.contains(&node.index()) => {
                Route::Port(node.0 - nodes.start as u16)
            }
            (Some(node), _) => uplink(node).map_or(Route::Nowhere, Route::Port),
        }
    }
}

signals! {
    /// What the allocator tells an input and its outputs when it connects them.
    pub struct Connection {
        /// The next edge connects them.
        valid: bool,
        /// The input.
        input: NodeId,
        /// The route of the frame that it starts.
        route: Route,
        /// When the input and all its outputs are free.
        start: LineTime,
        /// Cycles that the frame has waited.
        waited: u64 = 48,
        /// Other inputs that asked for the output.
        losers: u32,
    }
}

impl Connection {
    /// No new connection.
    pub const NONE: Self = Self {
        valid: false,
        input: NodeId(0),
        route: Route::Nowhere,
        start: LineTime(0),
        waited: 0,
        losers: 0,
    };
}
