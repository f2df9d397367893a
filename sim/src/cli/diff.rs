//! `railcast diff`.

use super::{Passed, console};
use anyhow::{Context, Result};
use railcast::waves::diff::{self, Comparison, Masked, Mismatch, NameMap, Options, Source};
use std::io::{self, Write};
use std::path::PathBuf;

const MOST_LISTED: usize = 8;

/// Host memory for two readers of FST, the larger format, at railcast's size of block.
const READERS: u64 = 96 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The first dump, VCD or FST
    a: PathBuf,
    /// The second dump
    b: PathBuf,
    /// Lines of `NAME_IN_A = NAME_IN_B`, for signals or whole scopes
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Leave out these signals or scopes of the first dump, such as '*.state'; may be repeated
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<String>,
    /// The first dump's clock [default: its outermost clk]
    #[arg(long, value_name = "NAME")]
    clock_a: Option<String>,
    /// The second dump's clock
    #[arg(long, value_name = "NAME")]
    clock_b: Option<String>,
    /// Rising edges before the first dump's cycle 0 [default: those in reset]
    #[arg(long, value_name = "EDGES")]
    offset_a: Option<u64>,
    /// The same for the second dump
    #[arg(long, visible_alias = "offset", value_name = "EDGES")]
    offset_b: Option<u64>,
    /// Compare a stream's fields even while its valid is low, and bytes that its keep leaves out
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args, out: &mut dyn Write) -> Result<Passed> {
    railcast::Limits::default().admit(READERS)?;
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(diff::READER_THREAD) {
            usual(panic);
        }
    }));
    let map = match &args.map {
        Some(path) => NameMap::parse(&railcast::read_text(path, 1 << 28)?)
            .with_context(|| path.display().to_string())?,
        None => NameMap::default(),
    };
    let sources = [
        Source { path: args.a, clock: args.clock_a, offset: args.offset_a },
        Source { path: args.b, clock: args.clock_b, offset: args.offset_b },
    ];
    let options = Options { map, strict: args.strict, ignore: args.ignore };
    let comparison = diff::compare_with(&sources, &options)?;
    if args.json {
        console::json(out, &json(&comparison))?;
    } else {
        print(&comparison, out)?;
    }
    comparison.check_complete()?;
    Ok(comparison.is_equal())
}

fn json(result: &Comparison) -> serde_json::Value {
    let first = serde_json::json!(result.mismatch);
    serde_json::json!({
        "equal": result.is_equal(), "cycle": first["cycle"], "time_a": first["times"][0], "time_b": first["times"][1],
        "signal": first["signal"], "a": first["a"], "b": first["b"], "waveform": first["waveform"],
        "first_cycle": result.first_cycle, "equal_cycles": result.cycles, "paired": result.paired,
        "unpaired_a": result.unpaired[0], "unpaired_b": result.unpaired[1], "missing": result.missing,
        "ignored": result.ignored, "masked": result.masked,
        "error": result.check_complete().err().map(|error| error.to_string()),
    })
}

fn print(result: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { first_cycle, cycles, paired, unpaired: [unpaired_a, unpaired_b], .. } = result;
    let from = if *first_cycle > 0 { format!(", from cycle {first_cycle}") } else { String::new() };
    match &result.mismatch {
        None if result.is_equal() => {
            writeln!(out, "equal: signals {paired}, cycles {cycles}{from}")?
        }
        None => {
            writeln!(out, "incomplete: no difference in signals {paired}, cycles {cycles}{from}")?
        }
        Some(Mismatch { cycle, times: [time_a, time_b], signal, a, b, waveform }) => {
            write!(out, "different in cycle {cycle}: ")?;
            let times = format!("(at {time_a} in A, {time_b} in B)");
            if waveform.is_empty() {
                writeln!(out, "one dump ends early: A {a}, B {b} {times}")?;
            } else {
                writeln!(out, "{signal} is {a} in A and {b} in B {times}\n\n{waveform}")?;
            }
        }
    }
    let mut masked: Vec<_> = result.masked.iter().collect();
    masked.sort_by_key(|masked| masked.first_hidden.is_none());
    let masked: Vec<_> = masked.into_iter().map(describe).collect();
    let is_outside_map = result.missing.is_empty();
    list(out, "masked, unless --strict", &masked)?;
    list(out, "ignored", &result.ignored)?;
    list(
        out,
        if is_outside_map { "not paired in A, outside the map" } else { "not paired in A" },
        unpaired_a,
    )?;
    list(out, "not paired in B", unpaired_b)
}

fn describe(Masked { signal, by, first_hidden }: &Masked) -> String {
    let by: Vec<_> = by.iter().filter_map(|name| name.rsplit('.').next()).collect();
    let hidden = first_hidden.map(|cycle| format!(", which hid a difference in cycle {cycle}"));
    format!("{signal} by {}{}", by.join(" and "), hidden.unwrap_or_default())
}

fn list(out: &mut dyn Write, title: &str, lines: &[String]) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "{title}: {}", lines.len())?;
    }
    lines.iter().take(MOST_LISTED).try_for_each(|line| writeln!(out, "  {line}"))?;
    if lines.len() > MOST_LISTED {
        writeln!(out, "  … --json lists all")?;
    }
    Ok(())
}
