//! How the host stores a node's buffer. No module can tell it from a plain array.
//!
//! All nodes end with the same bytes, so those are stored once, as the *image*. A page that holds
//! the image's bytes is shared. One that is untouched holds their complement, so that only delivery
//! can make it right. In between, a page has a bit for each byte that a write has made right. A
//! wrong byte gives the page a private copy, for good.

use crate::primitives::prefetch;
use memmap2::MmapMut;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, OnceLock};

/// Smaller pages would make the table of a large buffer long, and larger ones the open pages.
const PAGE_BYTES: usize = 1 << 14;

/// Entries of the table. Any other is the index of an open page, plus [`OPEN`].
const UNTOUCHED: u32 = 0;
const SHARED: u32 = 1;
const OPEN: u32 = 2;

#[derive(Clone, Debug)]
enum Open {
    /// A bit for each byte that is right, and how many of those words are not full.
    Partial(Box<[u64]>, usize),
    Private(Box<[u8]>),
}

/// The bytes that all buffers should end with.
#[derive(Debug)]
pub struct Image(MmapMut);

impl Image {
    /// So many zeros, for the caller to fill.
    pub fn zeros(bytes: usize) -> std::io::Result<Self> {
        let map = MmapMut::map_anon(bytes)?;
        // Only a hint: without huge pages the run is a little slower.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self(map))
    }
}

impl Deref for Image {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Image {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// One node's buffer.
#[derive(Clone, Debug)]
pub struct Pages {
    image: Arc<Image>,
    table: Vec<u32>,
    open: Vec<Open>,
    /// Entries of `open` whose pages have become shared.
    unused: Vec<u32>,
    /// The buffer in one piece, if it was asked for and is not the image.
    whole: OnceLock<Vec<u8>>,
}

impl Pages {
    /// A buffer that holds `image`.
    pub fn holding(image: Arc<Image>) -> Self {
        Self::new(image, SHARED)
    }

    /// A buffer that holds the complement of `image`, and should end with `image`.
    pub fn lacking(image: Arc<Image>) -> Self {
        Self::new(image, UNTOUCHED)
    }

    fn new(image: Arc<Image>, entry: u32) -> Self {
        let table = vec![entry; image.len().div_ceil(PAGE_BYTES)];
        Self { image, table, open: Vec::new(), unused: Vec::new(), whole: OnceLock::new() }
    }

    /// The host's bytes for a buffer of `bytes` that is being written at so many `places`.
    pub fn ram_bytes(bytes: u64, places: u64) -> u64 {
        let pages = bytes.div_ceil(PAGE_BYTES as u64);
        4 * pages + pages.min(places) * (bytes.min(PAGE_BYTES as u64) / 8 + 64)
    }

    /// All its bytes. Unless they are the image, this takes their size in memory.
    pub fn contents(&self) -> &[u8] {
        if self.table.iter().all(|&entry| entry == SHARED) {
            return &self.image;
        }
        self.whole.get_or_init(|| self.pages().flatten().collect())
    }

    /// The same, a page at a time.
    pub fn pages(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.table.len()).map(|page| self.copy(page))
    }

    /// The runs of bytes that differ from the image.
    pub fn differences(&self) -> Vec<Range<u64>> {
        let mut runs: Vec<Range<u64>> = Vec::new();
        let mut add = |bytes: Range<usize>| match runs.last_mut() {
            Some(run) if run.end == bytes.start as u64 => run.end = bytes.end as u64,
            _ => runs.push(bytes.start as u64..bytes.end as u64),
        };
        for (page, &entry) in self.table.iter().enumerate() {
            match entry {
                SHARED => {}
                UNTOUCHED => add(self.span(page)),
                _ => (self.span(page).zip(self.copy(page)))
                    .filter(|&(place, byte)| self.image[place] != byte)
                    .for_each(|(place, _)| add(place..place + 1)),
            }
        }
        runs
    }

    fn span(&self, page: usize) -> Range<usize> {
        page * PAGE_BYTES..self.image.len().min((page + 1) * PAGE_BYTES)
    }

    fn copy(&self, page: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.span(page).len()];
        self.read(page * PAGE_BYTES, &mut bytes);
        bytes
    }

    /// The image, which never changes.
    #[inline(always)]
    pub(super) fn image(&self) -> &[u8] {
        &self.image
    }

    /// The word after the one at `address` will be needed.
    #[inline(always)]
    pub(super) fn expect<Word>(&self, address: usize) {
        prefetch(self.image.as_ptr().wrapping_add(address).cast::<Word>().wrapping_add(1));
    }

    /// Whether it is sure to hold the image's bytes in the word of `size` at `address`.
    #[inline(always)]
    pub(super) fn holds_image(&self, address: usize, size: usize) -> bool {
        let is_right = |open: u32| match &self.open[(open - OPEN) as usize] {
            Open::Partial(right, _) => {
                right[address % PAGE_BYTES / 64..][..size / 64].iter().all(|&bits| bits == u64::MAX)
            }
            Open::Private(_) => false,
        };
        address + size <= self.image.len()
            && match self.table[address / PAGE_BYTES] {
                SHARED => true,
                UNTOUCHED => false,
                open => is_right(open),
            }
    }

