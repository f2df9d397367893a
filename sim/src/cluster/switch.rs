//! A crossbar as a component of the kernel.

use super::{Breach, Order, Slot, Tap};
use crate::fast;
use crate::kernel::{Component, Ports, Rest};
use railcast_hw::crossbar::{Crossbar, CrossbarIn, PortCounters};
use railcast_hw::link::{LineIn, LineOut};
use railcast_hw::{Cycle, Module, NEVER, Site, Width};
use std::ops::Range;

/// A crossbar is the only module of its switch.
pub(crate) const CROSSBAR: Site = Site { adapter: None, name: "crossbar" };

pub(crate) struct Switch<W: Width> {
    pub crossbar: Slot<Crossbar<W>>,
    pub tap: Option<Box<Tap>>,
    /// When a foreign crossbar first drove too many lines, or too few.
    miscounted: Option<Cycle>,
    order: Order,
    /// While it runs in the fast order.
    fast: Option<fast::crossbar::Order<W>>,
    inputs: Vec<LineIn<W>>,
    /// Of a foreign crossbar, what each port's line shows, and the beats that its input holds.
    seen: Vec<(PortCounters, u32)>,
}

impl<W: Width> Switch<W> {
    pub fn new(crossbar: Slot<Crossbar<W>>, order: Order) -> Self {
        Self {
            crossbar,
            tap: None,
            miscounted: None,
            order,
            fast: None,
            inputs: Vec::new(),
            seen: Vec::new(),
        }
    }

    pub fn breach(&self) -> Option<Breach> {
        let miscounted =
            self.miscounted.map(|cycle| (cycle, "does not drive one line for each port"));
        let (cycle, what) = self.crossbar.failure().or(miscounted)?;
        Some((cycle, CROSSBAR, what.to_owned()))
    }

    /// Each port's counters. Of a foreign crossbar, only `frames` and `high_water` can be seen.
    pub fn counters(&self) -> Vec<PortCounters> {
        match self.crossbar.stock() {
            Some(crossbar) => crossbar.counters().collect(),
            None => self.seen.iter().map(|seen| seen.0).collect(),
        }
    }

    /// One edge in the plain order, under the tap's eyes. Returns whether it had anything to do.
    fn step(&mut self, ports: &mut Ports<W>, now: Cycle) -> bool {
        self.inputs.clear();
        self.inputs.extend(ports.links.iter_mut().map(|link| link.take(ports.end, now)));
        let inputs = CrossbarIn { fields: &self.inputs };
        if let Some(tap) = self.tap.as_mut().filter(|tap| tap.samples(now..now + 1)) {
            tap.take(now, |tap| tap.watch(&self.crossbar, &inputs));
        }
        if self.crossbar.stock().is_none() {
            self.seen.resize(self.inputs.len(), Default::default());
            if self.crossbar.outputs().lines().count() != self.inputs.len() {
                self.miscounted.get_or_insert(now);
            }
        }
        let mut is_active = self.inputs.iter().any(|line| *line != LineIn::NONE)
            || self.tap.is_some() && self.crossbar.wake_at().is_some_and(|at| at <= now);
        for (port, (line, input)) in self.crossbar.outputs().lines().zip(&self.inputs).enumerate() {
            if line != LineOut::default() {
                ports.links[port].send(ports.end, now, line);
                ports.driven.add(port);
                is_active = true;
            }
            if let Some((counters, held)) = self.seen.get_mut(port) {
                *held = held.saturating_sub(line.line_rx_credit.into());
                counters.high_water = counters.high_water.max(*held);
                counters.frames += u64::from(line.line_tx.last());
                *held += u32::from(input.line_rx.valid());
            }
        }
        match &mut self.crossbar {
            Slot::Stock(crossbar) => crossbar.clock_in(now, inputs, self.order.turn()),
            foreign => foreign.clock(now, inputs),
        }
        is_active
    }
}

impl<W: Width> Component for Switch<W> {
    type Width = W;

    fn run(&mut self, ports: &mut Ports<W>, cycles: Range<Cycle>, _: bool) -> Rest {
        let now = cycles.end;
        let is_watched = self.tap.as_ref().is_some_and(|tap| tap.samples(cycles.clone()));
        let (works_at, stays_awake) = match &mut self.crossbar {
            Slot::Stock(crossbar) if self.order == Order::Fast && !is_watched => {
                let order = self
                    .fast
                    .get_or_insert_with(|| fast::crossbar::Order::new(crossbar, cycles.start));
                (order.run(crossbar, ports, cycles), false)
            }
            _ => {
                self.fast = None;
                // It sleeps only once the tap has seen a cycle in which nothing happens.
                let was_active = cycles.fold(false, |_, now| self.step(ports, now));
                self.inputs.fill(LineIn::NONE);
                let reacts = self.crossbar.reacts_to(&CrossbarIn { fields: &self.inputs });
                let works_at = if reacts { now } else { self.crossbar.wake_at().unwrap_or(NEVER) };
                (works_at, was_active || self.order != Order::Fast)
            }
        };
        let first_sample = self.tap.as_ref().map_or(NEVER, |tap| tap.first_sample(now));
        Rest { now, wakes_at: if stays_awake { now } else { works_at.min(first_sample) }, works_at }
    }
}
