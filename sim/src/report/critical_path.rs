//! Walks back from the last byte to the root, and gives every cycle on the way a cause.

use super::{ControllerUse, Run};
use crate::cost::STAGES;
use crate::journal::{Arrival, Departure, Wait};
use crate::scenario::Machine;
use crate::schedule::Blocks;
use railcast_hw::frame::frame_bytes;
use railcast_hw::node::adapter::host_interface::COMMAND_SLOTS;
use railcast_hw::{Cycle, NodeId, Rail};
use serde::Serialize;
use std::collections::HashMap;

/// Cycles by what they went on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Causes {
    /// Bytes at the line rate: on the link, and out of the receive buffer.
    pub wire: Cycle,
    /// The fixed delays of links, crossbar and memory.
    pub latency: Cycle,
    /// Waiting for memory bandwidth, at either end.
    pub memory: Cycle,
    /// Waiting for the CPU, at either end.
    pub cpu: Cycle,
    /// Waiting in the crossbar, or for its credits.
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
    /// Where the hop before ends, or 0.
    pub start: Cycle,
    /// When that frame was in memory. In the last hop, when the CPU had heard of it.
    pub end: Cycle,
    /// They add up to `end` − `start`.
    #[serde(flatten)]
    pub causes: Causes,
}

struct Walk<'a> {
    run: &'a Run<'a>,
    machine: &'a Machine,
    uses: &'a [ControllerUse],
    /// None with the user's own firmware: then each frame stands for itself.
    blocks: Option<Blocks>,
    /// For the nodes met so far, their arrivals by block and time.
    arrivals: HashMap<NodeId, Vec<(u64, Rail, Arrival)>>,
}

