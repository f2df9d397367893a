//! The message for a broken protocol rule.

use crate::Trace;
use railcast_hw::monitor::Violation;
use std::path::Path;

/// Cycles that the text waveform shows before the violation.
const SHOWN_CYCLES: u64 = 8;

/// Names the rule, the module at `scope` and the cycle, shows the last cycles of the signals
/// involved, and says how to see it again.
pub fn explain(
    violation: &Violation,
    scope: &str,
    trace: &Trace,
    seed: u64,
    dump: &Path,
) -> String {
    let Violation { rule, signals, cycle } = violation;
    let involved = trace.variables().iter().filter(|variable| {
        let name = &variable.signal.name;
        let is_of_grants = name.ends_with("_grant") || name.ends_with("_target");
        variable.scope == scope && name.starts_with(signals) && (signals != "port" || is_of_grants)
    });
    let columns: Vec<_> = involved
        .take(16)
        .map(|variable| format!("{}={}", &variable.signal.name[signals.len()..], variable.name()))
        .collect();
    let waveform = trace.text(&columns.join(" "), cycle.saturating_sub(SHOWN_CYCLES)..cycle + 1);
    format!(
        "rule {rule} is broken by {scope}.{signals}* in cycle {cycle}\n{waveform}seed {seed}; waves in {}",
        dump.display()
    )
}
