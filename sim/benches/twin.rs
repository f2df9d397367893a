//! The model against its SystemVerilog twin under Verilator: a whole cluster, and one instance.
//! It times runs alone, without planning or building, and takes the best of three in turn.

use railcast::{Options, Result, Scenario, Simulation};
use std::time::Instant;

/// Each module, all its instances, and one of them.
const MODULES: [(&str, &str, &str); 6] = [
    ("host_interface", "*.host_interface", "node1.adapter_a.host_interface"),
    ("tx_control", "*.tx_control", "node1.adapter_a.tx_control"),
    ("net_interface", "*.net_interface", "node1.adapter_a.net_interface"),
    ("rx_control", "*.rx_control", "node1.adapter_a.rx_control"),
    ("system_controller", "*.system_controller", "node1.system_controller"),
    ("crossbar", "switch_*", "switch_a"),
];

/// Prints the delivered megabytes a second of the model, and with the twin of each module in place
/// of the instances that its glob matches.
fn compare(title: &str, settings: &str, twins: &[(&str, &str)]) -> Result<()> {
    let scenario = Scenario::with(settings)?;
    let mut simulations = [Simulation::new(&scenario)?, Simulation::new(&scenario)?];
    for (module, glob) in twins {
        let file = format!("{}/../testbench/rtl/{module}.sv", env!("CARGO_MANIFEST_DIR"));
        simulations[1].replace_with_rtl(glob, &[file.into()], |_| {})?;
    }
    let (mut seconds, mut cycles) = ([f64::MAX; 2], [None; 2]);
    for side in [0, 1, 0, 1, 0, 1] {
        let (options, start) = (Options { threads: Some(1), ..Options::default() }, Instant::now());
        cycles[side] = simulations[side].run(options)?.report.cycles;
        seconds[side] = seconds[side].min(start.elapsed().as_secs_f64());
    }
    assert!(cycles[0].is_some() && cycles[0] == cycles[1]);
    let megabytes = simulations[0].message().len() as f64 * (scenario.nodes - 1) as f64 / 1e6;
    let [model, twin] = seconds.map(|seconds| megabytes / seconds);
    println!(
        "{title:18} model {model:6.1} MB/s, twin {twin:6.1}, {:4.1} x   {settings}",
        model / twin
    );
    Ok(())
}

fn main() -> Result<()> {
    let all = MODULES.map(|(module, all, _)| (module, all));
    compare("whole cluster", "algorithm=trees nodes=16 bytes=1MiB", &all)?;
    compare("whole cluster", "preset=400g algorithm=trees nodes=16 bytes=4MiB", &all)?;
    MODULES.iter().try_for_each(|&(module, _, one)| compare(module, "bytes=8MiB", &[(module, one)]))
}
