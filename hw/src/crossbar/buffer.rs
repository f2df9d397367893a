//! A crossbar input's buffer: cells of one beat, and the queues of frames that lie in them.

use crate::link::{End, Wire};
use crate::prefetch::prefetch_ring;
use crate::{Beat, Cycle, Queues};
use std::ops::Range;

/// Where a frame wants to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    /// Its address matches no port, so it is read out and thrown away.
    #[default]
    Nowhere,
    /// To every other port.
    Group,
    /// To one port.
    Port(u16),
}

/// What the buffer knows of a frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame {
    /// The first edge at which it may leave.
    pub ready_at: Cycle,
    pub route: Route,
    /// Bytes in its last beat, or 0 until that has come.
    tail: u8,
    /// The cell of the next beat to leave.
    cell: u32,
    /// Beats that have come and not left.
    beats: u32,
    /// The next frame of its queue, or the next free entry.
    next: u32,
}

/// Where beats go when they leave.
pub(super) trait Sink {
    fn send(&mut self, first: Cycle, beats: impl Iterator<Item = Beat>);
}

impl<W: Wire> Sink for W {
    #[inline(always)]
    fn send(&mut self, first: Cycle, beats: impl Iterator<Item = Beat>) {
        self.send_beats(End::Switch, first, beats);
    }
}

/// The bus that copies beats to any number of outputs.
impl Sink for Vec<Beat> {
    fn send(&mut self, _: Cycle, beats: impl Iterator<Item = Beat>) {
        self.extend(beats);
    }
}

/// A queue that is not empty.
#[derive(Clone, Copy, Debug)]
struct Queue {
    key: Route,
    head: u32,
    tail: u32,
}

/// With one FIFO the cells are a ring. With virtual output queues frames leave in any order, so
/// the cells are a linked list, and only queues that hold a frame exist.
#[derive(Clone, Debug)]
pub(super) struct Buffer {
    cells: Box<[u64]>,
    /// Each cell's successor. Empty for a ring.
    links: Box<[u32]>,
    free_head: u32,
    free_tail: u32,
    frames: Vec<Frame>,
    free_frame: Option<u32>,
    /// The frame whose beats are coming in.
    arriving: Option<u32>,
    /// Sorted by key.
    queues: Vec<Queue>,
}

impl Buffer {
    pub fn new(depth: u32, queues: Queues) -> Self {
        // A spare cell keeps the free list from running empty.
        let (cells, links, queues) = match queues {
            Queues::Fifo => (depth.next_power_of_two(), Box::default(), 1),
            Queues::Voq => (depth + 1, (1..=depth + 1).collect(), Self::frames(depth)),
        };
        Self {
            cells: vec![0; cells as usize].into(),
            links,
            free_head: 0,
            free_tail: depth,
            frames: Vec::with_capacity(Self::frames(depth)),
            free_frame: None,
            arriving: None,
            queues: Vec::with_capacity(queues),
        }
    }

    /// The most frames in a buffer of `depth` beats: shortest ones, and one half in, one half out.
    pub fn frames(depth: u32) -> usize {
        depth as usize / 8 + 2
    }

    /// Hints that `beats` will be stored, or read from `frame`.
    pub fn prefetch(&self, frame: Option<u32>, beats: usize) {
        let first = frame.map_or(self.free_head, |frame| self.frames[frame as usize].cell);
        prefetch_ring(&self.cells, first as usize, beats + 8);
        crate::prefetch(&self.frames[..self.frames.len().min(4)]);
    }

    /// Whether the next beat belongs to a frame that has begun.
    #[inline(always)]
    pub fn is_in_frame(&self) -> bool {
        self.arriving.is_some()
    }

    /// Queues a frame whose first beat is about to be stored.
    pub fn open(&mut self, route: Route, ready_at: Cycle) {
        let index = self.free_frame.unwrap_or(self.frames.len() as u32);
        let frame = Frame { ready_at, route, tail: 0, cell: self.free_head, beats: 0, next: index };
        match self.frames.get_mut(index as usize) {
            Some(free) => {
                self.free_frame =
                    Some(std::mem::replace(free, frame).next).filter(|&next| next != index)
            }
            None => self.frames.push(frame),
        }
        self.arriving = Some(index);
        match self.find(route) {
            Ok(queue) => {
                let before = std::mem::replace(&mut self.queues[queue].tail, index);
                self.frames[before as usize].next = index;
            }
            Err(place) => {
                self.queues.insert(place, Queue { key: self.key(route), head: index, tail: index })
            }
        }
    }

