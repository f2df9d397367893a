//! The receiver's side: knows what it expects, and asks for what does not come.

use super::Held;
use super::protocol::{
    AGAIN, GONE, GROUP, HOME_RAIL, LOST, MOST_BACKOFF, OVERDUE, RESENT, Recovery, control,
};
use super::sequence::Sequence;
use super::share::LaneKey;
use railcast_hw::frame::Descriptor;
use railcast_hw::node::Host;
use railcast_hw::{Cycle, NEVER, NodeId, Rail};
use std::ops::Range;

/// The most frames that one round of requests asks for.
const MOST_FRAMES: u64 = 64;

/// A place in a lane: an index among the expected blocks, and a byte of the message.
type Position = (usize, u64);

/// What one sender sends on one rail, either to this node or to all. It arrives in the schedule's
/// order, or is lost.
struct Lane {
    peer: NodeId,
    rail: Rail,
    is_group: bool,
    /// One past its last expected block.
    end: usize,
    /// The first byte that it lacks. Only a move of this counts as progress.
    lacking: Position,
    /// Just past the newest frame that came in order.
    seen: Position,
    /// The end of the bytes last asked for, and how many frames to ask for next.
    asked: Option<Position>,
    window: u64,
    /// When to ask. [`NEVER`] once it is whole, or has given up.
    due: Cycle,
    tries: u32,
    /// Waits in a row that the sender has called for.
    waits: u32,
    /// There has been a sign of a fault.
    wary: bool,
    /// It has taken up asking again since its last progress.
    reprieved: bool,
    /// The rail on which the peer was last heard.
    via: Rail,
}

impl Lane {
    fn is_whole(&self) -> bool {
        self.lacking.0 == self.end
    }

    fn has_given_up(&self) -> bool {
        self.due == NEVER && !self.is_whole()
    }
}

pub(super) struct Receiving {
    /// Blocks by lane, each lane's in order.
    expected: Sequence<()>,
    /// Sorted by peer, rail and `is_group`.
    lanes: Vec<Lane>,
    incomplete: usize,
    /// No lane is due before this.
    timer: Cycle,
    timeout: Cycle,
    rails: usize,
    recovery: Recovery,
}

impl Receiving {
    pub fn new(
        expected: Sequence<()>,
        lanes: &[(LaneKey, usize)],
        rails: usize,
        recovery: Recovery,
    ) -> Self {
        let mut next = 0;
        let lane = |&((peer, rail, is_group), end): &(LaneKey, usize)| {
            let start = (std::mem::replace(&mut next, end), 0);
            Lane {
                peer,
                rail,
                is_group,
                end,
                lacking: start,
                seen: start,
                asked: None,
                window: 1,
                due: NEVER,
                tries: 0,
                waits: 0,
                wary: false,
                reprieved: false,
                via: rail,
            }
        };
        let lanes: Vec<_> = lanes.iter().map(lane).collect();
        Self {
            expected,
            incomplete: lanes.len(),
            lanes,
            timer: NEVER,
            timeout: recovery.timeout,
            rails,
            recovery,
        }
    }

    /// The block that is expected at `place`.
    fn block(&self, place: usize) -> u32 {
        self.expected.get(place).expect("a lane ends with its last block").0.block
    }

    pub fn start(&mut self, host: &mut Host, held: &Held) {
        for index in 0..self.lanes.len() {
            self.lanes[index].wary = host.links_down().0 & self.lanes[index].rail.bit() != 0;
            self.catch_up(index, held);
            self.wait(host, index, 1);
        }
    }

