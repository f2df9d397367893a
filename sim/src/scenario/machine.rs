//! Checks a scenario's keys against their limits and each other, and turns them into cycles.

use super::{Moment, Place, Rate, Scenario, Size, Time};
use crate::cluster::Cable;
use crate::error::ensure;
use crate::schedule::{MAX_BLOCKS, Shape};
use crate::{Error, Result};
use railcast_hw::{
    Config, Cycle, MAX_NODES, MAX_RAILS, NEVER, NodeId, ONE_WORD_PER_CYCLE, Policy, Position,
    Queues, Rail, SwitchConfig, SwitchId,
};
use railcast_waves::Clock;
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

const DEFAULT_BYTES: u64 = 64 << 10;
/// The header's offset field has 48 bits.
const MAX_BYTES: Size = Size(1 << 47);
const MAX_LATENCY: Cycle = 1 << 24;
pub(super) const MAX_TIME: Time = Time(1_000_000_000_000_000);
/// The least that `auto` gives a buffer.
const AUTO_BUFFER: u64 = 8 << 10;
const MAX_BUFFER: Size = Size(1 << 30);
/// The least that the adapters may be left with: a word in this many cycles.
const SLOWEST_WORD: u64 = 1 << 14;
/// Cycles that the modules' own registers add to a credit's round trip, at most.
const PIPELINE: Cycle = 16;

/// An adapter has a completion slot for each largest frame that arrives in this time. Slots that
/// grew with the memory's latency would let a slower memory hide a slow CPU from the sender.
const COMPLETED_WITHIN: Time = Time(4_000_000);

/// A checked scenario, in the hardware's own units.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    /// The circuits' constants.
    pub config: Config,
    /// The clock.
    pub clock: Clock,
    /// The node that has the message.
    pub root: NodeId,
    failures: Vec<(Place, Cycle)>,
    late: Vec<(Place, Cycle)>,
}

pub(super) fn within<T: PartialOrd + Display>(
    key: &str,
    value: T,
    limits: RangeInclusive<T>,
) -> Result<T> {
    ensure!(
        limits.contains(&value),
        "{key} is {value}, but the limit is {} to {}",
        limits.start(),
        limits.end()
    );
    Ok(value)
}

impl From<&Machine> for Shape {
    fn from(machine: &Machine) -> Self {
        let config = &machine.config;
        Self { nodes: config.nodes, rails: config.rails, root: machine.root, bytes: config.bytes }
    }
}

impl Machine {
    /// The cycles that `time` takes, rounded up.
    pub fn cycles(&self, time: Time) -> Cycle {
        cycles(self.clock, time)
    }

    /// The time that `cycles` take.
    pub fn nanoseconds(&self, cycles: Cycle) -> f64 {
        self.clock.picoseconds(cycles) as f64 / 1000.0
    }

    /// The link time of the fewest frames that carry the message, divided by the rails.
    pub fn wire_bound(&self) -> Cycle {
        let config = &self.config;
        config.line_bytes(config.bytes).div_ceil(u64::from(config.beat_bytes) * config.rails as u64)
    }

    /// The cycle in which the link of `node` on `rail` dies, or [`NEVER`].
    pub fn link_dies_at(&self, node: NodeId, rail: Rail) -> Cycle {
        self.dies_at(Cable::Node(node, rail))
    }

    /// The same for any link.
    pub(crate) fn dies_at(&self, cable: Cable) -> Cycle {
        let deaths =
            self.failures.iter().filter(|(place, _)| place.holds(&self.config.fabric(), cable));
        deaths.map(|&(_, at)| at).min().unwrap_or(NEVER)
    }

    /// The cycles in which the firmware of `node` runs.
    pub fn life(&self, node: NodeId) -> Range<Cycle> {
        let times = |list: &[(Place, Cycle)]| {
            list.iter()
                .filter(|entry| entry.0 == Place::Node(node))
                .map(|entry| entry.1)
                .collect::<Vec<_>>()
        };
        times(&self.late).into_iter().max().unwrap_or(0)
            ..times(&self.failures).into_iter().min().unwrap_or(NEVER)
    }

    /// The cycle in which the last firmware starts.
    pub(crate) fn last_start(&self) -> Cycle {
        self.late.iter().map(|&(_, at)| at).max().unwrap_or(0)
    }

    /// The first cycle in which anything is dead, or [`NEVER`].
    pub(crate) fn first_death(&self) -> Cycle {
        self.failures.iter().map(|&(_, at)| at).min().unwrap_or(NEVER)
    }
}

fn cycles(clock: Clock, time: Time) -> Cycle {
    (u128::from(time.0) * u128::from(clock.bits_per_second)).div_ceil(64_000_000_000_000) as Cycle
}

