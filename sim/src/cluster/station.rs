//! A node as a component of the kernel.

use super::contract::{self, Contract};
use super::{Breach, Order, Replacements, Tap};
use crate::fast;
use crate::journal::Journal;
use crate::kernel::{Component, Endpoint, Ports, Rest};
use arrayvec::ArrayVec;
use railcast_hw::link::{End, LineIn, Link};
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::{Node, NodeIn};
use railcast_hw::primitives::Mark;
use railcast_hw::signal::Rails;
use railcast_hw::{
    Completions, Config, Cycle, MAX_RAILS, Module, NEVER, NodeId, Probe, Stock, Width,
};
use std::ops::Range;

/// A node of stock modules, or one with foreign modules among them.
#[allow(clippy::large_enum_variant, reason = "nearly all nodes are stock")]
pub(crate) enum Hardware<W: Width> {
    Stock(Node<W>),
    Mixed(Box<Node<W, Replacements>>),
}

/// Does the same to either kind of node.
macro_rules! either {
    ($hardware:expr, |$node:ident| $action:expr) => {
        match $hardware {
            Hardware::Stock($node) => $action,
            Hardware::Mixed($node) => $action,
        }
    };
}

impl<W: Width> Hardware<W> {
    pub fn new(
        config: &Config,
        id: NodeId,
        cpu: Cpu,
        memory: Memory<W>,
        parts: Option<&Replacements>,
    ) -> Self {
        match parts {
            Some(parts) => Self::Mixed(Box::new(Node::of(parts, config, id, cpu, memory))),
            None => Self::Stock(Node::of(&Stock, config, id, cpu, memory)),
        }
    }

    pub fn cpu(&self) -> &Cpu {
        match self {
            Self::Stock(node) => &node.core.cpu,
            Self::Mixed(node) => node.core.cpu.stock().expect("no CPU is replaced"),
        }
    }

    /// How full the queues of the adapter on `rail` have been.
    pub fn marks(&self, rail: usize) -> Vec<Mark> {
        either!(self, |node| node.adapters[rail].marks())
    }

    pub fn probe(&self, inputs: NodeIn<W>, probe: &mut impl Probe) {
        either!(self, |node| node.probe(inputs, probe))
    }
}

pub(crate) struct Station<W: Width> {
    pub node: Hardware<W>,
    pub journal: Journal,
    /// The records in that, as of its last window.
    pub records: usize,
    pub tap: Option<Box<Tap>>,
    /// Keeps watch on the foreign modules. The node stops where one breaks it.
    contract: Contract,
    order: Order,
    rest: Rest,
    /// A watched node takes one more edge before it sleeps, so that its idle inputs are sampled.
    has_lingered: bool,
    /// Its CPU takes so long to hear of a frame, or of a command, and a frame has so many bytes.
    action_time: Cycle,
    by_command: bool,
    frame_bytes: u64,
}

impl<W: Width> Station<W> {
    pub fn new(config: &Config, node: Hardware<W>, journal: Journal, order: Order) -> Self {
        let (frame_bytes, action_time) = (config.max_data().into(), config.action_time);
        let by_command = config.completions == Completions::Command;
        Self {
            node,
            journal,
            records: 0,
            tap: None,
            contract: Contract::new(config),
            order,
            rest: Rest::default(),
            has_lingered: false,
            by_command,
            frame_bytes,
            action_time,
        }
    }

    /// See [`Module::finish`].
    pub fn finish_modules(&self, end: Cycle) {
        self.node.probe(NodeIn::idle(Rails(0)), &mut contract::Finish(end));
    }

    pub fn breach(&self) -> Option<Breach> {
        let mut failures = contract::FirstFailure(None);
        self.node.probe(NodeIn::idle(Rails(0)), &mut failures);
        failures.0.into_iter().chain(self.contract.breach.clone()).min_by_key(|breach| breach.0)
    }

    /// Lets the journal see what shows in the cycle at which the run ends.
    pub fn finish(&mut self, end: Cycle) {
        either!(&self.node, |node| self.journal.watch(end, node));
    }

    /// One edge in the plain order, under the tap's eyes.
    fn step(&mut self, links: &mut [Box<Link<W>>], links_down: Rails, now: Cycle) {
        let lines: ArrayVec<_, MAX_RAILS> =
            links.iter_mut().map(|link| link.take(End::Node, now)).collect();
        let inputs = NodeIn { links_down, fields: &lines };
        self.has_lingered &= lines.iter().all(|line| *line == LineIn::NONE);
        if let Some(tap) = self.tap.as_mut().filter(|tap| tap.samples(now..now + 1)) {
            tap.take(now, |tap| self.node.probe(inputs, tap));
        }
        if matches!(&self.node, Hardware::Mixed(node) if !self.contract.holds(now, node)) {
            return;
        }
        either!(&mut self.node, |node| {
            links
                .iter_mut()
                .zip(node.outputs().lines())
                .for_each(|(link, line)| link.send(End::Node, now, line));
            self.journal.watch(now, node);
            node.clock_in(now, inputs, self.order.turn());
        });
        self.journal.watch_cpu(now, self.node.cpu());
    }

