//! Matches inputs to outputs by request, grant and accept.

use super::{Arbiter, stream};
use crate::Policy;
use bitvec::prelude::*;

/// A request matrix, with a grant arbiter at each output and an accept arbiter at each input.
///
/// Where each input asks for one output, every grant is accepted and this is one arbiter per
/// output. Its time follows the requests, and rows that are never asked for are never touched.
#[derive(Clone, Debug)]
pub struct Matcher {
    policy: Policy,
    iterations: u32,
    row_words: usize,
    /// A row for each output, a bit for each input.
    requests: BitVec<u64>,
    /// The same requests, listed by input.
    asked: Vec<Vec<u16>>,
    waiting: Vec<u32>,
    grant: Vec<Arbiter>,
    accept: Vec<Arbiter>,
    /// Wires: this iteration's grants as (input, output), and those that one input holds.
    grants: Vec<(u16, u16)>,
    held: BitVec<u64>,
}

impl Matcher {
    /// A matcher for `ports` inputs and outputs. An input asks for at most `fan_out` outputs.
    pub fn new(ports: usize, fan_out: usize, policy: Policy, iterations: u32, seed: u64) -> Self {
        let row_words = ports.div_ceil(64);
        let arbiters =
            |side| (0..ports).map(|port| Arbiter::new(policy, stream(seed, side, port))).collect();
        Self {
            policy,
            iterations,
            row_words,
            requests: BitVec::from_vec(vec![0; ports * row_words]),
            asked: (0..ports).map(|_| Vec::with_capacity(fan_out.min(4))).collect(),
            waiting: vec![0; ports],
            grant: arbiters("grant"),
            accept: arbiters("accept"),
            grants: Vec::with_capacity(ports),
            held: BitVec::from_vec(vec![0; row_words]),
        }
    }

    /// The bytes of such a matcher.
    pub fn ram_bytes(ports: usize, fan_out: usize) -> u64 {
        (ports * (ports.div_ceil(8) + size_of::<(Vec<u16>, [Arbiter; 2])>() + 2 * fan_out)) as u64
    }

    /// Whether `input` asks for `output`.
    pub fn asks(&self, input: usize, output: usize) -> bool {
        self.requests[64 * self.row_words * output + input]
    }

    /// Raises a request. It stands until its input is matched or withdraws.
    pub fn request(&mut self, input: usize, output: usize) {
        if !self.requests.replace(64 * self.row_words * output + input, true) {
            self.asked[input].push(output as u16);
            self.waiting[output] += 1;
        }
    }

    /// Lowers all requests of `input`.
    pub fn withdraw(&mut self, input: usize) {
        for output in self.asked[input].drain(..).map(usize::from) {
            self.requests.set(64 * self.row_words * output + input, false);
            self.waiting[output] -= 1;
        }
    }

    /// How many inputs ask for `output`.
    pub fn waiting(&self, output: usize) -> u32 {
        self.waiting[output]
    }

    /// Matches the `free` outputs, and leaves in that list those that found no input.
    /// `matched` hears each input, its output, and how many other inputs wanted that output.
    pub fn run(&mut self, free: &mut Vec<u16>, mut matched: impl FnMut(usize, usize, u32)) {
        let mut grants = std::mem::take(&mut self.grants);
        for iteration in 0..self.iterations {
            for output in free.drain(..) {
                grants.extend(self.grant(output.into()).map(|input| (input as u16, output)));
            }
            grants.sort_unstable();
            for offers in grants.chunk_by(|a, b| a.0 == b.0) {
                let input = usize::from(offers[0].0);
                let output = self.accept(input, offers);
                if self.policy != Policy::Islip || iteration == 0 {
                    self.grant[output].pass(input);
                    self.accept[input].pass(output);
                }
                matched(input, output, self.waiting[output] - 1);
                self.withdraw(input);
                free.extend(
                    offers.iter().map(|offer| offer.1).filter(|&o| usize::from(o) != output),
                );
            }
            grants.clear();
        }
        self.grants = grants;
    }

    fn grant(&mut self, output: usize) -> Option<usize> {
        let row = &self.requests.as_raw_slice()[output * self.row_words..][..self.row_words];
        let input = self.grant[output].pick(row)?;
        if self.policy == Policy::RoundRobin {
            self.grant[output].pass(input);
        }
        Some(input)
    }

    fn accept(&mut self, input: usize, offers: &[(u16, u16)]) -> usize {
        offers.iter().for_each(|offer| self.held.set(offer.1.into(), true));
        let output = self.accept[input].pick(self.held.as_raw_slice());
        offers.iter().for_each(|offer| self.held.set(offer.1.into(), false));
        output.expect("an input with offers accepts one")
    }
}
