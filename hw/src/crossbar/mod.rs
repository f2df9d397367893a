//! The crossbar of FIG. 1 (20 to 22): buffered inputs, cut-through, credits on both sides.
//!
//! ```text
//! line ──▶ input ──▶ beat ──▶ multiplexer ──▶ line
//!            │  ▲                 ▲
//!     requests  └── allocator ──▶ output
//! ```
//!
//! Inputs and outputs are modules. The allocator is combinational logic between them, with no
//! registers but its standing requests and its arbiters' pointers.

mod allocator;
mod buffer;
mod input;
mod output;
mod route;
mod signals;
mod straps;

pub use allocator::Allocator;
pub use input::{Input, InputIn, InputOut};
pub use output::{Output, OutputIn, OutputOut};
pub use route::{Connection, Route};
pub use signals::{CrossbarIn, CrossbarOut};

use crate::link::{LineIn, LineOut, LineTime};
use crate::signal::Signals;
use crate::{
    Config, Coverage, Cycle, Fabric, Module, NOW, NodeId, Position, Rail, SwitchId, Turn, Width,
};
use route::Router;
use serde::Serialize;

/// What a port has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PortCounters {
    /// Frames that its output has started.
    pub frames: u64,
    /// Requests for its output that lost to another.
    pub arbitration_losses: u64,
    /// Cycles that those frames waited, beyond the crossbar's latency.
    pub wait_cycles: u64,
    /// Frames at its input whose address matched no port.
    pub unroutable: u64,
    /// The most beats that its input held.
    pub high_water: u32,
}

/// A rail's switch, or one of its leaves or spines. It never drops a frame that has a port to go to.
#[derive(Clone, Debug)]
pub struct Crossbar<W: Width = u64> {
    /// By port.
    pub inputs: Box<[Input<W>]>,
    /// By port.
    pub outputs: Box<[Output]>,
    /// Who gets which output.
    pub allocator: Allocator,
    /// The wires into each port's two children. They hold nothing from one cycle to the next.
    wires: Vec<(InputIn<W>, OutputIn)>,
    config: Config,
    id: SwitchId,
    /// What its straps show of the routes, if it is a leaf.
    detours: Option<straps::Detours>,
}

impl Crossbar {
    /// The crossbar of `rail` at reset, with a port for each node.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self::with_width(config, rail)
    }
}

impl<W: Width> Crossbar<W> {
    /// The same at any width.
    pub fn with_width(config: &Config, rail: Rail) -> Self {
        Self::at(config, SwitchId { rail, position: Position::Alone })
    }

    /// Any crossbar of the [fabric](Config::fabric).
    pub fn at(config: &Config, id: SwitchId) -> Self {
        let fabric = match id.position {
            Position::Alone => Fabric::flat(config.nodes).into(),
            _ => config.fabric(),
        };
        let (ports, nodes) = (fabric.ports(id.position), fabric.nodes_on(id.position).len());
        let is_leaf = matches!(id.position, Position::Leaf(_));
        let router = |input: u16| Router { fabric: fabric.clone(), switch: id, input };
        let buffer = |port| if port < nodes { config.adapter_buffer } else { config.switch.buffer };
        Self {
            inputs: (0..ports as u16).map(|port| Input::new(config, router(port))).collect(),
            outputs: (0..ports).map(|port| Output::new(config, buffer(port))).collect(),
            allocator: Allocator::new(config, id, ports, if is_leaf { nodes } else { ports }),
            wires: Vec::new(),
            config: config.clone(),
            id,
            detours: is_leaf.then(|| straps::Detours::new(fabric.clone(), id)),
        }
    }

    /// What `port` drives: the beat of the input that it is connected to, and its own input's credit.
    #[inline]
    pub fn line(&self, port: usize) -> LineOut<W> {
        let line_rx_credit = self.inputs[port].outputs().beat.valid().into();
        LineOut { line_tx: self.source(port).beat, line_rx_credit }
    }

    /// The multiplexer before an output.
    #[inline]
    fn source(&self, output: usize) -> InputOut<W> {
        let source = self.outputs[output].outputs().source;
        source.map_or(InputOut::default(), |input| self.inputs[input.index()].outputs())
    }

    /// The wires that connect `input` along `route` at edge `now`, in place of so many `losers`.
    pub fn connection(&self, now: Cycle, input: usize, route: Route, losers: u32) -> Connection {
        let outputs = route.outputs(input, self.allocator.down_ports());
        let free = outputs.map(|output| self.outputs[output].free(&self.inputs));
        Connection {
            valid: true,
            input: NodeId(input as u16),
            route,
            start: free.fold(self.inputs[input].outputs().free, LineTime::max).start(now),
            waited: self.inputs[input].ready_at(route).map_or(0, |ready_at| now - ready_at),
            losers,
        }
    }

