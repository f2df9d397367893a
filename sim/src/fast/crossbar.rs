//! A crossbar, clocked port by port.
//!
//! Each input and each output keeps a time of its own within a window. A connected one runs ahead
//! to the end of its frame. Any other lags until the allocator asks about it, or the window ends.

use crate::kernel::Ports;
use railcast_hw::crossbar::{Connection, Crossbar, Input, InputIn, Output, OutputIn};
use railcast_hw::link::{End, LineTime, Link, Plug};
use railcast_hw::{Beat, Cycle, Module, NEVER, Width};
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
    /// If its output's next edge ends a frame, when it is free after that. Otherwise never.
    tail: LineTime,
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
pub(crate) struct Order<W: Width> {
    ports: Vec<Port>,
    agenda: Agenda,
    /// The inputs whose frames have not ended.
    flows: Vec<usize>,
    connections: Vec<Connection>,
    /// The beats of one input, on their way to its outputs.
    beats: Vec<Beat<W>>,
    window: Range<Cycle>,
}

impl<W: Width> Order<W> {
    /// Takes over a crossbar whose next edge is `now`.
    pub fn new(crossbar: &Crossbar<W>, now: Cycle) -> Self {
        let port =
            Port { input: now, output: now, tail: LineTime::NEVER, due: NEVER, is_starved: false };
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
        crossbar: &mut Crossbar<W>,
        ports: &mut Ports<W>,
        cycles: Range<Cycle>,
    ) -> Cycle {
        self.window = cycles.clone();
        self.beats.resize(self.beats.len().max(cycles.clone().count()), Beat::NONE);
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
        ports.live.add_all(&ports.driven);
        for port in ports.live.iter() {
            let (times, link) = (&mut self.ports[port], &mut *ports.links[port]);
            fill(&mut crossbar.inputs[port], link, ports.end, lag(&mut times.input, &cycles));
            credit(&mut crossbar.outputs[port], link, ports.end, times, &cycles);
        }
        if self.flows.is_empty() { self.agenda.next().unwrap_or(NEVER) } else { cycles.end }
    }

