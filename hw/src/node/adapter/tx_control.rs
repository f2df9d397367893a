//! Transmission control (52 in FIG. 3): cuts bursts into frames and puts a header on each.

use crate::frame::{Descriptor, ETHER_TYPE, Header, MORE, Mac, Offer, first_lane};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::signal::Signals;
use crate::{
    Beat, Completions, Config, Coverage, Cycle, Module, NodeId, Rail, Stages, Width, signals,
    states,
};

states! {
    /// Which beat transmission control makes next.
    pub enum TxState {
        /// The header's first, once a frame's data is all buffered.
        Idle,
        /// The header's second: source, type, command and tag.
        Type,
        /// The header's third: size and offset.
        Place,
        /// Data.
        Data,
    }
}

signals! {
    /// The inputs of [`TxControl`].
    pub struct TxControlIn<'a, W> {
        /// The burst whose data comes next.
        burst: Offer<'a>,
        /// Bytes of it that host interface control has ready.
        buffered: u32 = 16,
        /// Its data.
        tx_data: Beat<W>,
        /// Network interface control takes `tx_frame`.
        tx_frame_ready: bool,
    }

    /// The outputs of [`TxControl`].
    pub struct TxControlOut<W> {
        /// The next edge takes `tx_data`.
        tx_data_ready: bool,
        /// Frames to send, without padding or FCS.
        tx_frame: Beat<W>,
    }

    struct Straps {
        /// Its node's number.
        node: NodeId = 14,
        /// Its rail, from 0.
        rail: Rail,
    }

    struct Registers {
        /// Which beat comes next.
        state: TxState,
        /// The destination of the frame in the making.
        sending_to: Option<NodeId>,
    }
}

/// Starts a frame only when all its data is buffered, so that none runs dry on the line.
#[derive(Clone, Debug)]
pub struct TxControl<W: Width = u64> {
    state: TxState,
    /// Two entries, because `ready` is registered.
    out: Beat<W>,
    spare: Beat<W>,
    /// Data beats left in this frame.
    beats: u32,
    /// Bytes of the burst in the frames begun so far, unless that is all.
    sent: u64,
    header: [u64; 3],
    peer: NodeId,
    source: NodeId,
    rail: Rail,
    max_data: u32,
    by_command: bool,
}

impl TxControl {
    /// The module at reset, in the adapter of `node` on `rail`.
    pub fn new(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self::with_width(config, node, rail)
    }
}

impl<W: Width> TxControl<W> {
    /// The same at any width.
    pub fn with_width(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self {
            state: TxState::Idle,
            out: Beat::NONE,
            spare: Beat::NONE,
            beats: 0,
            sent: 0,
            header: [0; 3],
            peer: NodeId(0),
            source: node,
            rail,
            max_data: config.of::<W>().max_data(),
            by_command: config.completions == Completions::Command,
        }
    }

    /// Whether the next edge starts a frame. A wide frame's first beat comes only once all its
    /// data is buffered.
    #[inline(always)]
    fn starts(&self, inputs: &TxControlIn<W>) -> bool {
        let is_buffered = || u64::from(inputs.buffered) >= self.size(inputs.burst.fields);
        self.state == TxState::Idle
            && inputs.burst.valid
            && if W::IS_WIDE { inputs.tx_data.valid() } else { is_buffered() }
    }

    #[inline(always)]
    fn size(&self, burst: &Descriptor) -> u64 {
        burst.data_bytes().saturating_sub(self.sent).min(self.max_data.into())
    }

    #[cold]
    #[inline]
    fn start(&mut self, burst: Descriptor) {
        let (size, offset) = (self.size(&burst), burst.offset + self.sent);
        self.sent = if self.sent + size < burst.data_bytes() { self.sent + size } else { 0 };
        self.peer = burst.peer;
        self.header = Header {
            destination: Mac::of(self.rail, burst.peer),
            source: Mac::of(self.rail, self.source),
            ether_type: ETHER_TYPE,
            command: burst.command,
            tag: burst.tag | if self.by_command && self.sent != 0 { MORE } else { 0 },
            size: size as u16,
            offset,
        }
        .beats();
        self.beats = (first_lane::<W>() + size as u32).div_ceil(W::BYTES);
    }

