//! Holds a Verilated module's ports against the model's, and writes the C++ that connects them.

use railcast_hw::signal::{Direction, Signal};
use std::collections::BTreeMap;

/// `signals` without the registers, and without their words in a sample.
pub(super) fn of(signals: &[Signal]) -> Vec<Signal> {
    let is_register = |signal: &&Signal| signal.direction == Direction::Register;
    let gap: usize = signals.iter().filter(is_register).map(|signal| signal.words().len()).sum();
    let port = |signal: &Signal| {
        let place =
            |word: usize| if signal.direction == Direction::Out { word - gap } else { word };
        Signal {
            word: place(signal.word),
            guard: signal.guard.map(place),
            lanes: signal.lanes.map(place),
            ..signal.clone()
        }
    };
    signals.iter().filter(|signal| !is_register(signal)).map(port).collect()
}

/// The words of the inputs among such `ports`.
pub(super) fn input_words(ports: &[Signal]) -> usize {
    ports.iter().find(|port| port.direction == Direction::Out).map_or(0, |port| port.word)
}

/// What is wrong with the ports that Verilator's `header` declares, one line for each.
pub(super) fn mismatches(header: &str, ports: &[Signal]) -> Vec<String> {
    let mut expected = BTreeMap::from([("clk", ("input", 1)), ("rst", ("input", 1))]);
    for signal in ports {
        let direction = if signal.direction == Direction::In { "input" } else { "output" };
        expected.entry(signal.port()).or_insert((direction, 0)).1 += signal.width;
    }
    let show = |(direction, width)| {
        format!("an {direction} of {}", crate::report::plural(u64::from(width), "bit"))
    };
    let mut lines = Vec::new();
    for (name, found) in header.lines().filter_map(declared) {
        match expected.remove(name) {
            Some(port) if port == found => {}
            Some(port) => {
                lines.push(format!("`{name}` is {}, but must be {}", show(found), show(port)))
            }
            None if found.0 == "output" => {}
            None => lines.push(format!("`{name}` is an {} that nothing drives", found.0)),
        }
    }
    lines.extend(
        expected.into_iter().map(|(name, port)| format!("`{name}` is missing: {}", show(port))),
    );
    lines
}

/// The name, direction and width in a line such as `VL_IN8(&keep,7,0);`.
fn declared(line: &str) -> Option<(&str, (&'static str, u32))> {
    let (kind, rest) = line.trim().strip_prefix("VL_")?.split_once('(')?;
    let kinds = [("INOUT", "inout"), ("IN", "input"), ("OUT", "output")];
    let (_, direction) = kinds.into_iter().find(|(start, _)| kind.starts_with(start))?;
    let mut parts = rest.trim_end_matches([')', ';']).split(',');
    let name = parts.next()?.trim_start_matches('&');
    let (high, low): (i32, i32) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((name, (direction, high.abs_diff(low) + 1)))
}

/// The methods `put` and `get`, which copy the inputs from their words and the outputs to theirs.
pub(super) fn connections(ports: &[Signal]) -> String {
    let (mut put, mut get, outputs) = (String::new(), String::new(), input_words(ports));
    for signal @ Signal { width, word, element, .. } in ports {
        let (port, bit) =
            (signal.port(), element.as_ref().map_or(0, |element| element.0 as u32 * width));
        // A whole port has zeros above its width, on both sides.
        let width = if element.is_some() { *width } else { width.next_multiple_of(8) };
        match signal.direction {
            Direction::In => {
                put += &format!("    copy<{width}, {bit}, 0>(&top->{port}, words + {word});\n")
            }
            Direction::Out => {
                get += &format!(
                    "    copy<{width}, 0, {bit}>(words + {}, &top->{port});\n",
                    word - outputs
                )
            }
            Direction::Register => {}
        }
    }
    format!("void put(const uint64_t* words) {{\n{put}}}\nvoid get(uint64_t* words) {{\n{get}}}\n")
}
