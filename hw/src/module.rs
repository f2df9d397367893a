//! The module contract.

use crate::Cycle;
use crate::signal::Signals;

/// What [`Module::wake_at`] returns for "at the next edge": any cycle that has passed means that.
pub const NOW: Option<Cycle> = Some(0);

/// A clocked circuit.
///
/// A parent first samples [`outputs`](Self::outputs) of every child, then calls
/// [`clock`](Self::clock) on each, so the order of the children cannot matter. A wide output is
/// borrowed, and its reader is then clocked before its owner.
pub trait Module {
    /// The input ports.
    type In<'a>: Signals;
    /// The output ports.
    type Out<'a>: Signals
    where
        Self: 'a;

    /// What the module drives during this cycle. A function of its registers alone.
    fn outputs(&self) -> Self::Out<'_>;

    /// The rising edge that ends cycle `now`: takes the sampled inputs and updates the registers.
    fn clock(&mut self, now: Cycle, inputs: Self::In<'_>);

    /// The next cycle in which it has work if no input comes. Until then its outputs hold.
    fn wake_at(&self) -> Option<Cycle> {
        NOW
    }

    /// The registers that waves show beside the ports.
    fn registers(&self) -> impl Signals {}

    /// The constants that it was built with, as Verilog parameters.
    fn parameters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
}
