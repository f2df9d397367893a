//! Finds the first cycle in which two dumps differ.
//!
//! Each dump is sampled just before its own clock's rising edges, so timescales do not matter.
//! Both are streamed: memory follows the signals, not the length.

mod edges;
mod fst;
mod header;
mod map;
mod names;
mod pairs;
mod sampler;
mod value;
mod vcd;

pub use header::READER_THREAD;
pub use map::NameMap;

use crate::text;
use header::Header;
use pairs::{Pair, Pairs};
use railcast_hw::Cycle;
use sampler::{End, Sampler};
use serde::Serialize;
use std::path::PathBuf;

/// Cycles that a mismatch's waveform shows before it, and after.
const BEFORE: Cycle = 5;
const AFTER: Cycle = 3;

/// Names that a message lists.
const MOST_NAMES: usize = 8;

/// Why two dumps could not be compared.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// One of the two dumps.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// A VCD or FST file.
    pub path: PathBuf,
    /// The clock's name, if it is not the outermost `clk` or `clock`.
    pub clock: Option<String>,
    /// Rising edges before cycle 0. Without it: those at which a reset beside the clock is active.
    pub offset: Option<u64>,
}

/// What to compare.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The second dump's names for the first's.
    pub map: NameMap,
    /// Mask nothing.
    pub strict: bool,
    /// Globs for signals or scopes of the first dump that are left out on purpose.
    pub ignore: Vec<String>,
}

/// The first difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// Its cycle.
    pub cycle: Cycle,
    /// In each dump, the time of the edge that samples the cycle, or of the last if it has ended.
    pub times: [String; 2],
    /// The signal's name in the first dump. Where a dump ends early, that dump's clock.
    pub signal: String,
    /// The value in the first dump.
    pub a: String,
    /// The value in the second.
    pub b: String,
    /// The cycles around it.
    pub waveform: String,
}

/// A signal that was compared only where railcast declares that it matters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Masked {
    /// Its name in the first dump.
    pub signal: String,
    /// Its `valid`, and the signal with a bit for each of its bytes, as far as it has them.
    pub by: Vec<String>,
    /// The first cycle in which the mask hid a difference.
    pub first_hidden: Option<Cycle>,
}

/// The result of a comparison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// The first difference, if there is one.
    pub mismatch: Option<Mismatch>,
    /// The first cycle that both dumps hold.
    pub first_cycle: Cycle,
    /// Cycles found equal.
    pub cycles: Cycle,
    /// Why some cycles could not be compared, such as a gap or a size cap.
    pub incomplete: Option<String>,
    /// Signals compared.
    pub paired: usize,
    /// Signals of each dump that have no partner.
    pub unpaired: [Vec<String>; 2],
    /// Those of the first dump that need one: with a map, those that it covers, or else all.
    pub missing: Vec<String>,
    /// Signals of the first dump that were left out on purpose.
    pub ignored: Vec<String>,
    /// Signals that were compared under a mask.
    pub masked: Vec<Masked>,
}

impl Comparison {
    /// Whether everything was compared and is equal.
    pub fn is_equal(&self) -> bool {
        self.mismatch.is_none() && self.check_complete().is_ok()
    }

    /// An error that names what could not be compared, if there is any such signal or cycle.
    pub fn check_complete(&self) -> Result<(), Error> {
        let missing = (!self.missing.is_empty()).then(|| {
            format!(
                "no partner in the second dump for {}; pair signals with --map, or leave them out with --ignore",
                some_of(&self.missing)
            )
        });
        let causes: Vec<_> = missing.into_iter().chain(self.incomplete.clone()).collect();
        if causes.is_empty() { Ok(()) } else { Err(Error(causes.join("\n"))) }
    }
}

/// The first few of `names`, and how many more there are.
fn some_of(names: &[impl AsRef<str>]) -> String {
    let mut shown: Vec<_> =
        names.iter().take(MOST_NAMES).map(|name| name.as_ref().to_owned()).collect();
    shown.extend(
        (names.len() > MOST_NAMES).then(|| format!("and {} more", names.len() - MOST_NAMES)),
    );
    shown.join(", ")
}

/// [`compare_with`], with nothing ignored. Cycles that could not be compared are an error.
pub fn compare(sources: &[Source; 2], map: &NameMap, strict: bool) -> Result<Comparison, Error> {
    let comparison =
        compare_with(sources, &Options { map: map.clone(), strict, ignore: Vec::new() })?;
    comparison.incomplete.clone().map_or(Ok(comparison), |cause| Err(Error(cause)))
}

