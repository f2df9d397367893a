//! The third embodiment (FIG. 10): `exchange` among k + 1 leaders, then inside each group.

use super::{Algorithm, Builder, Kind};

pub(super) static ALGORITHM: Algorithm = Algorithm {
    name: "grouped-exchange",
    kind: Kind::Fixed,
    blocks: |_, rails, _| rails + 1,
    build,
};

fn build(schedule: &mut Builder) {
    spread(schedule, 0, 0, schedule.nodes);
}

/// Broadcasts from `first` to the `count` ranks that start with it. A group smaller than k + 1
/// spreads the same blocks over fewer relays.
fn spread(schedule: &mut Builder, step: usize, first: usize, count: usize) {
    if count == 1 {
        return;
    }
    let rails = schedule.rails;
    let size = count.min(rails + 1);
    let leader = |member: usize| first + (member * count).div_ceil(size);
    let swap = |schedule: &mut Builder, src: usize, block: usize| {
        for dst in (1..size).filter(|&dst| dst != src) {
            schedule.send(step + 1, leader(src), leader(dst), (dst + size - src - 1) % size, block);
        }
    };
    swap(schedule, 0, rails);
    for block in 0..rails {
        let relay = 1 + block % (size - 1);
        schedule.send(step, first, leader(relay), block, block);
        swap(schedule, relay, block);
    }
    for member in 0..size {
        spread(schedule, step + 2, leader(member), leader(member + 1) - leader(member));
    }
}
