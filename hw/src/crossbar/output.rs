//! A crossbar's output: selects an input, and keeps the gap and the credits.

use super::{Connection, Input, PortCounters};
use crate::link::{Credits, LineTime};
use crate::{Config, Cycle, Module, NOW, NodeId, Width, signals};

signals! {
    /// The inputs of an [`Output`].
    pub struct OutputIn {
        /// The selected input puts a beat on the line.
        sends: bool,
        /// When that input is free. Never, unless the beat is a last one.
        free: LineTime,
        /// Beats of room that the far end gives back.
        line_tx_credit: u8 = 2,
        /// Selects an input.
        connect: Connection,
    }

    /// The outputs of an [`Output`].
    pub struct OutputOut {
        /// The input that it selects.
        source: Option<NodeId>,
        /// When it may start another frame. Never, while it selects an input.
        free: LineTime,
        /// Its credits.
        room: u32,
        /// They allow a frame to start.
        has_credits: bool,
    }
}

/// Holds its input from a frame's first beat to its last.
#[derive(Clone, Debug)]
pub struct Output {
    source: Option<NodeId>,
    free: LineTime,
    credits: Credits,
    counters: PortCounters,
    /// The sum of its frames' ends, less that of their starts.
    busy: u64,
}

impl Output {
    /// Its far end has a buffer of so many beats.
    pub(super) fn new(config: &Config, buffer: u32) -> Self {
        Self {
            source: None,
            free: LineTime(0),
            credits: Credits::new(buffer, config.max_beats()),
            counters: PortCounters::default(),
            busy: 0,
        }
    }

    /// When it may start another frame. While it selects one of `inputs`, that one says.
    #[inline]
    pub fn free<W: Width>(&self, inputs: &[Input<W>]) -> LineTime {
        self.source.map_or(self.free, |source| inputs[source.index()].outputs().free)
    }

    /// Whether it may be connected at edge `now`. An input that it still selects then sends a last
    /// beat, which takes a credit.
    #[inline]
    pub fn may_start<W: Width>(&self, now: Cycle, inputs: &[Input<W>]) -> bool {
        let mut credits = self.credits;
        self.source.inspect(|_| credits.spend());
        self.free(inputs).cycle() <= now && credits.allow_frame()
    }

    /// The time that its frames and their gaps have taken before cycle `end`, its next.
    pub fn busy(&self, end: Cycle) -> LineTime {
        let end = LineTime::of(end).0;
        LineTime(match self.source {
            Some(_) => self.busy.wrapping_add(end),
            None => self.busy - self.free.0.saturating_sub(end),
        })
    }

    pub(super) fn counters(&self) -> PortCounters {
        self.counters
    }
}

impl Module for Output {
    type In<'a> = OutputIn;
    type Out<'a> = OutputOut;

    #[inline(always)]
    fn outputs(&self) -> OutputOut {
        let Self { source, free, credits, .. } = *self;
        OutputOut { source, free, room: credits.room(), has_credits: credits.allow_frame() }
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, OutputIn { sends, free, line_tx_credit, connect }: OutputIn) {
        self.credits.refund(line_tx_credit);
        if sends {
            self.credits.spend();
        }
        if sends && free != LineTime::NEVER {
            (self.source, self.free) = (None, free);
            self.busy = self.busy.wrapping_add(free.0);
        }
        if connect.valid {
            (self.source, self.free) = (Some(connect.input), LineTime::NEVER);
            self.busy = self.busy.wrapping_sub(connect.start.0);
            self.counters.frames += 1;
            self.counters.wait_cycles += connect.waited;
            self.counters.arbitration_losses += u64::from(connect.losers);
        }
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.source.and(NOW)
    }
}
