//! A crossbar's input: stores frames, and reads one out while it is connected.

use super::buffer::Buffer;
use super::route::{Connection, Route, Router};
use crate::link::LineTime;
use crate::module::now_if;
use crate::{Beat, Config, Cycle, Module, Width, signals};

signals! {
    /// The inputs of an [`Input`].
    pub struct InputIn<W> {
        /// Frames from the link.
        line_rx: Beat<W>,
        /// Starts its first frame along a route.
        connect: Connection,
    }

    /// The outputs of an [`Input`].
    #[derive(Default)]
    pub struct InputOut<W> {
        /// The beat that the last edge read. Its credit goes back in this cycle.
        beat: Beat<W>,
        /// The route of the frame last started.
        route: Route,
        /// When it may start another. Never, until it has read that frame's last beat.
        free: LineTime,
        /// Beats in its buffer.
        held: u32,
    }
}

/// A beat that arrives can be read at the same edge, so the least latency is one cycle.
#[derive(Clone, Debug)]
pub struct Input<W: Width = u64> {
    out: InputOut<W>,
    buffer: Buffer<W>,
    /// The first byte's time and the beats so far, of the frame that it reads.
    start: LineTime,
    beats: u32,
    unroutable: u64,
    high_water: u32,
    /// The frames that have passed its oldest, and that one's route once it lets no more pass.
    passed: u32,
    overdue: Option<Route>,
    pass_limit: Option<u32>,
    router: Router,
    latency: Cycle,
    stretch: u32,
}

impl<W: Width> Input<W> {
    pub(super) fn new(config: &Config, router: Router) -> Self {
        Self {
            out: InputOut::default(),
            buffer: Buffer::new(config.of::<W>()),
            start: LineTime(0),
            beats: 0,
            unroutable: 0,
            high_water: 0,
            passed: 0,
            overdue: None,
            pass_limit: config.pass_limit(),
            latency: config.switch.latency,
            stretch: config.stretch_of(router.switch),
            router,
        }
    }

    /// The first frame of each queue: its route, and the first edge at which it may leave.
    /// An overdue one hides the others.
    #[inline]
    pub fn heads(&self) -> impl Iterator<Item = (Route, Cycle)> {
        self.buffer.heads().filter(|head| self.overdue.is_none_or(|route| route == head.0))
    }

    /// Whether the next beat to arrive belongs to a frame that has begun.
    #[inline]
    pub fn is_in_frame(&self) -> bool {
        self.buffer.is_in_frame()
    }

    /// The routes of the heads that may leave at edge `now`, one that arrives on `line_rx` included.
    pub(super) fn ready(
        &self,
        now: Cycle,
        line_rx: &Beat<W>,
    ) -> impl Iterator<Item = Route> + use<'_, W> {
        let bypass = (self.latency == 1 && line_rx.valid() && !self.buffer.is_in_frame())
            .then(|| self.router.look_up(line_rx.data.part(0), now))
            .filter(|&route| self.ready_at(route).is_none() && self.overdue.is_none());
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
        self.buffer.open(self.router.look_up(first_beat, now), now + self.latency - 1);
    }

    #[cold]
    #[inline]
    fn connect(&mut self, Connection { route, start, .. }: Connection) {
        if let Some(limit) = self.pass_limit {
            let oldest = self.buffer.heads().min_by_key(|head| head.1).map(|head| head.0);
            self.passed = if oldest == Some(route) { 0 } else { self.passed + 1 };
            self.overdue =
                oldest.filter(|_| self.passed >= limit * self.buffer.heads().count() as u32);
        }
        self.buffer.dequeue(route);
        (self.out.route, self.out.free) = (route, LineTime::NEVER);
        (self.start, self.beats) = (start, 0);
        self.unroutable += u64::from(route == Route::Nowhere);
    }

    /// At 64 bits an idle cycle follows even a frame that came with breaks. On a wide path the next
    /// frame may be connected while the last beat is on the line.
    #[inline(always)]
    fn disconnect(&mut self, now: Cycle) {
        let bytes = W::BYTES * (self.beats - 1) + self.out.beat.size();
        let earliest = now + if W::IS_WIDE { 1 } else { 2 };
        self.out.free = self.start.after::<W>(bytes, self.stretch).start(earliest);
    }
}

impl<W: Width> Module for Input<W> {
    type In<'a> = InputIn<W>;
    type Out<'a> = InputOut<W>;

    #[inline(always)]
    fn outputs(&self) -> InputOut<W> {
        InputOut { beat: self.out.beat.copied(), ..self.out }
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, InputIn { line_rx, connect }: InputIn<W>) {
        if line_rx.valid() {
            if !self.buffer.is_in_frame() {
                self.open(now, line_rx.data.part(0));
            }
            self.buffer.push(line_rx, self.out.held);
        }
        if connect.valid {
            self.high_water = self.high_water.max(self.out.held);
            self.connect(connect);
        }
        let reads = self.out.free == LineTime::NEVER && self.buffer.has_beat();
        self.out.held = self.out.held + u32::from(line_rx.valid()) - u32::from(reads);
        self.beats += u32::from(reads);
        if reads {
            self.buffer.pop(&mut self.out.beat);
        } else {
            self.out.beat.clear();
        }
        if self.out.beat.last() {
            self.disconnect(now);
        }
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.out.free == LineTime::NEVER || self.out.beat.valid())
    }

    fn ram_bytes(config: &Config) -> u64 {
        Buffer::<W>::ram_bytes(config)
    }
}
