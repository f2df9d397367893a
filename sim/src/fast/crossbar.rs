//! A crossbar, clocked port by port.
//!
//! Each input and each output keeps a time of its own within a window. A connected one runs ahead
//! to the end of its frame. Any other lags until the allocator asks about it, or the window ends.

use crate::kernel::Ports;
use railcast_hw::crossbar::{Connection, Crossbar, Input, InputIn, Output, OutputIn};
use railcast_hw::link::{ByteTime, End, Link, Pins, Plug};
use railcast_hw::{Beat, Cycle, Module, NEVER};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A reason to visit the allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Input(u16),
    Output(u16),
}

#[derive(Clone, Copy, Debug)]
struct Port {
    /// The first edge that its input has not taken, and the first that its output has not.
    input: Cycle,
    output: Cycle,
    /// When its input is next on the agenda.
    due: Cycle,
    /// Its output was wanted, and had too few credits.
    is_starved: bool,
}

/// The edges at which the allocator may have something to decide.
struct Agenda {
    events: BinaryHeap<Reverse<(Cycle, Event)>>,
    slot: Cycle,
}

impl Agenda {
    /// Puts `event` at the first matching from `cycle` on.
    fn add(&mut self, cycle: Cycle, event: Event) {
        self.events.push(Reverse((self.matching(cycle), event)));
    }

    fn matching(&self, cycle: Cycle) -> Cycle {
        if self.slot == 1 { cycle } else { cycle.next_multiple_of(self.slot) }
    }

    fn next(&self) -> Option<Cycle> {
        self.events.peek().map(|event| event.0.0)
    }
}

/// What the fast order knows of one crossbar between windows.
pub(crate) struct Order {
    ports: Vec<Port>,
    agenda: Agenda,
    /// The inputs whose frames have not ended.
    flows: Vec<usize>,
    connections: Vec<Connection>,
    /// The beats of one input, on their way to its outputs.
    beats: Vec<Beat>,
    window: Range<Cycle>,
}

impl Order {
    /// Takes over a crossbar whose next edge is `now`.
    pub fn new(crossbar: &Crossbar, now: Cycle) -> Self {
        let port = Port { input: now, output: now, due: NEVER, is_starved: false };
        let mut order = Self {
            ports: vec![port; crossbar.inputs.len()],
            agenda: Agenda { events: BinaryHeap::new(), slot: crossbar.config().switch.slot },
            flows: Vec::new(),
            connections: Vec::new(),
            beats: Vec::new(),
            window: now..now,
        };
        for (port, (input, output)) in crossbar.inputs.iter().zip(&crossbar.outputs).enumerate() {
            if input.wake_at().is_some() {
                order.flows.push(port);
            } else if let Some(at) = crossbar.allocator.next_request(port, input) {
                order.visit_input(port, at.max(now));
            }
            if now != 0 && output.outputs().source.is_none() {
                order
                    .agenda
                    .add(output.outputs().free.cycle().max(now), Event::Output(port as u16));
            }
        }
        order
    }

    /// Takes the edges of `cycles`. Returns the next at which it has work if nothing arrives.
    pub fn run(
        &mut self,
        crossbar: &mut Crossbar,
        ports: &mut Ports,
        cycles: Range<Cycle>,
    ) -> Cycle {
        self.window = cycles.clone();
        self.beats.resize(self.beats.len().max(cycles.clone().count()), Beat::IDLE);
        for index in (0..self.flows.len()).rev() {
            if self.flow(crossbar, ports, self.flows[index], cycles.start, Connection::NONE) {
                self.flows.swap_remove(index);
            }
        }
        for port in ports.live.iter() {
            self.plan_input(crossbar, ports, port, cycles.start);
            if std::mem::take(&mut self.ports[port].is_starved) {
                self.agenda.add(cycles.start, Event::Output(port as u16));
            }
        }
        while let Some(now) = self.agenda.next().filter(|&now| now < cycles.end) {
            self.allocate(crossbar, ports, now);
        }
        for port in ports.live.iter() {
            let (times, link) = (&mut self.ports[port], &mut *ports.links[port]);
            fill(&mut crossbar.inputs[port], link, ports.end, lag(&mut times.input, &cycles));
            credit(&mut crossbar.outputs[port], link, ports.end, lag(&mut times.output, &cycles));
        }
        if self.flows.is_empty() { self.agenda.next().unwrap_or(NEVER) } else { cycles.end }
    }

