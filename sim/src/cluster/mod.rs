//! Nodes and crossbars as the kernel's components, with what watches or replaces their modules.

mod contract;
mod remains;
mod replace;
mod station;
mod switch;
mod tap;
mod wiring;
mod workload;

pub(crate) use remains::{NodeRemains, SwitchRemains, remains};
pub(crate) use replace::{Replacements, Slot};
pub(crate) use station::{Hardware, Station};
pub(crate) use switch::{Switch, site_of};
pub(crate) use tap::{Tap, Watch};
pub(crate) use wiring::{Cable, wire};
pub(crate) use workload::Workload;

use crate::kernel::Kernel;
use railcast_hw::{Cycle, Position, Site, SwitchId, Turn, Width};

/// The nodes by number, and the crossbars in the order of [`Fabric::switches`](railcast_hw::Fabric).
pub(crate) type Cluster<W> = Kernel<Station<W>, Switch<W>>;

impl<W: Width> Cluster<W> {
    pub fn switch(&self, id: SwitchId) -> &Switch<W> {
        let side =
            if matches!(id.position, Position::Spine(_)) { &self.spines } else { &self.switches };
        &side.components[side.components.partition_point(|switch| switch.id < id)]
    }
}

/// When a foreign module did what ends the run, which module that was, and what it did.
pub(crate) type Breach = (Cycle, Site, String);

/// How components take their edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// In the fast order, or plainly while they are watched or hold a foreign module. They sleep
    /// when none of their modules has work.
    Fast,
    /// Every module in every cycle, by its plain parent.
    Plain(Turn),
}

impl Order {
    fn turn(self) -> Turn {
        if let Self::Plain(turn) = self { turn } else { Turn::Forward }
    }
}
