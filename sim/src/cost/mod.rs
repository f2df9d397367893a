//! A block-level cost model of the hardware. It chooses parameters and sets timeouts. No reported
//! time comes from it.

mod background;
mod schedule;

pub(crate) use background::Crowding;
pub(crate) use schedule::Estimate;

use railcast_hw::frame::{GAP_BYTES, HEADER_BYTES, frame_bytes};
use railcast_hw::node::Node;
use railcast_hw::node::adapter::host_interface::{BURST_FRAMES, COMMAND_SLOTS};
use railcast_hw::{Completions, Config, Fabric, Module, ONE_WORD_PER_CYCLE, Stages};
use std::sync::Arc;

/// The registers on a frame's way through two nodes.
pub(crate) const STAGES: Stages = <Node>::STAGES;

/// The hardware's times, in cycles.
pub(crate) struct Costs {
    config: Config,
    pub fabric: Arc<Fabric>,
    pub max_data: u64,
    /// Per word of memory.
    word: f64,
    /// The least between two words of one adapter.
    bus: f64,
    pub action: f64,
}

/// What one block costs.
pub(crate) struct Block {
    frames: f64,
    /// What the receiver's CPU hears of.
    completions: f64,
    /// On a link at full rate.
    pub line: f64,
    /// On a link as credits, slots and queues allow.
    paced: f64,
    /// On a link as the receiver's CPU allows.
    by_cpu: f64,
    /// Beats and memory words of its first frame.
    first_beats: f64,
    first_words: f64,
    pub reads: f64,
    pub writes: f64,
}

impl Costs {
    pub fn new(config: &Config) -> Self {
        Self {
            config: config.clone(),
            fabric: config.fabric(),
            max_data: config.max_data().into(),
            word: ONE_WORD_PER_CYCLE as f64 / (config.memory_rate - config.io_rate) as f64,
            bus: config
                .adapter_rate
                .map_or(0.0, |rate| ONE_WORD_PER_CYCLE as f64 / rate as f64)
                .max(2.0),
            action: config.action_time as f64,
        }
    }

    pub fn block(&self, bytes: u64) -> Block {
        let config = &self.config;
        let (frames, first) = (bytes.div_ceil(self.max_data) as f64, bytes.min(self.max_data));
        let (word, beat) = (config.word_bytes() as f64, f64::from(config.beat_bytes));
        let words = |bytes: u64, pieces: f64| (bytes as f64 + 0.9 * word * pieces) / word;
        // A frame starts on a new beat, even if its gap ends sooner.
        let time = |data: u64| {
            let whole_beats = config.beats(frame_bytes(data as u32)) * u32::from(data != 0);
            (config.line_bytes(data) as f64 / beat).max(whole_beats.into())
        };
        let line =
            (bytes / self.max_data) as f64 * time(self.max_data) + time(bytes % self.max_data);
        let beats = line / frames - f64::from(GAP_BYTES) / beat;
        let completions = if config.completions == Completions::Frame { frames } else { 1.0 };
        let (link, latency) = (2.0 * config.link_latency as f64, config.memory_latency as f64);
        let first_beats = f64::from(config.beats(frame_bytes(first as u32)));
        // A frame starts only with credits for a largest one, so the rest of the buffer covers the round trip.
        let by_credits = |buffer: u32, round_trip: f64| {
            (round_trip + beats) * beats / (f64::from(buffer - config.max_beats()) + beats)
        };
        let slot = config.switch.slot as f64;
        let frame = (line / frames)
            .max(by_credits(config.switch.buffer, link + config.switch.latency as f64 + slot / 2.0))
            .max(by_credits(config.adapter_buffer, link + beats + 6.0))
            .max((latency + self.action) / config.completion_slots as f64);
        let frame = if slot > 1.0 { (frame.floor() / slot).ceil() * slot } else { frame };
        let by_slots = (latency + 2.0 * self.action + line) / COMMAND_SLOTS as f64;
        // Frames that the receiver has no room for wait on the line until its CPU takes one.
        let room = config.completion_slots as f64 + f64::from(config.adapter_buffer) / first_beats;
        Block {
            frames,
            completions,
            line,
            paced: (frames * frame).max(by_slots).max(words(bytes, frames) * self.bus),
            by_cpu: (completions - room) * self.action,
            first_beats,
            first_words: words(first, 1.0),
            reads: words(bytes, (frames / BURST_FRAMES as f64).ceil()),
            writes: words(bytes, frames),
        }
    }

