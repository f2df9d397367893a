//! Stress for host interface control.

use super::dice::{Dice, Moods};
use super::{Driver, Episode, Source, Stressed};
use railcast_hw::frame::{Descriptor, MORE, Offer, first_lane};
use railcast_hw::node::adapter::host_interface::{
    BURST_FRAMES, COMMAND_SLOTS, Command, HostInterface, ReaderIn, ReaderOut, WriterIn, WriterOut,
};
use railcast_hw::{Cycle, NodeId, Width};

/// The chances of some things in a cycle.
#[derive(Clone, Copy)]
struct Mood {
    /// That the CPU posts or a frame comes, and that this is long.
    work: f64,
    long: f64,
    /// That the system controller grants, and that memory answers.
    grant: f64,
    answer: f64,
    /// That `tx_data` or a completion is taken.
    take: f64,
}

const BUSY: Mood = Mood { work: 1.0, long: 0.0, grant: 1.0, answer: 1.0, take: 1.0 };
const MOODS: &[(Cycle, Mood)] = &[
    (700, BUSY),
    (700, Mood { take: 0.0, ..BUSY }),
    (700, Mood { work: 0.05, take: 0.8, answer: 0.3, ..BUSY }),
    (200, Mood { grant: 0.02, ..BUSY }),
    (300, Mood { take: 0.5, grant: 0.5, answer: 0.5, ..BUSY }),
    (200, Mood { answer: 0.01, ..BUSY }),
    (700, Mood { work: 0.03, ..BUSY }),
    (100, Mood { long: 0.5, work: 0.5, ..BUSY }),
    (300, Mood { long: 0.2, take: 0.02, ..BUSY }),
    (1700, Mood { long: 0.05, work: 0.05, ..BUSY }),
];

/// The system controller and the memory, as one port sees them.
#[derive(Default)]
struct Port {
    /// It asked in the last cycle, and had no grant.
    has_asked: bool,
    in_flight: u32,
}

impl Port {
    /// This cycle's grant and answer.
    fn serve(&mut self, asks: bool, mood: Mood, dice: &mut Dice) -> (bool, bool) {
        let grant = self.has_asked && asks && dice.chance(mood.grant);
        let done = self.in_flight != 0 && dice.chance(mood.answer);
        self.has_asked = asks && !grant;
        self.in_flight = self.in_flight + u32::from(grant) - u32::from(done);
        (grant, done)
    }
}

pub struct AroundHostInterface<W: Width> {
    dice: Dice,
    moods: Moods<Mood>,
    /// Cycles until the reset.
    left: Cycle,
    max_data: u64,
    /// A long episode opens with a command of many bursts.
    opening: Option<Command>,
    /// Whether that is urgent, until it retires. Meanwhile it is served at once, and few others are posted.
    hurried: Option<bool>,
    command: Command,
    /// Normal and urgent commands that have not retired.
    posted: [usize; 2],
    ports: [Port; 2],
    word: W::Word,
    source: Source<W>,
    header: Descriptor,
    /// The last frame of each sender. They are more than can have an open range.
    senders: Vec<Descriptor>,
}

impl<W: Width> Stressed for HostInterface<W> {
    type Driver = AroundHostInterface<W>;

    fn at_reset(episode: &Episode) -> Self {
        Self::with_width(&episode.config)
    }
}

impl<W: Width> AroundHostInterface<W> {
    fn next_send(&mut self, mood: Mood) -> Descriptor {
        let (dice, burst) = (&mut self.dice, BURST_FRAMES * self.max_data);
        let rest = dice.length::<W>(self.max_data, mood.long);
        let length = match dice.deal("send", 200) {
            // Only the reset ends such a command.
            0..40 if self.left < 150 => (burst.next_power_of_two() << dice.deal("huge", 32)) + rest,
            0 => burst + dice.pick(&[0, 1, rest]),
            1 => dice.pick(&[1, 1, 2]) * burst + rest,
            2 | 3 => (1 + dice.below(BURST_FRAMES - 1)) * self.max_data + dice.pick(&[0, rest]),
            _ => rest,
        };
        let mut send = dice.send::<W>(length);
        send.tag &= if dice.chance(0.8) { !MORE } else { u8::MAX };
        send
    }

