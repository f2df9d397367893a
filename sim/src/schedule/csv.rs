//! Schedules as CSV: `step,src,dst,rail,block`.

use super::{Blocks, Schedule, Shape, Transfer, rails};
use crate::error::ensure;
use crate::scenario::MAX_BLOCKS;
use crate::{Error, Result};
use csv::{ReaderBuilder, StringRecord, Trim};
use railcast_hw::{NodeId, Rail};
use std::io::{self, Write};

const COLUMNS: [&str; 5] = ["step", "src", "dst", "rail", "block"];
const RAIL: usize = 3;

/// The header's place in the text, its separator, and the position of each of [`COLUMNS`].
struct Header {
    start: usize,
    lines_above: u32,
    separator: u8,
    columns: [Option<usize>; 5],
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(separator)
        .from_reader(text.as_bytes())
}

/// Skips titles and comments: the header is the first line that names a column.
fn find_header(text: &str) -> Result<Header> {
    let mut start = 0;
    for (line, lines_above) in text.split_inclusive('\n').zip(0..100) {
        let splits = b",;\t| ".iter().filter(|_| !line.trim_start().starts_with('#')).filter_map(
            |&separator| {
                let cells = reader(line, separator).records().next()?.ok()?;
                let named = |name: &str| {
                    cells
                        .iter()
                        .enumerate()
                        .filter(|cell| cell.1.trim_matches('"').eq_ignore_ascii_case(name))
                        .map(|cell| cell.0)
                        .collect::<Vec<_>>()
                };
                Some((separator, COLUMNS.map(named)))
            },
        );
        let best = splits.rev().max_by_key(|(_, found)| found.iter().flatten().count());
        if let Some((separator, found)) =
            best.filter(|(_, found)| found.iter().flatten().count() >= 3)
        {
            for (index, (name, places)) in COLUMNS.iter().zip(&found).enumerate() {
                ensure!(
                    !places.is_empty() || index == RAIL,
                    "line {}: the header has no `{name}` column",
                    lines_above + 1
                );
                ensure!(
                    places.len() < 2,
                    "line {}: the header has two `{name}` columns",
                    lines_above + 1
                );
            }
            // Rails would be assigned in silence, in place of those under a misspelt title.
            let mut titles = line
                .split(char::from(separator))
                .map(|title| title.trim().trim_matches('"').to_lowercase());
            let misspelt = titles
                .find(|title| {
                    title.contains("rail") || strsim::damerau_levenshtein(title, "rail") == 1
                })
                .filter(|_| found[RAIL].is_empty());
            ensure!(
                misspelt.is_none(),
                "line {}: the header has `{}`; did you mean `rail`?",
                lines_above + 1,
                misspelt.unwrap_or_default()
            );
            return Ok(Header {
                start,
                lines_above,
                separator,
                columns: found.map(|places| places.first().copied()),
            });
        }
        start += line.len();
    }
    Err(Error::Input(format!(
        "line 1: no header `{}` here or in the lines below",
        COLUMNS.join(",")
    )))
}

/// One row, and whether it gives its rail.
fn parse_row(row: &StringRecord, header: &Header) -> Result<(Transfer, bool)> {
    let cell = |column: usize| {
        header.columns[column]
            .and_then(|place| row.get(place))
            .unwrap_or_default()
            .trim_matches('"')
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
        letter => Some(
            Rail::from_letter(letter)
                .ok_or_else(|| wrong(RAIL, "a letter from A to H, or empty"))?,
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

impl Schedule {
    /// Reads CSV, and assigns the rails that it leaves empty. Without `blocks`, the message has
    /// one more than the highest that a row names. The result is not yet [checked](Self::check).
    pub fn from_csv(text: &str, shape: Shape, blocks: Option<u32>) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let header = find_header(&text)?;
        let body = &text[header.start..];
        let (mut records, mut record, mut rows) =
            (reader(body, header.separator), StringRecord::new(), Vec::new());
        let mut titles = None;
        while records.read_record(&mut record).map_err(|error| Error::Input(error.to_string()))? {
            // The reader's position lies before the empty lines that it skipped.
            let position = record.position().expect("a record that was read has a position");
            let skipped = body.as_bytes()[position.byte() as usize..]
                .iter()
                .take_while(|&&byte| byte == b'\n')
                .count();
            let line = header.lines_above + position.line() as u32 + skipped as u32;
            let is_header = *titles.get_or_insert_with(|| record.clone()) == record;
            if !is_header
                && record
                    .iter()
                    .find(|cell| !cell.is_empty())
                    .is_some_and(|first| !first.starts_with('#'))
            {
                rows.push((
                    parse_row(&record, &header)
                        .map_err(|error| error.at(format!("line {line}")))?,
                    line,
                ));
            }
        }
        ensure!(!rows.is_empty(), "line {}: no rows follow the header", header.lines_above + 1);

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
            lines,
        })
    }

    /// Puts every transfer on a rail, without collisions where a step allows it.
    pub fn assign_rails(&mut self) {
        rails::assign(&mut self.transfers, self.shape.rails);
    }

    /// Writes the CSV that [`from_csv`](Self::from_csv) reads.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "{}", COLUMNS.join(","))?;
        self.transfers.iter().try_for_each(|Transfer { step, src, dst, rail, block }| match *dst {
            NodeId::ALL => writeln!(out, "{step},{},all,{rail},{block}", src.0),
            _ => writeln!(out, "{step},{},{},{rail},{block}", src.0, dst.0),
        })
    }
}
