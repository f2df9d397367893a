//! The patent's claims and figures, from the clocked model.

use crate::{QUICK, attempt, checked, cycles, deliver, simulation, traced};
use insta::assert_snapshot;
use pcap_file::pcapng::{Block, PcapNgReader};
use railcast::{NodeId, Options, Rail, Waves};
use railcast_testbench::frames;
use std::collections::BTreeSet;
use std::fmt::Write;

fn near(measured: f64, expected: f64, tolerance: f64) {
    assert!(
        (measured / expected - 1.0).abs() < tolerance,
        "{measured} is not within {tolerance} of {expected}"
    );
}

#[test]
fn four_nodes_give_the_patents_ratios() {
    let direct = deliver("bytes=4MiB algorithm=direct");
    near(direct.over_bound().unwrap(), 3.0, 0.005);
    for (algorithm, ratio) in
        [("striped-binomial", 2.0 / 3.0), ("exchange", 0.5), ("pipelined-exchange blocks=10", 0.4)]
    {
        near(
            cycles(&format!("bytes=4MiB algorithm={algorithm}")) as f64
                / direct.cycles.unwrap() as f64,
            ratio,
            0.01,
        );
    }
}

#[test]
fn groups_take_one_message_time_at_16_nodes_and_two_at_256() {
    for (nodes, bytes, ratio, tolerance) in [(16, "4MiB", 1.0, 0.01), (256, "1.5MB", 2.0, 0.03)] {
        let direct = cycles(&format!("bytes={bytes} algorithm=direct"));
        near(
            cycles(&format!("nodes={nodes} bytes={bytes} algorithm=grouped-exchange")) as f64
                / direct as f64,
            ratio,
            tolerance,
        );
    }
}

/// The formula of docs/architecture.md.
#[test]
fn one_small_frame_takes_the_documented_cycles() {
    let hardware = [
        "",
        QUICK,
        "link.latency=1us memory.latency=33ns",
        "switch.latency=2us cpu.action_time=1us link.rate=5Gb/s",
    ];
    for (settings, bytes) in hardware
        .into_iter()
        .flat_map(|settings| [1_u64, 8, 9, 36, 37, 64].map(|bytes| (settings, bytes)))
    {
        let simulation = simulation(&format!("nodes=2 algorithm=direct bytes={bytes} {settings}"));
        let config = &simulation.machine().config;
        let (frame_beats, data_beats) = ((24 + bytes).max(60).div_ceil(8), bytes.div_ceil(8));
        let delays = 2 * config.action_time
            + 2 * config.memory_latency
            + 2 * config.link_latency
            + config.switch.latency;
        assert_eq!(
            attempt(&simulation).report.cycles,
            Some(delays + frame_beats + data_beats + 13),
            "{bytes} bytes with `{settings}`"
        );
    }
}

/// A frame of the capture: its interface, its time in nanoseconds, and its bytes.
pub fn captured(pcap: &[u8]) -> Vec<(usize, u128, Vec<u8>)> {
    let (mut reader, mut frames) = (PcapNgReader::new(pcap).unwrap(), Vec::new());
    while let Some(block) = reader.next_block() {
        if let (Block::EnhancedPacket(packet), _) = block.unwrap() {
            frames.push((
                packet.interface_id as usize,
                packet.timestamp.as_nanos(),
                packet.data.to_vec(),
            ));
        }
    }
    frames
}

#[test]
fn the_capture_of_exchange_has_the_patents_rails_and_rebuilds_every_memory() {
    let (simulation, mut pcap) = (simulation("algorithm=exchange bytes=20011"), Vec::new());
    let outcome = simulation.run(Options { capture: Some(&mut pcap), ..checked() }).unwrap();
    let (mut rails, mut memories, mut since) =
        (BTreeSet::new(), vec![vec![0; 20011]; 4], vec![vec![u128::MAX; 20011]; 4]);
    let captured = captured(&pcap);
    assert!(
        captured.is_sorted_by_key(|frame| frame.1)
            && captured.len() as u64 == outcome.report.frames
    );
    for (interface, time, frame) in captured {
        let (src, dst, rail) = (usize::from(frame[11]), usize::from(frame[5]), frame[3]);
        let size = usize::from(u16::from_be_bytes([frame[16], frame[17]]));
        let offset = frame[18..24].iter().fold(0, |offset, &byte| 256 * offset + usize::from(byte));
        let command = if src == 0 && offset < 15008 { 1 } else { 2 };
        assert_eq!(
            frame,
            frames::with_fcs(&frames::body(
                rail,
                (src as u16, dst as u16),
                [command, 0],
                offset as u64,
                &frame[24..24 + size]
            ))
        );
        assert_eq!(interface, 3 * dst + usize::from(rail));
        assert!(
            src == 0 || since[src][offset..offset + size].iter().all(|&received| received < time),
            "node{src} sends what it has not received"
        );
        rails.insert(format!("{src}{dst}{}", Rail(rail)));
        memories[dst][offset..offset + size].copy_from_slice(&frame[24..24 + size]);
        since[dst][offset..offset + size].fill(time);
    }
    assert_eq!(
        Vec::from_iter(rails),
        ["01A", "02B", "03C", "12A", "13B", "21C", "23A", "31B", "32C"]
    );
    assert!((1..4).all(|node| memories[node] == simulation.message()
        && outcome.memory(NodeId(node as u16)) == simulation.message()));
}

