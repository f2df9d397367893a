//! Who gets which output: what the crossbar decides at one edge.
//!
//! In order: free inputs raise requests, free outputs with credits are matched, and a frame for
//! the group reserves its outputs and takes them together. One that goes up a leaf first secures
//! its uplink. So no way down is ever closed for the sake of a way up, and nothing can deadlock.

use super::buffer::most_queues;
use super::{Input, Route};
use crate::primitives::{Matcher, RoundRobin, stream};
use crate::{Beat, Config, Cycle, MAX_RAILS, Module, Position, SwitchId, Width};
use bitvec::prelude::*;

/// Frames for the group wait here for their turn, one at a time.
#[derive(Clone, Debug)]
struct Turn {
    requests: BitVec<u64>,
    waiting: u32,
    arbiter: RoundRobin,
    /// The input that has it, until that is free again.
    holder: Option<usize>,
}

impl Turn {
    fn new(ports: usize) -> Self {
        let requests = BitVec::from_vec(vec![0; ports.div_ceil(64)]);
        Self { requests, waiting: 0, arbiter: RoundRobin::default(), holder: None }
    }

    fn ask(&mut self, input: usize, asks: bool) {
        self.waiting += u32::from(asks);
        self.waiting -= u32::from(self.requests.replace(input, asks));
    }

    fn may_pass(&self) -> bool {
        self.holder.is_none() && self.waiting != 0
    }

    /// Gives it to the next input, if it may pass. Returns that one.
    fn pass(&mut self) -> Option<usize> {
        let next = self.may_pass().then(|| self.arbiter.grant(self.requests.as_raw_slice()))??;
        self.ask(next, false);
        self.holder = Some(next);
        self.holder
    }
}

/// At an edge it takes [`request`](Self::request) and [`offer`](Self::offer) for each port, and then
/// [`allocate`](Self::allocate) gives the [`matches`](Self::matches). A request stands until its
/// input is connected.
#[derive(Clone, Debug)]
pub struct Allocator {
    matcher: Matcher,
    /// The turn for an uplink, and then that for the ports that lead down. Until its holder starts,
    /// no other frame starts on those outputs.
    up: Turn,
    down: Turn,
    /// The holder of `down` has started.
    is_flowing: bool,
    /// By input, the uplink of the group frame that it last asked for.
    uplinks: Vec<Option<u16>>,
    down_ports: usize,
    /// Wires.
    discards: Vec<usize>,
    offers: Vec<u16>,
    unmatched: Vec<u16>,
    matches: Vec<(usize, Route, u32)>,
}

impl Allocator {
    pub(super) fn new(config: &Config, id: SwitchId, ports: usize, down_ports: usize) -> Self {
        let (switch, seed) = (&config.switch, Self::seed(config, id));
        let fan_out = most_queues(config).min(ports);
        Self {
            matcher: Matcher::new(ports, fan_out, switch.arbiter, switch.iterations, seed),
            up: Turn::new(ports),
            down: Turn::new(ports),
            is_flowing: false,
            uplinks: vec![None; ports],
            down_ports,
            discards: Vec::new(),
            offers: Vec::new(),
            unmatched: Vec::new(),
            matches: Vec::new(),
        }
    }

    /// Its matcher's seed.
    pub(super) fn seed(config: &Config, SwitchId { rail, position }: SwitchId) -> u64 {
        let (purpose, number) = match position {
            Position::Alone => ("crossbar", 0),
            Position::Leaf(number) => ("leaf", number),
            Position::Spine(number) => ("spine", number),
        };
        let instance = MAX_RAILS * usize::from(number) + rail.index();
        rand::Rng::next_u64(&mut stream(config.seed, purpose, instance))
    }

    /// How many of the ports, the first ones, lead down to nodes.
    pub fn down_ports(&self) -> usize {
        self.down_ports
    }

    /// The input whose group frame waits for the ports that lead down.
    pub(super) fn reserved(&self) -> Option<usize> {
        self.down.holder.filter(|_| !self.is_flowing)
    }

    /// The uplink that a group frame waits for, and its input.
    pub(super) fn climbing(&self) -> Option<(usize, usize)> {
        let is_past = |input: usize| self.down.holder == Some(input) || self.down.requests[input];
        let input = self.up.holder.filter(|&input| !is_past(input))?;
        Some((self.uplinks[input]?.into(), input))
    }

    fn is_flowing(&self, input: usize) -> bool {
        self.is_flowing && self.down.holder == Some(input)
    }

    /// Whether `input` has a turn, and so asks for nothing else until it has used that.
    fn is_committed(&self, input: usize) -> bool {
        [self.up.holder, self.down.holder].contains(&Some(input)) && !self.is_flowing(input)
    }

    /// Whether no group frame waits for `output`.
    fn is_open(&self, output: usize) -> bool {
        if output < self.down_ports {
            self.reserved().is_none_or(|input| input == output)
        } else {
            self.up.holder.is_none_or(|input| self.uplinks[input] != Some(output as u16))
        }
    }

    pub(super) fn ram_bytes(config: &Config) -> u64 {
        Matcher::ram_bytes(config.nodes, most_queues(config).min(config.nodes))
    }

