//! The first embodiment (FIG. 5 to 8): the root scatters parts, and the others swap them while it
//! sends the last. It is one round of the second embodiment.

use super::pipelined_exchange::build;
use super::{Algorithm, Kind};

pub(super) static ALGORITHM: Algorithm =
    Algorithm { name: "exchange", kind: Kind::Fixed, blocks: |nodes, _, _| nodes, build };
