//! The cost of a whole schedule: its longest path, with each block taken as one piece.

use super::{Block, Costs};
use crate::schedule::{Schedule, Shape, Source, Transfer};
use railcast_hw::{MAX_RAILS, NodeId, Position, Queues, SwitchId, Uplink};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What a schedule is expected to take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub cycles: f64,
    /// The share of that time for which a port waits for a taken output, on average.
    pub contention: f64,
    /// The cycles for which the busiest uplink is taken, one way.
    pub uplink: f64,
}

/// What one node does in one step.
#[derive(Clone, Copy, Default)]
struct Load {
    step: u32,
    /// Transfers sent and received, in all and by rail.
    all: [f32; 2],
    ports: [[f32; MAX_RAILS]; 2],
}

/// One transfer's times, apart from waiting.
#[derive(Clone, Copy, Default)]
struct Send {
    /// Its sender's next transfer on the same rail.
    next: Option<u32>,
    /// From its post to its first beat, on its ports, and from then on to memory.
    fetch: f32,
    busy: f32,
    flight: f32,
    posted: f64,
}

#[derive(Clone, Copy, Default)]
struct Port {
    /// Its first transfer that is not posted, and the first that has not started.
    unposted: Option<u32>,
    waiting: Option<u32>,
    is_queued: bool,
    input_free: f64,
    output_free: f64,
}

/// A transfer reaches the crossbar, or its block is in memory. One word, because the heap takes
/// most of the time. The bits of a time that is not negative sort as the time does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event(u64);

impl Event {
    fn new(time: f64, transfer: u32, is_stored: bool) -> Self {
        Self(
            u64::from((time as f32).to_bits()) << 33
                | u64::from(transfer) << 1
                | u64::from(is_stored),
        )
    }

    fn parts(self) -> (f64, usize, bool) {
        (
            f32::from_bits((self.0 >> 33) as u32).into(),
            (self.0 >> 1) as u32 as usize,
            self.0 & 1 == 1,
        )
    }
}

struct Walk<'a> {
    costs: &'a Costs,
    schedule: &'a Schedule,
    sends: Vec<Send>,
    ports: Vec<Port>,
    /// When each way along each uplink is free, and for how long it has been taken.
    uplinks: Vec<(f64, f64)>,
    block: Block,
    cpu_free: Vec<f64>,
    memory_free: Vec<f64>,
    sources: &'a [Source],
    /// By transfer, whether its block is in its receivers' memory.
    is_stored: Vec<bool>,
    events: BinaryHeap<Reverse<Event>>,
    end: f64,
    waited: f64,
}

impl Costs {
    /// The cost of a checked schedule of one round whose blocks have `bytes` each, given its `sources`.
    pub fn estimate(&self, schedule: &Schedule, sources: &[Source], bytes: u64) -> Estimate {
        let Shape { nodes, rails, root, .. } = schedule.shape();
        let mut walk = Walk {
            costs: self,
            schedule,
            sends: self.sends(schedule, &self.block(bytes)),
            ports: vec![Port::default(); nodes * rails],
            uplinks: vec![(0.0, 0.0); 2 * rails * self.fabric.leaves() * self.fabric.spines()],
            block: self.block(bytes),
            cpu_free: vec![0.0; nodes],
            memory_free: vec![0.0; nodes],
            sources,
            is_stored: vec![false; sources.len()],
            events: BinaryHeap::new(),
            end: 0.0,
            waited: 0.0,
        };
        for (index, transfer) in schedule.filled().rev() {
            let port = &mut walk.ports[transfer.src.index() * rails + transfer.rail.index()];
            walk.sends[index].next = port.unposted.replace(index as u32);
            port.waiting = port.unposted;
        }
        walk.post(root.index());

        while let Some(Reverse(event)) = walk.events.pop() {
            match event.parts() {
                (time, index, false) => walk.cross(index, time),
                (time, index, true) => {
                    walk.is_stored[index] = true;
                    let receivers = schedule.transfers()[index].receivers(nodes);
                    receivers.for_each(|node| walk.store(node.index(), time));
                }
            }
        }
        Estimate {
            cycles: walk.end,
            contention: walk.waited / walk.end / walk.ports.len() as f64,
            uplink: walk.uplinks.iter().fold(0.0, |most, way| way.1.max(most)),
        }
    }

    /// The stretch of the slowest crossbar that `transfer` passes.
    fn stretch(&self, transfer: &Transfer) -> u32 {
        let (fabric, rail) = (&self.fabric, transfer.rail);
        if fabric.stretches.is_empty() {
            return self.config.stretch[rail.index()];
        }
        let far = transfer
            .uplinks(fabric)
            .flat_map(|(way, _)| [Position::Leaf(way.leaf), Position::Spine(way.spine)]);
        let way = far.chain([fabric.leaf(fabric.leaf_of(transfer.src))]);
        way.map(|position| self.config.stretch_of(SwitchId { rail, position })).max().unwrap_or(0)
    }

