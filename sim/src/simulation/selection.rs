//! Picks the signals to record by the user's globs.

use crate::error::ensure;
use crate::scenario::Place;
use crate::{Error, Result};
use globset::{Glob, GlobSet, GlobSetBuilder};
use railcast_hw::signal::Signal;

const TOP: &str = "cluster.";

pub(super) struct Selection {
    globs: GlobSet,
    /// Each of the user's patterns, and whether it has matched.
    patterns: Vec<(String, bool)>,
    found: Vec<usize>,
    /// Signals chosen so far.
    pub count: u64,
}

impl Selection {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let bad = |error: globset::Error| Error::Input(format!("--signals: {error}"));
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            // Messages spell an adapter `node1.B`, and a leaf `leaf3.B`.
            let pattern = pattern.parse().ok().and_then(Place::scope).unwrap_or(pattern.clone());
            globs.add(Glob::new(&pattern).map_err(bad)?);
        }
        let patterns = patterns.iter().map(|pattern| (pattern.clone(), false)).collect();
        Ok(Self { globs: globs.build().map_err(bad)?, patterns, found: Vec::new(), count: 0 })
    }

    /// Whether a pattern matches `name`, with or without the top scope.
    fn matches(&mut self, name: &str) -> bool {
        let mut matches = false;
        for name in [name].into_iter().chain(name.strip_prefix(TOP)) {
            self.globs.matches_into(name, &mut self.found);
            self.found.iter().for_each(|&index| (self.patterns[index].1, matches) = (true, true));
        }
        matches
    }

    /// Those of the `signals` in `scope` that match, or lie in a scope that does.
    pub fn choose<'s>(&mut self, scope: &str, signals: &'s [Signal]) -> Vec<&'s Signal> {
        let mut name = format!("{scope}.");
        let scopes = name.match_indices('.').filter(|&(end, _)| self.matches(&scope[..end]));
        let takes_all = scopes.count() > 0;
        let is_chosen = |signal: &&Signal| {
            name.replace_range(scope.len() + 1.., &signal.name);
            self.patterns.is_empty() || self.matches(&name) || takes_all
        };
        let chosen: Vec<_> = signals.iter().filter(is_chosen).collect();
        self.count += chosen.len() as u64;
        chosen
    }

    /// Refuses a pattern that has matched nothing.
    pub fn check(&self) -> Result<()> {
        for (pattern, has_matched) in &self.patterns {
            ensure!(
                *has_matched || pattern.trim_start_matches(TOP) == "clk" && self.count > 0,
                "--signals `{pattern}` matches no signal; names look like cluster.node0.adapter_a.tx_control.state"
            );
        }
        Ok(())
    }
}
