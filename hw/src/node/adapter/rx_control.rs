//! Receive control (56 in FIG. 3): holds each frame until it is known to be good.

use super::net_interface::FrameStatus;
use crate::frame::{self, Descriptor, Header, Mac, Offer};
use crate::module::now_if;
use crate::node::adapter::{Clocks, Domains};
use crate::primitives::{Fifo, Mark, Ram};
use crate::signal::{Address, Signals};
use crate::{Beat, Config, Coverage, Cycle, Module, NodeId, Rail, Width, signals, states};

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

    struct Straps {
        /// Its node's number.
        node: NodeId = 14,
        /// Its rail, from 0.
        rail: Rail,
        /// The nodes in the cluster.
        nodes: u16 = 15,
        /// The bytes in its node's buffer.
        buffer_bytes: Address = 48,
    }

    struct Registers {
        /// Beats received and not yet credited.
        rx_frame_held: u32,
    }
}

/// Bytes that it keeps in registers as they pass: the header, and a control frame's argument.
const HEAD_BYTES: u32 = frame::HEADER_BYTES + frame::CONTROL_BYTES;

/// A frame FIFO that takes back what it wrote of a bad frame, beside a FIFO of the good frames'
/// descriptors. Its pointers count beats, and wrap. Only `read` addresses the RAM's read port.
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
    /// The start of the frame that is coming in.
    head: [u64; HEAD_BYTES as usize / 8],
    /// The good frames of which reading has not begun.
    headers: Fifo<Descriptor>,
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
            head: [0; _],
            headers: Fifo::new(Self::most_frames(config)),
            owed: 0,
            credit: false,
            overflowed: false,
            verdict: Verdict::None,
            high_water: 0,
            depth: config.of::<W>().adapter_buffer,
            node,
            rail,
            nodes: config.nodes,
            bytes: config.writable_bytes(),
        }
    }

    #[inline(always)]
    fn level(&self) -> u32 {
        self.write.wrapping_sub(self.read)
    }

    fn most_frames(config: &Config) -> usize {
        (config.adapter_buffer / config.beats(frame::MIN_BYTES - frame::FCS_BYTES)) as usize
    }

    /// Keeps what belongs to `head` of the next beat.
    #[inline(always)]
    fn capture(&mut self, data: &W) {
        let beats = self.write.wrapping_sub(self.commit) as usize;
        if W::IS_WIDE && beats == 0 {
            self.head = [data.part(0), data.part(1), data.part(2), data.part(3)];
        } else if !W::IS_WIDE && beats < self.head.len() {
            self.head[beats] = data.part(0);
        }
    }

    /// Judges the frame of `length` bytes that has just been stored.
    #[inline]
    fn judge(&self, header: &Header, status: FrameStatus, length: u32) -> Verdict {
        let is_for_us =
            header.destination.is_group() || header.destination == Mac::of(self.rail, self.node);
        let size = u32::from(header.size);
        let is_control = header.command > frame::KEEP;
        match status {
            FrameStatus::Runt => Verdict::Runt,
            FrameStatus::Oversize => Verdict::Oversize,
            FrameStatus::BadCrc => Verdict::BadCrc,
            _ if self.overflowed => Verdict::Oversize,
            _ if length + frame::FCS_BYTES < frame::MIN_BYTES => Verdict::Runt,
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
        let (beats, [first, second, third, argument]) =
            (self.write.wrapping_sub(self.commit), self.head);
        let header = Header::from_beats([first, second, third]);
        self.verdict = self.judge(&header, status, W::BYTES * beats.saturating_sub(1) + size);
        self.high_water = self.high_water.max(self.level());
        self.overflowed = false;
        if let (Verdict::Accepted, Some(peer)) =
            (self.verdict, header.source.node(self.rail, self.nodes))
        {
            let Header { command, tag, size, offset, .. } = header;
            let length =
                if command > frame::KEEP { argument.swap_bytes() % (1 << 48) } else { size.into() };
            self.headers.push(Descriptor { peer, command, tag, offset, length });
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
            self.capture(&rx_frame.data);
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
            if self.remaining == 0 && !self.headers.is_empty() {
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
        self.header = self.headers.pop().expect("a good frame waits");
        let size = self.header.data_bytes() as u32;
        let beats = (frame::frame_bytes(size) - frame::FCS_BYTES).div_ceil(W::BYTES);
        self.read_end = self.read.wrapping_add(beats);
        self.remaining = frame::first_lane::<W>() + size;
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
            + Fifo::<Descriptor>::ram_bytes(Self::most_frames(config))
    }

    fn registers(&self) -> impl Signals {
        Registers { rx_frame_held: self.level() + self.owed }
    }

    fn straps(&self) -> impl Signals {
        Straps {
            node: self.node,
            rail: self.rail,
            nodes: self.nodes as u16,
            buffer_bytes: self.bytes,
        }
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        Config::parameters::<W>(vec![("DEPTH", self.depth.into())], false)
    }

    fn cover(&self, inputs: &RxControlIn<W>, cover: &mut Coverage) {
        let (verdict, out) = (self.verdict, self.outputs());
        let (header, is_read) = (&self.header, out.rx_data.valid());
        let is_dropped = !matches!(verdict, Verdict::None | Verdict::Accepted);
        cover.point("accepted", verdict == Verdict::Accepted);
        cover.point("bad_crc", verdict == Verdict::BadCrc);
        cover.point("runt", verdict == Verdict::Runt);
        cover.point("oversize", verdict == Verdict::Oversize);
        cover.point("bad_address", verdict == Verdict::BadAddress);
        cover.point("bad_type", verdict == Verdict::BadType);
        cover.point("bad_size", verdict == Verdict::BadSize);
        cover.point("bad_range", verdict == Verdict::BadRange);
        cover.point("control_frame", is_read && header.is_control());
        cover.point(
            "group_frame",
            verdict == Verdict::Accepted && Mac::in_beat(self.head[0]).is_group(),
        );
        cover.point("peer_above_255", is_read && header.peer.0 > 255);
        cover.point(
            "offset_above_32_bits",
            is_read && !header.is_control() && header.offset >> 32 != 0,
        );
        cover.point("data_ends_the_buffer", is_read && header.range().end == self.bytes);
        cover.point(
            "padding",
            is_read && frame::frame_bytes(header.data_bytes() as u32 + 1) == frame::MIN_BYTES,
        );
        cover.point("stall_in_a_frame", out.rx_data.continues() && !inputs.rx_data_ready);
        cover.point("frames_queue", self.headers.len() > 1);
        cover.point("drop_behind_a_good_frame", is_dropped && is_read);
        cover.point("buffer_wraps", self.read > 2 * self.depth);
        cover.point("buffer_overflows", inputs.rx_frame.valid() && self.level() == self.depth);
        cover.point(
            "room_returns_in_an_overflow",
            self.overflowed && inputs.rx_frame.last() && self.level() < self.depth,
        );
    }
}

impl<W: Width> Domains for RxControl<W> {
    const LINE: Clocks = Clocks::RECEIVE;
}
