//! How much host memory a job needs, known before any of it is allocated.

use crate::kernel::Order;
use crate::scenario::Machine;
use railcast_hw::link::Link;
use railcast_hw::node::adapter::host_interface::{Reader, Writer};
use railcast_hw::node::memory::{Memory, WORD_BYTES};
use railcast_hw::{Config, Queues};

/// The schedule, the firmware's copy, and the tables that check and cost it.
const PER_TRANSFER: f64 = 72.0;
/// The journal's entries at both ends.
const PER_FRAME: f64 = 96.0;
/// The queues and registers whose size no setting changes.
const PER_PORT: f64 = 8192.0;
const PROGRAM: f64 = 16e6;

/// A schedule of `blocks`, without running it.
pub(super) fn plan(config: &Config, blocks: u64) -> u64 {
    (PROGRAM + config.nodes as f64 * blocks.min(config.bytes) as f64 * PER_TRANSFER) as u64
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

/// A run with a schedule of `blocks`.
pub(crate) fn run(machine: &Machine, blocks: u64) -> u64 {
    let config = &machine.config;
    let (nodes, rails, bytes) = (config.nodes as f64, config.rails as f64, config.bytes as f64);
    let blocks = blocks.min(config.bytes);
    let frames = blocks * config.bytes.div_ceil(blocks).div_ceil(config.max_data().into());
    let link = 22.0
        * Link::slots(config.link_latency, Order::lead(config, None), machine.is_mortal()) as f64;
    let adapter = Reader::capacity(config) as f64
        + 56.0 * Writer::frames(config) as f64
        + 8.0 * f64::from(config.adapter_buffer.next_power_of_two());
    let pipeline =
        (WORD_BYTES * Memory::reads_in_flight(config) as u64 + 16 * config.memory_latency) as f64;
    let node = bytes + frames as f64 * PER_FRAME + pipeline + rails * (PER_PORT + link + adapter);
    ((bytes + nodes * node + rails * crossbar(config)) as u64).saturating_add(plan(config, blocks))
}
