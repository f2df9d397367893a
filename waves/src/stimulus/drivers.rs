//! Drivers for streams and lines. Call each once in every cycle.

use railcast_hw::link::{Credits, LineIn, LineOut, LineTime};
use railcast_hw::primitives::{Stream, stream};
use railcast_hw::{Beat, Cycle, Width};
use rand::RngExt;
use std::collections::VecDeque;

/// Sends frames on a stream with `valid` and `ready`.
#[derive(Clone, Debug)]
pub struct Source<W: Width = u64> {
    beats: VecDeque<Beat<W>>,
    random: Stream,
    pub(super) gap_chance: f64,
    stutters: bool,
    /// A beat is on offer, or a frame is under way.
    offered: bool,
    pub(super) in_frame: bool,
}

impl Source {
    /// A source that sends as fast as it may.
    pub fn new(seed: u64) -> Self {
        Self::with_width(seed)
    }
}

impl<W: Width> Source<W> {
    /// The same at any width.
    pub fn with_width(seed: u64) -> Self {
        Self {
            beats: VecDeque::new(),
            random: stream(seed, "source", 0),
            gap_chance: 0.0,
            stutters: false,
            offered: false,
            in_frame: false,
        }
    }

    /// Before each frame, idles one more cycle with this chance.
    pub fn gaps(self, chance: f64) -> Self {
        Self { gap_chance: chance, ..self }
    }

    /// The same before each beat.
    pub fn stutter(self, chance: f64) -> Self {
        Self { stutters: true, ..self.gaps(chance) }
    }

    /// Queues a frame.
    pub fn send(&mut self, frame: &[u8]) {
        self.beats.extend(Beat::cut(frame));
    }

    /// Whether every beat has been taken.
    pub fn is_done(&self) -> bool {
        self.beats.is_empty()
    }

    /// The beat for this cycle. It moves on if the module is `ready`.
    pub fn drive(&mut self, ready: bool) -> Beat<W> {
        let may_idle = !self.offered && (self.stutters || !self.in_frame);
        let Some(&beat) =
            self.beats.front().filter(|_| !(may_idle && self.random.random_bool(self.gap_chance)))
        else {
            return Beat::NONE;
        };
        self.offered = !ready;
        if ready {
            self.in_frame = !beat.last();
            self.beats.pop_front();
        }
        beat
    }
}

/// Takes frames off a stream.
#[derive(Clone, Debug)]
pub struct Sink {
    frame: Vec<u8>,
    random: Stream,
    pub(super) stall_chance: f64,
    ready: bool,
}

impl Sink {
    /// A sink that is always ready.
    pub fn new(seed: u64) -> Self {
        Self { frame: Vec::new(), random: stream(seed, "sink", 0), stall_chance: 0.0, ready: true }
    }

    /// Holds `ready` low in each cycle with this chance.
    pub fn stalls(self, chance: f64) -> Self {
        Self { stall_chance: chance, ..self }
    }

    /// Its `ready` in this cycle. Read it before [`take`](Self::take).
    pub fn ready(&self) -> bool {
        self.ready
    }

    /// Takes `beat` if it is ready, and returns the frame that this ends.
    pub fn take<W: Width>(&mut self, beat: Beat<W>) -> Option<Vec<u8>> {
        let taken = std::mem::replace(&mut self.ready, !self.random.random_bool(self.stall_chance))
            && beat.valid();
        if taken {
            beat.append_to(&mut self.frame);
        }
        (taken && beat.last()).then(|| std::mem::take(&mut self.frame))
    }
}

/// The far end of a line: it keeps the gap and the credits, and gives back those of what it takes.
#[derive(Clone, Debug)]
pub struct Line<W: Width = u64> {
    pub(super) source: Source<W>,
    sink: Sink,
    credits: Credits,
    /// When its frame started, or else when the gap ends. And that frame's bytes so far.
    time: LineTime,
    bytes: u32,
    now: Cycle,
    owed: u32,
    /// While this is set it keeps the credits that it owes.
    pub withholds: bool,
    /// The most credits that it gives back in a cycle.
    pub(super) returns: u32,
    /// The frames that it has taken, each with the cycle of its last beat.
    pub received: Vec<(Cycle, Vec<u8>)>,
}

impl<W: Width> Line<W> {
    /// A line with `credits`, of which it needs `largest` to start a frame.
    pub fn new(source: Source<W>, credits: u32, largest: u32) -> Self {
        Self {
            source,
            sink: Sink::new(0),
            credits: Credits::new(credits, largest),
            time: LineTime(0),
            bytes: 0,
            now: 0,
            owed: 0,
            withholds: false,
            returns: 1,
            received: Vec::new(),
        }
    }

    /// Queues a frame, as it is: the FCS is the caller's.
    pub fn send(&mut self, frame: &[u8]) {
        self.source.send(frame);
    }

    /// Its credits.
    pub fn room(&self) -> u32 {
        self.credits.room()
    }

    /// Whether it has sent everything.
    pub fn is_done(&self) -> bool {
        self.source.is_done()
    }

    /// Takes what the module drives in this cycle, and gives what it receives.
    pub fn exchange(&mut self, line: LineOut<W>) -> LineIn<W> {
        let may_send =
            self.source.in_frame || self.time.cycle() <= self.now && self.credits.allow_frame();
        let beat = if may_send { self.source.drive(true) } else { Beat::NONE };
        if beat.valid() {
            // A frame that comes with breaks ends no earlier than its last beat allows.
            self.time = self.time.start(self.now - u64::from(self.bytes / W::BYTES));
            self.bytes += beat.size();
            self.credits.spend();
        }
        if beat.last() {
            self.time = self.time.after::<W>(std::mem::take(&mut self.bytes), 0);
        }
        self.credits.refund(line.line_rx_credit);
        let credit = if self.withholds { 0 } else { self.owed.min(self.returns) };
        self.owed = self.owed - credit + u32::from(line.line_tx.valid());
        self.received.extend(self.sink.take(line.line_tx).map(|frame| (self.now, frame)));
        self.now += 1;
        LineIn { line_rx: beat, line_tx_credit: credit as u8 }
    }
}
