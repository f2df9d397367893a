//! Turns one module's samples into changes, and holds them until they can be merged by cycle.

use crate::Sink;
use railcast_hw::Cycle;
use railcast_hw::signal::Signal;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug)]
struct Watched {
    word: u32,
    words: u32,
}

/// The changes of some signals of one module, not yet given to a [`Sink`].
#[derive(Clone, Debug)]
pub struct Recorder {
    /// The sink's index for the first watched signal. The others follow.
    first_variable: usize,
    watched: Vec<Watched>,
    /// The last sample. Empty before the first.
    last: Vec<u64>,
    /// For each change, the index in `watched` and then the value.
    log: Vec<u64>,
    /// Each cycle with changes, and how many words of `log` it has.
    cycles: VecDeque<(Cycle, usize)>,
    drained: usize,
}

impl Recorder {
    /// Watches `signals`, which the sink knows from index `first_variable` on.
    pub fn new<'a>(first_variable: usize, signals: impl IntoIterator<Item = &'a Signal>) -> Self {
        let watch = |signal: &Signal| Watched {
            word: signal.word as u32,
            words: signal.words().len() as u32,
        };
        let watched = signals.into_iter().map(watch).collect();
        Self {
            first_variable,
            watched,
            last: Vec::new(),
            log: Vec::new(),
            cycles: VecDeque::new(),
            drained: 0,
        }
    }

    /// Notes what differs between `sample` and the one before.
    pub fn record(&mut self, cycle: Cycle, sample: &[u64]) {
        if self.last == sample {
            return;
        }
        if self.last.is_empty() {
            self.last.extend(sample.iter().map(|word| !word));
        }
        if self.drained != 0 {
            self.log.drain(..std::mem::take(&mut self.drained));
        }
        let start = self.log.len();
        for (index, watched) in self.watched.iter().enumerate() {
            let word = watched.word as usize;
            let words = word..word + watched.words as usize;
            if watched.words == 1 {
                if sample[word] != self.last[word] {
                    self.log.extend([index as u64, sample[word]]);
                }
            } else if sample[words.clone()] != self.last[words.clone()] {
                self.log.push(index as u64);
                self.log.extend_from_slice(&sample[words]);
            }
        }
        self.last.copy_from_slice(sample);
        if self.log.len() > start {
            self.cycles.push_back((cycle, self.log.len() - start));
        }
    }

    /// The earliest cycle that it holds changes of.
    pub fn next_cycle(&self) -> Option<Cycle> {
        self.cycles.front().map(|&(cycle, _)| cycle)
    }

    /// Gives `sink` the changes of that cycle.
    pub fn drain_cycle(&mut self, sink: &mut dyn Sink) {
        let Some((_, words)) = self.cycles.pop_front() else { return };
        let mut log = &self.log[self.drained..][..words];
        while let [index, rest @ ..] = log {
            let value;
            (value, log) = rest.split_at(self.watched[*index as usize].words as usize);
            sink.change(self.first_variable + *index as usize, value);
        }
        self.drained += words;
    }
}
