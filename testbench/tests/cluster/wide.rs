//! Wide data paths, the presets, and what lets a run be large.

use crate::{attempt, cycles, deliver, simulation};
use railcast::hw::node::adapter::host_interface::{
    HostInterface, ReaderIn, ReaderOut, WriterIn, WriterOut,
};
use railcast::hw::{Beat, Bits512, Bits1024, Module, Width};
use railcast::{
    Cycle, Descriptor, Firmware, Host, Limits, NodeId, Options, Plan, Rail, Scenario, Simulation,
};

const WIDTHS: [u64; 3] = [64, 512, 1024];

/// Node 0 sends the message in pieces of the given lengths.
struct Pieces(Vec<u64>);

impl Firmware for Pieces {
    fn start(&mut self, host: &mut Host) {
        let mut offset = 0;
        for &length in &self.0 {
            host.post(Rail(0), Descriptor { peer: NodeId(1), command: 2, tag: 0, offset, length });
            offset += length;
        }
    }

    fn frame(&mut self, _: &mut Host, _: Rail, _: &Descriptor) {}
}

#[test]
fn every_length_passes_at_every_alignment_to_the_beat_and_to_the_word() {
    for width in WIDTHS {
        // Each length and its filler move the offset on by an odd number, through every residue.
        let beat = width / 8;
        let pair = |length: u64| [length, 1 + length % 2].repeat(beat as usize);
        let mut lengths: Vec<_> = (1..=beat + 40).flat_map(pair).collect();
        lengths.extend([1491].repeat(4 * beat.max(16) as usize));
        let bytes: u64 = lengths.iter().sum();
        let settings =
            format!("nodes=2 rails=1 link.width={width} bytes={bytes} cpu.action_time=1ns");
        let firmware =
            move |node: NodeId| Pieces(if node.0 == 0 { lengths.clone() } else { vec![] });
        let simulation = Simulation::with_firmware(&Scenario::with(&settings).unwrap(), firmware);
        let report = simulation.unwrap().run(Options::default()).unwrap().report;
        assert!(report.verified, "{report}");
    }
}

#[test]
fn full_frames_keep_the_line_rate_from_memory_to_memory() {
    for (width, max_frame) in
        WIDTHS.into_iter().flat_map(|width| [(width, 1518), (width, 4124), (width, 9216)])
    {
        let data = (max_frame - 28) / 8 * 8;
        let time = |frames: u64| {
            cycles(&format!(
                "preset=100g nodes=2 rails=1 algorithm=direct link.width={width} link.max_frame={max_frame} bytes={}",
                frames * data + 3
            ))
        };
        let (beat, bytes) = (width as f64 / 8.0, (data + 28) as f64);
        let ratio = (time(428) - time(300)) as f64 / 128.0 / ((bytes + 20.0) / beat);
        // 4,124 bytes take 33 beats of 128, which is longer than they and their gap.
        let least = ((bytes / beat).ceil() * beat / (bytes + 20.0)).max(1.0);
        assert!((ratio - least).abs() < 0.001, "{width} bits, {max_frame} bytes: {ratio}");
        assert!(ratio < 1.005 || (width, max_frame) == (1024, 4124));
    }
}

/// Inverts a bit of the byte at `address` on its way to memory, after the CRC has been checked.
struct Corrupting<W: Width> {
    stock: HostInterface<W>,
    address: u64,
    /// The beats of this frame so far.
    beats: u64,
}

impl<W: Width> Module for Corrupting<W> {
    type In<'a> = (ReaderIn<'a, W>, WriterIn<'a, W>);
    type Out<'a> = (ReaderOut<'a, W>, WriterOut<'a, W>);

    fn outputs(&self) -> Self::Out<'_> {
        self.stock.outputs()
    }

    fn clock(&mut self, now: Cycle, (reader, mut writer): Self::In<'_>) {
        let (beat, header, width) = (writer.rx_data, writer.header.fields, u64::from(W::BYTES));
        if beat.valid() && self.outputs().1.rx_data_ready {
            let place = (24 % width + self.address).wrapping_sub(header.offset);
            if header.range().contains(&self.address) && place / width == self.beats {
                let (mut data, part) = (beat.data(), (place % width / 8) as usize);
                data.set_part(part, data.part(part) ^ 1 << (place % 8 * 8));
                writer.rx_data =
                    if beat.last() { Beat::ending(data, beat.size()) } else { Beat::full(data) };
            }
            self.beats = if beat.last() { 0 } else { self.beats + 1 };
        }
        self.stock.clock(now, (reader, writer));
    }
}