    /// Edge `now` of the allocator, and the frames that it starts.
    fn allocate(&mut self, crossbar: &mut Crossbar, ports: &mut Ports, now: Cycle) {
        let (so_far, end) = (self.window.start..now, ports.end);
        while self.agenda.next() == Some(now) {
            match self.agenda.events.pop().expect("it was just seen").0.1 {
                Event::Output(port) => crossbar.allocator.offer(port.into()),
                Event::Input(port) if self.ports[usize::from(port)].due != now => {}
                Event::Input(port) => {
                    let port = usize::from(port);
                    let (input, link) = (&mut crossbar.inputs[port], &mut *ports.links[port]);
                    self.ports[port].due = NEVER;
                    fill(input, link, end, lag(&mut self.ports[port].input, &so_far));
                    crossbar.allocator.request(now, port, input, link.peek(end, now).line_rx);
                    self.plan_input(crossbar, ports, port, now + 1);
                }
            }
        }

        let Crossbar { outputs, allocator, .. } = crossbar;
        allocator.allocate(|port| {
            let (output, link, times) =
                (&mut outputs[port], &mut *ports.links[port], &mut self.ports[port]);
            credit(output, link, end, lag(&mut times.output, &so_far));
            let is_free = output.outputs().free.cycle() <= now;
            if is_free && !output.may_start(now) {
                if link.idle_from(end) > now {
                    self.agenda.add(now + 1, Event::Output(port as u16));
                } else {
                    times.is_starved = true;
                }
            }
            output.may_start(now)
        });
        allocator
            .unmatched()
            .iter()
            .for_each(|&port| self.agenda.add(now + 1, Event::Output(port)));

        for &(port, route, losers) in crossbar.allocator.matches() {
            let cycles = lag(&mut self.ports[port].input, &so_far);
            fill(&mut crossbar.inputs[port], &mut ports.links[port], end, cycles);
            self.connections.push(crossbar.connection(now, port, route, losers));
        }
        while let Some(connect) = self.connections.pop() {
            let port = connect.input.index();
            self.ports[port].due = NEVER;
            if !self.flow(crossbar, ports, port, now, connect) {
                self.flows.push(port);
            }
        }
    }

    /// Runs the input of `port` from edge `first` until its frame or the window ends, then its
    /// outputs. Returns whether the frame has ended.
    fn flow(
        &mut self,
        crossbar: &mut Crossbar,
        ports: &mut Ports,
        port: usize,
        first: Cycle,
        connect: Connection,
    ) -> bool {
        let (input, end) = (&mut crossbar.inputs[port], ports.end);
        let room = &mut self.beats[..(self.window.end - first) as usize];
        let count = read(input, &mut ports.links[port], end, first, connect, room);
        let beats = &self.beats[..count];
        ports.driven.add(port);
        let (out, after) = (input.outputs(), first + count as Cycle);
        let has_ended = beats.last().is_some_and(|beat| beat.last());
        self.ports[port].input = after;
        for index in out.route.outputs(port, self.ports.len()) {
            let (output, link) = (&mut crossbar.outputs[index], &mut *ports.links[index]);
            write(output, link, end, first, connect, out.free, beats);
            ports.driven.add(index);
            self.ports[index].output = after;
            if has_ended {
                self.agenda.add(out.free.cycle(), Event::Output(index as u16));
            }
        }
        if has_ended {
            self.plan_input(crossbar, ports, port, after);
        }
        has_ended
    }

    /// Puts an input that is not connected on the agenda, for its next request from edge `from` on.
    fn plan_input(&mut self, crossbar: &Crossbar, ports: &Ports, port: usize, from: Cycle) {
        let (input, link) = (&crossbar.inputs[port], &ports.links[port]);
        if input.wake_at().is_some() {
            return;
        }
        let due = |at: Cycle| at.max(from).max(input.outputs().free.cycle());
        let stored = crossbar.allocator.next_request(port, input).map_or(NEVER, due);
        // Of the frames that it has yet to store, the first that no visit so far has seen.
        let (delay, mut is_in_frame) = (crossbar.config().switch.latency - 1, input.is_in_frame());
        let end = self.window.end.min(link.idle_from(ports.end)).min(stored.saturating_sub(delay));
        let unstored = (self.ports[port].input.max(self.window.start)..end).find(|&cycle| {
            let beat = link.peek(ports.end, cycle).line_rx;
            let begins = beat.valid() && !std::mem::replace(&mut is_in_frame, !beat.last());
            begins && cycle + delay >= from
        });
        match unstored.map_or(stored, |cycle| due(cycle + delay)) {
            NEVER => {}
            at => self.visit_input(port, at),
        }
    }

