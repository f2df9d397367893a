//! Puts taps on a cluster, and merges what they see in the order of time.

use super::capture::Capture;
use super::instances::{node_scope, of_crossbar, of_node, switch_scope};
use super::{Check, Waves};
use crate::error::ensure;
use crate::kernel::{Captured, Cluster, Tap, Watch};
use crate::scenario::{Machine, Place};
use crate::{Error, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::node::Site;
use railcast_hw::signal::Signal;
use railcast_hw::{Cycle, NodeId, Rail};
use railcast_waves::{Recorder, Sink, Variable};
use std::io::Write;

/// Picks signals by the user's globs.
struct Selection {
    globs: GlobSet,
    /// For each of the user's patterns, whether it has matched.
    used: Vec<bool>,
    variables: Vec<Variable>,
}

/// Each pattern is tried as a name and as a scope, with and without the top.
const FORMS: [(&str, &str); 4] = [("", ""), ("", ".*"), ("cluster.", ""), ("cluster.", ".*")];

impl Selection {
    fn new(patterns: &[String]) -> Result<Self> {
        let bad = |error: globset::Error| Error::Input(format!("--signals: {error}"));
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            // Messages spell an adapter `node1.B`.
            let pattern = match pattern.parse() {
                Ok(Place::Link(node, rail)) => format!("{node}.adapter_{}", rail.lowercase()),
                _ => pattern.clone(),
            };
            for (top, within) in FORMS {
                globs.add(
                    GlobBuilder::new(&format!("{top}{pattern}{within}")).build().map_err(bad)?,
                );
            }
        }
        Ok(Self {
            globs: globs.build().map_err(bad)?,
            used: vec![false; patterns.len()],
            variables: Vec::new(),
        })
    }

    fn recorder(&mut self, scope: &str, signals: &[Signal]) -> Option<Recorder> {
        let (mut name, mut found) = (format!("{scope}."), Vec::new());
        let mut is_chosen = |signal: &&Signal| {
            name.replace_range(scope.len() + 1.., &signal.name);
            self.globs.matches_into(&name, &mut found);
            found.iter().for_each(|index| self.used[index / FORMS.len()] = true);
            self.used.is_empty() || !found.is_empty()
        };
        let chosen: Vec<_> = signals.iter().filter(&mut is_chosen).cloned().collect();
        let recorder = (!chosen.is_empty()).then(|| Recorder::new(self.variables.len(), &chosen));
        self.variables.extend(Variable::all(scope, &chosen));
        recorder
    }
}

pub(super) struct Watchers<'a> {
    sink: Option<&'a mut (dyn Sink + Send)>,
    capture: Option<Capture<'a>>,
    /// The nodes that have a tap, and the modules of any node.
    tapped: Vec<usize>,
    sites: Vec<Site>,
    end: Cycle,
}

impl<'a> Watchers<'a> {
    /// Nothing is written unless the selection of signals is sound.
    pub fn attach(
        cluster: &mut Cluster,
        machine: &Machine,
        check: Option<&Check>,
        waves: Option<Waves<'a>>,
        capture: Option<&'a mut (dyn Write + Send)>,
    ) -> Result<Self> {
        let config = &machine.config;
        let mut selection =
            waves.as_ref().map(|waves| Selection::new(&waves.signals)).transpose()?;
        let recorded = waves.as_ref().map_or(0..0, |waves| waves.cycles.clone());
        let is_watched = check.is_some() || waves.is_some();
        let modules = if is_watched { of_node(config, NodeId(0)) } else { Vec::new() };
        let mut watch = |scope: String, signals: &[Signal]| Watch {
            recorder: selection.as_mut().and_then(|selection| selection.recorder(&scope, signals)),
            monitors: check.map(|check| Monitors::new(signals, check.gap_bytes)),
        };
        let tap = |mut watches: Vec<Watch>, arriving: Vec<Captured>| {
            if check.is_none() && watches.iter().all(|watch| watch.recorder.is_none()) {
                watches.clear();
            }
            (!watches.is_empty() || !arriving.is_empty())
                .then(|| Box::new(Tap::new(watches, recorded.clone(), arriving)))
        };
        for (node, station) in cluster.stations.iter_mut().enumerate() {
            let watches = modules.iter().map(|(site, module)| {
                watch(node_scope(NodeId(node as u16), *site), &module.signals)
            });
            let interfaces =
                (node * config.rails..(node + 1) * config.rails).filter(|_| capture.is_some());
            let arriving = interfaces.map(|interface| Captured {
                cycle: 0,
                interface: interface as u32,
                bytes: Vec::new(),
            });
            station.tap = tap(watches.collect(), arriving.collect());
        }
        if is_watched {
            let signals = of_crossbar(&cluster.fabrics[0].crossbar, config.nodes, Rail(0)).signals;
            for (fabric, rail) in cluster.fabrics.iter_mut().zip(Rail::first(config.rails)) {
                fabric.tap = tap(vec![watch(switch_scope(rail), &signals)], Vec::new());
            }
        }

        let mut sink = None;
        if let Some((waves, selection)) = waves.zip(selection) {
            ensure!(!recorded.is_empty(), "--from is {}, which is past --to", recorded.start);
            for (pattern, used) in waves.signals.iter().zip(selection.used) {
                let is_clock = pattern.trim_start_matches("cluster.") == "clk"
                    && !selection.variables.is_empty();
                ensure!(
                    used || is_clock,
                    "--signals `{pattern}` matches no signal; names look like cluster.node0.adapter_a.tx_control.state"
                );
            }
            waves.sink.begin(&selection.variables).map_err(Error::io("the waves"))?;
            cluster.stop_at = recorded.start;
            sink = Some(waves.sink);
        }
        Ok(Self {
            sink,
            capture: capture
                .map(|out| Capture::new(out, machine))
                .transpose()
                .map_err(Error::io("the capture"))?,
            tapped: (0..config.nodes)
                .filter(|&node| cluster.stations[node].tap.is_some())
                .collect(),
            sites: modules.into_iter().map(|(site, _)| site).collect(),
            end: recorded.end,
        })
    }

