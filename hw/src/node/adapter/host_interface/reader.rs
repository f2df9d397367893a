//! The sending half of host interface control: command queues, memory reads and realignment.

use crate::frame::{Descriptor, MORE, Offer, first_lane};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::primitives::{Fifo, Mark, prefetch};
use crate::signal::{Address, Signals};
use crate::{Beat, Completions, Config, Coverage, Cycle, Module, Stages, Width, signals};
use std::marker::PhantomData;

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
    pub struct ReaderIn<'a, W> {
        /// A command arrives. The CPU has counted a free slot for it.
        posted: bool,
        /// The command.
        command: &'a Command,
        /// The system controller gives this cycle to the read.
        read_grant: bool,
        /// The oldest read is answered.
        read_done: bool,
        /// The answer.
        read_data: &'a W::Word,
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
    pub struct ReaderOut<'a, W> {
        /// A read for the system controller.
        read: ReadRequest,
        /// The burst whose data comes next.
        burst: Offer<'a>,
        /// Bytes of it that are ready.
        buffered: u32 = 16,
        /// Its data, realigned to the lanes of the payload.
        tx_data: Beat<W>,
        /// A command is finished and its slot is free.
        retired: bool,
        /// That command was urgent.
        retired_urgent: bool,
    }

    struct Registers {
        /// Commands of which reading has not begun.
        commands: u16 = 6,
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

/// Reads ahead into a ring of whole words, and shifts bytes out of it a beat at a time.
///
/// Places in the ring count bytes from reset. `taken ≤ filled ≤ asked` while a burst is read.
#[derive(Clone, Debug)]
pub struct Reader<W: Width = u64> {
    /// The ring, then a copy of its first beat, so that no beat wraps.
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
    /// Where `tx_data` has its next `last`, and whether no beat on the way there has been taken.
    stop: u64,
    is_first: bool,
    /// A beat that ends before this is all there, and is neither shifted nor a last one.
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
    by_command: bool,
    high_water: u64,
    width: PhantomData<W>,
}

impl Reader {
    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        Self::with_width(config)
    }
}

impl<W: Width> Reader<W> {
    /// The same at any width.
    pub fn with_width(config: &Config) -> Self {
        let capacity = Self::capacity(config.of::<W>());
        Self {
            ring: vec![0; (W::WORD_BYTES + Self::BEAT) as usize].into(),
            capacity,
            mask: W::WORD_BYTES as u32 - 1,
            asked: 0,
            filled: 0,
            taken: 0,
            released: 0,
            end: 0,
            stop: 0,
            is_first: false,
            full_before: 0,
            address: 0,
            words: 0,
            retired: false,
            retired_urgent: false,
            commands: 0,
            current: Burst::default(),
            queues: [Fifo::new(COMMAND_SLOTS), Fifo::new(COMMAND_SLOTS)],
            cut: [0; 2],
            bursts: Fifo::new(Self::burst_slots(config)),
            burst_bytes: BURST_FRAMES * u64::from(config.max_data()),
            by_command: config.completions == Completions::Command,
            high_water: 0,
            width: PhantomData,
        }
    }

    /// The lane of each frame's first byte on `tx_data`.
    const LEAD: u64 = first_lane::<W>() as u64;
    const BEAT: u64 = W::BYTES as u64;

    /// Bytes in the ring: two frames, and what the line takes during a read and some words more.
    fn capacity(config: &Config) -> u64 {
        let least = 2 * u64::from(config.max_data()) + Self::BEAT * config.memory_latency;
        if W::IS_WIDE {
            least.next_multiple_of(W::WORD_BYTES) + 8 * W::WORD_BYTES
        } else {
            (least + 4 * W::WORD_BYTES).next_power_of_two()
        }
    }

    /// Bursts that can be on their way: on a wide path, enough full ones to fill the ring.
    fn burst_slots(config: &Config) -> usize {
        let full = Self::capacity(config) / (BURST_FRAMES * u64::from(config.max_data()));
        COMMAND_SLOTS.max(if W::IS_WIDE { full as usize + 1 } else { 0 })
    }

    #[inline(always)]
    fn place(&self, position: u64) -> usize {
        (position as u32 & self.mask) as usize
    }

    #[inline(always)]
    fn has_full_beat(&self) -> bool {
        self.taken + Self::BEAT < self.full_before
    }

    #[inline(always)]
    fn lead(&self) -> u64 {
        if self.is_first { Self::LEAD } else { 0 }
    }

