//! Nodes and crossbars as the kernel's components, with what watches or replaces their modules.

mod contract;
mod remains;
mod replace;
mod station;
mod switch;
mod tap;
mod workload;

pub(crate) use remains::{NodeRemains, SwitchRemains, remains};
pub(crate) use replace::{Replacements, Slot};
pub(crate) use station::{Hardware, Station};
pub(crate) use switch::{CROSSBAR, Switch};
pub(crate) use tap::{Tap, Watch};
pub(crate) use workload::Workload;

use crate::kernel::Kernel;
use railcast_hw::{Cycle, Site, Turn};

/// The nodes by number, and the crossbars by rail.
pub(crate) type Cluster<W> = Kernel<Station<W>, Switch<W>>;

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
