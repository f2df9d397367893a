//! One crossbar under synthetic traffic.

mod latency;
mod source;

pub use source::Pattern;

use crate::error::ensure;
use crate::kernel::Order;
use crate::scenario::text_of;
use crate::simulation::footprint;
use crate::{Limits, Result, Scenario};
use latency::{BATCHES, Latencies};
use railcast_hw::crossbar::Crossbar;
use railcast_hw::frame::{GAP_BYTES, MIN_BYTES};
use railcast_hw::link::{End, LineOut, Link, Wire};
use railcast_hw::primitives::stream;
use railcast_hw::{Config, Cycle, NEVER, Policy, Queues, Rail};
use rand::seq::SliceRandom;
use serde::Serialize;
use serde_json::json;
use source::Source;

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

/// What one output has delivered.
#[derive(Clone, Copy, Default)]
struct Sink {
    /// The measured byte times that its frames and their gaps took, and when the last one ends.
    busy: u64,
    free: u64,
    /// The beat within the present frame, and that frame's source.
    place: u32,
    source: usize,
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
        let (ports, latency, lead) =
            (config.nodes, config.link_latency, Order::lead(&config, None));
        let slot_bytes = u64::from(self.frame + GAP_BYTES);
        let cycles = self.cycles.unwrap_or(500 * slot_bytes);
        let warm_up =
            self.warm_up.unwrap_or(cycles / 4 + 2 * latency + config.switch.latency + slot_bytes);
        let measured = warm_up..warm_up + cycles;

        let mut crossbar = Crossbar::new(&config, Rail(0));
        let mut links = vec![Link::new(latency, lead, NEVER); ports];
        let (mut sources, mut sinks) = (self.sources(&config), vec![Sink::default(); ports]);
        let (mut frames_by_input, mut latencies) = (vec![0; ports], Latencies::default());
        for start in (0..measured.end).step_by(lead as usize) {
            let window = start..measured.end.min(start + lead);
            for ((link, source), sink) in links.iter_mut().zip(&mut sources).zip(&mut sinks) {
                for now in window.clone() {
                    let line = link.take(End::Node, now);
                    let beat = line.line_rx;
                    link.send(
                        End::Node,
                        now,
                        LineOut { line_tx: source.beat(now), line_rx_credit: beat.valid().into() },
                    );
                    source.room += u32::from(line.line_tx_credit);
                    if !beat.valid() {
                        continue;
                    }
                    if sink.place == 0 {
                        let start = sink.free.max(8 * now);
                        sink.free = start + slot_bytes;
                        let end = sink.free.min(8 * measured.end);
                        sink.busy += end.saturating_sub(start.max(8 * measured.start));
                    } else if sink.place == 1 {
                        sink.source = beat.data() as usize;
                    } else if sink.place == 2 && measured.contains(&now) {
                        frames_by_input[sink.source] += 1;
                        let batch = (now - measured.start) * BATCHES as Cycle / cycles;
                        latencies.add(batch as usize, now - 2 - 2 * latency - beat.data());
                    }
                    sink.place = if beat.last() { 0 } else { sink.place + 1 };
                }
            }
            let arriving: Vec<_> = (0..ports as u16)
                .filter(|&port| links[usize::from(port)].idle_from(End::Switch) > start)
                .collect();
            crossbar.run(window, &mut links, &arriving, |_| ());
        }

        let share = |busy: u64| busy as f64 / (8 * cycles) as f64;
        let frames: u64 = frames_by_input.iter().sum();
        let squares: f64 = frames_by_input.iter().map(|&count| (count as f64).powi(2)).sum();
        let keeps_up = |source: &Source| source.born() / 8 + cycles / MOST_BACKLOG >= measured.end;
        Ok(Measurement {
            ports,
            queues: config.switch.queues,
            arbiter: config.switch.arbiter,
            pattern: self.pattern,
            load: self.load,
            frame: self.frame,
            warm_up_cycles: warm_up,
            cycles,
            throughput: share(sinks.iter().map(|sink| sink.busy).sum()) / ports as f64,
            peak_output_throughput: share(sinks.iter().map(|sink| sink.busy).max().unwrap_or(0)),
            mean_latency_cycles: latencies.mean(),
            p99_latency_cycles: latencies.p99(),
            max_latency_cycles: latencies.longest,
            fairness: (frames > 0).then(|| (frames as f64).powi(2) / (ports as f64 * squares)),
            settled: latencies.is_steady() && sources.iter().all(keeps_up),
            frames_by_input,
        })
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
                max_beats: config.max_beats(),
                stream: stream(config.seed, "source", port.into()),
                slot: 0,
                destination: if self.pattern == Pattern::Permutation { next } else { 0 },
                room: config.switch.buffer,
                free: 0,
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
