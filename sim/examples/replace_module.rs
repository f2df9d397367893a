//! Gives one adapter a receive control with three more cycles of latency, and prints what that costs.

use railcast::hw::node::adapter::rx_control::{RxControl, RxControlIn, RxControlOut};
use railcast::hw::primitives::Mark;
use railcast::hw::{Module, NOW};
use railcast::{Cycle, Options, Scenario, Simulation};

/// The stock receive control behind three registers.
struct Delayed {
    stock: RxControl,
    /// The oldest first.
    stages: [RxControlIn; 3],
}

impl Module for Delayed {
    type In<'a> = RxControlIn;
    type Out<'a> = RxControlOut<'a>;

    fn outputs(&self) -> RxControlOut<'_> {
        self.stock.outputs()
    }

    fn clock(&mut self, now: Cycle, inputs: RxControlIn) {
        // Only the frames are delayed. `rx_data_ready` belongs to the stream that goes out.
        self.stock
            .clock(now, RxControlIn { rx_data_ready: inputs.rx_data_ready, ..self.stages[0] });
        self.stages = [self.stages[1], self.stages[2], inputs];
    }

    // The rest is optional. These two let the node sleep.
    fn wake_at(&self) -> Option<Cycle> {
        if self.stages.iter().any(|stage| stage.rx_frame.valid()) {
            NOW
        } else {
            self.stock.wake_at()
        }
    }

    fn reacts_to(&self, inputs: &RxControlIn) -> bool {
        self.stock.reacts_to(inputs)
    }

    // This puts its buffer in the report.
    fn marks(&self) -> Vec<Mark> {
        self.stock.marks()
    }
}

fn main() -> railcast::Result<()> {
    let mut simulation =
        Simulation::new(&Scenario::with("nodes=4 rails=1 algorithm=chain bytes=64KiB")?)?;
    let before = simulation.run(Options::default())?.report;

    simulation.replace("node1.adapter_a.rx_control", |stock| Delayed {
        stock,
        stages: Default::default(),
    })?;
    let after = simulation.run(Options::default())?.report;
    assert!(before.verified && after.verified);

    println!("node  stock  replaced  cost in cycles");
    for (node, done) in before.node_done_cycles.iter().zip(&after.node_done_cycles).enumerate() {
        if let (&Some(before), &Some(after)) = done {
            println!("{node:4} {before:6} {after:9} {:+5}", after as i64 - before as i64);
        }
    }
    Ok(())
}
