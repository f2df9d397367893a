use crate::{QUICK, attempt, cycles, deliver, simulation, traced};
use insta::assert_snapshot;
use railcast::report::Drops;
use railcast::{NodeId, Report};

fn fail(settings: &str) -> Report {
    let report = simulation(settings).run(Default::default()).unwrap().report;
    assert!(!report.verified && report.cycles.is_none() && report.time_ns.is_none(), "{report}");
    report
}

fn lacks(report: &Report) -> Vec<(u16, Vec<(u64, u64)>)> {
    report.missing.iter().map(|missing| (missing.node.0, missing.ranges.clone())).collect()
}

#[test]
fn a_bad_crc_is_repaired() {
    let settings = format!(
        "nodes=2 rails=1 algorithm=direct bytes=64 link.max_frame=64 faults.flip=node1.A@rx:0:200 {QUICK}"
    );
    let (outcome, trace) = traced("a_bad_crc_is_repaired", &settings, "");
    let report = &outcome.report;
    assert_eq!(
        (report.frames, report.crc_errors, report.control_frames, report.resent_frames),
        (4, 1, 1, 1)
    );
    let columns = "root_sends=node0.adapter_a.net_interface.line_tx_valid verdict=node1.adapter_a.rx_control.verdict stored=node1.adapter_a.host_interface.stored \
        cpu=node1.cpu.state asks=node1.adapter_a.net_interface.line_tx_valid root_cpu=node0.cpu.state";
    assert_snapshot!(trace.text(columns, 10..200));
}

#[test]
fn a_flipped_bit_anywhere_in_a_header_is_survived_and_counted_by_cause() {
    let mut causes = std::collections::BTreeSet::new();
    for bit in 0..200 {
        let Report { drops, resent_frames, .. } = deliver(&format!(
            "algorithm=direct bytes=128 link.max_frame=96 faults.flip=node0.A@tx:0:{bit} {QUICK}"
        ));
        assert_eq!(
            (resent_frames, Drops { bad_crc: 0, unroutable: 0, ..drops }),
            (1, Drops::default()),
            "bit {bit}"
        );
        causes.insert((drops.bad_crc, drops.unroutable));
    }
    assert_eq!(Vec::from_iter(causes), [(0, 1), (1, 0), (3, 0)], "no port, one port, or the group");
}

#[test]
fn a_lost_last_frame_and_a_lost_request_are_asked_for_again() {
    let report = deliver(
        "nodes=2 rails=1 algorithm=direct bytes=100 faults.flip=[node0.A@tx:0:3,node1.A@tx:0:300]",
    );
    assert_eq!(
        (report.drops.unroutable, report.crc_errors, report.control_frames, report.resent_frames),
        (1, 1, 2, 1)
    );
}

#[test]
fn a_link_that_dies_in_a_frame_is_left_for_another_rail() {
    for victim in ["node0.A", "node1.A", "switch.A"] {
        let report = deliver(&format!("algorithm=trees bytes=100KB faults.fail={victim}@10us"));
        assert!(
            report.resent_frames > 0 && report.drops.bad_crc + report.drops.runt > 0,
            "{report}"
        );
    }
}

#[test]
fn a_dead_crossbar_costs_at_most_two_and_a_half_times() {
    let [dead, sound] = ["switch.B@0us", "[]"]
        .map(|fail| cycles(&format!("nodes=64 bytes=1MiB faults.fail={fail}")));
    assert!(dead as f64 <= 2.5 * sound as f64, "{dead} against {sound}");
}

#[test]
fn without_retries_exactly_the_damaged_frame_is_missing_downstream() {
    let report = fail(
        "rails=1 algorithm=chain blocks=4 bytes=4000 faults.flip=node2.A@rx:2:999 faults.retry=false",
    );
    assert_eq!(lacks(&report), [(2, vec![(2000, 3000)]), (3, vec![(2000, 4000)])]);
    assert_eq!(
        report.node_done_cycles.iter().map(Option::is_some).collect::<Vec<_>>(),
        [true, true, false, false]
    );
    assert_snapshot!(report.to_string());
}

#[test]
fn a_dead_node_is_named_with_those_who_depend_on_it() {
    let report = fail("algorithm=exchange bytes=4000 faults.fail=node2@0us");
    assert_eq!(
        lacks(&report),
        [(1, vec![(1000, 2000)]), (2, vec![(0, 4000)]), (3, vec![(1000, 2000)])]
    );
    assert!(report.error.unwrap().contains("node2 died at 0s"));
    assert!(report.waiting[0].starts_with("node1.cpu waits for block 1 from node2.C since cycle "));
    assert_eq!(report.waiting[1], "node2.cpu is dead since cycle 0");
}

