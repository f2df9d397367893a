//! The memory (44 in FIG. 2): the broadcast buffer behind a pipeline of fixed latency.

use crate::primitives::Fifo;
use crate::signal::{Address, Declarations, Format, Rails, Signals};
use crate::{Config, Cycle, Module, NOW, ONE_WORD_PER_CYCLE, signals};
use memmap2::MmapMut;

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
    #[inline]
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

    /// What one adapter drives. It counts only with a grant.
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
    /// Those that read, and those that write.
    rails: [Rails; 2],
}

/// An access in cycle *t* is answered in *t* + latency. Within a cycle, reads come first.
#[derive(Debug)]
pub struct Memory {
    /// Mapped, because an allocator would round thousands of large buffers up by several percent.
    ram: MmapMut,
    bytes: usize,
    stages: Fifo<Stage>,
    read_words: Fifo<Word>,
    done: [Rails; 2],
    answers: Box<[Answer]>,
    latency: Cycle,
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
            done: [Rails(0); 2],
            answers: vec![Answer::default(); config.rails].into(),
            latency: config.memory_latency,
        }
    }

    /// The most reads that can be in the pipeline.
    fn reads_in_flight(config: &Config) -> usize {
        config.memory_latency as usize
            * config.rails.min(config.memory_rate.div_ceil(ONE_WORD_PER_CYCLE) as usize)
    }

    /// The broadcast buffer.
    pub fn contents(&self) -> &[u8] {
        &self.ram[..self.bytes]
    }

    /// None outside the buffer, where a read gives zeros and a write is lost.
    #[inline(always)]
    fn word(&mut self, address: Address) -> Option<&mut [u8; WORD_BYTES as usize]> {
        self.ram.as_chunks_mut().0.get_mut((address / WORD_BYTES) as usize)
    }

    #[inline(always)]
    fn write(&mut self, write: &Write) {
        let Some(word) = self.word(write.address) else { return };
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
        MemoryOut { reads_done: self.done[0], writes_done: self.done[1], fields: &self.answers }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, MemoryIn { reads, writes, fields: bus }: MemoryIn) {
        if reads.0 | writes.0 != 0 {
            for rail in reads.each() {
                let word = self.word(bus[rail].read_address).map_or(Word::ZERO, |word| Word(*word));
                self.read_words.push(word);
            }
            for rail in writes.each() {
                self.write(&bus[rail].write);
            }
            self.stages.push(Stage { due: now + self.latency - 1, rails: [reads, writes] });
        }
        self.done = [Rails(0); 2];
        if let Some(&stage) = self.stages.front().filter(|stage| stage.due <= now) {
            self.stages.pop();
            self.done = stage.rails;
            for rail in stage.rails[0].each() {
                self.answers[rail].read_data =
                    self.read_words.pop().expect("each read has its word");
            }
        }
    }

    fn reacts_to(&self, inputs: &MemoryIn) -> bool {
        inputs.reads.0 | inputs.writes.0 != 0
    }

    /// The buffer takes whole pages.
    fn ram_bytes(config: &Config) -> u64 {
        config.bytes.next_multiple_of(4096)
            + Fifo::<Stage>::ram_bytes(config.memory_latency as usize)
            + Fifo::<Word>::ram_bytes(Self::reads_in_flight(config) + config.rails)
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        if self.done != [Rails(0); 2] { NOW } else { self.stages.front().map(|stage| stage.due) }
    }
}
