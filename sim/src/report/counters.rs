//! The counters of ports, crossbars, system controllers and queues.

use crate::kernel::{Cluster, PortLog, Station};
use railcast_hw::crossbar::PortCounters;
use railcast_hw::frame::HEADER_BYTES;
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::system_controller::Usage;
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

fn nodes(cluster: &Cluster) -> impl Iterator<Item = (NodeId, &Station)> {
    (0..).map(NodeId).zip(&cluster.stations)
}

pub(super) fn ports(cluster: &Cluster) -> Vec<PortTime> {
    let end = cluster.now;
    let port = |node, (rail, log): (u8, &PortLog)| {
        let data = log.departures.iter().filter(|frame| frame.is_data());
        let before_end = |first: Cycle, beats: u16| end.saturating_sub(first).min(beats.into());
        let sending = data
            .map(|frame| {
                before_end(frame.cycle + Cycle::from(HEADER_BYTES / 8), frame.size.div_ceil(8))
            })
            .sum();
        let waited @ [credits, memory, firmware, idle] = log.waited(end);
        let overhead = end - waited.iter().sum::<Cycle>() - sending;
        PortTime { node, rail: Rail(rail), sending, overhead, credits, memory, firmware, idle }
    };
    nodes(cluster)
        .flat_map(|(node, station)| {
            (0..).zip(&station.journal.ports).map(move |log| port(node, log))
        })
        .collect()
}

pub(super) fn switch_ports(cluster: &Cluster) -> Vec<SwitchPort> {
    let fabrics = (0..).map(Rail).zip(&cluster.fabrics);
    fabrics
        .flat_map(|(rail, fabric)| {
            (0..)
                .map(NodeId)
                .zip(fabric.crossbar.counters())
                .map(move |(node, counters)| SwitchPort { node, rail, counters })
        })
        .collect()
}

pub(super) fn controllers(cluster: &Cluster, config: &Config) -> Vec<ControllerUse> {
    let share = |part: u64, whole: f64| (part as f64 / whole * 1e4).round().min(1e4) / 1e4;
    let (cycles, rate) =
        (cluster.now as f64, config.memory_rate as f64 / ONE_WORD_PER_CYCLE as f64);
    let usage = |(node, station): (NodeId, &Station)| {
        let words = station.node.system_controller().usage();
        let memory_use =
            share(words.cpu_words + words.io_words + words.adapter_words, cycles * rate);
        ControllerUse {
            node,
            words,
            memory_use,
            cpu_use: share(station.node.cpu().busy_cycles(cluster.now), cycles),
        }
    };
    nodes(cluster).map(usage).collect()
}

pub(super) fn queues(cluster: &Cluster, config: &Config) -> Vec<QueueMarks> {
    let adapters = || cluster.stations.iter().flat_map(|station| station.node.adapters());
    let kinds = adapters().take(1).flat_map(|adapter| adapter.marks());
    let mut queues: Vec<_> = kinds
        .map(|mark| QueueMarks { queue: mark.queue, depth: mark.depth, high_water: Vec::new() })
        .collect();
    for adapter in adapters() {
        queues
            .iter_mut()
            .zip(adapter.marks())
            .for_each(|(queue, mark)| queue.high_water.push(mark.high_water));
    }
    let mut high_water = vec![0; config.nodes * config.rails];
    for port in switch_ports(cluster) {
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

pub(super) fn drops(cluster: &Cluster) -> Drops {
    let count = |cause: Verdict| {
        cluster
            .stations
            .iter()
            .filter_map(|station| station.journal.drops.get(&(cause as u8)))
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
        unroutable: cluster
            .fabrics
            .iter()
            .flat_map(|fabric| fabric.crossbar.counters())
            .map(|port| port.unroutable)
            .sum(),
    }
}
