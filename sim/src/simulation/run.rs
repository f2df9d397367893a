//! Runs a simulation to its end, under a watchdog.

use super::instances::Hierarchy;
use super::watchdog::Watchdog;
use super::watchers::{Watchers, count_signals};
use super::{Check, Options, Simulation, Waves, cores};
use crate::cluster::{Cluster, NodeRemains, Order, Station, remains};
use crate::journal::{Arrival, Departure, LEAST_RECORDS, RECORDS_GROWTH};
use crate::kernel::{self, COMPONENTS_PER_THREAD, Status};
use crate::report::{Drops, Ending, History, Report, Run, some_of};
use crate::scenario::{At, ChosenBit};
use crate::{Error, Result, footprint, limits};
use railcast_hw::monitor::Violation;
use railcast_hw::{Cycle, NodeId, Rail, Turn, Width, with_width};
use railcast_waves::{Dump, Trace, explain};
use std::sync::atomic::Ordering;

/// Cycles before a violation that its dump holds.
const DUMPED_CYCLES: Cycle = 1000;

/// A finished run: its report, and what it left in the nodes.
pub struct Outcome {
    /// The results.
    pub report: Report,
    nodes: Vec<NodeRemains>,
    /// Indexes into `faults.flip`.
    unstruck: Vec<usize>,
}

impl Outcome {
    /// A node's broadcast buffer. Unless it equals the message, this takes its size in memory.
    pub fn memory(&self, node: NodeId) -> &[u8] {
        self.nodes[node.index()].buffer.contents()
    }

    /// The same in pieces, which take no memory once they are dropped.
    pub fn memory_pages(&self, node: NodeId) -> impl Iterator<Item = Vec<u8>> {
        self.nodes[node.index()].buffer.pages()
    }

    /// The entries of `faults.flip` whose bit never crossed its link.
    pub fn unstruck_flips(&self) -> impl Iterator<Item = &At<ChosenBit>> {
        self.unstruck.iter().filter_map(|&index| self.report.scenario.faults.flip.get(index))
    }

    /// What the user should know of the run, beside its plan's warnings.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let Report { replaced, scenario, resent_frames, drops, .. } = &self.report;
        let faults = &scenario.faults;
        let is_sound =
            faults.bit_error_rate == 0.0 && faults.flip.is_empty() && faults.fail.is_empty();
        let has_lost =
            *drops != Drops::default() || *resent_frames != 0 && faults.timeout.is_none();
        let hidden =
            (self.report.verified && !replaced.is_empty() && is_sound && has_lost).then(|| {
                format!(
                    "frames were dropped or sent again, although no fault is set; look at your {}",
                    some_of(replaced)
                )
            });
        self.unstruck_flips()
            .map(|flip| format!("faults.flip {flip} had no effect: no such bit crossed that link"))
            .chain(hidden)
    }

    /// The frames that an adapter sent, in order.
    pub fn departures(&self, node: NodeId, rail: Rail) -> &[Departure] {
        &self.nodes[node.index()].journal.ports[rail.index()].departures
    }

    /// The data frames that an adapter wrote to memory, in order.
    pub fn arrivals(&self, node: NodeId, rail: Rail) -> &[Arrival] {
        &self.nodes[node.index()].journal.ports[rail.index()].arrivals
    }
}

impl Simulation {
    /// Clocks the cluster until every CPU has heard of the message, or none can get more of it.
    ///
    /// A broadcast that fails is an `Ok` whose report says why.
    pub fn run(&self, options: Options) -> Result<Outcome> {
        let config = &self.machine.config;
        let lead = kernel::lead(config, options.window);
        let is_watched = options.check.is_some() || options.waves.is_some();
        let hierarchy = is_watched.then(|| Hierarchy::new(self));
        let mut memory = self.footprint;
        if let Some((waves, hierarchy)) = options.waves.as_ref().zip(hierarchy.as_ref()) {
            memory += footprint::waves(config, lead, count_signals(config, hierarchy, waves)?);
        }
        memory += options.check.as_ref().map_or(0, |_| footprint::monitors(config));
        if options.capture.is_some() || options.links.is_some() {
            memory += footprint::listeners(config, lead);
        }
        if !options.forget_frames {
            let blocks = self.plan().map_or(1, |plan| plan.schedule.blocks().filled() as u64);
            memory = memory.saturating_add(footprint::all_frames(config, blocks));
        }
        self.limits.admit(memory)?;

        let is_long = config.bytes * config.nodes as u64 >= 1 << 20 || config.nodes >= 1024;
        let threads = options
            .threads
            .unwrap_or_else(|| if is_long { cores() } else { 1 })
            .min(config.nodes / COMPONENTS_PER_THREAD)
            .max(1);
        let threads = limits::most_threads(memory, threads);
        let run =
            || with_width!(config, W => self.run_on::<W>(threads, hierarchy.as_ref(), options));
        if threads == 1 {
            return run();
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| Error::Input(format!("cannot start {threads} threads: {error}")))?
            .install(run)
    }

