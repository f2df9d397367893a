//! Who gets which output: what the crossbar decides at one edge.
//!
//! In order: free inputs raise requests, free outputs with credits are matched, and a frame for
//! the group reserves all outputs and takes them together. It holds none while it waits, so it
//! cannot deadlock.

use super::buffer::most_queues;
use super::{Input, Route};
use crate::primitives::{Matcher, RoundRobin, stream};
use crate::{Beat, Config, Cycle, Module, Rail, Width};
use bitvec::prelude::*;

/// At an edge it takes [`request`](Self::request) and [`offer`](Self::offer) for each port, and then
/// [`allocate`](Self::allocate) gives the [`matches`](Self::matches). A request stands until its
/// input is connected.
#[derive(Clone, Debug)]
pub struct Allocator {
    matcher: Matcher,
    group_requests: BitVec<u64>,
    group_waiting: u32,
    group_arbiter: RoundRobin,
    /// The input whose group frame waits for all outputs. No other frame starts on them meanwhile.
    reserved: Option<usize>,
    /// The input whose group frame is under way, or in its gap.
    group: Option<usize>,
    ports: usize,
    /// Wires.
    discards: Vec<usize>,
    offers: Vec<u16>,
    unmatched: Vec<u16>,
    matches: Vec<(usize, Route, u32)>,
}

impl Allocator {
    pub(super) fn new(config: &Config, rail: Rail, ports: usize) -> Self {
        let (switch, seed) = (&config.switch, Self::seed(config, rail));
        let fan_out = most_queues(config).min(ports);
        Self {
            matcher: Matcher::new(ports, fan_out, switch.arbiter, switch.iterations, seed),
            group_requests: BitVec::from_vec(vec![0; ports.div_ceil(64)]),
            group_waiting: 0,
            group_arbiter: RoundRobin::default(),
            reserved: None,
            group: None,
            ports,
            discards: Vec::new(),
            offers: Vec::new(),
            unmatched: Vec::new(),
            matches: Vec::new(),
        }
    }

    /// Its matcher's seed.
    pub(super) fn seed(config: &Config, rail: Rail) -> u64 {
        rand::Rng::next_u64(&mut stream(config.seed, "crossbar", rail.index()))
    }

    /// The input whose group frame waits for the outputs.
    pub(super) fn reserved(&self) -> Option<usize> {
        self.reserved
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
        if input.outputs().free.cycle() > now || self.reserved == Some(port) {
            return;
        }
        self.group.take_if(|group| *group == port);
        if input.ready(now, line_rx).any(|route| route == Route::Nowhere) {
            self.withdraw(port);
            return self.discards.push(port);
        }
        for route in input.ready(now, line_rx) {
            if let Route::Port(output) = route {
                self.matcher.request(port, output.into());
                self.offers.push(output);
            } else if !self.group_requests.replace(port, true) {
                self.group_waiting += 1;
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
            let is_open = self.reserved.is_none_or(|input| input == output);
            is_open && self.requests(output) != 0 && may_start(output)
        });

        let mut matches = std::mem::take(&mut self.matches);
        matches.clear();
        self.matcher.run(&mut free, |input, output, losers| {
            matches.push((input, Route::Port(output as u16), losers));
        });
        matches.iter().for_each(|&(input, ..)| self.withdraw(input));
        if let Some(input) = self.reserve()
            && matches.iter().all(|&(_, route, _)| route == Route::Port(input as u16))
            && Route::Group.outputs(input, self.ports).all(may_start)
        {
            self.withdraw(input);
            (self.reserved, self.group) = (None, Some(input));
            matches.push((input, Route::Group, 0));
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

    /// The input whose group frame is next.
    fn reserve(&mut self) -> Option<usize> {
        if self.reserved.is_none() && self.group.is_none() && self.group_waiting != 0 {
            self.reserved = self.group_arbiter.grant(self.group_requests.as_raw_slice());
            self.reserved.inspect(|&input| self.matcher.withdraw(input));
        }
        self.reserved
    }

    fn withdraw(&mut self, input: usize) {
        self.matcher.withdraw(input);
        self.group_waiting -= u32::from(self.group_requests.replace(input, false));
    }

    /// Whether a request that stands can be served without new credits.
    pub(super) fn may_match(&self, has_credits: impl Fn(usize) -> bool) -> bool {
        let is_served = |output: usize| self.requests(output) != 0 && has_credits(output);
        match self.reserved {
            Some(input) => {
                is_served(input) || Route::Group.outputs(input, self.ports).all(&has_credits)
            }
            None => self.group_waiting != 0 || (0..self.ports).any(is_served),
        }
    }

    /// The first edge at which the `input` of `port` has something to say that it has not said.
    pub fn next_request<W: Width>(&self, port: usize, input: &Input<W>) -> Option<Cycle> {
        let is_raised = |route: Route| match route {
            _ if self.reserved == Some(port) => true,
            Route::Nowhere => false,
            Route::Group => self.group_requests[port],
            Route::Port(output) => self.matcher.asks(port, output.into()),
        };
        let new = input.heads().filter(|head| !is_raised(head.0)).map(|head| head.1).min();
        let ready_at = if self.group == Some(port) { 0 } else { new? };
        Some(ready_at.max(input.outputs().free.cycle()))
    }
}
