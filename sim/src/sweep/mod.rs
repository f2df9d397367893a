//! The cross product of values for any keys, as CSV.

mod dialect;
mod fingerprint;
mod parts;
mod read;
mod resume;
mod sheet;
mod torn;

use crate::batch::Attempt;
use crate::error::ensure;
use crate::scenario::text_of;
use crate::{Batch, Error, Result, Scenario};
use dialect::Dialect;
use fingerprint::Fingerprints;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::Write;
use std::str::FromStr;

const MOST_POINTS: usize = 1_000_000;
/// Host memory for a row, and for its copy while the file is sorted.
const ROW_BYTES: u64 = 3000;
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What stands between the warnings in one cell.
const BETWEEN_WARNINGS: &str = " | ";

/// The columns that come from a report. A varied key of the same name shares its column.
/// Every version writes those up to `version`; a new one goes at the end.
const SCALARS: [&str; 19] = [
    "algorithm",
    "chosen",
    "nodes",
    "rails",
    "root",
    "bytes",
    "blocks",
    "cycles",
    "time_ns",
    "wire_bound_cycles",
    "frames",
    "crc_errors",
    "resent_frames",
    "verified",
    "error",
    "bottleneck",
    "version",
    "copies",
    "warnings",
];

/// A key and the values that it takes: `KEY=V1,V2,…`. Commas inside brackets do not split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vary {
    /// The key.
    pub key: String,
    /// Its values, as typed.
    pub values: Vec<String>,
}

impl FromStr for Vary {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, list) =
            text.split_once('=').ok_or(Error::Input(format!("`{text}` is not KEY=V1,V2,…")))?;
        let mut depth = 0;
        let is_split = |c: char| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            c == ',' && depth == 0
        };
        let values: Vec<_> = list.split(is_split).map(|value| value.trim().to_owned()).collect();
        let mut scenario = Scenario::default();
        values.iter().try_for_each(|value| scenario.set(key, value))?;
        let key = scenario.key(key)?.name;
        Ok(Self { key, values })
    }
}

impl Vary {
    fn is_file(&self) -> bool {
        ["payload", "schedule"].contains(&self.key.as_str())
    }

    /// Each value as a result records it.
    fn parsed(&self) -> Result<Vec<Value>> {
        let mut scenario = Scenario::default();
        let parse = |value: &String| {
            scenario.set(&self.key, value)?;
            Ok(scenario.key(&self.key)?.value)
        };
        self.values.iter().map(parse).collect()
    }

    /// Each value's cell, unless the run decides it.
    fn cells(&self) -> Result<Vec<Option<String>>> {
        let cell = |(typed, value): (&String, Value)| match self.key.as_str() {
            key if !SCALARS.contains(&key) => Some(as_text(typed)),
            "blocks" | "copies" => None,
            _ => Some(text_of(&value)).filter(|text| text != "auto"),
        };
        Ok(self.values.iter().zip(self.parsed()?).map(cell).collect())
    }
}

fn inputs(base: &Scenario, varies: &[Vary]) -> Vec<std::path::PathBuf> {
    let varied = varies.iter().filter(|vary| vary.is_file()).flat_map(|vary| &vary.values);
    base.inputs().into_iter().chain(varied.map(Into::into)).collect()
}

/// `I/N`: every Nth point from the Ith on, I from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        parse()
            .filter(|shard| shard.index < shard.count)
            .ok_or(Error::Input("a shard is I/N, with I from 0 to N - 1".to_owned()))
    }
}

/// One point's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Its number in the whole sweep. The last key changes fastest.
    pub point: usize,
    /// Its cells, by [`Sweep::columns`].
    pub cells: Vec<String>,
}

/// A checked sweep.
#[derive(Clone, Debug)]
pub struct Sweep {
    base: Scenario,
    varies: Vec<Vary>,
    /// For each value of each varied key, its cell, unless the run decides that.
    shown: Vec<Vec<Option<String>>>,
    /// The points of all shards.
    count: usize,
    points: Vec<usize>,
    columns: Vec<String>,
    fingerprints: Fingerprints,
}

impl Sweep {
    /// The points of `shard` in the cross product of `varies`, each on top of `base`.
    pub fn new(base: &Scenario, varies: Vec<Vary>, shard: Shard) -> Result<Self> {
        let count =
            varies.iter().fold(1_usize, |count, vary| count.saturating_mul(vary.values.len()));
        ensure!(
            count <= MOST_POINTS,
            "the sweep has {count} points, but the limit is {MOST_POINTS}"
        );
        let mut columns: Vec<String> = Vec::new();
        for Vary { key, .. } in &varies {
            ensure!(
                !columns.contains(key),
                "{key} is varied twice; list all its values in one --vary"
            );
            columns.push(key.clone());
        }
        let others = SCALARS.iter().filter(|&&name| varies.iter().all(|vary| vary.key != name));
        columns.extend(others.chain(&["point"]).map(|&name| name.to_owned()));
        let points = (shard.index..count).step_by(shard.count).collect();
        let shown = varies.iter().map(Vary::cells).collect::<Result<_>>()?;
        let fingerprints = Fingerprints::new(base, &varies)?;
        let sweep =
            Self { base: base.clone(), varies, shown, count, points, columns, fingerprints };

        // A point that makes no sense gets a row. If none does, the sweep itself makes none.
        let check = |point| sweep.scenario(point)?.machine().map(drop);
        if count <= 1000 && (1..count).all(|point| check(point).is_err()) {
            check(0)?;
        }
        Ok(sweep)
    }