    fn run_on<W: Width>(
        &self,
        threads: usize,
        hierarchy: Option<&Hierarchy>,
        options: Options,
    ) -> Result<Outcome> {
        let Options { progress, interrupt, ends_with_waves, forget_frames, .. } = options;
        let order = match (options.reverse, options.no_sleep) {
            (true, _) => Order::Plain(Turn::Reverse),
            (_, true) => Order::Plain(Turn::Forward),
            _ => Order::Fast,
        };
        let (recovery, check) = (self.recovery(), options.check.clone());
        let lead = kernel::lead(&self.machine.config, options.window);
        let mut cluster = self.build::<W>(order, lead, threads, recovery);
        let mut watchers = Watchers::attach(&mut cluster, &self.machine, hierarchy, options)?;
        let mut watchdog = Watchdog::new(&cluster, &self.machine, recovery);
        let (mut ending, mut most_records) = (None, LEAST_RECORDS);
        let written = loop {
            let status = match watchers.advance(&mut cluster, ending.is_some(), threads) {
                Ok(status) => status,
                Err(error) => break Err(error),
            };
            if !matches!(ending, Some(Ending::Violation(_))) {
                let violation =
                    hierarchy.and_then(|hierarchy| watchers.violation(&cluster, hierarchy));
                if let Some(cause) =
                    self.cause(&cluster, violation, hierarchy.zip(check.as_ref()))?
                {
                    ending = Some(Ending::Violation(cause));
                }
            }
            let stations = &mut cluster.endpoints.components;
            if forget_frames
                && cluster.busy_cycles >= watchdog.next_look
                && stations.iter().map(|station| station.records).sum::<usize>() > most_records
            {
                most_records = LEAST_RECORDS.max(RECORDS_GROWTH * self.forget(stations));
            }
            ending = match status {
                Status::Done => ending
                    .filter(|ending| matches!(ending, Ending::Violation(_)))
                    .or(Some(Ending::Done)),
                _ if ending.is_some() => ending,
                _ if ends_with_waves && watchers.is_full(cluster.now()) => Some(Ending::Stopped),
                Status::Quiet => Some(Ending::Quiet),
                _ if interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) => {
                    Some(Ending::Interrupted)
                }
                Status::Running => watchdog.look(&cluster, progress),
            };
            if let Some(ending) = ending.take_if(|_| cluster.is_level()) {
                break Ok(ending);
            }
        };
        let now = cluster.now();
        let closed = watchers.finish(&mut cluster);
        let mut ending = written.and_then(|ending| closed.map(|()| ending))?;
        if ending == Ending::Done {
            self.finish_replaced(&cluster);
            ending = self.cause(&cluster, None, None)?.map_or(ending, Ending::Violation);
        }
        let is_unstruck = |at: &At<ChosenBit>| {
            let Some((cable, from)) = at.sender() else { return false };
            let noise = cluster.link(cable.port(&self.machine.config.fabric())).noise(from);
            noise.is_some_and(|noise| noise.unstruck().contains(&at.what.flip))
        };
        let flips = &self.scenario.faults.flip;
        let unstruck = (0..flips.len()).filter(|&index| is_unstruck(&flips[index])).collect();
        let ((nodes, switches), replaced) = (remains(cluster), self.replaced());
        let run = Run {
            scenario: &self.scenario,
            machine: &self.machine,
            plan: self.plan(),
            stations: &nodes,
            switches: &switches,
            replaced: &replaced,
            now,
        };
        Ok(Outcome { report: Report::new(&run, ending), nodes, unstruck })
    }

    /// Drops the journals' records that no critical path can reach. Returns how many are left.
    fn forget<W: Width>(&self, stations: &mut [Station<W>]) -> usize {
        let (config, blocks) =
            (&self.machine.config, self.plan().map(|plan| plan.schedule.blocks()));
        let journals = stations.iter().map(|station| &station.journal).collect();
        let mut kept = History { config, journals, blocks }.reachable().into_iter();
        for station in &mut *stations {
            station
                .journal
                .ports
                .iter_mut()
                .zip(&mut kept)
                .for_each(|(log, kept)| log.forget(config, kept));
            station.records = station.journal.records();
        }
        stations.iter().map(|station| station.records).sum()
    }

    /// The first of a monitor's `violation` and what a user's module has done. Within one cycle the
    /// module comes first, since its neighbours' monitors see its faults too.
    fn cause<W: Width>(
        &self,
        cluster: &Cluster<W>,
        violation: Option<(Violation, String)>,
        checked: Option<(&Hierarchy, &Check)>,
    ) -> Result<Option<String>> {
        let breach = self.breach(cluster);
        let first =
            violation.iter().map(|own| own.0.cycle).chain(breach.iter().map(|own| own.0)).min();
        let mut lines = Vec::new();
        if let Some((cycle, what)) = breach.filter(|breach| Some(breach.0) == first) {
            lines.push(format!("{what}, in cycle {cycle}"));
        }
        if let Some(((violation, scope), (hierarchy, check))) =
            violation.filter(|own| Some(own.0.cycle) == first).zip(checked)
        {
            lines.push(self.explain::<W>(&violation, &scope, hierarchy, check)?);
        }
        Ok(first.map(|_| lines.join("\n")))
    }

    /// Runs again up to a violation, this time recording its module.
    fn explain<W: Width>(
        &self,
        violation: &Violation,
        scope: &str,
        hierarchy: &Hierarchy,
        check: &Check,
    ) -> Result<String> {
        let lead = kernel::lead(&self.machine.config, None);
        let (mut cluster, mut trace) =
            (self.build::<W>(Order::Fast, lead, 1, self.recovery()), Trace::default());
        let cycles = violation.cycle.saturating_sub(DUMPED_CYCLES)..violation.cycle + 1;
        let waves = Some(Waves { cycles, ..Waves::new(&mut trace, scope) });
        let options = Options { waves, ..Options::default() };
        let mut watchers = Watchers::attach(&mut cluster, &self.machine, Some(hierarchy), options)?;
        let mut status = Status::Running;
        while cluster.now() <= violation.cycle && status == Status::Running {
            status = watchers.advance(&mut cluster, true, 1)?;
        }
        watchers.finish(&mut cluster)?;
        trace
            .replay(&mut Dump::new(&check.dump, self.machine.clock, u64::MAX))
            .map_err(Error::io(check.dump.display()))?;
        Ok(explain(violation, scope, &trace, self.scenario.seed, &check.dump))
    }
}
