//! Waveforms of railcast's modules: dumps, GTKWave layouts, text, stimulus, test vectors and
//! comparison.
//!
//! A simulation describes its [`Variable`]s once and then feeds their changes to a [`Sink`]: a
//! [`Dump`] on disk, a [`Trace`] in memory, or [`Vectors`] for an RTL testbench.

pub mod diff;
mod dump;
mod explain;
mod layout;
pub mod owned;
mod recorder;
pub mod stimulus;
mod text;
mod trace;
mod vectors;

pub use dump::{Clock, Dump};
pub use explain::explain;
pub use recorder::Recorder;
pub use trace::Trace;
pub use vectors::Vectors;

use railcast_hw::signal::Signal;
use railcast_hw::{Coverage, Cycle};
use std::io;

/// A signal of one module instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// The instance, such as `cluster.node0.cpu`.
    pub scope: String,
    /// The declaration.
    pub signal: Signal,
}

impl Variable {
    /// Every signal of the instance `scope`.
    pub fn all(scope: &str, signals: &[Signal]) -> Vec<Self> {
        signals
            .iter()
            .map(|signal| Self { scope: scope.to_owned(), signal: signal.clone() })
            .collect()
    }

    /// The full name, such as `cluster.node0.cpu.state`.
    pub fn name(&self) -> String {
        format!("{}.{}", self.scope, self.signal.name)
    }
}

/// Takes a waveform in the order of time.
pub trait Sink {
    /// Declares the variables, those of one scope side by side. A change names one by its index.
    fn begin(&mut self, variables: &[Variable]) -> io::Result<()>;
    /// Moves on to `cycle`. The first cycle gives every variable a value.
    fn advance(&mut self, cycle: Cycle) -> io::Result<()>;
    /// Gives a variable a new value, least significant word first.
    fn change(&mut self, variable: usize, value: &[u64]);
    /// Ends the waveform just before cycle `end`.
    fn finish(&mut self, end: Cycle) -> io::Result<()>;
    /// Whether it takes no more cycles, so that the source may stop sampling.
    fn is_full(&self) -> bool {
        false
    }
    /// Whether it wants to hear of cover points. The source then samples them in every cycle.
    fn takes_coverage(&self) -> bool {
        false
    }
    /// Gives it those of a recorded module, before it is finished.
    fn cover(&mut self, _coverage: Coverage) {}
}
