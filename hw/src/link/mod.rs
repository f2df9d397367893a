//! The link between an adapter and its crossbar port: two delay lines, each with a credit wire.

mod delay_line;
mod noise;
mod wire;

pub use noise::{Flip, Noise};
pub(crate) use wire::Pins;
pub use wire::Wire;

use crate::{Beat, Cycle, Module, NEVER, NOW, signals};
use delay_line::DelayLine;
use std::ops::Range;

signals! {
    /// What one end of a link receives.
    #[derive(Default)]
    pub struct LineIn {
        /// Frames from the link.
        line_rx: Beat,
        /// Beats of room that the far end gives back.
        line_tx_credit: u8 = 2,
    }

    /// What one end of a link drives.
    #[derive(Default)]
    pub struct LineOut {
        /// Frames to the link.
        line_tx: Beat,
        /// Beats of room that this end gives back.
        line_rx_credit: u8 = 2,
    }

    /// Both ends of a link.
    #[derive(Default)]
    pub struct Ends {
        /// Towards the crossbar.
        up: Beat,
        /// Credits towards the crossbar.
        up_returns: u8 = 2,
        /// Towards the node.
        down: Beat,
        /// Credits towards the node.
        down_returns: u8 = 2,
    }
}

/// An end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The adapter's.
    Node,
    /// The crossbar's.
    Switch,
}

/// A link. Whatever is driven in cycle *t* arrives in *t* + latency.
///
/// As a [`Module`] it is clocked cycle by cycle. As a [`Wire`], each end may instead run ahead of
/// the other, by up to `lead` cycles.
#[derive(Clone, Debug)]
pub struct Link {
    /// Indexed by the end that sends.
    lines: [DelayLine; 2],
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
    /// An idle link. `lead` is between 1 and `latency`.
    ///
    /// From cycle `dies_at` on it swallows beats and hands back their credits, so that a dead
    /// port blocks nobody. A frame that is under way then ends at once, cut short.
    pub fn new(latency: Cycle, lead: Cycle, dies_at: Cycle) -> Self {
        let slots = Self::slots(latency, lead, dies_at != NEVER);
        Self {
            lines: [DelayLine::new(slots), DelayLine::new(slots)],
            noise: [None, None],
            latency,
            dies_at,
            faulty: dies_at != NEVER,
            open: [false; 2],
            now: 0,
        }
    }

    /// Slots of 11 bytes in each direction's ring. The credit for a swallowed beat takes a round trip.
    pub fn slots(latency: Cycle, lead: Cycle, mortal: bool) -> usize {
        ((latency + lead).next_power_of_two() as usize) << (2 * usize::from(mortal))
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

    /// What arrives at `end` in `cycle`.
    #[inline(always)]
    pub fn peek(&self, end: End, cycle: Cycle) -> LineIn {
        let line = &self.lines[1 - end as usize];
        LineIn { line_rx: line.beat(cycle), line_tx_credit: line.credit(cycle) }
    }

    /// Takes what arrives at `end` in `cycle`.
    #[inline(always)]
    pub fn take(&mut self, end: End, cycle: Cycle) -> LineIn {
        let line_rx = self.beat(end, cycle);
        self.take_beats(end, cycle..cycle + 1);
        LineIn { line_rx, line_tx_credit: self.take_credits(end, cycle..cycle + 1) as u8 }
    }

    /// Drives both outputs of `end` in `cycle`.
    #[inline(always)]
    pub fn send(&mut self, end: End, cycle: Cycle, line: LineOut) {
        if line.line_tx.valid() {
            self.send_beats(end, cycle, std::iter::once(line.line_tx));
        }
        if line.line_rx_credit != 0 {
            self.send_credits(end, cycle..cycle + 1, line.line_rx_credit);
        }
    }

    /// Lets the faults strike the beats that `end` has just sent in `cycles`.
    #[inline(never)]
    fn damage(&mut self, end: End, cycles: Range<Cycle>) {
        let side = end as usize;
        for cycle in cycles {
            let (line, arrival) = (&mut self.lines[side], cycle + self.latency);
            let sent = line.beat(arrival);
            let flips = self.noise[side].as_mut().map_or(0, |noise| noise.flips(sent));
            if cycle < self.dies_at {
                self.open[side] = !sent.last();
                line.put_beats(
                    arrival,
                    (flips != 0).then_some(Beat { data: sent.data ^ flips, ..sent }).into_iter(),
                );
            } else if std::mem::take(&mut self.open[side]) {
                line.put_beats(arrival, std::iter::once(Beat::tail(0, 8)));
            } else {
                line.take_beats(arrival..arrival + 1);
                self.lines[1 - side]
                    .put_credits(arrival + self.latency..arrival + self.latency + 1, 1);
            }
        }
    }
}

impl Wire for Link {
    #[inline(always)]
    fn idle_from(&self, end: End) -> Cycle {
        self.lines[1 - end as usize].idle_from
    }

    #[inline(always)]
    fn beat(&self, end: End, cycle: Cycle) -> Beat {
        self.lines[1 - end as usize].beat(cycle)
    }

    #[inline(always)]
    fn beats(&self, end: End, cycles: Range<Cycle>) -> impl Iterator<Item = Beat> {
        self.lines[1 - end as usize].beats(cycles)
    }

    #[inline(always)]
    fn take_beats(&mut self, end: End, cycles: Range<Cycle>) -> u32 {
        self.lines[1 - end as usize].take_beats(cycles)
    }

    #[inline(always)]
    fn take_credits(&mut self, end: End, cycles: Range<Cycle>) -> u32 {
        self.lines[1 - end as usize].take_credits(cycles)
    }

    #[inline(always)]
    fn send_beats(&mut self, end: End, first: Cycle, beats: impl Iterator<Item = Beat>) -> Cycle {
        let after = self.lines[end as usize].put_beats(first + self.latency, beats) - self.latency;
        if self.faulty {
            self.damage(end, first..after);
        }
        after
    }

    fn prefetch(&self, end: End, cycles: Range<Cycle>, sends: bool) {
        let (side, delay) =
            if sends { (end as usize, self.latency) } else { (1 - end as usize, 0) };
        self.lines[side].prefetch(cycles.start + delay..cycles.end + delay);
    }

    /// No fault touches credits.
    #[inline(always)]
    fn send_credits(&mut self, end: End, cycles: Range<Cycle>, credit: u8) {
        self.lines[end as usize]
            .put_credits(cycles.start + self.latency..cycles.end + self.latency, credit);
    }
}

impl Module for Link {
    type In<'a> = Ends;
    type Out<'a> = Arrivals;

    fn outputs(&self) -> Arrivals {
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

    fn clock(&mut self, now: Cycle, ends: Ends) {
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
        NOW.filter(|_| self.lines.iter().any(|line| line.idle_from > self.now))
    }
}

signals! {
    /// The outputs of a [`Link`].
    pub struct Arrivals {
        /// One latency later.
        far: Ends,
    }
}
