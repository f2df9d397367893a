//! Stress for the two modules that stand at lines: network interface control and the crossbar.

use super::dice::{Dice, Moods};
use super::{Driver, Episode, Line, Source, Stressed, frames};
use railcast_hw::crossbar::{Crossbar, CrossbarIn, CrossbarOut};
use railcast_hw::frame::{FCS_BYTES, MIN_BYTES};
use railcast_hw::link::{LineIn, LineOut};
use railcast_hw::node::adapter::net_interface::{
    NetInterface, ReceiverIn, ReceiverOut, TransmitterIn, TransmitterOut,
};
use railcast_hw::{Cycle, Rail, SwitchId, Width};
use std::ops::Range;

#[derive(Clone, Copy)]
struct Mood {
    /// The chances of another idle cycle before a frame, of a long frame, and of credits.
    gap: f64,
    long: f64,
    credits: f64,
    /// The crossbar's inputs prefer one output.
    is_hot: bool,
}

const BUSY: Mood = Mood { gap: 0.0, long: 0.0, credits: 1.0, is_hot: false };
const MOODS: &[(Cycle, Mood)] = &[
    (1200, BUSY),
    (1500, Mood { long: 0.1, credits: 0.0, is_hot: true, ..BUSY }),
    (1200, Mood { long: 0.05, credits: 0.15, ..BUSY }),
    (800, Mood { gap: 0.97, ..BUSY }),
    (900, Mood { gap: 0.6, long: 0.2, ..BUSY }),
    (500, Mood { gap: 0.3, ..BUSY }),
];

/// One cycle of `line` in `mood`.
fn exchange<W: Width>(
    line: &mut Line<W>,
    out: LineOut<W>,
    mood: Mood,
    dice: &mut Dice,
) -> LineIn<W> {
    (line.source.gap_chance, line.withholds) = (mood.gap, !dice.chance(mood.credits));
    line.returns = dice.pick(&[1, 2]);
    line.received.clear();
    line.exchange(out)
}

/// The bits to flip in an FCS, so that just those of `wrong` flip in the receiver's CRC register.
fn error_for_residue(wrong: u32) -> u32 {
    const POLYNOMIAL: u32 = 0xedb8_8320;
    let step_back =
        |crc: u32, _| if crc >> 31 == 1 { (crc ^ POLYNOMIAL) << 1 | 1 } else { crc << 1 };
    (0..32).fold(wrong, step_back)
}

pub struct AroundMac<W: Width> {
    dice: Dice,
    moods: Moods<Mood>,
    source: Source<W>,
    line: Line<W>,
    /// Beats on `rx_frame` that it has not credited.
    owed: u32,
    largest: u64,
}

impl<W: Width> Stressed for NetInterface<W> {
    type Driver = AroundMac<W>;

    fn at_reset(episode: &Episode) -> Self {
        Self::with_width(&episode.config, episode.rail)
    }
}

impl<W: Width> AroundMac<W> {
    /// A frame for the line, of any length. Some have a wrong bit.
    fn arrival(&mut self, mood: Mood) -> Vec<u8> {
        let (dice, largest) = (&mut self.dice, self.largest);
        let [fcs, shortest] = [FCS_BYTES, MIN_BYTES].map(u64::from);
        let length = match dice.deal("arrival", 64) {
            0 => largest,
            1 => largest + 1,
            // A count of bytes that wraps would take this for a short frame.
            2 if mood.long > 0.0 => dice.pick(&[1, 2]) * largest.next_power_of_two() + shortest,
            3 | 4 => shortest - 1,
            5 | 6 => shortest,
            7..12 => 1 + dice.deal("tiny", 2 * fcs),
            12..20 => 1 + dice.below(shortest),
            _ => shortest - 1 + dice.length::<W>(largest - shortest + 1, mood.long),
        };
        let mut frame = frames::sealed(&dice.bytes(length.saturating_sub(fcs)));
        frame.truncate(length as usize);
        // A check that leaves out one bit of the FCS, or of the residue, would pass these.
        let error = match dice.deal("damage", 8) {
            0 => 1 << dice.deal("fcs", 32),
            1 => error_for_residue(1 << dice.deal("residue", 32)),
            2 => {
                frame[dice.below(length) as usize] ^= 1 << dice.below(8);
                0
            }
            _ => 0,
        };
        frame
            .iter_mut()
            .rev()
            .zip(u32::to_be_bytes(error))
            .for_each(|(byte, error)| *byte ^= error);
        frame
    }
}

impl<W: Width> Driver<NetInterface<W>> for AroundMac<W> {
    fn new(episode: &Episode) -> Self {
        let mut dice = Dice::new(episode.seed);
        Self {
            moods: Moods::new(MOODS, episode, &mut dice),
            source: Source::with_width(dice.bits(64)),
            line: Line::new(Source::with_width(dice.bits(64)), u32::MAX, 0),
            owed: 0,
            largest: episode.config.max_frame.into(),
            dice,
        }
    }

