//! Network interface control (54 in FIG. 3): the Ethernet MAC.

mod receiver;
mod transmitter;

pub use receiver::{FrameStatus, Receiver, ReceiverIn, ReceiverOut};
pub use transmitter::{LineState, Transmitter, TransmitterIn, TransmitterOut};

use crate::signal::Signals;
use crate::{Config, Cycle, Module, Rail};

/// Two halves that share nothing, so each can sleep alone.
#[derive(Clone, Debug)]
pub struct NetInterface {
    pub(super) transmitter: Transmitter,
    pub(super) receiver: Receiver,
}

impl NetInterface {
    /// The module at reset, with credits for the whole buffer of its crossbar input.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self { transmitter: Transmitter::new(config, rail), receiver: Receiver::new(config) }
    }
}

impl Module for NetInterface {
    type In<'a> = (TransmitterIn, ReceiverIn);
    type Out<'a> = (TransmitterOut, ReceiverOut);

    #[inline(always)]
    fn outputs(&self) -> Self::Out<'_> {
        (self.transmitter.outputs(), self.receiver.outputs())
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, (transmitter, receiver): Self::In<'_>) {
        self.transmitter.clock(now, transmitter);
        self.receiver.clock(now, receiver);
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.transmitter.wake_at().or(self.receiver.wake_at())
    }

    fn registers(&self) -> impl Signals {
        self.transmitter.registers()
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        [self.transmitter.parameters(), self.receiver.parameters()].concat()
    }
}
