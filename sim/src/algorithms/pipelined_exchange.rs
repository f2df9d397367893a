//! The second embodiment (FIG. 9): the root scatters a block to each node in every round, and each
//! passes its block to all others one round behind.

use super::{Algorithm, Builder, Kind};

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "pipelined-exchange",
    kind: Kind::Pipelined,
    blocks: |nodes, _, rounds| (nodes - 1) * rounds + 1,
    build,
};

pub(super) fn build(schedule: &mut Builder) {
    let (nodes, rails, rounds) = (schedule.nodes, schedule.rails, schedule.rounds);
    // The patent's table of rails is (dst − src − 1) mod N. Lanes past the last rail take more steps.
    let steps_per_round = (nodes - 1).div_ceil(rails);
    let send = |schedule: &mut Builder, round: usize, src: usize, dst: usize, block: usize| {
        let lane = (dst + nodes - src - 1) % nodes;
        schedule.send(round * steps_per_round + lane / rails, src, dst, lane % rails, block);
    };
    for block in schedule.pipeline(steps_per_round, 1) {
        let (relay, round) = (1 + block / rounds, block % rounds);
        if relay == nodes {
            (1..nodes).for_each(|dst| send(schedule, rounds, 0, dst, block));
        } else {
            send(schedule, round, 0, relay, block);
            (1..nodes)
                .filter(|&dst| dst != relay)
                .for_each(|dst| send(schedule, round + 1, relay, dst, block));
        }
    }
}
