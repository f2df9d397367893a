//! Streams one dump on a thread of its own, and samples it at its clock's rising edges.

use super::names::plain;
use super::{AFTER, BEFORE, Error, Source};
use crate::dump::SIGNATURE;
use railcast_hw::Cycle;
use std::collections::VecDeque;
use std::fs::File;
use std::io::BufReader;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use wellen::stream::{Filter, StreamError, StreamingWaveform};
use wellen::{LoadOptions, SignalRef, SignalValueRef};

/// The name of the threads that read dumps. `wellen` panics on some damaged files. That ends
/// only such a thread and comes back as an [`Error`], so a panic hook may keep quiet about it.
pub const READER_THREAD: &str = "dump reader";

const CLOCKS: [&str; 6] = ["clk", "clock", "clk_i", "i_clk", "aclk", "sys_clk"];
const RESETS: [&str; 4] = ["rst", "reset", "rst_i", "i_rst"];
const LOW_RESETS: [&str; 7] = ["rst_n", "rstn", "reset_n", "resetn", "rst_ni", "aresetn", "nrst"];
const BATCH_BYTES: usize = 1 << 18;

#[derive(Clone, Debug)]
pub(super) struct Var {
    pub name: String,
    /// None for text and real numbers.
    pub width: Option<u32>,
    /// Its bits are ASCII.
    pub as_text: bool,
    pub signal: SignalRef,
}

pub(super) struct Header {
    pub vars: Vec<Var>,
    pub clock: Var,
    /// Known for railcast's own dumps.
    pub first_cycle: Option<Cycle>,
    /// The reset, and the value at which it is released.
    reset: Option<(SignalRef, u8)>,
    offset: u64,
    label: String,
    waveform: StreamingWaveform<BufReader<File>>,
}

enum Entry {
    /// A watched signal, and the length of its value.
    Change(u32, u32),
    /// An edge samples everything before.
    Edge,
}

#[derive(Default)]
struct Batch {
    entries: VecDeque<Entry>,
    values: Vec<u8>,
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> thread::JoinHandle<T> {
    thread::Builder::new()
        .name(READER_THREAD.to_owned())
        .spawn(work)
        .expect("a thread can be started")
}

fn damaged(label: &str) -> Error {
    Error(format!("{label}: not a well-formed VCD or FST file"))
}

impl Header {
    pub fn read(source: &Source) -> Result<Self, Error> {
        let label = source.path.display().to_string();
        let failed = |cause: &dyn std::fmt::Display| Error(format!("{label}: {cause}"));
        let file = BufReader::with_capacity(
            1 << 16,
            File::open(&source.path).map_err(|error| failed(&error))?,
        );
        let reading = spawn(|| wellen::stream::read(file, &LoadOptions::default()));
        let waveform =
            reading.join().map_err(|_| damaged(&label))?.map_err(|error| failed(&error))?;
        let hierarchy = waveform.hierarchy();
        let vars: Vec<_> = hierarchy
            .all_vars()
            .map(|var| &hierarchy[var])
            .map(|var| Var {
                name: plain(&var.full_name(hierarchy)).to_owned(),
                width: var.length(hierarchy),
                as_text: false,
                signal: var.signal_ref(),
            })
            .collect();

        let leaf = |var: &Var| var.name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_clock = |var: &&Var| match &source.clock {
            Some(name) => format!(".{}", var.name).ends_with(&format!(".{}", plain(name))),
            None => CLOCKS.contains(&leaf(var).as_str()),
        };
        let clock =
            vars.iter().filter(is_clock).min_by_key(|var| var.name.matches('.').count()).cloned();
        let wanted = source.clock.as_deref().unwrap_or("clk");
        let clock = clock.ok_or_else(|| {
            failed(&format!("no clock named `{wanted}`; name it with --clock-a or --clock-b"))
        })?;
        let scope = |var: &Var| var.name.rsplit_once('.').map(|(scope, _)| scope.to_owned());
        let reset = vars
            .iter()
            .filter(|var| source.offset.is_none() && scope(var) == scope(&clock))
            .find_map(|var| {
                let is = |names: &[&str]| names.contains(&leaf(var).as_str());
                (is(&RESETS) || is(&LOW_RESETS))
                    .then(|| (var.signal, b'0' + u8::from(is(&LOW_RESETS))))
            });
        let version =
            Some(hierarchy.version().trim()).filter(|version| version.starts_with(SIGNATURE));
        let first_cycle = version.and_then(|version| version.rsplit(' ').next()?.parse().ok());
        Ok(Self {
            vars,
            clock,
            first_cycle,
            reset,
            offset: source.offset.unwrap_or(0),
            label,
            waveform,
        })
    }

