//! A pipeline through all ranks on each rail, like NCCL's ring.

use super::{Algorithm, Builder, Kind};

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "chain",
    kind: Kind::Pipelined,
    blocks: |_, rails, rounds| rails * rounds,
    build,
};

fn build(schedule: &mut Builder) {
    let rails = schedule.rails;
    for block in schedule.pipeline(1, rails) {
        (1..schedule.nodes).for_each(|dst| {
            schedule.send(block / rails + dst - 1, dst - 1, dst, block % rails, block)
        });
    }
}
