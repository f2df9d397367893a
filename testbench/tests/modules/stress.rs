//! The stimulus of `vectors --stress`, on the stock modules and under the monitors.

use railcast::Scenario;
use railcast_hw::crossbar::Crossbar;
use railcast_hw::node::adapter::host_interface::HostInterface;
use railcast_hw::node::adapter::net_interface::NetInterface;
use railcast_hw::node::adapter::rx_control::RxControl;
use railcast_hw::node::adapter::tx_control::TxControl;
use railcast_hw::node::io_adapter::IoAdapter;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::system_controller::SystemController;
use railcast_hw::{Config, Position, with_width};
use railcast_testbench::{Stress, Stressed, stress};

fn covers<M: Stressed>(config: &Config, seed: u64) {
    let coverage = stress("stress", config, Stress { seed, ..Stress::default() }, |stock: M| stock);
    assert!(
        coverage.missed().is_empty(),
        "{}, seed {seed}: {coverage}",
        std::any::type_name::<M>()
    );
    assert!(coverage.names().len() >= 2);
}

fn covers_all(settings: &str) {
    let config =
        Scenario::with(&format!("{settings} io.load=0.3")).unwrap().machine().unwrap().config;
    let seeds = std::env::var("RAILCAST_RUNS").map_or(1, |runs| runs.parse().unwrap());
    for seed in 0..seeds {
        with_width!(config, W => {
            covers::<HostInterface<W>>(&config, seed);
            covers::<TxControl<W>>(&config, seed);
            covers::<NetInterface<W>>(&config, seed);
            covers::<RxControl<W>>(&config, seed);
            covers::<Crossbar<W>>(&config, seed);
            covers::<Memory<W>>(&config, seed);
        });
        covers::<SystemController>(&config, seed);
        covers::<IoAdapter>(&config, seed);
    }
}

#[test]
fn every_cover_point_is_hit_on_the_default_hardware() {
    covers_all("");
}

#[test]
fn every_cover_point_is_hit_on_the_presets() {
    covers_all("preset=100g");
    covers_all("preset=400g");
}

#[test]
fn the_cover_points_of_the_other_keys_are_hit() {
    covers_all(
        "adapter.completions=command adapter.bandwidth=1GB/s memory.bandwidth=25GB/s switch.queues=voq switch.arbiter=islip",
    );
}

#[test]
fn those_of_leaves_and_spines_are_hit_too() {
    for queues in ["fifo", "voq"] {
        let settings = format!("nodes=12 fabric.leaf=3 fabric.spines=2 switch.queues={queues}");
        let config = Scenario::with(&settings).unwrap().machine().unwrap().config;
        for position in [Position::Leaf(1), Position::Spine(0)] {
            let own = Stress { position, ..Stress::default() };
            let coverage = stress("stress", &config, own, |stock: Crossbar| stock);
            assert!(coverage.missed().is_empty(), "{position} {queues}: {coverage}");
        }
    }
}

#[test]
fn a_short_stress_lists_what_it_has_not_hit() {
    let short = Stress { cycles: 30, ..Stress::default() };
    let coverage = stress("stress", &Config::default(), short, |stock: RxControl| stock);
    assert!(coverage.missed().contains(&"buffer_wraps") && coverage.missed() != coverage.names());
}
