//! The IO adapter (46 in FIG. 2): a steady load on the memory.

use crate::{Config, Cycle, Module, ONE_WORD_PER_CYCLE, signals};

signals! {
    /// The inputs of the [`IoAdapter`].
    #[derive(Default)]
    pub struct IoAdapterIn {
        /// Words that the system controller takes in this cycle.
        io_granted: u32,
    }

    /// The outputs of the [`IoAdapter`].
    pub struct IoAdapterOut {
        /// Words that it wants to move.
        io_words: u32,
    }
}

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
            self.words = (self.words - inputs.io_granted)
                .saturating_add((accrued / ONE_WORD_PER_CYCLE) as u32);
            (self.fraction, self.since) = (accrued % ONE_WORD_PER_CYCLE, now + 1);
        }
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
