//! A sweep into a file that may already hold some of its rows.

use super::{Row, Sweep, write};
use crate::error::ensure;
use crate::{Batch, Error, Result};
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

impl Sweep {
    /// Runs the points that the CSV at `path` lacks, and returns all its rows. A file from any
    /// other sweep is refused, untouched.
    pub fn run_into(&self, path: &Path, batch: Batch) -> Result<Vec<Row>> {
        let failed = || Error::io(path.display());
        if path.exists() && !path.is_file() {
            return self.run(batch, File::create(path).map_err(failed())?);
        }
        let mut file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .map_err(failed())?;
        ensure!(
            !matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)),
            "another sweep is writing {}; give each its own --out",
            path.display()
        );
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed())?;
        // A sweep that was killed may have left half a line.
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let is_ours = whole > 0 || self.columns.join(",").as_bytes().starts_with(&bytes);
        let rows = self.parse(&bytes[..whole]).filter(|_| is_ours);
        let mut rows = rows.ok_or(Error::Input(format!(
            "{} is not from this sweep: its scenario, --vary or --shard differs; remove it, or choose another --out",
            path.display()
        )))?;

        file.set_len(whole as u64).and_then(|()| file.seek(SeekFrom::End(0))).map_err(failed())?;
        let mut writer = csv::Writer::from_writer(&file);
        if whole == 0 {
            write(&mut writer, &self.columns)?;
        }
        // A point that the host had no memory for may fit now.
        let found = rows.len();
        rows.retain(|row| {
            !self.cell(row, "error").starts_with(crate::simulation::footprint::REFUSAL)
        });
        let is_clean = rows.len() == found;
        let done: std::collections::HashSet<_> = rows.iter().map(|row| row.point).collect();
        let missing: Vec<_> =
            self.points.iter().copied().filter(|point| !done.contains(point)).collect();
        rows.extend(self.run_points(&missing, batch, &mut writer)?);
        if !is_clean || !rows.is_sorted_by(|a, b| a.point < b.point) {
            rows.sort_by_key(|row| row.point);
            rows.dedup_by_key(|row| row.point);
            self.replace(path, &rows).map_err(failed())?;
        }
        Ok(rows)
    }

    /// The rows of `csv`, if all are points of this sweep.
    fn parse(&self, csv: &[u8]) -> Option<Vec<Row>> {
        let mut rows = Vec::new();
        for (index, record) in csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(csv)
            .into_deserialize()
            .enumerate()
        {
            let cells: Vec<String> = record.ok()?;
            if cells != self.columns {
                let point = cells
                    .last()
                    .filter(|_| index > 0)?
                    .strip_prefix(&self.fingerprint)?
                    .parse()
                    .ok()?;
                self.points.binary_search(&point).ok()?;
                rows.push(Row { point, cells });
            }
        }
        Some(rows)
    }

    /// Rewrites the file in one step, so that no row is ever lost.
    fn replace(&self, path: &Path, rows: &[Row]) -> io::Result<()> {
        let path = path.canonicalize()?;
        let mut writer =
            csv::Writer::from_writer(tempfile::NamedTempFile::new_in(path.with_file_name(""))?);
        [&self.columns]
            .into_iter()
            .chain(rows.iter().map(|row| &row.cells))
            .try_for_each(|cells| writer.write_record(cells))?;
        let file = writer.into_inner().map_err(|error| error.into_error())?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    }
}