    /// Stores the open frame's beats that arrive in `cycles`. Returns the first cycle that it has
    /// not looked at.
    pub fn store(&mut self, wire: &impl Wire, cycles: Range<Cycle>) -> Cycle {
        if self.links.is_empty() {
            self.store_in::<false>(wire, cycles)
        } else {
            self.store_in::<true>(wire, cycles)
        }
    }

    #[inline(never)]
    fn store_in<const LINKED: bool>(
        &mut self,
        wire: &impl Wire,
        mut cycles: Range<Cycle>,
    ) -> Cycle {
        let index = self.arriving.expect("a frame is open");
        let (mut cell, mut count, mut tail) = (self.free_head, 0, 0);
        for beat in wire.beats(End::Switch, cycles.clone()).take_while(|beat| beat.continues()) {
            self.cells[cell as usize] = beat.data();
            (cell, count) = (self.after::<LINKED>(cell), count + 1);
        }
        // What ended that run: the last beat, the end of the link's ring, or a sender's fault.
        cycles.start += Cycle::from(count);
        if let Some(beat) =
            cycles.next().map(|cycle| wire.beat(End::Switch, cycle)).filter(|beat| beat.valid())
        {
            self.cells[cell as usize] = beat.data();
            (cell, count) = (self.after::<LINKED>(cell), count + 1);
            if beat.last() {
                (tail, self.arriving) = (beat.size().max(1) as u8, None);
            }
        }
        let frame = &mut self.frames[index as usize];
        (self.free_head, frame.beats, frame.tail) = (cell, frame.beats + count, tail);
        cycles.start
    }

    /// The first frame of each queue.
    pub fn heads(&self) -> impl Iterator<Item = &Frame> {
        self.queues.iter().map(|queue| &self.frames[queue.head as usize])
    }

    /// Takes the first frame for `route` off its queue. Returns its index and its `ready_at`.
    pub fn dequeue(&mut self, route: Route) -> (u32, Cycle) {
        let place = self.find(route).expect("a granted frame is queued");
        let Queue { head, tail, .. } = self.queues[place];
        let frame = &self.frames[head as usize];
        if head == tail {
            self.queues.remove(place);
        } else {
            self.queues[place].head = frame.next;
        }
        (head, frame.ready_at)
    }

    /// How many beats of a dequeued frame can leave, up to `most`, and the size of the last one
    /// if they end it.
    pub fn ready(&self, index: u32, most: u64) -> (u32, Option<u32>) {
        let Frame { beats, tail, .. } = self.frames[index as usize];
        let count = u64::from(beats).min(most) as u32;
        (count, (count == beats && tail != 0).then_some(tail.into()))
    }

    /// Sends those beats from cycle `first` on.
    pub fn read(
        &mut self,
        index: u32,
        ready: (u32, Option<u32>),
        first: Cycle,
        sink: &mut impl Sink,
    ) {
        if self.links.is_empty() {
            self.read_from::<false>(index, ready, first, sink)
        } else {
            self.read_from::<true>(index, ready, first, sink)
        }
    }

    #[inline(never)]
    fn read_from<const LINKED: bool>(
        &mut self,
        index: u32,
        (count, tail): (u32, Option<u32>),
        first: Cycle,
        sink: &mut impl Sink,
    ) {
        let mut cell = self.frames[index as usize].cell;
        let full = count - u32::from(tail.is_some());
        sink.send(first, (0..full).map(|_| Beat::full(self.release::<LINKED>(&mut cell))));
        if let Some(size) = tail {
            sink.send(
                first + Cycle::from(full),
                std::iter::once(Beat::tail(self.release::<LINKED>(&mut cell), size)),
            );
            self.frames[index as usize].next = self.free_frame.replace(index).unwrap_or(index);
        }
        let frame = &mut self.frames[index as usize];
        (frame.cell, frame.beats) = (cell, frame.beats - count);
    }

    /// Frees `cell`, moves it on, and returns what it held.
    #[inline(always)]
    fn release<const LINKED: bool>(&mut self, cell: &mut u32) -> u64 {
        let freed = std::mem::replace(cell, self.after::<LINKED>(*cell));
        if LINKED {
            self.links[std::mem::replace(&mut self.free_tail, freed) as usize] = freed;
        }
        self.cells[freed as usize]
    }

    #[inline(always)]
    fn after<const LINKED: bool>(&self, cell: u32) -> u32 {
        if LINKED { self.links[cell as usize] } else { (cell + 1) & (self.cells.len() as u32 - 1) }
    }

    fn key(&self, route: Route) -> Route {
        if self.links.is_empty() { Route::default() } else { route }
    }

    fn find(&self, route: Route) -> Result<usize, usize> {
        self.queues.binary_search_by_key(&self.key(route), |queue| queue.key)
    }
}
