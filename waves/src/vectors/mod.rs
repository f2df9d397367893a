//! A module's inputs and expected outputs, cycle by cycle, for an RTL simulator.

mod verilog;

use crate::owned::Folder;
use crate::{Clock, Dump, Sink, Variable};
use bitvec::prelude::*;
use railcast_hw::node::Pages;
use railcast_hw::signal::{Direction, Format, Signal};
use railcast_hw::{Coverage, Cycle};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

const TABLES: [&str; 3] = ["inputs.hex", "outputs.hex", "mask.hex"];

const IMAGE: &str = "image.hex";

/// A port, with its value in this cycle.
struct Port {
    signal: Signal,
    value: Vec<u64>,
    /// The port whose bits say which bytes of this one matter.
    lanes: Option<usize>,
    /// The port without which none does.
    guard: Option<usize>,
}

/// The bits that matter in one `word` of a signal, given its `valid` and the words of the signal
/// that has a bit for each of its bytes.
pub(crate) fn word_mask(word: usize, is_valid: bool, lanes: Option<&[u64]>) -> u64 {
    let matters =
        |lane: usize| is_valid && lanes.is_none_or(|lanes| lanes.view_bits::<Lsb0>()[lane]);
    u64::from_le_bytes(std::array::from_fn(|lane| 0xff * u8::from(matters(8 * word + lane))))
}

/// A folder of `$readmemh` tables, with a self-checking testbench, an empty module that has the
/// right ports, the model's own dump, and the map of names that `diff` needs.
///
/// It takes the ports of one module, from cycle 0 on. It replaces no file that was edited.
pub struct Vectors {
    folder: Folder,
    module: String,
    parameters: Vec<(&'static str, u64)>,
    scope: String,
    clock: Clock,
    image: Option<Pages>,
    coverage: Coverage,
    ports: Vec<Port>,
    tables: Vec<BufWriter<File>>,
    dump: Dump,
    cycles: Cycle,
    cap: u64,
    /// Bytes in the tables.
    written: u64,
    capped: bool,
    /// The outputs of cycle 0, for as long as no others have come.
    steady: Option<String>,
    kept: Vec<(PathBuf, Option<PathBuf>)>,
}

impl Vectors {
    /// Vectors in `folder`, for a Verilog module of the name `module`.
    pub fn new(
        folder: &Path,
        module: &str,
        parameters: Vec<(&'static str, u64)>,
        clock: Clock,
    ) -> Self {
        Self {
            folder: Folder::new(folder),
            module: module.to_owned(),
            parameters,
            scope: String::new(),
            clock,
            image: None,
            coverage: Coverage::default(),
            ports: Vec::new(),
            tables: Vec::new(),
            dump: Dump::new(&folder.join("model.vcd"), clock, u64::MAX),
            cycles: 0,
            cap: u64::MAX,
            written: 0,
            capped: false,
            steady: None,
            kept: Vec::new(),
        }
    }

    /// Ends them with the cycle that takes the tables and the dump together to `bytes`.
    pub fn cap(self, bytes: u64) -> Self {
        Self { cap: bytes, ..self }
    }

    /// Adds what a memory holds at reset, as `image.hex`.
    pub fn set_image(&mut self, image: Pages) {
        self.image = Some(image);
    }

    /// The name of the Verilog module.
    pub fn module(&self) -> &str {
        &self.module
    }

    /// The cover points that the cycles hit, once they are finished.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Whether no output ever changes. Their testbench then passes nothing.
    pub fn prove_nothing(&self) -> bool {
        self.steady.is_some()
    }

    /// The files that were edited, and so left alone. One that is out of date comes with the file
    /// that holds its new text.
    pub fn kept(&self) -> &[(PathBuf, Option<PathBuf>)] {
        &self.kept
    }

    /// The files that it writes.
    pub fn files(&self) -> Vec<PathBuf> {
        let empty = self.empty_name();
        let names = ["tb.sv", &empty, "names.map", "model.vcd", "model.gtkw"];
        names.into_iter().chain(self.table_names()).map(|name| self.folder.path(name)).collect()
    }

    fn table_names(&self) -> Vec<&'static str> {
        TABLES.into_iter().chain(self.image.as_ref().map(|_| IMAGE)).collect()
    }

    /// Writes the image with a word on each line, its first byte lowest.
    fn write_image(&mut self) -> io::Result<()> {
        let widest = self.ports.iter().map(|port| port.signal.width as usize / 8).max();
        let Some((image, word_bytes)) = self.image.as_ref().zip(widest) else { return Ok(()) };
        let mut file = BufWriter::new(File::create(self.folder.path(IMAGE))?);
        for mut page in image.pages() {
            page.resize(page.len().next_multiple_of(word_bytes), 0);
            for word in page.chunks(word_bytes) {
                word.iter().rev().try_for_each(|byte| write!(file, "{byte:02x}"))?;
                writeln!(file)?;
            }
        }
        file.flush()
    }

    fn empty_name(&self) -> String {
        format!("{}_empty.sv", self.module)
    }

