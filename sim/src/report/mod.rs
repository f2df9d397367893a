//! What a run came to, and why it took that long.

mod bottleneck;
mod counters;
mod critical_path;
mod crossbars;
mod failure;
mod history;
mod text;

pub use bottleneck::Bottleneck;
pub use counters::{ControllerUse, Drops, PortTime, QueueMarks, Shares, SwitchPort, UplinkUse};
pub use critical_path::{Causes, Hop};
pub(crate) use failure::Ending;
pub use failure::Missing;
pub(crate) use history::History;
pub(crate) use text::{plural, some_of};

use crate::cluster::{NodeRemains, SwitchRemains};
use crate::journal::Sent;
use crate::scenario::Machine;
use crate::{Plan, Scenario};
use railcast_hw::{Cycle, NodeId};
use serde::Serialize;

/// The results of a run. As JSON it is what `run --json` prints; as text, what `run` does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What was asked for: an algorithm, `auto`, `schedule` or `firmware`.
    pub algorithm: String,
    /// What ran. It differs only for `auto`.
    pub chosen: String,
    /// Nodes in the cluster.
    pub nodes: usize,
    /// Rails in the cluster.
    pub rails: usize,
    /// The node that had the message.
    pub root: NodeId,
    /// The message's size.
    pub bytes: u64,
    /// Blocks as run.
    pub blocks: u32,
    /// Interleaved copies as run.
    pub copies: u64,
    /// From cycle 0 until every CPU has heard of its last byte. None if the run failed.
    pub cycles: Option<Cycle>,
    /// The same in nanoseconds.
    pub time_ns: Option<f64>,
    /// The link time of the fewest frames that carry the message, divided by the rails.
    pub wire_bound_cycles: Cycle,
    /// Frames sent by all adapters, without other traffic.
    pub frames: u64,
    /// Frames dropped for their CRC.
    pub crc_errors: u64,
    /// Data frames sent again.
    pub resent_frames: u64,
    /// Requests and replies of recovery.
    pub control_frames: u64,
    /// Every byte of every node's buffer equals the message, and no monitor objected.
    pub verified: bool,
    /// Why the run failed.
    pub error: Option<String>,
    /// The bytes that each node lacks.
    pub missing: Vec<Missing>,
    /// What limited the run. None if it failed.
    pub bottleneck: Option<Bottleneck>,
    /// A sentence on that, with the setting that would move it.
    pub bottleneck_reason: Option<String>,
    /// The scopes of the user's own modules. The scenario alone runs the stock ones.
    pub replaced: Vec<String>,
    /// By node, when its CPU had heard of the whole message.
    pub node_done_cycles: Vec<Option<Cycle>>,
    /// The cycles that were clocked, also in a run that failed. The counters below cover them.
    pub simulated_cycles: Cycle,
    /// Dropped frames by cause.
    pub drops: Drops,
    /// What each kind of traffic got, if there was other traffic.
    pub background: Option<Shares>,
    /// In a run that failed, who waits for what and since when.
    pub waiting: Vec<String>,
    /// The chain of transfers that ended last, from the root on.
    pub critical_path: Vec<Hop>,
    /// Every transmit port's cycles.
    pub ports: Vec<PortTime>,
    /// The counters of every crossbar port that leads to a node.
    pub switch_ports: Vec<SwitchPort>,
    /// Both ways along every link between a leaf and a spine.
    pub uplinks: Vec<UplinkUse>,
    /// Every system controller's and CPU's use.
    pub system_controllers: Vec<ControllerUse>,
    /// Every queue's high-water mark.
    pub queues: Vec<QueueMarks>,
    /// The keys. `run` takes this report's JSON in place of a scenario file.
    pub scenario: Scenario,
    /// railcast's version.
    pub version: &'static str,
}

/// What a report is made from.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub scenario: &'a Scenario,
    pub machine: &'a Machine,
    pub plan: Option<&'a Plan>,
    pub stations: &'a [NodeRemains],
    pub switches: &'a [SwitchRemains],
    /// The scopes of the user's own modules, sorted.
    pub replaced: &'a [String],
    /// The first cycle that was not clocked.
    pub now: Cycle,
}

