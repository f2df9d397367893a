//! k fixed trees, with block b on tree b mod k. Every port keeps one partner, so nothing collides.

use super::ports::{Owner, attach, lent};
use super::{Algorithm, Builder, Kind};
use crate::schedule::colour;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "trees",
    kind: Kind::Pipelined,
    blocks: |_, rails, rounds| rails * rounds,
    build,
};

fn build(schedule: &mut Builder) {
    let (nodes, rails) = (schedule.nodes, schedule.rails);
    let (mut edges, mut ages) = (Vec::new(), Vec::new());
    for stream in 0..rails {
        let ports = lent(nodes, 1, nodes - 1, rails, stream);
        for (age, owner, dst) in attach(vec![(0, Owner::Rank(0))], (1..nodes).collect(), &ports) {
            let Owner::Rank(src) = owner else { unreachable!("a fixed tree has no levels") };
            edges.push((src, dst));
            ages.push(age);
        }
    }
    let colours = colour(&edges, rails);
    for block in schedule.pipeline(1, rails) {
        for edge in (block % rails * (nodes - 1)..).take(nodes - 1) {
            let (src, dst) = edges[edge];
            schedule.send(block / rails + ages[edge], src, dst, colours[edge].into(), block);
        }
    }
}
