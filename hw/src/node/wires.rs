//! The wires between a node's modules.

use super::adapter::host_interface::Command;
use super::adapter::{AdapterIn, AdapterOut, Clocks};
use super::cpu::{CpuIn, CpuOut, Notices, Post};
use super::io_adapter::{IoAdapterIn, IoAdapterOut};
use super::memory::{Access, Answer, MemoryIn, MemoryOut};
use super::system_controller::{SystemControllerIn, SystemControllerOut};
use super::{Core, Wires};
use crate::frame::Descriptor;
use crate::link::LineIn;
use crate::signal::Rails;
use crate::{MAX_RAILS, Module, Parts, Width};

/// The wide wires of one cycle. A module lends its wide outputs, so they are copied here before
/// any child is clocked.
#[derive(Default)]
pub(super) struct Nets<W: Width> {
    pub core: (Post, Command, [Answer<W>; MAX_RAILS]),
    pub adapters: FromAdapters<W>,
}

/// What the core's modules drive.
#[derive(Clone, Copy, Debug)]
pub struct FromCore<'a, W: Width = u64> {
    /// The CPU.
    pub cpu: CpuOut<'a>,
    /// The IO adapter.
    pub io_adapter: IoAdapterOut,
    /// The system controller.
    pub controller: SystemControllerOut<'a>,
    /// The memory.
    pub memory: MemoryOut<'a, W>,
}

impl<'a, W: Width> FromCore<'a, W> {
    /// The outputs of `core`.
    #[inline(always)]
    pub fn sample<P: Parts>(core: &'a Core<W, P>) -> Self {
        Self {
            cpu: core.cpu.outputs(),
            io_adapter: core.io_adapter.outputs(),
            controller: core.system_controller.outputs(),
            memory: core.memory.outputs(),
        }
    }

    pub(super) fn copied_to(
        self,
        (post, command, answers): &mut (Post, Command, [Answer<W>; MAX_RAILS]),
    ) -> FromCore<'_, W> {
        let Self { cpu, io_adapter, controller, memory } = self;
        let (SystemControllerOut { posted, io_granted, read_grants, write_grants, .. }, answers) =
            (controller, &mut answers[..memory.fields.len()]);
        (*post, *command) = (*cpu.post, *controller.command);
        answers.copy_from_slice(memory.fields);
        FromCore {
            cpu: CpuOut { post, completion_ready: cpu.completion_ready },
            io_adapter,
            controller: SystemControllerOut {
                posted,
                command,
                io_granted,
                read_grants,
                write_grants,
            },
            memory: MemoryOut {
                reads_done: memory.reads_done,
                writes_done: memory.writes_done,
                fields: answers,
            },
        }
    }

    /// Its wires that go to the adapters.
    #[inline(always)]
    pub fn to_adapters(&self) -> ToAdapters<'a, W> {
        let Self { cpu, controller, memory, .. } = *self;
        let strobes = [
            controller.read_grants.0,
            controller.write_grants.0,
            controller.posted.0,
            cpu.completion_ready.0,
            memory.reads_done.0,
            memory.writes_done.0,
            0,
            0,
        ];
        let (command, answers) = (controller.command, memory.fields);
        ToAdapters { strobes: u64::from_le_bytes(strobes), command, answers }
    }

    /// Its wires that stay within the core, but for the CPU's `post`.
    #[inline(always)]
    pub fn narrow(&self) -> WithinCore {
        let SystemControllerOut { posted, io_granted, read_grants, write_grants, .. } =
            self.controller;
        WithinCore {
            posted,
            io_granted,
            read_grants,
            write_grants,
            io_words: self.io_adapter.io_words,
        }
    }
}

/// The wires from the core to the adapters.
#[derive(Clone, Copy, Debug)]
pub struct ToAdapters<'a, W: Width = u64> {
    /// A byte for each one-bit signal, with a bit for each rail. Even bytes go to the read domain.
    strobes: u64,
    command: &'a Command,
    answers: &'a [Answer<W>],
}