pub(super) fn trace(run: &Run, uses: &[ControllerUse]) -> Vec<Hop> {
    let blocks = run.plan.map(|plan| plan.schedule.blocks());
    let mut walk = Walk { run, machine: run.machine, uses, blocks, arrivals: HashMap::new() };
    let last = (0..)
        .map(NodeId)
        .zip(run.stations)
        .find(|(_, station)| station.journal.done_at() == Some(run.now));
    let mut next = last.and_then(|(node, station)| {
        (0..).map(Rail).zip(&station.journal.ports).find_map(|(rail, log)| {
            Some((node, rail, *log.arrivals.iter().rfind(|frame| frame.heard == run.now)?))
        })
    });
    let mut hops: Vec<Hop> = Vec::new();
    while let Some((hop, before)) =
        next.and_then(|(node, rail, arrival)| walk.hop(node, rail, &arrival))
    {
        next = before.map(|(rail, arrival)| (hop.src, rail, arrival));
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

fn wait(frame: &Departure, wait: Wait) -> Cycle {
    frame.waits[wait as usize].into()
}

impl Walk<'_> {
    fn unit(&self, offset: u64) -> u64 {
        self.blocks.map_or(offset, |blocks| blocks.at(offset).into())
    }

    /// The arrival at `node` that made the block of `frame` whole.
    fn enabler(&mut self, node: NodeId, frame: &Departure) -> Option<(Rail, Arrival)> {
        if !self.arrivals.contains_key(&node) {
            let logs = (0..).map(Rail).zip(&self.run.stations[node.index()].journal.ports);
            let mut all: Vec<_> = logs
                .flat_map(|(rail, log)| log.arrivals.iter().map(move |arrival| (rail, *arrival)))
                .map(|(rail, arrival)| (self.unit(arrival.offset), rail, arrival))
                .collect();
            all.sort_by_key(|(unit, _, arrival)| (*unit, arrival.stored));
            self.arrivals.insert(node, all);
        }
        let (all, unit) = (&self.arrivals[&node], self.unit(frame.offset));
        let before = &all[..all
            .partition_point(|(own, _, arrival)| (*own, arrival.stored) <= (unit, frame.cycle))];
        before
            .last()
            .filter(|(own, ..)| *own == unit && frame.is_data())
            .map(|&(_, rail, arrival)| (rail, arrival))
    }

    /// The hop that ends with `arrival`, and the arrival that it starts from.
    fn hop(
        &mut self,
        dst: NodeId,
        rail: Rail,
        arrival: &Arrival,
    ) -> Option<(Hop, Option<(Rail, Arrival)>)> {
        let (config, src) = (&self.machine.config, arrival.src);
        let [sender_starts, receiver_starts] = [src, dst].map(|node| self.machine.life(node).start);
        let accepted = arrival.stored - Cycle::from(arrival.storing);
        let beats = Cycle::from(frame_bytes(arrival.size.into()).div_ceil(8));
        let flight = 2 * config.link_latency + config.switch.latency + STAGES.flight - 1;
        let sent = &self.run.stations[src.index()].journal.ports[rail.index()].departures;
        let before = |cycle: Cycle| &sent[..sent.partition_point(|frame| frame.cycle < cycle)];
        let is_it = |frame: &Departure| {
            frame.offset == arrival.offset
                && frame.is_data()
                && [dst, NodeId::ALL].contains(&frame.dst)
        };
        // Foreign modules may be faster than the stock ones.
        let latest = (accepted + STAGES.flight + 1).saturating_sub(beats + flight);
        let last = [latest, accepted]
            .into_iter()
            .find_map(|cycle| before(cycle).iter().rposition(is_it))?;

        // Back over the frames that only waited for the port.
        let turnaround = config.action_time + config.memory_latency + STAGES.send;
        let mut first = last;
        let before = loop {
            let port_free = sent[first].cycle
                - sent[first].waits.iter().map(|&wait| Cycle::from(wait)).sum::<Cycle>();
            let enabler = self.enabler(src, &sent[first]);
            let came_late = |(_, arrival): (Rail, Arrival)| {
                arrival.heard.max(arrival.stored) + turnaround >= port_free
            };
            if first == 0 || enabler.is_some_and(came_late) {
                break enabler;
            }
            first -= 1;
        };

        let start = before.map_or(0, |(_, arrival)| arrival.stored);
        let (mut causes, mut back_pressure) = (Causes::default(), 0);
        // The adapter's queues cannot cover such a latency, so its port waits while memory idles.
        let is_latency_bound = config.memory_latency > COMMAND_SLOTS as Cycle * beats
            && self.uses[src.index()].memory_use < 0.5;
        let mut since = start;
        for (index, frame) in sent[first..=last].iter().enumerate() {
            let left = &mut (frame.cycle - since);
            take(left, &mut back_pressure, wait(frame, Wait::Credits));
            // The first read's latency is no lack of bandwidth.
            let latency = if is_latency_bound {
                wait(frame, Wait::Memory)
            } else if index == 0 {
                wait(frame, Wait::Memory).min(config.memory_latency + STAGES.send)
            } else {
                0
            };
            take(left, &mut causes.latency, latency);
            take(left, &mut causes.memory, wait(frame, Wait::Memory) - latency);
            take(left, &mut causes.cpu, wait(frame, Wait::Firmware));
            if index == 0 {
                take(left, &mut causes.recovery, sender_starts.saturating_sub(start));
                let hearing = before.map_or(1, |(_, arrival)| arrival.heard.saturating_sub(start));
                take(left, &mut causes.cpu, hearing);
            }
            take(left, &mut causes.recovery, wait(frame, Wait::Idle));
            causes.wire += *left;
            since = frame.cycle;
        }
        let left = &mut (accepted - since);
        take(left, &mut causes.wire, beats);
        take(left, &mut causes.latency, flight);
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
        } else {
            &mut causes.memory
        };
        *limit += *left;
        *(if is_backed_up { limit } else { &mut causes.switch }) += back_pressure;
        let block = self.blocks.map_or(0, |blocks| blocks.at(arrival.offset));
        Some((
            Hop {
                src,
                dst,
                rail,
                block,
                frames: last + 1 - first,
                start,
                end: arrival.stored,
                causes,
            },
            before,
        ))
    }
}
