//! Builds RTL into a shared library, and keeps that for next time.
//!
//! It calls the C++ compiler itself, since Verilator's makefiles refuse paths with spaces.

use super::{Library, ports};
use crate::error::ensure;
use crate::{Error, Instance, Result};
use railcast_hw::signal::Signal;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

const SHIM: &str = include_str!("shim.cpp");
const RUNTIME: &str = "#include \"verilated.cpp\"\n#include \"verilated_threads.cpp\"\n";
const VERILATOR_FLAGS: &str = "--cc --prefix Vtop --Mdir . -O3 --expand-limit 256 --assert --no-timing --x-assign 0 -Wno-fatal -Wno-lint -Wno-style";
/// The shim takes over what ends a simulation, and `$display` goes to the standard error.
const COMPILER_FLAGS: &str = "-std=c++17 -O2 -w -fPIC -fvisibility=hidden -pthread -DVL_USER_FINISH -DVL_USER_STOP \
    -DVL_USER_FATAL -DVL_TIME_CONTEXT -DVL_PRINTF(...)=fprintf(stderr,__VA_ARGS__)";
/// A function that the RTL imports and nothing defines must fail the build, and not the run.
const LINKER_FLAG: &str = if cfg!(target_os = "linux") { "-Wl,-z,defs" } else { "-w" };
/// Lines of a tool's complaints that an error shows.
const MOST_LINES: usize = 30;

/// RTL for one kind of module, with one set of parameters.
pub(crate) struct Design<'a> {
    instance: &'a Instance,
    verilator: PathBuf,
    arguments: Vec<OsString>,
    ports: Vec<Signal>,
    /// Where modules and includes are looked for.
    folders: Vec<PathBuf>,
    cache: PathBuf,
    /// Checksums of the tools, and of all but the sources' text.
    tools: u64,
    key: u64,
}

