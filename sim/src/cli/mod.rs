//! Parses and prints. All else is the library's.

mod args;
mod compare;
mod console;
mod diff;
mod outputs;
mod plan;
mod run;
mod signals;
mod sweep;
mod switch;
mod vectors;

use anyhow::Result;
use args::ScenarioArgs;
use clap::{CommandFactory, Parser};
use std::io::{self, Write};
use std::process::ExitCode;

/// A cycle-level model of broadcast on a cluster with several rails.
///
/// Exit status: 0, done and verified (diff: equal). 1, a simulation ran and failed (diff:
/// different). 2, bad input, or an output that cannot be written.
#[derive(Parser)]
#[command(name = "railcast", version)]
enum Command {
    /// Simulate one broadcast and check every node's memory
    Run(run::Args),
    /// Run all algorithms, or `--algorithm a,b`, on one scenario
    Compare(compare::Args),
    /// Print and check a schedule without simulating
    Plan(plan::Args),
    /// Run the cross product of values for any keys, as CSV
    Sweep(sweep::Args),
    /// Print the resolved scenario as commented TOML
    Config(ScenarioArgs),
    /// Load one crossbar with synthetic traffic
    Switch(switch::Args),
    /// Write a module's inputs and expected outputs for an RTL simulator
    Vectors(vectors::Args),
    /// Find the first cycle in which two dumps differ
    Diff(diff::Args),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Whether the command found what it hoped for: exit status 0 or 1.
type Passed = bool;

fn execute(command: Command, out: &mut dyn Write) -> Result<Passed> {
    match command {
        Command::Run(args) => run::main(&args, out),
        Command::Compare(args) => compare::main(args, out),
        Command::Plan(args) => plan::main(&args, out),
        Command::Sweep(args) => sweep::main(args, out),
        Command::Config(args) => {
            Ok(out.write_all(args.scenario()?.to_toml()?.as_bytes()).map(|()| true)?)
        }
        Command::Switch(args) => switch::main(&args, out),
        Command::Vectors(args) => vectors::main(&args, out),
        Command::Diff(args) => diff::main(args, out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "railcast", &mut script);
            Ok(out.write_all(&script).map(|()| true)?)
        }
    }
}

/// glibc reserves 64 MiB of address space for each thread's heap, and where a limit forbids that,
/// takes a page for each allocation. Under a limit, all threads share one heap.
fn share_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "foreign calls")]
    // SAFETY: `limit` outlives the call that fills it, and no other thread runs yet.
    unsafe {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

pub fn main() -> ExitCode {
    share_heap();
    let mut out = io::BufWriter::new(io::stdout());
    let result = execute(Command::parse(), &mut out);
    let flushed = out.flush();
    let error = match result.and_then(|passed| Ok(flushed.map(|()| passed)?)) {
        Ok(passed) => return ExitCode::from(u8::from(!passed)),
        Err(error) => error,
    };
    // Files name themselves in their errors, so a bare one is the standard output's.
    match (error.downcast_ref::<io::Error>(), error.downcast_ref::<railcast::Error>()) {
        (Some(cause), _) | (_, Some(railcast::Error::Io { cause, .. }))
            if cause.kind() == io::ErrorKind::BrokenPipe => {}
        (Some(cause), _) if error.chain().count() == 1 && cause.raw_os_error().is_some() => {
            console::say(format!("error: standard output: {cause}"))
        }
        _ => console::say(format!("error: {error:#}")),
    }
    ExitCode::from(if matches!(error.downcast_ref(), Some(railcast::Error::Interrupted)) {
        1
    } else {
        2
    })
}
