//! What a dump says about when its signals matter.
//!
//! A comment reads `railcast qualifiers SIGNAL:VALID:LANES… in SCOPE…`, where `VALID` or `LANES`
//! may be empty.

use super::SIGNATURE;
use crate::Variable;
use std::collections::{BTreeMap, HashMap};

const PREFIX: &str = "railcast qualifiers ";
/// Keeps a comment short enough for converters between the formats.
const SCOPES_PER_COMMENT: usize = 16;

/// Version 0.1.0 wrote no such comments. These are its streams, and the fields that they have.
const OLD_STREAMS: [&str; 12] = [
    "burst",
    "completion",
    "header",
    "line_rx",
    "line_tx",
    "post",
    "read",
    "rx_data",
    "rx_frame",
    "tx_data",
    "tx_frame",
    "write",
];
const OLD_FIELDS: [&str; 12] = [
    "address", "command", "data", "enable", "keep", "last", "length", "offset", "peer", "rail",
    "tag", "urgent",
];

/// The comments that declare the qualifiers of `variables`, as far as those are among them.
pub(super) fn comments(variables: &[Variable]) -> Vec<String> {
    let mut scopes = BTreeMap::<String, Vec<&str>>::new();
    for module in variables.chunk_by(|a, b| a.scope == b.scope) {
        let signals = || module.iter().map(|variable| &variable.signal);
        let names: HashMap<_, _> =
            signals().map(|signal| (signal.word, signal.name.as_str())).collect();
        let name =
            |word: Option<usize>| word.and_then(|word| names.get(&word)).map_or("", |name| name);
        let entries = signals()
            .map(|signal| format!("{}:{}:{} ", signal.name, name(signal.guard), name(signal.lanes)))
            .filter(|entry| !entry.ends_with(":: "));
        scopes.entry(entries.collect()).or_default().push(&module[0].scope);
    }
    scopes.remove("");
    let mut comments = Vec::new();
    for (entries, scopes) in &scopes {
        let comment = |scopes: &[&str]| format!("{PREFIX}{entries}in {}", scopes.join(" "));
        comments.extend(scopes.chunks(SCOPES_PER_COMMENT).map(comment));
    }
    comments
}

/// The qualifiers that one of railcast's dumps declares.
pub(crate) struct Qualifiers<'a> {
    is_old: bool,
    /// The entries of each scope.
    scopes: HashMap<&'a str, usize>,
    entries: Vec<HashMap<&'a str, [&'a str; 2]>>,
}

impl<'a> Qualifiers<'a> {
    pub fn read(version: &str, comments: &'a [String]) -> Self {
        let (mut scopes, mut entries) = (HashMap::new(), Vec::new());
        let entry = |entry: &'a str| {
            let mut names = entry.split(':');
            Some((names.next()?, [names.next()?, names.next()?]))
        };
        for (list, within) in comments
            .iter()
            .filter_map(|comment| comment.trim().strip_prefix(PREFIX)?.split_once(" in "))
        {
            scopes.extend(within.split_whitespace().map(|scope| (scope, entries.len())));
            entries.push(list.split_whitespace().filter_map(entry).collect());
        }
        Self { is_old: version.starts_with(&format!("{SIGNATURE} 0.1.0 ")), scopes, entries }
    }

    /// The full names of a signal's `valid`, and of the signal that has a bit for each of its bytes.
    pub fn of(&self, name: &str) -> [Option<String>; 2] {
        let declared = || {
            let (scope, signal) = name.rsplit_once('.')?;
            let names = self.entries[*self.scopes.get(scope)?].get(signal)?;
            Some(names.map(|name| (!name.is_empty()).then(|| format!("{scope}.{name}"))))
        };
        if self.is_old { old(name) } else { declared() }.unwrap_or_default()
    }
}

fn old(name: &str) -> Option<[Option<String>; 2]> {
    let (stem, field) = name.rsplit_once('_').filter(|(_, field)| OLD_FIELDS.contains(field))?;
    let is_stream =
        |stream: &&str| stem.strip_suffix(stream).is_some_and(|rest| rest.ends_with(['.', '_']));
    let lanes = if OLD_STREAMS.into_iter().find(is_stream)? == "write" { "enable" } else { "keep" };
    Some([Some(format!("{stem}_valid")), (field == "data").then(|| format!("{stem}_{lanes}"))])
}
