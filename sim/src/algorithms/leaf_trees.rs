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
    let (mut incoming, mut outgoing) =
        (vec![Vec::new(); leaves.len()], vec![Vec::new(); leaves.len()]);
    for edge in &outer {
        incoming[edge.dst].push(edge.rail);
        outgoing[edge.src].push(*edge);
    }
    let inside =
        |leaf: usize| Inside::new(leaves[leaf].len(), &incoming[leaf], &outgoing[leaf], rails);
    let inner = Vec::from_iter((0..leaves.len()).map(inside));

    let mut edges = Vec::new();
    for stream in 0..rails {
        // Each leaf that the stream reaches, with its age there.
        let mut reached = vec![(0, 0)];
        while let Some((leaf, age)) = reached.pop() {
            let ranks = &leaves[leaf];
            for edge in inner[leaf].edges.iter().filter(|edge| edge.stream == stream) {
                let dst = ranks.get(edge.dst).copied().unwrap_or_else(|| {
                    let outer = outgoing[leaf].iter().find(|outer| outer.rail == edge.rail);
                    let next = outer.expect("each edge that leaves has its leaf").dst;
                    reached.push((next, age + edge.age + 1));
                    leaves[next][inner[next].entry(stream)]
                });
                edges.push(Edge { age: age + edge.age, src: ranks[edge.src], dst, ..*edge });
            }
        }
    }
    trees::send(schedule, &edges);
}

/// The trees within one leaf. An edge that leaves goes to the node past the last.
struct Inside {
    edges: Vec<Edge>,
    /// The stream that enters at the second node, which saves it a hop on its way to other leaves.
    express: Option<usize>,
}

impl Inside {
    /// `incoming` has each stream's rail, unless this is the root's leaf.
    fn new(nodes: usize, incoming: &[usize], outgoing: &[Edge], rails: usize) -> Self {
        let leaving = |stream: usize| outgoing.iter().filter(|edge| edge.stream == stream).count();
        // Only where one stream has all outgoing edges may they trade rails, as that will need.
        let express =
            (0..incoming.len()).find(|&stream| leaving(stream) == rails && rails > 1 && nodes > 2);
        let mut own = Self { edges: Vec::new(), express };
        let (mut streams, mut dealt) = (Vec::from_iter(0..rails), 0);
        streams.sort_by_key(|&stream| Reverse(leaving(stream)));
        for (place, &stream) in streams.iter().enumerate() {
            // The first node has a port for each stream. The others lend the rest in turn.
            let first = match (place, express) {
                _ if nodes == 1 => leaving(stream),
                (0, Some(_)) => 0,
                (1, Some(_)) => 2,
                _ => 1,
            };
            let (mut ports, lent) = (vec![0; nodes + 1], nodes - 1 + leaving(stream) - first);
            (dealt..dealt + lent).for_each(|port| ports[1 + port / rails] += 1);
            (ports[0], dealt) = (first, dealt + lent);
            own.grow(stream, &ports, leaving(stream));
        }
        own.edges.sort_by_key(|edge| edge.stream);
        own.match_rails(nodes, incoming, outgoing, rails);
        own
    }

    fn entry(&self, stream: usize) -> Rank {
        usize::from(self.express == Some(stream))
    }

    /// Adds the tree of `stream`, from the `ports` of each node, with so many edges `leaving`.
    fn grow(&mut self, stream: usize, ports: &[usize], mut leaving: usize) {
        let (outside, entry) = (ports.len() - 1, self.entry(stream));
        let mut waiting = Vec::from_iter((0..outside).filter(|&node| node != entry));
        waiting.sort_by_key(|&node| Reverse(ports[node]));
        let mut waiting = waiting.into_iter().peekable();
        let mut free = VecDeque::from(vec![(0, entry); ports[entry]]);
        while let Some((age, src)) = free.pop_front() {
            // Edges that leave go first, for whole leaves wait on them, but the tree must go on.
            let is_last_chance = free.is_empty() && waiting.peek().is_some();
            let dst = waiting.next_if(|_| leaving == 0 || is_last_chance).unwrap_or(outside);
            leaving -= usize::from(dst == outside);
            free.extend(std::iter::repeat_n((age + 1, dst), ports[dst]));
            self.edges.push(Edge { stream, age, src, dst, rail: 0 });
        }
    }

    /// Gives the edges their rails, and renames those to suit the edges among the leaves.
    fn match_rails(&mut self, nodes: usize, incoming: &[usize], outgoing: &[Edge], rails: usize) {
        // The express stream's rail is the one that the first node has free, and the second has
        // not. So the edge that brings it to the first counts as one to the second.
        let mut counted =
            Vec::from_iter(self.edges.iter().map(|edge| Edge { dst: edge.dst.max(1), ..*edge }));
        trees::assign_rails(&mut counted, rails);
        let mut renamed = vec![None; rails];
        for (own, outer) in counted.iter().filter(|edge| edge.dst == nodes).zip(outgoing) {
            renamed[own.rail] = Some(outer.rail);
        }
        let mut unused = (0..rails).filter(|&rail| outgoing.iter().all(|edge| edge.rail != rail));
        let mut renamed =
            Vec::from_iter(renamed.into_iter().filter_map(|rail| rail.or_else(|| unused.next())));
        if let Some(back) = self.edges.iter().position(|edge| edge.dst == 0) {
            let Edge { stream, rail, .. } = counted[back];
            let other = renamed.iter().position(|&other| other == incoming[stream]);
            renamed.swap(rail, other.expect("every rail has a name"));
        }
        self.edges
            .iter_mut()
            .zip(counted)
            .for_each(|(edge, counted)| edge.rail = renamed[counted.rail]);
    }
}
