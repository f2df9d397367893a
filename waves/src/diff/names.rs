//! One name for each signal of a dump, the same whichever simulator wrote it.
//!
//! Simulators disagree on the backslash of an escaped identifier. Here a name has one just if it
//! needs one, and then a space before the next dot, as in Verilog: `tb.\u.x .q`.

use super::value::Kind;
use std::collections::{HashMap, HashSet};

/// A variable of a dump.
#[derive(Clone, Debug)]
pub(super) struct Var {
    pub name: String,
    /// Where in the name its scope ends.
    scope_len: usize,
    /// Such as `[7:0]`, or nothing.
    pub range: String,
    pub kind: Kind,
    /// The index of its changes, which aliases share.
    pub signal: usize,
}

impl Var {
    /// Its scope, with the last dot.
    pub fn scope(&self) -> &str {
        &self.name[..self.scope_len]
    }

    pub fn leaf(&self) -> &str {
        &self.name[self.scope_len..]
    }

    /// The lowest index of its bits, if it declares one.
    pub fn low_bit(&self) -> Option<i64> {
        bounds(&self.range).map(|(left, right)| left.min(right))
    }
}

fn bounds(range: &str) -> Option<(i64, i64)> {
    let (left, right) = range.strip_prefix('[')?.strip_suffix(']')?.split_once(':')?;
    Some((left.parse().ok()?, right.parse().ok()?))
}

/// Takes a bit range off the end of `name`.
pub(super) fn split_range(name: &str) -> (&str, &str) {
    let start = name.rfind('[').filter(|&start| bounds(&name[start..]).is_some());
    name.split_at(start.unwrap_or(name.len()))
}

/// What stands between `scope` and a name in it.
pub(super) fn separator(scope: &str) -> &'static str {
    if scope.rfind('\\').is_some_and(|start| !scope[start..].contains(" .")) { " ." } else { "." }
}

/// What the names in `scope` start with.
fn prefix(scope: &str) -> [&str; 2] {
    [scope, if scope.is_empty() { "" } else { separator(scope) }]
}

fn join(scope: &str, written: &str) -> String {
    let ([scope, separator], bare) = (prefix(scope), written.strip_prefix('\\').unwrap_or(written));
    let is_plain = bare.chars().all(|c| c == '_' || c.is_alphanumeric() || "$[]()-@*".contains(c));
    [scope, separator, if is_plain { "" } else { "\\" }, bare].concat()
}

/// Verilator puts this scope around everything.
const TOP: &str = "TOP";

/// A full name that a user wrote, as it is spelt here.
pub(super) fn normalise(written: &str) -> String {
    // Some viewers show an array as a scope: `mem.[0]`.
    let written = written.replace(".[", "[");
    let mut rest =
        written.strip_prefix(TOP).and_then(|rest| rest.strip_prefix('.')).unwrap_or(&written);
    let mut name = String::new();
    loop {
        let end = rest.split_once(if rest.starts_with('\\') { " ." } else { "." });
        name = join(&name, end.map_or(rest, |(first, _)| first).trim_end());
        match end {
            Some((_, after)) => rest = after,
            None => return name,
        }
    }
}

/// Names the variables of a header as it is read.
#[derive(Default)]
pub(super) struct Hierarchy {
    /// The full name of each open scope.
    scopes: Vec<String>,
    vars: Vec<Var>,
}

impl Hierarchy {
    fn scope(&self) -> &str {
        self.scopes.last().map_or("", String::as_str)
    }

    pub fn enter(&mut self, name: &str) {
        let outer = self.scope();
        let is_hidden =
            name.is_empty() || name == TOP && !self.scopes.iter().any(|scope| !scope.is_empty());
        self.scopes.push(if is_hidden { outer.to_owned() } else { join(outer, name) });
    }

    pub fn leave(&mut self) {
        self.scopes.pop();
    }

    /// Adds a variable. `reference` is such as `q`, `q [3]`, `q[7:0]` or `\mem[0] [7:0]`.
    pub fn add(&mut self, reference: &str, kind: Kind, signal: usize) {
        let (name, range) = match reference.find(" [") {
            Some(start) => {
                let select = reference[start..].replace(' ', "");
                let range = select.find(':').and_then(|colon| select[..colon].rfind('['));
                let (index, range) = select.split_at(range.unwrap_or(select.len()));
                (format!("{}{index}", reference[..start].trim_end()), range.to_owned())
            }
            None => {
                // Without a space, what looks like a range may belong to an escaped identifier.
                let (name, range) = split_range(reference);
                let width =
                    bounds(range).map(|(left, right)| left.abs_diff(right).saturating_add(1));
                let fits = matches!(kind, Kind::Bits(bits) if Some(bits as u64) == width);
                let is_range =
                    fits && !name.starts_with('\\') || kind == Kind::Text && width.is_some();
                if is_range {
                    (name.into(), range.into())
                } else {
                    (reference.into(), String::new())
                }
            }
        };
        let full = join(self.scope(), &name);
        let scope_len = prefix(self.scope()).map(str::len).iter().sum();
        self.vars.push(Var { name: full, scope_len, range, kind, signal });
    }

    /// The variables. The parts of one vector get their ranges, and what still shares a name gets
    /// `@2`, `@3` and so on.
    pub fn finish(self) -> Vec<Var> {
        let mut vars = self.vars;
        let mut names = HashSet::with_capacity(vars.len());
        if vars.iter().all(|var| names.insert(&var.name)) {
            return vars;
        }
        let (mut ranges, mut split, mut seen) = (HashMap::new(), HashSet::new(), HashSet::new());
        let mut is_new = Vec::new();
        for var in &vars {
            is_new.push(seen.insert((&var.name, &var.range, var.signal)));
            if *ranges.entry(&var.name).or_insert(&var.range) != &var.range {
                split.insert(var.name.clone());
            }
        }
        let mut is_new = is_new.into_iter();
        vars.retain(|_| is_new.next() == Some(true));
        let mut uses = HashMap::new();
        for var in &mut vars {
            if split.contains(&var.name) {
                var.name += &var.range;
            }
            while let count @ 2.. =
                *uses.entry(var.name.clone()).and_modify(|count| *count += 1).or_insert(1_u64)
            {
                var.name += &format!("@{count}");
            }
        }
        vars
    }
}
