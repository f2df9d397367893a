//! Dumps, the monitors in a whole run, and `diff`.

use crate::{checked, simulation};
use railcast::hw::signal::Format;
use railcast::waves::diff::{Comparison, NameMap, Source, compare};
use railcast::waves::{Clock, Dump, Trace};
use railcast::{Check, Cycle, Options, Waves};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

const SMALL: &str = "nodes=3 rails=2 algorithm=exchange bytes=500 link.rate=7Gb/s";

fn dump(path: &Path, settings: &str, cycles: Range<Cycle>, cap: u64) -> Dump {
    let simulation = simulation(settings);
    let mut dump = Dump::new(path, simulation.machine().clock, cap);
    simulation
        .run(Options { waves: Some(Waves { cycles, ..Waves::new(&mut dump, "") }), ..checked() })
        .unwrap();
    dump
}

fn diff(paths: [&Path; 2], map: &str) -> Result<Comparison, String> {
    let sources = paths.map(|path| Source { path: path.to_owned(), ..Source::default() });
    NameMap::parse(map)
        .and_then(|map| compare(&sources, &map, false))
        .map_err(|error| error.to_string())
}

#[test]
fn wellen_reads_back_every_value_of_both_formats() {
    let (folder, mut trace, clock) =
        (tempfile::tempdir().unwrap(), Trace::default(), Clock { bits_per_second: 7_000_000_000 });
    simulation(SMALL)
        .run(Options { waves: Some(Waves::new(&mut trace, "")), ..checked() })
        .unwrap();
    for (name, cycles) in [
        ("all.vcd", trace.cycles()),
        ("all.fst", trace.cycles()),
        ("part.vcd", 100..300),
        ("part.fst", 100..300),
    ] {
        let path = folder.path().join(name);
        dump(&path, SMALL, cycles.clone(), u64::MAX);
        let mut wave = wellen::simple::read(&path).unwrap();
        let vars: Vec<_> = wave
            .hierarchy()
            .all_vars()
            .map(|var| {
                (
                    wave.hierarchy()[var].full_name(wave.hierarchy()),
                    wave.hierarchy()[var].signal_ref(),
                )
            })
            .collect();
        wave.load_signals(&vars.iter().map(|var| var.1).collect::<Vec<_>>());
        assert_eq!((vars.len(), vars[0].0.as_str()), (trace.variables().len() + 2, "cluster.clk"));
        let (name, number) = (&vars[1].0, wave.get_signal(vars[1].1).unwrap());
        let numbers = number
            .iter_changes()
            .filter_map(|(_, value)| u64::from_str_radix(&value.to_bit_string().unwrap(), 2).ok());
        assert!(name == "cluster.cycle" && numbers.eq(cycles.start..=cycles.end));
        assert_eq!(
            wave.time_table().last().map(|&time| time.into()),
            Some(clock.picoseconds(cycles.end))
        );
        for (variable, (name, signal)) in trace.variables().iter().zip(&vars[2..]).step_by(3) {
            let signal = wave.get_signal(*signal).unwrap();
            for (cycle, expected) in
                (0..).zip(trace.values(name)).filter(|(cycle, _)| cycles.contains(cycle))
            {
                let step = wave
                    .time_table()
                    .binary_search(&((cycle as f64 * 64e3 / 7.0).round() as u64))
                    .unwrap();
                let value = signal.get_value_at(&signal.get_offset(step as u32).unwrap(), 0);
                match (variable.signal.format, value) {
                    (Format::State(names), wellen::SignalValueRef::String(name)) => {
                        assert_eq!(name, names[expected as usize])
                    }
                    (Format::State(_) | Format::Node, _) => {}
                    (_, value) => assert!(
                        value.to_bit_string().unwrap().ends_with(&format!(
                            "{expected:00$b}",
                            variable.signal.width.min(64) as usize
                        )),
                        "{name} in {cycle}"
                    ),
                }
            }
        }
    }
    let [vcd, fst, part] = ["all.vcd", "all.fst", "part.fst"].map(|name| folder.path().join(name));
    let whole = diff([&vcd, &fst], "").unwrap();
    assert_eq!(
        (whole.mismatch, whole.cycles, whole.paired),
        (None, trace.cycles().end, trace.variables().len())
    );
    let early = diff([&vcd, &part], "").unwrap();
    assert_eq!(
        (early.cycles, early.mismatch.map(|mismatch| (mismatch.cycle, mismatch.b))),
        (200, Some((300, "has ended".to_owned())))
    );
}

#[test]
fn a_dump_stops_at_its_cap_and_stays_readable() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, vcd, fst] =
        ["whole.vcd", "capped.vcd", "capped.fst"].map(|name| folder.path().join(name));
    dump(&whole, "bytes=40000", 0..u64::MAX, u64::MAX);
    for path in [vcd, fst] {
        let end = dump(&path, "bytes=40000", 0..u64::MAX, 300_000).capped_at().unwrap();
        assert!(end > 100 && path.metadata().unwrap().len() < 330_000);
        let refusal = diff([&whole, &path], "").unwrap_err();
        assert!(refusal.contains(&format!("size cap before cycle {end};")), "{refusal}");
        assert!(wellen::simple::read(&path).is_ok());
    }
}

