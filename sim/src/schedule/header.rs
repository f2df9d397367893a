//! The header of a schedule's CSV, and which cell of a row lies under which title.

use crate::error::ensure;
use crate::records;
use crate::{Error, Result};
use csv::StringRecord;
use std::ops::Range;

pub(super) const COLUMNS: [&str; 5] = ["step", "src", "dst", "rail", "block"];
pub(super) const RAIL: usize = 3;

/// How the titles of columns begin that plainly have no say in a run.
const REMARKS: [&str; 8] =
    ["note", "comment", "remark", "description", "label", "name", "unnamed", "#"];

/// The first line that names most of [`COLUMNS`].
pub(super) struct Header {
    pub line: usize,
    pub separator: u8,
    /// In lower case.
    pub titles: Vec<String>,
    /// The position of each of [`COLUMNS`] among the titles.
    pub columns: [Option<usize>; 5],
    /// Where each title stands in the line, if spaces separate them.
    spans: Vec<Range<usize>>,
}

fn bare(cell: &str) -> &str {
    cell.trim().trim_matches('"')
}

/// The words of a record that was split at each space, with the characters that they cover.
fn words(cells: &StringRecord) -> impl Iterator<Item = (Range<usize>, &str)> {
    let placed = cells.iter().scan(0, |start, cell| {
        let span = *start..*start + cell.chars().count();
        *start = span.end + 1;
        Some((span, bare(cell)))
    });
    placed.filter(|(span, _)| !span.is_empty())
}

impl Header {
    /// Skips titles and comments.
    pub fn find(text: &str) -> Result<Self> {
        for (text, line) in text.lines().zip(1..=100) {
            let is_comment = |header: &Self| {
                text.trim_start().starts_with('#')
                    && (header.separator == b' ' || header.titles[0] != "#")
            };
            let splits = b" |\t;,".map(|separator| Self::split(text, line, separator));
            let best = splits.into_iter().max_by_key(Self::known);
            if let Some(header) = best.filter(|header| header.known() >= 3 && !is_comment(header)) {
                header.check().map_err(|error| error.at(format!("line {line}")))?;
                return Ok(header);
            }
        }
        Err(Error::Input(format!(
            "line 1: no header `{}` here or in the lines below",
            COLUMNS.join(",")
        )))
    }

    fn split(text: &str, line: usize, separator: u8) -> Self {
        let (spans, titles): (_, Vec<_>) = if separator == b' ' {
            words(&records::cells(&text.replace('\t', " "), separator))
                .map(|(span, word)| (span, word.to_lowercase()))
                .unzip()
        } else {
            let cells = records::cells(text, separator);
            (Vec::new(), cells.iter().map(|cell| bare(cell).to_lowercase()).collect())
        };
        let columns = COLUMNS.map(|name| titles.iter().position(|title| title == name));
        Self { line, separator, titles, columns, spans }
    }

    fn known(&self) -> usize {
        self.columns.iter().flatten().count()
    }

    fn check(&self) -> Result<()> {
        for (index, name) in COLUMNS.iter().enumerate() {
            let count = self.titles.iter().filter(|title| title == name).count();
            ensure!(count > 0 || index == RAIL, "the header has no `{name}` column");
            ensure!(count < 2, "the header has two `{name}` columns");
        }
        // Rails would be assigned in place of those under a misspelt title.
        for title in self.titles.iter().filter(|_| self.columns[RAIL].is_none()) {
            ensure!(
                !title.contains("rail") && strsim::damerau_levenshtein(title, "rail") != 1,
                "the header has `{title}`; did you mean `rail`?"
            );
        }
        Ok(())
    }

    /// Whether the column at `place` is one of [`COLUMNS`].
    pub fn is_read(&self, place: usize) -> bool {
        self.columns.contains(&Some(place))
    }

    /// A warning for each column that is not read, unless it plainly holds remarks.
    pub fn warnings(&self) -> Vec<String> {
        let matters = |title: &str| {
            !["", "id", "index"].contains(&title)
                && !COLUMNS.contains(&title)
                && !REMARKS.iter().any(|remark| title.starts_with(remark))
        };
        let warn = |title: &String| {
            format!(
                "line {}: the column `{}` has no effect: only {} are read",
                self.line,
                title.escape_debug(),
                COLUMNS.join(", ")
            )
        };
        self.titles.iter().filter(|title| matters(title)).map(warn).collect()
    }

    /// A record's cells, each at the position of its title.
    pub fn arrange<'r>(&self, record: &'r StringRecord) -> Vec<&'r str> {
        let cells: Vec<_> = record.iter().map(bare).collect();
        if self.separator != b' ' {
            return cells;
        }
        // Among single spaces, two in a row leave a cell empty.
        let is_tight = self.spans.windows(2).all(|pair| pair[0].end + 1 == pair[1].start);
        self.aligned(record)
            .filter(|cells| self.is_filled(cells))
            .or(Some(cells).filter(|cells| {
                is_tight && cells.len() == self.titles.len() && self.is_filled(cells)
            }))
            .unwrap_or_else(|| words(record).map(|(_, word)| word).collect())
    }

    /// The word under each title, if the words line up with the titles.
    fn aligned<'r>(&self, record: &'r StringRecord) -> Option<Vec<&'r str>> {
        let (mut cells, mut last) = (vec![""; self.titles.len()], None);
        for (word, text) in words(record) {
            let above = |title: &Range<usize>| title.start < word.end && word.start < title.end;
            match self.spans.iter().position(above).filter(|&place| Some(place) > last) {
                Some(place) => (cells[place], last) = (text, Some(place)),
                None if self.is_read(last?) => return None,
                // A remark goes on.
                None => {}
            }
        }
        Some(cells)
    }

    fn is_filled(&self, cells: &[&str]) -> bool {
        let needed = self.columns.iter().enumerate().filter(|&(column, _)| column != RAIL);
        needed.filter_map(|(_, place)| *place).all(|place| !cells[place].is_empty())
    }
}
