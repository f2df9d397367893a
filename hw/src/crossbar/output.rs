//! A crossbar's output: selects an input, and keeps the gap and the credits.

use super::{Connection, PortCounters};
use crate::link::{ByteTime, Credits};
use crate::{Beat, Config, Cycle, Module, NOW, NodeId, signals};

signals! {
    /// The inputs of an [`Output`].
    pub struct OutputIn {
        /// The beat that the selected input puts on the line.
        beat: Beat,
        /// With a last beat, when that input is free.
        free: ByteTime,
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
        free: ByteTime,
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
    free: ByteTime,
    credits: Credits,
    counters: PortCounters,
}

impl Output {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            source: None,
            free: ByteTime(0),
            credits: Credits::new(config.adapter_buffer, config.max_beats()),
            counters: PortCounters::default(),
        }
    }

    /// Whether it may be connected at edge `now`.
    #[inline]
    pub fn may_start(&self, now: Cycle) -> bool {
        self.free.cycle() <= now && self.credits.allow_frame()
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
    fn clock(&mut self, _now: Cycle, OutputIn { beat, free, line_tx_credit, connect }: OutputIn) {
        self.credits.refund(line_tx_credit);
        if beat.valid() {
            self.credits.spend();
        }
        if beat.last() {
            (self.source, self.free) = (None, free);
        }
        if connect.valid {
            (self.source, self.free) = (Some(connect.input), ByteTime::NEVER);
            self.counters.frames += 1;
            self.counters.wait_cycles += connect.waited;
            self.counters.arbitration_losses += u64::from(connect.losers);
        }
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.source.and(NOW)
    }
}
