//! k fixed trees, with block b on tree b mod k. Every port keeps one partner, so nothing collides.

use super::builder::Rank;
use super::ports::{Owner, attach, lent};
use super::{Algorithm, Builder, Kind};
use crate::schedule::colour;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "trees",
    kind: Kind::Pipelined,
    blocks: |_, rails, rounds| rails * rounds,
    build,
};

/// One link of one tree.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub stream: usize,
    /// The steps after which it passes on a block that has left the root.
    pub age: usize,
    pub src: Rank,
    pub dst: Rank,
    pub rail: usize,
}

fn build(schedule: &mut Builder) {
    send(schedule, &grow(schedule.nodes, schedule.rails));
}

/// The trees one after the other, each with its parents first.
pub(super) fn grow(nodes: usize, rails: usize) -> Vec<Edge> {
    let mut edges = Vec::new();
    for stream in 0..rails {
        let ports = lent(nodes, 1, nodes - 1, rails, stream);
        for (age, owner, dst) in attach(vec![(0, Owner::Rank(0))], (1..nodes).collect(), &ports) {
            let Owner::Rank(src) = owner else { unreachable!("a fixed tree has no levels") };
            edges.push(Edge { stream, age, src, dst, rail: 0 });
        }
    }
    assign_rails(&mut edges, rails);
    edges
}

/// Gives each edge a rail, so that no port has two.
pub(super) fn assign_rails(edges: &mut [Edge], rails: usize) {
    let colours = colour(&Vec::from_iter(edges.iter().map(|edge| (edge.src, edge.dst))), rails);
    edges.iter_mut().zip(colours).for_each(|(edge, colour)| edge.rail = colour.into());
}

/// Sends each block along its tree. The `edges` come tree by tree.
pub(super) fn send(schedule: &mut Builder, edges: &[Edge]) {
    let (count, rails) = (schedule.nodes - 1, schedule.rails);
    for block in schedule.pipeline(1, rails) {
        for edge in &edges[block % rails * count..][..count] {
            schedule.send(block / rails + edge.age, edge.src, edge.dst, edge.rail, block);
        }
    }
}
