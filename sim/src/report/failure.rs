//! What was lost in a run that failed, and who waits for what.

use super::Run;
use crate::cluster::{Cable, NodeRemains, SwitchRemains};
use crate::schedule::{Schedule, Transfer};
use railcast_hw::monitor::Activity;
use railcast_hw::node::cpu::CpuState;
use railcast_hw::{NodeId, Policy, Position, Rail};
use serde::Serialize;
use std::collections::BTreeMap;

/// Why the clock stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Every CPU has heard of every byte.
    Done,
    /// No module has work.
    Quiet,
    /// The watchdog's patience ran out.
    NoProgress,
    Interrupted,
    /// The waves have all that they take.
    Stopped,
    Violation(String),
}

/// The bytes of one node's buffer that differ from the message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Missing {
    /// The node.
    pub node: NodeId,
    /// Each range's first byte, and the byte after its last.
    pub ranges: Vec<(u64, u64)>,
}

pub(super) fn missing(run: &Run) -> Vec<Missing> {
    let of_node = |(node, station): (u16, &NodeRemains)| {
        let ranges = station.buffer.differences().map(|bytes| (bytes.start, bytes.end));
        Missing { node: NodeId(node), ranges: ranges.collect() }
    };
    (0..).zip(run.stations).map(of_node).filter(|missing| !missing.ranges.is_empty()).collect()
}

pub(super) fn error(run: &Run, ending: Ending, missing: &[Missing]) -> Option<String> {
    let is_asked_for = matches!(ending, Ending::Interrupted | Ending::Stopped);
    let cause = cause(run, ending, missing)?;
    let (first, waveform) = cause.split_at(cause.find('\n').unwrap_or(cause.len()));
    if is_asked_for
        || run.replaced.is_empty()
        || run.replaced.iter().any(|scope| first.contains(scope))
    {
        return Some(cause);
    }
    Some(format!("{first}; look at your {}{waveform}", super::some_of(run.replaced)))
}

fn cause(run: &Run, ending: Ending, missing: &[Missing]) -> Option<String> {
    let (machine, faults, now) = (run.machine, &run.scenario.faults, run.now);
    let fault = (0..)
        .map(NodeId)
        .zip(run.stations)
        .find_map(|(node, station)| Some((node, station.cpu.fault()?)));
    let last = run.stations.iter().map(|station| station.journal.last_news()).max().unwrap_or(0);
    let is_stuck = matches!(ending, Ending::NoProgress | Ending::Quiet);
    let cause = match (ending, fault) {
        (Ending::Violation(message), _) => return Some(message),
        (_, Some((node, fault))) => return Some(format!("the firmware of {node} {fault}")),
        (Ending::Done, _) if missing.is_empty() => return None,
        (Ending::Done, _) => match run.replaced {
            [_, ..] => "wrong bytes reached memory".to_owned(),
            [] => "firmware sent bytes that it did not hold".to_owned(),
        },
        (Ending::Interrupted, _) => format!("interrupted in cycle {now}"),
        (Ending::Stopped, _) => format!("stopped with its waves in cycle {now}"),
        (Ending::NoProgress, _) => {
            format!("stuck: modules are busy, but no node has got a new byte since cycle {last}")
        }
        (Ending::Quiet, _) => {
            let deaths: Vec<_> = faults
                .fail
                .iter()
                .filter(|at| machine.cycles(at.what) < now)
                .map(|at| format!("{} died at {}", at.place, at.what))
                .collect();
            let reason = match run.plan {
                None => "no firmware has more to send",
                Some(_) if faults.retry => "recovery has given up",
                Some(_) => "faults.retry is off",
            };
            format!(
                "stuck since cycle {last}: {}{reason}",
                deaths.iter().take(4).map(|death| format!("{death}, and ")).collect::<String>()
            )
        }
    };
    let may_starve =
        machine.config.has_background && machine.config.switch.arbiter == Policy::Fixed;
    let cause = cause
        + if may_starve && is_stuck {
            " (switch.arbiter=fixed lets other traffic starve it)"
        } else {
            ""
        };
    let bytes: u64 =
        missing.iter().flat_map(|missing| &missing.ranges).map(|(start, end)| end - start).sum();
    let who = match missing {
        [] => {
            let node = unfinished(run, missing).next().unwrap_or_default();
            return Some(format!("{cause}; the CPU of {node} has not heard of its last byte"));
        }
        [only] => format!("{} lacks", only.node),
        _ => format!("{} nodes lack", missing.len()),
    };
    Some(format!("{cause}; {who} {}", super::text::plural(bytes, "byte")))
}

