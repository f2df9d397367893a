//! The counters of ports, crossbars, system controllers and queues.

use super::Run;
use crate::cluster::NodeRemains;
use crate::journal::{PortLog, Sent};
use railcast_hw::crossbar::PortCounters;
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::system_controller::Usage;
use railcast_hw::primitives::Mark;
use railcast_hw::{Config, Cycle, NodeId, ONE_WORD_PER_CYCLE, Rail};
use serde::Serialize;

/// Every cycle of one transmit port, counted once. The six counts add up to the run's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PortTime {
    /// The port's node.
    pub node: NodeId,
    /// Its rail.
    pub rail: Rail,
    /// Beats with bytes of the message.
    pub sending: Cycle,
    /// Headers, padding, FCS, gaps and control frames.
    pub overhead: Cycle,
    /// A frame was ready, and the crossbar had no room for it.
    pub credits: Cycle,
    /// A command was in the adapter, and its data was not.
    pub memory: Cycle,
    /// The firmware had a command that the CPU had not written yet.
    pub firmware: Cycle,
    /// There was nothing to send.
    pub idle: Cycle,
}

/// One port of a crossbar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SwitchPort {
    /// The node on it.
    pub node: NodeId,
    /// The crossbar.
    pub rail: Rail,
    /// Its counters.
    #[serde(flatten)]
    pub counters: PortCounters,
}

/// How busy one node's memory and CPU were.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ControllerUse {
    /// The node.
    pub node: NodeId,
    /// Words by requester.
    #[serde(flatten)]
    pub words: Usage,
    /// The share of the memory bandwidth that they took.
    pub memory_use: f64,
    /// The share of the time in which the CPU was busy.
    pub cpu_use: f64,
}

/// One kind of queue, of which each node has one on each rail.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct QueueMarks {
    /// Its name.
    pub queue: &'static str,
    /// The entries that it can hold.
    pub depth: usize,
    /// The most that it held, at index node × rails + rail.
    pub high_water: Vec<usize>,
}

/// Frames that were thrown away, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Drops {
    /// The FCS did not match.
    pub bad_crc: u64,
    /// Shorter than 64 bytes.
    pub runt: u64,
    /// Longer than the largest frame.
    pub oversize: u64,
    /// For another adapter.
    pub bad_address: u64,
    /// Another EtherType, or command 0.
    pub bad_type: u64,
    /// The size field disagreed with the length.
    pub bad_size: u64,
    /// The data lay outside the buffer.
    pub bad_range: u64,
    /// The address matched no port of the crossbar.
    pub unroutable: u64,
}

fn nodes<'a>(run: &Run<'a>) -> impl Iterator<Item = (NodeId, &'a NodeRemains)> {
    (0..).map(NodeId).zip(run.stations)
}

/// `sent` has the sums of each port.
pub(super) fn ports(run: &Run, sent: &[Sent]) -> Vec<PortTime> {
    let logs = nodes(run).flat_map(|(node, station)| {
        (0..).map(Rail).zip(&station.journal.ports).map(move |(rail, log)| (node, rail, log))
    });
    let port = |((node, rail, log), sent): ((_, _, &PortLog), &Sent)| {
        let ([credits, memory, firmware, idle], Sent { sending, overhead, .. }) =
            (log.waited(run.now), *sent);
        PortTime { node, rail, sending, overhead, credits, memory, firmware, idle }
    };
    logs.zip(sent).map(port).collect()
}

pub(super) fn switch_ports(run: &Run) -> Vec<SwitchPort> {
    let switches = (0..).map(Rail).zip(run.switches);
    switches
        .flat_map(|(rail, switch)| {
            (0..)
                .map(NodeId)
                .zip(switch.counters.iter().copied())
                .map(move |(node, counters)| SwitchPort { node, rail, counters })
        })
        .collect()
}

pub(super) fn controllers(run: &Run, config: &Config) -> Vec<ControllerUse> {
    let share = |part: u64, whole: f64| (part as f64 / whole * 1e4).round().min(1e4) / 1e4;
    let (cycles, rate) = (run.now as f64, config.memory_rate as f64 / ONE_WORD_PER_CYCLE as f64);
    let usage = |(node, station): (NodeId, &NodeRemains)| {
        let words = station.journal.usage;
        let memory_use =
            share(words.cpu_words + words.io_words + words.adapter_words, cycles * rate);
        ControllerUse {
            node,
            words,
            memory_use,
            cpu_use: share(station.cpu.busy_cycles(run.now), cycles),
        }
    };
    nodes(run).map(usage).collect()
}

pub(super) fn queues(run: &Run, config: &Config, switch_ports: &[SwitchPort]) -> Vec<QueueMarks> {
    let (mut queues, ports) = (Vec::<QueueMarks>::new(), config.nodes * config.rails);
    for port in 0..ports {
        for &Mark { queue, depth, high_water } in
            &run.stations[port / config.rails].marks[port % config.rails]
        {
            // A foreign module may have other queues than the stock one, or none.
            let index =
                queues.iter().position(|known| (known.queue, known.depth) == (queue, depth));
            let index = index.unwrap_or_else(|| {
                queues.push(QueueMarks { queue, depth, high_water: vec![0; ports] });
                queues.len() - 1
            });
            queues[index].high_water[port] = high_water;
        }
    }
    let mut high_water = vec![0; ports];
    for port in switch_ports {
        high_water[port.node.index() * config.rails + port.rail.index()] =
            port.counters.high_water as usize;
    }
    queues.push(QueueMarks {
        queue: "switch_input",
        depth: config.switch.buffer as usize,
        high_water,
    });
    queues
}

pub(super) fn drops(run: &Run, switch_ports: &[SwitchPort]) -> Drops {
    let count = |cause: Verdict| {
        run.stations
            .iter()
            .flat_map(|station| &station.journal.ports)
            .filter_map(|port| port.drops.get(&(cause as u8)))
            .sum()
    };
    Drops {
        bad_crc: count(Verdict::BadCrc),
        runt: count(Verdict::Runt),
        oversize: count(Verdict::Oversize),
        bad_address: count(Verdict::BadAddress),
        bad_type: count(Verdict::BadType),
        bad_size: count(Verdict::BadSize),
        bad_range: count(Verdict::BadRange),
        unroutable: switch_ports.iter().map(|port| port.counters.unroutable).sum(),
    }
}