    /// Starts a frame, which mostly continues the last one of its sender.
    fn receive(&mut self, mood: Mood) {
        let (dice, senders) = (&mut self.dice, self.senders.len() as u64);
        let among = dice.pick(&[2, senders, senders]);
        let last = &mut self.senders[dice.below(among) as usize];
        let length = dice.length::<W>(self.max_data, mood.long);
        let other = Descriptor { peer: last.peer, ..dice.send::<W>(length) };
        let mut frame = Descriptor { offset: last.range().end, length, ..*last };
        match dice.deal("frame", 12) {
            _ if last.command == 0 || last.tag & MORE == 0 || other.is_control() => frame = other,
            0 => frame.offset ^= 1 << dice.deal("offset", 48),
            1 => frame.tag ^= 1 << dice.deal("tag", 8),
            2 => frame.command ^= 3,
            _ => {}
        }
        if !frame.is_control() {
            frame.offset = frame.offset.min((1 << 48) - length);
            frame.tag = frame.tag & !MORE | if dice.chance(0.8) { MORE } else { 0 };
            *last = frame;
        }
        self.source.send(&dice.bytes(u64::from(first_lane::<W>()) + frame.data_bytes()));
        self.header = frame;
    }
}

impl<W: Width> Driver<HostInterface<W>> for AroundHostInterface<W> {
    fn new(episode: &Episode) -> Self {
        let mut dice = Dice::new(episode.seed);
        let (first, count) = (dice.bits(14), episode.config.completion_slots as u64);
        // Some differ from the first in a single bit.
        let peer = |index: u64| {
            if index <= 14 { first ^ (1 << index >> 1) } else { (first + 3 * index) % (1 << 14) }
        };
        let sender =
            |index| Descriptor { peer: NodeId(peer(index) as u16), ..Descriptor::default() };
        // The longest episode takes a count of bytes past 16 bits, and the others past 14.
        let is_longest = episode.cycles > 10_000;
        let burst = BURST_FRAMES * u64::from(episode.config.max_data());
        let length = (if is_longest { 1_u64 << 16 } else { 1 << 14 }).next_multiple_of(burst)
            + 1
            + dice.below(256);
        let fields = Descriptor {
            command: 1,
            tag: 0,
            offset: dice.offset::<W>(length, 1 << 48),
            length,
            ..dice.junk()
        };
        let opening = Command { urgent: !is_longest, fields };
        Self {
            moods: Moods::new(MOODS, episode, &mut dice),
            left: episode.cycles,
            max_data: episode.config.max_data().into(),
            opening: episode.is_long().then_some(opening),
            hurried: episode.is_long().then_some(opening.urgent),
            command: Command::default(),
            posted: [0; 2],
            ports: Default::default(),
            word: Default::default(),
            source: Source::with_width(dice.bits(64)).stutter(0.0),
            header: Descriptor::default(),
            senders: (0..count).map(sender).collect(),
            dice,
        }
    }

    fn drive(
        &mut self,
        (reader, writer): (ReaderOut<W>, WriterOut<W>),
    ) -> (ReaderIn<'_, W>, WriterIn<'_, W>) {
        let (mood, opening) = (self.moods.next(), self.opening.take());
        let sending = if self.hurried.is_some() { Mood { work: 0.004, ..BUSY } } else { mood };
        self.hurried.take_if(|urgent| reader.retired && reader.retired_urgent == *urgent);
        self.left = self.left.saturating_sub(1);
        let urgent = opening.map_or(self.dice.chance(0.5), |command| command.urgent);
        let has_slot = self.posted[usize::from(urgent)] < COMMAND_SLOTS;
        let posted = opening.is_some() || has_slot && self.dice.chance(sending.work / 2.0);
        let fields = if posted { self.next_send(sending) } else { self.dice.junk() };
        self.command = opening.unwrap_or(Command { urgent, fields });
        self.posted[usize::from(urgent)] += usize::from(posted);
        let class = &mut self.posted[usize::from(reader.retired_urgent)];
        *class = class.saturating_sub(reader.retired.into());

        if self.source.is_done() && self.dice.chance((4.0 * mood.work).min(1.0)) {
            self.receive(mood);
        }
        self.source.gap_chance = if mood.work < 1.0 { 0.2 } else { 0.0 };
        let (dice, rx_data) = (&mut self.dice, self.source.drive(writer.rx_data_ready));
        let (read_grant, read_done) = self.ports[0].serve(reader.read.valid, sending, dice);
        let (write_grant, write_done) = self.ports[1].serve(writer.write.valid, mood, dice);
        dice.fill(self.word.as_mut());
        let (command, read_data, tx_data_ready) =
            (&self.command, &self.word, dice.chance(sending.take));
        let header = Offer { valid: rx_data.valid(), fields: &self.header };
        let completion_ready = writer.completion.valid && dice.chance(mood.take);
        (
            ReaderIn { posted, command, read_grant, read_done, read_data, tx_data_ready },
            WriterIn { header, rx_data, write_grant, write_done, completion_ready },
        )
    }
}
