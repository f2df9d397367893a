//! Stores a long `rotation` or `cube` as one period and a count.
//!
//! Their partners change in every step, but come round again. Only the first and the last rounds
//! are irregular. So a short pipeline gives a period from its middle, and the end.

use super::{Choice, Kind, cube, rotation};
use crate::schedule::{Rounds, Schedule, Shape, Transfer, ceil_log};

/// How the rounds of a pipeline divide.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fold {
    /// Those of the short pipeline before its regular ones.
    head: u64,
    /// `count` like stretches of so many, and then the `tail`.
    period: u64,
    count: u64,
    tail: u64,
}

impl Fold {
    /// None if `choice` is of another kind, or too short to gain.
    pub fn of(choice: &Choice) -> Option<Self> {
        let (Shape { nodes, rails, bytes, .. }, rounds) = (choice.shape, choice.rounds);
        if choice.algorithm.kind != Kind::Interleaved || choice.blocks() > bytes {
            return None;
        }
        let rotates = choice.algorithm.name == rotation::ALGORITHM.name && rails > 1;
        let least = if rotates { rotation::period(nodes, rails) } else { cube::period(nodes) };
        // No block is under way for as long, and twins have settled into their roles by then.
        let margin = 2 * u64::from(ceil_log(2, nodes as u64)) + 4;
        let mut periods = (1..).map(|times| times * least).take_while(|period| 3 * period < rounds);
        let period = periods.find(|period| rounds % period >= margin)?;
        let head = margin.next_multiple_of(least);
        Some(Self { head, period, count: rounds / period, tail: rounds % period })
    }

    /// The short pipeline. None of its blocks is empty.
    pub fn short(self, choice: &Choice) -> Choice {
        let shape = Shape { bytes: u32::MAX.into(), ..choice.shape };
        Choice { rounds: self.head + self.period + self.tail, shape, ..*choice }
    }

    pub fn schedule(self, choice: &Choice) -> Schedule {
        let (steps, blocks) = (choice.copies, choice.blocks_per_round());
        let stretch = |rounds: u64| Rounds {
            count: self.count as u32,
            steps: (rounds * steps) as u32,
            blocks: (rounds * blocks) as u32,
        };
        let (head, period) = (stretch(self.head), stretch(self.period));
        let place = |own: &Transfer| {
            let (block, step) = (own.block.checked_sub(head.blocks)?, own.step - head.steps);
            let later = if block < period.blocks { 0 } else { period.count - 1 };
            Some(period.later(&Transfer { step, block, ..*own }, later))
        };
        let mut transfers =
            Vec::from_iter(self.short(choice).listed().first_round().iter().filter_map(place));
        transfers.sort_by_key(|transfer| transfer.block);
        Schedule::repeating(choice.shape, choice.blocks() as u32, transfers, period)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::Findings;
    use crate::{NodeId, Options, Scenario, Simulation};

    #[test]
    fn a_folded_pipeline_is_as_short_as_the_listed_one_and_as_free_of_collisions() {
        for (nodes, algorithm) in (2..50)
            .chain([100, 257])
            .flat_map(|nodes| [(nodes, &cube::ALGORITHM), (nodes, &rotation::ALGORITHM)])
        {
            let (rails, copies) = (1 + nodes * 7 % 5, 1 + nodes as u64 % 2);
            let shape = Shape { nodes, rails, root: NodeId(nodes as u16 / 3), bytes: 1 << 30 };
            let first = Choice::fit(algorithm, shape, 1, copies);
            let mut choices = (50..).map(|rounds| Choice { rounds, ..first });
            let (choice, fold) =
                choices.find_map(|choice| Some((choice, Fold::of(&choice)?))).unwrap();
            let (folded, listed) = (fold.schedule(&choice), choice.listed());
            assert_eq!(folded.check(), Findings::default(), "{choice:?}");
            assert_eq!(folded.unrolled().check(), Findings::default(), "{choice:?}");
            assert_eq!(folded.length(), listed.length(), "{choice:?}");
            assert!(folded.first_round().len() < listed.first_round().len());
        }
    }

    #[test]
    fn it_runs_and_recovers_as_its_whole_list_does() {
        let scenario = Scenario::with("nodes=11 bytes=150KB faults.bit_error_rate=2e-6").unwrap();
        for algorithm in [&cube::ALGORITHM, &rotation::ALGORITHM] {
            let choice = Choice::fit(algorithm, (&scenario.machine().unwrap()).into(), 1001, 2);
            let folded = Fold::of(&choice).unwrap().schedule(&choice);
            let [whole, folded] = [folded.unrolled().into_owned(), folded].map(|schedule| {
                let simulation = Simulation::with_schedule(&scenario, schedule).unwrap();
                simulation.run(Options::default()).unwrap().report
            });
            assert!(folded.verified && folded.resent_frames > 0 && folded == whole);
        }
    }
}
