//! The link at a crossbar's port: two delay lines, each with a credit wire.

mod noise;
mod pace;
mod plug;

pub use noise::{Flip, Noise};
pub use pace::{Credits, LineTime};
pub use plug::{Pins, Plug};

use crate::module::now_if;
use crate::{Beat, Cycle, Module, NEVER, Width, signals};
use plug::{Slot, index, slot};
use std::ops::Range;

signals! {
    /// What one end of a link receives.
    #[derive(Default)]
    pub struct LineIn<W> {
        /// Frames from the link.
        line_rx: Beat<W>,
        /// Beats of room that the far end gives back.
        line_tx_credit: u8 = 2,
    }

    /// What one end of a link drives.
    #[derive(Default)]
    pub struct LineOut<W> {
        /// Frames to the link.
        line_tx: Beat<W>,
        /// Beats of room that this end gives back.
        line_rx_credit: u8 = 2,
    }

    /// Both ends of a link.
    #[derive(Default)]
    pub struct Ends<W> {
        /// Towards the crossbar.
        up: Beat<W>,
        /// Credits towards the crossbar.
        up_returns: u8 = 2,
        /// Towards the node.
        down: Beat<W>,
        /// Credits towards the node.
        down_returns: u8 = 2,
    }
}

impl<W: Width> LineIn<W> {
    /// Nothing.
    pub const NONE: Self = Self { line_rx: Beat::NONE, line_tx_credit: 0 };
}

/// An end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The adapter's, or a spine's.
    Node,
    /// The crossbar's that has the nodes.
    Switch,
}

/// One direction: a ring with a slot for each cycle of arrival. The reader clears what it takes.
#[derive(Clone, Debug, Default)]
struct DelayLine<W> {
    slots: Box<[Slot<W>]>,
    /// The first cycle after the last arrival.
    idle_from: Cycle,
}

impl<W> DelayLine<W> {
    /// Makes sure that `idle_from` lies after what arrives in `cycle`.
    #[inline(always)]
    fn expect(&mut self, cycle: Cycle) {
        self.idle_from = self.idle_from.max(cycle + 1);
    }
}

/// A link. Whatever is driven in cycle *t* arrives in *t* + latency.
///
/// As a [`Module`] it is clocked cycle by cycle. With [`send`](Self::send) and
/// [`take`](Self::take), each end keeps a time of its own. The default is a link of no use, to
/// hold the place of another.
#[derive(Clone, Debug, Default)]
pub struct Link<W: Width = u64> {
    /// Indexed by the end that sends.
    lines: [DelayLine<W>; 2],
    latency: Cycle,
    dies_at: Cycle,
    faulty: bool,
    /// Indexed by the end that sends.
    noise: [Option<Box<Noise>>; 2],
    /// Indexed by the end that sends: the far end has seen a frame start, and not yet end.
    open: [bool; 2],
    now: Cycle,
}

impl Link {
    /// An idle link whose ends may be up to `skew` cycles apart, from 1 to `latency`.
    ///
    /// From cycle `dies_at` on it swallows beats and hands back their credits, so that a dead
    /// port blocks nobody. A frame that is under way then ends at once, cut short.
    pub fn new(latency: Cycle, skew: Cycle, dies_at: Cycle) -> Self {
        Self::with_width(latency, skew, dies_at)
    }
}

impl<W: Width> Link<W> {
    /// [`new`](Link::new) at any width.
    pub fn with_width(latency: Cycle, skew: Cycle, dies_at: Cycle) -> Self {
        let slots = vec![Slot::default(); Self::slots(latency, skew, dies_at != NEVER)];
        let line = |slots: Vec<Slot<W>>| DelayLine { slots: slots.into(), idle_from: 0 };
        let lines = [line(slots.clone()), line(slots)];
        Self { lines, latency, dies_at, faulty: dies_at != NEVER, ..Self::default() }
    }

    /// Slots in each direction's ring. The credit for a swallowed beat takes a round trip.
    fn slots(latency: Cycle, skew: Cycle, mortal: bool) -> usize {
        ((latency + skew).next_power_of_two() as usize) << (2 * usize::from(mortal))
    }

    /// The bytes of such a link. One that is `mortal` dies at some time.
    pub fn bytes(latency: Cycle, skew: Cycle, mortal: bool) -> u64 {
        (size_of::<Self>() + 2 * Self::slots(latency, skew, mortal) * size_of::<Slot<W>>()) as u64
    }

    /// Damages what `from` sends.
    pub fn add_noise(&mut self, from: End, noise: Noise) {
        self.noise[from as usize] = Some(Box::new(noise));
        self.faulty = true;
    }

    /// What damages the beats that `from` sends.
    pub fn noise(&self, from: End) -> Option<&Noise> {
        self.noise[from as usize].as_deref()
    }

    /// The first cycle in which the link is dead, or [`NEVER`].
    pub fn dies_at(&self) -> Cycle {
        self.dies_at
    }

