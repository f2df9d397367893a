//! Names for places and times.

use serde::Serialize;
use std::fmt;

/// A count of clock cycles, or the number of one. The firmware starts in cycle 0.
pub type Cycle = u64;

/// A deadline that never comes.
pub const NEVER: Cycle = Cycle::MAX;

/// The most nodes in a cluster.
pub const MAX_NODES: usize = 16_384;

/// The most rails in a cluster.
pub const MAX_RAILS: usize = 8;

/// A node's number. Displays as `node7`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct NodeId(pub u16);

impl NodeId {
    /// As a destination, the group address: the crossbars copy the frame to every other node.
    pub const ALL: Self = Self(u16::MAX);

    /// The number, for indexing.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == Self::ALL { f.write_str("all") } else { write!(f, "node{}", self.0) }
    }
}

/// One adapter of each node, and the crossbars that join them. Rail 0 displays as `A`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rail(pub u8);

impl Rail {
    /// The first `count` rails.
    pub fn first(count: usize) -> impl Iterator<Item = Self> + Clone {
        (0..count as u8).map(Self)
    }

    /// The rail that a letter names, in either case.
    pub fn from_letter(text: &str) -> Option<Self> {
        Self::first(MAX_RAILS).find(|rail| text.eq_ignore_ascii_case(&rail.to_string()))
    }

    /// The number, for indexing.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// This rail's bit in a vector with one bit per rail.
    pub const fn bit(self) -> u8 {
        1 << self.0
    }

    /// The letter as it stands in signal names.
    pub const fn lowercase(self) -> char {
        (b'a' + self.0) as char
    }
}

impl fmt::Display for Rail {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.lowercase().to_ascii_uppercase())
    }
}

impl Serialize for Rail {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