/// Compares `sources`. `x` and `z` equal only themselves. [`Comparison::is_equal`] is the verdict.
///
/// If just one dump is railcast's own, a field does not matter while the `valid` that railcast
/// declared for it is low, nor do the bytes that its declared `keep` or `enable` leaves out.
pub fn compare_with(sources: &[Source; 2], options: &Options) -> Result<Comparison, Error> {
    let [(a, body_a), (b, body_b)] = Header::read(sources)?;
    let headers = [&a, &b];
    let start = a.first_cycle.max(b.first_cycle).unwrap_or(0);
    let mut result = Comparison { first_cycle: start, ..Comparison::default() };
    let pairs = Pairs::find(headers, options, &mut result)?;
    let mut samplers = [(0, body_a), (1, body_b)].map(|(side, body)| {
        let vars: Vec<_> = pairs.list.iter().map(|pair| &pair.vars[side]).collect();
        Sampler::new(headers[side], body, &vars)
    });

    let mut first_hidden = vec![None; pairs.list.len()];
    let (cycle, stop) = scan(&pairs, start, &mut samplers, &mut first_hidden)?;
    result.cycles = cycle - start;
    result.masked = pairs
        .list
        .iter()
        .zip(first_hidden)
        .filter_map(|(pair, first_hidden)| {
            let name = |index: usize| pairs.list[index].vars[0].name.clone();
            let by: Vec<_> = [pair.valid, pair.lanes].into_iter().flatten().map(name).collect();
            (!by.is_empty()).then(|| Masked { signal: pair.vars[0].name.clone(), by, first_hidden })
        })
        .collect();

    let times = [0, 1].map(|side| headers[side].time(samplers[side].time));
    match stop {
        Stop::Differs(index) => {
            result.mismatch =
                Some(describe(&pairs.list, index, start, cycle, times, &mut samplers));
        }
        Stop::Ends(ends) => {
            let explain = |side: usize| Some(samplers[side].explain(ends[side]?, cycle));
            if let Some(cause) = (0..2).filter(|_| cycle == start).find_map(explain) {
                return Err(Error(cause));
            }
            result.incomplete =
                (0..2).filter(|&side| hides_cycles(ends[side], ends[1 - side])).find_map(explain);
            if result.incomplete.is_none() && ends.contains(&None) {
                let signal = headers[usize::from(ends[0].is_none())].clock.name.clone();
                let [a, b] = ends.map(|end| end.map_or("goes on", |_| "has ended").to_owned());
                result.mismatch =
                    Some(Mismatch { cycle, times, signal, a, b, waveform: String::new() });
            }
        }
    }
    if result.mismatch.is_none() && a.first_cycle.unwrap_or(0) < start {
        result.incomplete.get_or_insert(format!(
            "{}: it starts only in cycle {start}; record it without --from, or give it first to compare just its cycles",
            b.label
        ));
    }
    Ok(result)
}

/// Why a scan stopped.
enum Stop {
    /// This pair differs.
    Differs(usize),
    /// One dump ends, or both do.
    Ends([Option<End>; 2]),
}

/// Whether a dump that ends so leaves the verdict open, given how the other stands.
fn hides_cycles(end: Option<End>, other: Option<End>) -> bool {
    match end {
        None | Some(End::Finished) => false,
        Some(End::Capped | End::Gap { on: Some(_), .. }) => true,
        // Dumping may be turned off for good, where the other dump ends too.
        Some(End::Gap { on: None, .. }) => other.is_none(),
        // Against a dump that goes on, it just ends early.
        Some(End::CutShort) => other.is_some(),
    }
}

/// Steps through the cycles from `start` on. Notes for each pair when a mask first hid a difference.
fn scan(
    pairs: &Pairs,
    start: Cycle,
    samplers: &mut [Sampler; 2],
    first_hidden: &mut [Option<Cycle>],
) -> Result<(Cycle, Stop), Error> {
    let mut dependents = vec![Vec::new(); pairs.list.len()];
    for (index, pair) in pairs.list.iter().enumerate() {
        for cause in [Some(index), pair.valid, pair.lanes].into_iter().flatten() {
            dependents[cause].push(index);
        }
    }
    let (mut cycle, mut changed) = (start, Vec::new());
    loop {
        changed.clear();
        let ends = [samplers[0].step(cycle, &mut changed)?, samplers[1].step(cycle, &mut changed)?];
        if ends != [None, None] {
            return Ok((cycle, Stop::Ends(ends)));
        } else if cycle == start {
            changed = (0..pairs.list.len()).collect();
        }
        let differs = |&index: &usize| {
            let differs = samplers[0].value(index) != samplers[1].value(index);
            let is_hidden = differs && pairs.is_masked(index, samplers);
            if is_hidden {
                first_hidden[index].get_or_insert(cycle);
            }
            differs && !is_hidden
        };
        if let Some(index) =
            changed.iter().flat_map(|&index| &dependents[index]).copied().filter(differs).min()
        {
            return Ok((cycle, Stop::Differs(index)));
        }
        cycle = cycle.checked_add(1).ok_or_else(|| Error("the cycles pass 2^64".to_owned()))?;
    }
}

fn describe(
    pairs: &[Pair],
    index: usize,
    start: Cycle,
    cycle: Cycle,
    times: [String; 2],
    samplers: &mut [Sampler; 2],
) -> Mismatch {
    let mut last = cycle;
    while last < cycle.saturating_add(AFTER)
        && samplers
            .iter_mut()
            .all(|sampler| matches!(sampler.step(last + 1, &mut Vec::new()), Ok(None)))
    {
        last += 1;
    }
    let show = |(index, side): (usize, usize), at: Cycle| {
        let vars = &pairs[index].vars;
        vars[side].kind.show(samplers[side].value_in(index, at), vars[1 - side].kind)
    };
    let columns =
        pairs[index].valid.into_iter().chain([index]).flat_map(|index| [(index, 0), (index, 1)]);
    let title = |(index, side): (usize, usize)| {
        format!("{} ({})", pairs[index].vars[side].leaf(), ["A", "B"][side])
    };
    let row = |at: Cycle| {
        let cells = columns.clone().map(|column| show(column, at));
        (at, cells.chain([if at == cycle { "<-" } else { "" }.to_owned()]).collect())
    };
    let titles: Vec<_> = columns.clone().map(title).chain([String::new()]).collect();
    let [a, b] = [0, 1].map(|side| show((index, side), cycle));
    let waveform = text::table(&titles, (cycle.saturating_sub(BEFORE).max(start)..=last).map(row));
    Mismatch { cycle, times, signal: pairs[index].vars[0].name.clone(), a, b, waveform }
}
