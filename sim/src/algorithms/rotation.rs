//! The second embodiment carried to any N: each stream has its own class of ranks, which take turns
//! at the top of its tree. It is never more than one step above the bound.

use super::builder::Rank;
use super::ports::{Owner, attach, lent};
use super::{Algorithm, Builder, Kind};
use crate::schedule::{ceil_log, colour};
use bitvec::bitvec;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "rotation",
    kind: Kind::Interleaved,
    blocks: |_, rails, rounds| rails * rounds + usize::from(rails > 1),
    build,
};

/// The sizes that all streams share.
struct Class {
    /// Ranks in a class.
    size: usize,
    /// Ranks at each level of the tree, by how many steps ago they got the newest block.
    widths: Vec<usize>,
    /// For each level, how many of its ports feed the class itself.
    inward: Vec<usize>,
}

impl Class {
    fn new(nodes: usize, rails: usize) -> Self {
        let size = (nodes - 1) / rails;
        let depth = ceil_log(rails as u64 + 1, (rails * size + 1) as u64) as usize;
        let mut widths: Vec<usize> = Vec::new();
        for level in 0..depth {
            widths.push(
                (rails + 1)
                    .pow(level as u32)
                    .min((size - widths.iter().sum::<usize>()) / (depth - level)),
            );
        }
        let inward = (0..depth)
            .map(|level| widths.get(level + 1).unwrap_or(&size) - widths[level])
            .collect();
        Self { size, widths, inward }
    }
}

struct Stream {
    levels: Vec<Vec<Rank>>,
    /// The links to the ranks outside the class.
    outward: Vec<(usize, Owner, Rank)>,
}

impl Stream {
    fn new(class: &Class, nodes: usize, rails: usize, stream: usize) -> Self {
        let members = 1 + stream * class.size..1 + (stream + 1) * class.size;
        let mut unplaced = members.clone();
        let levels =
            class.widths.iter().map(|&width| unplaced.by_ref().take(width).collect()).collect();
        let spare_ports = |level: usize| {
            (class.inward[level]..rails * class.widths[level])
                .map(move |port| (level + 1, Owner::Level(level, port)))
        };
        let free = if class.size == 0 {
            vec![(0, Owner::Rank(0))]
        } else {
            (0..class.widths.len()).flat_map(spare_ports).collect()
        };
        let classless = (nodes - 1) % rails;
        let outsiders = (1..nodes).filter(|rank| !members.contains(rank)).collect();
        Self {
            levels,
            outward: attach(
                free,
                outsiders,
                &lent(nodes, nodes - classless, classless, rails, stream),
            ),
        }
    }

    /// This step's links as (age, sender, receiver). Then the oldest level rejoins at the top.
    fn turn(&mut self, class: &Class) -> Vec<(usize, Rank, Rank)> {
        let levels = &self.levels;
        let rank = |owner| match owner {
            Owner::Level(level, port) => levels[level][port % levels[level].len()],
            Owner::Rank(rank) => rank,
        };
        let mut links: Vec<_> =
            self.outward.iter().map(|&(age, owner, dst)| (age, rank(owner), dst)).collect();
        let Some((oldest, younger)) = levels.split_last() else { return links };
        let mut oldest = oldest.iter().copied();
        let mut next = vec![oldest.by_ref().take(1).collect::<Vec<_>>()];
        links.push((0, 0, next[0][0]));
        for (level, members) in levels.iter().enumerate() {
            let is_oldest = level == younger.len();
            let targets = if is_oldest {
                younger.concat()
            } else {
                oldest.by_ref().take(class.inward[level]).collect()
            };
            links.extend(
                targets
                    .iter()
                    .enumerate()
                    .map(|(port, &dst)| (level + 1, rank(Owner::Level(level, port)), dst)),
            );
            next.extend((!is_oldest).then(|| [&members[..], &targets].concat()));
        }
        self.levels = next;
        links
    }
}

/// The steps after which all ranks stand where they stood. Each comes round within the levels.
pub(super) fn period(nodes: usize, rails: usize) -> u64 {
    let levels = Class::new(nodes, rails).widths.len() as u64;
    (1..).find(|steps| (1..=levels).all(|turn| steps % turn == 0)).expect("their product is one")
}

fn build(schedule: &mut Builder) {
    let (nodes, rails, blocks) = (schedule.nodes, schedule.rails, schedule.blocks);
    if rails == 1 {
        return super::cube::build(schedule);
    }
    let class = Class::new(nodes, rails);
    let mut streams: Vec<_> =
        (0..rails).map(|stream| Stream::new(&class, nodes, rails, stream)).collect();
    let mut held = bitvec![0; nodes * blocks];
    let (mut step, mut lacking) = (0, (nodes - 1) * blocks);
    while lacking > 0 {
        let (mut edges, mut sent) = (Vec::new(), Vec::new());
        for (index, stream) in streams.iter_mut().enumerate() {
            for (age, src, dst) in stream.turn(&class).into_iter().filter(|link| link.0 <= step) {
                let block = (rails * (step - age) + index).min(blocks - 1);
                if !held.replace(block * nodes + dst, true) {
                    edges.push((src, dst));
                    sent.push(block);
                }
            }
        }
        for ((&(src, dst), &block), rail) in edges.iter().zip(&sent).zip(colour(&edges, rails)) {
            schedule.send(step, src, dst, rail.into(), block);
        }
        (step, lacking) = (step + 1, lacking - sent.len());
    }
}
