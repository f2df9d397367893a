//! The first prior art (FIG. 11 and 12): the root sends the whole message to each node, one rail each.

use super::{Algorithm, Builder, Kind};

pub(super) static ALGORITHM: Algorithm =
    Algorithm { name: "direct", kind: Kind::Fixed, blocks: |_, _, _| 1, build };

fn build(schedule: &mut Builder) {
    let rails = schedule.rails;
    for dst in 1..schedule.nodes {
        schedule.send((dst - 1) / rails, 0, dst, (dst - 1) % rails, 0);
    }
}
