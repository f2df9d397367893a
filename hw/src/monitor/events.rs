//! Turns what crosses a node's wires into events, a few for each frame.

use crate::frame::{Descriptor, Header, frame_bytes};
use crate::link::LineTime;
use crate::node::adapter::rx_control::Verdict;
use crate::node::adapter::{Adapter, Clocks, Wires};
use crate::{Beat, Config, Cycle, Module, NodeId, Parts, Rail, Width};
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
    time: LineTime,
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
            time: LineTime(0),
            taken: VecDeque::new(),
            rail,
            stretch: config.stretch[rail.index()],
        }
    }

    /// Whether a full beat on `tx_frame` would be no news.
    #[inline(always)]
    pub fn is_mid_frame(&self) -> bool {
        self.header.1 == Some(3)
    }

    /// Looks at cycle `now` of some clock domains. Cycles in which one sleeps may be left out, but
    /// for the first.
    #[inline(always)]
    pub fn watch<W: Width, P: Parts>(
        &mut self,
        clocks: Clocks,
        now: Cycle,
        adapter: &Adapter<W, P>,
        wires: &Wires<W>,
        observer: &mut impl Observer,
    ) {
        let ((reader, writer), (to_reader, to_writer)) =
            (adapter.host_interface.outputs(), &wires.host_interface);
        let (beat, verdict) =
            (&wires.net_interface.0.tx_frame, adapter.rx_control.outputs().verdict);
        let ready = adapter.net_interface.outputs().0.tx_frame_ready;
        if clocks.has(Clocks::SEND) && (self.usual != beat.flags || reader.retired) {
            self.commands = self.commands.saturating_sub(reader.retired.into());
            let header = [beat.data.part(0), beat.data.part(1), beat.data.part(2)];
            self.send::<W>(now, (beat.valid(), beat.last()), header, ready, observer);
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

    /// `parts` are the first 24 bytes of the beat, as far as it has those.
    #[inline(never)]
    fn send<W: Width>(
        &mut self,
        now: Cycle,
        (is_valid, is_last): (bool, bool),
        parts: [u64; 3],
        ready: bool,
        observer: &mut impl Observer,
    ) {
        let is_taken = is_valid && ready;
        if self.header.1.is_none() && (self.time.cycle() <= now || is_taken) {
            let activity = match (is_valid, ready) {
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
            self.take::<W>(now, parts, is_last, observer);
        }
        self.usual = match (self.header.1, self.activity) {
            (Some(3), _) => Beat::<W>::FULL,
            (None, Activity::Idle | Activity::Memory) => Beat::IDLE.flags,
            _ => u16::MAX,
        };
    }

    fn take<W: Width>(
        &mut self,
        now: Cycle,
        parts: [u64; 3],
        is_last: bool,
        observer: &mut impl Observer,
    ) {
        let count = self.header.1.unwrap_or_else(|| {
            self.time = self.time.start(now);
            0
        });
        let new = count..3.min(count + W::BYTES as usize / 8);
        new.clone().for_each(|index| self.header.0[index] = parts[index - count]);
        self.header.1 = Some(new.end);
        let Header { destination, command, tag, size, offset, .. } =
            Header::from_beats(self.header.0);
        if new.contains(&2) {
            let peer = destination.node(self.rail, NodeId::ALL.index()).unwrap_or(NodeId::ALL);
            observer.departs(&Descriptor { peer, command, tag, offset, length: size.into() });
        }
        if is_last {
            let bytes = frame_bytes(size.into());
            let past_fcs = self.time.cycle() + Cycle::from(bytes.div_ceil(W::BYTES));
            self.header.1 = None;
            self.time = self.time.after::<W>(bytes, self.stretch).start(past_fcs.max(now + 1));
            observer.ends(self.time.cycle());
        }
    }
}
