//! Monitors of one stream: handshake, byte lanes, line timing and credits.

use super::{Monitor, Names, Rule, require};
use crate::Cycle;
use crate::signal::{Direction, Signal};

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub gap_bytes: u32,
    /// By port, a sender's credits at reset, if it does not show them.
    pub credits: &'a dyn Fn(usize) -> Option<u64>,
    pub checks_inputs: bool,
}

/// The monitors for the stream whose names start with `prefix`.
pub(super) fn attach(
    names: &Names,
    prefix: &str,
    Settings { gap_bytes, credits, checks_inputs }: Settings,
) -> impl Iterator<Item = Box<dyn Monitor>> + use<> {
    let word = |name| names.word(prefix, name);
    let signal = names.signal(prefix, "valid").expect("the prefix comes from this signal");
    let (valid, sends) = (signal.word, signal.direction == Direction::Out);
    let is_checked = sends || checks_inputs;
    let mut monitors: Vec<Box<dyn Monitor>> = Vec::new();
    if let Some(ready) = word("ready").filter(|_| is_checked) {
        let guarded = names
            .signals
            .iter()
            .filter(|signal| signal.guard == Some(valid) && signal.word != ready);
        let held = |signal: &Signal| {
            let (first, keep) = (signal.word, signal.lanes);
            signal.words().map(move |word| Held {
                word,
                value: 0,
                lanes: keep.map(|keep| 8 * keep + word - first),
            })
        };
        let words = guarded.chain([signal]).flat_map(held).collect();
        monitors.push(Box::new(Hold { valid, ready, words, waiting: false }));
    }
    if let (Some(keep), Some(last)) =
        (names.signal(prefix, "keep"), word("last").filter(|_| is_checked))
    {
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
        let count = if sends { word("room") } else { word("held") };
        monitors.push(Box::new(Credits {
            valid,
            credit,
            count,
            sends,
            outstanding: 0,
            total: credits(signal.element.as_ref().map_or(0, |port| port.0)).filter(|_| sends),
        }));
    }
    monitors.into_iter()
}

struct Hold {
    valid: usize,
    ready: usize,
    words: Vec<Held>,
    waiting: bool,
}

/// A word that must hold, with its last value.
struct Held {
    word: usize,
    value: u64,
    /// The byte of the sample whose bits say which of its bytes count.
    lanes: Option<usize>,
}

impl Held {
    fn holds(&self, sample: &[u64]) -> bool {
        let changes = sample[self.word] ^ self.value;
        let counts = |lane: usize| {
            self.lanes.is_none_or(|byte| sample[byte / 8] >> (byte % 8 * 8 + lane) & 1 == 1)
        };
        changes == 0 || (0..8).all(|lane| changes.to_le_bytes()[lane] == 0 || !counts(lane))
    }
}

impl Monitor for Hold {
    fn check(&mut self, _: Cycle, sample: &[u64]) -> Result<(), Rule> {
        let held = !self.waiting || self.words.iter().all(|word| word.holds(sample));
        self.waiting = sample[self.valid] == 1 && sample[self.ready] == 0;
        if self.waiting {
            self.words.iter_mut().for_each(|held| held.value = sample[held.word]);
        }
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
        let is_paid = self.total.is_none_or(|total| self.outstanding + beat <= total);
        require(agrees && is_paid && credit <= self.outstanding, Rule::CreditsAreConserved)?;
        self.outstanding = self.outstanding - credit + beat;
        Ok(())
    }
}
