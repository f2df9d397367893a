//! The sending half of host interface control: command queues, memory reads and realignment.

use crate::frame::{CONTROL_BYTES, Descriptor, Offer};
use crate::node::adapter::{Clocks, Domains};
use crate::node::memory::{WORD_BYTES, Word};
use crate::primitives::{Fifo, Mark};
use crate::signal::{Address, Signals};
use crate::{Beat, Config, Cycle, Module, NOW, Stages, signals};

/// Entries in each of the two command queues.
pub const COMMAND_SLOTS: usize = 16;

/// Full frames in the longest burst. An urgent command overtakes only between bursts.
pub const BURST_FRAMES: u64 = 4;

signals! {
    /// A send command on its way from the CPU to an adapter.
    #[derive(Default)]
    pub struct Command {
        /// It goes before those that are not urgent.
        urgent: bool,
        /// What to send.
        fields: Descriptor,
    }

    /// The inputs of a [`Reader`].
    pub struct ReaderIn<'a> {
        /// A command arrives. The CPU has counted a free slot for it.
        posted: bool,
        /// The command.
        command: &'a Command,
        /// The system controller gives this cycle to the read.
        read_grant: bool,
        /// The oldest read is answered.
        read_done: bool,
        /// The answer.
        read_data: &'a Word,
        /// Transmission control takes `tx_data`.
        tx_data_ready: bool,
    }

    /// A read that waits for its grant.
    pub struct ReadRequest {
        /// It asks for one.
        valid: bool,
        /// The word's first byte.
        address: Address = 48,
    }

    /// The outputs of a [`Reader`].
    pub struct ReaderOut<'a> {
        /// A read for the system controller.
        read: ReadRequest,
        /// The burst whose data comes next.
        burst: Offer<'a>,
        /// Bytes of it that are ready.
        buffered: u32,
        /// Its data, realigned to start in lane 0.
        tx_data: Beat,
        /// A command is finished and its slot is free.
        retired: bool,
        /// That command was urgent.
        retired_urgent: bool,
    }

    struct Registers {
        /// Commands of which reading has not begun.
        commands: u16,
    }
}

/// A run of at most [`BURST_FRAMES`] frames of one command.
#[derive(Clone, Copy, Debug, Default)]
struct Burst {
    command: Command,
    /// The place of its first byte in the buffer.
    start: u64,
    ends_command: bool,
}

/// Reads ahead into a ring of whole words, and shifts bytes out of it eight at a time.
///
/// Places in the ring count bytes from reset. `taken ≤ filled ≤ asked` while a burst is read.
#[derive(Clone, Debug)]
pub struct Reader {
    /// The ring, then a copy of its first word, so that no beat wraps.
    ring: Box<[u8]>,
    capacity: u64,
    mask: u32,
    asked: u64,
    filled: u64,
    taken: u64,
    /// The ring is free up to here. It catches up with `taken` whenever the stream pauses.
    released: u64,
    /// The end of the current burst. Equal to `taken` when there is none.
    end: u64,
    /// A beat that ends before this is all there, and is not the burst's last.
    full_before: u64,
    address: Address,
    /// Words still to ask for in the newest burst.
    words: u32,
    retired: bool,
    retired_urgent: bool,
    /// Commands in both queues, and those that are partly cut into bursts.
    commands: u16,
    current: Burst,
    /// Normal, then urgent.
    queues: [Fifo<Descriptor>; 2],
    /// Bytes of each queue's first command that earlier bursts took.
    cut: [u64; 2],
    bursts: Fifo<Burst>,
    burst_bytes: u64,
    high_water: u64,
}

