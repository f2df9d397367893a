//! The receiving half of host interface control: memory writes and completions.

use crate::frame::{Descriptor, MORE, Offer, first_lane};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::node::memory::Write;
use crate::primitives::{Fifo, Mark};
use crate::signal::{Address, Signals};
use crate::{
    Beat, Completions, Config, Coverage, Cycle, Module, NEVER, NOW, Stages, Width, signals,
};

/// Whole words that can wait for the system controller.
const WRITE_SLOTS: usize = 8;

signals! {
    /// The inputs of a [`Writer`].
    pub struct WriterIn<'a, W> {
        /// The good frame that `rx_data` belongs to.
        header: Offer<'a>,
        /// Its data.
        rx_data: Beat<W>,
        /// The system controller gives this cycle to the write.
        write_grant: bool,
        /// The oldest write is in memory.
        write_done: bool,
        /// The CPU takes `completion`.
        completion_ready: bool,
    }

    /// A write that waits for its grant.
    pub struct WriteRequest<'a, W> {
        /// It asks for one.
        valid: bool,
        /// The write.
        fields: &'a Write<W>,
    }

    /// The outputs of a [`Writer`].
    pub struct WriterOut<'a, W> {
        /// The next edge takes `rx_data`.
        rx_data_ready: bool,
        /// A write for the system controller.
        write: WriteRequest<'a, W>,
        /// A frame's last write was acknowledged in the last cycle.
        stored: bool,
        /// The oldest frame in memory that the CPU has not heard of.
        completion: Offer<'a>,
    }

    struct Registers {
        /// Frames that wait for memory or for the CPU.
        completions: u32 = 11,
    }
}

/// Gathers beats into words with byte enables, and reports each frame or command once it is
/// in memory.
#[derive(Clone, Debug)]
pub struct Writer<W: Width = u64> {
    /// The word under assembly, and room for a beat that straddles its end.
    bytes: W::Staging,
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
    writes: Fifo<(Write<W>, Cycle)>,
    /// The words that it knows of, the most of those so far, and when it learns of the next.
    known: usize,
    most_known: usize,
    next_at: Cycle,
    /// Frames on their way to memory, each with the value of `queued` after its last word.
    landing: Fifo<(Descriptor, u64)>,
    completions: Fifo<Descriptor>,
    /// With completions by command, what is in memory of the commands that have not ended. There is
    /// at most one for each sender, the oldest first. Each keeps a slot of `completions` free.
    open: Option<Vec<Descriptor>>,
}

impl Writer {
    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        Self::with_width(config)
    }
}

impl<W: Width> Writer<W> {
    /// The same at any width.
    pub fn with_width(config: &Config) -> Self {
        Self {
            bytes: W::Staging::default(),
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
            completions: Fifo::new(config.of::<W>().completion_slots),
            open: (config.completions == Completions::Command).then(Vec::new),
        }
    }

    pub(crate) const QUEUES: [&str; 3] = ["writes", "frames_in_flight", "completions"];

    /// Queues the word under assembly, and starts the next with the bytes that spilled over.
    #[inline(always)]
    fn flush(&mut self, now: Cycle) {
        let (size, bytes) = (W::WORD_BYTES as usize, self.bytes.as_mut());
        let (end, (write, queued_at)) = (self.fill.min(size), self.writes.push_in_place());
        (write.address, *queued_at) = (self.address, now);
        write.data.as_mut().copy_from_slice(&bytes[..size]);
        let enables = W::enables_mut(&mut write.enable);
        enables.fill(u64::MAX);
        if (self.first, end) != (0, size) {
            for (enable, chunk) in enables.iter_mut().zip((0..).step_by(64)) {
                let from = |lane: usize| u64::MAX.unbounded_shl(lane.saturating_sub(chunk) as u32);
                *enable = from(self.first) & !from(end);
            }
        }
        self.next_at = self.next_at.min(now);
        bytes.copy_within(size.., 0);
        (self.first, self.fill) = (0, self.fill - end);
        self.address += W::WORD_BYTES;
        self.queued += 1;
    }

    /// Appends the first `size` bytes of `data`.
    #[inline(always)]
    fn gather(&mut self, now: Cycle, data: W, size: u32) {
        let fill = self.fill % W::WORD_BYTES as usize;
        data.store(&mut self.bytes.as_mut()[fill..]);
        self.fill = fill + size as usize;
        if self.fill >= W::WORD_BYTES as usize {
            self.flush(now);
            self.update_ready();
        }
    }

    /// Takes a frame's first beat, without the header that a wide one starts with.
    #[cold]
    #[inline]
    fn begin(&mut self, now: Cycle, header: Descriptor, beat: Beat<W>) {
        self.first = (header.offset % W::WORD_BYTES) as usize;
        self.address = header.offset - self.first as u64;
        (self.fill, self.in_frame) = (self.first, true);
        let (mut bytes, lead) = (W::Staging::default(), first_lane::<W>());
        beat.data.store(bytes.as_mut());
        if !(header.is_control() && beat.last()) {
            let size = if beat.last() { beat.size().saturating_sub(lead) } else { W::BYTES - lead };
            self.gather(now, W::load(&bytes.as_ref()[lead as usize..]), size);
        }
    }

    /// Ends a frame whose last beat has been taken.
    #[cold]
    #[inline]
    fn end(&mut self, now: Cycle, header: Descriptor) {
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
    fn take(&mut self, now: Cycle, &WriterIn { header, rx_data, .. }: &WriterIn<W>) {
        if self.ready && rx_data.valid() {
            if !self.in_frame {
                self.begin(now, *header.fields, rx_data.copied());
            } else {
                self.gather(
                    now,
                    rx_data.data,
                    if rx_data.last() { rx_data.size() } else { W::BYTES },
                );
            }
            if rx_data.last() {
                self.end(now, *header.fields);
            }
        }
    }

    /// The edge of the side that faces the system controller and the CPU.
    #[inline(always)]
    fn retire(&mut self, now: Cycle, inputs: &WriterIn<W>) {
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
            self.land();
        }
    }

