//! Turns what crosses a node's wires into events, a few for each frame.

use crate::frame::{Descriptor, Header, frame_bytes};
use crate::link::ByteTime;
use crate::node::adapter::rx_control::Verdict;
use crate::node::adapter::{Adapter, Clocks, Wires};
use crate::{Beat, Config, Cycle, Module, NodeId, Parts, Rail};
use std::collections::VecDeque;

/// What a transmit port does while no frame or gap is under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// It has no command.
    #[default]
    Idle,
    /// It has a command, and waits for the data.
    Memory,
    /// It has a frame, and waits for credits.
    Credits,
    /// It takes a frame's first beat, and is busy until that frame's gap ends.
    Sending,
}

/// Hears of an adapter's events. Each `cycle` is the first in which it shows.
pub trait Observer {
    /// What its port does from `cycle` on.
    fn port(&mut self, cycle: Cycle, activity: Activity);
    /// The header of the frame that it is sending.
    fn departs(&mut self, frame: &Descriptor);
    /// That frame has ended, and its gap lasts until cycle `free`.
    fn ends(&mut self, free: Cycle);
    /// Receive control has judged a frame.
    fn verdict(&mut self, cycle: Cycle, verdict: Verdict);
    /// The oldest accepted frame is in memory.
    fn stored(&mut self, cycle: Cycle, frame: &Descriptor);
}

/// Follows one adapter by its modules' ports alone, so it serves any module in their places.
#[derive(Clone, Debug)]
pub struct AdapterMonitor {
    /// A beat with these flags on `tx_frame` is no news.
    usual: u16,
    activity: Activity,
    /// Commands posted and not yet retired.
    commands: u32,
    /// The frame's header, and the beats of that so far. None between frames.
    header: ([u64; 3], Option<usize>),
    /// When the frame started, or else when its gap ends.
    time: ByteTime,
    /// The frames that host interface control has taken and not yet stored.
    taken: VecDeque<Descriptor>,
    rail: Rail,
    stretch: u32,
}

impl AdapterMonitor {
    /// The monitor of an adapter on `rail`, at reset.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self {
            usual: u16::MAX,
            activity: Activity::Idle,
            commands: 0,
            header: ([0; 3], None),
            time: ByteTime(0),
            taken: VecDeque::new(),
            rail,
            stretch: config.stretch[rail.index()],
        }
    }

    /// Whether a full beat on `tx_frame` would be no news.
    #[inline(always)]
    pub fn is_mid_frame(&self) -> bool {
        self.usual == Beat::full(0).flags
    }

    /// Looks at cycle `now` of some clock domains. Cycles in which one sleeps may be left out, but
    /// for the first.
    #[inline(always)]
    pub fn watch<P: Parts>(
        &mut self,
        clocks: Clocks,
        now: Cycle,
        adapter: &Adapter<P>,
        wires: &Wires,
        observer: &mut impl Observer,
    ) {
        let ((reader, writer), (to_reader, to_writer)) =
            (adapter.host_interface.outputs(), &wires.host_interface);
        let (beat, verdict) =
            (wires.net_interface.0.tx_frame, adapter.rx_control.outputs().verdict);
        let ready = adapter.net_interface.outputs().0.tx_frame_ready;
        if clocks.has(Clocks::SEND) && (self.usual != beat.flags || reader.retired) {
            self.commands = self.commands.saturating_sub(reader.retired.into());
            self.send(now, beat, ready, observer);
        }
        if clocks.has(Clocks::READ) && to_reader.posted {
            self.commands += 1;
            self.usual = if self.is_mid_frame() { self.usual } else { u16::MAX };
        }
        if clocks.has(Clocks::RECEIVE) && verdict != Verdict::None {
            observer.verdict(now, verdict);
        }
        if clocks.has(Clocks::WRITE) && writer.stored {
            self.store(now, observer);
        }
        if clocks.has(Clocks::RECEIVE) && to_writer.rx_data.last() && writer.rx_data_ready {
            self.taken.push_back(*to_writer.header.fields);
        }
    }

    #[inline(never)]
    fn store(&mut self, now: Cycle, observer: &mut impl Observer) {
        self.taken.pop_front().inspect(|frame| observer.stored(now, frame));
    }

    #[inline(never)]
    fn send(&mut self, now: Cycle, beat: Beat, ready: bool, observer: &mut impl Observer) {
        let is_taken = beat.valid() && ready;
        if self.header.1.is_none() && (self.time.cycle() <= now || is_taken) {
            let activity = match (beat.valid(), ready) {
                (true, true) => Activity::Sending,
                (true, false) => Activity::Credits,
                _ if self.commands != 0 => Activity::Memory,
                _ => Activity::Idle,
            };
            if std::mem::replace(&mut self.activity, activity) != activity || is_taken {
                observer.port(now, activity);
            }
        }
        if is_taken {
            self.take(now, beat, observer);
        }
        self.usual = match (self.header.1, self.activity) {
            (Some(3), _) => Beat::full(0).flags,
            (None, Activity::Idle | Activity::Memory) => Beat::IDLE.flags,
            _ => u16::MAX,
        };
    }

    fn take(&mut self, now: Cycle, beat: Beat, observer: &mut impl Observer) {
        let count = self.header.1.unwrap_or_else(|| {
            self.time = self.time.start(now);
            0
        });
        if let Some(word) = self.header.0.get_mut(count) {
            (*word, self.header.1) = (beat.data(), Some(count + 1));
        }
        let Header { destination, command, tag, size, offset, .. } =
            Header::from_beats(self.header.0);
        if count == 2 {
            let peer = destination.node(self.rail, NodeId::ALL.index()).unwrap_or(NodeId::ALL);
            observer.departs(&Descriptor { peer, command, tag, offset, length: size.into() });
        }
        if beat.last() {
            self.header.1 = None;
            self.time = self.time.after(frame_bytes(size.into()), self.stretch).start(now + 1);
            observer.ends(self.time.cycle());
        }
    }
}
