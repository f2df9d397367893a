//! `railcast run`.

use super::args::{ScenarioArgs, ThreadArgs};
use super::{Passed, console, outputs};
use anyhow::{Context, Result, ensure};
use railcast::scenario::Size;
use railcast::waves::Dump;
use railcast::waves::owned::{self, Folder};
use railcast::{Check, Cycle, Instance, NodeId, Options, Outcome, Simulation, Waves, plot};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Print the whole report as JSON
    #[arg(long)]
    json: bool,
    /// Run the protocol monitors on every module
    #[arg(long)]
    check: bool,
    /// Run this RTL in place of each instance that matches, such as '*.rx_control=mine.sv'; may be repeated
    #[arg(long, value_name = "GLOB=FILE[,FILE…]", value_parser = parse_rtl)]
    rtl: Vec<(String, Vec<PathBuf>)>,
    #[command(flatten)]
    threads: ThreadArgs,
    /// Write waves to x.vcd or x.fst, with the GTKWave layout x.gtkw beside it
    #[arg(long, value_name = "FILE")]
    waves: Option<PathBuf>,
    /// Record only these signals or scopes, such as 'node1' or '*.line_tx_*'; may be repeated
    #[arg(long, value_name = "GLOB", requires = "waves")]
    signals: Vec<String>,
    /// The first cycle to record
    #[arg(long, value_name = "CYCLE", requires = "waves")]
    from: Option<Cycle>,
    /// The last cycle to record
    #[arg(long, value_name = "CYCLE", requires = "waves")]
    to: Option<Cycle>,
    /// End the dump when it reaches this size; the run goes on
    #[arg(long, value_name = "SIZE", default_value = "2GiB", requires = "waves")]
    max_waves: Size,
    /// Write every frame as it arrives, in pcapng; with -, to stdout, and the report to stderr
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
    /// Write each node's buffer to DIR/node0.bin, DIR/node1.bin, …
    #[arg(long, value_name = "DIR")]
    dump_memory: Option<PathBuf>,
    /// Draw a timeline of each node and rail
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

fn parse_rtl(text: &str) -> Result<(String, Vec<PathBuf>)> {
    let parts = text
        .split_once('=')
        .filter(|(glob, files)| !glob.is_empty() && !files.split(',').any(str::is_empty));
    let (glob, files) =
        parts.context("give instances and files, as in '*.rx_control=mine.sv,fifo.sv'")?;
    Ok((glob.to_owned(), files.split(',').map(PathBuf::from).collect()))
}

impl Args {
    /// How many outputs go to the standard output.
    fn to_stdout(&self) -> usize {
        let files = [&self.waves, &self.pcap, &self.plot].into_iter().flatten();
        files.filter(|path| outputs::is_stdout(path)).count()
    }

    fn check_outputs(&self, simulation: &Simulation) -> Result<()> {
        let scenario = simulation.scenario();
        let mut inputs = self.scenario.inputs(scenario);
        inputs.extend(self.rtl.iter().flat_map(|(_, files)| files).cloned());
        let pcap = self.pcap.as_ref().filter(|path| !outputs::is_stdout(path));
        outputs::expect_extension("--waves", self.waves.as_ref(), &["vcd", "fst"])?;
        let layout = self.waves.as_deref().map(Dump::layout_path);
        let files = [self.waves.as_ref(), layout.as_ref(), pcap, self.plot.as_ref()];
        outputs::check(files.into_iter().flatten(), &inputs)?;
        ensure!(self.to_stdout() <= 1, "the standard output is named for two outputs");
        outputs::check_plot(self.plot.as_ref(), &inputs)?;
        outputs::expect_extension("--pcap", pcap, &["pcapng", "pcap", "cap", "ntar", ""])?;
        pcap.map_or(Ok(()), |path| owned::check(path, 256, railcast::is_capture))?;
        outputs::keep_inputs(self.check.then(|| Check::default().dump), &inputs)?;
        let Some(path) = &self.dump_memory else { return Ok(()) };
        if let Some(blocker) = path.ancestors().find(|path| path.exists()) {
            ensure!(blocker.is_dir(), "--dump-memory: {} is not a folder", blocker.display());
        }
        let (folder, names) = (Folder::new(path), memory_files(scenario.nodes as usize));
        outputs::keep_inputs(names.iter().map(|name| folder.path(name)), &inputs)?;
        Ok(names.iter().try_for_each(|name| folder.check(name))?)
    }
}

