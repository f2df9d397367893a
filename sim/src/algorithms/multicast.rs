//! The hardware alternative: the root sends a stripe on each rail, and the crossbar copies it to all.

use super::builder::EVERYONE;
use super::{Algorithm, Builder, Kind};

pub(super) static ALGORITHM: Algorithm =
    Algorithm { name: "multicast", kind: Kind::Hardware, blocks: |_, rails, _| rails, build };

fn build(schedule: &mut Builder) {
    (0..schedule.rails).for_each(|rail| schedule.send(0, 0, EVERYONE, rail, rail));
}
