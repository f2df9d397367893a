//! A crossbar as a component of the kernel.

use super::{Breach, Order, Replacements, Slot, Tap};
use crate::fast;
use crate::kernel::{Component, Ports, Rest};
use railcast_hw::crossbar::{Crossbar, CrossbarIn, PortCounters};
use railcast_hw::link::{LineIn, LineOut, LineTime};
use railcast_hw::{Config, Cycle, Fabric, Module, NEVER, Parts, Position, Site, SwitchId, Width};
use std::ops::Range;
use std::sync::Arc;

/// A crossbar is the only module of its switch. A leaf has more straps, and so a name of its own.
pub(crate) fn site_of(switch: SwitchId) -> Site {
    let is_leaf = matches!(switch.position, Position::Leaf(_));
    Site { adapter: None, name: if is_leaf { "leaf" } else { "crossbar" } }
}

/// What the line at one port of a foreign crossbar shows.
#[derive(Clone, Copy, Default)]
struct Seen {
    counters: PortCounters,
    /// The beats that its input holds.
    held: u32,
    /// The bytes of the frame that it is sending, and the time of those before.
    sending: u32,
    busy: LineTime,
}

pub(crate) struct Switch<W: Width> {
    pub id: SwitchId,
    pub crossbar: Slot<Crossbar<W>>,
    pub tap: Option<Box<Tap>>,
    /// When a foreign crossbar first drove too many lines, or too few.
    miscounted: Option<Cycle>,
    order: Order,
    /// While it runs in the fast order.
    fast: Option<fast::crossbar::Order<W>>,
    inputs: Vec<LineIn<W>>,
    seen: Vec<Seen>,
    stretch: u32,
    fabric: Arc<Fabric>,
}

impl<W: Width> Switch<W> {
    /// `parts` may have a foreign module for it.
    pub fn new(config: &Config, id: SwitchId, parts: Option<&Replacements>, order: Order) -> Self {
        let stock = Crossbar::at(config, id);
        Self {
            id,
            crossbar: match parts {
                Some(parts) => parts.fit(site_of(id), stock),
                None => Slot::Stock(stock),
            },
            stretch: config.stretch_of(id),
            fabric: config.fabric(),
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
        Some((cycle, site_of(self.id), what.to_owned()))
    }

    /// Each port's counters. Of a foreign crossbar, only `frames` and `high_water` can be seen.
    pub fn counters(&self) -> Vec<PortCounters> {
        match self.crossbar.stock() {
            Some(crossbar) => crossbar.counters().collect(),
            None => self.seen.iter().map(|seen| seen.counters).collect(),
        }
    }

    /// The share of the cycles before `end` that each output has spent on frames and their gaps.
    pub fn uses(&self, end: Cycle) -> Vec<f64> {
        let share = |busy: LineTime| (busy.0 as f64 / LineTime::of(end.max(1)).0 as f64).min(1.0);
        match self.crossbar.stock() {
            Some(crossbar) => crossbar.outputs.iter().map(|port| share(port.busy(end))).collect(),
            None => self.seen.iter().map(|seen| share(seen.busy)).collect(),
        }
    }

    /// One edge in the plain order, under the tap's eyes. Returns whether it had anything to do.
    fn step(&mut self, ports: &mut Ports<W>, now: Cycle) -> bool {
        self.inputs.clear();
        self.inputs.extend(ports.links.iter_mut().map(|link| link.take(ports.end, now)));
        let inputs = CrossbarIn { fields: &self.inputs };
        self.crossbar.update_straps(now);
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
            if let Some(Seen { counters, held, sending, busy }) = self.seen.get_mut(port) {
                *held = held.saturating_sub(line.line_rx_credit.into());
                counters.high_water = counters.high_water.max(*held);
                *sending += if line.line_tx.valid() { line.line_tx.size() } else { 0 };
                if line.line_tx.last() {
                    counters.frames += 1;
                    *busy = busy.after::<W>(std::mem::take(sending), self.stretch);
                }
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
        let first_sample = self.tap.as_ref().map_or(NEVER, |tap| {
            tap.first_sample(now).min(self.fabric.next_reroute(self.id.rail, now))
        });
        Rest { now, wakes_at: if stays_awake { now } else { works_at.min(first_sample) }, works_at }
    }
}
