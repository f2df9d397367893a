//! Puts taps on a cluster, and merges what they see in the order of time.

use super::capture::Capture;
use super::instances::{Hierarchy, Owner};
use super::selection::Selection;
use super::{LinkEvent, Options, Waves};
use crate::cluster::{Cluster, Tap, Watch};
use crate::error::ensure;
use crate::scenario::Machine;
use crate::{Error, Result};
use railcast_hw::link::End;
use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::signal::Signal;
use railcast_hw::{Config, Cycle, NodeId, Rail};
use railcast_waves::{Recorder, Sink, Variable};

/// Checks what `waves` asks for, and counts the signals.
pub(super) fn count_signals(config: &Config, hierarchy: &Hierarchy, waves: &Waves) -> Result<u64> {
    ensure!(!waves.cycles.is_empty(), "--from is {}, which is past --to", waves.cycles.start);
    let mut selection = Selection::new(&waves.signals)?;
    for (scope, signals) in Owner::all(config).flat_map(|owner| hierarchy.modules(owner)) {
        selection.choose(&scope, signals);
    }
    selection.check().map(|()| selection.count)
}

pub(super) struct Watchers<'a> {
    sink: Option<&'a mut (dyn Sink + Send)>,
    capture: Option<Capture<'a>>,
    links: Option<&'a (dyn Fn(LinkEvent) + Sync)>,
    /// The nodes that have a tap.
    tapped: Vec<usize>,
    end: Cycle,
}

impl<'a> Watchers<'a> {
    /// `hierarchy` is needed for waves and monitors.
    pub fn attach(
        cluster: &mut Cluster,
        machine: &Machine,
        hierarchy: Option<&Hierarchy>,
        options: Options<'a>,
    ) -> Result<Self> {
        let Options { check, waves, capture, links, .. } = options;
        let mut selection =
            waves.as_ref().map(|waves| Selection::new(&waves.signals)).transpose()?;
        let recorded = waves.as_ref().map_or(0..0, |waves| waves.cycles.clone());
        let mut variables = Vec::new();
        let mut watch = |(scope, signals): (String, &[Signal])| {
            let chosen = selection.as_mut().map(|selection| selection.choose(&scope, signals));
            let recorder = chosen.filter(|chosen| !chosen.is_empty()).map(|chosen| {
                let recorder = Recorder::new(variables.len(), chosen.iter().copied());
                let variable =
                    |signal: &Signal| Variable { scope: scope.clone(), signal: signal.clone() };
                variables.extend(chosen.into_iter().map(variable));
                recorder
            });
            Watch {
                recorder,
                monitors: check.as_ref().map(|check| Monitors::new(signals, check.gap_bytes)),
            }
        };
        let (stations, switches) =
            (&mut cluster.endpoints.components, &mut cluster.switches.components);
        let taps = stations.iter_mut().map(|station| &mut station.tap);
        let taps = taps.chain(switches.iter_mut().map(|switch| &mut switch.tap));
        for ((tap, owner), hierarchy) in
            taps.zip(Owner::all(&machine.config)).zip(hierarchy.into_iter().cycle())
        {
            let watches: Vec<_> = hierarchy.modules(owner).map(&mut watch).collect();
            if check.is_some() || watches.iter().any(|watch| watch.recorder.is_some()) {
                *tap = Some(Box::new(Tap::new(watches, recorded.clone())));
            }
        }
        let tapped = (0..stations.len()).filter(|&node| stations[node].tap.is_some()).collect();

        if capture.is_some() || links.is_some() {
            cluster.endpoints.ports.iter_mut().for_each(|ports| ports.log = Some(Vec::new()));
        }
        if links.is_some() {
            cluster.switches.ports.iter_mut().for_each(|ports| ports.log = Some(Vec::new()));
        }
        let mut sink = waves.map(|waves| waves.sink);
        sink.as_mut()
            .map_or(Ok(()), |sink| sink.begin(&variables))
            .map_err(Error::io("the waves"))?;
        let capture = capture.map(|out| Capture::new(out, machine)).transpose();
        let capture = capture.map_err(Error::io("the capture"))?;
        Ok(Self { sink, capture, links, tapped, end: recorded.end })
    }

    /// Hands on what has crossed the links.
    fn drain_links(&mut self, cluster: &mut Cluster) -> Result<()> {
        let rails = cluster.switches.components.len();
        let mut hear = |event: LinkEvent| {
            let LinkEvent { node, rail, end, cycle, line } = event;
            if let Some(capture) =
                self.capture.as_mut().filter(|_| end == End::Node && line.line_rx.valid())
            {
                capture.take(node.index() * rails + rail.index(), cycle, line.line_rx);
            }
            self.links.iter_mut().for_each(|listener| listener(event));
        };
        for (node, (rail, cycle, line)) in cluster.endpoints.drain_logs() {
            hear(LinkEvent {
                node: NodeId(node as u16),
                rail: Rail(rail as u8),
                end: End::Node,
                cycle,
                line,
            });
        }
        for (rail, (node, cycle, line)) in cluster.switches.drain_logs() {
            hear(LinkEvent {
                node: NodeId(node as u16),
                rail: Rail(rail as u8),
                end: End::Switch,
                cycle,
                line,
            });
        }
        let written = self.capture.as_mut().map_or(Ok(()), |capture| capture.write(cluster.now()));
        written.map_err(Error::io("the capture"))
    }

    /// Writes all that happened before the nodes' present cycle.
    pub fn drain(&mut self, cluster: &mut Cluster) -> Result<()> {
        let now = cluster.now();
        if self.capture.is_some() || self.links.is_some() {
            self.drain_links(cluster)?;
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
    pub fn violation(
        &self,
        cluster: &Cluster,
        hierarchy: &Hierarchy,
    ) -> Option<(Violation, String)> {
        let (stations, switches) = (&cluster.endpoints.components, &cluster.switches.components);
        let of_nodes =
            self.tapped.iter().map(|&node| (Owner::Node(NodeId(node as u16)), &stations[node].tap));
        let of_switches =
            switches.iter().zip(0..).map(|(switch, rail)| (Owner::Switch(Rail(rail)), &switch.tap));
        let (owner, (violation, module)) = of_nodes
            .chain(of_switches)
            .filter_map(|(owner, tap)| Some((owner, tap.as_ref()?.violation.as_ref()?)))
            .filter(|(_, (violation, _))| violation.cycle < cluster.now())
            .min_by_key(|(_, (violation, _))| violation.cycle)?;
        Some((violation.clone(), hierarchy.modules(owner).nth(*module)?.0))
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
    let (mut stations, mut next) = (cluster.endpoints.components.iter_mut(), 0);
    let of_nodes = tapped.iter().filter_map(move |&node| {
        stations.nth(node - std::mem::replace(&mut next, node + 1))?.tap.as_deref_mut()
    });
    of_nodes.chain(
        cluster.switches.components.iter_mut().filter_map(|switch| switch.tap.as_deref_mut()),
    )
}
