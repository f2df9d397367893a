//! A cycle-level, RTL-style model of broadcast on a cluster whose nodes have several network
//! adapters, with one crossbar or a leaf-spine fabric on each rail.
//!
//! Real bytes cross real modules, clock by clock, and every node's memory is checked at the end.
//!
//! ```
//! use railcast::Scenario;
//!
//! let scenario = Scenario::with("nodes=16 bytes=256KiB algorithm=trees")?;
//! let report = railcast::run(&scenario)?;
//! assert!(report.verified);
//! assert!(report.cycles > Some(report.wire_bound_cycles));
//! println!("{report}");
//! # Ok::<(), railcast::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | record waves or a capture, or run the monitors | [`Simulation::run`] with [`Options`] |
//! | run your own schedule or firmware | [`Simulation::with_schedule`], [`Simulation::with_firmware`] |
//! | put your own module in the place of one | [`Simulation::replace`], [`Simulation::replace_with_rtl`] |
//! | see a schedule without running it | [`Plan`] |
//! | run many scenarios | [`compare`], [`sweep`] |
//! | load one crossbar or fabric | [`traffic`] |
//! | draw pictures | [`plot`] |
//! | clock single modules, or handle dumps | [`hw`], [`waves`] |

pub mod algorithms;
mod batch;
mod cluster;
pub mod compare;
mod cost;
mod error;
mod fast;
mod firmware;
mod footprint;
mod input;
mod journal;
mod kernel;
mod limits;
mod plan;
pub mod plot;
mod records;
pub mod report;
mod rtl;
pub mod scenario;
pub mod schedule;
mod simulation;
pub mod sweep;
pub mod traffic;
mod units;

pub use batch::Batch;
pub use error::{Error, Result};
pub use input::{is_stdin, read_text};
pub use journal::{Arrival, Departure};
pub use limits::Limits;
pub use plan::Plan;
pub use railcast_hw as hw;
pub use railcast_hw::frame::Descriptor;
pub use railcast_hw::node::{Firmware, Host};
pub use railcast_hw::{Cycle, NodeId, Rail};
pub use railcast_waves as waves;
pub use report::Report;
pub use scenario::Scenario;
pub use simulation::{Check, Instance, LinkEvent, Options, Outcome, Simulation, Waves, is_capture};

/// Runs `scenario` with the default options. A broadcast that fails is an `Ok` whose report says why.
pub fn run(scenario: &Scenario) -> Result<Report> {
    let options = Options { forget_frames: true, ..Options::default() };
    Ok(Simulation::new(scenario)?.run(options)?.report)
}
