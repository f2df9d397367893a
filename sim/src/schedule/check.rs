//! Checks a schedule without running it.

use super::graph::{Source, Step};
use super::{Schedule, Shape, Transfer};
use crate::{Error, Result};
use railcast_hw::{Fabric, NodeId, Rail};
use std::collections::HashMap;
use std::fmt;

/// Findings of one kind that are kept. The rest are counted.
const MOST: usize = 10;

/// One thing that is wrong with a schedule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The line of its file, or else of its [CSV](Schedule::write_csv).
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.line.map_or(Ok(()), |line| write!(f, "line {line}: "))?;
        f.write_str(&self.message)
    }
}

/// What the checker found: of each kind the first ten, then one that counts the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// The schedule cannot deliver.
    pub errors: Vec<Finding>,
    /// It delivers, but wastes time.
    pub warnings: Vec<Finding>,
}

impl Findings {
    /// The warnings as text, or the errors as one.
    pub fn into_result(self) -> Result<Vec<String>> {
        let text =
            |findings: &[Finding]| findings.iter().map(Finding::to_string).collect::<Vec<_>>();
        if self.errors.is_empty() {
            Ok(text(&self.warnings))
        } else {
            Err(Error::Input(text(&self.errors).join("\n  ")))
        }
    }
}

/// The findings of one kind.
#[derive(Default)]
struct Kind {
    kept: Vec<Finding>,
    more: u64,
}

impl Kind {
    fn add(&mut self, line: Option<u32>, message: impl FnOnce() -> String) {
        if self.kept.len() < MOST {
            self.kept.push(Finding { line, message: message() });
        } else {
            self.more += 1;
        }
    }

    fn list(mut self) -> Vec<Finding> {
        self.kept.sort_by_key(|finding| finding.line);
        self.kept.extend(
            (self.more > 0).then(|| Finding {
                line: None,
                message: format!("and {} more like that", self.more),
            }),
        );
        self.kept
    }
}

impl Schedule {
    /// Checks that every node gets every block, from a node that held it a step before.
    pub fn check(&self) -> Findings {
        self.check_on(&Fabric::flat(self.shape.nodes))
    }

    /// The same, and warns of flows that share an uplink of `fabric`.
    pub fn check_on(&self, fabric: &Fabric) -> Findings {
        let unknown = self.unknown_places();
        if !unknown.is_empty() {
            return Findings { errors: unknown, warnings: Vec::new() };
        }
        let [early, never, twice] = self.deliveries().map(Kind::list);
        Findings {
            errors: [early, never].concat(),
            warnings: [twice, self.collisions(), self.shared_uplinks(fabric)].concat(),
        }
    }

    fn line(&self, index: usize) -> u32 {
        self.lines.get(index).copied().unwrap_or(index as u32 + 2)
    }

    fn unknown_places(&self) -> Vec<Finding> {
        let Shape { nodes, rails, .. } = self.shape;
        let mut kind = Kind::default();
        for (index, &Transfer { step, src, dst, rail, block }) in self.transfers.iter().enumerate()
        {
            let stranger = [Some(src), Some(dst).filter(|&dst| dst != NodeId::ALL)]
                .into_iter()
                .flatten()
                .find(|node| node.index() >= nodes);
            let message = if let Some(node) = stranger {
                format!("{node} does not exist: the nodes are node0 to node{}", nodes - 1)
            } else if rail.index() >= rails {
                format!("rail {rail} does not exist: the rails are A to {}", Rail(rails as u8 - 1))
            } else if block >= self.blocks.count() {
                format!(
                    "block {block} does not exist: the blocks are 0 to {}",
                    self.blocks.count() - 1
                )
            } else if step == 0 {
                "step 0 does not exist: steps count from 1".to_owned()
            } else if src == dst {
                format!("{src} sends to itself")
            } else {
                continue;
            };
            kind.add(Some(self.line(index)), || message);
        }
        kind.list()
    }

