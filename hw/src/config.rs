//! The constants that the circuits are built with, in cycles, beats and words.

use crate::{Cycle, Fabric, MAX_RAILS, SwitchId, Width, frame, width};
use serde::Serialize;
use std::sync::Arc;

/// The unit of [`Config::memory_rate`] and [`Config::io_rate`].
pub const ONE_WORD_PER_CYCLE: u64 = 1 << 32;

/// How a crossbar input orders the frames in its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Queues {
    /// One queue: a frame that waits holds up all behind it.
    Fifo,
    /// A virtual queue for each output, in the one shared buffer.
    Voq,
}

/// How a crossbar chooses among inputs that want the same output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// The next after the one last granted.
    RoundRobin,
    /// The lowest port.
    Fixed,
    /// Any, with equal chance. With virtual output queues this is PIM.
    Random,
    /// Round robin whose pointers move only for grants accepted in the first iteration.
    Islip,
}

/// What an adapter tells the CPU of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completions {
    /// Each frame that it has stored.
    Frame,
    /// All frames of one send command at once, as RDMA adapters do.
    Command,
}

/// A crossbar's constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SwitchConfig {
    /// Cycles from first beat in to first beat out, at least 1.
    pub latency: Cycle,
    /// Beats that each input can buffer.
    pub buffer: u32,
    /// The queue discipline.
    pub queues: Queues,
    /// The arbiters' policy.
    pub arbiter: Policy,
    /// Rounds of grant and accept in one matching.
    pub iterations: u32,
    /// Cycles between matchings.
    pub slot: Cycle,
}

/// The whole machine's constants. The default is four nodes on three 10 Gb/s rails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// Nodes in the cluster.
    pub nodes: usize,
    /// Adapters per node, and so rails.
    pub rails: usize,
    /// Bytes in each node's broadcast buffer.
    pub bytes: u64,
    /// Whether a page for the data of other traffic follows that buffer.
    pub has_background: bool,
    /// Bytes in a beat: 8, 64 or 128, as in the modules' [`Width`].
    pub beat_bytes: u32,
    /// The largest frame, with its FCS.
    pub max_frame: u32,
    /// Cycles that a beat or a credit takes along a link.
    pub link_latency: Cycle,
    /// For each rail, extra idle time after a frame, in 256ths of the frame's line time.
    pub stretch: [u32; MAX_RAILS],
    /// Beats that receive control can buffer.
    pub adapter_buffer: u32,
    /// Frames that an adapter can have on their way to memory, or waiting for the CPU.
    pub completion_slots: usize,
    /// What an adapter tells the CPU of.
    pub completions: Completions,
    /// The bandwidth of an adapter's bus in each direction, against [`ONE_WORD_PER_CYCLE`].
    pub adapter_rate: Option<u64>,
    /// The crossbars.
    pub switch: SwitchConfig,
    /// Their leaves and spines, unless each rail has just one.
    pub two_levels: Option<Arc<Fabric>>,
    /// Cycles from a memory access to its answer.
    pub memory_latency: Cycle,
    /// Memory bandwidth, against [`ONE_WORD_PER_CYCLE`].
    pub memory_rate: u64,
    /// What the IO adapter asks of it.
    pub io_rate: u64,
    /// CPU cycles per command posted or event handled.
    pub action_time: Cycle,
    /// The seed of the random arbiters and of bit errors.
    pub seed: u64,
}

/// Bytes in the page of other traffic: more than the data of any frame.
const BACKGROUND_PAGE: u64 = 1 << 14;

impl Config {
    /// How the crossbars are arranged.
    pub fn fabric(&self) -> Arc<Fabric> {
        self.two_levels.clone().unwrap_or_else(|| Fabric::flat(self.nodes).into())
    }

    /// The [`stretch`](Self::stretch) of one crossbar: its rail's, or its own if that is more.
    pub fn stretch_of(&self, switch: SwitchId) -> u32 {
        let own = self.two_levels.as_ref().and_then(|fabric| fabric.stretches.get(&switch));
        self.stretch[switch.rail.index()].max(*own.unwrap_or(&0))
    }

