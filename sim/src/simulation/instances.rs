//! The cluster's hierarchy: each module's name and signals.

use crate::error::suggest;
use crate::scenario::Machine;
use crate::{Error, Result};
use railcast_hw::crossbar::{Crossbar, CrossbarIn};
use railcast_hw::frame::Descriptor;
use railcast_hw::link::LineIn;
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::{Firmware, Host, Node, NodeIn, Probe, Site};
use railcast_hw::signal::{Direction, Rails, Signal};
use railcast_hw::{Config, Module, NodeId, Rail};

/// One module of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// Its scope in waves, such as `cluster.node1.adapter_a.net_interface`.
    pub scope: String,
    /// Its kind, such as `net_interface` or `crossbar`.
    pub module: String,
    /// Its ports and registers.
    pub signals: Vec<Signal>,
    /// The constants that it is built with.
    pub parameters: Vec<(&'static str, u64)>,
}

pub(super) fn node_scope(node: NodeId, site: Site) -> String {
    format!("cluster.{node}.{site}")
}

pub(super) fn switch_scope(rail: Rail) -> String {
    format!("cluster.switch_{}", rail.lowercase())
}

struct NoFirmware;

impl Firmware for NoFirmware {
    fn start(&mut self, _: &mut Host) {}
    fn frame(&mut self, _: &mut Host, _: Rail, _: &Descriptor) {}
}

struct Lister(NodeId, Vec<(Site, Instance)>);

impl Probe for Lister {
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>) {
        let scope = node_scope(self.0, site);
        let kind = scope.rsplit('.').next().unwrap_or_default().to_owned();
        self.1.push((
            site,
            Instance {
                scope,
                module: kind,
                signals: Signal::of(module, inputs),
                parameters: module.parameters(),
            },
        ));
    }
}

/// The modules of `node`, in the order in which they are probed.
pub(super) fn of_node(config: &Config, node: NodeId) -> Vec<(Site, Instance)> {
    let memory = Memory::new(&Config { bytes: 1, ..config.clone() }, []);
    let mut lister = Lister(node, Vec::new());
    let inputs = NodeIn { links_down: Rails(0), fields: &vec![LineIn::default(); config.rails] };
    Node::new(config, node, Cpu::new(config, Box::new(NoFirmware), 0..0), memory)
        .probe(inputs, &mut lister);
    lister.1
}

pub(super) fn of_crossbar(crossbar: &Crossbar, ports: usize, rail: Rail) -> Instance {
    let signals = Signal::of(crossbar, &CrossbarIn { fields: &vec![LineIn::default(); ports] });
    Instance {
        scope: switch_scope(rail),
        module: "crossbar".to_owned(),
        signals,
        parameters: crossbar.parameters(),
    }
}

impl Instance {
    /// The scope of every module.
    pub fn scopes(machine: &Machine) -> impl Iterator<Item = String> + use<> {
        let sites: Vec<_> =
            of_node(&machine.config, NodeId(0)).into_iter().map(|(site, _)| site).collect();
        let nodes = (0..machine.config.nodes as u16).flat_map(move |node| {
            sites.clone().into_iter().map(move |site| node_scope(NodeId(node), site))
        });
        nodes.chain(Rail::first(machine.config.rails).map(switch_scope))
    }

    /// The module at `scope`, with or without its `cluster.`.
    pub fn find(machine: &Machine, scope: &str) -> Result<Self> {
        let config = &machine.config;
        let lower = scope.to_lowercase();
        let full = format!("cluster.{}", lower.trim_start_matches("cluster."));
        if let Some(rail) = Rail::first(config.rails).find(|&rail| switch_scope(rail) == full) {
            return Ok(of_crossbar(&Crossbar::new(config, rail), config.nodes, rail));
        }
        let number =
            full.strip_prefix("cluster.node").and_then(|rest| rest.split('.').next()?.parse().ok());
        let node = NodeId(number.unwrap_or(0).min(config.nodes as u16 - 1));
        let instances: Vec<_> =
            of_node(config, node).into_iter().map(|(_, instance)| instance).collect();
        instances.iter().find(|instance| instance.scope == full).cloned().ok_or_else(|| {
            let last_switch = switch_scope(Rail(config.rails as u8 - 1));
            let hint = suggest(
                &full,
                instances
                    .iter()
                    .map(|instance| instance.scope.as_str())
                    .chain([last_switch.as_str()]),
            );
            Error::Input(format!("this cluster has no module `{}`{hint}", scope.escape_debug()))
        })
    }

    /// The full names of its ports.
    pub fn ports(&self) -> Vec<String> {
        let ports = self.signals.iter().filter(|signal| signal.direction != Direction::Register);
        ports.map(|signal| format!("{}.{}", self.scope, signal.name)).collect()
    }
}
