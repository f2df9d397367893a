//! How much host memory a job needs, and the limit on that.

use crate::Result;
use crate::error::ensure;
use crate::kernel::Order;
use crate::scenario::{Machine, Size};
use railcast_hw::link::Link;
use railcast_hw::node::adapter::host_interface::{Reader, Writer};
use railcast_hw::node::memory::{Memory, WORD_BYTES};
use railcast_hw::{Config, Queues};

/// What a run may take of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Host memory. A run that would need more is refused before it allocates.
    pub max_memory: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_memory: Size(16 << 30) }
    }
}

/// How a refusal for lack of memory begins.
pub(crate) const REFUSAL: &str = "this needs about";

impl Limits {
    /// Refuses a job that needs `bytes` if that passes the limit, or if the host cannot give them.
    pub(crate) fn admit(self, bytes: u64) -> Result<()> {
        let (needs, limit) =
            (Size(bytes.div_ceil(1 << 20).saturating_mul(1 << 20)), self.max_memory);
        ensure!(
            bytes <= limit.0,
            "{REFUSAL} {needs} of memory, but the limit is {limit} (--max-memory)"
        );
        let mut trial = Vec::<u8>::new();
        let is_there = bytes < 64 << 20
            || usize::try_from(bytes).is_ok_and(|bytes| trial.try_reserve_exact(bytes).is_ok());
        std::hint::black_box(trial);
        ensure!(is_there, "{REFUSAL} {needs} of memory, which is past this host's limit");
        Ok(())
    }
}

/// The schedule, the firmware's copy, and the tables that check and cost it.
const PER_TRANSFER: f64 = 72.0;
/// The journal's entries at both ends.
const PER_FRAME: f64 = 96.0;
/// The queues and registers whose size no setting changes.
const PER_PORT: f64 = 8192.0;
const PROGRAM: f64 = 16e6;

/// A schedule in which each node receives `blocks`, without running it.
pub(super) fn plan(config: &Config, blocks: u64) -> u64 {
    (PROGRAM + config.nodes as f64 * blocks as f64 * PER_TRANSFER) as u64
}

/// One crossbar.
pub(crate) fn crossbar(config: &Config) -> f64 {
    let (ports, buffer) = (config.nodes as f64, config.switch.buffer);
    let cells = if config.switch.queues == Queues::Voq {
        14.0 * f64::from(buffer)
    } else {
        8.0 * f64::from(buffer.next_power_of_two())
    };
    ports * (cells + 4.0 * f64::from(buffer) + ports / 8.0)
}

/// A run with such a schedule.
pub(crate) fn run(machine: &Machine, blocks: u64) -> u64 {
    let config = &machine.config;
    let (nodes, rails, bytes) = (config.nodes as f64, config.rails as f64, config.bytes as f64);

    let frames = blocks * config.bytes.div_ceil(blocks).div_ceil(config.max_data().into());
    let link = 22.0
        * Link::slots(
            config.link_latency,
            Order::lead(config, None),
            machine.first_death() != railcast_hw::NEVER,
        ) as f64;
    let adapter = Reader::capacity(config) as f64
        + 56.0 * Writer::frames(config) as f64
        + 8.0 * f64::from(config.adapter_buffer.next_power_of_two());
    let pipeline =
        (WORD_BYTES * Memory::reads_in_flight(config) as u64 + 16 * config.memory_latency) as f64;
    let node = bytes + frames as f64 * PER_FRAME + pipeline + rails * (PER_PORT + link + adapter);
    ((bytes + nodes * node + rails * crossbar(config)) as u64).saturating_add(plan(config, blocks))
}
