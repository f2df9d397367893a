//! What each frame in the journals waited for, and which frames a critical path can still reach.

use crate::cost::STAGES;
use crate::journal::{Arrival, Departure, Journal, PortLog};
use crate::schedule::Blocks;
use railcast_hw::frame::frame_bytes;
use railcast_hw::{Config, Cycle, NodeId, Rail};

/// A record of one port: a departure or an arrival.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub node: NodeId,
    pub rail: Rail,
    pub index: usize,
}

/// The journals of all nodes.
pub(crate) struct History<'a> {
    pub config: &'a Config,
    pub journals: Vec<&'a Journal>,
    /// None with the user's own firmware: then each frame stands for itself.
    pub blocks: Option<Blocks>,
}

/// For each departure and each arrival of a port, whether it is kept.
pub(crate) type Kept = [Vec<bool>; 2];

impl History<'_> {
    pub(super) fn log(&self, at: Record) -> &PortLog {
        &self.journals[at.node.index()].ports[at.rail.index()]
    }

    pub(super) fn beats(&self, size: u16) -> Cycle {
        self.config.beats(frame_bytes(size.into())).into()
    }

    /// From a frame's last beat at its sender to its verdict, if nothing holds it up.
    pub(super) fn flight(&self, src: NodeId, dst: NodeId) -> Cycle {
        let Config { link_latency, switch, .. } = self.config;
        link_latency + self.switches(src, dst) * (link_latency + switch.latency) + STAGES.flight - 1
    }

    /// The crossbars on the way.
    pub(super) fn switches(&self, src: NodeId, dst: NodeId) -> u64 {
        self.config.two_levels.as_ref().map_or(1, |fabric| fabric.switches_between(src, dst))
    }

    /// The departure of the frame that arrived `at`.
    pub(super) fn departure(&self, at: Record) -> Option<Record> {
        let arrival = &self.log(at).arrivals[at.index];
        let (from, accepted) = (Record { node: arrival.src, ..at }, arrival.accepted());
        let sent = &self.journals.get(from.node.index())?.ports[at.rail.index()].departures;
        let before = |cycle: Cycle| &sent[..sent.partition_point(|frame| frame.cycle < cycle)];
        let is_it = |frame: &Departure| {
            frame.offset == arrival.offset
                && frame.is_data()
                && [at.node, NodeId::ALL].contains(&frame.dst)
        };
        // Foreign modules may be faster than the stock ones.
        let latest = (accepted + STAGES.flight + 1)
            .saturating_sub(self.beats(arrival.size) + self.flight(from.node, at.node));
        let found = [latest, accepted].iter().find_map(|&end| before(end).iter().rposition(is_it));
        // A frame that others have overtaken for very long may be forgotten. A neighbour stands in.
        let stand_in =
            || before(latest).len().checked_sub(1).filter(|_| self.log(from).has_forgotten());
        found.or_else(stand_in).map(|index| Record { index, ..from })
    }

    /// The arrival that the departure `at` waited for, unless it only waited for its port.
    pub(super) fn enabler(&self, at: Record) -> Option<Record> {
        let log = self.log(at);
        let (frame, waits) = (&log.departures[at.index], log.waits(at.index)?);
        let unit = match self.blocks {
            Some(blocks) => blocks.range(blocks.at(frame.offset)),
            None => frame.offset..frame.offset + 1,
        };
        let goes_on = log.departures[..at.index].last().is_some_and(|before| {
            unit.contains(&before.offset) && before.offset + u64::from(before.size) == frame.offset
        });
        if goes_on || !frame.is_data() {
            return None;
        }
        let turnaround = self.config.action_time + self.config.memory_latency + STAGES.send;
        let port_free = frame.cycle - waits.iter().sum::<Cycle>();
        let is_late =
            |arrival: &Arrival| arrival.heard.max(arrival.stored) + turnaround >= port_free;
        let on_rail = |(rail, log): (Rail, &PortLog)| {
            let stored = log.arrivals.partition_point(|arrival| arrival.stored <= frame.cycle);
            let before = log.arrivals[..stored].iter().enumerate().rev();
            let (index, found) = before
                .take_while(|(_, arrival)| arrival.heard == 0 || is_late(arrival))
                .find(|(_, arrival)| unit.contains(&arrival.offset))?;
            // The firmware hears of it with the last frame of its command.
            let is_end = |end: &Arrival| end.src == found.src && end.ends_command;
            let index = index + log.arrivals[index..stored].iter().position(is_end).unwrap_or(0);
            Some((log.arrivals[index], Record { rail, index, ..at }))
        };
        let logs = (0..).map(Rail).zip(&self.journals[at.node.index()].ports);
        let latest = logs.filter_map(on_rail).max_by_key(|(arrival, _)| arrival.stored)?;
        is_late(&latest.0).then_some(latest.1)
    }

    /// By port, the records that the critical path may come to need: the newest, and those that
    /// they waited for.
    pub fn reachable(&self) -> Vec<Kept> {
        let rails = self.config.rails;
        let ports = (0..self.journals.len() * rails).map(|port| Record {
            node: NodeId((port / rails) as u16),
            rail: Rail((port % rails) as u8),
            index: 0,
        });
        let none = |at| {
            [self.log(at).departures.len(), self.log(at).arrivals.len()]
                .map(|count| vec![false; count])
        };
        let mut kept: Vec<Kept> = ports.clone().map(none).collect();
        let mut walked: Vec<_> = kept.iter().map(|[departures, _]| departures.clone()).collect();
        let port = |at: Record| at.node.index() * rails + at.rail.index();
        let mut hops = Vec::new();
        for at in ports {
            let (departures, arrivals) = self.newest(self.log(at));
            hops.extend(departures.map(|index| Record { index, ..at }));
            for index in arrivals {
                kept[port(at)][1][index] = true;
                hops.extend(self.departure(Record { index, ..at }));
            }
            while let Some(last) = hops.pop() {
                kept[port(last)][0][last.index] = true;
                for index in (0..=last.index).rev() {
                    if std::mem::replace(&mut walked[port(last)][index], true) {
                        break;
                    }
                    let enabler = self.enabler(Record { index, ..last });
                    if enabler.is_some() || index == 0 {
                        kept[port(last)][0][index.saturating_sub(1)..=index].fill(true);
                    }
                    if let Some(arrival) = enabler {
                        kept[port(arrival)][1][arrival.index] = true;
                        hops.extend(self.departure(arrival));
                        break;
                    }
                }
            }
        }
        kept
    }

    /// The departures that may still be on their way, and the arrivals that a send may yet follow.
    fn newest(&self, log: &PortLog) -> (std::ops::Range<usize>, Vec<usize>) {
        let Config { adapter_buffer, completion_slots, switch, .. } = self.config;
        let switches = self.switches(NodeId(0), NodeId::ALL);
        let (mut room, slots) = (
            Cycle::from(*adapter_buffer) + switches * Cycle::from(switch.buffer),
            2 * completion_slots,
        );
        let buffered = log.departures.iter().rposition(|frame| {
            room = room.saturating_sub(self.beats(frame.size));
            room == 0
        });
        let older = log.arrivals.len().saturating_sub(slots);
        let ends = (0..log.arrivals.len()).rev().filter(|&index| log.arrivals[index].ends_command);
        let arrivals =
            ends.take(slots).filter(|&index| index < older).chain(older..log.arrivals.len());
        (buffered.unwrap_or(0).saturating_sub(slots)..log.departures.len(), arrivals.collect())
    }
}
