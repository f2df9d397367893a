//! `trees` among the leaves, and again inside each. A leaf sends and receives at most one flow on
//! each rail, so neither the number of spines nor the routing matters.

use super::builder::Rank;
use super::trees::{self, Edge};
use super::{Algorithm, Builder, Kind};
use std::cmp::Reverse;
use std::collections::VecDeque;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "leaf-trees",
    kind: Kind::Pipelined,
    blocks: |_, rails, rounds| rails * rounds,
    build,
};

fn build(schedule: &mut Builder) {
    let (leaves, rails) = (schedule.leaves(), schedule.rails);
    if leaves.len() == 1 {
        return trees::send(schedule, &trees::grow(schedule.nodes, rails));
    }
    let outer = trees::grow(leaves.len(), rails);
    let mut outgoing = vec![Vec::new(); leaves.len()];
    outer.iter().for_each(|edge| outgoing[edge.src].push(*edge));
    let inner = Vec::from_iter(
        leaves.iter().zip(&outgoing).map(|(leaf, out)| inside(leaf.len(), out, rails)),
    );

    let mut edges = Vec::new();
    for stream in 0..rails {
        // Each leaf that the stream reaches, with its age there.
        let mut reached = vec![(0, 0)];
        while let Some((leaf, age)) = reached.pop() {
            let ranks = &leaves[leaf];
            let mut onward = outgoing[leaf].iter().filter(|edge| edge.stream == stream);
            for edge in inner[leaf].iter().filter(|edge| edge.stream == stream) {
                let dst = ranks.get(edge.dst).copied().unwrap_or_else(|| {
                    let next = onward.next().expect("each edge that leaves has its leaf").dst;
                    reached.push((next, age + edge.age + 1));
                    leaves[next][0]
                });
                edges.push(Edge { age: age + edge.age, src: ranks[edge.src], dst, ..*edge });
            }
        }
    }
    trees::send(schedule, &edges);
}

/// The trees from the first of a leaf's `nodes` to the others. Each `outgoing` edge is one more, to
/// the node past the last, in the same order and on the same rail.
fn inside(nodes: usize, outgoing: &[Edge], rails: usize) -> Vec<Edge> {
    let (mut edges, mut dealt) = (Vec::new(), 0);
    for stream in 0..rails {
        let mut leaving = outgoing.iter().filter(|edge| edge.stream == stream).count();
        // The first node feeds one edge, unless it is alone. The others lend the rest in turn.
        let own = if nodes == 1 { leaving } else { 1 };
        let (mut ports, lent) = (vec![0; nodes + 1], nodes - 1 + leaving - own);
        (dealt..dealt + lent).for_each(|port| ports[1 + port / rails] += 1);
        dealt += lent;

        let mut waiting = Vec::from_iter(1..nodes);
        waiting.sort_by_key(|&node| Reverse(ports[node]));
        let mut waiting = waiting.into_iter().peekable();
        let mut free = VecDeque::<(usize, Rank)>::from(vec![(0, 0); own]);
        while let Some((age, src)) = free.pop_front() {
            // Edges that leave go first, for whole leaves wait on them, but the tree must go on.
            let is_last_chance = free.is_empty() && waiting.peek().is_some();
            let dst = waiting.next_if(|_| leaving == 0 || is_last_chance).unwrap_or(nodes);
            leaving -= usize::from(dst == nodes);
            free.extend(std::iter::repeat_n((age + 1, dst), ports[dst]));
            edges.push(Edge { stream, age, src, dst, rail: 0 });
        }
    }

    trees::assign_rails(&mut edges, rails);
    let mut renamed = vec![None; rails];
    for (own, outer) in edges.iter().filter(|edge| edge.dst == nodes).zip(outgoing) {
        renamed[own.rail] = Some(outer.rail);
    }
    let mut unused = (0..rails).filter(|&rail| outgoing.iter().all(|edge| edge.rail != rail));
    let renamed =
        Vec::from_iter(renamed.into_iter().filter_map(|rail| rail.or_else(|| unused.next())));
    edges.iter_mut().for_each(|edge| edge.rail = renamed[edge.rail]);
    edges
}
