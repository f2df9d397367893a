//! A user's RTL as a module: built by Verilator, loaded into this process, and clocked by its ports.

mod build;
mod library;
mod module;
mod ports;

pub(crate) use build::Design;
use library::Library;
pub(crate) use module::fit;
