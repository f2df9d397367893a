//! VCD. The `vcd` crate writes the header; value lines go by table, which is fifty times as fast.

use super::{Item, Writer, hierarchy, push_binary, qualifiers};
use crate::Variable;
use crate::owned::Seal;
use crate::text::{self, has_names};
use railcast_hw::signal::Format;
use std::fs::File;
use std::io::{self, Write};
use vcd::{ReferenceIndex, SimulationCommand, TimescaleUnit, VarType};

pub(super) const SEAL: Seal = Seal("$comment ", " $end");

const CHUNK: usize = 1 << 18;

struct Line {
    /// The id and the newline, padded so that it can be copied in one move.
    ending: [u8; 8],
    ending_len: usize,
    width: u32,
    format: Format,
}

pub(super) struct Vcd {
    file: File,
    text: vcd::Writer<Vec<u8>>,
    written: u64,
    checksum: crc32fast::Hasher,
    lines: Vec<Line>,
}

impl Vcd {
    pub fn new(file: File, version: &str, variables: &[Variable]) -> io::Result<Self> {
        let mut text = vcd::Writer::new(Vec::with_capacity(2 * CHUNK));
        text.version(version)?;
        text.timescale(1, TimescaleUnit::PS)?;
        qualifiers::comments(variables).iter().try_for_each(|comment| text.comment(comment))?;
        let mut lines = Vec::new();
        for item in hierarchy(variables) {
            match item {
                Item::Scope(name) => text.add_module(name)?,
                Item::Up => text.upscope()?,
                Item::Variable(Variable { signal, .. }) => {
                    let id = if has_names(signal.format) {
                        text.add_var(VarType::String, 1, &signal.name, None)?
                    } else {
                        let bits = (signal.width > 1)
                            .then(|| ReferenceIndex::Range(signal.width as i32 - 1, 0));
                        text.add_var(VarType::Wire, signal.width, &signal.name, bits)?
                    };
                    let (id, mut ending) = (format!("{id}\n"), [0; 8]);
                    ending[..id.len()].copy_from_slice(id.as_bytes());
                    lines.push(Line {
                        ending,
                        ending_len: id.len(),
                        width: signal.width,
                        format: signal.format,
                    });
                }
            }
        }
        text.enddefinitions()?;
        Ok(Self { file, text, written: 0, checksum: crc32fast::Hasher::new(), lines })
    }

    fn flush(&mut self) -> io::Result<()> {
        let text = self.text.writer();
        self.file.write_all(text)?;
        self.checksum.update(text);
        self.written += text.len() as u64;
        text.clear();
        Ok(())
    }
}

impl Writer for Vcd {
    fn time(&mut self, picoseconds: u64) -> io::Result<()> {
        if self.text.writer().len() >= CHUNK {
            self.flush()?;
        }
        self.text.timestamp(picoseconds)
    }

    fn change(&mut self, variable: usize, value: &[u64]) {
        let (line, text) = (&self.lines[variable], self.text.writer());
        if has_names(line.format) {
            text.push(b's');
            text.extend(text::name_of(line.format, value[0]).iter().flat_map(|name| name.bytes()));
            text.push(b' ');
        } else if line.width == 1 {
            text.push(b'0' + value[0] as u8);
        } else if let [word] = *value {
            text.push(b'b');
            push_binary(text, word, (word | 1).ilog2() + 1);
            text.push(b' ');
        } else {
            let top = value.iter().rposition(|&word| word != 0).unwrap_or(0);
            text.push(b'b');
            push_binary(text, value[top], (value[top] | 1).ilog2() + 1);
            value[..top].iter().rev().for_each(|&word| push_binary(text, word, 64));
            text.push(b' ');
        }
        let end = text.len() + line.ending_len;
        text.extend_from_slice(&line.ending);
        text.truncate(end);
    }

    fn bytes(&mut self) -> u64 {
        self.written + self.text.writer().len() as u64
    }

    fn finish(mut self: Box<Self>, capped: bool) -> io::Result<()> {
        if capped {
            self.text.comment("The dump has reached its size cap.")?;
            self.text.begin(SimulationCommand::Dumpoff)?;
            self.text.end()?;
        }
        self.flush()?;
        self.file.write_all(SEAL.line(self.checksum.finalize()).as_bytes())
    }
}
