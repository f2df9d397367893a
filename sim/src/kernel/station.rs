//! Runs one node through a window, and lets it sleep.

use super::journal::Journal;
use super::tap::Tap;
use railcast_hw::link::{End, LineIn, Link, Wire};
use railcast_hw::node::{Node, NodeIn};
use railcast_hw::signal::Rails;
use railcast_hw::{Cycle, MAX_RAILS, NEVER, Rail};
use std::ops::Range;

pub(crate) struct Station {
    pub node: Node,
    pub journal: Journal,
    pub tap: Option<Box<Tap>>,
    /// The first cycle that it has not run.
    now: Cycle,
    /// The next cycle in which it must be clocked, and the next with work of the broadcast.
    pub(super) wakes_at: Cycle,
    pub(super) works_at: Cycle,
    /// A watched node takes one more edge before it sleeps, so that its idle inputs are sampled.
    has_lingered: bool,
}

/// What is the same for all stations in a window.
#[derive(Clone, Debug)]
pub(super) struct Window {
    pub cycles: Range<Cycle>,
    pub sleep: bool,
    /// Stop as soon as the node has the whole message.
    pub until_done: bool,
    /// So many nodes run that each has left the host's cache.
    pub is_cold: bool,
}

impl Station {
    pub fn new(node: Node, journal: Journal) -> Self {
        Self { node, journal, tap: None, now: 0, wakes_at: 0, works_at: 0, has_lingered: false }
    }

    /// Runs what is left of `window`. `links` are its own, by rail.
    pub(super) fn run(&mut self, links: &mut [&mut Link], window: &Window) {
        let (mut now, end) = (self.now.max(window.cycles.start), window.cycles.end);
        while now < end && !(window.until_done && self.journal.lacking == 0) {
            let quiet_from = quiet_from(links);
            if window.sleep && now >= quiet_from && now < self.wakes_at {
                now = self.wakes_at.min(end);
                continue;
            }
            let (links_down, next_death) = status(links, now);
            let stop = end.min(next_death);
            let is_awake = if self.tap.is_none() && window.sleep {
                self.sprint(links, &mut now, stop, quiet_from, links_down, window.until_done)
            } else {
                self.step(links, &mut now, links_down, window.sleep)
            };
            if is_awake || now < quiet_from {
                (self.wakes_at, self.works_at, self.has_lingered) = (now, now, false);
            } else {
                self.doze(now, links_down, next_death);
            }
        }
        self.now = now;
    }

    /// The hot loop: edges until `stop`, or until the adapters rest and nothing is on its way.
    /// Returns whether they are awake.
    #[inline(never)]
    fn sprint(
        &mut self,
        links: &mut [&mut Link],
        now: &mut Cycle,
        stop: Cycle,
        quiet_from: Cycle,
        links_down: Rails,
        until_done: bool,
    ) -> bool {
        let (mut cycle, goal) = (*now, if until_done { 0 } else { u64::MAX });
        loop {
            let is_awake =
                self.node.edge::<true>(cycle..stop, links, links_down, &mut self.journal);
            cycle += 1;
            if cycle == stop || self.journal.lacking == goal || !is_awake && cycle >= quiet_from {
                *now = cycle;
                return is_awake;
            }
        }
    }

    /// One edge, under the tap's eyes.
    fn step(
        &mut self,
        links: &mut [&mut Link],
        now: &mut Cycle,
        links_down: Rails,
        sleep: bool,
    ) -> bool {
        let cycle = *now;
        if let Some(tap) = &mut self.tap {
            let mut lines = [LineIn::default(); MAX_RAILS];
            for ((line, link), rail) in lines.iter_mut().zip(&*links).zip(Rail::first(MAX_RAILS)) {
                *line = link.peek(End::Node, cycle);
                tap.capture(cycle, rail, line.line_rx);
            }
            if tap.samples(cycle..cycle + 1) {
                tap.begin(cycle);
                self.node.probe(NodeIn { links_down, fields: &lines[..links.len()] }, &mut **tap);
            }
        }
        if sleep {
            return self.sprint(links, now, cycle + 1, 0, links_down, false);
        }
        *now += 1;
        self.node.edge::<false>(cycle..cycle + 1, links, links_down, &mut self.journal)
    }

    /// Works out when a node whose adapters rest must be clocked again.
    fn doze(&mut self, now: Cycle, links_down: Rails, next_death: Cycle) {
        self.works_at = self.node.work_at(links_down).unwrap_or(NEVER);
        self.wakes_at = self.works_at.min(next_death).min(self.node.chores_at().unwrap_or(NEVER));
        if let Some(tap) = self.tap.as_ref().filter(|tap| !tap.watches.is_empty()) {
            self.has_lingered = self.wakes_at > now && !self.has_lingered;
            let first_sample =
                Some(tap.recorded.start).filter(|&cycle| cycle >= now).unwrap_or(NEVER);
            self.wakes_at = if self.has_lingered { now } else { self.wakes_at.min(first_sample) };
        }
    }
}

/// The first cycle from which nothing that is on its way arrives at the node.
pub(super) fn quiet_from(links: &[&mut Link]) -> Cycle {
    links.iter().map(|link| link.idle_from(End::Node)).max().unwrap_or(0)
}

/// The links that are dead in cycle `now`, and when the next one dies.
fn status(links: &[&mut Link], now: Cycle) -> (Rails, Cycle) {
    links.iter().enumerate().fold((Rails(0), NEVER), |(down, next), (rail, link)| {
        match link.dies_at() {
            at if at <= now => (Rails(down.0 | 1 << rail), next),
            at => (down, next.min(at)),
        }
    })
}