#[test]
fn a_wrong_byte_in_any_page_of_any_node_fails_the_run_and_is_listed_there_and_downstream() {
    fn test<W: Width>() {
        let settings =
            format!("nodes=4 rails=1 algorithm=chain bytes=50001 link.width={}", 8 * W::BYTES);
        for (node, address) in [(1, 0), (2, 16_383), (3, 16_384), (1, 40_000), (2, 50_000)] {
            let mut simulation = simulation(&settings);
            let scope = format!("node{node}.adapter_a.host_interface");
            simulation
                .replace(&scope, move |stock| Corrupting::<W> { stock, address, beats: 0 })
                .unwrap();
            let outcome = simulation.run(Options::default()).unwrap();
            let listed: Vec<_> =
                outcome.report.missing.iter().map(|own| (own.node.0, own.ranges.clone())).collect();
            assert_eq!(
                listed,
                Vec::from_iter((node..4).map(|node| (node, vec![(address, address + 1)])))
            );
            assert_eq!(
                outcome.memory(NodeId(3))[address as usize],
                simulation.message()[address as usize] ^ 1
            );
            assert!(!outcome.report.verified);
        }
    }
    test::<u64>();
    test::<Bits512>();
    test::<Bits1024>();
}

#[test]
fn a_module_of_another_width_is_refused() {
    let make = |stock| Corrupting::<u64> { stock, address: 0, beats: 0 };
    let error =
        simulation("preset=400g").replace("node1.adapter_a.host_interface", make).unwrap_err();
    assert!(error.to_string().contains("Wide<128>"), "{error}");
}

#[test]
fn a_preset_lies_beneath_every_key_that_is_set() {
    let with = |settings: &str| Scenario::with(settings).unwrap();
    assert_eq!(with("rails=3 preset=400g"), with("preset=400g rails=3"));
    assert_eq!((with("rails=3 preset=400g").rails, with("preset=400g preset=100G").rails), (3, 4));
    assert_eq!(with("preset=400g preset=patent"), Scenario::default());
    let file = Scenario::parse("preset = \"400g\"\n[link]\nwidth = 512").unwrap();
    assert_eq!((file.rails, file.link.width), (8, 512));
    assert_eq!(
        Scenario::parse(&file.to_toml().unwrap()).unwrap().machine().unwrap(),
        file.machine().unwrap()
    );

    let warns =
        |scenario: &Scenario| !Plan::new(scenario, Limits::default()).unwrap().warnings.is_empty();
    for (old, new) in [("patent", "400g"), ("100g", "400g"), ("400g", "patent")] {
        let text = with(&format!("preset={old}")).to_toml().unwrap();
        let mut whole = Scenario::parse(&text).unwrap();
        assert!(!warns(&whole));
        whole.set("preset", new).unwrap();
        let edited = text.replace(&format!("preset = \"{old}"), &format!("preset = \"{new}"));
        assert!(warns(&whole) && (new == "patent" || warns(&Scenario::parse(&edited).unwrap())));
    }
    let machine = with("preset=400g").machine().unwrap();
    assert_eq!((machine.nanoseconds(100), machine.config.max_data()), (256.0, 4096));
}

#[test]
fn a_host_that_cannot_feed_the_links_is_told_what_would() {
    let warnings = |settings: &str| {
        Plan::new(&Scenario::with(settings).unwrap(), Limits::default()).unwrap().warnings
    };
    let base = "preset=400g nodes=3 algorithm=trees bytes=24000001";
    let starved = format!(
        "{base} memory.bandwidth=10GB/s adapter.completions=frame adapter.bandwidth=32GB/s"
    );
    let [warning] = &warnings(&starved)[..] else { panic!("one warning") };
    assert!(
        warning.contains("these rails need 800 GB/s and 98 million completions a second"),
        "{warning}"
    );
    let remedies: Vec<_> = warning.split(' ').filter(|word| word.contains('=')).collect();
    let mended = format!("{starved} {}", remedies.join(" "));
    assert!(remedies.len() == 3 && warnings(&mended).is_empty());
    assert!(cycles(&mended) as f64 <= 1.02 * cycles(base) as f64, "{warning}");
    assert!(warnings(&format!("{base} blocks=4096"))[0].ends_with("set blocks=auto"));
    assert!(warnings(&format!("{base} algorithm=multicast memory.bandwidth=500GB/s")).is_empty());
    for quiet in [
        "bytes=1GiB",
        "preset=100g bytes=1GiB",
        "preset=400g bytes=1GiB",
        &format!("{starved} bytes=100"),
    ] {
        assert!(warnings(quiet).is_empty(), "{quiet}");
    }
}

