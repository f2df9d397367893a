//! Receive control (56 in FIG. 3): holds each frame until it is known to be good.

use super::net_interface::FrameStatus;
use crate::frame::{self, Descriptor, Header, Mac, Offer};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::primitives::{Mark, Ram};
use crate::signal::Signals;
use crate::{Beat, Config, Cycle, Module, NodeId, Rail, Width, signals, states};

states! {
    /// What became of a frame. The first check that fails gives the cause.
    pub enum Verdict {
        /// No frame ended in the last cycle.
        None,
        /// It goes to memory, or to the firmware if it is a control frame.
        Accepted,
        /// Dropped: the FCS does not match.
        BadCrc,
        /// Dropped: shorter than 64 bytes.
        Runt,
        /// Dropped: longer than the largest frame, or than the room left.
        Oversize,
        /// Dropped: for another adapter, or from none of this rail.
        BadAddress,
        /// Dropped: another EtherType, or command 0.
        BadType,
        /// Dropped: the size field disagrees with the frame's length.
        BadSize,
        /// Dropped: the data would lie outside the buffer.
        BadRange,
    }
}

signals! {
    /// The inputs of [`RxControl`].
    #[derive(Default)]
    pub struct RxControlIn<W> {
        /// Received frames, without FCS.
        rx_frame: Beat<W>,
        /// With the last beat, what the MAC found.
        rx_status: FrameStatus,
        /// Host interface control takes `rx_data`.
        rx_data_ready: bool,
    }

    /// The outputs of [`RxControl`].
    pub struct RxControlOut<'a, W> {
        /// What became of the frame that ended in the last cycle.
        verdict: Verdict,
        /// The good frame that `rx_data` belongs to.
        header: Offer<'a>,
        /// Its data, without padding.
        rx_data: Beat<W>,
        /// A beat of the buffer is free again.
        rx_frame_credit: bool,
    }

    struct Registers {
        /// Beats received and not yet credited.
        rx_frame_held: u32,
    }
}

/// A frame FIFO that takes back what it wrote of a bad frame. Its pointers count beats, and wrap.
#[derive(Clone, Debug)]
pub struct RxControl<W: Width = u64> {
    ram: Ram<W>,
    /// The level up to which the RAM has cells.
    room: u32,
    write: u32,
    /// The end of the last good frame.
    commit: u32,
    read: u32,
    /// The end of the frame that is being read, with its padding.
    read_end: u32,
    /// Its bytes still to go on `rx_data`.
    remaining: u32,
    header: Descriptor,
    /// Beats freed and not yet credited. One goes back in each cycle.
    owed: u32,
    credit: bool,
    overflowed: bool,
    verdict: Verdict,
    high_water: u32,
    depth: u32,
    node: NodeId,
    rail: Rail,
    nodes: usize,
    bytes: u64,
}

impl RxControl {
    /// The module at reset, in the adapter of `node` on `rail`.
    pub fn new(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self::with_width(config, node, rail)
    }
}

impl<W: Width> RxControl<W> {
    /// The same at any width.
    pub fn with_width(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self {
            ram: Ram::new(),
            room: 0,
            write: 0,
            commit: 0,
            read: 0,
            read_end: 0,
            remaining: 0,
            header: Descriptor::default(),
            owed: 0,
            credit: false,
            overflowed: false,
            verdict: Verdict::None,
            high_water: 0,
            depth: config.of::<W>().adapter_buffer,
            node,
            rail,
            nodes: config.nodes,
            bytes: config.bytes,
        }
    }

    #[inline(always)]
    fn level(&self) -> u32 {
        self.write.wrapping_sub(self.read)
    }

    /// The eight bytes from 8 × `index` on, of the frame at `pointer`.
    #[inline(always)]
    fn part(&self, pointer: u32, index: u32) -> u64 {
        let parts = W::BYTES / 8;
        self.ram.get(pointer.wrapping_add(index / parts)).part((index % parts) as usize)
    }

    #[inline]
    fn header_at(&self, pointer: u32) -> Header {
        Header::from_beats([0, 1, 2].map(|index| self.part(pointer, index)))
    }

    /// Judges the frame of `length` bytes that has just been stored.
    #[inline]
    fn judge(&self, status: FrameStatus, length: u32) -> Verdict {
        let header = self.header_at(self.commit);
        let is_for_us =
            header.destination.is_group() || header.destination == Mac::of(self.rail, self.node);
        let size = u32::from(header.size);
        let is_control = header.command > frame::KEEP;
        match status {
            FrameStatus::Runt => Verdict::Runt,
            FrameStatus::Oversize => Verdict::Oversize,
            FrameStatus::BadCrc => Verdict::BadCrc,
            _ if self.overflowed => Verdict::Oversize,
            _ if !is_for_us || header.source.node(self.rail, self.nodes).is_none() => {
                Verdict::BadAddress
            }
            _ if header.ether_type != frame::ETHER_TYPE || header.command == 0 => Verdict::BadType,
            _ if size == 0 || frame::frame_bytes(size) != length + frame::FCS_BYTES => {
                Verdict::BadSize
            }
            _ if is_control && size != frame::CONTROL_BYTES => Verdict::BadSize,
            _ if !is_control && header.offset + u64::from(size) > self.bytes => Verdict::BadRange,
            _ => Verdict::Accepted,
        }
    }

