//! The pcapng capture: an interface for each adapter, and each frame as it arrived there.

use crate::scenario::Machine;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::{PcapNgWriteError, PcapNgWriter};
use pcap_file::{DataLink, Endianness};
use railcast_hw::frame::FCS_BYTES;
use railcast_hw::{Cycle, NodeId, Rail};
use railcast_waves::Clock;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};
use std::time::Duration;

/// A frame as it arrived at an adapter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Captured {
    cycle: Cycle,
    interface: u32,
    bytes: Vec<u8>,
}

pub(super) struct Capture<'a> {
    writer: PcapNgWriter<&'a mut (dyn Write + Send)>,
    /// By interface, the frame that is arriving.
    arriving: Vec<Option<Captured>>,
    /// Whole frames that one which began earlier may still have to precede.
    held: BinaryHeap<Reverse<Captured>>,
    clock: Clock,
    longest: Cycle,
}

fn io_error(error: PcapNgWriteError) -> io::Error {
    let cause =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
            .last();
    cause
        .and_then(|cause| cause.downcast_ref::<io::Error>())
        .map_or(io::Error::other(error.to_string()), |cause| {
            io::Error::new(cause.kind(), cause.to_string())
        })
}

/// A capture's header, and the interfaces of so many nodes and rails.
fn begin<W: Write>(out: W, nodes: usize, rails: usize) -> io::Result<PcapNgWriter<W>> {
    let mut writer = PcapNgWriter::with_endianness(out, Endianness::Little).map_err(io_error)?;
    for node in (0..nodes as u16).map(NodeId) {
        for rail in Rail::first(rails) {
            let options = vec![
                InterfaceDescriptionOption::IfName(format!("{node}.{rail}").into()),
                InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
                InterfaceDescriptionOption::IfFcsLen(FCS_BYTES as u8),
            ];
            let interface =
                InterfaceDescriptionBlock { linktype: DataLink::ETHERNET, snaplen: 0, options };
            writer.write_pcapng_block(interface).map_err(io_error)?;
        }
    }
    Ok(writer)
}

/// Whether a file with this `start` is railcast's capture. One that Wireshark has saved is not.
pub fn is_capture(start: &[u8]) -> bool {
    begin(Vec::new(), 1, 1).is_ok_and(|ours| start.starts_with(ours.get_ref()))
}

impl<'a> Capture<'a> {
    pub fn new(out: &'a mut (dyn Write + Send), machine: &Machine) -> io::Result<Self> {
        Ok(Self {
            writer: begin(out, machine.config.nodes, machine.config.rails)?,
            arriving: vec![None; machine.config.nodes * machine.config.rails],
            held: BinaryHeap::new(),
            clock: machine.clock,
            longest: machine.config.max_beats().into(),
        })
    }

    /// Takes a beat that has arrived at `interface`.
    pub fn take(&mut self, interface: usize, cycle: Cycle, bytes: &[u8], last: bool) {
        let frame = &mut self.arriving[interface];
        let first = || Captured { cycle, interface: interface as u32, bytes: Vec::new() };
        frame.get_or_insert_with(first).bytes.extend_from_slice(bytes);
        self.held.extend(frame.take_if(|_| last).map(Reverse));
    }

    /// Writes the frames whose turn is certain, once all beats before cycle `now` are taken.
    pub fn write(&mut self, now: Cycle) -> io::Result<()> {
        while self.held.peek().is_some_and(|frame| frame.0.cycle + self.longest < now) {
            let Reverse(Captured { cycle, interface, bytes }) =
                self.held.pop().expect("it was just seen");
            let timestamp =
                Duration::from_nanos(((self.clock.picoseconds(cycle) + 500) / 1000) as u64);
            let packet = EnhancedPacketBlock {
                interface_id: interface,
                timestamp,
                original_len: bytes.len() as u32,
                data: bytes.into(),
                options: Vec::new(),
            };
            self.writer.write_pcapng_block(packet).map_err(io_error)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write(Cycle::MAX)?;
        self.writer.get_mut().flush()
    }
}
