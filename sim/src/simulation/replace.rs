//! Puts a user's modules, in Rust or RTL, in the places of stock ones.

use super::Simulation;
use super::instances::{self, Owner};
use crate::cluster::Cluster;
use crate::error::{ensure, suggest};
use crate::rtl::{self, Design};
use crate::{Error, Instance, Result};
use globset::GlobBuilder;
use railcast_hw::{Cycle, Module, NodeId, Position, Site, SwitchId, Width};
use std::any::type_name;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

fn is_replaceable(site: Site) -> bool {
    !["cpu", "memory"].contains(&site.name)
}

fn check_replaceable(site: Site, scope: &str) -> Result<()> {
    ensure!(
        is_replaceable(site),
        "{scope} cannot be replaced: it holds the firmware or the buffer that a run is judged by"
    );
    Ok(())
}

impl Simulation {
    /// Puts your own module in the place of the instance at `scope`, such as
    /// `node1.adapter_a.rx_control`, `switch_b` or `leaf3_b`. It has the same ports, and any timing.
    ///
    /// `make` gets the stock module at reset, to wrap or to drop. It may be called more than once
    /// in a run. Every module but a CPU and a memory can be replaced. A second call for one scope
    /// takes the place of the first.
    pub fn replace<M: Module + 'static, Own>(
        &mut self,
        scope: &str,
        make: impl Fn(M) -> Own + Send + Sync + 'static,
    ) -> Result<()>
    where
        Own: for<'a> Module<In<'a> = M::In<'a>, Out<'a> = M::Out<'a>> + Send + 'static,
    {
        let (owner, found) = instances::find(&self.machine.config, scope)?;
        let scope = &found.instance.scope;
        check_replaceable(found.site, scope)?;
        ensure!(
            found.type_name == type_name::<M>(),
            "{scope} is a {}, but the module for it has the ports of a {}",
            found.type_name,
            type_name::<M>()
        );
        self.replacements.entry(owner).or_default().add(found.site, make);
        Ok(())
    }

    /// Puts RTL in the place of each instance whose scope matches `glob`, such as `*.rx_control`.
    /// Returns those scopes. The protocol monitors watch them in every run.
    ///
    /// `files`, or their folders, hold a Verilog module with the name, the parameters and the ports
    /// of each [`Instance`]. Verilator builds it, unless the user's cache has that build.
    /// `building` hears of each build before it starts.
    pub fn replace_with_rtl(
        &mut self,
        glob: &str,
        files: &[PathBuf],
        mut building: impl FnMut(&Instance),
    ) -> Result<Vec<String>> {
        let config = &self.machine.config;
        let matcher = GlobBuilder::new(glob.trim()).case_insensitive(true).build();
        let matcher = matcher.map_err(|error| Error::Input(error.to_string()))?.compile_matcher();
        let is_match = |scope: &str| {
            matcher.is_match(scope) || matcher.is_match(scope.trim_start_matches("cluster."))
        };
        // All nodes have the same parameters.
        let first = Owner::Node(NodeId(0));
        let switches = Vec::from_iter(config.fabric().switches(config.rails).map(Owner::Switch));
        let kinds = switches.iter().copied().filter(|switch| is_match(&switch.scope("")));
        let lists: HashMap<_, _> = kinds
            .chain([first])
            .map(|owner| (owner, instances::list(config, owner, None)))
            .collect();
        let mut matches = Vec::new();
        for owner in Owner::all(config) {
            let kind = if matches!(owner, Owner::Node(_)) { first } else { owner };
            for module in lists.get(&kind).into_iter().flatten() {
                let scope = owner.scope(module.site);
                if is_match(&scope) {
                    check_replaceable(module.site, &scope)?;
                    matches.push((owner, module, scope));
                }
            }
        }
        if matches.is_empty() {
            let modules = lists[&first].iter().filter(|module| is_replaceable(module.site));
            let is_first = |switch: &&Owner| {
                !matches!(
                    switch,
                    Owner::Switch(SwitchId {
                        position: Position::Leaf(1..) | Position::Spine(1..),
                        ..
                    })
                )
            };
            let mut scopes = Vec::from_iter(modules.map(|module| module.instance.scope.clone()));
            scopes.extend(switches.iter().filter(is_first).map(|switch| switch.scope("")));
            scopes.sort_unstable();
            let hint =
                suggest(glob, scopes.iter().map(|scope| scope.trim_start_matches("cluster.")));
            return Err(Error::Input(format!(
                "`{}` matches no instance{hint}",
                glob.escape_debug()
            )));
        }

        let mut libraries = HashMap::new();
        for (_, module, scope) in &matches {
            if let Entry::Vacant(entry) =
                libraries.entry((module.site.name, &module.instance.parameters))
            {
                let instance = Instance { scope: scope.clone(), ..module.instance.clone() };
                entry.insert(Design::new(&instance, files)?.load(|| building(&instance))?);
            }
        }
        for (owner, module, scope) in &matches {
            let library = libraries[&(module.site.name, &module.instance.parameters)].clone();
            rtl::fit(
                config,
                self.replacements.entry(*owner).or_default(),
                module.site,
                scope,
                library,
            );
        }
        Ok(matches.into_iter().map(|(.., scope)| scope).collect())
    }

    /// The scopes of the user's own modules, sorted.
    pub(super) fn replaced(&self) -> Vec<String> {
        let mut scopes = Vec::new();
        for (owner, parts) in &self.replacements {
            scopes.extend(parts.sites().map(|site| owner.scope(site).replacen("cluster.", "", 1)));
        }
        scopes.sort();
        scopes
    }

    /// Lets the user's modules have their last word on a run that has delivered.
    pub(super) fn finish_replaced<W: Width>(&self, cluster: &Cluster<W>) {
        let end = cluster.now().saturating_sub(1);
        for owner in
            Owner::all(&self.machine.config).filter(|owner| self.replacements.contains_key(owner))
        {
            match owner {
                Owner::Node(node) => cluster.endpoints.components[node.index()].finish_modules(end),
                Owner::Switch(id) => cluster.switch(id).crossbar.finish(end),
            }
        }
    }

    /// The first thing that a user's module has done which ends the run, and its cycle.
    pub(super) fn breach<W: Width>(&self, cluster: &Cluster<W>) -> Option<(Cycle, String)> {
        let breaches = self.replacements.keys().filter_map(|owner| {
            let (cycle, site, what) = match *owner {
                Owner::Node(node) => cluster.endpoints.components[node.index()].breach()?,
                Owner::Switch(id) => cluster.switch(id).breach()?,
            };
            Some((cycle, owner.scope(site).replacen("cluster.", "", 1), what))
        });
        let (cycle, scope, what) = breaches.filter(|breach| breach.0 < cluster.now()).min()?;
        Some((cycle, format!("{scope} {what}")))
    }
}