impl Scenario {
    /// Checks every key. It reads no file, but looks up the payload's size.
    pub fn machine(&self) -> Result<Machine> {
        let nodes = within("nodes", self.nodes, 2..=MAX_NODES as u64)? as usize;
        let rails = within("rails", self.rails, 1..=MAX_RAILS as u64)? as usize;
        ensure!(
            self.root < self.nodes,
            "root is node{}, but the nodes are node0 to node{}",
            self.root,
            nodes - 1
        );
        within("blocks", self.blocks.unwrap_or(1), 1..=MAX_BLOCKS)?;
        within("copies", self.copies.unwrap_or(1), 1..=1024)?;
        if self.algorithm != "auto" {
            crate::algorithms::find(&self.algorithm)?;
            ensure!(
                self.schedule.path.is_none(),
                "a schedule runs in place of an algorithm; drop `{}` or the schedule",
                self.algorithm
            );
        }

        let rate = within("link.rate", self.link.rate, Rate(1_000_000)..=Rate(10_000_000_000_000))?;
        let width = self.link.width;
        ensure!(
            [64, 512, 1024].contains(&width),
            "link.width is {width}, but it must be 64, 512 or 1024"
        );
        let (clock, beat_bytes) = (Clock::of(rate.0, width as u32), width / 8);
        let latency = |key: &str, time: Time| {
            let cycles = cycles(clock, time).max(1);
            ensure!(
                cycles <= MAX_LATENCY,
                "{key} is {time}, or {cycles} cycles, but the limit is {MAX_LATENCY} cycles"
            );
            Ok(cycles)
        };
        let link_latency = latency("link.latency", self.link.latency)?;
        let switch_latency = latency("switch.latency", self.switch.latency)?;
        let max_frame = within("link.max_frame", self.link.max_frame.0, 64..=9216)? as u32;
        let buffer = |key: &str, size: Option<Size>, round_trip: Cycle| {
            let frame = u64::from(max_frame).div_ceil(beat_bytes);
            let Some(size) = size else {
                return Ok((2 * frame + round_trip + PIPELINE).max(AUTO_BUFFER / beat_bytes) as u32);
            };
            ensure!(
                size.0 >= max_frame.into(),
                "{key} is {size}, but a buffer must hold a largest frame of {max_frame} bytes (link.max_frame)"
            );
            Ok(within(key, size, Size(0)..=MAX_BUFFER)?.0.div_ceil(beat_bytes) as u32)
        };
        let word_bytes = Config { beat_bytes: beat_bytes as u32, ..Config::default() }.word_bytes();
        let (memory_rate, io_rate, adapter_rate) = self.memory_rates(word_bytes)?;
        let mut machine = Machine {
            config: Config {
                nodes,
                rails,
                bytes: self.message_bytes()?,
                has_background: self.has_background()?,
                beat_bytes: beat_bytes as u32,
                max_frame,
                link_latency,
                stretch: [0; MAX_RAILS],
                adapter_buffer: buffer("adapter.buffer", self.adapter.buffer, 2 * link_latency)?,
                completion_slots: (beat_bytes * cycles(clock, COMPLETED_WITHIN)
                    / u64::from(max_frame))
                .clamp(32, 1024) as usize,
                completions: self.adapter.completions,
                adapter_rate,
                switch: self.switch_config(
                    switch_latency,
                    buffer("switch.buffer", self.switch.buffer, 2 * link_latency + switch_latency)?,
                )?,
                two_levels: self.two_levels()?.map(Into::into),
                memory_latency: latency("memory.latency", self.memory.latency)?,
                memory_rate,
                io_rate,
                action_time: latency("cpu.action_time", self.cpu.action_time)?,
                seed: self.seed,
            },
            clock,
            root: NodeId(self.root as u16),
            failures: Vec::new(),
            late: Vec::new(),
        };
        self.add_faults(&mut machine)?;
        self.add_detours(&mut machine)?;
        Ok(machine)
    }

    fn has_background(&self) -> Result<bool> {
        let load = self.background.load;
        ensure!(
            load == 0.0 || (1e-6..=1.0).contains(&load),
            "background.load is {load}, but it must be 0, or from 0.000001 to 1"
        );
        Ok(load != 0.0)
    }

    fn message_bytes(&self) -> Result<u64> {
        let Some(path) = &self.payload.path else {
            return Ok(within(
                "bytes",
                self.bytes.unwrap_or(Size(DEFAULT_BYTES)),
                Size(1)..=MAX_BYTES,
            )?
            .0);
        };
        let file = path.metadata().map_err(Error::io(format!("payload {}", path.display())))?;
        ensure!(file.is_file(), "payload {} is not a regular file", path.display());
        ensure!(
            file.len() > 0,
            "payload {} is empty, but a message has 1 byte or more",
            path.display()
        );
        let asked = self.bytes.unwrap_or(Size(file.len()));
        ensure!(
            asked.0 == file.len(),
            "bytes is {}, but payload {} has {}; set bytes to auto",
            asked.0,
            path.display(),
            file.len()
        );
        Ok(file.len())
    }

