//! The network adapter of FIG. 3.
//!
//! ```text
//! host interface ──▶ transmission control ──▶ network interface ──▶ link
//!     control    ◀──    receive control   ◀──      control      ◀──
//! ```

pub mod host_interface;
pub mod net_interface;
mod paths;
pub mod rx_control;
pub mod tx_control;

use super::memory::Word;
use super::observer::{Probe, Site};
use crate::frame::Offer;
use crate::link::{LineIn, LineOut, Pins};
use crate::primitives::Mark;
use crate::{Config, Cycle, Module, NOW, NodeId, Rail, signals};
use host_interface::{
    Command, HostInterface, ReadRequest, Reader, ReaderIn, WriteRequest, Writer, WriterIn,
};
use net_interface::{NetInterface, Receiver, ReceiverIn, Transmitter, TransmitterIn};
use rx_control::{RxControl, RxControlIn, Verdict};
use std::ops::Range;
use tx_control::{TxControl, TxControlIn};

signals! {
    /// The inputs of an [`Adapter`].
    pub struct AdapterIn<'a> {
        /// A command arrives.
        posted: bool,
        /// The command.
        command: &'a Command,
        /// The system controller gives this cycle to the read.
        read_grant: bool,
        /// The oldest read is answered.
        read_done: bool,
        /// The answer.
        read_data: &'a Word,
        /// The system controller gives this cycle to the write.
        write_grant: bool,
        /// The oldest write is in memory.
        write_done: bool,
        /// The CPU takes `completion`.
        completion_ready: bool,
        /// The link.
        fields: LineIn,
    }

    /// The outputs of an [`Adapter`].
    pub struct AdapterOut<'a> {
        /// A read for the system controller.
        read: ReadRequest,
        /// A write for the system controller.
        write: WriteRequest<'a>,
        /// The oldest frame in memory that the CPU has not heard of.
        completion: Offer<'a>,
        /// A command is finished and its slot is free.
        retired: bool,
        /// That command was urgent.
        retired_urgent: bool,
        /// A frame was dropped.
        dropped: bool,
        /// The link.
        fields: LineOut,
    }
}

impl AdapterIn<'_> {
    /// Nothing from the node, and nothing from the link.
    pub const IDLE: AdapterIn<'static> = AdapterIn {
        posted: false,
        command: &Command { urgent: false, fields: *Offer::NONE.fields },
        read_grant: false,
        read_done: false,
        read_data: &Word::ZERO,
        write_grant: false,
        write_done: false,
        completion_ready: false,
        fields: LineIn { line_rx: crate::Beat::IDLE, line_tx_credit: 0 },
    };
}

/// Four modules, wired as a send path and a receive path.
#[derive(Clone, Debug)]
pub struct Adapter {
    host_interface: HostInterface,
    tx_control: TxControl,
    net_interface: NetInterface,
    rx_control: RxControl,
    rail: Rail,
    progress: paths::Progress,
}

/// The wires of the send path.
#[inline(always)]
fn send_wires<'a, 'r>(
    reader: &'r Reader,
    tx_control: &TxControl,
    transmitter: &Transmitter,
    inputs: &AdapterIn<'a>,
) -> (ReaderIn<'a>, TxControlIn<'r>, TransmitterIn) {
    let AdapterIn { posted, command, read_grant, read_done, read_data, fields: line, .. } = *inputs;
    let (host, control) = (reader.outputs(), tx_control.outputs());
    let tx_frame_ready = transmitter.outputs().tx_frame_ready;
    (
        ReaderIn {
            posted,
            command,
            read_grant,
            read_done,
            read_data,
            tx_data_ready: control.tx_data_ready,
        },
        TxControlIn {
            burst: host.burst,
            buffered: host.buffered,
            tx_data: host.tx_data,
            tx_frame_ready,
        },
        TransmitterIn { tx_frame: control.tx_frame, line_tx_credit: line.line_tx_credit },
    )
}

/// The wires of the receive path.
#[inline(always)]
fn receive_wires<'r>(
    receiver: &Receiver,
    rx_control: &'r RxControl,
    writer: &Writer,
    inputs: &AdapterIn,
) -> (ReceiverIn, RxControlIn, WriterIn<'r>) {
    let AdapterIn { write_grant, write_done, completion_ready, fields: line, .. } = *inputs;
    let (net, control) = (receiver.outputs(), rx_control.outputs());
    let rx_data_ready = writer.outputs().rx_data_ready;
    (
        ReceiverIn { line_rx: line.line_rx, rx_frame_credit: control.rx_frame_credit },
        RxControlIn { rx_frame: net.rx_frame, rx_status: net.rx_status, rx_data_ready },
        WriterIn {
            header: control.header,
            rx_data: control.rx_data,
            write_grant,
            write_done,
            completion_ready,
        },
    )
}

impl Adapter {
    /// The adapter of `node` on `rail`, at reset.
    pub fn new(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self {
            host_interface: HostInterface::new(config),
            tx_control: TxControl::new(config, node, rail),
            net_interface: NetInterface::new(config, rail),
            rx_control: RxControl::new(config, node, rail),
            rail,
            progress: paths::Progress::default(),
        }
    }

    /// How full each of its queues has been.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        let HostInterface { reader, writer } = &self.host_interface;
        reader.marks().into_iter().chain([self.rx_control.mark()]).chain(writer.marks())
    }

    /// Hints at the next `cycles`, and returns the addresses that it will read and write next.
    pub(super) fn prefetch(&self, cycles: usize) -> [Range<u64>; 2] {
        self.rx_control.prefetch(cycles);
        [self.host_interface.reader.prefetch(cycles), self.host_interface.writer.prefetch(cycles)]
    }

    /// Shows each module to `probe`, with the inputs that the next edge samples.
    pub fn probe(&self, inputs: &AdapterIn, probe: &mut impl Probe) {
        let (host, net) = (&self.host_interface, &self.net_interface);
        let (reader, tx_control, transmitter) =
            send_wires(&host.reader, &self.tx_control, &net.transmitter, inputs);
        let (receiver, rx_control, writer) =
            receive_wires(&net.receiver, &self.rx_control, &host.writer, inputs);
        probe.module(Site::HostInterface(self.rail), host, &(reader, writer));
        probe.module(Site::TxControl(self.rail), &self.tx_control, &tx_control);
        probe.module(Site::NetInterface(self.rail), net, &(transmitter, receiver));
        probe.module(Site::RxControl(self.rail), &self.rx_control, &rx_control);
    }
}

impl Module for Adapter {
    type In<'a> = AdapterIn<'a>;
    type Out<'a> = AdapterOut<'a>;

    #[inline(always)]
    fn outputs(&self) -> AdapterOut<'_> {
        let (reader, writer) =
            (self.host_interface.reader.outputs(), self.host_interface.writer.outputs());
        let (transmitter, receiver) = self.net_interface.outputs();
        AdapterOut {
            read: reader.read,
            write: writer.write,
            completion: writer.completion,
            retired: reader.retired,
            retired_urgent: reader.retired_urgent,
            dropped: !matches!(
                self.rx_control.outputs().verdict,
                Verdict::None | Verdict::Accepted
            ),
            fields: LineOut {
                line_tx: transmitter.line_tx,
                line_rx_credit: receiver.line_rx_credit,
            },
        }
    }

    fn clock(&mut self, now: Cycle, inputs: AdapterIn) {
        let pins = &mut Pins::new(inputs.fields);
        self.clock_send_path(now..now + 1, inputs, pins, &mut ());
        self.clock_receive_path(now..now + 1, inputs, pins, &mut ());
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.progress.is_awake())
    }
}
