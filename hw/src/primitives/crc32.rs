//! Ethernet's CRC-32, a beat at a time.

use crc::{CRC_32_ISO_HDLC, Crc, Table};

/// `Crc::update` costs four times as much per beat as slicing over the crate's tables.
static TABLES: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISO_HDLC);

/// The running CRC register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crc32(u32);

impl Crc32 {
    /// The register before a frame's first byte.
    pub const INITIAL: Self = Self(u32::MAX);

    /// The register after eight more bytes.
    #[inline(always)]
    pub fn beat(self, data: u64) -> Self {
        let bytes = (data ^ u64::from(self.0)).to_le_bytes();
        // The upper lanes come first: they do not wait for the register's last value.
        let term = |lane: usize| TABLES.table()[7 - lane][usize::from(bytes[lane])];
        Self((0..8).rev().fold(0, |crc, lane| crc ^ term(lane)))
    }

    /// The register after the first `count` bytes of `data`.
    pub fn bytes(self, data: u64, count: u32) -> Self {
        let step =
            |crc: u32, &byte: &u8| TABLES.table()[0][usize::from(crc as u8 ^ byte)] ^ crc >> 8;
        Self(data.to_le_bytes()[..count as usize].iter().fold(self.0, step))
    }

    /// The FCS to send after the bytes so far, its first byte in bits 7:0.
    pub fn fcs(self) -> u32 {
        !self.0
    }

    /// Whether the bytes so far end in their own FCS.
    pub fn is_residue(self) -> bool {
        self.0 == 0xDEBB_20E3
    }
}
