//! The firmware that runs a node's share of a schedule: the patent's S10 and S12 at the root, and
//! S20 to S24 at the others. It also recovers from faults.

mod protocol;
mod receiving;
mod sending;
mod sequence;
mod share;

pub(crate) use protocol::{RESENT, Recovery};

use crate::schedule::{Blocks, Schedule};
use railcast_hw::frame::Descriptor;
use railcast_hw::node::{Firmware, Host};
use railcast_hw::{NodeId, Rail};
use rangemap::RangeSet;
use receiving::Receiving;
use sending::Sending;
use std::ops::Range;

/// The bytes of the message that are in this node's memory.
struct Held {
    bytes: RangeSet<u64>,
    blocks: Blocks,
}

impl Held {
    fn has(&self, range: &Range<u64>) -> bool {
        self.first_lacking(range).is_none()
    }

    fn first_lacking(&self, range: &Range<u64>) -> Option<u64> {
        Some(self.bytes.get(&range.start).map_or(range.start, |held| held.end))
            .filter(|&first| first < range.end)
    }
}

pub(crate) struct ScheduleFirmware {
    held: Held,
    sending: Sending,
    /// None if it never asks for anything.
    receiving: Option<Receiving>,
}

impl ScheduleFirmware {
    /// The firmware of every node. Each keeps only its own rows of the schedule.
    pub fn all(schedule: &Schedule, recovery: Option<Recovery>) -> Vec<Box<dyn Firmware>> {
        let shape = schedule.shape();
        let build = |(share, node): (share::Share, u16)| {
            let bytes =
                (NodeId(node) == shape.root).then_some(0..shape.bytes).into_iter().collect();
            Box::new(Self {
                held: Held { bytes, blocks: schedule.blocks() },
                sending: Sending::new(share.sends, recovery.is_some()),
                receiving: recovery.map(|recovery| {
                    Receiving::new(share.receives, &share.lanes, shape.rails, recovery)
                }),
            }) as Box<dyn Firmware>
        };
        share::deal(schedule).zip(0..).map(build).collect()
    }
}

impl Firmware for ScheduleFirmware {
    fn start(&mut self, host: &mut Host) {
        self.sending.post(host, &self.held);
        if let Some(receiving) = &mut self.receiving {
            receiving.start(host, &self.held);
        }
    }

    fn frame(&mut self, host: &mut Host, rail: Rail, frame: &Descriptor) {
        if !frame.is_control() {
            let is_new = !self.held.has(&frame.range());
            if is_new {
                self.held.bytes.insert(frame.range());
                self.sending.progress(host, &self.held, self.held.blocks.at(frame.offset));
            }
            if let Some(receiving) = &mut self.receiving {
                receiving.data(host, &self.held, rail, frame, is_new);
            }
        } else if let Some(receiving) = &mut self.receiving {
            match frame.command {
                // Only a faulty module asks for bytes that the message does not have.
                protocol::LOST | protocol::OVERDUE
                    if frame.range().end > self.held.blocks.bytes() => {}
                protocol::LOST | protocol::OVERDUE => {
                    self.sending.request(host, &self.held, rail, frame, |block| {
                        receiving.has_given_up(block)
                    });
                }
                _ => receiving.reply(host, rail, frame),
            }
        }
    }

    fn timer(&mut self, host: &mut Host) {
        if let Some(receiving) = &mut self.receiving {
            receiving.timer(host, &self.held);
        }
    }

    fn sent(&mut self, host: &mut Host, _: Rail) {
        self.sending.post(host, &self.held);
    }

    fn dropped(&mut self, host: &mut Host, rail: Rail) {
        if let Some(receiving) = &mut self.receiving {
            receiving.trouble(host, rail);
        }
    }

    fn link_down(&mut self, host: &mut Host, rail: Rail) {
        self.sending.post(host, &self.held);
        self.dropped(host, rail);
    }
}
