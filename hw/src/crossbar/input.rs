//! A crossbar's input: stores frames, and reads one out while it is connected.

use super::buffer::Buffer;
use super::route::{Connection, Route, Routes};
use crate::link::ByteTime;
use crate::{Beat, Config, Cycle, Module, NOW, signals};

signals! {
    /// The inputs of an [`Input`].
    pub struct InputIn {
        /// Frames from the link.
        line_rx: Beat,
        /// Starts its first frame along a route.
        connect: Connection,
    }

    /// The outputs of an [`Input`].
    #[derive(Default)]
    pub struct InputOut {
        /// The beat that the last edge read. Its credit goes back in this cycle.
        beat: Beat,
        /// The route of the frame last started.
        route: Route,
        /// When it may start another. Never, until it has read that frame's last beat.
        free: ByteTime,
        /// Beats in its buffer.
        held: u32,
    }
}

/// A beat that arrives can be read at the same edge, so the least latency is one cycle.
#[derive(Clone, Debug)]
pub struct Input {
    out: InputOut,
    buffer: Buffer,
    /// The first byte's time and the beats so far, of the frame that it reads.
    start: ByteTime,
    beats: u32,
    unroutable: u64,
    high_water: u32,
    routes: Routes,
    latency: Cycle,
    stretch: u32,
}

impl Input {
    pub(super) fn new(config: &Config, routes: Routes) -> Self {
        Self {
            out: InputOut::default(),
            buffer: Buffer::new(&config.switch),
            start: ByteTime(0),
            beats: 0,
            unroutable: 0,
            high_water: 0,
            latency: config.switch.latency,
            stretch: config.stretch[routes.rail.index()],
            routes,
        }
    }

    /// The first frame of each queue: its route, and the first edge at which it may leave.
    #[inline]
    pub fn heads(&self) -> impl Iterator<Item = (Route, Cycle)> {
        self.buffer.heads()
    }

    /// Whether the next beat to arrive belongs to a frame that has begun.
    #[inline]
    pub fn is_in_frame(&self) -> bool {
        self.buffer.is_in_frame()
    }

    /// The routes of the heads that may leave at edge `now`, one that arrives on `line_rx` included.
    pub(super) fn ready(&self, now: Cycle, line_rx: Beat) -> impl Iterator<Item = Route> {
        let bypass = (self.latency == 1 && line_rx.valid() && !self.buffer.is_in_frame())
            .then(|| self.routes.look_up(line_rx.data()))
            .filter(|&route| self.ready_at(route).is_none());
        self.heads().filter(move |head| head.1 <= now).map(|head| head.0).chain(bypass)
    }

    /// When the head of the queue for `route` may leave.
    pub(super) fn ready_at(&self, route: Route) -> Option<Cycle> {
        self.buffer.ready_at(route)
    }

    /// Its unroutable frames, and the most beats that it has held.
    pub(super) fn counters(&self) -> (u64, u32) {
        (self.unroutable, self.high_water.max(self.out.held))
    }

    #[cold]
    #[inline]
    fn open(&mut self, now: Cycle, first_beat: u64) {
        self.buffer.open(self.routes.look_up(first_beat), now + self.latency - 1);
    }

    #[cold]
    #[inline]
    fn connect(&mut self, Connection { route, start, .. }: Connection) {
        self.buffer.dequeue(route);
        (self.out.route, self.out.free) = (route, ByteTime::NEVER);
        (self.start, self.beats) = (start, 0);
        self.unroutable += u64::from(route == Route::Nowhere);
    }

    /// A frame that came with breaks must still leave its outputs a cycle to see its end.
    #[inline(always)]
    fn disconnect(&mut self, now: Cycle, last: Beat) {
        let bytes = 8 * (self.beats - 1) + last.size();
        self.out.free = self.start.after(bytes, self.stretch).start(now + 2);
    }
}

impl Module for Input {
    type In<'a> = InputIn;
    type Out<'a> = InputOut;

    #[inline(always)]
    fn outputs(&self) -> InputOut {
        self.out
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, InputIn { line_rx, connect }: InputIn) {
        if line_rx.valid() {
            if !self.buffer.is_in_frame() {
                self.open(now, line_rx.data());
            }
            self.buffer.push(line_rx);
        }
        if connect.valid {
            self.high_water = self.high_water.max(self.out.held);
            self.connect(connect);
        }
        let reads = self.out.free == ByteTime::NEVER && self.buffer.has_beat();
        self.out.held = self.out.held + u32::from(line_rx.valid()) - u32::from(reads);
        self.beats += u32::from(reads);
        self.out.beat = if reads { self.buffer.pop() } else { Beat::IDLE };
        if self.out.beat.last() {
            self.disconnect(now, self.out.beat);
        }
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.out.free == ByteTime::NEVER || self.out.beat.valid())
    }

    fn ram_bytes(config: &Config) -> u64 {
        Buffer::ram_bytes(&config.switch)
    }
}