    /// The lanes in use from the next beat up to `stop`, if that beat is ready. Otherwise 0.
    #[inline(always)]
    fn lanes_left(&self) -> u64 {
        let left = self.stop - self.taken + self.lead();
        let is_ready = self.taken != self.stop && self.stop <= self.filled;
        if is_ready && (left <= Self::BEAT || self.lead() != 0) { left } else { 0 }
    }

    /// A control frame's only data is its argument.
    #[inline(always)]
    fn tx_data(&self) -> Beat<W> {
        if self.has_full_beat() {
            return Beat::full(self.bytes_at(self.taken));
        }
        let mut data = self.bytes_at(self.taken.wrapping_sub(self.lead()));
        if self.lead() != 0 {
            data.set_part(0, 0);
            data.set_part(1, 0);
            data.set_part(2, 0);
        }
        let burst = &self.current.command.fields;
        if burst.is_control() {
            data.set_part(Self::LEAD as usize / 8, burst.length.swap_bytes());
        }
        Beat::next_of(data, self.lanes_left() as u32)
    }

    #[inline(always)]
    fn bytes_at(&self, position: u64) -> W {
        let place = self.place(position);
        W::load(self.ring.get(place..place + W::BYTES as usize).unwrap_or_default())
    }

    #[inline(always)]
    fn update_full_before(&mut self) {
        self.full_before = if self.lead() != 0 { 0 } else { self.stop.min(self.filled + 1) };
    }

