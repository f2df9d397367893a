//! One broadcast, from a scenario to its report.

mod capture;
mod instances;
mod options;
mod replace;
mod run;
mod selection;
mod watchdog;
mod watchers;

pub use capture::is_capture;
pub use instances::Instance;
pub use options::{Check, LinkEvent, Options, Waves};
pub use run::Outcome;

use crate::cluster::{
    Cable, Cluster, Hardware, Order, Replacements, Station, Switch, Workload, wire,
};
use crate::error::ensure;
use crate::firmware::{Recovery, ScheduleFirmware};
use crate::journal::Journal;
use crate::scenario::Machine;
use crate::schedule::Schedule;
use crate::traffic::Background;
use crate::{Error, Limits, Plan, Result, Scenario, footprint};
use instances::Owner;
use railcast_hw::link::{End, Link, Noise};
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::{Firmware, Image, Pages};
use railcast_hw::primitives::stream;
use railcast_hw::{Cycle, NodeId, Uplink, Width};
use rand::Rng;
use rayon::prelude::*;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;

/// The host's cores.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// What the nodes' CPUs run.
enum Program {
    Plan(Box<Plan>),
    Firmware(Box<dyn Fn(NodeId) -> Box<dyn Firmware> + Send + Sync>),
}

/// A checked scenario with its message and its firmware, ready to run any number of times.
pub struct Simulation {
    scenario: Scenario,
    machine: Machine,
    program: Program,
    workload: Workload,
    replacements: HashMap<Owner, Replacements>,
    limits: Limits,
    /// The host memory of a run that nothing watches, and that forgets frames.
    footprint: u64,
}

impl Simulation {
    /// The scenario's own algorithm or schedule, within the default [`Limits`].
    pub fn new(scenario: &Scenario) -> Result<Self> {
        Self::within(scenario, Limits::default())
    }

    /// The scenario's own algorithm or schedule.
    pub fn within(scenario: &Scenario, limits: Limits) -> Result<Self> {
        let machine = scenario.machine()?;
        let mut scenario = scenario.clone();
        let admit = |transfers: u64| limits.admit(footprint::run(&machine, transfers));
        admit(machine.config.nodes as u64)?;
        let plan = Plan::make(&mut scenario, &machine, limits, admit)?;
        Self::assemble(scenario, machine, Program::Plan(Box::new(plan)), limits)
    }

    /// A schedule built in Rust, in place of the scenario's algorithm. It is checked first.
    pub fn with_schedule(scenario: &Scenario, schedule: Schedule) -> Result<Self> {
        let machine = scenario.machine()?;
        let shape = (&machine).into();
        ensure!(
            schedule.shape() == shape,
            "the schedule is for {:?}, but the scenario is {shape:?}",
            schedule.shape()
        );
        let plan = Plan::checked(schedule, &machine)?.on(scenario, &machine);
        Self::assemble(scenario.clone(), machine, Program::Plan(Box::new(plan)), Limits::default())
    }

