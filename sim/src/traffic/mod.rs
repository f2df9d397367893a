//! One crossbar under synthetic traffic.

mod latency;
mod source;
mod terminal;

pub use source::Pattern;

use crate::cluster::{Order, Slot, Switch};
use crate::error::ensure;
use crate::footprint;
use crate::kernel::{self, Kernel, Status};
use crate::scenario::text_of;
use crate::{Limits, Result, Scenario};
use latency::Latencies;
use railcast_hw::crossbar::Crossbar;
use railcast_hw::frame::{GAP_BYTES, MIN_BYTES};
use railcast_hw::link::{Credits, LineTime, Link};
use railcast_hw::primitives::stream;
use railcast_hw::{Config, Cycle, NEVER, Policy, Queues, Rail, Width, with_width};
use rand::seq::SliceRandom;
use serde::Serialize;
use serde_json::json;
use source::Source;
use terminal::Terminal;

const MOST_CYCLES: Cycle = 1 << 40;

/// In a settled run, no source is behind by more than one in so many of the measured cycles.
const MOST_BACKLOG: Cycle = 10;

/// The traffic for one crossbar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// Where frames go.
    pub pattern: Pattern,
    /// What each source offers, as a share of the line rate.
    pub load: f64,
    /// Bytes in a frame, with its FCS.
    pub frame: u32,
    /// Cycles to measure. The default is 4,000 frame times.
    pub cycles: Option<Cycle>,
    /// Cycles before that. The default is a quarter as many, and the time to fill the pipeline.
    pub warm_up: Option<Cycle>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { pattern: Pattern::Uniform, load: 1.0, frame: MIN_BYTES, cycles: None, warm_up: None }
    }
}

/// What a crossbar did after the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// Its ports.
    pub ports: usize,
    /// Its queues.
    pub queues: Queues,
    /// Its arbiter.
    pub arbiter: Policy,
    /// The pattern.
    pub pattern: Pattern,
    /// The offered load.
    pub load: f64,
    /// Bytes in a frame.
    pub frame: u32,
    /// Cycles left out at the start.
    pub warm_up_cycles: Cycle,
    /// Cycles measured.
    pub cycles: Cycle,
    /// The mean over all outputs, as a share of the line rate.
    pub throughput: f64,
    /// The same for the busiest output.
    pub peak_output_throughput: f64,
    /// From a frame's birth at its source to its first beat out, without the links' latency.
    /// None if no frame came out.
    pub mean_latency_cycles: Option<f64>,
    /// The latency that 99% of the frames kept.
    pub p99_latency_cycles: Option<Cycle>,
    /// The longest.
    pub max_latency_cycles: Option<Cycle>,
    /// Jain's index over `frames_by_input`: 1 for equal shares, 1/N if one input takes all.
    pub fairness: Option<f64>,
    /// Frames that came out, by their input.
    pub frames_by_input: Vec<u64>,
    /// Whether the queues reached a steady state. If not, the latencies depend on `cycles`.
    pub settled: bool,
}

impl Traffic {
    /// Checks this traffic against `scenario`, and returns the crossbar's constants.
    pub fn check(&self, scenario: &Scenario, limits: Limits) -> Result<Config> {
        let config = scenario.machine()?.config;
        let Self { load, frame, .. } = *self;
        ensure!(
            load > 0.0 && load <= 1.0,
            "the load is {load}, but it must be above 0 and at most 1"
        );
        ensure!(
            (MIN_BYTES..=config.max_frame).contains(&frame),
            "the frame has {frame} bytes, but the limit is 64 to {} (link.max_frame)",
            config.max_frame
        );
        ensure!(
            self.cycles != Some(0) && self.cycles.max(self.warm_up) <= Some(MOST_CYCLES),
            "the limit on cycles is 1 to {MOST_CYCLES}"
        );
        limits.admit(footprint::traffic(&config))?;
        Ok(config)
    }

    /// Clocks the crossbar of `scenario`, with a port for each of its nodes. Every output has a
    /// sink that takes each beat at once.
    pub fn measure(&self, scenario: &Scenario, limits: Limits) -> Result<Measurement> {
        let config = self.check(scenario, limits)?;
        Ok(with_width!(config, W => self.measure_at::<W>(&config)))
    }

