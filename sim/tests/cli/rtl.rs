//! RTL in a live run.

use crate::Shell;
use crate::twin::copy_twin;
use railcast::hw::primitives::stream;
use railcast::hw::signal::Direction;
use railcast::{Instance, Scenario};
use rand::RngExt;

const MODULES: [&str; 6] = [
    "host_interface",
    "tx_control",
    "net_interface",
    "rx_control",
    "system_controller",
    "crossbar",
];
const CHAIN: &str = "railcast run --rails 1 --algorithm chain --blocks 4 --bytes 9000";
const MAC: &str = "node1.adapter_a.net_interface";

/// The whole twin gives the model's capture and report.
fn twin_equals_model(scenario: &str) -> serde_json::Value {
    let glob = |module| {
        if module == "crossbar" { "{switch,leaf,spine}*".to_owned() } else { format!("*.{module}") }
    };
    let twin = MODULES
        .map(|module| format!("--rtl '{}=testbench/rtl/{module}.sv'", glob(module)))
        .join(" ");
    let shell = Shell::new();
    let model = shell.json(0, &format!("railcast run {scenario} --json --pcap model.pcap"));
    let rtl = shell.json(0, &format!("railcast run {scenario} --json --pcap rtl.pcap {twin}"));
    shell.ok("cmp model.pcap rtl.pcap");
    for key in ["cycles", "node_done_cycles", "ports", "crc_errors", "critical_path"] {
        assert!(!model[key].is_null() && model[key] == rtl[key], "{key} of {scenario}");
    }
    model
}

#[test]
#[ignore = "needs verilator"]
fn the_whole_twin_gives_the_models_cycles_and_capture() {
    twin_equals_model("--algorithm exchange");
    twin_equals_model("--algorithm multicast --bytes 30001 --set faults.fail=node1.A@3us");
    let rough =
        "--algorithm trees --nodes 17 --bytes 200001 --threads 2 --set faults.bit_error_rate=3e-6";
    let report = twin_equals_model(rough);
    let ports = report["switch_ports"].as_array().unwrap();
    assert!(report["crc_errors"] != 0 && ports.iter().any(|port| port["arbitration_losses"] != 0));
}

#[test]
#[ignore = "needs verilator"]
fn so_do_its_leaves_and_spines() {
    let fabric = "--nodes 6 --set fabric.leaf=2 --set fabric.routing=hash --set switch.buffer=4000";
    let trouble = "--set background.load=0.3 --set faults.fail=spine0.A@5us,leaf1-spine1.B@8us";
    for algorithm in ["exchange", "multicast"] {
        let report = twin_equals_model(&format!("{fabric} {trouble} --algorithm {algorithm}"));
        assert!(report["resent_frames"] != 0, "{algorithm}");
    }
}

#[test]
#[ignore = "needs verilator"]
fn so_does_the_wide_twin() {
    for preset in ["100g", "400g"] {
        twin_equals_model(&format!(
            "--preset {preset} --bytes 1000003 --set faults.bit_error_rate=3e-7"
        ));
    }
}

#[test]
#[ignore = "needs verilator"]
fn a_mac_with_three_more_stages_delivers_three_cycles_later_for_each_hop() {
    let shell = Shell::new();
    copy_twin(&shell, "twin", ("net_interface.sv", "module net_interface", "module inner"));
    let rtl = "--rtl '*.net_interface=sim/tests/cli/rtl/late_mac.sv,twin/net_interface.sv'";
    let done =
        |flags: &str| shell.json(0, &format!("{CHAIN} --json {flags}"))["node_done_cycles"].clone();
    let (stock, late) = (done(""), done(&format!("{rtl} --waves w.vcd --signals {MAC}")));
    for node in 0..4 {
        assert_eq!(late[node], stock[node].as_u64().unwrap() + 3 * node as u64);
    }
    assert!(shell.read("w.vcd").contains("rx_frame_data"));
}

