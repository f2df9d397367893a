//! Tells the files that railcast may replace from those that are somebody's work.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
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
    /// The line that seals a text with this `checksum`.
    pub(crate) fn line(self, checksum: u32) -> String {
        format!("{}{MARK} {checksum:08x}{}\n", self.0, self.1)
    }

    /// `text` with its seal.
    pub fn put_on(self, text: String) -> String {
        let line = self.line(crc32fast::hash(text.as_bytes()));
        text + &line
    }

    /// Refuses to replace a file unless its seal is unbroken.
    pub fn check(self, path: &Path) -> io::Result<()> {
        if !is_taken(path) {
            return Ok(());
        }
        let (mut file, mut line) = (File::open(path)?, Vec::new());
        let text = file.metadata()?.len().saturating_sub(self.line(0).len() as u64);
        let checksum = checksum((&mut file).take(text))?;
        file.read_to_end(&mut line)?;
        if self.line(checksum).as_bytes() == line { Ok(()) } else { Err(refusal(path)) }
    }

    /// The same, but passes a file that was never finished: one with no seal near its end.
    pub(crate) fn check_if_finished(self, path: &Path) -> io::Result<()> {
        let mut end = Vec::new();
        if is_taken(path) {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1 << 20)))?;
            file.read_to_end(&mut end)?;
        }
        if String::from_utf8_lossy(&end).contains(MARK) { self.check(path) } else { Ok(()) }
    }
}

fn checksum(file: impl Read) -> io::Result<u32> {
    let (mut file, mut crc) = (BufReader::with_capacity(1 << 16, file), crc32fast::Hasher::new());
    while !file.fill_buf()?.is_empty() {
        crc.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(crc.finalize())
}

/// A folder of outputs, which lists the checksums of those that railcast wrote.
pub struct Folder {
    path: PathBuf,
    /// None for a file that was begun and never finished.
    checksums: BTreeMap<String, Option<u32>>,
}

impl Folder {
    const LIST: &str = ".railcast-checksums";

    /// It need not exist yet.
    pub fn new(path: &Path) -> Self {
        let list = fs::read_to_string(path.join(Self::LIST)).unwrap_or_default();
        let entries = list.lines().filter_map(|line| {
            let (checksum, name) = line.split_once(' ')?;
            Some((name.to_owned(), u32::from_str_radix(checksum, 16).ok()))
        });
        Self { path: path.to_owned(), checksums: entries.collect() }
    }

    /// The path of the file `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Refuses to replace a file unless it is as it was written.
    pub fn check(&self, name: &str) -> io::Result<()> {
        let path = self.path(name);
        if !is_taken(&path) || self.checksums.get(name) == Some(&None) {
            return Ok(());
        }
        // The user may have put a new text in its place.
        let listed = [name, &format!("{name}.new")].map(|name| self.checksums.get(name));
        let found = Some(checksum(File::open(&path)?)?);
        if listed.contains(&Some(&found)) { Ok(()) } else { Err(refusal(&path)) }
    }

    /// Makes the folder, and lists files that are about to be written.
    pub fn begin(&mut self, names: &[impl AsRef<str>]) -> io::Result<()> {
        fs::create_dir_all(&self.path)?;
        self.checksums.extend(names.iter().map(|name| (name.as_ref().to_owned(), None)));
        self.save()
    }

    /// Lists the checksums of files that have been written.
    pub fn finish(&mut self, names: &[impl AsRef<str>]) -> io::Result<()> {
        for name in names.iter().map(AsRef::as_ref) {
            let path = self.path(name);
            let checksum = is_taken(&path).then(|| checksum(File::open(path)?)).transpose()?;
            self.checksums.insert(name.to_owned(), Some(checksum.unwrap_or(0)));
        }
        self.save()
    }

    fn save(&self) -> io::Result<()> {
        let lines = self.checksums.iter().map(|(name, checksum)| match checksum {
            Some(checksum) => format!("{checksum:08x} {name}\n"),
            None => format!("unfinished {name}\n"),
        });
        fs::write(self.path(Self::LIST), lines.collect::<String>())
    }

    /// Writes a text that users may edit. If one has, and `text` is not what it was made from,
    /// `text` goes beside it as `NAME.new`. Returns the name under which it stands, if it does.
    pub(crate) fn write(&mut self, name: &str, text: &str) -> io::Result<Option<String>> {
        if self.check(name).is_ok() {
            fs::write(self.path(name), text)?;
            self.finish(&[name]).map(|()| Some(name.to_owned()))
        } else if self.checksums.get(name) == Some(&Some(crc32fast::hash(text.as_bytes()))) {
            Ok(None)
        } else {
            self.write(&format!("{name}.new"), text)
        }
    }
}
