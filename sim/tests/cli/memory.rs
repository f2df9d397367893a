//! The host's memory decides whether a run is made, and never what comes of it.

use crate::Shell;

#[test]
fn a_cap_gives_the_same_result_or_a_refusal() {
    let (shell, run) = (Shell::new(), "railcast run --nodes 64 --bytes 256KiB");
    let (free, mut refusals) = (shell.ok(run), 0);
    for cap in (20..=48).step_by(2) {
        let ran = shell.run(&format!("{run} --max-memory {cap}MiB"));
        assert!(ran.out == free || ran.status == 2 && ran.err.contains("--max-memory"), "{ran:?}");
        refusals += u32::from(ran.status == 2);
    }
    assert!((1..15).contains(&refusals));
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_address_space_gives_a_run_or_a_refusal() {
    let shell = Shell::new();
    shell.ok("railcast run --nodes 16 --bytes 4KiB --waves x.fst");
    let commands = [
        "run --nodes 1024 --bytes 1 --threads 8",
        "sweep --nodes 512 --bytes 1 --vary seed=1,2,3,4 --threads 4",
        "diff x.fst x.fst",
    ];
    for command in commands {
        for mebibytes in [30, 60, 100, 130, 160, 200, 300] {
            let ran = shell.run(&format!("ulimit -v {}; railcast {command}", 1024 * mebibytes));
            let is_refused = (ran.out.clone() + &ran.err).contains("this host's limit");
            assert!(ran.status == 0 || is_refused && mebibytes < 200, "{mebibytes}: {ran:?}");
        }
    }
}

#[test]
#[ignore = "needs GNU time"]
fn the_least_cap_that_admits_a_command_holds() {
    let commands = [
        "run --nodes 64 --bytes 256KiB --plot x.svg --set faults.bit_error_rate=1e-6",
        "run --nodes 2048 --bytes 1 --json",
        "run --nodes 512 --bytes 4KiB --check --pcap x.pcapng",
        "run --nodes 512 --bytes 4KiB --waves x.vcd",
        "run --nodes 64 --bytes 64KiB --waves x.fst --set link.latency=2us",
        "run --preset 400g --nodes 64 --bytes 16MiB",
        "plan --nodes 1024 --bytes 1MiB --algorithm pipelined-exchange",
        "compare --nodes 128 --bytes 16KiB",
        "sweep --nodes 256 --bytes 32KiB --vary seed=1,2,3,4",
        "vectors switch_a --nodes 256 --bytes 1KiB --out v",
        "switch --ports 1024 --cycles 2000",
    ];
    for command in commands {
        let (shell, mut cap) = (Shell::new(), 8_u64);
        loop {
            let ran = shell
                .run(&format!("env time -f %M -o peak railcast {command} --max-memory {cap}MiB"));
            let text = ran.out + &ran.err;
            let Some((_, needs)) = text.split_once("needs about ") else { break };
            cap = needs.split(' ').next().unwrap().parse::<railcast::scenario::Size>().unwrap().0
                >> 20;
        }
        let peak: u64 = shell.read("peak").trim().parse().unwrap();
        assert!((300 * cap..1126 * cap).contains(&peak), "{command}: {peak} KiB for {cap} MiB");
    }
}

#[test]
#[ignore = "needs GNU time"]
fn memory_grows_with_the_message_but_not_with_its_copies_blocks_or_frames() {
    let shell = Shell::new();
    let peak = |bytes: &str| {
        shell.ok(&format!("env time -f %M -o peak railcast run --preset 100g --nodes 32 --set link.max_frame=512 --bytes {bytes}"));
        shell.read("peak").trim().parse::<u64>().unwrap()
    };
    assert!(peak("24MiB") < peak("8MiB") + 2 * (16 << 10), "KiB");
}

#[test]
fn a_plan_of_any_size_is_short_and_takes_little_memory() {
    let (shell, plan) =
        (Shell::new(), "railcast plan --preset 400g --nodes 64 --bytes 1TiB --max-memory 64MiB");
    let (text, json) = (shell.ok(plan), shell.json(0, &format!("{plan} --json")));
    assert!(text.lines().count() < 60 && text.contains("estimate by the cost model"), "{text}");
    assert_eq!(json["transfers"], 63 * json["blocks"].as_u64().unwrap());
    assert!(json["estimated_cycles"].as_u64() > json["wire_bound_cycles"].as_u64());
}
