//! Users' modules in the places of stock ones.

use crate::{checked, links, simulation};
use railcast::hw::crossbar::Crossbar;
use railcast::hw::node::adapter::host_interface::HostInterface;
use railcast::hw::node::adapter::net_interface::NetInterface;
use railcast::hw::node::adapter::rx_control::{RxControl, RxControlIn, RxControlOut};
use railcast::hw::node::adapter::tx_control::TxControl;
use railcast::hw::node::cpu::Cpu;
use railcast::hw::node::io_adapter::IoAdapter;
use railcast::hw::node::system_controller::{
    SystemController, SystemControllerIn, SystemControllerOut,
};
use railcast::hw::primitives::Mark;
use railcast::hw::signal::{Rails, Signals};
use railcast::hw::{Beat, Module};
use railcast::waves::Trace;
use railcast::{Cycle, Options, Simulation, Waves};

/// A module of another type that does just the same.
struct Twin<M>(M);

impl<M: Module> Module for Twin<M> {
    type In<'a> = M::In<'a>;
    type Out<'a>
        = M::Out<'a>
    where
        M: 'a;

    fn outputs(&self) -> M::Out<'_> {
        self.0.outputs()
    }

    fn clock(&mut self, now: Cycle, inputs: M::In<'_>) {
        self.0.clock(now, inputs);
    }

    fn straps(&self) -> impl Signals {
        self.0.straps()
    }

    fn registers(&self) -> impl Signals {
        self.0.registers()
    }

    fn marks(&self) -> Vec<Mark> {
        self.0.marks()
    }
}

const SETTINGS: &str =
    "nodes=5 rails=2 algorithm=trees bytes=20000 faults.bit_error_rate=1e-5 io.load=0.1";

#[test]
fn twins_of_every_module_leave_the_links_the_waves_and_the_report_as_they_are() {
    let seen = |simulation: &Simulation| {
        let mut trace = Trace::default();
        let options =
            Options { waves: Some(Waves::new(&mut trace, "node1 switch_b")), ..checked() };
        assert!(simulation.run(options).unwrap().report.verified);
        (links(simulation, Options::default()), trace)
    };
    let mut simulation = simulation(SETTINGS);
    let stock = seen(&simulation);
    simulation.replace("node1.io_adapter", Twin::<IoAdapter>).unwrap();
    simulation.replace("node1.system_controller", Twin::<SystemController>).unwrap();
    simulation.replace("node1.adapter_a.host_interface", Twin::<HostInterface>).unwrap();
    simulation.replace("node1.adapter_b.tx_control", Twin::<TxControl>).unwrap();
    simulation.replace("node0.adapter_a.net_interface", Twin::<NetInterface>).unwrap();
    simulation.replace("cluster.node1.adapter_b.rx_control", Twin::<RxControl>).unwrap();
    let mut own = seen(&simulation);
    let reason =
        std::mem::replace(&mut own.0.0.bottleneck_reason, stock.0.0.bottleneck_reason.clone());
    assert_eq!(std::mem::take(&mut own.0.0.replaced).len(), 6);
    assert!(own == stock && reason.unwrap().contains("in your node0.adapter_a.net_interface, "));

    // A foreign crossbar's waits and losses cannot be seen at its ports.
    simulation.replace("switch_b", Twin::<Crossbar>).unwrap();
    let ((report, events), trace) = seen(&simulation);
    assert!(
        (report.node_done_cycles, events, trace)
            == (stock.0.0.node_done_cycles, stock.0.1, stock.1)
    );
}

/// The stock receive control, with something done to each beat that comes in.
struct Altered<F>(RxControl, F);

impl<F: FnMut(RxControlIn) -> RxControlIn> Module for Altered<F> {
    type In<'a> = RxControlIn;
    type Out<'a>
        = RxControlOut<'a>
    where
        F: 'a;

    fn outputs(&self) -> RxControlOut<'_> {
        self.0.outputs()
    }

    fn clock(&mut self, now: Cycle, inputs: RxControlIn) {
        self.0.clock(now, RxControlIn { rx_data_ready: inputs.rx_data_ready, ..self.1(inputs) });
    }
}

#[test]
fn three_more_registers_cost_three_cycles_from_that_node_on() {
    let mut simulation = simulation("nodes=4 rails=1 algorithm=chain bytes=1000 blocks=1");
    let before = simulation.run(Options::default()).unwrap().report;
    let delayed = |stock| {
        let mut stages = [RxControlIn::default(); 3];
        Altered(stock, move |inputs| {
            stages.rotate_left(1);
            std::mem::replace(&mut stages[2], inputs)
        })
    };
    simulation.replace("node2.adapter_a.rx_control", delayed).unwrap();
    let after = simulation.run(checked()).unwrap().report;
    let done = before.node_done_cycles.iter().zip(&after.node_done_cycles);
    assert_eq!(
        Vec::from_iter(done.map(|(before, after)| after.unwrap() - before.unwrap())),
        [0, 0, 3, 3]
    );
    let path = railcast::report::Causes::of(&after.critical_path).named();
    assert_eq!(Some(path.iter().map(|cause| cause.1).sum()), after.cycles);
}

#[test]
fn a_module_that_damages_or_swallows_data_fails_the_run() {
    let damage: fn(Beat) -> Beat =
        |beat| if beat.last() { Beat::new(!beat.data(), beat.keep(), true) } else { beat };
    for alter in [damage, |_| Beat::IDLE] {
        let mut simulation = simulation("nodes=2 rails=1 bytes=800");
        let make = move |stock| {
            Altered(stock, move |inputs: RxControlIn| RxControlIn {
                rx_frame: alter(inputs.rx_frame),
                ..inputs
            })
        };
        simulation.replace("node1.adapter_a.rx_control", make).unwrap();
        let report = simulation.run(Options::default()).unwrap().report;
        assert!(!report.verified && report.error.is_some(), "{report}");
    }
}

/// A system controller that always grants these reads.
struct Generous(SystemController, Rails);

impl Module for Generous {
    type In<'a> = SystemControllerIn<'a>;
    type Out<'a> = SystemControllerOut<'a>;

    fn outputs(&self) -> SystemControllerOut<'_> {
        SystemControllerOut { read_grants: self.1, ..self.0.outputs() }
    }

    fn clock(&mut self, now: Cycle, inputs: SystemControllerIn) {
        self.0.clock(now, inputs);
    }
}

#[test]
fn a_grant_that_nobody_asked_for_ends_the_run() {
    for rails in [1, 128] {
        let mut simulation = simulation(SETTINGS);
        simulation
            .replace("node1.system_controller", move |stock| Generous(stock, Rails(rails)))
            .unwrap();
        let error = simulation.run(Options::default()).unwrap().report.error.unwrap();
        assert_eq!(error, "node1.system_controller grants what nobody asks for, in cycle 0");
    }
}

#[test]
fn a_wrong_place_is_refused_with_the_cause() {
    let mut simulation = simulation(SETTINGS);
    let error = simulation.replace("node1.cpu", Twin::<Cpu>).unwrap_err().to_string();
    assert!(error.contains("cannot be replaced"), "{error}");
    for (scope, cause) in [
        ("node1.adapter_a.tx_control", "TxControl"),
        ("node9.adapter_a.rx_control", "node9"),
        ("node1.adapter_c.rx_control", "adapter_c"),
    ] {
        let error = simulation.replace(scope, Twin::<RxControl>).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
