//! The cluster's hierarchy: each module's name and signals.

use super::Simulation;
use crate::cluster::{Hardware, Replacements, site_of};
use crate::error::suggest;
use crate::scenario::{self, Machine, Place};
use crate::{Error, Result};
use railcast_hw::crossbar::{Crossbar, CrossbarIn};
use railcast_hw::frame::Descriptor;
use railcast_hw::link::LineIn;
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::{Firmware, Host, Image, NodeIn, Pages};
use railcast_hw::signal::{Direction, Rails, Signal};
use railcast_hw::{
    Config, Coverage, Fabric, Module, NodeId, Parts, Position, Probe, Rail, Site, SwitchId, Width,
    with_width,
};
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

/// One module of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// Its scope in waves, such as `cluster.node1.adapter_a.net_interface`.
    pub scope: String,
    /// Its kind, such as `net_interface`, `crossbar` or `leaf`.
    pub module: String,
    /// Its node, unless it is a crossbar.
    pub node: Option<NodeId>,
    /// Its rail, if it belongs to one.
    pub rail: Option<Rail>,
    /// Its position in that rail, if it is a crossbar.
    pub position: Option<Position>,
    /// Its ports and registers.
    pub signals: Vec<Signal>,
    /// The constants that it is built with.
    pub parameters: Vec<(&'static str, u64)>,
    /// The names of its cover points.
    pub cover_points: Vec<&'static str>,
}

/// The component that a module is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Node(NodeId),
    Switch(SwitchId),
}

impl Owner {
    /// The nodes, then the switches.
    pub fn all(config: &Config) -> impl Iterator<Item = Self> + use<> {
        let nodes = (0..config.nodes as u16).map(|node| Self::Node(NodeId(node)));
        nodes.chain(config.fabric().switches(config.rails).map(Self::Switch))
    }

    /// One whose modules have the same signals.
    fn kind(self, fabric: &Fabric) -> Self {
        let Self::Switch(SwitchId { position, .. }) = self else { return Self::Node(NodeId(0)) };
        let position = match position {
            Position::Leaf(_) if fabric.nodes_on(position).len() == fabric.leaf_size() => {
                Position::Leaf(0)
            }
            Position::Spine(_) => Position::Spine(0),
            _ => position,
        };
        Self::Switch(SwitchId { rail: Rail(0), position })
    }

    /// The scope of its module at `site`.
    pub fn scope(self, site: impl fmt::Display) -> String {
        match self {
            Self::Node(node) => format!("cluster.{node}.{site}"),
            Self::Switch(id) => format!("cluster.{}_{}", id.position, id.rail.lowercase()),
        }
    }
}

struct NoFirmware;

impl Firmware for NoFirmware {
    fn start(&mut self, _: &mut Host) {}
    fn frame(&mut self, _: &mut Host, _: Rail, _: &Descriptor) {}
}

/// An instance, and what only the simulation needs to know of it.
pub(super) struct Listed {
    pub instance: Instance,
    pub site: Site,
    pub type_name: &'static str,
}

struct Lister(Owner, Vec<Listed>);

impl Probe for Lister {
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>) {
        let (node, rail, position) = match self.0 {
            Owner::Node(node) => (Some(node), site.adapter, None),
            Owner::Switch(id) => (None, Some(id.rail), Some(id.position)),
        };
        let mut coverage = Coverage::default();
        coverage.sample(0, module, inputs);
        let instance = Instance {
            node,
            rail,
            position,
            scope: self.0.scope(site),
            module: site.name.to_owned(),
            signals: Signal::of(module, inputs),
            parameters: module.parameters(),
            cover_points: coverage.names(),
        };
        self.1.push(Listed { instance, site, type_name: std::any::type_name::<M>() });
    }
}

/// The modules of `owner`, in the order in which they are probed.
pub(super) fn list(config: &Config, owner: Owner, parts: Option<&Replacements>) -> Vec<Listed> {
    with_width!(config, W => list_at::<W>(config, owner, parts))
}

