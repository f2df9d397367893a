//! A testbench for each primitive and module alone, then for an adapter, a node and a rail.

mod adapter;
mod arbiters;
mod cpu;
mod crossbar;
mod host_interface;
mod link;
mod memory;
mod monitors;
mod net_interface;
mod node;
mod primitives;
mod rx_control;
mod stress;
mod system_controller;
mod tx_control;
mod wide;

use railcast_hw::frame::Descriptor;
use railcast_hw::{Config, NodeId};

/// Short latencies and frames, so that a behaviour fits a screen. A full frame has 64 data bytes.
fn small() -> Config {
    let mut config = Config {
        bytes: 1024,
        max_frame: 96,
        link_latency: 2,
        adapter_buffer: 32,
        memory_latency: 3,
        action_time: 2,
        ..Config::default()
    };
    (config.switch.latency, config.switch.buffer) = (2, 32);
    config
}

fn send(peer: u16, offset: u64, length: u64) -> Descriptor {
    Descriptor { peer: NodeId(peer), command: 1, tag: 0, offset, length }
}

/// The message that `test` panics with.
fn failure(test: impl FnOnce() + std::panic::UnwindSafe) -> String {
    let panic = std::panic::catch_unwind(test).expect_err("the planted fault went unnoticed");
    panic
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| panic.downcast_ref::<&str>().unwrap_or(&"").to_string())
}
