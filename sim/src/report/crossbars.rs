//! Says why the critical path waited at crossbars.

use super::counters::rounded;
use super::{Causes, Hop, Report, Run, UplinkUse};
use crate::traffic::Pattern;
use railcast_hw::crossbar::PortCounters;
use railcast_hw::{Position, Queues, SwitchId};

/// Blocked inputs leave an output idle at times, so one is full from this share of its time on.
const FULL: f64 = 0.5;

fn is_contested(port: &PortCounters) -> bool {
    port.arbitration_losses > 0
}

/// The fullest of all outputs that flows contend for, if that is an uplink.
fn limiting_uplink<'a>(run: &Run, report: &'a Report) -> Option<&'a UplinkUse> {
    let outputs = run.switches.iter().flat_map(|switch| switch.counters.iter().zip(&switch.uses));
    let most = outputs.filter(|port| is_contested(port.0)).fold(0.0, |most, port| port.1.max(most));
    report.uplinks.iter().find(|way| is_contested(&way.counters) && way.share == rounded(most))
}

/// The slowest leaf or spine, if that could cause a good part of the wait. It may hold up the path
/// from behind, and so need not lie on it.
fn slow_switch(run: &Run, path: &[Hop]) -> Option<SwitchId> {
    let (fabric, causes) = (run.machine.config.fabric(), Causes::of(path));
    let is_used = |id: SwitchId| {
        matches!(id.position, Position::Leaf(_))
            || run
                .switches
                .iter()
                .any(|own| own.id == id && own.uses.iter().any(|&share| share >= FULL))
    };
    let slowest =
        fabric.stretches.iter().filter(|slow| is_used(*slow.0)).max_by_key(|slow| slow.1)?;
    (3 * u64::from(*slowest.1) * causes.wire / 256 > causes.switch).then_some(*slowest.0)
}

/// What the path waited for, and the remedies. A run that `has_lost` links crowds the others.
pub(super) fn explain(run: &Run, report: &Report, has_lost: bool) -> (String, Vec<&'static str>) {
    let (config, fabric) = (&run.machine.config, run.machine.config.fabric());
    let is_fifo = config.switch.queues == Queues::Fifo;
    let is_random = [Pattern::Uniform, Pattern::Bursty].contains(&run.scenario.background.pattern);
    let less_load = [
        (config.has_background, "lower background.load"),
        (config.has_background && is_fifo && is_random, "try switch.queues=voq"),
    ];
    let those = |remedies: &[(bool, &'static str)]| {
        Vec::from_iter(remedies.iter().filter(|remedy| remedy.0).map(|remedy| remedy.1))
    };
    let contested = report.switch_ports.iter().filter(|port| is_contested(&port.counters));
    if let Some(switch) = slow_switch(run, &report.critical_path) {
        (
            format!("waiting at a crossbar ({switch} is slow)"),
            vec!["raise its share in faults.slow"],
        )
    } else if let Some(uplink) = limiting_uplink(run, report) {
        let (kind, link) = (if uplink.share < FULL { "shared" } else { "full" }, uplink.link);
        let (share, way) = (100.0 * uplink.share, uplink.way());
        // Other traffic may fill it alone.
        let is_shared = !config.has_background
            || run.plan.is_some_and(|plan| !plan.schedule.shared_uplinks(&fabric).is_empty());
        let own = [
            (has_lost, "see faults.fail"),
            (
                is_shared && !["leaf-trees", "multicast"].contains(&&*report.chosen),
                "use leaf-trees",
            ),
            (fabric.spines() < fabric.leaf_size(), "raise fabric.spines"),
        ];
        let mut remedies = those(&[&own[..], &less_load].concat());
        remedies.extend(remedies.is_empty().then_some("raise link.rate"));
        (
            format!("waiting for a {kind} uplink ({link} is {share:.0}% used on the way {way})"),
            remedies,
        )
    } else if config.has_background {
        ("waiting at a crossbar, among other traffic".to_owned(), those(&less_load))
    } else if let Some(port) = contested.max_by_key(|port| port.counters.wait_cycles) {
        (
            format!(
                "waiting at a crossbar (transfers collide, most at {}.{})",
                port.node, port.rail
            ),
            those(&[
                (true, "use a schedule without collisions"),
                (is_fifo, "try switch.queues=voq"),
            ]),
        )
    } else {
        (
            "waiting at a crossbar for credits or a matching".to_owned(),
            vec!["raise switch.buffer and adapter.buffer", "lower switch.slot"],
        )
    }
}