    /// The time that a node's memory needs for so many sends and receives.
    fn memory(&self, block: &Block, sends: f64, receives: f64) -> f64 {
        (sends * (block.reads + 1.0) + receives * block.writes) * self.word
    }

    /// From a command's post to its first beat, while `senders` ports read at once.
    fn fetch(&self, block: &Block, senders: f64) -> f64 {
        (self.config.memory_latency + STAGES.send) as f64
            + block.first_words * (senders * self.word).max(self.bus)
    }

    /// From a block's last beat out until it is in memory, while `receivers` ports write at once.
    fn flight(&self, block: &Block, receivers: f64) -> f64 {
        let config = &self.config;
        let fixed = 2 * config.link_latency
            + config.switch.latency
            + config.switch.slot / 2
            + config.memory_latency;
        (fixed + STAGES.flight + STAGES.store) as f64
            + (block.first_beats - f64::from(2 + HEADER_BYTES / config.beat_bytes))
                .max(block.first_words * (receivers * self.word).max(self.bus - 2.0))
    }

    /// What a way across a spine adds to that.
    fn spine_time(&self) -> f64 {
        let Config { link_latency, switch, .. } = &self.config;
        2.0 * (link_latency + switch.latency + switch.slot / 2) as f64
    }

    /// What `bytes` in `blocks` take of a relay in the middle of a long broadcast.
    pub fn steady(&self, bytes: u64, blocks: u64) -> f64 {
        let block = self.block(bytes.div_ceil(blocks));
        let cpu = (0.9 + block.completions) * self.action;
        blocks as f64
            * (block.paced / self.config.rails as f64).max(cpu).max(self.memory(&block, 0.9, 1.0))
    }

    /// The time for which a full frame holds a port while all ports are busy, and its time per hop.
    /// Blocks have so many `bytes`.
    pub fn loaded_frame(&self, bytes: u64) -> (f64, f64) {
        let (block, rails) = (self.block(self.max_data), self.config.rails as f64);
        let Block { completions, frames, .. } = self.block(bytes);
        let stretches = self.config.stretch.iter().chain(self.fabric.stretches.values());
        let slowest = 1.0 + f64::from(*stretches.max().unwrap_or(&0)) / 256.0;
        let spine = if self.fabric.spines() == 0 { 0.0 } else { self.spine_time() };
        let frame = block
            .paced
            .max(block.line * slowest)
            .max(self.memory(&block, rails, rails))
            .max(2.0 * rails * self.action * completions / frames);
        (
            frame,
            2.0 * self.action
                + self.fetch(&block, rails)
                + block.line
                + self.flight(&block, rails)
                + spine,
        )
    }

    /// The bytes of the fewest whole frames in a block. With completions by command, a block must
    /// last as long as a relay's CPU takes to hear of one and to post one on every rail.
    pub fn least_block(&self) -> u64 {
        let cpu = 2.0 * self.config.rails as f64 * self.action / self.block(self.max_data).paced;
        let by_command = self.config.completions == Completions::Command;
        self.max_data * if by_command { cpu.ceil() as u64 } else { 1 }
    }

    /// The time for which a block of `bytes` may bring its receiver no completion beyond a frame's,
    /// while all ports are busy.
    pub fn silence(&self, bytes: u64) -> f64 {
        let block = self.block(bytes);
        (block.frames - block.completions) * self.loaded_frame(bytes).0
    }

    /// Full frames that a port can send while one makes a hop.
    pub fn blocks_per_hop(&self) -> u64 {
        let (frame, hop) = self.loaded_frame(self.max_data);
        ((hop / frame).ceil() as u64).clamp(1, 32)
    }
}