    /// [`clock`](Module::clock), with the children in a given order.
    pub fn clock_in(&mut self, now: Cycle, inputs: CrossbarIn<W>, turn: Turn) {
        let mut wires = std::mem::take(&mut self.wires);
        wires.clear();
        for (port, &LineIn { line_rx, line_tx_credit }) in inputs.fields.iter().enumerate() {
            let connect = Connection::NONE;
            let InputOut { beat, free, .. } = self.source(port);
            wires.push((
                InputIn { line_rx, connect },
                OutputIn { sends: beat.valid(), free, line_tx_credit, connect },
            ));
        }
        if now.is_multiple_of(self.config.switch.slot) {
            for (port, (input, line)) in self.inputs.iter().zip(inputs.fields).enumerate() {
                self.allocator.request(now, port, input, &line.line_rx);
            }
            (0..wires.len()).for_each(|output| self.allocator.offer(output));
            self.allocator.allocate(|output| self.outputs[output].may_start(now, &self.inputs));
            for &(input, route, losers) in self.allocator.matches() {
                let connect = self.connection(now, input, route, losers);
                wires[input].0.connect = connect;
                let outputs = route.outputs(input, self.allocator.down_ports());
                outputs.for_each(|port| wires[port].1.connect = connect);
            }
        }

        let ports = self.inputs.iter_mut().zip(&mut self.outputs).zip(&wires);
        match turn {
            Turn::Forward => ports.for_each(|((input, output), wires)| {
                input.clock(now, wires.0);
                output.clock(now, wires.1);
            }),
            Turn::Reverse => ports.rev().for_each(|((input, output), wires)| {
                output.clock(now, wires.1);
                input.clock(now, wires.0);
            }),
        }
        self.wires = wires;
    }

    /// Each port's counters.
    pub fn counters(&self) -> impl Iterator<Item = PortCounters> {
        self.inputs.iter().zip(&self.outputs).map(|(input, output)| {
            let (unroutable, high_water) = input.counters();
            PortCounters { unroutable, high_water, ..output.counters() }
        })
    }

    /// Each input that holds a frame which it could not start: the port that the frame is for
    /// ([`NodeId::ALL`] for the group), and the cycle since which it has waited.
    pub fn waiting(&self) -> impl Iterator<Item = (NodeId, NodeId, Cycle)> {
        self.inputs.iter().zip(0..).filter_map(|(input, port)| {
            let (route, ready_at) = input.heads().min_by_key(|head| head.1)?;
            Some((NodeId(port), route.port()?, ready_at))
        })
    }

    /// The constants that it was built with.
    pub fn config(&self) -> &Config {
        &self.config
    }
}

impl<W: Width> Module for Crossbar<W> {
    type In<'a> = CrossbarIn<'a, W>;
    type Out<'a> = CrossbarOut<'a, W>;

    fn outputs(&self) -> CrossbarOut<'_, W> {
        CrossbarOut::of(self)
    }

    fn clock(&mut self, now: Cycle, inputs: CrossbarIn<W>) {
        self.clock_in(now, inputs, Turn::Forward);
    }

    /// A request that stands is work unless an output that it needs lacks credits.
    fn wake_at(&self) -> Option<Cycle> {
        let has_credits = |output: usize| self.outputs[output].outputs().has_credits;
        let may_match = self.allocator.may_match(has_credits);
        let wakes = self.inputs.iter().enumerate().filter_map(|(port, input)| {
            input.wake_at().or(self.allocator.next_request(port, input))
        });
        if may_match { NOW } else { wakes.min() }
    }

    fn reacts_to(&self, inputs: &CrossbarIn<W>) -> bool {
        inputs.fields.iter().any(|line| *line != LineIn::default())
    }

    fn registers(&self) -> impl Signals {
        signals::Registers(self)
    }

    fn straps(&self) -> impl Signals {
        straps::Straps(self.id.rail, self.detours.as_ref())
    }

    fn update_straps(&mut self, now: Cycle) {
        self.detours.iter_mut().for_each(|detours| detours.update(now));
    }

    fn cover(&self, inputs: &CrossbarIn<W>, cover: &mut Coverage) {
        signals::cover(self, inputs, cover);
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        signals::parameters(self)
    }

    /// Of one that is alone.
    fn ram_bytes(config: &Config) -> u64 {
        let port = size_of::<(Input<W>, Output, InputIn<W>, OutputIn)>() as u64
            + Input::<W>::ram_bytes(config);
        config.nodes as u64 * port + Allocator::ram_bytes(config)
    }
}
