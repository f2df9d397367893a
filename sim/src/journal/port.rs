//! The frames that one adapter has sent and stored, and how its transmit port has spent its time.

use crate::firmware::RESENT;
use railcast_hw::frame::{Descriptor, HEADER_BYTES, KEEP, MORE};
use railcast_hw::monitor::{Activity, Observer};
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::{Completions, Config, Cycle, NEVER, NodeId};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// Why a transmit port does not send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    Credits,
    Memory,
    Firmware,
    Idle,
    /// It sends other traffic.
    Background,
}

/// Cycles by [`Wait`].
pub(crate) type Waits = [Cycle; 5];

/// A frame that left an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure {
    /// The cycle in which network interface control took its first beat, one before that is on the line.
    pub cycle: Cycle,
    /// The header's offset.
    pub offset: u64,
    /// Its destination.
    pub dst: NodeId,
    /// Its data bytes.
    pub size: u16,
    /// The header's command.
    pub command: u8,
    /// The header's tag.
    pub tag: u8,
    /// The frames that its port has sent before, and the cycles that it has waited so far by [`Wait`].
    pub(crate) number: u64,
    pub(crate) waited: Waits,
    /// Cycles for which it held the port, with its gap. The most, until it has ended.
    pub(crate) busy: u32,
}

impl Departure {
    /// Whether it carries bytes of the message, and is no control frame.
    pub fn is_data(&self) -> bool {
        self.command <= KEEP
    }
}

/// A data frame that reached a node's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The first cycle in which it is in memory.
    pub stored: Cycle,
    /// The header's offset.
    pub offset: u64,
    /// Its source.
    pub src: NodeId,
    /// Its data bytes.
    pub size: u16,
    /// Cycles from its verdict to `stored`.
    pub(crate) storing: u32,
    /// The first cycle in which the firmware has heard of it, or 0. It hears only of a frame that
    /// `ends_command`, as every frame does unless completions are by command.
    pub(crate) heard: Cycle,
    pub(crate) ends_command: bool,
}

impl Arrival {
    /// The cycle of its verdict.
    pub(crate) fn accepted(&self) -> Cycle {
        self.stored - Cycle::from(self.storing)
    }
}

/// Sums over departures.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    /// Frames that have reached the line: all, those with [`RESENT`], and control frames.
    pub frames: u64,
    pub resent: u64,
    pub control: u64,
    /// Cycles for their data, and for all else.
    pub sending: Cycle,
    pub overhead: Cycle,
}

impl Sent {
    /// With what `frame` has done before cycle `end`.
    fn with(mut self, config: &Config, frame: &Departure, end: Cycle) -> Self {
        let busy = Cycle::from(frame.busy).min(end - frame.cycle);
        let beats = if frame.is_data() { config.beats(frame.size.into()) } else { 0 };
        let data = busy.saturating_sub((HEADER_BYTES / config.beat_bytes).into()).min(beats.into());
        (self.sending, self.overhead) = (self.sending + data, self.overhead + busy - data);
        if frame.cycle + 1 < end && (frame.command != 0 || !config.has_background) {
            self.frames += 1;
            self.resent += u64::from(frame.is_data() && frame.tag & RESENT != 0);
            self.control += u64::from(!frame.is_data());
        }
        self
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PortLog {
    pub departures: Vec<Departure>,
    pub arrivals: Vec<Arrival>,
    /// Dropped frames by [`Verdict`].
    pub drops: BTreeMap<u8, u64>,
    pub activity: Activity,
    pub since: Cycle,
    pub(super) has_backlog: bool,
    /// Cycles so far by [`Wait`].
    waited: Waits,
    /// The departures that it no longer lists.
    forgotten: Sent,
    /// When the frames on their way to memory were accepted.
    accepted: VecDeque<Cycle>,
    /// The bytes of all arrivals.
    pub stored: u64,
    by_command: bool,
    /// Frames of other traffic, which it does not list: those sent, and those stored.
    pub background: [u64; 2],
    /// The cycles of the newest, until they count among the waits.
    lent: Range<Cycle>,
    /// Their data lies from here on.
    background_offset: Option<u64>,
}

impl PortLog {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            by_command: config.completions == Completions::Command,
            background_offset: config.has_background.then(|| config.background_offset()),
            ..Self::default()
        }
    }

    fn is_background(&self, frame: &Descriptor) -> bool {
        self.background_offset.is_some_and(|first| frame.is_data_from(first))
    }

