//! The schedule that a scenario asks for.

mod host;

use crate::algorithms::{self, Choice, Request};
use crate::cost::{Costs, Estimate};
use crate::input;
use crate::scenario::Machine;
use crate::schedule::{Schedule, Transfer};
use crate::{Limits, Result, Scenario, footprint};
use railcast_hw::{Cycle, NodeId};

/// What a result gives as the algorithm when a schedule runs in place of one.
const SCHEDULE: &str = "schedule";

/// A schedule, and where it comes from.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The algorithm's name, or `schedule`.
    pub chosen: &'static str,
    /// Its interleaved copies.
    pub copies: u64,
    /// The transfers.
    pub schedule: Schedule,
    /// What the user should know before it runs.
    pub warnings: Vec<String>,
    /// An algorithm's cost, which its choice has already worked out.
    estimate: Option<Estimate>,
}

/// The algorithm and the blocks for `scenario`, their cost, and a warning for each key that could
/// not be followed.
pub(crate) fn choose(
    scenario: &Scenario,
    machine: &Machine,
    limits: Limits,
) -> Result<(Choice, Estimate, Vec<String>)> {
    let name = Some(&scenario.algorithm).filter(|name| *name != "auto");
    let algorithm = name.map(|name| algorithms::find(name)).transpose()?;
    let request = Request { algorithm, blocks: scenario.blocks, copies: scenario.copies };
    let admit = |transfers| limits.admit(footprint::plan(transfers));
    Choice::of(request, machine.into(), &machine.config, admit)
}

impl Plan {
    /// Plans `scenario` and checks the schedule, without simulating.
    pub fn new(scenario: &Scenario, limits: Limits) -> Result<Self> {
        let machine = scenario.machine()?;
        let mut plan = Self::make(&mut scenario.clone(), &machine, limits, |transfers| {
            limits.admit(footprint::plan(transfers))
        })?;
        if plan.is_algorithm() {
            let mut findings = plan.schedule.check_on(&machine.config.fabric());
            // It has no file whose lines could be named.
            let first = findings.warnings.drain(..).next();
            plan.warnings.extend(first.map(|first| format!("{}: {}", plan.chosen, first.message)));
            findings.into_result()?;
        }
        Ok(plan)
    }

    /// Whether an algorithm made it.
    pub fn is_algorithm(&self) -> bool {
        self.chosen != SCHEDULE
    }

    /// The cycles that the cost model expects of it on `machine`. Only a run gives the true time.
    pub fn estimated_cycles(&self, machine: &Machine) -> Cycle {
        self.estimate(&Costs::new(&machine.config)).cycles.round() as Cycle
    }

    pub(crate) fn estimate(&self, costs: &Costs) -> Estimate {
        self.estimate.unwrap_or_else(|| {
            let schedule = self.schedule.unrolled();
            costs.estimate(&schedule, &schedule.sources(), self.block_bytes())
        })
    }

    /// The bytes of its largest block.
    pub(crate) fn block_bytes(&self) -> u64 {
        self.schedule.shape().bytes.div_ceil(self.schedule.blocks().count().into())
    }

    /// The transfers that it stores, counting one for each receiver.
    pub(crate) fn stored_transfers(schedule: &Schedule) -> u64 {
        let nodes = schedule.shape().nodes as u64;
        let copies = |transfer: &Transfer| if transfer.dst == NodeId::ALL { nodes } else { 1 };
        schedule.first_round().iter().map(copies).sum()
    }

    /// Adds the warnings on the hardware that it is for.
    pub(crate) fn on(mut self, scenario: &Scenario, machine: &Machine) -> Self {
        let host = host::shortfall(scenario, machine, &self);
        self.warnings.extend(
            [
                scenario.idle_preset(),
                scenario.idle_fabric(),
                scenario.overload(&machine.config.fabric()),
                host,
            ]
            .into_iter()
            .flatten(),
        );
        self
    }

    /// `admit` may refuse a number of transfers, before they take memory.
    pub(crate) fn make(
        scenario: &mut Scenario,
        machine: &Machine,
        limits: Limits,
        admit: impl Fn(u64) -> Result<()>,
    ) -> Result<Self> {
        let Some(path) = scenario.schedule.path.clone() else {
            let (choice, estimate, warnings) = choose(scenario, machine, limits)?;
            admit(choice.stored_transfers())?;
            let plan = Self {
                chosen: choice.algorithm.name,
                copies: choice.copies,
                schedule: choice.schedule(),
                warnings,
                estimate: Some(estimate),
            };
            return Ok(plan.on(scenario, machine));
        };
        let admit_text = |size: u64| admit(size / 8);
        admit_text(path.metadata().map_or(0, |file| file.len()))?;
        let text = scenario.schedule_text(&path)?;
        // A pipe has no size until it is read.
        admit_text(text.len() as u64)?;
        scenario.schedule.seal(text.as_bytes())?;
        let read =
            Schedule::from_csv(&text, machine.into(), scenario.blocks.map(|blocks| blocks as u32));
        let check = |schedule: Schedule| {
            admit(Self::stored_transfers(&schedule))?;
            Self::checked(schedule, machine)
        };
        let name = input::name(&path);
        let mut plan = read.and_then(check).map_err(|error| error.at(&name))?;
        plan.warnings.iter_mut().for_each(|warning| *warning = format!("{name}: {warning}"));
        Ok(plan.on(scenario, machine))
    }

    pub(crate) fn checked(schedule: Schedule, machine: &Machine) -> Result<Self> {
        let findings = schedule.check_on(&machine.config.fabric());
        let warnings = [schedule.unread.clone(), findings.into_result()?].concat();
        Ok(Self { chosen: SCHEDULE, copies: 1, schedule, warnings, estimate: None })
    }
}