    /// A data frame is in memory.
    pub fn data(
        &mut self,
        host: &mut Host,
        held: &Held,
        rail: Rail,
        frame: &Descriptor,
        is_new: bool,
    ) {
        let is_in_order = frame.tag & !GROUP == 0;
        let home = if is_in_order { rail } else { Rail(frame.tag & HOME_RAIL) };
        let key = (frame.peer, home, frame.tag & GROUP != 0);
        let Ok(index) =
            self.lanes.binary_search_by_key(&key, |lane| (lane.peer, lane.rail, lane.is_group))
        else {
            return;
        };
        let lane = &mut self.lanes[index];
        let had_given_up = lane.has_given_up();
        lane.via = rail;
        lane.wary |= !is_in_order;
        if is_new && frame.tag & RESENT != 0 {
            self.timeout = self.recovery.timeout;
        }
        let found_gap = is_in_order && self.follow(host, held, index, frame);
        if self.catch_up(index, held) || had_given_up && is_new {
            let lane = &mut self.lanes[index];
            (lane.tries, lane.waits, lane.reprieved) = (0, 0, false);
            // All that it asked for has come by resend, so more may have been lost.
            if lane.asked.take_if(|asked| *asked <= lane.lacking).is_some()
                && frame.tag & RESENT != 0
            {
                lane.window = (2 * lane.window).min(MOST_FRAMES);
                self.ask(host, held, index);
            }
            self.wait(host, index, 1);
        } else if is_new && frame.tag & RESENT != 0
            || found_gap && self.lanes[index].due > host.now() + self.timeout
        {
            self.wait(host, index, 1);
        }
    }

    /// Moves a lane's `seen` past `frame`, and asks for whatever that skips. Returns whether it did.
    fn follow(&mut self, host: &mut Host, held: &Held, index: usize, frame: &Descriptor) -> bool {
        let (lane, block) = (&self.lanes[index], held.blocks.at(frame.offset));
        let is_here =
            |place: &usize| self.block(*place) == block && (*place, frame.offset) >= lane.seen;
        let Some(place) = (lane.seen.0..lane.end).find(is_here) else { return false };
        let lost = self.gaps(held, lane.seen, (place, frame.offset), MOST_FRAMES);
        for (_, range) in &lost {
            host.post_urgent(lane.via, control(host, lane.peer, LOST, range.clone()));
        }
        let lane = &mut self.lanes[index];
        let end = frame.range().end;
        lane.seen = if end == held.blocks.range(block).end { (place + 1, 0) } else { (place, end) };
        lane.wary |= !lost.is_empty();
        !lost.is_empty()
    }

    /// What is not held between two positions, up to `frames` frames' worth.
    fn gaps(
        &self,
        held: &Held,
        from: Position,
        to: Position,
        mut frames: u64,
    ) -> Vec<(usize, Range<u64>)> {
        let mut gaps = Vec::new();
        for place in (from.0..=to.0).take_while(|&place| (place, 0) < to) {
            let block = held.blocks.range(self.block(place));
            let range = if place == from.0 { block.start.max(from.1) } else { block.start }
                ..if place == to.0 { to.1 } else { block.end };
            if range.is_empty() {
                continue;
            }
            for gap in held.bytes.gaps(&range) {
                let length = (gap.end - gap.start).min(frames * self.recovery.max_data);
                gaps.push((place, gap.start..gap.start + length));
                frames -= length.div_ceil(self.recovery.max_data);
                if frames == 0 {
                    return gaps;
                }
            }
        }
        gaps
    }

    /// Moves a lane's `lacking` past all that is held. Returns whether it moved.
    fn catch_up(&mut self, index: usize, held: &Held) -> bool {
        let lane = &self.lanes[index];
        let first = |place: usize| {
            Some((place, held.first_lacking(&held.blocks.range(self.block(place)))?))
        };
        let lacking = (lane.lacking.0..lane.end).find_map(first).unwrap_or((lane.end, 0));
        let lane = &mut self.lanes[index];
        let moved = std::mem::replace(&mut lane.lacking, lacking) != lacking;
        self.incomplete -= usize::from(moved && lane.is_whole());
        moved
    }

    /// Lets a lane wait for so many timeouts.
    fn wait(&mut self, host: &mut Host, index: usize, timeouts: u64) {
        let lane = &mut self.lanes[index];
        let earliest = if lane.wary { 0 } else { self.recovery.trust_until };
        // Nothing is on its way over a dead link, and what it has asked for comes in short commands.
        let is_dead = host.links_down().0 & lane.rail.bit() != 0;
        let has_asked = lane.asked.is_some() || lane.lacking < lane.seen;
        let silence = if is_dead || has_asked { 0 } else { self.recovery.silence };
        lane.due = if lane.is_whole() {
            NEVER
        } else {
            earliest.max(host.now() + silence + timeouts.min(MOST_BACKOFF) * self.timeout)
        };
        self.timer = self.timer.min(lane.due);
        host.set_timer(Some(self.timer).filter(|&at| at != NEVER && self.incomplete > 0));
    }

