//! Puts a queue's frames on a line.

use super::pattern::Queue;
use railcast_hw::frame::{GAP_BYTES, Mac};
use railcast_hw::link::{Credits, LineTime};
use railcast_hw::{Beat, Cycle, NodeId, Rail, Width};

pub(super) struct Source {
    pub queue: Queue,
    pub port: u16,
    pub frame_bytes: u32,
    pub credits: Credits,
    /// The time at which the line is free, and the beats of this frame so far.
    pub free: LineTime,
    pub sent: u32,
}

impl Source {
    /// The time at which the head of the queue is born.
    pub fn born<W: Width>(&self) -> LineTime {
        LineTime(0).plus::<W>(self.queue.slot.saturating_mul((self.frame_bytes + GAP_BYTES).into()))
    }

    /// The beat for cycle `now`. A frame starts with eight bytes each for its destination, its
    /// source and its birth.
    #[inline(always)]
    pub fn beat<W: Width>(&mut self, now: Cycle) -> Beat<W> {
        let born = self.born::<W>();
        if self.sent == 0 {
            if born.max(self.free).cycle() > now || !self.credits.allow_frame() {
                return Beat::NONE;
            }
            self.free = born.max(self.free).start(now).after::<W>(self.frame_bytes, 0);
        }
        let (mut data, first) = (W::ZERO, self.sent * W::BYTES / 8);
        for index in 0..3.min(W::BYTES / 8) {
            let part = match first + index {
                0 => Mac::of(Rail(0), NodeId(self.queue.destination)).0,
                1 => self.port.into(),
                _ => born.cycle(),
            };
            data.set_part(index as usize, part);
        }
        self.credits.spend();
        let left = self.frame_bytes - W::BYTES * self.sent;
        if left > W::BYTES {
            self.sent += 1;
            return Beat::full(data);
        }
        self.sent = 0;
        self.queue.pop();
        Beat::ending(data, left)
    }
}
