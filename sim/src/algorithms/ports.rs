//! Grows a tree from the ports that ranks lend to a stream, for `trees` and `rotation`.

use super::builder::Rank;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Who owns a transmit port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    /// Whichever rank stands at this level of the stream's class: the level, and the port's number.
    Level(usize, usize),
    /// This rank.
    Rank(Rank),
}

/// How many of its ports each rank lends to `stream`, when those of the `count` ranks from
/// `first` on are dealt out to the streams in equal runs.
pub(super) fn lent(
    nodes: usize,
    first: Rank,
    count: usize,
    rails: usize,
    stream: usize,
) -> Vec<usize> {
    let mut ports = vec![0; nodes];
    (stream * count..(stream + 1) * count).for_each(|port| ports[first + port / rails] += 1);
    ports
}

/// Hangs each outsider on the free port that gets a block soonest, those that bring the most
/// ports first. Returns each link's age in steps, its sender and its receiver.
pub(super) fn attach(
    free: Vec<(usize, Owner)>,
    mut outsiders: Vec<Rank>,
    ports: &[usize],
) -> Vec<(usize, Owner, Rank)> {
    let mut free: BinaryHeap<_> = free.into_iter().map(Reverse).collect();
    outsiders.sort_by_key(|&rank| Reverse(ports[rank]));
    let hang = |rank: Rank| {
        let Reverse((age, owner)) = free.pop().expect("a stream has a port for each receiver");
        free.extend(std::iter::repeat_n(Reverse((age + 1, Owner::Rank(rank))), ports[rank]));
        (age, owner, rank)
    };
    outsiders.into_iter().map(hang).collect()
}
