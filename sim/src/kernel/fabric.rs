//! Runs one rail's crossbar through a window.

use super::set::Set;
use super::tap::Tap;
use railcast_hw::crossbar::{Crossbar, CrossbarIn};
use railcast_hw::link::{End, LineIn, Link, Wire};
use railcast_hw::{Cycle, Module, NEVER};
use std::ops::Range;

/// A crossbar and its links.
pub(crate) struct Fabric {
    pub crossbar: Crossbar,
    /// By node.
    pub links: Vec<Link>,
    pub tap: Option<Box<Tap>>,
    /// The ports on which it drove something in the last window.
    pub(super) drove: Set,
    /// The ports on whose links something may still be on its way to it.
    live: Set,
    arriving: Vec<u16>,
    inputs: Vec<LineIn>,
    /// The last sample was of an idle cycle.
    is_settled: bool,
}

impl Fabric {
    pub fn new(crossbar: Crossbar, links: Vec<Link>) -> Self {
        let ports = links.len();
        let (drove, live) = (Set::new(ports), Set::new(ports));
        Self {
            crossbar,
            links,
            tap: None,
            drove,
            live,
            arriving: Vec::new(),
            inputs: Vec::new(),
            is_settled: true,
        }
    }

    /// Takes the edges of `cycles`. Only the nodes in `ran` can have sent anything new.
    pub(super) fn run(&mut self, cycles: Range<Cycle>, ran: &Set, sleep: bool) {
        self.live.add_all(ran);
        self.drove.clear();
        // Sampling starts a cycle early, because a window leaves the output registers behind.
        if !sleep || self.tap.as_ref().is_some_and(|tap| tap.samples(cycles.start..cycles.end + 1))
        {
            cycles.clone().for_each(|cycle| self.step(cycle));
        } else {
            self.arriving.clear();
            let is_arriving =
                |&port: &usize| self.links[port].idle_from(End::Switch) > cycles.start;
            self.arriving.extend(self.live.iter().filter(is_arriving).map(|port| port as u16));
            self.crossbar
                .run(cycles.clone(), &mut self.links, &self.arriving, |port| self.drove.add(port));
            self.is_settled = true;
        }
        // A dead link answers a beat with a credit.
        self.live.add_all(&self.drove);
        self.live.retain(|port| self.links[port].idle_from(End::Switch) > cycles.end);
    }

    /// One edge with every port, under the tap's eyes.
    fn step(&mut self, cycle: Cycle) {
        self.inputs.clear();
        self.inputs.extend(self.links.iter_mut().map(|link| link.take(End::Switch, cycle)));
        let inputs = CrossbarIn { fields: &self.inputs };
        if let Some(tap) = &mut self.tap {
            tap.begin(cycle);
            tap.watch(&self.crossbar, &inputs);
        }
        self.is_settled = self.inputs.iter().all(|line| *line == LineIn::default())
            && self.crossbar.wake_at().is_none_or(|at| at > cycle);
        self.crossbar.clock(cycle, inputs);
        for (port, line) in self
            .crossbar
            .outputs()
            .lines()
            .enumerate()
            .filter(|(_, line)| *line != Default::default())
        {
            self.links[port].send(End::Switch, cycle + 1, line);
            self.drove.add(port);
        }
    }

    /// The next cycle in which it has work.
    pub(super) fn works_at(&self) -> Cycle {
        if self.is_settled && self.live.is_empty() {
            self.crossbar.work_at().unwrap_or(NEVER)
        } else {
            0
        }
    }
}