impl Reader {
    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        let capacity = Self::capacity(config);
        Self {
            ring: vec![0; (capacity + WORD_BYTES) as usize].into(),
            capacity,
            mask: capacity as u32 - 1,
            asked: 0,
            filled: 0,
            taken: 0,
            released: 0,
            end: 0,
            full_before: 0,
            address: 0,
            words: 0,
            retired: false,
            retired_urgent: false,
            commands: 0,
            current: Burst::default(),
            queues: [Fifo::new(COMMAND_SLOTS), Fifo::new(COMMAND_SLOTS)],
            cut: [0; 2],
            bursts: Fifo::new(COMMAND_SLOTS),
            burst_bytes: BURST_FRAMES * u64::from(config.max_data()),
            high_water: 0,
        }
    }

    /// Bytes in the ring: two frames and what the line takes during a read, as a power of two.
    fn capacity(config: &Config) -> u64 {
        (2 * u64::from(config.max_data()) + 8 * config.memory_latency + 4 * WORD_BYTES)
            .next_power_of_two()
    }

    #[inline(always)]
    fn place(&self, position: u64) -> usize {
        (position as u32 & self.mask) as usize
    }

    #[inline(always)]
    fn eight_bytes(&self) -> u64 {
        let place = self.place(self.taken);
        let bytes = self.ring.get(place..place + 8).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn has_full_beat(&self) -> bool {
        self.taken + 8 < self.full_before
    }

    /// The burst's last beat if it is ready. A control frame's only beat is its argument.
    #[inline(always)]
    fn tail(&self) -> Beat {
        let burst = &self.current.command.fields;
        match self.end - self.taken {
            0 | 9.. => Beat::IDLE,
            _ if self.end > self.filled => Beat::IDLE,
            _ if burst.is_control() => Beat::tail(burst.length.swap_bytes(), CONTROL_BYTES),
            size => Beat::tail(self.eight_bytes(), size as u32),
        }
    }

    #[inline(always)]
    fn may_cut(&self) -> bool {
        self.words == 0 && self.commands != 0 && self.bursts.room() != 0
    }

    /// Cuts the next burst from the first urgent command, or else from the first normal one.
    ///
    /// A control frame reads word 0 and ignores it, which keeps it in order with the data.
    #[cold]
    #[inline]
    fn cut(&mut self) {
        let urgent = !self.queues[1].is_empty();
        let (queue, cut) =
            (&mut self.queues[usize::from(urgent)], &mut self.cut[usize::from(urgent)]);
        let mut fields = *queue.front().expect("a command is queued");
        let mut first = 0;
        let mut ends_command = true;
        if !fields.is_control() {
            ends_command = fields.length - *cut <= self.burst_bytes;
            fields.offset += *cut;
            fields.length = (fields.length - *cut).min(self.burst_bytes);
            first = fields.offset;
        }
        *cut = if ends_command { 0 } else { *cut + fields.length };
        if ends_command {
            queue.pop();
            self.commands -= 1;
        }
        let skew = first % WORD_BYTES;
        self.address = first - skew;
        self.words = (skew + fields.data_bytes()).div_ceil(WORD_BYTES) as u32;
        self.bursts.push(Burst {
            command: Command { urgent, fields },
            start: self.asked + skew,
            ends_command,
        });
    }

    /// Moves on to the next burst, if there is one.
    #[cold]
    #[inline]
    fn advance(&mut self) {
        if let Some(burst) = self.bursts.pop() {
            self.current = burst;
            self.taken = burst.start;
            self.end = burst.start + burst.command.fields.data_bytes();
            self.full_before = self.end.min(self.filled + 1);
        }
    }

    /// The edge of the side that faces transmission control.
    #[inline(always)]
    fn stream(&mut self, ready: bool) {
        (self.retired, self.retired_urgent) = (false, false);
        if ready && self.has_full_beat() {
            self.taken += 8;
            return;
        }
        if ready && self.tail().valid() {
            self.taken = self.end;
            self.retired = self.current.ends_command;
            self.retired_urgent = self.retired && self.current.command.urgent;
        }
        if self.taken == self.end {
            self.advance();
        }
        self.released = self.taken;
    }

    /// The edge of the side that faces the system controller.
    #[inline(always)]
    fn fetch(&mut self, inputs: &ReaderIn) {
        if inputs.read_done {
            self.fill(inputs.read_data);
        }
        if inputs.read_grant {
            self.asked += WORD_BYTES;
            self.address += WORD_BYTES;
            self.words -= 1;
        } else if self.may_cut() {
            self.cut();
        }
        if inputs.posted {
            self.queues[usize::from(inputs.command.urgent)].push(inputs.command.fields);
            self.commands += 1;
        }
    }

    #[inline(always)]
    fn fill(&mut self, word: &Word) {
        let place = self.place(self.filled);
        self.ring[place..place + word.0.len()].copy_from_slice(&word.0);
        if place == 0 {
            self.ring[self.capacity as usize..].copy_from_slice(&word.0);
        }
        self.filled += WORD_BYTES;
        self.full_before = self.end.min(self.filled + 1);
        self.high_water = self.high_water.max(self.filled.saturating_sub(self.released));
    }
}

