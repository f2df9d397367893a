//! Stress for receive control.

use super::dice::{Dice, Moods};
use super::{Driver, Episode, Sink, Source, Stressed, frames};
use railcast_hw::frame::{CONTROL_BYTES, FCS_BYTES, KEEP, MIN_BYTES};
use railcast_hw::node::adapter::net_interface::FrameStatus::{self, BadCrc, Good, Oversize, Runt};
use railcast_hw::node::adapter::rx_control::{RxControl, RxControlIn, RxControlOut};
use railcast_hw::{Beat, Cycle, Width};

#[derive(Clone, Copy)]
struct Mood {
    /// The chances of an idle cycle, of a stall, of a long frame, and of a frame with a flaw.
    gap: f64,
    stall: f64,
    long: f64,
    flaw: f64,
    /// It sends without credits.
    is_rude: bool,
}

const BUSY: Mood = Mood { gap: 0.0, stall: 0.0, long: 0.0, flaw: 0.7, is_rude: false };
const MOODS: &[(Cycle, Mood)] = &[
    (1500, BUSY),
    (1400, Mood { stall: 1.0, flaw: 0.05, is_rude: true, ..BUSY }),
    (600, Mood { stall: 0.85, flaw: 0.1, is_rude: true, ..BUSY }),
    (1200, Mood { long: 0.3, flaw: 0.2, ..BUSY }),
    (700, Mood { gap: 0.2, stall: 0.5, ..BUSY }),
    (500, Mood { gap: 0.6, ..BUSY }),
];

pub struct AroundRxControl<W: Width> {
    dice: Dice,
    moods: Moods<Mood>,
    source: Source<W>,
    sink: Sink,
    /// Of the frame in `source`.
    status: FrameStatus,
    /// Beats sent and not yet credited.
    outstanding: u32,
    episode: Episode,
}

impl<W: Width> Stressed for RxControl<W> {
    type Driver = AroundRxControl<W>;

    fn at_reset(episode: &Episode) -> Self {
        Self::with_width(&episode.config, episode.node, episode.rail)
    }
}

impl<W: Width> AroundRxControl<W> {
    /// A frame that passes every check, and its data's size.
    fn good(&mut self, mood: Mood) -> (Vec<u8>, u64) {
        let (dice, Episode { config, node, rail, .. }) = (&mut self.dice, &self.episode);
        let mut size = dice.length::<W>(config.bytes.min(config.max_data().into()), mood.long);
        let (mut command, mut offset) =
            (dice.pick(&[1, KEEP]), dice.offset::<W>(size, config.bytes));
        // Nothing but the MAC's status limits a frame that has room.
        if mood.long > 0.0 && self.outstanding < config.max_beats() && dice.deal("giant", 16) == 0 {
            let most = u64::from(config.adapter_buffer) * u64::from(W::BYTES) / 2;
            size = (most / 2 + dice.below(most + 1)).min(config.bytes).clamp(1, u16::MAX.into());
            offset = dice.offset::<W>(size, config.bytes);
        }
        match dice.deal("kind", 6) {
            0 => {
                (command, size, offset) =
                    (dice.control_command(), CONTROL_BYTES.into(), dice.bits(48))
            }
            1 => offset = config.bytes - size,
            _ => {}
        }
        let nodes = config.nodes as u64;
        let source = if dice.chance(0.2) { nodes - 1 } else { dice.below(nodes) } as u16;
        let kind = [command, dice.bits(8) as u8];
        let mut frame = frames::body(rail.0, (source, node.0), kind, offset, &dice.bytes(size));
        frame.extend(
            dice.bytes(u64::from(MIN_BYTES - FCS_BYTES).saturating_sub(frame.len() as u64)),
        );
        match dice.deal("destination", 12) {
            0 => frame[..6].fill(0xff),
            1 => frame[..6].copy_from_slice(&(dice.bits(48) | 1).to_le_bytes()[..6]),
            _ => {}
        }
        (frame, size)
    }

    /// Mostly makes a frame with `size` bytes of data just fail one check.
    fn spoil(&mut self, frame: &mut Vec<u8>, size: u64) {
        let (dice, config) = (&mut self.dice, &self.episode.config);
        let mut set = |place: std::ops::Range<usize>, value: u64| {
            frame[place.clone()].copy_from_slice(&value.to_be_bytes()[8 - place.len()..]);
        };
        match dice.deal("flaw", 24) {
            0 => self.status = BadCrc,
            1 => self.status = Runt,
            2 => self.status = Oversize,
            3 => set(10..12, config.nodes as u64),
            4 => set(14..15, 0),
            5 => set(14..15, dice.control_command().into()),
            6 => set(16..18, dice.pick(&[0, size - 1, size + 1])),
            7 => set(18..24, (config.bytes + 1).saturating_sub(size)),
            8 => set(18..24, (1 << 48) - 1 - dice.below(size)),
            9 => frame.truncate(1 + dice.below(frame.len() as u64) as usize),
            10 => frame.truncate(frame.len() - 1),
            11 => frame.resize(frame.len() + dice.pick(&[1, W::BYTES as usize]), 0),
            _ => {
                let bit = dice.deal("header", 8 * 24) as usize;
                frame[bit / 8] ^= 1 << (bit % 8);
            }
        }
    }
}

impl<W: Width> Driver<RxControl<W>> for AroundRxControl<W> {
    fn new(episode: &Episode) -> Self {
        let mut dice = Dice::new(episode.seed);
        Self {
            moods: Moods::new(MOODS, episode, &mut dice),
            source: Source::with_width(dice.bits(64)).stutter(0.0),
            sink: Sink::new(dice.bits(64)),
            status: Good,
            outstanding: 0,
            episode: episode.clone(),
            dice,
        }
    }

    fn drive(&mut self, out: RxControlOut<W>) -> RxControlIn<W> {
        let mood = self.moods.next();
        (self.source.gap_chance, self.sink.stall_chance) = (mood.gap, mood.stall);
        if self.source.is_done() {
            let (mut frame, size) = self.good(mood);
            self.status = Good;
            // A second flaw shows which check comes first.
            for chance in [mood.flaw, 0.15 * mood.flaw] {
                if frame.len() >= 24 && self.dice.chance(chance) {
                    self.spoil(&mut frame, size);
                }
            }
            self.source.send(&frame);
        }
        let config = &self.episode.config;
        let has_credits = self.outstanding + config.max_beats() <= config.adapter_buffer;
        let sends = mood.is_rude || self.source.in_frame || has_credits;
        let rx_frame = if sends { self.source.drive(true) } else { Beat::NONE };
        self.outstanding += u32::from(rx_frame.valid());
        self.outstanding = self.outstanding.saturating_sub(out.rx_frame_credit.into());
        let junk = self.dice.pick(&[Good, BadCrc, Runt, Oversize]);
        let rx_data_ready = self.sink.ready();
        self.sink.take(out.rx_data);
        RxControlIn {
            rx_frame,
            rx_status: if rx_frame.last() { self.status } else { junk },
            rx_data_ready,
        }
    }
}
