//! An algorithm with its block count, as a scenario asks for it.

use super::fold::Fold;
use super::search::Search;
use super::{Algorithm, Builder, Kind};
use crate::Result;
use crate::cost::Estimate;
use crate::error::ensure;
use crate::schedule::{MAX_BLOCKS, Schedule, Shape};
use railcast_hw::{Config, Fabric};

/// A schedule of no more transfers than this is not worth folding.
const MOST_UNFOLDED: u64 = 1 << 20;

/// What is asked for. The search chooses the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub algorithm: Option<&'static Algorithm>,
    pub blocks: Option<u64>,
    pub copies: Option<u64>,
}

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
    /// The nodes on a full leaf.
    pub(super) leaf: usize,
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
            leaf: shape.nodes,
        }
    }

    /// The same for `fabric`, in place of one crossbar for each rail.
    pub fn on(self, fabric: &Fabric) -> Self {
        Self { leaf: fabric.leaf_size(), ..self }
    }

    /// The same with at least `blocks`, in `copies`.
    pub(super) fn refit(self, blocks: u64, copies: u64) -> Self {
        Self { leaf: self.leaf, ..Self::fit(self.algorithm, self.shape, blocks, copies) }
    }

    /// What `request` asks for, with whatever it leaves open chosen for `config`. Also returns
    /// its cost, and a warning for each key that could not be followed. `admit` may refuse the memory
    /// to cost so many transfers. It has no say in the choice.
    pub(crate) fn of(
        request: Request,
        shape: Shape,
        config: &Config,
        admit: impl Fn(u64) -> Result<()>,
    ) -> Result<(Self, Estimate, Vec<String>)> {
        let mut search = Search::new(request, shape, config, &admit);
        let choice = match request.algorithm {
            None => search.best_algorithm()?,
            Some(algorithm) => match search.start(algorithm) {
                start if start.algorithm.is_pipelined() && request.blocks.is_none() => {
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
            request.blocks.filter(|&asked| asked != blocks && !choice.algorithm.is_pipelined())
        {
            warnings.push(format!("{name} has a fixed block count: it uses {blocks}, not {asked}"));
        }
        if request.copies.is_some_and(|asked| asked != choice.copies) {
            warnings.push(format!("{name} does not interleave copies; only rotation and cube do"));
        }
        Ok((choice, search.estimate(choice)?, warnings))
    }

    /// The blocks of all copies.
    pub fn blocks(&self) -> u64 {
        self.copies * self.algorithm.blocks(self.shape, self.rounds)
    }

    /// The blocks that hold a byte.
    fn filled_blocks(&self) -> u64 {
        self.blocks().min(self.shape.bytes)
    }

    /// The most transfers that its schedule can have.
    pub(super) fn transfers(&self) -> u64 {
        self.filled_blocks() * self.shape.nodes as u64
    }

    /// The most of those that it stores.
    pub(crate) fn stored_transfers(&self) -> u64 {
        if let Some(fold) = self.fold() {
            return fold.short(self).transfers();
        }
        let repeats = self.algorithm.kind == Kind::Pipelined && self.blocks() <= self.shape.bytes;
        Self { rounds: if repeats { 1 } else { self.rounds }, ..*self }.transfers()
    }

    pub(super) fn blocks_per_round(&self) -> u64 {
        self.copies * (self.algorithm.blocks(self.shape, 2) - self.algorithm.blocks(self.shape, 1))
    }

    fn fold(&self) -> Option<Fold> {
        (self.transfers() > MOST_UNFOLDED).then(|| Fold::of(self))?
    }

    /// Writes its schedule.
    pub fn schedule(&self) -> Schedule {
        self.fold().map_or_else(|| self.listed(), |fold| fold.schedule(self))
    }

    /// The same as its algorithm writes it.
    pub(super) fn listed(&self) -> Schedule {
        let mut builder = Builder::new(
            self.shape,
            self.leaf,
            self.rounds,
            self.blocks() / self.copies,
            self.copies,
        );
        (self.algorithm.build)(&mut builder);
        builder.finish()
    }
}
