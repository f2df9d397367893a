//! Other traffic: frames that another job on the node sends through the same adapters.

use super::adapter::host_interface::COMMAND_SLOTS;
use super::firmware::Queue;
use crate::frame::{Descriptor, KEEP};
use crate::{Config, Cycle, NEVER, NodeId};

/// The frames that one adapter is offered, without end: when each is born, and where it goes.
pub type Births = Box<dyn Iterator<Item = (Cycle, NodeId)> + Send>;

/// The most frames of other traffic that an adapter holds.
pub const BATCH: usize = 8;

struct Port {
    births: Births,
    next: (Cycle, NodeId),
    /// A bit for each urgent command in the adapter, the oldest lowest: set if it is this job's.
    ours: u32,
    /// Its frames since the adapter last held none.
    batch: usize,
}

/// It runs on a core of its own, and so costs the firmware no time. Its commands are urgent, to
/// pass between the bursts of long ones. While the firmware has commands too, it lets a batch
/// drain before it posts the next, so that neither starves the other.
pub(super) struct Background {
    ports: Vec<Port>,
    frame: Descriptor,
}

impl Background {
    pub fn new(config: &Config, births: Vec<Births>) -> Self {
        let port = |mut births: Births| Port {
            next: births.next().unwrap_or((NEVER, NodeId(0))),
            births,
            ours: 0,
            batch: 0,
        };
        let (offset, length) = (config.background_offset(), config.max_data().into());
        let frame = Descriptor { peer: NodeId(0), command: KEEP, tag: 0, offset, length };
        Self { ports: births.into_iter().map(port).collect(), frame }
    }

    /// Whether a completion is this job's.
    pub fn owns(&self, frame: &Descriptor) -> bool {
        frame.is_data_from(self.frame.offset)
    }

    /// Its commands in the adapter on `rail`.
    pub fn in_adapter(&self, rail: usize) -> usize {
        self.ports[rail].ours.count_ones() as usize
    }

    /// The birth and the rail of its oldest frame that an adapter has room for, beside the
    /// firmware's `queues`. One slot stays free for a command that the firmware is preparing.
    pub fn next(&self, queues: &[[Queue; 2]]) -> Option<(Cycle, usize)> {
        let ports = self.ports.iter().zip(queues).enumerate();
        let open = ports.filter(|&(rail, (port, [normal, urgent]))| {
            let held = self.in_adapter(rail);
            (if normal.in_adapter == 0 { held } else { port.batch }) < BATCH
                && held + urgent.in_adapter + 1 < COMMAND_SLOTS
        });
        open.map(|(rail, (port, _))| (port.next.0, rail)).min().filter(|next| next.0 != NEVER)
    }

    /// Takes that frame, to post it behind so many urgent commands of the `firmware`.
    pub fn take(&mut self, rail: usize, firmware: usize) -> Descriptor {
        let (place, port) = (self.in_adapter(rail) + firmware, &mut self.ports[rail]);
        (port.ours, port.batch) = (port.ours | 1 << place, port.batch + 1);
        let next = port.births.next().unwrap_or((NEVER, NodeId(0)));
        Descriptor { peer: std::mem::replace(&mut port.next, next).1, ..self.frame }
    }

    /// The oldest urgent command on `rail` has retired. Returns whether it was this job's.
    pub fn retire(&mut self, rail: usize) -> bool {
        let port = &mut self.ports[rail];
        let was_ours = port.ours & 1 == 1;
        port.ours >>= 1;
        port.batch = if port.ours == 0 { 0 } else { port.batch };
        was_ours
    }
}
