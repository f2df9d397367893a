//! Puts taps on a cluster, and merges what they see in the order of time.

use super::capture::Capture;
use super::instances::{Hierarchy, Owner};
use super::selection::Selection;
use super::{LinkEvent, Options, Waves};
use crate::cluster::{Cluster, Tap, Watch};
use crate::error::ensure;
use crate::kernel::Status;
use crate::scenario::Machine;
use crate::{Error, Result};
use railcast_hw::link::{End, LineIn};
use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::signal::Signal;
use railcast_hw::{Config, Coverage, Cycle, Fabric, NodeId, Rail, Width};
use railcast_waves::{Recorder, Sink, Variable};
use std::sync::Arc;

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
    /// A clone of each recorder, with its changes of the windows that have ended. Those before cycle
    /// `known` are all there.
    changes: Vec<Recorder>,
    known: Cycle,
    capture: Option<Capture<'a>>,
    links: Option<&'a (dyn Fn(LinkEvent) + Sync)>,
    /// The nodes that have a tap.
    tapped: Vec<usize>,
    end: Cycle,
    rails: usize,
    fabric: Arc<Fabric>,
}

impl<'a> Watchers<'a> {
    /// `hierarchy` is needed for waves and monitors.
    pub fn attach<W: Width>(
        cluster: &mut Cluster<W>,
        machine: &Machine,
        hierarchy: Option<&Hierarchy>,
        options: Options<'a>,
    ) -> Result<Self> {
        let Options { check, waves, capture, links, .. } = options;
        let mut selection =
            waves.as_ref().map(|waves| Selection::new(&waves.signals)).transpose()?;
        let recorded = waves.as_ref().map_or(0..0, |waves| waves.cycles.clone());
        let (mut variables, mut changes) = (Vec::new(), Vec::new());
        let takes_coverage = waves.as_ref().is_some_and(|waves| waves.sink.takes_coverage());
        let mut tap_of = |hierarchy: &Hierarchy, owner: Owner| {
            let (first, mut words, mut watches) = (variables.len(), 0, Vec::new());
            // The chosen signals, with their places in the sample of all modules.
            let mut placed = Vec::new();
            for (scope, signals) in hierarchy.modules(owner) {
                let chosen = selection.as_mut().map(|selection| selection.choose(&scope, signals));
                let is_chosen = chosen.iter().any(|chosen| !chosen.is_empty());
                let is_sampled = check.is_some() || is_chosen;
                for signal in chosen.into_iter().flatten() {
                    placed.push(Signal { word: words + signal.word, ..signal.clone() });
                    variables.push(Variable { scope: scope.clone(), signal: signal.clone() });
                }
                words += signals.last().filter(|_| is_sampled).map_or(0, |last| last.words().end);
                let monitors = check.as_ref().map(|check| Monitors::new(signals, check.gap_bytes));
                let coverage = (is_chosen && takes_coverage).then(Coverage::default);
                watches.push(Watch { is_sampled, monitors, coverage });
            }
            let recorder = (!placed.is_empty()).then(|| Recorder::new(first, &placed));
            changes.extend(recorder.clone());
            (words != 0).then(|| Box::new(Tap::new(watches, recorder, recorded.clone())))
        };
        let (stations, switches) =
            (&mut cluster.endpoints.components, &mut cluster.switches.components);
        let taps = stations.iter_mut().map(|station| &mut station.tap);
        let taps = taps.chain(
            switches.iter_mut().chain(&mut cluster.spines.components).map(|switch| &mut switch.tap),
        );
        for ((tap, owner), hierarchy) in
            taps.zip(Owner::all(&machine.config)).zip(hierarchy.into_iter().cycle())
        {
            *tap = tap_of(hierarchy, owner);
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
        let (rails, fabric) = (machine.config.rails, machine.config.fabric());
        Ok(Self {
            sink,
            changes,
            known: 0,
            capture,
            links,
            tapped,
            end: recorded.end,
            rails,
            fabric,
        })
    }

    /// Hands on what has crossed the links.
    fn drain_links<W: Width>(&mut self, cluster: &mut Cluster<W>) -> Result<()> {
        let (rails, fabric) = (self.rails, &self.fabric);
        let mut bytes = Vec::new();
        let mut hear = |node: usize, rail: usize, end: End, cycle: Cycle, line: LineIn<W>| {
            bytes.clear();
            line.line_rx.append_to(&mut bytes);
            let (bytes, last, credits) = (&bytes[..], line.line_rx.last(), line.line_tx_credit);
            if let Some(capture) =
                self.capture.as_mut().filter(|_| end == End::Node && line.line_rx.valid())
            {
                capture.take(node * rails + rail, cycle, bytes, last);
            }
            let (node, rail) = (NodeId(node as u16), Rail(rail as u8));
            let event = LinkEvent { node, rail, end, cycle, bytes, last, credits };
            self.links.iter_mut().for_each(|listener| listener(event));
        };
        for (node, (rail, cycle, line)) in cluster.endpoints.drain_logs() {
            hear(node, rail, End::Node, cycle, line);
        }
        for (switch, (port, cycle, line)) in cluster.switches.drain_logs() {
            let mut nodes = fabric.nodes_on(fabric.leaf(switch % fabric.leaves()));
            if let Some(node) = nodes.nth(port) {
                hear(node, switch / fabric.leaves(), End::Switch, cycle, line);
            }
        }
        let written = self.capture.as_mut().map_or(Ok(()), |capture| capture.write(cluster.now()));
        written.map_err(Error::io("the capture"))
    }

    /// Runs a window of `cluster`, and meanwhile writes the waves of the window before, on another
    /// thread if there are `threads`. `level` is as in [`Cluster::advance`].
    pub fn advance<W: Width>(
        &mut self,
        cluster: &mut Cluster<W>,
        level: bool,
        threads: usize,
    ) -> Result<Status> {
        let (status, written) = if threads > 1 && self.sink.is_some() {
            rayon::join(|| cluster.advance(level), || self.write_waves())
        } else {
            (cluster.advance(level), self.write_waves())
        };
        written?;
        if self.capture.is_some() || self.links.is_some() {
            self.drain_links(cluster)?;
        }
        if let Some(sink) = &self.sink {
            let recorders = taps(cluster, &self.tapped).filter_map(|tap| tap.recorder.as_mut());
            recorders.zip(&mut self.changes).for_each(|(own, clone)| own.pass_to(clone));
            if sink.is_full() {
                taps(cluster, &self.tapped).for_each(|tap| tap.recorded = 0..0);
            }
            self.known = cluster.now();
        }
        Ok(status)
    }

    /// Writes the changes that are `known`.
    fn write_waves(&mut self) -> Result<()> {
        let Some(sink) = &mut self.sink else { return Ok(()) };
        let mut recorders: Vec<_> =
            self.changes.iter_mut().filter(|recorder| recorder.next_cycle().is_some()).collect();
        let next_of = |recorder: &Recorder| recorder.next_cycle().unwrap_or(Cycle::MAX);
        let mut nexts: Vec<_> = recorders.iter().map(|recorder| next_of(recorder)).collect();
        while let Some(cycle) = nexts.iter().copied().min().filter(|&cycle| cycle < self.known) {
            sink.advance(cycle).map_err(Error::io("the waves"))?;
            for (next, recorder) in
                nexts.iter_mut().zip(&mut recorders).filter(|(next, _)| **next == cycle)
            {
                recorder.drain_cycle(*sink);
                *next = next_of(recorder);
            }
        }
        Ok(())
    }

    /// Whether the waves take nothing from cycle `now` on.
    pub fn is_full(&self, now: Cycle) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.is_full() || now >= self.end)
    }

    /// The earliest broken rule before the nodes' present cycle, and its module's scope.
    pub fn violation<W: Width>(
        &self,
        cluster: &Cluster<W>,
        hierarchy: &Hierarchy,
    ) -> Option<(Violation, String)> {
        let stations = &cluster.endpoints.components;
        let of_nodes =
            self.tapped.iter().map(|&node| (Owner::Node(NodeId(node as u16)), &stations[node].tap));
        let of_switches =
            cluster.all_switches().map(|switch| (Owner::Switch(switch.id), &switch.tap));
        let (owner, (violation, module)) = of_nodes
            .chain(of_switches)
            .filter_map(|(owner, tap)| Some((owner, tap.as_ref()?.violation.as_ref()?)))
            .filter(|(_, (violation, _))| violation.cycle < cluster.now())
            .min_by_key(|(_, (violation, _))| violation.cycle)?;
        Some((violation.clone(), hierarchy.modules(owner).nth(*module)?.0))
    }

    /// Closes the files of a run that has ended.
    pub fn finish<W: Width>(mut self, cluster: &mut Cluster<W>) -> Result<()> {
        let (written, end) = (self.write_waves(), cluster.now());
        let watches = taps(cluster, &self.tapped).flat_map(|tap| &mut tap.watches);
        for coverage in watches.filter_map(|watch| watch.coverage.take()) {
            self.sink.iter_mut().for_each(|sink| sink.cover(coverage.clone()));
        }
        let waves = self
            .sink
            .map_or(Ok(()), |sink| sink.finish(end.min(self.end)))
            .map_err(Error::io("the waves"));
        written
            .and(waves)
            .and(self.capture.map_or(Ok(()), Capture::finish).map_err(Error::io("the capture")))
    }
}

/// The taps of the `tapped` nodes, then the crossbars'.
fn taps<'c, W: Width>(
    cluster: &'c mut Cluster<W>,
    tapped: &[usize],
) -> impl Iterator<Item = &'c mut Tap> {
    let (mut stations, mut next) = (cluster.endpoints.components.iter_mut(), 0);
    let of_nodes = tapped.iter().filter_map(move |&node| {
        stations.nth(node - std::mem::replace(&mut next, node + 1))?.tap.as_deref_mut()
    });
    let switches = cluster.switches.components.iter_mut().chain(&mut cluster.spines.components);
    of_nodes.chain(switches.filter_map(|switch| switch.tap.as_deref_mut()))
}
