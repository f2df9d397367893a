//! Whether a node's memory, CPU and buses can keep its links busy.

use super::Costs;
use crate::Scenario;
use crate::scenario::Machine;
use railcast_hw::Completions;

/// `value` in three significant digits at most, rounded up, with the name of its power of 1,000.
fn round_up(value: f64, names: [&str; 4]) -> String {
    let power = (1..4).take_while(|&power| value >= 1e3_f64.powi(power)).count();
    let value = value / 1e3_f64.powi(power as i32);
    let scale = if value < 10.0 { 10.0 } else { 1.0 };
    format!("{}{}", (value * scale - 1e-6).ceil() / scale, names[power])
}

fn bandwidth(bytes: f64, space: &str) -> String {
    let text = round_up(bytes, ["|B/s", "|kB/s", "|MB/s", "|GB/s"]);
    text.replace('|', space)
}

fn count(count: f64) -> String {
    round_up(count, ["", " thousand", " million", " billion"])
}

/// Says what the rails need and which settings would give it, if the host falls short of that
/// by more than the time of a hop.
pub(crate) fn shortfall(scenario: &Scenario, machine: &Machine) -> Option<String> {
    let (config, costs) = (&machine.config, Costs::new(&machine.config));
    let (rails, link) = (config.rails as f64, scenario.link.rate.0 as f64 / 8.0);
    // A relay reads as much as it writes.
    let sends = f64::from(u8::from(config.nodes > 2));
    let (frame, command) = (costs.block(costs.max_data), costs.block(64 * costs.max_data));
    let frames = (config.bytes / costs.max_data) as f64 / rails;
    let matters = |cycles: f64| (cycles - frame.line) * frames > costs.loaded_frame().1;
    let per_second = 1e9 / machine.nanoseconds(1 << 20) * f64::from(1 << 20);
    let in_whole_words =
        |words: f64| words * config.word_bytes() as f64 * per_second / command.line;

    let (mut needs, mut has, mut remedies) = (Vec::new(), Vec::new(), Vec::new());
    let memory = scenario.memory.bandwidth.0 as f64 / 8.0 * (1.0 - scenario.io.load);
    if matters(rails * (1.0 + sends) * costs.max_data as f64 / memory * per_second) {
        let enough = in_whole_words(rails * (sends * command.reads + command.writes)) * 1.01;
        needs.push(bandwidth((1.0 + sends) * rails * link, " "));
        has.push(format!("its memory gives {}", bandwidth(memory, " ")));
        let enough = enough.max((1.0 + sends) * rails * link) / (1.0 - scenario.io.load);
        remedies.push(format!("memory.bandwidth={}", bandwidth(enough, "")));
    }
    if config.completions == Completions::Frame && matters(rails * costs.action) {
        needs.push(format!("{} completions a second", count(rails * link / costs.max_data as f64)));
        has.push(format!("its CPU handles {}", count(per_second / costs.action)));
        remedies.push("adapter.completions=command".to_owned());
    }
    let bus = scenario.adapter.bandwidth.map(|rate| rate.0 as f64 / 8.0);
    if let Some(bus) = bus.filter(|bus| matters(costs.max_data as f64 / bus * per_second)) {
        needs.push(format!("{} on each adapter's bus", bandwidth(link, " ")));
        has.push(format!("its buses carry {}", bandwidth(bus, " ")));
        let enough = (in_whole_words(command.writes) * 1.01).max(link);
        remedies.push(format!("adapter.bandwidth={}", bandwidth(enough, "")));
    }
    (!needs.is_empty()).then(|| {
        format!(
            "the host cannot feed the links: these rails need {}, but {}; {} would",
            needs.join(" and "),
            has.join(" and "),
            remedies.join(" and ")
        )
    })
}
