//! Walks back from the last byte to the root, and gives every cycle on the way a cause.

use super::bottleneck::is_short_of_words;
use super::history::{History, Record};
use super::{ControllerUse, Run};
use crate::cost::STAGES;
use crate::journal::Wait;
use crate::scenario::Machine;
use railcast_hw::node::adapter::host_interface::COMMAND_SLOTS;
use railcast_hw::{Cycle, NodeId, Rail};
use serde::Serialize;

/// Cycles by what they went on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Causes {
    /// Bytes at the line rate: on the link, and out of the receive buffer.
    pub wire: Cycle,
    /// The fixed delays of links, crossbars and memory.
    pub latency: Cycle,
    /// Waiting for memory bandwidth, at either end.
    pub memory: Cycle,
    /// Waiting for the CPU, at either end.
    pub cpu: Cycle,
    /// Waiting in a crossbar, or for its credits.
    pub switch: Cycle,
    /// Waiting for a timeout, a request or a late start.
    pub recovery: Cycle,
}

impl Causes {
    /// The causes by name.
    pub fn named(&self) -> [(&'static str, Cycle); 6] {
        let Self { wire, latency, memory, cpu, switch, recovery } = *self;
        [
            ("wire", wire),
            ("latency", latency),
            ("memory", memory),
            ("cpu", cpu),
            ("switch", switch),
            ("recovery", recovery),
        ]
    }

    /// The sum over `hops`.
    pub fn of(hops: &[Hop]) -> Self {
        let sum = |cause: fn(&Self) -> Cycle| hops.iter().map(|hop| cause(&hop.causes)).sum();
        Self {
            wire: sum(|c| c.wire),
            latency: sum(|c| c.latency),
            memory: sum(|c| c.memory),
            cpu: sum(|c| c.cpu),
            switch: sum(|c| c.switch),
            recovery: sum(|c| c.recovery),
        }
    }
}

/// One link of the critical path: a port that was busy from when it had a block until the frame
/// that the next hop waited for was in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Hop {
    /// The sender.
    pub src: NodeId,
    /// The receiver of that frame.
    pub dst: NodeId,
    /// The rail.
    pub rail: Rail,
    /// That frame's block.
    pub block: u32,
    /// Frames that the port sent meanwhile, that one included.
    pub frames: usize,
    /// The crossbars that it passed: 1, or 3 across a spine.
    pub switches: u64,
    /// Those of its `wire` cycles in which the port sent other traffic.
    pub background: Cycle,
    /// Where the hop before ends, or 0.
    pub start: Cycle,
    /// When that frame was in memory. In the last hop, when the CPU had heard of it.
    pub end: Cycle,
    /// They add up to `end` − `start`.
    #[serde(flatten)]
    pub causes: Causes,
}

struct Walk<'a> {
    history: History<'a>,
    machine: &'a Machine,
    uses: &'a [ControllerUse],
    end: Cycle,
}

pub(super) fn trace(run: &Run, uses: &[ControllerUse]) -> Vec<Hop> {
    let history = History {
        config: &run.machine.config,
        journals: run.stations.iter().map(|station| &station.journal).collect(),
        blocks: run.plan.map(|plan| plan.schedule.blocks()),
    };
    let walk = Walk { history, machine: run.machine, uses, end: run.now };
    let last = (0..)
        .map(NodeId)
        .zip(run.stations)
        .find(|(_, station)| station.journal.done_at() == Some(run.now));
    let mut next = last.and_then(|(node, station)| {
        (0..).map(Rail).zip(&station.journal.ports).find_map(|(rail, log)| {
            let index = log.arrivals.iter().rposition(|frame| frame.heard == run.now)?;
            Some(Record { node, rail, index })
        })
    });
    let mut hops: Vec<Hop> = Vec::new();
    while let Some((hop, before)) = next.and_then(|arrival| walk.hop(arrival)) {
        next = before;
        hops.push(hop);
    }
    // The last hop lasts until the CPU has heard of its frame.
    if let Some(Hop { dst, end, causes, .. }) = hops.first_mut() {
        let left = &mut (run.now - *end);
        take(left, &mut causes.recovery, walk.machine.life(*dst).start.saturating_sub(*end));
        (causes.cpu, *end) = (causes.cpu + *left, run.now);
    }
    hops.reverse();
    hops
}

/// Moves up to `cycles` from `left` to `cause`.
fn take(left: &mut Cycle, cause: &mut Cycle, cycles: impl Into<Cycle>) {
    let cycles = cycles.into().min(*left);
    (*left, *cause) = (*left - cycles, *cause + cycles);
}

