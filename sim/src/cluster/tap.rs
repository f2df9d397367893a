//! Watches modules cycle by cycle, for waves and monitors. What it sees waits here
//! until it can be merged in the order of time.

use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::signal;
use railcast_hw::{Cycle, Module, NEVER, Probe, Site};
use railcast_waves::Recorder;
use std::ops::Range;

/// The watchers of one module.
#[derive(Default)]
pub(crate) struct Watch {
    pub recorder: Option<Recorder>,
    pub monitors: Option<Monitors>,
}

/// The watchers of a node or of a crossbar.
#[derive(Default)]
pub(crate) struct Tap {
    /// In the order in which the modules are probed.
    pub watches: Vec<Watch>,
    /// The cycles to record.
    pub recorded: Range<Cycle>,
    is_checked: bool,
    /// The first broken rule, and the index of its module.
    pub violation: Option<(Violation, usize)>,
    sample: Vec<u64>,
    next: usize,
    now: Cycle,
}

impl Tap {
    pub fn new(watches: Vec<Watch>, recorded: Range<Cycle>) -> Self {
        let is_checked = watches.iter().any(|watch| watch.monitors.is_some());
        Self { watches, recorded, is_checked, ..Self::default() }
    }

    /// Whether any cycle of `cycles` must be sampled.
    pub fn samples(&self, cycles: Range<Cycle>) -> bool {
        self.is_checked || cycles.start < self.recorded.end && self.recorded.start < cycles.end
    }

    /// The cycle from `now` on that must be sampled even if nothing happens in it.
    pub fn first_sample(&self, now: Cycle) -> Cycle {
        Some(self.recorded.start).filter(|&cycle| cycle >= now).unwrap_or(NEVER)
    }

    /// Starts the samples of cycle `now`.
    pub fn begin(&mut self, now: Cycle) {
        (self.now, self.next) = (now, 0);
    }

    /// Samples the next module.
    #[inline(always)]
    pub fn watch<M: Module>(&mut self, module: &M, inputs: &M::In<'_>) {
        let watch = &self.watches[self.next];
        if watch.recorder.is_some() || watch.monitors.is_some() {
            signal::sample(module, inputs, &mut self.sample);
            self.judge();
        }
        self.next += 1;
    }

    fn judge(&mut self) {
        let watch = &mut self.watches[self.next];
        if let Some(recorder) =
            watch.recorder.as_mut().filter(|_| self.recorded.contains(&self.now))
        {
            recorder.record(self.now, &self.sample);
        }
        if let Some(monitors) = watch.monitors.as_mut().filter(|_| self.violation.is_none()) {
            self.violation = monitors
                .check(self.now, &self.sample)
                .err()
                .map(|violation| (violation, self.next));
        }
    }
}

impl Probe for Tap {
    #[inline(always)]
    fn module<M: Module>(&mut self, _: Site, module: &M, inputs: &M::In<'_>) {
        self.watch(module, inputs);
    }
}
