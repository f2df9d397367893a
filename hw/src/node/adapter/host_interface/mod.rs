//! Host interface control (50 in FIG. 3): moves data between memory and the adapter.

mod reader;
mod writer;

pub use reader::{BURST_FRAMES, COMMAND_SLOTS, Command, ReadRequest, Reader, ReaderIn, ReaderOut};
pub use writer::{WriteRequest, Writer, WriterIn, WriterOut};

use crate::signal::Signals;
use crate::{Config, Cycle, Module};

/// Two halves that share nothing, so each can sleep alone.
#[derive(Clone, Debug)]
pub struct HostInterface {
    pub(super) reader: Reader,
    pub(super) writer: Writer,
}

impl HostInterface {
    /// The module at reset.
    pub fn new(config: &Config) -> Self {
        Self { reader: Reader::new(config), writer: Writer::new(config) }
    }
}

impl Module for HostInterface {
    type In<'a> = (ReaderIn<'a>, WriterIn<'a>);
    type Out<'a> = (ReaderOut<'a>, WriterOut<'a>);

    fn outputs(&self) -> Self::Out<'_> {
        (self.reader.outputs(), self.writer.outputs())
    }

    fn clock(&mut self, now: Cycle, (reader, writer): Self::In<'_>) {
        self.reader.clock(now, reader);
        self.writer.clock(now, writer);
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.reader.wake_at().or(self.writer.wake_at())
    }

    fn registers(&self) -> impl Signals {
        (self.reader.registers(), self.writer.registers())
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        [self.reader.parameters(), self.writer.parameters()].concat()
    }
}