impl<'a, W: Width> ToAdapters<'a, W> {
    /// The wires into the adapter on `rail`.
    #[inline(always)]
    pub fn on(&self, rail: usize, line: LineIn<W>) -> AdapterIn<'a, W> {
        let has = |signal: u32| self.strobes >> rail & 1 << (8 * signal) != 0;
        AdapterIn {
            read_grant: has(0),
            write_grant: has(1),
            posted: has(2),
            completion_ready: has(3),
            read_done: has(4),
            write_done: has(5),
            command: self.command,
            read_data: self.answers.get(rail).map_or(W::ZERO_WORD, |answer| &answer.read_data),
            fields: line,
        }
    }

    /// The rails on which a one-bit signal into a `host` domain is high.
    #[inline(always)]
    pub fn told(&self, host: Clocks) -> Rails {
        let [read, write, ..] =
            (self.strobes | self.strobes >> 16 | self.strobes >> 32).to_le_bytes();
        Rails(if host == Clocks::READ { read } else { write })
    }
}

/// The narrow wires from one module of the core to another.
#[derive(Clone, Copy, Debug)]
pub struct WithinCore {
    posted: Rails,
    io_granted: u32,
    read_grants: Rails,
    write_grants: Rails,
    io_words: u32,
}

impl WithinCore {
    /// The wires into the core of a node with so many `rails`.
    #[inline(always)]
    pub fn to_core<'a, W: Width>(
        self,
        post: &'a Post,
        requests: Requests,
        wide: &'a FromAdapters<W>,
        rails: usize,
        links_down: Rails,
    ) -> Wires<'a, W> {
        let Self { posted, io_granted, read_grants, write_grants, io_words } = self;
        let [read_requests, write_requests, completions, retired, retired_urgent, dropped, ..] =
            requests.0.to_le_bytes().map(Rails);
        let notices = Notices { completions, retired, retired_urgent, dropped, links_down };
        Wires {
            cpu: CpuIn { posted: posted.0 != 0, fields: notices, completion: wide.completion },
            io_adapter: IoAdapterIn { io_granted },
            system_controller: SystemControllerIn { post, io_words, read_requests, write_requests },
            memory: MemoryIn {
                reads: read_grants,
                writes: write_grants,
                fields: &wide.accesses[..rails],
            },
        }
    }
}

/// The adapters' one-bit outputs: a byte for each signal, with a bit for each rail.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requests(u64);

impl Requests {
    /// All low.
    pub const NONE: Self = Self(0);

    /// Those that some clock domains of the adapter on `rail` drive.
    #[inline(always)]
    pub fn of<W: Width>(rail: usize, clocks: Clocks, out: &AdapterOut<W>) -> Self {
        let AdapterOut { read, write, completion, retired, retired_urgent, dropped, .. } = *out;
        let bits = [
            clocks.has(Clocks::READ) && read.valid,
            clocks.has(Clocks::WRITE) && write.valid,
            clocks.has(Clocks::WRITE) && completion.valid,
            clocks.has(Clocks::SEND) && retired,
            clocks.has(Clocks::SEND) && retired_urgent,
            clocks.has(Clocks::RECEIVE) && dropped,
            false,
            false,
        ];
        Self(u64::from_le_bytes(bits.map(u8::from)) << rail)
    }

    /// These, with what a `host` domain of the adapter on `rail` drives now.
    #[inline(always)]
    pub fn updated<W: Width>(self, rail: usize, host: Clocks, out: &AdapterOut<W>) -> Self {
        let [read, write] = [Clocks::READ, Clocks::WRITE].map(|domain| u8::from(host.has(domain)));
        let its = u64::from_le_bytes([read, write, write, 0, 0, 0, 0, 0]) << rail;
        Self(self.0 & !its).with(Self::of(rail, host, out))
    }

    /// Those of both.
    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The adapters' wide outputs.
#[derive(Clone, Debug, Default)]
pub struct FromAdapters<W: Width = u64> {
    accesses: [Access<W>; MAX_RAILS],
    completion: Descriptor,
}

impl<W: Width> FromAdapters<W> {
    /// Drives the chosen ones of the read, the write and the completion of the adapter on `rail`.
    /// Memory looks at the first two only with a grant, and the CPU at the one that it takes.
    #[inline(always)]
    pub fn drive(
        &mut self,
        rail: usize,
        out: &AdapterOut<W>,
        [read, write, completion]: [bool; 3],
    ) {
        if read {
            self.accesses[rail].read_address = out.read.address;
        }
        if write {
            self.accesses[rail].write = *out.write.fields;
        }
        if completion {
            self.completion = *out.completion.fields;
        }
    }
}
