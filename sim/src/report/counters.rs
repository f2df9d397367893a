//! The counters of ports, crossbars, system controllers and queues.

use super::Run;
use crate::cluster::{Cable, NodeRemains};
use crate::journal::{PortLog, Sent};
use railcast_hw::crossbar::PortCounters;
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::system_controller::Usage;
use railcast_hw::primitives::Mark;
use railcast_hw::{Config, Cycle, NodeId, ONE_WORD_PER_CYCLE, Position, Rail, Uplink};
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
    /// Headers, padding, FCS, gaps, control frames and other traffic.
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

/// The port of a crossbar that leads to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SwitchPort {
    /// The node on it.
    pub node: NodeId,
    /// Its rail.
    pub rail: Rail,
    /// Its counters.
    #[serde(flatten)]
    pub counters: PortCounters,
}

/// One way along the link between a leaf and a spine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct UplinkUse {
    /// The link.
    #[serde(flatten)]
    pub link: Uplink,
    /// From the leaf to the spine.
    pub up: bool,
    /// The share of the time that its frames and their gaps took.
    #[serde(rename = "use")]
    pub share: f64,
    /// The counters of the port that sends on it.
    #[serde(flatten)]
    pub counters: PortCounters,
}

impl UplinkUse {
    pub(super) fn way(&self) -> &'static str {
        if self.up { "up" } else { "down" }
    }
}

/// What each kind of traffic got. A load is a share of the line rate, as a mean over all adapters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Shares {
    /// The load of other traffic that they were offered.
    pub offered_load: f64,
    /// Its frames that they sent.
    pub sent_frames: u64,
    /// Those that reached memory.
    pub delivered_frames: u64,
    /// The load of those.
    pub delivered_load: f64,
    /// That of the broadcast's bytes that reached memory, counted as full frames.
    pub broadcast_load: f64,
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
        let ([credits, memory, firmware, idle, background], Sent { sending, overhead, .. }) =
            (log.waited(run.now), *sent);
        PortTime {
            node,
            rail,
            sending,
            overhead: overhead + background,
            credits,
            memory,
            firmware,
            idle,
        }
    };
    logs.zip(sent).map(port).collect()
}

pub(super) fn rounded(share: f64) -> f64 {
    (share * 1e4).round().min(1e4) / 1e4
}

/// The crossbars' ports that lead to nodes, and the others.
pub(super) fn switch_ports(run: &Run) -> (Vec<SwitchPort>, Vec<UplinkUse>) {
    let (fabric, mut ports, mut uplinks) = (run.machine.config.fabric(), Vec::new(), Vec::new());
    for switch in run.switches {
        let up = matches!(switch.id.position, Position::Leaf(_));
        for (port, (&counters, &share)) in switch.counters.iter().zip(&switch.uses).enumerate() {
            match Cable::at(&fabric, switch.id, port) {
                Cable::Node(node, rail) => ports.push(SwitchPort { node, rail, counters }),
                Cable::Uplink(link) => {
                    uplinks.push(UplinkUse { link, up, share: rounded(share), counters })
                }
            }
        }
    }
    (ports, uplinks)
}

pub(super) fn shares(run: &Run) -> Shares {
    let (config, logs) =
        (&run.machine.config, || run.stations.iter().flat_map(|node| &node.journal.ports));
    let [sent_frames, delivered_frames] =
        [0, 1].map(|kind| logs().map(|log| log.background[kind]).sum());
    let line =
        run.now.max(1) as f64 * (config.nodes * config.rails) as f64 * f64::from(config.beat_bytes);
    let load = |bytes: u64| rounded(bytes as f64 / line);
    let frame = config.line_bytes(config.max_data().into());
    Shares {
        offered_load: run.scenario.background.load,
        sent_frames,
        delivered_frames,
        delivered_load: load(delivered_frames * frame),
        broadcast_load: load(logs().map(|log| config.line_bytes(log.stored)).sum()),
    }
}

pub(super) fn controllers(run: &Run, config: &Config) -> Vec<ControllerUse> {
    let share = |part: u64, whole: f64| rounded(part as f64 / whole);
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

pub(super) fn drops(run: &Run) -> Drops {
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
        unroutable: run
            .switches
            .iter()
            .flat_map(|switch| &switch.counters)
            .map(|port| port.unroutable)
            .sum(),
    }
}
