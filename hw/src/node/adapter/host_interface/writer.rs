//! The receiving half of host interface control: memory writes and completions.

use crate::frame::{Descriptor, Offer};
use crate::node::memory::{WORD_BYTES, Word, Write};
use crate::primitives::{Fifo, Mark};
use crate::signal::{Address, Signals};
use crate::{Beat, Config, Cycle, Module, NOW, prefetch, signals};
use std::ops::Range;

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
    bytes: Box<[u8; WORD_BYTES as usize + 8]>,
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
    writes: Fifo<Write>,
    /// Frames on their way to memory, each with the value of `queued` after its last word.
    landing: Fifo<(Descriptor, u64)>,
    completions: Fifo<Descriptor>,
    last_stored: Descriptor,
}

impl Writer {
    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        Self {
            bytes: Box::new([0; _]),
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
            landing: Fifo::new(config.completion_slots),
            completions: Fifo::new(config.completion_slots),
            last_stored: Descriptor::default(),
        }
    }

    /// How full its queues have been.
    pub fn marks(&self) -> [Mark; 3] {
        [
            self.writes.mark("writes"),
            self.landing.mark("frames_in_flight"),
            self.completions.mark("completions"),
        ]
    }

    /// Hints at the next `cycles`, and returns the addresses that it will write next.
    pub(in crate::node) fn prefetch(&self, cycles: usize) -> Range<Address> {
        prefetch(&*self.bytes);
        self.writes.prefetch(WRITE_SLOTS);
        self.landing.prefetch(1);
        self.address..self.address + if self.in_frame { 8 * cycles as u64 } else { 0 }
    }

    /// The frame that `stored` last stood for.
    pub(in crate::node) fn last_stored(&self) -> &Descriptor {
        &self.last_stored
    }

    /// Queues the word under assembly, and starts the next with the bytes that spilled over.
    #[inline(always)]
    fn flush(&mut self) {
        const SIZE: usize = WORD_BYTES as usize;
        let end = self.fill.min(SIZE);
        let enable = (u64::MAX >> (SIZE - (end - self.first))) << self.first;
        let data = Word(*self.bytes.first_chunk().expect("a whole word"));
        self.writes.push(Write { address: self.address, enable, data });
        self.bytes.copy_within(SIZE.., 0);
        (self.first, self.fill) = (0, self.fill - end);
        self.address += WORD_BYTES;
        self.queued += 1;
    }

    #[inline(always)]
    fn gather(&mut self, beat: Beat, size: usize) {
        let fill = self.fill % WORD_BYTES as usize;
        self.bytes[fill..fill + 8].copy_from_slice(&beat.data().to_le_bytes());
        self.fill = fill + size;
        if self.fill >= WORD_BYTES as usize {
            self.flush();
            self.update_ready();
        }
    }

    /// Takes a frame's first or last beat.
    fn edge_of_frame(&mut self, header: &Descriptor, beat: Beat) {
        if !self.in_frame {
            self.first = (header.offset % WORD_BYTES) as usize;
            self.fill = self.first;
            self.address = header.offset - self.first as u64;
        }
        self.in_frame = !beat.last();
        if !header.is_control() {
            self.gather(beat, beat.size() as usize);
        }
        if beat.last() {
            if self.fill > self.first {
                self.flush();
            }
            self.landing.push((*header, self.queued));
            self.lands_at = self.lands_at.min(self.queued);
            self.update_ready();
        }
    }

    #[inline(always)]
    pub(in crate::node) fn is_mid_frame(&self) -> bool {
        self.ready && self.in_frame
    }

    /// Whether a full beat would go into the word under assembly, and leave it unfinished.
    #[inline(always)]
    pub(in crate::node) fn is_mid_word(&self) -> bool {
        self.is_mid_frame() && self.fill < WORD_BYTES as usize - 8
    }

    /// The edge of the side that faces receive control.
    #[inline(always)]
    pub(in crate::node) fn take(&mut self, inputs: &WriterIn) {
        if self.ready && inputs.rx_data.valid() {
            if self.in_frame && !inputs.rx_data.last() {
                self.gather(inputs.rx_data, 8);
            } else {
                self.edge_of_frame(inputs.header.fields, inputs.rx_data);
            }
        }
    }

    /// The edge of the side that faces the system controller and the CPU.
    #[inline(always)]
    pub(in crate::node) fn retire(&mut self, inputs: &WriterIn) {
        if inputs.write_grant {
            self.writes.pop();
            self.update_ready();
        }
        if inputs.completion_ready {
            self.completions.pop();
            self.update_ready();
        }
        self.stored = self.acknowledge(inputs.write_done);
        if self.stored {
            self.last_stored = self.landing.pop().expect("a frame has landed").0;
            self.completions.push(self.last_stored);
            self.lands_at = self.landing.front().map_or(u64::MAX, |&(_, words)| words);
        }
    }

    /// A last beat may finish two words at once.
    #[inline(always)]
    fn update_ready(&mut self) {
        self.ready = self.writes.room() >= 2 && self.landing.len() < self.completions.room();
    }

    /// Counts an acknowledgement, and returns whether a frame is in memory.
    #[inline(always)]
    pub(in crate::node) fn acknowledge(&mut self, write_done: bool) -> bool {
        self.acknowledged += u64::from(write_done);
        self.lands_at <= self.acknowledged
    }
}

impl Module for Writer {
    type In<'a> = WriterIn<'a>;
    type Out<'a> = WriterOut<'a>;

    #[inline(always)]
    fn outputs(&self) -> WriterOut<'_> {
        WriterOut {
            rx_data_ready: self.ready,
            write: WriteRequest {
                valid: !self.writes.is_empty(),
                fields: self.writes.front().unwrap_or(&Write::NONE),
            },
            stored: self.stored,
            completion: Offer::of(self.completions.front()),
        }
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, inputs: WriterIn) {
        self.take(&inputs);
        self.retire(&inputs);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.stored)
    }

    fn registers(&self) -> impl Signals {
        Registers { completions: (self.landing.len() + self.completions.len()) as u32 }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("COMPLETION_SLOTS", (self.completions.len() + self.completions.room()) as u64)]
    }
}
