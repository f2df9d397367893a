//! Stimulus for one module alone: drivers for streams and lines, frames, and [`Stress`].

mod core;
mod dice;
mod drivers;
pub mod frames;
mod host_interface;
mod lines;
mod record;
mod rx_control;
mod tx_control;

pub use drivers::{Line, Sink, Source};

use dice::Dice;
use railcast_hw::{
    Config, Cycle, Fabric, MAX_NODES, MAX_RAILS, Module, NodeId, Policy, Position, Rail, SwitchId,
    Uplink,
};

/// The cycles from one reset to the next, over and over. Long ones fill the buffers, and short
/// ones vary the straps.
const EPISODES: [Cycle; 13] =
    [12_000, 400, 400, 400, 6000, 400, 400, 6000, 400, 400, 6000, 400, 400];

/// Seeded stimulus that takes a module to its corners, and resets it now and then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stress {
    /// The same seed gives the same stimulus on every host.
    pub seed: u64,
    /// How long it lasts.
    pub cycles: Cycle,
    /// The module's node until the first reset.
    pub node: NodeId,
    /// Its rail until then.
    pub rail: Rail,
    /// A crossbar's position until then.
    pub position: Position,
}

impl Default for Stress {
    fn default() -> Self {
        Self { seed: 0, cycles: 40_000, node: NodeId(0), rail: Rail(0), position: Position::Alone }
    }
}

/// The time from one reset to the next. All of a [`Stress`] give a module the same parameters.
#[derive(Clone, Debug)]
pub struct Episode {
    /// The constants, with the node count and the buffer's size of this episode.
    pub config: Config,
    /// The module's node.
    pub node: NodeId,
    /// Its rail.
    pub rail: Rail,
    /// A crossbar's position.
    pub position: Position,
    /// How long it lasts.
    pub cycles: Cycle,
    seed: u64,
}

impl Episode {
    fn is_long(&self) -> bool {
        self.cycles > 1000
    }
}

/// A stock module for which there is a [`Stress`].
pub trait Stressed: Module + Sized + 'static {
    /// Stands for all its neighbours.
    type Driver: Driver<Self>;

    /// Whether the cluster's size is among its parameters, and so stays.
    const KEEPS_CLUSTER: bool = false;
    /// Whether a reset brings all of it back to the start.
    const RESETS: bool = true;

    /// The module at the start of `episode`.
    fn at_reset(episode: &Episode) -> Self;
}

/// Gives a module with the ports of `M` its inputs.
pub trait Driver<M: Module> {
    /// The driver at the start of `episode`.
    fn new(episode: &Episode) -> Self;
    /// Takes the outputs of one cycle, and gives its inputs.
    fn drive(&mut self, out: M::Out<'_>) -> M::In<'_>;
}

impl Stress {
    /// Its episodes for an `M` that is built with `config`.
    pub fn episodes<M: Stressed>(self, config: &Config) -> impl Iterator<Item = Episode> {
        let (mut position, fabric) = (self.position, config.fabric());
        let stretch = [config.stretch_of(SwitchId { rail: self.rail, position }); MAX_RAILS];
        let (mut dice, mut left) = (Dice::new(self.seed), self.cycles);
        let (mut config, mut node, mut rail) =
            (Config { stretch, ..config.clone() }, self.node, self.rail);
        EPISODES.into_iter().cycle().zip(0..).map_while(move |(cycles, index)| {
            // A random arbiter's seed is a parameter, and follows the rail.
            if index != 0 && !(M::KEEPS_CLUSTER && config.switch.arbiter == Policy::Random) {
                rail = Rail(dice.deal("rail", MAX_RAILS as u64) as u8);
                if fabric.nodes_on(position).len() == fabric.leaf_size()
                    && position != Position::Alone
                {
                    let full = fabric.nodes() / fabric.leaf_size();
                    position = Position::Leaf(dice.below(full as u64) as u16);
                }
            }
            config.has_background &= M::KEEPS_CLUSTER;
            if index != 0 && !M::KEEPS_CLUSTER {
                let [nodes, bytes] = [MAX_NODES as u64, 1 << 47].map(|most| match index % 4 {
                    0 => most / 2 + dice.below(most / 2),
                    1 => most,
                    _ => dice.magnitude(most).max(2),
                });
                (config.nodes, config.bytes) = (nodes as usize, bytes);
                node = NodeId(if index % 4 == 1 { nodes - 1 } else { dice.below(nodes) } as u16);
            }
            let cycles = if M::RESETS { left.min(cycles + dice.below(64)) } else { left };
            left -= cycles;
            if position != Position::Alone {
                config.two_levels =
                    Some(with_dead_uplinks(&fabric, rail, cycles, &mut dice).into());
            }
            (cycles != 0).then(|| Episode {
                config: config.clone(),
                node,
                rail,
                position,
                cycles,
                seed: dice.bits(64),
            })
        })
    }
}

/// `fabric` without its own faults. Up to all uplinks of `rail` die within so many `cycles`.
fn with_dead_uplinks(fabric: &Fabric, rail: Rail, cycles: Cycle, dice: &mut Dice) -> Fabric {
    let (mut fabric, leaves, spines) =
        (fabric.clone(), fabric.leaves() as u64, fabric.spines() as u64);
    fabric.stretches.clear();
    // Few distinct times keep the straps quiet.
    let deaths = (0..dice.below(2 * leaves * spines)).map(|_| {
        let (spine, leaf) = (dice.below(spines) as u16, dice.below(leaves) as u16);
        (Uplink { rail, spine, leaf }, dice.below(8) * cycles / 8)
    });
    fabric.avoided = deaths.collect();
    fabric
}