#[test]
#[ignore = "needs verilator"]
fn rtl_that_corrupts_hangs_or_stops_fails_the_run_and_is_named() {
    let shell = Shell::new();
    let (end, when) = ("endmodule", "always @(posedge clk) if (line_tx_valid)");
    for (old, new, cause) in [
        (
            "body = tx_frame_data &",
            "body = (tx_frame_data ^ (tx_beats == 5)) &",
            "wrong bytes reached memory",
        ),
        ("assign tx_frame_ready =", "assign tx_frame_ready = 0; wire unused =", "stuck"),
        (end, &format!("{when} $finish; {end}"), "calls $finish at "),
        (end, &format!("final $fatal; {end}"), "$fatal"),
        (end, &format!("initial $finish; {end}"), "in cycle 0"),
        (end, &format!("{when} $fatal(1, \"why\"); {end}"), "$fatal"),
        (
            end,
            &format!("int n; {when} begin while (line_tx_valid) n++; $display(n); end {end}"),
            "a loop that never ends",
        ),
        (
            "state == DATA || is_free",
            "state == DATA || tx_frame_valid && is_free",
            "`tx_frame_ready` from its inputs",
        ),
        ("~(FULL << line_size)", "~(FULL << line_size) & 8'hfd", "keep-is-contiguous"),
        ("is_free && room >= MAX_BEATS", "state == IDLE", "gap-is-kept"),
        (
            "assign tx_frame_ready =",
            "assign tx_frame_ready = state == DATA || is_free; wire unused =",
            "credits-are-conserved",
        ),
    ] {
        copy_twin(&shell, "twin", ("net_interface.sv", old, new));
        let report = shell.json(
            1,
            &format!("{CHAIN} --json --set switch.buffer=1520 --set switch.latency=2us --rtl {MAC}=twin/net_interface.sv"),
        );
        let error = report["error"].as_str().unwrap();
        assert!(error.contains(cause) && error.contains(MAC), "{new}: {error}");
    }
}

#[test]
#[ignore = "needs verilator"]
fn rtl_that_does_not_build_or_fit_is_refused_with_the_cause() {
    let shell = Shell::new();
    for (old, new, cause) in [
        ("endmodule", "oops endmodule", "syntax error"),
        (
            "endmodule",
            "import \"DPI-C\" function void lacking(); initial lacking(); endmodule",
            "lacking",
        ),
        ("module net_interface", "module mac", "net_interface"),
        ("parameter MAX_FRAME", "localparam MOST = 1, MAX_FRAME", "MAX_FRAME"),
        (
            "[        1:0] rx_status",
            "[2:0] rx_status",
            "`rx_status` is an output of 3 bits, but must be an output of 2 bits",
        ),
        (
            "rx_frame_credit\n);",
            "credit\n); wire rx_frame_credit = credit;",
            "`rx_frame_credit` is missing",
        ),
    ] {
        copy_twin(&shell, "twin", ("net_interface.sv", old, new));
        let error = shell.exits(2, &format!("{CHAIN} --rtl {MAC}=twin/net_interface.sv")).err;
        assert!(error.contains(cause), "{new}: {error}");
    }
}

