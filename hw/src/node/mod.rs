//! The node of FIG. 2: a CPU, a memory, an IO adapter and network adapters around a system
//! controller.

pub mod adapter;
mod background;
pub mod cpu;
mod firmware;
pub mod io_adapter;
pub mod memory;
mod pages;
pub mod system_controller;
pub mod wires;

pub use background::{BATCH, Births};
pub use firmware::{Firmware, Host};
pub use pages::{Image, Pages};

use crate::link::{LineIn, LineOut};
use crate::parent::children;
use crate::primitives::Mark;
use crate::signal::{Declarations, Rails, Signals};
use crate::{
    Config, Cycle, MAX_RAILS, Module, NOW, NodeId, Parts, Probe, Rail, Stages, Stock, Turn, Width,
    signals,
};
use adapter::{Adapter, AdapterIn, Clocks};
use arrayvec::ArrayVec;
use cpu::Cpu;
use io_adapter::IoAdapter;
use memory::Memory;
use system_controller::SystemController;
use wires::{FromAdapters, FromCore, Nets, Requests};

children! {
    /// The modules of which a node has one.
    pub struct Core(config: &Config, cpu: Cpu, memory: Memory<W>) {
        /// The CPU.
        cpu: Cpu = cpu,
        /// The IO adapter.
        io_adapter: IoAdapter = IoAdapter::new(config),
        /// The system controller.
        system_controller: SystemController = SystemController::new(config),
        /// The memory.
        memory: Memory<W> = memory,
    }
}

signals! {
    /// The inputs of a [`Node`].
    pub struct NodeIn<'a, W> {
        /// The rails on which its links are dead.
        links_down: Rails,
        /// For each rail:
        fields: &'a [LineIn<W>],
    }
}

impl<W: Width> NodeIn<'_, W> {
    /// Nothing from any link.
    pub const fn idle(links_down: Rails) -> Self {
        NodeIn { links_down, fields: &[] }
    }
}

/// The outputs of a [`Node`]: a line for each rail.
#[derive(Clone, Debug)]
pub struct NodeOut<W: Width = u64>(ArrayVec<LineOut<W>, MAX_RAILS>);

impl<W: Width> NodeOut<W> {
    /// What each adapter drives.
    pub fn lines(self) -> impl Iterator<Item = LineOut<W>> {
        self.0.into_iter()
    }
}

impl<W: Width> Signals for NodeOut<W> {
    fn declare(&self, list: &mut Declarations) {
        self.0.declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.0.sample(words);
    }
}

/// A whole node. It has no register of its own.
pub struct Node<W: Width = u64, P: Parts = Stock> {
    /// The modules of which it has one.
    pub core: Core<W, P>,
    /// Its adapters, by rail.
    pub adapters: Box<[Adapter<W, P>]>,
}

impl Node {
    /// Node `id` at reset.
    pub fn new(config: &Config, id: NodeId, cpu: Cpu, memory: Memory) -> Self {
        Self::of(&Stock, config, id, cpu, memory)
    }
}

impl<W: Width> Node<W> {
    /// The next cycle in which it has work that can bring a byte closer, if `inputs` stay. Unlike
    /// [`wake_at`](Module::wake_at) it leaves out the IO adapter's traffic and the CPU's death.
    pub fn work_at(&self, inputs: NodeIn<W>) -> Option<Cycle> {
        if self.adapters.iter().any(|adapter| adapter.first_wake().is_some()) {
            return NOW;
        }
        let nets = &mut Nets::default();
        let (wires, adapters) = self.wires(inputs, nets);
        let Core { cpu, system_controller, memory, .. } = &self.core;
        let has_work = |(adapter, inputs): (&Adapter<W>, _)| adapter.reacts_to(inputs);
        if self.adapters.iter().zip(&adapters).any(has_work) || cpu.reacts_to(&wires.cpu) {
            return NOW;
        }
        let asked = wires.system_controller;
        let asks = asked.post.valid || asked.read_requests.0 | asked.write_requests.0 != 0;
        let grant = system_controller.wake_at().or(NOW).filter(|_| asks);
        [grant, memory.wake_at(), cpu.work_at()].into_iter().flatten().min()
    }
}

