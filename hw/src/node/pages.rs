//! How the host stores a node's buffer. No module can tell it from a plain array.
//!
//! All nodes end with the same bytes, so those are stored once, as the *image*. Each write is
//! compared with it. A buffer keeps only the ranges in which it shares the image's bytes. Where it
//! is untouched it holds their complement, so that only delivery can make it right. A wrong byte
//! gives its page a private copy, for good.

use crate::MAX_RAILS;
use crate::primitives::prefetch;
use memmap2::MmapMut;
use rangemap::RangeSet;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, OnceLock};

const PAGE_BYTES: usize = 4096;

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
    /// Outside the private pages, these bytes are the image's, and so are those in `writing`.
    shared: RangeSet<usize>,
    /// Each port mostly goes on where it was. These are the bytes that it has written since its
    /// last jump, and a range around its last read that is known to be the image's.
    writing: [Range<usize>; MAX_RAILS],
    reading: [Range<usize>; MAX_RAILS],
    /// By their first byte.
    private: BTreeMap<usize, Vec<u8>>,
    /// The buffer in one piece, if it was asked for and is not the image.
    whole: OnceLock<Vec<u8>>,
}

impl Pages {
    /// A buffer that holds `image`.
    pub fn holding(image: Arc<Image>) -> Self {
        let mut pages = Self::lacking(image);
        pages.writing[0] = 0..pages.image.len();
        pages
    }

    /// A buffer that holds the complement of `image`, and should end with `image`.
    pub fn lacking(image: Arc<Image>) -> Self {
        let (shared, writing, reading, private, whole) = Default::default();
        Self { image, shared, writing, reading, private, whole }
    }

    /// All its bytes. Unless they are the image, this takes their size in memory.
    pub fn contents(&self) -> &[u8] {
        if self.private.is_empty() && self.untouched(0..self.image.len()).is_empty() {
            return &self.image;
        }
        self.whole.get_or_init(|| self.pages().flatten().collect())
    }

    /// The same, a page at a time.
    pub fn pages(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.image.len()).step_by(PAGE_BYTES).map(|page| self.copy(page))
    }

    /// The runs of bytes that differ from the image.
    pub fn differences(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let mut runs = self.untouched(0..self.image.len());
        for (&page, bytes) in &self.private {
            runs.remove(page..page + PAGE_BYTES);
            let mut wrong =
                (page..).zip(bytes).filter(|&(place, byte)| self.image[place] != *byte).peekable();
            while let Some((start, _)) = wrong.next() {
                let more =
                    (start + 1..).take_while(|&next| wrong.next_if(|own| own.0 == next).is_some());
                runs.insert(start..start + 1 + more.count());
            }
        }
        runs.into_iter().map(|run| run.start as u64..run.end as u64)
    }

    /// Those of `bytes` that it does not share, if no page were private.
    fn untouched(&self, bytes: Range<usize>) -> RangeSet<usize> {
        let mut gaps: RangeSet<_> = self.shared.gaps(&bytes).collect();
        self.writing
            .iter()
            .filter(|run| overlap(run, &bytes))
            .for_each(|run| gaps.remove(run.clone()));
        gaps
    }

    fn copy(&self, page: usize) -> Vec<u8> {
        let mut bytes = vec![0; PAGE_BYTES.min(self.image.len() - page)];
        self.read(page, &mut bytes);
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

    /// Whether the `word` that `port` reads is sure to hold the image's bytes.
    #[inline(always)]
    pub(super) fn shares(&mut self, port: usize, word: Range<usize>) -> bool {
        let covers = |known: &Range<usize>| known.start <= word.start && word.end <= known.end;
        covers(&self.reading[port]) || covers(self.look_up(port, word.clone()))
    }

    #[inline(never)]
    fn look_up(&mut self, port: usize, word: Range<usize>) -> &Range<usize> {
        for run in self.writing.iter_mut().filter(|run| overlap(run, &word)) {
            self.shared.insert(std::mem::replace(run, run.end..run.end));
        }
        let known = self.shared.get(&word.start).filter(|_| self.private.is_empty());
        self.reading[port] = known.cloned().unwrap_or_default();
        &self.reading[port]
    }

    /// Reads within one page. Outside the buffer it gives zeros.
    #[inline(never)]
    pub(super) fn read(&self, address: usize, out: &mut [u8]) {
        let image = self.image.get(address..).unwrap_or_default();
        let (out, outside) = out.split_at_mut(out.len().min(image.len()));
        outside.fill(0);
        if out.is_empty() {
            return;
        }
        if let Some(bytes) = self.private.get(&(address - address % PAGE_BYTES)) {
            return out.copy_from_slice(&bytes[address % PAGE_BYTES..][..out.len()]);
        }
        out.copy_from_slice(&image[..out.len()]);
        for gap in self.shared.gaps(&(address..address + out.len())) {
            let lanes = &mut out[gap.start - address..gap.end - address];
            lanes.iter_mut().for_each(|byte| *byte = !*byte);
        }
        let word = address..address + out.len();
        for run in self.writing.iter().filter(|run| overlap(run, &word)) {
            let lanes = run.start.max(address) - address..run.end.min(word.end) - address;
            out[lanes.clone()].copy_from_slice(&image[lanes]);
        }
    }

    /// `port` writes those bytes of a word whose bits in `enable` are set. Outside the buffer they
    /// are lost.
    #[inline(always)]
    pub(super) fn write(&mut self, port: usize, address: usize, data: &[u8], enable: &[u64]) {
        let end = address + data.len();
        if self.writing[port].end == address
            && enable.iter().all(|&bits| bits == u64::MAX)
            && self.image.get(address..end).is_some_and(|right| is_equal(right, data))
            && self.private.is_empty()
            && self.whole.get().is_none()
        {
            self.writing[port].end = end;
        } else {
            self.write_any(port, address, data, enable);
        }
    }

    #[inline(never)]
    fn write_any(&mut self, port: usize, address: usize, data: &[u8], enable: &[u64]) {
        self.whole.take();
        let (page, size) =
            (address - address % PAGE_BYTES, self.image.len().saturating_sub(address));
        for (first, &bits) in (0..).step_by(64).zip(enable) {
            for lanes in runs(bits, size.saturating_sub(first)) {
                let bytes = address + first + lanes.start..address + first + lanes.end;
                let data = &data[first..][lanes];
                if self.image[bytes.clone()] != *data && !self.private.contains_key(&page) {
                    self.private.insert(page, self.copy(page));
                    self.reading = Default::default();
                }
                if let Some(private) = self.private.get_mut(&page) {
                    private[bytes.start - page..bytes.end - page].copy_from_slice(data);
                } else if self.writing[port].end == bytes.start {
                    self.writing[port].end = bytes.end;
                } else {
                    let run = std::mem::replace(&mut self.writing[port], bytes);
                    self.shared.extend(Some(run).filter(|run| !run.is_empty()));
                }
            }
        }
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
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
