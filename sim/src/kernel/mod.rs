//! Runs components on a graph of links. It knows neither what they are nor what they send.
//!
//! Every link joins a switch to an endpoint or a spine, and nothing crosses it in less than its
//! latency L. So the endpoints and the spines may run until they are L cycles ahead of the switches,
//! and then the switches until they are nearly L ahead of them. In such a window each component runs
//! alone, on any thread. One without work is left out, and when all are, time jumps.

mod set;
mod side;

pub(crate) use set::Set;
pub(crate) use side::{Arrival, COMPONENTS_PER_THREAD, Port, Ports, Side};

use railcast_hw::link::{End, Link};
use railcast_hw::{Config, Cycle, Width};
use std::ops::Range;

/// A longer lead would gain nothing, and would hold more of a trace in memory.
const MOST_LEAD: Cycle = 256;

/// How far one side runs ahead of the other: from 1 to the links' latency, and at `most` so far.
pub(crate) fn lead(config: &Config, most: Option<Cycle>) -> Cycle {
    most.unwrap_or(MOST_LEAD).clamp(1, config.link_latency)
}

/// Where a component stands after a window.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rest {
    /// The first cycle that it has not run.
    pub now: Cycle,
    /// The next cycle in which it must run if nothing arrives.
    pub wakes_at: Cycle,
    /// The next in which it has work that can bring the end closer.
    pub works_at: Cycle,
}

/// What stands at a vertex of the graph.
pub(crate) trait Component: Send {
    /// The width of its links.
    type Width: Width;

    /// Takes the edges of `cycles`. With `until_done`, an endpoint stops as soon as it is done.
    fn run(
        &mut self,
        ports: &mut Ports<Self::Width>,
        cycles: Range<Cycle>,
        until_done: bool,
    ) -> Rest;
}

/// A component with a share of the workload. The run ends when all are done.
pub(crate) trait Endpoint: Component {
    /// The first cycle in which it was done, once it has run that far.
    fn done_at(&self) -> Option<Cycle>;
    /// Whether it is sure not to be done within so many cycles from `now`.
    fn lasts(&self, now: Cycle, cycles: Cycle) -> bool;
}

/// What a window came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    /// Every endpoint is done.
    Done,
    /// Nothing has work, now or later.
    Quiet,
}

pub(crate) struct Kernel<E: Component, S: Component> {
    pub endpoints: Side<E>,
    /// They keep step with the endpoints.
    pub spines: Side<S>,
    /// They hold the links between windows.
    pub switches: Side<S>,
    /// Cycles of the windows in which anything had work.
    pub busy_cycles: Cycle,
    lead: Cycle,
    threads: usize,
    /// The first endpoint that is not done.
    straggler: usize,
}

impl<E: Endpoint, S: Component<Width = E::Width>> Kernel<E, S> {
    /// `links` has each link with its endpoint and its switch. The spines count on from the
    /// endpoints. A component's ports are numbered in this order.
    pub fn new(
        endpoints: Vec<E>,
        [switches, spines]: [Vec<S>; 2],
        links: impl Iterator<Item = (usize, usize, Link<E::Width>)>,
        lead: Cycle,
        threads: usize,
    ) -> Self {
        let (mut endpoints, mut spines) =
            (Side::new(endpoints, End::Node), Side::new(spines, End::Node));
        let mut switches = Side::new(switches, End::Switch);
        for (far, switch, link) in links {
            let near = switches.next_port(switch);
            let index = match far.checked_sub(endpoints.components.len()) {
                Some(spine) => spines.plug(spine, near, Link::default()),
                None => endpoints.plug(far, near, Link::default()),
            };
            switches.plug(switch, Port { component: far as u32, index }, link);
        }
        Self { endpoints, spines, switches, busy_cycles: 0, lead, threads, straggler: 0 }
    }

    /// The switches, and then the spines.
    pub fn all_switches(&self) -> impl Iterator<Item = &S> {
        self.switches.components.iter().chain(&self.spines.components)
    }

    /// The first cycle that the endpoints have not run.
    pub fn now(&self) -> Cycle {
        self.endpoints.now
    }

    /// Whether both sides have run the same cycles, so that the run may end here.
    pub fn is_level(&self) -> bool {
        self.endpoints.now == self.switches.now
    }

    /// The link at a switch's port.
    pub fn link(&self, port: Port) -> &Link<E::Width> {
        self.switches.link(port)
    }

    /// Runs one window. With `level`, it ends with both sides at the same cycle.
    pub fn advance(&mut self, level: bool) -> Status {
        if self.has_work() {
            self.jump();
        }
        let (start, end) = (self.now(), self.switches.now + self.lead);
        let finish = self.run_stragglers(end);
        let end = finish.unwrap_or(end);
        let mut was_busy = self.endpoints.wake(end) | self.spines.wake(end);
        let threads = self.threads.min(self.endpoints.listed() / COMPONENTS_PER_THREAD);
        self.endpoints.run_against(&mut self.switches, end, threads);
        self.spines.run_against(&mut self.switches, end, threads);

        // The switches run ahead only where the run is sure to last that long.
        let straggler = self.endpoints.components.get(self.straggler);
        let may_lead = !level && straggler.is_some_and(|straggler| straggler.lasts(end, self.lead));
        let switches_end = end + if may_lead { self.lead - 1 } else { 0 };
        if switches_end > self.switches.now {
            was_busy |= self.switches.wake(switches_end);
            self.switches.run(switches_end, threads);
            let endpoints = self.endpoints.components.len() as u32;
            self.switches.settle(|port| match port.component.checked_sub(endpoints) {
                Some(component) => self.spines.hear(Port { component, ..port }),
                None => self.endpoints.hear(port),
            });
        }

        self.busy_cycles += if was_busy { end - start } else { 0 };
        match finish {
            Some(_) => Status::Done,
            None if self.has_work() => Status::Running,
            None => Status::Quiet,
        }
    }

    fn has_work(&self) -> bool {
        self.endpoints.has_work() || self.switches.has_work() || self.spines.has_work()
    }

    /// Skips the cycles in which everything sleeps.
    fn jump(&mut self) {
        let wakes =
            [self.endpoints.next_wake(), self.switches.next_wake(), self.spines.next_wake()];
        let next = wakes.into_iter().flatten().min();
        self.endpoints.now = self.endpoints.now.max(next.unwrap_or(0));
        self.spines.now = self.endpoints.now;
        self.switches.now = self.switches.now.max(self.endpoints.now);
    }

    /// Runs unfinished endpoints towards `end`, until one stays so. If none does, returns the cycle
    /// at which the run ends, before anything has run past it.
    fn run_stragglers(&mut self, end: Cycle) -> Option<Cycle> {
        while let Some(endpoint) = self.endpoints.components.get(self.straggler) {
            if endpoint.lasts(self.now(), end - self.now()) {
                return None;
            }
            if endpoint.done_at().is_none() {
                self.endpoints.run_until_done(self.straggler, end, &mut self.switches);
                self.endpoints.components[self.straggler].done_at()?;
            }
            self.straggler += 1;
        }
        self.endpoints.components.iter().filter_map(Endpoint::done_at).max()
    }
}
