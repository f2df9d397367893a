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

pub use crate::domains::{Clocks, Domains};

use crate::frame::{Descriptor, Offer};
use crate::link::{LineIn, LineOut};
use crate::parent::children;
use crate::primitives::Mark;
use crate::{
    Config, Cycle, Module, NOW, NodeId, Parts, Probe, Rail, Stages, Stock, Turn, Width, signals,
};
use host_interface::{
    Command, HostInterface, ReadRequest, ReaderIn, WriteRequest, Writer, WriterIn,
};
use net_interface::{NetInterface, ReceiverIn, TransmitterIn};
use rx_control::{RxControl, RxControlIn, Verdict};
use tx_control::{TxControl, TxControlIn};

signals! {
    /// The inputs of an [`Adapter`].
    pub struct AdapterIn<'a, W> {
        /// A command arrives.
        posted: bool,
        /// The command.
        command: &'a Command,
        /// The system controller gives this cycle to the read.
        read_grant: bool,
        /// The oldest read is answered.
        read_done: bool,
        /// The answer.
        read_data: &'a W::Word,
        /// The system controller gives this cycle to the write.
        write_grant: bool,
        /// The oldest write is in memory.
        write_done: bool,
        /// The CPU takes `completion`.
        completion_ready: bool,
        /// The link.
        fields: LineIn<W>,
    }

    /// The outputs of an [`Adapter`].
    pub struct AdapterOut<'a, W> {
        /// A read for the system controller.
        read: ReadRequest,
        /// A write for the system controller.
        write: WriteRequest<'a, W>,
        /// The oldest frame in memory that the CPU has not heard of.
        completion: Offer<'a>,
        /// A command is finished and its slot is free.
        retired: bool,
        /// That command was urgent.
        retired_urgent: bool,
        /// A frame was dropped.
        dropped: bool,
        /// The link.
        fields: LineOut<W>,
    }
}

impl AdapterIn<'_> {
    /// Nothing from the node, and nothing from the link.
    pub const IDLE: AdapterIn<'static> = AdapterIn::NONE;
}

impl<W: Width> AdapterIn<'_, W> {
    /// The same at any width.
    pub const NONE: AdapterIn<'static, W> = AdapterIn {
        posted: false,
        command: &Command { urgent: false, fields: *Offer::NONE.fields },
        read_grant: false,
        read_done: false,
        read_data: W::ZERO_WORD,
        write_grant: false,
        write_done: false,
        completion_ready: false,
        fields: LineIn::NONE,
    };
}

children! {
    /// A send path and a receive path. It has no register of its own.
    pub struct Adapter(config: &Config, node: NodeId, rail: Rail) {
        /// Host interface control.
        host_interface: HostInterface<W> = HostInterface::with_width(config),
        /// Transmission control.
        tx_control: TxControl<W> = TxControl::with_width(config, node, rail),
        /// Network interface control.
        net_interface: NetInterface<W> = NetInterface::with_width(config, rail),
        /// Receive control.
        rx_control: RxControl<W> = RxControl::with_width(config, node, rail),
    }
}

/// The wide wires of one cycle. A module lends its wide outputs, so they are copied here before
/// any child is clocked.
#[derive(Debug, Default)]
pub struct Nets {
    burst: Descriptor,
    header: Descriptor,
}

impl Adapter {
    /// The adapter of `node` on `rail`, at reset.
    pub fn new(config: &Config, node: NodeId, rail: Rail) -> Self {
        Self::of(&Stock, config, node, rail)
    }
}

impl<W: Width, P: Parts> Adapter<W, P> {
    /// The same at any width, built from `parts`.
    pub fn of(parts: &P, config: &Config, node: NodeId, rail: Rail) -> Self {
        Self::build(parts, Some(rail), config, node, rail)
    }

