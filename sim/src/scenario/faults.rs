//! Faults as users write them: `node3.B@20us`.

use super::Time;
use railcast_hw::link::Flip;
use railcast_hw::{NodeId, Rail};
use std::fmt;
use std::str::FromStr;

/// A part of the cluster that a fault can strike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// `node5`: the node, with all its links.
    Node(NodeId),
    /// `node3.B`: one link.
    Link(NodeId, Rail),
    /// `switch.C`: a crossbar, with all its links.
    Switch(Rail),
}

impl Place {
    /// The node that it names.
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Node(node) | Self::Link(node, _) => Some(node),
            Self::Switch(_) => None,
        }
    }

    /// The rail that it names.
    pub fn rail(self) -> Option<Rail> {
        match self {
            Self::Switch(rail) | Self::Link(_, rail) => Some(rail),
            Self::Node(_) => None,
        }
    }

    /// Whether the link of `node` on `rail` is part of it.
    pub fn covers(self, node: NodeId, rail: Rail) -> bool {
        self.node().is_none_or(|own| own == node) && self.rail().is_none_or(|own| own == rail)
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let node = |text: &str| text.strip_prefix("node")?.parse().ok().map(NodeId);
        match lower.split_once('.') {
            Some(("switch", rail)) => Rail::from_letter(rail).map(Self::Switch),
            Some((name, rail)) => {
                node(name).zip(Rail::from_letter(rail)).map(|(node, rail)| Self::Link(node, rail))
            }
            None => node(&lower).map(Self::Node).or(Rail::from_letter(&lower).map(Self::Switch)),
        }
        .ok_or(format!("`{text}` is no place; write node5, node3.B or switch.C"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Node(node) => write!(f, "{node}"),
            Self::Link(node, rail) => write!(f, "{node}.{rail}"),
            Self::Switch(rail) => write!(f, "switch.{rail}"),
        }
    }
}

/// Something that happens at a place: `PLACE@WHAT`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct At<T> {
    /// Where.
    pub place: Place,
    /// When, how much or which bit.
    pub what: T,
}

/// When a place dies, or when a node starts.
pub type Moment = At<Time>;

impl<T: FromStr<Err: fmt::Display>> FromStr for At<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (place, what) = text
            .split_once('@')
            .ok_or(format!("`{text}` has no `@` after its place, as in node3.B@20us"))?;
        Ok(Self {
            place: place.parse()?,
            what: what.trim().parse().map_err(|cause| format!("after `@` in `{text}`, {cause}"))?,
        })
    }
}

impl<T: fmt::Display> fmt::Display for At<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}@{}", self.place, self.what)
    }
}

/// One bit of one frame that a link carries: `tx:FRAME:BIT` from its node, `rx:FRAME:BIT` to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChosenBit {
    /// Whether the frame is on its way to the node.
    pub received: bool,
    /// The frame and the bit, both from 0.
    pub flip: Flip,
}

impl FromStr for ChosenBit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || match text.to_lowercase().split(':').collect::<Vec<_>>()[..] {
            [way @ ("tx" | "rx"), frame, bit] => Some(Self {
                received: way == "rx",
                flip: Flip { frame: frame.parse().ok()?, bit: bit.parse().ok()? },
            }),
            _ => None,
        };
        parse().ok_or("write tx:FRAME:BIT or rx:FRAME:BIT")
    }
}

impl fmt::Display for ChosenBit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}",
            if self.received { "rx" } else { "tx" },
            self.flip.frame,
            self.flip.bit
        )
    }
}
