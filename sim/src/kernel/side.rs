//! The components on one side of the graph, their ports, and which of them are awake.

use super::{Component, Rest, Set};
use railcast_hw::link::{End, LineIn, Link};
use railcast_hw::{Cycle, NEVER, Width};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A window with fewer awake endpoints than this for each thread is not worth sharing out.
pub(crate) const COMPONENTS_PER_THREAD: usize = 6;

/// Threads take this many components at a time, where there are enough.
const BATCH: usize = 16;

/// One port of one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    pub component: u32,
    pub index: u32,
}

/// What arrived at one of a component's ports, by its index.
pub(crate) type Arrival<W> = (usize, Cycle, LineIn<W>);

/// What a component has of the graph while it runs.
pub(crate) struct Ports<W: Width> {
    /// Boxed, so that they change hands cheaply.
    #[allow(clippy::vec_box)]
    pub links: Vec<Box<Link<W>>>,
    /// Its end of them.
    pub end: End,
    /// The ports at which something may arrive. Nothing arrives at the others.
    pub live: Set,
    /// It adds the ports on which it may have sent something.
    pub driven: Set,
    /// All that has arrived, if anybody listens.
    pub log: Option<Vec<Arrival<W>>>,
    rest: Rest,
    /// Its newest entry among the alarms, and whether it counts as having work.
    alarm: Cycle,
    has_work: bool,
}

impl<W: Width> Ports<W> {
    /// Runs `component` over those of `cycles` that it has not run.
    fn run(
        &mut self,
        component: &mut impl Component<Width = W>,
        cycles: Range<Cycle>,
        until_done: bool,
    ) {
        let (end, cycles) = (self.end, cycles.start.max(self.rest.now)..cycles.end);
        if cycles.is_empty() {
            return;
        }
        if let Some(log) = &mut self.log {
            for port in self.live.iter() {
                let lines =
                    cycles.clone().map(|cycle| (port, cycle, self.links[port].peek(end, cycle)));
                log.extend(lines.filter(|line| line.2 != LineIn::NONE));
            }
        }
        self.rest = component.run(self, cycles, until_done);
        let Self { links, live, driven, rest, log, .. } = self;
        log.iter_mut().for_each(|log| log.retain(|line| line.1 < rest.now));
        // A dead link answers a beat with a credit.
        live.add_all(driven);
        live.retain(|port| links[port].idle_from(end) > rest.now);
        if !live.is_empty() {
            (rest.wakes_at, rest.works_at) = (rest.now, rest.now);
        }
    }
}

pub(crate) struct Side<C: Component> {
    pub components: Vec<C>,
    pub ports: Vec<Ports<C::Width>>,
    /// The first cycle that it has not run.
    pub(super) now: Cycle,
    /// By component and port, the far end of the link.
    peers: Vec<Vec<Port>>,
    awake: Set,
    /// Those that run in the present window.
    listed: Vec<usize>,
    alarms: BinaryHeap<Reverse<(Cycle, usize)>>,
    /// How many have work, now or later.
    working: usize,
}

impl<C: Component> Side<C> {
    pub(super) fn new(components: Vec<C>, end: End) -> Self {
        let count = components.len();
        let ports = |_| Ports {
            links: Vec::new(),
            end,
            live: Set::default(),
            driven: Set::default(),
            log: None,
            rest: Rest::default(),
            alarm: NEVER,
            has_work: true,
        };
        let mut awake = Set::default();
        (0..count).for_each(|component| awake.add(component));
        Self {
            components,
            ports: (0..count).map(ports).collect(),
            now: 0,
            peers: vec![Vec::new(); count],
            awake,
            listed: Vec::new(),
            alarms: BinaryHeap::new(),
            working: count,
        }
    }

    pub(super) fn next_port(&self, component: usize) -> Port {
        Port { component: component as u32, index: self.peers[component].len() as u32 }
    }

    /// Gives `component` another port, and returns its index.
    pub(super) fn plug(&mut self, component: usize, peer: Port, link: Link<C::Width>) -> u32 {
        self.peers[component].push(peer);
        self.ports[component].links.push(Box::new(link));
        self.peers[component].len() as u32 - 1
    }

    pub(super) fn link(&self, port: Port) -> &Link<C::Width> {
        &self.ports[port.component as usize].links[port.index as usize]
    }

    /// Empties the logs of those that last ran. Each arrival comes with its component.
    pub fn drain_logs(&mut self) -> impl Iterator<Item = (usize, Arrival<C::Width>)> {
        let (mut ports, mut next) = (self.ports.iter_mut(), 0);
        let logs = self.listed.iter().filter_map(move |&component| {
            let skipped = component - std::mem::replace(&mut next, component + 1);
            Some((component, ports.nth(skipped)?.log.as_mut()?))
        });
        logs.flat_map(|(component, log)| log.drain(..).map(move |arrival| (component, arrival)))
    }

    pub(super) fn has_work(&self) -> bool {
        self.working != 0
    }

    pub(super) fn listed(&self) -> usize {
        self.listed.len()
    }

