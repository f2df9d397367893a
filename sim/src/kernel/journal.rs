//! What happened at one node, frame by frame. Reports and pictures are made from it.

use railcast_hw::frame::{Descriptor, KEEP};
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::{Activity, Observer};
use railcast_hw::signal::Rails;
use railcast_hw::{Cycle, NodeId, Rail, prefetch};
use rangemap::RangeSet;
use std::collections::{BTreeMap, VecDeque};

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

#[derive(Clone, Debug)]
pub(crate) struct Journal {
    pub ports: Vec<PortLog>,
    /// Dropped frames by [`Verdict`].
    pub drops: BTreeMap<u8, u64>,
    /// Bytes that the firmware has not heard of yet.
    pub lacking: u64,
    /// The last cycle that brought new ones.
    pub progress_at: Cycle,
    heard: RangeSet<u64>,
    backlog: Rails,
}

fn short(cycles: Cycle) -> u32 {
    cycles.try_into().unwrap_or(u32::MAX)
}

impl Journal {
    /// `frames` is what each port is expected to send and to receive. Lists that grew by doubling
    /// would take twice the memory.
    pub fn new(frames: &[[usize; 2]], lacking: u64) -> Self {
        let port = |&[sent, received]: &[usize; 2]| PortLog {
            departures: Vec::with_capacity(sent),
            arrivals: Vec::with_capacity(received),
            ..PortLog::default()
        };
        let ports = frames.iter().map(port).collect();
        Self {
            ports,
            drops: BTreeMap::new(),
            lacking,
            progress_at: 0,
            heard: RangeSet::new(),
            backlog: Rails(0),
        }
    }

    pub fn prefetch(&self) {
        for port in &self.ports {
            port.departures.last().into_iter().for_each(prefetch);
            port.arrivals.last().into_iter().for_each(prefetch);
        }
    }

    /// The first cycle in which the firmware had heard of the whole message.
    pub fn done_at(&self) -> Option<Cycle> {
        (self.lacking == 0).then_some(self.progress_at)
    }
}

impl Observer for Journal {
    #[inline(always)]
    fn port(&mut self, rail: Rail, cycle: Cycle, activity: Activity, frame: &Descriptor) {
        let port = &mut self.ports[rail.index()];
        if activity == port.activity && activity != Activity::Sending {
            return;
        }
        port.close(cycle);
        port.activity = activity;
        if activity == Activity::Sending {
            let waits =
                std::array::from_fn(|wait| short(port.waited[wait] - port.at_departure[wait]));
            let Descriptor { peer: dst, command, tag, offset, length } = *frame;
            port.departures.push(Departure {
                cycle,
                offset,
                dst,
                size: length as u16,
                command,
                tag,
                waits,
            });
            port.at_departure = port.waited;
        }
    }

    fn backlog(&mut self, cycle: Cycle, rails: Rails) {
        if std::mem::replace(&mut self.backlog, rails) != rails {
            for (rail, port) in self
                .ports
                .iter_mut()
                .enumerate()
                .filter(|(rail, port)| port.has_backlog != (rails.0 >> rail & 1 == 1))
            {
                port.close(cycle);
                port.has_backlog = rails.0 >> rail & 1 == 1;
            }
        }
    }

    #[inline(never)]
    fn verdict(&mut self, rail: Rail, cycle: Cycle, verdict: Verdict) {
        match verdict {
            Verdict::Accepted => self.ports[rail.index()].accepted.push_back(cycle),
            cause => *self.drops.entry(cause as u8).or_default() += 1,
        }
    }

    #[inline(never)]
    fn stored(&mut self, rail: Rail, cycle: Cycle, frame: &Descriptor) {
        let port = &mut self.ports[rail.index()];
        let storing =
            short(cycle - port.accepted.pop_front().expect("a stored frame was accepted"));
        port.unheard.push_back((!frame.is_control()).then_some(port.arrivals.len()));
        if frame.is_control() {
            return;
        }
        port.arrivals.push(Arrival {
            stored: cycle,
            offset: frame.offset,
            src: frame.peer,
            size: frame.length as u16,
            storing,
            heard: 0,
        });
    }

    fn heard(&mut self, rail: Rail, cycle: Cycle) {
        let port = &mut self.ports[rail.index()];
        let Some(index) = port.unheard.pop_front().flatten() else { return };
        let arrival = &mut port.arrivals[index];
        arrival.heard = cycle;
        let range = arrival.offset..arrival.offset + u64::from(arrival.size);
        let new: u64 = self.heard.gaps(&range).map(|gap| gap.end - gap.start).sum();
        if new != 0 && self.lacking != 0 {
            self.heard.insert(range);
            (self.lacking, self.progress_at) = (self.lacking - new, cycle);
        }
    }
}
