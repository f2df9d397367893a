//! A source and a sink on one port, as a component of the kernel.

use super::latency::{BATCHES, Latencies};
use super::source::Source;
use crate::kernel::{Component, Endpoint, Ports, Rest};
use railcast_hw::link::{ByteTime, LineOut};
use railcast_hw::{Beat, Cycle};
use std::ops::Range;

/// A frame that came out while it was measured: its source, its batch and its latency.
pub(super) type Delivery = (usize, usize, Cycle);

/// The sink takes each beat at once. It is done when the measured cycles end.
pub(super) struct Terminal {
    pub source: Source,
    /// The measured byte times that the sink's frames and their gaps took.
    pub busy: u64,
    delivered: Vec<Delivery>,
    /// When the sink's last frame and its gap end.
    free: ByteTime,
    /// The beat within the present frame, and that frame's source.
    place: u32,
    from: usize,
    measured: Range<Cycle>,
    link_latency: Cycle,
    now: Cycle,
}

impl Terminal {
    pub fn new(source: Source, measured: Range<Cycle>, link_latency: Cycle) -> Self {
        let (free, delivered) = (ByteTime(0), Vec::new());
        Self { source, busy: 0, delivered, free, place: 0, from: 0, measured, link_latency, now: 0 }
    }

    /// Counts the frames that have come out since the last call.
    pub fn count(&mut self, frames_by_input: &mut [u64], latencies: &mut Latencies) {
        for (input, batch, latency) in self.delivered.drain(..) {
            frames_by_input[input] += 1;
            latencies.add(batch, latency);
        }
    }

    fn take(&mut self, now: Cycle, beat: Beat) {
        let Range { start: first, end } = self.measured;
        match self.place {
            0 => {
                let start = self.free.start(now);
                self.free = start.after(self.source.frame_bytes, 0);
                let [start, free] = [start, self.free]
                    .map(|time| time.clamp(ByteTime::of(first), ByteTime::of(end)));
                self.busy += free.0 - start.0;
            }
            1 => self.from = beat.data() as usize,
            2 if now >= first => {
                let batch = (now - first) * BATCHES as Cycle / (end - first);
                let latency = now - 2 - 2 * self.link_latency - beat.data();
                self.delivered.push((self.from, batch as usize, latency));
            }
            _ => {}
        }
        self.place = if beat.last() { 0 } else { self.place + 1 };
    }
}

impl Component for Terminal {
    fn run(&mut self, ports: &mut Ports, cycles: Range<Cycle>, _: bool) -> Rest {
        let (link, end) = (&mut *ports.links[0], cycles.end.min(self.measured.end));
        for now in cycles.start..end {
            let line = link.take(ports.end, now);
            let line_rx_credit = line.line_rx.valid().into();
            link.send(ports.end, now, LineOut { line_tx: self.source.beat(now), line_rx_credit });
            self.source.credits.refund(line.line_tx_credit);
            if line.line_rx.valid() {
                self.take(now, line.line_rx);
            }
        }
        ports.driven.add(0);
        self.now = end;
        Rest { now: end, wakes_at: end, works_at: end }
    }
}

impl Endpoint for Terminal {
    fn done_at(&self) -> Option<Cycle> {
        (self.now == self.measured.end).then_some(self.now)
    }

    fn lasts(&self, now: Cycle, cycles: Cycle) -> bool {
        now + cycles < self.measured.end
    }
}