    fn visit_input(&mut self, port: usize, cycle: Cycle) {
        let due = self.agenda.matching(cycle);
        if due < self.ports[port].due {
            self.ports[port].due = due;
            self.agenda.add(due, Event::Input(port as u16));
        }
    }
}

/// Those of `cycles` that a child whose next edge is `now` has yet to take. It moves `now` past them.
fn lag(now: &mut Cycle, cycles: &Range<Cycle>) -> Range<Cycle> {
    let first = cycles.start.max(*now);
    *now = cycles.end.max(*now);
    first..cycles.end
}

/// Clocks an input that is not connected, for as long as anything arrives.
#[inline(never)]
fn fill(input: &mut Input, link: &mut Link, end: End, cycles: Range<Cycle>) {
    let cycles = cycles.start..cycles.end.min(link.idle_from(end));
    link.plug(end).each(cycles, |now, mut pins| {
        input.clock(now, InputIn { line_rx: pins.take_beat(), connect: Connection::NONE });
        true
    });
}

/// The same for an output.
#[inline(never)]
fn credit(output: &mut Output, link: &mut Link, end: End, cycles: Range<Cycle>) {
    let cycles = cycles.start..cycles.end.min(link.idle_from(end));
    link.plug(end).each(cycles, |now, mut pins| {
        let (line_tx_credit, connect) = (pins.take_credit(), Connection::NONE);
        output
            .clock(now, OutputIn { beat: Beat::IDLE, free: ByteTime(0), line_tx_credit, connect });
        true
    });
}

/// Clocks a connected input until it has shown a last beat. `beats` gets what it shows in each
/// cycle. Returns how many those are.
#[inline(never)]
fn read(
    input: &mut Input,
    link: &mut Link,
    end: End,
    first: Cycle,
    connect: Connection,
    beats: &mut [Beat],
) -> usize {
    let (mut plug, mut count, mut connect) = (link.plug(end), 0, connect);
    while let Some(shown) = beats.get_mut(count) {
        let (now, beat) = (first + count as Cycle, input.outputs().beat);
        let mut pins = plug.at(now);
        pins.put_credit(beat.valid().into());
        input.clock(now, InputIn { line_rx: pins.take_beat(), connect });
        (*shown, connect.valid, count) = (beat, false, count + 1);
        if beat.last() {
            break;
        }
        count += read_on(input, &mut plug, now + 1, &mut beats[count..]);
    }
    link.sent_credits(end, first..first + count as Cycle);
    count
}

/// The same, for as long as full beats come and go. The compiler drops what cannot happen then.
#[inline(never)]
fn read_on(input: &mut Input, plug: &mut Plug, first: Cycle, beats: &mut [Beat]) -> usize {
    let (end, mut shown) = (first + beats.len() as Cycle, beats.iter_mut());
    let end = plug.each(
        first..end,
        #[inline(always)]
        |now, mut pins| {
            let (beat, line_rx) = (input.outputs().beat, pins.peek().line_rx);
            let Some(shown) = shown
                .next()
                .filter(|_| beat.continues() && line_rx.continues() && input.is_in_frame())
            else {
                return false;
            };
            input.clock(now, InputIn { line_rx, connect: Connection::NONE });
            *shown = beat;
            pins.take_beat();
            pins.put_credit(1);
            true
        },
    );
    (end - first) as usize
}

/// Clocks an output of that input, from edge `first` on.
#[inline(never)]
fn write(
    output: &mut Output,
    link: &mut Link,
    end: End,
    first: Cycle,
    connect: Connection,
    free: ByteTime,
    beats: &[Beat],
) {
    // A copy stays in the host's registers.
    let (mut plug, mut copy, cycles) =
        (link.plug(end), output.clone(), first..first + beats.len() as Cycle);
    let mut edge = |now: Cycle, mut pins: Pins, beat: Beat, connect: Connection| {
        pins.put_beat(beat);
        copy.clock(now, OutputIn { beat, free, line_tx_credit: pins.take_credit(), connect });
    };
    edge(first, plug.at(first), beats[0], connect);
    let mut rest = beats[1..].iter();
    plug.each(first + 1..cycles.end, |now, pins| {
        match rest.next() {
            Some(beat) if beat.continues() => {
                edge(now, pins, Beat::full(beat.data()), Connection::NONE)
            }
            Some(&beat) => edge(now, pins, beat, Connection::NONE),
            None => return false,
        }
        true
    });
    *output = copy;
    link.sent(end, cycles);
}