    /// Writes all that happened before the nodes' present cycle.
    pub fn drain(&mut self, cluster: &mut Cluster) -> Result<()> {
        let now = cluster.now;
        if let Some(capture) = &mut self.capture {
            let frames = taps(cluster, &self.tapped).flat_map(|tap| tap.captured.drain(..));
            capture.write(frames, now).map_err(Error::io("the capture"))?;
        }
        let Some(sink) = &mut self.sink else { return Ok(()) };
        let watches = taps(cluster, &self.tapped).flat_map(|tap| &mut tap.watches);
        let mut recorders: Vec<_> = watches
            .filter_map(|watch| watch.recorder.as_mut())
            .filter(|recorder| recorder.next_cycle().is_some())
            .collect();
        let next_of = |recorder: &Recorder| recorder.next_cycle().unwrap_or(Cycle::MAX);
        let mut nexts: Vec<_> = recorders.iter().map(|recorder| next_of(recorder)).collect();
        while let Some(cycle) = nexts.iter().copied().min().filter(|&cycle| cycle < now) {
            sink.advance(cycle).map_err(Error::io("the waves"))?;
            for (next, recorder) in
                nexts.iter_mut().zip(&mut recorders).filter(|(next, _)| **next == cycle)
            {
                recorder.drain_cycle(*sink);
                *next = next_of(recorder);
            }
        }
        if sink.is_full() {
            taps(cluster, &self.tapped).for_each(|tap| tap.recorded = 0..0);
        }
        Ok(())
    }

    /// The earliest broken rule before the nodes' present cycle, and its module's scope.
    pub fn violation(&self, cluster: &Cluster) -> Option<(Violation, String)> {
        let of_nodes = self.tapped.iter().filter_map(|&node| {
            let (violation, module) = cluster.stations[node].tap.as_ref()?.violation.clone()?;
            Some((violation, node_scope(NodeId(node as u16), self.sites[module])))
        });
        let of_crossbars = cluster.fabrics.iter().zip(0..).filter_map(|(fabric, rail)| {
            Some((fabric.tap.as_ref()?.violation.clone()?.0, switch_scope(Rail(rail))))
        });
        of_nodes
            .chain(of_crossbars)
            .filter(|(violation, _)| violation.cycle < cluster.now)
            .min_by_key(|(violation, _)| violation.cycle)
    }

    /// Closes the files of a run that ends before cycle `end`.
    pub fn finish(self, end: Cycle) -> Result<()> {
        let waves = self
            .sink
            .map_or(Ok(()), |sink| sink.finish(end.min(self.end)))
            .map_err(Error::io("the waves"));
        waves.and(self.capture.map_or(Ok(()), Capture::finish).map_err(Error::io("the capture")))
    }
}

/// The taps of the `tapped` nodes, then the crossbars'.
fn taps<'c>(cluster: &'c mut Cluster, tapped: &[usize]) -> impl Iterator<Item = &'c mut Tap> {
    let (mut stations, mut next) = (cluster.stations.iter_mut(), 0);
    let of_nodes = tapped.iter().filter_map(move |&node| {
        stations.nth(node - std::mem::replace(&mut next, node + 1))?.tap.as_deref_mut()
    });
    of_nodes.chain(cluster.fabrics.iter_mut().filter_map(|fabric| fabric.tap.as_deref_mut()))
}
