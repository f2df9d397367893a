//! Checks the files that a command will write, before it touches any.

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Refuses an output that is an input, another output, or in no folder that takes it.
pub fn check<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>, inputs: &[PathBuf]) -> Result<()> {
    let mut places = Vec::new();
    for output in outputs {
        keep_inputs([output], inputs)?;
        let cannot = || format!("cannot write {}", output.display());
        let folder = std::path::absolute(output)
            .and_then(|path| path.with_file_name("").canonicalize())
            .with_context(cannot)?;
        ensure!(!output.is_dir(), "{}: it is a folder", cannot());
        if output.is_file() {
            OpenOptions::new().append(true).open(output).with_context(cannot)?;
        } else if !output.exists() {
            tempfile::tempfile_in(&folder).with_context(cannot)?;
        }
        let place =
            output.canonicalize().unwrap_or(folder.join(output.file_name().unwrap_or_default()));
        ensure!(!places.contains(&place), "{} is named for two outputs", output.display());
        places.push(place);
    }
    Ok(())
}

/// Refuses an output that is an input, under any name.
pub fn keep_inputs(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: &[PathBuf],
) -> Result<()> {
    for output in outputs.into_iter().filter(|output| output.as_ref().is_file()) {
        if let Some(input) = inputs.iter().find(|input| {
            input.is_file() && same_file::is_same_file(input, &output).unwrap_or(false)
        }) {
            bail!(
                "writing {} would overwrite the input {}",
                output.as_ref().display(),
                input.display()
            );
        }
    }
    Ok(())
}

/// Refuses a name that promises another format. The message names the first two `extensions`.
pub fn expect_extension(flag: &str, path: Option<&PathBuf>, extensions: &[&str]) -> Result<()> {
    let Some(path) = path.filter(|path| path.is_file() || !path.exists()) else { return Ok(()) };
    let own = path.extension().unwrap_or_default();
    let is_known = extensions.iter().any(|known| own.eq_ignore_ascii_case(known));
    ensure!(
        is_known,
        "{flag} {}: the name must end in .{}",
        path.display(),
        extensions[..extensions.len().min(2)].join(" or .")
    );
    Ok(())
}

/// Checks the file of `--plot`.
pub fn check_plot(path: Option<&PathBuf>, inputs: &[PathBuf]) -> Result<()> {
    expect_extension("--plot", path, &["svg"])?;
    check(path, inputs)?;
    Ok(path.map_or(Ok(()), |path| railcast::plot::SEAL.check(path))?)
}

/// Whether writing to `path` writes to the standard output.
pub fn is_stdout(path: &Path) -> bool {
    // Opening a named pipe to compare it would wait for a writer.
    let is_same = || Ok::<_, io::Error>(Handle::from_path(path)? == Handle::stdout()?);
    let is_named = |path: &Path| ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == *name);
    is_named(path)
        || path.read_link().is_ok_and(|link| is_named(&link))
        || path.is_file() && is_same().unwrap_or(false)
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// A file that is made when the first byte comes, so that a refused run leaves it alone.
pub struct Lazy<'a>(pub &'a Path, pub Option<BufWriter<File>>);

impl Write for Lazy<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.1 {
            Some(file) => file.write(bytes),
            None => {
                self.1.insert(BufWriter::with_capacity(1 << 18, File::create(self.0)?)).write(bytes)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.as_mut().map_or(Ok(()), Write::flush)
    }
}
