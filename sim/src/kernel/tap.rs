//! Watches modules cycle by cycle, for waves, monitors and the capture. What it sees waits here
//! until it can be merged in the order of time.

use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::node::{Probe, Site};
use railcast_hw::signal;
use railcast_hw::{Beat, Cycle, Module, Rail};
use railcast_waves::Recorder;
use std::ops::Range;

/// The watchers of one module.
#[derive(Default)]
pub(crate) struct Watch {
    pub recorder: Option<Recorder>,
    pub monitors: Option<Monitors>,
}

/// A frame as it arrived at an adapter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Captured {
    pub cycle: Cycle,
    pub interface: u32,
    pub bytes: Vec<u8>,
}

/// The watchers of a node or of a crossbar.
#[derive(Default)]
pub(crate) struct Tap {
    /// In the order in which the modules are probed. Empty if none is watched.
    pub watches: Vec<Watch>,
    /// The cycles to record.
    pub recorded: Range<Cycle>,
    is_checked: bool,
    /// The first broken rule, and the index of its module.
    pub violation: Option<(Violation, usize)>,
    /// By rail, the frame that is arriving. Empty if there is no capture.
    arriving: Vec<Captured>,
    pub captured: Vec<Captured>,
    sample: Vec<u64>,
    next: usize,
    now: Cycle,
}

impl Tap {
    pub fn new(watches: Vec<Watch>, recorded: Range<Cycle>, arriving: Vec<Captured>) -> Self {
        let is_checked = watches.iter().any(|watch| watch.monitors.is_some());
        Self { watches, recorded, is_checked, arriving, ..Self::default() }
    }

    /// Whether any cycle of `cycles` must be sampled.
    pub fn samples(&self, cycles: Range<Cycle>) -> bool {
        self.is_checked
            || !self.watches.is_empty()
                && cycles.start < self.recorded.end
                && self.recorded.start < cycles.end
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

    pub fn capture(&mut self, now: Cycle, rail: Rail, beat: Beat) {
        let Some(frame) = self.arriving.get_mut(rail.index()).filter(|_| beat.valid()) else {
            return;
        };
        if frame.bytes.is_empty() {
            frame.cycle = now;
        }
        beat.append_to(&mut frame.bytes);
        if beat.last() {
            self.captured.push(frame.clone());
            frame.bytes.clear();
        }
    }
}

impl Probe for Tap {
    #[inline(always)]
    fn module<M: Module>(&mut self, _: Site, module: &M, inputs: &M::In<'_>) {
        self.watch(module, inputs);
    }
}
