//! The crossbar, with the far ends of its lines played by drivers.

use crate::small;
use insta::assert_snapshot;
use railcast_hw::crossbar::{Crossbar, CrossbarIn, PortCounters};
use railcast_hw::primitives::stream;
use railcast_hw::{
    Config, Cycle, Fabric, Module, NodeId, Policy, Position, Queues, Rail, Routing, SwitchId,
    Uplink,
};
use railcast_testbench::frames::{address, pattern};
use railcast_testbench::{Bench, Line, Scoreboard, Source, bench};
use rand::RngExt;

const GROUP: u16 = u16::MAX;

/// A frame whose second beat is its `mark`.
fn frame(dst: u16, mark: u8, length: usize) -> Vec<u8> {
    let mut frame = pattern(length);
    frame[..6].copy_from_slice(&if dst == GROUP { [0xff; 6] } else { address(1, dst) });
    frame[8..16].copy_from_slice(&u64::from(mark).to_le_bytes());
    frame
}

fn lines(config: &Config, gaps: f64) -> Vec<Line> {
    (0..config.nodes as u64)
        .map(|port| {
            Line::new(Source::new(port).gaps(gaps), config.switch.buffer, config.max_beats())
        })
        .collect()
}

struct Rig {
    bench: Bench,
    crossbar: Crossbar,
    lines: Vec<Line>,
}

impl Rig {
    fn new(bench: Bench, config: &Config, frames: &[(usize, u16)]) -> Self {
        let mut lines = lines(config, 0.0);
        frames.iter().for_each(|&(src, dst)| lines[src].send(&frame(dst, src as u8, 64)));
        Self { bench, crossbar: Crossbar::new(config, Rail(1)), lines }
    }

    fn run(&mut self, cycles: Cycle) -> &Bench {
        for _ in 0..cycles {
            let inputs: Vec<_> = self
                .lines
                .iter_mut()
                .zip(self.crossbar.outputs().lines())
                .map(|(line, out)| line.exchange(out))
                .collect();
            self.bench.tick(&mut self.crossbar, CrossbarIn { fields: &inputs });
        }
        &self.bench
    }

    /// The sources of the frames that have left `port`.
    fn sources(&self, port: usize) -> Vec<u8> {
        self.lines[port].received.iter().map(|(_, frame)| frame[8]).collect()
    }
}

fn with(queues: Queues, arbiter: Policy) -> Config {
    let mut config = small();
    (config.switch.queues, config.switch.arbiter) = (queues, arbiter);
    config
}

const PAIRINGS: [(Queues, Policy); 7] = [
    (Queues::Fifo, Policy::RoundRobin),
    (Queues::Fifo, Policy::Fixed),
    (Queues::Fifo, Policy::Random),
    (Queues::Voq, Policy::RoundRobin),
    (Queues::Voq, Policy::Fixed),
    (Queues::Voq, Policy::Random),
    (Queues::Voq, Policy::Islip),
];

#[test]
fn a_frame_cuts_through() {
    let columns = "in=port0_line_rx_data held=port0_line_rx_held grant=port2_grant out=port2_line_tx_data last=port2_line_tx_last credit=port0_line_rx_credit";
    assert_snapshot!(Rig::new(bench!(), &small(), &[(0, 2)]).run(12).text(columns));
}

#[test]
fn the_first_beat_takes_exactly_the_latency() {
    for latency in [1, 2, 71] {
        let mut config = Config::default();
        config.switch.latency = latency;
        let mut rig = Rig::new(bench!().quiet(), &config, &[(3, 3)]);
        assert_eq!(
            rig.run(100).trace().when("port3_line_tx_valid"),
            (latency..latency + 8).collect::<Vec<_>>()
        );
        assert_eq!(rig.crossbar.wake_at(), None);
        let parameters = [
            ("PORTS", 4),
            ("LATENCY", latency),
            ("DEPTH", 1024),
            ("CREDITS", 1024),
            ("MAX_BEATS", 190),
            ("STRETCH", 0),
        ];
        assert_eq!(rig.crossbar.parameters(), parameters);
    }
}

