//! The arguments that several commands share.

use railcast::scenario::Size;
use railcast::{Error, Limits, Result, Scenario, is_stdin};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// A scenario is the defaults, then the file, then the flags, then `--set`.
#[derive(clap::Args)]
#[command(next_help_heading = "Scenario", allow_negative_numbers = true)]
pub struct ScenarioArgs {
    /// A TOML scenario, or the JSON of a result to run again; `-` is stdin
    #[arg(value_name = "SCENARIO")]
    file: Option<PathBuf>,
    /// The machine beneath the file and the flags: patent, 100g or 400g [default: patent]
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// Nodes in the cluster, from 2 to 16384 [default: 4]
    #[arg(long, value_name = "N")]
    nodes: Option<String>,
    /// Adapters in each node, from 1 to 8 [default: 3, or the preset's]
    #[arg(long, value_name = "K")]
    rails: Option<String>,
    /// The node that has the message [default: 0]
    #[arg(long, value_name = "NODE")]
    root: Option<String>,
    /// The message's size, such as 1500, 64KiB or 1MB [default: 64KiB]
    #[arg(long, value_name = "SIZE")]
    bytes: Option<String>,
    #[arg(long, value_name = "NAME", help = algorithm_help())]
    pub algorithm: Option<String>,
    /// Blocks to cut the message into [default: auto]
    #[arg(long, value_name = "M")]
    blocks: Option<String>,
    /// Seeds the message, the random arbiters, the bit errors and a stress [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// Broadcast this file in place of seeded random bytes
    #[arg(long, value_name = "FILE")]
    payload: Option<PathBuf>,
    /// Run this CSV schedule in place of an algorithm; `-` is stdin
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,
    /// Set any key; `railcast config` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Refuse what would need more of the host's memory
    #[arg(long, value_name = "SIZE", default_value_t = Limits::default().max_memory)]
    max_memory: Size,
}

fn algorithm_help() -> String {
    let names: Vec<_> = railcast::algorithms::ALL.iter().map(|algorithm| algorithm.name).collect();
    format!("One of auto, {} [default: auto]", names.join(", "))
}

impl ScenarioArgs {
    pub fn scenario(&self) -> Result<Scenario> {
        let mut scenario = self.file.as_deref().map_or(Ok(Scenario::default()), Scenario::load)?;
        // A flag replaces what it stands in for in the file.
        if let Some(path) = &self.payload {
            (scenario.payload, scenario.bytes) = (path.clone().into(), None);
        }
        if self.algorithm.is_some() {
            scenario.schedule = Default::default();
        }
        if let Some(path) = &self.schedule {
            (scenario.schedule, scenario.algorithm) = (path.clone().into(), "auto".to_owned());
        }
        let Self { preset, nodes, rails, root, bytes, algorithm, blocks, seed, .. } = self;
        let flags = [
            ("preset", preset),
            ("nodes", nodes),
            ("rails", rails),
            ("root", root),
            ("bytes", bytes),
            ("algorithm", algorithm),
            ("blocks", blocks),
            ("seed", seed),
        ];
        for (key, value) in flags {
            value.as_ref().map_or(Ok(()), |value| scenario.set(key, value))?;
        }
        self.set.iter().try_for_each(|setting| scenario.assign(setting))?;
        if [&self.file, &scenario.schedule.path]
            .iter()
            .all(|path| path.as_deref().is_some_and(is_stdin))
        {
            return Err(Error::Input(
                "the scenario and the schedule cannot both come from the standard input".to_owned(),
            ));
        }
        Ok(scenario)
    }

    pub fn limits(&self) -> Limits {
        Limits { max_memory: self.max_memory }
    }

    /// The files that no output may overwrite.
    pub fn inputs(&self, scenario: &Scenario) -> Vec<PathBuf> {
        // The shell may have opened a file as the standard input.
        let named = |path: PathBuf| if is_stdin(&path) { "/dev/stdin".into() } else { path };
        self.file.iter().cloned().chain(scenario.inputs()).map(named).collect()
    }
}

#[derive(clap::Args)]
pub struct ThreadArgs {
    /// The most threads to use; the output is the same [default: the cores, where they pay]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl ThreadArgs {
    pub fn get(&self) -> Option<usize> {
        self.threads.map(usize::from)
    }
}
