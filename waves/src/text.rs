//! Values and tables as text.

use railcast_hw::signal::{Format, Signal};
use railcast_hw::{Cycle, NodeId};
use std::borrow::Cow;
use std::fmt::Write;

/// Characters in a name that FST holds as a vector of ASCII, since its writer has no strings.
pub(crate) const NAME_CHARS: usize = 16;

pub(crate) fn has_names(format: Format) -> bool {
    matches!(format, Format::State(_) | Format::Node)
}

/// The name that a state or a node shows as. Other formats have none.
pub(crate) fn name_of(format: Format, value: u64) -> Option<Cow<'static, str>> {
    match format {
        Format::State(names) => Some(names.get(value as usize).copied().unwrap_or("?").into()),
        Format::Node => Some(
            value.checked_sub(1).map_or("-".into(), |node| NodeId(node as u16).to_string().into()),
        ),
        Format::Decimal | Format::Hex | Format::Binary => None,
    }
}

/// A value for a text waveform. Of a wider one it shows the low 64 bits.
pub(crate) fn show(signal: &Signal, value: &[u64]) -> String {
    let (low, width) = (value[0], signal.width.min(64) as usize);
    name_of(signal.format, low).map(Cow::into_owned).unwrap_or_else(|| match signal.format {
        Format::Hex if width > 4 => format!(
            "{}{low:0digits$x}",
            if value.len() > 1 { "…" } else { "" },
            digits = width.div_ceil(4)
        ),
        Format::Binary => format!("{low:0width$b}"),
        _ => low.to_string(),
    })
}

/// A table with a row for each cycle. Two or more rows that repeat the one before become one line.
pub(crate) fn table(
    headers: &[String],
    rows: impl Iterator<Item = (Cycle, Vec<String>)>,
) -> String {
    let mut runs: Vec<(Cycle, Cycle, Vec<String>)> = Vec::new();
    for (cycle, cells) in rows {
        match runs.last_mut() {
            Some((_, last, before)) if *before == cells => *last = cycle,
            _ => runs.push((cycle, cycle, cells)),
        }
    }
    let mut lines = vec![("cycle".to_owned(), headers)];
    let same = ["(same)".to_owned()];
    for (first, last, cells) in &runs {
        lines.push((first.to_string(), cells));
        match last - first {
            0 => {}
            1 => lines.push((last.to_string(), cells)),
            _ => lines.push((format!("{}..{last}", first + 1), &same)),
        }
    }
    let margin = lines.iter().map(|line| line.0.len()).max().unwrap_or(0);
    let width = |column: usize| {
        runs.iter()
            .map(|run| &run.2[column])
            .chain([&headers[column]])
            .map(|cell| cell.chars().count())
            .max()
    };
    let widths: Vec<_> = (0..headers.len()).filter_map(width).collect();
    let mut text = String::new();
    for (label, cells) in lines {
        let mut line = format!("{label:>margin$}");
        for (cell, width) in cells.iter().zip(&widths) {
            let _ = write!(line, "  {cell:width$}");
        }
        text.extend([line.trim_end(), "\n"]);
    }
    text
}
