//! Reads a sweep's file, which may be shards end to end, cut short, or a spreadsheet's copy.

use super::dialect::Dialect;
use super::parts::{Header, Part, decimal_mark, split};
use super::sheet::{Line, Sheet, names};
use super::{Sweep, fingerprint};
use crate::error::ensure;
use crate::records::{self, Record, records};
use crate::{Error, Result};

impl<'a> Sheet<'a> {
    /// Reads `text`, or says why it is not the file of `sweep`.
    pub(super) fn read(sweep: &'a Sweep, text: &str) -> Result<Self> {
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = records::unix_lines(text);
        let mut parts = split(sweep, if sweep.starts_header(&text) { "" } else { &text });
        if parts.len() == 1 {
            ensure!(
                !fingerprint::occurs_in(&text),
                "it has a sweep's rows, but no header with a `point` column; put the header back"
            );
            ensure!(
                parts[0].text.is_empty(),
                "it is not a sweep's CSV: it has no header with a `point` column; choose another --out"
            );
            let header = Header { separator: b',', titles: sweep.columns.clone() };
            parts.push(Part::new(Some(header), 2));
        }
        let first = parts[1].header.clone().expect("a later part starts at a header");
        let dialect = Dialect { separator: first.separator, line_end, ..Dialect::default() };
        let (heading, titles, lines, warnings) = Default::default();
        let mut sheet = Self { sweep, dialect, heading, titles, lines, warnings };

        let headers = || parts.iter().map(|part| part.header.as_ref().unwrap_or(&first));
        let parsed: Vec<Vec<_>> = (parts.iter().zip(headers()))
            .map(|(part, header)| records(&part.text, header.separator, part.first_line).collect())
            .collect();
        // A cell past the last title gets a column without one.
        let titles: Vec<Vec<_>> = (headers().zip(&parsed))
            .map(|(header, records)| {
                let rows = records.iter().filter(|record| header.point(record).is_some());
                let mut titles = header.titles.clone();
                let width = rows.map(|record| record.cells.len()).fold(titles.len(), usize::max);
                titles.resize(width, String::new());
                titles
            })
            .collect();
        titles.iter().chain([&sweep.columns]).for_each(|titles| sheet.add_columns(titles));
        sheet.dialect.decimal_mark = decimal_mark(headers().zip(&parsed));

        for (((part, header), records), titles) in
            parts.iter().zip(headers()).zip(&parsed).zip(&titles)
        {
            let places = sheet.places(titles).into_iter().flatten().collect::<Vec<_>>();
            for (index, record) in records.iter().enumerate() {
                let is_last = index + 1 == records.len();
                let origin = Origin { part, header, places: &places, is_last };
                sheet
                    .add(record, origin)
                    .map_err(|error| error.at(format!("line {}", record.line)))?;
            }
        }
        ensure!(
            sheet.lines.iter().any(|line| line.point.is_some())
                || sweep.common_columns().iter().all(|column| first.has(column)),
            "it has neither the columns nor any row of this sweep; choose another --out"
        );
        Ok(sheet)
    }

    /// The place of each of `titles`. The second of one name is the sheet's second of that name.
    fn places(&self, titles: &[String]) -> Vec<Option<usize>> {
        let place = |(index, title): (usize, &String)| {
            let earlier = titles[..index].iter().filter(|other| names(other, title)).count();
            (0..self.titles.len()).filter(|&place| names(&self.titles[place], title)).nth(earlier)
        };
        titles.iter().enumerate().map(place).collect()
    }

    /// Adds those of `titles` that the sheet lacks, each before the one that follows it there.
    fn add_columns(&mut self, titles: &[String]) {
        let mut next = self.titles.len();
        let (places, mut added) = (self.places(titles), Vec::new());
        for (title, place) in titles.iter().zip(places).rev() {
            match place {
                Some(place) => next = place,
                None => added.push((next, title)),
            }
        }
        added.sort_by_key(|&(place, _)| std::cmp::Reverse(place));
        added.into_iter().for_each(|(place, title)| self.titles.insert(place, title.clone()));
    }

