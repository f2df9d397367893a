//! The fast order of evaluation, for stock modules that nothing watches.
//!
//! It clocks the same modules through the same ports as their plain parents do, and gives the same
//! trace. It only leaves out edges at which a module has no work, and takes the others in an order
//! that suits the host. It lives in another crate than the modules, so it can see nothing private.
//! Each file starts with the reason why its order changes nothing.

mod adapters;
pub(crate) mod crossbar;
mod line;
pub(crate) mod node;