    fn measure_at<W: Width>(&self, config: &Config) -> Measurement {
        let (ports, latency, lead) =
            (config.nodes, config.link_latency, kernel::lead(config, None));
        let slot_bytes = u64::from(self.frame + GAP_BYTES);
        let frames = |count: u64| (count * slot_bytes).div_ceil(W::BYTES.into());
        let cycles = self.cycles.unwrap_or(frames(4000));
        let warm_up =
            self.warm_up.unwrap_or(cycles / 4 + 2 * latency + config.switch.latency + frames(8));
        let measured = warm_up..warm_up + cycles;

        let terminal = |source| Terminal::new(source, measured.clone(), latency);
        let terminals = self.sources(config).into_iter().map(terminal).collect();
        let switch =
            Switch::new(Slot::Stock(Crossbar::<W>::with_width(config, Rail(0))), Order::Fast);
        let links = (0..ports).map(|port| (port, 0, Link::with_width(latency, lead, NEVER)));
        let mut kernel = Kernel::new(terminals, vec![switch], links, lead, 1);
        let (mut frames_by_input, mut latencies) = (vec![0; ports], Latencies::default());
        let mut status = Status::Running;
        while status == Status::Running {
            status = kernel.advance(false);
            for terminal in &mut kernel.endpoints.components {
                terminal.count(&mut frames_by_input, &mut latencies);
            }
        }

        let terminals = &kernel.endpoints.components;
        let share = |busy: u64| busy as f64 / LineTime::of(cycles).0 as f64;
        let frames: u64 = frames_by_input.iter().sum();
        let squares: f64 = frames_by_input.iter().map(|&count| (count as f64).powi(2)).sum();
        let keeps_up =
            |source: &Source| source.born::<W>().cycle() + cycles / MOST_BACKLOG >= measured.end;
        Measurement {
            ports,
            queues: config.switch.queues,
            arbiter: config.switch.arbiter,
            pattern: self.pattern,
            load: self.load,
            frame: self.frame,
            warm_up_cycles: warm_up,
            cycles,
            throughput: share(terminals.iter().map(|terminal| terminal.busy).sum()) / ports as f64,
            peak_output_throughput: share(
                terminals.iter().map(|terminal| terminal.busy).max().unwrap_or(0),
            ),
            mean_latency_cycles: latencies.mean(),
            p99_latency_cycles: latencies.p99(),
            max_latency_cycles: latencies.longest,
            fairness: (frames > 0).then(|| (frames as f64).powi(2) / (ports as f64 * squares)),
            settled: latencies.is_steady()
                && terminals.iter().all(|terminal| keeps_up(&terminal.source)),
            frames_by_input,
        }
    }

    fn sources(&self, config: &Config) -> Vec<Source> {
        let ports = config.nodes as u16;
        let mut ring: Vec<_> = (0..ports).collect();
        ring.shuffle(&mut stream(config.seed, "permutation", 0));
        let mut sources: Vec<_> = ring
            .iter()
            .zip(ring.iter().cycle().skip(1))
            .map(|(&port, &next)| Source {
                pattern: self.pattern,
                load: self.load,
                ports,
                port,
                frame_bytes: self.frame,
                stream: stream(config.seed, "source", port.into()),
                slot: 0,
                destination: if self.pattern == Pattern::Permutation { next } else { 0 },
                credits: Credits::new(config.switch.buffer, config.max_beats()),
                free: LineTime(0),
                sent: 0,
            })
            .collect();
        sources.sort_by_key(|source| source.port);
        sources.iter_mut().for_each(|source| source.draw(0));
        sources
    }
}

/// What was measured, without the load or the results.
impl std::fmt::Display for Measurement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [queues, arbiter, pattern] =
            [json!(self.queues), json!(self.arbiter), json!(self.pattern)]
                .map(|name| text_of(&name));
        write!(
            f,
            "{} ports, {queues}, {arbiter}: {pattern} traffic of {}-byte frames",
            self.ports, self.frame
        )
    }
}
