//! Ends a run that is busy and yet brings no node a new byte.

use crate::cluster::{Cluster, Station};
use crate::firmware::Recovery;
use crate::report::Ending;
use crate::scenario::Machine;
use railcast_hw::{Cycle, Width};

/// No frame is under way for longer than so many of recovery's timeouts.
const DRAIN_TIMEOUTS: Cycle = 16;

pub(super) struct Watchdog {
    patience: Cycle,
    /// Until this cycle a sound run may just be waiting. A foreign module may be busy all the while.
    grace: Cycle,
    /// Other traffic never lets a cluster fall quiet. Its broadcast has, once no firmware has had
    /// anything to do for so long.
    drain: Option<Cycle>,
    total: u64,
    lacking: u64,
    /// The busy cycles at which it last saw progress, and at which it looks next.
    progress_at: Cycle,
    pub next_look: Cycle,
}

impl Watchdog {
    pub fn new<W: Width>(cluster: &Cluster<W>, machine: &Machine, recovery: Recovery) -> Self {
        let total = Self::lacking(cluster);
        Self {
            patience: recovery.patience,
            grace: machine.last_start() + recovery.trust_until,
            drain: machine.config.has_background.then_some(DRAIN_TIMEOUTS * recovery.safe_timeout),
            total,
            lacking: total,
            progress_at: 0,
            next_look: 0,
        }
    }

    fn lacking<W: Width>(cluster: &Cluster<W>) -> u64 {
        cluster.endpoints.components.iter().map(|station| station.journal.lacking).sum()
    }

    /// Why the run must end, if it must. It looks at all nodes seldom enough to cost nothing.
    pub fn look<W: Width>(
        &mut self,
        cluster: &Cluster<W>,
        progress: Option<&(dyn Fn(f64) + Sync)>,
    ) -> Option<Ending> {
        if cluster.busy_cycles < self.next_look {
            return None;
        }
        self.next_look = cluster.busy_cycles + 512;
        let lacking = Self::lacking(cluster);
        if std::mem::replace(&mut self.lacking, lacking) != lacking || cluster.now() < self.grace {
            self.progress_at = cluster.busy_cycles;
        }
        progress.inspect(|tell| tell(1.0 - lacking as f64 / self.total as f64));
        let has_drained = |drain: Cycle| {
            cluster.endpoints.components.iter().all(|Station { node, journal, .. }| {
                node.cpu().is_finished() && journal.last_event() + drain < cluster.now()
            })
        };
        if self.drain.is_some_and(has_drained) {
            return Some(Ending::Quiet);
        }
        (cluster.busy_cycles - self.progress_at > self.patience).then_some(Ending::NoProgress)
    }
}
