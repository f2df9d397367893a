//! The crossbar's ports, and the registers that waves show.

use super::Crossbar;
use crate::link::{LineIn, LineOut, LineTime};
use crate::signal::{Declarations, Signals};
use crate::{Module, NodeId, Width, signals};

signals! {
    /// The inputs of a [`Crossbar`].
    pub struct CrossbarIn<'a, W> {
        /// For each port:
        fields: &'a [LineIn<W>],
    }

    struct PortRegisters {
        /// Beats in the input's buffer.
        line_rx_held: u32,
        /// The output that the input is connected to.
        target: Option<NodeId>,
        /// Inputs that ask for the output.
        requests: u16,
        /// The input that the output is granted to.
        grant: Option<NodeId>,
        /// Credits that the output holds.
        line_tx_room: u32,
    }
}

/// The outputs of a [`Crossbar`]: a line for each port.
#[derive(Clone, Copy, Debug)]
pub struct CrossbarOut<'a, W: Width = u64>(Driver<'a, W>);

#[derive(Clone, Copy, Debug)]
enum Driver<'a, W: Width> {
    Stock(&'a Crossbar<W>),
    Registers(&'a [LineOut<W>]),
}

impl<'a, W: Width> CrossbarOut<'a, W> {
    /// The outputs of a crossbar of your own.
    pub fn new(lines: &'a [LineOut<W>]) -> Self {
        Self(Driver::Registers(lines))
    }

    pub(super) fn of(crossbar: &'a Crossbar<W>) -> Self {
        Self(Driver::Stock(crossbar))
    }

    /// What each port drives.
    pub fn lines(&self) -> impl Iterator<Item = LineOut<W>> + use<'a, W> {
        let driver = self.0;
        (0..).map_while(move |port| match driver {
            Driver::Stock(crossbar) => (port < crossbar.inputs.len()).then(|| crossbar.line(port)),
            Driver::Registers(lines) => lines.get(port).copied(),
        })
    }
}

impl<W: Width> Signals for CrossbarOut<'_, W> {
    fn declare(&self, list: &mut Declarations) {
        self.lines().collect::<Vec<_>>().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.lines().for_each(|line| line.sample(words));
    }
}

pub(super) struct Registers<'a, W: Width>(pub &'a Crossbar<W>);

impl<W: Width> Registers<'_, W> {
    /// A connection ends, and a credit is spent, with the edge that puts a beat on the line.
    fn ports(&self) -> impl Iterator<Item = PortRegisters> {
        let crossbar = self.0;
        (0..crossbar.inputs.len()).map(|port| {
            let (input, output) =
                (crossbar.inputs[port].outputs(), crossbar.outputs[port].outputs());
            let beat = crossbar.source(port).beat;
            PortRegisters {
                line_rx_held: input.held,
                target: input.route.port().filter(|_| input.free == LineTime::NEVER),
                requests: crossbar.allocator.requests(port) as u16,
                grant: output.source.filter(|_| !beat.last()),
                line_tx_room: output.room.wrapping_sub(beat.valid().into()),
            }
        })
    }
}

impl<W: Width> Signals for Registers<'_, W> {
    fn declare(&self, list: &mut Declarations) {
        self.ports().collect::<Vec<_>>().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.ports().for_each(|port| port.sample(words));
    }
}
