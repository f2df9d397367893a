//! The command line, as a user's shell sees it.
#![cfg(unix)]
#![cfg(feature = "cli")]

mod commands;
mod diff;
mod docs;
mod inputs;
mod memory;
mod outputs;
mod refusals;
mod rtl;
mod sweeps;
mod tools;
mod twin;

use std::path::{Path, PathBuf};
use std::process::Command;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A scratch folder with `railcast` on the path, and links to the repository's `sim`, `testbench` and README.
struct Shell(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Shell {
    fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        ["sim", "testbench", "README.md"].iter().for_each(|name| {
            std::os::unix::fs::symlink(repository().join(name), shell.path(name)).unwrap()
        });
        shell
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn run(&self, script: &str) -> Ran {
        let path = format!(
            "{}:{}",
            Path::new(env!("CARGO_BIN_EXE_railcast")).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let output = Command::new("bash")
            .args(["-eo", "pipefail", "-c", script])
            .current_dir(&self.0)
            .env("PATH", path)
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .output()
            .unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{script}\n{err}");
        Ran { status: output.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    fn exits(&self, status: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.status, status, "{script}\n{}{}", ran.out, ran.err);
        ran
    }

    #[track_caller]
    fn ok(&self, script: &str) -> String {
        self.exits(0, script).out
    }

    #[track_caller]
    fn json(&self, status: i32, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.exits(status, script).out).unwrap()
    }
}
