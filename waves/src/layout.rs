//! The GTKWave layout of a dump, made from its declarations.

use crate::Variable;
use crate::owned::Seal;
use crate::text::{NAME_CHARS, has_names};
use railcast_hw::signal::{Direction, Format, Signal};
use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// GTKWave drops this comment when it saves a layout.
const SEAL: Seal = Seal("[*] ", "");

/// The signal that opens the layout, once for each adapter.
const STORY: &str = "sending_to";
/// A layout stays quick to load. The dump's other signals are in GTKWave's own tree.
const MOST_STORY_LINES: usize = 64;
const MOST_PLACES: usize = 4;
const NUMBERED: [&str; 3] = ["node", "leaf", "spine"];
const MOST_PORTS: usize = 8;

/// The name of the cycle's number in a dump.
pub(crate) const CYCLE: &str = "cycle";

/// A signal that no module declares, and so has no word in a sample.
pub(crate) fn own_signal(name: &str, width: u32, format: Format, meaning: &str) -> Signal {
    Signal {
        name: name.to_owned(),
        element: None,
        width,
        format,
        meaning: meaning.to_owned(),
        direction: Direction::In,
        word: usize::MAX,
        guard: None,
        lanes: None,
    }
}

/// The clock of the hierarchy `top`, and the cycle's number.
pub(crate) fn clock(top: &str) -> [Variable; 2] {
    let clock = own_signal("clk", 1, Format::Binary, "The clock.");
    [clock, own_signal(CYCLE, 64, Format::Decimal, "The cycle's number.")]
        .map(|signal| Variable { scope: top.to_owned(), signal })
}

/// Where the layout of the dump at `path` goes.
pub(crate) fn path_for(path: &Path) -> PathBuf {
    path.with_extension("gtkw")
}

/// Whether the layout beside the dump at `path` is a user's own.
pub(crate) fn is_edited(path: &Path) -> bool {
    SEAL.check(&path_for(path)).is_err()
}

/// Writes the layout for the dump at `path`, which covers `times` in picoseconds. The first
/// variable is the clock. Groups keep the order of the variables, which is that of the data.
/// It leaves an edited layout alone, and writes none for a pipe or a device.
pub(crate) fn write(
    path: &Path,
    variables: &[Variable],
    times: Range<u128>,
    is_fst: bool,
) -> io::Result<()> {
    if is_edited(path) || !path.is_file() {
        return Ok(());
    }
    let layout_path = path_for(path);
    let quoted = |path: &Path| {
        Ok::<_, io::Error>(
            std::path::absolute(path)?.to_string_lossy().replace(char::is_control, "?"),
        )
    };
    let zoom = -(200.0 * (times.end - times.start) as f64 / 1075.0).log2().max(0.0);
    let mut text = format!(
        "[dumpfile] \"{}\"\n[savefile] \"{}\"\n[timestart] {}\n[size] 1400 700\n*{zoom:.3} -1\n\
         [signals_width] 280\n[sst_expanded] 0\n",
        quoted(path)?,
        quoted(&layout_path)?,
        times.start,
    );

    let story: Vec<_> = variables.iter().filter(|variable| variable.signal.name == STORY).collect();
    let has_story = story.len() > 1;
    if has_story {
        let lines = story.into_iter().take(MOST_STORY_LINES).map(|variable| {
            let place: Vec<_> = variable.scope.split('.').collect();
            let [.., node, adapter, _] = place[..] else { return (variable.name(), variable) };
            (
                format!(
                    "{node} {} sends to",
                    adapter.trim_start_matches("adapter_").to_uppercase()
                ),
                variable,
            )
        });
        group(&mut text, "who sends to whom", true, lines, is_fst);
    }

    // The first few nodes, leaves and spines, without their rails.
    let mut places = Vec::new();
    for module in variables.chunk_by(|a, b| a.scope == b.scope) {
        let scope = &module[0].scope;
        let kind_of = |part: &str| NUMBERED.into_iter().find(|kind| part.starts_with(kind));
        let place = scope.split(['.', '_']).find_map(|part| Some((kind_of(part)?, part)));
        let is_shown = place.is_none_or(|place| {
            let alike = places.iter().filter(|other: &&(_, _)| other.0 == place.0).count();
            places.extend((alike < MOST_PLACES && !places.contains(&place)).then_some(place));
            places.contains(&place)
        });
        if is_shown {
            let shown = module.iter().filter(|variable| {
                variable.signal.element.as_ref().is_none_or(|port| port.0 < MOST_PORTS)
            });
            let title = scope.split_once('.').map_or(scope.as_str(), |(_, inner)| inner);
            group(
                &mut text,
                title,
                !has_story,
                shown.map(|variable| (variable.signal.name.clone(), variable)),
                is_fst,
            );
        }
    }
    fs::write(layout_path, SEAL.put_on(text))
}

fn group<'a>(
    text: &mut String,
    title: &str,
    open: bool,
    lines: impl Iterator<Item = (String, &'a Variable)>,
    is_fst: bool,
) {
    let (begin, end) = if open { ("800200", "1000200") } else { ("c00200", "1401200") };
    let _ = writeln!(text, "@{begin}\n-{title}");
    for (alias, variable) in lines {
        let (flags, width) = match variable.signal.format {
            format if has_names(format) && is_fst => ("820", 8 * NAME_CHARS as u32),
            Format::State(_) | Format::Node => ("20", 1),
            Format::Binary => ("28", variable.signal.width),
            Format::Hex => ("22", variable.signal.width),
            Format::Decimal => ("24", variable.signal.width),
        };
        let bits = if width > 1 { format!("[{}:0]", width - 1) } else { String::new() };
        let _ = writeln!(text, "@{flags}\n+{{{alias}}} {}{bits}", variable.name());
    }
    let _ = writeln!(text, "@{end}\n-{title}");
}