#[test]
#[ignore = "needs verilator"]
fn a_build_is_kept_until_a_source_changes_and_any_path_works() {
    let shell = Shell::new();
    copy_twin(
        &shell,
        "twin",
        (
            "net_interface.sv",
            "endmodule",
            "initial if (!$test$plusargs(\"quiet\")) $display(\"hello from %m\"); endmodule",
        ),
    );
    let folder = r#"d="my \"own\" mac's; \`x\` ü""#;
    let run = format!(
        r#"{folder}; XDG_CACHE_HOME="$PWD/$d/c c" {CHAIN} --json --rtl "{MAC}=$d/a 'b'.sv""#
    );
    shell.ok(&format!(r#"{folder}; mv twin "$d"; mv "$d/net_interface.sv" "$d/a 'b'.sv""#));
    let builds = || {
        let ran = shell.exits(0, &run);
        assert!(
            ran.out.starts_with('{') && ran.err.contains(&format!("hello from cluster.{MAC}")),
            "{ran:?}"
        );
        ran.err.contains("building")
    };
    assert!(builds() && !builds());
    shell.ok(&format!(r#"{folder}; echo >> "$d/crc32.sv""#));
    assert!(builds());
    shell.ok(&format!(r#"{folder}; echo oops > "$d/crc32.v""#));
    shell.exits(2, &run);
}

#[test]
#[ignore = "needs verilator"]
fn a_loss_that_recovery_hides_is_warned_of() {
    let shell = Shell::new();
    let once = "`timescale 1ns/1ps\nmodule net_interface";
    copy_twin(
        &shell,
        "twin",
        (
            "net_interface.sv",
            "fcs = ~next_crc;",
            "fcs = ~next_crc ^ (now < 900); int now; always @(posedge clk) now <= $time;",
        ),
    );
    shell.write(
        "twin/net_interface.sv",
        &shell.read("twin/net_interface.sv").replace("module net_interface", once),
    );
    let ran = shell.exits(
        0,
        &format!("{CHAIN} --json --rtl node0.adapter_a.net_interface=twin/net_interface.sv"),
    );
    assert!(
        ran.err.contains("although no fault is set")
            && ran.out.contains("node0.adapter_a.net_interface")
    );
}

#[test]
fn a_bad_request_for_rtl_is_refused_with_the_cause() {
    let shell = Shell::new();
    for (flag, cause) in [
        ("a.sv", "instances and files"),
        ("'*.rx_control=a.sv,'", "instances and files"),
        ("'*.rx_control=a.sv'", "a.sv"),
        ("'*.rx_contrl=README.md'", "rx_control"),
        ("'node1.*=README.md'", "cpu cannot be replaced"),
        ("'*.rx_control=README.md'", "no `verilator` on the PATH"),
    ] {
        let error = shell
            .exits(2, &format!("own=$(command -v railcast); PATH=/nowhere $own run --rtl {flag}"))
            .err;
        assert!(error.contains(cause), "{flag}: {error}");
    }
}

/// Wraps the twin of `instance`. The four numbers in noise.hex pick an output, a first cycle, a
/// count of cycles, and a bit to flip. Past the output's width, all its bits are flipped.
fn write_noisy(shell: &Shell, instance: &Instance, preset: &str) -> Vec<u32> {
    let Instance { scope, module, signals, parameters, .. } = instance;
    let file = format!("{module}.sv");
    copy_twin(shell, "twin", (&file, &format!("module {module}"), "module inner"));
    let header = shell.ok(&format!(
        "rm -rf v; railcast vectors {scope} --preset {preset} --to 0 --out v > log; grep -v endmodule v/*_empty.sv"
    ));
    let mut ports = std::collections::BTreeMap::<_, u32>::new();
    for signal in signals.iter().filter(|signal| signal.direction == Direction::Out) {
        *ports.entry(signal.port()).or_default() += signal.width;
    }
    let mut body = "int noise[4], now; initial $readmemh(\"noise.hex\", noise); always @(posedge clk) now <= rst ? 0 : now + 1;\n".to_owned();
    for (index, (port, width)) in ports.iter().enumerate() {
        body += &format!(
            "wire [{width}-1:0] sound_{port};\nassign {port} = sound_{port} ^ (noise[0] != {index} || now < noise[1] \
             || now >= noise[1] + noise[2] ? '0 : noise[3] < {width} ? {width}'b1 << noise[3] : '1);\n"
        );
    }
    let parameters: Vec<_> =
        parameters.iter().map(|(name, _)| format!(".{name}({name})")).collect();
    let connections: String = ports.keys().map(|port| format!(".{port}(sound_{port}), ")).collect();
    shell.write(
        "noisy.sv",
        &format!(
            "{header}{body}inner #({}) own ({connections}.*);\nendmodule\n",
            parameters.join(", ")
        ),
    );
    ports.into_values().collect()
}

#[test]
#[ignore = "needs verilator"]
fn wrong_bits_on_any_output_never_panic() {
    let runs: usize = std::env::var("RAILCAST_RUNS").map_or(1, |runs| runs.parse().unwrap());
    let cases =
        ["patent", "100g"].into_iter().flat_map(|preset| MODULES.map(|module| (preset, module)));
    for ((preset, module), seed) in cases.zip(0..) {
        let (shell, machine) =
            (Shell::new(), Scenario::with(&format!("preset={preset}")).unwrap().machine().unwrap());
        let scope = match module {
            "crossbar" => "switch_a".to_owned(),
            "system_controller" => format!("node1.{module}"),
            _ => format!("node1.adapter_a.{module}"),
        };
        let (widths, mut random) = (
            write_noisy(&shell, &Instance::find(&machine, &scope).unwrap(), preset),
            stream(seed, "noise", 0),
        );
        for (port, width) in widths.iter().enumerate().cycle().take(runs * widths.len()) {
            let (from, cycles) = (random.random_range(0..900), 1 << random.random_range(0..14));
            let noise = format!(
                "{port:x} {from:x} {cycles:x} {:x}",
                random.random_range(0..width + width / 4 + 1)
            );
            shell.write("noise.hex", &noise);
            let flags = "--algorithm exchange --bytes 20000 --set faults.timeout=4us --set faults.flip=node1.A@rx:1:200";
            let ran = shell.run(&format!(
                "timeout 60 railcast run --preset {preset} {flags} --rtl {scope}=noisy.sv,twin/{module}.sv # {noise}"
            ));
            assert!(
                ran.status == 0 || ran.status == 1 && ran.err.contains(&scope),
                "{noise}: {ran:?}"
            );
        }
    }
}
