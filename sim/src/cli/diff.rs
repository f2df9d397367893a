//! `railcast diff`.

use super::{Passed, console};
use anyhow::{Context, Result};
use railcast::waves::diff::{self, Comparison, NameMap, Source};
use std::io::{self, Write};
use std::path::PathBuf;

const MOST_UNPAIRED: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The first dump, VCD or FST
    a: PathBuf,
    /// The second dump
    b: PathBuf,
    /// Lines of `NAME_IN_A = NAME_IN_B`, for signals or whole scopes
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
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
    /// Compare a stream's fields even while its valid is low
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args, out: &mut dyn Write) -> Result<Passed> {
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
    let comparison = diff::compare(&sources, &map, args.strict)?;
    let Comparison { mismatch, cycles, paired, unpaired: [unpaired_a, unpaired_b] } = &comparison;
    if args.json {
        let first = serde_json::json!(mismatch);
        let result = serde_json::json!({
            "equal": mismatch.is_none(), "cycle": first["cycle"], "signal": first["signal"], "a": first["a"], "b": first["b"],
            "waveform": first["waveform"], "equal_cycles": cycles, "paired": paired, "unpaired_a": unpaired_a, "unpaired_b": unpaired_b,
        });
        console::json(out, &result)?;
    } else {
        print(&comparison, out)?;
    }
    Ok(mismatch.is_none())
}

fn print(
    Comparison { mismatch, cycles, paired, unpaired }: &Comparison,
    out: &mut dyn Write,
) -> io::Result<()> {
    match mismatch {
        None => writeln!(out, "equal: signals {paired}, cycles {cycles}")?,
        Some(first) if first.waveform.is_empty() => writeln!(
            out,
            "different in cycle {}: one dump ends early: A {}, B {}",
            first.cycle, first.a, first.b
        )?,
        Some(first) => write!(
            out,
            "different in cycle {}: {} is {} in A and {} in B\n\n{}\n",
            first.cycle, first.signal, first.a, first.b, first.waveform
        )?,
    }
    for (names, side) in unpaired.iter().zip(["A", "B"]).filter(|(names, _)| !names.is_empty()) {
        writeln!(out, "not paired in {side}: {}", names.len())?;
        names.iter().take(MOST_UNPAIRED).try_for_each(|name| writeln!(out, "  {name}"))?;
        if names.len() > MOST_UNPAIRED {
            writeln!(out, "  … --json lists all")?;
        }
    }
    Ok(())
}
