//! The order of evaluation. It makes the model fast, and changes nothing that a module sees.
//!
//! Nothing crosses a link in less than its latency L. So the nodes may run until they are L cycles
//! ahead of the crossbars, and then the crossbars until they are nearly L ahead of the nodes. In
//! such a window each node or crossbar runs alone, hot in cache and on any thread. What sleeps is
//! left out, and when everything sleeps, time jumps.

mod fabric;
mod journal;
mod part;
mod set;
mod station;
mod tap;

pub(crate) use fabric::Fabric;
pub use journal::{Arrival, Departure};
pub(crate) use journal::{Journal, PortLog, Wait};
pub(crate) use station::Station;
pub(crate) use tap::{Captured, Tap, Watch};

use arrayvec::ArrayVec;
use part::Part;
use railcast_hw::link::{End, Wire};
use railcast_hw::{Config, Cycle, MAX_RAILS, NEVER};
use rayon::prelude::*;
use set::Set;
use station::Window;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A longer lead would gain nothing, and would hold more of a trace in memory.
const MOST_LEAD: Cycle = 256;

/// A window with fewer awake nodes than this for each thread is not worth sharing out.
pub(crate) const NODES_PER_THREAD: usize = 6;

/// More awake nodes than this do not stay in the host's cache.
const COLD_NODES: usize = 32;

/// How a cluster is evaluated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    /// How far one side may run ahead of the other, from 1 to the link's latency.
    pub lead: Cycle,
    pub sleep: bool,
    pub threads: usize,
}

impl Order {
    pub fn lead(config: &Config, most: Option<Cycle>) -> Cycle {
        most.unwrap_or(MOST_LEAD).clamp(1, config.link_latency)
    }
}

/// What a window came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    /// Every CPU has heard of every byte.
    Done,
    /// Nothing has work, now or later.
    Quiet,
}

pub(crate) struct Cluster {
    pub stations: Vec<Station>,
    pub fabrics: Vec<Fabric>,
    /// The first cycle that the nodes have not run, and the first that the crossbars have not.
    pub now: Cycle,
    fabric_now: Cycle,
    /// Cycles of windows in which anything but an IO adapter had work.
    pub busy_cycles: Cycle,
    order: Order,
    awake: Set,
    list: Vec<usize>,
    alarms: BinaryHeap<Reverse<(Cycle, usize)>>,
    /// By node: its newest entry in `alarms`, and whether it has work now or later.
    alarm: Vec<Cycle>,
    has_work: Vec<bool>,
    working: usize,
    /// The first node that lacks a byte.
    straggler: usize,
    /// A node that lacks more cannot finish within a lead.
    sure_bytes: u64,
    /// Time does not jump over this cycle, so that a trace can start in it.
    pub stop_at: Cycle,
}

impl Cluster {
    pub fn new(
        config: &Config,
        stations: Vec<Station>,
        fabrics: Vec<Fabric>,
        order: Order,
    ) -> Self {
        let nodes = stations.len();
        let mut awake = Set::new(nodes);
        (0..nodes).for_each(|node| awake.add(node));
        Self {
            stations,
            fabrics,
            now: 0,
            fabric_now: 0,
            busy_cycles: 0,
            order,
            awake,
            list: Vec::new(),
            alarms: BinaryHeap::new(),
            alarm: vec![NEVER; nodes],
            has_work: vec![true; nodes],
            working: nodes,
            straggler: 0,
            // A CPU hears of one frame in each action.
            sure_bytes: (order.lead / config.action_time + 1) * u64::from(config.max_data()),
            stop_at: 0,
        }
    }

    /// Whether nodes and crossbars have run the same cycles, so that the run may end here.
    pub fn is_level(&self) -> bool {
        self.now == self.fabric_now
    }

