//! The sending half of network interface control: padding, FCS, gap and credits.

use crate::frame::{FCS_BYTES, MIN_BYTES, gap_after};
use crate::primitives::Crc32;
use crate::signal::Signals;
use crate::{Beat, Config, Cycle, Module, NOW, Rail, signals, states};

/// Full beats before the one in which a shortest frame ends.
const MIN_FULL_BEATS: u32 = MIN_BYTES / 8 - 1;

states! {
    /// What the transmitter does at the next edge.
    pub enum LineState {
        /// Waits for a frame, and for the credits to start one.
        Idle,
        /// Passes the frame's beats on.
        Data,
        /// Adds zeros up to 60 bytes.
        Pad,
        /// Sends the FCS bytes that did not fit the last data beat.
        Fcs,
        /// Keeps the gap and the preamble.
        Gap,
    }
}

signals! {
    /// The inputs of a [`Transmitter`].
    #[derive(Default)]
    pub struct TransmitterIn {
        /// Frames to send, without FCS.
        tx_frame: Beat,
        /// Beats of room that the crossbar gives back.
        line_tx_credit: u8 = 2,
    }

    /// The outputs of a [`Transmitter`].
    pub struct TransmitterOut {
        /// The next edge takes `tx_frame`.
        tx_frame_ready: bool,
        /// Frames to the link.
        line_tx: Beat,
    }

    struct Registers {
        /// The transmitter's state.
        tx_state: LineState,
        /// Credits held.
        line_tx_room: u32,
    }
}

/// Puts frames on the line. Once a frame has started, it needs a beat in every cycle.
#[derive(Clone, Debug)]
pub struct Transmitter {
    state: LineState,
    line: Beat,
    crc: Crc32,
    /// Full beats of this frame so far.
    beats: u32,
    room: u32,
    /// Cycles left in `Gap`.
    gap: u64,
    /// Byte times by which the last gap fell short: the deficit idle count.
    deficit: u64,
    /// The beat that `Fcs` sends.
    spill: Beat,
    credits: u32,
    max_beats: u32,
    stretch: u32,
}

impl Transmitter {
    /// The half at reset.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self {
            state: LineState::Idle,
            line: Beat::IDLE,
            crc: Crc32::INITIAL,
            beats: 0,
            room: config.switch.buffer,
            gap: 0,
            deficit: 0,
            spill: Beat::IDLE,
            credits: config.switch.buffer,
            max_beats: config.max_beats(),
            stretch: config.stretch[rail.index()],
        }
    }

    #[inline(always)]
    pub(in crate::node) fn state(&self) -> LineState {
        self.state
    }

    /// Whether any credit has yet to come back.
    pub(in crate::node) fn is_owed(&self) -> bool {
        self.room != self.credits
    }

    #[inline(always)]
    pub(in crate::node) fn credit(&mut self, credits: u32) {
        self.room = self.room.wrapping_add(credits);
    }

    /// Sends one beat of the frame's body.
    #[inline(always)]
    fn body(&mut self, beat: Beat) {
        if beat.last() {
            self.end_body(beat.data(), beat.size());
        } else {
            self.full(beat.data());
            self.state = LineState::Data;
        }
    }

    #[inline(always)]
    fn full(&mut self, data: u64) {
        self.crc = self.crc.beat(data);
        self.beats += 1;
        self.drive(Beat::full(data));
    }

    /// Sends the body's last `size` bytes, then padding or as much of the FCS as fits.
    fn end_body(&mut self, data: u64, size: u32) {
        let data = data & u64::MAX.unbounded_shr(64 - 8 * size);
        if self.beats < MIN_FULL_BEATS {
            self.full(data);
            self.state = LineState::Pad;
            return;
        }
        let size = if self.beats == MIN_FULL_BEATS { size.max(8 - FCS_BYTES) } else { size };
        let ending =
            u128::from(data) + (u128::from(self.crc.bytes(data, size).fcs()) << (8 * size));
        if size + FCS_BYTES <= 8 {
            self.finish(Beat::tail(ending as u64, size + FCS_BYTES));
        } else {
            self.full(ending as u64);
            self.spill = Beat::tail((ending >> 64) as u64, size + FCS_BYTES - 8);
            self.state = LineState::Fcs;
        }
    }

    /// Sends the frame's last beat, and rounds the gap down to whole cycles.
    fn finish(&mut self, beat: Beat) {
        self.drive(beat);
        let wait = self.deficit
            + u64::from(beat.size())
            + gap_after(8 * self.beats + beat.size(), self.stretch);
        (self.gap, self.deficit) = (wait / 8 - 1, wait % 8);
        (self.crc, self.beats, self.state) = (Crc32::INITIAL, 0, LineState::Gap);
    }

    #[inline(always)]
    fn drive(&mut self, beat: Beat) {
        self.line = beat;
        self.room = self.room.wrapping_sub(1);
    }
}

impl Module for Transmitter {
    type In<'a> = TransmitterIn;
    type Out<'a> = TransmitterOut;

    #[inline(always)]
    fn outputs(&self) -> TransmitterOut {
        let may_start = || self.state == LineState::Idle && self.room >= self.max_beats;
        TransmitterOut {
            tx_frame_ready: self.state == LineState::Data || may_start(),
            line_tx: self.line,
        }
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, inputs: TransmitterIn) {
        if inputs.tx_frame.valid() && self.outputs().tx_frame_ready {
            self.body(inputs.tx_frame);
        } else {
            self.line = Beat::IDLE;
            match self.state {
                LineState::Idle => self.deficit = 0,
                LineState::Data => {}
                LineState::Pad => self.end_body(0, 0),
                LineState::Fcs => self.finish(self.spill),
                LineState::Gap if self.gap == 1 => self.state = LineState::Idle,
                LineState::Gap => self.gap -= 1,
            }
        }
        self.credit(inputs.line_tx_credit.into());
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.state != LineState::Idle || self.deficit != 0)
    }

    fn registers(&self) -> impl Signals {
        Registers { tx_state: self.state, line_tx_room: self.room }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("CREDITS", self.credits.into()), ("STRETCH", self.stretch.into())]
    }
}