    /// Your own firmware on every node, in place of the scenario's algorithm.
    pub fn with_firmware<F: Firmware + 'static>(
        scenario: &Scenario,
        firmware: impl Fn(NodeId) -> F + Send + Sync + 'static,
    ) -> Result<Self> {
        let program = Program::Firmware(Box::new(move |node| Box::new(firmware(node))));
        Self::assemble(scenario.clone(), scenario.machine()?, program, Limits::default())
    }

    fn assemble(
        mut scenario: Scenario,
        machine: Machine,
        program: Program,
        limits: Limits,
    ) -> Result<Self> {
        let transfers = match &program {
            Program::Plan(plan) => Plan::stored_transfers(&plan.schedule),
            Program::Firmware(_) => 0,
        };
        let footprint = footprint::run(&machine, transfers);
        limits.admit(footprint)?;
        let mut message =
            Image::zeros(machine.config.bytes as usize).map_err(Error::io("the message"))?;
        match &scenario.payload.path {
            Some(path) => {
                let read = |mut file: File| {
                    file.read_exact(&mut message).and_then(|()| file.read(&mut [0]))
                };
                let more = File::open(path)
                    .and_then(read)
                    .map_err(Error::io(format!("payload {}", path.display())))?;
                ensure!(more == 0, "the payload changed size while it was read");
            }
            None => stream(scenario.seed, "message", 0).fill_bytes(&mut message),
        }
        scenario.payload.seal(&message)?;
        scenario.bytes = Some(crate::scenario::Size(machine.config.bytes));
        let (workload, replacements) =
            (Workload { message: message.into(), root: machine.root }, HashMap::new());
        Ok(Self { scenario, machine, program, workload, replacements, limits, footprint })
    }

    /// The scenario as a result records it.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The hardware.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The plan, unless the firmware is your own.
    pub fn plan(&self) -> Option<&Plan> {
        if let Program::Plan(plan) = &self.program { Some(plan) } else { None }
    }

    /// The bytes that the root broadcasts.
    pub fn message(&self) -> &[u8] {
        &self.workload.message
    }

    /// What the memory of `node` holds at reset: the message, or else its complement.
    pub fn memory_at_reset(&self, node: NodeId) -> Pages {
        self.workload.buffer(node)
    }

    fn recovery(&self) -> Recovery {
        Recovery::new(&self.scenario, &self.machine, self.plan())
    }

    /// The cluster at reset.
    fn build<W: Width>(
        &self,
        order: Order,
        lead: Cycle,
        threads: usize,
        recovery: Recovery,
    ) -> Cluster<W> {
        let config = &self.machine.config;
        let firmware = match &self.program {
            Program::Plan(plan) => ScheduleFirmware::all(
                &plan.schedule,
                self.scenario.faults.retry.then_some(recovery),
            ),
            Program::Firmware(make) => {
                (0..config.nodes as u16).map(|node| make(NodeId(node))).collect()
            }
        };
        let background = Background::new(&self.scenario, config);
        let station = |(node, firmware)| {
            let id = NodeId(node as u16);
            let mut cpu = Cpu::new(config, firmware, self.machine.life(id));
            if let Some(background) = &background {
                cpu = cpu.with_background(
                    config,
                    background.births::<W>(id, self.machine.life(id).start),
                );
            }
            let memory = Memory::with_width(config, self.workload.buffer(id));
            let node =
                Hardware::new(config, id, cpu, memory, self.replacements.get(&Owner::Node(id)));
            Station::new(config, node, Journal::new(config, self.workload.lacking(id)), order)
        };
        let stations = match threads {
            1 => firmware.into_iter().enumerate().map(station).collect(),
            _ => firmware.into_par_iter().enumerate().map(station).collect(),
        };
        let switch = |id| Switch::new(config, id, self.replacements.get(&Owner::Switch(id)), order);
        let link = |cable| self.link(cable, lead);
        wire((&config.fabric(), config.rails), stations, switch, link, lead, threads)
    }

    fn link<W: Width>(&self, cable: Cable, lead: u64) -> Link<W> {
        let (config, faults) = (&self.machine.config, &self.scenario.faults);
        let mut link = Link::with_width(config.link_latency, lead, self.machine.dies_at(cable));
        let number = match cable {
            Cable::Node(node, rail) => node.index() * config.rails + rail.index(),
            Cable::Uplink(Uplink { rail, spine, leaf }) => {
                ((usize::from(leaf) + 1) << 14 | usize::from(spine)) * config.rails + rail.index()
            }
        };
        for (from, purpose) in [(End::Node, "noise up"), (End::Switch, "noise down")] {
            let chosen = faults.flip.iter().filter(|at| at.sender() == Some((cable, from)));
            let chosen: Vec<_> = chosen.map(|at| at.what.flip).collect();
            if faults.bit_error_rate > 0.0 || !chosen.is_empty() {
                let stream = stream(config.seed, purpose, number);
                link.add_noise(from, Noise::new(faults.bit_error_rate, stream, chosen));
            }
        }
        link
    }
}
