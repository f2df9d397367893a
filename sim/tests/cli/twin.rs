//! The SystemVerilog twin against the model.

use crate::{Ran, Shell};

const MAC: &str = "cluster.node1.adapter_a.net_interface";
const SWITCH: &str = "cluster.switch_a";
/// Contention on one rail, buffers that run out of credits, and bit errors.
const ROUGH: &str = "--nodes 5 --rails 1 --algorithm exchange --bytes 3003 --set link.max_frame=203 --set switch.buffer=420 \
    --set adapter.buffer=300 --set faults.bit_error_rate=2e-4 --set faults.timeout=8us";
const GROUPS: &str = "--algorithm multicast --bytes 3001 --set link.max_frame=99 --set switch.latency=1ns --set faults.slow=A@0.7 \
    --set faults.bit_error_rate=2e-4 --set faults.timeout=8us --set faults.fail=node1.A@9us";

const ICARUS: &str = "iverilog -g2012 -o sim tb.sv twin.sv; vvp -n sim +dump";
const VERILATOR: &str = "verilator --binary --trace --trace-depth 1 -Wno-lint -j 2 --top-module tb tb.sv twin.sv > build.log; obj_dir/Vtb +dump";

fn source(module: &str) -> &'static str {
    if module == MAC { "testbench/rtl/net_interface.sv" } else { "testbench/rtl/crossbar.sv" }
}

/// Simulates the twin of `module`, with `edit` made to it. Returns the run and what `diff` says of its dump.
fn simulate(
    shell: &Shell,
    module: &str,
    scenario: &str,
    edit: (&str, &str),
    simulator: &str,
) -> (Ran, serde_json::Value) {
    shell.ok(&format!("rm -rf v; railcast vectors {module} {scenario} --out v"));
    let twin = shell.read(source(module));
    assert!(twin.contains(edit.0));
    std::fs::write(shell.path("v/twin.sv"), twin.replacen(edit.0, edit.1, 1)).unwrap();
    let ran = shell.run(&format!("cd v; {simulator}"));
    let verdict = shell.json(
        i32::from(ran.status != 0),
        "railcast diff v/model.vcd v/rtl.vcd --map v/names.map --json",
    );
    (ran, verdict)
}

#[test]
#[ignore = "needs verilator and iverilog"]
fn the_twin_matches_the_model_in_every_cycle() {
    let shell = Shell::new();
    let report = shell.json(0, &format!("railcast run {ROUGH} --json"));
    let sum = |list: &str, key: &str| {
        report[list].as_array().unwrap().iter().map(|port| port[key].as_u64().unwrap()).sum::<u64>()
    };
    assert!(
        sum("switch_ports", "arbitration_losses") > 0
            && sum("ports", "credits") > 0
            && report["crc_errors"] != 0
    );
    for module in [MAC, SWITCH] {
        for (scenario, simulator) in [
            (ROUGH, ICARUS),
            (GROUPS, ICARUS),
            ("--bytes 20011", ICARUS),
            (ROUGH, VERILATOR),
            (GROUPS, VERILATOR),
        ] {
            let (ran, verdict) = simulate(&shell, module, scenario, ("", ""), simulator);
            assert!(
                ran.out.contains(&format!("PASS {} cycles", verdict["equal_cycles"])),
                "{module} {scenario}\n{ran:?}"
            );
            assert!(
                verdict["equal"] == true && verdict["unpaired_a"].as_array().unwrap().is_empty()
            );
        }
    }
}

#[test]
#[ignore = "needs iverilog"]
fn junk_where_it_does_not_matter_passes_and_is_reported() {
    let edit = (
        "assign {line_tx_valid, line_tx_last, line_tx_keep, line_tx_data} = line;",
        "assign {line_tx_valid, line_tx_last, line_tx_keep} = line[73:64];
        for (genvar i = 0; i < 8; i++) assign line_tx_data[8*i +: 8] = line[64+i] ? line[8*i +: 8] : 'x;",
    );
    let (ran, verdict) =
        simulate(&Shell::new(), MAC, "--algorithm exchange --bytes 201", edit, ICARUS);
    let masked = verdict["masked"].as_array().unwrap().iter();
    let hiding: Vec<_> = masked
        .filter(|masked| !masked["first_hidden"].is_null())
        .map(|masked| &masked["signal"])
        .collect();
    assert!(ran.out.contains("PASS"), "{ran:?}");
    assert_eq!(hiding, [&format!("{MAC}.line_tx_data")]);
}

