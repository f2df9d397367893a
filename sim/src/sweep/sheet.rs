//! A sweep's file in memory: its rows, and all that a user has added to them.

use super::dialect::Dialect;
use super::{Row, Sweep, VERSION, fingerprint};
use crate::limits::REFUSAL;
use std::collections::{BTreeMap, HashSet};

/// The columns that are empty in the row of a point that did not run.
const MEASURED: [&str; 9] = [
    "chosen",
    "cycles",
    "time_ns",
    "wire_bound_cycles",
    "frames",
    "crc_errors",
    "resent_frames",
    "bottleneck",
    "warnings",
];

/// A row, or a line of the user's.
#[derive(Clone, Default)]
pub(super) struct Line {
    /// The point, if it is a row.
    pub point: Option<usize>,
    /// By the sheet's titles.
    pub cells: Vec<String>,
    /// The user's line as it stood, if it can be written back so.
    pub text: Option<String>,
}

/// The contents of a sweep's file.
pub(super) struct Sheet<'a> {
    pub sweep: &'a Sweep,
    pub dialect: Dialect,
    /// The user's lines above the header.
    pub heading: Vec<Line>,
    pub titles: Vec<String>,
    pub lines: Vec<Line>,
    /// What the user should know of the file.
    pub warnings: Vec<String>,
}

/// Whether `title` names `column`, as `Time Ns` names `time_ns`.
pub(super) fn names(title: &str, column: &str) -> bool {
    let plain = |byte: u8| if b" .-".contains(&byte) { b'_' } else { byte.to_ascii_lowercase() };
    title.trim().bytes().map(plain).eq(column.trim().bytes().map(plain))
}

impl Sheet<'_> {
    pub fn place(&self, column: &str) -> Option<usize> {
        self.titles.iter().position(|title| names(title, column))
    }

    pub fn cell<'l>(&self, line: &'l Line, column: &str) -> &'l str {
        self.place(column).and_then(|place| line.cells.get(place)).map_or("", |cell| cell.trim())
    }

    /// The sweep's column at `place`. The others are the user's.
    pub fn column(&self, place: usize) -> Option<&str> {
        let title = self.titles.get(place)?;
        let column = self.sweep.columns.iter().find(|column| names(title, column))?;
        (self.place(column) == Some(place)).then_some(column)
    }

    /// A row that has just run, in this file's columns and spelling.
    pub fn line_of(&self, row: &Row) -> Line {
        let mut cells = vec![String::new(); self.titles.len()];
        for (column, cell) in self.sweep.columns.iter().zip(&row.cells) {
            self.place(column).inspect(|&place| cells[place] = self.dialect.spell(cell));
        }
        Line { point: Some(row.point), cells, text: None }
    }

    /// Whether the host had no memory for the row's point. It may fit now.
    pub fn is_refusal(&self, line: &Line) -> bool {
        self.cell(line, "error").contains(REFUSAL)
    }

    /// Whether `line` is a refusal that nobody has edited.
    fn is_bare_refusal(&self, line: &Line) -> bool {
        let error = self.cell(line, "error");
        self.is_refusal(line)
            && ["--max-memory)", "ulimit -v)", "limit"].iter().any(|end| error.ends_with(end))
            && MEASURED.iter().all(|column| self.cell(line, column).is_empty())
    }

    /// Takes `old` into `new`, a later row of the same point, unless that would lose anything.
    fn absorb(&self, new: &mut Line, old: &Line) -> bool {
        let is_replaced = self.is_bare_refusal(old);
        let mut cells = new.cells.clone();
        for (place, (cell, old)) in cells.iter_mut().zip(&old.cells).enumerate() {
            let is_users = || self.column(place).is_none();
            if old.is_empty() || old == cell || is_replaced && !is_users() {
                continue;
            }
            if cell.is_empty() && is_users() {
                cell.clone_from(old);
            } else if !self.dialect.same(cell, old) {
                return false;
            }
        }
        new.cells = cells;
        true
    }

    /// Sorts the rows, and joins those that repeat a point. A user's line stays above the row that
    /// followed it before the points in `fresh` were added.
    pub fn tidy(&mut self, fresh: &HashSet<usize>) {
        let (mut groups, mut next) = (BTreeMap::<_, Vec<Line>>::new(), usize::MAX);
        for mut line in std::mem::take(&mut self.lines).into_iter().rev() {
            next = line.point.filter(|point| !fresh.contains(point)).unwrap_or(next);
            let is_row = line.point.is_some();
            let later = groups.entry((line.point.unwrap_or(next), is_row)).or_default();
            if !is_row || !later.iter_mut().any(|new| self.absorb(new, &line)) {
                later.retain(|other| {
                    !is_row || self.is_refusal(&line) || !self.absorb(&mut line, other)
                });
                later.push(line);
            }
        }
        self.lines = groups.into_values().flat_map(|group| group.into_iter().rev()).collect();
    }

    /// One row for each point, spelled as the sweep spells it. Of several, it is the last of this
    /// version that ran.
    pub fn rows(&self) -> Vec<Row> {
        let mut best = BTreeMap::new();
        let rank = |line| (!self.is_refusal(line), self.cell(line, "version") == VERSION);
        for (point, line) in self.lines.iter().filter_map(|line| Some((line.point?, line))) {
            let held = best.entry(point).or_insert(line);
            *held = std::cmp::max_by_key(*held, line, |line| rank(line));
        }
        let cells = |line| self.sweep.columns.iter().map(move |column| self.plain(line, column));
        best.into_iter().map(|(point, line)| Row { point, cells: cells(line).collect() }).collect()
    }

    fn plain(&self, line: &Line, column: &str) -> String {
        let cell = self.cell(line, column);
        match column {
            // A spreadsheet may have translated the word.
            "verified" => {
                let said = cell.to_lowercase().parse();
                said.unwrap_or(self.cell(line, "error").is_empty()).to_string()
            }
            "version" if cell.is_empty() => {
                let point = fingerprint::parse(self.cell(line, "point"));
                let is_first = point.is_some_and(|(own, _)| self.sweep.fingerprints.is_of_0_1(own));
                if is_first { "0.1.0" } else { "unknown" }.to_owned()
            }
            "time_ns" | "cycles" | "wire_bound_cycles" if !cell.is_empty() => {
                let number = self.dialect.number(cell).map(|number| match column {
                    "time_ns" => serde_json::json!(number).to_string(),
                    _ => number.to_string(),
                });
                number.unwrap_or(cell.to_owned())
            }
            _ => cell.to_owned(),
        }
    }

    /// The file's text.
    pub fn text(&self) -> String {
        let show = |line: &Line| match &line.text {
            Some(text) => format!("{text}{}", self.dialect.line_end),
            None => self.dialect.line(&line.cells),
        };
        let mut text = if self.dialect.has_byte_order_mark { "\u{feff}" } else { "" }.to_owned();
        text.extend(self.heading.iter().map(show));
        text += &self.dialect.line(&self.titles);
        text.extend(self.lines.iter().map(show));
        text
    }
}