#[test]
fn an_interrupted_run_fails_and_closes_its_dump() {
    let (folder, simulation, stop) =
        (tempfile::tempdir().unwrap(), simulation("bytes=200KB"), AtomicBool::new(false));
    let path = folder.path().join("stopped.fst");
    let mut dump = Dump::new(&path, simulation.machine().clock, u64::MAX);
    let progress = |share: f64| stop.store(share > 0.1, Ordering::Relaxed);
    let options = Options {
        waves: Some(Waves::new(&mut dump, "node1")),
        progress: Some(&progress),
        interrupt: Some(&stop),
        ..checked()
    };
    let report = simulation.run(options).unwrap().report;
    assert!(
        report.error.unwrap().starts_with("interrupted in cycle") && !report.waiting.is_empty()
    );
    assert_eq!(diff([&path, &path], "").unwrap().cycles, report.simulated_cycles);
}

#[test]
fn a_broken_rule_fails_the_run_and_leaves_its_waves() {
    let check = Check { gap_bytes: 40, ..checked().check.unwrap() };
    let report = simulation("algorithm=direct seed=9")
        .run(Options { check: Some(check.clone()), ..Options::default() })
        .unwrap()
        .report;
    let (text, path) = report.error.as_ref().unwrap().split_once("waves in ").unwrap();
    assert!(
        !report.verified && Path::new(path) == check.dump && wellen::simple::read(path).is_ok()
    );
    insta::assert_snapshot!(text);
}

#[test]
fn diff_finds_the_first_cycle_in_which_two_runs_part() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b] = ["a.vcd", "b.fst"].map(|name| folder.path().join(name));
    dump(&a, SMALL, 0..u64::MAX, u64::MAX);
    dump(&b, &format!("{SMALL} faults.flip=node2.B@rx:0:260"), 0..u64::MAX, u64::MAX);
    let mismatch = diff([&a, &b], "").unwrap().mismatch.unwrap();
    assert_eq!(mismatch.signal, "cluster.node2.adapter_b.net_interface.line_rx_data");
    insta::assert_snapshot!(mismatch.waveform);
}

/// A dump as another simulator might write it: `edges` gives reset, valid and data before each rising edge.
fn foreign(path: PathBuf, scope: &str, unit: &str, edges: &[(char, char, &str)]) -> PathBuf {
    let header = format!(
        "$timescale {unit} $end $scope module {scope} $end $var wire 1 ! clk $end $var wire 1 r rst_n $end $var wire 1 v s_valid $end $var wire 4 d s_data [3:0] $end $upscope $end $enddefinitions $end\n"
    );
    // The new values stand before the clock's edge in the file, at the same time.
    let cycle = |(index, (reset, valid, data)): (usize, &(char, char, &str))| {
        format!("#{}\n{reset}r\n{valid}v\nb{data} d\n1!\n#{}\n0!\n", 10 * index, 10 * index + 5)
    };
    std::fs::write(
        &path,
        header
            + &edges.iter().enumerate().map(cycle).collect::<String>()
            + &format!("#{}\n1!\n", 10 * edges.len()),
    )
    .unwrap();
    path
}

#[test]
fn diff_copes_with_timescales_resets_unknowns_and_names() {
    let folder = tempfile::tempdir().unwrap();
    let a = foreign(
        folder.path().join("a.vcd"),
        "model",
        "1ps",
        &[('1', '0', "0"), ('1', '1', "101"), ('1', '1', "11")],
    );
    let b = |last: (char, char, &str)| {
        foreign(
            folder.path().join("b.vcd"),
            "rtl",
            "10ns",
            &[('0', 'x', "x"), ('0', 'z', "z"), ('1', '0', "0"), ('1', '1', "101"), last],
        )
    };
    for map in [
        "model = rtl",
        "\u{feff}# names\r\n\r\n\"model.s_*\";\"rtl.s_*\"",
        "model.s_data[3:0] -> TOP.rtl.s_data\nmodel.s_valid\trtl.s_valid",
    ] {
        assert_eq!(
            diff([&a, &b(('1', '1', "11"))], map).map(|result| (result.mismatch, result.cycles)),
            Ok((None, 3)),
            "{map}"
        );
    }
    let unknown = diff([&a, &b(('1', '1', "1z"))], "model = rtl").unwrap().mismatch.unwrap();
    assert_eq!(
        (unknown.cycle, &*unknown.signal, &*unknown.a, &*unknown.b),
        (2, "model.s_data", "3", "[001z]")
    );
    let b = b(('1', '1', "11"));
    assert_eq!(
        diff([&a, &b], "model.s_data rtl.s_data\nmodel.s_valid rtl.s_valid").unwrap().unpaired,
        [["model.rst_n"], ["rtl.rst_n"]]
    );
    assert!(diff([&a, &b], "").unwrap_err().starts_with("no signal could be paired"));
    assert!(
        diff([&a, &b], "\nmodel = RTL")
            .unwrap_err()
            .starts_with("line 2 of the map: the second dump has no signal or scope `RTL`")
    );
    assert!(
        diff([&a, &b], "My own names\nmodel = rtl")
            .unwrap_err()
            .starts_with("line 1 of the map: expected")
    );
}
