//! Reads FST, through `fst-reader`.

use super::edges::Edges;
use super::header::{Definitions, invalid};
use super::value::{Kind, MOST_BITS, Raw};
use crate::dump::fst::{BLACKOUT_BLOCK, SKIP_BLOCK};
use fst_reader::{
    FstFilter, FstHierarchyEntry, FstReader, FstSignalHandle, FstSignalValue, FstVarType,
    ReadSignalsError,
};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

const HEADER_BLOCK: u8 = 0;
/// A whole file in gzip, after the block's length and the file's.
const GZIP_BLOCK: u8 = 254;

/// Whether a file that starts with `byte` is FST.
pub(super) fn starts_with(byte: u8) -> bool {
    [HEADER_BLOCK, GZIP_BLOCK].contains(&byte)
}

/// An FST file.
pub(super) struct Fst {
    reader: FstReader<BufReader<File>>,
    /// The times at which dumping was turned on or off.
    switches: VecDeque<(u64, bool)>,
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    invalid(format!("not a well-formed FST file: {cause}"))
}

impl Fst {
    /// Reads the header.
    pub fn open(mut file: BufReader<File>, definitions: &mut Definitions) -> io::Result<Self> {
        if file.fill_buf()?.starts_with(&[GZIP_BLOCK]) {
            // The library would unpack it in memory.
            let mut unpacked = tempfile::tempfile()?;
            file.seek_relative(17)?;
            io::copy(&mut flate2::bufread::GzDecoder::new(file), &mut unpacked)?;
            file = BufReader::new(unpacked);
        }
        let switches = hidden_blocks(&mut file, &mut definitions.comments).map_err(damaged)?;
        let mut reader = FstReader::open(file).map_err(damaged)?;
        let header = reader.get_header();
        let exponent = i32::from(header.timescale_exponent);
        let unit = usize::try_from(-exponent.div_euclid(3)).ok();
        let unit = unit.and_then(|unit| ["s", "ms", "us", "ns", "ps", "fs"].get(unit).copied());
        definitions.timescale =
            unit.map(|unit| (10_u32.pow(exponent.rem_euclid(3) as u32), unit.to_owned()));
        definitions.version = header.version;
        let mut fits = true;
        let define = |entry| match entry {
            FstHierarchyEntry::Scope { name, .. } => definitions.hierarchy.enter(name.trim()),
            FstHierarchyEntry::UpScope => definitions.hierarchy.leave(),
            FstHierarchyEntry::Comment { string } => definitions.comments.push(string),
            FstHierarchyEntry::Var { tpe, name, length, handle, .. } => {
                let kind = match tpe {
                    FstVarType::Event => Kind::Event,
                    _ if tpe.is_real() => Kind::Real,
                    _ if tpe == FstVarType::GenericString || length == 0 => Kind::Text,
                    _ => Kind::Bits(length as usize),
                };
                fits &= (kind == Kind::Text || length as usize <= MOST_BITS)
                    && (handle.get_index() as u64) < header.max_handle;
                definitions.hierarchy.add(name.trim(), kind, handle.get_index());
            }
            _ => {}
        };
        reader.read_hierarchy(define).map_err(damaged)?;
        if fits {
            Ok(Self { reader, switches })
        } else {
            Err(damaged("a variable is out of range"))
        }
    }

    /// Feeds the changes to `edges`.
    pub fn stream(mut self, edges: &mut Edges) -> io::Result<()> {
        let filter =
            FstFilter::filter_signals(edges.signals().map(FstSignalHandle::from_index).collect());
        // Every value is written at the first time, and when dumping is turned on or off.
        let mut checkpoint = self.reader.get_header().start_time;
        edges.time(checkpoint)?;
        let mut switch_until = |now: u64, edges: &mut Edges| {
            while let Some(&(time, on)) = self.switches.front().filter(|switch| switch.0 <= now) {
                self.switches.pop_front();
                checkpoint = checkpoint.max(time);
                edges.time(checkpoint)?;
                edges.dumping(on);
            }
            edges.is_checkpoint = now == checkpoint;
            io::Result::Ok(())
        };
        let result = self.reader.read_signals(&filter, |time, handle, value| {
            switch_until(time, edges)?;
            edges.time(time)?;
            let value = match value {
                FstSignalValue::String(bits) => Raw::Bits(bits),
                FstSignalValue::Real(real) => Raw::Real(real),
            };
            edges.change(handle.get_index(), value)
        });
        match result {
            Ok(()) => switch_until(u64::MAX, edges),
            Err(ReadSignalsError::CallbackError(error)) => Err(error),
            Err(error) => Err(damaged(error)),
        }
    }
}

/// Reads the blocks that the library keeps to itself: our comments, and the switches of dumping.
fn hidden_blocks(
    file: &mut BufReader<File>,
    comments: &mut Vec<String>,
) -> io::Result<VecDeque<(u64, bool)>> {
    let mut switches = VecDeque::new();
    let mut left = file.get_ref().metadata()?.len();
    file.rewind()?;
    while left > 0 {
        let mut head = [0; 9];
        file.read_exact(&mut head)?;
        let [block, length @ ..] = head;
        let length = u64::from_be_bytes(length);
        if block == SKIP_BLOCK && length == 0 {
            break;
        } else if !(8..left).contains(&length) {
            return Err(invalid("it is cut short"));
        }
        left -= length + 1;
        let mut content = file.take(length - 8);
        if block == BLACKOUT_BLOCK {
            let mut number = || leb128::read::unsigned(&mut content).map_err(invalid);
            let mut time = 0_u64;
            for _ in 0..number()? {
                let on = number()? != 0;
                time = time.saturating_add(number()?);
                switches.push_back((time, on));
            }
        } else if block == SKIP_BLOCK {
            comments.extend((&mut content).lines().map_while(Result::ok));
        }
        let unread = content.limit();
        file.seek_relative(unread as i64)?;
    }
    file.rewind()?;
    Ok(switches)
}
