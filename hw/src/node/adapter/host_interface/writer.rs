//! The receiving half of host interface control: memory writes and completions.

use crate::frame::{Descriptor, Offer};
use crate::node::adapter::{Clocks, Domains};
use crate::node::memory::{WORD_BYTES, Word, Write};
use crate::primitives::{Fifo, Mark};
use crate::signal::{Address, Signals};
use crate::{Beat, Config, Cycle, Module, NEVER, NOW, Stages, signals};

/// Whole words that can wait for the system controller.
const WRITE_SLOTS: usize = 8;

signals! {
    /// The inputs of a [`Writer`].
    pub struct WriterIn<'a> {
        /// The good frame that `rx_data` belongs to.
        header: Offer<'a>,
        /// Its data.
        rx_data: Beat,
        /// The system controller gives this cycle to the write.
        write_grant: bool,
        /// The oldest write is in memory.
        write_done: bool,
        /// The CPU takes `completion`.
        completion_ready: bool,
    }

    /// A write that waits for its grant.
    pub struct WriteRequest<'a> {
        /// It asks for one.
        valid: bool,
        /// The write.
        fields: &'a Write,
    }

    /// The outputs of a [`Writer`].
    pub struct WriterOut<'a> {
        /// The next edge takes `rx_data`.
        rx_data_ready: bool,
        /// A write for the system controller.
        write: WriteRequest<'a>,
        /// A frame's last write was acknowledged in the last cycle.
        stored: bool,
        /// The oldest frame in memory that the CPU has not heard of.
        completion: Offer<'a>,
    }

    struct Registers {
        /// Frames that wait for memory or for the CPU.
        completions: u32,
    }
}

/// Gathers beats into words with byte enables, and reports each frame once it is in memory.
#[derive(Clone, Debug)]
pub struct Writer {
    /// The word under assembly, and room for a beat that straddles its end.
    bytes: [u8; WORD_BYTES as usize + 8],
    /// Its first byte that belongs to the frame, and the first that is still empty.
    first: usize,
    fill: usize,
    address: Address,
    in_frame: bool,
    ready: bool,
    stored: bool,
    /// Words queued and words acknowledged since reset.
    queued: u64,
    acknowledged: u64,
    /// The value of that at which the oldest frame on its way is in memory.
    lands_at: u64,
    /// Each word with the edge that queued it. The host's side knows of it from that edge on.
    writes: Fifo<(Write, Cycle)>,
    /// The words that it knows of, the most of those so far, and when it learns of the next.
    known: usize,
    most_known: usize,
    next_at: Cycle,
    /// Frames on their way to memory, each with the value of `queued` after its last word.
    landing: Fifo<(Descriptor, u64)>,
    completions: Fifo<Descriptor>,
}

