//! The memory (44 in FIG. 2): the broadcast buffer behind a pipeline of fixed latency.

use super::{Image, Pages};
use crate::primitives::Fifo;
use crate::signal::{Address, Declarations, Format, Rails, Signals};
use crate::{Config, Coverage, Cycle, Module, NOW, ONE_WORD_PER_CYCLE, Width, signals};

/// Bytes in a word, with a data path of 64 bits.
pub const WORD_BYTES: u64 = u64::WORD_BYTES;

/// A word of memory, its first byte in bits 7:0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word<const N: usize = 64>(pub [u8; N]);

impl Word {
    /// All zeros.
    pub const ZERO: Self = Self([0; _]);
}

impl<const N: usize> Default for Word<N> {
    #[inline]
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> AsRef<[u8]> for Word<N> {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl<const N: usize> AsMut<[u8]> for Word<N> {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl<const N: usize> Signals for Word<N> {
    fn declare(&self, list: &mut Declarations) {
        list.leaf(8 * N as u32, Format::Hex);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        words.extend(self.0.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
    }
}

crate::loads! {
    [const N: usize] Word<N>: |words| {
        let (mut word, parts) = (Word::default(), crate::load::take(words, N / 8));
        word.0.as_chunks_mut().0.iter_mut().zip(parts).for_each(|(bytes, part)| *bytes = part.to_le_bytes());
        word
    };
}

signals! {
    /// A write of one word.
    #[derive(Default)]
    pub struct Write<W> {
        /// The word's first byte.
        address: Address = 48,
        /// One bit for each byte to write.
        enable: W::Enable,
        /// The bytes.
        data: W::Word => enable,
    }

    /// What one adapter drives. It counts only with a grant.
    #[derive(Default)]
    pub struct Access<W> {
        /// The first byte of the word to read.
        read_address: Address = 48,
        /// The write.
        write: Write<W>,
    }

    /// The answer to an adapter's read.
    #[derive(Default)]
    pub struct Answer<W> {
        /// The word last read.
        read_data: W::Word,
    }

    /// The inputs of the [`Memory`].
    pub struct MemoryIn<'a, W> {
        /// The adapters that read in this cycle.
        reads: Rails,
        /// The adapters that write in this cycle.
        writes: Rails,
        /// For each adapter:
        fields: &'a [Access<W>],
    }

    /// The outputs of the [`Memory`].
    pub struct MemoryOut<'a, W> {
        /// The adapters whose oldest read is answered.
        reads_done: Rails,
        /// The adapters whose oldest write is acknowledged.
        writes_done: Rails,
        /// For each adapter:
        fields: &'a [Answer<W>],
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
pub struct Memory<W: Width = u64> {
    pages: Pages,
    stages: Fifo<Stage>,
    /// Each word that was read: its place in the image, which never changes, or else [`COPIED`].
    reads: Fifo<usize>,
    copies: Fifo<W::Word>,
    done: [Rails; 2],
    answers: Box<[Answer<W>]>,
    latency: Cycle,
    bytes: u64,
}

/// In place of a word that is the next in `copies`.
const COPIED: usize = usize::MAX;

impl Memory {
    /// A memory whose buffer starts with `contents`, and holds zeros after them.
    pub fn new(config: &Config, contents: impl IntoIterator<Item = u8>) -> Self {
        let mut image = Image::zeros(config.bytes as usize).expect("the host has the memory");
        image.iter_mut().zip(contents).for_each(|(byte, content)| *byte = content);
        Self::with_width(config, Pages::holding(image.into()))
    }
}

impl<W: Width> Memory<W> {
    /// A memory at any width, whose buffer is `pages`.
    pub fn with_width(config: &Config, pages: Pages) -> Self {
        let reads = Self::reads_in_flight(config.of::<W>());
        Self {
            pages,
            stages: Fifo::new(config.memory_latency as usize),
            reads: Fifo::new(reads),
            copies: Fifo::new(reads),
            done: [Rails(0); 2],
            answers: vec![Answer::default(); config.rails].into(),
            latency: config.memory_latency,
            bytes: config.bytes,
        }
    }

    /// The most reads that can be in the pipeline.
    fn reads_in_flight(config: &Config) -> usize {
        config.memory_latency as usize
            * config.rails.min(config.memory_rate.div_ceil(ONE_WORD_PER_CYCLE) as usize)
    }

    /// The broadcast buffer.
    pub fn contents(&self) -> &[u8] {
        self.pages.contents()
    }

    /// The same, as the host stores it.
    pub fn into_pages(self) -> Pages {
        self.pages
    }

    /// The first byte of the word that holds `address`.
    #[inline(always)]
    fn word(address: Address) -> usize {
        (address % (1 << 48) / W::WORD_BYTES * W::WORD_BYTES) as usize
    }

    #[inline(always)]
    fn read(&mut self, rail: usize, address: Address) {
        let word = Self::word(address);
        if self.pages.shares(rail, word..word + W::WORD_BYTES as usize) {
            self.reads.push(word);
        } else {
            self.pages.read(word, self.copies.push_in_place().as_mut());
            self.reads.push(COPIED);
        }
    }

    #[inline(always)]
    fn answer(&mut self, rail: usize) {
        let answer = &mut self.answers[rail].read_data;
        match self.reads.pop().expect("each read has its word") {
            COPIED => *answer = self.copies.pop().expect("each copy is queued"),
            word => {
                answer
                    .as_mut()
                    .copy_from_slice(&self.pages.image()[word..][..W::WORD_BYTES as usize]);
                self.pages.expect::<W::Word>(word);
            }
        }
    }
}

impl<W: Width> Module for Memory<W> {
    type In<'a> = MemoryIn<'a, W>;
    type Out<'a> = MemoryOut<'a, W>;

    #[inline(always)]
    fn outputs(&self) -> MemoryOut<'_, W> {
        MemoryOut { reads_done: self.done[0], writes_done: self.done[1], fields: &self.answers }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, MemoryIn { reads, writes, fields: bus }: MemoryIn<W>) {
        if reads.0 | writes.0 != 0 {
            for rail in reads.each() {
                self.read(rail, bus[rail].read_address);
            }
            for rail in writes.each() {
                let Write { address, enable, data } = &bus[rail].write;
                self.pages.write(rail, Self::word(*address), data.as_ref(), W::enables(enable));
                self.pages.expect::<W::Word>(Self::word(*address));
            }
            self.stages.push(Stage { due: now + self.latency - 1, rails: [reads, writes] });
        }
        self.done = [Rails(0); 2];
        if let Some(&stage) = self.stages.front().filter(|stage| stage.due <= now) {
            self.stages.pop();
            self.done = stage.rails;
            for rail in stage.rails[0].each() {
                self.answer(rail);
            }
        }
    }

    fn reacts_to(&self, inputs: &MemoryIn<W>) -> bool {
        inputs.reads.0 | inputs.writes.0 != 0
    }

    fn cover(&self, MemoryIn { reads, writes, fields: bus }: &MemoryIn<W>, cover: &mut Coverage) {
        let written = || writes.each().map(|rail| &bus[rail].write);
        let is_written =
            |rail: usize| written().any(|write| write.address == bus[rail].read_address);
        let is_partial =
            |write: &Write<W>| W::enables(&write.enable).iter().any(|&bits| !bits != 0);
        cover.point("read", reads.0 != 0);
        cover.point("whole_write", written().any(|write| !is_partial(write)));
        cover.point("partial_write", written().any(is_partial));
        cover
            .point("last_word", written().any(|write| write.address + W::WORD_BYTES >= self.bytes));
        cover.point("read_and_write_of_one_word", reads.each().any(is_written));
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        let words = self.bytes.div_ceil(W::WORD_BYTES);
        let own =
            vec![("PORTS", self.answers.len() as u64), ("LATENCY", self.latency), ("WORDS", words)];
        Config::parameters::<W>(own, false)
    }

    /// Without its [`Pages`]. Words are copied only at the ends of commands.
    fn ram_bytes(config: &Config) -> u64 {
        let reads = Self::reads_in_flight(config).min(config.bytes as usize);
        Fifo::<Stage>::ram_bytes((config.memory_latency.min(2 * config.bytes)) as usize)
            + Fifo::<usize>::ram_bytes(reads)
            + Fifo::<W::Word>::ram_bytes(reads.min(32 * config.rails) + config.rails)
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        if self.done != [Rails(0); 2] { NOW } else { self.stages.front().map(|stage| stage.due) }
    }
}
