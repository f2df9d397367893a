//! How much host memory a job needs.

use crate::cluster::Station;
use crate::journal::{Arrival, Departure};
use crate::kernel;
use crate::scenario::Machine;
use railcast_hw::crossbar::Crossbar;
use railcast_hw::link::Link;
use railcast_hw::node::Node;
use railcast_hw::{Config, Cycle, Module, NEVER};

/// The code, its stacks and its buffers.
const PROGRAM: u64 = 16_000_000;
/// The schedule, the firmware's copy, and the tables that check and cost it, as measured.
const PER_TRANSFER: u64 = 72;
/// The small lists of the kernel, the firmware and the report, and the allocator's own bytes.
const PER_PORT: u64 = 3072;
/// A recorded signal's declaration in the dump and its layout, and its changes in each cycle
/// until they are merged. Measured on full VCD and FST dumps of 16 to 512 nodes.
const PER_SIGNAL: u64 = 1000;
const PER_SIGNAL_CYCLE: u64 = 6;
/// FST is written in blocks.
const DUMP_BUFFER: u64 = 24 << 20;
/// The monitors of an adapter, or the declarations of a crossbar's port.
const WATCHERS_PER_PORT: u64 = 8192;

fn ports(config: &Config) -> u64 {
    (config.nodes * config.rails) as u64
}

/// A schedule of so many `transfers`, without running it.
pub(crate) fn plan(transfers: u64) -> u64 {
    transfers.saturating_mul(PER_TRANSFER).saturating_add(PROGRAM)
}

/// What the monitors add to a run.
pub(crate) fn monitors(config: &Config) -> u64 {
    2 * ports(config) * WATCHERS_PER_PORT
}

/// What waves of so many signals add.
pub(crate) fn waves(config: &Config, lead: Cycle, signals: u64) -> u64 {
    let recorders = signals * (PER_SIGNAL + 2 * lead * PER_SIGNAL_CYCLE);
    DUMP_BUFFER + config.nodes as u64 * WATCHERS_PER_PORT + recorders
}

/// What listening to the links adds. A capture's frames wait until none can have begun before them.
pub(crate) fn listeners(config: &Config, lead: Cycle) -> u64 {
    let log = 6 * lead * size_of::<kernel::Arrival>() as u64;
    ports(config) * (4 * u64::from(config.max_frame) + log + 1024)
}

/// A run's report.
pub(crate) fn report(config: &Config) -> u64 {
    (ports(config) + config.nodes as u64) * 200
}

/// One crossbar with its links.
fn rail(config: &Config, mortal: bool) -> u64 {
    let link = Link::bytes(config.link_latency, kernel::lead(config, None), mortal);
    Crossbar::ram_bytes(config) + config.nodes as u64 * (link + PER_PORT)
}

/// The same between sources and sinks.
pub(crate) fn traffic(config: &Config) -> u64 {
    PROGRAM + rail(config, false)
}

/// A run in which each node receives `blocks`.
pub(crate) fn run(machine: &Machine, blocks: u64) -> u64 {
    let config = &machine.config;
    let frames = blocks * config.bytes.div_ceil(blocks).div_ceil(config.max_data().into());
    let journal = frames * size_of::<(Departure, Arrival)>() as u64;
    let node = <Node>::ram_bytes(config) + size_of::<Station>() as u64 + journal;
    let rails = config.rails as u64 * rail(config, machine.first_death() != NEVER);
    let nodes = node.saturating_mul(config.nodes as u64);
    nodes.saturating_add(config.bytes + rails).saturating_add(plan(config.nodes as u64 * blocks))
}
