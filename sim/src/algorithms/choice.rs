//! An algorithm with its block count, as a scenario asks for it.

use super::search::Search;
use super::{Algorithm, Builder, Kind};
use crate::cost::Estimate;
use crate::error::ensure;
use crate::scenario::{MAX_BLOCKS, Machine};
use crate::schedule::{Schedule, Shape};
use crate::{Result, Scenario};

/// An algorithm with all its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The algorithm.
    pub algorithm: &'static Algorithm,
    /// Rounds of its pipeline, or 1.
    pub rounds: u64,
    /// Interleaved copies, or 1.
    pub copies: u64,
    pub(super) shape: Shape,
}

impl Choice {
    /// `algorithm` with at least `blocks`, in `copies`.
    pub fn fit(algorithm: &'static Algorithm, shape: Shape, blocks: u64, copies: u64) -> Self {
        let copies = if algorithm.kind == Kind::Interleaved { copies } else { 1 };
        let (one, two) = (algorithm.blocks(shape, 1), algorithm.blocks(shape, 2));
        let more = blocks.div_ceil(copies).saturating_sub(one);
        Self {
            algorithm,
            rounds: if algorithm.is_pipelined() { 1 + more.div_ceil(two - one) } else { 1 },
            copies,
            shape,
        }
    }

    /// What `scenario` asks for, with whatever it leaves open chosen for `machine`. Also returns
    /// its cost, and a warning for each key that could not be followed. `admit` may refuse the memory
    /// to cost so many transfers. It has no say in the choice.
    pub(crate) fn of(
        scenario: &Scenario,
        machine: &Machine,
        admit: impl Fn(u64) -> Result<()>,
    ) -> Result<(Self, Estimate, Vec<String>)> {
        let mut search = Search::new(scenario, machine, &admit);
        let choice = match scenario.algorithm.as_str() {
            "auto" => search.best_algorithm()?,
            name => match search.start(super::find(name)?) {
                start if start.algorithm.is_pipelined() && scenario.blocks.is_none() => {
                    search.tune(start, f64::INFINITY)?.0
                }
                start => start,
            },
        };
        let (name, blocks) = (choice.algorithm.name, choice.blocks());
        ensure!(
            blocks <= MAX_BLOCKS,
            "{name} needs {blocks} blocks here, but the limit is {MAX_BLOCKS}"
        );
        let mut warnings = Vec::new();
        if let Some(asked) =
            scenario.blocks.filter(|&asked| asked != blocks && !choice.algorithm.is_pipelined())
        {
            warnings.push(format!("{name} has a fixed block count: it uses {blocks}, not {asked}"));
        }
        if scenario.copies.is_some_and(|asked| asked != choice.copies) {
            warnings.push(format!("{name} does not interleave copies; only rotation and cube do"));
        }
        Ok((choice, search.estimate(choice)?, warnings))
    }

    /// The blocks of all copies.
    pub fn blocks(&self) -> u64 {
        self.copies * self.algorithm.blocks(self.shape, self.rounds)
    }

    /// The blocks that hold a byte.
    pub(crate) fn filled_blocks(&self) -> u64 {
        self.blocks().min(self.shape.bytes)
    }

    /// The most transfers that its schedule can have.
    pub(super) fn transfers(&self) -> u64 {
        self.filled_blocks() * self.shape.nodes as u64
    }

    pub(super) fn blocks_per_round(&self) -> u64 {
        self.copies * (self.algorithm.blocks(self.shape, 2) - self.algorithm.blocks(self.shape, 1))
    }

    /// Writes its schedule.
    pub fn schedule(&self) -> Schedule {
        let mut builder =
            Builder::new(self.shape, self.rounds, self.blocks() / self.copies, self.copies);
        (self.algorithm.build)(&mut builder);
        builder.finish()
    }
}
