//! Stress for transmission control.

use super::dice::{Dice, Moods};
use super::{Driver, Episode, Sink, Source, Stressed};
use railcast_hw::frame::{Descriptor, Offer, first_lane};
use railcast_hw::node::adapter::host_interface::BURST_FRAMES;
use railcast_hw::node::adapter::tx_control::{TxControl, TxControlIn, TxControlOut};
use railcast_hw::{Beat, Cycle, Width};

#[derive(Clone, Copy)]
struct Mood {
    /// The chances of an idle cycle on `tx_data`, of a stall, of a long burst, and of more data
    /// in the buffer.
    gap: f64,
    stall: f64,
    long: f64,
    fetch: f64,
}

const BUSY: Mood = Mood { gap: 0.0, stall: 0.0, long: 0.0, fetch: 1.0 };
const MOODS: &[(Cycle, Mood)] = &[
    (300, BUSY),
    (400, Mood { gap: 0.3, stall: 0.5, ..BUSY }),
    (200, Mood { long: 0.5, stall: 0.1, ..BUSY }),
    (400, Mood { gap: 0.1, fetch: 0.3, ..BUSY }),
    (200, Mood { stall: 0.8, ..BUSY }),
];

pub struct AroundTxControl<W: Width> {
    dice: Dice,
    moods: Moods<Mood>,
    source: Source<W>,
    sink: Sink,
    burst: Descriptor,
    /// Bytes of it that are in the buffer or were, and those that have been taken.
    fetched: u64,
    taken: u64,
    max_data: u64,
}

impl<W: Width> Stressed for TxControl<W> {
    type Driver = AroundTxControl<W>;

    fn at_reset(episode: &Episode) -> Self {
        Self::with_width(&episode.config, episode.node, episode.rail)
    }
}

impl<W: Width> AroundTxControl<W> {
    fn begin(&mut self, mood: Mood) {
        let dice = &mut self.dice;
        let frames = if dice.chance(mood.long) { 1 + dice.deal("frames", BURST_FRAMES) } else { 0 };
        let length = match dice.length::<W>(self.max_data, mood.long) {
            _ if frames != 0 && dice.deal("ending", 3) == 0 => frames * self.max_data,
            rest => frames.saturating_sub(1) * self.max_data + rest,
        };
        (self.burst, self.fetched, self.taken) = (dice.send::<W>(length), 0, 0);
        let data = dice.bytes(self.burst.data_bytes());
        for part in data.chunks(if W::IS_WIDE { self.max_data as usize } else { data.len() }) {
            self.source.send(&[&vec![0; first_lane::<W>() as usize], part].concat());
        }
    }
}

impl<W: Width> Driver<TxControl<W>> for AroundTxControl<W> {
    fn new(episode: &Episode) -> Self {
        let mut dice = Dice::new(episode.seed);
        Self {
            moods: Moods::new(MOODS, episode, &mut dice),
            source: Source::with_width(dice.bits(64)).stutter(0.0),
            sink: Sink::new(dice.bits(64)),
            burst: Descriptor::default(),
            fetched: 0,
            taken: 0,
            max_data: episode.config.max_data().into(),
            dice,
        }
    }

    fn drive(&mut self, out: TxControlOut<W>) -> TxControlIn<'_, W> {
        let mood = self.moods.next();
        (self.source.gap_chance, self.sink.stall_chance) = (mood.gap, mood.stall);
        if self.source.is_done() && self.dice.chance(mood.gap) {
            (self.burst, self.fetched) = (self.dice.junk(), self.taken);
        } else if self.source.is_done() {
            self.begin(mood);
        }
        let (valid, all) = (!self.source.is_done(), self.burst.data_bytes());
        let frame_end = all.min((self.taken / self.max_data + 1) * self.max_data);
        if valid && self.dice.chance(mood.fetch) {
            let step = self.fetched + self.dice.magnitude(self.max_data);
            self.fetched =
                self.dice.pick(&[all, frame_end, frame_end - 1, step]).clamp(self.fetched, all);
        }
        let buffered = if valid { self.fetched - self.taken } else { self.dice.bits(16) } as u32;
        let needs = if W::IS_WIDE { frame_end } else { all.min(self.taken + 8) };
        let lead = if self.source.in_frame { 0 } else { first_lane::<W>() };
        let tx_data =
            if self.fetched >= needs { self.source.drive(out.tx_data_ready) } else { Beat::NONE };
        if out.tx_data_ready && tx_data.valid() {
            self.taken += u64::from(tx_data.size() - lead);
        }
        let tx_frame_ready = self.sink.ready();
        self.sink.take(out.tx_frame);
        TxControlIn {
            burst: Offer { valid, fields: &self.burst },
            buffered,
            tx_data,
            tx_frame_ready,
        }
    }
}
