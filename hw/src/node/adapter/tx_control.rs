//! Transmission control (52 in FIG. 3): cuts bursts into frames and puts a header on each.

use crate::frame::{Descriptor, ETHER_TYPE, Header, Mac, Offer};
use crate::node::adapter::{Clocks, Domains};
use crate::signal::Signals;
use crate::{Beat, Config, Cycle, Module, NOW, NodeId, Rail, Stages, signals, states};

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
    pub struct TxControlIn<'a> {
        /// The burst whose data comes next.
        burst: Offer<'a>,
        /// Bytes of it that host interface control has ready.
        buffered: u32,
        /// Its data.
        tx_data: Beat,
        /// Network interface control takes `tx_frame`.
        tx_frame_ready: bool,
    }

    /// The outputs of [`TxControl`].
    pub struct TxControlOut {
        /// The next edge takes `tx_data`.
        tx_data_ready: bool,
        /// Frames to send, without padding or FCS.
        tx_frame: Beat,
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
pub struct TxControl {
    state: TxState,
    /// Two entries, because `ready` is registered.
    out: Beat,
    spare: Beat,
    /// Data beats left in this frame.
    beats: u32,
    /// Bytes of the burst in earlier frames.
    sent: u64,
    header: [u64; 3],
    frame: Descriptor,
    source: NodeId,
    rail: Rail,
    max_data: u32,
}

impl TxControl {
    /// The module at reset, in the adapter of `node` on `rail`.
    pub fn new(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self {
            state: TxState::Idle,
            out: Beat::IDLE,
            spare: Beat::IDLE,
            beats: 0,
            sent: 0,
            header: [0; 3],
            frame: Descriptor::default(),
            source: node,
            rail,
            max_data: config.max_data(),
        }
    }

    /// Whether the next edge starts a frame.
    #[inline(always)]
    fn starts(&self, inputs: &TxControlIn) -> bool {
        self.state == TxState::Idle
            && inputs.burst.valid
            && u64::from(inputs.buffered) >= self.size(inputs.burst.fields)
    }

    #[inline(always)]
    fn size(&self, burst: &Descriptor) -> u64 {
        (burst.data_bytes() - self.sent).min(self.max_data.into())
    }

    #[cold]
    #[inline]
    fn start(&mut self, burst: &Descriptor) -> u64 {
        let size = self.size(burst);
        self.frame = Descriptor { offset: burst.offset + self.sent, length: size, ..*burst };
        self.header = Header {
            destination: Mac::of(self.rail, burst.peer),
            source: Mac::of(self.rail, self.source),
            ether_type: ETHER_TYPE,
            command: burst.command,
            tag: burst.tag,
            size: size as u16,
            offset: self.frame.offset,
        }
        .beats();
        self.beats = size.div_ceil(8) as u32;
        self.header[0]
    }

    /// Makes the next beat, if it can.
    #[inline(always)]
    fn next(&mut self, inputs: &TxControlIn) -> Beat {
        let data = inputs.tx_data;
        let (state, beat) = match self.state {
            TxState::Data if self.beats > 1 => {
                self.beats -= u32::from(data.valid());
                return data;
            }
            TxState::Data if data.valid() => {
                self.sent = if data.last() { 0 } else { self.sent + self.frame.length };
                (TxState::Idle, Beat::new(data.data(), data.keep(), true))
            }
            TxState::Idle if self.starts(inputs) => {
                (TxState::Type, Beat::full(self.start(inputs.burst.fields)))
            }
            TxState::Type => (TxState::Place, Beat::full(self.header[1])),
            TxState::Place => (TxState::Data, Beat::full(self.header[2])),
            waiting => (waiting, Beat::IDLE),
        };
        self.state = state;
        beat
    }
}

impl Module for TxControl {
    type In<'a> = TxControlIn<'a>;
    type Out<'a> = TxControlOut;

    /// The output.
    const STAGES: Stages = Stages { send: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> TxControlOut {
        TxControlOut {
            tx_data_ready: self.state == TxState::Data && !self.spare.valid(),
            tx_frame: self.out,
        }
    }

    #[inline(always)]
    fn clock(&mut self, _now: Cycle, inputs: TxControlIn) {
        if !self.spare.valid() {
            let beat = self.next(&inputs);
            if inputs.tx_frame_ready || !self.out.valid() {
                self.out = beat;
            } else {
                self.spare = beat;
            }
        } else if inputs.tx_frame_ready {
            self.out = std::mem::take(&mut self.spare);
        }
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.state != TxState::Idle && !self.spare.valid())
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &TxControlIn) -> bool {
        inputs.tx_frame_ready && self.out.valid() || !self.spare.valid() && self.starts(inputs)
    }

    fn registers(&self) -> impl Signals {
        let busy = self.state != TxState::Idle || self.out.valid();
        Registers { state: self.state, sending_to: busy.then_some(self.frame.peer) }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![
            ("NODE", self.source.0.into()),
            ("RAIL", self.rail.0.into()),
            ("MAX_DATA", self.max_data.into()),
        ]
    }
}

impl Domains for TxControl {
    const LINE: Clocks = Clocks::SEND;
}
