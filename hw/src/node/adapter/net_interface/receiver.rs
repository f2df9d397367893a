//! The receiving half of network interface control: checks the FCS and strips it.

use crate::frame::{FCS_BYTES, MIN_BYTES};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::primitives::Crc32;
use crate::{Beat, Config, Coverage, Cycle, Module, Stages, Width, signals, states};

states! {
    /// What the MAC found, given with a frame's last beat.
    pub enum FrameStatus {
        /// Nothing wrong.
        Good,
        /// The FCS does not match.
        BadCrc,
        /// Shorter than 64 bytes.
        Runt,
        /// Longer than the largest frame.
        Oversize,
    }
}

signals! {
    /// The inputs of a [`Receiver`].
    #[derive(Default)]
    pub struct ReceiverIn<W> {
        /// Frames from the link.
        line_rx: Beat<W>,
        /// Receive control frees a beat of its buffer.
        rx_frame_credit: bool,
    }

    /// The outputs of a [`Receiver`].
    #[derive(Default)]
    pub struct ReceiverOut<W> {
        /// Received frames, without FCS.
        rx_frame: Beat<W>,
        /// With the last beat: 0 good, 1 bad CRC, 2 runt, 3 oversize. Otherwise 0.
        rx_status: FrameStatus,
        /// Beats of room given back to the crossbar.
        line_rx_credit: u8 = 2,
    }
}

/// Takes frames off the line. It holds each beat for a cycle, since the next may be all FCS.
#[derive(Clone, Debug)]
pub struct Receiver<W: Width = u64> {
    out: ReceiverOut<W>,
    held: Beat<W>,
    held_status: FrameStatus,
    crc: Crc32<W>,
    max_frame: u32,
}

impl Receiver {
    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        Self::with_width(config)
    }
}

impl<W: Width> Receiver<W> {
    /// The same at any width.
    pub fn with_width(config: &Config) -> Self {
        Self {
            out: ReceiverOut::default(),
            held: Beat::NONE,
            held_status: FrameStatus::Good,
            crc: Crc32::with_width(),
            max_frame: config.of::<W>().max_frame,
        }
    }

    /// Takes a frame's last beat, while the one before it goes out.
    #[inline(always)]
    fn end(&mut self, beat: Beat<W>) {
        let status =
            match u64::from(W::BYTES) * u64::from(self.crc.beats()) + u64::from(beat.size()) {
                bytes if bytes < MIN_BYTES.into() => FrameStatus::Runt,
                bytes if bytes > self.max_frame.into() => FrameStatus::Oversize,
                _ if self.crc.fcs(beat.data, beat.size()) == Crc32::RESIDUE => FrameStatus::Good,
                _ => FrameStatus::BadCrc,
            };
        if beat.size() > FCS_BYTES {
            (self.held, self.held_status) =
                (Beat::ending(beat.data, beat.size() - FCS_BYTES), status);
        } else if self.crc.beats() == 0 {
            (self.held, self.held_status) = (Beat::ending(W::ZERO, 1), status);
        } else {
            // This beat is all FCS and never reaches the buffer, so its credit goes back from here.
            self.out.rx_frame.end_after(W::BYTES + beat.size() - FCS_BYTES);
            self.out.rx_status = status;
            self.out.line_rx_credit += 1;
        }
        self.crc.reset();
    }
}

impl<W: Width> Module for Receiver<W> {
    type In<'a> = ReceiverIn<W>;
    type Out<'a> = ReceiverOut<W>;

    /// The held beat and the output.
    const STAGES: Stages = Stages { flight: 2, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> ReceiverOut<W> {
        ReceiverOut { rx_frame: self.out.rx_frame.copied(), ..self.out }
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, ReceiverIn { line_rx, rx_frame_credit }: ReceiverIn<W>) {
        self.out.rx_frame = self.held.copied();
        self.out.rx_status = std::mem::take(&mut self.held_status);
        self.out.line_rx_credit = rx_frame_credit.into();
        self.held.clear();
        if line_rx.last() {
            self.end(line_rx);
        } else if line_rx.valid() {
            self.held = Beat::full(line_rx.data);
            self.crc.beat(line_rx.data);
        }
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.held.valid() || self.out.rx_frame.valid() || self.out.line_rx_credit != 0)
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &ReceiverIn<W>) -> bool {
        inputs.line_rx.valid() || inputs.rx_frame_credit
    }

    fn cover(&self, ReceiverIn { line_rx, .. }: &ReceiverIn<W>, cover: &mut Coverage) {
        let status = self.out.rx_frame.last().then_some(self.out.rx_status);
        let bytes =
            line_rx.last().then(|| W::BYTES.saturating_mul(self.crc.beats()) + line_rx.size());
        cover.point("good_frame", status == Some(FrameStatus::Good));
        cover.point("bad_crc", status == Some(FrameStatus::BadCrc));
        cover.point("no_more_than_an_fcs", bytes.is_some_and(|bytes| bytes <= FCS_BYTES));
        cover.point("a_byte_too_short", bytes == Some(MIN_BYTES - 1));
        cover.point("shortest_frame", bytes == Some(MIN_BYTES));
        cover.point("largest_frame", bytes == Some(self.max_frame));
        cover.point("a_byte_too_long", bytes == Some(self.max_frame + 1));
        cover.point("credit_for_a_beat_of_fcs_too", self.out.line_rx_credit == 2);
    }

    fn ram_bytes(_: &Config) -> u64 {
        Crc32::RAM_BYTES
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("MAX_FRAME", self.max_frame.into())]
    }
}

impl<W: Width> Domains for Receiver<W> {
    const LINE: Clocks = Clocks::RECEIVE;
}
