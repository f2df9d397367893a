//! Ways to watch a node. Neither can change it.

use super::adapter::rx_control::Verdict;
use crate::frame::Descriptor;
use crate::signal::Rails;
use crate::{Cycle, Module, Rail};
use std::fmt;

/// What a transmit port does while no frame or gap is under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// It has no command.
    #[default]
    Idle,
    /// It has a command, and waits for the data.
    Memory,
    /// It has a frame, and waits for credits.
    Credits,
    /// It takes a frame's first beat, and is busy until that frame's gap ends.
    Sending,
}

/// Hears of a node's events, a few for each frame. Each `cycle` is the first in which it shows.
#[allow(unused_variables)]
pub trait Observer {
    /// What the port on `rail` does from `cycle` on. With [`Activity::Sending`], `frame` departs.
    fn port(&mut self, rail: Rail, cycle: Cycle, activity: Activity, frame: &Descriptor) {}
    /// The rails for which the CPU has commands still to post.
    fn backlog(&mut self, cycle: Cycle, rails: Rails) {}
    /// Receive control has judged a frame.
    fn verdict(&mut self, rail: Rail, cycle: Cycle, verdict: Verdict) {}
    /// The oldest accepted frame is in memory.
    fn stored(&mut self, rail: Rail, cycle: Cycle, frame: &Descriptor) {}
    /// The firmware has heard of the oldest stored frame.
    fn heard(&mut self, rail: Rail, cycle: Cycle) {}
}

impl Observer for () {}

/// A module's place in its node. Displays as its scope in waves: `adapter_b.tx_control`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// The CPU.
    Cpu,
    /// The IO adapter.
    IoAdapter,
    /// The system controller.
    SystemController,
    /// The memory.
    Memory,
    /// An adapter's host interface control.
    HostInterface(Rail),
    /// An adapter's transmission control.
    TxControl(Rail),
    /// An adapter's network interface control.
    NetInterface(Rail),
    /// An adapter's receive control.
    RxControl(Rail),
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rail, name) = match *self {
            Self::Cpu => return f.write_str("cpu"),
            Self::IoAdapter => return f.write_str("io_adapter"),
            Self::SystemController => return f.write_str("system_controller"),
            Self::Memory => return f.write_str("memory"),
            Self::HostInterface(rail) => (rail, "host_interface"),
            Self::TxControl(rail) => (rail, "tx_control"),
            Self::NetInterface(rail) => (rail, "net_interface"),
            Self::RxControl(rail) => (rail, "rx_control"),
        };
        write!(f, "adapter_{}.{name}", rail.lowercase())
    }
}

/// Sees every signal of every module in one cycle, always in the same order.
pub trait Probe {
    /// One module, with the inputs that the next edge samples.
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>);
}