fn list_at<W: Width>(config: &Config, owner: Owner, parts: Option<&Replacements>) -> Vec<Listed> {
    let mut lister = Lister(owner, Vec::new());
    match owner {
        Owner::Node(node) => {
            let cpu = Cpu::new(config, Box::new(NoFirmware), 0..0);
            let image = Image::zeros(1).expect("the host has a page");
            let memory = Memory::<W>::with_width(config, Pages::holding(image.into()));
            Hardware::new(config, node, cpu, memory, parts)
                .probe(NodeIn::idle(Rails(0)), &mut lister);
        }
        Owner::Switch(id) => {
            let (stock, site) = (Crossbar::<W>::at(config, id), site_of(id));
            let lines = vec![LineIn::NONE; stock.inputs.len()];
            let inputs = CrossbarIn { fields: &lines };
            match parts {
                Some(parts) => lister.module(site, &parts.fit(site, stock), &inputs),
                None => lister.module(site, &stock, &inputs),
            }
        }
    }
    lister.1
}

/// The stock module at `scope`, with or without its `cluster.`.
pub(super) fn find(config: &Config, scope: &str) -> Result<(Owner, Listed)> {
    let name = scope.parse().ok().and_then(Place::scope).unwrap_or(scope.to_lowercase());
    let (name, fabric) = (name.trim_start_matches("cluster."), config.fabric());
    let (full, mut switches) =
        (format!("cluster.{name}"), fabric.switches(config.rails).map(Owner::Switch));
    let number =
        full.strip_prefix("cluster.node").and_then(|rest| rest.split('.').next()?.parse().ok());
    let node = Owner::Node(NodeId(number.unwrap_or(0).min(config.nodes as u16 - 1)));
    let owner = switches.find(|switch| switch.scope("") == full).unwrap_or(node);
    let mut modules = list(config, owner, None);
    if let Some(index) = modules.iter().position(|module| module.instance.scope == full) {
        return Ok((owner, modules.swap_remove(index)));
    }
    let last_rail = Rail(config.rails as u8 - 1);
    let last_switch =
        Owner::Switch(SwitchId { rail: last_rail, position: fabric.leaf(0) }).scope("");
    let scopes = modules.iter().map(|module| module.instance.scope.as_str());
    let hint = match ["leaf", "spine", "switch"].into_iter().find(|kind| name.starts_with(kind)) {
        Some(kind) if kind != "switch" || fabric.spines() != 0 => {
            format!("; the last rail is {last_rail}, and {}", scenario::switches(&fabric))
        }
        _ => suggest(&full, scopes.chain([last_switch.as_str()])),
    };
    Err(Error::Input(format!("this cluster has no module `{}`{hint}", scope.escape_debug())))
}

/// The modules of every component, with the signals that they have in a run.
pub(super) struct Hierarchy {
    /// By [`Owner::kind`].
    stock: HashMap<Owner, Vec<Listed>>,
    fabric: Arc<Fabric>,
    mixed: HashMap<Owner, Vec<Listed>>,
}

impl Hierarchy {
    pub fn new(simulation: &Simulation) -> Self {
        let config = &simulation.machine.config;
        let mixed = simulation
            .replacements
            .iter()
            .map(|(&owner, parts)| (owner, list(config, owner, Some(parts))));
        let fabric = config.fabric();
        let kinds = Owner::all(config).filter(|&owner| owner.kind(&fabric) == owner);
        let stock = kinds.map(|owner| (owner, list(config, owner, None))).collect();
        Self { stock, fabric, mixed: mixed.collect() }
    }

    /// The scope and the signals of each module of `owner`, in the order in which they are probed.
    pub fn modules(&self, owner: Owner) -> impl Iterator<Item = (String, &[Signal])> {
        let stock = &self.stock[&owner.kind(&self.fabric)];
        let modules = self.mixed.get(&owner).unwrap_or(stock);
        modules.iter().map(move |module| (owner.scope(module.site), &module.instance.signals[..]))
    }
}

impl Instance {
    /// The scope of every module.
    pub fn scopes(machine: &Machine) -> impl Iterator<Item = String> + use<> {
        let modules = list(&machine.config, Owner::Node(NodeId(0)), None);
        Owner::all(&machine.config).flat_map(move |owner| match owner {
            Owner::Node(_) => modules.iter().map(|module| owner.scope(module.site)).collect(),
            Owner::Switch(_) => vec![owner.scope("")],
        })
    }

    /// The module at `scope`, with or without its `cluster.`.
    pub fn find(machine: &Machine, scope: &str) -> Result<Self> {
        find(&machine.config, scope).map(|(_, found)| found.instance)
    }

    /// The full names of its ports.
    pub fn ports(&self) -> Vec<String> {
        let ports = self.signals.iter().filter(|signal| signal.direction != Direction::Register);
        ports.map(|signal| format!("{}.{}", self.scope, signal.name)).collect()
    }
}
