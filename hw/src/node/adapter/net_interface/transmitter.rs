//! The sending half of network interface control: padding, FCS, gap and credits.

use crate::frame::{FCS_BYTES, MIN_BYTES};
use crate::link::{Credits, LineTime};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::primitives::Crc32;
use crate::signal::Signals;
use crate::{Beat, Config, Coverage, Cycle, Module, Rail, Stages, Width, signals, states};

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
    pub struct TransmitterIn<W> {
        /// Frames to send, without FCS.
        tx_frame: Beat<W>,
        /// Beats of room that the crossbar gives back.
        line_tx_credit: u8 = 2,
    }

    /// The outputs of a [`Transmitter`].
    pub struct TransmitterOut<W> {
        /// The next edge takes `tx_frame`.
        tx_frame_ready: bool,
        /// Frames to the link.
        line_tx: Beat<W>,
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
pub struct Transmitter<W: Width = u64> {
    state: LineState,
    line: Beat<W>,
    crc: Crc32<W>,
    credits: Credits,
    /// When the frame started, or else when its gap ends.
    time: LineTime,
    /// The bytes that `Fcs` sends, and how many they are.
    spill: (u64, u32),
    buffer: u32,
    stretch: u32,
}

impl Transmitter {
    /// The half at reset.
    pub fn new(config: &Config, rail: Rail) -> Self {
        Self::with_width(config, rail)
    }
}

impl<W: Width> Transmitter<W> {
    /// The same at any width.
    pub fn with_width(config: &Config, rail: Rail) -> Self {
        Self {
            state: LineState::Idle,
            line: Beat::NONE,
            crc: Crc32::with_width(),
            credits: Credits::new(config.switch.buffer, config.of::<W>().max_beats()),
            time: LineTime(0),
            spill: (0, 0),
            buffer: config.switch.buffer,
            stretch: config.stretch[rail.index()],
        }
    }

    /// Full beats before the one in which a shortest frame ends.
    const MIN_FULL_BEATS: u32 = (MIN_BYTES - 1) / W::BYTES;

    /// Sends one beat of the frame's body.
    #[inline(always)]
    fn body(&mut self, now: Cycle, beat: Beat<W>) {
        self.line = Beat::full(beat.data);
        if beat.last() {
            self.end_body(now, beat.size());
        } else {
            self.go_on(LineState::Data);
        }
    }

    /// Sends `line` as a full beat.
    #[inline(always)]
    fn go_on(&mut self, state: LineState) {
        self.crc.beat(self.line.data);
        self.credits.spend();
        self.state = state;
    }

    /// Sends the body's last `size` bytes, which are in `line`. Then come padding, or as much of
    /// the FCS as fits.
    #[cold]
    #[inline]
    fn end_body(&mut self, now: Cycle, size: u32) {
        let data = self.line.data.first(size);
        if self.crc.beats() < Self::MIN_FULL_BEATS {
            self.line = Beat::full(data);
            return self.go_on(LineState::Pad);
        }
        let size = size.max((MIN_BYTES - FCS_BYTES).saturating_sub(W::BYTES * self.crc.beats()));
        let mut ending = W::Staging::default();
        let ending = ending.as_mut();
        data.store(ending);
        u64::from(self.crc.fcs(data, size)).store(&mut ending[size as usize..]);
        self.line = Beat::full(W::load(ending));
        if size + FCS_BYTES <= W::BYTES {
            self.finish(now, size + FCS_BYTES);
        } else {
            self.spill = (u64::load(&ending[W::BYTES as usize..]), size + FCS_BYTES - W::BYTES);
            self.go_on(LineState::Fcs);
        }
    }

    /// Sends `size` bytes of `line` as the frame's last beat. On a wide path the gap may end
    /// within it.
    #[inline]
    fn finish(&mut self, now: Cycle, size: u32) {
        self.line.end_after(size);
        self.credits.spend();
        self.time = self.time.after::<W>(W::BYTES * self.crc.beats() + size, self.stretch);
        self.crc.reset();
        let is_free = W::IS_WIDE && self.time.cycle() <= now + 1;
        self.state = if is_free { LineState::Idle } else { LineState::Gap };
    }
}

impl<W: Width> Module for Transmitter<W> {
    type In<'a> = TransmitterIn<W>;
    type Out<'a> = TransmitterOut<W>;

    /// The line's register.
    const STAGES: Stages = Stages { flight: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> TransmitterOut<W> {
        let may_start = || self.state == LineState::Idle && self.credits.allow_frame();
        TransmitterOut {
            tx_frame_ready: self.state == LineState::Data || may_start(),
            line_tx: self.line.copied(),
        }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: TransmitterIn<W>) {
        if inputs.tx_frame.valid() && self.outputs().tx_frame_ready {
            if self.state == LineState::Idle {
                self.time = self.time.start(now);
            }
            self.body(now, inputs.tx_frame);
        } else {
            self.line.clear();
            match self.state {
                LineState::Pad => self.end_body(now, 0),
                LineState::Fcs => {
                    self.line.data.set_part(0, self.spill.0);
                    self.finish(now, self.spill.1);
                }
                LineState::Gap if self.time.cycle() <= now + 1 => self.state = LineState::Idle,
                LineState::Idle | LineState::Data | LineState::Gap => {}
            }
        }
        self.credits.refund(inputs.line_tx_credit);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.state != LineState::Idle || W::IS_WIDE && self.line.valid())
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &TransmitterIn<W>) -> bool {
        inputs.tx_frame.valid() && self.outputs().tx_frame_ready || inputs.line_tx_credit != 0
    }

    fn cover(&self, inputs: &TransmitterIn<W>, cover: &mut Coverage) {
        let (beat, is_idle) = (inputs.tx_frame, self.state == LineState::Idle);
        let is_taken = beat.valid() && self.outputs().tx_frame_ready;
        let body = (is_taken && beat.last()).then(|| W::BYTES * self.crc.beats() + beat.size());
        cover.point("padding", body.is_some_and(|bytes| bytes + FCS_BYTES < MIN_BYTES));
        cover.point(
            "fcs_fills_the_last_beat",
            body.is_some() && beat.size() + FCS_BYTES == W::BYTES,
        );
        cover.point("fcs_is_split", self.state == LineState::Fcs && self.spill.1 < FCS_BYTES);
        cover.point(
            "fcs_in_a_beat_of_its_own",
            self.state == LineState::Fcs && self.spill.1 == FCS_BYTES,
        );
        cover.point(
            "gap_carries_over",
            is_idle && is_taken && self.time > LineTime::of(cover.now()),
        );
        cover.point("waits_for_credits", is_idle && beat.valid() && !is_taken);
        cover.point("two_credits_at_once", inputs.line_tx_credit == 2);
    }

    fn ram_bytes(_: &Config) -> u64 {
        Crc32::RAM_BYTES
    }

    fn registers(&self) -> impl Signals {
        Registers { tx_state: self.state, line_tx_room: self.credits.room() }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        let own = vec![("CREDITS", self.buffer.into()), ("STRETCH", self.stretch.into())];
        Config::parameters::<W>(own, false)
    }
}

impl<W: Width> Domains for Transmitter<W> {
    const LINE: Clocks = Clocks::SEND;
}
