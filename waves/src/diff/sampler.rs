//! The values of one dump, cycle by cycle.

use super::edges::{Batch, Edges, Entry};
use super::header::{Body, Header, Reading};
use super::names::Var;
use super::value::Kind;
use super::{AFTER, BEFORE, Error};
use railcast_hw::Cycle;
use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, sync_channel};

/// Why a dump has no further cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Finished,
    CutShort,
    Capped,
    /// Dumping was turned off, and perhaps on again. Nothing tells how many cycles went by.
    Gap {
        off: u64,
        on: Option<u64>,
    },
}

pub(super) struct Sampler<'a> {
    header: &'a Header,
    reading: Option<Reading<()>>,
    batches: Receiver<Batch>,
    batch: Batch,
    /// Bytes taken from the batch's values.
    read: usize,
    /// For each slot, its last few values, each with the cycle from which it holds.
    history: Vec<VecDeque<(Cycle, Vec<u8>)>>,
    is_event: Vec<bool>,
    /// The events since the last edge.
    triggered: Vec<usize>,
    /// Rising edges so far, and those of them since the reset.
    edges: u64,
    running_edges: u64,
    /// Why it ends, if it ends before the next edge.
    end: End,
    /// The time of the last edge.
    pub time: u64,
}

impl<'a> Sampler<'a> {
    /// Starts to stream `vars` on a thread of its own. Each has the slot of its index.
    pub fn new(header: &'a Header, body: Body, vars: &[&Var]) -> Self {
        let (sender, batches) = sync_channel(4);
        let edges = Edges::new(header, vars, sender);
        Self {
            header,
            reading: Some(Reading::start(move || edges.run(body))),
            batches,
            batch: Batch::default(),
            read: 0,
            history: vars.iter().map(|var| VecDeque::from([(0, var.kind.initial())])).collect(),
            is_event: vars.iter().map(|var| var.kind == Kind::Event).collect(),
            triggered: Vec::new(),
            edges: 0,
            running_edges: 0,
            end: End::Finished,
            time: 0,
        }
    }

    /// Moves on to `cycle`, and adds the slots that changed to `changed`.
    pub fn step(&mut self, cycle: Cycle, changed: &mut Vec<usize>) -> Result<Option<End>, Error> {
        let Header { offset, first_cycle, .. } = *self.header;
        loop {
            for slot in std::mem::take(&mut self.triggered) {
                *self.change(slot, cycle) = Kind::Event.initial();
                changed.push(slot);
            }
            if !self.next_edge(cycle, changed)? {
                return Ok(Some(self.end));
            }
            let since_cycle_0 =
                self.running_edges.checked_sub(offset.unwrap_or(0).saturating_add(1));
            // A gap does no harm if the reset or the user says where the cycles start after it.
            if since_cycle_0.is_none_or(|count| count == 0 && offset.is_some()) {
                self.end = End::Finished;
            }
            if let End::Gap { on: Some(_), .. } = self.end {
                return Ok(Some(self.end));
            } else if since_cycle_0.is_some_and(|count| count >= cycle - first_cycle.unwrap_or(0)) {
                return Ok(None);
            }
            // Those of the first cycle are all compared, and a long reset must not fill memory.
            changed.clear();
        }
    }

    /// Takes the changes up to the next edge. False if there is none.
    fn next_edge(&mut self, cycle: Cycle, changed: &mut Vec<usize>) -> Result<bool, Error> {
        loop {
            match self.batch.entries.pop_front() {
                Some(Entry::Change { slot, length }) => {
                    if self.take(slot as usize, length as usize, cycle) {
                        changed.push(slot as usize);
                    }
                }
                Some(Entry::Edge { time, in_reset }) => {
                    (self.time, self.edges) = (time, self.edges + 1);
                    self.running_edges += u64::from(!in_reset || self.running_edges > 0);
                    return Ok(true);
                }
                Some(Entry::Dumping { time, on }) => {
                    self.end = match self.end {
                        End::Gap { off, on: resumed } => {
                            End::Gap { off, on: resumed.or(on.then_some(time)) }
                        }
                        _ => End::Gap { off: time, on: None },
                    };
                }
                Some(Entry::Capped) => self.end = End::Capped,
                Some(Entry::CutShort) => self.end = End::CutShort,
                None => match self.batches.recv() {
                    Ok(batch) => (self.batch, self.read) = (batch, 0),
                    Err(_) => {
                        self.reading
                            .take()
                            .map(|reading| reading.finish(&self.header.label))
                            .transpose()?;
                        return Ok(false);
                    }
                },
            }
        }
    }