#[test]
fn the_waves_line_beats_are_the_captured_frames() {
    let (simulation, mut pcap, mut trace) = (
        simulation("algorithm=exchange bytes=7001"),
        Vec::new(),
        railcast::waves::Trace::default(),
    );
    simulation
        .run(Options {
            capture: Some(&mut pcap),
            waves: Some(Waves::new(&mut trace, "")),
            ..checked()
        })
        .unwrap();
    for interface in 0..12 {
        let values = |name| {
            trace.values(&format!(
                "node{}.adapter_{}.net_interface.line_rx_{name}",
                interface / 3,
                Rail(interface as u8 % 3).lowercase()
            ))
        };
        let (mut frames, mut frame) = (Vec::new(), (0, Vec::new()));
        for (cycle, ((data, keep), last)) in
            values("data").zip(values("keep")).zip(values("last")).enumerate()
        {
            frame.0 =
                if frame.1.is_empty() { (cycle as f64 * 6.4).round() as u128 } else { frame.0 };
            frame.1.extend(&data.to_le_bytes()[..keep.count_ones() as usize]);
            frames.extend((last == 1).then(|| (interface, frame.0, std::mem::take(&mut frame.1))));
        }
        assert_eq!(
            frames,
            captured(&pcap).into_iter().filter(|frame| frame.0 == interface).collect::<Vec<_>>()
        );
    }
}

/// Each transfer with the cycles in which it starts and is in memory. A block of the patent is one full frame.
fn timeline(figure: &str, settings: &str) -> String {
    let (outcome, _) = traced(figure, settings, "*.tx_control *.cpu.state");
    let mut events = Vec::new();
    for (src, rail) in (0..outcome.report.nodes as u16)
        .flat_map(|src| Rail::first(3).map(move |rail| (NodeId(src), rail)))
    {
        let block = |offset: u64| offset / 1488;
        let joins = |a: &railcast::Departure, b: &railcast::Departure| {
            a.dst == b.dst
                && a.command == b.command
                && b.offset == a.offset + 1488
                && outcome.report.blocks < 10
        };
        for frames in outcome.departures(src, rail).chunk_by(joins) {
            let (first, last) = (frames[0], frames[frames.len() - 1]);
            let stored = outcome
                .arrivals(first.dst, rail)
                .iter()
                .find(|arrival| arrival.offset == last.offset)
                .unwrap()
                .stored;
            let blocks = if frames.len() > 1 {
                format!("D{}-D{}", block(first.offset), block(last.offset))
            } else {
                format!("D{}", block(first.offset))
            };
            events.push((first.cycle, stored, format!("{src}.{rail} -> {}  {blocks}", first.dst)));
        }
    }
    events.sort();
    events.iter().fold("start  stored  transfer\n".to_owned(), |mut text, (start, stored, what)| {
        writeln!(text, "{start:>5}  {stored:>6}  {what}").unwrap();
        text
    })
}

#[test]
fn figure_6_exchange() {
    assert_snapshot!(timeline("figure_6", "bytes=17856 algorithm=exchange"));
}

#[test]
fn figure_9_pipelined_exchange() {
    assert_snapshot!(timeline("figure_9", "bytes=14880 algorithm=pipelined-exchange blocks=10"));
}

#[test]
fn figure_10_grouped_exchange() {
    assert_snapshot!(timeline("figure_10", "bytes=17856 algorithm=grouped-exchange nodes=16"));
}

#[test]
fn figure_12_direct() {
    assert_snapshot!(timeline("figure_12", "bytes=17856 algorithm=direct"));
}

#[test]
fn figure_14_striped_binomial() {
    assert_snapshot!(timeline("figure_14", "bytes=17856 algorithm=striped-binomial"));
}

#[test]
fn a_relay_turns_a_block_around() {
    let (_, trace) = traced(
        "a_relay_turns_a_block_around",
        &format!("nodes=3 rails=1 bytes=16 algorithm=chain blocks=1 {QUICK}"),
        "node1",
    );
    let columns = "in=line_rx_valid verdict write=write_grant stored cpu=cpu.state posted=host_interface.posted read=read_grant tx=tx_control.state out=line_tx_valid";
    assert_snapshot!(trace.text(columns, 12..52));
}
