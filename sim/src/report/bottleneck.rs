//! Names what limited a run, from its critical path.

use super::{Causes, ControllerUse, Hop, SwitchPort, UplinkUse};
use crate::scenario::Machine;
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

/// Blocked inputs leave an output idle at times, so one is full from this share of its time on.
const FULL: f64 = 0.5;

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

/// `uplink` is the fullest output that flows contend for, if that is an uplink.
pub(super) fn name(
    machine: &Machine,
    path: &[Hop],
    uses: &[ControllerUse],
    switch_ports: &[SwitchPort],
    uplink: Option<&UplinkUse>,
) -> (Bottleneck, String) {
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
    let contested = switch_ports
        .iter()
        .filter(|port| port.counters.arbitration_losses > 0)
        .max_by_key(|port| port.counters.wait_cycles);
    let slow_switch = machine
        .config
        .fabric()
        .stretches
        .iter()
        .filter(|(switch, _)| path.iter().any(|hop| hop.rail == switch.rail))
        .max_by_key(|(_, stretch)| **stretch)
        .filter(|(_, stretch)| **stretch != 0)
        .map(|(switch, _)| *switch);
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
    let (what, remedy) = match bottleneck {
        Bottleneck::Wire if slow_rail.is_some() => (
            format!("bytes on the slow rail {}", slow_rail.unwrap_or_default()),
            "raise its share in faults.slow, or use a schedule that spares it",
        ),
        Bottleneck::Wire if STALL_WEIGHT * background > causes.wire - background => (
            format!(
                "bytes at the line rate, {:.0}% of them other traffic",
                100.0 * background as f64 / causes.wire as f64
            ),
            "lower background.load, or raise link.rate",
        ),
        Bottleneck::Wire if machine.first_death() < total => (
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
        Bottleneck::Switch => match (slow_switch, uplink, contested) {
            (Some(switch), ..) => (
                format!("waiting at a crossbar ({switch} is slow)"),
                "raise its share in faults.slow",
            ),
            (_, Some(uplink), _) => (
                format!(
                    "waiting for a {} uplink ({} is {:.0}% used on the way {})",
                    if uplink.share < FULL { "shared" } else { "full" },
                    uplink.link,
                    100.0 * uplink.share,
                    uplink.way()
                ),
                if machine.config.has_background {
                    "raise fabric.spines, or lower background.load"
                } else {
                    "use leaf-trees, or raise fabric.spines"
                },
            ),
            _ if machine.config.has_background => (
                "waiting at a crossbar, among other traffic".to_owned(),
                "lower background.load, or try switch.queues=voq",
            ),
            (.., Some(port)) => (
                format!(
                    "waiting at a crossbar (transfers collide, most at {}.{})",
                    port.node, port.rail
                ),
                "use a schedule without collisions, or try switch.queues=voq",
            ),
            _ => (
                "waiting at a crossbar for credits or a matching".to_owned(),
                "raise switch.buffer and adapter.buffer, or lower switch.slot",
            ),
        },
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
