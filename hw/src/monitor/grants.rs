//! The monitor of a crossbar's connections.

use super::{Monitor, Names, Rule, require};
use crate::{Cycle, NodeId};

/// What `target` shows for a frame to the group.
const GROUP: u64 = NodeId::ALL.0 as u64 + 1;

/// One port's words. `grant` and `target` hold a port's number plus one, or zero.
struct Port {
    grant: usize,
    target: usize,
    valid: usize,
    last: usize,
    /// The grant under which its output is inside a frame, or zero.
    held: u64,
}

struct Grants(Vec<Port>);

pub(super) fn attach(names: &Names) -> Option<Box<dyn Monitor>> {
    let port = |index: usize| {
        let word = |name| names.word(&format!("port{index}_"), name);
        let (valid, last) = (word("line_tx_valid")?, word("line_tx_last")?);
        Some(Port { grant: word("grant")?, target: word("target")?, valid, last, held: 0 })
    };
    let ports: Vec<_> = (0..).map_while(port).collect();
    (!ports.is_empty()).then(|| Box::new(Grants(ports)) as _)
}

impl Monitor for Grants {
    fn check(&mut self, _: Cycle, sample: &[u64]) -> Result<(), Rule> {
        let port_of = |shown: u64| self.0.get(shown as usize - 1);
        for (port, own) in self.0.iter().zip(1..) {
            let (grant, target) = (sample[port.grant], sample[port.target]);
            if target != 0 && target != GROUP {
                require(
                    port_of(target).is_some_and(|output| sample[output.grant] == own),
                    Rule::OneGrantPerOutput,
                )?;
            }
            if grant != 0 {
                let wanted = port_of(grant).map(|input| sample[input.target]);
                require(wanted == Some(own) || wanted == Some(GROUP), Rule::OneGrantPerInput)?;
            }
        }
        for port in &mut self.0 {
            // The grant ends at the edge that loads the last beat.
            let inside = sample[port.valid] == 1 && sample[port.last] == 0;
            let grant = sample[port.grant];
            require(
                !inside || grant != 0 && [0, grant].contains(&port.held),
                Rule::GrantHoldsInFrame,
            )?;
            port.held = if inside { grant } else { 0 };
        }
        Ok(())
    }
}
