//! Gives each signal of the first dump its partner in the second, and its qualifiers.

use super::header::Header;
use super::names::{Var, normalise};
use super::sampler::Sampler;
use super::value::{Kind, differ_in_lanes};
use super::{Comparison, Error, Options};
use crate::dump::qualifiers::Qualifiers;
use crate::text::NAME_CHARS;
use globset::{GlobBuilder, GlobSet};
use std::collections::HashMap;

/// A signal in both dumps, with the pairs that say when it matters.
pub(super) struct Pair {
    pub vars: [Var; 2],
    pub valid: Option<usize>,
    pub lanes: Option<usize>,
}

/// The pairs. Each has the slot of its index in both samplers.
pub(super) struct Pairs {
    pub list: Vec<Pair>,
    /// The dump that declares the qualifiers.
    model: usize,
}

impl Pairs {
    /// Pairs the signals, and lists in `result` those that are left over.
    pub fn find(
        headers: [&Header; 2],
        options: &Options,
        result: &mut Comparison,
    ) -> Result<Self, Error> {
        let [first, second] = headers;
        let map = options.map.resolve([&first.vars, &second.vars])?;
        let is_ignored = ignored(&first.vars, &options.ignore)?;
        let in_b: HashMap<_, _> = second.vars.iter().map(|var| &var.name).zip(0..).collect();
        let (mut list, mut used) = (Vec::new(), vec![false; second.vars.len()]);
        for (a, is_ignored) in
            first.vars.iter().zip(is_ignored).filter(|(var, _)| !first.is_time(var))
        {
            let mapped = map.find(&a.name);
            let b = in_b.get(mapped.as_ref().unwrap_or(&a.name)).map(|&index: &usize| {
                used[index] = true;
                &second.vars[index]
            });
            let name = match b.map(|b| pair(a, b, &|| map.names(&a.name))) {
                _ if is_ignored => {
                    result.ignored.push(a.name.clone());
                    continue;
                }
                Some(Ok(pair)) => {
                    list.push(pair);
                    continue;
                }
                Some(Err(why)) => format!("{} ({why})", a.name),
                // The clock under another name says nothing more.
                None if a.signal == first.clock.signal => continue,
                None => a.name.clone(),
            };
            if map.is_empty() || mapped.is_some() || b.is_some() {
                result.missing.push(name.clone());
            }
            result.unpaired[0].push(name);
        }
        let left = second.vars.iter().zip(used).filter(|(var, used)| !used && !second.is_time(var));
        result.unpaired[1] = left.map(|(var, _)| var.name.clone()).collect();
        result.paired = list.len();
        if list.is_empty() {
            let [a, b] = result
                .unpaired
                .each_ref()
                .map(|names| names.first().map_or("nothing", String::as_str));
            return Err(Error(if result.ignored.is_empty() || !result.unpaired[0].is_empty() {
                format!(
                    "no signal could be paired: the first dump has `{a}`, the second `{b}`; pair their scopes with --map"
                )
            } else {
                "--ignore leaves no signal to compare".to_owned()
            }));
        }
        let is_own = headers.map(|header| header.first_cycle.is_some());
        let mut pairs = Self { list, model: usize::from(is_own[1]) };
        if !options.strict && is_own[0] != is_own[1] {
            pairs.qualify(headers[pairs.model]);
        }
        Ok(pairs)
    }

    fn qualify(&mut self, header: &Header) {
        let declared = Qualifiers::read(&header.version, &header.comments);
        let names = self.list.iter().map(|pair| pair.vars[self.model].name.clone());
        let by_name: HashMap<_, _> = names.zip(0..).collect();
        for pair in &mut self.list {
            [pair.valid, pair.lanes] =
                declared.of(&pair.vars[self.model].name).map(|name| by_name.get(&name?).copied());
        }
    }

    /// Whether the qualifiers say that a pair's present difference does not matter.
    pub fn is_masked(&self, index: usize, samplers: &[Sampler; 2]) -> bool {
        let (pair, model) = (&self.list[index], &samplers[self.model]);
        let [a, b] = samplers.each_ref().map(|sampler| sampler.value(index));
        // A zero has no digits.
        pair.valid.is_some_and(|valid| model.value(valid).is_empty())
            || pair.lanes.is_some_and(|lanes| match self.list[lanes].vars[self.model].kind {
                Kind::Bits(count) => !differ_in_lanes(a, b, model.value(lanes), count),
                _ => false,
            })
    }
}

/// The pair of `a` and `b`, or why they cannot be compared.
fn pair(a: &Var, b: &Var, is_named_in_map: &dyn Fn() -> bool) -> Result<Pair, String> {
    // railcast's FST holds a state's name as a vector of ASCII.
    const NAME: usize = 8 * NAME_CHARS;
    let mut vars = [a.clone(), b.clone()];
    match (a.kind, b.kind) {
        (Kind::Text, Kind::Bits(NAME)) => vars[1].kind = Kind::Ascii(NAME),
        (Kind::Bits(NAME), Kind::Text) => vars[0].kind = Kind::Ascii(NAME),
        (Kind::Bits(_), Kind::Bits(_)) => {
            if a.low_bit().zip(b.low_bit()).is_some_and(|(a, b)| a != b) && !is_named_in_map() {
                return Err(format!("bits {}, but {} has {}", a.range, b.name, b.range));
            }
        }
        (ours, theirs) if ours == theirs => {}
        (ours, theirs) => return Err(format!("{ours}, but {} is {theirs}", b.name)),
    }
    Ok(Pair { vars, valid: None, lanes: None })
}

/// For each of `vars`, whether one of `patterns` matches it, its array or a scope around it.
fn ignored(vars: &[Var], patterns: &[String]) -> Result<Vec<bool>, Error> {
    let mut ignored = vec![false; vars.len()];
    for pattern in patterns {
        let bad = |error: globset::Error| Error(format!("--ignore {pattern}: {}", error.kind()));
        let mut globs = GlobSet::builder();
        for spelling in [pattern.clone(), normalise(pattern)] {
            // Brackets are an index, as in the names.
            let literal = spelling.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
            for within in ["", ".*", " .*", r"\[*"] {
                globs.add(
                    GlobBuilder::new(&format!("{literal}{within}"))
                        .backslash_escape(true)
                        .build()
                        .map_err(bad)?,
                );
            }
        }
        let (globs, mut is_used) = (globs.build().map_err(bad)?, false);
        for (Var { name, .. }, ignored) in vars.iter().zip(&mut ignored) {
            if globs.is_match(name)
                || name.split_once('.').is_some_and(|(_, inner)| globs.is_match(inner))
            {
                (*ignored, is_used) = (true, true);
            }
        }
        if !is_used {
            return Err(Error(format!("--ignore {pattern} matches no signal of the first dump")));
        }
    }
    Ok(ignored)
}
