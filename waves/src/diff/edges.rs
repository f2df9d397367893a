//! Finds the clock's rising edges among a dump's changes, and sends both on in batches.

use super::header::{Body, Header, invalid};
use super::names::Var;
use super::value::{Kind, Raw};
use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::SyncSender;

const BATCH_BYTES: usize = 1 << 18;

pub(super) enum Entry {
    /// A watched variable, and the length of its value.
    Change { slot: u32, length: u32 },
    /// An edge samples everything before it.
    Edge { time: u64, in_reset: bool },
    /// `$dumpon` or `$dumpoff`.
    Dumping { time: u64, on: bool },
    /// The dump reached a limit on its size.
    Capped,
    /// The file ends in the middle of a line.
    CutShort,
}

#[derive(Default)]
pub(super) struct Batch {
    pub entries: VecDeque<Entry>,
    pub values: Vec<u8>,
}

/// Takes the changes of a file in its order.
pub(super) struct Edges {
    /// The changes that come now restate values, as in `$dumpvars`, and trigger no event.
    pub is_checkpoint: bool,
    sender: SyncSender<Batch>,
    batch: Batch,
    /// For each signal, the slots that watch it.
    slots: Vec<Vec<(u32, Kind)>>,
    is_own: bool,
    time: Option<u64>,
    /// The first entry of the present time.
    step_start: usize,
    /// Dumping began or resumed at this time, so a change from `x` is a first value, not an edge.
    is_first_step: bool,
    is_off: bool,
    clock: usize,
    clock_level: u8,
    /// The reset's signal, and the level at which it is released.
    reset: Option<(usize, u8)>,
    in_reset: bool,
    was_in_reset: bool,
}

fn level(value: Raw) -> u8 {
    match value {
        Raw::Bits([.., b'0' | b'l' | b'L']) => b'0',
        Raw::Bits([.., b'1' | b'h' | b'H']) => b'1',
        _ => b'x',
    }
}

impl Edges {
    /// Watches `vars`, each in the slot of its index.
    pub fn new(header: &Header, vars: &[&Var], sender: SyncSender<Batch>) -> Self {
        let mut slots = vec![Vec::new(); vars.iter().map(|var| var.signal + 1).max().unwrap_or(0)];
        vars.iter().zip(0..).for_each(|(var, slot)| slots[var.signal].push((slot, var.kind)));
        let reset = header.reset.as_ref().map(|(var, released)| (var.signal, *released));
        Self {
            is_checkpoint: false,
            sender,
            batch: Batch::default(),
            slots,
            is_own: header.first_cycle.is_some(),
            time: None,
            step_start: 0,
            is_first_step: true,
            is_off: false,
            clock: header.clock.signal,
            clock_level: b'x',
            reset,
            in_reset: reset.is_some(),
            was_in_reset: reset.is_some(),
        }
    }

    /// Reads all of `body`, or as much as is listened to.
    pub fn run(mut self, body: Body) -> io::Result<()> {
        let result = body(&mut self);
        self.send().and(result)
    }

    fn send(&mut self) -> io::Result<()> {
        self.sender
            .send(std::mem::take(&mut self.batch))
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// The signals whose changes it needs.
    pub fn signals(&self) -> impl Iterator<Item = usize> {
        let watched = (0..self.slots.len()).filter(|&signal| !self.slots[signal].is_empty());
        watched.chain([self.clock]).chain(self.reset.map(|(signal, _)| signal))
    }

    pub fn time(&mut self, now: u64) -> io::Result<()> {
        match self.time.replace(now) {
            Some(before) if now < before => {
                Err(invalid(format!("the time goes back from {before} to {now}")))
            }
            Some(before) if now > before => {
                if self.batch.values.len() + size_of::<Entry>() * self.batch.entries.len()
                    > BATCH_BYTES
                {
                    self.send()?;
                }
                self.step_start = self.batch.entries.len();
                (self.is_first_step, self.was_in_reset) = (false, self.in_reset);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn change(&mut self, signal: usize, value: Raw) -> io::Result<()> {
        // What comes before the first time is at time 0.
        let time = *self.time.get_or_insert(0);
        if let Some((_, released)) = self.reset.filter(|reset| reset.0 == signal) {
            self.in_reset = level(value) != released;
        }
        if signal == self.clock && self.rises(level(value)) {
            // What changes at the time of an edge follows it, whatever the file's order.
            self.batch
                .entries
                .insert(self.step_start, Entry::Edge { time, in_reset: self.was_in_reset });
        }
        for &(slot, kind) in self.slots.get(signal).into_iter().flatten() {
            if kind == Kind::Event && (self.is_checkpoint || level(value) != b'1') {
                continue;
            }
            let start = self.batch.values.len();
            if kind.encode(value, &mut self.batch.values).is_none() {
                return Err(invalid(format!("the value at #{time} does not fit {kind}")));
            }
            let length = (self.batch.values.len() - start) as u32;
            self.batch.entries.push_back(Entry::Change { slot, length });
        }
        Ok(())
    }

    /// Whether the clock's change to `level` is a `posedge`: one from 0, or one to 1.
    fn rises(&mut self, level: u8) -> bool {
        match (std::mem::replace(&mut self.clock_level, level), level) {
            (b'0', b'1') => true,
            // Here `x` says only that nothing was recorded.
            (b'0', b'x') | (b'x', b'1') => !(self.is_own || self.is_first_step || self.is_off),
            _ => false,
        }
    }

    pub fn dumping(&mut self, on: bool) {
        if self.is_own && !on {
            self.capped();
        } else if self.is_off == on {
            self.batch.entries.push_back(Entry::Dumping { time: self.time.unwrap_or(0), on });
            self.is_off = !on;
            self.is_first_step |= on;
        }
    }

    pub fn capped(&mut self) {
        self.batch.entries.push_back(Entry::Capped);
    }

    pub fn cut_short(&mut self) {
        self.batch.entries.push_back(Entry::CutShort);
    }
}
