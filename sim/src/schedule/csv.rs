//! Schedules as CSV: `step,src,dst,rail,block`.

use super::MAX_BLOCKS;
use super::header::{COLUMNS, Header, RAIL};
use super::{Blocks, Schedule, Shape, Transfer, rails};
use crate::error::ensure;
use crate::records::{self, Record, records};
use crate::{Error, Result};
use railcast_hw::{NodeId, Rail};
use std::io::{self, Write};

/// A transfer, and whether its row gives the rail.
type Row = (Transfer, bool);
/// Each row with its line.
type Rows = Vec<(Row, u32)>;

fn parse_row(cells: &[&str], header: &Header, shape: Shape) -> Result<Row> {
    let cell = |column: usize| {
        header.columns[column].and_then(|place| cells.get(place).copied()).unwrap_or_default()
    };
    let wrong = |column: usize, wanted: &str| {
        Error::Input(format!(
            "{} is `{}`, but it must be {wanted}",
            COLUMNS[column],
            cell(column).escape_debug()
        ))
    };
    let number = |column: usize, prefix: &str, limit: u64| {
        let text = cell(column);
        let digits = text
            .split_at_checked(prefix.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
            .map_or(text, |(_, rest)| rest);
        // A spreadsheet may write 3 as 3.0 or 3.00E+00. `1.000` may be a thousand, so it is refused.
        let is_whole = |value: &f64| {
            value.fract() == 0.0 && (0.0..limit as f64).contains(value) && !digits.ends_with(".000")
        };
        let whole = digits.parse().ok().filter(is_whole).map(|value| value as u64);
        whole.ok_or_else(|| wrong(column, &format!("a whole number below {limit}")))
    };
    let node = |column: usize| {
        number(column, "node", u16::MAX.into()).map(|node: u64| NodeId(node as u16))
    };
    let rail = match cell(RAIL) {
        "" => None,
        text => Some(
            Rail::from_letter(text)
                .or_else(|| Some(Rail(number(RAIL, "", shape.rails as u64).ok()? as u8)))
                .ok_or_else(|| {
                    let last = shape.rails.saturating_sub(1);
                    wrong(RAIL, &format!("a letter, a number from 0 to {last}, or empty"))
                })?,
        ),
    };
    let transfer = Transfer {
        step: number(0, "", u32::MAX.into())? as u32,
        src: node(1)?,
        dst: if cell(2).eq_ignore_ascii_case("all") { NodeId::ALL } else { node(2)? },
        rail: rail.unwrap_or_default(),
        block: number(4, "D", MAX_BLOCKS)? as u32,
    };
    Ok((transfer, rail.is_some()))
}

/// What a spreadsheet leaves in place of a number: `#REF!`, `#NAME?`, `#N/A` or `###`.
fn is_failed_formula(cell: &str) -> bool {
    let is_code =
        cell.ends_with(['!', '?']) && !cell.contains(|c: char| c.is_lowercase() || c == ' ');
    is_code || cell == "#N/A" || cell.starts_with("###") && cell.trim_matches('#').is_empty()
}

/// The row in a record below the header. Blank rows, comments and repeated headers have none.
fn read_record(record: &Record, header: &Header, shape: Shape) -> Result<Option<Row>> {
    let parse = |cells: &[&str]| parse_row(cells, header, shape);
    let cells = header.arrange(&record.cells);
    if record.text.contains('\n') {
        // A remark may have several lines, if they hold no row but the record's own.
        let parses =
            |line: &str| parse(&header.arrange(&records::cells(line, header.separator))).is_ok();
        let rows =
            record.text.lines().filter(|line| parses(line) || parses(&line.replace('"', "")));
        ensure!(
            !record.is_open(header.separator) && rows.count() <= usize::from(parse(&cells).is_ok()),
            "a quote opens here and takes in the rows below; close it on this line"
        );
    }
    let Some(first) = cells.iter().position(|cell| !cell.is_empty()) else { return Ok(None) };
    if cells.iter().map(|cell| cell.to_lowercase()).eq(header.titles.iter().cloned()) {
        return Ok(None);
    }
    let is_alone = cells[first + 1..].iter().all(|cell| cell.is_empty());
    let starts_line = record.text.trim_start().starts_with('#');
    let is_comment = cells[first].starts_with('#')
        && if header.is_read(first) {
            is_alone
                || header.separator == b' ' && cells[first].ends_with('#')
                || !is_failed_formula(cells[first])
        } else {
            is_alone || starts_line
        };
    ensure!(
        !is_comment || parse(&cells).is_err(),
        "`{}` may start a comment or a row; put it in quotes to run the row, or a `#` before the step too to skip it",
        cells[first].escape_debug()
    );
    if is_comment { Ok(None) } else { parse(&cells).map(Some) }
}

/// The rows, and warnings of what was not read.
fn read_rows(text: &str, shape: Shape) -> Result<(Rows, Vec<String>)> {
    let text = records::unix_lines(text.trim_start_matches('\u{feff}'));
    ensure!(!text.trim().is_empty(), "the file is empty");
    let header = Header::find(&text)?;
    let (mut body, mut rows, mut untitled) = (String::new(), Vec::new(), None);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let is_comment = line.trim_start().starts_with('#');
        if number < header.line {
            let cells = records::cells(line, header.separator);
            ensure!(
                is_comment || parse_row(&header.arrange(&cells), &header, shape).is_err(),
                "line {number}: this row stands above the header, which is on line {}",
                header.line
            );
        } else if number > header.line {
            // A quote in a comment opens nothing.
            body += &if is_comment { line.replace('"', "'") } else { line.to_owned() };
        }
    }
    if header.separator == b' ' {
        body = body.replace('\t', " ");
    }
    for record in records(&body, header.separator, header.line + 1) {
        let at = |error: Error| error.at(format!("line {}", record.line));
        let Some(row) = read_record(&record, &header, shape).map_err(at)? else { continue };
        rows.push((row, record.line as u32));
        let width = header.titles.len();
        if untitled.is_none() && record.cells.len() > width && header.is_read(width - 1) {
            let cells = header.arrange(&record.cells);
            let extra = cells.iter().skip(width).find(|cell| !cell.is_empty());
            untitled = extra.filter(|cell| !cell.starts_with('#')).map(|cell| {
                format!(
                    "line {}: `{}` is past the last column, and has no effect",
                    record.line,
                    cell.escape_debug()
                )
            });
        }
    }
    ensure!(!rows.is_empty(), "line {}: no rows follow the header", header.line);
    Ok((rows, header.warnings().into_iter().chain(untitled).collect()))
}

