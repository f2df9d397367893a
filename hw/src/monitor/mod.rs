//! Protocol monitors. They find their signals by name, so they attach to any module that follows
//! the conventions, and they see nothing but samples.
//!
//! | a module that declares | gets |
//! |---|---|
//! | `x_valid` and `x_ready` | [`Rule::DataHolds`] |
//! | `x_valid`, `x_keep` and `x_last` | [`Rule::KeepIsContiguous`] |
//! | the same, where `x` holds `line_` | [`Rule::FrameIsUnbroken`], [`Rule::GapIsKept`] |
//! | `x_valid` and `x_credit`, perhaps with `x_room` or `x_held` | [`Rule::CreditsAreConserved`] |
//! | `portN_grant` and `portN_target` | the three rules on grants |

mod events;
mod grants;
mod streams;

pub use events::{Activity, AdapterMonitor, Observer};

use crate::Cycle;
use crate::signal::Signal;
use std::collections::HashMap;
use std::fmt;

/// A rule that signals must keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// While `valid` waits for `ready`, it stays high and nothing changes.
    DataHolds,
    /// `keep` starts in lane 0 and has no hole. Only a last beat is short.
    KeepIsContiguous,
    /// On a line, a frame has a beat in every cycle.
    FrameIsUnbroken,
    /// On a line, frames are on average no closer than the gap, and never a beat closer.
    GapIsKept,
    /// No credit is made, lost, or spent before it is held.
    CreditsAreConserved,
    /// No two inputs are connected to one output.
    OneGrantPerOutput,
    /// An output is granted only to an input that is connected to it.
    OneGrantPerInput,
    /// An output keeps its grant from a frame's first beat to its last.
    GrantHoldsInFrame,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::DataHolds => "data-holds",
            Self::KeepIsContiguous => "keep-is-contiguous",
            Self::FrameIsUnbroken => "frame-is-unbroken",
            Self::GapIsKept => "gap-is-kept",
            Self::CreditsAreConserved => "credits-are-conserved",
            Self::OneGrantPerOutput => "one-grant-per-output",
            Self::OneGrantPerInput => "one-grant-per-input",
            Self::GrantHoldsInFrame => "grant-holds-in-frame",
        })
    }
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// What the names of the signals involved start with.
    pub signals: String,
    /// The cycle in which it shows.
    pub cycle: Cycle,
}

/// One rule or a few, on one group of signals.
trait Monitor: Send {
    fn check(&mut self, cycle: Cycle, sample: &[u64]) -> Result<(), Rule>;
}

/// A module's signals by name.
struct Names<'a> {
    signals: &'a [Signal],
    by_name: HashMap<&'a str, &'a Signal>,
}

impl Names<'_> {
    fn signal(&self, prefix: &str, name: &str) -> Option<&Signal> {
        self.by_name.get(format!("{prefix}{name}").as_str()).copied()
    }

    fn word(&self, prefix: &str, name: &str) -> Option<usize> {
        self.signal(prefix, name).map(|signal| signal.word)
    }
}

/// Every monitor that one module's signals call for.
pub struct Monitors(Vec<(String, Box<dyn Monitor>)>);

impl Monitors {
    /// Attaches to `signals`. Lines must keep `gap_bytes` between frames: Ethernet's figure is
    /// [`GAP_BYTES`](crate::frame::GAP_BYTES).
    pub fn new(signals: &[Signal], gap_bytes: u32) -> Self {
        Self::attach(
            signals,
            streams::Settings { gap_bytes, credits: &|_| None, checks_inputs: true },
        )
    }

    /// Only those that blame the module itself, for one that shows no registers. It starts with
    /// so many `credits` for the stream that it sends on each port.
    pub fn of_outputs(signals: &[Signal], credits: &dyn Fn(usize) -> Option<u64>) -> Self {
        let gap_bytes = crate::frame::GAP_BYTES;
        Self::attach(signals, streams::Settings { gap_bytes, credits, checks_inputs: false })
    }

    fn attach(signals: &[Signal], settings: streams::Settings) -> Self {
        let names = Names {
            signals,
            by_name: signals.iter().map(|signal| (signal.name.as_str(), signal)).collect(),
        };
        let mut monitors = Vec::new();
        for prefix in signals.iter().filter_map(|signal| signal.name.strip_suffix("valid")) {
            monitors.extend(
                streams::attach(&names, prefix, settings)
                    .map(|monitor| (prefix.to_owned(), monitor)),
            );
        }
        monitors.extend(grants::attach(&names).map(|monitor| ("port".to_owned(), monitor)));
        Self(monitors)
    }

    /// Checks one cycle. Cycles in which no signal changes and no beat moves may be left out.
    pub fn check(&mut self, cycle: Cycle, sample: &[u64]) -> Result<(), Violation> {
        self.0.iter_mut().try_for_each(|(signals, monitor)| {
            monitor.check(cycle, sample).map_err(|rule| Violation {
                rule,
                signals: signals.clone(),
                cycle,
            })
        })
    }
}

fn require(holds: bool, rule: Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule) }
}
