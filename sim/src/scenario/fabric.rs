//! Checks the `[fabric]` table, and works out when the leaves route around what has died.

use super::machine::{MAX_TIME, within};
use super::{FabricKeys, Machine, Place, Scenario, Time, text_of};
use crate::Result;
use crate::cluster::Cable;
use crate::error::ensure;
use crate::report::plural;
use crate::traffic::Pattern;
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

    /// Its leaves and spines for a report, if it has any.
    pub(crate) fn fabric_in_words(&self) -> Option<String> {
        let (fabric, routing) =
            (self.two_levels().ok()??, text_of(&serde_json::json!(self.fabric.routing)));
        let (leaves, spines) = (fabric.leaves(), plural(fabric.spines() as u64, "spine"));
        Some(format!(
            "{leaves} leaves of {} and {spines} on each rail, {routing} routing",
            fabric.leaf_size()
        ))
    }

    /// A warning if it sets what only leaves and spines have, but has none.
    pub fn idle_fabric(&self) -> Option<String> {
        match self.fabric.leaf {
            None if self.fabric == FabricKeys::default() => None,
            None => Some("the fabric's keys have no effect without fabric.leaf".to_owned()),
            Some(leaf) => (leaf > self.nodes).then(|| {
                format!("fabric.leaf is {leaf}, so one crossbar holds all {} nodes", self.nodes)
            }),
        }
    }

    /// A warning if some link is offered more other traffic than it can carry.
    pub(crate) fn overload(&self, fabric: &Fabric) -> Option<String> {
        let [nodes, leaf, spines] =
            [fabric.nodes(), fabric.leaf_size(), fabric.spines()].map(|count| count as f64);
        let (most, limit) = match self.background.pattern {
            Pattern::Hotspot => (1.0 / nodes, "the link to node0"),
            _ if spines == 0.0 => return None,
            Pattern::Shift if nodes >= 2.0 * leaf => (spines / leaf, "the uplinks"),
            _ => (spines / leaf / (1.0 - leaf / nodes), "the uplinks"),
        };
        (self.background.load > most).then(|| {
            format!("background.load is more than the {most:.4} that {limit} can carry, so it will back up into every sender")
        })
    }
}

/// Refuses a leaf or a spine that `fabric` does not have.
pub(super) fn check_place(
    fabric: &Fabric,
    keys: &FabricKeys,
    key: &str,
    place: Place,
) -> Result<()> {
    let (leaf, spine) = match place {
        Place::Leaf(leaf, _) => (Some(leaf), None),
        Place::Spine(spine, _) => (None, Some(spine)),
        Place::Uplink(uplink) => (Some(uplink.leaf), Some(uplink.spine)),
        _ => return Ok(()),
    };
    let is_below = |number: Option<u16>, count| number.is_none_or(|own| usize::from(own) < count);
    ensure!(
        keys.leaf.is_some() && is_below(leaf, fabric.leaves()) && is_below(spine, fabric.spines()),
        "{key} names {place}, but {}",
        switches(fabric)
    );
    Ok(())
}

/// What crossbars there are, for a message.
pub(crate) fn switches(fabric: &Fabric) -> String {
    match fabric.spines() {
        0 => "each rail has one crossbar; set fabric.leaf below the nodes".to_owned(),
        spines => format!(
            "each rail has leaf0 to leaf{} and spine0 to spine{}",
            fabric.leaves() - 1,
            spines - 1
        ),
    }
}