    /// Cycles written.
    pub fn cycles(&self) -> Cycle {
        self.cycles
    }

    /// Which bits of a port matter in this cycle.
    fn mask(&self, port: &Port) -> Vec<u64> {
        let is_valid = port.guard.is_none_or(|guard| self.ports[guard].value[0] != 0);
        let lanes = port.lanes.map(|lanes| &self.ports[lanes].value[..]);
        (0..port.value.len()).map(|word| word_mask(word, is_valid, lanes)).collect()
    }

    /// The ports of one direction in hex, the first in the lowest bits.
    fn line(&self, direction: Direction, value: impl Fn(&Port) -> Vec<u64>) -> String {
        let mut bits = BitVec::<u64>::new();
        for port in self.ports.iter().filter(|port| port.signal.direction == direction) {
            bits.extend_from_bitslice(
                &value(port).view_bits::<Lsb0>()[..port.signal.width as usize],
            );
        }
        let words = bits.chunks(64).rev();
        words
            .map(|word| format!("{:01$x}", word.load_le::<u64>(), word.len().div_ceil(4)))
            .chain(["\n".to_owned()])
            .collect()
    }

    /// Writes the present values for every cycle before `end`.
    fn fill(&mut self, end: Cycle) -> io::Result<()> {
        let value = |port: &Port| port.value.clone();
        let lines = [
            self.line(Direction::In, value),
            self.line(Direction::Out, value),
            self.line(Direction::Out, |port| self.mask(port)),
        ];
        if self.cycles < end && !self.capped {
            let before = if self.cycles == 0 { Some(lines[1].clone()) } else { self.steady.take() };
            self.steady = before.filter(|before| *before == lines[1]);
        }
        while self.cycles < end && !self.capped {
            self.dump.advance(self.cycles)?;
            for (table, line) in self.tables.iter_mut().zip(&lines) {
                table.write_all(line.as_bytes())?;
                self.written += line.len() as u64;
            }
            self.cycles += 1;
            self.capped = self.written + self.dump.bytes() >= self.cap;
        }
        Ok(())
    }
}

impl Sink for Vectors {
    fn begin(&mut self, variables: &[Variable]) -> io::Result<()> {
        let find = |word| variables.iter().position(|variable| Some(variable.signal.word) == word);
        let port = |Variable { signal, .. }: &Variable| Port {
            signal: signal.clone(),
            value: vec![0; signal.words().len()],
            lanes: find(signal.lanes),
            guard: find(signal.guard),
        };
        self.ports = variables.iter().map(port).collect();
        self.scope = variables.first().map(|variable| variable.scope.clone()).unwrap_or_default();
        self.table_names().iter().try_for_each(|name| self.folder.check(name))?;
        self.dump.check()?;
        self.folder.begin(&self.table_names())?;
        self.write_image()?;
        self.tables = TABLES
            .iter()
            .map(|name| File::create(self.folder.path(name)).map(BufWriter::new))
            .collect::<Result<_, _>>()?;

        // RTL has numbers where the model has names.
        let mut numeric = variables.to_vec();
        for variable in
            numeric.iter_mut().filter(|variable| crate::text::has_names(variable.signal.format))
        {
            variable.signal.format = Format::Decimal;
        }
        self.dump.begin(&numeric)
    }

    fn advance(&mut self, cycle: Cycle) -> io::Result<()> {
        self.fill(cycle)?;
        if self.capped { Ok(()) } else { self.dump.advance(cycle) }
    }

    fn change(&mut self, variable: usize, value: &[u64]) {
        if !self.capped {
            self.ports[variable].value.copy_from_slice(value);
            self.dump.change(variable, value);
        }
    }

    fn finish(&mut self, end: Cycle) -> io::Result<()> {
        self.fill(end)?;
        self.tables.iter_mut().try_for_each(Write::flush)?;
        self.folder.finish(&self.table_names())?;
        if self.capped {
            self.dump.stop();
        }
        self.dump.finish(self.cycles)?;
        self.coverage = std::mem::take(&mut self.coverage).before(self.cycles);
        let signals: Vec<_> = self.ports.iter().map(|port| &port.signal).collect();
        let verdict = (!self.prove_nothing()).then_some(&self.coverage);
        let design = verilog::Design {
            module: &self.module,
            parameters: &self.parameters,
            signals: &signals,
        };
        let texts = [
            ("tb.sv".to_owned(), design.testbench(self.cycles, self.clock, verdict)),
            (self.empty_name(), design.empty_module()),
            ("names.map".to_owned(), format!("{} = tb\n", self.scope)),
        ];
        for (name, text) in texts {
            let new = self.folder.write(&name, &text)?;
            if new.as_ref() != Some(&name) {
                self.kept.push((self.folder.path(&name), new.map(|new| self.folder.path(&new))));
            }
        }
        self.kept.extend(self.dump.kept_layout().map(|layout| (layout, None)));
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.capped
    }

    fn takes_coverage(&self) -> bool {
        true
    }

    fn cover(&mut self, coverage: Coverage) {
        self.coverage = coverage;
    }
}
