//! `railcast plan`.

use super::args::ScenarioArgs;
use super::{Passed, console};
use anyhow::Result;
use railcast::Plan;
use railcast::scenario::Size;
use std::io::Write;

const MOST_LINES: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// Print the schedule as CSV that --schedule takes
    #[arg(long)]
    csv: bool,
    /// Show every step, not just the first 200 lines
    #[arg(long, conflicts_with = "csv")]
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
    let (shape, blocks) = (schedule.shape(), schedule.blocks().count());
    let choice =
        if plan.is_algorithm() && scenario.algorithm == "auto" { "auto chose " } else { "" };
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
    writeln!(
        out,
        "checked; transfers {}, steps {}, step bound {}\n",
        schedule.transfers().len(),
        schedule.length(),
        schedule.step_bound()
    )?;
    schedule.write_steps(out, if args.all { usize::MAX } else { MOST_LINES })?;
    Ok(true)
}
