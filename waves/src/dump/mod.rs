//! A waveform streamed to disk, with its clock, a cap on its size, and a GTKWave layout beside it.

pub(crate) mod fst;
pub(crate) mod qualifiers;
mod vcd;

use crate::{Sink, Variable, layout, owned};
use railcast_hw::Cycle;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// What a dump's version starts with. The cycle at which the dump starts comes last in it.
pub(crate) const SIGNATURE: &str = "railcast";

/// The clock of a data path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// The line rate of a 64-bit path with this clock.
    pub bits_per_second: u64,
}

impl Clock {
    /// 156.25 MHz.
    pub const TEN_GIGABIT: Self = Self { bits_per_second: 10_000_000_000 };

    /// The clock of a path that is `width` bits wide, on a line of so many `bits_per_second`.
    pub fn of(bits_per_second: u64, width: u32) -> Self {
        Self { bits_per_second: (u128::from(bits_per_second) * 64 / u128::from(width)) as u64 }
    }

    /// The time at which `cycle` starts, to the nearest picosecond.
    pub fn picoseconds(self, cycle: Cycle) -> u128 {
        self.half_cycles(2 * u128::from(cycle))
    }

    fn half_cycles(self, count: u128) -> u128 {
        let rate = u128::from(self.bits_per_second);
        (count * 32_000_000_000_000 + rate / 2) / rate
    }
}

/// One file format. Variable 0 is the clock, and 1 the cycle's number.
trait Writer: Send {
    fn time(&mut self, picoseconds: u64) -> io::Result<()>;
    fn change(&mut self, variable: usize, value: &[u64]);
    /// The file's size if it ended now, or a little more.
    fn bytes(&mut self) -> u64;
    /// Closes the file. If it is `capped`, dumping is turned off at the last time, as by `$dumpoff`.
    fn finish(self: Box<Self>, capped: bool) -> io::Result<()>;
}

/// A step through the hierarchy of a header.
enum Item<'a> {
    Scope(&'a str),
    Up,
    Variable(&'a Variable),
}

fn hierarchy(variables: &[Variable]) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    let mut open: Vec<&str> = Vec::new();
    for variable in variables {
        let path: Vec<_> = variable.scope.split('.').collect();
        let shared = open.iter().zip(&path).take_while(|(a, b)| a == b).count();
        items.extend((shared..open.len()).map(|_| Item::Up));
        items.extend(path[shared..].iter().copied().map(Item::Scope));
        items.push(Item::Variable(variable));
        open = path;
    }
    items.extend(open.iter().map(|_| Item::Up));
    items
}

