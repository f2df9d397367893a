//! A binomial tree of radix k + 1 with the whole message, as MPI libraries use for short ones.

use super::{Algorithm, Builder, Kind};

pub(super) static ALGORITHM: Algorithm =
    Algorithm { name: "binomial", kind: Kind::Fixed, blocks: |_, _, _| 1, build };

fn build(schedule: &mut Builder) {
    let (mut step, mut holders) = (0, 1);
    while holders < schedule.nodes {
        // Holders take turns, so a step that is not full uses few rails of each.
        for dst in holders..schedule.nodes.min(holders * (schedule.rails + 1)) {
            schedule.send(step, dst % holders, dst, dst / holders - 1, 0);
        }
        (step, holders) = (step + 1, holders * (schedule.rails + 1));
    }
}
