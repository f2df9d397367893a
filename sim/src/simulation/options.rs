//! How to run, as against what to run. No option changes a result, but for the cycle
//! in which a stuck run is given up.

use railcast_hw::link::End;
use railcast_hw::{Cycle, NEVER, NodeId, Rail};
use railcast_waves::Sink;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

/// The protocol monitors' settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Byte times that lines must keep between frames.
    pub gap_bytes: u32,
    /// Where a dump of the cycles before a violation goes.
    pub dump: PathBuf,
}

impl Default for Check {
    fn default() -> Self {
        Self { gap_bytes: railcast_hw::frame::GAP_BYTES, dump: "railcast-violation.vcd".into() }
    }
}

/// Which signals go where.
pub struct Waves<'a> {
    /// Takes the waveform.
    pub sink: &'a mut (dyn Sink + Send),
    /// Globs over full names. One that matches a scope takes all within, and `cluster.` may be
    /// left out. None means everything.
    pub signals: Vec<String>,
    /// The cycles to record.
    pub cycles: Range<Cycle>,
}

impl<'a> Waves<'a> {
    /// The signals that match any of `globs`, apart by spaces, for the whole run.
    pub fn new(sink: &'a mut (dyn Sink + Send), globs: &str) -> Self {
        Self {
            sink,
            signals: globs.split_whitespace().map(str::to_owned).collect(),
            cycles: 0..NEVER,
        }
    }
}

/// What arrives at one end of a link in one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkEvent<'a> {
    /// The link's node.
    pub node: NodeId,
    /// Its rail.
    pub rail: Rail,
    /// The end.
    pub end: End,
    /// The cycle.
    pub cycle: Cycle,
    /// The bytes of the beat. None arrives if this is empty.
    pub bytes: &'a [u8],
    /// The beat is a frame's last.
    pub last: bool,
    /// The credits.
    pub credits: u8,
}

/// The options of a run. The default records nothing and uses the cores where that pays.
#[derive(Default)]
pub struct Options<'a> {
    /// The most threads to use.
    pub threads: Option<usize>,
    /// Runs the protocol monitors on every module.
    pub check: Option<Check>,
    /// Records signals.
    pub waves: Option<Waves<'a>>,
    /// Takes a pcapng capture of every frame as it arrives.
    pub capture: Option<&'a mut (dyn Write + Send)>,
    /// Hears of every beat and credit that crosses a node's link. Those of one end come in order.
    pub links: Option<&'a (dyn Fn(LinkEvent) + Sync)>,
    /// Hears now and then what share of the bytes has been delivered.
    pub progress: Option<&'a (dyn Fn(f64) + Sync)>,
    /// Ends the run cleanly, as a failure, once it is set.
    pub interrupt: Option<&'a AtomicBool>,
    /// Ends the run once the waves are past their last cycle or full. The report then says that
    /// it was stopped.
    pub ends_with_waves: bool,
    /// Lets a long run forget the frames that its report does not need, so that its memory does not
    /// grow with them. [`Outcome::departures`](crate::Outcome::departures) and `arrivals` then list
    /// only those that are left.
    pub forget_frames: bool,
    /// The plain order of evaluation: every module is clocked in every cycle, by its parent.
    pub no_sleep: bool,
    /// The same, and every parent clocks its children in reverse.
    pub reverse: bool,
    /// The most cycles that nodes and crossbars may run ahead of each other. With 1, all keep step.
    pub window: Option<Cycle>,
}
