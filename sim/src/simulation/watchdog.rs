//! Ends a run that is busy and yet brings no node a new byte.

use crate::cluster::Cluster;
use crate::firmware::Recovery;
use crate::report::Ending;
use crate::scenario::Machine;
use railcast_hw::{Cycle, Width};

/// While nothing is known to be lost, it waits so many round trips for a frame under way.
const ROUND_TRIPS_IN_DOUBT: Cycle = 16;

pub(super) struct Watchdog {
    patience: Cycle,
    /// Until this cycle a sound run may just be waiting. A foreign module may be busy all the while.
    grace: Cycle,
    /// Other traffic never lets a cluster fall quiet. Its broadcast has, once no firmware has had
    /// anything to do for such a round trip.
    round_trip: Option<Cycle>,
    first_death: Cycle,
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
            round_trip: machine.config.has_background.then_some(recovery.safe_timeout),
            first_death: machine.first_death(),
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
        let (stations, now) = (&cluster.endpoints.components, cluster.now());
        let has_drained = |round_trip: Cycle| {
            let mut logs = stations.iter().flat_map(|station| &station.journal.ports);
            let has_lost = self.first_death < now || logs.any(|log| !log.drops.is_empty());
            let wait = round_trip * if has_lost { 1 } else { ROUND_TRIPS_IN_DOUBT };
            stations
                .iter()
                .all(|own| own.node.cpu().is_finished() && own.journal.last_event() + wait < now)
        };
        if self.round_trip.is_some_and(has_drained) {
            return Some(Ending::Quiet);
        }
        (cluster.busy_cycles - self.progress_at > self.patience).then_some(Ending::NoProgress)
    }
}
