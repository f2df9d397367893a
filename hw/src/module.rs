//! The module contract.

use crate::primitives::Mark;
use crate::signal::Signals;
use crate::{Config, Coverage, Cycle};

/// What [`Module::wake_at`] returns for "at the next edge": any cycle that has passed means that.
pub const NOW: Option<Cycle> = Some(0);

/// A clocked circuit.
///
/// A parent first samples [`outputs`](Self::outputs) of every child, then calls
/// [`clock`](Self::clock) on each, so the order of the children cannot matter. Only those two
/// methods are required.
pub trait Module {
    /// The input ports.
    type In<'a>: Signals;
    /// The output ports.
    type Out<'a>: Signals
    where
        Self: 'a;

    /// The registers that a frame passes in it.
    const STAGES: Stages = Stages::NONE;

    /// What the module drives during this cycle. A function of its registers alone.
    fn outputs(&self) -> Self::Out<'_>;

    /// The rising edge that ends cycle `now`: takes the sampled inputs and updates the registers.
    fn clock(&mut self, now: Cycle, inputs: Self::In<'_>);

    /// The next cycle in which it has work if no input comes. Until then its outputs hold.
    fn wake_at(&self) -> Option<Cycle> {
        NOW
    }

    /// Whether `inputs` give it work before its [`wake_at`](Self::wake_at): its clock enable.
    fn reacts_to(&self, _inputs: &Self::In<'_>) -> bool {
        true
    }

    /// The inputs that are tied to constants, such as its node's number. It gets them when it is
    /// built, and RTL on ports, so that one netlist serves every instance.
    fn straps(&self) -> impl Signals {}

    /// Gives those straps that may change in a run, as a leaf's routes do, their values in cycle
    /// `now`. It only serves waves and RTL: [`clock`](Self::clock) knows the time.
    fn update_straps(&mut self, _now: Cycle) {}

    /// Names its cover points, and says which of them the next edge hits.
    fn cover(&self, _inputs: &Self::In<'_>, _cover: &mut Coverage) {}

    /// Why it has stopped for good, and at which edge. That ends a run in which it
    /// stands for a stock module.
    fn failure(&self) -> Option<(Cycle, &str)> {
        None
    }

    /// Hears that the run has delivered, and may yet report a [`failure`](Self::failure).
    fn finish(&self, _end: Cycle) {}

    /// The registers that waves show beside the ports.
    fn registers(&self) -> impl Signals {}

    /// The constants that it was built with, as Verilog parameters.
    fn parameters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }

    /// How full each of its queues has been.
    fn marks(&self) -> Vec<Mark> {
        Vec::new()
    }

    /// The bytes of its RAMs and queues, before one is built.
    fn ram_bytes(_config: &Config) -> u64 {
        0
    }
}

/// Registers on a frame's way, besides the latencies that a [`Config`] sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stages {
    /// From a command's post until network interface control takes its first beat.
    pub send: Cycle,
    /// From its last beat there to the frame's verdict.
    pub flight: Cycle,
    /// From the verdict until the frame is known to be in memory.
    pub store: Cycle,
}

impl Stages {
    /// No register.
    pub const NONE: Self = Self { send: 0, flight: 0, store: 0 };

    /// Those of both.
    pub const fn plus(self, other: Self) -> Self {
        Self {
            send: self.send + other.send,
            flight: self.flight + other.flight,
            store: self.store + other.store,
        }
    }
}

/// [`NOW`] if there `is_work`.
#[inline(always)]
pub(crate) fn now_if(is_work: bool) -> Option<Cycle> {
    if is_work { NOW } else { None }
}

/// The earlier of two wake-up times.
#[inline(always)]
pub(crate) fn earlier(one: Option<Cycle>, other: Option<Cycle>) -> Option<Cycle> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        _ => one.or(other),
    }
}
