//! Finds the first cycle in which two dumps differ.
//!
//! Each dump is sampled just before its own clock's rising edges, so timescales do not matter.
//! Both are streamed: memory follows the signals, not the length.

mod names;
mod reader;

pub use names::NameMap;
pub use reader::READER_THREAD;

use crate::dump::NAME_CHARS;
use crate::text;
use railcast_hw::Cycle;
use reader::{Header, Sampler, Var};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// Cycles that a mismatch's waveform shows before it, and after.
const BEFORE: Cycle = 5;
const AFTER: Cycle = 3;

/// The fields of a stream, which do not matter while its `valid` is low.
const PAYLOAD: [&str; 14] = [
    "data", "keep", "last", "strb", "user", "enable", "address", "peer", "command", "tag",
    "offset", "length", "urgent", "rail",
];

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

/// The first difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// Its cycle.
    pub cycle: Cycle,
    /// The signal's name in the first dump. Where a dump ends early, that dump's clock.
    pub signal: String,
    /// The value in the first dump.
    pub a: String,
    /// The value in the second.
    pub b: String,
    /// The cycles around it.
    pub waveform: String,
}

/// The result of a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The first difference, if there is one.
    pub mismatch: Option<Mismatch>,
    /// Cycles found equal.
    pub cycles: Cycle,
    /// Signals compared.
    pub paired: usize,
    /// Signals of each dump that were not compared.
    pub unpaired: [Vec<String>; 2],
}

/// A signal in both dumps, with the pairs that say when it matters.
struct Pair {
    vars: [Var; 2],
    valid: Option<usize>,
    keep: Option<usize>,
}

/// Compares `sources`. `x` and `z` equal only themselves.
///
/// Unless both dumps are railcast's own or `strict` is set, `s_data`, `s_keep` and the like do
/// not matter while `s_valid` is low, nor do the bytes of `s_data` that `s_keep` leaves out.
pub fn compare(sources: &[Source; 2], map: &NameMap, strict: bool) -> Result<Comparison, Error> {
    let headers = [Header::read(&sources[0])?, Header::read(&sources[1])?];
    let (mut pairs, unpaired) = pair(&headers, map)?;
    if !strict && headers.iter().any(|header| header.first_cycle.is_none()) {
        find_guards(&mut pairs);
    }
    let clocks = headers.each_ref().map(|header| header.clock.name.clone());
    let start = headers.iter().filter_map(|header| header.first_cycle).max().unwrap_or(0);
    let [a, b] = headers;
    let vars = |side: usize| pairs.iter().map(|pair| pair.vars[side].clone()).collect();
    let mut samplers = [a.sample(vars(0), start), b.sample(vars(1), start)];

    let mut dependents = vec![Vec::new(); pairs.len()];
    for (index, pair) in pairs.iter().enumerate() {
        [Some(index), pair.valid, pair.keep]
            .into_iter()
            .flatten()
            .for_each(|cause| dependents[cause].push(index));
    }
    let (mut cycle, mut changed) = (start, Vec::new());
    let mismatch = loop {
        changed.clear();
        let alive =
            [samplers[0].step(cycle, &mut changed)?, samplers[1].step(cycle, &mut changed)?];
        if let Some(side) = alive.iter().position(|alive| !alive) {
            if cycle == start {
                let path = sources[side].path.display();
                return Err(Error(format!(
                    "{path}: `{}` never rises outside reset from cycle {start} on",
                    clocks[side]
                )));
            }
            let [a, b] = alive.map(|alive| if alive { "goes on" } else { "has ended" }.to_owned());
            break alive.contains(&true).then(|| Mismatch {
                cycle,
                signal: clocks[side].clone(),
                a,
                b,
                waveform: String::new(),
            });
        }
        let suspects = changed.iter().flat_map(|&index| &dependents[index]);
        if let Some(&index) =
            suspects.filter(|&&index| differs(&pairs[index], index, &samplers)).min()
        {
            break Some(describe(&pairs, index, start, cycle, &mut samplers));
        }
        cycle += 1;
    };
    Ok(Comparison { mismatch, cycles: cycle - start, paired: pairs.len(), unpaired })
}

