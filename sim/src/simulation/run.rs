//! Runs a simulation to its end, under a watchdog.

use super::watchers::{Watchers, count_signals};
use super::{Check, Options, Simulation, Waves, cores, footprint};
use crate::kernel::{Arrival, Cluster, Departure, NODES_PER_THREAD, Order, Status};
use crate::report::{Ending, Report};
use crate::scenario::{At, ChosenBit, Place};
use crate::{Error, Result};
use railcast_hw::link::End;
use railcast_hw::monitor::Violation;
use railcast_hw::{Cycle, NodeId, Rail};
use railcast_waves::{Dump, Trace, explain};
use std::sync::atomic::Ordering;

/// Cycles before a violation that its dump holds.
const DUMPED_CYCLES: Cycle = 1000;

/// A finished run: its report, and the cluster as the run left it.
pub struct Outcome {
    /// The results.
    pub report: Report,
    cluster: Cluster,
}

impl Outcome {
    /// A node's broadcast buffer.
    pub fn memory(&self, node: NodeId) -> &[u8] {
        self.cluster.stations[node.index()].node.memory().contents()
    }

    /// The entries of `faults.flip` whose bit never crossed its link.
    pub fn unstruck_flips(&self) -> impl Iterator<Item = &At<ChosenBit>> {
        self.report.scenario.faults.flip.iter().filter(|at| {
            let Place::Link(node, rail) = at.place else { return false };
            let link = &self.cluster.fabrics[rail.index()].links[node.index()];
            link.noise(if at.what.received { End::Switch } else { End::Node })
                .is_some_and(|noise| noise.unstruck().contains(&at.what.flip))
        })
    }

    /// What the user should know of the run, beside its plan's warnings.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.unstruck_flips()
            .map(|flip| format!("faults.flip {flip} had no effect: no such bit crossed that link"))
    }

    /// The frames that an adapter sent, in order.
    pub fn departures(&self, node: NodeId, rail: Rail) -> &[Departure] {
        &self.cluster.stations[node.index()].journal.ports[rail.index()].departures
    }

    /// The data frames that an adapter wrote to memory, in order.
    pub fn arrivals(&self, node: NodeId, rail: Rail) -> &[Arrival] {
        &self.cluster.stations[node.index()].journal.ports[rail.index()].arrivals
    }
}

impl Simulation {
    /// Clocks the cluster until every CPU has heard of the message, or none can get more of it.
    ///
    /// A broadcast that fails is an `Ok` whose report says why.
    pub fn run(&self, options: Options) -> Result<Outcome> {
        let config = &self.machine.config;
        let lead = Order::lead(config, options.window);
        let signals = options.waves.as_ref().map_or(Ok(0), |waves| count_signals(config, waves))?;
        let memory = self.footprint + footprint::watchers(config, lead, signals, &options);
        self.limits.admit(memory)?;

        let is_long = config.bytes * config.nodes as u64 >= 1 << 20 || config.nodes >= 1024;
        let threads = options
            .threads
            .unwrap_or_else(|| if is_long { cores() } else { 1 })
            .min(config.nodes / NODES_PER_THREAD)
            .max(1);
        let threads = footprint::most_threads(memory, threads);
        let order = Order { lead, sleep: !options.no_sleep, threads };
        if threads == 1 {
            return self.run_in(order, options);
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| Error::Input(format!("cannot start {threads} threads: {error}")))?
            .install(|| self.run_in(order, options))
    }

    fn run_in(&self, order: Order, options: Options) -> Result<Outcome> {
        let Options { check, waves, capture, progress, interrupt, ends_with_waves, .. } = options;
        let recovery = self.recovery();
        let mut cluster = self.build(order, recovery);
        let mut watchers =
            Watchers::attach(&mut cluster, &self.machine, check.as_ref(), waves, capture)?;
        let mut watchdog = Watchdog::new(&cluster, recovery.patience(&self.machine));
        let mut ending = None;
        let written = loop {
            let status = cluster.advance(ending.is_some());
            if let Err(error) = watchers.drain(&mut cluster) {
                break Err(error);
            }
            if let Some(check) =
                check.as_ref().filter(|_| !matches!(ending, Some(Ending::Violation(_))))
                && let Some((violation, scope)) = watchers.violation(&cluster)
            {
                ending = Some(Ending::Violation(self.explain(&violation, &scope, check)?));
            }
            ending = match status {
                Status::Done => ending
                    .filter(|ending| matches!(ending, Ending::Violation(_)))
                    .or(Some(Ending::Done)),
                _ if ending.is_some() => ending,
                _ if ends_with_waves && watchers.is_full(cluster.now) => Some(Ending::Stopped),
                Status::Quiet => Some(Ending::Quiet),
                _ if interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) => {
                    Some(Ending::Interrupted)
                }
                Status::Running => watchdog.look(&cluster, progress).then_some(Ending::NoProgress),
            };
            if let Some(ending) = ending.take_if(|_| cluster.is_level()) {
                break Ok(ending);
            }
        };
        let closed = watchers.finish(cluster.now);
        let ending = written.and_then(|ending| closed.map(|()| ending))?;
        Ok(Outcome { report: Report::new(self, &cluster, ending, order.threads > 1), cluster })
    }

    /// Runs again up to a violation, this time recording its module.
    fn explain(&self, violation: &Violation, scope: &str, check: &Check) -> Result<String> {
        let order =
            Order { lead: Order::lead(&self.machine.config, None), sleep: true, threads: 1 };
        let (mut cluster, mut trace) = (self.build(order, self.recovery()), Trace::default());
        let cycles = violation.cycle.saturating_sub(DUMPED_CYCLES)..violation.cycle + 1;
        let waves = Waves { cycles, ..Waves::new(&mut trace, scope) };
        let mut watchers = Watchers::attach(&mut cluster, &self.machine, None, Some(waves), None)?;
        let mut status = Status::Running;
        while cluster.now <= violation.cycle && status == Status::Running {
            status = cluster.advance(true);
            watchers.drain(&mut cluster)?;
        }
        watchers.finish(cluster.now)?;
        trace
            .replay(&mut Dump::new(&check.dump, self.machine.clock, u64::MAX))
            .map_err(Error::io(check.dump.display()))?;
        Ok(explain(violation, scope, &trace, self.scenario.seed, &check.dump))
    }
}

/// Ends a run that is busy and yet brings no node a new byte.
struct Watchdog {
    patience: Cycle,
    total: u64,
    lacking: u64,
    /// The busy cycles at which it last saw progress, and at which it looks next.
    progress_at: Cycle,
    next_look: Cycle,
}

impl Watchdog {
    fn new(cluster: &Cluster, patience: Cycle) -> Self {
        let total = Self::lacking(cluster);
        Self { patience, total, lacking: total, progress_at: 0, next_look: 0 }
    }

    fn lacking(cluster: &Cluster) -> u64 {
        cluster.stations.iter().map(|station| station.journal.lacking).sum()
    }

    /// Whether its patience has run out. It looks at all nodes seldom enough to cost nothing.
    fn look(&mut self, cluster: &Cluster, progress: Option<&(dyn Fn(f64) + Sync)>) -> bool {
        if cluster.busy_cycles < self.next_look {
            return false;
        }
        self.next_look = cluster.busy_cycles + 512;
        let lacking = Self::lacking(cluster);
        if std::mem::replace(&mut self.lacking, lacking) != lacking {
            self.progress_at = cluster.busy_cycles;
        }
        progress.inspect(|tell| tell(1.0 - lacking as f64 / self.total as f64));
        cluster.busy_cycles - self.progress_at > self.patience
    }
}