    /// The first cycle from which nothing that is on its way arrives at `end`.
    #[inline(always)]
    pub fn idle_from(&self, end: End) -> Cycle {
        self.lines[1 - end as usize].idle_from
    }

    /// What arrives at `end` in `cycle`.
    #[inline(always)]
    pub fn peek(&self, end: End, cycle: Cycle) -> LineIn<W> {
        let slots = &self.lines[1 - end as usize].slots;
        slots[index(slots, cycle)].line()
    }

    /// Takes what arrives at `end` in `cycle`.
    #[inline(always)]
    pub fn take(&mut self, end: End, cycle: Cycle) -> LineIn<W> {
        let mut plug = self.plug(end);
        let mut pins = plug.at(cycle);
        LineIn { line_rx: pins.take_beat(), line_tx_credit: pins.take_credit() }
    }

    /// Drives `end` in `cycle`.
    #[inline]
    pub fn send(&mut self, end: End, cycle: Cycle, line: LineOut<W>) {
        if line.line_tx.valid() || line.line_rx_credit != 0 {
            let line_tx = if line.line_tx.valid() { line.line_tx } else { Beat::NONE };
            let mut plug = self.plug(end);
            plug.at(cycle).put_beat(line_tx);
            plug.at(cycle).put_credit(line.line_rx_credit);
            self.sent(end, cycle..cycle + 1);
        }
    }

    /// The wires at `end`.
    #[inline(always)]
    pub fn plug(&mut self, end: End) -> Plug<'_, W> {
        let [up, down] = &mut self.lines;
        let (tx, rx) = if end == End::Node { (up, down) } else { (down, up) };
        Plug { rx: &mut rx.slots, tx: &mut tx.slots, latency: self.latency }
    }

    /// Sends what `end` has put on its wires in `cycles`.
    #[inline]
    pub fn sent(&mut self, end: End, cycles: Range<Cycle>) {
        if self.faulty {
            cycles.clone().for_each(|cycle| self.damage(end, cycle));
        }
        self.sent_credits(end, cycles);
    }

    /// The same, if it has put only credits there.
    #[inline]
    pub fn sent_credits(&mut self, end: End, cycles: Range<Cycle>) {
        let line = &mut self.lines[end as usize];
        let mut arrivals =
            line.idle_from.max(cycles.start + self.latency)..cycles.end + self.latency;
        let is_used = |slot: &Slot<W>| slot.flags != 0 || slot.credit != 0;
        if let Some(last) = arrivals.rfind(|&cycle| is_used(&line.slots[index(&line.slots, cycle)]))
        {
            line.expect(last);
        }
    }

    /// What the faults make of the beat that `end` drives in `cycle`. None touches credits.
    #[inline(never)]
    fn damage(&mut self, end: End, cycle: Cycle) {
        let side = end as usize;
        let Slot { data, flags, .. } = *slot(&mut self.lines[side].slots, cycle + self.latency);
        let mut sent = Beat { data, flags };
        if !sent.valid() {
            return;
        }
        self.noise[side].iter_mut().for_each(|noise| noise.strike(&mut sent));
        let beat = if cycle < self.dies_at {
            self.open[side] = !sent.last();
            sent
        } else if std::mem::take(&mut self.open[side]) {
            Beat::ending(W::ZERO, W::BYTES)
        } else {
            let (back, arrival) = (&mut self.lines[1 - side], cycle + 2 * self.latency);
            slot(&mut back.slots, arrival).credit += 1;
            back.expect(arrival);
            Beat::NONE
        };
        self.plug(end).at(cycle).put_beat(beat);
    }
}

impl<W: Width> Module for Link<W> {
    type In<'a> = Ends<W>;
    type Out<'a> = Arrivals<W>;

    fn outputs(&self) -> Arrivals<W> {
        let (up, down) = (self.peek(End::Switch, self.now), self.peek(End::Node, self.now));
        Arrivals {
            far: Ends {
                up: up.line_rx,
                up_returns: up.line_tx_credit,
                down: down.line_rx,
                down_returns: down.line_tx_credit,
            },
        }
    }

    fn clock(&mut self, now: Cycle, ends: Ends<W>) {
        self.take(End::Node, now);
        self.take(End::Switch, now);
        self.send(End::Node, now, LineOut { line_tx: ends.up, line_rx_credit: ends.up_returns });
        self.send(
            End::Switch,
            now,
            LineOut { line_tx: ends.down, line_rx_credit: ends.down_returns },
        );
        self.now = now + 1;
    }

    fn wake_at(&self) -> Option<Cycle> {
        now_if(self.lines.iter().any(|line| line.idle_from > self.now))
    }
}

signals! {
    /// The outputs of a [`Link`].
    pub struct Arrivals<W> {
        /// One latency later.
        far: Ends<W>,
    }
}
