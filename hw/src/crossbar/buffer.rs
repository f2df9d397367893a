//! A crossbar input's buffer: cells of one beat, and the queues of frames that lie in them.

use super::Route;
use crate::frame::MIN_BYTES;
use crate::primitives::Ram;
use crate::{Beat, Config, Cycle, Queues, Width};

/// In place of the cell of a beat that has not come.
const NO_CELL: u32 = u32::MAX;

/// A ring's pointers wrap before they reach that.
const POINTERS: u32 = u32::MAX >> 1;

/// What the buffer knows of a frame.
#[derive(Clone, Copy, Debug, Default)]
struct Frame {
    /// The first edge at which it may leave.
    ready_at: Cycle,
    route: Route,
    /// Bytes in its last beat.
    tail: u8,
    /// The cells of its next beat to leave, and of its last.
    cell: u32,
    last: u32,
    /// The next frame of its queue, or the next free entry.
    next: u32,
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
pub(super) struct Buffer<W> {
    cells: Ram<W>,
    /// Each cell's successor. Empty for a ring.
    links: Vec<u32>,
    /// The cell for the next beat, and a list's last free one.
    free_head: u32,
    free_tail: u32,
    frames: Vec<Frame>,
    free_frame: Option<u32>,
    /// The frame whose beats are coming in.
    arriving: Option<u32>,
    /// The frame that is being read. Its `next` is its own entry.
    leaving: Frame,
    /// Sorted by key.
    queues: Vec<Queue>,
}

/// The most frames that an input holds: shortest ones, and one half in, one half out.
fn most_frames(config: &Config) -> usize {
    (config.switch.buffer / config.beats(MIN_BYTES)) as usize + 2
}

/// The most of its queues that hold a frame.
pub(super) fn most_queues(config: &Config) -> usize {
    if config.switch.queues == Queues::Voq { most_frames(config) } else { 1 }
}

impl<W: Width> Buffer<W> {
    pub fn new(config: &Config) -> Self {
        let (cells, is_list) = (Ram::new(), config.switch.queues == Queues::Voq);
        Self {
            links: (1..=cells.cells()).filter(|_| is_list).collect(),
            free_head: 0,
            free_tail: cells.cells() - 1,
            cells,
            frames: Vec::new(),
            free_frame: None,
            arriving: None,
            leaving: Frame { next: u32::MAX, ..Frame::default() },
            queues: Vec::new(),
        }
    }

    pub fn ram_bytes(config: &Config) -> u64 {
        let link = if config.switch.queues == Queues::Voq { size_of::<u32>() } else { 0 };
        let cells = (config.switch.buffer + 1).next_power_of_two() as usize;
        let lists =
            most_frames(config) * size_of::<Frame>() + most_queues(config) * size_of::<Queue>();
        (cells * (size_of::<W>() + link) + lists) as u64
    }

    /// Doubles the cells that the host holds, when all but one are in use.
    #[cold]
    fn grow(&mut self) {
        let count = self.cells.cells();
        self.cells.grow();
        if !self.links.is_empty() {
            self.links[self.free_tail as usize] = count;
            self.links.extend(count + 1..=2 * count);
            self.free_tail = 2 * count - 1;
        }
    }

    /// Whether the next beat belongs to a frame that has begun.
    #[inline(always)]
    pub fn is_in_frame(&self) -> bool {
        self.arriving.is_some()
    }

    /// Queues a frame whose first beat is about to be stored.
    pub fn open(&mut self, route: Route, ready_at: Cycle) {
        let index = self.free_frame.unwrap_or(self.frames.len() as u32);
        let frame =
            Frame { ready_at, route, tail: 0, cell: self.free_head, last: NO_CELL, next: index };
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

    /// Stores a beat of the open frame, beside the `held` ones.
    #[inline(always)]
    pub fn push(&mut self, beat: Beat<W>, held: u32) {
        let cell = self.free_head;
        if held + 1 == self.cells.cells() {
            self.grow();
        }
        self.cells.set(cell, beat.data);
        self.free_head = self.after(cell);
        if beat.last() {
            self.close(cell, beat.size().max(1) as u8);
        }
    }

    #[inline(always)]
    fn close(&mut self, last: u32, tail: u8) {
        let index = self.arriving.take().expect("a frame is open");
        let is_leaving = self.leaving.next == index;
        let frame = if is_leaving { &mut self.leaving } else { &mut self.frames[index as usize] };
        (frame.last, frame.tail) = (last, tail);
    }

    /// The first frame of each queue: its route, and the first edge at which it may leave.
    #[inline]
    pub fn heads(&self) -> impl Iterator<Item = (Route, Cycle)> {
        let heads = self.queues.iter().map(|queue| &self.frames[queue.head as usize]);
        heads.map(|frame| (frame.route, frame.ready_at))
    }

    /// When the head of the queue for `route` may leave.
    pub fn ready_at(&self, route: Route) -> Option<Cycle> {
        self.find(route).ok().map(|queue| self.frames[self.queues[queue].head as usize].ready_at)
    }

    /// Takes the first frame for `route` off its queue, to read it.
    pub fn dequeue(&mut self, route: Route) {
        let place = self.find(route).expect("a granted frame is queued");
        let Queue { head, tail, .. } = self.queues[place];
        let frame = self.frames[head as usize];
        if head == tail {
            self.queues.remove(place);
        } else {
            self.queues[place].head = frame.next;
        }
        self.leaving = Frame { next: head, ..frame };
    }

    /// Whether the next beat of that frame has come.
    #[inline(always)]
    pub fn has_beat(&self) -> bool {
        self.leaving.cell != self.free_head || self.leaving.last != NO_CELL
    }

    /// Reads that beat into `beat`.
    #[inline(always)]
    pub fn pop(&mut self, beat: &mut Beat<W>) {
        let Frame { cell, last, .. } = self.leaving;
        *beat = Beat::full(self.cells.get(cell));
        self.cells.expect(cell);
        self.leaving.cell = self.after(cell);
        if !self.links.is_empty() {
            self.links[std::mem::replace(&mut self.free_tail, cell) as usize] = cell;
        }
        if cell == last {
            beat.end_after(self.release());
        }
    }

    /// Frees the entry of the frame that has left. Returns the bytes in its last beat.
    #[inline(always)]
    fn release(&mut self) -> u32 {
        let index = std::mem::replace(&mut self.leaving.next, u32::MAX);
        self.frames[index as usize].next = self.free_frame.replace(index).unwrap_or(index);
        self.leaving.tail.into()
    }

    #[inline(always)]
    fn after(&self, cell: u32) -> u32 {
        if self.links.is_empty() { (cell + 1) & POINTERS } else { self.links[cell as usize] }
    }

    fn key(&self, route: Route) -> Route {
        match route {
            _ if self.links.is_empty() => Route::default(),
            Route::Group(_) => Route::Group(None),
            _ => route,
        }
    }

    fn find(&self, route: Route) -> Result<usize, usize> {
        self.queues.binary_search_by_key(&self.key(route), |queue| queue.key)
    }
}
