//! Pictures, as the text of SVG files.

mod comparison;
mod curves;
mod timeline;

pub use comparison::comparison;
pub use curves::{latency, sweep};
pub use timeline::timeline;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use railcast_waves::owned::Seal;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// What every picture ends with, so that one which was edited is not replaced.
pub const SEAL: Seal = Seal("<!-- ", " -->");

const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(40, 40, 40);
const GRID: RGBColor = RGBColor(228, 228, 228);

/// Tableau's ten colours, then four more that stand apart from them.
const COLOURS: [u32; 14] = [
    0x4e79a7, 0xf28e2b, 0x59a14f, 0xe15759, 0xb07aa1, 0x76b7b2, 0xedc948, 0x9c755f, 0xff9da7,
    0x8c8c8c, 0x1b3a6b, 0x7a1f5c, 0x9acd32, 0x00a5d8,
];

fn colour(index: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[index % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

fn style(size: u32, anchor: HPos) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK).pos(Pos::new(anchor, VPos::Center))
}

/// A white picture with a title. The backend escapes markup; no XML can hold control characters.
fn picture(size: (u32, u32), title: &str, draw: impl FnOnce(&Area) -> Drawn) -> String {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    let drawn =
        area.fill(&WHITE).and_then(|()| area.draw_text(title, &style(19, HPos::Left), (16, 20)));
    drawn
        .and_then(|()| draw(&area.margin(40, 0, 0, 0)))
        .and_then(|()| area.present())
        .expect("drawing into a string cannot fail");
    drop(area);
    SEAL.put_on(svg.replace(|c: char| c.is_control() && c != '\n', " "))
}

/// The unit for an axis of times up to `nanoseconds`: its name, and its nanoseconds.
fn time_unit(nanoseconds: f64) -> (&'static str, f64) {
    match nanoseconds {
        ..5e6 => ("µs", 1e3),
        ..5e9 => ("ms", 1e6),
        _ => ("s", 1e9),
    }
}

/// An axis label without noise from binary fractions.
fn number(value: &f64) -> String {
    format!("{value:.4}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// An axis that holds `low` to `high`, logarithmic if they are far apart, with round ticks.
struct Scale {
    is_log: bool,
    ticks: Vec<f64>,
}

impl Scale {
    fn new(low: f64, high: f64) -> Self {
        let round =
            (-6..20).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
        if high > 12.0 * low {
            let ticks: Vec<_> = round.collect();
            let (first, last) = (
                ticks.partition_point(|&tick| tick < low).max(1) - 1,
                ticks.partition_point(|&tick| tick <= high),
            );
            return Self { is_log: true, ticks: ticks[first..=last.min(ticks.len() - 1)].to_vec() };
        }
        let step = round.into_iter().find(|step| 8.0 * step >= high).unwrap_or(high);
        Self {
            is_log: false,
            ticks: (0..=(high / step) as u32 + 1).map(|tick| f64::from(tick) * step).collect(),
        }
    }

    fn labels(&self) -> impl Iterator<Item = (f64, String)> {
        self.ticks.iter().map(|tick| (self.share(*tick), number(tick)))
    }

    /// Where `value` lies, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_log { value.ln() } else { value };
        let (low, high) = (warp(self.ticks[0]), warp(self.ticks[self.ticks.len() - 1]));
        (warp(value) - low) / (high - low)
    }
}

/// A frame of pixels with a time or another quantity along its width.
struct Frame {
    left: i32,
    right: i32,
    top: i32,
    bottom: i32,
}

impl Frame {
    fn x(&self, share: f64) -> i32 {
        self.left + (share * f64::from(self.right - self.left)).round() as i32
    }

    fn y(&self, share: f64) -> i32 {
        self.bottom - (share * f64::from(self.bottom - self.top)).round() as i32
    }

    /// Draws a grid line and a label for each tick, and the axis's title.
    fn x_axis(
        &self,
        area: &Area,
        ticks: impl Iterator<Item = (f64, String)>,
        title: &str,
    ) -> Drawn {
        for (share, label) in ticks {
            area.draw(&PathElement::new(
                [(self.x(share), self.top), (self.x(share), self.bottom + 4)],
                GRID,
            ))?;
            area.draw_text(&label, &style(14, HPos::Center), (self.x(share), self.bottom + 14))?;
        }
        area.draw_text(title, &style(15, HPos::Center), (self.x(0.5), self.bottom + 34))
    }

    fn y_axis(&self, area: &Area, scale: &Scale, title: &str) -> Drawn {
        for (share, label) in scale.labels() {
            area.draw(&PathElement::new(
                [(self.left - 4, self.y(share)), (self.right, self.y(share))],
                GRID,
            ))?;
            area.draw_text(&label, &style(14, HPos::Right), (self.left - 8, self.y(share)))?;
        }
        area.draw_text(title, &style(15, HPos::Left), (16, self.top - 18))
    }

    /// Draws the wire bound as an upright dashed line.
    fn bound(&self, area: &Area, share: f64) -> Drawn {
        area.draw(&DashedPathElement::new(
            [(self.x(share), self.top - 4), (self.x(share), self.bottom)],
            6,
            4,
            INK.stroke_width(2),
        ))?;
        area.draw_text("wire bound", &style(14, HPos::Center), (self.x(share), self.top - 13))
    }
}
