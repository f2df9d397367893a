//! The order in which an adapter's modules take their edges. It holds no logic of the circuit.
//!
//! In three stretches, a run of modules hears nothing from the node and tells it nothing:
//!
//! | stretch | modules | lasts until |
//! |---|---|---|
//! | send | from the read buffer to the line | the frame's last data beat |
//! | receive | from the line into the receive buffer | a frame ends |
//! | drain | from there into the word under assembly | that word is full |
//!
//! Those modules then take their edges at once, in a tight loop over the same code and the same
//! wires, and wait for the node to catch up. With a horizon of one cycle nothing runs ahead.

use super::net_interface::{LineState, Receiver, ReceiverOut, Transmitter};
use super::rx_control::{RxControl, Verdict};
use super::tx_control::TxControl;
use super::{Adapter, AdapterIn, receive_wires, send_wires};
use crate::link::{End, LineIn, Wire};
use crate::node::{Activity, Observer};
use crate::{Beat, Cycle, Module, NEVER};
use std::ops::Range;

/// How far each stretch has run, and whether it has work.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    /// The first edge that each has not taken.
    send: Cycle,
    receive: Cycle,
    drain: Cycle,
    sends: bool,
    receives: bool,
    drains: bool,
    /// The first edge at which the send path has work if the node tells it nothing, and the
    /// same for the receive path.
    send_due: Cycle,
    receive_due: Cycle,
}

impl Progress {
    #[inline(always)]
    pub fn is_awake(&self) -> bool {
        self.sends | self.receives | self.drains
    }
}

impl Adapter {
    /// Whether the send path needs edge `now` even if the node tells it nothing.
    #[inline(always)]
    pub(in crate::node) fn send_is_due(&self, now: Cycle) -> bool {
        self.progress.send_due <= now
    }

    /// The same for the receive path. It takes `write_done`, which mostly just counts, so the
    /// edge itself must not get that again.
    #[inline(always)]
    pub(in crate::node) fn receive_is_due(&mut self, now: Cycle, write_done: bool) -> bool {
        self.host_interface.writer.acknowledge(write_done) | (self.progress.receive_due <= now)
    }

    /// The first edge of `cycles`, for those parts of the send path that have not taken it. The
    /// line's inputs come from `wire`. Returns whether any output but `read` may have changed.
    #[inline(always)]
    pub(in crate::node) fn clock_send_path(
        &mut self,
        cycles: Range<Cycle>,
        inputs: AdapterIn,
        wire: &mut impl Wire,
        observer: &mut impl Observer,
    ) -> bool {
        let is_whole = cycles.start >= self.progress.send;
        if is_whole {
            self.send_edge(cycles, &{ inputs }, wire, observer);
        } else {
            let (reader, ..) = self.send_wires(&inputs);
            self.host_interface.reader.fetch(&reader);
        }
        let is_due = !is_whole || self.progress.sends || self.net_interface.transmitter.is_owed();
        self.progress.send_due = match is_due {
            _ if self.host_interface.reader.may_cut() => 0,
            true => self.progress.send,
            false => NEVER,
        };
        is_whole
    }

