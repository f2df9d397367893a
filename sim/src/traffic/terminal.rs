//! A source and a sink on one port, as a component of the kernel.

use super::latency::{BATCHES, Latencies};
use super::source::Source;
use crate::kernel::{Component, Endpoint, Ports, Rest};
use railcast_hw::link::{LineOut, LineTime};
use railcast_hw::{Beat, Cycle, Width};
use std::marker::PhantomData;
use std::ops::Range;

/// A frame that came out while it was measured: its source, its batch and its latency.
pub(super) type Delivery = (usize, usize, Cycle);

/// The sink takes each beat at once. It is done when the measured cycles end.
pub(super) struct Terminal<W> {
    pub source: Source,
    /// The measured time that the sink's frames and their gaps took.
    pub busy: u64,
    delivered: Vec<Delivery>,
    /// When the sink's last frame and its gap end.
    free: LineTime,
    /// The beat within the present frame, and that frame's source.
    place: u32,
    from: usize,
    measured: Range<Cycle>,
    link_latency: Cycle,
    now: Cycle,
    width: PhantomData<W>,
}

impl<W: Width> Terminal<W> {
    pub fn new(source: Source, measured: Range<Cycle>, link_latency: Cycle) -> Self {
        let (free, delivered) = (LineTime(0), Vec::new());
        Self {
            source,
            busy: 0,
            delivered,
            free,
            place: 0,
            from: 0,
            measured,
            link_latency,
            now: 0,
            width: PhantomData,
        }
    }

    /// Counts the frames that have come out since the last call.
    pub fn count(&mut self, frames_by_input: &mut [u64], latencies: &mut Latencies) {
        for (input, batch, latency) in self.delivered.drain(..) {
            frames_by_input[input] += 1;
            latencies.add(batch, latency);
        }
    }

    fn take(&mut self, now: Cycle, beat: Beat<W>) {
        let Range { start: first, end } = self.measured;
        if self.place == 0 {
            let start = self.free.start(now);
            self.free = start.after::<W>(self.source.frame_bytes, 0);
            let [start, free] =
                [start, self.free].map(|time| time.clamp(LineTime::of(first), LineTime::of(end)));
            self.busy += free.0 - start.0;
        }
        let parts = W::BYTES / 8;
        let part = |index: u32| {
            (self.place == index / parts).then(|| beat.data().part((index % parts) as usize))
        };
        self.from = part(1).map_or(self.from, |from| from as usize);
        if let Some(born) = part(2).filter(|_| now >= first) {
            let batch = (now - first) * BATCHES as Cycle / (end - first);
            let latency = now - Cycle::from(self.place) - 2 * self.link_latency - born;
            self.delivered.push((self.from, batch as usize, latency));
        }
        self.place = if beat.last() { 0 } else { self.place + 1 };
    }
}

impl<W: Width> Component for Terminal<W> {
    type Width = W;

    fn run(&mut self, ports: &mut Ports<W>, cycles: Range<Cycle>, _: bool) -> Rest {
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

impl<W: Width> Endpoint for Terminal<W> {
    fn done_at(&self) -> Option<Cycle> {
        (self.now == self.measured.end).then_some(self.now)
    }

    fn lasts(&self, now: Cycle, cycles: Cycle) -> bool {
        now + cycles < self.measured.end
    }
}
