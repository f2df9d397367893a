//! The wires between a node's modules. Clocking and probing both read them from here.

use super::adapter::{Adapter, AdapterIn};
use super::cpu::{Cpu, CpuIn, Notices};
use super::io_adapter::{IoAdapter, IoAdapterIn};
use super::memory::{Access, Answer, MemoryIn, MemoryOut};
use super::system_controller::{SystemControllerIn, SystemControllerOut};
use crate::Module;
use crate::frame::Descriptor;
use crate::link::LineIn;
use crate::signal::Rails;

/// What the adapters drive towards the rest of the node, a bit for each rail.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Requests {
    pub reads: Rails,
    pub writes: Rails,
    pub notices: Notices,
    pub awake: Rails,
}

impl Requests {
    /// Takes the outputs that change at most once in a frame.
    #[inline(always)]
    pub fn update(&mut self, bit: u8, adapter: &Adapter) {
        let outputs = adapter.outputs();
        self.awake.set(bit, adapter.wake_at().is_some());
        self.notices.completions.set(bit, outputs.completion.valid);
        self.notices.retired.set(bit, outputs.retired);
        self.notices.retired_urgent.set(bit, outputs.retired_urgent);
        self.notices.dropped.set(bit, outputs.dropped);
    }

    #[inline(always)]
    pub fn with(mut self, links_down: Rails) -> Self {
        self.notices.links_down = links_down;
        self
    }
}

/// The wires into the adapter on the rail with `bit`.
#[inline(always)]
pub(super) fn adapter_wires<'a>(
    bit: u8,
    controller: &SystemControllerOut<'a>,
    memory: &MemoryOut<'a>,
    answer: &'a Answer,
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

/// Drives the bus from an adapter that has a read grant.
#[inline(always)]
pub(super) fn drive_read(bus: &mut Access, adapter: &Adapter, granted: bool) {
    if granted {
        bus.read_address = adapter.outputs().read.address;
    }
}

/// Drives the bus from an adapter that has a write grant, and the CPU from one that it listens to.
#[inline(always)]
pub(super) fn drive_write(
    (bus, completion): (&mut Access, &mut Descriptor),
    adapter: &Adapter,
    [granted, heard]: [bool; 2],
) {
    if granted {
        bus.write = *adapter.outputs().write.fields;
    }
    if heard {
        *completion = *adapter.outputs().completion.fields;
    }
}

/// The wires from the system controller's grants to the IO adapter and the memory.
#[inline(always)]
pub(super) fn granted_wires<'a>(
    controller: &SystemControllerOut,
    bus: &'a [Access],
) -> (IoAdapterIn, MemoryIn<'a>) {
    (
        IoAdapterIn { io_granted: controller.io_granted },
        MemoryIn { reads: controller.read_grants, writes: controller.write_grants, fields: bus },
    )
}

#[inline(always)]
pub(super) fn controller_wires<'a>(
    cpu: &'a Cpu,
    io_adapter: &IoAdapter,
    read_requests: Rails,
    write_requests: Rails,
) -> SystemControllerIn<'a> {
    SystemControllerIn {
        post: cpu.outputs().post,
        io_words: io_adapter.outputs().io_words,
        read_requests,
        write_requests,
    }
}

#[inline(always)]
pub(super) fn cpu_wires(posted: Rails, requests: &Requests, completion: Descriptor) -> CpuIn {
    CpuIn { posted: posted.0 != 0, fields: requests.notices, completion }
}
