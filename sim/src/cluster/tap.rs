//! Watches modules cycle by cycle, for waves and monitors. What it sees waits here
//! until it can be merged in the order of time.

use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::signal;
use railcast_hw::{Coverage, Cycle, Module, NEVER, Probe, Site};
use railcast_waves::Recorder;
use std::ops::Range;

/// How one module is watched.
pub(crate) struct Watch {
    /// It is recorded or checked.
    pub is_sampled: bool,
    pub monitors: Option<Monitors>,
    pub coverage: Option<Coverage>,
}

/// The watchers of a node or of a crossbar.
#[derive(Default)]
pub(crate) struct Tap {
    /// In the order in which the modules are probed.
    pub watches: Vec<Watch>,
    /// It takes the samples of all sampled modules as one.
    pub recorder: Option<Recorder>,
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
    pub fn new(watches: Vec<Watch>, recorder: Option<Recorder>, recorded: Range<Cycle>) -> Self {
        let is_checked = watches.iter().any(|watch| watch.monitors.is_some());
        Self { watches, recorder, recorded, is_checked, ..Self::default() }
    }

    /// Whether any cycle of `cycles` must be sampled.
    pub fn samples(&self, cycles: Range<Cycle>) -> bool {
        self.is_checked || cycles.start < self.recorded.end && self.recorded.start < cycles.end
    }

    /// The cycle from `now` on that must be sampled even if nothing happens in it.
    pub fn first_sample(&self, now: Cycle) -> Cycle {
        Some(self.recorded.start).filter(|&cycle| cycle >= now).unwrap_or(NEVER)
    }

    /// Takes cycle `now`, in which `show` shows it each module.
    #[inline(always)]
    pub fn take(&mut self, now: Cycle, show: impl FnOnce(&mut Self)) {
        (self.now, self.next) = (now, 0);
        self.sample.clear();
        show(self);
        if let Some(recorder) = self.recorder.as_mut().filter(|_| self.recorded.contains(&now)) {
            recorder.record(now, &self.sample);
        }
    }

    /// Samples the next module.
    #[inline(always)]
    pub fn watch<M: Module>(&mut self, module: &M, inputs: &M::In<'_>) {
        if self.watches[self.next].is_sampled {
            let first = self.sample.len();
            signal::append_sample(module, inputs, &mut self.sample);
            if self.is_checked && self.violation.is_none() {
                self.check(first);
            }
            if let Some(coverage) = &mut self.watches[self.next].coverage {
                coverage.sample(self.now, module, inputs);
            }
        }
        self.next += 1;
    }

    /// Checks the module whose sample starts at word `first`.
    fn check(&mut self, first: usize) {
        let monitors = self.watches[self.next].monitors.as_mut();
        let broken = monitors.and_then(|own| own.check(self.now, &self.sample[first..]).err());
        self.violation = broken.map(|violation| (violation, self.next));
    }
}

impl Probe for Tap {
    #[inline(always)]
    fn module<M: Module>(&mut self, _: Site, module: &M, inputs: &M::In<'_>) {
        self.watch(module, inputs);
    }
}