    /// Takes the batch's next value. False if the slot has changed in this cycle before.
    fn take(&mut self, slot: usize, length: usize, cycle: Cycle) -> bool {
        let is_first = self.history[slot].back().is_some_and(|(since, _)| *since != cycle);
        if self.is_event[slot] {
            let count: u64 = String::from_utf8_lossy(self.value(slot)).parse().unwrap_or(0);
            *self.change(slot, cycle) = (count + 1).to_string().into_bytes();
            self.triggered.extend((count == 0).then_some(slot));
        } else {
            let values = std::mem::take(&mut self.batch.values);
            values[self.read..][..length].clone_into(self.change(slot, cycle));
            (self.batch.values, self.read) = (values, self.read + length);
        }
        is_first
    }

    /// The place for a slot's value from `cycle` on.
    fn change(&mut self, slot: usize, cycle: Cycle) -> &mut Vec<u8> {
        let history = &mut self.history[slot];
        if history.back().is_none_or(|(since, _)| *since != cycle) {
            let oldest =
                if history.len() as u64 > BEFORE + AFTER { history.pop_front() } else { None };
            history.push_back((cycle, oldest.unwrap_or_default().1));
        }
        let last = history.len() - 1;
        &mut history[last].1
    }

    /// A slot's present value.
    pub fn value(&self, slot: usize) -> &[u8] {
        self.history[slot].back().map_or(&[], |(_, value)| value)
    }

    /// A slot's value in a recent cycle.
    pub fn value_in(&self, slot: usize, cycle: Cycle) -> &[u8] {
        self.history[slot]
            .iter()
            .rfind(|(since, _)| *since <= cycle)
            .map_or(&[], |(_, value)| value)
    }

    /// Says why the dump lacks `cycle`, and what helps.
    pub fn explain(&self, end: End, cycle: Cycle) -> String {
        let Header { label, letter, clock: Var { name: clock, .. }, reset, offset, .. } =
            self.header;
        let (edges, time) = (self.edges, |ticks| self.header.time(ticks));
        let cause = match (end, reset) {
            (End::Capped, _) => {
                let limit =
                    if self.header.first_cycle.is_some() { "--max-waves" } else { "$dumplimit" };
                format!(
                    "it stopped at its size cap before cycle {cycle}; raise {limit}, or record less"
                )
            }
            (End::CutShort, _) => {
                format!("it is cut short in the middle of a line, before cycle {cycle}")
            }
            (End::Gap { off, on }, _) => format!(
                "it has a gap in cycle {cycle}: $dumpoff from {} to {}; record it without one{}",
                time(off),
                on.map_or("its end".to_owned(), time),
                if cycle == 0 {
                    format!(", or start after it with --offset-{letter}")
                } else {
                    String::new()
                },
            ),
            _ if edges == 0 => format!("`{clock}` never rises; {}", self.header.clock_advice()),
            (_, Some((reset, _))) if self.running_edges == 0 => format!(
                "`{clock}` never rises outside the reset `{}`; if that is no reset, give --offset-{letter} 0",
                reset.name
            ),
            _ if offset.is_some_and(|offset| offset >= edges) => {
                format!("`{clock}` rises only {edges} times; lower --offset-{letter}")
            }
            _ => format!(
                "it ends before cycle {cycle}, where the other dump starts; record both with the same --from"
            ),
        };
        format!("{label}: {cause}")
    }
}