#[test]
fn an_input_loses_the_arbitration_and_waits() {
    let mut rig = Rig::new(bench!(), &small(), &[(0, 2), (1, 2)]);
    rig.run(5);
    assert_eq!(rig.crossbar.waiting().collect::<Vec<_>>(), [(NodeId(1), NodeId(2), 1)]);
    assert_eq!(rig.crossbar.counters().nth(1).unwrap().high_water, 5);
    assert_snapshot!(rig.run(17).text("requests=port2_requests grant=port2_grant valid=port2_line_tx_valid last=port2_line_tx_last loser_holds=port1_line_rx_held"));
    let idle = PortCounters::default();
    let output = PortCounters { frames: 2, arbitration_losses: 1, wait_cycles: 10, ..idle };
    assert_eq!(
        rig.crossbar.counters().collect::<Vec<_>>(),
        [
            PortCounters { high_water: 1, ..idle },
            PortCounters { high_water: 8, ..idle },
            output,
            idle
        ]
    );
}

const BLOCKING: [(usize, u16); 4] = [(0, 2), (1, 2), (3, 2), (3, 0)];

#[test]
fn a_fifo_head_blocks_a_frame_for_a_free_output() {
    assert_snapshot!(
        Rig::new(bench!(), &small(), &BLOCKING).run(44).text("out2=port2_grant out0=port0_grant")
    );
}

#[test]
fn a_virtual_output_queue_lets_that_frame_pass() {
    assert_snapshot!(
        Rig::new(bench!(), &with(Queues::Voq, Policy::Islip), &BLOCKING)
            .run(44)
            .text("out2=port2_grant out0=port0_grant")
    );
}

#[test]
fn an_output_waits_for_credits_for_a_largest_frame() {
    let mut rig = Rig::new(bench!(), &Config { adapter_buffer: 16, ..small() }, &[(0, 1), (0, 1)]);
    rig.lines[1].withholds = true;
    rig.run(25);
    assert_eq!(rig.crossbar.wake_at(), None);
    rig.lines[1].withholds = false;
    assert_snapshot!(rig.run(7).text("requests=port1_requests room=port1_line_tx_room credit=port1_line_tx_credit grant=port1_grant"));
}

#[test]
fn a_frame_for_no_port_is_drained_and_credited() {
    let mut rig = Rig::new(bench!(), &small(), &[(0, 4), (0, 1)]);
    assert_snapshot!(rig.run(22).text("in=port0_line_rx_valid credit=port0_line_rx_credit target=port0_target out=port1_line_tx_valid"));
    assert_eq!((rig.crossbar.counters().next().unwrap().unroutable, rig.lines[0].room()), (1, 32));
}

#[test]
fn a_group_frame_reserves_all_outputs_and_takes_them_together() {
    let mut rig =
        Rig::new(bench!(), &small(), &[(0, GROUP), (1, 2), (1, 3), (3, 2), (2, 1), (2, 0)]);
    assert_snapshot!(rig.run(46).text(
        "in0=port0_target out0=port0_grant out1=port1_grant out2=port2_grant out3=port3_grant"
    ));
}

#[test]
fn matchings_wait_for_their_slot() {
    let mut config = small();
    config.switch.slot = 8;
    assert_snapshot!(
        Rig::new(bench!(), &config, &[(0, 2), (1, 2)])
            .run(34)
            .text("in=port0_line_rx_valid grant=port2_grant out=port2_line_tx_valid")
    );
}

#[test]
fn a_hotspot_is_shared_equally_unless_the_priority_is_fixed() {
    let frames: Vec<_> = (0..36).map(|index| (index % 3, 3)).collect();
    for (queues, arbiter) in PAIRINGS.into_iter().filter(|pairing| pairing.1 != Policy::Random) {
        let mut rig = Rig::new(bench!().quiet(), &with(queues, arbiter), &frames);
        rig.run(126);
        assert_eq!(
            rig.sources(3),
            if arbiter == Policy::Fixed { [0; 12].to_vec() } else { [0, 1, 2].repeat(4) }
        );
    }
}

#[test]
fn a_permutation_runs_at_the_line_rate_at_every_size() {
    for (bytes, stretch) in (64..=96).map(|bytes| (bytes, 0)).chain([(64, 256)]) {
        let mut rig = Rig::new(bench!().quiet(), &Config { stretch: [stretch; 8], ..small() }, &[]);
        (0..4 * 9)
            .for_each(|index| rig.lines[index % 4].send(&frame((index as u16 + 1) % 4, 0, bytes)));
        rig.run(200);
        let eight_frames = (bytes as u64 + 20) * (1 + u64::from(stretch) / 256);
        assert!(
            rig.lines.iter().all(|line| line.received[8].0 - line.received[0].0 == eight_frames),
            "{bytes} bytes"
        );
    }
}

