//! Reads VCD, as IEEE 1364 defines it.
//!
//! The libraries do not serve here: `wellen` rewrites names and hides `$dumpoff`, and `vcd`
//! refuses nameless scopes.

use super::edges::Edges;
use super::header::{Definitions, invalid};
use super::value::{Kind, MOST_BITS, Raw};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};

/// How the comment starts that Icarus leaves at its `$dumplimit`.
const LIMIT_COMMENT: &str = "Dump file limit";

/// The words of a file.
struct Words {
    file: BufReader<File>,
    line: u64,
}

impl Words {
    /// Reads the next word. False at the end of the file.
    fn next(&mut self, word: &mut Vec<u8>) -> io::Result<bool> {
        word.clear();
        loop {
            let buffer = self.file.fill_buf()?;
            let mut start = 0;
            while word.is_empty() && buffer.get(start).is_some_and(u8::is_ascii_whitespace) {
                self.line += u64::from(buffer[start] == b'\n');
                start += 1;
            }
            let length = buffer[start..].iter().position(u8::is_ascii_whitespace);
            let end = length.map_or(buffer.len(), |length| start + length);
            word.extend_from_slice(&buffer[start..end]);
            self.file.consume(end);
            if length.is_some() || end == 0 {
                return Ok(!word.is_empty());
            } else if word.len() > MOST_BITS + 1 {
                return Err(invalid("a word of more than 16 MiB"));
            }
        }
    }

    /// The rest of a command, up to its `$end`.
    fn command(&mut self) -> io::Result<Vec<String>> {
        let (mut words, mut word) = (Vec::new(), Vec::new());
        while self.next(&mut word)? {
            if word == b"$end" {
                return Ok(words);
            }
            words.push(String::from_utf8_lossy(&word).into_owned());
        }
        Err(invalid("the file ends before `$end`"))
    }

    fn locate(&self, error: io::Error) -> io::Error {
        invalid(format!("line {}: {error}", self.line))
    }
}

/// The signal of each identifier code. Short codes, which nearly all are, index a table.
#[derive(Default)]
struct Codes {
    short: Vec<Option<u32>>,
    long: HashMap<Vec<u8>, u32>,
    count: u32,
}

impl Codes {
    fn index(code: &[u8]) -> Option<usize> {
        let is_short = code.len() <= 3 && code.iter().all(u8::is_ascii_graphic);
        is_short.then(|| code.iter().rfold(0, |sum, byte| 94 * sum + usize::from(byte - b' ')))
    }

    fn find(&self, code: &[u8]) -> Option<usize> {
        match Self::index(code) {
            Some(index) => *self.short.get(index)?,
            None => self.long.get(code).copied(),
        }
        .map(|signal| signal as usize)
    }

    fn declare(&mut self, code: &[u8]) -> usize {
        self.find(code).unwrap_or_else(|| {
            if let Some(index) = Self::index(code) {
                self.short.resize(self.short.len().max(index + 1), None);
                self.short[index] = Some(self.count);
            } else {
                self.long.insert(code.to_owned(), self.count);
            }
            self.count += 1;
            self.count as usize - 1
        })
    }
}

/// A VCD file.
pub(super) struct Vcd {
    words: Words,
    codes: Codes,
}

impl Vcd {
    /// Reads the header.
    pub fn open(file: BufReader<File>, definitions: &mut Definitions) -> io::Result<Self> {
        let mut vcd = Self { words: Words { file, line: 1 }, codes: Codes::default() };
        vcd.define(definitions).map_err(|error| vcd.words.locate(error))?;
        Ok(vcd)
    }

