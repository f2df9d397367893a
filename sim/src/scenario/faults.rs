//! Faults as users write them: `node3.B@20us`.

use super::Time;
use crate::cluster::Cable;
use railcast_hw::link::{End, Flip};
use railcast_hw::{Fabric, NodeId, Rail, Uplink};
use std::fmt;
use std::str::FromStr;

/// A part of the cluster that a fault can strike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// `node5`: the node, with all its links.
    Node(NodeId),
    /// `node3.B`: one link.
    Link(NodeId, Rail),
    /// `switch.C`: all crossbars of a rail, with all their links.
    Switch(Rail),
    /// `leaf3.B`: a leaf, with all its links.
    Leaf(u16, Rail),
    /// `spine0.B`: a spine, with all its links.
    Spine(u16, Rail),
    /// `leaf3-spine0.B`: the link between the two.
    Uplink(Uplink),
}

impl Place {
    /// The node that it names.
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Node(node) | Self::Link(node, _) => Some(node),
            _ => None,
        }
    }

    /// The rail that it names.
    pub fn rail(self) -> Option<Rail> {
        match self {
            Self::Switch(rail)
            | Self::Link(_, rail)
            | Self::Leaf(_, rail)
            | Self::Spine(_, rail) => Some(rail),
            Self::Uplink(uplink) => Some(uplink.rail),
            Self::Node(_) => None,
        }
    }

    /// Its scope in waves, without `cluster.`, where that is not how it displays.
    pub(crate) fn scope(self) -> Option<String> {
        let rail = self.rail()?.lowercase();
        match self {
            Self::Link(node, _) => Some(format!("{node}.adapter_{rail}")),
            Self::Leaf(leaf, _) => Some(format!("leaf{leaf}_{rail}")),
            Self::Spine(spine, _) => Some(format!("spine{spine}_{rail}")),
            _ => None,
        }
    }

    /// Whether the link of `node` on `rail` is part of it, where each rail has one crossbar.
    pub fn covers(self, node: NodeId, rail: Rail) -> bool {
        self.holds(&Fabric::flat(node.index() + 1), Cable::Node(node, rail))
    }

    /// Whether a link of `fabric` is part of it.
    pub(crate) fn holds(self, fabric: &Fabric, cable: Cable) -> bool {
        match cable {
            Cable::Node(node, rail) => {
                let leaf = Self::Leaf(fabric.leaf_of(node) as u16, rail);
                [Self::Node(node), Self::Link(node, rail), leaf, Self::Switch(rail)].contains(&self)
            }
            Cable::Uplink(uplink @ Uplink { rail, spine, leaf }) => [
                Self::Leaf(leaf, rail),
                Self::Uplink(uplink),
                Self::Spine(spine, rail),
                Self::Switch(rail),
            ]
            .contains(&self),
        }
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let number = |kind: &str, name: &str| name.strip_prefix(kind)?.parse::<u16>().ok();
        let on = |name: &str, rail: Rail| {
            if let Some((leaf, spine)) = name.split_once('-') {
                let (leaf, spine) = (number("leaf", leaf)?, number("spine", spine)?);
                return Some(Self::Uplink(Uplink { rail, spine, leaf }));
            }
            (number("node", name).map(|node| Self::Link(NodeId(node), rail)))
                .or(number("leaf", name).map(|leaf| Self::Leaf(leaf, rail)))
                .or(number("spine", name).map(|spine| Self::Spine(spine, rail)))
                .or((name == "switch").then_some(Self::Switch(rail)))
        };
        match lower.split_once('.') {
            Some((name, rail)) => Rail::from_letter(rail).and_then(|rail| on(name, rail)),
            None => (number("node", &lower).map(|node| Self::Node(NodeId(node))))
                .or(Rail::from_letter(&lower).map(Self::Switch)),
        }
        .ok_or(format!(
            "`{text}` is no place; write node5, node3.B, switch.C, leaf3.B, spine0.B or leaf3-spine0.B"
        ))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Node(node) => write!(f, "{node}"),
            Self::Link(node, rail) => write!(f, "{node}.{rail}"),
            Self::Switch(rail) => write!(f, "switch.{rail}"),
            Self::Leaf(leaf, rail) => write!(f, "leaf{leaf}.{rail}"),
            Self::Spine(spine, rail) => write!(f, "spine{spine}.{rail}"),
            Self::Uplink(uplink) => uplink.fmt(f),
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
/// On an uplink the leaf stands for the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChosenBit {
    /// Whether the frame is on its way to the node.
    pub received: bool,
    /// The frame and the bit, both from 0.
    pub flip: Flip,
}

impl At<ChosenBit> {
    /// Its link and the end that sends the frame, unless its place is no link.
    pub(crate) fn sender(&self) -> Option<(Cable, End)> {
        let (cable, is_from_leaf) = match self.place {
            Place::Link(node, rail) => (Cable::Node(node, rail), self.what.received),
            Place::Uplink(uplink) => (Cable::Uplink(uplink), !self.what.received),
            _ => return None,
        };
        Some((cable, if is_from_leaf { End::Switch } else { End::Node }))
    }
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
