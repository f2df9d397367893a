//! A crossbar input's buffer: cells of one beat, and the queues of frames that lie in them.

use super::Route;
use crate::{Beat, Cycle, Queues, SwitchConfig};

/// In place of the cell of a beat that has not come.
const NO_CELL: u32 = u32::MAX;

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
    /// The frame that is being read. Its `next` is its own entry.
    leaving: Frame,
    /// Sorted by key.
    queues: Vec<Queue>,
}

impl Buffer {
    pub fn new(config: &SwitchConfig) -> Self {
        let (cells, links) = Self::cells(config);
        Self {
            cells: vec![0; cells as usize].into(),
            links: (1..=links).collect(),
            free_head: 0,
            free_tail: config.buffer,
            frames: Vec::with_capacity(Self::frames(config)),
            free_frame: None,
            arriving: None,
            leaving: Frame { next: u32::MAX, ..Frame::default() },
            queues: Vec::with_capacity(Self::queues(config)),
        }
    }

    /// Its cells, and its links. A spare cell keeps the free list from running empty.
    fn cells(config: &SwitchConfig) -> (u32, u32) {
        match config.queues {
            Queues::Fifo => (config.buffer.next_power_of_two(), 0),
            Queues::Voq => (config.buffer + 1, config.buffer + 1),
        }
    }

    /// The most frames that it holds: shortest ones, and one half in, one half out.
    fn frames(config: &SwitchConfig) -> usize {
        config.buffer as usize / 8 + 2
    }

    /// The most queues that hold a frame.
    pub fn queues(config: &SwitchConfig) -> usize {
        if config.queues == Queues::Voq { Self::frames(config) } else { 1 }
    }

    pub fn ram_bytes(config: &SwitchConfig) -> u64 {
        let (cells, links) = Self::cells(config);
        let lists =
            Self::frames(config) * size_of::<Frame>() + Self::queues(config) * size_of::<Queue>();
        (cells as usize * size_of::<u64>() + links as usize * size_of::<u32>() + lists) as u64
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

    /// Stores a beat of the open frame.
    #[inline(always)]
    pub fn push(&mut self, beat: Beat) {
        let cell = self.free_head;
        self.cells[cell as usize] = beat.data();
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

    /// Reads that beat.
    #[inline(always)]
    pub fn pop(&mut self) -> Beat {
        let Frame { cell, last, .. } = self.leaving;
        let data = self.cells[cell as usize];
        self.leaving.cell = self.after(cell);
        if !self.links.is_empty() {
            self.links[std::mem::replace(&mut self.free_tail, cell) as usize] = cell;
        }
        if cell == last { Beat::tail(data, self.release()) } else { Beat::full(data) }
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
        if self.links.is_empty() {
            (cell + 1) & (self.cells.len() as u32 - 1)
        } else {
            self.links[cell as usize]
        }
    }

    fn key(&self, route: Route) -> Route {
        if self.links.is_empty() { Route::default() } else { route }
    }

    fn find(&self, route: Route) -> Result<usize, usize> {
        self.queues.binary_search_by_key(&self.key(route), |queue| queue.key)
    }
}
