//! Where a frame goes, and the connection that takes it there.

use crate::frame::Mac;
use crate::link::LineTime;
use crate::signal::{Declarations, Signals};
use crate::{NodeId, Rail, signals};
use std::sync::Arc;

/// Where a frame wants to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// Its address matches no port, so it is read out and thrown away.
    #[default]
    Nowhere,
    /// To every other port.
    Group,
    /// To one port.
    Port(u16),
}

impl Route {
    /// The outputs that it leads to from `input`, among so many `ports`.
    #[inline]
    pub fn outputs(self, input: usize, ports: usize) -> impl Iterator<Item = usize> + Clone {
        let range = match self {
            Self::Nowhere => 0..0,
            Self::Group => 0..ports,
            Self::Port(output) => output.into()..usize::from(output) + 1,
        };
        range.filter(move |&output| self != Self::Group || output != input)
    }

    /// As waves and reports show it.
    pub(super) fn port(self) -> Option<NodeId> {
        match self {
            Self::Nowhere => None,
            Self::Group => Some(NodeId::ALL),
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

/// The routing table: the port that leads to each node.
#[derive(Clone, Debug)]
pub(super) struct Routes {
    pub rail: Rail,
    pub ports: Arc<[u16]>,
}

impl Routes {
    pub fn look_up(&self, first_beat: u64) -> Route {
        let address = Mac::in_beat(first_beat);
        match address.node(self.rail, self.ports.len()) {
            Some(node) => Route::Port(self.ports[node.index()]),
            None if address.is_group() => Route::Group,
            None => Route::Nowhere,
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