    /// Works out when a node to which nothing is on its way must be clocked again.
    fn plan_rest(&mut self, now: Cycle, links_down: Rails, next_death: Cycle) {
        let idle = NodeIn::idle(links_down);
        let works_at = match &self.node {
            Hardware::Stock(node) => node.work_at(idle),
            Hardware::Mixed(node) if node.reacts_to(&idle) => Some(now),
            Hardware::Mixed(node) => node.wake_at(),
        };
        let works_at = works_at.unwrap_or(NEVER);
        let mut wakes_at = now;
        if works_at > now && self.order == Order::Fast {
            wakes_at = either!(&self.node, |node| node.wake_at()).unwrap_or(NEVER).min(next_death);
        }
        if let Some(tap) = &self.tap {
            self.has_lingered = wakes_at > now && !self.has_lingered && tap.samples(now..now + 1);
            wakes_at = if self.has_lingered { now } else { wakes_at.min(tap.first_sample(now)) };
        }
        if wakes_at > now {
            either!(&self.node, |node| self.journal.watch(now, node));
        }
        self.rest = Rest { now, wakes_at, works_at };
    }
}

impl<W: Width> Component for Station<W> {
    type Width = W;

    fn run(&mut self, ports: &mut Ports<W>, cycles: Range<Cycle>, until_done: bool) -> Rest {
        let (links, mut now) = (&mut ports.links[..], cycles.start);
        let until_done = until_done && !self.lasts(now, cycles.end - now);
        // A link is driven if it has something new on its way. A dead one answers with a credit.
        let latest = |link: &Link<W>| [End::Node, End::Switch].map(|end| link.idle_from(end));
        let before: ArrayVec<_, MAX_RAILS> = links.iter().map(|link| latest(link)).collect();
        while now < cycles.end && !(until_done && self.journal.lacking == 0) {
            if now < self.rest.wakes_at && is_quiet(links, now) {
                now = self.rest.wakes_at.min(cycles.end);
                continue;
            }
            let (links_down, next_death) = deaths(links, now);
            let next = now..cycles.end.min(next_death);
            let is_watched = self.tap.as_ref().is_some_and(|tap| tap.samples(next.clone()));
            now = match &mut self.node {
                Hardware::Stock(node) if self.order == Order::Fast && !is_watched => {
                    fast::node::run(node, &mut self.journal, links, links_down, next, until_done)
                }
                _ => {
                    self.step(links, links_down, now);
                    now + 1
                }
            };
            if is_quiet(links, now) {
                self.plan_rest(now, links_down, next_death);
            } else {
                (self.rest, self.has_lingered) =
                    (Rest { now, wakes_at: now, works_at: now }, false);
            }
        }
        for (port, (link, before)) in links.iter().zip(before).enumerate() {
            if latest(link) != before {
                ports.driven.add(port);
            }
        }
        self.records = self.journal.records();
        Rest { now, ..self.rest }
    }
}

impl<W: Width> Endpoint for Station<W> {
    fn done_at(&self) -> Option<Cycle> {
        self.journal.done_at()
    }

    fn lasts(&self, _: Cycle, cycles: Cycle) -> bool {
        if !self.by_command {
            return self.journal.lacking > (cycles / self.action_time + 1) * self.frame_bytes;
        }
        // Each adapter may finish a frame, and store a word in each cycle.
        let stored = self.frame_bytes + (cycles + 1) * W::WORD_BYTES;
        self.journal.unstored() > self.journal.ports.len() as u64 * stored
    }
}

/// Whether nothing that is on its way arrives from cycle `now` on.
fn is_quiet<W: Width>(links: &[Box<Link<W>>], now: Cycle) -> bool {
    links.iter().all(|link| link.idle_from(End::Node) <= now)
}

/// The links that are dead in cycle `now`, and when the next one dies.
fn deaths<W: Width>(links: &[Box<Link<W>>], now: Cycle) -> (Rails, Cycle) {
    links.iter().enumerate().fold((Rails(0), NEVER), |(down, next), (rail, link)| {
        match link.dies_at() {
            at if at <= now => (Rails(down.0 | 1 << rail), next),
            at => (down, next.min(at)),
        }
    })
}
