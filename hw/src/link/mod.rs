//! The link between an adapter and its crossbar port: two delay lines, each with a credit wire.

mod noise;

pub use noise::{Flip, Noise};

use crate::{Beat, Cycle, Module, NEVER, NOW, signals};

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

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    data: u64,
    flags: u16,
    credit: u8,
}

/// One direction: a ring with a slot for each cycle of arrival. The reader clears what it has seen.
#[derive(Clone, Debug)]
struct DelayLine {
    slots: Box<[Slot]>,
    /// The first cycle after the last arrival.
    idle_from: Cycle,
    noise: Option<Box<Noise>>,
}

impl DelayLine {
    #[inline(always)]
    fn index(&self, cycle: Cycle) -> usize {
        cycle as usize & self.slots.len().wrapping_sub(1)
    }

    #[inline(always)]
    fn at(&self, cycle: Cycle) -> LineIn {
        let slot = self.slots[self.index(cycle)];
        LineIn { line_rx: Beat { data: slot.data, flags: slot.flags }, line_tx_credit: slot.credit }
    }

    #[inline(always)]
    fn take(&mut self, cycle: Cycle) -> LineIn {
        let line = self.at(cycle);
        let slot = &mut self.slots[self.index(cycle)];
        (slot.data, slot.flags, slot.credit) = (0, 0, 0);
        line
    }

    #[inline(always)]
    fn arriving(&mut self, cycle: Cycle) -> &mut Slot {
        self.idle_from = self.idle_from.max(cycle + 1);
        &mut self.slots[self.index(cycle)]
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
/// As a [`Module`] it is clocked cycle by cycle. Through [`take`](Self::take) and
/// [`send`](Self::send), each end may instead run ahead of the other, by up to `lead` cycles.
#[derive(Clone, Debug)]
pub struct Link {
    /// Indexed by the end that sends.
    lines: [DelayLine; 2],
    latency: Cycle,
    dies_at: Cycle,
    faulty: bool,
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
        let line =
            || DelayLine { slots: vec![Slot::default(); slots].into(), idle_from: 0, noise: None };
        Self {
            lines: [line(), line()],
            latency,
            dies_at,
            faulty: dies_at != NEVER,
            open: [false; 2],
            now: 0,
        }
    }

    /// Slots in each direction's ring. The credit for a swallowed beat takes a round trip.
    pub fn slots(latency: Cycle, lead: Cycle, mortal: bool) -> usize {
        ((latency + lead).next_power_of_two() as usize) << (2 * usize::from(mortal))
    }

    /// Damages what `from` sends.
    pub fn add_noise(&mut self, from: End, noise: Noise) {
        self.lines[from as usize].noise = Some(Box::new(noise));
        self.faulty = true;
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
    pub fn peek(&self, end: End, cycle: Cycle) -> LineIn {
        self.lines[1 - end as usize].at(cycle)
    }

    /// Like [`peek`](Self::peek), and frees the slot. Each cycle before
    /// [`idle_from`](Self::idle_from) must be taken.
    #[inline(always)]
    pub fn take(&mut self, end: End, cycle: Cycle) -> LineIn {
        self.lines[1 - end as usize].take(cycle)
    }

    /// Drives both outputs of `end` in `cycle`.
    #[inline(always)]
    pub fn send(&mut self, end: End, cycle: Cycle, line: LineOut) {
        if line.line_tx.valid() {
            self.send_beat(end, cycle, line.line_tx);
        }
        if line.line_rx_credit != 0 {
            self.send_credit(end, cycle, line.line_rx_credit);
        }
    }

    /// Drives a valid beat from `end` in `cycle`.
    #[inline(always)]
    pub fn send_beat(&mut self, end: End, cycle: Cycle, beat: Beat) {
        let beat = if self.faulty { self.damage(end, cycle, beat) } else { beat };
        let slot = self.lines[end as usize].arriving(cycle + self.latency);
        (slot.data, slot.flags) = (beat.data, beat.flags);
    }

    /// Drives credits from `end` in `cycle`. No fault touches them.
    #[inline(always)]
    pub fn send_credit(&mut self, end: End, cycle: Cycle, credit: u8) {
        self.lines[end as usize].arriving(cycle + self.latency).credit += credit;
    }

    #[inline(never)]
    fn damage(&mut self, end: End, cycle: Cycle, mut beat: Beat) -> Beat {
        let side = end as usize;
        if let Some(noise) = &mut self.lines[side].noise {
            beat.data ^= noise.flips(beat);
        }
        if cycle < self.dies_at {
            self.open[side] = !beat.last();
            beat
        } else if std::mem::take(&mut self.open[side]) {
            Beat::tail(0, 8)
        } else {
            self.lines[1 - side].arriving(cycle + 2 * self.latency).credit += 1;
            Beat::IDLE
        }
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