impl<W: Width, P: Parts> Node<W, P> {
    /// Node `id` at reset, at any width, built from `parts`.
    pub fn of(parts: &P, config: &Config, id: NodeId, cpu: Cpu, memory: Memory<W>) -> Self {
        Self {
            core: Core::build(parts, None, config, cpu, memory),
            adapters: Rail::first(config.rails)
                .map(|rail| Adapter::of(parts, config, id, rail))
                .collect(),
        }
    }

    /// Samples every child, and gives the inputs of the core and of each adapter.
    fn wires<'a>(
        &self,
        inputs: NodeIn<W>,
        nets: &'a mut Nets<W>,
    ) -> (Wires<'a, W>, ArrayVec<AdapterIn<'a, W>, MAX_RAILS>) {
        let Nets { core: copies, adapters: from_adapters } = nets;
        let core = FromCore::sample(&self.core).copied_to(copies);
        let (mut requests, mut adapters) = (Requests::NONE, ArrayVec::new());
        for (rail, adapter) in self.adapters.iter().enumerate() {
            let line = inputs.fields.get(rail).copied().unwrap_or(LineIn::NONE);
            let (to_adapter, out) = (core.to_adapters().on(rail, line), adapter.outputs());
            requests = requests.with(Requests::of(rail, Clocks::ALL, &out));
            from_adapters.drive(rail, &out, [true, true, to_adapter.completion_ready]);
            adapters.push(to_adapter);
        }
        let from_adapters: &FromAdapters<W> = from_adapters;
        (
            core.narrow().to_core(
                core.cpu.post,
                requests,
                from_adapters,
                self.adapters.len(),
                inputs.links_down,
            ),
            adapters,
        )
    }

    /// [`clock`](Module::clock), with the children in a given order.
    pub fn clock_in(&mut self, now: Cycle, inputs: NodeIn<W>, turn: Turn) {
        let nets = &mut Nets::default();
        let (wires, adapters) = self.wires(inputs, nets);
        let adapters = self.adapters.iter_mut().zip(adapters);
        let clock =
            |(adapter, inputs): (&mut Adapter<W, P>, _)| adapter.clock_in(now, inputs, turn);
        if turn == Turn::Forward {
            self.core.clock_children(now, wires, turn);
            adapters.for_each(clock);
        } else {
            adapters.rev().for_each(clock);
            self.core.clock_children(now, wires, turn);
        }
    }

    /// Shows each module to `probe`, with the inputs that the next edge samples.
    pub fn probe(&self, inputs: NodeIn<W>, probe: &mut impl Probe) {
        let nets = &mut Nets::default();
        let (wires, adapters) = self.wires(inputs, nets);
        self.core.probe_children(None, &wires, probe);
        for ((adapter, inputs), rail) in
            self.adapters.iter().zip(adapters).zip(Rail::first(MAX_RAILS))
        {
            adapter.probe(rail, inputs, probe);
        }
    }
}

impl<W: Width, P: Parts> Module for Node<W, P> {
    type In<'a> = NodeIn<'a, W>;
    type Out<'a> = NodeOut<W>;

    const STAGES: Stages = Core::<W, P>::CHILD_STAGES.plus(Adapter::<W, P>::STAGES);

    fn outputs(&self) -> NodeOut<W> {
        NodeOut(self.adapters.iter().map(|adapter| adapter.outputs().fields).collect())
    }

    fn clock(&mut self, now: Cycle, inputs: NodeIn<W>) {
        self.clock_in(now, inputs, Turn::Forward);
    }

    fn wake_at(&self) -> Option<Cycle> {
        let wakes = self.adapters.iter().map(Adapter::first_wake).chain([self.core.first_wake()]);
        if self.reacts_to(&NodeIn::idle(Rails(0))) { NOW } else { wakes.flatten().min() }
    }

    fn reacts_to(&self, inputs: &NodeIn<W>) -> bool {
        let nets = &mut Nets::default();
        let (wires, adapters) = self.wires(*inputs, nets);
        self.core.any_reacts(&wires)
            || self
                .adapters
                .iter()
                .zip(&adapters)
                .any(|(adapter, inputs)| adapter.reacts_to(inputs))
    }

    fn marks(&self) -> Vec<Mark> {
        self.core.child_marks()
    }

    fn ram_bytes(config: &Config) -> u64 {
        Core::<W, P>::child_bytes(config) + config.rails as u64 * Adapter::<W, P>::ram_bytes(config)
    }
}