    /// How many inputs ask for `output`.
    pub fn requests(&self, output: usize) -> u32 {
        self.matcher.waiting(output)
    }

    /// Raises the requests of the `input` of `port`, if that is free. A frame that has nowhere to
    /// go needs none.
    pub fn request<W: Width>(
        &mut self,
        now: Cycle,
        port: usize,
        input: &Input<W>,
        line_rx: &Beat<W>,
    ) {
        if input.outputs().free.cycle() > now || self.is_committed(port) {
            return;
        }
        if self.is_flowing(port) {
            self.up.holder.take_if(|holder| *holder == port);
            (self.down.holder, self.is_flowing) = (None, false);
        }
        if input.ready(now, line_rx).any(|route| route == Route::Nowhere) {
            self.withdraw(port);
            return self.discards.push(port);
        }
        for route in input.ready(now, line_rx) {
            if let Route::Port(output) = route {
                self.matcher.request(port, output.into());
                self.offers.push(output);
            } else if let Route::Group(uplink) = route {
                self.uplinks[port] = uplink;
                if uplink.is_some() { &mut self.up } else { &mut self.down }.ask(port, true);
            }
        }
    }

    /// Puts `output` up for matching. One that has just been requested is up already.
    pub fn offer(&mut self, output: usize) {
        self.offers.extend((self.requests(output) != 0).then_some(output as u16));
    }

    /// Matches those of the outputs that `may_start`, then serves the group.
    pub fn allocate(&mut self, mut may_start: impl FnMut(usize) -> bool) {
        let mut free = std::mem::replace(&mut self.offers, std::mem::take(&mut self.unmatched));
        self.offers.clear();
        free.sort_unstable();
        free.dedup();
        free.retain(|&output| {
            let output = usize::from(output);
            self.is_open(output) && self.requests(output) != 0 && may_start(output)
        });

        let mut matches = std::mem::take(&mut self.matches);
        matches.clear();
        self.matcher.run(&mut free, |input, output, losers| {
            matches.push((input, Route::Port(output as u16), losers));
        });
        matches.iter().for_each(|&(input, ..)| self.withdraw(input));
        if self.up.waiting | self.down.waiting != 0 || self.up.holder.or(self.reserved()).is_some()
        {
            let is_taken =
                |output: usize| matches.iter().any(|own| own.1 == Route::Port(output as u16));
            let group = self.serve_group(|output| !is_taken(output) && may_start(output));
            matches.extend(group);
        }
        matches.extend(self.discards.drain(..).map(|input| (input, Route::Nowhere, 0)));
        (self.unmatched, self.matches) = (free, matches);
    }

    /// The inputs that the last edge connects, each with its route and the requests that lost.
    pub fn matches(&self) -> &[(usize, Route, u32)] {
        &self.matches
    }

    /// The outputs whose grants were declined at the last edge.
    pub fn unmatched(&self) -> &[u16] {
        &self.unmatched
    }

    /// Passes the turns on, and starts the frame that has them if its outputs are all free.
    fn serve_group(
        &mut self,
        mut is_free: impl FnMut(usize) -> bool,
    ) -> Option<(usize, Route, u32)> {
        self.up.pass().inspect(|&input| self.matcher.withdraw(input));
        if let Some((_, input)) = self.climbing().filter(|&(uplink, _)| is_free(uplink)) {
            self.down.ask(input, true);
        }
        self.down.pass().inspect(|&input| self.matcher.withdraw(input));
        let input = self.reserved()?;
        self.is_flowing = Route::Group(None).outputs(input, self.down_ports).all(is_free);
        self.is_flowing.then(|| (input, Route::Group(self.uplinks[input]), 0))
    }

    fn withdraw(&mut self, input: usize) {
        self.matcher.withdraw(input);
        self.up.ask(input, false);
        self.down.ask(input, false);
    }

    /// Whether a request that stands can be served without new credits.
    pub(super) fn may_match(&self, has_credits: impl Fn(usize) -> bool) -> bool {
        let is_served = |output: usize| {
            self.requests(output) != 0 && self.is_open(output) && has_credits(output)
        };
        let may_start =
            |input| Route::Group(None).outputs(input, self.down_ports).all(&has_credits);
        self.up.may_pass()
            || self.down.may_pass()
            || self.climbing().is_some_and(|(uplink, _)| has_credits(uplink))
            || self.reserved().is_some_and(may_start)
            || (0..self.uplinks.len()).any(is_served)
    }

    /// The first edge at which the `input` of `port` has something to say that it has not said.
    pub fn next_request<W: Width>(&self, port: usize, input: &Input<W>) -> Option<Cycle> {
        let is_raised = |route: Route| match route {
            _ if self.is_committed(port) => true,
            Route::Nowhere => false,
            Route::Group(_) => self.up.requests[port] || self.down.requests[port],
            Route::Port(output) => self.matcher.asks(port, output.into()),
        };
        let new = input.heads().filter(|head| !is_raised(head.0)).map(|head| head.1).min();
        let ready_at = if self.is_flowing(port) { 0 } else { new? };
        Some(ready_at.max(input.outputs().free.cycle()))
    }
}