    fn define(&mut self, definitions: &mut Definitions) -> io::Result<()> {
        let mut keyword = Vec::new();
        while self.words.next(&mut keyword)? && keyword[0] == b'$' {
            match (&keyword[..], &self.words.command()?[..]) {
                (b"$enddefinitions", _) => return Ok(()),
                (b"$version", words) => definitions.version = words.join(" "),
                (b"$comment", words) => definitions.comments.push(words.join(" ")),
                (b"$timescale", words) => {
                    let scale = words.concat();
                    let unit = scale.trim_start_matches(|c: char| !c.is_alphabetic());
                    let factor = scale[..scale.len() - unit.len()].trim_end_matches(".0").parse();
                    definitions.timescale = factor.ok().map(|factor| (factor, unit.to_owned()));
                }
                (b"$scope", [_, name @ ..]) => definitions.hierarchy.enter(&name.join(" ")),
                (b"$upscope", _) => definitions.hierarchy.leave(),
                (b"$var", [kind, width, code, reference @ ..]) if !reference.is_empty() => {
                    let kind = match (kind.as_str(), width.parse()) {
                        ("event", _) => Kind::Event,
                        ("real" | "realtime" | "real_parameter" | "shortreal", _) => Kind::Real,
                        ("string", _) | (_, Ok(0)) => Kind::Text,
                        (_, Ok(width @ ..=MOST_BITS)) => Kind::Bits(width),
                        _ => {
                            return Err(invalid(format!(
                                "`{width}` is no width of up to {MOST_BITS} bits"
                            )));
                        }
                    };
                    let signal = self.codes.declare(code.as_bytes());
                    definitions.hierarchy.add(&reference.join(" "), kind, signal);
                }
                (b"$var" | b"$scope", _) => return Err(invalid("a declaration lacks a part")),
                _ => {}
            }
        }
        Err(invalid("not a VCD or FST file, or its header is cut short"))
    }

    /// Feeds the changes to `edges`.
    pub fn stream(mut self, edges: &mut Edges) -> io::Result<()> {
        let (mut word, mut code) = (Vec::new(), Vec::new());
        while self.words.next(&mut word)? {
            if let Err(error) = self.command(&word, &mut code, edges) {
                let error = self.words.locate(error);
                if self.words.next(&mut word)? {
                    return Err(error);
                }
                // A simulator that is killed leaves half a line.
                edges.cut_short();
            }
        }
        Ok(())
    }

    fn command(&mut self, word: &[u8], code: &mut Vec<u8>, edges: &mut Edges) -> io::Result<()> {
        let bad =
            || invalid(format!("cannot read `{}`", word[..word.len().min(40)].escape_ascii()));
        let text = || str::from_utf8(&word[1..]).map_err(|_| bad());
        let string;
        let value = match word[0] {
            b'#' => return edges.time(text()?.trim_end_matches(".0").parse().map_err(|_| bad())?),
            b'$' => return self.keyword(word, edges),
            b'b' | b'B' => Raw::Bits(&word[1..]),
            b'r' | b'R' => Raw::Real(text()?.parse().map_err(|_| bad())?),
            b's' | b'S' => {
                string = unescape(&word[1..]);
                Raw::Text(&string)
            }
            _ if word.len() > 1 => {
                return edges
                    .change(self.codes.find(&word[1..]).ok_or_else(bad)?, Raw::Bits(&word[..1]));
            }
            _ => Raw::Bits(word),
        };
        self.words.next(code)?;
        let unknown = || invalid(format!("no variable has the code `{}`", code.escape_ascii()));
        edges.change(self.codes.find(code).ok_or_else(unknown)?, value)
    }

    fn keyword(&mut self, keyword: &[u8], edges: &mut Edges) -> io::Result<()> {
        match keyword {
            b"$dumpoff" | b"$dumpon" => edges.dumping(keyword == b"$dumpon"),
            b"$dumpvars" | b"$dumpall" | b"$end" => {}
            b"$comment" | b"$attrbegin" | b"$attrend" => {
                if self.words.command()?.join(" ").starts_with(LIMIT_COMMENT) {
                    edges.capped();
                }
            }
            _ => return Err(invalid(format!("cannot read `{}`", keyword.escape_ascii()))),
        }
        edges.is_checkpoint = keyword.starts_with(b"$dump");
        Ok(())
    }
}

/// A string without the escapes of C, in which GTKWave's tools write spaces and the like.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let code = |digits: &[u8], radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let escape = |text: &[u8]| match text {
        [b'\\', b'x', rest @ ..] => Some((code(rest.get(..2)?, 16)?, 4)),
        [b'\\', b'0'..=b'3', ..] => Some((code(text.get(1..4)?, 8)?, 4)),
        [b'\\', letter, ..] => {
            let index = b"abfnrtv\\'\"?".iter().position(|known| known == letter)?;
            Some((b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[index], 2))
        }
        _ => None,
    };
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let (byte, length) = escape(text).unwrap_or((first, 1));
        bytes.push(byte);
        text = &text[length..];
    }
    bytes
}