    /// No component must run before this cycle.
    pub(super) fn next_wake(&self) -> Option<Cycle> {
        if self.awake.is_empty() { self.alarms.peek().map(|alarm| alarm.0.0) } else { Some(0) }
    }

    /// Lists the components that must run before `end`. Returns whether any has work by then,
    /// or has just run until then and has more.
    pub(super) fn wake(&mut self, end: Cycle) -> bool {
        while let Some(&Reverse((at, component))) =
            self.alarms.peek().filter(|alarm| alarm.0.0 < end)
        {
            self.alarms.pop();
            if self.ports[component].alarm == at {
                self.ports[component].alarm = NEVER;
                self.awake.add(component);
            }
        }
        self.listed.clear();
        self.listed.extend(self.awake.iter());
        self.listed.iter().any(|&component| self.ports[component].rest.works_at <= end)
    }

    /// Runs the listed components until `end`, with links that they borrow from the `other` side.
    pub(super) fn run_against<D: Component<Width = C::Width>>(
        &mut self,
        other: &mut Side<D>,
        end: Cycle,
        threads: usize,
    ) {
        let mut swap = |own: &mut Self| {
            for &component in &own.listed {
                swap_links(&mut own.ports[component], &own.peers[component], &mut other.ports);
            }
        };
        swap(self);
        self.run(end, threads);
        swap(self);
        self.settle(|port| other.hear(port));
    }

    /// Runs one component alone, with borrowed links.
    pub(super) fn run_until_done<D: Component<Width = C::Width>>(
        &mut self,
        component: usize,
        end: Cycle,
        other: &mut Side<D>,
    ) {
        let (ports, peers) = (&mut self.ports[component], &self.peers[component]);
        swap_links(ports, peers, &mut other.ports);
        ports.run(&mut self.components[component], self.now..end, true);
        swap_links(ports, peers, &mut other.ports);
        self.awake.add(component);
    }

    /// Runs the listed components until `end`.
    pub(super) fn run(&mut self, end: Cycle, threads: usize) {
        let count = self.listed.len();
        let shares =
            if threads > 1 { threads * (count / threads / BATCH).clamp(2, BATCH) } else { 1 };
        let share = Share {
            first: 0,
            components: &mut self.components,
            ports: &mut self.ports,
            listed: &self.listed,
        };
        share.run(&(self.now..end), count.div_ceil(shares));
        self.now = end;
    }

    /// Wakes a component, since something is on its way to its `port`.
    #[inline]
    pub(super) fn hear(&mut self, Port { component, index }: Port) {
        let ports = &mut self.ports[component as usize];
        ports.live.add(index as usize);
        ports.rest.works_at = 0;
        self.working += usize::from(!std::mem::replace(&mut ports.has_work, true));
        self.awake.add(component as usize);
    }

    /// Lets the listed components sleep if they can, and names the ports that they have `sent_to`.
    pub(super) fn settle(&mut self, mut sent_to: impl FnMut(Port)) {
        for &component in &self.listed {
            let ports = &mut self.ports[component];
            ports.driven.iter().for_each(|port| sent_to(self.peers[component][port]));
            ports.driven.clear();

            let Rest { wakes_at, works_at, .. } = ports.rest;
            self.working += usize::from(works_at != NEVER);
            self.working -= usize::from(std::mem::replace(&mut ports.has_work, works_at != NEVER));
            if wakes_at > self.now {
                self.awake.remove(component);
                if std::mem::replace(&mut ports.alarm, wakes_at) != wakes_at && wakes_at != NEVER {
                    self.alarms.push(Reverse((wakes_at, component)));
                }
            }
        }
    }
}

fn swap_links<W: Width>(ours: &mut Ports<W>, peers: &[Port], theirs: &mut [Ports<W>]) {
    for (link, peer) in ours.links.iter_mut().zip(peers) {
        std::mem::swap(link, &mut theirs[peer.component as usize].links[peer.index as usize]);
    }
}

/// A run of components from `first` on, and those of them that are listed.
struct Share<'a, C: Component> {
    first: usize,
    components: &'a mut [C],
    ports: &'a mut [Ports<C::Width>],
    listed: &'a [usize],
}

impl<C: Component> Share<'_, C> {
    /// Halves itself over the threads, down to `most` listed components.
    fn run(self, cycles: &Range<Cycle>, most: usize) {
        let Self { first, components, ports, listed } = self;
        if listed.len() <= most {
            for index in listed.iter().map(|component| component - first) {
                ports[index].run(&mut components[index], cycles.clone(), false);
            }
            return;
        }
        let (low, high) = listed.split_at(listed.len() / 2);
        let (components, high_components) = components.split_at_mut(high[0] - first);
        let (ports, high_ports) = ports.split_at_mut(high[0] - first);
        let low = Share { first, components, ports, listed: low };
        let high =
            Share { first: high[0], components: high_components, ports: high_ports, listed: high };
        rayon::join(|| low.run(cycles, most), || high.run(cycles, most));
    }
}
