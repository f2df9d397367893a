//! Outside judges: GTKWave, tshark, GNU parallel.

use crate::Shell;

#[test]
#[ignore = "needs gtkwave and xvfb"]
fn gtkwave_loads_every_signal_of_the_layout() {
    let shell = Shell::new();
    let script = "catch { foreach name [gtkwave::getDisplayedSignals] { puts \"shown $name\" }; puts \"end [gtkwave::getMaxTime]\" }\ngtkwave::/File/Quit\n";
    std::fs::write(shell.path("check.tcl"), script).unwrap();
    for dump in ["x.vcd", "x.fst"] {
        let cycles = shell.json(
            0,
            &format!("railcast run --algorithm exchange --bytes 6000 --waves {dump} --json"),
        )["cycles"]
            .as_u64()
            .unwrap();
        // GTKWave lists only open groups.
        let printed = shell.ok(&format!("sed 's/^@c00200/@800200/; s/^@1401200/@1000200/' x.gtkw >open.gtkw; timeout 120 xvfb-run -a gtkwave -S check.tcl {dump} open.gtkw"));
        let layout = shell.read("open.gtkw");
        let wanted: Vec<_> = layout
            .lines()
            .filter_map(|line| line.strip_prefix("+{")?.split_once("} "))
            .map(|(_, name)| name)
            .collect();
        let groups: Vec<_> = layout.lines().filter_map(|line| line.strip_prefix('-')).collect();
        let shown: Vec<_> = printed
            .lines()
            .filter_map(|line| line.strip_prefix("shown "))
            .filter(|name| !groups.contains(name))
            .collect();
        assert!(
            wanted.len() > 1000
                && wanted[0].starts_with("cluster.node0.adapter_a.tx_control.sending_to")
        );
        assert_eq!(shown, wanted);
        assert!(printed.contains(&format!("end {}\n", 6400 * cycles)), "{dump}");
    }
}

#[test]
#[ignore = "needs tshark"]
fn tshark_accepts_every_fcs_and_the_dissector_reads_the_header() {
    let shell = Shell::new();
    let fields = "tshark -n -r x.pcapng -X lua_script:sim/wireshark/railcast.lua -o eth.check_fcs:TRUE -T fields -e frame.interface_name -e eth.fcs.status";
    for bytes in (1..=8).flat_map(|tail| [tail, 1488 + 40 + tail]) {
        shell.ok(&format!(
            "railcast run --nodes 2 --algorithm direct --bytes {bytes} --pcap x.pcapng"
        ));
        let frames = if bytes > 1488 {
            format!("node1.A\t1\t2\t0\t1488\nnode1.A\t1\t2\t1488\t{}\n", bytes - 1488)
        } else {
            format!("node1.A\t1\t2\t0\t{bytes}\n")
        };
        assert_eq!(
            shell.ok(&format!("{fields} -e railcast.command -e railcast.offset -e railcast.size")),
            frames
        );
    }
    shell.ok("railcast run --nodes 2 --algorithm direct --bytes 1500 --set faults.flip=node1.A@rx:0:999 --pcap x.pcapng");
    assert_eq!(
        shell.ok(&format!("{fields} -e railcast.length")),
        "node1.A\t0\t\nnode1.A\t1\t\nnode0.A\t1\t1488\nnode1.A\t1\t\n"
    );
}

#[test]
#[ignore = "needs tshark"]
fn tshark_accepts_the_fcs_of_every_length_on_a_wide_path() {
    let shell = Shell::new();
    for width in [512, 1024] {
        let run = format!("railcast run --nodes 2 --algorithm direct --set link.width={width}");
        let printed = shell.ok(&format!(
            "for bytes in $(seq 170); do {run} --bytes $bytes --pcap - 2>/dev/null; done > x.pcapng
             {run} --bytes 20000 --preset 400g --set link.max_frame=9216 --pcap - >> x.pcapng
             tshark -n -r x.pcapng -o eth.check_fcs:TRUE -T fields -e eth.fcs.status"
        ));
        assert_eq!(printed, "1\n".repeat(173));
    }
}

#[test]
#[ignore = "needs GNU parallel"]
fn gnu_parallel_runs_the_shards() {
    let (shell, sweep) = (Shell::new(), "railcast sweep --bytes 999 --vary nodes=2,3,4,5,6");
    shell.ok(&format!("parallel {sweep} --shard {{}}/3 --out part{{}}.csv ::: 0 1 2; cat part*.csv > all.csv; test $(wc -l < all.csv) = 8; {sweep} --out all.csv"));
    assert_eq!(shell.read("all.csv"), shell.ok(sweep));
}

#[test]
#[ignore = "needs GNU time, and writes 1 GB"]
fn diff_streams_dumps_of_500_megabytes() {
    let shell = Shell::new();
    shell.ok("railcast run --nodes 16 --bytes 2MiB --waves a.vcd --max-waves 500MB; cp a.vcd b.vcd; test $(wc -c < a.vcd) -ge 500000000");
    let ran = shell.exits(2, "env time -q -f %M -o peak railcast diff a.vcd b.vcd");
    assert!(ran.out.starts_with("incomplete: no difference") && ran.err.contains("size cap"));
    assert!(shell.read("peak").trim().parse::<u64>().unwrap() < 150_000, "KiB");
}
