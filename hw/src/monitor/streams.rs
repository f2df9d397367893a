//! Monitors of one stream: handshake, byte lanes, line timing and credits.

use super::{Monitor, Names, Rule, require};
use crate::Cycle;
use crate::signal::Direction;

/// The monitors for the stream whose names start with `prefix`.
pub(super) fn attach(
    names: &Names,
    prefix: &str,
    gap_bytes: u32,
) -> impl Iterator<Item = Box<dyn Monitor>> + use<> {
    let word = |name| names.word(prefix, name);
    let signal = names.signal(prefix, "valid").expect("the prefix comes from this signal");
    let valid = signal.word;
    let mut monitors: Vec<Box<dyn Monitor>> = Vec::new();
    if let Some(ready) = word("ready") {
        let guarded = names
            .signals
            .iter()
            .filter(|signal| signal.guard == Some(valid) && signal.word != ready);
        let words = guarded
            .flat_map(|signal| signal.words())
            .chain([valid])
            .map(|word| (word, 0))
            .collect();
        monitors.push(Box::new(Hold { valid, ready, words, waiting: false }));
    }
    if let (Some(keep), Some(last)) = (names.signal(prefix, "keep"), word("last")) {
        let keep = Lanes { word: keep.word, count: keep.width.min(128) };
        monitors.push(Box::new(Keep { valid, keep, last }));
        if prefix.contains("line_") {
            monitors.push(Box::new(Line {
                valid,
                keep,
                last,
                gap: gap_bytes.into(),
                in_frame: false,
                next: 0,
            }));
        }
    }
    if let Some(credit) = word("credit") {
        let sends = signal.direction == Direction::Out;
        let count = if sends { word("room") } else { word("held") };
        monitors.push(Box::new(Credits {
            valid,
            credit,
            count,
            sends,
            outstanding: 0,
            total: None,
        }));
    }
    monitors.into_iter()
}

struct Hold {
    valid: usize,
    ready: usize,
    /// Each word that must hold, with its last value.
    words: Vec<(usize, u64)>,
    waiting: bool,
}

impl Monitor for Hold {
    fn check(&mut self, _: Cycle, sample: &[u64]) -> Result<(), Rule> {
        let held = !self.waiting || self.words.iter().all(|&(word, value)| sample[word] == value);
        self.words.iter_mut().for_each(|(word, value)| *value = sample[*word]);
        self.waiting = sample[self.valid] == 1 && sample[self.ready] == 0;
        require(held, Rule::DataHolds)
    }
}

/// Where a stream's `keep` is, and its width.
#[derive(Clone, Copy)]
struct Lanes {
    word: usize,
    count: u32,
}

impl Lanes {
    fn of(self, sample: &[u64]) -> u128 {
        let high = if self.count > 64 { sample[self.word + 1] } else { 0 };
        u128::from(high) << 64 | u128::from(sample[self.word])
    }
}

struct Keep {
    valid: usize,
    keep: Lanes,
    last: usize,
}

impl Monitor for Keep {
    fn check(&mut self, _: Cycle, sample: &[u64]) -> Result<(), Rule> {
        let keep = self.keep.of(sample);
        let is_legal = keep.trailing_ones() == self.keep.count
            || sample[self.last] == 1 && keep != 0 && keep & keep.wrapping_add(1) == 0;
        require(sample[self.valid] == 0 || is_legal, Rule::KeepIsContiguous)
    }

    fn is_of_keep(&self) -> bool {
        true
    }
}

struct Line {
    valid: usize,
    keep: Lanes,
    last: usize,
    gap: u64,
    in_frame: bool,
    /// The byte time at which the next byte is due, if the line runs flat out.
    next: u64,
}

impl Monitor for Line {
    fn check(&mut self, cycle: Cycle, sample: &[u64]) -> Result<(), Rule> {
        if sample[self.valid] == 0 {
            return require(!self.in_frame, Rule::FrameIsUnbroken);
        }
        let width = u64::from(self.keep.count);
        require(self.next / width <= cycle, Rule::GapIsKept)?;
        self.in_frame = sample[self.last] == 0;
        self.next = self.next.max(width * cycle) + u64::from(self.keep.of(sample).count_ones());
        self.next += if self.in_frame { 0 } else { self.gap };
        Ok(())
    }
}

struct Credits {
    valid: usize,
    credit: usize,
    count: Option<usize>,
    sends: bool,
    /// Beats sent and not yet credited.
    outstanding: u64,
    /// The sender's credits at reset.
    total: Option<u64>,
}

impl Monitor for Credits {
    fn check(&mut self, _: Cycle, sample: &[u64]) -> Result<(), Rule> {
        let (beat, credit) = (sample[self.valid], sample[self.credit]);
        // A module's count moves with its own output, and one cycle after its input.
        let agrees = self.count.map(|word| sample[word]).is_none_or(|count| {
            if self.sends {
                let total = count + self.outstanding + beat;
                *self.total.get_or_insert(total) == total
            } else {
                count + credit == self.outstanding
            }
        });
        require(agrees && credit <= self.outstanding, Rule::CreditsAreConserved)?;
        self.outstanding = self.outstanding - credit + beat;
        Ok(())
    }
}
