//! A user's RTL as a module: built by Verilator, loaded, and clocked by its ports.

mod build;
mod cache;
mod library;
mod module;
mod ports;

pub(crate) use build::Design;
use library::Library;
pub(crate) use module::fit;
