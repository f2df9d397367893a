//! A node's adapters, as its core sees them. Their host domains keep the node's time, and sleep
//! between their edges.

use super::line::{self, Line};
use crate::journal::PortLog;
use arrayvec::ArrayVec;
use railcast_hw::link::{End, LineIn, Link};
use railcast_hw::monitor::AdapterMonitor;
use railcast_hw::node::adapter::{Adapter, AdapterIn, Clocks, Nets};
use railcast_hw::node::wires::{FromAdapters, Requests, ToAdapters};
use railcast_hw::signal::Rails;
use railcast_hw::{Cycle, MAX_RAILS, Module, NEVER, Width};
use std::ops::Range;

/// The most cycles that the agenda can hold.
pub(super) const MOST_CYCLES: Cycle = 256;

/// The adapters during some cycles.
pub(super) struct Adapters<'a, W: Width> {
    lines: ArrayVec<Line<'a, W>, MAX_RAILS>,
    /// For each cycle, the rails whose receive path has work then, and the same for the send path.
    agenda: [[Rails; 2]; MOST_CYCLES as usize],
    end: Cycle,
    /// What the host domains ask of the core.
    pub requests: Requests,
    pub wide: FromAdapters<W>,
}

impl<'a, W: Width> Adapters<'a, W> {
    /// Nothing runs ahead from edge `horizon` on.
    #[inline(always)]
    pub fn new(
        adapters: &'a mut [Adapter<W>],
        links: &'a mut [Box<Link<W>>],
        monitors: &'a mut [AdapterMonitor],
        cycles: Range<Cycle>,
        horizon: Cycle,
    ) -> Self {
        let mut own = Self {
            lines: ArrayVec::new(),
            agenda: [[Rails(0); 2]; _],
            end: cycles.end,
            requests: Requests::NONE,
            wide: FromAdapters::default(),
        };
        own.agenda[place(cycles.start)] = [Rails(u8::MAX >> (MAX_RAILS - adapters.len())); 2];
        for ((adapter, link), monitor) in adapters.iter_mut().zip(links).zip(monitors) {
            for host in [Clocks::READ, Clocks::WRITE] {
                own.requests =
                    own.requests.with(Requests::of(own.lines.len(), host, &adapter.outputs()));
            }
            let quiet_from = link.idle_from(End::Node).min(cycles.end);
            let (plug, progress) = (link.plug(End::Node), Default::default());
            own.lines.push(Line { adapter, plug, monitor, progress, horizon, quiet_from });
        }
        own
    }

    /// Edge `now` of the send paths, or else of the receive paths. Returns what their line domains
    /// tell the core in that cycle.
    #[inline(always)]
    pub fn clock<const SENDS: bool>(
        &mut self,
        now: Cycle,
        core: &ToAdapters<W>,
        logs: &mut [PortLog],
    ) -> Requests {
        let (path, host) = (usize::from(SENDS), if SENDS { Clocks::READ } else { Clocks::WRITE });
        let (due, mut told) = (std::mem::take(&mut self.agenda[place(now)][path]), Requests::NONE);
        for rail in Rails(due.0 | core.told(host).0).each() {
            let (line, log, inputs) =
                (&mut self.lines[rail], &mut logs[rail], core.on(rail, LineIn::NONE));
            let chosen = [
                SENDS && inputs.read_grant,
                !SENDS && inputs.write_grant,
                !SENDS && inputs.completion_ready,
            ];
            let is_chosen = chosen[0] || chosen[1] || chosen[2];
            if is_chosen {
                self.wide.drive(rail, &line.adapter.outputs(), chosen);
            }
            if line.progress[path].next <= now {
                // A frame that lands may free a completion's slot.
                let is_blocked = || !line.adapter.host_interface.outputs().1.rx_data_ready;
                let is_told = is_chosen
                    || if SENDS { inputs.posted || inputs.read_done } else { is_blocked() };
                if is_told || line.progress[path].due <= now {
                    told =
                        told.with(Requests::of(rail, line::domain(SENDS), &line.adapter.outputs()));
                    line.run::<SENDS>(now, is_told, log);
                }
            }

            let (adapter, nets) = (&mut *line.adapter, &mut Nets::default());
            let wires = adapter.wires(inputs, nets);
            line.monitor.watch(host, now, adapter, &wires, log);
            adapter.clock_on(host, now, wires);
            self.requests = self.requests.updated(rail, host, &adapter.outputs());
            let work = adapter.work_on(host, &adapter.wires(AdapterIn::NONE, nets));
            let due = line.progress[path].due.min(work.unwrap_or(NEVER)).max(now + 1);
            if due < self.end {
                self.agenda[place(due)][path].0 |= 1 << rail;
            }
        }
        told
    }
}

#[inline(always)]
fn place(cycle: Cycle) -> usize {
    (cycle % MOST_CYCLES) as usize
}