    /// Runs one window. With `level`, it ends with nodes and crossbars at the same cycle.
    pub fn advance(&mut self, level: bool) -> Status {
        self.jump();
        let start = self.now;
        let mut window = Window {
            cycles: start..self.fabric_now + self.order.lead,
            sleep: self.order.sleep,
            until_done: true,
            is_cold: false,
        };
        let finish = self.run_stragglers(&window);
        window.until_done = false;
        window.cycles.end = finish.unwrap_or(window.cycles.end);
        self.now = window.cycles.end;
        self.wake();
        let was_busy = self.list.iter().any(|&node| self.stations[node].works_at < self.now);
        window.is_cold = self.list.len() > COLD_NODES;
        self.run_nodes(&window);

        // The crossbars run ahead only where the run is sure to last that long.
        let may_lead = !level
            && self
                .stations
                .get(self.straggler)
                .is_some_and(|station| station.journal.lacking > self.sure_bytes);
        let cycles = self.fabric_now
            ..self.fabric_now.max(self.now + if may_lead { self.order.lead - 1 } else { 0 });
        self.fabric_now = cycles.end;
        let run = |fabric: &mut Fabric| fabric.run(cycles.clone(), &self.awake, self.order.sleep);
        if self.shares(self.list.len()) > 1 {
            self.fabrics.par_iter_mut().for_each(run);
        } else {
            self.fabrics.iter_mut().for_each(run);
        }

        let is_moving =
            self.put_to_sleep() || self.fabrics.iter().any(|fabric| fabric.works_at() != NEVER);
        self.busy_cycles += if was_busy || is_moving { self.now - start } else { 0 };
        match finish {
            Some(_) => Status::Done,
            None if self.working == 0 && !is_moving => Status::Quiet,
            None => Status::Running,
        }
    }

    /// Skips the cycles in which everything sleeps.
    fn jump(&mut self) {
        if self.order.sleep && self.awake.is_empty() {
            let alarm = self.alarms.peek().map(|alarm| alarm.0.0);
            let limit = Some(self.stop_at.saturating_sub(1)).filter(|_| self.stop_at >= self.now);
            let next = self.fabrics.iter().map(Fabric::works_at).chain(alarm).chain(limit).min();
            self.now = self.now.max(next.filter(|&next| next != NEVER).unwrap_or(0));
            self.fabric_now = self.fabric_now.max(self.now);
        }
    }

    /// Runs unfinished nodes until one stays so. If none does, returns the cycle at which the run
    /// ends, before anything has run past it.
    fn run_stragglers(&mut self, window: &Window) -> Option<Cycle> {
        while let Some(station) = self.stations.get_mut(self.straggler) {
            if station.journal.lacking != 0 {
                let links = self.fabrics.iter_mut().map(|fabric| &mut fabric.links[self.straggler]);
                station.run(&mut links.collect::<ArrayVec<_, MAX_RAILS>>(), window);
                self.awake.add(self.straggler);
                station.journal.done_at()?;
            }
            self.straggler += 1;
        }
        self.stations.iter().filter_map(|station| station.journal.done_at()).max()
    }

    /// Lists the nodes that must run in the window that ends at `now`.
    fn wake(&mut self) {
        while let Some(&Reverse((at, node))) =
            self.alarms.peek().filter(|alarm| alarm.0.0 < self.now)
        {
            self.alarms.pop();
            if self.alarm[node] == at {
                self.alarm[node] = NEVER;
                self.awake.add(node);
            }
        }
        self.list.clear();
        self.list.extend(self.awake.iter());
    }

    /// Into how many parts so many awake nodes are split.
    fn shares(&self, awake: usize) -> usize {
        let threads = self.order.threads.min(awake / NODES_PER_THREAD);
        if threads > 1 { threads * (awake / threads / 16).clamp(1, 16) } else { 1 }
    }

    fn run_nodes(&mut self, window: &Window) {
        let (shares, awake) = (self.shares(self.list.len()), self.list.len());
        let links = self.fabrics.iter_mut().map(|fabric| &mut fabric.links[..]).collect();
        Part { first: 0, stations: &mut self.stations, links, awake: &self.list }
            .run(window, awake.div_ceil(shares));
    }

    /// Takes resting nodes out of `awake`. Returns whether anything is on its way to a node.
    fn put_to_sleep(&mut self) -> bool {
        let mut is_moving = false;
        self.awake.retain(|node| {
            let Station { wakes_at, works_at, .. } = self.stations[node];
            let has_work = works_at != NEVER;
            self.working = self.working + usize::from(has_work)
                - usize::from(std::mem::replace(&mut self.has_work[node], has_work));
            if works_at <= self.now {
                return true;
            }
            let is_expecting = self
                .fabrics
                .iter()
                .any(|fabric| fabric.links[node].idle_from(End::Node) > self.now);
            is_moving |= is_expecting;
            let stays = is_expecting || wakes_at <= self.now || !self.order.sleep;
            if !stays
                && std::mem::replace(&mut self.alarm[node], wakes_at) != wakes_at
                && wakes_at != NEVER
            {
                self.alarms.push(Reverse((wakes_at, node)));
            }
            stays
        });
        for fabric in &self.fabrics {
            is_moving |= !fabric.drove.is_empty();
            self.awake.add_all(&fabric.drove);
        }
        is_moving
    }
}
