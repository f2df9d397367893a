//! The map from one dump's names to the other's.

use super::Error;
use super::names::{Var, normalise, separator, split_range};
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    line: usize,
    written: [String; 2],
    names: [String; 2],
}

/// Lines of `NAME_IN_A = NAME_IN_B`, where a name is a signal, an array, a scope, or a prefix that
/// ends in `*`.
///
/// A comma, a semicolon, a tab, spaces or `->` serve as well as `=`, and `#` starts a comment.
/// The longest match wins, and a name that nothing matches stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NameMap(Vec<Entry>);

/// What follows `pattern` in `name`, if it matches.
fn rest<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.strip_prefix(prefix),
        None => name.strip_prefix(pattern).filter(|rest| {
            rest.is_empty() || rest.starts_with('[') || rest.starts_with(separator(pattern))
        }),
    }
}

/// The names on a line. An escaped identifier may hold `#`, and with spaces around it, anything.
fn names_on(line: &str) -> Vec<String> {
    let is_escaped = |at: usize| {
        line[..at].rsplit(char::is_whitespace).next().is_some_and(|word| word.contains('\\'))
    };
    let comment = line.match_indices('#').map(|(at, _)| at).find(|&at| !is_escaped(at));
    let line = &line[..comment.unwrap_or(line.len())];
    let names =
        glue(line.replace("->", "=").split(|c: char| c.is_whitespace() || "=,;|\"'".contains(c)));
    if names.len() > 2 && line.contains('\\') {
        return glue(line.split_whitespace().filter(|word| !["=", "->", ",", ";"].contains(word)));
    }
    names
}

/// Joins a range, or what follows an escaped scope, to the word before.
fn glue<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        match names.last_mut() {
            Some(name) if word.starts_with('[') => name.push_str(word),
            Some(name) if word.starts_with('.') => name.extend([" ", word]),
            _ => names.push(word.to_owned()),
        }
    }
    names
}

/// What `written` may stand for, the likeliest first: a part of a vector, an escaped identifier
/// that ends like one, or the whole vector.
fn readings(written: &str) -> [String; 3] {
    let (name, range) = split_range(written);
    let mut readings = [normalise(name) + range, normalise(written), normalise(name)];
    if separator(written) != "." {
        readings.swap(0, 1);
    }
    readings
}

impl NameMap {
    /// Reads a map file's text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut entries = Vec::new();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        for (content, line) in text.split(['\n', '\r']).zip(1..) {
            match <[String; 2]>::try_from(names_on(content)) {
                Ok(written) => {
                    let names = written.each_ref().map(|name| normalise(split_range(name).0));
                    entries.push(Entry { line, written, names });
                }
                Err(names) if names.is_empty() => {}
                Err(_) => {
                    return Err(Error(format!(
                        "line {line} of the map: expected `NAME_IN_A = NAME_IN_B` or a `#` comment, found `{}`",
                        content.trim().escape_debug()
                    )));
                }
            }
        }
        Ok(Self(entries))
    }

    /// The second dump's name for `name`.
    pub fn apply(&self, name: &str) -> String {
        self.find(name).unwrap_or_else(|| name.to_owned())
    }

    /// The second dump's name for `name`, if a line matches it.
    pub(super) fn find(&self, name: &str) -> Option<String> {
        let matches =
            self.0.iter().filter_map(|entry| Some((rest(&entry.names[0], name)?, &entry.names)));
        let (rest, [pattern, target]) = matches.min_by_key(|(rest, _)| rest.len())?;
        let target = target.trim_end_matches('*');
        Some(match rest.strip_prefix(separator(pattern)) {
            Some(inner) => format!("{target}{}{inner}", separator(target)),
            None => format!("{target}{rest}"),
        })
    }

    /// Whether a line is for this one signal.
    pub(super) fn names(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry.names[0] == name)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The map in the names of `dumps`. It refuses a line that names nothing, or that another line
    /// overrules, since that would drop a check in silence.
    pub(super) fn resolve(&self, dumps: [&[Var]; 2]) -> Result<Self, Error> {
        let mut entries = self.0.clone();
        let mut targets = HashMap::new();
        for Entry { line, written, names } in &mut entries {
            for (side, which) in ["first", "second"].into_iter().enumerate() {
                let exists = |pattern: &String| {
                    dumps[side].iter().any(|var| rest(pattern, &var.name).is_some())
                };
                names[side] = readings(&written[side]).into_iter().find(exists).ok_or_else(|| {
                    let name = written[side].replace(char::is_control, "?");
                    Error(format!(
                        "line {line} of the map: the {which} dump has no signal or scope `{name}` (letter case counts)"
                    ))
                })?;
            }
            let (first, target) =
                targets.entry(names[0].clone()).or_insert((*line, names[1].clone()));
            if *target != names[1] {
                return Err(Error(format!(
                    "line {line} of the map: line {first} already pairs `{}` with `{target}`",
                    names[0]
                )));
            }
        }
        Ok(Self(entries))
    }
}
