//! The circuits of railcast, their signal declarations and their protocol monitors.
//!
//! Each box of the patent's FIG. 1 to 3 is a [`Module`]: its outputs depend on its registers
//! alone, and [`Module::clock`] is its rising edge. [`node`] holds FIG. 2, [`node::adapter`]
//! FIG. 3, and [`frame`] FIG. 4.

mod beat;
mod config;
mod cover;
pub mod crossbar;
mod declare;
mod domains;
mod fabric;
pub mod frame;
mod halves;
mod ids;
pub mod link;
mod load;
mod module;
pub mod monitor;
pub mod node;
mod parent;
pub mod primitives;
pub mod signal;
mod width;

pub use beat::Beat;
pub use config::{Completions, Config, ONE_WORD_PER_CYCLE, Policy, Queues, SwitchConfig};
pub use cover::Coverage;
pub use fabric::{Fabric, Position, Routing, SwitchId, Uplink};
pub use halves::Halves;
pub use ids::{Cycle, MAX_NODES, MAX_RAILS, NEVER, NodeId, Rail};
pub use module::{Module, NOW, Stages};
pub use parent::{Parts, Probe, Site, Stock, Turn};
pub use width::{Bits512, Bits1024, Wide, Width};
