//! The memory (44 in FIG. 2): the broadcast buffer behind a pipeline of fixed latency.

use crate::primitives::Fifo;
use crate::signal::{Address, Declarations, Format, Rails, Signals};
use crate::{Config, Cycle, Module, NOW, ONE_WORD_PER_CYCLE, prefetch, signals};
use memmap2::MmapMut;
use std::ops::Range;

/// Bytes in a word.
pub const WORD_BYTES: u64 = 64;

/// A word of memory, its first byte in bits 7:0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub [u8; WORD_BYTES as usize]);

impl Word {
    /// All zeros.
    pub const ZERO: Self = Self([0; _]);
}

impl Default for Word {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Signals for Word {
    fn declare(&self, list: &mut Declarations) {
        list.leaf(8 * WORD_BYTES as u32, Format::Hex);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        words.extend(self.0.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
    }
}

signals! {
    /// A write of one word.
    #[derive(Default)]
    pub struct Write {
        /// The word's first byte.
        address: Address = 48,
        /// One bit for each byte to write.
        enable: u64,
        /// The bytes.
        data: Word => enable,
    }

    /// What the bus carries for one adapter. It keeps the values of the last grants.
    #[derive(Default)]
    pub struct Access {
        /// The first byte of the word to read.
        read_address: Address = 48,
        /// The write.
        write: Write,
    }

    /// The answer to an adapter's read.
    #[derive(Default)]
    pub struct Answer {
        /// The word last read.
        read_data: Word,
    }

    /// The inputs of the [`Memory`].
    pub struct MemoryIn<'a> {
        /// The adapters that read in this cycle.
        reads: Rails,
        /// The adapters that write in this cycle.
        writes: Rails,
        /// For each adapter:
        fields: &'a [Access],
    }

    /// The outputs of the [`Memory`].
    pub struct MemoryOut<'a> {
        /// The adapters whose oldest read is answered.
        reads_done: Rails,
        /// The adapters whose oldest write is acknowledged.
        writes_done: Rails,
        /// For each adapter:
        fields: &'a [Answer],
    }
}

impl Write {
    /// A write of nothing.
    pub const NONE: Self = Self { address: 0, enable: 0, data: Word::ZERO };
}

/// The accesses of one cycle, on their way through the pipeline.
#[derive(Clone, Copy, Debug, Default)]
struct Stage {
    due: Cycle,
    reads: Rails,
    writes: Rails,
}

/// An access in cycle *t* is answered in *t* + latency. Within a cycle, reads come first.
#[derive(Debug)]
pub struct Memory {
    /// Mapped, because an allocator would round thousands of large buffers up by several percent.
    ram: MmapMut,
    bytes: usize,
    stages: Fifo<Stage>,
    read_words: Fifo<Word>,
    done: Stage,
    answers: Box<[Answer]>,
    latency: Cycle,
}

/// The rails whose bits are set, lowest first.
#[inline(always)]
pub(super) fn each(Rails(mut bits): Rails) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let rail = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        rail
    })
}

impl Memory {
    /// A memory whose buffer starts with `contents`, and holds zeros after them.
    pub fn new(config: &Config, contents: impl IntoIterator<Item = u8>) -> Self {
        let size = config.bytes.next_multiple_of(WORD_BYTES) as usize;
        let mut ram = MmapMut::map_anon(size).expect("the host has memory for the buffer");
        // Only a hint: without huge pages the run is a little slower.
        #[cfg(target_os = "linux")]
        let _ = ram.advise(memmap2::Advice::HugePage);
        ram.iter_mut().zip(contents).for_each(|(byte, content)| *byte = content);
        Self {
            ram,
            bytes: config.bytes as usize,
            stages: Fifo::new(config.memory_latency as usize),
            read_words: Fifo::new(Self::reads_in_flight(config)),
            done: Stage::default(),
            answers: vec![Answer::default(); config.rails].into(),
            latency: config.memory_latency,
        }
    }

    /// The most reads that can be in the pipeline.
    pub fn reads_in_flight(config: &Config) -> usize {
        config.memory_latency as usize
            * config.rails.min(config.memory_rate.div_ceil(ONE_WORD_PER_CYCLE) as usize)
    }

    /// The broadcast buffer.
    pub fn contents(&self) -> &[u8] {
        &self.ram[..self.bytes]
    }

    /// Hints at the next `cycles`, in which the adapters will touch `addresses`.
    pub(super) fn prefetch(&self, cycles: usize, addresses: impl Iterator<Item = Range<Address>>) {
        self.stages.prefetch(cycles);
        self.read_words.prefetch(cycles / 2);
        prefetch(&*self.answers);
        let byte = |address: Address| (address as usize).min(self.ram.len());
        addresses.for_each(|range| prefetch(&self.ram[byte(range.start)..byte(range.end)]));
    }

    #[inline(always)]
    fn word(&mut self, address: Address) -> &mut [u8; WORD_BYTES as usize] {
        &mut self.ram.as_chunks_mut().0[(address / WORD_BYTES) as usize]
    }

    #[inline(always)]
    fn write(&mut self, write: &Write) {
        let word = self.word(write.address);
        if write.enable == u64::MAX {
            *word = write.data.0;
            return;
        }
        let mut enable = write.enable;
        while enable != 0 {
            let first = enable.trailing_zeros();
            let end = first + (enable >> first).trailing_ones();
            let lanes = first as usize..end as usize;
            word[lanes.clone()].copy_from_slice(&write.data.0[lanes]);
            enable &= u64::MAX.unbounded_shl(end);
        }
    }
}

impl Module for Memory {
    type In<'a> = MemoryIn<'a>;
    type Out<'a> = MemoryOut<'a>;

    #[inline(always)]
    fn outputs(&self) -> MemoryOut<'_> {
        MemoryOut {
            reads_done: self.done.reads,
            writes_done: self.done.writes,
            fields: &self.answers,
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, MemoryIn { reads, writes, fields: bus }: MemoryIn) {
        if reads.0 | writes.0 != 0 {
            for rail in each(reads) {
                let word = Word(*self.word(bus[rail].read_address));
                self.read_words.push(word);
            }
            for rail in each(writes) {
                self.write(&bus[rail].write);
            }
            self.stages.push(Stage { due: now + self.latency - 1, reads, writes });
        }
        self.done = Stage::default();
        if let Some(&stage) = self.stages.front().filter(|stage| stage.due <= now) {
            self.stages.pop();
            self.done = stage;
            for rail in each(stage.reads) {
                self.answers[rail].read_data =
                    self.read_words.pop().expect("each read has its word");
            }
        }
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        if self.done.reads.0 | self.done.writes.0 != 0 {
            NOW
        } else {
            self.stages.front().map(|stage| stage.due)
        }
    }
}
