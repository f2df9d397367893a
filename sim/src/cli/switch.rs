//! `railcast switch`.

use super::{Passed, console, outputs};
use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, Table, presets};
use railcast::scenario::Size;
use railcast::traffic::{Measurement, Pattern, Traffic};
use railcast::{Cycle, Limits, Scenario, plot};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The machine whose crossbar it is: patent, 100g or 400g
    #[arg(long, value_name = "NAME", default_value = "patent")]
    preset: String,
    /// Ports of the crossbar, or of the fabric
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u64).range(2..=railcast::hw::MAX_NODES as u64))]
    ports: u64,
    /// What each source offers, as a share of the line rate; several give a curve
    #[arg(long, value_name = "L1,L2,…", value_delimiter = ',', default_value = "1")]
    load: Vec<f64>,
    /// Where frames go
    #[arg(long, default_value = "uniform", ignore_case = true)]
    pattern: Pattern,
    /// Bytes in a frame, with its FCS
    #[arg(long, value_name = "BYTES", default_value_t = Traffic::default().frame)]
    frame: u32,
    /// Cycles to measure, after the warm-up [default: 4,000 frame times]
    #[arg(long, value_name = "N")]
    cycles: Option<Cycle>,
    /// Cycles to leave out first [default: a quarter of --cycles, and the time to fill the pipeline]
    #[arg(long, value_name = "N")]
    warm_up: Option<Cycle>,
    /// Seeds the sources and the random arbiters
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Set a switch.*, fabric.* or link.* key, or adapter.buffer for the sinks' credits
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print JSON: an object, or an array for several loads
    #[arg(long)]
    json: bool,
    /// Draw latency against load
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Refuse what would need more of the host's memory
    #[arg(long, value_name = "SIZE", default_value_t = Limits::default().max_memory)]
    max_memory: Size,
}

pub fn main(args: &Args, out: &mut dyn Write) -> Result<Passed> {
    let mut scenario = Scenario::default();
    (scenario.nodes, scenario.seed) = (args.ports, args.seed);
    scenario.set("preset", &args.preset)?;
    scenario.link.max_frame = scenario.link.max_frame.max(Size(args.frame.into()));
    for setting in &args.set {
        scenario.assign(setting)?;
        let key = scenario.key(setting.split('=').next().unwrap_or_default())?.name;
        let matters = [
            "switch.",
            "link.",
            "fabric.leaf",
            "fabric.spines",
            "fabric.routing",
            "adapter.buffer",
            "seed",
            "preset",
        ]
        .iter()
        .any(|prefix| key.starts_with(prefix));
        ensure!(matters, "{key} has no effect on a crossbar alone");
    }
    console::warn(&Vec::from_iter(scenario.idle_fabric()));
    let limits = Limits { max_memory: args.max_memory };
    let traffic = |&load: &f64| Traffic {
        pattern: args.pattern,
        load,
        frame: args.frame,
        cycles: args.cycles,
        warm_up: args.warm_up,
    };
    let configs: Vec<_> = args
        .load
        .iter()
        .map(|load| traffic(load).check(&scenario, limits))
        .collect::<Result<_, _>>()?;
    outputs::check_plot(args.plot.as_ref(), &[])?;

    let points: Vec<_> = args
        .load
        .iter()
        .map(|load| traffic(load).measure(&scenario, limits))
        .collect::<Result<_, _>>()?;
    for Measurement { load, .. } in points.iter().filter(|point| !point.settled) {
        console::say(format!(
            "warning: load {load} has not settled, so its latencies depend on --cycles: it is near or past saturation, or the run is too short"
        ));
    }
    if let Some(path) = &args.plot {
        outputs::write(path, plot::latency(&points, configs[0].switch.latency))?;
    }
    match &points[..] {
        [only] if args.json => console::json(out, only)?,
        _ if args.json => console::json(out, &points)?,
        _ => writeln!(
            out,
            "{}\n{} cycles after a warm-up of {}; latencies in cycles\n\n{}",
            points[0],
            points[0].cycles,
            points[0].warm_up_cycles,
            table(&points)
        )?,
    }
    Ok(true)
}

fn table(points: &[Measurement]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header([
        "load",
        "throughput",
        "busiest output",
        "mean latency",
        "99%",
        "max",
        "fairness",
        "settled",
    ]);
    let cell = |value: Option<f64>, decimals: usize| {
        value.map_or("-".to_owned(), |value| format!("{value:.decimals$}"))
    };
    for point in points {
        let [p99, max] = [point.p99_latency_cycles, point.max_latency_cycles]
            .map(|cycles| cell(cycles.map(|cycles| cycles as f64), 0));
        let [throughput, peak] =
            [point.throughput, point.peak_output_throughput].map(|share| cell(Some(share), 4));
        table.add_row([
            point.load.to_string(),
            throughput,
            peak,
            cell(point.mean_latency_cycles, 1),
            p99,
            max,
            cell(point.fairness, 4),
            if point.settled { "yes" } else { "no" }.to_owned(),
        ]);
    }
    table.column_iter_mut().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
