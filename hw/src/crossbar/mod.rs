//! The crossbar of FIG. 1 (20 to 22): buffered inputs, cut-through, credits on both sides.
//!
//! Once an input is connected, nothing else can touch it or its output until the frame ends. So
//! [`Crossbar::run`] takes a stretch of cycles port by port, and visits the allocator only at the
//! edges where something changed. [`clock`](crate::Module::clock) is the same code over a stretch of one cycle.

mod allocator;
mod buffer;
mod module;
mod port;

pub use module::{CrossbarIn, CrossbarOut};
pub use port::PortCounters;

use crate::frame::{Mac, gap_after};
use crate::link::{End, Pins, Wire};
use crate::primitives::{Matcher, RoundRobin, stream};
use crate::{Beat, Config, Cycle, NOW, NodeId, Queues, Rail, SwitchConfig};
use bitvec::prelude::*;
use buffer::{Buffer, Route};
use port::{FreeAt, Port};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// More busy ports than this do not stay in the host's cache.
const COLD_PORTS: usize = 32;

/// A reason to visit the allocator. It saves scanning the ports, and is no part of the circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Input(u16),
    Output(u16),
}

/// A frame on its way from an input.
#[derive(Clone, Copy, Debug)]
struct Flow {
    input: usize,
    route: Route,
    frame: u32,
    /// The byte time of its first byte.
    start: u64,
    beats: u32,
}

/// One rail's switch. It never drops a frame that has a port to go to.
#[derive(Clone, Debug)]
pub struct Crossbar {
    ports: Box<[Port]>,
    pins: Box<[Pins]>,
    matcher: Matcher,
    group_requests: BitVec<u64>,
    group_waiting: u32,
    group_arbiter: RoundRobin,
    /// The input whose group frame waits for all outputs. No other frame starts on them meanwhile.
    reserved: Option<usize>,
    group_free: FreeAt,
    flows: Vec<Flow>,
    agenda: BinaryHeap<Reverse<(Cycle, Event)>>,
    /// Wires of the allocator.
    candidates: Vec<u16>,
    pairs: Vec<(usize, usize, u32)>,
    arriving: Vec<u16>,
    bus: Vec<Beat>,
    config: SwitchConfig,
    rail: Rail,
    credits: u32,
    max_beats: u32,
    stretch: u32,
}

impl Crossbar {
    /// The crossbar of `rail` at reset, with a port for each node.
    pub fn new(config: &Config, rail: Rail) -> Self {
        let (ports, switch) = (config.nodes, &config.switch);
        let fan_out =
            if switch.queues == Queues::Voq { Buffer::frames(switch.buffer).min(ports) } else { 1 };
        let seed = rand::Rng::next_u64(&mut stream(config.seed, "crossbar", rail.index()));
        let events = ports * (8 + Buffer::frames(switch.buffer).min(64));
        Self {
            ports: (0..ports).map(|_| Port::new(config)).collect(),
            pins: vec![Pins::default(); ports].into(),
            matcher: Matcher::new(ports, fan_out, switch.arbiter, switch.iterations, seed),
            group_requests: BitVec::from_vec(vec![0; ports.div_ceil(64)]),
            group_waiting: 0,
            group_arbiter: RoundRobin::default(),
            reserved: None,
            group_free: FreeAt(0),
            flows: Vec::with_capacity(ports),
            agenda: BinaryHeap::with_capacity(events),
            candidates: Vec::with_capacity(events),
            pairs: Vec::with_capacity(ports),
            arriving: Vec::with_capacity(ports),
            bus: Vec::with_capacity(config.max_beats() as usize),
            config: switch.clone(),
            rail,
            credits: config.adapter_buffer,
            max_beats: config.max_beats(),
            stretch: config.stretch[rail.index()],
        }
    }

    /// Each port's counters.
    pub fn counters(&self) -> impl Iterator<Item = PortCounters> {
        self.ports.iter().map(|port| PortCounters {
            high_water: port.counters.high_water.max(port.held),
            ..port.counters
        })
    }

