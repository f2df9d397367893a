//! Text from files, pipes and the standard input.

use crate::error::ensure;
use crate::units::Size;
use crate::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::collections::HashMap;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Whether `path` is `-`, which stands for the standard input.
pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether reading `path` uses up its text.
pub(crate) fn is_pipe(path: &Path) -> bool {
    is_stdin(path) || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// What a message calls `path`.
pub(crate) fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// The text of a file of at most `most` bytes, without its byte-order mark. `-` is the standard
/// input.
pub fn read_text(path: &Path, most: u64) -> Result<String> {
    if is_stdin(path) {
        return decode(io::stdin(), &name(path), most);
    }
    decode(std::fs::File::open(path).map_err(Error::io(name(path)))?, &name(path), most)
}

/// Like [`read_text`], for a source that is open.
pub(crate) fn decode(source: impl Read, name: &str, most: u64) -> Result<String> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut bytes = Vec::new();
    decoder.take(most.saturating_add(1)).read_to_end(&mut bytes).map_err(Error::io(name))?;
    ensure!(bytes.len() as u64 <= most, "{name} is larger than the limit of {}", Size(most));
    String::from_utf8(bytes).map_err(|error| {
        let line = line_of(error.as_bytes(), error.utf8_error().valid_up_to());
        Error::Input(format!("{name}: line {line} is not UTF-8 text; save the file as UTF-8"))
    })
}

/// The line, from 1, that holds the byte at `offset`.
pub(crate) fn line_of(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// The text of the pipes that were read so far. A pipe gives it only once, so clones share it.
#[derive(Clone, Default)]
pub struct Pipes(Arc<Mutex<HashMap<PathBuf, Arc<str>>>>);

impl Pipes {
    /// Like [`read_text`], but a pipe gives the same text every time.
    pub(crate) fn read_text(&self, path: &Path, most: u64) -> Result<Arc<str>> {
        if !is_pipe(path) {
            return Ok(read_text(path, most)?.into());
        }
        let mut texts = self.0.lock().expect("no thread has panicked");
        if !texts.contains_key(path) {
            texts.insert(path.to_owned(), read_text(path, most)?.into());
        }
        Ok(texts[path].clone())
    }
}

/// What has been read does not tell two scenarios apart.
impl PartialEq for Pipes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Pipes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Pipes")
    }
}
