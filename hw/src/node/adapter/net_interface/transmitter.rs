//! The sending half of network interface control: padding, FCS, gap and credits.

use crate::frame::{FCS_BYTES, MIN_BYTES};
use crate::link::{ByteTime, Credits};
use crate::node::adapter::{Clocks, Domains};
use crate::primitives::Crc32;
use crate::signal::Signals;
use crate::{Beat, Config, Cycle, Module, NOW, Rail, Stages, signals, states};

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
    credits: Credits,
    /// When the frame started, or else when its gap ends.
    time: ByteTime,
    /// The beat that `Fcs` sends.
    spill: Beat,
    buffer: u32,
    stretch: u32,
}

impl Transmitter {
    /// The half at reset.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self {
            state: LineState::Idle,
            line: Beat::IDLE,
            crc: Crc32::default(),
            credits: Credits::new(config.switch.buffer, config.max_beats()),
            time: ByteTime(0),
            spill: Beat::IDLE,
            buffer: config.switch.buffer,
            stretch: config.stretch[rail.index()],
        }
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
        self.crc.beat(data);
        self.drive(Beat::full(data));
    }

    /// Sends the body's last `size` bytes, then padding or as much of the FCS as fits.
    #[cold]
    #[inline]
    fn end_body(&mut self, data: u64, size: u32) {
        let data = data & u64::MAX.unbounded_shr(64 - 8 * size);
        if self.crc.beats() < MIN_FULL_BEATS {
            self.full(data);
            self.state = LineState::Pad;
            return;
        }
        let size = if self.crc.beats() == MIN_FULL_BEATS { size.max(8 - FCS_BYTES) } else { size };
        let ending = u128::from(data) + (u128::from(self.crc.fcs(data, size)) << (8 * size));
        if size + FCS_BYTES <= 8 {
            self.finish(Beat::tail(ending as u64, size + FCS_BYTES));
        } else {
            self.full(ending as u64);
            self.spill = Beat::tail((ending >> 64) as u64, size + FCS_BYTES - 8);
            self.state = LineState::Fcs;
        }
    }

    /// Sends the frame's last beat.
    #[inline]
    fn finish(&mut self, beat: Beat) {
        self.drive(beat);
        self.time = self.time.after(8 * self.crc.beats() + beat.size(), self.stretch);
        self.crc.reset();
        self.state = LineState::Gap;
    }

    #[inline(always)]
    fn drive(&mut self, beat: Beat) {
        self.line = beat;
        self.credits.spend();
    }
}

impl Module for Transmitter {
    type In<'a> = TransmitterIn;
    type Out<'a> = TransmitterOut;

    /// The line's register.
    const STAGES: Stages = Stages { flight: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> TransmitterOut {
        let may_start = || self.state == LineState::Idle && self.credits.allow_frame();
        TransmitterOut {
            tx_frame_ready: self.state == LineState::Data || may_start(),
            line_tx: self.line,
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: TransmitterIn) {
        if inputs.tx_frame.valid() && self.outputs().tx_frame_ready {
            if self.state == LineState::Idle {
                self.time = self.time.start(now);
            }
            self.body(inputs.tx_frame);
        } else {
            self.line = Beat::IDLE;
            match self.state {
                LineState::Pad => self.end_body(0, 0),
                LineState::Fcs => self.finish(self.spill),
                LineState::Gap if self.time.cycle() <= now + 1 => self.state = LineState::Idle,
                LineState::Idle | LineState::Data | LineState::Gap => {}
            }
        }
        self.credits.refund(inputs.line_tx_credit);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.state != LineState::Idle)
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &TransmitterIn) -> bool {
        inputs.tx_frame.valid() && self.outputs().tx_frame_ready || inputs.line_tx_credit != 0
    }

    fn ram_bytes(_: &Config) -> u64 {
        Crc32::RAM_BYTES
    }

    fn registers(&self) -> impl Signals {
        Registers { tx_state: self.state, line_tx_room: self.credits.room() }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("CREDITS", self.buffer.into()), ("STRETCH", self.stretch.into())]
    }
}

impl Domains for Transmitter {
    const LINE: Clocks = Clocks::SEND;
}
