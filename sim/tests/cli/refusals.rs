//! Bad input and outputs that cannot be written: exit 2, the cause, and nothing lost.

use crate::Shell;

#[test]
fn bad_input_is_refused_in_2_gib_before_any_output_is_touched() {
    let shell = Shell::new();
    let cases = [
        ("--nodes 16385", "the limit is 2 to 16384"),
        ("--nodes -1", "nodes cannot be `-1`"),
        ("--bytes 99999999999999999999", "too large"),
        ("--nodes 16384 --bytes 16GiB", "(--max-memory)"),
        ("--bytes 4GiB", "this host's limit"),
        ("--nodes 512 --bytes 1MiB --algorithm trees --blocks 16777215", "(--max-memory)"),
        ("--algorithm trees --blocks 16777216", "needs 16777218 blocks"),
        ("--nodes 9000 --rails 1 --algorithm pipelined-exchange", "of memory"),
        ("--nodes 16 --set link.latency=100ms", "(--max-memory)"),
        ("--set memory.bandwidth=1B/s", "leaves less than the limit"),
        ("--set adapter.buffer=100", "must hold a largest frame"),
        ("--payload nowhere", "payload nowhere: No such file"),
        ("--payload /dev/zero", "not a regular file"),
        ("--payload README.md --bytes 5", "but payload README.md has"),
        ("--algorithm trees --schedule x.csv", "in place of an algorithm"),
        ("--signals nothing", "matches no signal"),
        ("--from 9 --to 8", "past --to"),
        ("--threads 0", "--threads"),
        ("--plot missing/x.svg", "cannot write missing/x.svg"),
        ("README.md", "README.md: line "),
    ];
    for (flags, cause) in cases {
        let error = shell.exits(2, &format!("echo old > x.vcd; ulimit -v 2097152; railcast run --waves x.vcd --pcap x.pcapng --dump-memory m {flags}")).err;
        assert!(error.starts_with("error: ") && error.contains(cause), "{flags}: {error}");
        assert!(
            shell.read("x.vcd") == "old\n"
                && !shell.path("x.pcapng").exists()
                && !shell.path("m").exists(),
            "{flags}"
        );
    }
}

#[test]
fn an_output_never_overwrites_an_input() {
    let shell = Shell::new();
    shell.ok("mkdir m; echo 'nodes = 3' | tee s.toml x.gtkw m/node1.bin m/tb.sv; ln s.toml hard.svg; ln -s s.toml soft.vcd");
    let commands = [
        "run s.toml --pcap ./s.toml",
        "run s.toml --plot hard.svg",
        "run s.toml --waves soft.vcd",
        "run --payload x.gtkw --waves x.vcd",
        "run --payload m/node1.bin --dump-memory m",
        "sweep s.toml --vary seed=1 --out s.toml",
        "vectors switch_a --payload m/tb.sv --out m",
    ];
    for command in commands {
        assert!(
            shell
                .exits(2, &format!("railcast {command}"))
                .err
                .contains("would overwrite the input"),
            "{command}"
        );
    }
    assert_eq!(shell.ok("cat s.toml x.gtkw m/*"), "nodes = 3\n".repeat(4));
    assert!(shell.exits(2, "railcast run --waves y.vcd --pcap y.vcd").err.contains("two outputs"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_a_closed_pipe_is_no_panic() {
    let shell = Shell::new();
    shell.ok("for name in full.vcd full.fst full.svg; do ln -s /dev/full $name; done");
    for command in [
        "run > /dev/full",
        "run --waves full.vcd",
        "run --waves full.fst",
        "run --pcap /dev/full",
        "run --plot full.svg",
        "sweep --vary seed=1 --out /dev/full",
        "config > /dev/full",
    ] {
        assert!(
            shell.exits(2, &format!("railcast {command}")).err.contains("No space left"),
            "{command}"
        );
    }
    assert_eq!(
        shell
            .exits(2, "railcast plan --csv --nodes 256 --bytes 1MiB --algorithm trees | head -1")
            .err,
        ""
    );
    shell.exits(2, "railcast run --nodes 1 2> /dev/full");
}

#[test]
fn a_damaged_dump_is_an_error_and_no_verdict() {
    let shell = Shell::new();
    shell.ok("railcast run --bytes 9 --waves a.vcd; railcast run --bytes 9 --waves a.fst; head -c 2000 a.fst > cut.fst; sed 's/^b10/bq0/' a.vcd > bad.vcd; touch empty.vcd");
    for damaged in ["cut.fst", "bad.vcd", "empty.vcd", "README.md", "absent.vcd"] {
        assert!(
            shell
                .exits(2, &format!("railcast diff a.vcd {damaged}"))
                .err
                .starts_with(&format!("error: {damaged}: "))
        );
    }
}
