//! `railcast plan`.

use super::args::ScenarioArgs;
use super::{Passed, console};
use anyhow::Result;
use railcast::Plan;
use railcast::report::show_time;
use railcast::scenario::Size;
use railcast::schedule::Rounds;
use std::io::Write;

const MOST_LINES: usize = 200;
/// Of a schedule that is sure to have more.
const LINES_OF_A_LONG_ONE: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Print the schedule as CSV that --schedule takes
    #[arg(long)]
    csv: bool,
    /// Print the summary as JSON, without the steps
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Show every step of a long schedule, not just the first
    #[arg(long, conflicts_with_all = ["csv", "json"])]
    all: bool,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(args: &Args, out: &mut dyn Write) -> Result<Passed> {
    let scenario = args.scenario.scenario()?;
    let plan = Plan::new(&scenario, args.scenario.limits())?;
    console::warn(&plan.warnings);
    let schedule = &plan.schedule;
    if args.csv {
        schedule.write_csv(out)?;
        return Ok(true);
    }
    let (shape, blocks, machine) =
        (schedule.shape(), schedule.blocks().count(), scenario.machine()?);
    let (transfers, steps, bound) =
        (schedule.transfer_count(), schedule.length(), schedule.step_bound());
    let (cycles, wire_bound) = (plan.estimated_cycles(&machine), machine.wire_bound());
    let (time, rounds) = (machine.nanoseconds(cycles), schedule.rounds());
    let algorithm = if plan.is_algorithm() { &scenario.algorithm } else { plan.chosen };
    if args.json {
        let summary = serde_json::json!({
            "algorithm": algorithm,
            "chosen": plan.chosen,
            "nodes": shape.nodes,
            "rails": shape.rails,
            "root": shape.root,
            "bytes": shape.bytes,
            "blocks": blocks,
            "copies": plan.copies,
            "transfers": transfers,
            "steps": steps,
            "step_bound": bound,
            "rounds": rounds,
            "estimated_cycles": cycles,
            "estimated_time_ns": time,
            "wire_bound_cycles": wire_bound,
            "warnings": plan.warnings,
        });
        console::json(out, &summary)?;
        return Ok(true);
    }

    let choice = if algorithm == "auto" { "auto chose " } else { "" };
    let copies = if plan.copies > 1 { format!(", copies {}", plan.copies) } else { String::new() };
    writeln!(
        out,
        "{choice}{}: {} from {}; nodes {}, rails {}, blocks {blocks}{copies}",
        plan.chosen,
        Size(shape.bytes),
        shape.root,
        shape.nodes,
        shape.rails
    )?;
    writeln!(out, "checked; transfers {transfers}, steps {steps}, step bound {bound}")?;
    writeln!(
        out,
        "estimate by the cost model, not clocked{}: {}, {:.3} x the wire bound",
        if machine.config.has_background { ", without other traffic" } else { "" },
        show_time(time),
        cycles as f64 / wire_bound as f64
    )?;
    let is_long = schedule.iter().nth(MOST_LINES * shape.rails).is_some() && !args.all;
    if let Rounds { count: count @ 2.., steps, blocks } = rounds {
        writeln!(
            out,
            "{count} like rounds; each adds {steps} to the steps and {blocks} to the blocks"
        )?;
    }
    writeln!(out)?;
    let lines = if is_long { LINES_OF_A_LONG_ONE } else { MOST_LINES };
    schedule.write_steps(out, if args.all { usize::MAX } else { lines })?;
    Ok(true)
}
