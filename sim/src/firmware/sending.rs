//! The sender's side: posts the schedule's sends, and answers requests.

use super::Held;
use super::protocol::{AGAIN, GONE, MOVED, OVERDUE, PENDING, RESENT, control};
use super::share::Send;
use railcast_hw::frame::Descriptor;
use railcast_hw::node::Host;
use railcast_hw::node::adapter::host_interface::COMMAND_SLOTS;
use railcast_hw::{NodeId, Rail};
use std::collections::{BTreeSet, HashMap, VecDeque};

const AGAIN_COPIES: usize = 3;

/// A send's place: the schedule's rail, and its index among that rail's sends.
type Place = (usize, usize);

#[derive(Default)]
struct Port {
    sends: Vec<Send>,
    /// The first send not yet posted.
    next: usize,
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
    /// Each send by receiver and block. It is made at the first request.
    places: HashMap<(NodeId, u32), Place>,
    /// The peers that were told [`GONE`].
    disappointed: BTreeSet<NodeId>,
}

impl Sending {
    pub fn new(sends: Vec<Vec<Send>>, may_move: bool) -> Self {
        let ports = sends.into_iter().map(|sends| Port { sends, ..Port::default() }).collect();
        Self {
            ports,
            may_move,
            dead_at: HashMap::new(),
            places: HashMap::new(),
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
                let block = port.sends.get(port.next).map(|send| send.block);
                port.awaited = block.filter(|&block| !held.has(&held.blocks.range(block)));
            }
            let ready = self.ports.iter().enumerate().filter_map(|(home, port)| {
                let send = port.sends.get(port.next).filter(|_| port.awaited.is_none())?;
                let rail = self.rail_for(host, (home, port.next), send.dst);
                (host.outstanding(rail, false) < COMMAND_SLOTS).then_some((*send, home, rail))
            });
            let Some((send, home, rail)) = ready.min_by_key(|(send, ..)| send.step) else { return };
            let range = held.blocks.range(send.block);
            let tag = send.tag() + if rail.index() == home { 0 } else { MOVED + home as u8 };
            host.post(
                rail,
                Descriptor {
                    peer: send.dst,
                    command: send.command,
                    tag,
                    offset: range.start,
                    length: range.end - range.start,
                },
            );
            let place = (home, self.ports[home].next);
            self.ports[home].next += 1;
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

        let answer = if index >= port.next && has_given_up(port.sends[port.next].block) {
            self.disappointed.insert(peer);
            control(host, peer, GONE, range)
        } else if index >= port.next || request.command == OVERDUE && is_leaving() {
            control(host, peer, PENDING, range)
        } else if ports()
            .any(|(rail, port)| port.resent.iter().rev().take(unfinished(rail, true)).any(repeats))
        {
            return;
        } else {
            let send = &port.sends[index];
            Descriptor { command: send.command, tag: send.tag() + RESENT + home as u8, ..*request }
        };
        host.post_urgent(rail, answer);
        remember(&mut self.ports[rail.index()].resent, answer, host.outstanding(rail, true));
        self.post(host, held);
    }

    fn place_of(&mut self, peer: NodeId, block: u32) -> Option<Place> {
        if self.places.is_empty() {
            for (home, port) in self.ports.iter().enumerate() {
                for (index, send) in port.sends.iter().enumerate() {
                    let place = self.places.entry((send.dst, send.block)).or_insert((home, index));
                    if send.step < self.ports[place.0].sends[place.1].step {
                        *place = (home, index);
                    }
                }
            }
        }
        [peer, NodeId::ALL].iter().find_map(|&dst| self.places.get(&(dst, block)).copied())
    }
}

/// Appends `entry`, and keeps the newest `count`.
fn remember<T>(entries: &mut VecDeque<T>, entry: T, count: usize) {
    entries.push_back(entry);
    entries.drain(..entries.len().saturating_sub(count));
}