    pub fn timer(&mut self, host: &mut Host, held: &Held) {
        // Lanes that are nearly due go along, so that many lanes do not mean as many timers.
        let horizon = host.now() + self.timeout / 8;
        self.timer = self
            .lanes
            .iter()
            .map(|lane| lane.due)
            .filter(|&due| due > horizon)
            .min()
            .unwrap_or(NEVER);
        host.set_timer(Some(self.timer).filter(|&at| at != NEVER));
        if self.lanes.iter().any(|lane| lane.due <= horizon) {
            self.timeout = self.recovery.safe_timeout.clamp(self.timeout, 2 * self.timeout);
        }
        for index in 0..self.lanes.len() {
            if self.lanes[index].due > horizon {
                continue;
            }
            self.catch_up(index, held);
            let lane = &mut self.lanes[index];
            if lane.tries >= self.recovery.max_retries {
                lane.due = NEVER;
                continue;
            }
            lane.wary = true;
            let backoff = 1 + u64::from(lane.tries) / (2 * self.rails as u64);
            if backoff > 1 {
                lane.window = 1;
            }
            self.ask(host, held, index);
            self.lanes[index].tries += 1;
            self.wait(host, index, backoff);
        }
    }

    /// Asks for the holes behind what has come, or else for what should come next. Each try
    /// without an answer takes the next rail, since the peer's link may be dead.
    fn ask(&mut self, host: &mut Host, held: &Held, index: usize) {
        let lane = &self.lanes[index];
        let turn = Rail::first(self.rails).cycle().skip(lane.via.index()).take(self.rails);
        let live: Vec<_> = turn.filter(|rail| host.links_down().0 & rail.bit() == 0).collect();
        let Some(&rail) = live.get(lane.tries as usize % live.len().max(1)) else { return };
        let has_holes = lane.lacking < lane.seen;
        let gaps = match has_holes {
            true => self.gaps(
                held,
                lane.lacking,
                lane.seen,
                if lane.tries as usize > 2 * self.rails { 1 } else { MOST_FRAMES },
            ),
            false => self.gaps(held, lane.lacking, (lane.end, 0), lane.window),
        };
        let asked = gaps.last().map(|(place, range)| (*place, range.end)).filter(|_| !has_holes);
        for (_, range) in gaps {
            host.post_urgent(
                rail,
                control(host, lane.peer, if has_holes { LOST } else { OVERDUE }, range),
            );
        }
        self.lanes[index].asked = asked;
    }

    /// A sender has answered a request with no data.
    pub fn reply(&mut self, host: &mut Host, rail: Rail, reply: &Descriptor) {
        let first = self.lanes.partition_point(|lane| lane.peer < reply.peer);
        for index in first..self.lanes.partition_point(|lane| lane.peer <= reply.peer) {
            let lane = &mut self.lanes[index];
            lane.via = rail;
            let is_meant = if reply.command == AGAIN {
                lane.has_given_up()
            } else {
                lane.lacking.1 == reply.offset
            };
            if !is_meant {
                lane.asked = None;
            } else if reply.command == GONE {
                lane.due = NEVER;
            } else {
                (lane.tries, lane.waits, lane.window, lane.asked) = (0, lane.waits + 1, 1, None);
                let waits = lane.waits.into();
                self.wait(host, index, waits);
            }
        }
    }

    /// A frame on `rail` was dropped, or its link died. It may have been any lane's last.
    pub fn trouble(&mut self, host: &mut Host, rail: Rail) {
        let is_dead = host.links_down().0 & rail.bit() != 0;
        for index in 0..self.lanes.len() {
            let lane = &mut self.lanes[index];
            if lane.has_given_up() && (is_dead || !lane.reprieved) {
                (lane.tries, lane.reprieved, lane.wary) = (0, !is_dead, true);
                self.wait(host, index, 1);
            } else if lane.rail == rail && !std::mem::replace(&mut lane.wary, true) {
                self.wait(host, index, 1);
            }
        }
    }

    /// Whether it lacks `block`, and no longer asks for it.
    pub fn has_given_up(&self, block: u32) -> bool {
        self.lanes.iter().any(|lane| {
            lane.has_given_up()
                && (lane.lacking.0..lane.end).any(|place| self.block(place) == block)
        })
    }
}