    /// Samples every child, and gives the inputs of each.
    #[inline(always)]
    pub fn wires<'a>(&self, inputs: AdapterIn<'a, W>, nets: &'a mut Nets) -> Wires<'a, W> {
        let AdapterIn { posted, command, read_grant, read_done, read_data, .. } = inputs;
        let AdapterIn { write_grant, write_done, completion_ready, fields: line, .. } = inputs;
        let (reader, writer) = self.host_interface.outputs();
        let (transmitter, receiver) = self.net_interface.outputs();
        let (tx, rx) = (self.tx_control.outputs(), self.rx_control.outputs());
        Wires {
            host_interface: (
                ReaderIn {
                    posted,
                    command,
                    read_grant,
                    read_done,
                    read_data,
                    tx_data_ready: tx.tx_data_ready,
                },
                WriterIn {
                    header: rx.header.copied_to(&mut nets.header),
                    rx_data: rx.rx_data,
                    write_grant,
                    write_done,
                    completion_ready,
                },
            ),
            tx_control: TxControlIn {
                burst: reader.burst.copied_to(&mut nets.burst),
                buffered: reader.buffered,
                tx_data: reader.tx_data,
                tx_frame_ready: transmitter.tx_frame_ready,
            },
            net_interface: (
                TransmitterIn { tx_frame: tx.tx_frame, line_tx_credit: line.line_tx_credit },
                ReceiverIn { line_rx: line.line_rx, rx_frame_credit: rx.rx_frame_credit },
            ),
            rx_control: RxControlIn {
                rx_frame: receiver.rx_frame,
                rx_status: receiver.rx_status,
                rx_data_ready: writer.rx_data_ready,
            },
        }
    }

    /// [`clock`](Module::clock), with the children in a given order.
    pub fn clock_in(&mut self, now: Cycle, inputs: AdapterIn<W>, turn: Turn) {
        self.clock_children(now, self.wires(inputs, &mut Nets::default()), turn);
    }

    /// Shows each module of the adapter on `rail` to `probe`, with its inputs.
    pub fn probe(&self, rail: Rail, inputs: AdapterIn<W>, probe: &mut impl Probe) {
        self.probe_children(Some(rail), &self.wires(inputs, &mut Nets::default()), probe);
    }
}

impl<W: Width, P: Parts> Module for Adapter<W, P> {
    type In<'a> = AdapterIn<'a, W>;
    type Out<'a> = AdapterOut<'a, W>;

    const STAGES: Stages = Self::CHILD_STAGES;

    #[inline(always)]
    fn outputs(&self) -> AdapterOut<'_, W> {
        let (reader, writer) = self.host_interface.outputs();
        let (transmitter, receiver) = self.net_interface.outputs();
        let verdict = self.rx_control.outputs().verdict;
        AdapterOut {
            read: reader.read,
            write: writer.write,
            completion: writer.completion,
            retired: reader.retired,
            retired_urgent: reader.retired_urgent,
            dropped: !matches!(verdict, Verdict::None | Verdict::Accepted),
            fields: LineOut {
                line_tx: transmitter.line_tx,
                line_rx_credit: receiver.line_rx_credit,
            },
        }
    }

    fn clock(&mut self, now: Cycle, inputs: AdapterIn<W>) {
        self.clock_in(now, inputs, Turn::Forward);
    }

    fn wake_at(&self) -> Option<Cycle> {
        if self.reacts_to(&AdapterIn::NONE) { NOW } else { self.first_wake() }
    }

    fn reacts_to(&self, inputs: &AdapterIn<W>) -> bool {
        self.any_reacts(&self.wires(*inputs, &mut Nets::default()))
    }

    /// In the order of the data's way, which ends in host interface control.
    fn marks(&self) -> Vec<Mark> {
        let mut marks = self.child_marks();
        marks.sort_by_key(|mark| Writer::<W>::QUEUES.contains(&mark.queue));
        marks
    }

    fn ram_bytes(config: &Config) -> u64 {
        Self::child_bytes(config)
    }
}
