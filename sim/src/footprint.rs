//! How much host memory a job needs.

use crate::cluster::Station;
use crate::journal::{Arrival, Departure, LEAST_RECORDS, RECORDS_GROWTH};
use crate::kernel;
use crate::scenario::Machine;
use railcast_hw::crossbar::{Crossbar, Input};
use railcast_hw::link::Link;
use railcast_hw::node::Node;
use railcast_hw::node::adapter::Adapter;
use railcast_hw::primitives::Crc32;
use railcast_hw::{Config, Cycle, Module, NEVER, SwitchId, Width, with_width};

/// The code, its stacks and its buffers.
const PROGRAM: u64 = 16_000_000;
/// The schedule, the firmware's copy, and the tables that check and cost it, as measured.
const PER_TRANSFER: u64 = 72;
/// The small lists of the kernel, the firmware and the report, and the allocator's own bytes.
const PER_PORT: u64 = 3072;
/// The RAMs and queues that a byte passes, each of which may be twice as large as it needs.
const RAMS_ON_THE_WAY: u64 = 10;
/// A range of a buffer that has come, in the memory's list, the firmware's and the journal's.
const PER_RANGE: u64 = 48;
/// The ranges that a pipeline leaves apart, besides one for each block of its first round.
const RANGES_PER_RAIL: u64 = 16;
/// A recorded signal's declaration in the dump and its layout, and its changes in each cycle
/// until they are merged, a window later. Measured on full VCD and FST dumps of 16 to 512 nodes.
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
    (ports(config) + switch_ports(config)) * WATCHERS_PER_PORT
}

/// What waves of so many signals add.
pub(crate) fn waves(config: &Config, lead: Cycle, signals: u64) -> u64 {
    let recorders = signals * (PER_SIGNAL + 4 * lead * PER_SIGNAL_CYCLE);
    DUMP_BUFFER + config.nodes as u64 * WATCHERS_PER_PORT + recorders
}

/// What listening to the links adds. A capture's frames wait until none can have begun before them.
pub(crate) fn listeners(config: &Config, lead: Cycle) -> u64 {
    let log = 6 * lead * with_width!(config, W => size_of::<kernel::Arrival<W>>()) as u64;
    switch_ports(config) * (4 * u64::from(config.max_frame) + log + 1024)
}

/// A run's report.
pub(crate) fn report(config: &Config) -> u64 {
    (switch_ports(config) + config.nodes as u64) * 200
}

/// The ports of one rail's crossbars that lead to other crossbars.
fn inner_ports(config: &Config) -> u64 {
    2 * (config.fabric().leaves() * config.fabric().spines()) as u64
}

/// The ports of all crossbars.
fn switch_ports(config: &Config) -> u64 {
    ports(config) + config.rails as u64 * inner_ports(config)
}

/// One rail's crossbars with their links, without the RAMs of their inputs.
fn rail<W: Width>(config: &Config, mortal: bool) -> u64 {
    let (fabric, lead) = (config.fabric(), kernel::lead(config, None));
    let crossbar = |switch: SwitchId| {
        let alone = Config { nodes: fabric.ports(switch.position), ..config.clone() };
        Crossbar::<W>::ram_bytes(&alone) - alone.nodes as u64 * Input::<W>::ram_bytes(config)
    };
    let link = Link::<W>::bytes(config.link_latency, lead, mortal) + PER_PORT;
    fabric.switches(1).map(crossbar).sum::<u64>()
        + (config.nodes as u64 + inner_ports(config) / 2) * link
}

/// The same with them, between sources and sinks.
pub(crate) fn traffic(config: &Config) -> u64 {
    let input = with_width!(config, W => Input::<W>::ram_bytes(config));
    let inputs = (config.nodes as u64 + inner_ports(config)) * input;
    PROGRAM + with_width!(config, W => rail::<W>(config, false)) + inputs
}

/// Journals of so many frames. Their lists grow by doubling.
fn journals(frames: u64) -> u64 {
    frames.saturating_mul(3 * size_of::<(Departure, Arrival)>() as u64 / 2)
}

fn frames(config: &Config, blocks: u64) -> u64 {
    let of_node = blocks * config.bytes.div_ceil(blocks).div_ceil(config.max_data().into());
    of_node.saturating_mul(config.nodes as u64)
}

/// What a run in so many `blocks` adds if it forgets no frame.
pub(crate) fn all_frames(config: &Config, blocks: u64) -> u64 {
    journals(frames(config, blocks))
}

/// A run that forgets frames, and whose plan stores so many `transfers`.
pub(crate) fn run(machine: &Machine, transfers: u64) -> u64 {
    with_width!(machine.config, W => run_at::<W>(machine, transfers))
}

fn run_at<W: Width>(machine: &Machine, transfers: u64) -> u64 {
    let config = &machine.config;
    let (rails, blocks) = (config.rails as u64, transfers.div_ceil(config.nodes as u64).max(1));
    // The host holds only as much of a RAM as has been in use, so a short message takes little.
    let passing =
        if config.has_background { 1 << 32 } else { config.bytes + blocks * W::WORD_BYTES };
    let empty = size_of::<Adapter<W>>() as u64 + 2 * Crc32::RAM_BYTES;
    let rams = (Node::<W>::ram_bytes(config) + rails * Input::<W>::ram_bytes(config))
        .min(rails * (empty + RAMS_ON_THE_WAY * passing));
    let pages = PER_RANGE * (blocks + RANGES_PER_RAIL * rails).min(config.bytes);
    let nodes = (rams + pages + size_of::<Station<W>>() as u64).saturating_mul(config.nodes as u64);

    let buffered = (config.adapter_buffer + config.switch.buffer) / config.max_beats();
    let kept = u64::from(buffered) + 3 * config.completion_slots as u64;
    let listed = (LEAST_RECORDS as u64 / 2).max(RECORDS_GROWTH as u64 * kept * ports(config));
    let journals = journals(frames(config, blocks).min(listed));
    let inner = inner_ports(config)
        * Input::<W>::ram_bytes(config).min(2 * passing * config.fabric().leaf_size() as u64);
    let rails = rails * (rail::<W>(config, machine.first_death() != NEVER) + inner);
    nodes.saturating_add(config.bytes + rails + journals).saturating_add(plan(transfers))
}
