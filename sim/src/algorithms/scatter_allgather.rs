//! A binomial scatter and a ring allgather on each rail. MPICH does the like for long messages, but
//! its ring also sends each node the parts that the scatter left there.

use super::{Algorithm, Builder, Kind};
use crate::schedule::ceil_log;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "scatter-allgather",
    kind: Kind::Fixed,
    blocks: |nodes, rails, _| nodes * rails,
    build,
};

fn build(schedule: &mut Builder) {
    let (nodes, rails) = (schedule.nodes, schedule.rails);
    let levels = ceil_log(2, nodes as u64) as usize;
    for block in schedule.filled_blocks() {
        let (owner, rail) = (block / rails, block % rails);
        let ancestor = |level: usize| owner >> level << level;
        for level in (0..levels).filter(|level| owner >> level & 1 == 1) {
            schedule.send(levels - 1 - level, ancestor(level + 1), ancestor(level), rail, block);
        }
        // The ring skips the ranks that the scatter came through.
        for hop in 1..nodes {
            let (src, dst) = ((owner + hop - 1) % nodes, (owner + hop) % nodes);
            if dst != 0 && dst != ancestor(dst.trailing_zeros() as usize) {
                schedule.send(levels + hop - 1, src, dst, rail, block);
            }
        }
    }
}