    /// Makes the next beat, if it can.
    #[inline(always)]
    fn next(&mut self, inputs: &TxControlIn<W>) -> Beat<W> {
        let mut beat = inputs.tx_data;
        let mut header = |index: usize, parts: &[u64; 3]| {
            beat = Beat::full(W::ZERO);
            beat.data.set_part(0, parts[index]);
        };
        self.state = match self.state {
            TxState::Data => self.pass(&mut beat),
            TxState::Idle if self.starts(inputs) => {
                self.start(*inputs.burst.fields);
                if W::IS_WIDE {
                    beat.data.set_part(0, self.header[0]);
                    beat.data.set_part(1, self.header[1]);
                    beat.data.set_part(2, self.header[2]);
                    self.pass(&mut beat)
                } else {
                    header(0, &self.header);
                    TxState::Type
                }
            }
            TxState::Type if !W::IS_WIDE => {
                header(1, &self.header);
                TxState::Place
            }
            TxState::Place if !W::IS_WIDE => {
                header(2, &self.header);
                TxState::Data
            }
            waiting => {
                beat.clear();
                waiting
            }
        };
        beat
    }

    /// Counts a beat of data, and marks the frame's last. Returns the next state.
    #[inline(always)]
    fn pass(&mut self, beat: &mut Beat<W>) -> TxState {
        if self.beats > 1 || !beat.valid() {
            self.beats -= u32::from(beat.valid());
            return TxState::Data;
        }
        beat.end();
        TxState::Idle
    }
}

impl<W: Width> Module for TxControl<W> {
    type In<'a> = TxControlIn<'a, W>;
    type Out<'a> = TxControlOut<W>;

    /// The output.
    const STAGES: Stages = Stages { send: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> TxControlOut<W> {
        let takes = self.state == TxState::Data || W::IS_WIDE;
        TxControlOut { tx_data_ready: takes && !self.spare.valid(), tx_frame: self.out.copied() }
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, inputs: TxControlIn<W>) {
        if !self.spare.valid() {
            let beat = self.next(&inputs);
            if inputs.tx_frame_ready || !self.out.valid() {
                self.out = beat;
            } else {
                self.spare = beat;
            }
        } else if inputs.tx_frame_ready {
            self.out = self.spare.copied();
            self.spare.clear();
        }
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.state != TxState::Idle && !self.spare.valid())
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &TxControlIn<W>) -> bool {
        inputs.tx_frame_ready && self.out.valid() || !self.spare.valid() && self.starts(inputs)
    }

    fn straps(&self) -> impl Signals {
        Straps { node: self.source, rail: self.rail }
    }

    fn cover(&self, inputs: &TxControlIn<W>, cover: &mut Coverage) {
        let (burst, starts) = (inputs.burst.fields, !self.spare.valid() && self.starts(inputs));
        let is_full = starts && self.size(burst) == self.max_data.into();
        cover.point("control_frame", starts && burst.is_control());
        cover.point("group_frame", starts && burst.peer == NodeId::ALL);
        cover.point("node_above_255", starts && self.source.0 > 255);
        cover.point("offset_above_32_bits", starts && burst.offset >> 32 != 0);
        cover.point("later_frame_of_a_burst", starts && self.sent != 0);
        cover.point(
            "burst_ends_with_a_full_frame",
            is_full && burst.length == self.sent + self.size(burst),
        );
        cover.point("frames_back_to_back", starts && self.out.last());
        cover.point(
            "waits_for_data",
            self.state == TxState::Idle && inputs.burst.valid && !self.starts(inputs),
        );
        cover.point(
            "data_pauses_in_a_frame",
            self.state == TxState::Data && !inputs.tx_data.valid(),
        );
        cover.point("stall_in_a_frame", self.spare.continues() && self.state == TxState::Data);
        cover.point("stall_between_frames", self.out.last() && self.spare.valid());
    }

    fn registers(&self) -> impl Signals {
        let busy = self.state != TxState::Idle || self.out.valid();
        Registers { state: self.state, sending_to: busy.then_some(self.peer) }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        let own = vec![("MAX_DATA", self.max_data.into())];
        Config::parameters::<W>(own, self.by_command)
    }
}

impl<W: Width> Domains for TxControl<W> {
    const LINE: Clocks = Clocks::SEND;
}
