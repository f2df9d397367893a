//! A queue of fixed depth.

use serde::Serialize;

/// How full a queue has ever been.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Mark {
    /// The queue's name within its module.
    pub queue: &'static str,
    /// The most entries that it held.
    pub high_water: usize,
    /// The entries that it can hold.
    pub depth: usize,
}

/// A ring of fixed depth. Its owner checks for room: an overflow is a design fault, and panics.
///
/// The host holds only as many entries as have been in use at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fifo<T> {
    slots: Box<[T]>,
    depth: usize,
    head: usize,
    tail: usize,
    len: usize,
    high_water: usize,
}

impl<T: Copy + Default> Fifo<T> {
    /// An empty queue of `depth` entries.
    pub fn new(depth: usize) -> Self {
        Self { slots: Box::default(), depth, head: 0, tail: 0, len: 0, high_water: 0 }
    }

    /// Entries held.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds nothing.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Entries that still fit.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.depth - self.len
    }

    /// The oldest entry.
    #[inline(always)]
    pub fn front(&self) -> Option<&T> {
        if self.len == 0 { None } else { self.slots.get(self.head) }
    }

    /// The entry that has `index` older ones.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        let place = self.head + index;
        let place = place.checked_sub(self.slots.len()).unwrap_or(place);
        if index < self.len { self.slots.get(place) } else { None }
    }

    /// Appends an entry.
    #[inline(always)]
    pub fn push(&mut self, entry: T) {
        *self.push_in_place() = entry;
    }

    /// Appends an entry that holds anything, for the caller to set.
    #[inline(always)]
    pub(crate) fn push_in_place(&mut self) -> &mut T {
        if self.len == self.high_water {
            self.rise();
        }
        let place = self.tail;
        (self.tail, self.len) = (self.after(place), self.len + 1);
        &mut self.slots[place]
    }

    /// Makes room for one more entry than it has ever held.
    #[cold]
    fn rise(&mut self) {
        assert!(self.room() != 0, "FIFO overflow");
        self.high_water += 1;
        if self.len == self.slots.len() {
            let size = (self.len + self.len / 2 + 1).min(self.depth);
            let mut slots = Vec::with_capacity(size);
            slots.extend(self.slots[self.head..].iter().chain(&self.slots[..self.head]));
            slots.resize(size, T::default());
            (self.slots, self.head, self.tail) = (slots.into(), 0, self.len);
        }
    }

    /// Removes the oldest entry.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let entry = *self.front()?;
        self.head = self.after(self.head);
        self.len -= 1;
        Some(entry)
    }

    /// The bytes of a queue of `depth` entries.
    pub fn ram_bytes(depth: usize) -> u64 {
        (depth * size_of::<T>()) as u64
    }

    /// Its high-water mark, under the name `queue`.
    pub fn mark(&self, queue: &'static str) -> Mark {
        Mark { queue, high_water: self.high_water, depth: self.depth }
    }

    #[inline(always)]
    fn after(&self, index: usize) -> usize {
        if index + 1 == self.slots.len() { 0 } else { index + 1 }
    }
}
