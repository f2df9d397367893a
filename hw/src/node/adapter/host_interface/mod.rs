//! Host interface control (50 in FIG. 3): moves data between memory and the adapter.

mod reader;
mod writer;

pub use reader::{BURST_FRAMES, COMMAND_SLOTS, Command, ReadRequest, Reader, ReaderIn, ReaderOut};
pub use writer::{WriteRequest, Writer, WriterIn, WriterOut};

use crate::{Config, Halves};

/// Host interface control.
pub type HostInterface = Halves<Reader, Writer>;

impl HostInterface {
    /// The module at reset.
    pub fn new(config: &Config) -> Self {
        Self(Reader::new(config), Writer::new(config))
    }
}
