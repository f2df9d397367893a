//! Network interface control (54 in FIG. 3): the Ethernet MAC.

mod receiver;
mod transmitter;

pub use receiver::{FrameStatus, Receiver, ReceiverIn, ReceiverOut};
pub use transmitter::{LineState, Transmitter, TransmitterIn, TransmitterOut};

use crate::{Config, Halves, Rail, Width};

/// Network interface control.
pub type NetInterface<W = u64> = Halves<Transmitter<W>, Receiver<W>>;

impl NetInterface {
    /// The module at reset, with credits for the whole buffer of its crossbar input.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self::with_width(config, rail)
    }
}

impl<W: Width> NetInterface<W> {
    /// The same at any width.
    pub fn with_width(config: &Config, rail: Rail) -> Self {
        Self(Transmitter::with_width(config, rail), Receiver::with_width(config))
    }
}
