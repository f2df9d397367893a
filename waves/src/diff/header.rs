//! Opens a dump of either format, and finds its clock and its reset.

use super::edges::Edges;
use super::names::{Hierarchy, Var, normalise};
use super::value::Kind;
use super::{Error, Source, fst, some_of, vcd};
use crate::dump::SIGNATURE;
use railcast_hw::Cycle;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::thread::{self, JoinHandle};

/// The name of the threads that read dumps. `fst-reader` panics on some damaged files. That ends
/// only such a thread and comes back as an [`Error`], so a panic hook may keep quiet about it.
pub const READER_THREAD: &str = "dump reader";

const CLOCKS: [&str; 6] = ["clk", "clock", "clk_i", "i_clk", "aclk", "sys_clk"];
const RESETS: [&str; 4] = ["rst", "reset", "rst_i", "i_rst"];
const LOW_RESETS: [&str; 7] = ["rst_n", "rstn", "reset_n", "resetn", "rst_ni", "aresetn", "nrst"];

pub(super) fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

/// Work on a thread named [`READER_THREAD`].
pub(super) struct Reading<T>(io::Result<JoinHandle<io::Result<T>>>);

impl<T: Send + 'static> Reading<T> {
    pub fn start(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Self {
        Self(thread::Builder::new().name(READER_THREAD.to_owned()).spawn(work))
    }

    pub fn finish(self, label: &str) -> Result<T, Error> {
        let damaged = |_| Err(invalid("not a well-formed VCD or FST file"));
        let result = self.0.and_then(|thread| thread.join().unwrap_or_else(damaged));
        result.map_err(|error| Error(format!("{label}: {error}")))
    }
}

/// What a file says before its changes.
#[derive(Default)]
pub(super) struct Definitions {
    pub version: String,
    pub comments: Vec<String>,
    /// The length of a tick, and its unit.
    pub timescale: Option<(u32, String)>,
    pub hierarchy: Hierarchy,
}

/// Feeds a file's changes to the edge finder.
pub(super) type Body = Box<dyn FnOnce(&mut Edges) -> io::Result<()> + Send>;

fn open(path: &Path) -> io::Result<(Definitions, Body)> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut definitions = Definitions::default();
    let body: Body = match file.fill_buf()?.first() {
        None => return Err(invalid("the file is empty")),
        Some(&byte) if fst::starts_with(byte) => {
            let fst = fst::Fst::open(file, &mut definitions)?;
            Box::new(|edges| fst.stream(edges))
        }
        Some(_) => {
            let vcd = vcd::Vcd::open(file, &mut definitions)?;
            Box::new(|edges| vcd.stream(edges))
        }
    };
    Ok((definitions, body))
}

/// What is known of a dump before its changes are read.
pub(super) struct Header {
    /// Its path, for messages.
    pub label: String,
    /// `a` or `b`, as in the names of flags.
    pub letter: char,
    pub version: String,
    pub comments: Vec<String>,
    timescale: Option<(u32, String)>,
    pub vars: Vec<Var>,
    pub clock: Var,
    /// The reset, and the level at which it is released.
    pub reset: Option<(Var, u8)>,
    pub offset: Option<u64>,
    /// Known for railcast's own dumps.
    pub first_cycle: Option<Cycle>,
}

impl Header {
    /// Whether `var` is the clock, or the cycle's number in one of railcast's dumps.
    pub fn is_time(&self, var: &Var) -> bool {
        let is_cycle =
            var.name.split_once('.').is_some_and(|(_, name)| name == crate::layout::CYCLE);
        var.name == self.clock.name || self.first_cycle.is_some() && is_cycle
    }

    /// Reads both headers at once.
    pub fn read(sources: &[Source; 2]) -> Result<[(Self, Body); 2], Error> {
        let [a, b] = sources.clone().map(|source| Reading::start(move || open(&source.path)));
        Ok([Self::new(&sources[0], 'a', a)?, Self::new(&sources[1], 'b', b)?])
    }

    fn new(
        source: &Source,
        letter: char,
        reading: Reading<(Definitions, Body)>,
    ) -> Result<(Self, Body), Error> {
        let label = source.path.display().to_string();
        let (Definitions { version, comments, timescale, hierarchy }, body) =
            reading.finish(&label)?;
        let vars = hierarchy.finish();
        let is_one_of = |var: &Var, names: &[&str]| {
            names.iter().any(|name| var.leaf().eq_ignore_ascii_case(name))
        };

        let wanted = source.clock.as_deref().map(|name| format!(".{}", normalise(name)));
        let is_clock = |var: &&Var| match &wanted {
            Some(wanted) => format!(".{}", var.name).ends_with(wanted),
            None => is_one_of(var, &CLOCKS),
        };
        let Some(clock) = single_bits(&vars).filter(is_clock).min_by_key(|var| depth(var)).cloned()
        else {
            let (name, advice) =
                (source.clock.as_deref().unwrap_or("clk"), clock_advice(&vars, letter, None));
            return Err(Error(format!("{label}: no clock of one bit is named `{name}`; {advice}")));
        };
        let reset = single_bits(&vars)
            .filter(|var| source.offset.is_none() && var.scope() == clock.scope())
            .find(|var| is_one_of(var, &RESETS) || is_one_of(var, &LOW_RESETS))
            .map(|var| (var.clone(), b'0' + u8::from(is_one_of(var, &LOW_RESETS))));
        let version = version.trim().to_owned();
        let first_cycle =
            version.strip_prefix(SIGNATURE).and_then(|rest| rest.rsplit(' ').next()?.parse().ok());
        let offset = source.offset;
        Ok((
            Self {
                label,
                letter,
                version,
                comments,
                timescale,
                vars,
                clock,
                reset,
                offset,
                first_cycle,
            },
            body,
        ))
    }

    /// A time of this dump, in its own unit.
    pub fn time(&self, ticks: u64) -> String {
        match &self.timescale {
            Some((factor, unit)) => format!("{} {unit}", u128::from(ticks) * u128::from(*factor)),
            None => format!("#{ticks}"),
        }
    }

    /// How to pick another clock.
    pub fn clock_advice(&self) -> String {
        clock_advice(&self.vars, self.letter, Some(self.clock.signal))
    }
}

fn single_bits(vars: &[Var]) -> impl Iterator<Item = &Var> {
    vars.iter().filter(|var| var.kind == Kind::Bits(1))
}

fn depth(var: &Var) -> usize {
    var.scope().matches('.').count()
}

fn clock_advice(vars: &[Var], letter: char, tried: Option<usize>) -> String {
    let mut candidates: Vec<_> =
        single_bits(vars).filter(|var| Some(var.signal) != tried).collect();
    candidates.sort_by_cached_key(|var| {
        let leaf = var.leaf().to_lowercase();
        (!["clk", "ck"].iter().any(|part| leaf.contains(part)), depth(var))
    });
    let names: Vec<_> = candidates.iter().map(|var| var.name.as_str()).collect();
    if names.is_empty() {
        format!("the dump has no other signal of one bit for --clock-{letter}")
    } else {
        format!("name the clock with --clock-{letter}. Candidates: {}", some_of(&names))
    }
}
