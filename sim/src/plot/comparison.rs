//! Algorithms side by side.

use super::{Frame, Scale, colour, picture, style, time_unit};
use crate::compare::Comparison;
use crate::scenario::Size;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

/// Each algorithm's time, and below it a curve of how many nodes have finished by when.
pub fn comparison(comparison: &Comparison) -> String {
    let reports = &comparison.reports;
    let Some(first) = reports.first() else { return picture((400, 60), "nothing ran", |_| Ok(())) };
    let cycle = 64e9 / first.scenario.link.rate.0 as f64;
    let slowest = reports
        .iter()
        .filter_map(|report| report.cycles)
        .max()
        .unwrap_or(0)
        .max(first.wire_bound_cycles);
    let (unit_name, unit) = time_unit(slowest as f64 * cycle);
    let time = |cycles: u64| cycles as f64 * cycle / unit;
    let scale = Scale::new(time(first.wire_bound_cycles), time(slowest));
    let share = |cycles: u64| scale.share(time(cycles)).max(0.0);
    let bars = Frame { left: 170, right: 920, top: 24, bottom: 28 + 22 * reports.len() as i32 };
    let curves = Frame { top: bars.bottom + 80, bottom: bars.bottom + 340, ..bars };
    let receivers = (first.nodes - 1) as f64;
    let counts = Scale::new(receivers.max(5.0), receivers.max(5.0));
    let title = format!("{} to {} nodes on {} rails", Size(first.bytes), first.nodes, first.rails);
    picture((1000, curves.bottom as u32 + 90), &title, |area| {
        for frame in [&bars, &curves] {
            frame.x_axis(area, scale.labels(), &format!("time in {unit_name}"))?;
        }
        curves.y_axis(area, &counts, "nodes done")?;
        for (index, report) in reports.iter().enumerate() {
            let (y, end) =
                (bars.top + 13 + 22 * index as i32, bars.x(report.cycles.map_or(0.0, share)));
            area.draw_text(&report.algorithm, &style(15, HPos::Right), (bars.left - 8, y))?;
            area.draw(&Rectangle::new([(bars.left, y - 8), (end, y + 8)], colour(index).filled()))?;
            let label =
                report.over_bound().map_or("failed".to_owned(), |ratio| format!("{ratio:.2} ×"));
            area.draw_text(&label, &style(14, HPos::Left), (end + 6, y))?;

            let mut done: Vec<_> =
                report.node_done_cycles.iter().flatten().filter(|&&cycle| cycle > 0).collect();
            done.sort_unstable();
            let point = |cycle: u64, count: usize| {
                (curves.x(share(cycle)), curves.y(counts.share(count as f64)))
            };
            let mut steps: Vec<_> = done
                .iter()
                .enumerate()
                .flat_map(|(count, &&cycle)| [point(cycle, count), point(cycle, count + 1)])
                .collect();
            steps.dedup();
            area.draw(&PathElement::new(steps, colour(index).stroke_width(2)))?;
        }
        [&bars, &curves]
            .iter()
            .try_for_each(|frame| frame.bound(area, share(first.wire_bound_cycles)))
    })
}
