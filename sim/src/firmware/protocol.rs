//! The control frames of recovery, and its timing.
//!
//! A control frame names a range of the message. Its tag has a bit for each rail on which its
//! sender's link is dead. A data frame's tag holds the flags below. One that is out of the
//! schedule's order also holds the rail that the schedule has for it.

use crate::cost::{Costs, Crowding, Estimate};
use crate::scenario::Machine;
use crate::{Plan, Scenario};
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
    /// Busy cycles without a new byte anywhere, after which no retry can be left.
    pub patience: Cycle,
}

impl Recovery {
    pub fn new(scenario: &Scenario, machine: &Machine, plan: Option<&Plan>) -> Self {
        let (config, costs, keys) =
            (&machine.config, Costs::new(&machine.config), &scenario.faults);
        let block = plan.map_or(costs.max_data, Plan::block_bytes);
        let ((frame, hop), Crowding { slowdown, fill }) =
            (costs.loaded_frame(block), costs.crowding(&scenario.background));
        // A round trip behind full buffers, while a node may be answering all the others.
        let switches = costs.fabric.max_switches() as f64;
        let buffers = switches * f64::from(config.switch.buffer) + f64::from(config.adapter_buffer);
        let frames = if config.has_background { u64::MAX } else { config.bytes / costs.max_data };
        let queued = 8.0 + (buffers / f64::from(config.max_beats())).min(frames as f64);
        let safe_timeout = (2.0 * hop + queued * frame * (slowdown / 4.0).max(1.0)) as Cycle
            + config.nodes as Cycle * config.action_time;
        let trusted = plan.map_or(0.0, |plan| {
            // Collisions cost more than the model sees, most of all behind small buffers.
            let Estimate { cycles, contention, .. } = plan.estimate(&costs);
            let alone = cycles * if contention > 0.0 { 8.0 } else { 3.0 };
            if !config.has_background {
                return alone;
            }
            let steps = plan.schedule.length();
            let in_turn = (steps * block.div_ceil(costs.max_data)) as f64 * frame * slowdown;
            alone + in_turn + fill * (steps.min(config.nodes as u64) * safe_timeout) as f64
        });
        let (timeout, silence, trust_until) = match keys.timeout {
            Some(time) => (machine.cycles(time), 0, 0),
            None => (
                safe_timeout,
                (costs.silence(block) * slowdown) as Cycle,
                trusted as Cycle + safe_timeout,
            ),
        };
        // The retries outlast the wait for a new route.
        let outage = if costs.fabric.avoided.is_empty() {
            0
        } else {
            machine.cycles(scenario.fabric.reroute_time)
        };
        let retries = keys.max_retries.unwrap_or(24 * scenario.rails + outage / timeout);
        let all_frames = config.bytes.div_ceil(costs.max_data) as f64 * config.nodes as f64;
        let patience = timeout
            .max(safe_timeout)
            .saturating_add(silence)
            .saturating_mul(3 * MOST_BACKOFF * retries.max(24))
            .saturating_add(
                (all_frames * costs.loaded_frame(costs.max_data).0 * slowdown) as Cycle,
            );
        Self {
            timeout,
            safe_timeout,
            silence,
            trust_until,
            max_retries: retries.try_into().unwrap_or(u32::MAX),
            max_data: costs.max_data,
            patience,
        }
    }
}