impl Report {
    pub(crate) fn new(run: &Run, ending: Ending) -> Self {
        let Run { scenario, machine, plan, .. } = *run;
        let missing = failure::missing(run);
        let waiting =
            if ending == Ending::Done { Vec::new() } else { failure::waiting(run, &missing) };
        let error = failure::error(run, ending, &missing);
        let cycles = error.is_none().then_some(run.now);
        let system_controllers = counters::controllers(run, &machine.config);
        let critical_path = if error.is_none() {
            critical_path::trace(run, &system_controllers)
        } else {
            Vec::new()
        };
        let (switch_ports, uplinks) = counters::switch_ports(run);
        let drops = counters::drops(run);
        let queues = counters::queues(run, &machine.config, &switch_ports);
        let chosen = plan.map_or("firmware", |plan| plan.chosen).to_owned();
        let logs = run.stations.iter().flat_map(|station| &station.journal.ports);
        let sent: Vec<_> = logs.map(|log| log.sent(&machine.config, run.now)).collect();
        let sum = |count: fn(&Sent) -> u64| sent.iter().map(count).sum();
        let is_unfinished = |node: usize| {
            missing.binary_search_by_key(&node, |missing| missing.node.index()).is_ok()
        };
        let mut report = Self {
            algorithm: if plan.is_some_and(|plan| plan.is_algorithm()) {
                scenario.algorithm.clone()
            } else {
                chosen.clone()
            },
            chosen,
            nodes: machine.config.nodes,
            rails: machine.config.rails,
            root: machine.root,
            bytes: machine.config.bytes,
            blocks: plan.map_or(1, |plan| plan.schedule.blocks().count()),
            copies: plan.map_or(1, |plan| plan.copies),
            cycles,
            time_ns: cycles.map(|cycles| machine.nanoseconds(cycles)),
            wire_bound_cycles: machine.wire_bound(),
            frames: sum(|sent| sent.frames),
            crc_errors: drops.bad_crc,
            resent_frames: if plan.is_some() { sum(|sent| sent.resent) } else { 0 },
            control_frames: sum(|sent| sent.control),
            verified: error.is_none(),
            error,
            bottleneck: None,
            bottleneck_reason: None,
            replaced: run.replaced.to_vec(),
            node_done_cycles: run
                .stations
                .iter()
                .enumerate()
                .map(|(node, station)| station.journal.done_at().filter(|_| !is_unfinished(node)))
                .collect(),
            missing,
            simulated_cycles: run.now,
            drops,
            background: machine.config.has_background.then(|| counters::shares(run)),
            waiting,
            critical_path,
            ports: counters::ports(run, &sent),
            switch_ports,
            uplinks,
            system_controllers,
            queues,
            scenario: scenario.clone(),
            version: env!("CARGO_PKG_VERSION"),
        };
        if report.verified {
            let (bottleneck, mut reason) = bottleneck::name(run, &report);
            if !run.replaced.is_empty() {
                reason +=
                    &format!("; the causes include any delay in your {}", some_of(run.replaced));
            }
            (report.bottleneck, report.bottleneck_reason) = (Some(bottleneck), Some(reason));
        }
        report
    }

    /// Without the lists that grow with the cluster.
    pub(crate) fn without_counters(self) -> Self {
        Self {
            ports: Vec::new(),
            switch_ports: Vec::new(),
            uplinks: Vec::new(),
            system_controllers: Vec::new(),
            queues: Vec::new(),
            ..self
        }
    }

    /// The run's cycles over the wire bound.
    pub fn over_bound(&self) -> Option<f64> {
        self.cycles.map(|cycles| cycles as f64 / self.wire_bound_cycles as f64)
    }
}

/// A time in the unit that reads best.
pub fn show_time(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e3 => format!("{nanoseconds:.1} ns"),
        ..1e6 => format!("{:.3} us", nanoseconds / 1e3),
        ..1e9 => format!("{:.3} ms", nanoseconds / 1e6),
        _ => format!("{:.3} s", nanoseconds / 1e9),
    }
}
