//! Turns samples into changes, and holds them until they can be merged by cycle.

use crate::Sink;
use railcast_hw::Cycle;
use railcast_hw::signal::Signal;
use std::collections::VecDeque;

/// Words that are compared at once.
const BLOCK: usize = 4;

#[derive(Clone, Copy, Debug)]
struct Watched {
    word: u32,
    words: u32,
}

/// The changes of some signals of one sample, not yet given to a [`Sink`].
#[derive(Clone, Debug)]
pub struct Recorder {
    /// The sink's index for the first watched signal. The others follow.
    first_variable: usize,
    watched: Vec<Watched>,
    /// For each word of a sample up to the last watched one, its signal's index in `watched`.
    owners: Vec<Option<u32>>,
    /// The last sample. Empty before the first.
    last: Vec<u64>,
    /// Room to list the blocks and the words that differ from it.
    blocks: Vec<u32>,
    changed: Vec<u32>,
    /// For each change, the index in `watched` and then the value.
    log: Vec<u64>,
    /// Each cycle with changes, and how many words of `log` it has.
    cycles: VecDeque<(Cycle, usize)>,
    drained: usize,
}

impl Recorder {
    /// Watches `signals`, in the order of their declaration. The sink knows them from index `first_variable` on.
    pub fn new<'a>(first_variable: usize, signals: impl IntoIterator<Item = &'a Signal>) -> Self {
        let watch = |signal: &Signal| Watched {
            word: signal.word as u32,
            words: signal.words().len() as u32,
        };
        let watched: Vec<_> = signals.into_iter().map(watch).collect();
        let mut owners = Vec::new();
        for (Watched { word, words }, index) in watched.iter().zip(0..) {
            owners.resize(*word as usize, None);
            owners.resize((word + words) as usize, Some(index));
        }
        Self {
            first_variable,
            watched,
            blocks: vec![0; owners.len() / BLOCK],
            changed: vec![0; owners.len()],
            owners,
            last: Vec::new(),
            log: Vec::new(),
            cycles: VecDeque::new(),
            drained: 0,
        }
    }

    /// Notes what differs between `sample` and the one before.
    pub fn record(&mut self, cycle: Cycle, sample: &[u64]) {
        if self.last.is_empty() {
            self.last.extend(sample[..self.owners.len()].iter().map(|word| !word));
        }
        if self.drained != 0 {
            self.log.drain(..std::mem::take(&mut self.drained));
        }
        let start = self.log.len();
        // A branch for each word would mostly be guessed wrong. So first list the blocks of words
        // that change, and then the words in those.
        let (Self { blocks, changed, last, .. }, mut count) = (&mut *self, 0);
        let (whole, _) = sample[..last.len()].as_chunks::<BLOCK>();
        for (block, (new, old)) in whole.iter().zip(last.as_chunks::<BLOCK>().0).enumerate() {
            blocks[count] = block as u32;
            let differences = new.iter().zip(old).fold(0, |bits, (new, old)| bits | new ^ old);
            count += usize::from(differences != 0);
        }
        let blocks = &blocks[..std::mem::take(&mut count)];
        let mut compare = |word: usize, new: u64, old: &mut u64| {
            changed[count] = word as u32;
            count += usize::from(std::mem::replace(old, new) != new);
        };
        for &block in blocks {
            let (first, old) =
                (BLOCK * block as usize, &mut last.as_chunks_mut::<BLOCK>().0[block as usize]);
            (0..BLOCK).for_each(|word| {
                compare(first + word, whole[block as usize][word], &mut old[word])
            });
        }
        (BLOCK * whole.len()..last.len())
            .for_each(|word| compare(word, sample[word], &mut last[word]));

        let mut logged = 0;
        for &changed in &self.changed[..count] {
            let Some(index) = self.owners[changed as usize].filter(|_| changed >= logged) else {
                continue;
            };
            let Watched { word, words } = self.watched[index as usize];
            logged = word + words;
            if words == 1 {
                self.log.extend([index.into(), sample[word as usize]]);
            } else {
                self.log.push(index.into());
                self.log.extend_from_slice(&sample[word as usize..logged as usize]);
            }
        }
        if self.log.len() > start {
            self.cycles.push_back((cycle, self.log.len() - start));
        }
    }

    /// Hands its changes on to a clone of itself, which may then be drained on another thread.
    pub fn pass_to(&mut self, clone: &mut Self) {
        clone.log.drain(..std::mem::take(&mut clone.drained));
        if clone.cycles.is_empty() {
            std::mem::swap(&mut self.log, &mut clone.log);
            std::mem::swap(&mut self.cycles, &mut clone.cycles);
        } else {
            clone.log.append(&mut self.log);
            clone.cycles.append(&mut self.cycles);
        }
    }

    /// The earliest cycle that it holds changes of.
    pub fn next_cycle(&self) -> Option<Cycle> {
        self.cycles.front().map(|&(cycle, _)| cycle)
    }

    /// Gives `sink` the changes of that cycle.
    pub fn drain_cycle(&mut self, sink: &mut (impl Sink + ?Sized)) {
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
