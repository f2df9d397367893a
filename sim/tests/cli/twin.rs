//! The SystemVerilog twin against the model's vectors.

use crate::{Ran, Shell};

const HOST: &str = "cluster.node1.adapter_a.host_interface";
const TX: &str = "cluster.node1.adapter_a.tx_control";
const MAC: &str = "cluster.node1.adapter_a.net_interface";
const RX: &str = "cluster.node1.adapter_a.rx_control";
const CONTROLLER: &str = "cluster.node1.system_controller";
const SWITCH: &str = "cluster.switch_a";
const TWINS: [&str; 6] = [HOST, TX, MAC, RX, CONTROLLER, SWITCH];
/// Contention on one rail, buffers that run out of credits, and bit errors.
const ROUGH: &str = "--nodes 5 --rails 1 --algorithm exchange --bytes 3003 --set link.max_frame=203 --set switch.buffer=420 \
    --set adapter.buffer=300 --set faults.bit_error_rate=2e-4 --set faults.timeout=8us";
/// Every parameter away from its default.
const ODD: &str = "--nodes 3 --set link.max_frame=203 --set switch.buffer=700 --set adapter.buffer=600 --set switch.latency=1ns \
    --set faults.slow=A@0.7 --set switch.slot=3 --set adapter.completions=command --set adapter.bandwidth=3GB/s --set memory.bandwidth=7GB/s";

const ICARUS: &str = "iverilog -g2012 -s tb -o sim tb.sv twin/*.sv; vvp -n sim +dump";
const VERILATOR: &str = "verilator --binary --trace --trace-depth 1 -Wno-lint -j 2 --top-module tb twin/*.sv tb.sv > build.log; obj_dir/Vtb +dump";

/// A file of the twin, a text in it, and what takes that text's place.
pub type Edit<'a> = (&'a str, &'a str, &'a str);
const NO_EDIT: Edit = ("ram.sv", "", "");

/// Copies the twin to `folder`, with `edit` made to it.
pub fn copy_twin(shell: &Shell, folder: &str, (file, old, new): Edit) {
    shell.ok(&format!("rm -rf {folder}; cp -r testbench/rtl/ {folder}"));
    let text = shell.read(&format!("{folder}/{file}"));
    assert!(text.contains(old), "{file} no longer has: {old}");
    shell.write(&format!("{folder}/{file}"), &text.replacen(old, new, 1));
}

/// Simulates the twin of `module`, with `edit` made to it. Returns the run and what `diff` says of its dump.
fn simulate(
    shell: &Shell,
    module: &str,
    scenario: &str,
    edit: Edit,
    simulator: &str,
) -> (Ran, serde_json::Value) {
    shell.ok(&format!("rm -rf v; railcast vectors {module} {scenario} --out v"));
    copy_twin(shell, "v/twin", edit);
    let ran = shell.run(&format!("cd v; {simulator}"));
    let verdict = shell.json(
        i32::from(ran.status != 0),
        "railcast diff v/model.vcd v/rtl.vcd --map v/names.map --json",
    );
    (ran, verdict)
}

/// Returns what the testbench printed.
fn matches(module: &str, scenario: &str, simulator: &str) -> String {
    let (ran, verdict) = simulate(&Shell::new(), module, scenario, NO_EDIT, simulator);
    let passed = ran.out.contains(&format!("PASS {} cycles", verdict["equal_cycles"]));
    assert!(passed, "{module} {scenario}\n{ran:?}");
    assert!(verdict["equal"] == true && verdict["unpaired_a"].as_array().unwrap().is_empty());
    ran.out
}

#[test]
#[ignore = "needs iverilog"]
fn the_twin_passes_the_stress_at_every_width() {
    for module in TWINS {
        let printed = matches(module, "--stress", ICARUS);
        assert!(printed.contains("cover points hit\n"), "{printed}");
        for scenario in [
            format!("--cycles 7000 --seed 1 {ODD} --set switch.arbiter=random"),
            format!("--cycles 3000 --seed 2 {ODD} --preset 100g --set switch.arbiter=fixed"),
            "--cycles 7000 --seed 3 --preset 400g".to_owned(),
        ] {
            matches(module, &format!("--stress {scenario}"), ICARUS);
        }
    }
}

