//! Ethernet's CRC-32, a beat at a time.

/// Beats that are folded into the register at once. The host is ten times as quick with a run.
const RUN: usize = 64;

/// The running CRC of one frame.
#[derive(Clone, Debug)]
pub struct Crc32 {
    /// The FCS of the bytes before `run`.
    fcs: u32,
    beats: u32,
    run: Box<[[u8; 8]; RUN]>,
}

impl Default for Crc32 {
    fn default() -> Self {
        Self { fcs: 0, beats: 0, run: Box::new([[0; 8]; RUN]) }
    }
}

impl Crc32 {
    /// The bytes that it keeps beside itself.
    pub const RAM_BYTES: u64 = 8 * RUN as u64;

    /// The FCS of any bytes that end in their own FCS.
    pub const RESIDUE: u32 = 0x2144_DF1C;

    /// Starts a frame.
    #[inline]
    pub fn reset(&mut self) {
        (self.fcs, self.beats) = (0, 0);
    }

    /// The full beats of this frame so far.
    #[inline(always)]
    pub fn beats(&self) -> u32 {
        self.beats
    }

    /// Takes eight more bytes.
    #[inline(always)]
    pub fn beat(&mut self, data: u64) {
        self.run[self.beats as usize % RUN] = data.to_le_bytes();
        self.beats = self.beats.wrapping_add(1);
        if (self.beats as usize).is_multiple_of(RUN) {
            self.fcs = fold(self.fcs, self.run.as_flattened());
        }
    }

    /// The FCS of a frame that ends with the first `count` bytes of `data`. Its first byte is in
    /// bits 7:0.
    #[inline]
    pub fn fcs(&mut self, data: u64, count: u32) -> u32 {
        let beats = self.beats as usize % RUN;
        self.run[beats] = data.to_le_bytes();
        fold(self.fcs, &self.run.as_flattened()[..8 * beats + count as usize])
    }
}

#[cold]
fn fold(fcs: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(fcs);
    hasher.update(bytes);
    hasher.finalize()
}