    /// The files that its points read.
    pub fn inputs(&self) -> Vec<std::path::PathBuf> {
        inputs(&self.base, &self.varies)
    }

    /// The keys that it varies.
    pub fn varies(&self) -> &[Vary] {
        &self.varies
    }

    /// The CSV's header. The last column, `point`, names the sweep and the point.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// A row's cell in the column `name`.
    pub fn cell<'r>(&self, row: &'r Row, name: &str) -> &'r str {
        self.columns
            .iter()
            .position(|column| column == name)
            .map_or("", |column| &row.cells[column])
    }

    /// For each varied key, the index of its value at `point`.
    pub fn choices(&self, mut point: usize) -> Vec<usize> {
        let mut choices = vec![0; self.varies.len()];
        for (choice, vary) in choices.iter_mut().zip(&self.varies).rev() {
            (*choice, point) = (point % vary.values.len(), point / vary.values.len());
        }
        choices
    }

    fn values(&self, point: usize) -> impl Iterator<Item = (&str, &str)> {
        self.varies
            .iter()
            .zip(self.choices(point))
            .map(|(vary, choice)| (vary.key.as_str(), vary.values[choice].as_str()))
    }

    fn scenario(&self, point: usize) -> Result<Scenario> {
        let mut scenario = self.base.clone();
        self.values(point).try_for_each(|(key, value)| scenario.set(key, value))?;
        Ok(scenario)
    }

    fn row(&self, point: usize, attempt: Attempt) -> Row {
        let mut results = match attempt {
            Ok((report, warnings)) => {
                let mut results = serde_json::json!(report.without_counters());
                results["warnings"] = warnings.join(BETWEEN_WARNINGS).into();
                results
            }
            Err(error) => {
                let mut keys = serde_json::json!(self.scenario(point).ok());
                for (name, value) in [
                    ("verified", false.into()),
                    ("error", error.to_string().into()),
                    ("version", VERSION.into()),
                ] {
                    keys[name] = value;
                }
                keys
            }
        };
        results["point"] = self.fingerprints.name(point).into();
        for (key, value) in self.values(point).filter(|(key, _)| !SCALARS.contains(key)) {
            results[key] = value.into();
        }
        let cell = |name: &String| match &results[name] {
            Value::Null => String::new(),
            Value::String(text) => as_text(text),
            other => text_of(other),
        };
        Row { point, cells: self.columns.iter().map(cell).collect() }
    }

    /// The version that made `row`, unless it is this one.
    pub fn other_version<'r>(&self, row: &'r Row) -> Option<&'r str> {
        Some(self.cell(row, "version")).filter(|&version| version != VERSION)
    }

    /// The warnings in `rows`, each once, with the number of rows that have it.
    pub fn warnings<'r>(&self, rows: &'r [Row]) -> BTreeMap<&'r str, usize> {
        let mut counts = BTreeMap::new();
        let all = rows.iter().flat_map(|row| self.cell(row, "warnings").split(BETWEEN_WARNINGS));
        all.filter(|text| !text.is_empty()).for_each(|text| *counts.entry(text).or_default() += 1);
        counts
    }

    /// Runs every point and writes the CSV in order, flushing each row once those before it are
    /// written. If it is interrupted, it also writes the rows that were waiting. Returns the rows.
    pub fn run(&self, batch: Batch, mut out: impl Write) -> Result<Vec<Row>> {
        let mut write = |cells: &[String]| {
            out.write_all(Dialect::default().line(cells).as_bytes())
                .and_then(|()| out.flush())
                .map_err(Error::io("the sweep's CSV"))
        };
        write(&self.columns)?;
        let (mut rows, mut waiting) = (Vec::new(), BTreeMap::new());
        let ending = self.run_points(&self.points, batch, |row| {
            waiting.insert(row.point, row);
            while let Some(row) = self.points.get(rows.len()).and_then(|next| waiting.remove(next))
            {
                write(&row.cells)?;
                rows.push(row);
            }
            Ok(())
        });
        if matches!(ending, Err(Error::Interrupted)) {
            waiting.values().try_for_each(|row| write(&row.cells))?;
        }
        ending.map(|()| rows)
    }

    /// `take` gets each row as soon as its point has run.
    fn run_points(
        &self,
        points: &[usize],
        batch: Batch,
        take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        batch.run(
            points.len(),
            ROW_BYTES,
            |index| self.scenario(points[index]),
            |index, attempt| self.row(points[index], attempt),
            take,
        )
    }
}

/// One line, which a spreadsheet does not take for a formula.
fn as_text(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", text.replace(char::is_control, " "))
}