    /// Each input that holds a frame which it could not start: the port that the frame is for
    /// ([`NodeId::ALL`] for the group), and the cycle since which it has waited.
    pub fn waiting(&self) -> impl Iterator<Item = (NodeId, NodeId, Cycle)> {
        self.ports.iter().zip(0..).filter_map(|(port, input)| {
            let frame = port.buffer.heads().min_by_key(|frame| frame.ready_at)?;
            Some((NodeId(input), node_of(frame.route)?, frame.ready_at))
        })
    }

    /// Takes the edges of `cycles`. `arriving` lists the ports at which a beat or a credit may
    /// arrive in them, and `drove` hears of each port on which the crossbar drives one.
    pub fn run<W: Wire>(
        &mut self,
        cycles: Range<Cycle>,
        wires: &mut [W],
        arriving: &[u16],
        mut drove: impl FnMut(usize),
    ) {
        let beats = (cycles.end - cycles.start) as usize;
        for (index, &port) in arriving.iter().enumerate() {
            if let Some(next) = arriving
                .get(index + 2)
                .map(|&next| usize::from(next))
                .filter(|_| arriving.len() > COLD_PORTS)
            {
                wires[next].prefetch(End::Switch, cycles.clone(), false);
                self.ports[next].buffer.prefetch(None, beats);
            }
            self.receive(cycles.clone(), port, &wires[usize::from(port)]);
        }
        self.stream(0, cycles.clone(), wires, &mut drove);
        while let Some(now) =
            self.agenda.peek().map(|event| event.0.0).filter(|&now| now < cycles.end)
        {
            let flowing = self.flows.len();
            while let Some(&Reverse((_, event))) =
                self.agenda.peek().filter(|event| event.0.0 == now)
            {
                self.agenda.pop();
                match event {
                    Event::Input(input) => self.raise(now, input.into(), wires),
                    Event::Output(output) => self.candidates.push(output),
                }
            }
            self.allocate(now, wires);
            self.stream(flowing, now..cycles.end, wires, &mut drove);
        }
        for port in arriving.iter().map(|&port| usize::from(port)) {
            self.ports[port].settle(&mut wires[port], cycles.end);
            self.ports[port].settled = crate::NEVER;
        }
    }

    /// The next edge at which it has work, for a caller of [`run`](Self::run).
    pub fn work_at(&self) -> Option<Cycle> {
        if self.flows.is_empty() { self.agenda.peek().map(|event| event.0.0) } else { NOW }
    }

    /// Puts `event` at the first matching from `cycle` on.
    fn schedule(&mut self, cycle: Cycle, event: Event) {
        self.agenda.push(Reverse((cycle.next_multiple_of(self.config.slot), event)));
    }

    /// Stores what arrives at one input, and reads each frame's destination from its first beat.
    fn receive(&mut self, mut cycles: Range<Cycle>, input: u16, wire: &impl Wire) {
        let port = &mut self.ports[usize::from(input)];
        port.settled = cycles.start;
        cycles.end = cycles.end.min(wire.idle_from(End::Switch));
        if port.starved {
            self.schedule(cycles.start, Event::Output(input));
        }
        while !cycles.is_empty() {
            if !self.ports[usize::from(input)].buffer.is_in_frame() {
                let Some(first) = cycles.find(|&cycle| wire.beat(End::Switch, cycle).valid())
                else {
                    return;
                };
                cycles.start = first;
                let (route, ready_at) = (
                    self.route(wire.beat(End::Switch, first).data()),
                    first + self.config.latency - 1,
                );
                self.ports[usize::from(input)].buffer.open(route, ready_at);
                self.schedule(ready_at, Event::Input(input));
            }
            cycles.start = self.ports[usize::from(input)].buffer.store(wire, cycles.clone());
        }
    }

    fn route(&self, first_beat: u64) -> Route {
        let address = Mac::in_beat(first_beat);
        match address.node(self.rail, self.ports.len()) {
            Some(node) => Route::Port(node.0),
            None if address.is_group() => Route::Group,
            None => Route::Nowhere,
        }
    }

