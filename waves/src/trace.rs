//! A waveform in memory.

use crate::{Sink, Variable, text};
use railcast_hw::Cycle;
use std::io;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Changes {
    cycles: Vec<Cycle>,
    words: Vec<u64>,
}

/// A waveform that tests can query, compare and print.
///
/// Its methods take a variable's full name, or any ending of it after a dot that fits just one.
/// They panic on a name that fits none or several, since that is a fault of the test.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    variables: Vec<Variable>,
    changes: Vec<Changes>,
    cycles: Option<Range<Cycle>>,
}

impl Trace {
    /// What it records.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The cycles that it covers.
    pub fn cycles(&self) -> Range<Cycle> {
        self.cycles.clone().unwrap_or(0..0)
    }

    /// The low 64 bits of a variable in each cycle.
    pub fn values(&self, name: &str) -> impl Iterator<Item = u64> + use<'_> {
        let variable = self.find(name);
        self.cycles().map(move |cycle| self.at(variable, cycle)[0])
    }

    /// The cycles in which a variable is not zero.
    pub fn when(&self, name: &str) -> Vec<Cycle> {
        self.cycles()
            .zip(self.values(name))
            .filter(|&(_, value)| value != 0)
            .map(|(cycle, _)| cycle)
            .collect()
    }

    /// A text waveform of `cycles`. `columns` holds names apart by spaces, each perhaps after a
    /// `title=`. A value that does not matter, because its `valid` is low, shows as `-`.
    pub fn text(&self, columns: &str, cycles: Range<Cycle>) -> String {
        let (titles, variables): (Vec<_>, Vec<_>) = columns
            .split_whitespace()
            .map(|column| column.split_once('=').unwrap_or((column, column)))
            .map(|(title, name)| (title.to_owned(), self.find(name)))
            .unzip();
        let guards: Vec<_> = variables.iter().map(|&variable| self.guard(variable)).collect();
        let cell = |cycle, (&variable, guard): (&usize, &Option<usize>)| match guard {
            Some(guard) if self.at(*guard, cycle)[0] == 0 => "-".to_owned(),
            _ => text::show(&self.variables[variable].signal, self.at(variable, cycle)),
        };
        let cycles = cycles.start.max(self.cycles().start)..cycles.end.min(self.cycles().end);
        let row = |cycle| {
            (cycle, variables.iter().zip(&guards).map(|column| cell(cycle, column)).collect())
        };
        text::table(&titles, cycles.map(row))
    }

    /// Feeds the whole waveform to another sink.
    pub fn replay(&self, sink: &mut dyn Sink) -> io::Result<()> {
        let mut order: Vec<_> = self
            .changes
            .iter()
            .enumerate()
            .flat_map(|(variable, changes)| {
                changes.cycles.iter().map(move |&cycle| (cycle, variable))
            })
            .collect();
        order.sort_unstable();
        sink.begin(&self.variables)?;
        for changes in order.chunk_by(|a, b| a.0 == b.0) {
            sink.advance(changes[0].0)?;
            changes
                .iter()
                .for_each(|&(cycle, variable)| sink.change(variable, self.at(variable, cycle)));
        }
        sink.finish(self.cycles().end)
    }

    fn find(&self, name: &str) -> usize {
        let ending = format!(".{name}");
        let fits = |variable: &Variable| format!(".{}", variable.name()).ends_with(&ending);
        let found: Vec<_> =
            (0..self.variables.len()).filter(|&index| fits(&self.variables[index])).collect();
        assert!(found.len() == 1, "{} variables of the trace are named `{name}`", found.len());
        found[0]
    }

    fn guard(&self, variable: usize) -> Option<usize> {
        let Variable { scope, signal } = &self.variables[variable];
        self.variables
            .iter()
            .position(|other| Some(other.signal.word) == signal.guard && other.scope == *scope)
    }

    fn at(&self, variable: usize, cycle: Cycle) -> &[u64] {
        let (changes, words) =
            (&self.changes[variable], self.variables[variable].signal.words().len());
        &changes.words[(changes.cycles.partition_point(|&at| at <= cycle) - 1) * words..][..words]
    }
}

impl Sink for Trace {
    fn begin(&mut self, variables: &[Variable]) -> io::Result<()> {
        *self = Self {
            variables: variables.to_vec(),
            changes: vec![Changes::default(); variables.len()],
            cycles: None,
        };
        Ok(())
    }

    fn advance(&mut self, cycle: Cycle) -> io::Result<()> {
        self.cycles.get_or_insert(cycle..cycle).end = cycle + 1;
        Ok(())
    }

    fn change(&mut self, variable: usize, value: &[u64]) {
        let cycle = self.cycles().end - 1;
        self.changes[variable].cycles.push(cycle);
        self.changes[variable].words.extend_from_slice(value);
    }

    fn finish(&mut self, end: Cycle) -> io::Result<()> {
        if let Some(cycles) = &mut self.cycles {
            cycles.end = end;
        }
        Ok(())
    }
}
