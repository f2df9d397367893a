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
    let (nodes, rails, rounds) = (schedule.nodes, schedule.rails, schedule.rounds);
    let (mut edges, mut links) = (Vec::new(), Vec::new());
    for stream in 0..rails {
        let ports = lent(nodes, 1, nodes - 1, rails, stream);
        for (age, owner, dst) in attach(vec![(0, Owner::Rank(0))], (1..nodes).collect(), &ports) {
            let Owner::Rank(src) = owner else { unreachable!("a fixed tree has no levels") };
            edges.push((src, dst));
            links.push((stream, age));
        }
    }
    let colours = colour(&edges, rails);
    for round in 0..rounds {
        for ((&(src, dst), &(stream, age)), &rail) in edges.iter().zip(&links).zip(&colours) {
            schedule.send(round + age, src, dst, rail.into(), rails * round + stream);
        }
    }
}