    #[inline(always)]
    fn send_wires<'a>(
        &self,
        inputs: &AdapterIn<'a>,
    ) -> (super::ReaderIn<'a>, super::TxControlIn<'_>, super::TransmitterIn) {
        send_wires(
            &self.host_interface.reader,
            &self.tx_control,
            &self.net_interface.transmitter,
            inputs,
        )
    }

    /// One edge of the whole send path.
    #[inline(never)]
    fn send_edge(
        &mut self,
        cycles: Range<Cycle>,
        inputs: &AdapterIn,
        wire: &mut impl Wire,
        observer: &mut impl Observer,
    ) {
        let now = cycles.start;
        let (reader, transmitter) =
            (&mut self.host_interface.reader, &mut self.net_interface.transmitter);
        let line_tx = transmitter.outputs().line_tx;
        if line_tx.valid() {
            wire.send_beats(End::Node, now, std::iter::once(line_tx));
        }
        let line = LineIn {
            line_tx_credit: wire.take_credits(End::Node, now..now + 1) as u8,
            ..inputs.fields
        };
        let (reader_in, control_in, transmitter_in) = send_wires(
            reader,
            &self.tx_control,
            transmitter,
            &AdapterIn { fields: line, ..*inputs },
        );
        transmitter.clock(now, transmitter_in);
        self.tx_control.clock(now, control_in);
        reader.clock(now, reader_in);

        self.progress.sends =
            transmitter.state() != LineState::Idle || self.between_frames(now, observer);
        let may_run =
            now + 1 < cycles.end && is_mid_frame(&self.tx_control, &self.net_interface.transmitter);
        self.progress.send =
            if may_run { self.send_ahead(now + 1..cycles.end, wire) } else { now + 1 };
    }

    /// Reports what the idle line does in the next cycle, and whether the send path has work.
    fn between_frames(&self, now: Cycle, observer: &mut impl Observer) -> bool {
        let (reader, transmitter) = (&self.host_interface.reader, &self.net_interface.transmitter);
        let (_, control, line) = self.send_wires(&AdapterIn::IDLE);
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

    /// The send stretch. Returns the first edge that it did not take.
    #[inline(never)]
    fn send_ahead(&mut self, cycles: Range<Cycle>, wire: &mut impl Wire) -> Cycle {
        let reader = &mut self.host_interface.reader;
        // Copies stay in the host's registers.
        let (mut control, mut transmitter) =
            (self.tx_control.clone(), self.net_interface.transmitter.clone());
        let end = wire.send_beats(
            End::Node,
            cycles.start,
            cycles.clone().map_while(
                #[inline(always)]
                |now| {
                    if !is_mid_frame(&control, &transmitter) || !reader.has_full_beat() {
                        return None;
                    }
                    let line_tx = transmitter.outputs().line_tx;
                    let (reader_in, control_in, transmitter_in) =
                        send_wires(reader, &control, &transmitter, &AdapterIn::IDLE);
                    transmitter.clock(now, transmitter_in);
                    control.clock(now, control_in);
                    reader.stream(reader_in.tx_data_ready);
                    Some(line_tx)
                },
            ),
        );
        // Credits count only when the next frame starts.
        transmitter.credit(wire.take_credits(End::Node, cycles.start..end));
        (self.tx_control, self.net_interface.transmitter) = (control, transmitter);
        end
    }

    /// Like `clock_send_path`, for the receive path. Returns whether any output but `write` may have changed.
    #[inline(always)]
    pub(in crate::node) fn clock_receive_path(
        &mut self,
        cycles: Range<Cycle>,
        inputs: AdapterIn,
        wire: &mut impl Wire,
        observer: &mut impl Observer,
    ) -> bool {
        let (now, was_stored) = (cycles.start, self.host_interface.writer.outputs().stored);
        let (receiver, writer) =
            (&mut self.net_interface.receiver, &mut self.host_interface.writer);
        let (receiver_in, control_in, writer_in) =
            receive_wires(receiver, &self.rx_control, writer, &inputs);
        let mut has_news = was_stored || inputs.completion_ready;
        if now < self.progress.drain {
            writer.retire(&writer_in);
        } else if now < self.progress.receive
            && writer.is_mid_frame()
            && writer_in.rx_data.continues()
            && receiver.outputs().line_rx_credit == 1
        {
            writer.clock(now, writer_in);
            self.rx_control.drain(control_in.rx_data_ready);
            receiver.pass_credit(receiver_in.rx_frame_credit);
            self.progress.drain = self.drain_ahead(now + 1..self.progress.receive);
            wire.send_credits(End::Node, now..self.progress.drain, 1);
        } else {
            self.receive_edge(cycles, &{ inputs }, wire, observer);
            has_news = true;
        }

        let (writer, progress) = (&self.host_interface.writer, &mut self.progress);
        progress.receive_due = if progress.drains { progress.drain } else { progress.receive };
        if writer.outputs().stored {
            observer.stored(self.rail, now + 1, writer.last_stored());
            (progress.drains, progress.receive_due, has_news) = (true, 0, true);
        }
        has_news
    }

    /// One edge of the drain, and of the line's side if that has not taken it.
    #[inline(never)]
    fn receive_edge(
        &mut self,
        cycles: Range<Cycle>,
        inputs: &AdapterIn,
        wire: &mut impl Wire,
        observer: &mut impl Observer,
    ) {
        let (now, takes_line) = (cycles.start, cycles.start >= self.progress.receive);
        let (receiver, writer) =
            (&mut self.net_interface.receiver, &mut self.host_interface.writer);
        let credit = receiver.outputs().line_rx_credit;
        if credit != 0 {
            wire.send_credits(End::Node, now..now + 1, credit);
        }
        let (receiver_in, control_in, writer_in) =
            receive_wires(receiver, &self.rx_control, writer, inputs);
        writer.clock(now, writer_in);
        if takes_line {
            self.rx_control.clock(now, control_in);
            receiver.clock(
                now,
                super::ReceiverIn { line_rx: wire.beat(End::Node, now), ..receiver_in },
            );
            self.receive_ahead(cycles, wire, observer);
        } else {
            self.rx_control.drain(control_in.rx_data_ready);
            receiver.pass_credit(receiver_in.rx_frame_credit);
        }

        self.progress.drain = now + 1;
        let (control, writer) = (self.rx_control.outputs(), self.host_interface.writer.outputs());
        self.progress.drains = control.rx_data.valid() && writer.rx_data_ready
            || self.rx_control.wake_at().is_some()
            || self.net_interface.receiver.outputs().line_rx_credit != 0;
    }

    /// The receive stretch, after the first edge of `cycles`.
    #[inline(never)]
    fn receive_ahead(
        &mut self,
        cycles: Range<Cycle>,
        wire: &mut impl Wire,
        observer: &mut impl Observer,
    ) {
        let (receiver, control) = (&mut self.net_interface.receiver, &mut self.rx_control);
        let (verdict, mut now) = (control.outputs().verdict, cycles.start + 1);
        // Two edges after the last beat has come, the receiver is empty.
        let busy_until = cycles.end.min(wire.idle_from(End::Node).saturating_add(2));
        if verdict == Verdict::None {
            // A copy stays in the host's registers.
            let mut net = receiver.clone();
            while now < busy_until {
                let beat = wire.beat(End::Node, now);
                if beat.last() || net.outputs().rx_frame.last() {
                    break;
                }
                line_edge(&mut net, control, beat);
                now += 1;
                // The same edge again, where the compiler can see that every flag stays as it is.
                if net.is_mid_frame() {
                    for beat in
                        wire.beats(End::Node, now..busy_until).take_while(|beat| beat.continues())
                    {
                        line_edge(&mut net, control, Beat::full(beat.data()));
                        now += 1;
                    }
                }
            }
            *receiver = net;
        } else {
            observer.verdict(self.rail, now, verdict);
        }
        wire.take_beats(End::Node, cycles.start..now);
        self.progress.receives = receiver.holds_beats() || verdict != Verdict::None;
        self.progress.receive =
            if now >= busy_until && !self.progress.receives { cycles.end } else { now };
    }

    /// The drain stretch. It never passes the line's side, which looks at the buffer when a frame
    /// ends. Returns the first edge that it did not take. Each gives back a credit.
    #[inline(never)]
    fn drain_ahead(&mut self, cycles: Range<Cycle>) -> Cycle {
        let (receiver, writer) =
            (&mut self.net_interface.receiver, &mut self.host_interface.writer);
        let mut now = cycles.start;
        while now < cycles.end && writer.is_mid_word() && receiver.outputs().line_rx_credit == 1 {
            let (receiver_in, control_in, writer_in) =
                receive_wires(receiver, &self.rx_control, writer, &AdapterIn::IDLE);
            if !writer_in.rx_data.continues() {
                break;
            }
            writer.take(&writer_in);
            self.rx_control.drain(control_in.rx_data_ready);
            receiver.pass_credit(receiver_in.rx_frame_credit);
            now += 1;
        }
        now
    }
}

#[inline(always)]
fn is_mid_frame(control: &TxControl, transmitter: &Transmitter) -> bool {
    transmitter.state() == LineState::Data
        && transmitter.outputs().line_tx.continues()
        && control.is_mid_frame()
}

/// One edge of the line's side of the receive path.
#[inline(always)]
fn line_edge(receiver: &mut Receiver, control: &mut RxControl, beat: Beat) {
    let ReceiverOut { rx_frame, rx_status, .. } = receiver.outputs();
    control.store(rx_frame, rx_status);
    receiver.receive(beat);
}