    fn wait(&self) -> Option<Wait> {
        match self.activity {
            Activity::Sending => None,
            Activity::Credits => Some(Wait::Credits),
            Activity::Memory => Some(Wait::Memory),
            Activity::Idle if self.has_backlog => Some(Wait::Firmware),
            Activity::Idle => Some(Wait::Idle),
        }
    }

    /// Cycles before `end` by [`Wait`].
    pub fn waited(&self, end: Cycle) -> Waits {
        let mut waited = self.waited;
        if let Some(wait) = self.wait() {
            waited[wait as usize] += end - self.since;
        }
        waited[Wait::Background as usize] += self.lent.end.min(end) - self.lent.start;
        waited
    }

    /// The cycles by [`Wait`] between the departure at `index` and the one before, if that is known.
    pub fn waits(&self, index: usize) -> Option<Waits> {
        let frame = &self.departures[index];
        let before = match self.departures[..index].last() {
            _ if frame.number == 0 => Waits::default(),
            before => before.filter(|before| before.number + 1 == frame.number)?.waited,
        };
        Some(std::array::from_fn(|wait| frame.waited[wait] - before[wait]))
    }

    /// The sums over all that it has sent before cycle `end`.
    pub fn sent(&self, config: &Config, end: Cycle) -> Sent {
        self.departures.iter().fold(self.forgotten, |sent, frame| sent.with(config, frame, end))
    }

    pub fn has_forgotten(&self) -> bool {
        self.forgotten.frames != 0
    }

    /// Keeps only the departures and the arrivals whose flags are set.
    pub fn forget(&mut self, config: &Config, [departures, arrivals]: [Vec<bool>; 2]) {
        let (mut departures, mut arrivals) = (departures.into_iter(), arrivals.into_iter());
        for frame in self.departures.extract_if(.., |_| departures.next() == Some(false)) {
            self.forgotten = self.forgotten.with(config, &frame, Cycle::MAX);
        }
        self.arrivals.retain(|_| arrivals.next() == Some(true));
    }

    pub(super) fn close(&mut self, cycle: Cycle) {
        if let Some(wait) = self.wait() {
            self.waited[wait as usize] += cycle - self.since;
        }
        self.since = cycle;
    }
}

impl Observer for PortLog {
    fn port(&mut self, cycle: Cycle, activity: Activity) {
        self.close(cycle);
        self.activity = activity;
        if activity == Activity::Sending {
            (self.waited, self.lent) = (self.waited(cycle), 0..0);
            let number = self.departures.last().map_or(0, |before| before.number + 1);
            let (dst, busy) = (NodeId::ALL, u32::MAX);
            self.departures.push(Departure {
                cycle,
                offset: 0,
                dst,
                size: 0,
                command: 0,
                tag: 0,
                number,
                waited: self.waited,
                busy,
            });
        }
    }

    fn departs(&mut self, header: &Descriptor) {
        if self.is_background(header) {
            self.background[0] += 1;
            self.lent = self.departures.pop().expect("a frame has started").cycle..NEVER;
            return;
        }
        let Descriptor { peer: dst, command, tag, offset, length } = *header;
        let frame = self.departures.last_mut().expect("a frame has started");
        *frame = Departure { dst, command, tag, offset, size: length as u16, ..*frame };
    }

    fn ends(&mut self, free: Cycle) {
        if self.lent.end == NEVER {
            self.lent.end = free;
            return;
        }
        let frame = self.departures.last_mut().expect("a frame has started");
        frame.busy = short(free - frame.cycle);
    }

    #[inline(never)]
    fn verdict(&mut self, cycle: Cycle, verdict: Verdict) {
        match verdict {
            Verdict::Accepted => self.accepted.push_back(cycle),
            cause => *self.drops.entry(cause as u8).or_default() += 1,
        }
    }

    fn stored(&mut self, cycle: Cycle, frame: &Descriptor) {
        let storing = short(cycle - self.accepted.pop_front().unwrap_or(cycle));
        if self.is_background(frame) {
            self.background[1] += 1;
        } else if !frame.is_control() {
            let Descriptor { peer: src, offset, length, .. } = *frame;
            self.stored += length;
            self.arrivals.push(Arrival {
                stored: cycle,
                offset,
                src,
                size: length as u16,
                storing,
                heard: 0,
                ends_command: !self.by_command || frame.tag & MORE == 0,
            });
        }
    }
}

fn short(cycles: Cycle) -> u32 {
    cycles.try_into().unwrap_or(u32::MAX)
}