#[test]
fn a_dead_port_does_not_block_the_traffic_behind_it() {
    let outcome = attempt(&simulation(
        "rails=1 algorithm=direct faults.fail=node1.A@5us faults.max_retries=1",
    ));
    assert_eq!(
        outcome.report.missing.iter().map(|missing| missing.node).collect::<Vec<_>>(),
        [NodeId(1)]
    );
}

#[test]
fn a_hopeless_error_rate_ends_after_bounded_retries() {
    for rate in [3e-4, 1e-3, 0.5] {
        let report = fail(&format!("nodes=8 algorithm=chain faults.bit_error_rate={rate}"));
        assert!(report.frames < 20_000 && report.missing.len() == 7, "{report}");
    }
}

#[test]
fn a_node_that_starts_after_all_retries_does_not_fail_the_run() {
    let report = deliver("nodes=6 algorithm=chain bytes=9000 faults.late=node1@1s");
    assert!(report.control_frames > 0 && report.time_ns.unwrap() > 1e9);
}

#[test]
fn a_timeout_that_is_far_too_short_only_costs_time() {
    for hardware in ["cpu.action_time=10us", "memory.bandwidth=100MB/s"] {
        let report = deliver(&format!(
            "algorithm=direct nodes=9 rails=2 bytes=500 faults.timeout=2us {hardware}"
        ));
        assert!((1..500).contains(&report.control_frames), "{report}");
    }
}

#[test]
fn the_report_names_a_late_node_and_a_slow_rail() {
    let cases = [
        ("nodes=8 faults.late=node2@500us algorithm=trees", "waiting for node2 to start"),
        ("faults.late=node2@500us algorithm=direct", "waiting for node2 to start"),
        ("faults.late=node0@500us", "waiting for node0 to start"),
        ("faults.slow=switch.B@0.1 algorithm=trees", "the slow rail B"),
    ];
    for (settings, reason) in cases {
        let report = deliver(settings);
        assert!(report.bottleneck_reason.as_ref().unwrap().contains(reason), "{report}");
    }
}

#[test]
fn a_link_that_dies_while_all_wait_for_a_late_root_is_survived() {
    deliver(
        "nodes=3 rails=2 bytes=1 algorithm=chain faults.late=node0@50ms faults.fail=node2.B@40ms",
    );
}

#[test]
fn a_multicast_waits_for_a_late_node_as_long_as_it_takes() {
    deliver("algorithm=multicast bytes=200KB faults.late=node1@200ms");
}

#[test]
fn a_death_in_the_far_future_does_not_keep_a_failed_run_going() {
    let report = fail("faults.fail=[node2@0us,node3.B@1s,node1@9s] io.load=0.1 faults.retry=false");
    assert!(report.simulated_cycles < 10_000 && !report.error.unwrap().contains("node3.B"));
}

#[test]
fn collisions_behind_a_small_buffer_are_not_taken_for_losses() {
    assert_eq!(
        deliver(
            "nodes=9 rails=1 bytes=70000 algorithm=exchange adapter.buffer=1518 switch.buffer=200KB"
        )
        .control_frames,
        0
    );
}

#[test]
fn a_slow_cpu_that_holds_up_the_sender_is_not_taken_for_a_loss() {
    let settings = "nodes=16 rails=1 algorithm=direct link.max_frame=64 cpu.action_time=1us";
    let report = simulation(settings).run(Default::default()).unwrap().report;
    assert_eq!((report.verified, report.control_frames), (true, 0));
}

#[test]
fn a_multicast_may_overtake_a_unicast_and_both_are_repaired() {
    let mix = "step,src,dst,rail,block\n1,0,1,A,0\n2,0,all,A,1\n";
    let settings = "nodes=2 bytes=16KiB switch.queues=voq link.max_frame=64";
    let sound = crate::schedules::run_csv(settings, mix);
    assert_eq!((sound.frames, sound.control_frames), (512, 0));
    let flips = "faults.flip=[node0.A@tx:9:300,node0.A@tx:300:300]";
    let lossy = crate::schedules::run_csv(&format!("{settings} {flips}"), mix);
    assert_eq!((lossy.verified, lossy.resent_frames), (true, 2));
}

#[test]
fn a_node_is_done_only_when_its_cpu_has_heard() {
    let settings = "nodes=2 algorithm=direct bytes=1";
    assert!(deliver(&format!("{settings} faults.late=node1@50us")).time_ns > Some(50_100.0));
    let report = fail(&format!("{settings} faults.late=node1@50us faults.fail=node1@40us"));
    assert!(report.missing.is_empty() && report.node_done_cycles == [Some(0), None]);
    assert!(report.error.unwrap().ends_with("the CPU of node1 has not heard of its last byte"));
}