#[test]
#[ignore = "needs iverilog"]
fn the_twin_is_a_leaf_and_a_spine_too() {
    let fabric = "--set nodes=11 --set fabric.leaf=3 --set fabric.spines=3";
    for module in ["cluster.leaf1_b", "cluster.spine2_a"] {
        let printed = matches(module, &format!("--stress {fabric}"), ICARUS);
        assert!(printed.contains("cover points hit\n"), "{printed}");
        let odd = format!("{ODD} {fabric} --set switch.arbiter=random --set fabric.routing=hash");
        matches(module, &format!("--stress --cycles 9000 --seed 1 {odd}"), ICARUS);
    }
    matches("cluster.leaf3_a", &format!("--stress --cycles 5000 --preset 100g {fabric}"), ICARUS);
    let dying =
        "--set faults.fail=spine0.A@2us --set fabric.reroute_time=1us --set background.load=0.2";
    matches("cluster.leaf0_a", &format!("{ROUGH} --set fabric.leaf=2 {dying}"), ICARUS);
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
    for module in TWINS {
        matches(module, ROUGH, ICARUS);
    }
    matches(MAC, ROUGH, VERILATOR);
    matches(SWITCH, "--stress", VERILATOR);
}

#[test]
#[ignore = "needs iverilog"]
fn junk_where_it_does_not_matter_passes_and_is_reported() {
    let edit = ("net_interface.sv", "body | {{WIDTH{1'b0}}, fcs}", "body | {{WIDTH{1'bx}}, fcs}");
    let (ran, verdict) =
        simulate(&Shell::new(), MAC, "--algorithm exchange --bytes 201", edit, ICARUS);
    let masked = verdict["masked"].as_array().unwrap().iter();
    let hiding: Vec<_> = masked
        .filter(|masked| !masked["first_hidden"].is_null())
        .map(|masked| &masked["signal"])
        .collect();
    assert!(ran.out.contains("PASS"), "{ran:?}");
    assert!(hiding.contains(&&format!("{MAC}.line_tx_data").into()), "{hiding:?}");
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

    let swapped = "fcs = ~{next_crc[7:0], next_crc[15:8], next_crc[23:16], next_crc[31:24]};";
    let faults = [
        (MAC, ("net_interface.sv", "fcs = ~next_crc;", swapped), fcs),
        (MAC, ("net_interface.sv", "rst ? CREDITS :", "rst ? CREDITS + 1 :"), credit),
        (SWITCH, ("arbiter.sv", "ahead <= first ^ -first;", "ahead <= ahead;"), pointer),
    ];
    for (module, edit, cycle) in faults {
        for simulator in [ICARUS].into_iter().chain((cycle == fcs).then_some(VERILATOR)) {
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
#[ignore = "needs iverilog"]
fn the_stress_catches_what_a_sound_broadcast_cannot() {
    for (module, edit) in [
        (RX, ("rx_control.sv", "rx_status == 1 ? BAD_CRC : ", "")),
        (RX, ("rx_control.sv", "data_end > buffer_bytes", "data_end[47:0] > buffer_bytes")),
        (RX, ("rx_control.sv", "peer >= nodes", "peer > nodes")),
        (
            RX,
            (
                "rx_control.sv",
                "remaining, overflowed, verdict, rx_frame_credit} <= '0;",
                "remaining, overflowed, verdict, rx_frame_credit} <= {overflowed === 1'b1, 5'b0};",
            ),
        ),
        (
            MAC,
            (
                "net_interface.sv",
                "next_rx_crc == 32'hdebb20e3",
                "next_rx_crc[30:0] == 31'h5ebb20e3",
            ),
        ),
        (HOST, ("host_reader.sv", "[47:0] normal_done,", "[15:0] normal_done,")),
        (HOST, ("host_reader.sv", "urgent_done <= next_done", "urgent_done <= next_done[13:0]")),
        (TX, ("tx_control.sv", "burst_offset + sent", "burst_offset")),
        (TX, ("tx_control.sv", "2'b0, node,", "8'b0, node[7:0],")),
        (
            MAC,
            (
                "net_interface.sv",
                "rx_ends = line_rx_valid && line_rx_last",
                "rx_ends = line_rx_last",
            ),
        ),
        (
            HOST,
            (
                "host_reader.sv",
                "read_address + WORD",
                "{read_address[47:32], read_address[31:0] + 32'd64}",
            ),
        ),
        (
            CONTROLLER,
            (
                "system_controller.sv",
                "always_ff @(posedge clk)\n    if (rst)",
                "always_ff @(posedge clk)\n    if (rst && $time < 9000)",
            ),
        ),
        (SWITCH, ("crossbar.sv", "address[31:0] == {5'b0, rail, 24'd2}", "address[23:0] == 24'd2")),
    ] {
        let (ran, _) = simulate(&Shell::new(), module, "--stress", edit, ICARUS);
        assert!(ran.status != 0 && ran.out.contains("MISMATCH"), "{edit:?}: {ran:?}");
    }
}

#[test]
#[ignore = "needs iverilog"]
fn the_memory_and_the_io_adapter_can_be_matched_from_their_vectors() {
    let shell = Shell::new();
    for module in ["node0.memory", "node1.memory", "node1.io_adapter"] {
        for flags in ["", "--stress --cycles 3000", "--preset 100g --stress --cycles 1000"] {
            shell.ok(&format!(
                "rm -rf v; railcast vectors {module} --bytes 5003 --set io.load=0.3 {flags} --out v"
            ));
            let printed = shell.ok(
                "cd v; iverilog -g2012 -s tb -o sim tb.sv ../sim/tests/cli/rtl/core.sv; vvp -n sim",
            );
            assert!(printed.contains("PASS"), "{printed}");
        }
    }
}

#[test]
#[ignore = "needs iverilog"]
fn no_testbench_passes_a_module_that_does_nothing() {
    let shell = Shell::new();
    let tie_low = r"sed -i -E 's/^( +output logic .*[a-z])(,?)$/\1 = 0\2/' *_empty.sv";
    for scope in shell.ok("railcast vectors --nodes 2 --rails 1").lines() {
        shell.ok(&format!("rm -rf v; railcast vectors {scope} --nodes 2 --rails 1 --bytes 99 --out v; cd v; {tie_low}; iverilog -g2012 -o sim *.sv"));
        let printed = shell.exits(1, "cd v; vvp -n sim").out;
        assert!(printed.contains("MISMATCH") || printed.contains("prove nothing"), "{scope}");
        assert!(
            shell.exits(1, "vvp -n v/sim").out.contains("the tables are not in the working folder")
        );
    }
}

#[test]
fn a_stress_follows_its_seed_and_its_length_and_reports_its_cover_points() {
    let shell = Shell::new();
    let stress = |flags: &str| {
        let printed = shell.ok(&format!("railcast vectors {RX} --stress {flags} --out v"));
        (printed, shell.read("v/inputs.hex"))
    };
    let (printed, inputs) = stress("--cycles 500");
    assert!(printed.starts_with("500 cycles") && printed.contains("; not hit: "), "{printed}");
    assert!(inputs == stress("--cycles 500").1 && inputs != stress("--cycles 500 --seed 1").1);
    assert!(stress("").0.ends_with(" cover points hit\n"));
    let idle =
        shell.exits(0, "railcast vectors node0.adapter_a.rx_control --algorithm direct --out v");
    assert!(idle.out.contains("\n0 of ") && idle.err.contains("passes nothing"), "{idle:?}");
    assert!(!shell.ok("railcast vectors").contains("cpu"));
    assert!(shell.exits(2, "railcast vectors node0.cpu --out w").err.contains("firmware"));
}

#[test]
fn every_instance_of_a_module_has_the_same_parameters_and_the_queues_are_among_them() {
    let shell = Shell::new();
    let header = |module: &str, flags: &str| {
        shell.ok(&format!(
            "rm -rf v; railcast vectors {module} {flags} --to 9 --out v > log; cat v/*_empty.sv"
        ))
    };
    for module in ["tx_control", "rx_control"] {
        let other = header(&format!("node5.adapter_b.{module}"), "--nodes 7 --bytes 99");
        assert_eq!(header(&format!("node1.adapter_a.{module}"), ""), other);
    }
    assert_eq!(header("switch_a", ""), header("switch_c", ""));
    let islip = header(
        "switch_a",
        "--set switch.queues=voq --set switch.arbiter=islip --set switch.iterations=2",
    );
    assert!(["VOQ = 0", "ARBITER = 0", "ITERATIONS = 1"].iter().all(|text| islip.contains(text)));
    assert!(
        [".VOQ(1)", ".ARBITER(3)", ".ITERATIONS(2)"]
            .iter()
            .all(|text| shell.read("v/tb.sv").contains(text))
    );
}
