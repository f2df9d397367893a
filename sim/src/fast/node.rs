//! A node, clocked without copies of its wide wires, and without its CPU while that sleeps.

use super::adapters::{Adapters, MOST_CYCLES};
use crate::journal::Journal;
use railcast_hw::link::{End, Link};
use railcast_hw::node::Node;
use railcast_hw::node::wires::FromCore;
use railcast_hw::signal::Rails;
use railcast_hw::{Cycle, Module, NEVER, Width};
use std::ops::Range;

/// Takes the first edges of `cycles`, and returns the first that it has not taken. With
/// `until_done`, it stops as soon as the journal lacks nothing.
#[inline(never)]
pub(crate) fn run<W: Width>(
    node: &mut Node<W>,
    journal: &mut Journal,
    links: &mut [Box<Link<W>>],
    links_down: Rails,
    cycles: Range<Cycle>,
    until_done: bool,
) -> Cycle {
    let (first, mut end) = (cycles.start, cycles.end.min(cycles.start + MOST_CYCLES));
    let Node { core, adapters } = node;
    let (rails, mut monitors) = (adapters.len(), std::mem::take(&mut journal.monitors));
    let horizon = if until_done { first } else { end };
    let mut adapters = Adapters::new(adapters, links, &mut monitors, first..end, horizon);
    let mut cpu_wakes_at = core.cpu.wake_at().unwrap_or(NEVER);
    for now in first..end {
        let from_core = FromCore::sample(core);
        journal.usage.count(&from_core.controller);
        let (requests, to_adapters) = (adapters.requests, from_core.to_adapters());
        let requests = requests
            .with(adapters.clock::<true>(now, &to_adapters, &mut journal.ports))
            .with(adapters.clock::<false>(now, &to_adapters, &mut journal.ports));

        // The CPU comes last, because the system controller reads its `post` in place.
        let post = core.cpu.outputs().post;
        let wires = from_core.narrow().to_core(post, requests, &adapters.wide, rails, links_down);
        let to_cpu = wires.cpu;
        core.memory.clock(now, wires.memory);
        core.io_adapter.clock(now, wires.io_adapter);
        core.system_controller.clock(now, wires.system_controller);
        if cpu_wakes_at <= now || core.cpu.reacts_to(&to_cpu) {
            core.cpu.clock(now, to_cpu);
            journal.watch_cpu(now, &core.cpu);
            cpu_wakes_at = core.cpu.wake_at().unwrap_or(NEVER);
            if until_done && journal.lacking == 0 {
                end = now + 1;
                break;
            }
        }
    }

    drop(adapters);
    links.iter_mut().for_each(|link| link.sent(End::Node, first..end));
    journal.monitors = monitors;
    end
}
