//! Network interface control (54 in FIG. 3): the Ethernet MAC.

mod receiver;
mod transmitter;

pub use receiver::{FrameStatus, Receiver, ReceiverIn, ReceiverOut};
pub use transmitter::{LineState, Transmitter, TransmitterIn, TransmitterOut};

use crate::{Config, Halves, Rail};

/// Network interface control.
pub type NetInterface = Halves<Transmitter, Receiver>;

impl NetInterface {
    /// The module at reset, with credits for the whole buffer of its crossbar input.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self(Transmitter::new(config, rail), Receiver::new(config))
    }
}
