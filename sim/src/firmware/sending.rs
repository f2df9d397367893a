//! The sender's side: posts the schedule's sends, and answers requests.

use super::Held;
use super::protocol::{AGAIN, GONE, MOVED, OVERDUE, PENDING, RESENT, control};
use super::sequence::Sequence;
use super::share::tag;
use crate::schedule::Transfer;
use railcast_hw::frame::Descriptor;
use railcast_hw::node::Host;
use railcast_hw::node::adapter::host_interface::COMMAND_SLOTS;
use railcast_hw::{NodeId, Rail};
use std::collections::{BTreeSet, HashMap, VecDeque};

const AGAIN_COPIES: usize = 3;

/// A send's place: the schedule's rail, and its index among that rail's sends.
type Place = (usize, usize);

struct Port {
    /// Each with its frame command.
    sends: Sequence<u8>,
    /// The index of the first send not yet posted, and that send.
    next: usize,
    head: Option<(Transfer, u8)>,
    /// The sends last posted on this rail, moved ones too. The adapter still has the newest.
    posted: VecDeque<Place>,
    /// The block that `next` waits for, as long as it is known not to be whole.
    awaited: Option<u32>,
    /// The answers to requests last posted on this rail.
    resent: VecDeque<Descriptor>,
}

pub(super) struct Sending {
    ports: Vec<Port>,
    may_move: bool,
    /// The rails that peers have said are dead at their end.
    dead_at: HashMap<NodeId, u8>,
    /// The sends that the ports store, by receiver and first block. It is made at the first request.
    stored: Vec<((NodeId, u32), Place)>,
    /// The peers that were told [`GONE`].
    disappointed: BTreeSet<NodeId>,
}

impl Sending {
    pub fn new(sends: Vec<Sequence<u8>>, may_move: bool) -> Self {
        let port = |sends: Sequence<u8>| Port {
            head: sends.get(0),
            sends,
            next: 0,
            posted: VecDeque::new(),
            awaited: None,
            resent: VecDeque::new(),
        };
        Self {
            ports: sends.into_iter().map(port).collect(),
            may_move,
            dead_at: HashMap::new(),
            stored: Vec::new(),
            disappointed: BTreeSet::new(),
        }
    }

    /// New bytes of `block` are in memory.
    pub fn progress(&mut self, host: &mut Host, held: &Held, block: u32) {
        for port in &mut self.ports {
            port.awaited.take_if(|awaited| *awaited == block);
        }
        while let Some(peer) = self.disappointed.pop_first() {
            // Nobody asks for this frame again, so it goes several times, and on every rail.
            for rail in Rail::first(self.ports.len()).cycle().take(self.ports.len() * AGAIN_COPIES)
            {
                let again = control(host, peer, AGAIN, 0..0);
                host.post_urgent(rail, again);
                remember(&mut self.ports[rail.index()].resent, again, host.outstanding(rail, true));
            }
        }
        self.post(host, held);
    }

    /// Posts each rail's sends strictly in order, each once its block is whole and a slot is free.
    pub fn post(&mut self, host: &mut Host, held: &Held) {
        loop {
            for port in self.ports.iter_mut().filter(|port| port.awaited.is_none()) {
                let block = port.head.map(|(send, _)| send.block);
                port.awaited = block.filter(|&block| !held.has(&held.blocks.range(block)));
            }
            let ready = self.ports.iter().enumerate().filter_map(|(home, port)| {
                let (send, command) = port.head.filter(|_| port.awaited.is_none())?;
                let rail = self.rail_for(host, (home, port.next), send.dst);
                (host.outstanding(rail, false) < COMMAND_SLOTS)
                    .then_some((send, command, home, rail))
            });
            let Some((send, command, home, rail)) = ready.min_by_key(|(send, ..)| send.step) else {
                return;
            };
            let range = held.blocks.range(send.block);
            let tag = tag(&send) + if rail.index() == home { 0 } else { MOVED + home as u8 };
            host.post(
                rail,
                Descriptor {
                    peer: send.dst,
                    command,
                    tag,
                    offset: range.start,
                    length: range.end - range.start,
                },
            );
            let (place, port) = ((home, self.ports[home].next), &mut self.ports[home]);
            (port.next, port.head) = (port.next + 1, port.sends.get(port.next + 1));
            remember(&mut self.ports[rail.index()].posted, place, COMMAND_SLOTS);
        }
    }