    /// Reads within one page, from a multiple of 64 on. Outside the buffer it gives zeros.
    #[inline(never)]
    pub(super) fn read(&self, address: usize, out: &mut [u8]) {
        let image = self.image.get(address..).unwrap_or_default();
        let (out, outside) = out.split_at_mut(out.len().min(image.len()));
        outside.fill(0);
        out.copy_from_slice(&image[..out.len()]);
        let place = address % PAGE_BYTES;
        match self.table.get(address / PAGE_BYTES).filter(|_| !out.is_empty()) {
            None | Some(&SHARED) => {}
            Some(&UNTOUCHED) => out.iter_mut().for_each(|byte| *byte = !*byte),
            Some(&open) => match &self.open[(open - OPEN) as usize] {
                Open::Private(bytes) => out.copy_from_slice(&bytes[place..][..out.len()]),
                Open::Partial(right, _) => {
                    for (chunk, &right) in out.chunks_mut(64).zip(&right[place / 64..]) {
                        for lanes in runs(!right, chunk.len()) {
                            chunk[lanes].iter_mut().for_each(|byte| *byte = !*byte);
                        }
                    }
                }
            },
        }
    }

    /// Writes those bytes of a word whose bits in `enable` are set. Outside the buffer they are lost.
    #[inline(always)]
    pub(super) fn write(&mut self, address: usize, data: &[u8], enable: &[u64]) {
        if address >= self.image.len() {
            return;
        }
        let is_whole = enable.iter().all(|&bits| bits == u64::MAX)
            && self
                .image
                .get(address..address + data.len())
                .is_some_and(|right| is_equal(right, data));
        if !((is_whole || self.is_right(address, data, enable)) && self.mark(address, enable)) {
            self.write_privately(address, data, enable);
        }
    }

    /// The places in a word that a write is for.
    fn lanes(&self, address: usize, enable: &[u64]) -> impl Iterator<Item = Range<usize>> + use<> {
        let (size, mut bits) = (self.image.len() - address, [0; 8]);
        bits[..enable.len()].copy_from_slice(enable);
        (0..enable.len()).flat_map(move |chunk| {
            let first = 64 * chunk;
            let lanes = runs(bits[chunk], size.saturating_sub(first));
            lanes.map(move |lanes| first + lanes.start..first + lanes.end)
        })
    }

    #[inline(never)]
    fn is_right(&self, address: usize, data: &[u8], enable: &[u64]) -> bool {
        let image = &self.image[address..];
        self.lanes(address, enable).all(|lanes| data[lanes.clone()] == image[lanes])
    }

    /// Notes a write of the image's own bytes, unless its page is private.
    #[inline(always)]
    fn mark(&mut self, address: usize, enable: &[u64]) -> bool {
        let page = address / PAGE_BYTES;
        let open = match self.table[page] {
            SHARED => return true,
            UNTOUCHED => self.begin(page),
            open => open,
        };
        let Open::Partial(right, lacking) = &mut self.open[(open - OPEN) as usize] else {
            return false;
        };
        for (right, &enable) in right[address % PAGE_BYTES / 64..].iter_mut().zip(enable) {
            *lacking -= usize::from(*right != u64::MAX && *right | enable == u64::MAX);
            *right |= enable;
        }
        if *lacking == 0 {
            self.table[page] = SHARED;
            self.unused.push(open);
        }
        self.whole.take();
        true
    }

    /// Opens an untouched page. What lies past the buffer's end counts as right.
    #[cold]
    fn begin(&mut self, page: usize) -> u32 {
        let size = self.span(page).len();
        let mut right = vec![0; size.div_ceil(64)];
        right[(size - 1) / 64] = u64::MAX << 1 << ((size - 1) % 64);
        self.put(page, Open::Partial(right.into(), size.div_ceil(64)))
    }

    fn put(&mut self, page: usize, contents: Open) -> u32 {
        let own = Some(self.table[page]).filter(|&entry| entry >= OPEN);
        let entry = own.or_else(|| self.unused.pop()).unwrap_or(self.open.len() as u32 + OPEN);
        match self.open.get_mut((entry - OPEN) as usize) {
            Some(old) => *old = contents,
            None => self.open.push(contents),
        }
        self.table[page] = entry;
        entry
    }

    #[cold]
    fn write_privately(&mut self, address: usize, data: &[u8], enable: &[u64]) {
        let page = address / PAGE_BYTES;
        let open = self.table[page].checked_sub(OPEN).map(|index| &mut self.open[index as usize]);
        let mut bytes = match open {
            Some(Open::Private(bytes)) => std::mem::take(bytes),
            _ => self.copy(page).into(),
        };
        for lanes in self.lanes(address, enable) {
            bytes[address % PAGE_BYTES..][lanes.clone()].copy_from_slice(&data[lanes]);
        }
        self.put(page, Open::Private(bytes));
        self.whole.take();
    }
}

/// A short word is compared in line, which is quicker than a call.
#[inline(always)]
fn is_equal(one: &[u8], other: &[u8]) -> bool {
    if other.len() > 64 {
        return one == other;
    }
    one.iter().zip(other).fold(0, |differences, (one, other)| differences | one ^ other) == 0
}

/// The runs of set bits among the lowest `count`.
fn runs(bits: u64, count: usize) -> impl Iterator<Item = Range<usize>> {
    let mut bits = bits & !u64::MAX.unbounded_shl(count.min(64) as u32);
    std::iter::from_fn(move || {
        let first = (bits != 0).then(|| bits.trailing_zeros())?;
        let end = first + (bits >> first).trailing_ones();
        bits &= u64::MAX.unbounded_shl(end);
        Some(first as usize..end as usize)
    })
}
