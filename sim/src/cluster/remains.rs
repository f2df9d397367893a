//! What is left of a cluster after its run. None of it depends on the width of the data path.

use super::{Cluster, Hardware, Slot, Station, Switch};
use crate::journal::Journal;
use railcast_hw::crossbar::{Crossbar, PortCounters};
use railcast_hw::node::Pages;
use railcast_hw::node::cpu::Cpu;
use railcast_hw::primitives::Mark;
use railcast_hw::{Cycle, NodeId, SwitchId, Width};

pub(crate) struct NodeRemains {
    pub journal: Journal,
    pub cpu: Cpu,
    pub buffer: Pages,
    /// By rail, how full the adapter's queues have been.
    pub marks: Vec<Vec<Mark>>,
}

pub(crate) struct SwitchRemains {
    pub id: SwitchId,
    pub counters: Vec<PortCounters>,
    /// As [`Switch::uses`] has it.
    pub uses: Vec<f64>,
    /// As [`Crossbar::waiting`] has it.
    pub waiting: Vec<(NodeId, NodeId, Cycle)>,
}

/// The nodes and the crossbars of a cluster whose run ends before cycle `end`.
pub(crate) fn remains<W: Width>(cluster: Cluster<W>) -> (Vec<NodeRemains>, Vec<SwitchRemains>) {
    let end = cluster.now();
    let node = |mut station: Station<W>| {
        station.finish(end);
        let marks = (0..station.journal.ports.len()).map(|rail| station.node.marks(rail)).collect();
        let (cpu, memory) = match station.node {
            Hardware::Stock(node) => (node.core.cpu, node.core.memory),
            Hardware::Mixed(node) => match (node.core.cpu, node.core.memory) {
                (Slot::Stock(cpu), Slot::Stock(memory)) => (cpu, memory),
                _ => unreachable!("no CPU or memory is replaced"),
            },
        };
        NodeRemains { journal: station.journal, cpu, buffer: memory.into_pages(), marks }
    };
    let switch = |switch: &Switch<W>| SwitchRemains {
        id: switch.id,
        uses: switch.uses(end),
        counters: switch.counters(),
        waiting: switch.crossbar.stock().into_iter().flat_map(Crossbar::waiting).collect(),
    };
    let switches = cluster.all_switches().map(switch).collect();
    (cluster.endpoints.components.into_iter().map(node).collect(), switches)
}
