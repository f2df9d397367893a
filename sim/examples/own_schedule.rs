//! A schedule built in Rust: two rings that run in opposite directions, timed beside `auto`.

use railcast::schedule::{Schedule, Transfer};
use railcast::{NodeId, Options, Rail, Scenario, Simulation};

const NODES: u16 = 8;
const BLOCKS: u32 = 176;

fn main() -> railcast::Result<()> {
    let scenario = Scenario::with(&format!("nodes={NODES} rails=2 bytes=256KiB"))?;
    let mut transfers = Vec::new();
    for block in 0..BLOCKS {
        let node = |hop: u16| NodeId(if block % 2 == 0 { hop } else { (NODES - hop) % NODES });
        for hop in 1..NODES {
            transfers.push(Transfer {
                step: block / 2 + u32::from(hop),
                src: node(hop - 1),
                dst: node(hop),
                rail: Rail(0),
                block,
            });
        }
    }
    let mut schedule = Schedule::new((&scenario.machine()?).into(), BLOCKS, transfers);
    schedule.assign_rails();
    println!("{} steps; the bound is {}\n", schedule.length(), schedule.step_bound());

    let report = Simulation::with_schedule(&scenario, schedule)?.run(Options::default())?.report;
    println!("{report}\n{}", railcast::run(&scenario)?);
    assert!(report.verified);
    Ok(())
}
