//! Whether a node's memory, CPU and buses can keep its links busy.

use super::Plan;
use crate::Scenario;
use crate::cost::Costs;
use crate::scenario::Machine;
use crate::schedule::{Schedule, Shape};
use railcast_hw::Completions;

/// `value` in three significant digits at most, rounded up, and its power of 1,000.
fn round_up(value: f64) -> (f64, usize) {
    let power = (1..4).take_while(|&power| value >= 1e3_f64.powi(power)).count();
    let value = value / 1e3_f64.powi(power as i32);
    let scale = if value < 10.0 { 10.0 } else { 1.0 };
    ((value * scale - 1e-6).ceil() / scale, power)
}

fn bandwidth(bytes: f64, space: &str) -> String {
    let (value, power) = round_up(bytes);
    format!("{value}{space}{}", ["B/s", "kB/s", "MB/s", "GB/s"][power])
}

fn count(count: f64) -> String {
    let (value, power) = round_up(count);
    format!("{value}{}", ["", " thousand", " million", " billion"][power])
}

/// The most blocks that a node moves, and that one receives, for each on the busiest port.
fn loads(schedule: &Schedule) -> [f64; 2] {
    let Shape { nodes, rails, .. } = schedule.shape();
    let mut ports = vec![0; 2 * nodes * rails];
    for (_, transfer) in schedule.filled() {
        let repeats = u64::from(schedule.repeats(transfer));
        transfer.ports(schedule.shape()).for_each(|port| ports[port] += repeats);
    }
    let most =
        |from: usize| ports.chunks(2 * rails).map(|node| node[from..].iter().sum::<u64>()).max();
    let busiest = ports.iter().copied().max().unwrap_or(0).max(1);
    [0, rails].map(|from| most(from).unwrap_or(0) as f64 / busiest as f64)
}

/// Says what the rails need and which settings give it, if the host falls short of what `plan`
/// asks of it by more than the time of a hop.
pub(super) fn shortfall(scenario: &Scenario, machine: &Machine, plan: &Plan) -> Option<String> {
    let (config, costs) = (&machine.config, Costs::new(&machine.config));
    let (rails, link) = (config.rails as f64, scenario.link.rate.0 as f64 / 8.0);
    // `auto` chooses among all algorithms, so a slow host may be why its plan asks little of it.
    let is_auto = plan.is_algorithm() && scenario.algorithm == "auto" && config.nodes > 2;
    let [moved, received] = if is_auto { [2.0 * rails, rails] } else { loads(&plan.schedule) };
    let data = costs.max_data as f64;
    let (frame, command) = (costs.block(costs.max_data), costs.block(64 * costs.max_data));
    let frames = (config.bytes / costs.max_data) as f64 / rails;
    // Takes the cycles that a resource needs while the busiest port sends a full frame.
    let matters =
        |cycles: f64| (cycles - frame.line) * frames > costs.loaded_frame(costs.max_data).1;
    let per_second = 1e9 / machine.nanoseconds(1 << 20) * f64::from(1 << 20);
    // A hundredth more leaves room for the commands themselves.
    let in_whole_words =
        |words: f64| 1.01 * words * config.word_bytes() as f64 * per_second / command.line;

    let (mut needs, mut has, mut remedies) = (Vec::new(), Vec::new(), Vec::new());
    let memory = scenario.memory.bandwidth.0 as f64 / 8.0 * (1.0 - scenario.io.load);
    if matters(moved * data / memory * per_second) {
        // A relay reads as much as it writes.
        let reads = if moved > 1.1 * rails { 1.0 } else { 0.0 };
        let nominal = (1.0 + reads) * rails * link;
        let enough = in_whole_words(rails * (reads * command.reads + command.writes)).max(nominal);
        needs.push(bandwidth(nominal, " "));
        has.push(format!("its memory gives {}", bandwidth(memory, " ")));
        remedies
            .push(format!("memory.bandwidth={}", bandwidth(enough / (1.0 - scenario.io.load), "")));
    }
    let by_frame = config.completions == Completions::Frame;
    let completed = if by_frame { data } else { plan.block_bytes() as f64 };
    if (by_frame || scenario.blocks.is_some())
        && matters(received * costs.action * data / completed)
    {
        needs.push(format!("{} completions a second", count(rails * link / completed)));
        has.push(format!("its CPU handles {}", count(per_second / costs.action)));
        remedies
            .push(if by_frame { "adapter.completions=command" } else { "blocks=auto" }.to_owned());
    }
    let bus = scenario.adapter.bandwidth.map(|rate| rate.0 as f64 / 8.0);
    if let Some(bus) = bus.filter(|bus| matters(data / bus * per_second)) {
        needs.push(format!("{} on each adapter's bus", bandwidth(link, " ")));
        has.push(format!("its buses carry {}", bandwidth(bus, " ")));
        let enough = in_whole_words(command.writes).max(link);
        remedies.push(format!("adapter.bandwidth={}", bandwidth(enough, "")));
    }
    (!needs.is_empty()).then(|| {
        format!(
            "the host cannot feed the links: these rails need {}, but {}; set {}",
            needs.join(" and "),
            has.join(" and "),
            remedies.join(" and ")
        )
    })
}
