//! No output replaces somebody's work, and no signal spoils one.

use crate::Shell;

#[test]
fn edited_files_of_vectors_are_kept_and_a_new_text_goes_beside_them() {
    let (shell, vectors) = (Shell::new(), "railcast vectors switch_a --bytes 9 --out v");
    let edited = "v/crossbar_empty.sv v/tb.sv v/names.map v/model.gtkw";
    shell.ok(&format!("{vectors} --to 50; sed -i '2i mine' {edited}; echo mine >> v/names.map"));
    let (before, ran) = (shell.ok(&format!("cat {edited}")), shell.exits(0, vectors));
    assert_eq!(shell.ok(&format!("cat {edited}")), before);
    assert_eq!(
        (ran.err.matches("is kept").count(), shell.ok("ls v/*.new")),
        (4, "v/tb.sv.new\n".into())
    );
    let cycles = shell.read("v/inputs.hex").lines().count();
    assert!(shell.read("v/tb.sv.new").contains(&format!("CYCLES = {cycles};")));

    shell.ok("mv v/tb.sv.new v/tb.sv");
    assert!(!shell.exits(0, &format!("{vectors} --to 60")).err.contains("tb.sv"));
    let error = shell.exits(2, &format!("echo 00 >> v/mask.hex; {vectors}")).err;
    assert!(
        error.contains("mask.hex was edited") && shell.read("v/inputs.hex").lines().count() == 61
    );
}

#[test]
fn vectors_end_their_run_at_to_and_at_their_cap() {
    let (shell, vectors) = (Shell::new(), "railcast vectors node1.system_controller --out v");
    let stopped = shell.exits(0, &format!("{vectors} --to 100 --set faults.fail=node2@10us"));
    assert!(stopped.out.starts_with("101 cycles") && !stopped.err.contains("error"));
    let capped = shell.exits(0, &format!("{vectors} --max-waves 1MB --set faults.late=node0@100s"));
    let bytes: u64 = shell.ok("cat v/*.hex v/model.vcd | wc -c").trim().parse().unwrap();
    assert!(capped.err.contains("at their cap") && bytes.abs_diff(1_000_000) < 1000, "{bytes}");
    let cycles =
        shell.json(2, "railcast diff v/model.vcd v/model.vcd --json")["equal_cycles"].clone();
    assert!(
        cycles == shell.read("v/mask.hex").lines().count()
            && shell.read("v/tb.sv").contains(&format!("= {cycles};"))
    );
}

#[test]
fn only_our_own_outputs_are_replaced() {
    let shell = Shell::new();
    let outputs = ["--waves x.vcd", "--waves x.fst", "--pcap x.pcapng", "--plot x.svg"];
    for output in outputs {
        let (run, file) =
            (format!("railcast run --bytes 9 {output}"), output.split_once(' ').unwrap().1);
        shell.ok(&format!(
            "touch {file}; {run}; cp {file} first; {run} --nodes 3; ! cmp -s first {file}"
        ));
        let error = shell.exits(2, &format!("cp README.md {file}; {run}")).err;
        assert!(error.contains(&format!("{file} was edited, or is not railcast's")), "{error}");
        shell.ok(&format!("cmp README.md {file}"));
    }
    shell.exits(2, "railcast compare --bytes 9 --plot y.svg; sed -i s/direct/naive/ y.svg; railcast switch --plot y.svg");
    shell.exits(2, "railcast sweep --vary seed=1 --plot y.svg");
    shell.exits(
        2,
        "railcast run --waves z.vcd; echo '#9999999999' >> z.vcd; railcast run --waves z.vcd",
    );
    let memory = "railcast run --bytes 9 --dump-memory m";
    shell.ok(&format!("{memory}; {memory} --seed 1; echo mine > m/node2.bin"));
    assert!(
        shell.exits(2, memory).err.contains("node2.bin was edited")
            && shell.read("m/node2.bin") == "mine\n"
    );
    assert!(shell.exits(2, "railcast run --pcap some.toml").err.contains("must end in .pcapng"));
    let kept = shell
        .exits(0, "railcast run --waves y.vcd; echo mine >> y.gtkw; railcast run --waves y.vcd");
    assert!(kept.err.contains("y.gtkw was edited") && shell.read("y.gtkw").ends_with("mine\n"));
}

#[test]
fn a_capture_on_stdout_is_the_capture_alone() {
    let shell = Shell::new();
    let report = shell.ok("railcast run --pcap x.pcapng");
    for piped in ["- | cat", "/dev/stdout | cat", "/dev/stdout", "y.pcapng"] {
        let ran = shell
            .exits(0, &format!("railcast run --pcap {piped} > y.pcapng; cmp x.pcapng y.pcapng"));
        assert!(ran.err.contains(&report) && !shell.path("-").exists(), "{piped}");
    }
}

#[test]
fn what_a_killed_run_left_is_replaced() {
    let (shell, vectors) = (Shell::new(), "railcast vectors switch_a --out v");
    shell.exits(137, &format!("{vectors} --bytes 64MiB & until [ -s v/model.vcd ]; do sleep 0.02; done; kill -9 $!; wait $!"));
    shell.ok(&format!("{vectors} --bytes 9"));
}

/// Starts a long run with a dump and a capture, and sends it `signals`.
fn signalled(prefix: &str, signals: &str) -> String {
    format!(
        "set -m; {prefix} railcast run --nodes 64 --bytes 4MiB --waves x.fst --signals node1 --pcap x.pcapng --json > r.json &
         until [ -s x.pcapng ]; do sleep 0.02; done; {signals}; wait $!"
    )
}

#[test]
fn every_signal_leaves_a_readable_dump_also_if_it_comes_twice() {
    for signal in ["INT", "TERM", "HUP"] {
        let shell = Shell::new();
        let ran = shell.exits(1, &signalled("", &format!("kill -{signal} $! -$!")));
        assert!(ran.err.contains("error: interrupted in cycle"), "{signal}");
        assert_eq!(
            shell.json(0, "test -s x.gtkw; railcast diff x.fst x.fst --json")["equal_cycles"],
            shell.json(0, "cat r.json")["simulated_cycles"]
        );
    }
}

#[test]
fn under_nohup_a_run_outlives_its_terminal() {
    let hangup = "kill -HUP $!; sleep 0.3; test ! -s r.json && touch alive; kill $!";
    let shell = Shell::new();
    shell.exits(1, &signalled("nohup", hangup));
    assert!(shell.path("alive").exists());
}
