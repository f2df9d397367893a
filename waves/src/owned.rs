//! Tells the files that railcast may replace from those that are somebody's work.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

const MARK: &str = "railcast checksum";

/// Whether `path` is a file with anything in it. A device or a pipe has nothing to lose.
fn is_taken(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

fn refusal(path: &Path) -> io::Error {
    let cause =
        "was edited, or is not railcast's, so it is kept; move it away, or choose another name";
    io::Error::new(io::ErrorKind::AlreadyExists, format!("{} {cause}", path.display()))
}

/// Refuses to replace a file unless `is_ours` accepts its first `bytes`.
pub fn check(path: &Path, bytes: u64, is_ours: impl FnOnce(&[u8]) -> bool) -> io::Result<()> {
    if !is_taken(path) {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path)?.take(bytes).read_to_end(&mut start)?;
    if is_ours(&start) { Ok(()) } else { Err(refusal(path)) }
}

/// A last line with the checksum of a text, as a comment between these two delimiters.
#[derive(Clone, Copy, Debug)]
pub struct Seal(pub &'static str, pub &'static str);

impl Seal {
    fn line(self, text: &[u8]) -> String {
        format!("{}{MARK} {:08x}{}\n", self.0, crc32fast::hash(text), self.1)
    }

    /// `text` with its seal.
    pub fn put_on(self, text: String) -> String {
        let line = self.line(text.as_bytes());
        text + &line
    }

    /// Refuses to replace a file unless its seal is unbroken.
    pub fn check(self, path: &Path) -> io::Result<()> {
        check(path, 1 << 28, |file| {
            let (text, line) = file.split_at(file.len().saturating_sub(self.line(&[]).len()));
            self.line(text).as_bytes() == line
        })
    }
}

fn checksum(path: &Path) -> io::Result<u32> {
    let (mut file, mut crc) = (BufReader::new(File::open(path)?), crc32fast::Hasher::new());
    while !file.fill_buf()?.is_empty() {
        crc.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(crc.finalize())
}

/// A folder of outputs, which lists the checksums of those that railcast wrote.
pub(crate) struct Folder {
    path: PathBuf,
    checksums: BTreeMap<String, u32>,
}

impl Folder {
    const LIST: &str = ".railcast-checksums";

    /// It need not exist yet.
    pub fn new(path: &Path) -> Self {
        let list = fs::read_to_string(path.join(Self::LIST)).unwrap_or_default();
        let entries = list.lines().filter_map(|line| {
            let (checksum, name) = line.split_once(' ')?;
            Some((name.to_owned(), u32::from_str_radix(checksum, 16).ok()?))
        });
        Self { path: path.to_owned(), checksums: entries.collect() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Refuses to replace a file unless it is as it was written.
    pub fn check(&self, name: &str) -> io::Result<()> {
        let path = self.path(name);
        // The user may have put a new text in its place.
        let listed = [name, &format!("{name}.new")].map(|name| self.checksums.get(name));
        if is_taken(&path) && !listed.contains(&Some(&checksum(&path)?)) {
            return Err(refusal(&path));
        }
        Ok(())
    }

    /// Lists a file that has just been written.
    pub fn record(&mut self, name: &str) -> io::Result<()> {
        self.checksums.insert(name.to_owned(), checksum(&self.path(name))?);
        let lines =
            self.checksums.iter().map(|(name, checksum)| format!("{checksum:08x} {name}\n"));
        fs::write(self.path(Self::LIST), lines.collect::<String>())
    }

    /// Writes a text that users may edit. If one has, and `text` is not what it was made from,
    /// `text` goes beside it as `NAME.new`. Returns the name under which it stands, if it does.
    pub fn write(&mut self, name: &str, text: &str) -> io::Result<Option<String>> {
        if self.check(name).is_ok() {
            fs::write(self.path(name), text)?;
            self.record(name).map(|()| Some(name.to_owned()))
        } else if self.checksums.get(name) == Some(&crc32fast::hash(text.as_bytes())) {
            Ok(None)
        } else {
            self.write(&format!("{name}.new"), text)
        }
    }
}