#[test]
fn a_bus_carries_its_bandwidth_and_is_named_as_the_bottleneck() {
    for (preset, bus) in [("patent", 0.5), ("400g", 20.0)] {
        let report = deliver(&format!(
            "preset={preset} nodes=2 algorithm=direct bytes=4MiB link.max_frame=4124 adapter.bandwidth={bus}GB/s"
        ));
        assert!(
            (0.98..1.0).contains(&(report.bytes as f64 / report.time_ns.unwrap() / bus)),
            "{report}"
        );
        assert!(report.bottleneck_reason.unwrap().ends_with("raise adapter.bandwidth"));
    }
}

#[test]
fn the_advice_on_a_wide_path_names_a_setting_that_helps() {
    let cases = [
        ("algorithm=trees blocks=256", "cpu.action_time", "10ns"),
        ("algorithm=binomial link.max_frame=64", "link.max_frame", "1518"),
        ("adapter.completions=frame cpu.action_time=400ns", "adapter.completions", "command"),
    ];
    for (case, key, value) in cases {
        let settings = format!("preset=100g nodes=4 bytes=1MiB {case}");
        let report = deliver(&settings);
        assert!(report.bottleneck_reason.as_ref().unwrap().contains(key), "{report}");
        assert!(
            3 * cycles(&format!("{settings} {key}={value}")) < 2 * report.cycles.unwrap(),
            "{case}"
        );
    }
}

#[test]
fn completions_by_command_survive_bit_errors_and_a_dead_link() {
    for faults in ["bit_error_rate=1e-6", "fail=node2.B@3us", "flip=node1.A@rx:3:999"] {
        let report = attempt(&simulation(&format!(
            "preset=100g nodes=5 bytes=200KB blocks=12 faults.{faults}"
        )))
        .report;
        assert!(report.verified && report.resent_frames > 0, "{report}");
    }
}

#[test]
fn a_run_that_forgets_frames_lists_few_and_gives_the_same_report() {
    let cases = [
        "algorithm=trees cpu.action_time=10ns",
        "algorithm=rotation adapter.completions=command blocks=3000",
        "algorithm=pipelined-exchange blocks=2000 switch.queues=voq faults.bit_error_rate=1e-7 faults.fail=node3.B@300us adapter.completions=command",
    ];
    for case in cases {
        let simulation = simulation(&format!("nodes=6 bytes=2MB link.max_frame=64 {case}"));
        let [all, few] = [false, true].map(|forget_frames| {
            simulation.run(Options { forget_frames, ..Options::default() }).unwrap()
        });
        assert!(all.report.verified && all.report == few.report, "{}\n{}", all.report, few.report);
        let listed = |outcome: &railcast::Outcome| outcome.departures(NodeId(0), Rail(0)).len();
        assert!(listed(&all) > 20_000 && listed(&few) < listed(&all) / 2, "{case}");
    }
}

#[test]
fn a_pipeline_stored_as_one_round_runs_as_its_whole_list_does() {
    for algorithm in ["trees", "chain", "double-tree", "pipelined-exchange"] {
        let settings = format!("nodes=7 root=2 bytes=90KB algorithm={algorithm} blocks=60");
        let scenario = Scenario::with(&format!(
            "{settings} faults.bit_error_rate=2e-5 faults.fail=node3.B@9us faults.timeout=9us"
        ))
        .unwrap();
        let round = Plan::new(&scenario, Limits::default()).unwrap().schedule;
        let list = railcast::schedule::Schedule::new(
            round.shape(),
            round.blocks().count(),
            round.transfers().to_vec(),
        );
        assert!(8 * round.first_round().len() < list.first_round().len(), "{algorithm}");
        assert_eq!(
            (round.length(), round.check(), round.transfer_count()),
            (list.length(), list.check(), list.transfer_count())
        );
        let [round, list] = [round, list].map(|schedule| {
            Simulation::with_schedule(&scenario, schedule)
                .unwrap()
                .run(Options::default())
                .unwrap()
                .report
        });
        assert!(round == list && round.resent_frames > 0, "{round}\n{list}");
    }
}
