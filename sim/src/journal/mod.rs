//! What happened at one node, frame by frame. Reports and pictures are made from it.
//! A long run may forget the frames that no report can need.
//!
//! All but what the firmware hears comes from the modules' ports, so it holds for foreign ones too.

mod port;

pub use port::{Arrival, Departure};
pub(crate) use port::{PortLog, Sent, Wait};

use railcast_hw::frame::Descriptor;
use railcast_hw::link::LineIn;
use railcast_hw::monitor::AdapterMonitor;
use railcast_hw::node::Node;
use railcast_hw::node::adapter::{Clocks, Nets};
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::system_controller::Usage;
use railcast_hw::node::wires::FromCore;
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Cycle, Parts, Rail, Width};
use rangemap::RangeSet;
use std::ops::Range;

/// The journals of a run that may forget frames list at least so many before they do.
pub(crate) const LEAST_RECORDS: usize = 1 << 18;
/// They forget again once they list so many times what they kept.
pub(crate) const RECORDS_GROWTH: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Journal {
    pub ports: Vec<PortLog>,
    /// The system controller's grants.
    pub usage: Usage,
    /// Bytes that the firmware has yet to hear of: how many, and which.
    pub lacking: u64,
    unheard: RangeSet<u64>,
    /// The bytes of all data that it has heard of.
    heard: u64,
    /// The last cycle that brought new ones.
    pub progress_at: Cycle,
    pub monitors: Vec<AdapterMonitor>,
    backlog: Rails,
}

impl Journal {
    pub fn new(config: &Config, lacking: Range<u64>) -> Self {
        Self {
            ports: vec![PortLog::new(config); config.rails],
            usage: Usage::default(),
            lacking: lacking.end - lacking.start,
            unheard: [lacking].into_iter().filter(|range| !range.is_empty()).collect(),
            heard: 0,
            progress_at: 0,
            monitors: Rail::first(config.rails)
                .map(|rail| AdapterMonitor::new(config, rail))
                .collect(),
            backlog: Rails(0),
        }
    }

    /// The first cycle in which the firmware had heard of all that it lacked.
    pub fn done_at(&self) -> Option<Cycle> {
        (self.lacking == 0).then_some(self.progress_at)
    }

    /// The bytes that must yet be stored before it can lack nothing, at least.
    pub fn unstored(&self) -> u64 {
        let stored: u64 = self.ports.iter().map(|port| port.stored).sum();
        self.lacking.saturating_sub(stored.saturating_sub(self.heard))
    }

    /// The last cycle that brought new bytes, counting those of a command that has not ended.
    pub fn last_news(&self) -> Cycle {
        let newest = self.ports.iter().filter_map(|port| port.arrivals.last());
        let open = newest.filter(|arrival| !arrival.ends_command).map(|arrival| arrival.stored);
        open.fold(self.progress_at, Cycle::max)
    }

    /// The last cycle that brought new bytes, or in which a frame of the firmware's left.
    pub fn last_event(&self) -> Cycle {
        let newest = self.ports.iter().filter_map(|port| port.departures.last());
        newest
            .filter(|frame| frame.command != 0)
            .map(|frame| frame.cycle)
            .fold(self.last_news(), Cycle::max)
    }

    /// The departures and the arrivals that it lists.
    pub fn records(&self) -> usize {
        self.ports.iter().map(|port| port.departures.len() + port.arrivals.len()).sum()
    }

    /// Looks at a node's wires in cycle `now`.
    pub fn watch<W: Width, P: Parts>(&mut self, now: Cycle, node: &Node<W, P>) {
        let core = FromCore::sample(&node.core);
        self.usage.count(&core.controller);
        for (rail, adapter) in node.adapters.iter().enumerate() {
            let nets = &mut Nets::default();
            let wires = adapter.wires(core.to_adapters().on(rail, LineIn::NONE), nets);
            self.monitors[rail].watch(Clocks::ALL, now, adapter, &wires, &mut self.ports[rail]);
        }
    }

    /// Looks at what the CPU did at edge `now`.
    #[inline(never)]
    pub fn watch_cpu(&mut self, now: Cycle, cpu: &Cpu) {
        if let Some((rail, frame)) = cpu.heard(now) {
            self.hear(rail, now + 1, frame);
        }
        let backlog = cpu.backlog();
        for rail in Rails(std::mem::replace(&mut self.backlog, backlog).0 ^ backlog.0).each() {
            self.ports[rail].close(now + 1);
            self.ports[rail].has_backlog ^= true;
        }
    }

    fn hear(&mut self, rail: Rail, cycle: Cycle, frame: &Descriptor) {
        if frame.is_control() {
            return;
        }
        let range = frame.range();
        let is_its_last = |arrival: &&mut Arrival| {
            (arrival.src, arrival.offset + u64::from(arrival.size), arrival.heard)
                == (frame.peer, range.end, 0)
        };
        if let Some(last) = self.ports[rail.index()].arrivals.iter_mut().rfind(is_its_last) {
            (last.heard, last.ends_command) = (cycle, true);
        }
        self.heard += frame.length;
        let overlap =
            |lacking: &Range<u64>| lacking.end.min(range.end) - lacking.start.max(range.start);
        let new: u64 = self.unheard.overlapping(&range).map(overlap).sum();
        if new != 0 {
            self.unheard.remove(range);
            (self.lacking, self.progress_at) = (self.lacking - new, cycle);
        }
    }
}