    /// Keeps or takes back the frame whose last beat has `size` bytes.
    #[cold]
    #[inline]
    fn end(&mut self, size: u32, status: FrameStatus) {
        let beats = self.write.wrapping_sub(self.commit);
        self.verdict = self.judge(status, W::BYTES * beats.saturating_sub(1) + size);
        self.high_water = self.high_water.max(self.level());
        self.overflowed = false;
        if self.verdict == Verdict::Accepted {
            self.commit = self.write;
        } else {
            self.write = self.commit;
            self.owed += beats;
        }
    }

    /// Whether the buffer has room for another beat. If so, the RAM gets a cell for it.
    #[cold]
    fn make_room(&mut self) -> bool {
        if self.room == self.ram.cells() && self.room < self.depth {
            self.ram.grow();
        }
        self.room = self.ram.cells().min(self.depth);
        self.level() < self.room
    }

    /// The edge of the side that faces the line.
    #[inline(always)]
    fn store(&mut self, rx_frame: Beat<W>, rx_status: FrameStatus) {
        self.verdict = Verdict::None;
        if rx_frame.valid() {
            if self.level() < self.room || self.make_room() {
                self.ram.set(self.write, rx_frame.data);
                self.write = self.write.wrapping_add(1);
            } else {
                self.overflowed = true;
                self.owed += 1;
            }
            if rx_frame.last() {
                self.end(rx_frame.size(), rx_status);
            }
        }
    }

    /// The edge of the side that faces host interface control.
    #[inline(always)]
    fn drain(&mut self, rx_data_ready: bool) {
        if self.remaining > W::BYTES && rx_data_ready {
            self.remaining -= W::BYTES;
            self.free(1);
        } else {
            if self.remaining != 0 && rx_data_ready {
                self.remaining = 0;
                self.free(self.read_end.wrapping_sub(self.read));
            }
            if self.remaining == 0 && self.read != self.commit {
                self.open();
            }
        }

        self.credit = self.owed != 0;
        self.owed -= u32::from(self.credit);
    }

    /// Starts to read the next good frame.
    #[cold]
    #[inline]
    fn open(&mut self) {
        let Header { source, command, tag, size, offset, .. } = self.header_at(self.read);
        let peer = source.node(self.rail, self.nodes).expect("a kept frame has a known source");
        self.read_end = self
            .read
            .wrapping_add((frame::frame_bytes(size.into()) - frame::FCS_BYTES).div_ceil(W::BYTES));
        self.remaining = frame::first_lane::<W>() + u32::from(size);
        self.header = Descriptor { peer, command, tag, offset, length: size.into() };
        if self.header.is_control() {
            self.header.length = self.part(self.read, 3).swap_bytes() % (1 << 48);
        }
        self.free(frame::HEADER_BYTES / W::BYTES);
    }

    #[inline(always)]
    fn free(&mut self, beats: u32) {
        self.read = self.read.wrapping_add(beats);
        self.owed += beats;
    }
}

impl<W: Width> Module for RxControl<W> {
    type In<'a> = RxControlIn<W>;
    type Out<'a> = RxControlOut<'a, W>;

    #[inline(always)]
    fn outputs(&self) -> RxControlOut<'_, W> {
        let rx_data = Beat::next_of(self.ram.get(self.read), self.remaining);
        let header = Offer { valid: rx_data.valid(), fields: &self.header };
        RxControlOut { verdict: self.verdict, header, rx_data, rx_frame_credit: self.credit }
    }

    #[inline(always)]
    fn clock(
        &mut self,
        _now: Cycle,
        RxControlIn { rx_frame, rx_status, rx_data_ready }: RxControlIn<W>,
    ) {
        self.store(rx_frame, rx_status);
        self.drain(rx_data_ready);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.credit || self.verdict != Verdict::None)
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &RxControlIn<W>) -> bool {
        inputs.rx_frame.valid() || inputs.rx_data_ready && self.remaining != 0
    }

    /// The buffer counts beats.
    fn marks(&self) -> Vec<Mark> {
        let high_water = self.high_water.max(self.level()) as usize;
        vec![Mark { queue: "receive_buffer", high_water, depth: self.depth as usize }]
    }

    fn ram_bytes(config: &Config) -> u64 {
        u64::from(W::BYTES) * u64::from(config.adapter_buffer.next_power_of_two())
    }

    fn registers(&self) -> impl Signals {
        Registers { rx_frame_held: self.level() + self.owed }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        let own = vec![
            ("NODE", self.node.0.into()),
            ("RAIL", self.rail.0.into()),
            ("NODES", self.nodes as u64),
            ("BYTES", self.bytes),
            ("DEPTH", self.depth.into()),
        ];
        Config::parameters::<W>(own, false)
    }
}

impl<W: Width> Domains for RxControl<W> {
    const LINE: Clocks = Clocks::RECEIVE;
}
