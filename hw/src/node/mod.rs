//! The node of FIG. 2: a CPU, a memory, an IO adapter and network adapters around a system
//! controller.

pub mod adapter;
pub mod cpu;
mod firmware;
pub mod io_adapter;
pub mod memory;
mod observer;
pub mod system_controller;
mod wires;

pub use firmware::{Firmware, Host};
pub use observer::{Activity, Observer, Probe, Site};

use crate::frame::Descriptor;
use crate::link::{LineIn, LineOut, Pins, Wire};
use crate::signal::{Declarations, Rails, Signals};
use crate::{Config, Cycle, Module, NEVER, NOW, NodeId, Rail, prefetch, signals};
use adapter::{Adapter, AdapterIn};
use cpu::{Cpu, CpuIn};
use io_adapter::IoAdapter;
use memory::{Access, Memory};
use std::ops::Range;
use system_controller::SystemController;
use wires::{
    Requests, adapter_wires, controller_wires, cpu_wires, drive_read, drive_write, granted_wires,
};

signals! {
    /// The inputs of a [`Node`].
    pub struct NodeIn<'a> {
        /// The rails on which its links are dead.
        links_down: Rails,
        /// For each rail:
        fields: &'a [LineIn],
    }
}

/// The outputs of a [`Node`]: a line for each rail.
#[derive(Clone, Copy, Debug)]
pub struct NodeOut<'a>(&'a [Adapter]);

impl NodeOut<'_> {
    /// What each adapter drives.
    pub fn lines(&self) -> Vec<LineOut> {
        self.0.iter().map(|adapter| adapter.outputs().fields).collect()
    }
}

impl Signals for NodeOut<'_> {
    fn declare(&self, list: &mut Declarations) {
        self.lines().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.lines().sample(words);
    }
}

/// A whole node.
pub struct Node {
    adapters: Box<[Adapter]>,
    system_controller: SystemController,
    memory: Memory,
    io_adapter: IoAdapter,
    /// The adapters' narrow outputs. They change only where an adapter takes an edge.
    requests: Requests,
    /// The wide wires. Each is driven only during its grant, and keeps its value in between.
    bus: Box<[Access]>,
    completion: Descriptor,
    /// The CPU's `wake_at`, kept from its last edge.
    cpu_wakes_at: Cycle,
    cpu: Cpu,
}

impl Node {
    /// Node `id` at reset.
    pub fn new(config: &Config, id: NodeId, cpu: Cpu, memory: Memory) -> Self {
        Self {
            adapters: Rail::first(config.rails)
                .map(|rail| Adapter::new(config, id, rail))
                .collect(),
            system_controller: SystemController::new(config),
            memory,
            io_adapter: IoAdapter::new(config),
            requests: Requests::default(),
            bus: vec![Access::default(); config.rails].into(),
            completion: Descriptor::default(),
            cpu_wakes_at: cpu.wake_at().unwrap_or(NEVER),
            cpu,
        }
    }

    /// Its adapters, by rail.
    pub fn adapters(&self) -> &[Adapter] {
        &self.adapters
    }

    /// Its CPU.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// Its memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Its system controller.
    pub fn system_controller(&self) -> &SystemController {
        &self.system_controller
    }

    /// Hints to the host's cache that it will run after the next node.
    pub fn prefetch_early(&self) {
        prefetch(&*self.adapters);
        self.cpu.prefetch(false);
    }

    /// Hints that it will run next, for `cycles`.
    pub fn prefetch(&self, cycles: usize) {
        self.cpu.prefetch(true);
        prefetch(&*self.bus);
        self.memory
            .prefetch(cycles, self.adapters.iter().flat_map(|adapter| adapter.prefetch(cycles)));
    }

    /// Shows each module to `probe`, with the inputs that the next edge samples.
    pub fn probe(&mut self, inputs: NodeIn, probe: &mut impl Probe) {
        let controller = self.system_controller.outputs();
        for (rail, (adapter, bus)) in self.adapters.iter().zip(&mut self.bus).enumerate() {
            let ready = self.cpu.outputs().completion_ready;
            drive_read(bus, adapter, controller.read_grants.0 >> rail & 1 == 1);
            drive_write(
                (bus, &mut self.completion),
                adapter,
                [controller.write_grants, ready].map(|rails| rails.0 >> rail & 1 == 1),
            );
        }
        let requests = self.requests.with(inputs.links_down);
        let (controller, memory) = (self.system_controller.outputs(), self.memory.outputs());
        let (io_in, memory_in) = granted_wires(&controller, &self.bus);
        probe.module(
            Site::Cpu,
            &self.cpu,
            &cpu_wires(controller.posted, &requests, self.completion),
        );
        probe.module(Site::IoAdapter, &self.io_adapter, &io_in);
        let controller_in =
            controller_wires(&self.cpu, &self.io_adapter, requests.reads, requests.writes);
        probe.module(Site::SystemController, &self.system_controller, &controller_in);
        probe.module(Site::Memory, &self.memory, &memory_in);
        let ready = self.cpu.outputs().completion_ready;
        for (rail, (adapter, &line)) in self.adapters.iter().zip(inputs.fields).enumerate() {
            adapter.probe(
                &adapter_wires(1 << rail, &controller, &memory, &memory.fields[rail], ready, line),
                probe,
            );
        }
    }

