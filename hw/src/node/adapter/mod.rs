//! The network adapter of FIG. 3.
//!
//! ```text
//! host interface ──▶ transmission control ──▶ network interface ──▶ link
//!     control    ◀──    receive control   ◀──      control      ◀──
//! ```

pub mod host_interface;
pub mod net_interface;
pub mod rx_control;
pub mod tx_control;

use super::memory::Word;
use super::observer::{Activity, Observer, Probe, Site};
use crate::frame::Offer;
use crate::link::{LineIn, LineOut};
use crate::primitives::Mark;
use crate::{Config, Cycle, Module, NOW, NodeId, Rail, signals};
use host_interface::{
    Command, HostInterface, ReadRequest, Reader, ReaderIn, WriteRequest, Writer, WriterIn,
};
use net_interface::{LineState, NetInterface, Receiver, ReceiverIn, Transmitter, TransmitterIn};
use rx_control::{RxControl, RxControlIn, Verdict};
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

/// Four modules, wired as a send path and a receive path. A path that has no work and no input
/// is not clocked.
#[derive(Clone, Debug)]
pub struct Adapter {
    host_interface: HostInterface,
    tx_control: TxControl,
    net_interface: NetInterface,
    rx_control: RxControl,
    rail: Rail,
    sending: bool,
    receiving: bool,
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
            sending: false,
            receiving: false,
        }
    }

    /// How full each of its queues has been.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        let HostInterface { reader, writer } = &self.host_interface;
        reader.marks().into_iter().chain([self.rx_control.mark()]).chain(writer.marks())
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

    /// The rising edge. Without `SLEEP`, both paths are clocked whether or not they have work.
    #[inline(always)]
    pub(super) fn edge<const SLEEP: bool>(
        &mut self,
        now: Cycle,
        inputs: &AdapterIn,
        observer: &mut impl Observer,
    ) {
        let line = inputs.fields;
        if !SLEEP
            || self.sending
            || inputs.posted
            || inputs.read_grant
            || inputs.read_done
            || line.line_tx_credit != 0
        {
            self.clock_send_path(now, inputs, observer);
        }
        if !SLEEP
            || self.receiving
            || line.line_rx.valid()
            || inputs.write_grant
            || inputs.write_done
            || inputs.completion_ready
        {
            self.clock_receive_path(now, inputs, observer);
        }
    }

    #[inline(always)]
    fn clock_send_path(&mut self, now: Cycle, inputs: &AdapterIn, observer: &mut impl Observer) {
        let (reader, transmitter) =
            (&mut self.host_interface.reader, &mut self.net_interface.transmitter);
        let (reader_in, control_in, transmitter_in) =
            send_wires(reader, &self.tx_control, transmitter, inputs);
        transmitter.clock(now, transmitter_in);
        self.tx_control.clock(now, control_in);
        reader.clock(now, reader_in);

        self.sending =
            transmitter.state() != LineState::Idle || self.between_frames(now, inputs, observer);
    }

    /// Reports what the idle line does in the next cycle, and whether the send path has work.
    fn between_frames(&self, now: Cycle, inputs: &AdapterIn, observer: &mut impl Observer) -> bool {
        let (reader, transmitter) = (&self.host_interface.reader, &self.net_interface.transmitter);
        let (_, control, line) = send_wires(reader, &self.tx_control, transmitter, inputs);
        let activity = match (line.tx_frame.valid(), control.tx_frame_ready) {
            (true, true) => Activity::Sending,
            (true, false) => Activity::Credits,
            _ if reader.is_loaded() => Activity::Memory,
            _ => Activity::Idle,
        };
        observer.port(self.rail, now + 1, activity, self.tx_control.frame());
        activity == Activity::Sending
            || self.tx_control.starts(&control)
            || reader.wake_at().or(self.tx_control.wake_at()).or(transmitter.wake_at()).is_some()
    }

    #[inline(always)]
    fn clock_receive_path(&mut self, now: Cycle, inputs: &AdapterIn, observer: &mut impl Observer) {
        let (receiver, writer) =
            (&mut self.net_interface.receiver, &mut self.host_interface.writer);
        let (receiver_in, control_in, writer_in) =
            receive_wires(receiver, &self.rx_control, writer, inputs);
        writer.clock(now, writer_in);
        if writer.outputs().stored {
            observer.stored(self.rail, now + 1, writer.last_stored());
        }
        self.rx_control.clock(now, control_in);
        let verdict = self.rx_control.outputs().verdict;
        if verdict != Verdict::None {
            observer.verdict(self.rail, now + 1, verdict);
        }
        receiver.clock(now, receiver_in);

        self.receiving = receiver.wake_at().is_some()
            || self.rx_control.wake_at().or(writer.wake_at()).is_some()
            || self.rx_control.outputs().rx_data.valid() && writer.outputs().rx_data_ready;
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
        self.edge::<true>(now, &inputs, &mut ());
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        NOW.filter(|_| self.sending || self.receiving)
    }
}