impl Module for Reader {
    type In<'a> = ReaderIn<'a>;
    type Out<'a> = ReaderOut<'a>;

    /// The command queue, the read's address and the ring.
    const STAGES: Stages = Stages { send: 3, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> ReaderOut<'_> {
        let ready = self.filled.min(self.end);
        let has_room = self.asked + WORD_BYTES <= self.released + self.capacity;
        ReaderOut {
            read: ReadRequest { valid: self.words != 0 && has_room, address: self.address },
            burst: Offer { valid: self.taken != self.end, fields: &self.current.command.fields },
            buffered: ready.saturating_sub(self.taken) as u32,
            tx_data: if self.has_full_beat() {
                Beat::full(self.eight_bytes())
            } else {
                self.tail()
            },
            retired: self.retired,
            retired_urgent: self.retired_urgent,
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: ReaderIn) {
        self.clock_on(Clocks::ALL, now, inputs);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| {
            let has_next = self.taken == self.end && !self.bursts.is_empty();
            self.retired || self.may_cut() || has_next || self.released != self.taken
        })
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &ReaderIn) -> bool {
        let is_taken = inputs.tx_data_ready && self.outputs().tx_data.valid();
        inputs.posted || inputs.read_grant || inputs.read_done || is_taken
    }

    /// The ring counts words.
    fn marks(&self) -> Vec<Mark> {
        let words = |bytes: u64| bytes.div_ceil(WORD_BYTES) as usize;
        vec![
            self.queues[0].mark("commands"),
            self.queues[1].mark("urgent_commands"),
            self.bursts.mark("bursts"),
            Mark {
                queue: "read_buffer",
                high_water: words(self.high_water),
                depth: words(self.capacity),
            },
        ]
    }

    fn ram_bytes(config: &Config) -> u64 {
        Self::capacity(config)
            + WORD_BYTES
            + 2 * Fifo::<Descriptor>::ram_bytes(COMMAND_SLOTS)
            + Fifo::<Burst>::ram_bytes(COMMAND_SLOTS)
    }

    fn registers(&self) -> impl Signals {
        Registers { commands: self.commands }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("READ_BUFFER_BYTES", self.capacity), ("BURST_BYTES", self.burst_bytes)]
    }
}

impl Domains for Reader {
    const LINE: Clocks = Clocks::SEND;

    #[inline(always)]
    fn clock_on(&mut self, clocks: Clocks, _now: Cycle, inputs: ReaderIn) {
        if clocks.has(Clocks::SEND) {
            self.stream(inputs.tx_data_ready);
        }
        if clocks.has(Clocks::READ) {
            self.fetch(&inputs);
        }
    }

    #[inline(always)]
    fn work_on(&self, clocks: Clocks, inputs: &ReaderIn) -> Option<Cycle> {
        NOW.filter(|_| {
            clocks.has(Clocks::SEND) && (self.reacts_to(inputs) || self.wake_at().is_some())
                || clocks.has(Clocks::READ) && self.may_cut()
        })
    }
}
