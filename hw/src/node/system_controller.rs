//! The system controller (42 in FIG. 2): shares the memory's bandwidth, and carries commands.

use super::adapter::host_interface::Command;
use super::cpu::Post;
use crate::module::earlier;
use crate::primitives::RoundRobin;
use crate::signal::Rails;
use crate::{Config, Coverage, Cycle, MAX_RAILS, Module, NOW, ONE_WORD_PER_CYCLE, Stages, signals};
use serde::Serialize;

signals! {
    /// The inputs of the [`SystemController`].
    pub struct SystemControllerIn<'a> {
        /// The command that the CPU wants to write.
        post: &'a Post,
        /// Words that the IO adapter wants to move.
        io_words: u32 = 22,
        /// The adapters that ask to read.
        read_requests: Rails,
        /// The adapters that ask to write.
        write_requests: Rails,
    }

    /// The outputs of the [`SystemController`].
    pub struct SystemControllerOut<'a> {
        /// The adapter that gets `command` in this cycle. The CPU's post is then done.
        posted: Rails,
        /// The command last posted.
        command: &'a Command,
        /// Words that the IO adapter moves in this cycle.
        io_granted: u32 = 21,
        /// The adapters that read in this cycle.
        read_grants: Rails,
        /// The adapters that write in this cycle.
        write_grants: Rails,
    }
}

/// What a system controller has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// Commands written by the CPU.
    pub cpu_words: u64,
    /// Words moved by the IO adapter.
    pub io_words: u64,
    /// Words read or written by the adapters.
    pub adapter_words: u64,
}

impl Usage {
    /// Counts the grants of one cycle.
    #[inline(always)]
    pub fn count(&mut self, out: &SystemControllerOut) {
        self.cpu_words += u64::from(out.posted.0 != 0);
        self.io_words += u64::from(out.io_granted);
        self.adapter_words += u64::from(out.read_grants.count() + out.write_grants.count());
    }
}

/// Grants as many words in a cycle as the bandwidth has earned: to the CPU first, then to the IO
/// adapter, then round robin to the adapters' read and write ports.
///
/// A request stands during its grant, so it is ignored then: a port gets every other cycle at most.
#[derive(Clone, Debug)]
pub struct SystemController {
    posted: Rails,
    command: Command,
    io_granted: u32,
    /// Reads in bits 7:0, writes in 15:8.
    grants: u16,
    /// Somebody asked at the last edge, and got nothing.
    refused: bool,
    arbiter: RoundRobin,
    /// Words earned and not spent by the start of cycle `since`.
    budget: u64,
    since: Cycle,
    rate: u64,
    buses: Option<Box<Buses>>,
}

/// The adapters' buses, where they have a limit: one to read and one to write for each.
#[derive(Clone, Debug)]
struct Buses {
    /// When each can take another word, and the time of a word. Both count 65,536ths of a cycle.
    free: [u64; 2 * MAX_RAILS],
    word: u64,
    /// The ports that asked at the last edge while their bus was busy.
    held: u16,
}

impl Buses {
    fn ports(mask: u16) -> impl Iterator<Item = usize> {
        (0..2 * MAX_RAILS).filter(move |port| mask >> port & 1 == 1)
    }

    /// Those of `requests` whose bus is free at edge `now`.
    fn pass(&mut self, now: Cycle, requests: u16) -> u16 {
        let busy = Self::ports(requests).filter(|&port| self.free[port] >> 16 > now);
        self.held = busy.map(|port| 1 << port).sum();
        requests & !self.held
    }

    /// A bus may catch up by one word, so that a wait for the arbiter costs it no bandwidth.
    fn carry(&mut self, now: Cycle, grants: u16) {
        for port in Self::ports(grants) {
            self.free[port] = (self.free[port] + self.word).max(now << 16);
        }
    }

    fn next_free(&self) -> Option<Cycle> {
        Self::ports(self.held).map(|port| self.free[port] >> 16).min()
    }
}

impl SystemController {
    /// The module at reset.
    pub fn new(config: &Config) -> Self {
        Self {
            posted: Rails(0),
            command: Command::default(),
            io_granted: 0,
            grants: 0,
            refused: false,
            arbiter: RoundRobin::default(),
            budget: ONE_WORD_PER_CYCLE - 1,
            since: 0,
            rate: config.memory_rate,
            buses: config.adapter_rate.map(|rate| {
                Box::new(Buses { free: [0; _], word: (ONE_WORD_PER_CYCLE << 16) / rate, held: 0 })
            }),
        }
    }

    /// The first edge at which the budget holds a word.
    fn next_word(&self) -> Cycle {
        self.since + (ONE_WORD_PER_CYCLE - self.budget).div_ceil(self.rate) - 1
    }
}

