//! Your own firmware: the patent's steps to the letter, with no schedule.
//!
//! A relay decides from each frame's command and addresses alone. It passes frames on one by one,
//! without waiting for the whole block, so it finishes sooner than `exchange`.

use railcast::hw::frame::{KEEP, RELAY};
use railcast::schedule::Blocks;
use railcast::{Descriptor, Firmware, Host, NodeId, Options, Rail, Scenario, Simulation};

/// The first embodiment, on a cluster with one more node than rails.
struct Patent {
    node: u16,
    nodes: u16,
    root: u16,
    bytes: u64,
}

impl Patent {
    /// The other nodes, from the next on. A node's place in this order is the rail that reaches it.
    fn others(&self) -> impl Iterator<Item = (Rail, NodeId)> {
        (1..self.nodes)
            .map(|distance| (Rail(distance as u8 - 1), NodeId((self.node + distance) % self.nodes)))
    }
}

impl Firmware for Patent {
    fn start(&mut self, host: &mut Host) {
        if self.node != self.root {
            return;
        }
        // S10: divide the data.
        let parts = Blocks::new(self.bytes, self.nodes.into());
        // S12: a part of its own to each node, and then the last part to all.
        for (rail, peer) in self.others() {
            for (part, command) in [(rail.0.into(), RELAY), (parts.count() - 1, KEEP)] {
                let range = parts.range(part);
                host.post(
                    rail,
                    Descriptor {
                        peer,
                        command,
                        tag: 0,
                        offset: range.start,
                        length: range.end - range.start,
                    },
                );
            }
        }
    }

    fn frame(&mut self, host: &mut Host, _: Rail, frame: &Descriptor) {
        // S20: recognise broadcast data by the frame type.
        if frame.command == RELAY {
            // S22: the destinations are all but the frame's own destination and source.
            for (rail, peer) in self.others().filter(|&(_, peer)| peer != frame.peer) {
                // S24: transfer it, on the adapter that is set aside for that node.
                host.post(rail, Descriptor { peer, command: KEEP, ..*frame });
            }
        }
    }
}

/// A simulation of `scenario` with this firmware on every node.
pub fn simulation(scenario: &Scenario) -> railcast::Result<Simulation> {
    let machine = scenario.machine()?;
    let (nodes, root, bytes) = (machine.config.nodes as u16, machine.root.0, machine.config.bytes);
    Simulation::with_firmware(scenario, move |node| Patent { node: node.0, nodes, root, bytes })
}

fn main() -> railcast::Result<()> {
    let report = simulation(&Scenario::with("bytes=1MiB")?)?.run(Options::default())?.report;
    print!("{report}");
    assert!(report.verified);
    Ok(())
}
