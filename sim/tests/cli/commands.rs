use crate::Shell;
use serde_json::json;

#[test]
fn a_file_reaches_every_nodes_memory() {
    let shell = Shell::new();
    let report = shell.json(0, "head -c 5000 /dev/zero > zeros; railcast run --payload zeros --root 2 --check --dump-memory a/b --json");
    assert_eq!(
        (&report["verified"], &report["bytes"], &report["error"], &report["missing"]),
        (&json!(true), &json!(5000), &json!(null), &json!([]))
    );
    shell.ok("for node in 0 1 2 3; do cmp zeros a/b/node$node.bin; done");
}

#[test]
fn a_result_runs_again_to_the_same_bytes_from_anywhere() {
    let shell = Shell::new();
    shell.ok("cp README.md message; railcast run sim/scenarios/colliding.toml --payload message --seed 3 --set faults.bit_error_rate=1e-5 --json > first.json");
    assert_eq!(shell.ok("cd /; railcast run $OLDPWD/first.json --json"), shell.read("first.json"));
    let error = shell.exits(2, "tr a b < README.md > message; railcast run first.json").err;
    assert!(error.contains("message has changed: its checksum is"), "{error}");
}

#[test]
fn config_prints_a_scenario_that_run_accepts() {
    let (shell, flags) = (
        Shell::new(),
        "--nodes 5 --set link.rate=25Gb/s --set 'faults.fail=[\"switch.C@1us\"]' --payload README.md",
    );
    assert_eq!(
        shell.ok(&format!(
            "mkdir d; railcast config {flags} > d/s.toml; railcast run d/s.toml --json"
        )),
        shell.ok(&format!("railcast run {flags} --json"))
    );
}

#[test]
fn a_failed_run_exits_1_and_still_writes_everything() {
    let shell = Shell::new();
    let report = shell.json(1, "railcast run --set faults.fail=node3@5us --set faults.retry=false --waves x.fst --pcap x.pcapng --plot x.svg --dump-memory m --json");
    assert_eq!(
        (&report["cycles"], &report["node_done_cycles"][3], &report["verified"]),
        (&json!(null), &json!(null), &json!(false))
    );
    assert!(report["error"].as_str().unwrap().contains("node3 died at 5us"));
    assert_eq!(
        shell.json(
            0,
            "test -s x.pcapng -a -s x.svg -a -s m/node3.bin; railcast diff x.fst x.fst --json"
        )["equal_cycles"],
        report["simulated_cycles"]
    );
}

#[test]
fn compare_lists_what_it_skips_and_never_replaces_an_algorithm() {
    let shell = Shell::new();
    let table = shell.ok("railcast compare --nodes 600 --rails 1 --bytes 600 --algorithm binomial,exchange --max-memory 80MB --plot x.svg");
    assert!(
        table.contains("| binomial ") && table.contains("exchange was skipped: this needs about"),
        "{table}"
    );
    let reports =
        shell.json(0, "railcast compare sim/scenarios/colliding.toml --bytes 4000 --json");
    let names: Vec<_> = reports
        .as_array()
        .unwrap()
        .iter()
        .map(|report| report["chosen"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        railcast::algorithms::ALL
            .iter()
            .map(|algorithm| algorithm.name)
            .chain(["schedule"])
            .collect::<Vec<_>>()
    );
}

#[test]
fn an_exported_plan_runs_as_a_schedule_in_any_encoding() {
    let shell = Shell::new();
    let text = shell.ok("railcast plan --nodes 9 --root 4 --csv");
    std::fs::write(
        shell.path("s.csv"),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();
    let [planned, read] = ["", "--schedule s.csv"]
        .map(|flag| shell.json(0, &format!("railcast run --nodes 9 --root 4 --json {flag}")));
    assert_eq!(
        (&planned["node_done_cycles"], &planned["blocks"]),
        (&read["node_done_cycles"], &read["blocks"])
    );
    assert!(
        shell
            .exits(2, "railcast plan --nodes 8 --root 4 --schedule s.csv")
            .err
            .starts_with("error: s.csv: line ")
    );
}

#[test]
fn switch_gives_an_object_for_one_load_and_an_array_for_several() {
    let shell = Shell::new();
    assert!(
        shell.json(
            0,
            "railcast switch --pattern permutation --frame 9018 --ports 2 --cycles 50000 --json"
        )["throughput"]
            .as_f64()
            > Some(0.999)
    );
    let points = shell.json(0, "railcast switch --load 0.1,0.5 --cycles 5000 --json --plot x.svg");
    assert!(
        points[0]["mean_latency_cycles"].as_f64() < points[1]["mean_latency_cycles"].as_f64()
            && shell.read("x.svg").contains("polyline")
    );
}

#[test]
fn vectors_lists_the_instances_and_writes_a_line_for_each_cycle() {
    let shell = Shell::new();
    let scopes = shell.ok("railcast vectors --nodes 2 --rails 1");
    assert_eq!(scopes.lines().count(), 2 * 7 + 1);
    let cycles =
        shell.json(0, "railcast run --nodes 2 --rails 1 --bytes 99 --json")["cycles"].clone();
    for scope in scopes.lines().skip(7) {
        shell.ok(&format!("railcast vectors {scope} --nodes 2 --rails 1 --bytes 99 --out v"));
        assert!(
            ["v/inputs.hex", "v/outputs.hex", "v/mask.hex"]
                .iter()
                .all(|table| cycles == shell.read(table).lines().count()),
            "{scope}"
        );
    }
}

#[test]
fn completions_know_the_flags() {
    assert!(Shell::new().ok("railcast completions bash").contains("--dump-memory"));
}

#[test]
fn a_flip_or_a_window_that_misses_is_warned_of() {
    let shell = Shell::new();
    let warnings = shell
        .exits(0, "railcast run --set faults.flip=node1.A@rx:9999:1 --waves x.fst --from 999999")
        .err;
    assert!(
        warnings.contains("node1.A@rx:9999:1 had no effect")
            && warnings.contains("the waves are empty")
    );
    assert!(shell.exits(2, "railcast diff x.fst x.fst").err.contains("never rises"));
}