    /// The words in a cycle of the memory, the IO adapter and an adapter's bus.
    fn memory_rates(&self, word_bytes: u64) -> Result<(u64, u64, Option<u64>)> {
        let load = self.io.load;
        ensure!(
            (0.0..1.0).contains(&load),
            "io.load is {load}, but it must be at least 0 and below 1"
        );
        let words = |bandwidth: Rate<true>| {
            let words = u128::from(bandwidth.0) * u128::from(ONE_WORD_PER_CYCLE * self.link.width)
                / u128::from(8 * word_bytes)
                / u128::from(self.link.rate.0);
            words.min(u128::from(ONE_WORD_PER_CYCLE) << 20) as u64
        };
        if let Some(bus) = self.adapter.bandwidth {
            ensure!(
                words(bus) >= ONE_WORD_PER_CYCLE / SLOWEST_WORD,
                "adapter.bandwidth of {bus} is less than the limit of a word in {SLOWEST_WORD} cycles"
            );
        }
        let rate = words(self.memory.bandwidth);
        let io_rate = (rate as f64 * load) as u64;
        ensure!(
            rate - io_rate >= ONE_WORD_PER_CYCLE / SLOWEST_WORD,
            "memory.bandwidth of {} with io.load of {load} leaves less than the limit of a word in {SLOWEST_WORD} cycles",
            self.memory.bandwidth
        );
        Ok((rate, io_rate, self.adapter.bandwidth.map(words)))
    }

    fn switch_config(&self, latency: Cycle, buffer: u32) -> Result<SwitchConfig> {
        let keys = &self.switch;
        if keys.queues == Queues::Fifo {
            let reason = "needs switch.queues=voq: a fifo input asks for one output, so every grant is accepted";
            ensure!(
                keys.arbiter != Policy::Islip,
                "switch.arbiter=islip {reason}, and it would be round-robin"
            );
            ensure!(
                keys.iterations <= 1,
                "switch.iterations={} {reason}, and a second round has nothing to match",
                keys.iterations
            );
        }
        let iterations = within("switch.iterations", keys.iterations, 1..=64)? as u32;
        let slot = within("switch.slot", keys.slot, 1..=1 << 16)?;
        Ok(SwitchConfig {
            latency,
            buffer,
            queues: keys.queues,
            arbiter: keys.arbiter,
            iterations,
            slot,
        })
    }

    fn add_faults(&self, machine: &mut Machine) -> Result<()> {
        let faults = &self.faults;
        within("faults.bit_error_rate", faults.bit_error_rate, 0.0..=0.5)?;
        within("faults.timeout", faults.timeout.unwrap_or(MAX_TIME), Time(1)..=MAX_TIME)?;
        within("faults.max_retries", faults.max_retries.unwrap_or(0), 0..=1_000_000)?;
        let fabric = machine.config.fabric();
        let exists = |key: &str, place: Place| {
            ensure!(
                place.node().is_none_or(|node| u64::from(node.0) < self.nodes)
                    && place.rail().is_none_or(|rail| u64::from(rail.0) < self.rails),
                "{key} names {place}, but the cluster has node0 to node{} on rails A to {}",
                self.nodes - 1,
                Rail(self.rails as u8 - 1)
            );
            super::fabric::check_place(&fabric, &self.fabric, key, place)
        };
        let moment = |key: &str, at: &Moment| {
            exists(key, at.place)?;
            Ok((at.place, cycles(machine.clock, within(key, at.what, Time(0)..=MAX_TIME)?)))
        };
        machine.failures =
            faults.fail.iter().map(|at| moment("faults.fail", at)).collect::<Result<_>>()?;
        machine.late =
            faults.late.iter().map(|at| moment("faults.late", at)).collect::<Result<_>>()?;
        for at in &faults.late {
            ensure!(
                at.place.rail().is_none(),
                "faults.late names {}, but only a node can start late, as in node2@50us",
                at.place
            );
        }
        for at in &faults.flip {
            exists("faults.flip", at.place)?;
            ensure!(
                at.sender().is_some(),
                "faults.flip names {}, but it takes a link, as in node1.A@rx:2:200",
                at.place
            );
            within(
                "the bit in faults.flip",
                at.what.flip.bit,
                0..=8 * machine.config.max_frame - 1,
            )?;
        }
        for at in &faults.slow {
            exists("faults.slow", at.place)?;
            let share = within("the share in faults.slow", at.what, 0.01..=1.0)?;
            let stretch = (256.0 / share - 256.0).round() as u32;
            let (rail, position) = match at.place {
                Place::Switch(rail) => (rail, Position::Alone),
                Place::Leaf(leaf, rail) => (rail, fabric.leaf(leaf.into())),
                Place::Spine(spine, rail) => (rail, Position::Spine(spine)),
                other => {
                    return Err(Error::Input(format!(
                        "faults.slow names {other}, but it takes a rail, a leaf or a spine, as in switch.B@0.5"
                    )));
                }
            };
            match machine.config.two_levels.as_mut().filter(|_| position != Position::Alone) {
                Some(own) => {
                    Arc::make_mut(own).stretches.extend([(SwitchId { rail, position }, stretch)])
                }
                None => machine.config.stretch[rail.index()] = stretch,
            }
        }
        Ok(())
    }
}
