//! Two binary trees on each rail, pipelined. The inner ranks of each are leaves of the other, so
//! every port sends and receives one block in every step.

use super::{Algorithm, Builder, Kind};
use crate::schedule::colour;
use std::ops::Range;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "double-tree",
    kind: Kind::Pipelined,
    blocks: |_, rails, rounds| 2 * rails * rounds,
    build,
};

/// Appends the edges of an in-order tree over `places`, parents first. Odd places are its leaves.
fn grow(parent: usize, places: Range<usize>, edges: &mut Vec<(usize, usize)>) {
    if let Some(top) = places.clone().max_by_key(|place| place.trailing_zeros()) {
        edges.push((parent, top));
        grow(top, places.start..top, edges);
        grow(top, top + 1..places.end, edges);
    }
}

fn build(schedule: &mut Builder) {
    let (nodes, rails) = (schedule.nodes, schedule.rails);
    let mut edges = Vec::new();
    grow(0, 1..nodes, &mut edges);
    let shifted = |place: usize| if place == 0 { 0 } else { place % (nodes - 1) + 1 };
    edges.extend(edges.clone().into_iter().map(|(src, dst)| (shifted(src), shifted(dst))));

    // An edge is busy in the even steps or in the odd ones, and no rank has two of a kind.
    let (mut held_from, mut steps) = (vec![0; nodes], Vec::new());
    for (&(src, dst), parity) in edges.iter().zip(colour(&edges, 2)) {
        let first = held_from[src] + (held_from[src] + usize::from(parity)) % 2;
        held_from[dst] = first + 1;
        steps.push(first);
    }
    for block in schedule.pipeline(2, 2 * rails) {
        let (round, tree) = (block / rails / 2, block / rails % 2);
        for edge in (tree * (nodes - 1)..).take(nodes - 1) {
            let (src, dst) = edges[edge];
            schedule.send(steps[edge] + 2 * round, src, dst, block % rails, block);
        }
    }
}
