//! What happened at one node, frame by frame. Reports and pictures are made from it.
//!
//! All but what the firmware hears comes from the modules' ports, so it holds for foreign ones too.

use railcast_hw::frame::{Descriptor, KEEP};
use railcast_hw::link::LineIn;
use railcast_hw::monitor::{Activity, AdapterMonitor, Observer};
use railcast_hw::node::Node;
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::adapter::{Clocks, Nets};
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::system_controller::Usage;
use railcast_hw::node::wires::FromCore;
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Cycle, NodeId, Parts, Rail};
use rangemap::RangeSet;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// Why a transmit port does not send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    Credits,
    Memory,
    Firmware,
    Idle,
}

/// A frame that left an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure {
    /// The cycle in which network interface control took its first beat, one before that is on the line.
    pub cycle: Cycle,
    /// The header's offset.
    pub offset: u64,
    /// Its destination.
    pub dst: NodeId,
    /// Its data bytes.
    pub size: u16,
    /// The header's command.
    pub command: u8,
    /// The header's tag.
    pub tag: u8,
    /// Cycles since the frame before ended, by [`Wait`].
    pub(crate) waits: [u32; 4],
    /// Cycles for which it held the port, with its gap. The most, until it has ended.
    pub(crate) busy: u32,
}

impl Departure {
    /// Whether it carries bytes of the message, and is no control frame.
    pub fn is_data(&self) -> bool {
        self.command <= KEEP
    }
}

/// A data frame that reached a node's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The first cycle in which it is in memory.
    pub stored: Cycle,
    /// The header's offset.
    pub offset: u64,
    /// Its source.
    pub src: NodeId,
    /// Its data bytes.
    pub size: u16,
    /// Cycles from its verdict to `stored`.
    pub(crate) storing: u32,
    /// The first cycle in which the firmware has heard of it, or 0.
    pub(crate) heard: Cycle,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PortLog {
    pub departures: Vec<Departure>,
    pub arrivals: Vec<Arrival>,
    /// Dropped frames by [`Verdict`].
    pub drops: BTreeMap<u8, u64>,
    pub activity: Activity,
    pub since: Cycle,
    has_backlog: bool,
    /// Cycles so far by [`Wait`], and their values at the last departure.
    waited: [Cycle; 4],
    at_departure: [Cycle; 4],
    /// When the frames on their way to memory were accepted.
    accepted: VecDeque<Cycle>,
    /// The frames that the firmware has yet to hear of: an index in `arrivals`, or a control frame.
    unheard: VecDeque<Option<usize>>,
}

impl PortLog {
    fn wait(&self) -> Option<Wait> {
        match self.activity {
            Activity::Sending => None,
            Activity::Credits => Some(Wait::Credits),
            Activity::Memory => Some(Wait::Memory),
            Activity::Idle if self.has_backlog => Some(Wait::Firmware),
            Activity::Idle => Some(Wait::Idle),
        }
    }

    /// Cycles before `end` by [`Wait`].
    pub fn waited(&self, end: Cycle) -> [Cycle; 4] {
        let mut waited = self.waited;
        if let Some(wait) = self.wait() {
            waited[wait as usize] += end - self.since;
        }
        waited
    }

    fn close(&mut self, cycle: Cycle) {
        (self.waited, self.since) = (self.waited(cycle), cycle);
    }
}

impl Observer for PortLog {
    fn port(&mut self, cycle: Cycle, activity: Activity) {
        self.close(cycle);
        self.activity = activity;
        if activity == Activity::Sending {
            let waits =
                std::array::from_fn(|wait| short(self.waited[wait] - self.at_departure[wait]));
            let (dst, busy) = (NodeId::ALL, u32::MAX);
            self.departures.push(Departure {
                cycle,
                offset: 0,
                dst,
                size: 0,
                command: 0,
                tag: 0,
                waits,
                busy,
            });
            self.at_departure = self.waited;
        }
    }

    fn departs(&mut self, &Descriptor { peer: dst, command, tag, offset, length }: &Descriptor) {
        let frame = self.departures.last_mut().expect("a frame has started");
        *frame = Departure { dst, command, tag, offset, size: length as u16, ..*frame };
    }

    fn ends(&mut self, free: Cycle) {
        let frame = self.departures.last_mut().expect("a frame has started");
        frame.busy = short(free - frame.cycle);
    }

    #[inline(never)]
    fn verdict(&mut self, cycle: Cycle, verdict: Verdict) {
        match verdict {
            Verdict::Accepted => self.accepted.push_back(cycle),
            cause => *self.drops.entry(cause as u8).or_default() += 1,
        }
    }

    fn stored(&mut self, cycle: Cycle, frame: &Descriptor) {
        let storing = short(cycle - self.accepted.pop_front().unwrap_or(cycle));
        self.unheard.push_back((!frame.is_control()).then_some(self.arrivals.len()));
        if !frame.is_control() {
            let Descriptor { peer: src, offset, length, .. } = *frame;
            self.arrivals.push(Arrival {
                stored: cycle,
                offset,
                src,
                size: length as u16,
                storing,
                heard: 0,
            });
        }
    }
}

fn short(cycles: Cycle) -> u32 {
    cycles.try_into().unwrap_or(u32::MAX)
}

#[derive(Clone, Debug)]
pub(crate) struct Journal {
    pub ports: Vec<PortLog>,
    /// The system controller's grants.
    pub usage: Usage,
    /// Bytes that the firmware has yet to hear of: how many, and which.
    pub lacking: u64,
    unheard: RangeSet<u64>,
    /// The last cycle that brought new ones.
    pub progress_at: Cycle,
    pub monitors: Vec<AdapterMonitor>,
    backlog: Rails,
}

impl Journal {
    /// `frames` is what each port is expected to send and to receive. Lists that grew by doubling
    /// would take twice the memory.
    pub fn new(config: &Config, frames: &[[usize; 2]], lacking: Range<u64>) -> Self {
        let port = |&[sent, received]: &[usize; 2]| PortLog {
            departures: Vec::with_capacity(sent),
            arrivals: Vec::with_capacity(received),
            ..PortLog::default()
        };
        Self {
            ports: frames.iter().map(port).collect(),
            usage: Usage::default(),
            lacking: lacking.end - lacking.start,
            unheard: [lacking].into_iter().filter(|range| !range.is_empty()).collect(),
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

    /// Looks at a node's wires in cycle `now`.
    pub fn watch<P: Parts>(&mut self, now: Cycle, node: &Node<P>) {
        let core = FromCore::sample(&node.core);
        self.usage.count(&core.controller);
        for (rail, adapter) in node.adapters.iter().enumerate() {
            let nets = &mut Nets::default();
            let wires = adapter.wires(core.to_adapters().on(rail, LineIn::IDLE), nets);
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
        let port = &mut self.ports[rail.index()];
        if let Some(index) = port.unheard.pop_front().flatten() {
            port.arrivals[index].heard = cycle;
        }
        let range = frame.range();
        let overlap =
            |lacking: &Range<u64>| lacking.end.min(range.end) - lacking.start.max(range.start);
        let new: u64 = self.unheard.overlapping(&range).map(overlap).sum();
        if new != 0 && !frame.is_control() {
            self.unheard.remove(range);
            (self.lacking, self.progress_at) = (self.lacking - new, cycle);
        }
    }
}
