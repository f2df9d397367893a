//! A run as the patent's FIG. 6 shows one, but measured.

use super::{Area, Drawn, Frame, GRID, Scale, colour, picture, style, time_unit};
use crate::scenario::{Machine, Size};
use crate::schedule::Blocks;
use crate::{Outcome, Simulation};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use railcast_hw::{Cycle, NodeId, Rail};

const WIDTH: i32 = 1200;
/// Past this many rows, it shows evenly spaced nodes.
const MOST_ROWS: usize = 1024;
/// More blocks than colours run through this many shades.
const SHADES: u32 = 24;

/// Frames in a row that look alike.
struct Bar {
    left: i32,
    right: i32,
    shade: u32,
    /// Its block and its peer, while all its frames agree on them.
    label: Option<(u32, NodeId)>,
}

struct Timeline<'a> {
    outcome: &'a Outcome,
    machine: &'a Machine,
    blocks: Blocks,
    frame: Frame,
    scale: Scale,
    unit: f64,
}

/// A row for each node and rail with the frames that arrive there, coloured by block. The root's
/// rows show what it sends.
pub fn timeline(simulation: &Simulation, outcome: &Outcome) -> String {
    let (machine, report) = (simulation.machine(), &outcome.report);
    let stride = (report.nodes * report.rails).div_ceil(MOST_ROWS);
    let nodes: Vec<_> = (0..report.nodes)
        .filter(|node| node % stride == machine.root.index() % stride)
        .map(|node| NodeId(node as u16))
        .collect();
    let row = (800 / (nodes.len() * report.rails)).clamp(1, 24) as i32;
    let node_height = row * report.rails as i32 + row / 4;
    let frame = Frame {
        left: 120,
        right: WIDTH - 24,
        top: 46,
        bottom: 46 + node_height * nodes.len() as i32,
    };
    let end = machine.nanoseconds(report.simulated_cycles.max(report.wire_bound_cycles));
    let (unit_name, unit) = time_unit(end);
    let blocks =
        Blocks::new(report.bytes, if simulation.plan().is_some() { report.blocks } else { SHADES });
    let timeline = Timeline {
        outcome,
        machine,
        blocks,
        scale: Scale::new(end / unit, end / unit),
        frame,
        unit,
    };
    let sampled = if stride > 1 { format!(" (one node in {stride})") } else { String::new() };
    let title = format!(
        "{}, {} to {} nodes: what the root sends and the others receive{sampled}",
        report.chosen,
        Size(report.bytes),
        report.nodes
    );
    picture((WIDTH as u32, timeline.frame.bottom as u32 + 90), &title, |area| {
        let frame = &timeline.frame;
        frame.x_axis(area, timeline.scale.labels(), &format!("time in {unit_name}"))?;
        timeline.legend(area)?;
        let labelled = (18 / node_height + 1) as usize;
        for (index, &node) in nodes.iter().enumerate() {
            let top = frame.top + index as i32 * node_height;
            if index % labelled == 0 {
                area.draw(&PathElement::new(
                    [(16, top - row / 8), (frame.right, top - row / 8)],
                    GRID,
                ))?;
                area.draw_text(
                    &node.to_string(),
                    &style(14, HPos::Left),
                    (16, top + (node_height / 2).max(8)),
                )?;
            }
            Rail::first(report.rails).try_for_each(|rail| {
                timeline.row(area, node, rail, top + row * i32::from(rail.0), row)
            })?;
        }
        frame.bound(area, timeline.share(report.wire_bound_cycles))
    })
}

impl Timeline<'_> {
    fn share(&self, cycle: Cycle) -> f64 {
        self.scale.share(self.machine.nanoseconds(cycle) / self.unit)
    }

    fn shades(&self) -> u32 {
        self.blocks.count().min(SHADES)
    }

    fn colour(&self, shade: u32) -> RGBColor {
        if self.shades() <= 10 {
            colour(shade as usize)
        } else {
            ViridisRGB::get_color(0.15 + 0.85 * shade as f32 / (self.shades() - 1) as f32)
        }
    }

    fn legend(&self, area: &Area) -> Drawn {
        let (left, width) = (self.frame.left, (600 / self.shades() as i32).min(40));
        area.draw_text("block", &style(14, HPos::Right), (left - 40, 10))?;
        area.draw_text("D0", &style(14, HPos::Right), (left - 6, 10))?;
        let x = |shade: u32| left + width * shade as i32;
        (0..self.shades()).try_for_each(|shade| {
            area.draw(&Rectangle::new(
                [(x(shade), 3), (x(shade + 1), 17)],
                self.colour(shade).filled(),
            ))
        })?;
        area.draw_text(
            &format!("D{}", self.blocks.count() - 1),
            &style(14, HPos::Left),
            (x(self.shades()) + 6, 10),
        )
    }

    /// One adapter's frames as (first cycle, cycles, offset, peer).
    fn frames(&self, node: NodeId, rail: Rail) -> Vec<(Cycle, Cycle, u64, NodeId)> {
        let config = &self.machine.config;
        let cycles = |size: u16| config.line_bytes(size.into()).div_ceil(config.beat_bytes.into());
        if node == self.machine.root {
            let data = self.outcome.departures(node, rail).iter().filter(|frame| frame.is_data());
            return data
                .map(|frame| (frame.cycle, cycles(frame.size), frame.offset, frame.dst))
                .collect();
        }
        let start = |frame: &crate::Arrival| frame.accepted().saturating_sub(cycles(frame.size));
        self.outcome
            .arrivals(node, rail)
            .iter()
            .map(|frame| (start(frame), cycles(frame.size), frame.offset, frame.src))
            .collect()
    }

    fn row(&self, area: &Area, node: NodeId, rail: Rail, top: i32, height: i32) -> Drawn {
        let mut bars: Vec<Bar> = Vec::new();
        for (start, cycles, offset, peer) in self.frames(node, rail) {
            let (left, right) =
                (self.frame.x(self.share(start)), self.frame.x(self.share(start + cycles)));
            let block = self.blocks.at(offset);
            let shade = (u64::from(block) * u64::from(self.shades())
                / u64::from(self.blocks.count())) as u32;
            match bars.last_mut() {
                // In thin rows, a bar needs a few pixels to be worth its place in the file.
                Some(bar)
                    if left <= bar.right + 1
                        && (bar.shade == shade || right - bar.left < 16 / height) =>
                {
                    bar.label = bar.label.filter(|&label| label == (block, peer));
                    bar.right = bar.right.max(right);
                }
                _ => bars.push(Bar {
                    left,
                    right: right.max(left + 1),
                    shade,
                    label: Some((block, peer)),
                }),
            }
        }
        let is_roomy = height >= 14;
        if is_roomy {
            area.draw_text(
                &rail.to_string(),
                &style(14, HPos::Right),
                (self.frame.left - 8, top + height / 2),
            )?;
        }
        for Bar { left, right, shade, label } in bars {
            area.draw(&Rectangle::new(
                [(left, top), (right, top + height - height / 8)],
                self.colour(shade).filled(),
            ))?;
            let way = if node == self.machine.root { "to" } else { "from" };
            let texts = label
                .filter(|_| is_roomy)
                .into_iter()
                .flat_map(|(block, peer)| [format!("D{block} {way} {peer}"), format!("D{block}")]);
            if let Some(text) = texts.into_iter().find(|text| 8 * text.len() as i32 <= right - left)
            {
                area.draw_text(
                    &text,
                    &style(14, HPos::Center).color(&BLACK),
                    ((left + right) / 2, top + height / 2 - 1),
                )?;
            }
        }
        Ok(())
    }
}
