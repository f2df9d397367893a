//! The round-optimal one-port broadcast on a hypercube, once per rail. Each rank past a power of two
//! is the twin of a corner: one of the pair sends across, the other receives.

use super::builder::Rank;
use super::{Algorithm, Builder, Kind};
use bitvec::prelude::*;

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "cube",
    kind: Kind::Interleaved,
    blocks: |_, rails, rounds| rails * rounds,
    build,
};

/// The rounds that one rank holds.
#[derive(Clone)]
struct Held {
    rounds: BitVec,
    /// It holds all below `low`, and none from `high` on.
    low: usize,
    high: usize,
}

impl Held {
    fn add(&mut self, round: usize) {
        self.rounds.set(round, true);
        self.high = self.high.max(round + 1);
        self.low += self.rounds[self.low..].leading_ones();
    }

    fn first_lacked_by(&self, other: &Self) -> Option<usize> {
        (other.low..self.high).find(|&round| self.rounds[round] && !other.rounds[round])
    }
}

/// The steps after which all partners are the same again. Twins may swap roles in each pass.
pub(super) fn period(nodes: usize) -> u64 {
    2 * u64::from(nodes.ilog2())
}

pub(super) fn build(schedule: &mut Builder) {
    let (nodes, rails, rounds) = (schedule.nodes, schedule.rails, schedule.rounds);
    let dimensions = nodes.ilog2() as usize;
    let corners = 1 << dimensions;
    let mut held = vec![Held { rounds: bitvec![0; rounds], low: 0, high: 0 }; nodes];
    let (mut step, mut lacking) = (0, (nodes - 1) * rounds);
    while lacking > 0 {
        held[0].add(step.min(rounds - 1));
        // Of two twins, the one with the newer block sends, and the other receives.
        let roles = |corner: Rank| {
            let twin =
                if (1..=nodes - corners).contains(&corner) { corners + corner - 1 } else { corner };
            if held[twin].high > held[corner].high { (twin, corner) } else { (corner, twin) }
        };
        let mut sends = Vec::new();
        for corner in 0..corners {
            let ((out, back), across) = (roles(corner), roles(corner ^ 1 << (step % dimensions)));
            let catch_up = |src: Rank, dst: Rank| {
                held[src].first_lacked_by(&held[dst]).map(|round| (src, dst, round))
            };
            if step >= rounds - 1 + dimensions {
                sends.extend(catch_up(out, back));
            } else if let Some(newest) = held[out].high.checked_sub(1)
                && !held[across.0].rounds[newest]
                && !held[across.1].rounds[newest]
            {
                sends.push((out, across.1, newest));
            }
            sends.extend(catch_up(back, out));
        }
        for &(src, dst, round) in &sends {
            held[dst].add(round);
            (0..rails).for_each(|rail| schedule.send(step, src, dst, rail, round * rails + rail));
        }
        (step, lacking) = (step + 1, lacking - sends.len());
    }
}