fn memory_files(nodes: usize) -> Vec<String> {
    (0..nodes as u16).map(|node| format!("{}.bin", NodeId(node))).collect()
}

fn dump_memory(path: &Path, outcome: &Outcome) -> Result<()> {
    let (mut folder, names) = (Folder::new(path), memory_files(outcome.report.nodes));
    let later = folder.path(&format!("node{}.bin", names.len()));
    if later.exists() {
        console::say(format!("warning: {} and later files are not from this run", later.display()));
    }
    let cannot = || format!("cannot write into {}", path.display());
    folder.begin(&names).with_context(cannot)?;
    for (name, node) in names.iter().zip(0..) {
        let write = |mut file: File| {
            outcome.memory_pages(NodeId(node)).try_for_each(|page| file.write_all(&page))
        };
        let path = folder.path(name);
        File::create(&path)
            .and_then(write)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    folder.finish(&names).with_context(cannot)
}

pub fn main(args: &Args, out: &mut dyn Write) -> Result<Passed> {
    let mut simulation = Simulation::within(&args.scenario.scenario()?, args.scenario.limits())?;
    args.check_outputs(&simulation)?;
    simulation.plan().inspect(|plan| console::warn(&plan.warnings));
    for (glob, files) in &args.rtl {
        let building = |instance: &Instance| {
            console::say(format!("building {} with Verilator", instance.module))
        };
        match &simulation.replace_with_rtl(glob, files, building).context("--rtl")?[..] {
            [only] => console::say(format!("RTL in place of {only}")),
            all => console::say(format!("RTL in place of {} instances of {glob}", all.len())),
        }
    }

    let mut dump = args
        .waves
        .as_ref()
        .map(|path| Dump::new(path, simulation.machine().clock, args.max_waves.0));
    let mut capture = args.pcap.as_ref().map(|path| -> Box<dyn Write + Send> {
        match outputs::is_stdout(path) {
            true => Box::new(BufWriter::with_capacity(1 << 16, io::stdout())),
            false => Box::new(outputs::Lazy(path, None)),
        }
    });
    let cycles = args.from.unwrap_or(0)..args.to.map_or(Cycle::MAX, |last| last.saturating_add(1));
    let outcome = console::watch(|progress, interrupt| {
        simulation.run(Options {
            threads: args.threads.get(),
            check: args.check.then(Check::default),
            waves: dump.as_mut().map(|sink| Waves { sink, signals: args.signals.clone(), cycles }),
            capture: capture.as_mut().map(|file| file as _),
            forget_frames: args.plot.is_none(),
            progress: Some(progress),
            interrupt: Some(interrupt),
            ..Options::default()
        })
    })?;
    let report = &outcome.report;

    if let Some(layout) = dump.as_ref().and_then(Dump::kept_layout) {
        console::kept(&layout, None);
    }
    if let Some(cycle) = dump.as_ref().and_then(Dump::capped_at) {
        console::say(format!(
            "warning: the waves end before cycle {cycle}, at their cap of {}; raise --max-waves, or narrow them with --signals, --from and --to",
            args.max_waves
        ));
    } else if dump.is_some_and(|dump| dump.cycles() == 0) {
        console::say(format!(
            "warning: the waves are empty: the run ended before --from, after {} cycles",
            report.simulated_cycles
        ));
    }
    console::warn(&outcome.warnings().collect::<Vec<_>>());
    args.dump_memory.as_ref().map_or(Ok(()), |path| dump_memory(path, &outcome))?;
    if let Some(path) = &args.plot {
        outputs::write(path, plot::timeline(&simulation, &outcome))?;
    }
    let out = if args.to_stdout() > 0 { &mut BufWriter::new(io::stderr()) } else { out };
    if args.json {
        console::json(out, report)?;
    } else {
        write!(out, "{report}")?;
    }
    out.flush()?;
    report.error.as_ref().inspect(|error| console::say(format!("error: {error}")));
    Ok(report.verified)
}