impl Walk<'_> {
    /// The hop that ends with the arrival `at`, and the arrival that it starts from.
    fn hop(&self, at: Record) -> Option<(Hop, Option<Record>)> {
        let (history, config) = (&self.history, &self.machine.config);
        let (arrival, last) = (&history.log(at).arrivals[at.index], history.departure(at)?);
        let (src, dst, rail, log) = (last.node, at.node, at.rail, history.log(last));
        let [sender_starts, receiver_starts] = [src, dst].map(|node| self.machine.life(node).start);
        let beats = history.beats(arrival.size);

        // Back over the frames that only waited for the port.
        let mut earlier = (0..=last.index).rev();
        let enabled =
            earlier.find_map(|index| Some((index, history.enabler(Record { index, ..last })?)));
        let (index, before) = enabled.map_or((0, None), |(index, before)| (index, Some(before)));
        let (first, last) = (&log.departures[index], &log.departures[last.index]);
        let enabler = before.map(|before| history.log(before).arrivals[before.index]);

        let start = enabler.map_or(0, |arrival| arrival.stored);
        let (mut causes, mut back_pressure, mut background) = (Causes::default(), 0, 0);
        // The adapter's queues cannot cover such a latency, so its port waits while memory idles.
        let is_latency_bound = config.memory_latency > COMMAND_SLOTS as Cycle * beats
            && self.uses[src.index()].memory_use < 0.5;
        // The memory of such a node would be half idle even if it had done all its work in this hop.
        let has_memory_to_spare = |node: NodeId| {
            let busy = self.uses[node.index()].memory_use * self.end as f64;
            config.adapter_rate.is_none() && 2.0 * busy < (arrival.stored - start) as f64
        };
        // A port that waits for each command from a busy CPU also waits for each one's first read.
        let is_cpu_bound = has_memory_to_spare(src) && self.uses[src.index()].cpu_use > 0.75;
        let later = std::array::from_fn(|wait| last.waited[wait] - first.waited[wait]);
        let parts = [
            (first.cycle - start, log.waits(index).unwrap_or(first.waited), true),
            (last.cycle - first.cycle, later, false),
        ];
        for (mut left, waits, is_first) in parts {
            let (left, wait) = (&mut left, |wait: Wait| waits[wait as usize]);
            take(left, &mut back_pressure, wait(Wait::Credits));
            // The first read's latency is no lack of bandwidth.
            let latency = if is_latency_bound {
                wait(Wait::Memory)
            } else if is_first {
                wait(Wait::Memory).min(config.memory_latency + STAGES.send)
            } else {
                0
            };
            take(left, &mut causes.latency, latency);
            let cause =
                if is_cpu_bound && !is_first { &mut causes.cpu } else { &mut causes.memory };
            take(left, cause, wait(Wait::Memory) - latency);
            take(left, &mut causes.cpu, wait(Wait::Firmware));
            if is_first {
                take(left, &mut causes.recovery, sender_starts.saturating_sub(start));
                let hearing = enabler.map_or(1, |arrival| arrival.heard.saturating_sub(start));
                take(left, &mut causes.cpu, hearing);
            }
            take(left, &mut background, wait(Wait::Background));
            take(left, &mut causes.recovery, wait(Wait::Idle));
            causes.wire += *left;
        }
        causes.wire += background;
        let left = &mut (arrival.accepted() - last.cycle);
        take(left, &mut causes.wire, beats);
        take(left, &mut causes.latency, history.flight(src, dst));
        back_pressure += *left;
        let left = &mut Cycle::from(arrival.storing);
        take(left, &mut causes.latency, config.memory_latency + STAGES.store);
        take(left, &mut causes.wire, config.max_beats());

        // A receiver that is slow to store holds up the crossbar, and that the sender. So does
        // one whose completion slots all wait for the memory's answer.
        let is_backed_up = *left > beats / 4 || receiver_starts > start;
        let receiver = &self.uses[dst.index()];
        let limit = if receiver_starts > start {
            &mut causes.recovery
        } else if config.memory_latency
            > config.completion_slots as Cycle * beats.max(config.action_time)
        {
            &mut causes.latency
        } else if receiver.cpu_use > receiver.memory_use {
            &mut causes.cpu
        } else if has_memory_to_spare(dst) && is_short_of_words(config) {
            &mut causes.wire
        } else {
            &mut causes.memory
        };
        *limit += *left;
        *(if is_backed_up { limit } else { &mut causes.switch }) += back_pressure;
        let block = history.blocks.map_or(0, |blocks| blocks.at(arrival.offset));
        Some((
            Hop {
                src,
                dst,
                rail,
                block,
                frames: (last.number + 1 - first.number) as usize,
                switches: history.switches(src, dst),
                background,
                start,
                end: arrival.stored,
                causes,
            },
            before,
        ))
    }
}
