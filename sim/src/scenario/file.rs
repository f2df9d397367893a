//! Scenarios in files: TOML, and the JSON of a result.

use super::setting::absolute;
use super::{Key, Scenario, Size, text_of};
use crate::error::ensure;
use crate::input::{self, is_stdin, line_of, read_text};
use crate::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

/// The largest file. A result for 16,384 nodes on 8 rails stays well below it.
const MOST_BYTES: u64 = 1 << 29;
const MOST_SCHEDULE_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
struct SavedResult {
    scenario: Value,
}

impl Scenario {
    /// Reads a TOML scenario, or the scenario in the JSON of a result. A path in the file is
    /// relative to the file. `-` is the standard input.
    pub fn load(path: &Path) -> Result<Self> {
        ensure!(
            path.extension().is_none_or(|extension| extension != "csv"),
            "{} is no scenario; pass a schedule with --schedule",
            path.display()
        );
        let mut scenario = Self::parse(&read_text(path, MOST_BYTES)?)
            .map_err(|error| error.at(input::name(path)))?;
        for named in [&mut scenario.payload.path, &mut scenario.schedule.path].into_iter().flatten()
        {
            if !is_stdin(named) && !input::is_pipe(path) {
                *named = path.with_file_name("").join(&named);
            }
        }
        Ok(scenario)
    }

    /// The text of the schedule at `path`. A pipe is read once for all clones of this scenario.
    pub(crate) fn schedule_text(&self, path: &Path) -> Result<Arc<str>> {
        self.pipes.read_text(path, MOST_SCHEDULE_BYTES)
    }

    /// Reads the text of such a file.
    pub fn parse(text: &str) -> Result<Self> {
        let start: String = text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
        ensure!(!start.is_empty(), "the file is empty");
        ensure!(
            start != "[{",
            "it holds several results; save the one to run in a file of its own"
        );
        if start.starts_with('{') {
            let SavedResult { scenario: keys } = serde_json::from_str(text)
                .map_err(|error| Error::Input(format!("not a result of `run --json`: {error}")))?;
            ensure!(
                keys.as_object().is_some_and(|keys| !keys.is_empty()),
                "not a result of `run --json`: its `scenario` holds no keys"
            );
            return Self::deserialize(keys).map_err(|error| Error::Input(error.to_string()));
        }
        let line =
            |error: &toml::de::Error| line_of(text, error.span().map_or(0, |span| span.start));
        let table = toml::Deserializer::parse(text).map_err(|error| {
            let line = line(&error);
            let quoted: String =
                text.lines().nth(line - 1).unwrap_or_default().trim().chars().take(60).collect();
            Error::Input(format!(
                "line {line}: {} in `{}`; TOML wants `key = \"value\"`, and `#` before a comment",
                error.message(),
                quoted.escape_debug()
            ))
        })?;
        Self::deserialize(table)
            .map_err(|error| Error::Input(format!("line {}: {}", line(&error), error.message())))
    }

    /// Every key with its meaning, as TOML that [`load`](Self::load) reads back.
    pub fn to_toml(&self) -> Result<String> {
        let machine = self.machine()?;
        let mut resolved = self.clone();
        if self.payload.path.is_none() {
            resolved.bytes = Some(Size(machine.config.bytes));
        }
        let (mut text, mut table) = (String::new(), String::new());
        for Key { name, meaning, value } in resolved.keys() {
            let (own_table, key) = name.split_once('.').unwrap_or(("", &name));
            if own_table != table {
                table = own_table.to_owned();
                let _ = writeln!(text, "[{table}]");
            }
            text.extend(meaning.lines().map(|line| format!("#{line}\n")));
            let now = |beats: u32| {
                format!("  # here {}", Size(u64::from(machine.config.beat_bytes * beats)))
            };
            let remark = match name.as_str() {
                _ if value != "auto" => String::new(),
                "adapter.buffer" => now(machine.config.adapter_buffer),
                "switch.buffer" => now(machine.config.switch.buffer),
                "fabric.spines" if self.fabric.leaf.is_some() => {
                    format!("  # here {}", machine.config.fabric().spines())
                }
                _ => String::new(),
            };
            // JSON's strings, numbers and arrays are TOML's too.
            let _ = match &value {
                Value::Null => writeln!(text, "# {key} = \"FILE\"\n"),
                Value::Object(file) => {
                    let path = absolute(Path::new(&text_of(&file["path"])))?;
                    writeln!(text, "{key} = {}\n", Value::from(path.to_string_lossy()))
                }
                Value::Number(number) if number.is_u64() && !number.is_i64() => {
                    writeln!(text, "{key} = \"{number}\"\n")
                }
                _ => writeln!(text, "{key} = {value}{remark}\n"),
            };
        }
        text.pop();
        Ok(text)
    }
}