/// The cycle in which the model's own waves first meet `test`, given each of `signals` in turn.
fn first_cycle(module: &str, signals: &[String], mut test: impl FnMut(&[u64]) -> bool) -> usize {
    let settings = ROUGH
        .replace("--set ", "")
        .replace("--", "\n")
        .lines()
        .map(|flag| flag.replacen(' ', "=", 1))
        .collect::<Vec<_>>()
        .join(" ");
    let (simulation, mut trace) = (
        railcast::Simulation::new(&railcast::Scenario::with(&settings).unwrap()).unwrap(),
        railcast::waves::Trace::default(),
    );
    simulation
        .run(railcast::Options {
            waves: Some(railcast::Waves::new(&mut trace, module)),
            ..Default::default()
        })
        .unwrap();
    let columns: Vec<Vec<_>> = signals.iter().map(|name| trace.values(name).collect()).collect();
    (0..columns[0].len())
        .find(|&cycle| test(&columns.iter().map(|column| column[cycle]).collect::<Vec<_>>()))
        .unwrap()
}

#[test]
#[ignore = "needs verilator and iverilog"]
fn three_planted_faults_are_caught_at_the_right_cycle() {
    let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
    // The first beat with FCS bytes: the one before a spill, or else a last one.
    let fcs = first_cycle(MAC, &names(&["tx_state"]), |values| values[0] >= 3);
    // With a credit too many, `ready` rises while the model is one short of a largest frame's 26.
    let credit =
        first_cycle(MAC, &names(&["tx_state", "line_tx_room"]), |values| values == [0, 25]);
    // A pointer that stays makes the lowest input win, as the model's fixed arbiter does.
    let shell = Shell::new();
    shell.ok(&format!("railcast vectors {SWITCH} {ROUGH} --out a; railcast vectors {SWITCH} {ROUGH} --set switch.arbiter=fixed --out b"));
    let pointer = shell.json(1, "railcast diff a/model.vcd b/model.vcd --json")["cycle"]
        .as_u64()
        .unwrap() as usize;

    let faults = [
        (
            MAC,
            (
                "fcs = ~next_crc;",
                "fcs = ~{next_crc[7:0], next_crc[15:8], next_crc[23:16], next_crc[31:24]};",
            ),
            fcs,
        ),
        (MAC, ("room   <= CREDITS;", "room   <= CREDITS + 1;"), credit),
        (SWITCH, ("ahead <= ~(grant | grant - 1'b1);", "ahead <= ahead;"), pointer),
    ];
    for (module, edit, cycle) in faults {
        for simulator in [ICARUS, VERILATOR] {
            let (ran, verdict) = simulate(&shell, module, ROUGH, edit, simulator);
            assert!(
                ran.status != 0 && ran.out.contains(&format!("MISMATCH cycle {cycle} ")),
                "{edit:?} in {cycle}: {ran:?}"
            );
            assert_eq!(verdict["cycle"], cycle, "{edit:?}");
        }
    }
}

#[test]
#[ignore = "needs yosys"]
fn yosys_synthesises_the_twin_without_latches() {
    for (module, top) in [(MAC, "net_interface"), (SWITCH, "crossbar")] {
        let script = format!(
            "read_verilog -sv {}; synth -flatten -noabc -top {top}; check -assert; select -assert-none t:*LATCH*; select -assert-any t:*DFF*",
            source(module)
        );
        Shell::new().ok(&format!("yosys -q -p '{script}'"));
    }
}

#[test]
#[ignore = "needs iverilog"]
fn every_modules_testbench_compiles_and_fails_its_empty_module() {
    let shell = Shell::new();
    for scope in shell.ok("railcast vectors --nodes 2 --rails 1").lines().skip(8) {
        shell.ok(&format!("rm -rf v; railcast vectors {scope} --nodes 2 --rails 1 --bytes 99 --out v; cd v; iverilog -g2012 -o sim *.sv"));
        assert!(shell.exits(1, "cd v; vvp -n sim").out.contains("MISMATCH cycle 0 "), "{scope}");
        assert!(
            shell.exits(1, "vvp -n v/sim").out.contains("the tables are not in the working folder")
        );
    }
}
