//! Host interface control (50 in FIG. 3): moves data between memory and the adapter.

mod reader;
mod writer;

pub use reader::{BURST_FRAMES, COMMAND_SLOTS, Command, ReadRequest, Reader, ReaderIn, ReaderOut};
pub use writer::{WriteRequest, Writer, WriterIn, WriterOut};

use crate::{Config, Halves, Width};

/// Host interface control.
pub type HostInterface<W = u64> = Halves<Reader<W>, Writer<W>>;

impl HostInterface {
    /// The module at reset.
    pub fn new(config: &Config) -> Self {
        Self::with_width(config)
    }
}

impl<W: Width> HostInterface<W> {
    /// The same at any width.
    pub fn with_width(config: &Config) -> Self {
        Self(Reader::with_width(config), Writer::with_width(config))
    }
}
