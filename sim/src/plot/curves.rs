//! Curves: a sweep's times, and a crossbar's latency against load.

use super::{Frame, INK, Scale, colour, number, picture, style, time_unit};
use crate::sweep::{Row, Sweep};
use crate::traffic::Measurement;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use std::collections::BTreeMap;

const MOST_LEGEND_LINES: usize = 24;

/// Points as (share of the width, value).
type Points = Vec<(f64, f64)>;

struct Curves {
    title: String,
    x_title: String,
    y_title: String,
    ticks: Vec<(f64, String)>,
    lines: Vec<(String, Points)>,
    bound_name: &'static str,
    bounds: Vec<Points>,
}

impl Curves {
    fn draw(self) -> String {
        let values = || {
            self.lines.iter().map(|line| &line.1).chain(&self.bounds).flatten().map(|point| point.1)
        };
        let scale = Scale::new(
            values().reduce(f64::min).unwrap_or(1.0),
            values().reduce(f64::max).unwrap_or(1.0),
        );
        let frame = Frame { left: 80, right: 720, top: 30, bottom: 490 };
        let longest =
            self.lines.iter().map(|line| line.0.chars().count()).max().unwrap_or(0).clamp(16, 80);
        let pixels = |points: &Points| {
            points.iter().map(|&(x, y)| (frame.x(x), frame.y(scale.share(y)))).collect::<Vec<_>>()
        };
        let key = |line: usize| [750, 780].map(|x| (x, frame.top + 19 * line as i32));
        picture((800 + 7 * longest as u32, 580), &self.title, |area| {
            frame.x_axis(area, self.ticks.iter().cloned(), &self.x_title)?;
            frame.y_axis(area, &scale, &self.y_title)?;
            for path in self.bounds.iter().map(pixels).chain([key(0).to_vec()]) {
                area.draw(&DashedPathElement::new(path, 6, 4, INK.stroke_width(1)))?;
            }
            area.draw_text(self.bound_name, &style(14, HPos::Left), (788, key(0)[0].1))?;
            for (index, (name, points)) in self.lines.iter().enumerate() {
                let path = pixels(points);
                path.iter().try_for_each(|&point| {
                    area.draw(&Circle::new(point, 3, colour(index).filled()))
                })?;
                area.draw(&PathElement::new(path, colour(index).stroke_width(2)))?;
                if index < MOST_LEGEND_LINES {
                    area.draw(&PathElement::new(key(index + 1), colour(index).stroke_width(3)))?;
                    area.draw_text(name, &style(14, HPos::Left), (788, key(index + 1)[0].1))?;
                }
            }
            Ok(())
        })
    }
}

/// Time against the varied key with the most values, at even spacing. Each combination of the
/// other keys is a curve. Points that failed are left out, and those of another version get
/// curves of their own.
pub fn sweep(sweep: &Sweep, rows: &[Row]) -> String {
    let varies = sweep.varies();
    let along = (0..varies.len()).rev().max_by_key(|&index| {
        (
            varies[index].key != "algorithm" && varies[index].values.len() > 1,
            varies[index].values.len(),
        )
    });
    let (x_title, values) = along.map_or((String::new(), &[][..]), |index| {
        (varies[index].key.clone(), &varies[index].values[..])
    });
    let x = |choice: usize| (choice as f64 + 0.5) / values.len().max(1) as f64;
    let value = |row: &Row, name: &str| sweep.cell(row, name).parse::<f64>().ok();
    let (unit_name, unit) =
        time_unit(rows.iter().filter_map(|row| value(row, "time_ns")).fold(0.0, f64::max));

    let mut series = BTreeMap::<_, (Points, Points)>::new();
    for row in rows {
        let [Some(time), Some(cycles), Some(bound)] =
            ["time_ns", "cycles", "wire_bound_cycles"].map(|name| value(row, name))
        else {
            continue;
        };
        let mut choices = sweep.choices(row.point);
        let x = x(along.map_or(0, |index| std::mem::take(&mut choices[index])));
        let (times, bounds) = series.entry((choices, sweep.other_version(row))).or_default();
        times.push((x, time / unit));
        bounds.push((x, (bound * time / cycles).round().max(1.0) / unit));
    }
    let name = |(choices, version): &(Vec<usize>, Option<&str>)| {
        let others =
            varies.iter().zip(choices).enumerate().filter(|(index, _)| Some(*index) != along);
        let parts = others.map(|(_, (vary, &choice))| match vary.key.as_str() {
            "algorithm" => vary.values[choice].clone(),
            key => format!("{key}={}", vary.values[choice]),
        });
        let version = version.map(|version| format!("railcast {version}"));
        Some(parts.chain(version).collect::<Vec<_>>().join(", "))
            .filter(|name| !name.is_empty())
            .unwrap_or("measured".to_owned())
    };
    let mut bounds = Vec::new();
    for (_, bound) in series.values() {
        if !bounds.contains(bound) {
            bounds.push(bound.clone());
        }
    }
    Curves {
        title: format!("Broadcast time against {x_title}"),
        y_title: format!("time in {unit_name}"),
        x_title,
        ticks: values
            .iter()
            .enumerate()
            .step_by(values.len().div_ceil(10).max(1))
            .map(|(choice, value)| (x(choice), value.clone()))
            .collect(),
        lines: series.into_iter().map(|(key, (times, _))| (name(&key), times)).collect(),
        bound_name: "wire bound",
        bounds,
    }
    .draw()
}

/// Mean and tail latency against the offered load. `unloaded` is the crossbar's own latency.
pub fn latency(measurements: &[Measurement], unloaded: u64) -> String {
    let line = |name: &str, latency: fn(&Measurement) -> Option<f64>| {
        let mut points: Points =
            measurements.iter().filter_map(|point| Some((point.load, latency(point)?))).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        (name.to_owned(), points)
    };
    Curves {
        title: measurements.first().map(Measurement::to_string).unwrap_or_default(),
        x_title: "offered load, as a share of the line rate".to_owned(),
        y_title: "latency in cycles".to_owned(),
        ticks: (0..=10)
            .map(|tenth| f64::from(tenth) / 10.0)
            .map(|load| (load, number(&load)))
            .collect(),
        lines: vec![
            line("mean", |point| point.mean_latency_cycles),
            line("99th percentile", |point| point.p99_latency_cycles.map(|cycles| cycles as f64)),
        ],
        bound_name: "switch.latency",
        bounds: vec![vec![(0.0, unloaded as f64), (1.0, unloaded as f64)]],
    }
    .draw()
}
