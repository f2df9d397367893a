//! The IO adapter (46 in FIG. 2): a steady load on the memory.

use crate::{Config, Coverage, Cycle, Module, ONE_WORD_PER_CYCLE, signals};

signals! {
    /// The inputs of the [`IoAdapter`].
    #[derive(Default)]
    pub struct IoAdapterIn {
        /// Words that the system controller takes in this cycle.
        io_granted: u32 = 21,
    }

    /// The outputs of the [`IoAdapter`].
    pub struct IoAdapterOut {
        /// Words that it wants to move.
        io_words: u32 = 22,
    }
}

/// The most that `io_words` can show: four cycles' worth of the fastest memory.
const MOST_WORDS: u64 = (1 << 22) - 1;

/// Asks for words at a fixed rate. They lie outside the broadcast buffer, so they only take time.
#[derive(Clone, Debug)]
pub struct IoAdapter {
    words: u32,
    /// The part of a word that has accrued by the start of cycle `since`.
    fraction: u64,
    since: Cycle,
    rate: u64,
}

impl IoAdapter {
    /// The module at reset.
    pub fn new(config: &Config) -> Self {
        Self { words: 0, fraction: 0, since: 0, rate: config.io_rate }
    }
}

impl Module for IoAdapter {
    type In<'a> = IoAdapterIn;
    type Out<'a> = IoAdapterOut;

    #[inline(always)]
    fn outputs(&self) -> IoAdapterOut {
        IoAdapterOut { io_words: self.words }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: IoAdapterIn) {
        if self.rate != 0 {
            let accrued = self.fraction + (now + 1 - self.since) * self.rate;
            let words = u64::from(self.words - inputs.io_granted) + accrued / ONE_WORD_PER_CYCLE;
            self.words = words.min(MOST_WORDS) as u32;
            (self.fraction, self.since) = (accrued % ONE_WORD_PER_CYCLE, now + 1);
        }
    }

    fn cover(&self, inputs: &IoAdapterIn, cover: &mut Coverage) {
        if self.rate != 0 {
            cover.point("all_granted", self.words != 0 && inputs.io_granted == self.words);
            cover.point("backlog", self.words > inputs.io_granted + 1);
        }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("WORDS_PER_CYCLE_Q32", self.rate)]
    }

    fn reacts_to(&self, inputs: &IoAdapterIn) -> bool {
        inputs.io_granted != 0
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        (self.rate != 0)
            .then(|| self.since + (ONE_WORD_PER_CYCLE - self.fraction).div_ceil(self.rate) - 1)
    }
}