/// The eight characters of each byte in binary.
static DIGITS: [[u8; 8]; 256] = {
    let mut table = [[b'0'; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        table[index / 8][index % 8] += ((index / 8) >> (7 - index % 8)) as u8 & 1;
        index += 1;
    }
    table
};

/// Appends the low `bits` of `word` in binary.
#[inline(always)]
pub(crate) fn push_binary(text: &mut Vec<u8>, word: u64, bits: u32) {
    let (end, aligned) = (text.len() + bits as usize, word << (64 - bits));
    if bits <= 16 {
        text.extend_from_slice(
            [56, 48].map(|shift| DIGITS[usize::from((aligned >> shift) as u8)]).as_flattened(),
        );
    } else {
        // Written in place: a copy from the stack would wait for the stores that built it.
        let start = text.len();
        text.extend_from_slice(&[0; 64]);
        for (digits, byte) in text[start..].as_chunks_mut().0.iter_mut().zip(aligned.to_be_bytes())
        {
            *digits = DIGITS[usize::from(byte)];
        }
    }
    text.truncate(end);
}

/// A `.vcd` or `.fst` file, and the `.gtkw` beside it.
pub struct Dump {
    path: PathBuf,
    clock: Clock,
    cap: u64,
    file: Option<File>,
    writer: Option<Box<dyn Writer>>,
    variables: Vec<Variable>,
    /// The first cycle written, and the last.
    span: Option<(Cycle, Cycle)>,
    capped: bool,
    changes: u64,
}

impl Dump {
    /// A dump at `path`, in FST if that ends in `.fst`. The file is made when the waveform
    /// begins. The dump ends with the cycle that takes it to `cap` bytes, and then with a
    /// `$dumpoff`.
    pub fn new(path: &Path, clock: Clock, cap: u64) -> Self {
        Self {
            path: path.to_owned(),
            clock,
            cap,
            file: None,
            writer: None,
            variables: Vec::new(),
            span: None,
            capped: false,
            changes: 0,
        }
    }

    /// Where the layout of the dump at `path` goes.
    pub fn layout_path(path: &Path) -> PathBuf {
        layout::path_for(path)
    }

    /// Its layout, if that was edited, and so is left alone.
    pub fn kept_layout(&self) -> Option<PathBuf> {
        layout::is_edited(&self.path).then(|| Self::layout_path(&self.path))
    }

    /// Refuses to replace a file that has not our version where both formats keep it, or whose
    /// seal is broken.
    pub(crate) fn check(&self) -> io::Result<()> {
        owned::check(&self.path, 256, |start| {
            let version = match self.is_fst() {
                true => start.get(fst::VERSION_AT..),
                false => start.strip_prefix(b"$version").map(<[u8]>::trim_ascii_start),
            };
            version.is_some_and(|version| version.starts_with(SIGNATURE.as_bytes()))
        })?;
        vcd::SEAL.check_if_finished(&self.path)
    }

    /// Ends it after the present cycle, as its own cap would.
    pub(crate) fn stop(&mut self) {
        self.capped = true;
    }

    /// Its size if it ended now.
    pub(crate) fn bytes(&mut self) -> u64 {
        self.writer.as_mut().map_or(0, |writer| writer.bytes())
    }

    /// The first cycle that it left out because of its cap.
    pub fn capped_at(&self) -> Option<Cycle> {
        self.span.filter(|_| self.capped).map(|(_, last)| last + 1)
    }

    /// The cycles that it holds.
    pub fn cycles(&self) -> Cycle {
        self.span.map_or(0, |(first, last)| last + 1 - first)
    }

    /// Value changes written, the clock's and the cycle's aside.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    fn is_fst(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst"))
    }

    fn open(&mut self, first: Cycle) -> io::Result<()> {
        let file = self.file.take().ok_or(io::Error::other("the dump has not begun"))?;
        let version = format!("{SIGNATURE} {} from cycle {first}", env!("CARGO_PKG_VERSION"));
        self.writer = Some(if self.is_fst() {
            Box::new(fst::Fst::new(file, version, &self.variables, self.cap)?)
        } else {
            Box::new(vcd::Vcd::new(file, &version, &self.variables)?)
        });
        self.edge(2 * u128::from(first))
    }

    /// Writes the clock's edge number `half_cycles`: the even ones rise.
    fn edge(&mut self, half_cycles: u128) -> io::Result<()> {
        let time = self
            .clock
            .half_cycles(half_cycles)
            .try_into()
            .map_err(|_| io::Error::other("the time passes 2^64 ps"))?;
        if let Some(writer) = &mut self.writer {
            writer.time(time)?;
            writer.change(0, &[1 - half_cycles as u64 % 2]);
            if half_cycles.is_multiple_of(2) {
                writer.change(1, &[(half_cycles / 2) as u64]);
            }
        }
        Ok(())
    }

    /// Ends cycle `last` with the edge that starts the next.
    fn end_cycle(&mut self, last: Cycle) -> io::Result<()> {
        self.edge(2 * u128::from(last) + 1)?;
        self.edge(2 * u128::from(last) + 2)
    }
}

impl Sink for Dump {
    fn begin(&mut self, variables: &[Variable]) -> io::Result<()> {
        let top = variables
            .first()
            .and_then(|variable| variable.scope.split('.').next())
            .unwrap_or("top");
        self.variables = [&layout::clock(top), variables].concat();
        self.check()?;
        self.file = Some(File::create(&self.path)?);
        Ok(())
    }

    fn advance(&mut self, cycle: Cycle) -> io::Result<()> {
        let Some((first, mut last)) = self.span else {
            self.span = Some((cycle, cycle));
            return self.open(cycle);
        };
        while last < cycle && !self.capped {
            self.capped = self.bytes() >= self.cap;
            if !self.capped {
                self.end_cycle(last)?;
                last += 1;
            }
        }
        self.span = Some((first, last));
        Ok(())
    }

    fn change(&mut self, variable: usize, value: &[u64]) {
        if let Some(writer) = self.writer.as_mut().filter(|_| !self.capped) {
            writer.change(variable + 2, value);
            self.changes += 1;
        }
    }

    fn finish(&mut self, end: Cycle) -> io::Result<()> {
        let (first, last) = if self.span.is_some() {
            self.advance(end.saturating_sub(1))?;
            let (first, last) = self.span.unwrap_or_default();
            self.end_cycle(last)?;
            (first, last)
        } else {
            // No edge samples anything, but FST needs two times.
            self.open(end)?;
            self.edge(2 * u128::from(end) + 1)?;
            (end, end)
        };
        self.writer.take().map_or(Ok(()), |writer| writer.finish(self.capped))?;
        let times = self.clock.picoseconds(first)..self.clock.picoseconds(last + 1);
        layout::write(&self.path, &self.variables, times, self.is_fst())
    }

    fn is_full(&self) -> bool {
        self.capped
    }
}
