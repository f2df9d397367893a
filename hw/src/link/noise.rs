//! Bit errors on one direction of a link.

use crate::primitives::Stream;
use crate::{Beat, Width};
use rand::RngExt;

/// One chosen bit of one chosen frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flip {
    /// The frame's number on this direction of the link, from 0.
    pub frame: u64,
    /// Eight times the byte's number in the frame, plus the bit's in the byte.
    pub bit: u32,
}

/// Flips each bit with a fixed probability, and the chosen bits for certain.
#[derive(Clone, Debug)]
pub struct Noise {
    rate: f64,
    stream: Stream,
    /// Bits that pass unharmed before the next random error.
    clean: u64,
    chosen: Vec<Flip>,
    frame: u64,
    beat: u32,
}

impl Noise {
    /// Noise with a bit error `rate` from 0 to 1.
    pub fn new(rate: f64, stream: Stream, chosen: Vec<Flip>) -> Self {
        let mut noise = Self { rate, stream, clean: u64::MAX, chosen, frame: 0, beat: 0 };
        if rate > 0.0 {
            noise.clean = noise.draw();
        }
        noise
    }

    /// The chosen bits that have not come by.
    pub fn unstruck(&self) -> &[Flip] {
        &self.chosen
    }

    /// Inverts the bits of `beat` that are struck.
    #[inline(always)]
    pub(super) fn strike<W: Width>(&mut self, beat: &mut Beat<W>) {
        let (bits, lanes) = (8 * beat.size(), 8 * W::BYTES);
        let mut invert = |bit: u32| {
            let index = bit as usize / 64;
            beat.data.set_part(index, beat.data.part(index) ^ 1 << (bit % 64));
        };
        while self.clean < bits.into() {
            invert(self.clean as u32);
            self.clean = self.draw().saturating_add(self.clean + 1);
        }
        self.clean -= u64::from(bits);
        let is_here = |flip: &mut Flip| {
            (flip.frame, flip.bit / lanes) == (self.frame, self.beat) && flip.bit % lanes < bits
        };
        self.chosen.extract_if(.., is_here).for_each(|flip| invert(flip.bit % lanes));
        (self.frame, self.beat) =
            if beat.last() { (self.frame + 1, 0) } else { (self.frame, self.beat + 1) };
    }

    /// A geometric variate, so that the cost follows the errors and not the bits.
    fn draw(&mut self) -> u64 {
        ((-self.stream.random::<f64>()).ln_1p() / (-self.rate).ln_1p()) as u64
    }
}
