//! Checks the `[fabric]` table, and works out when the leaves route around what has died.

use super::machine::{MAX_TIME, within};
use super::{FabricKeys, Machine, Place, Scenario, Time};
use crate::Result;
use crate::cluster::Cable;
use crate::error::ensure;
use railcast_hw::{Fabric, MAX_NODES, NEVER, Rail, Uplink};
use std::sync::Arc;

/// The most links between the leaves and the spines of one rail.
const MAX_UPLINKS: usize = 4 * MAX_NODES;

impl Scenario {
    /// The leaves and spines, unless one crossbar has all nodes.
    pub(super) fn two_levels(&self) -> Result<Option<Fabric>> {
        let FabricKeys { leaf, spines, routing, .. } = self.fabric;
        let leaf = within("fabric.leaf", leaf.unwrap_or(self.nodes), 1..=MAX_NODES as u64)?;
        let spines = within("fabric.spines", spines.unwrap_or(leaf), 1..=MAX_NODES as u64)?;
        let fabric =
            Fabric::new(self.nodes as usize, leaf as usize, spines as usize, routing, self.seed);
        let (leaves, spines) = (fabric.leaves(), fabric.spines());
        ensure!(
            leaves * spines <= MAX_UPLINKS,
            "{leaves} leaves and {spines} spines need {} links on each rail, but the limit is {MAX_UPLINKS}",
            leaves * spines
        );
        Ok((spines != 0).then_some(fabric))
    }

    /// Lets the routes avoid each uplink that dies, once the delay has passed.
    pub(super) fn add_detours(&self, machine: &mut Machine) -> Result<()> {
        let delay = within("fabric.reroute_time", self.fabric.reroute_time, Time(0)..=MAX_TIME)?;
        let Some(mut fabric) = machine.config.two_levels.clone() else { return Ok(()) };
        let (leaves, spines) = (fabric.leaves() as u16, fabric.spines() as u16);
        for rail in Rail::first(machine.config.rails) {
            for (spine, leaf) in
                (0..spines).flat_map(|spine| (0..leaves).map(move |leaf| (spine, leaf)))
            {
                let uplink = Uplink { rail, spine, leaf };
                let death = machine.dies_at(Cable::Uplink(uplink));
                if death != NEVER {
                    Arc::make_mut(&mut fabric)
                        .avoided
                        .insert(uplink, death + machine.cycles(delay));
                }
            }
        }
        machine.config.two_levels = Some(fabric);
        Ok(())
    }

    /// A warning if it sets what only leaves and spines have, but no leaves.
    pub fn idle_fabric(&self) -> Option<String> {
        (self.fabric.leaf.is_none() && self.fabric != FabricKeys::default())
            .then(|| "the fabric's keys have no effect without fabric.leaf".to_owned())
    }
}

/// Refuses a leaf or a spine that `fabric` does not have.
pub(super) fn check_place(fabric: &Fabric, key: &str, place: Place) -> Result<()> {
    let (leaf, spine) = match place {
        Place::Leaf(leaf, _) => (Some(leaf), None),
        Place::Spine(spine, _) => (None, Some(spine)),
        Place::Uplink(uplink) => (Some(uplink.leaf), Some(uplink.spine)),
        _ => return Ok(()),
    };
    let is_below = |number: Option<u16>, count| number.is_none_or(|own| usize::from(own) < count);
    ensure!(
        is_below(leaf, fabric.leaves()) && is_below(spine, fabric.spines()),
        "{key} names {place}, but each rail has {}",
        match fabric.spines() {
            0 => "one crossbar; set fabric.leaf below the nodes".to_owned(),
            spines =>
                format!("leaf0 to leaf{} and spine0 to spine{}", fabric.leaves() - 1, spines - 1),
        }
    );
    Ok(())
}
