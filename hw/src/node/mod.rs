//! The node of FIG. 2: a CPU, a memory, an IO adapter and network adapters around a system
//! controller.

pub mod adapter;
pub mod cpu;
mod firmware;
pub mod io_adapter;
pub mod memory;
mod observer;
pub mod system_controller;

pub use firmware::{Firmware, Host};
pub use observer::{Activity, Observer, Probe, Site};

use crate::frame::Descriptor;
use crate::link::{End, LineIn, LineOut, Link};
use crate::signal::{Declarations, Rails, Signals};
use crate::{Config, Cycle, Module, NEVER, NOW, NodeId, Rail, signals};
use adapter::{Adapter, AdapterIn, AdapterOut};
use cpu::{Cpu, CpuIn, Notices};
use io_adapter::{IoAdapter, IoAdapterIn};
use memory::{Access, Memory, MemoryIn, MemoryOut, each};
use system_controller::{SystemController, SystemControllerIn, SystemControllerOut};

/// What an adapter's line is plugged into.
pub trait Plug {
    /// Takes what the adapter drives in cycle `now`, and gives what it receives.
    fn exchange(&mut self, now: Cycle, line: LineOut) -> LineIn;
}

impl Plug for &mut Link {
    #[inline(always)]
    fn exchange(&mut self, now: Cycle, line: LineOut) -> LineIn {
        let arriving = self.take(End::Node, now);
        self.send(End::Node, now, line);
        arriving
    }
}

impl Plug for &LineIn {
    fn exchange(&mut self, _: Cycle, _: LineOut) -> LineIn {
        **self
    }
}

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

/// What the adapters drive towards the rest of the node, a bit for each rail.
#[derive(Clone, Copy, Debug, Default)]
struct Requests {
    reads: Rails,
    writes: Rails,
    notices: Notices,
}

impl Requests {
    #[inline(always)]
    fn add(&mut self, bit: u8, adapter: &AdapterOut) {
        let set = |rails: &mut Rails, on: bool| rails.0 |= if on { bit } else { 0 };
        set(&mut self.reads, adapter.read.valid);
        set(&mut self.writes, adapter.write.valid);
        set(&mut self.notices.completions, adapter.completion.valid);
        if adapter.retired || adapter.dropped {
            set(&mut self.notices.retired, adapter.retired);
            set(&mut self.notices.retired_urgent, adapter.retired_urgent);
            set(&mut self.notices.dropped, adapter.dropped);
        }
    }
}

/// The wires into the adapter on the rail with `bit`.
#[inline(always)]
fn adapter_wires<'a>(
    bit: u8,
    controller: &SystemControllerOut<'a>,
    memory: &MemoryOut<'a>,
    answer: &'a memory::Answer,
    completion_ready: Rails,
    line: LineIn,
) -> AdapterIn<'a> {
    AdapterIn {
        posted: controller.posted.0 & bit != 0,
        command: controller.command,
        read_grant: controller.read_grants.0 & bit != 0,
        read_done: memory.reads_done.0 & bit != 0,
        read_data: &answer.read_data,
        write_grant: controller.write_grants.0 & bit != 0,
        write_done: memory.writes_done.0 & bit != 0,
        completion_ready: completion_ready.0 & bit != 0,
        fields: line,
    }
}

/// A whole node.
pub struct Node {
    adapters: Box<[Adapter]>,
    system_controller: SystemController,
    memory: Memory,
    io_adapter: IoAdapter,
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

    /// Drives the wide wires from the adapters that have a grant.
    #[inline(always)]
    fn drive_bus(&mut self) {
        let controller = self.system_controller.outputs();
        for rail in each(controller.read_grants) {
            self.bus[rail].read_address = self.adapters[rail].outputs().read.address;
        }
        for rail in each(controller.write_grants) {
            self.bus[rail].write = *self.adapters[rail].outputs().write.fields;
        }
        for rail in each(self.cpu.outputs().completion_ready) {
            self.completion = *self.adapters[rail].outputs().completion.fields;
        }
    }

    fn requests(&self, links_down: Rails) -> Requests {
        let mut requests = Requests::default();
        requests.notices.links_down = links_down;
        for (rail, adapter) in self.adapters.iter().enumerate() {
            requests.add(1 << rail, &adapter.outputs());
        }
        requests
    }

