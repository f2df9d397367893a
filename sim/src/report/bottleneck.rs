//! Names what limited a run, from its critical path.

use super::{Causes, ControllerUse, Report, Run, crossbars};
use crate::scenario::{Moment, Place};
use railcast_hw::{Completions, Config, Cycle, MAX_RAILS, ONE_WORD_PER_CYCLE};
use serde::Serialize;

/// What limited a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bottleneck {
    /// The links' rate.
    Wire,
    /// The memory's bandwidth.
    Memory,
    /// The CPU's time per action.
    Cpu,
    /// Collisions or credits at a crossbar, or a full uplink.
    Switch,
    /// Fixed delays, or the waits of recovery.
    Latency,
}

impl std::fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A stall is what is left over when a slow resource overlaps the wire. A faster wire would only
/// lengthen it, so it outweighs the wire once it is a third as long.
const STALL_WEIGHT: Cycle = 3;

/// Whether full frames of a wide path are too short for the line rate: each takes whole beats,
/// and two cycles for each word of memory that it touches.
pub(super) fn is_short_of_words(config: &Config) -> bool {
    config.beat_bytes > 8 && u64::from(config.max_data()) < config.word_bytes()
}

/// Whether the buses cannot keep up with the links, while no memory is full.
fn is_bus_bound(config: &Config, uses: &[ControllerUse]) -> bool {
    let line = ONE_WORD_PER_CYCLE * u64::from(config.beat_bytes) / config.word_bytes();
    config.adapter_rate.is_some_and(|bus| bus < 2 * line)
        && uses.iter().all(|usage| usage.memory_use < 0.9)
}

pub(super) fn name(run: &Run, report: &Report) -> (Bottleneck, String) {
    let (machine, path, uses) = (run.machine, &report.critical_path, &report.system_controllers);
    let causes = Causes::of(path);
    let total: Cycle = causes.named().iter().map(|cause| cause.1).sum();
    let others = [
        (causes.latency + causes.recovery, Bottleneck::Latency),
        (causes.memory, Bottleneck::Memory),
        (causes.cpu, Bottleneck::Cpu),
        (causes.switch, Bottleneck::Switch),
    ];
    let (cycles, bottleneck) =
        match others.into_iter().max_by_key(|other| other.0).unwrap_or(others[0]) {
            (cycles, Bottleneck::Latency) if cycles <= causes.wire => {
                (causes.wire, Bottleneck::Wire)
            }
            (cycles, _) if STALL_WEIGHT * cycles <= causes.wire => (causes.wire, Bottleneck::Wire),
            largest => largest,
        };
    let busiest = |share: fn(&ControllerUse) -> f64| {
        let most =
            uses.iter().max_by(|a, b| share(a).total_cmp(&share(b))).expect("a cluster has nodes");
        format!("{}'s is {:.0}% used", most.node, 100.0 * share(most))
    };
    let deaths = || run.scenario.faults.fail.iter().filter(|at| machine.cycles(at.what) < total);
    let is_inner = |at: &Moment| matches!(at.place, Place::Spine(..) | Place::Uplink(_));
    let has_lost = deaths().any(|at| !is_inner(at) || report.resent_frames != 0);
    let has_rerouted = has_lost && deaths().any(is_inner) && machine.config.fabric().spines() > 1;
    let background: Cycle = path.iter().map(|hop| hop.background).sum();
    let slow_rail =
        path.iter().map(|hop| hop.rail).find(|rail| machine.config.stretch[rail.index()] != 0);
    let late_node = path
        .iter()
        .flat_map(|hop| [hop.src, hop.dst].map(|node| (node, hop.start)))
        .find(|&(node, since)| machine.life(node).start > since);
    let is_far_off = 4 * causes.wire > 5 * machine.wire_bound();
    let cpu_remedy = match machine.config.completions {
        Completions::Frame if machine.config.beat_bytes > 8 => {
            "set adapter.completions=command, or lower cpu.action_time or blocks"
        }
        _ => "lower cpu.action_time or blocks",
    };
    let joined;
    let (what, remedy) = match bottleneck {
        Bottleneck::Wire if slow_rail.is_some() => (
            format!("bytes on the slow rail {}", slow_rail.unwrap_or_default()),
            "raise its share in faults.slow, or use a schedule that spares it",
        ),
        Bottleneck::Wire if 20 * background > causes.wire && !has_lost => (
            format!(
                "bytes at the line rate, {:.0}% of them other traffic",
                100.0 * background as f64 / causes.wire as f64
            ),
            "lower background.load, or raise link.rate",
        ),
        Bottleneck::Wire if has_rerouted => (
            "bytes at the line rate, with frames that a dead uplink lost sent again".to_owned(),
            "lower fabric.reroute_time, or see faults.fail",
        ),
        Bottleneck::Wire if has_lost => (
            "bytes at the line rate, with links dead".to_owned(),
            "see faults.fail, or raise link.rate",
        ),
        Bottleneck::Latency if causes.recovery > causes.latency && late_node.is_some() => {
            (format!("waiting for {} to start", late_node.unwrap_or_default().0), "see faults.late")
        }
        Bottleneck::Wire if is_short_of_words(&machine.config) => {
            ("frames that are too short for the data path".to_owned(), "raise link.max_frame")
        }
        Bottleneck::Wire if is_far_off && uses.iter().any(|usage| usage.cpu_use > 0.9) => (
            format!(
                "bytes at the line rate, but a CPU could take no more ({})",
                busiest(|usage| usage.cpu_use)
            ),
            cpu_remedy,
        ),
        Bottleneck::Wire if is_far_off => (
            "bytes at the line rate".to_owned(),
            "raise link.rate, or use an algorithm that keeps more ports busy",
        ),
        Bottleneck::Wire if machine.config.rails == MAX_RAILS => {
            ("bytes at the line rate".to_owned(), "raise link.rate")
        }
        Bottleneck::Wire => ("bytes at the line rate".to_owned(), "raise link.rate or rails"),
        Bottleneck::Memory if is_bus_bound(&machine.config, uses) => {
            ("waiting for an adapter's bus".to_owned(), "raise adapter.bandwidth")
        }
        Bottleneck::Memory => {
            let remedy = if machine.config.io_rate > 0 {
                "raise memory.bandwidth or lower io.load"
            } else {
                "raise memory.bandwidth"
            };
            (format!("waiting for memory ({})", busiest(|usage| usage.memory_use)), remedy)
        }
        Bottleneck::Cpu => {
            (format!("waiting for a CPU ({})", busiest(|usage| usage.cpu_use)), cpu_remedy)
        }
        Bottleneck::Switch => {
            let (what, remedies) = crossbars::explain(run, report, has_lost);
            joined = remedies.join(", or ");
            (what, joined.as_str())
        }
        Bottleneck::Latency if causes.recovery > causes.latency && has_rerouted => (
            "waiting for requests and timeouts".to_owned(),
            "lower fabric.reroute_time or faults.timeout",
        ),
        Bottleneck::Latency if causes.recovery > causes.latency => {
            ("waiting for requests and timeouts".to_owned(), "lower faults.timeout or the faults")
        }
        Bottleneck::Latency => {
            ("fixed delays".to_owned(), "lower memory.latency, switch.latency or link.latency")
        }
    };
    (
        bottleneck,
        format!(
            "{:.0}% of the critical path is {what}; {remedy}",
            100.0 * cycles as f64 / total.max(1) as f64
        ),
    )
}
