//! Finds the best algorithm and block count by the cost model, without trial runs.

use super::leaf_trees::ALGORITHM as LEAF_TREES;
use super::{ALL, Algorithm, Choice, Kind, Request};
use crate::Result;
use crate::cost::{Costs, Estimate};
use crate::schedule::{MAX_BLOCKS, Schedule, Shape, Source};
use railcast_hw::Config;
use std::collections::HashMap;

/// A pipeline with more rounds, blocks or transfers is costed at that length and at half of it, and extrapolated.
const PROBE_ROUNDS: u64 = 24;
const PROBE_BLOCKS: u64 = 200;
const PROBE_TRANSFERS: u64 = 1 << 16;

/// `auto` may cost this many transfers while it tunes, however short the run is.
const FREE_TRANSFERS: u64 = 1 << 20;
/// However long the run is, it starts on no other algorithm past this many: a third of a second.
const MOST_TRANSFERS: u64 = 1 << 21;

/// `auto` passes over a schedule that must store more transfers than this, and an interleaved
/// one that has more: the model cannot foresee how far so long a one drifts.
const MOST_STORED: u64 = 1 << 22;

/// `auto` passes over an algorithm that needs more blocks than this. They grow with the nodes, so
/// its schedule grows with their square.
const MOST_FIXED_BLOCKS: u64 = 1024;

fn cheaper(a: (Choice, f64), b: (Choice, f64)) -> (Choice, f64) {
    if b.1 < a.1 { b } else { a }
}

pub(super) struct Search<'a> {
    request: Request,
    shape: Shape,
    costs: Costs,
    /// May refuse the memory for so many transfers. That ends the search: it never steers it.
    admit: &'a dyn Fn(u64) -> Result<()>,
    /// The last schedules that it costed, by algorithm, rounds and copies.
    probes: HashMap<(&'static str, u64, u64), (Schedule, Vec<Source>)>,
    /// Transfers costed so far.
    transfers: u64,
    /// Past this many, it tunes no rival of the best so far.
    budget: u64,
}

impl<'a> Search<'a> {
    pub fn new(
        request: Request,
        shape: Shape,
        config: &Config,
        admit: &'a dyn Fn(u64) -> Result<()>,
    ) -> Self {
        Self {
            request,
            shape,
            costs: Costs::new(config),
            admit,
            probes: HashMap::new(),
            transfers: 0,
            budget: u64::MAX,
        }
    }

    /// The given block count, or else the smallest blocks of whole frames that the host keeps up with.
    pub fn start(&self, algorithm: &'static Algorithm) -> Choice {
        let blocks = self
            .request
            .blocks
            .unwrap_or(self.shape.bytes.div_ceil(self.costs.least_block()).min(MAX_BLOCKS / 2));
        Choice::fit(algorithm, self.shape, blocks, self.request.copies.unwrap_or(1))
            .on(&self.costs.fabric)
    }

    pub fn best_algorithm(&mut self) -> Result<Choice> {
        let asked = self.request.blocks;
        let mut starts: Vec<_> = ALL
            .iter()
            .filter(|algorithm| algorithm.kind != Kind::Hardware)
            .filter(|algorithm| {
                self.costs.fabric.spines() != 0 || algorithm.name != LEAF_TREES.name
            })
            .map(|algorithm| self.start(algorithm))
            .collect();
        starts.retain(|start| {
            start.algorithm.is_pipelined() || asked.is_none_or(|asked| asked == start.blocks())
        });
        // Those with few blocks are quick to cost, and their times rule out others.
        starts.sort_by_key(|start| start.algorithm.blocks(self.shape, 1));
        let (mut best, mut rivals) = ((starts[0], f64::INFINITY), Vec::new());
        for start in starts {
            let fewest = start.algorithm.blocks(self.shape, 1);
            let is_hopeless = fewest > self.shape.bytes.min(MOST_FIXED_BLOCKS)
                || self.costs.steady(self.shape.bytes, fewest) >= best.1;
            if !is_hopeless || best.1.is_infinite() {
                let costed = (start, self.cycles(start)?);
                best = cheaper(best, costed);
                rivals
                    .extend((asked.is_none() && start.algorithm.is_pipelined()).then_some(costed));
            }
        }
        // On a large cluster, tuning them all would take as long as the run.
        let frames = self.shape.bytes.div_ceil(self.costs.max_data) * self.shape.nodes as u64;
        let budget = self.transfers + (2 * frames).clamp(FREE_TRANSFERS, MOST_TRANSFERS);
        rivals.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (start, _) in rivals {
            if self.transfers < budget {
                best = cheaper(best, self.tune(start, best.1)?);
                self.budget = budget.max(MOST_TRANSFERS);
            }
        }
        Ok(best.0)
    }

