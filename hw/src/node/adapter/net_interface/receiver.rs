//! The receiving half of network interface control: checks the FCS and strips it.

use crate::frame::{FCS_BYTES, MIN_BYTES};
use crate::primitives::Crc32;
use crate::{Beat, Config, Cycle, Module, NOW, signals, states};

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
    pub struct ReceiverIn {
        /// Frames from the link.
        line_rx: Beat,
        /// Receive control frees a beat of its buffer.
        rx_frame_credit: bool,
    }

    /// The outputs of a [`Receiver`].
    #[derive(Default)]
    pub struct ReceiverOut {
        /// Received frames, without FCS.
        rx_frame: Beat,
        /// With the last beat: 0 good, 1 bad CRC, 2 runt, 3 oversize. Otherwise 0.
        rx_status: FrameStatus,
        /// Beats of room given back to the crossbar.
        line_rx_credit: u8 = 2,
    }
}

/// Takes frames off the line. It holds each beat for a cycle, since the next may be all FCS.
#[derive(Clone, Debug)]
pub struct Receiver {
    out: ReceiverOut,
    held: Beat,
    held_status: FrameStatus,
    crc: Crc32,
    /// Full beats of this frame so far.
    beats: u32,
    max_frame: u32,
}

impl Receiver {
    /// The half at reset.
    pub fn new(config: &Config) -> Self {
        Self {
            out: ReceiverOut::default(),
            held: Beat::IDLE,
            held_status: FrameStatus::Good,
            crc: Crc32::INITIAL,
            beats: 0,
            max_frame: config.max_frame,
        }
    }

    #[inline(always)]
    pub(in crate::node) fn holds_beats(&self) -> bool {
        self.held.valid() || self.out.rx_frame.valid()
    }

    #[inline(always)]
    pub(in crate::node) fn is_mid_frame(&self) -> bool {
        self.held.continues() && self.out.rx_frame.continues()
    }

    /// The edge of the credit wire.
    #[inline(always)]
    pub(in crate::node) fn pass_credit(&mut self, credit: bool) {
        self.out.line_rx_credit = credit.into();
    }

    /// The edge of the data path.
    #[inline(always)]
    pub(in crate::node) fn receive(&mut self, beat: Beat) {
        self.out.rx_frame = std::mem::take(&mut self.held);
        self.out.rx_status = std::mem::take(&mut self.held_status);
        if beat.last() {
            self.end(beat);
        } else if beat.valid() {
            self.held = Beat::full(beat.data());
            self.crc = self.crc.beat(beat.data());
            self.beats = self.beats.wrapping_add(1);
        }
    }

    /// Takes a frame's last beat, while the one before it goes out.
    #[inline(always)]
    fn end(&mut self, beat: Beat) {
        let status = match 8 * u64::from(self.beats) + u64::from(beat.size()) {
            bytes if bytes < MIN_BYTES.into() => FrameStatus::Runt,
            bytes if bytes > self.max_frame.into() => FrameStatus::Oversize,
            _ if self.crc.bytes(beat.data(), beat.size()).is_residue() => FrameStatus::Good,
            _ => FrameStatus::BadCrc,
        };
        if beat.size() > FCS_BYTES {
            (self.held, self.held_status) =
                (Beat::tail(beat.data(), beat.size() - FCS_BYTES), status);
        } else if self.beats == 0 {
            (self.held, self.held_status) = (Beat::tail(0, 1), status);
        } else {
            // This beat is all FCS and never reaches the buffer, so its credit goes back from here.
            self.out.rx_frame = Beat::tail(self.out.rx_frame.data(), 8 + beat.size() - FCS_BYTES);
            self.out.rx_status = status;
            self.out.line_rx_credit += 1;
        }
        (self.crc, self.beats) = (Crc32::INITIAL, 0);
    }
}

impl Module for Receiver {
    type In<'a> = ReceiverIn;
    type Out<'a> = ReceiverOut;

    #[inline(always)]
    fn outputs(&self) -> ReceiverOut {
        self.out
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, ReceiverIn { line_rx, rx_frame_credit }: ReceiverIn) {
        self.pass_credit(rx_frame_credit);
        self.receive(line_rx);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.holds_beats() || self.out.line_rx_credit != 0)
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![("MAX_FRAME", self.max_frame.into())]
    }
}