impl Module for SystemController {
    type In<'a> = SystemControllerIn<'a>;
    type Out<'a> = SystemControllerOut<'a>;

    /// A grant each for the command, the read and the write.
    const STAGES: Stages = Stages { send: 2, flight: 0, store: 1 };

    #[inline(always)]
    fn outputs(&self) -> SystemControllerOut<'_> {
        let [reads, writes] = self.grants.to_le_bytes().map(Rails);
        SystemControllerOut {
            posted: self.posted,
            command: &self.command,
            io_granted: self.io_granted,
            read_grants: reads,
            write_grants: writes,
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: SystemControllerIn) {
        let mut post = inputs.post.valid && self.posted.0 == 0;
        let mut io_words = inputs.io_words.saturating_sub(self.io_granted);
        let mut requests =
            u16::from_le_bytes([inputs.read_requests.0, inputs.write_requests.0]) & !self.grants;
        (self.posted, self.io_granted, self.grants) = (Rails(0), 0, 0);
        if let Some(buses) = &mut self.buses {
            requests = buses.pass(now, requests);
        }

        // Only a fraction of a word carries over: idle cycles earn nothing that lasts.
        if now != self.since {
            let earned = (now - self.since).saturating_mul(self.rate).saturating_add(self.budget);
            self.budget = earned.min(ONE_WORD_PER_CYCLE - 1);
        }
        let earned = self.budget + self.rate;
        let mut words = earned / ONE_WORD_PER_CYCLE;
        if post && words != 0 {
            (self.posted, self.command) = (Rails(inputs.post.rail.bit()), inputs.post.fields);
            (post, words) = (false, words - 1);
        }
        if io_words != 0 {
            self.io_granted = u64::from(io_words).min(words) as u32;
            io_words -= self.io_granted;
            words -= u64::from(self.io_granted);
        }
        while words != 0 && requests != 0 {
            let port = self.arbiter.grant_narrow(requests.into());
            self.grants += 1 << port;
            requests -= 1 << port;
            words -= 1;
        }
        if let Some(buses) = &mut self.buses {
            buses.carry(now, self.grants);
        }
        self.refused = post || io_words != 0 || requests != 0;
        self.budget = if words == 0 { earned % ONE_WORD_PER_CYCLE } else { ONE_WORD_PER_CYCLE - 1 };
        self.since = now + 1;
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        if self.grants != 0 || self.posted.0 != 0 || self.io_granted != 0 {
            NOW
        } else {
            let bus = self.buses.as_ref().and_then(|buses| buses.next_free());
            earlier(self.refused.then(|| self.next_word()), bus)
        }
    }

    /// Once it has refused a request, nothing is granted before the budget holds a word.
    fn reacts_to(&self, inputs: &SystemControllerIn) -> bool {
        let held = self.buses.as_ref().map_or(0, |buses| buses.held);
        let asks =
            u16::from_le_bytes([inputs.read_requests.0, inputs.write_requests.0]) & !held != 0;
        !self.refused && (asks || inputs.post.valid || inputs.io_words != 0)
    }

    fn cover(&self, inputs: &SystemControllerIn, cover: &mut Coverage) {
        let asks = u16::from_le_bytes([inputs.read_requests.0, inputs.write_requests.0]);
        let (waiting, posts) = (asks & !self.grants, self.posted.0 != 0);
        let io_waits = inputs.io_words > self.io_granted;
        cover.point("post", posts);
        cover.point("post_to_the_last_rail", self.posted.0 >> (MAX_RAILS - 1) != 0);
        cover.point("post_before_io", posts && io_waits && self.refused);
        cover.point("io_before_adapters", self.io_granted != 0 && waiting != 0 && self.refused);
        cover.point("read", self.grants & 0xff != 0);
        cover.point("write", self.grants >> 8 != 0);
        cover.point("every_port_asks", asks == u16::MAX);
        cover.point("pointer_wraps", self.grants >> 15 != 0 && waiting != 0);
        if self.rate > ONE_WORD_PER_CYCLE {
            cover.point("several_grants", self.grants.count_ones() > 1);
        }
        if let Some(buses) = self.buses.as_ref().filter(|buses| buses.word > 2 << 16) {
            cover.point("bus_is_busy", buses.held != 0);
        }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        let bus = self.buses.as_ref().map_or(0, |buses| buses.word);
        let own = vec![("WORDS_PER_CYCLE_Q32", self.rate), ("BUS_CYCLES_PER_WORD_Q16", bus)];
        Config::parameters::<u64>(own, false)
    }
}