    /// The best block count near `start`. It gives up on one that cannot come close to `rival`.
    pub fn tune(&mut self, start: Choice, rival: f64) -> Result<(Choice, f64)> {
        let mut best = self.descend(start, rival)?;
        if start.algorithm.kind == Kind::Interleaved
            && self.request.copies.is_none()
            && best.1 < 2.0 * rival
        {
            let hiding = self.costs.blocks_per_hop();
            for copies in [hiding.div_ceil(2), hiding]
                .into_iter()
                .filter(|&copies| 1 < copies && copies <= start.rounds)
            {
                let next = self.descend(start.refit(start.blocks(), copies), rival)?;
                best = cheaper(best, next);
            }
        }
        Ok(best)
    }

    /// Walks from `start` to larger blocks and to smaller ones, until two in a row are no better.
    fn descend(&mut self, start: Choice, rival: f64) -> Result<(Choice, f64)> {
        let mut best = (start, self.cycles(start)?);
        if !start.algorithm.is_pipelined() {
            return Ok(best);
        }
        let (shape, frame) = (self.shape, self.costs.max_data);
        let sized = move |bytes: u64| start.refit(shape.bytes.div_ceil(bytes), start.copies);
        // Where a probe is costly, blocks that are large already grow in longer strides.
        let is_costly = Choice { rounds: 2, ..start }.transfers() > PROBE_TRANSFERS;
        let growing = |first: u64| {
            std::iter::successors(Some(first), move |&count| {
                count.checked_add(if is_costly && count >= 8 { count } else { count.div_ceil(3) })
            })
        };
        let larger: Vec<_> = growing(2)
            .take_while(|&frames| frames * frame / 2 <= shape.bytes)
            .map(|frames| sized(frames * frame))
            .filter(|choice| choice.rounds < start.rounds)
            .collect();
        let smaller = growing(start.rounds + start.rounds.div_ceil(3))
            .map(|rounds| Choice { rounds, ..start });
        let smaller = smaller
            .take_while(|choice| choice.blocks() <= (shape.bytes / 8).min(MAX_BLOCKS))
            .collect();
        // More frames must pay for themselves: they leave the CPU and the memory less to spare. So
        // must blocks of several frames that collide: they interleave, and all of them finish late.
        let collides =
            best.1.is_finite() && start.rounds > 1 && self.estimate(start)?.contention > 0.0;
        let (smaller_doubt, larger_doubt) = (1.01, if collides { 1.15 } else { 1.0 });
        for mut walk in [larger, smaller] {
            walk.dedup_by_key(|choice| choice.rounds);
            let mut misses = 0;
            for choice in walk.into_iter().filter(|choice| choice.rounds != start.rounds) {
                let cycles = self.cycles(choice)?
                    * if choice.rounds > start.rounds { smaller_doubt } else { larger_doubt };
                (best, misses) = if cycles < best.1 {
                    ((choice, cycles), 0)
                } else {
                    (best, misses + u32::from(best.1.is_finite()))
                };
                let is_late =
                    rival.is_finite() && best.1.is_finite() && self.transfers > self.budget;
                if is_late || misses == if best.1 > 1.2 * rival { 1 } else { 2 } {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// The cost to choose by.
    fn cycles(&mut self, choice: Choice) -> Result<f64> {
        let is_interleaved = choice.algorithm.kind == Kind::Interleaved;
        let size = if is_interleaved { choice.transfers() } else { choice.stored_transfers() };
        let is_unwieldy = self.request.algorithm.is_none() && size > MOST_STORED;
        if choice.blocks() > MAX_BLOCKS || is_unwieldy {
            return Ok(f64::INFINITY);
        }
        // Ports that change partners drift into each other. The model sees only the start of that,
        // so it is doubted the more, the more it saw, and the longer the blocks and the run are.
        let Estimate { cycles, contention, .. } = self.estimate(choice)?;
        let seen = if choice.rounds <= self.probe_rounds(choice) {
            contention.min(0.2)
        } else {
            (2.0 * contention).min(0.3)
        };
        let frames = self.shape.bytes.div_ceil(choice.blocks()).div_ceil(self.costs.max_data);
        let by_length =
            if choice.copies > 1 { 0.1 * (choice.rounds as f64 / 8.0).min(1.0) } else { 0.0 };
        // On a large cluster the probe is too short to show even the start.
        let is_blind = choice.rounds > self.probe_rounds(choice) && self.shape.nodes > 1024;
        let by_length = if is_blind { 0.6 } else { by_length };
        // Completions by command call for long blocks. With those, the exchanges drift too.
        let Shape { nodes, rails, .. } = self.shape;
        let exchanges = self.costs.least_block() > self.costs.max_data
            && nodes > rails + 1
            && choice.algorithm.blocks(self.shape, 1) >= nodes as u64;
        let drifts = is_interleaved && nodes > 2 || exchanges;
        let by_drift = if drifts { 0.05 * (frames - 1).min(6) as f64 + by_length } else { 0.0 };
        Ok(cycles * (1.0 + seen + by_drift))
    }

    /// The longest pipeline that is costed whole: an even number of rounds.
    fn probe_rounds(&self, choice: Choice) -> u64 {
        let blocks = PROBE_BLOCKS.min(PROBE_TRANSFERS / self.shape.nodes as u64);
        (blocks / choice.blocks_per_round().max(1)).clamp(2, PROBE_ROUNDS) / 2 * 2
    }

    pub fn estimate(&mut self, choice: Choice) -> Result<Estimate> {
        let (block, probe) =
            (self.shape.bytes.div_ceil(choice.blocks()), self.probe_rounds(choice));
        if choice.rounds <= probe {
            return self.cost(choice, block);
        }
        // No block of a shortened pipeline may be empty.
        let shape = Shape { bytes: u32::MAX.into(), ..self.shape };
        let short = self.cost(Choice { rounds: probe / 2, shape, ..choice }, block)?;
        let long = self.cost(Choice { rounds: probe, shape, ..choice }, block)?;
        let steady =
            self.costs.steady(block * choice.blocks_per_round(), choice.blocks_per_round());
        // A deep pipeline's probe gains some turns at a CPU while it fills, and those do not recur.
        // It can also end before its busiest uplink sets the pace.
        let is_deep = self.costs.fabric.spines() != 0 && long.contention == 0.0;
        let filling = if is_deep { self.shape.rails as f64 * self.costs.action } else { 0.0 };
        let more = long.cycles - short.cycles;
        let more = if more < steady * (probe / 2) as f64 + filling { 0.0 } else { more };
        let more = more.max(long.uplink - short.uplink);
        let round = (more / (probe / 2) as f64).max(steady);
        Ok(Estimate { cycles: long.cycles + round * (choice.rounds - probe) as f64, ..long })
    }

    /// Costs the whole schedule of `choice`, with blocks of `bytes`.
    fn cost(&mut self, choice: Choice, bytes: u64) -> Result<Estimate> {
        let key = (choice.algorithm.name, choice.rounds, choice.copies);
        self.probes.retain(|other, _| other.0 == key.0);
        if !self.probes.contains_key(&key) {
            // A schedule that is only kept takes a third of what it takes while it is costed.
            let kept: usize = self.probes.values().map(|probe| probe.1.len()).sum();
            (self.admit)(kept as u64 / 3 + choice.transfers())?;
        }
        let (schedule, sources) = self.probes.entry(key).or_insert_with(|| {
            let schedule = choice.listed().unrolled().into_owned();
            let sources = schedule.sources();
            (schedule, sources)
        });
        self.transfers += schedule.transfers().len() as u64;
        Ok(self.costs.estimate(schedule, sources, bytes))
    }
}
