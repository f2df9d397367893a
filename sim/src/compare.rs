//! Several algorithms on one scenario.

use crate::algorithms;
use crate::report::show_time;
use crate::scenario::{File, Size};
use crate::{Batch, Error, Plan, Report, Result, Scenario};
use crate::{footprint, limits, plan};
use comfy_table::{CellAlignment, Table, presets};
use std::collections::BTreeMap;
use std::fmt;

/// The results side by side. It displays as the table of `railcast compare`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// One for each algorithm that ran.
    pub reports: Vec<Report>,
    /// The algorithms that could not run, and why.
    pub skipped: Vec<(String, String)>,
    /// What the user should know of those that ran.
    pub warnings: Vec<String>,
    /// The algorithm that `auto` picks for the scenario.
    pub auto: Option<&'static str>,
}

/// Runs the algorithms in `names`, or all if it is empty, and the scenario's schedule if it has one.
pub fn compare(scenario: &Scenario, names: &[String], batch: Batch) -> Result<Comparison> {
    let base = Scenario { algorithm: "auto".to_owned(), ..scenario.clone() };
    let machine = base.machine()?;
    let of = |name: &str| {
        let mut scenario = Scenario { schedule: File::default(), ..base.clone() };
        scenario.set("algorithm", name)?;
        scenario.machine().map(|_| scenario)
    };
    let all = algorithms::ALL.iter().map(|algorithm| algorithm.name).filter(|_| names.is_empty());
    let mut scenarios: Vec<_> =
        names.iter().map(String::as_str).chain(all).map(of).collect::<Result<_>>()?;
    if base.schedule.path.is_some() {
        Plan::new(&base, batch.limits)?;
        scenarios.push(base.clone());
    }

    let mut attempts = BTreeMap::new();
    let take = |(index, attempt)| {
        attempts.insert(index, attempt);
        Ok(())
    };
    batch.run(
        scenarios.len(),
        footprint::report(&machine.config),
        |index| Ok(scenarios[index].clone()),
        |index, attempt| (index, attempt),
        take,
    )?;
    let mut comparison = Comparison::default();
    for (scenario, attempt) in scenarios.iter().zip(attempts.into_values()) {
        match attempt {
            Ok((report, mut warnings)) => {
                comparison.reports.push(report);
                warnings.retain(|warning| !comparison.warnings.contains(warning));
                comparison.warnings.extend(warnings);
            }
            Err(error) => {
                let name =
                    scenario.schedule.path.as_ref().map_or(&*scenario.algorithm, |_| "schedule");
                comparison.skipped.push((name.to_owned(), error.to_string()));
            }
        }
    }
    if let Some((_, reason)) = comparison.skipped.first().filter(|_| comparison.reports.is_empty())
    {
        return Err(Error::Input(reason.clone()));
    }
    limits::release();
    let auto = plan::choose(&base, &machine, batch.limits);
    comparison.auto = auto.ok().map(|(choice, ..)| choice.algorithm.name);
    Ok(comparison)
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(first) = self.reports.first() else { return Ok(()) };
        let direct = self
            .reports
            .iter()
            .find(|report| report.algorithm == "direct")
            .and_then(|report| report.cycles);
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN).set_header([
            "algorithm",
            "blocks",
            "time",
            "cycles",
            "x direct",
            "x bound",
            "bottleneck",
        ]);
        let or_dash = |cell: Option<String>| cell.unwrap_or("-".to_owned());
        let ratio = |ratio: Option<f64>| or_dash(ratio.map(|ratio| format!("{ratio:.3}")));
        for report in &self.reports {
            table.add_row([
                if report.algorithm == report.chosen {
                    report.chosen.clone()
                } else {
                    format!("{} ({})", report.algorithm, report.chosen)
                },
                report.blocks.to_string(),
                report.time_ns.map_or("FAILED".to_owned(), show_time),
                or_dash(report.cycles.map(|cycles| cycles.to_string())),
                ratio(
                    report.cycles.zip(direct).map(|(cycles, direct)| cycles as f64 / direct as f64),
                ),
                ratio(report.over_bound()),
                or_dash(report.bottleneck.map(|bottleneck| bottleneck.to_string())),
            ]);
        }
        table
            .column_iter_mut()
            .skip(1)
            .take(5)
            .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        let Report { nodes, rails, root, wire_bound_cycles, .. } = first;
        writeln!(
            f,
            "{} from {root}; nodes {nodes}, rails {rails}; wire bound {wire_bound_cycles} cycles",
            Size(first.bytes)
        )?;
        let load =
            first.background.map(|shares| format!("background load {}", shares.offered_load));
        first
            .scenario
            .fabric_in_words()
            .iter()
            .chain(&load)
            .try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "\n{table}\n")?;
        for report in &self.reports {
            report
                .error
                .as_ref()
                .map_or(Ok(()), |error| writeln!(f, "{} failed: {error}", report.algorithm))?;
        }
        self.skipped
            .iter()
            .try_for_each(|(name, reason)| writeln!(f, "{name} was skipped: {reason}"))?;
        self.auto.map_or(Ok(()), |name| writeln!(f, "auto picks {name}"))
    }
}