    /// Starts to stream `vars`. The sampler's first step is cycle `start`.
    pub fn sample(self, vars: Vec<Var>, start: Cycle) -> Sampler {
        let (sender, batches) = sync_channel(4);
        let unknown = |var: &Var| {
            VecDeque::from([(
                0,
                vec![b'x'; var.width.filter(|_| !var.as_text).unwrap_or(1) as usize],
            )])
        };
        let (history, label) = (vars.iter().map(unknown).collect(), self.label.clone());
        let is_bits = vars.iter().map(|var| var.width.is_some() && !var.as_text).collect();
        let thread = Some(spawn(move || self.stream(&vars, start, &sender)));
        Sampler { batches, batch: Batch::default(), read: 0, history, is_bits, label, thread }
    }

    fn stream(
        mut self,
        vars: &[Var],
        start: Cycle,
        sender: &SyncSender<Batch>,
    ) -> Result<(), Error> {
        let mut signals: Vec<_> = vars
            .iter()
            .map(|var| var.signal)
            .chain([self.clock.signal])
            .chain(self.reset.map(|reset| reset.0))
            .collect();
        signals.sort_unstable();
        signals.dedup();
        let mut slots = std::collections::HashMap::<_, Vec<_>>::new();
        vars.iter()
            .enumerate()
            .for_each(|(slot, var)| slots.entry(var.signal).or_default().push(slot));

        let mut skip = self.offset.saturating_add(start - self.first_cycle.unwrap_or(0));
        let (mut batch, mut time, mut step_start) = (Batch::default(), None, 0);
        let (mut clock, mut reset, mut reset_before) = (b'x', b'x', b'x');
        let mut started = self.reset.is_none();
        let level = |value: &SignalValueRef| {
            value.to_bit_string().and_then(|bits| bits.bytes().last()).unwrap_or(b'x')
        };
        let result = self.waveform.stream_changes(
            Filter::include_signals(&signals),
            |now, signal, value| {
                if time.replace(now) != Some(now) {
                    if batch.values.len() + batch.entries.len() > BATCH_BYTES {
                        sender.send(std::mem::take(&mut batch)).map_err(drop)?;
                    }
                    (step_start, reset_before) = (batch.entries.len(), reset);
                }
                if self.reset.is_some_and(|(ours, _)| ours == signal) {
                    reset = level(&value);
                }
                if signal == self.clock.signal
                    && [std::mem::replace(&mut clock, level(&value)), clock] == *b"01"
                {
                    started |= self.reset.is_some_and(|(_, released)| reset_before == released);
                    if started && skip == 0 {
                        // What changes at the time of an edge follows it, whatever the file's order.
                        batch.entries.insert(step_start, Entry::Edge);
                    }
                    skip = skip.saturating_sub(started.into());
                }
                for &slot in slots.get(&signal).into_iter().flatten() {
                    let before = batch.values.len();
                    encode(&value, vars[slot].as_text, &mut batch.values);
                    batch.entries.push_back(Entry::Change(
                        slot as u32,
                        (batch.values.len() - before) as u32,
                    ));
                }
                Ok(())
            },
        );
        // Nobody listens once a mismatch is found.
        let _ = sender.send(batch);
        match result {
            Err(StreamError::Wellen(error)) => Err(Error(format!("{}: {error}", self.label))),
            Ok(()) | Err(StreamError::Callback(())) => Ok(()),
        }
    }
}

/// Appends a value as text: a character for each bit, or a name.
fn encode(value: &SignalValueRef, as_text: bool, text: &mut Vec<u8>) {
    match value {
        SignalValueRef::BitVec(bits) => match bits.be_bytes() {
            Some(bytes) if as_text => text.extend(bytes.trim_ascii()),
            Some(bytes) => {
                let top = bits.width() + 8 - 8 * bytes.len() as u32;
                for (index, &byte) in bytes.iter().enumerate() {
                    crate::dump::push_binary(text, byte.into(), if index == 0 { top } else { 8 });
                }
            }
            None => text.extend(bits.bit_string().bytes()),
        },
        SignalValueRef::String(name) => text.extend(name.bytes()),
        SignalValueRef::Real(number) => text.extend(number.to_string().bytes()),
        SignalValueRef::Event => {}
    }
}

/// The values of one dump, cycle by cycle.
pub(super) struct Sampler {
    batches: Receiver<Batch>,
    batch: Batch,
    read: usize,
    /// For each signal, its last few values, each with the cycle from which it holds.
    history: Vec<VecDeque<(Cycle, Vec<u8>)>>,
    is_bits: Vec<bool>,
    label: String,
    thread: Option<thread::JoinHandle<Result<(), Error>>>,
}

impl Sampler {
    /// Moves to `cycle`, and lists the signals that changed. False if the dump has ended.
    pub fn step(&mut self, cycle: Cycle, changed: &mut Vec<usize>) -> Result<bool, Error> {
        loop {
            match self.batch.entries.pop_front() {
                Some(Entry::Edge) => return Ok(true),
                Some(Entry::Change(slot, length)) => {
                    let history = &mut self.history[slot as usize];
                    let reused = match history.back() {
                        Some((since, _)) if *since == cycle => history.pop_back(),
                        _ if history.len() as u64 > BEFORE + AFTER => history.pop_front(),
                        _ => None,
                    };
                    let mut value = reused.unwrap_or_default().1;
                    self.batch.values[self.read..][..length as usize].clone_into(&mut value);
                    history.push_back((cycle, value));
                    self.read += length as usize;
                    changed.push(slot as usize);
                }
                None => match self.batches.recv() {
                    Ok(batch) => (self.batch, self.read) = (batch, 0),
                    Err(_) => {
                        let ended = self.thread.take().map_or(Ok(Ok(())), |thread| thread.join());
                        return ended.map_err(|_| damaged(&self.label))?.map(|()| false);
                    }
                },
            }
        }
    }

    /// A signal's present value.
    pub fn value(&self, slot: usize) -> &[u8] {
        self.history[slot].back().map_or(&[], |(_, value)| value)
    }

    /// A signal's value in a recent cycle: in hex, with `x` or `z` for a digit that has one.
    pub fn show(&self, slot: usize, cycle: Cycle) -> String {
        let value = self.history[slot]
            .iter()
            .rfind(|(since, _)| *since <= cycle)
            .map_or(&[][..], |(_, value)| value);
        if !self.is_bits[slot] {
            return String::from_utf8_lossy(value).into_owned();
        }
        let digit = |bits: &[u8]| match bits.iter().find(|bit| !b"01".contains(bit)) {
            Some(&unknown) => char::from(unknown),
            None => char::from_digit(
                bits.iter().fold(0, |sum, bit| 2 * sum + u32::from(bit - b'0')),
                16,
            )
            .unwrap_or('?'),
        };
        value.rchunks(4).rev().map(digit).collect()
    }
}