    fn drive(
        &mut self,
        (tx, rx): (TransmitterOut<W>, ReceiverOut<W>),
    ) -> (TransmitterIn<W>, ReceiverIn<W>) {
        let mood = self.moods.next();
        if self.source.is_done() {
            let length = self.dice.length::<W>(self.largest - u64::from(FCS_BYTES), mood.long);
            self.source.send(&self.dice.bytes(length));
        }
        if self.line.is_done() {
            let frame = self.arrival(mood);
            self.line.send(&frame);
        }
        self.source.gap_chance = mood.gap;
        let out = LineOut { line_tx: tx.line_tx, line_rx_credit: rx.line_rx_credit };
        let LineIn { line_rx, line_tx_credit } =
            exchange(&mut self.line, out, mood, &mut self.dice);
        let rx_frame_credit = self.owed != 0 && self.dice.chance(0.8);
        self.owed = self.owed - u32::from(rx_frame_credit) + u32::from(rx.rx_frame.valid());
        let tx_frame = self.source.drive(tx.tx_frame_ready);
        (TransmitterIn { tx_frame, line_tx_credit }, ReceiverIn { line_rx, rx_frame_credit })
    }
}

pub struct AroundCrossbar<W: Width> {
    dice: Dice,
    moods: Moods<Mood>,
    lines: Vec<Line<W>>,
    inputs: Vec<LineIn<W>>,
    hot: u16,
    /// The nodes in the cluster, and those on its own ports.
    nodes: u64,
    near: Range<usize>,
    rail: Rail,
    largest: u64,
}

impl<W: Width> Stressed for Crossbar<W> {
    type Driver = AroundCrossbar<W>;

    const KEEPS_CLUSTER: bool = true;

    fn at_reset(episode: &Episode) -> Self {
        Self::at(&episode.config, SwitchId { rail: episode.rail, position: episode.position })
    }
}

impl<W: Width> AroundCrossbar<W> {
    /// Any node. On a leaf, half are its own.
    fn node(&mut self) -> u16 {
        let is_leaf = (1..self.nodes).contains(&(self.near.len() as u64));
        if is_leaf && self.dice.chance(0.5) {
            return (self.near.start as u64 + self.dice.below(self.near.len() as u64)) as u16;
        }
        self.dice.below(self.nodes) as u16
    }

    /// A frame to a node, to the group, or to an address that differs from a node's in one bit.
    fn frame(&mut self, mood: Mood) -> Vec<u8> {
        let node = if mood.is_hot && self.dice.chance(0.2) { self.hot } else { self.node() };
        let (dice, ports) = (&mut self.dice, self.lines.len() as u64);
        let mut address = frames::address(self.rail.0, node);
        // A frame for the group stops all others, so those are rarer among many ports.
        match dice.deal("route", 8 * ports.max(4)) {
            0 => address = [0xff; 6],
            1 => address[0] |= 1,
            2 => address = frames::address(self.rail.0, self.nodes as u16),
            3..8 => {
                let bit = dice.deal("address", 48) as usize;
                address[bit / 8] ^= 1 << (bit % 8);
            }
            _ => {}
        }
        let least = if dice.chance(0.1) { 8 } else { MIN_BYTES.into() };
        let length = least - 1 + dice.length::<W>(self.largest - least + 1, mood.long);
        [&address[..], &dice.bytes(length - 6)].concat()
    }
}

impl<W: Width> Driver<Crossbar<W>> for AroundCrossbar<W> {
    fn new(episode @ Episode { config, rail, position, seed, .. }: &Episode) -> Self {
        let mut dice = Dice::new(*seed);
        let mut line = |_| {
            Line::new(Source::with_width(dice.bits(64)), config.switch.buffer, config.max_beats())
        };
        Self {
            lines: (0..config.fabric().ports(*position)).map(&mut line).collect(),
            moods: Moods::new(MOODS, episode, &mut dice),
            inputs: Vec::new(),
            hot: 0,
            nodes: config.nodes as u64,
            near: config.fabric().nodes_on(*position),
            rail: *rail,
            largest: config.max_frame.into(),
            dice,
        }
    }

    fn drive(&mut self, out: CrossbarOut<W>) -> CrossbarIn<'_, W> {
        let mood = self.moods.next();
        if !mood.is_hot {
            self.hot = self.node();
        }
        self.inputs.clear();
        for (port, out) in out.lines().enumerate() {
            if self.lines[port].is_done() {
                let frame = self.frame(mood);
                self.lines[port].send(&frame);
            }
            self.inputs.push(exchange(&mut self.lines[port], out, mood, &mut self.dice));
        }
        CrossbarIn { fields: &self.inputs }
    }
}