    /// Starts the beats up to the next `last`: those of the burst, or on a wide path of one frame.
    #[inline]
    fn begin(&mut self) {
        let frame_end = self.taken + self.burst_bytes / BURST_FRAMES;
        self.stop = if W::IS_WIDE { self.end.min(frame_end) } else { self.end };
        self.is_first = true;
        self.update_full_before();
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
            fields.tag |= if self.by_command && !ends_command { MORE } else { 0 };
            first = fields.offset;
        }
        *cut = if ends_command { 0 } else { *cut + fields.length };
        if ends_command {
            queue.pop();
            self.commands -= 1;
        }
        let skew = first % W::WORD_BYTES;
        self.address = first - skew;
        self.words = (skew + fields.data_bytes()).div_ceil(W::WORD_BYTES) as u32;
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
            self.begin();
        }
    }

    /// The edge of the side that faces transmission control.
    #[inline(always)]
    fn stream(&mut self, ready: bool) {
        (self.retired, self.retired_urgent) = (false, false);
        if ready && self.has_full_beat() {
            self.taken += Self::BEAT;
            if W::IS_WIDE {
                prefetch(
                    self.ring
                        .as_ptr()
                        .wrapping_add(self.place(self.taken + 8 * Self::BEAT))
                        .cast::<W>(),
                );
            }
            return;
        }
        match self.lanes_left() {
            left if !ready || left == 0 => {}
            left if left > Self::BEAT => {
                (self.taken, self.is_first) = (self.taken + Self::BEAT - Self::LEAD, false);
                self.update_full_before();
            }
            _ => {
                self.taken = self.stop;
                self.retired = self.taken == self.end && self.current.ends_command;
                self.retired_urgent = self.retired && self.current.command.urgent;
                self.begin();
            }
        }
        if self.taken == self.end {
            self.advance();
        }
        self.released = self.taken;
    }

    /// The edge of the side that faces the system controller.
    #[inline(always)]
    fn fetch(&mut self, inputs: &ReaderIn<W>) {
        if inputs.read_done {
            self.fill(inputs.read_data);
        }
        if inputs.read_grant {
            self.asked += W::WORD_BYTES;
            self.address += W::WORD_BYTES;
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
    fn fill(&mut self, word: &W::Word) {
        let level = (self.filled + W::WORD_BYTES).saturating_sub(self.released);
        if level > self.high_water {
            self.rise(level);
        }
        let (place, word) = (self.place(self.filled), word.as_ref());
        self.ring[place..place + word.len()].copy_from_slice(word);
        if place == 0 {
            W::load(word).store(&mut self.ring[self.mask as usize + 1..]);
        }
        self.filled += W::WORD_BYTES;
        if W::IS_WIDE {
            prefetch(self.ring.as_ptr().wrapping_add(self.place(self.filled)).cast::<W::Word>());
        }
        self.update_full_before();
    }

    /// The host holds only as much of the ring as has been in use at once.
    #[cold]
    fn rise(&mut self, level: u64) {
        self.high_water = level;
        while level > u64::from(self.mask) + 1 {
            self.ring = [&self.ring[..=self.mask as usize], &self.ring].concat().into();
            self.mask = 2 * self.mask + 1;
        }
    }
}

impl<W: Width> Module for Reader<W> {
    type In<'a> = ReaderIn<'a, W>;
    type Out<'a> = ReaderOut<'a, W>;

    /// The command queue, the read's address and the ring.
    const STAGES: Stages = Stages { send: 3, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> ReaderOut<'_, W> {
        let ready = self.filled.min(self.end);
        let has_room = self.asked + W::WORD_BYTES <= self.released + self.capacity;
        ReaderOut {
            read: ReadRequest { valid: self.words != 0 && has_room, address: self.address },
            burst: Offer { valid: self.taken != self.end, fields: &self.current.command.fields },
            buffered: ready.saturating_sub(self.taken) as u32,
            tx_data: self.tx_data(),
            retired: self.retired,
            retired_urgent: self.retired_urgent,
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: ReaderIn<W>) {
        self.clock_on(Clocks::ALL, now, inputs);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        let has_next = self.taken == self.end && !self.bursts.is_empty();
        now_if(self.retired || self.may_cut() || has_next || self.released != self.taken)
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &ReaderIn<W>) -> bool {
        let is_taken = inputs.tx_data_ready && (self.has_full_beat() || self.lanes_left() != 0);
        inputs.posted || inputs.read_grant || inputs.read_done || is_taken
    }

    /// The ring counts words.
    fn marks(&self) -> Vec<Mark> {
        let words = |bytes: u64| bytes.div_ceil(W::WORD_BYTES) as usize;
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
        Self::capacity(config).next_power_of_two()
            + W::WORD_BYTES
            + 2 * Fifo::<Descriptor>::ram_bytes(COMMAND_SLOTS)
            + Fifo::<Burst>::ram_bytes(Self::burst_slots(config))
    }

    fn registers(&self) -> impl Signals {
        Registers { commands: self.commands }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("READ_BUFFER_BYTES", self.capacity), ("BURST_BYTES", self.burst_bytes)]
    }

    fn cover(&self, inputs: &ReaderIn<W>, cover: &mut Coverage) {
        let (out, [normal, urgent]) = (self.outputs(), &self.queues);
        let is_taken = inputs.tx_data_ready && out.tx_data.valid();
        let straddles = self.taken % W::WORD_BYTES + u64::from(out.tx_data.size()) > W::WORD_BYTES;
        cover.point("commands_full", normal.room() == 0);
        cover.point("urgent_commands_full", urgent.room() == 0);
        cover.point("bursts_full", self.bursts.room() == 0);
        cover.point("read_buffer_full", self.words != 0 && !out.read.valid);
        cover.point("read_buffer_wraps", self.filled > 2 * self.capacity);
        cover.point(
            "urgent_overtakes_between_bursts",
            self.may_cut() && !urgent.is_empty() && self.cut[0] != 0,
        );
        cover.point("command_of_several_bursts", is_taken && !self.current.ends_command);
        cover.point("control_command", is_taken && out.burst.fields.is_control());
        cover.point("read_above_32_bits", inputs.read_grant && self.address >> 32 != 0);
        cover.point("beat_from_two_words", is_taken && straddles);
        cover.point("waits_for_memory", out.burst.valid && !out.tx_data.valid());
        cover.point(
            "stall_in_a_burst",
            out.tx_data.valid() && !inputs.tx_data_ready && self.taken != self.current.start,
        );
    }
}

impl<W: Width> Domains for Reader<W> {
    const LINE: Clocks = Clocks::SEND;

    #[inline(always)]
    fn clock_on(&mut self, clocks: Clocks, _now: Cycle, inputs: ReaderIn<W>) {
        if clocks.has(Clocks::SEND) {
            self.stream(inputs.tx_data_ready);
        }
        if clocks.has(Clocks::READ) {
            self.fetch(&inputs);
        }
    }

    #[inline(always)]
    fn work_on(&self, clocks: Clocks, inputs: &ReaderIn<W>) -> Option<Cycle> {
        now_if(
            clocks.has(Clocks::SEND) && (self.reacts_to(inputs) || self.wake_at().is_some())
                || clocks.has(Clocks::READ) && self.may_cut(),
        )
    }
}
