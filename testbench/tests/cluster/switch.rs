//! The crossbar against theory.

use railcast::traffic::{Measurement, Pattern, Traffic};
use railcast::{Limits, Scenario};

fn measure(settings: &str, traffic: Traffic) -> Measurement {
    traffic.measure(&Scenario::with(settings).unwrap(), Limits::default()).unwrap()
}

fn near(measurement: &Measurement, throughput: f64) {
    assert!(
        (measurement.throughput - throughput).abs() < 0.01,
        "{measurement}: {} for {throughput}",
        measurement.throughput
    );
}

#[test]
fn saturated_fifos_give_the_throughput_of_karol_hluchyj_and_morgan() {
    for (ports, throughput) in
        [(2, 0.75), (3, 0.6825), (4, 0.6552), (8, 0.6184), (16, 0.6016), (256, 0.586)]
    {
        near(
            &measure(
                &format!("nodes={ports}"),
                Traffic { cycles: Some(800_000 / ports), ..Traffic::default() },
            ),
            throughput,
        );
    }
}

#[test]
fn one_iteration_of_pim_gives_the_throughput_of_anderson() {
    for ports in [4, 16] {
        let settings = format!(
            "nodes={ports} switch.queues=voq switch.arbiter=random switch.slot=12 switch.buffer=256KiB"
        );
        near(
            &measure(&settings, Traffic { frame: 76, cycles: Some(100_000), ..Traffic::default() }),
            1.0 - (1.0 - 1.0 / f64::from(ports)).powi(ports),
        );
    }
}

#[test]
fn islip_carries_the_offered_load() {
    let settings =
        "nodes=16 switch.queues=voq switch.arbiter=islip switch.slot=12 switch.buffer=256KiB";
    near(
        &measure(
            settings,
            Traffic { load: 0.95, frame: 76, cycles: Some(200_000), ..Traffic::default() },
        ),
        0.95,
    );
}

#[test]
fn a_permutation_runs_at_the_line_rate_with_no_more_than_the_crossbars_latency() {
    for (frame, queues) in [(64, "fifo"), (65, "voq"), (71, "fifo"), (1518, "voq")] {
        let measurement = measure(
            &format!("switch.queues={queues}"),
            Traffic {
                pattern: Pattern::Permutation,
                frame,
                cycles: Some(50_000),
                ..Traffic::default()
            },
        );
        assert!(
            (measurement.throughput - 1.0).abs() < 0.001
                && measurement.max_latency_cycles == Some(71),
            "{measurement:?}"
        );
    }
}

#[test]
fn a_hotspot_is_shared_to_within_a_frame_or_starves() {
    let shares = |settings| {
        measure(
            &format!("nodes=5 {settings}"),
            Traffic { pattern: Pattern::Hotspot, ..Traffic::default() },
        )
    };
    for fair in ["", "switch.queues=voq", "switch.queues=voq switch.arbiter=islip"].map(shares) {
        assert!(
            fair.frames_by_input.iter().all(|frames| frames.abs_diff(800) <= 1)
                && fair.fairness > Some(0.9999),
            "{fair:?}"
        );
    }
    let fixed = shares("switch.arbiter=fixed");
    assert_eq!((fixed.frames_by_input, fixed.fairness), (vec![4000, 0, 0, 0, 0], Some(0.2)));
}

#[test]
fn bursts_carry_the_same_load_with_longer_waits() {
    let [smooth, bursty] = [Pattern::Uniform, Pattern::Bursty].map(|pattern| {
        measure(
            "nodes=16",
            Traffic { pattern, load: 0.3, cycles: Some(200_000), ..Traffic::default() },
        )
    });
    near(&smooth, 0.3);
    near(&bursty, 0.3);
    assert!(bursty.p99_latency_cycles.unwrap() > 2 * smooth.p99_latency_cycles.unwrap());
}

#[test]
fn virtual_output_queues_run_at_1024_ports() {
    near(
        &measure(
            "nodes=1024 switch.queues=voq switch.arbiter=islip",
            Traffic { load: 0.5, cycles: Some(2000), ..Traffic::default() },
        ),
        0.5,
    );
}

#[test]
fn no_window_is_short_enough_to_show_more_than_the_line_rate() {
    for (cycles, frame, load) in (1..40).flat_map(|cycles| [(cycles, 64, 0.2), (cycles, 200, 1.0)])
    {
        let traffic = Traffic { load, frame, cycles: Some(cycles), ..Traffic::default() };
        let measurement = measure("nodes=8", traffic);
        assert!(
            measurement.peak_output_throughput <= 1.0 && !measurement.settled,
            "{measurement:?}"
        );
    }
}

/// FIFOs saturate at 0.6016 with 16 ports, and a hotspot at 1/16.
#[test]
fn a_load_settles_only_below_saturation() {
    let is_settled = |settings, pattern, load| {
        measure(&format!("nodes=16 {settings}"), Traffic { pattern, load, ..Traffic::default() })
            .settled
    };
    let uniform = [0.1, 0.5, 0.6, 0.7, 1.0].map(|load| is_settled("", Pattern::Uniform, load));
    assert_eq!(uniform, [true, true, false, false, false]);
    assert!(is_settled("", Pattern::Permutation, 1.0));
    assert!(
        !is_settled("switch.arbiter=fixed", Pattern::Hotspot, 1.0),
        "the starved never come out"
    );
}
