//! Where builds of RTL are kept, and whether one is still that of its sources.

use crate::scenario::CRC64;
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

fn checksum(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> u64 {
    let mut digest = CRC64.digest();
    for part in parts {
        digest.update(&part.as_ref().len().to_le_bytes());
        digest.update(part.as_ref());
    }
    digest.finalize()
}

/// The place of one design in the user's cache.
pub(super) struct Cache {
    pub folder: PathBuf,
    /// Lists the files that the last build read, one on each line.
    pub list: PathBuf,
    /// Verilator's own code, which all designs share.
    pub runtime: PathBuf,
    /// Where modules and includes are looked for.
    searched: Vec<PathBuf>,
}

impl Cache {
    /// `tools` and `design` say all that a build of `module` depends on, but for its sources' text.
    pub fn new(module: &str, tools: &str, design: &str, searched: Vec<PathBuf>) -> Result<Self> {
        let lacking =
            || Error::Input("there is no folder for builds of RTL; set XDG_CACHE_HOME".into());
        let folder = dirs::cache_dir().ok_or_else(lacking)?.join("railcast");
        let list = folder.join(format!("{module}-{:016x}.sources", checksum([tools, design])));
        let runtime = folder.join(format!("runtime-{:016x}.o", checksum([tools])));
        Ok(Self { folder, list, runtime, searched })
    }

    /// The library, if it was built from the sources as they are now.
    pub fn kept(&self) -> Option<PathBuf> {
        Some(self.library(&fs::read_to_string(&self.list).ok()?)).filter(|path| path.is_file())
    }

    /// Where the library for the present text of `sources` is kept. A file that would now be found
    /// in place of one of them counts too.
    pub fn library(&self, sources: &str) -> PathBuf {
        let mut paths: BTreeSet<_> = sources.lines().map(PathBuf::from).collect();
        for source in sources.lines().map(Path::new) {
            for name in self.searched.iter().filter_map(|folder| source.strip_prefix(folder).ok()) {
                for rival in self.searched.iter().map(|folder| folder.join(name)) {
                    paths.extend(["", "v", "sv"].map(|ending| rival.with_extension(ending)));
                    paths.insert(rival);
                }
            }
        }
        let text = |path| fs::read(path).map_or(Vec::new(), |text| [&[1], &text[..]].concat());
        let texts = checksum(paths.iter().map(text));
        self.list.with_extension(format!("{texts:016x}.so"))
    }
}
