//! The second prior art (FIG. 13 and 14): the holders double in each step, striping over all rails.

use super::{Algorithm, Builder, Kind};
use crate::schedule::ceil_log;

pub(super) static ALGORITHM: Algorithm =
    Algorithm { name: "striped-binomial", kind: Kind::Fixed, blocks: |_, rails, _| rails, build };

fn build(schedule: &mut Builder) {
    let nodes = schedule.nodes;
    for (step, level) in (0..ceil_log(2, nodes as u64)).rev().enumerate() {
        let reach = 1 << level;
        for src in (0..nodes - reach).step_by(2 * reach) {
            (0..schedule.rails).for_each(|rail| schedule.send(step, src, src + reach, rail, rail));
        }
    }
}
