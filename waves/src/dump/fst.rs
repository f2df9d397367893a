//! FST, through `fst-writer`.

use super::{Item, Writer, hierarchy, push_binary, qualifiers};
use crate::Variable;
use crate::text::{self, NAME_CHARS, has_names};
use fst_writer::{
    FstBodyWriter, FstFileType, FstHeaderWriter, FstInfo, FstScopeType, FstSignalId, FstSignalType,
    FstVarDirection, FstVarType, FstWriteError,
};
use railcast_hw::signal::Format;
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};

/// Where the header holds the version.
pub(super) const VERSION_AT: usize = 74;
/// The type of the block that lists when dumping was turned off and on.
pub(crate) const BLACKOUT_BLOCK: u8 = 2;
/// The type of a block that readers pass over. The last one holds our comments, a line each, since
/// the writer cannot put them in the hierarchy.
pub(crate) const SKIP_BLOCK: u8 = 255;

pub(super) struct Fst {
    body: FstBodyWriter<BufWriter<File>>,
    /// A second handle, to read the size from.
    file: File,
    written: u64,
    /// The writer never flushes by itself. It does when it holds this many bytes.
    block: usize,
    /// What it still counts after a flush.
    scratch: usize,
    signals: Vec<(FstSignalId, u32, Format)>,
    bits: Vec<u8>,
    comments: String,
    picoseconds: u64,
}

fn io_error(error: FstWriteError) -> io::Error {
    match error {
        FstWriteError::Io(error) => error,
        other => io::Error::other(other),
    }
}

/// Writes a block: its type, a length that counts itself, and `content`.
fn write_block(file: &mut impl Write, block: u8, content: &[u8]) -> io::Result<()> {
    file.write_all(&[&[block][..], &(content.len() as u64 + 8).to_be_bytes(), content].concat())
}

impl Fst {
    pub fn new(file: File, version: String, variables: &[Variable], cap: u64) -> io::Result<Self> {
        let info = FstInfo {
            start_time: 0,
            timescale_exponent: -12,
            version,
            date: String::new(),
            file_type: FstFileType::Verilog,
        };
        let mut header =
            FstHeaderWriter::new(BufWriter::new(file.try_clone()?), &info).map_err(io_error)?;
        let mut signals = Vec::new();
        for item in hierarchy(variables) {
            match item {
                Item::Scope(name) => header.scope(name, "", FstScopeType::Module),
                Item::Up => header.up_scope(),
                Item::Variable(Variable { signal, .. }) => {
                    let width =
                        if has_names(signal.format) { 8 * NAME_CHARS as u32 } else { signal.width };
                    let name = if width > 1 {
                        format!("{} [{}:0]", signal.name, width - 1)
                    } else {
                        signal.name.clone()
                    };
                    let id = header.var(
                        name,
                        FstSignalType::bit_vec(width),
                        FstVarType::Wire,
                        FstVarDirection::Implicit,
                        None,
                    );
                    id.map(|id| signals.push((id, width, signal.format)))
                }
            }
            .map_err(io_error)?;
        }
        let block = (cap / 8).clamp(1 << 20, 16 << 20) as usize;
        Ok(Self {
            body: header.finish().map_err(io_error)?,
            file,
            written: 0,
            block,
            scratch: 0,
            signals,
            bits: Vec::new(),
            comments: qualifiers::comments(variables).join("\n"),
            picoseconds: 0,
        })
    }
}

impl Writer for Fst {
    fn time(&mut self, picoseconds: u64) -> io::Result<()> {
        if self.body.size() > self.scratch + self.block {
            self.body.flush().map_err(io_error)?;
            (self.written, self.scratch) = (self.file.metadata()?.len(), self.body.size());
        }
        self.picoseconds = picoseconds;
        self.body.time_change(picoseconds).map_err(io_error)
    }

    fn change(&mut self, variable: usize, value: &[u64]) {
        let (id, width, format) = self.signals[variable];
        self.bits.clear();
        if let Some(name) = text::name_of(format, value[0]) {
            let padded = format!("{name:NAME_CHARS$.NAME_CHARS$}");
            padded.bytes().for_each(|byte| push_binary(&mut self.bits, byte.into(), 8));
        } else {
            for (index, &word) in value.iter().enumerate().rev() {
                push_binary(&mut self.bits, word, (width - 64 * index as u32).min(64));
            }
        }
        self.body
            .signal_change(id, &self.bits)
            .expect("a declared signal takes its own width in binary");
    }

    fn bytes(&mut self) -> u64 {
        self.written + (self.body.size().saturating_sub(self.scratch) + self.comments.len()) as u64
    }

    fn finish(self: Box<Self>, capped: bool) -> io::Result<()> {
        let mut file = self.body.finish().map_err(io_error)?;
        file.seek(SeekFrom::End(0))?;
        if capped {
            // One entry, which turns dumping off, and its time.
            let mut content = vec![1, 0];
            leb128::write::unsigned(&mut content, self.picoseconds)?;
            write_block(&mut file, BLACKOUT_BLOCK, &content)?;
        }
        write_block(&mut file, SKIP_BLOCK, self.comments.as_bytes())?;
        file.flush()
    }
}
