//! The map from one dump's names to the other's.

use super::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    line: usize,
    names: [String; 2],
}

/// Lines of `NAME_IN_A = NAME_IN_B`, where a name is a signal, a scope, or a prefix that ends in `*`.
///
/// A comma, a semicolon, a tab, spaces or `->` serve as well as `=`, and `#` starts a comment.
/// The longest match wins, and a name that nothing matches stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NameMap(Vec<Entry>);

/// A name without the bit range, and without the scope that Verilator puts around everything.
pub(super) fn plain(name: &str) -> &str {
    let name = name.strip_prefix("TOP.").unwrap_or(name);
    name.rsplit_once('[').filter(|(_, bits)| bits.contains(':')).map_or(name, |(name, _)| name)
}

/// What follows `pattern` in `name`, if it matches.
fn rest<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.strip_prefix(prefix),
        None => name.strip_prefix(pattern).filter(|rest| rest.is_empty() || rest.starts_with('.')),
    }
}

impl NameMap {
    /// Reads a map file's text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut entries = Vec::new();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        for (content, line) in text.split(['\n', '\r']).zip(1..) {
            let content = content.split('#').next().unwrap_or_default().replace("->", "=");
            let words = content.split(|c: char| c.is_whitespace() || "=,;|\"'".contains(c));
            match words.map(plain).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
                [] => {}
                [a, b] => entries.push(Entry { line, names: [a.to_owned(), b.to_owned()] }),
                _ => {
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
        let matches =
            self.0.iter().filter_map(|entry| Some((rest(&entry.names[0], name)?, &entry.names[1])));
        let longest = matches.min_by_key(|(rest, _)| rest.len());
        longest.map_or(name.to_owned(), |(rest, target)| {
            format!("{}{rest}", target.trim_end_matches('*'))
        })
    }

    /// Refuses a line that names nothing, since a misspelt name would drop a check in silence.
    pub(super) fn check(&self, dumps: [Vec<&str>; 2]) -> Result<(), Error> {
        for Entry { line, names } in &self.0 {
            for ((pattern, dump), which) in names.iter().zip(&dumps).zip(["first", "second"]) {
                if !dump.iter().any(|name| rest(pattern, name).is_some()) {
                    let pattern = pattern.escape_debug();
                    return Err(Error(format!(
                        "line {line} of the map: the {which} dump has no signal or scope `{pattern}` (letter case counts)"
                    )));
                }
            }
        }
        Ok(())
    }
}
