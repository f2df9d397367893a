//! Puts taps on a cluster, and merges what they see in the order of time.

use super::capture::Capture;
use super::instances::{node_scope, of_crossbar, of_node, switch_scope};
use super::selection::Selection;
use super::{Check, Waves};
use crate::error::ensure;
use crate::kernel::{Captured, Cluster, Tap, Watch};
use crate::scenario::Machine;
use crate::{Error, Result};
use railcast_hw::crossbar::Crossbar;
use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::node::Site;
use railcast_hw::signal::Signal;
use railcast_hw::{Config, Cycle, NodeId, Rail};
use railcast_waves::{Recorder, Sink, Variable};
use std::io::Write;

/// Checks what `waves` asks for, and counts the signals.
pub(super) fn count_signals(config: &Config, waves: &Waves) -> Result<u64> {
    ensure!(!waves.cycles.is_empty(), "--from is {}, which is past --to", waves.cycles.start);
    let mut selection = Selection::new(&waves.signals)?;
    let modules = of_node(config, NodeId(0));
    for node in (0..config.nodes as u16).map(NodeId) {
        for (site, module) in &modules {
            selection.choose(&node_scope(node, *site), &module.signals);
        }
    }
    let signals = of_crossbar(&Crossbar::new(config, Rail(0)), config.nodes, Rail(0)).signals;
    for rail in Rail::first(config.rails) {
        selection.choose(&switch_scope(rail), &signals);
    }
    selection.check().map(|()| selection.count)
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
        let mut variables = Vec::new();
        let mut watch = |scope: String, signals: &[Signal]| {
            let chosen = selection.as_mut().map(|selection| selection.choose(&scope, signals));
            let recorder = chosen.filter(|chosen| !chosen.is_empty()).map(|chosen| {
                let recorder = Recorder::new(variables.len(), chosen.iter().copied());
                let variable =
                    |signal: &Signal| Variable { scope: scope.clone(), signal: signal.clone() };
                variables.extend(chosen.into_iter().map(variable));
                recorder
            });
            Watch { recorder, monitors: check.map(|check| Monitors::new(signals, check.gap_bytes)) }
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
        if let Some(waves) = waves {
            waves.sink.begin(&variables).map_err(Error::io("the waves"))?;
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

    /// Whether the waves take nothing from cycle `now` on.
    pub fn is_full(&self, now: Cycle) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.is_full() || now >= self.end)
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