    /// The oldest frame on its way is in memory.
    #[cold]
    fn land(&mut self) {
        let (frame, _) = self.landing.pop().expect("a frame has landed");
        self.lands_at = self.landing.front().map_or(u64::MAX, |&(_, words)| words);
        let Some(open) = self.open.as_mut().filter(|_| !frame.is_control()) else {
            return self.completions.push(frame);
        };
        let mut run = Descriptor { tag: frame.tag & !MORE, ..frame };
        let before = open.iter().position(|before| before.peer == run.peer);
        match before.map(|index| open.remove(index)) {
            Some(before)
                if run
                    == (Descriptor {
                        offset: before.range().end,
                        length: run.length,
                        ..before
                    }) =>
            {
                (run.offset, run.length) = (before.offset, before.length + run.length);
            }
            Some(broken_off) => self.completions.push(broken_off),
            None => {}
        }
        if frame.tag & MORE == 0 {
            self.completions.push(run);
        } else {
            open.push(run);
        }
        // Half of the slots stay free for the frames that can end a command.
        if 2 * open.len() > self.completions.len() + self.completions.room() {
            self.completions.push(open.remove(0));
        }
        self.update_ready();
    }

    /// The slots that frames in flight and open commands will need.
    #[inline(always)]
    fn reserved(&self) -> usize {
        self.landing.len() + self.open.as_ref().map_or(0, Vec::len)
    }

    /// A last beat may finish two words at once.
    #[inline(always)]
    fn update_ready(&mut self) {
        self.ready = self.writes.room() >= 2 && self.reserved() < self.completions.room();
    }
}

impl<W: Width> Module for Writer<W> {
    type In<'a> = WriterIn<'a, W>;
    type Out<'a> = WriterOut<'a, W>;

    /// `stored` itself.
    const STAGES: Stages = Stages { store: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> WriterOut<'_, W> {
        WriterOut {
            rx_data_ready: self.ready,
            write: WriteRequest {
                valid: self.known != 0,
                fields: self.writes.front().map_or(W::NO_WRITE, |word| &word.0),
            },
            stored: self.stored,
            completion: Offer::of(self.completions.front()),
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: WriterIn<W>) {
        self.clock_on(Clocks::ALL, now, inputs);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.stored)
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &WriterIn<W>) -> bool {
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
        Fifo::<(Write<W>, Cycle)>::ram_bytes(WRITE_SLOTS)
            + Fifo::<(Descriptor, u64)>::ram_bytes(frames)
            + Fifo::<Descriptor>::ram_bytes(frames)
    }

    fn registers(&self) -> impl Signals {
        Registers { completions: (self.reserved() + self.completions.len()) as u32 }
    }

    fn cover(&self, &WriterIn { header, rx_data, .. }: &WriterIn<W>, cover: &mut Coverage) {
        let (is_taken, word) = (self.ready && rx_data.valid(), W::WORD_BYTES as usize);
        let ends_at = (is_taken && self.in_frame && rx_data.last())
            .then(|| self.fill + rx_data.size() as usize);
        let is_control = is_taken && header.fields.is_control();
        cover.point("frame_ends_with_its_word", ends_at == Some(word));
        cover.point("beat_finishes_two_words", ends_at.is_some_and(|end| end > word));
        cover.point("write_above_32_bits", self.known != 0 && self.address >> 32 != 0);
        cover.point("writes_full", rx_data.valid() && self.writes.room() < 2);
        cover.point(
            "completions_full",
            rx_data.valid() && self.reserved() >= self.completions.room(),
        );
        cover.point("control_frame_lands_at_once", is_control && self.landing.is_empty());
        cover.point("control_frame_keeps_its_turn", is_control && !self.landing.is_empty());
        if let Some(open) = &self.open {
            let frame =
                self.landing.front().map(|frame| frame.0).filter(|frame| !frame.is_control());
            let before =
                frame.and_then(|frame| open.iter().find(|before| before.peer == frame.peer));
            let follows =
                frame.zip(before).map(|(frame, before)| before.range().end == frame.offset);
            let is_crowded =
                2 * (open.len() + 1) > self.completions.len() + self.completions.room();
            let opens = before.is_none() && frame.is_some_and(|frame| frame.tag & MORE != 0);
            cover.point("frame_continues_a_range", follows == Some(true));
            cover.point("frame_breaks_off_a_range", follows == Some(false));
            cover.point("oldest_range_gives_way", is_crowded && opens);
        }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        let slots = (self.completions.len() + self.completions.room()) as u64;
        Config::parameters::<W>(vec![("COMPLETION_SLOTS", slots)], self.open.is_some())
    }
}

impl<W: Width> Domains for Writer<W> {
    const LINE: Clocks = Clocks::RECEIVE;

    #[inline(always)]
    fn clock_on(&mut self, clocks: Clocks, now: Cycle, inputs: WriterIn<W>) {
        if clocks.has(Clocks::RECEIVE) {
            self.take(now, &inputs);
        }
        if clocks.has(Clocks::WRITE) {
            self.retire(now, &inputs);
        }
    }

    #[inline(always)]
    fn work_on(&self, clocks: Clocks, inputs: &WriterIn<W>) -> Option<Cycle> {
        let takes = clocks.has(Clocks::RECEIVE) && self.ready && inputs.rx_data.valid();
        let retires =
            clocks.has(Clocks::WRITE).then_some(if self.stored { 0 } else { self.next_at });
        if takes { NOW } else { retires }
    }
}
