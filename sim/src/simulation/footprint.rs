//! How much host memory a job needs, and the limit on that.

use crate::error::ensure;
use crate::kernel::Order;
use crate::scenario::{Machine, Size};
use crate::{Options, Result};
use railcast_hw::link::Link;
use railcast_hw::node::adapter::host_interface::Reader;
use railcast_hw::node::memory::{Memory, WORD_BYTES};
use railcast_hw::{Config, Cycle, Queues};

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
    pub fn admit(self, bytes: u64) -> Result<()> {
        let (needs, limit) =
            (Size(bytes.div_ceil(1 << 20).saturating_mul(1 << 20)), self.max_memory);
        ensure!(
            bytes <= limit.0,
            "{REFUSAL} {needs} of memory, but the limit is {limit} (--max-memory)"
        );
        ensure!(
            fits(bytes, 1),
            "{REFUSAL} {needs} of memory, which is past this host's limit (its memory, or ulimit -v)"
        );
        Ok(())
    }
}

/// Address space for a thread's stack.
const PER_THREAD: u64 = 4 << 20;

/// Whether the host has the address space for a job of `bytes` on so many threads.
pub(crate) fn fits(bytes: u64, threads: usize) -> bool {
    let space = bytes.saturating_add(bytes / 16 + threads as u64 * PER_THREAD);
    usize::try_from(space).is_ok_and(|space| memmap2::MmapMut::map_anon(space).is_ok())
}

/// As many of `threads` as the host has the address space for, beside the calling one.
pub(crate) fn most_threads(bytes: u64, threads: usize) -> usize {
    let fewer = std::iter::successors(Some(threads), |threads| Some(threads / 2));
    fewer.take_while(|&threads| threads > 1).find(|threads| fits(bytes, threads + 1)).unwrap_or(1)
}

/// Gives freed memory back to the host. glibc would keep it for the thread that last used it.
pub(crate) fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "a foreign call")]
    // SAFETY: it takes no pointer, and locks each heap that it trims.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The schedule, the firmware's copy, and the tables that check and cost it.
const PER_TRANSFER: f64 = 72.0;
/// The journal's entries at both ends.
const PER_FRAME: f64 = 96.0;
/// The queues and registers whose size no setting changes.
const PER_PORT: f64 = 8192.0;
/// A recorded signal's declaration in the dump and its layout, and its changes in each cycle
/// until they are merged. Measured on full VCD and FST dumps of 16 to 512 nodes.
const PER_SIGNAL: u64 = 1000;
const PER_SIGNAL_CYCLE: u64 = 6;
/// FST is written in blocks.
const DUMP_BUFFER: u64 = 24 << 20;
/// The monitors of an adapter, or the declarations of a crossbar's port.
const WATCHERS_PER_PORT: u64 = 8192;
const PROGRAM: f64 = 16e6;

/// A schedule of so many `transfers`, without running it.
pub(crate) fn plan(transfers: u64) -> u64 {
    (PROGRAM + transfers as f64 * PER_TRANSFER) as u64
}

/// What the monitors, waves of so many signals and a capture add to a run.
pub(super) fn watchers(config: &Config, lead: Cycle, signals: u64, options: &Options) -> u64 {
    let ports = (config.nodes * config.rails) as u64;
    let monitors = if options.check.is_some() { 2 * ports * WATCHERS_PER_PORT } else { 0 };
    let recorders = signals * (PER_SIGNAL + 2 * lead * PER_SIGNAL_CYCLE);
    let waves = DUMP_BUFFER + config.nodes as u64 * WATCHERS_PER_PORT + recorders;
    // Frames wait until none can have begun before them.
    let capture = ports * (4 * u64::from(config.max_frame) + 32 * lead + 1024);
    monitors
        + options.waves.as_ref().map_or(0, |_| waves)
        + options.capture.as_ref().map_or(0, |_| capture)
}

/// A run's report.
pub(crate) fn report(config: &Config) -> u64 {
    (config.nodes * (config.rails + 1)) as u64 * 200
}

/// One crossbar with its links, between sources and sinks.
pub(crate) fn traffic(config: &Config) -> u64 {
    let link = 22 * Link::slots(config.link_latency, Order::lead(config, None), false);
    (PROGRAM + crossbar(config)) as u64 + (config.nodes * (link + 4096)) as u64
}

/// One crossbar.
fn crossbar(config: &Config) -> f64 {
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
        + 56.0 * config.completion_slots as f64
        + 8.0 * f64::from(config.adapter_buffer.next_power_of_two());
    let pipeline =
        (WORD_BYTES * Memory::reads_in_flight(config) as u64 + 16 * config.memory_latency) as f64;
    let buffer = config.bytes.next_multiple_of(4096) as f64;
    let node = buffer + frames as f64 * PER_FRAME + pipeline + rails * (PER_PORT + link + adapter);
    ((bytes + nodes * node + rails * crossbar(config)) as u64)
        .saturating_add(plan(config.nodes as u64 * blocks))
}
