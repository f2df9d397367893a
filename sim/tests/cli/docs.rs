//! Keeps the docs true. `UPDATE_DOCS=1` rewrites what is generated.
//!
//! A `sh` block is run. A `console` block is run, and must print what it shows. A comment on the
//! line before a block can say `ci` (it needs outside tools or time), or `not run`. The comments
//! `ports SCOPE` and `snapshot NAME` stand before generated text.

use crate::{Shell, repository};
use railcast::hw::signal::{Direction, Format};
use railcast::{Instance, Scenario};
use std::path::{Path, PathBuf};

/// The README's `cargo run` is the binary under test. Other uses of cargo and of viewers do nothing.
const PRELUDE: &str = "cargo() { if [ \"$1 $2 $3\" = 'run --release --' ]; then shift 3; railcast \"$@\"; fi; }; gtkwave() { test -s \"$1\"; }\n";

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let expand = |path: PathBuf| {
        if path.is_dir() {
            files(&path, extension)
        } else {
            Vec::from_iter(
                Some(path).filter(|path| path.extension().is_some_and(|own| own == extension)),
            )
        }
    };
    paths.flat_map(expand).collect()
}

fn pages() -> Vec<PathBuf> {
    [files(&repository().join("docs"), "md"), vec![repository().join("README.md")]].concat()
}

fn port_table(scope: &str) -> String {
    let instance = Instance::find(&Scenario::default().machine().unwrap(), scope).unwrap();
    let mut table = "| signal | | bits | meaning |\n|---|---|---|---|\n".to_owned();
    for signal in instance
        .signals
        .iter()
        .filter(|signal| signal.element.as_ref().is_none_or(|element| element.0 == 0))
    {
        let direction = match signal.direction {
            Direction::In => "in",
            Direction::Out => "out",
            Direction::Register => "register",
        };
        let states = if let Format::State(names) = signal.format {
            format!(" From 0: {}.", names.join(", "))
        } else {
            String::new()
        };
        table += &format!(
            "| `{}` | {direction} | {} | {}{states} |\n",
            signal.name.replace("port0", "portN"),
            signal.width,
            signal.meaning
        );
    }
    if !instance.cover_points.is_empty() {
        table += &format!(
            "\nCover points on the default hardware: `{}`.\n",
            instance.cover_points.join("`, `")
        );
    }
    table
}

fn snapshot(name: &str) -> String {
    let path = files(&repository().join("testbench/tests"), "snap")
        .into_iter()
        .find(|path| path.to_string_lossy().ends_with(&format!("__{name}.snap")));
    let text = std::fs::read_to_string(path.expect(name)).unwrap();
    format!("```text\n{}```\n", text.splitn(3, "---\n").nth(2).unwrap())
}

/// The block with what its commands print today.
fn transcript(shell: &Shell, block: &str) -> String {
    let commands = block.lines().filter_map(|line| line.strip_prefix("$ "));
    commands
        .map(|command| format!("$ {command}\n{}", shell.run(&format!("{PRELUDE}{command}")).out))
        .collect()
}

/// The page as it should be, after running its blocks: those marked `ci` only if `all`.
fn refresh(page: &str, all: bool) -> String {
    let (shell, mut lines, mut fresh, mut comment) =
        (Shell::new(), page.lines(), String::new(), "");
    let until = |lines: &mut std::str::Lines, end: &str| {
        lines.take_while(|line| *line != end).map(|line| format!("{line}\n")).collect::<String>()
    };
    while let Some(line) = lines.next() {
        fresh += &format!("{line}\n");
        let runs = !comment.starts_with("not run") && (all || comment != "ci");
        comment = line
            .strip_prefix("<!-- ")
            .and_then(|rest| rest.strip_suffix(" -->"))
            .unwrap_or_default();
        if let Some((kind @ ("ports" | "snapshot"), name)) = comment.split_once(' ') {
            until(&mut lines, "<!-- end -->");
            fresh += &format!(
                "{}<!-- end -->\n",
                if kind == "ports" { port_table(name) } else { snapshot(name) }
            );
        } else if runs && ["```sh", "```console"].contains(&line) {
            let block = until(&mut lines, "```");
            if line == "```sh" {
                shell.ok(&format!("{PRELUDE}{block}"));
            }
            fresh += &format!(
                "{}```\n",
                if line == "```sh" { block } else { transcript(&shell, &block) }
            );
        }
    }
    fresh
}

fn check_pages(all: bool) {
    for path in pages() {
        let page = std::fs::read_to_string(&path).unwrap();
        let fresh = refresh(&page, all);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, fresh).unwrap();
        } else {
            let first = page.lines().zip(fresh.lines()).find(|(old, new)| old != new);
            assert!(
                page == fresh,
                "{} is stale at {first:#?}; run this test with UPDATE_DOCS=1",
                path.display()
            );
        }
    }
}

#[test]
fn commands_tables_and_waveforms_are_true() {
    check_pages(false);
}

#[test]
#[ignore = "needs outside tools, and minutes"]
fn slow_commands_are_true_too() {
    check_pages(true);
}

#[test]
fn every_link_test_and_key_that_the_docs_name_exists() {
    let tests = ["sim/tests", "testbench/tests"]
        .iter()
        .flat_map(|folder| files(&repository().join(folder), "rs"))
        .collect::<Vec<_>>();
    let is_test = |module: &str, name: &str| {
        tests.iter().any(|path| {
            path.file_stem().unwrap() == module
                && std::fs::read_to_string(path).unwrap().contains(&format!("fn {name}("))
        })
    };
    for path in pages() {
        let page = std::fs::read_to_string(&path).unwrap();
        for target in page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.starts_with("http"))
        {
            assert!(
                path.with_file_name("").join(target).exists(),
                "{} links to {target}",
                path.display()
            );
        }
        for code in page.split('`').filter(|code| {
            code.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_:".contains(c))
        }) {
            assert!(
                code.split_once("::")
                    .is_none_or(|(module, name)| module == "railcast" || is_test(module, name)),
                "{} names the test {code}",
                path.display()
            );
        }
    }
    let reference = std::fs::read_to_string(repository().join("docs/scenarios.md")).unwrap();
    assert!(
        Scenario::default()
            .keys()
            .iter()
            .all(|key| key.meaning.lines().all(|line| reference.contains(line)))
    );
}