    /// The blocks that are sent early, never received, and received twice.
    fn deliveries(&self) -> [Kind; 3] {
        let Shape { nodes, root, .. } = self.shape;
        let [mut early, mut never, mut twice] = [(); 3].map(|()| Kind::default());
        self.follow_blocks(|step| match step {
            Step::Sends(index, source) => {
                let Transfer { step, src, block, .. } = self.transfers[index];
                let is_held = source.is_some_and(|source| match source {
                    Source::Start => true,
                    Source::Transfer(brought) => self.transfers[brought as usize].step < step,
                });
                if !is_held {
                    let hint =
                        if step == 1 { format!(" (the root is {root})") } else { String::new() };
                    early.add(Some(self.line(index)), || {
                        format!(
                            "{src} sends block {block} in step {step}, before it holds it{hint}"
                        )
                    });
                }
            }
            Step::Repeats(index, node) => twice.add(Some(self.line(index)), || {
                format!(
                    "block {} arrives twice: {node} already has it",
                    self.transfers[index].block
                )
            }),
            Step::Ends(_, count, _) if count == 0 || never.kept.len() == MOST => {
                never.more += count as u64
            }
            Step::Ends(block, _, lacks) => {
                for node in (0..nodes as u16).map(NodeId).filter(|&node| lacks(node)) {
                    never.add(None, || format!("{node} never gets block {block}"));
                }
            }
        });
        [early, never, twice]
    }

    /// Whether two transfers, in the order [`by_phase`](Self::by_phase), meet in some round.
    fn share_a_step(&self, first: &Transfer, second: &Transfer) -> bool {
        self.rounds.phase(first.step) == self.rounds.phase(second.step)
            && second.step <= self.rounds.later(first, self.repeats(first) - 1).step
    }

    /// Flows that take one uplink the same way in one step. Those that share a port are collisions.
    pub(crate) fn shared_uplinks(&self, fabric: &Fabric) -> Vec<Finding> {
        let (mut kind, mut users) = (Kind::default(), HashMap::new());
        let order = if fabric.spines() == 0 { Vec::new() } else { self.by_phase() };
        for index in order.into_iter().map(|index| index as usize) {
            let transfer @ Transfer { step, src, dst, .. } = &self.transfers[index];
            let before =
                transfer.uplinks(fabric).filter_map(|way| Some((way, users.insert(way, index)?)));
            let shared = before.filter(|&(_, before)| {
                let other = &self.transfers[before];
                self.share_a_step(other, transfer) && other.src != *src && other.dst != *dst
            });
            if let Some(((uplink, is_down), before)) = shared.last() {
                kind.add(Some(self.line(index)), || {
                    let (other, way) = (&self.transfers[before], if is_down { "down" } else { "up" });
                    format!(
                        "two flows share the uplink {uplink}: {} -> {} and {src} -> {dst} go {way} it in step {step}", other.src, other.dst
                    )
                });
            }
        }
        kind.list()
    }

    /// Ports with two partners in one step. Several blocks to one partner are one longer transfer.
    fn collisions(&self) -> Vec<Finding> {
        let Shape { nodes, rails, .. } = self.shape;
        let mut kind = Kind::default();
        let mut users: Vec<Option<usize>> = vec![None; 2 * nodes * rails];
        for index in self.by_phase().into_iter().map(|index| index as usize) {
            let transfer = &self.transfers[index];
            for (node, side) in transfer.ends(nodes) {
                let Some(before) =
                    users[(2 * node.index() + side) * rails + transfer.rail.index()].replace(index)
                else {
                    continue;
                };
                let other = &self.transfers[before];
                if self.share_a_step(other, transfer)
                    && (other.src, other.dst) != (transfer.src, transfer.dst)
                {
                    kind.add(Some(self.line(index)), || {
                        let (verb, a, b) = if side == 0 { ("sends to", other.dst, transfer.dst) } else { ("receives from", other.src, transfer.src) };
                        format!("two transfers on one port: {node}.{} {verb} {a} (line {}) and {b} in step {}", transfer.rail, self.line(before), transfer.step)
                    });
                }
            }
        }
        kind.list()
    }
}
