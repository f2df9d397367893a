//! The broadcast algorithms. Each is one file that writes a schedule in ranks, which count from
//! the root.

mod builder;
mod choice;
mod fold;
mod ports;
mod search;

mod binomial;
mod chain;
mod cube;
mod direct;
mod double_tree;
mod exchange;
mod grouped_exchange;
mod leaf_trees;
mod multicast;
mod pipelined_exchange;
mod rotation;
mod scatter_allgather;
mod striped_binomial;
mod trees;

pub(crate) use builder::Builder;
pub use choice::Choice;
pub(crate) use choice::Request;

use crate::error::{normal_name, suggest};
use crate::schedule::Shape;
use crate::{Error, Result};

/// Every algorithm: the patent's five first.
pub static ALL: &[&Algorithm] = &[
    &direct::ALGORITHM,
    &striped_binomial::ALGORITHM,
    &exchange::ALGORITHM,
    &pipelined_exchange::ALGORITHM,
    &grouped_exchange::ALGORITHM,
    &trees::ALGORITHM,
    &leaf_trees::ALGORITHM,
    &rotation::ALGORITHM,
    &cube::ALGORITHM,
    &binomial::ALGORITHM,
    &chain::ALGORITHM,
    &double_tree::ALGORITHM,
    &scatter_allgather::ALGORITHM,
    &multicast::ALGORITHM,
];

/// How an algorithm's block count comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The shape fixes it.
    Fixed,
    /// It grows with the rounds of a pipeline, which are all alike.
    Pipelined,
    /// The same, but partners change in every step, so that interleaved copies hide the latency.
    Interleaved,
    /// The shape fixes it, and the crossbar does the work. `auto` leaves it aside.
    Hardware,
}

/// A way to broadcast.
#[derive(Debug)]
pub struct Algorithm {
    /// Its name on the command line.
    pub name: &'static str,
    /// How its block count comes about.
    pub kind: Kind,
    /// Its blocks for nodes, rails and rounds. Each round adds the same number.
    blocks: fn(usize, usize, usize) -> usize,
    build: fn(&mut Builder),
}

impl Algorithm {
    fn blocks(&self, shape: Shape, rounds: u64) -> u64 {
        (self.blocks)(shape.nodes, shape.rails, rounds as usize) as u64
    }

    /// Whether `--blocks` has any say.
    pub fn is_pipelined(&self) -> bool {
        matches!(self.kind, Kind::Pipelined | Kind::Interleaved)
    }
}

/// The algorithm of that name.
pub fn find(name: &str) -> Result<&'static Algorithm> {
    let wanted = normal_name(name);
    ALL.iter().copied().find(|algorithm| algorithm.name == wanted).ok_or_else(|| {
        let hint = suggest(&wanted, ALL.iter().map(|algorithm| algorithm.name).chain(["auto"]));
        Error::Input(format!("unknown algorithm `{}`{hint}", name.escape_debug()))
    })
}
