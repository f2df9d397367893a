//! A sweep into a file that may already hold some of its rows.

use super::sheet::Sheet;
use super::{Row, Sweep, VERSION};
use crate::error::ensure;
use crate::{Batch, Error, Result, input};
use std::collections::{BTreeMap, HashSet};
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;

/// The largest file: the most points, with a kilobyte each.
const MOST_BYTES: u64 = 1 << 30;
const MOST_LINE_WARNINGS: usize = 10;

impl Sweep {
    /// Like [`resume`](Self::resume), without the warnings.
    pub fn run_into(&self, path: &Path, batch: Batch) -> Result<Vec<Row>> {
        self.resume(path, batch, drop)
    }

    /// Runs the points that the CSV at `path` lacks, and returns a row for each point. Each row is
    /// added as soon as it is known, and they are sorted at the end, also after an interrupt. What
    /// a user added to the file is kept. Any other file is refused, untouched. Before any point
    /// runs, `warn` hears of rows of other versions and of lines that are no whole rows.
    pub fn resume(&self, path: &Path, batch: Batch, warn: impl FnMut(String)) -> Result<Vec<Row>> {
        let failed = || Error::io(path.display());
        if path.exists() && !path.is_file() {
            return self.run(batch, File::create(path).map_err(failed())?);
        }
        let mut file = OpenOptions::new().append(true).create(true).open(path).map_err(failed())?;
        ensure!(
            !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            "another sweep is writing {}; give each its own --out",
            path.display()
        );
        let rows = self.complete(&mut file, path, batch, warn);
        // Closing is not enough while a child of this process holds a copy of the handle.
        let _ = file.unlock();
        rows
    }

    fn complete(
        &self,
        file: &mut File,
        path: &Path,
        batch: Batch,
        warn: impl FnMut(String),
    ) -> Result<Vec<Row>> {
        let failed = || Error::io(path.display());
        let (bytes, mut sheet) = self.load(path)?;
        sheet.tidy(&HashSet::new());
        let warnings = self.file_warnings(&sheet).into_iter();
        warnings.map(|warning| format!("{}: {warning}", path.display())).for_each(warn);
        store(file, path, &bytes, &sheet.text()).map_err(failed())?;

        let ran = sheet.lines.iter().filter(|line| !sheet.is_refusal(line));
        let done: HashSet<_> = ran.filter_map(|line| line.point).collect();
        let missing: Vec<_> =
            self.points.iter().copied().filter(|point| !done.contains(point)).collect();
        let mut rows = Vec::new();
        let ending = self.run_points(&missing, batch, |row| {
            let line = sheet.dialect.line(&sheet.line_of(&row).cells);
            rows.push(row);
            file.write_all(line.as_bytes()).map_err(failed())
        });
        if matches!(ending, Err(Error::Io { .. })) {
            return ending.map(|()| rows);
        }

        // The user may have saved the file meanwhile, with edits and without the latest rows.
        let (bytes, mut sheet) = self.load(path)?;
        sheet.lines.extend(rows.iter().map(|row| sheet.line_of(row)).collect::<Vec<_>>());
        sheet.tidy(&rows.iter().map(|row| row.point).collect());
        store(file, path, &bytes, &sheet.text()).map_err(failed())?;
        ending.map(|()| sheet.rows())
    }

    fn load(&self, path: &Path) -> Result<(Vec<u8>, Sheet<'_>)> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let file = File::open(path).map_err(Error::io(&name))?;
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(&name))?;
        let text = input::decode(&bytes[..], &name, MOST_BYTES)
            .map_err(|error| Error::Input(format!("{error}, or choose another --out")))?;
        let mut sheet = Sheet::read(self, &text).map_err(|error| error.at(&name))?;
        sheet.dialect.has_byte_order_mark = text.as_bytes() != bytes;
        Ok((bytes, sheet))
    }

    fn file_warnings(&self, sheet: &Sheet) -> Vec<String> {
        let mut warnings: Vec<_> =
            sheet.warnings.iter().take(MOST_LINE_WARNINGS).cloned().collect();
        let (rows, mut versions) = (sheet.rows(), BTreeMap::<_, usize>::new());
        let repeats = sheet.lines.iter().filter(|line| line.point.is_some()).count() - rows.len();
        if repeats > 0 {
            warnings.push(format!(
                "{repeats} of its rows repeat a point with other cells; all are kept, and the last of this version counts"
            ));
        }
        for version in rows.iter().filter_map(|row| self.other_version(row)) {
            *versions.entry(version).or_default() += 1;
        }
        warnings.extend(versions.iter().map(|(version, count)| format!(
            "{count} of its rows are from railcast {version}, and this is {VERSION}, whose times may differ; the `version` column tells them apart, and another --out runs all points anew"
        )));
        warnings
    }
}

/// Replaces `old` with `new` in one step, so that no row is ever lost. `file` stays locked.
fn store(file: &mut File, path: &Path, old: &[u8], new: &str) -> io::Result<()> {
    if old == new.as_bytes() {
        return Ok(());
    }
    if old.is_empty() && file.metadata()?.len() == 0 {
        return file.write_all(new.as_bytes());
    }
    let path = path.canonicalize()?;
    let mut copy = tempfile::Builder::new().append(true).tempfile_in(path.with_file_name(""))?;
    copy.write_all(new.as_bytes())?;
    copy.as_file().set_permissions(path.metadata()?.permissions())?;
    copy.as_file().sync_all()?;
    // Not every file system has locks.
    let _ = copy.as_file().try_lock();
    *file = copy.persist(path)?;
    Ok(())
}