impl Schedule {
    /// Reads CSV, and assigns the rails that it leaves empty. Without `blocks`, the message has
    /// one more than the highest that a row names. The result is not yet [checked](Self::check).
    pub fn from_csv(text: &str, shape: Shape, blocks: Option<u32>) -> Result<Self> {
        let (mut rows, unread) = read_rows(text, shape)?;
        rows.sort_by_key(|((transfer, _), _)| transfer.step);
        let ((mut transfers, given), lines): ((Vec<_>, Vec<_>), _) = rows.into_iter().unzip();
        if !given.contains(&true) {
            rails::assign(&mut transfers, shape.rails);
        } else if given.contains(&false) {
            let mut given = &given[..];
            for step in transfers.chunk_by_mut(|a, b| a.step == b.step) {
                rails::complete(
                    step,
                    given.split_off(..step.len()).unwrap_or_default(),
                    shape.rails,
                );
            }
        }
        let highest = transfers.iter().map(|transfer| transfer.block).max().unwrap_or(0);
        Ok(Self {
            shape,
            blocks: Blocks::new(shape.bytes, blocks.unwrap_or(highest + 1)),
            transfers,
            all: Default::default(),
            rounds: super::Rounds::ONE,
            lines,
            unread,
        })
    }

    /// Puts every transfer on a rail, without collisions where a step allows it.
    pub fn assign_rails(&mut self) {
        *self = self.unrolled().into_owned();
        rails::assign(&mut self.transfers, self.shape.rails);
    }

    /// Writes the CSV that [`from_csv`](Self::from_csv) reads.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "{}", COLUMNS.join(","))?;
        self.iter().try_for_each(|Transfer { step, src, dst, rail, block }| match dst {
            NodeId::ALL => writeln!(out, "{step},{},all,{rail},{block}", src.0),
            _ => writeln!(out, "{step},{},{},{rail},{block}", src.0, dst.0),
        })
    }
}
