//! The crossbar under the module contract: its ports, and one edge at a time.

use super::{Crossbar, node_of};
use crate::link::{LineIn, LineOut, Pins};
use crate::signal::{Declarations, Signals};
use crate::{Cycle, Module, NOW, NodeId, signals};

signals! {
    /// The inputs of a [`Crossbar`].
    pub struct CrossbarIn<'a> {
        /// For each port:
        fields: &'a [LineIn],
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
pub struct CrossbarOut<'a>(&'a [Pins]);

impl CrossbarOut<'_> {
    /// What each port drives.
    pub fn lines(&self) -> impl Iterator<Item = LineOut> {
        self.0.iter().map(|pins| pins.driven)
    }
}

impl Signals for CrossbarOut<'_> {
    fn declare(&self, list: &mut Declarations) {
        self.lines().collect::<Vec<_>>().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.lines().for_each(|line| line.sample(words));
    }
}

struct Registers<'a>(&'a Crossbar);

impl Registers<'_> {
    fn ports(&self) -> impl Iterator<Item = PortRegisters> {
        self.0.ports.iter().enumerate().map(|(index, port)| PortRegisters {
            line_rx_held: port.held,
            target: port.target.and_then(node_of),
            requests: self.0.matcher.waiting(index) as u16,
            grant: port.source.map(NodeId),
            line_tx_room: port.room,
        })
    }
}

impl Signals for Registers<'_> {
    fn declare(&self, list: &mut Declarations) {
        self.ports().collect::<Vec<_>>().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.ports().for_each(|port| port.sample(words));
    }
}

impl Module for Crossbar {
    type In<'a> = CrossbarIn<'a>;
    type Out<'a> = CrossbarOut<'a>;

    fn outputs(&self) -> CrossbarOut<'_> {
        CrossbarOut(&self.pins)
    }

    fn clock(&mut self, now: Cycle, inputs: CrossbarIn) {
        let (mut pins, mut arriving) =
            (std::mem::take(&mut self.pins), std::mem::take(&mut self.arriving));
        arriving.clear();
        for ((pins, &sampled), port) in pins.iter_mut().zip(inputs.fields).zip(0..) {
            *pins = Pins::new(sampled);
            arriving.extend((sampled != LineIn::default()).then_some(port));
        }
        self.run(now..now + 1, &mut pins, &arriving, |_| ());
        (self.pins, self.arriving) = (pins, arriving);
    }

    fn wake_at(&self) -> Option<Cycle> {
        if self.outputs().lines().any(|line| line != LineOut::default()) {
            NOW
        } else {
            self.work_at()
        }
    }

    fn registers(&self) -> impl Signals {
        Registers(self)
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        vec![
            ("PORTS", self.ports.len() as u64),
            ("RAIL", self.rail.0.into()),
            ("LATENCY", self.config.latency),
            ("DEPTH", self.config.buffer.into()),
            ("CREDITS", self.credits.into()),
            ("MAX_BEATS", self.max_beats.into()),
            ("STRETCH", self.stretch.into()),
        ]
    }
}