fn checksum(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> u64 {
    static CRC: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
    let mut digest = CRC.digest();
    for part in parts {
        digest.update(&part.as_ref().len().to_le_bytes());
        digest.update(part.as_ref());
    }
    digest.finalize()
}

impl<'a> Design<'a> {
    /// The module of `instance` in `files`. What they lack is looked for in their folders.
    pub fn new(instance: &'a Instance, files: &[PathBuf]) -> Result<Self> {
        let mut arguments: Vec<OsString> = VERILATOR_FLAGS.split(' ').map(Into::into).collect();
        arguments.extend(["--top-module".into(), instance.module.clone().into()]);
        for &(name, value) in &instance.parameters {
            let size = if value > i32::MAX as u64 { "64'd" } else { "" };
            arguments.push(format!("-G{name}={size}{value}").into());
        }
        let mut folders = Vec::new();
        for file in files {
            let path = fs::canonicalize(file).map_err(Error::io(file.display()))?;
            ensure!(path.is_file(), "{} is not a file", file.display());
            folders.push(path.with_file_name(""));
            arguments.extend(["-y".into(), path.with_file_name("").into(), path.into()]);
        }
        let verilator = which::which("verilator").map_err(|_| {
            Error::Input("RTL needs Verilator 5, and there is no `verilator` on the PATH".into())
        })?;
        let installed = fs::metadata(&verilator).and_then(|file| file.modified()).ok();
        let tools = checksum([
            format!("{verilator:?} {installed:?} {:?}", compiler()),
            COMPILER_FLAGS.into(),
        ]);
        let ports = ports::of(&instance.signals);
        let key =
            checksum([format!("{tools} {arguments:?}"), ports::connections(&ports), SHIM.into()]);
        let cache = dirs::cache_dir().ok_or_else(|| {
            Error::Input("there is no folder for builds of RTL; set XDG_CACHE_HOME".into())
        })?;
        let cache = cache.join("railcast");
        Ok(Self { instance, verilator, arguments, ports, folders, cache, tools, key })
    }

    /// Lists the files that the last build read, one on each line.
    fn list(&self) -> PathBuf {
        self.cache.join(format!("{}-{:016x}.sources", self.instance.module, self.key))
    }

    /// Where the library for the present text of `sources` is kept. A file that would now be found
    /// in place of one of them counts too.
    fn library(&self, sources: &str) -> PathBuf {
        let mut paths: BTreeSet<_> = sources.lines().map(PathBuf::from).collect();
        for source in sources.lines().map(Path::new) {
            for name in self.folders.iter().filter_map(|folder| source.strip_prefix(folder).ok()) {
                for rival in self.folders.iter().map(|folder| folder.join(name)) {
                    paths.extend(["", "v", "sv"].map(|ending| rival.with_extension(ending)));
                    paths.insert(rival);
                }
            }
        }
        let text = |path| fs::read(path).map_or(Vec::new(), |text| [&[1], &text[..]].concat());
        let texts = checksum(paths.iter().map(text));
        self.list().with_extension(format!("{texts:016x}.so"))
    }

    /// Loads the library. Unless it was built from the sources as they are now, it tells
    /// `building` and builds it first.
    pub fn load(self, building: impl FnOnce()) -> Result<Arc<Library>> {
        let kept = fs::read_to_string(self.list()).map(|sources| self.library(&sources));
        let path = match kept {
            Ok(path) if path.is_file() => path,
            _ => {
                building();
                self.build()?
            }
        };
        Library::open(&path, self.ports)
    }

    fn build(&self) -> Result<PathBuf> {
        let failed = || Error::io(format!("the builds of RTL in {}", self.cache.display()));
        let scratch =
            fs::create_dir_all(&self.cache).and_then(|()| tempfile::tempdir_in(&self.cache));
        let (scratch, module) = (scratch.map_err(failed())?, &self.instance.module);
        let folder = scratch.path();
        let read = |name: &str| fs::read_to_string(folder.join(name)).map_err(failed());
        run(Command::new(&self.verilator).args(&self.arguments), folder)
            .map_err(|error| error.at(format!("Verilator cannot build `{module}`")))?;

        let inputs = read("Vtop__verFiles.dat")?;
        let inputs = inputs
            .lines()
            .filter_map(|line| line.strip_prefix("S ")?.split_once('"')?.1.strip_suffix('"'));
        let sources: String = inputs
            .filter(|path| !path.contains("verilator_bin"))
            .map(|path| format!("{path}\n"))
            .collect();
        let library = self.library(&sources);
        let wrong = ports::mismatches(&read("Vtop.h")?, &self.ports);
        ensure!(
            wrong.is_empty(),
            "`{module}` does not have the ports of {}, which `railcast vectors` writes out:\n  {}",
            self.instance.scope,
            wrong.join("\n  ")
        );

        let mut model: Vec<_> = fs::read_dir(folder)
            .map_err(failed())?
            .flatten()
            .map(|entry| entry.file_name())
            .collect();
        model.retain(|name| Path::new(name).extension() == Some(OsStr::new("cpp")));
        model.sort();
        let model: String = model.iter().map(|name| format!("#include {name:?}\n")).collect();
        let texts = [
            ("model.h", &*model),
            ("ports.h", &ports::connections(&self.ports)),
            ("shim.cpp", SHIM),
            ("runtime.cpp", RUNTIME),
            ("sources", &sources),
        ];
        texts
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.join(name), text))
            .map_err(failed())?;
        let root = run(Command::new(&self.verilator).args(["--getenv", "VERILATOR_ROOT"]), folder)?;
        let include = Path::new(root.trim_end()).join("include");
        let compile = |arguments: &[&OsStr]| {
            let mut command = Command::new(compiler());
            command
                .args(COMPILER_FLAGS.split_whitespace())
                .arg("-I")
                .arg(&include)
                .arg("-I")
                .arg(include.join("vltstd"));
            run(command.args(arguments), folder)
                .map_err(|error| error.at(format!("the C++ compiler cannot build `{module}`")))
        };
        let keep = |name: &str, path: &Path| fs::rename(folder.join(name), path).map_err(failed());
        let runtime = self.cache.join(format!("runtime-{:016x}.o", self.tools));
        if !runtime.is_file() {
            compile(&["-c", "runtime.cpp"].map(OsStr::new))?;
            keep("runtime.o", &runtime)?;
        }
        compile(
            &[
                &["-shared", LINKER_FLAG, "-o", "module.so", "shim.cpp"].map(OsStr::new)[..],
                &[runtime.as_os_str()],
            ]
            .concat(),
        )?;
        keep("module.so", &library)?;
        keep("sources", &self.list()).map(|()| library)
    }
}

fn compiler() -> OsString {
    std::env::var_os("CXX").unwrap_or("c++".into())
}

/// Runs a tool in `folder`, and returns what it printed.
fn run(command: &mut Command, folder: &Path) -> Result<String> {
    let output = command.current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|cause| {
        Error::Input(format!("cannot run {}: {cause}", command.get_program().display()))
    })?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    let lines = complaints
        .lines()
        .skip_while(|line| complaints.contains("%Error") && !line.starts_with("%Error"));
    ensure!(
        output.status.success(),
        "{}\n{}",
        output.status,
        lines.take(MOST_LINES).collect::<Vec<_>>().join("\n")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
