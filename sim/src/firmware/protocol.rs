//! The control frames of recovery, and its timing.
//!
//! A control frame names a range of the message. Its tag has a bit for each rail on which its
//! sender's link is dead. A data frame's tag holds the flags below. One that is out of the
//! schedule's order also holds the rail that the schedule has for it.

use crate::Scenario;
use crate::cost::{Costs, Estimate};
use crate::scenario::Machine;
use railcast_hw::frame::Descriptor;
use railcast_hw::node::Host;
use railcast_hw::{Cycle, NodeId};
use std::ops::Range;

/// Request: later bytes have come, so these are lost. Send them again.
pub(super) const LOST: u8 = 3;
/// Request: these have not come. Send them again if they have left.
pub(super) const OVERDUE: u8 = 4;
/// Reply: they have not left yet, and will.
pub(super) const PENDING: u8 = 5;
/// Reply: they will not, because this node has given up on bytes that it needs first.
pub(super) const GONE: u8 = 6;
/// To those who were told `GONE`: data has come after all, so ask again.
pub(super) const AGAIN: u8 = 7;

/// The frame goes on another rail than the schedule's.
pub(super) const MOVED: u8 = 0x80;
/// The frame answers a request.
pub(crate) const RESENT: u8 = 0x40;
/// The schedule sends it to all. Virtual output queues keep such frames apart from the others, so
/// the two kinds may overtake each other.
pub(super) const GROUP: u8 = 0x20;
/// The bits of a tag that hold the schedule's rail.
pub(super) const HOME_RAIL: u8 = 0x07;

/// A wait grows to at most this many timeouts.
pub(super) const MOST_BACKOFF: u64 = 4;

pub(super) fn control(host: &Host, peer: NodeId, command: u8, range: Range<u64>) -> Descriptor {
    Descriptor {
        peer,
        command,
        tag: host.links_down().0,
        offset: range.start,
        length: range.end - range.start,
    }
}

/// Recovery's settings, which all nodes work out alike.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recovery {
    /// How long a receiver waits for progress.
    pub timeout: Cycle,
    /// A shorter timeout than this doubles with each round of requests that may have been needless.
    /// Otherwise requests, which go first, could crowd the data out.
    pub safe_timeout: Cycle,
    /// How much longer it waits for a block that completes as a whole.
    pub silence: Cycle,
    /// With no sign of a fault, it asks for nothing before this cycle.
    pub trust_until: Cycle,
    pub max_retries: u32,
    pub max_data: u64,
}

impl Recovery {
    /// `plan` is a schedule's cost and the bytes of its blocks.
    pub fn new(scenario: &Scenario, machine: &Machine, plan: Option<(Estimate, u64)>) -> Self {
        let (config, costs) = (&machine.config, Costs::new(&machine.config));
        let block = plan.map_or(costs.max_data, |(_, bytes)| bytes);
        let (frame, hop) = costs.loaded_frame(block);
        // A round trip behind full buffers, while a node may be answering all the others.
        let queued = 8.0
            + f64::from(config.switch.buffer + config.adapter_buffer)
                / f64::from(config.max_beats());
        let timeout = (2.0 * hop + queued.min(8.0 + (config.bytes / costs.max_data) as f64) * frame)
            as Cycle
            + config.nodes as Cycle * config.action_time;
        // Collisions cost more than the model sees, most of all behind small buffers.
        let trusted = plan.map_or(0.0, |(estimate, _)| {
            estimate.cycles * if estimate.contention > 0.0 { 8.0 } else { 3.0 }
        });
        Self {
            timeout: scenario.faults.timeout.map_or(timeout, |time| machine.cycles(time)),
            safe_timeout: timeout,
            silence: if scenario.faults.timeout.is_some() {
                0
            } else {
                costs.silence(block) as Cycle
            },
            trust_until: if scenario.faults.timeout.is_some() {
                0
            } else {
                trusted as Cycle + timeout
            },
            max_retries: scenario.faults.max_retries.unwrap_or(24 * scenario.rails) as u32,
            max_data: costs.max_data,
        }
    }

    /// Busy cycles without a new byte anywhere, after which no retry can be left.
    pub fn patience(&self, machine: &Machine) -> Cycle {
        let (frame, _) = Costs::new(&machine.config).loaded_frame(self.max_data);
        let frames =
            machine.config.bytes.div_ceil(self.max_data) as f64 * machine.config.nodes as f64;
        let retries = self
            .timeout
            .max(self.safe_timeout)
            .saturating_add(self.silence)
            .saturating_mul(3 * MOST_BACKOFF * u64::from(self.max_retries.max(24)));
        retries.saturating_add((frames * frame) as Cycle)
    }
}
