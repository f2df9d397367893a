//! Puts transfers on rails so that no port is used twice: edge colouring, by König's theorem.

use super::Transfer;
use railcast_hw::{MAX_RAILS, NodeId, Rail};
use std::collections::HashMap;

const FREE: u32 = u32::MAX;

/// A colour below `colours` for each (sender, receiver) edge, such that no sender and no
/// receiver has one twice. None may have more than `colours` edges.
pub(crate) fn colour(edges: &[(usize, usize)], colours: usize) -> Vec<u8> {
    let ends = edges.iter().map(|&(src, dst)| src.max(dst) + 1).max().unwrap_or(0);
    let (mut sending, mut receiving) =
        (vec![[FREE; MAX_RAILS]; ends], vec![[FREE; MAX_RAILS]; ends]);
    let mut colour = vec![0; edges.len()];
    let mut path = Vec::new();
    for (edge, &(src, dst)) in edges.iter().enumerate() {
        let free = |ports: &[u32]| {
            ports[..colours]
                .iter()
                .position(|&edge| edge == FREE)
                .expect("the degree fits the colours")
        };
        let (a, b) = (free(&sending[src]), free(&receiving[dst]));
        // Frees colour `a` at the receiver, by swapping `a` and `b` along the path from it.
        let mut link = receiving[dst][a];
        while link != FREE {
            let ((s, d), own) = (edges[link as usize], usize::from(colour[link as usize]));
            path.push((link as usize, a + b - own));
            (sending[s][own], receiving[d][own]) = (FREE, FREE);
            link = if own == a { sending[s][b] } else { receiving[d][a] };
        }
        for (link, new) in path.drain(..).chain([(edge, a)]) {
            let (s, d) = edges[link];
            (colour[link], sending[s][new], receiving[d][new]) =
                (new as u8, link as u32, link as u32);
        }
    }
    colour
}

/// Colours pairs of nodes. One with more than `rails` edges counts as several nodes, so that the
/// collisions which must happen are spread evenly. Returns whether there are none.
fn colour_pairs(pairs: &[(NodeId, NodeId)], rails: usize) -> (Vec<u8>, bool) {
    let (mut degrees, mut parts) = (HashMap::new(), HashMap::new());
    let mut part = |end: (bool, NodeId)| {
        let degree: &mut usize = degrees.entry(end).or_default();
        *degree += 1;
        let next = parts.len();
        *parts.entry((end, (*degree - 1) / rails)).or_insert(next)
    };
    let edges: Vec<_> =
        pairs.iter().map(|&(src, dst)| (part((false, src)), part((true, dst)))).collect();
    (colour(&edges, rails), parts.len() == degrees.len())
}

/// Colours one edge for each distinct key, and gives each transfer its key's colour.
fn colour_by<K: std::hash::Hash + Eq>(
    transfers: &mut [Transfer],
    keys: impl Iterator<Item = K>,
    rails: usize,
) -> bool {
    let (mut edges, mut pairs) = (HashMap::new(), Vec::new());
    let mut edge = |(transfer, key): (&Transfer, K)| {
        *edges.entry((transfer.src, transfer.dst, key)).or_insert_with(|| {
            pairs.push((transfer.src, transfer.dst));
            pairs.len() - 1
        })
    };
    let edge_of: Vec<_> = transfers.iter().zip(keys).map(&mut edge).collect();
    let (colours, is_clean) = colour_pairs(&pairs, rails);
    transfers
        .iter_mut()
        .zip(edge_of)
        .for_each(|(transfer, edge)| transfer.rail = Rail(colours[edge]));
    is_clean
}

/// Gives every transfer a rail. Since steps are no barriers, it first tries to let each port keep
/// one partner throughout. Failing that, it keeps each step free of collisions where it can.
pub(super) fn assign(transfers: &mut [Transfer], rails: usize) {
    let mut repeats = Vec::with_capacity(transfers.len());
    for step in transfers.chunk_by(|a, b| a.step == b.step) {
        let mut seen = HashMap::new();
        repeats.extend(step.iter().map(|transfer| {
            *seen.entry((transfer.src, transfer.dst)).and_modify(|count| *count += 1).or_insert(0)
        }));
    }
    if colour_by(transfers, repeats.iter().map(|repeat: &usize| repeat % rails), rails) {
        return;
    }
    let mut repeats = &repeats[..];
    for step in transfers.chunk_by_mut(|a, b| a.step == b.step) {
        let own = repeats.split_off(..step.len()).unwrap_or_default();
        if !colour_by(step, own.iter().map(|repeat| repeat % rails), rails) {
            colour_by(step, std::iter::repeat(()), rails);
        }
    }
}

/// Gives a rail to each transfer of one step that is not `given` one, keeping clear of those that are.
pub(super) fn complete(step: &mut [Transfer], given: &[bool], rails: usize) {
    let ports =
        |transfer: &Transfer, rail: Rail| [(false, transfer.src, rail), (true, transfer.dst, rail)];
    let mut loads = HashMap::<_, u32>::new();
    let mut order: Vec<_> = (0..step.len()).collect();
    order.sort_by_key(|&index| !given[index]);
    for index in order {
        let transfer = &mut step[index];
        if !given[index] {
            let load = |rail: &Rail| {
                ports(transfer, *rail).iter().filter_map(|port| loads.get(port)).sum::<u32>()
            };
            transfer.rail = Rail::first(rails).min_by_key(load).unwrap_or_default();
        }
        ports(transfer, transfer.rail)
            .into_iter()
            .for_each(|port| *loads.entry(port).or_default() += 1);
    }
}