    /// A transfer holds its ports for its link time. One of several frames takes longer if either
    /// node's memory cannot keep up with all that the node does in that step.
    fn sends(&self, schedule: &Schedule, block: &Block) -> Vec<Send> {
        let Shape { nodes, rails, .. } = schedule.shape();
        let (mut loads, mut sends) =
            (vec![Load::default(); nodes], Vec::with_capacity(schedule.transfers().len()));
        for step in schedule.steps() {
            for transfer in step.iter().filter(|_| block.frames > 1.0) {
                for (node, side) in transfer.ends(nodes) {
                    let load = &mut loads[node.index()];
                    if load.step != transfer.step {
                        *load = Load { step: transfer.step, ..Load::default() };
                    }
                    load.all[side] += 1.0;
                    load.ports[side][transfer.rail.index()] += 1.0;
                }
            }
            sends.extend(step.iter().map(|transfer| {
                let (rail, sender) = (transfer.rail.index(), &loads[transfer.src.index()]);
                let receiver =
                    transfer.receivers(nodes).next().map_or(sender, |node| &loads[node.index()]);
                let share = |load: &Load, side: usize| {
                    self.memory(block, load.all[0].into(), load.all[1].into())
                        / f64::from(load.ports[side][rail].max(1.0))
                };
                let at_once = |count: f32| f64::from(count).min(rails as f64);
                let line = block.line * (1.0 + f64::from(self.stretch(transfer)) / 256.0);
                let is_far = self.fabric.switches_between(transfer.src, transfer.dst) > 1;
                let busy = block.paced.max(line).max(share(sender, 0)).max(share(receiver, 1));
                // The last frame takes only its line time, however slowly the others follow each other.
                let flight = busy - (busy - block.line) / block.frames
                    + self.flight(block, at_once(receiver.all[1]))
                    + if is_far { self.spine_time() } else { 0.0 };
                Send {
                    fetch: self.fetch(block, at_once(sender.all[0])) as f32,
                    busy: busy.max(block.by_cpu) as f32,
                    flight: flight as f32,
                    ..Send::default()
                }
            }));
        }
        sends
    }
}

impl Walk<'_> {
    /// When the memory of `node` has moved the `words` of a single frame that is ready at `time`.
    fn access(&mut self, node: usize, time: f64, words: f64) -> f64 {
        if self.block.frames > 1.0 {
            return time;
        }
        self.memory_free[node] = self.memory_free[node].max(time) + words * self.costs.word;
        self.memory_free[node]
    }

    fn store(&mut self, node: usize, time: f64) {
        let Block { writes, first_beats, line, completions, .. } = self.block;
        let stored = time.max(self.access(node, time, writes) - first_beats);
        // The CPU hears of each completion as it comes.
        let (first, action) = (stored - line * (1.0 - 1.0 / completions), self.costs.action);
        let heard = (self.cpu_free[node].max(first) + completions * action).max(stored + action);
        self.end = self.end.max(heard);
        self.cpu_free[node] = heard;
        self.post(node);
    }

    /// Lets the rails of `node` take turns at its CPU, for as long as any has a block to send.
    fn post(&mut self, node: usize) {
        let rails = self.schedule.shape().rails;
        let mut has_posted = true;
        while std::mem::take(&mut has_posted) {
            for port in node * rails..(node + 1) * rails {
                let is_held = |&index: &u32| match self.sources[index as usize] {
                    Source::Start => true,
                    Source::Transfer(brought) => self.is_stored[brought as usize],
                };
                let Some(index) = self.ports[port].unposted.filter(is_held) else { continue };
                self.cpu_free[node] += self.costs.action;
                let (posted, reads) = (self.cpu_free[node], self.block.reads);
                self.sends[index as usize].posted =
                    posted.max(self.access(node, posted, reads + 1.0) - 2.0 * reads);
                self.ports[port].unposted = self.sends[index as usize].next;
                self.queue(port);
                has_posted = true;
            }
        }
    }

    fn queue(&mut self, port: usize) {
        let port = &mut self.ports[port];
        if let Some(index) =
            port.waiting.filter(|_| !port.is_queued && port.waiting != port.unposted)
        {
            let send = &self.sends[index as usize];
            port.is_queued = true;
            self.events.push(Reverse(Event::new(
                (send.posted + f64::from(send.fetch)).max(port.input_free),
                index,
                false,
            )));
        }
    }

    /// Outputs and uplinks serve their transfers as they come. With a FIFO, one that waits holds up its input.
    fn cross(&mut self, index: usize, time: f64) {
        let Shape { nodes, rails, .. } = self.schedule.shape();
        let (transfer, send) = (&self.schedule.transfers()[index], self.sends[index]);
        let port_of = |node: NodeId| node.index() * rails + transfer.rail.index();
        let fabric = &self.costs.fabric;
        let ways = || {
            transfer.uplinks(fabric).map(|(Uplink { rail, spine, leaf }, is_down)| {
                let link = (usize::from(leaf) * fabric.spines() + usize::from(spine)) * rails
                    + rail.index();
                2 * link + usize::from(is_down)
            })
        };
        let outputs = transfer.receivers(nodes).map(|node| self.ports[port_of(node)].output_free);
        let start = outputs.chain(ways().map(|way| self.uplinks[way].0)).fold(time, f64::max);
        ways().for_each(|way| {
            self.uplinks[way] =
                (start + f64::from(send.busy), self.uplinks[way].1 + f64::from(send.busy))
        });
        transfer
            .receivers(nodes)
            .for_each(|node| self.ports[port_of(node)].output_free = start + f64::from(send.busy));
        self.events.push(Reverse(Event::new(start + f64::from(send.flight), index as u32, true)));
        // Less than that is rounding.
        self.waited += if start - time > 1e-6 * time { start - time } else { 0.0 };
        let input_free = if self.costs.config.switch.queues == Queues::Fifo { start } else { time }
            + f64::from(send.busy);
        let port = port_of(transfer.src);
        self.ports[port] =
            Port { waiting: send.next, is_queued: false, input_free, ..self.ports[port] };
        self.queue(port);
    }
}
