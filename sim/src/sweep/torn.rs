//! Tells the rest of a row that was cut short from a line that a user wrote.

use super::Sweep;
use super::sheet::{Line, Sheet};
use crate::algorithms;

impl Sweep {
    /// Whether `text` is the start of a header that this or the first version writes.
    pub(super) fn starts_header(&self, text: &str) -> bool {
        let first = self.common_columns().join(",") + ",point";
        first.starts_with(text) || self.columns.join(",").starts_with(text)
    }

    /// The columns that every version's header starts with.
    pub(super) fn common_columns(&self) -> &[String] {
        let version = self.columns.iter().position(|column| column == "version");
        &self.columns[..=version.expect("every sweep has the column")]
    }
}

impl Sheet<'_> {
    /// The varied keys whose cell in `line` is not that of `point`, each with the point's cell.
    pub(super) fn mismatches(&self, line: &Line, point: usize) -> Vec<(&str, &str)> {
        let sweep = self.sweep;
        let cells = sweep.varies.iter().zip(&sweep.shown).zip(sweep.choices(point));
        cells
            .filter_map(|((vary, shown), choice)| Some((&*vary.key, shown[choice].as_deref()?)))
            .filter(|(key, cell)| {
                self.place(key).is_some() && !self.dialect.same(self.cell(line, key), cell)
            })
            .collect()
    }

    /// Whether `line`, which ends in the number `point` with no line end, may have lost digits of it.
    pub(super) fn may_lack_digits(&self, line: &Line, point: usize) -> bool {
        let own = self.mismatches(line, point).len();
        let scales = std::iter::successors(Some(10), |scale| Some(scale * 10));
        let mut longer = scales
            .take_while(|scale| point > 0 && point.saturating_mul(*scale) < self.sweep.count)
            .flat_map(|scale| point * scale..((point + 1) * scale).min(self.sweep.count));
        longer.any(|other| self.mismatches(line, other).len() <= own)
    }

    /// Whether the sweep could have written `cells`, with the last one cut short.
    pub(super) fn starts_row(&self, cells: &[String]) -> bool {
        let last = cells.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
        cells.iter().enumerate().take(last + 1).all(|(place, cell)| {
            let fits = |whole: &str| whole == cell || place == last && whole.starts_with(&**cell);
            let Some(column) = self.column(place) else { return cell.is_empty() };
            let varied = self.sweep.varies.iter().position(|vary| vary.key == column);
            let shown = varied.map_or(&[None][..], |index| &self.sweep.shown[index]);
            if !shown.contains(&None) {
                return shown.iter().flatten().any(|whole| fits(whole));
            }
            match column {
                "algorithm" | "chosen" => {
                    let all = algorithms::ALL.iter().map(|algorithm| algorithm.name);
                    all.chain(["auto", "schedule", ""]).any(fits)
                }
                "verified" => fits("true") || fits("false"),
                "error" | "bottleneck" | "version" | "warnings" | "point" => true,
                _ => fits("auto") || cell.chars().all(|c| c.is_ascii_digit() || c == '.'),
            }
        })
    }
}
