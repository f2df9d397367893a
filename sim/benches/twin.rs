//! Two modules against their SystemVerilog twin under Verilator, on the same stimulus. Both sides
//! take one edge at a time and check every output.

use railcast::hw::crossbar::{Crossbar, CrossbarIn};
use railcast::hw::link::{LineIn, LineOut};
use railcast::hw::node::adapter::net_interface::{NetInterface, ReceiverIn, TransmitterIn};
use railcast::hw::{Beat, Module};
use railcast::waves::{Trace, Vectors};
use railcast::{Instance, Options, Rail, Scenario, Simulation, Waves};
use std::process::Command;
use std::time::Instant;

const MAIN: &str = r#"#include <chrono>
#include <cstdio>
#include "Vtb.h"
int main(int count, char** arguments) {
    Verilated::commandArgs(count, arguments);
    Vtb tb;
    tb.eval();
    const auto start = std::chrono::steady_clock::now();
    while (!Verilated::gotFinish()) { tb.clk = !tb.clk; tb.eval(); }
    std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}"#;

fn beats(trace: &Trace, name: &str) -> Vec<Beat> {
    let values = |field| trace.values(&format!("{name}_{field}"));
    let beat = |(((valid, data), keep), last)| {
        if valid == 1 { Beat::new(data, keep as u8, last == 1) } else { Beat::IDLE }
    };
    values("valid").zip(values("data")).zip(values("keep")).zip(values("last")).map(beat).collect()
}

/// Each cycle's inputs and outputs at the line whose signals start with `port`.
fn line(trace: &Trace, port: &str) -> Vec<(LineIn, LineOut)> {
    let half = |stream, credit| {
        beats(trace, &format!("{port}{stream}"))
            .into_iter()
            .zip(trace.values(&format!("{port}{credit}_credit")))
    };
    let cycle = |((line_rx, a), (line_tx, b))| {
        (LineIn { line_rx, line_tx_credit: a as u8 }, LineOut { line_tx, line_rx_credit: b as u8 })
    };
    half("line_rx", "line_tx").zip(half("line_tx", "line_rx")).map(cycle).collect()
}

fn net_interface(simulation: &Simulation, trace: &Trace) -> f64 {
    let (line, sent, received) =
        (line(trace, ""), beats(trace, "tx_frame"), beats(trace, "rx_frame"));
    let [credits, ready, status] = ["rx_frame_credit", "tx_frame_ready", "rx_status"]
        .map(|name| trace.values(name).collect::<Vec<_>>());
    let (mut mac, start) =
        (NetInterface::new(&simulation.machine().config, Rail(0)), Instant::now());
    for (now, &(inputs, outputs)) in line.iter().enumerate() {
        let (tx, rx) = mac.outputs();
        assert!(
            LineOut { line_tx: tx.line_tx, line_rx_credit: rx.line_rx_credit } == outputs
                && rx.rx_frame == received[now]
        );
        assert!(u64::from(tx.tx_frame_ready) == ready[now] && rx.rx_status as u64 == status[now]);
        let transmitter =
            TransmitterIn { tx_frame: sent[now], line_tx_credit: inputs.line_tx_credit };
        mac.clock(
            now as u64,
            (
                transmitter,
                ReceiverIn { line_rx: inputs.line_rx, rx_frame_credit: credits[now] == 1 },
            ),
        );
    }
    start.elapsed().as_secs_f64()
}

fn crossbar(simulation: &Simulation, trace: &Trace) -> f64 {
    let config = &simulation.machine().config;
    let ports: Vec<_> =
        (0..config.nodes).map(|port| line(trace, &format!("port{port}_"))).collect();
    let cycles: Vec<(Vec<_>, Vec<_>)> =
        (0..ports[0].len()).map(|now| ports.iter().map(|port| port[now]).unzip()).collect();
    let (mut crossbar, start) = (Crossbar::new(config, Rail(0)), Instant::now());
    for ((inputs, outputs), now) in cycles.iter().zip(0..) {
        assert!(crossbar.outputs().lines().eq(outputs.iter().copied()));
        crossbar.clock(now, CrossbarIn { fields: inputs });
    }
    start.elapsed().as_secs_f64()
}

/// The generated testbench with its clock driven from C++, which is Verilator's fastest way.
fn verilator(simulation: &Simulation, instance: &Instance, trace: &Trace) -> anyhow::Result<f64> {
    let folder = tempfile::tempdir()?;
    trace.replay(&mut Vectors::new(
        folder.path(),
        &instance.module,
        instance.parameters.clone(),
        simulation.machine().clock,
    ))?;
    let bench = std::fs::read_to_string(folder.path().join("tb.sv"))?;
    let bench = bench
        .replace("module tb;", "module tb(input clk);")
        .replace("clk = 0, ", "")
        .replace("forever #5 clk = ~clk;", "");
    std::fs::write(folder.path().join("tb.sv"), bench)?;
    std::fs::write(folder.path().join("main.cpp"), MAIN)?;
    let twin = format!("{}/../testbench/rtl/{}.sv", env!("CARGO_MANIFEST_DIR"), instance.module);
    let flags = "--cc --exe --build -j 2 -O3 --x-assign fast --x-initial fast -Wno-fatal -Wno-lint -MAKEFLAGS OPT_FAST=-O3 --top-module tb tb.sv main.cpp";
    let built =
        Command::new("verilator").args(flags.split(' ')).arg(twin).current_dir(&folder).output()?;
    anyhow::ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let printed = String::from_utf8(
        Command::new(folder.path().join("obj_dir/Vtb")).current_dir(&folder).output()?.stdout,
    )?;
    anyhow::ensure!(printed.contains("PASS"), "{printed}");
    Ok(printed.lines().last().unwrap_or_default().parse()?)
}

fn main() -> anyhow::Result<()> {
    let simulation = Simulation::new(&Scenario::with("nodes=8 algorithm=chain bytes=4MiB")?)?;
    for (scope, model) in [
        ("node1.adapter_a.net_interface", net_interface as fn(&_, &_) -> _),
        ("switch_a", crossbar),
    ] {
        let (instance, mut trace) =
            (Instance::find(simulation.machine(), scope)?, Trace::default());
        simulation.run(Options {
            waves: Some(Waves::new(&mut trace, &instance.ports().join(" "))),
            ..Options::default()
        })?;
        let rate = |seconds: f64| trace.cycles().end as f64 / seconds / 1e6;
        print!(
            "{:14} model {:6.2} million cycles/s, ",
            instance.module,
            rate(model(&simulation, &trace))
        );
        match verilator(&simulation, &instance, &trace) {
            Ok(seconds) => println!("Verilator {:6.2}", rate(seconds)),
            Err(error) => println!("Verilator did not run: {error}"),
        }
    }
    Ok(())
}