/// The nodes that lack a byte, or have not heard of one.
fn unfinished(run: &Run, missing: &[Missing]) -> impl Iterator<Item = NodeId> {
    (0..run.stations.len() as u16).map(NodeId).filter(|node| {
        run.stations[node.index()].journal.lacking != 0
            || missing.binary_search_by_key(node, |missing| missing.node).is_ok()
    })
}

/// For each node, the first transfer that should have brought it some of its `missing` bytes.
fn awaited(schedule: &Schedule, missing: &[Missing]) -> BTreeMap<NodeId, Transfer> {
    let (blocks, rounds, mut awaited) = (schedule.blocks(), schedule.rounds(), BTreeMap::new());
    for (_, first) in schedule.filled() {
        for node in first.receivers(schedule.shape().nodes) {
            let Ok(index) = missing.binary_search_by_key(&node, |missing| missing.node) else {
                continue;
            };
            let (ranges, mut round) = (&missing[index].ranges, 0);
            while round < schedule.repeats(first) {
                let transfer = rounds.later(first, round);
                let block = blocks.range(transfer.block);
                let next = ranges.get(ranges.partition_point(|range| range.1 <= block.start));
                let Some(&(start, _)) = next else { break };
                if start < block.end {
                    let earliest: &mut Transfer = awaited.entry(node).or_insert(transfer);
                    *earliest = std::cmp::min_by_key(*earliest, transfer, |own| own.step);
                    break;
                }
                round = (blocks.at(start) - first.block).div_ceil(rounds.blocks);
            }
        }
    }
    awaited
}

/// One line for each module that waits.
pub(super) fn waiting(run: &Run, missing: &[Missing]) -> Vec<String> {
    let (machine, now) = (run.machine, run.now);
    let awaited = run.plan.map(|plan| awaited(&plan.schedule, missing)).unwrap_or_default();
    let mut lines = Vec::new();
    for node in unfinished(run, missing) {
        let NodeRemains { cpu, journal, .. } = &run.stations[node.index()];
        let dead = Rail::first(machine.config.rails)
            .filter(|&rail| machine.link_dies_at(node, rail) < now);
        let dead: String = dead.map(|rail| format!("; {node}.{rail} is dead")).collect();
        lines.push(match cpu.state() {
            CpuState::Halted if machine.life(node).end < now => {
                format!("{node}.cpu is dead since cycle {}", machine.life(node).end)
            }
            CpuState::Halted => format!("{node}.cpu has halted"),
            CpuState::Reset => {
                format!("{node}.cpu waits for its start in cycle {}", machine.life(node).start)
            }
            _ => format!(
                "{node}.cpu waits for {} since cycle {}{dead}",
                awaited.get(&node).map_or(
                    "data".to_owned(),
                    |Transfer { block, src, rail, .. }| {
                        format!("block {block} from {src}.{rail}")
                    }
                ),
                journal.progress_at
            ),
        });
    }
    for (node, station) in (0..).map(NodeId).zip(run.stations) {
        for (rail, log) in (0..).map(Rail).zip(&station.journal.ports) {
            let (module, what) = match log.activity {
                Activity::Credits => ("net_interface", "credits"),
                Activity::Memory => ("tx_control", "memory"),
                Activity::Idle | Activity::Sending => continue,
            };
            lines
                .push(format!("{node}.{rail} {module} waits for {what} since cycle {}", log.since));
        }
    }
    let fabric = machine.config.fabric();
    for SwitchRemains { id, waiting, .. } in run.switches {
        let far = |port: &NodeId| match (Cable::at(&fabric, *id, port.index()), id.position) {
            _ if *port == NodeId::ALL => port.to_string(),
            (Cable::Node(node, _), _) => node.to_string(),
            (Cable::Uplink(link), Position::Spine(_)) => Position::Leaf(link.leaf).to_string(),
            (Cable::Uplink(link), _) => Position::Spine(link.spine).to_string(),
        };
        let blocked = waiting.iter().filter(|&&(.., since)| since < now);
        lines.extend(blocked.map(|(input, output, since)| {
            format!(
                "{id} input {} waits for output {} since cycle {since}",
                far(input),
                far(output)
            )
        }));
    }
    lines
}
