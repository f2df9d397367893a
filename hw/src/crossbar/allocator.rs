//! Who gets which output: what the crossbar decides at one edge.
//!
//! In order: free inputs raise requests, free outputs with credits are matched, and a frame for
//! the group reserves all outputs and takes them together. It holds none while it waits, so it
//! cannot deadlock.

use super::buffer::Route;
use super::port::FreeAt;
use super::{Crossbar, Event, Flow};
use crate::Cycle;
use crate::link::Wire;

impl Crossbar {
    /// Raises the requests of `input`, or starts to throw away a frame that has nowhere to go.
    pub(super) fn raise<W: Wire>(&mut self, now: Cycle, input: usize, wires: &mut [W]) {
        let port = &self.ports[input];
        if port.input_free.cycle() > now || self.reserved == Some(input) {
            return;
        }
        if port.buffer.heads().any(|frame| frame.ready_at <= now && frame.route == Route::Nowhere) {
            self.ports[input].counters.unroutable += 1;
            return self.connect(now, input, Route::Nowhere, wires);
        }
        for frame in port.buffer.heads().filter(|frame| frame.ready_at <= now) {
            if let Route::Port(output) = frame.route {
                self.matcher.request(input, output.into());
                self.candidates.push(output);
            } else if !self.group_requests.replace(input, true) {
                self.group_waiting += 1;
            }
        }
    }

    /// Matches the outputs in `candidates`, then serves the group.
    pub(super) fn allocate<W: Wire>(&mut self, now: Cycle, wires: &mut [W]) {
        let mut outputs = std::mem::take(&mut self.candidates);
        outputs.sort_unstable();
        outputs.dedup();
        outputs.retain(|&output| {
            let output = usize::from(output);
            let is_open = self.reserved.is_none_or(|input| input == output);
            self.ports[output].starved = false;
            is_open && self.matcher.waiting(output) != 0 && self.may_start(now, output, wires)
        });

        let mut pairs = std::mem::take(&mut self.pairs);
        self.matcher.run(&mut outputs, |input, output, losers| pairs.push((input, output, losers)));
        for (input, output, losers) in pairs.drain(..) {
            self.ports[output].counters.arbitration_losses += u64::from(losers);
            self.connect(now, input, Route::Port(output as u16), wires);
        }
        for output in outputs.drain(..) {
            self.schedule(now + 1, Event::Output(output));
        }
        (self.candidates, self.pairs) = (outputs, pairs);

        if self.group_waiting != 0 && self.group_free.cycle() <= now {
            self.serve_group(now, wires);
        }
    }

    /// Whether `output` is free and has credits for a largest frame.
    fn may_start<W: Wire>(&mut self, now: Cycle, output: usize, wires: &mut [W]) -> bool {
        let port = &mut self.ports[output];
        if port.output_free.cycle() > now {
            return false;
        }
        port.settle(&mut wires[output], now);
        let may_start = port.room >= self.max_beats;
        port.starved = !may_start;
        // Credits can come only where something arrives in this stretch.
        if port.starved && port.settled == now {
            self.schedule(now + 1, Event::Output(output as u16));
        }
        may_start
    }

    /// An output that holds the group up brings the allocator back when it is free or gets credits.
    fn serve_group<W: Wire>(&mut self, now: Cycle, wires: &mut [W]) {
        let requests = self.group_requests.as_raw_slice();
        let Some(input) = self.reserved.or_else(|| self.group_arbiter.grant(requests)) else {
            return;
        };
        self.reserved = Some(input);
        self.matcher.withdraw(input);
        if self.outputs_of(input, Route::Group).all(|output| self.may_start(now, output, wires)) {
            self.reserved = None;
            self.connect(now, input, Route::Group, wires);
        }
    }

    /// Connects `input` for its first frame along `route`.
    fn connect<W: Wire>(&mut self, now: Cycle, input: usize, route: Route, wires: &mut [W]) {
        self.matcher.withdraw(input);
        self.group_waiting -= u32::from(self.group_requests.replace(input, false));
        let port = &mut self.ports[input];
        port.settle(&mut wires[input], now);
        port.counters.high_water = port.counters.high_water.max(port.held);
        port.target = Some(route);
        let (frame, ready_at) = port.buffer.dequeue(route);
        let mut start = std::mem::replace(&mut port.input_free, FreeAt::BUSY).0.max(8 * now);
        for output in self.outputs_of(input, route) {
            let port = &mut self.ports[output];
            start = start.max(std::mem::replace(&mut port.output_free, FreeAt::BUSY).0);
            port.source = Some(input as u16);
            port.counters.frames += 1;
            port.counters.wait_cycles += now - ready_at;
        }
        if route == Route::Group {
            self.group_free = FreeAt::BUSY;
        }
        self.flows.push(Flow { input, route, frame, start, beats: 0 });
    }
}