    /// Edge `now` of the allocator, and the frames that it starts.
    fn allocate(&mut self, crossbar: &mut Crossbar<W>, ports: &mut Ports<W>, now: Cycle) {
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
                    crossbar.allocator.request(now, port, input, &link.peek(end, now).line_rx);
                    self.plan_input(crossbar, ports, port, now + 1);
                }
            }
        }

        let Crossbar { inputs, outputs, allocator, .. } = crossbar;
        allocator.allocate(|port| {
            let (output, link, times) =
                (&mut outputs[port], &mut *ports.links[port], &mut self.ports[port]);
            credit(output, link, end, times, &so_far);
            let is_free = output.free(inputs).cycle() <= now;
            if is_free && !output.may_start(now, inputs) {
                if link.idle_from(end) > now {
                    self.agenda.add(now + 1, Event::Output(port as u16));
                } else {
                    times.is_starved = true;
                }
            }
            output.may_start(now, inputs)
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

    /// Runs the input of `port` from edge `first` until the window ends or its last beat is on the
    /// line, and then its outputs. Returns whether that beat is. The edge after it is left for
    /// later, since it may connect them anew.
    fn flow(
        &mut self,
        crossbar: &mut Crossbar<W>,
        ports: &mut Ports<W>,
        port: usize,
        first: Cycle,
        connect: Connection,
    ) -> bool {
        let (input, end) = (&mut crossbar.inputs[port], ports.end);
        let room = &mut self.beats[..(self.window.end - first) as usize];
        let count = read(input, &mut ports.links[port], end, first, connect, room);
        let (has_ended, after) = (count < room.len(), first + count as Cycle);
        let (beats, out) = (&room[..count + usize::from(has_ended)], input.outputs());
        ports.driven.add(port);
        self.ports[port].input = after;
        for index in out.route.outputs(port, crossbar.allocator.down_ports()) {
            let (output, link) = (&mut crossbar.outputs[index], &mut *ports.links[index]);
            let times = &mut self.ports[index];
            write(output, link, end, first..after, connect, times.tail, beats);
            ports.driven.add(index);
            (times.output, times.tail) =
                (after, if has_ended { out.free } else { LineTime::NEVER });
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
    fn plan_input(&mut self, crossbar: &Crossbar<W>, ports: &Ports<W>, port: usize, from: Cycle) {
        let (input, link) = (&crossbar.inputs[port], &ports.links[port]);
        if input.outputs().free == LineTime::NEVER {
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
fn fill<W: Width>(input: &mut Input<W>, link: &mut Link<W>, end: End, cycles: Range<Cycle>) {
    let mut last = link.idle_from(end);
    if input.outputs().beat.valid() && !cycles.is_empty() {
        link.plug(end).at(cycles.start).put_credit(1);
        link.sent_credits(end, cycles.start..cycles.start + 1);
        last = last.max(cycles.start + 1);
    }
    link.plug(end).each::<true, false>(cycles.start..cycles.end.min(last), |now, mut pins| {
        input.clock(now, InputIn { line_rx: pins.take_beat(), connect: Connection::NONE });
        true
    });
}

/// The same for an output.
#[inline(never)]
fn credit<W: Width>(
    output: &mut Output,
    link: &mut Link<W>,
    end: End,
    times: &mut Port,
    cycles: &Range<Cycle>,
) {
    let Range { start, end: stop } = lag(&mut times.output, cycles);
    let last = link.idle_from(end).max(start + Cycle::from(times.tail != LineTime::NEVER));
    link.plug(end).each::<false, false>(start..stop.min(last), |now, mut pins| {
        let free = std::mem::replace(&mut times.tail, LineTime::NEVER);
        let (sends, line_tx_credit) = (free != LineTime::NEVER, pins.take_credit());
        output.clock(now, OutputIn { sends, free, line_tx_credit, connect: Connection::NONE });
        true
    });
}

/// Clocks a connected input until it shows a last beat. `beats` gets what it shows in each cycle,
/// that one too if there is room. Returns the edges that it has taken.
#[inline(never)]
fn read<W: Width>(
    input: &mut Input<W>,
    link: &mut Link<W>,
    end: End,
    first: Cycle,
    connect: Connection,
    beats: &mut [Beat<W>],
) -> usize {
    let (mut plug, mut count, mut connect) = (link.plug(end), 0, connect);
    while let Some(shown) = beats.get_mut(count) {
        *shown = input.outputs().beat;
        if shown.last() && !connect.valid {
            break;
        }
        let now = first + count as Cycle;
        let mut pins = plug.at(now);
        pins.put_credit(shown.valid().into());
        input.clock(now, InputIn { line_rx: pins.take_beat(), connect });
        (connect.valid, count) = (false, count + 1);
        count += read_on(input, &mut plug, now + 1, &mut beats[count..]);
    }
    link.sent_credits(end, first..first + count as Cycle);
    count
}

/// The same, for as long as full beats come and go. The compiler drops what cannot happen then.
#[inline(never)]
fn read_on<W: Width>(
    input: &mut Input<W>,
    plug: &mut Plug<W>,
    first: Cycle,
    beats: &mut [Beat<W>],
) -> usize {
    let end = plug.each::<true, false>(
        first..first + beats.len() as Cycle,
        #[inline(always)]
        |now, mut pins| {
            let goes_on = input.outputs().beat.continues()
                && pins.peek().line_rx.continues()
                && input.is_in_frame();
            let (true, Some(shown)) = (goes_on, beats.get_mut((now - first) as usize)) else {
                return false;
            };
            *shown = input.outputs().beat;
            input.clock(now, InputIn { line_rx: pins.peek().line_rx, connect: Connection::NONE });
            pins.take_beat();
            pins.put_credit(1);
            true
        },
    );
    (end - first) as usize
}

/// Takes some `edges` of an output of that input, and puts all its `beats` on the line. At a new
/// connection, the first of those belongs to another frame, and the output may have a `tail`.
#[inline(never)]
fn write<W: Width>(
    output: &mut Output,
    link: &mut Link<W>,
    end: End,
    edges: Range<Cycle>,
    connect: Connection,
    tail: LineTime,
    beats: &[Beat<W>],
) {
    // A copy stays in the host's registers.
    let (mut plug, mut copy) = (link.plug(end), output.clone());
    if connect.valid {
        let (sends, line_tx_credit) = (tail != LineTime::NEVER, plug.at(edges.start).take_credit());
        copy.clock(edges.start, OutputIn { sends, free: tail, line_tx_credit, connect });
    }
    let (own, stop) = (usize::from(connect.valid), edges.start + beats.len() as Cycle);
    let (first, mut rest) = (edges.start + own as Cycle, beats[own..].iter());
    plug.each::<false, true>(first..edges.end, |now, mut pins| {
        let Some(beat) = rest.next().map(Beat::copied) else { return false };
        pins.put_beat(beat);
        let (sends, line_tx_credit) = (beat.valid(), pins.take_credit());
        let (free, connect) = (LineTime::NEVER, Connection::NONE);
        copy.clock(now, OutputIn { sends, free, line_tx_credit, connect });
        true
    });
    rest.for_each(|last| plug.at(edges.end).put_beat(last.copied()));
    *output = copy;
    link.sent(end, first..stop);
}
