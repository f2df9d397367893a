//! Synthetic traffic, and one rail under it.

mod background;
mod latency;
mod pattern;
mod source;
mod terminal;

pub(crate) use background::Background;
pub use pattern::Pattern;

use crate::cluster::{Order, Switch, wire};
use crate::error::ensure;
use crate::footprint;
use crate::kernel::{self, Status};
use crate::report::plural;
use crate::scenario::text_of;
use crate::{Limits, Result, Scenario};
use latency::Latencies;
use pattern::Queue;
use railcast_hw::frame::{GAP_BYTES, MIN_BYTES};
use railcast_hw::link::{Credits, LineTime, Link};
use railcast_hw::primitives::stream;
use railcast_hw::{Config, Cycle, NEVER, Policy, Queues, Routing, Width, with_width};
use serde::Serialize;
use serde_json::json;
use source::Source;
use terminal::Terminal;

const MOST_CYCLES: Cycle = 1 << 40;

/// In a settled run, no source is behind by more than one in so many of the measured cycles.
const MOST_BACKLOG: Cycle = 10;

/// The traffic for one rail.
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

/// What a crossbar, or a fabric of them, did after the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// Its ports.
    pub ports: usize,
    /// Those on each leaf.
    pub leaf: usize,
    /// Its spines, or 0.
    pub spines: usize,
    /// What picks the spine.
    pub routing: Routing,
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
    /// From a frame's birth at its source to its first beat out, without those two ports' links.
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

    /// Clocks one rail of `scenario`, with a port for each of its nodes. Every output has a
    /// sink that takes each beat at once.
    pub fn measure(&self, scenario: &Scenario, limits: Limits) -> Result<Measurement> {
        let config = self.check(scenario, limits)?;
        Ok(with_width!(config, W => self.measure_at::<W>(&config, scenario.fabric.routing)))
    }

    fn measure_at<W: Width>(&self, config: &Config, routing: Routing) -> Measurement {
        let (ports, latency, lead) =
            (config.nodes, config.link_latency, kernel::lead(config, None));
        let slot_bytes = u64::from(self.frame + GAP_BYTES);
        let frames = |count: u64| (count * slot_bytes).div_ceil(W::BYTES.into());
        let cycles = self.cycles.unwrap_or(frames(4000));
        let fabric = config.fabric();
        let switches = fabric.max_switches();
        let way = latency + switches * (latency + config.switch.latency);
        let warm_up = self.warm_up.unwrap_or(cycles / 4 + way + frames(8));
        let measured = warm_up..warm_up + cycles;

        let terminal = |source| Terminal::new(source, measured.clone(), latency);
        let terminals = self.sources(config).into_iter().map(terminal).collect();
        let switch = |id| Switch::<W>::new(config, id, None, Order::Fast);
        let link = |_| Link::with_width(latency, lead, NEVER);
        let mut kernel = wire((&fabric, 1), terminals, switch, link, lead, 1);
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
            leaf: fabric.leaf_size(),
            spines: fabric.spines(),
            routing,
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
        let destinations = self.pattern.destinations(&config.fabric(), config.seed);
        let source = |port: usize| Source {
            queue: Queue::new(
                self.pattern,
                self.load,
                &destinations,
                port,
                stream(config.seed, "source", port),
            ),
            port: port as u16,
            frame_bytes: self.frame,
            credits: Credits::new(config.switch.buffer, config.max_beats()),
            free: LineTime(0),
            sent: 0,
        };
        (0..config.nodes).map(source).collect()
    }
}

/// What was measured, without the load or the results.
impl std::fmt::Display for Measurement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [queues, arbiter, pattern, routing] =
            [json!(self.queues), json!(self.arbiter), json!(self.pattern), json!(self.routing)]
                .map(|name| text_of(&name));
        write!(f, "{} ports", self.ports)?;
        if self.spines != 0 {
            let spines = plural(self.spines as u64, "spine");
            write!(f, " in leaves of {}, {spines}, {routing} routing", self.leaf)?;
        }
        write!(f, ", {queues}, {arbiter}: {pattern} traffic of {}-byte frames", self.frame)
    }
}