impl Writer {
    pub(crate) const QUEUES: [&str; 3] = ["writes", "frames_in_flight", "completions"];

    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        Self {
            bytes: [0; _],
            first: 0,
            fill: 0,
            address: 0,
            in_frame: false,
            ready: true,
            stored: false,
            queued: 0,
            acknowledged: 0,
            lands_at: u64::MAX,
            writes: Fifo::new(WRITE_SLOTS),
            known: 0,
            most_known: 0,
            next_at: NEVER,
            landing: Fifo::new(config.completion_slots),
            completions: Fifo::new(config.completion_slots),
        }
    }

    /// Queues the word under assembly, and starts the next with the bytes that spilled over.
    #[inline(always)]
    fn flush(&mut self, now: Cycle) {
        const SIZE: usize = WORD_BYTES as usize;
        let end = self.fill.min(SIZE);
        let enable = (u64::MAX >> (SIZE - (end - self.first))) << self.first;
        let data = Word(*self.bytes.first_chunk().expect("a whole word"));
        self.writes.push((Write { address: self.address, enable, data }, now));
        self.next_at = self.next_at.min(now);
        self.bytes.copy_within(SIZE.., 0);
        (self.first, self.fill) = (0, self.fill - end);
        self.address += WORD_BYTES;
        self.queued += 1;
    }

    #[inline(always)]
    fn gather(&mut self, now: Cycle, beat: Beat, size: usize) {
        let fill = self.fill % WORD_BYTES as usize;
        self.bytes[fill..fill + 8].copy_from_slice(&beat.data().to_le_bytes());
        self.fill = fill + size;
        if self.fill >= WORD_BYTES as usize {
            self.flush(now);
            self.update_ready();
        }
    }

    /// Takes a frame's last beat.
    #[cold]
    #[inline]
    fn end(&mut self, now: Cycle, header: Descriptor, beat: Beat) {
        if !header.is_control() {
            self.gather(now, beat, beat.size() as usize);
        }
        if self.fill > self.first {
            self.flush(now);
        }
        self.in_frame = false;
        self.landing.push((header, self.queued));
        self.lands_at = self.lands_at.min(self.queued);
        self.update_ready();
    }

    /// The edge of the side that faces receive control.
    #[inline(always)]
    fn take(&mut self, now: Cycle, &WriterIn { header, rx_data, .. }: &WriterIn) {
        if self.ready && rx_data.valid() {
            if !self.in_frame {
                self.first = (header.fields.offset % WORD_BYTES) as usize;
                self.address = header.fields.offset - self.first as u64;
                (self.fill, self.in_frame) = (self.first, true);
            }
            if rx_data.last() {
                self.end(now, *header.fields, rx_data);
            } else {
                self.gather(now, rx_data, 8);
            }
        }
    }

    /// The edge of the side that faces the system controller and the CPU.
    #[inline(always)]
    fn retire(&mut self, now: Cycle, inputs: &WriterIn) {
        while self.next_at <= now {
            self.known += 1;
            self.most_known = self.most_known.max(self.known);
            self.next_at = self.writes.get(self.known).map_or(NEVER, |word| word.1);
        }
        if inputs.write_grant {
            self.known -= usize::from(self.writes.pop().is_some());
            self.update_ready();
        }
        if inputs.completion_ready {
            self.completions.pop();
            self.update_ready();
        }
        self.acknowledged += u64::from(inputs.write_done);
        self.stored = self.lands_at <= self.acknowledged;
        if self.stored {
            self.completions.push(self.landing.pop().expect("a frame has landed").0);
            self.lands_at = self.landing.front().map_or(u64::MAX, |&(_, words)| words);
        }
    }

    /// A last beat may finish two words at once.
    #[inline(always)]
    fn update_ready(&mut self) {
        self.ready = self.writes.room() >= 2 && self.landing.len() < self.completions.room();
    }
}

impl Module for Writer {
    type In<'a> = WriterIn<'a>;
    type Out<'a> = WriterOut<'a>;

    /// `stored` itself.
    const STAGES: Stages = Stages { store: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> WriterOut<'_> {
        WriterOut {
            rx_data_ready: self.ready,
            write: WriteRequest {
                valid: self.known != 0,
                fields: self.writes.front().map_or(&Write::NONE, |word| &word.0),
            },
            stored: self.stored,
            completion: Offer::of(self.completions.front()),
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: WriterIn) {
        self.clock_on(Clocks::ALL, now, inputs);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.stored)
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &WriterIn) -> bool {
        let is_taken = self.ready && inputs.rx_data.valid();
        is_taken || inputs.write_grant || inputs.write_done || inputs.completion_ready
    }

    fn marks(&self) -> Vec<Mark> {
        let [writes, landing, completions] = Self::QUEUES;
        vec![
            Mark { high_water: self.most_known, ..self.writes.mark(writes) },
            self.landing.mark(landing),
            self.completions.mark(completions),
        ]
    }

    fn ram_bytes(config: &Config) -> u64 {
        let frames = config.completion_slots;
        Fifo::<(Write, Cycle)>::ram_bytes(WRITE_SLOTS)
            + Fifo::<(Descriptor, u64)>::ram_bytes(frames)
            + Fifo::<Descriptor>::ram_bytes(frames)
    }

    fn registers(&self) -> impl Signals {
        Registers { completions: (self.landing.len() + self.completions.len()) as u32 }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("COMPLETION_SLOTS", (self.completions.len() + self.completions.room()) as u64)]
    }
}

impl Domains for Writer {
    const LINE: Clocks = Clocks::RECEIVE;

    #[inline(always)]
    fn clock_on(&mut self, clocks: Clocks, now: Cycle, inputs: WriterIn) {
        if clocks.has(Clocks::RECEIVE) {
            self.take(now, &inputs);
        }
        if clocks.has(Clocks::WRITE) {
            self.retire(now, &inputs);
        }
    }

    #[inline(always)]
    fn work_on(&self, clocks: Clocks, inputs: &WriterIn) -> Option<Cycle> {
        let takes = clocks.has(Clocks::RECEIVE) && self.ready && inputs.rx_data.valid();
        let retires =
            clocks.has(Clocks::WRITE).then_some(if self.stored { 0 } else { self.next_at });
        if takes { NOW } else { retires }
    }
}