    /// The rising edge of the first of `cycles`, with each adapter plugged straight into its wire.
    /// Returns whether an adapter is awake.
    ///
    /// The wires must hold all that arrives in `cycles`, since parts of an adapter may run ahead to
    /// their end. Without `SLEEP`, every module is clocked whether or not it has work.
    #[inline(always)]
    pub fn edge<const SLEEP: bool>(
        &mut self,
        cycles: Range<Cycle>,
        wires: &mut [&mut impl Wire],
        links_down: Rails,
        observer: &mut impl Observer,
    ) -> bool {
        let (now, reads, writes) = (cycles.start, self.requests.reads, self.requests.writes);

        let (controller, memory) = (self.system_controller.outputs(), self.memory.outputs());
        let (posted, ready) = (controller.posted, self.cpu.outputs().completion_ready);
        self.requests.notices.links_down = links_down;
        let mut cpu_in = None;
        if !SLEEP
            || self.cpu_wakes_at <= now
            || posted.0 != 0
            || self.cpu.heeds(&self.requests.notices)
        {
            cpu_in = Some(self.requests);
        }

        let to_send = posted.0 | controller.read_grants.0 | memory.reads_done.0;
        let to_receive = ready.0 | controller.write_grants.0;
        let mut bit = 1;
        for (((adapter, bus), answer), wire) in
            self.adapters.iter_mut().zip(&mut self.bus).zip(memory.fields).zip(wires)
        {
            let inputs =
                || adapter_wires(bit, &controller, &memory, answer, ready, LineIn::default());
            if adapter.send_is_due(now) | (!SLEEP || to_send & bit != 0) {
                drive_read(bus, adapter, inputs().read_grant);
                if adapter.clock_send_path(cycles.clone(), inputs(), *wire, observer) {
                    self.requests.update(bit, adapter);
                }
                self.requests.reads.set(bit, adapter.outputs().read.valid);
            }
            if adapter.receive_is_due(now, memory.writes_done.0 & bit != 0)
                | (!SLEEP || to_receive & bit != 0)
            {
                let inputs = || AdapterIn { write_done: false, ..inputs() };
                drive_write(
                    (bus, &mut self.completion),
                    adapter,
                    [inputs().write_grant, inputs().completion_ready],
                );
                if adapter.clock_receive_path(cycles.clone(), inputs(), *wire, observer) {
                    self.requests.update(bit, adapter);
                }
                self.requests.writes.set(bit, adapter.outputs().write.valid);
            }
            bit <<= 1;
        }

        let (io_in, memory_in) = granted_wires(&controller, &self.bus);
        self.memory.clock(now, memory_in);
        self.system_controller
            .clock(now, controller_wires(&self.cpu, &self.io_adapter, reads, writes));
        self.io_adapter.clock(now, io_in);
        if let Some(requests) = cpu_in {
            self.clock_cpu(now, cpu_wires(posted, &requests, self.completion), observer);
        }
        self.requests.awake.0 != 0
    }

    #[inline(never)]
    fn clock_cpu(&mut self, now: Cycle, inputs: CpuIn, observer: &mut impl Observer) {
        if let Some(rail) = self.cpu.hears(now) {
            observer.heard(rail, now + 1);
        }
        self.cpu.clock(now, inputs);
        observer.backlog(now + 1, self.cpu.backlog());
        self.cpu_wakes_at = self.cpu.wake_at().unwrap_or(NEVER);
    }

    /// The next cycle in which it has work of the broadcast, if no beat or credit comes. Unlike
    /// [`wake_at`](Module::wake_at) it leaves out what cannot bring a byte any closer.
    pub fn work_at(&self, links_down: Rails) -> Option<Cycle> {
        let requests = self.requests.with(links_down);
        let controller = self.system_controller.outputs();
        if requests.awake.0 != 0
            || self.cpu.heeds(&requests.notices)
            || controller.read_grants.0 | controller.write_grants.0 | controller.posted.0 != 0
        {
            return NOW;
        }
        let asks = requests.reads.0 | requests.writes.0 != 0 || self.cpu.outputs().post.valid;
        let grant = asks.then(|| self.system_controller.next_word());
        [grant, self.memory.wake_at(), self.cpu.work_at()].into_iter().flatten().min()
    }

    /// The next cycle in which anything else needs an edge: the IO adapter, its traffic, or the CPU's death.
    pub fn chores_at(&self) -> Option<Cycle> {
        let grant =
            (self.io_adapter.outputs().io_words != 0).then(|| self.system_controller.next_word());
        [grant, self.cpu.wake_at(), self.io_adapter.wake_at(), self.system_controller.wake_at()]
            .into_iter()
            .flatten()
            .min()
    }
}

impl Module for Node {
    type In<'a> = NodeIn<'a>;
    type Out<'a> = NodeOut<'a>;

    fn outputs(&self) -> NodeOut<'_> {
        NodeOut(&self.adapters)
    }

    fn clock(&mut self, now: Cycle, inputs: NodeIn) {
        let mut pins = [Pins::default(); crate::MAX_RAILS];
        pins.iter_mut().zip(inputs.fields).for_each(|(pins, &line)| *pins = Pins::new(line));
        self.edge::<true>(now..now + 1, &mut pins.each_mut(), inputs.links_down, &mut ());
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.work_at(self.cpu.links_down()).into_iter().chain(self.chores_at()).min()
    }
}
