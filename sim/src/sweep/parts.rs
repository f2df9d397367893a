//! Finds the headers in a sweep's file. Shards that were put end to end bring one each.

use super::sheet::names;
use super::{SCALARS, Sweep, fingerprint};
use crate::records::{self, Record};

/// A line with the titles of a sweep's columns.
#[derive(Clone)]
pub(super) struct Header {
    pub separator: u8,
    pub titles: Vec<String>,
}

/// The text from one header to the next.
pub(super) struct Part {
    /// None above the first header.
    pub header: Option<Header>,
    pub first_line: usize,
    pub text: String,
    /// Whether a header comes after it.
    pub is_followed: bool,
}

impl Part {
    pub fn new(header: Option<Header>, first_line: usize) -> Self {
        Self { header, first_line, text: String::new(), is_followed: false }
    }
}

impl Header {
    fn parse(line: &str) -> Option<Self> {
        let is_likely = line.to_lowercase().contains("point");
        b",;\t|".iter().filter(|_| is_likely).find_map(|&separator| {
            let titles: Vec<_> = records::cells(line, separator).iter().map(Into::into).collect();
            let header = Self { separator, titles };
            let known = SCALARS.iter().filter(|column| header.has(column)).count();
            (header.has("point") && known >= 3).then_some(header)
        })
    }

    pub fn has(&self, column: &str) -> bool {
        self.titles.iter().any(|title| names(title, column))
    }

    fn cell<'r>(&self, record: &'r Record, column: &str) -> Option<&'r str> {
        record.cells.get(self.titles.iter().position(|title| names(title, column))?)
    }

    pub fn point(&self, record: &Record) -> Option<(u32, usize)> {
        fingerprint::parse(self.cell(record, "point")?)
    }
}

/// Cuts `text` at its headers. After a shard that was cut short, a header starts in mid-line.
pub(super) fn split(sweep: &Sweep, text: &str) -> Vec<Part> {
    let start = sweep.common_columns().join(",");
    let width = |line: &str| records::cells(line, b',').len();
    let mut parts = vec![Part::new(None, 1)];
    let mut lines = text.split_inclusive('\n').zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        // Columns that a user put in front are in the next line too.
        let is_wider =
            |at: usize, next: &str| line[..at].ends_with(',') && width(next) == width(line);
        let joint = line
            .rfind('\u{feff}')
            .or(line.rfind(&start))
            .filter(|&at| !lines.peek().is_some_and(|(next, _)| is_wider(at, next)));
        let (before, rest) = line.split_at(joint.unwrap_or(0));
        let header = Header::parse(rest.trim_start_matches('\u{feff}'));
        let part = parts.last_mut().expect("there is a first part");
        part.text += if header.is_some() { before } else { line };
        if header.is_some() {
            part.is_followed = true;
            parts.push(Part::new(header, number + 1));
        }
    }
    parts
}

/// A comma if a time has one before its decimals, or a cycle count has points between thousands.
pub(super) fn decimal_mark<'a>(
    parts: impl Iterator<Item = (&'a Header, &'a Vec<Record<'a>>)>,
) -> char {
    let is_decimal = |cell: &str| {
        cell.rsplit_once(',').is_some_and(|(whole, decimals)| {
            cell.chars().all(|c| c.is_ascii_digit() || ",.E+- ".contains(c))
                && !decimals.contains('.')
                && (decimals.len() != 3 || whole.len() > 3 && !whole.contains(','))
        })
    };
    let is_grouped = |cell: &str| cell.split_once('.').is_some_and(|(_, rest)| rest.len() == 3);
    let has_comma = |(header, records): (&Header, &Vec<Record>)| {
        records.iter().any(|record| {
            header.cell(record, "time_ns").is_some_and(is_decimal)
                || header.separator == b';' && header.cell(record, "cycles").is_some_and(is_grouped)
        })
    };
    if parts.into_iter().any(has_comma) { ',' } else { '.' }
}
