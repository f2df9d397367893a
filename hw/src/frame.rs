//! The frame of FIG. 4, and the descriptor that stands for one inside a node.

use crate::signal::Address;
use crate::{NodeId, Rail, Width, signals};

/// Bytes before the data.
pub const HEADER_BYTES: u32 = 24;
/// Bytes of the frame check sequence.
pub const FCS_BYTES: u32 = 4;
/// The shortest frame, with its FCS.
pub const MIN_BYTES: u32 = 64;
/// Byte times between frames: 12 of gap and 8 of preamble.
pub const GAP_BYTES: u32 = 20;
/// Data bytes of a control frame: the descriptor's `length`, big-endian.
pub const CONTROL_BYTES: u32 = 8;
/// The EtherType that IEEE 802 sets aside for local experiments.
pub const ETHER_TYPE: u16 = 0x88B5;
/// Command: broadcast data that the receiver passes on.
pub const RELAY: u8 = 1;
/// Command: broadcast data that the receiver keeps. Higher commands are control.
pub const KEEP: u8 = 2;

/// With [`Completions::Command`](crate::Completions), the bit of a data frame's tag that says that
/// more frames of its command follow. The adapters set and clear it.
pub const MORE: u8 = 0x10;

/// The lane of a frame's first data byte, on a data path of the width `W`.
pub const fn first_lane<W: Width>() -> u32 {
    HEADER_BYTES % W::BYTES
}

/// The length, with padding and FCS, of a frame with `data` bytes.
pub fn frame_bytes(data: u32) -> u32 {
    (HEADER_BYTES + data + FCS_BYTES).max(MIN_BYTES)
}

/// An Ethernet address, its first byte in bits 7:0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mac(pub u64);

impl Mac {
    /// `02:00:00`, the rail, the node. [`NodeId::ALL`] gives `ff:ff:ff:ff:ff:ff`.
    pub fn of(rail: Rail, node: NodeId) -> Self {
        let [high, low] = node.0.to_be_bytes();
        Self::in_beat(match node {
            NodeId::ALL => u64::MAX,
            _ => u64::from_le_bytes([2, 0, 0, rail.0, high, low, 0, 0]),
        })
    }

    /// The address in the first six bytes of a beat.
    pub fn in_beat(data: u64) -> Self {
        Self(data & 0xffff_ffff_ffff)
    }

    /// Whether the group bit is set.
    pub fn is_group(self) -> bool {
        self.0 & 1 == 1
    }

    /// The node with this address on `rail`, in a cluster of `nodes`.
    pub fn node(self, rail: Rail, nodes: usize) -> Option<NodeId> {
        let node = NodeId(((self.0 >> 32) as u16).swap_bytes());
        (node.index() < nodes && self == Self::of(rail, node)).then_some(node)
    }
}

/// A frame's first 24 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Bytes 0 to 5.
    pub destination: Mac,
    /// Bytes 6 to 11.
    pub source: Mac,
    /// Bytes 12 and 13.
    pub ether_type: u16,
    /// Byte 14: [`RELAY`], [`KEEP`] or control.
    pub command: u8,
    /// Byte 15, for the firmware's use.
    pub tag: u8,
    /// Bytes 16 and 17: how much data follows.
    pub size: u16,
    /// Bytes 18 to 23: where the data belongs in the message.
    pub offset: Address,
}

impl Header {
    /// The header as it crosses a stream of 64 bits.
    pub fn beats(&self) -> [u64; 3] {
        let kind = u32::from(self.ether_type.swap_bytes())
            + (u32::from(self.command) << 16)
            + (u32::from(self.tag) << 24);
        [
            self.destination.0 + (self.source.0 << 48),
            (self.source.0 >> 16) + (u64::from(kind) << 32),
            ((u64::from(self.size) << 48) + self.offset % (1 << 48)).swap_bytes(),
        ]
    }

    /// Reads the first three beats of such a stream.
    pub fn from_beats([first, second, third]: [u64; 3]) -> Self {
        Self {
            destination: Mac::in_beat(first),
            source: Mac::in_beat((first >> 48) + (second << 16)),
            ether_type: ((second >> 32) as u16).swap_bytes(),
            command: (second >> 48) as u8,
            tag: (second >> 56) as u8,
            size: (third as u16).swap_bytes(),
            offset: third.swap_bytes() % (1 << 48),
        }
    }
}

signals! {
    /// A send command on its way out, or a received frame on its way in.
    #[derive(Default)]
    pub struct Descriptor {
        /// The other node: destination or source.
        peer: NodeId,
        /// The frame command.
        command: u8,
        /// The firmware's tag.
        tag: u8,
        /// Where the data lies in the buffer.
        offset: Address = 48,
        /// Bytes of data, or a control frame's argument.
        length: Address = 48,
    }

    /// A descriptor on a port.
    pub struct Offer<'a> {
        /// One is present.
        valid: bool,
        /// The descriptor.
        fields: &'a Descriptor,
    }
}

impl Descriptor {
    /// Whether it is a control frame, which touches no memory.
    pub fn is_control(&self) -> bool {
        self.command > KEEP
    }

    /// Whether it is a data frame for the bytes from `offset` on.
    pub fn is_data_from(&self, offset: u64) -> bool {
        !self.is_control() && self.offset >= offset
    }

    /// Bytes that follow the header or headers on the wire.
    pub fn data_bytes(&self) -> u64 {
        if self.is_control() { CONTROL_BYTES.into() } else { self.length }
    }

    /// The bytes of the message that it names.
    pub fn range(&self) -> std::ops::Range<u64> {
        self.offset..self.offset.saturating_add(self.length)
    }
}

impl<'a> Offer<'a> {
    /// An idle port.
    pub const NONE: Offer<'static> = Offer {
        valid: false,
        fields: &Descriptor { peer: NodeId(0), command: 0, tag: 0, offset: 0, length: 0 },
    };

    /// Offers the descriptor, if there is one.
    #[inline(always)]
    pub fn of(descriptor: Option<&'a Descriptor>) -> Self {
        descriptor.map_or(Offer::NONE, |fields| Self { valid: true, fields })
    }

    /// The same offer, with its descriptor on the wire `net`.
    #[inline(always)]
    pub fn copied_to(self, net: &mut Descriptor) -> Offer<'_> {
        *net = *self.fields;
        Offer { valid: self.valid, fields: net }
    }
}
