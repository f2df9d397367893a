//! Stress for the system controller, the IO adapter and the memory.

use super::dice::{Dice, Moods};
use super::{Driver, Episode, Stressed};
use railcast_hw::node::adapter::host_interface::Command;
use railcast_hw::node::cpu::Post;
use railcast_hw::node::io_adapter::{IoAdapter, IoAdapterIn, IoAdapterOut};
use railcast_hw::node::memory::{Access, Memory, MemoryIn, MemoryOut};
use railcast_hw::node::system_controller::{
    SystemController, SystemControllerIn, SystemControllerOut,
};
use railcast_hw::node::{Image, Pages};
use railcast_hw::signal::Rails;
use railcast_hw::{Cycle, MAX_RAILS, ONE_WORD_PER_CYCLE, Rail, Width};

/// The chances that the CPU, the IO adapter and each port ask anew in a cycle.
const LOADS: &[(Cycle, [f64; 3])] = &[
    (150, [0.02, 0.02, 0.02]),
    (100, [0.0, 0.0, 1.0]),
    (100, [0.3, 0.5, 0.1]),
    (100, [0.0, 0.0, 0.0]),
    (150, [0.1, 0.1, 0.2]),
    (200, [0.005, 0.005, 0.005]),
];

pub struct AroundController {
    dice: Dice,
    loads: Moods<[f64; 3]>,
    post: Post,
    /// That as the wires show it in this cycle.
    shown: Post,
    io_words: u32,
    /// Reads in bits 7:0, writes in 15:8.
    requests: u16,
    /// The words of one cycle, rounded up.
    words: u64,
}

impl Stressed for SystemController {
    type Driver = AroundController;

    fn at_reset(episode: &Episode) -> Self {
        Self::new(&episode.config)
    }
}

impl Driver<SystemController> for AroundController {
    fn new(episode: &Episode) -> Self {
        let (mut dice, words) =
            (Dice::new(episode.seed), episode.config.memory_rate.div_ceil(ONE_WORD_PER_CYCLE));
        Self {
            loads: Moods::new(LOADS, episode, &mut dice),
            dice,
            post: Post::default(),
            shown: Post::default(),
            io_words: 0,
            requests: 0,
            words,
        }
    }

    /// A request stands until its grant has shown.
    fn drive(&mut self, out: SystemControllerOut) -> SystemControllerIn<'_> {
        let (dice, [cpu, io, port]) = (&mut self.dice, self.loads.next());
        if !self.post.valid {
            let fields = Command { urgent: dice.chance(0.5), fields: dice.junk() };
            self.post = Post { valid: dice.chance(cpu), rail: Rail(dice.bits(3) as u8), fields };
        }
        self.io_words += if dice.chance(io) { dice.magnitude(2 * self.words) as u32 } else { 0 };
        self.requests |=
            (0..2 * MAX_RAILS).map(|bit| u16::from(dice.chance(port)) << bit).sum::<u16>();
        let [read_requests, write_requests] = self.requests.to_le_bytes().map(Rails);
        // A flood of words shows for a single cycle.
        let flood = if dice.chance(io / 8.0) { 1 << dice.deal("flood", 22) } else { 0 };
        let io_words = self.io_words.max(flood).clamp(out.io_granted, (1 << 22) - 1);
        self.io_words = self.io_words.saturating_sub(out.io_granted);
        self.requests &= !u16::from_le_bytes([out.read_grants.0, out.write_grants.0]);
        self.shown = self.post;
        self.post.valid &= out.posted.0 == 0;
        SystemControllerIn { post: &self.shown, io_words, read_requests, write_requests }
    }
}

/// The chance that the IO adapter gets any words in a cycle.
const GRANTS: &[(Cycle, f64)] = &[(300, 1.0), (200, 0.0), (200, 0.3)];

pub struct AroundIoAdapter(Dice, Moods<f64>);

impl Stressed for IoAdapter {
    type Driver = AroundIoAdapter;

    fn at_reset(episode: &Episode) -> Self {
        Self::new(&episode.config)
    }
}

impl Driver<IoAdapter> for AroundIoAdapter {
    fn new(episode: &Episode) -> Self {
        let mut dice = Dice::new(episode.seed);
        let moods = Moods::new(GRANTS, episode, &mut dice);
        Self(dice, moods)
    }

    fn drive(&mut self, out: IoAdapterOut) -> IoAdapterIn {
        let most = if self.0.chance(self.1.next()) { out.io_words.min(1 << 20) } else { 0 };
        IoAdapterIn { io_granted: self.0.below(u64::from(most) + 1) as u32 }
    }
}

pub struct AroundMemory<W: Width> {
    dice: Dice,
    accesses: Vec<Access<W>>,
    bytes: u64,
    /// The most grants in a cycle.
    grants: u64,
}

impl<W: Width> Stressed for Memory<W> {
    type Driver = AroundMemory<W>;

    const KEEPS_CLUSTER: bool = true;
    const RESETS: bool = false;

    fn at_reset(Episode { config, seed, .. }: &Episode) -> Self {
        let mut image = Image::zeros(config.bytes as usize).expect("the host has the memory");
        Dice::new(!seed).fill(&mut image);
        Self::with_width(config, Pages::holding(image.into()))
    }
}

impl<W: Width> Driver<Memory<W>> for AroundMemory<W> {
    fn new(Episode { config, seed, .. }: &Episode) -> Self {
        Self {
            dice: Dice::new(*seed),
            accesses: vec![Access::default(); config.rails],
            bytes: config.bytes,
            grants: config
                .memory_rate
                .div_ceil(ONE_WORD_PER_CYCLE)
                .clamp(2, 2 * config.rails as u64),
        }
    }

    fn drive(&mut self, _: MemoryOut<W>) -> MemoryIn<'_, W> {
        let (dice, words) = (&mut self.dice, self.bytes.div_ceil(W::WORD_BYTES));
        for Access { read_address, write } in &mut self.accesses {
            [*read_address, write.address] = [(); 2].map(|()| {
                let near = dice.magnitude(words);
                W::WORD_BYTES * dice.pick(&[near - 1, words - near])
            });
            dice.fill(write.data.as_mut());
            let (is_whole, lanes) = (dice.chance(0.5), self.bytes - write.address);
            for (enable, first) in
                W::enables_mut(&mut write.enable).iter_mut().zip((0..).step_by(64))
            {
                let outside = u64::MAX.unbounded_shl(lanes.saturating_sub(first).min(64) as u32);
                *enable = if is_whole { u64::MAX } else { dice.bits(64) } & !outside;
            }
        }
        // The first grant is a read, and the others alternate.
        let mut rails = [0; 2];
        for grant in 0..self.grants as usize {
            rails[grant % 2] |=
                u8::from(dice.chance(0.5)) << dice.below(self.accesses.len() as u64);
        }
        MemoryIn { reads: Rails(rails[0]), writes: Rails(rails[1]), fields: &self.accesses }
    }
}
