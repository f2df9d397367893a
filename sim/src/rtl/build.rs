//! Builds RTL into a shared library.
//!
//! It calls the C++ compiler itself, since Verilator's makefiles refuse paths with spaces.

use super::cache::Cache;
use super::{Library, ports};
use crate::error::ensure;
use crate::{Error, Instance, Result};
use railcast_hw::signal::Signal;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{fs, io};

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
    cache: Cache,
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
        let tools = format!("{verilator:?} {installed:?} {:?} {COMPILER_FLAGS}", compiler());
        let ports = ports::of(&instance.signals);
        let design = format!("{arguments:?} {} {SHIM}", ports::connections(&ports));
        let cache = Cache::new(&instance.module, &tools, &design, folders)?;
        Ok(Self { instance, verilator, arguments, ports, cache })
    }

    /// Loads the library. Unless one is kept, it tells `building` and builds it first.
    pub fn load(self, building: impl FnOnce()) -> Result<Arc<Library>> {
        let build = || {
            building();
            self.build()
        };
        Library::open(&self.cache.kept().map_or_else(build, Ok)?, self.ports)
    }

    fn failed(&self) -> impl FnOnce(io::Error) -> Error + use<> {
        Error::io(format!("the builds of RTL in {}", self.cache.folder.display()))
    }

    /// Files reach the cache by renaming, so that runs may build side by side.
    fn build(&self) -> Result<PathBuf> {
        let cache = &self.cache;
        let scratch =
            fs::create_dir_all(&cache.folder).and_then(|()| tempfile::tempdir_in(&cache.folder));
        let scratch = scratch.map_err(self.failed())?;
        let folder = scratch.path();
        let sources = self.verilate(folder)?;
        let library = cache.library(&sources);
        self.write_sources(folder, &sources).map_err(self.failed())?;

        let keep =
            |name: &str, path: &Path| fs::rename(folder.join(name), path).map_err(self.failed());
        if !cache.runtime.is_file() {
            self.compile(folder, &[&"-c", &"runtime.cpp"])?;
            keep("runtime.o", &cache.runtime)?;
        }
        self.compile(
            folder,
            &[&"-shared", &LINKER_FLAG, &"-o", &"module.so", &"shim.cpp", &cache.runtime],
        )?;
        keep("module.so", &library)?;
        keep("sources", &cache.list).map(|()| library)
    }

    /// Has Verilator write its C++ into `folder`, and checks the ports. Returns the files that it
    /// read, one on each line.
    fn verilate(&self, folder: &Path) -> Result<String> {
        let Instance { module, scope, .. } = self.instance;
        let read = |name: &str| fs::read_to_string(folder.join(name)).map_err(self.failed());
        run(Command::new(&self.verilator).args(&self.arguments), folder)
            .map_err(|error| error.at(format!("Verilator cannot build `{module}`")))?;
        let wrong = ports::mismatches(&read("Vtop.h")?, &self.ports);
        ensure!(
            wrong.is_empty(),
            "`{module}` does not have the ports of {scope}, which `railcast vectors` writes out:\n  {}",
            wrong.join("\n  ")
        );
        let files = read("Vtop__verFiles.dat")?;
        let sources = files
            .lines()
            .filter_map(|line| line.strip_prefix("S ")?.split_once('"')?.1.strip_suffix('"'));
        Ok(sources
            .filter(|path| !path.contains("verilator_bin"))
            .map(|path| format!("{path}\n"))
            .collect())
    }

    /// Writes our own C++ beside Verilator's, and the list of `sources`.
    fn write_sources(&self, folder: &Path, sources: &str) -> io::Result<()> {
        let mut model: Vec<_> =
            fs::read_dir(folder)?.flatten().map(|file| file.file_name()).collect();
        model.retain(|name| Path::new(name).extension().is_some_and(|ending| ending == "cpp"));
        model.sort();
        let model: String = model.iter().map(|name| format!("#include {name:?}\n")).collect();
        let texts = [
            ("model.h", &*model),
            ("ports.h", &ports::connections(&self.ports)),
            ("shim.cpp", SHIM),
            ("runtime.cpp", RUNTIME),
            ("sources", sources),
        ];
        texts.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
    }

    /// Runs the C++ compiler in `folder`, with Verilator's headers and these `arguments`.
    fn compile(&self, folder: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
        let root = run(Command::new(&self.verilator).args(["--getenv", "VERILATOR_ROOT"]), folder)?;
        let mut command = Command::new(compiler());
        for headers in ["include", "include/vltstd"] {
            command.arg("-I").arg(Path::new(root.trim_end()).join(headers));
        }
        run(command.args(COMPILER_FLAGS.split_whitespace()).args(arguments), folder).map_err(
            |error| error.at(format!("the C++ compiler cannot build `{}`", self.instance.module)),
        )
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