    fn add(&mut self, record: &Record, origin: Origin) -> Result<()> {
        let Origin { part, header, places, is_last } = origin;
        let mut line = Line { cells: vec![String::new(); self.titles.len()], ..Line::default() };
        places.iter().zip(&record.cells).for_each(|(&place, cell)| line.cells[place] = cell.into());
        line.cells.extend(record.cells.iter().skip(places.len()).map(Into::into));
        let is_unended = is_last && !part.text.ends_with('\n');
        let point = header.point(record);
        ensure!(
            record.text.lines().filter(|text| fingerprint::occurs_in(text)).count()
                <= usize::from(point.is_some() || !record.text.contains('\n')),
            "a quote opens here and takes in the rows below; close it on this line"
        );

        let is_torn = match point {
            Some((fingerprint, point)) => {
                self.check_point(&line, fingerprint, point)?;
                is_unended
                    && record.text.ends_with(self.cell(&line, "point"))
                    && self.starts_row(&line.cells)
                    && self.may_lack_digits(&line, point)
            }
            None => {
                let is_short = is_last && part.is_followed && record.cells.len() < places.len();
                let is_cut = is_unended || is_short && part.header.is_some();
                is_unended && self.sweep.starts_header(record.text)
                    || is_cut
                        && !fingerprint::occurs_in(record.text)
                        && self.starts_row(&line.cells)
            }
        };
        let mut warn = |text| self.warnings.push(format!("line {} {text}", record.line));
        if is_torn {
            warn("was cut short, and is no result".to_owned());
        } else if let Some((_, point)) = point {
            ensure!(
                self.sweep.points.binary_search(&point).is_ok(),
                "this row is of another shard; leave out --shard, or choose another --out"
            );
            if let Some((key, cell)) = self.mismatches(&line, point).first() {
                let text = format!(
                    "line {} counts as the point with {key}={cell}, but its cell differs",
                    record.line
                );
                self.warnings.push(text);
            }
            self.lines.push(Line { point: Some(point), ..line });
        } else if line.cells.iter().any(|cell| !cell.trim().is_empty()) {
            let is_in_place = record.cells.iter().zip(&line.cells).all(|(old, new)| old == new);
            let is_plain =
                header.separator == self.dialect.separator && !record.is_open(header.separator);
            line.text = (is_plain && (is_in_place || part.header.is_none()))
                .then(|| record.text.to_owned());
            if part.header.is_some() {
                warn("names no point, and is kept as a note".to_owned());
            }
            if part.header.is_some() { &mut self.lines } else { &mut self.heading }.push(line);
        }
        Ok(())
    }

    fn check_point(&self, line: &Line, fingerprint: u32, point: usize) -> Result<()> {
        if !self.sweep.fingerprints.contains(fingerprint) {
            let mismatches = self.mismatches(line, point);
            let mismatch = mismatches.first().filter(|_| point < self.sweep.count);
            let cause = match mismatch {
                Some((key, cell)) => {
                    format!("its {key} is `{}`, not `{cell}`", self.cell(line, key))
                }
                None => "its scenario, --vary or an input file differs".to_owned(),
            };
            return Err(Error::Input(format!(
                "this row is not from this sweep: {cause}; repeat the command that wrote it, or choose another --out"
            )));
        }
        ensure!(
            point < self.sweep.count,
            "this row names point {point}, but the sweep has only {}; correct its `point` cell",
            self.sweep.count
        );
        Ok(())
    }
}

/// Where a record stands.
struct Origin<'a> {
    part: &'a Part,
    header: &'a Header,
    /// The sheet's column for each of its cells.
    places: &'a [usize],
    /// Whether it ends its part.
    is_last: bool,
}