/// Random frames, some for the group and some for nobody, under back-pressure.
fn rail(config: &Config, seed: u64) {
    let (mut lines, mut random) = (lines(config, 0.7), stream(seed, "test", 0));
    let mut boards: Vec<Scoreboard<Vec<u8>>> = vec![Scoreboard::default(); 4];
    for mark in 0..120 {
        let (src, dst) =
            (random.random_range(0..4), [0, 1, 2, 3, 3, 3, 9, GROUP][random.random_range(0..8)]);
        let frame = frame(dst, mark, random.random_range(64..=96));
        lines[src].send(&frame);
        for port in (0..4).filter(|&port| usize::from(dst) == port || dst == GROUP && port != src) {
            boards[port].expect_in(2 * src + usize::from(dst == GROUP), frame.clone());
        }
    }
    let (mut crossbar, mut allocations) = (Crossbar::new(config, Rail(1)), 0);
    for now in 0..6000 {
        let exchange = |((line, out), port): ((&mut Line, _), Cycle)| {
            line.withholds = (now + 50 * port) % 200 < 60;
            line.exchange(out)
        };
        let inputs: Vec<_> =
            lines.iter_mut().zip(crossbar.outputs().lines()).zip(0..).map(exchange).collect();
        let clock = || crossbar.clock(now, CrossbarIn { fields: &inputs });
        allocations += allocation_counter::measure(clock).count_total;
    }
    assert!(allocations < 60, "only a new high-water mark allocates, not each of 120 frames");
    for (line, board) in lines.iter().zip(&mut boards) {
        board.observe(line.received.iter().map(|(_, frame)| frame.clone()));
        assert_eq!(line.room(), config.switch.buffer, "every credit comes back");
    }
    assert_eq!(crossbar.wake_at(), None);
}

#[test]
fn a_spine_leads_each_leafs_nodes_to_one_port() {
    let config = Config { nodes: 2, ..small() };
    let two_levels = Some(Fabric::new(5, 3, 1, Routing::Destination, 0).into());
    let spine = SwitchId { rail: Rail(1), position: Position::Spine(0) };
    let crossbar = Crossbar::at(&Config { two_levels, ..config.clone() }, spine);
    let mut rig =
        Rig { crossbar, ..Rig::new(bench!(), &config, &[(0, 4), (0, 3), (1, 2), (1, 5)]) };
    rig.run(100);
    assert_eq!([rig.sources(0), rig.sources(1)], [vec![1], vec![0, 0]]);
    assert_eq!(rig.crossbar.counters().map(|port| port.unroutable).sum::<u64>(), 1);
}

/// Ports 0 and 1 lead to nodes, and 2 and 3 to spines.
fn leaf(bench: Bench, config: &Config, frames: &[(usize, u16)], avoided: &[(u16, u16)]) -> Rig {
    let (rail, mut fabric) = (Rail(1), Fabric::new(6, 2, 2, Routing::Destination, 0));
    fabric.avoided.extend(avoided.iter().map(|&(leaf, spine)| (Uplink { rail, spine, leaf }, 0)));
    let on_fabric = Config { two_levels: Some(fabric.into()), ..config.clone() };
    let crossbar = Crossbar::at(&on_fabric, SwitchId { rail, position: Position::Leaf(1) });
    Rig { crossbar, ..Rig::new(bench, config, frames) }
}

#[test]
fn a_leaf_sends_up_by_destination_and_never_sends_back_up() {
    let config = Config { nodes: 4, ..small() };
    let frames = [(0, 3), (0, 4), (1, 5), (1, 1), (2, 2), (3, 0)];
    for (avoided, up) in [(&[][..], [vec![0], vec![1, 1]]), (&[(2, 1)], [vec![0, 1], vec![1]])] {
        let mut rig = leaf(bench!(), &config, &frames, avoided);
        rig.run(100);
        let mut by_spine = [rig.sources(2), rig.sources(3)];
        by_spine.iter_mut().for_each(|sources| sources.sort_unstable());
        assert_eq!(([rig.sources(0), rig.sources(1)], by_spine), ([vec![2], vec![0]], up));
        assert_eq!(rig.crossbar.counters().map(|port| port.unroutable).sum::<u64>(), 1);
    }
}

#[test]
fn a_rail_delivers_under_every_pairing() {
    for (seed, (queues, arbiter)) in (0..).zip(PAIRINGS) {
        for buffer in [12, 40] {
            let mut config = Config { adapter_buffer: buffer, ..with(queues, arbiter) };
            (config.switch.buffer, config.switch.slot, config.switch.iterations) =
                (buffer, 1 + seed % 3, 1 + seed as u32 % 2);
            rail(&config, seed);
        }
    }
}