fn pair(headers: &[Header; 2], map: &NameMap) -> Result<(Vec<Pair>, [Vec<String>; 2]), Error> {
    map.check(
        headers.each_ref().map(|header| header.vars.iter().map(|var| var.name.as_str()).collect()),
    )?;
    let in_b: HashMap<_, _> = headers[1].vars.iter().map(|var| (var.name.as_str(), var)).collect();
    let (mut pairs, mut unpaired, mut used) =
        (Vec::new(), [Vec::new(), Vec::new()], HashSet::new());
    for a in headers[0].vars.iter().filter(|var| var.name != headers[0].clock.name) {
        let Some(&b) = in_b.get(map.apply(&a.name).as_str()) else {
            unpaired[0].push(a.name.clone());
            continue;
        };
        used.insert(&b.name);
        // FST holds a state's name as a vector of ASCII.
        let is_ascii = |text: &Var, bits: &Var| {
            text.width.is_none() && bits.width == Some(8 * NAME_CHARS as u32)
        };
        if a.width.is_some() == b.width.is_some() || is_ascii(a, b) || is_ascii(b, a) {
            let as_text = a.width.is_some() != b.width.is_some();
            pairs.push(Pair {
                vars: [a, b].map(|var| Var { as_text, ..var.clone() }),
                valid: None,
                keep: None,
            });
        } else {
            let kind =
                |var: &Var| var.width.map_or("text".to_owned(), |width| format!("{width} bits"));
            unpaired[0].push(format!("{} ({}, but {} has {})", a.name, kind(a), b.name, kind(b)));
        }
    }
    let is_left = |var: &&Var| !used.contains(&var.name) && var.name != headers[1].clock.name;
    unpaired[1] = headers[1].vars.iter().filter(is_left).map(|var| var.name.clone()).collect();
    if pairs.is_empty() {
        let [a, b] =
            unpaired.each_ref().map(|names| names.first().map_or("nothing", String::as_str));
        return Err(Error(format!(
            "no signal could be paired: the first dump has `{a}`, the second `{b}`; pair their scopes with --map"
        )));
    }
    Ok((pairs, unpaired))
}

fn find_guards(pairs: &mut [Pair]) {
    let by_name: HashMap<_, _> =
        pairs.iter().enumerate().map(|(index, pair)| (pair.vars[0].name.clone(), index)).collect();
    for pair in pairs {
        let Some((stem, field)) = pair.vars[0].name.rsplit_once('_') else { continue };
        if PAYLOAD.contains(&field) {
            pair.valid = by_name.get(&format!("{stem}_valid")).copied();
            let lanes =
                ["keep", "enable"].iter().find_map(|lanes| by_name.get(&format!("{stem}_{lanes}")));
            pair.keep = lanes.copied().filter(|_| field == "data");
        }
    }
}

fn differs(pair: &Pair, index: usize, [a, b]: &[Sampler; 2]) -> bool {
    let (ours, theirs) = (a.value(index), b.value(index));
    // A narrower vector counts as extended with zeros.
    let digits = |bits: &[u8]| bits.iter().position(|&bit| bit != b'0').unwrap_or(bits.len());
    if ours[digits(ours)..] == theirs[digits(theirs)..]
        || pair.valid.is_some_and(|valid| a.value(valid) == b"0")
    {
        return false;
    }
    match pair
        .keep
        .map(|keep| a.value(keep))
        .filter(|keep| 8 * keep.len() == ours.len() && ours.len() == theirs.len())
    {
        Some(keep) => keep
            .iter()
            .zip(ours.chunks(8).zip(theirs.chunks(8)))
            .any(|(&bit, (x, y))| bit != b'0' && x != y),
        None => true,
    }
}

fn describe(
    pairs: &[Pair],
    index: usize,
    start: Cycle,
    cycle: Cycle,
    samplers: &mut [Sampler; 2],
) -> Mismatch {
    let mut last = cycle;
    while last < cycle + AFTER
        && samplers
            .iter_mut()
            .all(|sampler| sampler.step(last + 1, &mut Vec::new()).unwrap_or(false))
    {
        last += 1;
    }
    let columns: Vec<_> = pairs[index]
        .valid
        .into_iter()
        .chain([index])
        .flat_map(|index| [(index, 0), (index, 1)])
        .collect();
    let title = |&(index, side): &(usize, usize)| {
        format!(
            "{} ({})",
            pairs[index].vars[side].name.rsplit('.').next().unwrap_or_default(),
            ["A", "B"][side]
        )
    };
    let row = |at: Cycle| {
        let cells = columns.iter().map(|&(index, side)| samplers[side].show(index, at));
        (at, cells.chain([if at == cycle { "<-" } else { "" }.to_owned()]).collect())
    };
    let titles: Vec<_> = columns.iter().map(title).chain([String::new()]).collect();
    let [a, b] = samplers.each_ref().map(|sampler| sampler.show(index, cycle));
    let waveform = text::table(&titles, (cycle.saturating_sub(BEFORE).max(start)..=last).map(row));
    Mismatch { cycle, signal: pairs[index].vars[0].name.clone(), a, b, waveform }
}