    /// With virtual output queues, an input lets so many frames for each of its queues pass its
    /// oldest. Only traffic without end can starve that one, and otherwise there is no limit.
    pub fn pass_limit(&self) -> Option<u32> {
        (self.has_background && self.switch.queues == Queues::Voq).then_some(8)
    }

    /// The first byte of the page that other traffic reads and writes.
    pub fn background_offset(&self) -> u64 {
        self.bytes.next_multiple_of(BACKGROUND_PAGE)
    }

    /// The bytes of memory into which an adapter lets frames write.
    pub fn writable_bytes(&self) -> u64 {
        if self.has_background { self.background_offset() + BACKGROUND_PAGE } else { self.bytes }
    }

    /// Beats in a largest frame: the credits needed to start any frame.
    pub fn max_beats(&self) -> u32 {
        self.beats(self.max_frame)
    }

    /// Beats in a frame of so many `bytes`.
    pub fn beats(&self, bytes: u32) -> u32 {
        bytes.div_ceil(self.beat_bytes)
    }

    /// Bytes in a word of memory.
    pub fn word_bytes(&self) -> u64 {
        width::word_bytes(self.beat_bytes) as u64
    }

    /// Itself, for a module of the width `W`. It panics if that is another than its own.
    pub(crate) fn of<W: Width>(&self) -> &Self {
        assert_eq!(self.beat_bytes, W::BYTES, "the module's width is not `Config::beat_bytes`");
        self
    }

    /// The Verilog parameters that a module gets only where they differ from these values.
    pub const OPTIONAL_PARAMETERS: [(&str, u64); 7] = [
        ("WIDTH", 64),
        ("BY_COMMAND", 0),
        ("BUS_CYCLES_PER_WORD_Q16", 0),
        ("VOQ", 0),
        ("ARBITER", 0),
        ("ITERATIONS", 1),
        ("SLOT", 1),
    ];

    /// A module's Verilog `parameters` with `WIDTH` and `BY_COMMAND`, less those that are optional.
    pub(crate) fn parameters<W: Width>(
        mut parameters: Vec<(&'static str, u64)>,
        by_command: bool,
    ) -> Vec<(&'static str, u64)> {
        parameters.extend([("WIDTH", 8 * u64::from(W::BYTES)), ("BY_COMMAND", by_command.into())]);
        parameters.retain(|parameter| !Self::OPTIONAL_PARAMETERS.contains(parameter));
        parameters
    }

    /// Data bytes in a full frame: the most that fit and are a multiple of 8.
    pub fn max_data(&self) -> u32 {
        (self.max_frame - frame::HEADER_BYTES - frame::FCS_BYTES) / 8 * 8
    }

    /// Byte times that the fewest frames with `bytes` of data take on a link, gaps included.
    pub fn line_bytes(&self, bytes: u64) -> u64 {
        let full = u64::from(self.max_data());
        let frame = |data: u64| u64::from(frame::frame_bytes(data as u32) + frame::GAP_BYTES);
        bytes / full * frame(full)
            + if bytes.is_multiple_of(full) { 0 } else { frame(bytes % full) }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            nodes: 4,
            rails: 3,
            bytes: 65_536,
            has_background: false,
            beat_bytes: 8,
            max_frame: 1518,
            link_latency: 32,
            stretch: [0; MAX_RAILS],
            adapter_buffer: 1024,
            completion_slots: 32,
            completions: Completions::Frame,
            adapter_rate: None,
            switch: SwitchConfig {
                latency: 71,
                buffer: 1024,
                queues: Queues::Fifo,
                arbiter: Policy::RoundRobin,
                iterations: 1,
                slot: 1,
            },
            two_levels: None,
            memory_latency: 79,
            memory_rate: ONE_WORD_PER_CYCLE,
            io_rate: 0,
            action_time: 16,
            seed: 0,
        }
    }
}
