//! The latencies of the frames that came out, in bounded memory.

use railcast_hw::Cycle;
use std::collections::BTreeMap;

/// The histogram keeps so many leading bits of a latency.
const KEPT_BITS: u32 = 16;

/// The measured cycles are cut into this many batches.
pub(super) const BATCHES: usize = 4;
/// A batch of fewer frames says nothing.
const FEWEST_FRAMES: u64 = 10;
/// The most by which the batches' means may lie apart, as a share of the mean.
const STEADY: f64 = 0.15;

#[derive(Default)]
pub(super) struct Latencies {
    histogram: BTreeMap<Cycle, u64>,
    /// Each batch's frames, and the sum of their latencies.
    batches: [(u64, f64); BATCHES],
    pub longest: Option<Cycle>,
}

impl Latencies {
    pub fn add(&mut self, batch: usize, latency: Cycle) {
        let dropped = (Cycle::BITS - latency.leading_zeros()).saturating_sub(KEPT_BITS);
        *self.histogram.entry(latency >> dropped << dropped).or_default() += 1;
        let (frames, sum) = &mut self.batches[batch];
        (*frames, *sum) = (*frames + 1, *sum + latency as f64);
        self.longest = self.longest.max(Some(latency));
    }

    fn frames(&self) -> u64 {
        self.batches.iter().map(|batch| batch.0).sum()
    }

    pub fn mean(&self) -> Option<f64> {
        let sum: f64 = self.batches.iter().map(|batch| batch.1).sum();
        self.longest.map(|_| sum / self.frames() as f64)
    }

    /// The latency that 99% of the frames kept.
    pub fn p99(&self) -> Option<Cycle> {
        let mut within = 0;
        self.histogram.iter().find_map(|(&latency, count)| {
            within += count;
            (100 * within >= 99 * self.frames()).then_some(latency)
        })
    }

    /// Whether every batch has about the same mean.
    pub fn is_steady(&self) -> bool {
        let means = self.batches.map(|(frames, sum)| sum / frames as f64);
        let spread =
            means.into_iter().fold(0.0, f64::max) - means.into_iter().fold(f64::MAX, f64::min);
        self.batches.iter().all(|batch| batch.0 >= FEWEST_FRAMES)
            && self.mean().is_some_and(|mean| spread <= STEADY * mean)
    }
}
