//! The records of a CSV text, each with its place in the text.

use csv::{ReaderBuilder, StringRecord};

/// One line, or several that a quoted cell joins.
pub(crate) struct Record<'a> {
    /// Its first line.
    pub line: usize,
    /// As it stands in the text, without the line end.
    pub text: &'a str,
    /// Its cells, untrimmed.
    pub cells: StringRecord,
}

impl Record<'_> {
    /// Whether it ends inside a quote, which would take in whatever follows.
    pub fn is_open(&self, separator: u8) -> bool {
        self.text.contains('"') && records(&format!("{}\nx", self.text), separator, 1).count() == 1
    }
}

/// `text` with every line end as `\n`.
pub(crate) fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The records of `text`, which has [`unix_lines`] and starts on `first_line`.
pub(crate) fn records(
    text: &str,
    separator: u8,
    first_line: usize,
) -> impl Iterator<Item = Record<'_>> {
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let (start, mut cells) = (reader.position().clone(), StringRecord::new());
        let is_read = reader.read_record(&mut cells).expect("text in memory splits into text");
        // The reader's position lies before the empty lines that it skips.
        let span = &text[start.byte() as usize..reader.position().byte() as usize];
        let skipped = span.len() - span.trim_start_matches('\n').len();
        let line = first_line + start.line() as usize - 1 + skipped;
        is_read.then_some(Record { line, text: span.trim_matches('\n'), cells })
    })
}

/// The cells of one line.
pub(crate) fn cells(line: &str, separator: u8) -> StringRecord {
    records(line.trim_end_matches('\n'), separator, 1)
        .next()
        .map(|record| record.cells)
        .unwrap_or_default()
}
