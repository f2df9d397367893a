//! An adapter's line domains, run ahead of the node.
//!
//! The send domain runs ahead while the read buffer has full beats for it. The receive domain does
//! while the write queue has room, up to a frame's end. What the host domains have yet to do can
//! only add beats to the one, and room to the other.

use crate::journal::PortLog;
use railcast_hw::link::{Pins, Plug};
use railcast_hw::monitor::AdapterMonitor;
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::adapter::{Adapter, AdapterIn, Clocks, Nets, Wires};
use railcast_hw::{Cycle, Module, NEVER, Width};
use std::ops::Range;

pub(super) const fn domain(sends: bool) -> Clocks {
    if sends { Clocks::SEND } else { Clocks::RECEIVE }
}

/// How far a line domain has run.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The first edge that it has not taken.
    pub next: Cycle,
    /// The first at which it has work, if the core tells the adapter nothing.
    pub due: Cycle,
}

/// One adapter on its link, during some cycles whose arrivals are all on their way.
pub(super) struct Line<'a, W: Width> {
    pub adapter: &'a mut Adapter<W>,
    pub plug: Plug<'a, W>,
    pub monitor: &'a mut AdapterMonitor,
    /// Of the receive domain, then the send domain.
    pub progress: [Progress; 2],
    /// Nothing runs ahead from this edge on.
    pub horizon: Cycle,
    /// Nothing arrives from this cycle on.
    pub quiet_from: Cycle,
}

impl<W: Width> Line<'_, W> {
    /// Edge `now` of one domain, and those after it that need nothing from the node. It does not go
    /// to sleep at an edge at which its host domain `is_told` something.
    #[inline(never)]
    pub fn run<const SENDS: bool>(&mut self, now: Cycle, is_told: bool, log: &mut PortLog) {
        let Self { adapter, plug, monitor, horizon, quiet_from, .. } = self;
        let mut next = now;
        let due = loop {
            if !SENDS || monitor.is_mid_frame() {
                next = stream::<SENDS, W>(adapter, plug, next..*horizon);
            }
            if next != now && (SENDS || next >= *horizon) {
                break next;
            }
            let (pins, nets) = (plug.at(next), &mut Nets::default());
            let wires = wires(adapter, &pins, nets);
            if next != now && !may_receive(adapter, &wires) {
                break next;
            }
            monitor.watch(domain(SENDS), next, adapter, &wires, log);
            if !(is_told && next == now) && adapter.work_on(domain(SENDS), &wires).is_none() {
                let arrival =
                    plug.each::<false, false>(next + 1..*quiet_from, |_, pins| match pins.peek() {
                        line if SENDS => line.line_tx_credit == 0,
                        line => !line.line_rx.valid(),
                    });
                break if arrival < *quiet_from { arrival } else { NEVER };
            }
            clock::<SENDS, W>(adapter, pins, next, wires);
            next += 1;
        };
        self.progress[usize::from(SENDS)] = Progress { next, due };
    }
}

#[inline(always)]
fn wires<'a, W: Width>(adapter: &Adapter<W>, pins: &Pins<W>, nets: &'a mut Nets) -> Wires<'a, W> {
    adapter.wires(AdapterIn { fields: pins.peek(), ..AdapterIn::NONE }, nets)
}

#[inline(always)]
fn clock<const SENDS: bool, W: Width>(
    adapter: &mut Adapter<W>,
    mut pins: Pins<W>,
    now: Cycle,
    wires: Wires<W>,
) {
    let out = adapter.outputs().fields;
    adapter.clock_on(domain(SENDS), now, wires);
    if SENDS {
        pins.take_credit();
        pins.put_beat(out.line_tx);
    } else {
        pins.take_beat();
        pins.put_credit(out.line_rx_credit);
    }
}

/// Whether the receive domain's next edge neither waits for the node nor tells it of a frame.
#[inline(always)]
fn may_receive<W: Width>(adapter: &Adapter<W>, wires: &Wires<W>) -> bool {
    adapter.host_interface.outputs().1.rx_data_ready
        && !wires.host_interface.1.rx_data.last()
        && !adapter.outputs().dropped
}

/// Takes a domain's edges for as long as it is in the midst of frames. These are the same edges
/// again, behind tests that let the compiler drop most of their logic. Returns the first that it
/// has not taken.
#[inline(never)]
fn stream<const SENDS: bool, W: Width>(
    adapter: &mut Adapter<W>,
    plug: &mut Plug<W>,
    cycles: Range<Cycle>,
) -> Cycle {
    plug.each::<true, SENDS>(
        cycles,
        #[inline(always)]
        |now, pins| {
            let nets = &mut Nets::default();
            let wires = wires(adapter, &pins, nets);
            let ((reader, writer), (transmitter, receiver)) =
                (adapter.host_interface.outputs(), adapter.net_interface.outputs());
            let (line_rx, rx_frame, rx_data) =
                (wires.net_interface.1.line_rx, receiver.rx_frame, wires.host_interface.1.rx_data);
            if SENDS {
                let takes = wires.host_interface.0.tx_data_ready && transmitter.tx_frame_ready;
                let tx_frame = wires.net_interface.0.tx_frame;
                if !(reader.tx_data.continues() && tx_frame.continues() && takes) || reader.retired
                {
                    return false;
                }
            } else if !writer.rx_data_ready || adapter.rx_control.outputs().verdict != Verdict::None
            {
                return false;
            } else if !(rx_data.continues() && line_rx.continues() && rx_frame.continues()) {
                let ends = rx_data.last() || line_rx.last() || rx_frame.last();
                let goes_on = !ends && (rx_data.valid() || line_rx.valid());
                if goes_on {
                    clock::<SENDS, W>(adapter, pins, now, wires);
                }
                return goes_on;
            }
            clock::<SENDS, W>(adapter, pins, now, wires);
            true
        },
    )
}