    /// The schedule's rail if it works for this pair. Otherwise the working ones take turns.
    fn rail_for(&self, host: &Host, (home, index): Place, dst: NodeId) -> Rail {
        let home = Rail(home as u8);
        let dead = host.links_down().0 | self.dead_at.get(&dst).unwrap_or(&0);
        if !self.may_move || dead & home.bit() == 0 {
            return home;
        }
        let working = Rail::first(self.ports.len()).filter(|rail| dead & rail.bit() == 0);
        working.clone().nth((index + home.index()) % working.count().max(1)).unwrap_or(home)
    }

    /// Answers a request on the rail that it came by, which is known to work.
    pub fn request(
        &mut self,
        host: &mut Host,
        held: &Held,
        rail: Rail,
        request: &Descriptor,
        has_given_up: impl Fn(u32) -> bool,
    ) {
        let (peer, range) = (request.peer, request.range());
        if request.tag != 0 {
            *self.dead_at.entry(peer).or_default() |= request.tag;
        }
        let Some(place @ (home, index)) = self.place_of(peer, held.blocks.at(range.start)) else {
            return;
        };
        let port = &self.ports[home];
        let unfinished = |rail: usize, urgent: bool| host.outstanding(Rail(rail as u8), urgent);
        let ports = || self.ports.iter().enumerate();
        let is_leaving = || {
            ports().any(|(rail, port)| {
                port.posted.iter().rev().take(unfinished(rail, false)).any(|&other| other == place)
            })
        };
        let repeats = |resend: &Descriptor| {
            resend.peer == peer && !resend.is_control() && resend.range().contains(&range.start)
        };

        let answer =
            if index >= port.next && port.head.is_some_and(|head| has_given_up(head.0.block)) {
                self.disappointed.insert(peer);
                control(host, peer, GONE, range)
            } else if index >= port.next || request.command == OVERDUE && is_leaving() {
                control(host, peer, PENDING, range)
            } else if ports().any(|(rail, port)| {
                port.resent.iter().rev().take(unfinished(rail, true)).any(repeats)
            }) {
                return;
            } else {
                let (send, command) = port.sends.get(index).expect("it has been posted");
                Descriptor { command, tag: tag(&send) + RESENT + home as u8, ..*request }
            };
        host.post_urgent(rail, answer);
        remember(&mut self.ports[rail.index()].resent, answer, host.outstanding(rail, true));
        self.post(host, held);
    }

    /// The first send of `block` to `peer`, or else to all.
    fn place_of(&mut self, peer: NodeId, block: u32) -> Option<Place> {
        if self.stored.is_empty() {
            for (home, port) in self.ports.iter().enumerate() {
                let sends = port.sends.stored().enumerate();
                self.stored
                    .extend(sends.map(|(index, send)| ((send.dst, send.block), (home, index))));
            }
            self.stored.sort_unstable();
        }
        [peer, NodeId::ALL].iter().find_map(|&dst| {
            let key = (dst, self.ports[0].sends.first_block(block));
            let from = self.stored.partition_point(|entry| entry.0 < key);
            let entries = self.stored[from..].iter().take_while(|entry| entry.0 == key);
            let places = entries.filter_map(|&(_, (home, stored))| {
                Some((home, self.ports[home].sends.index_of(stored, block)?))
            });
            places.min_by_key(|&(home, index)| {
                self.ports[home].sends.get(index).map(|send| send.0.step)
            })
        })
    }
}

/// Appends `entry`, and keeps the newest `count`.
fn remember<T>(entries: &mut VecDeque<T>, entry: T, count: usize) {
    entries.push_back(entry);
    entries.drain(..entries.len().saturating_sub(count));
}