    /// The outputs that a frame from `input` along `route` goes to.
    fn outputs_of(
        &self,
        input: usize,
        route: Route,
    ) -> impl Iterator<Item = usize> + Clone + use<> {
        let range = match route {
            Route::Nowhere => 0..0,
            Route::Group => 0..self.ports.len(),
            Route::Port(output) => output.into()..usize::from(output) + 1,
        };
        range.filter(move |&output| route != Route::Group || output != input)
    }

    /// Moves a beat at each edge of `cycles`, for the flows from index `first` on.
    fn stream<W: Wire>(
        &mut self,
        first: usize,
        cycles: Range<Cycle>,
        wires: &mut [W],
        drove: &mut impl FnMut(usize),
    ) {
        for index in (first..self.flows.len()).rev() {
            if index > first + COLD_PORTS {
                self.prefetch(index - 2, cycles.clone(), wires);
            }
            let Flow { input, route, frame, .. } = self.flows[index];
            let outputs = self.outputs_of(input, route);
            let buffer = &mut self.ports[input].buffer;
            let ready @ (beats, tail) = buffer.ready(frame, cycles.end - cycles.start);
            // What an edge moves shows in the cycle after it.
            let (first, cycle) = (cycles.start + 1, cycles.start + Cycle::from(beats));
            if let Route::Port(output) = route {
                buffer.read(frame, ready, first, &mut wires[usize::from(output)]);
            } else {
                self.bus.clear();
                buffer.read(frame, ready, first, &mut self.bus);
                for output in outputs.clone() {
                    wires[output].send_beats(End::Switch, first, self.bus.iter().copied());
                }
            }
            wires[input].send_credits(End::Switch, first..cycle + 1, 1);

            drove(input);
            self.ports[input].held = self.ports[input].held.wrapping_sub(beats);
            for output in outputs {
                drove(output);
                self.ports[output].room = self.ports[output].room.wrapping_sub(beats);
            }
            self.flows[index].beats += beats;
            if let Some(tail) = tail {
                let flow = self.flows.swap_remove(index);
                self.disconnect(flow, 8 * (flow.beats - 1) + tail, cycle);
            }
        }
    }

    /// Hints to the host's cache at the flow with `index`, and at the ports of one that comes later.
    fn prefetch(&self, index: usize, cycles: Range<Cycle>, wires: &[impl Wire]) {
        let (flow, later) = (&self.flows[index], &self.flows[index - 2]);
        self.ports[flow.input]
            .buffer
            .prefetch(Some(flow.frame), (cycles.end - cycles.start) as usize);
        self.outputs_of(flow.input, flow.route)
            .take(1)
            .for_each(|port| wires[port].prefetch(End::Switch, cycles.clone(), true));
        for port in self.outputs_of(later.input, later.route).take(1).chain([later.input]) {
            crate::prefetch(&self.ports[port]);
            crate::prefetch(&wires[port]);
        }
    }

    /// Frees the ports of a frame of `bytes` after its gap. Its last beat shows in `cycle`.
    fn disconnect(&mut self, Flow { input, route, start, .. }: Flow, bytes: u32, cycle: Cycle) {
        let free =
            FreeAt((start + u64::from(bytes) + gap_after(bytes, self.stretch)).max(8 * cycle));
        (self.ports[input].input_free, self.ports[input].target) = (free, None);
        self.schedule(free.cycle(), Event::Input(input as u16));
        for output in self.outputs_of(input, route) {
            (self.ports[output].output_free, self.ports[output].source) = (free, None);
            self.schedule(free.cycle(), Event::Output(output as u16));
        }
        if route == Route::Group {
            self.group_free = free;
        }
    }
}

fn node_of(route: Route) -> Option<NodeId> {
    match route {
        Route::Nowhere => None,
        Route::Group => Some(NodeId::ALL),
        Route::Port(output) => Some(NodeId(output)),
    }
}