    /// Shows each module to `probe`, with the inputs that the next edge samples.
    pub fn probe(&mut self, inputs: NodeIn, probe: &mut impl Probe) {
        self.drive_bus();
        let requests = self.requests(inputs.links_down);
        let (controller, memory) = (self.system_controller.outputs(), self.memory.outputs());
        let (io_in, memory_in) = granted_wires(&controller, &self.bus);
        probe.module(
            Site::Cpu,
            &self.cpu,
            &cpu_wires(controller.posted, &requests, self.completion),
        );
        probe.module(Site::IoAdapter, &self.io_adapter, &io_in);
        let controller_in = controller_wires(&self.cpu, &self.io_adapter, &requests);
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

    /// The rising edge, with each adapter plugged straight into its link. Without `SLEEP`, every
    /// module is clocked whether or not it has work. Returns whether an adapter is awake.
    #[inline(always)]
    pub fn edge<const SLEEP: bool>(
        &mut self,
        now: Cycle,
        plugs: &mut [impl Plug],
        links_down: Rails,
        observer: &mut impl Observer,
    ) -> bool {
        self.drive_bus();
        let (controller, memory) = (self.system_controller.outputs(), self.memory.outputs());
        let ready = self.cpu.outputs().completion_ready;
        let mut requests = Requests::default();
        requests.notices.links_down = links_down;
        let (mut bit, mut awake) = (1, false);
        for ((adapter, plug), answer) in self.adapters.iter_mut().zip(plugs).zip(memory.fields) {
            let outputs = adapter.outputs();
            requests.add(bit, &outputs);
            let line = plug.exchange(now, outputs.fields);
            adapter.edge::<SLEEP>(
                now,
                &adapter_wires(bit, &controller, &memory, answer, ready, line),
                observer,
            );
            awake |= adapter.wake_at().is_some();
            bit <<= 1;
        }

        let posted = controller.posted;
        let (io_in, memory_in) = granted_wires(&controller, &self.bus);
        self.memory.clock(now, memory_in);
        self.system_controller.clock(now, controller_wires(&self.cpu, &self.io_adapter, &requests));
        self.io_adapter.clock(now, io_in);
        if !SLEEP || self.cpu_wakes_at <= now || posted.0 != 0 || self.cpu.heeds(&requests.notices)
        {
            self.clock_cpu(now, cpu_wires(posted, &requests, self.completion), observer);
        }
        awake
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
    /// [`wake_at`](Module::wake_at) it leaves out the IO adapter, which never rests.
    pub fn work_at(&self, links_down: Rails) -> Option<Cycle> {
        let requests = self.requests(links_down);
        let controller = self.system_controller.outputs();
        if self.adapters.iter().any(|adapter| adapter.wake_at().is_some())
            || self.cpu.heeds(&requests.notices)
            || controller.read_grants.0 | controller.write_grants.0 | controller.posted.0 != 0
        {
            return NOW;
        }
        let asks = requests.reads.0 | requests.writes.0 != 0 || self.cpu.outputs().post.valid;
        let grant = asks.then(|| self.system_controller.next_word());
        [grant, self.memory.wake_at(), self.cpu.wake_at()].into_iter().flatten().min()
    }

    /// The next cycle in which the IO adapter or its traffic needs an edge.
    pub fn io_at(&self) -> Option<Cycle> {
        let grant =
            (self.io_adapter.outputs().io_words != 0).then(|| self.system_controller.next_word());
        [grant, self.io_adapter.wake_at(), self.system_controller.wake_at()]
            .into_iter()
            .flatten()
            .min()
    }
}

/// The wires from the system controller's grants to the IO adapter and the memory.
#[inline(always)]
fn granted_wires<'a>(
    controller: &SystemControllerOut,
    bus: &'a [Access],
) -> (IoAdapterIn, MemoryIn<'a>) {
    (
        IoAdapterIn { io_granted: controller.io_granted },
        MemoryIn { reads: controller.read_grants, writes: controller.write_grants, fields: bus },
    )
}

#[inline(always)]
fn controller_wires<'a>(
    cpu: &'a Cpu,
    io_adapter: &IoAdapter,
    requests: &Requests,
) -> SystemControllerIn<'a> {
    SystemControllerIn {
        post: cpu.outputs().post,
        io_words: io_adapter.outputs().io_words,
        read_requests: requests.reads,
        write_requests: requests.writes,
    }
}

#[inline(always)]
fn cpu_wires(posted: Rails, requests: &Requests, completion: Descriptor) -> CpuIn {
    CpuIn { posted: posted.0 != 0, fields: requests.notices, completion }
}

impl Module for Node {
    type In<'a> = NodeIn<'a>;
    type Out<'a> = NodeOut<'a>;

    fn outputs(&self) -> NodeOut<'_> {
        NodeOut(&self.adapters)
    }

    fn clock(&mut self, now: Cycle, inputs: NodeIn) {
        let mut plugs: [_; crate::MAX_RAILS] =
            std::array::from_fn(|rail| &inputs.fields[rail % inputs.fields.len()]);
        self.edge::<true>(now, &mut plugs, inputs.links_down, &mut ());
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.work_at(self.cpu.links_down()).into_iter().chain(self.io_at()).min()
    }
}
