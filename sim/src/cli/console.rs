//! The terminal: messages and the progress bar.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use railcast::{Batch, Limits};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

const STEPS: u64 = 1000;
/// A shorter job shows no bar and no wall time.
const LONG: Duration = Duration::from_millis(400);

/// Writes a line to stderr. If that is closed, nobody can be told.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
}

/// Says that an edited file was left alone, and where railcast's own text for it went.
pub fn kept(path: &Path, new: Option<&Path>) {
    let new = new
        .map(|new| format!(", but it is out of date: take over the changes in {}", new.display()));
    say(format!(
        "warning: {} was edited, so it is kept{}",
        path.display(),
        new.unwrap_or_default()
    ));
}

pub fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Does a long job under a progress bar. A signal asks it to end cleanly.
pub fn watch<T>(job: impl FnOnce(&(dyn Fn(f64) + Sync), &AtomicBool) -> T) -> T {
    let interrupt = super::signals::catch();
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} to go")
        .expect("the template is well-formed");
    let (bar, start) = (
        ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::stderr()).with_style(style),
        Instant::now(),
    );
    let progress = |share: f64| {
        if !bar.is_hidden() && start.elapsed() > LONG {
            bar.set_position((share * STEPS as f64) as u64);
        }
    };
    let result = job(&progress, interrupt);
    bar.finish_and_clear();
    if start.elapsed() > LONG {
        say(format!("wall time {:.2} s", start.elapsed().as_secs_f64()));
    }
    result
}

/// Like [`watch`], for many runs.
pub fn watch_batch<T>(limits: Limits, threads: Option<usize>, job: impl FnOnce(Batch) -> T) -> T {
    watch(|progress, interrupt| {
        job(Batch { limits, threads, progress: Some(progress), interrupt: Some(interrupt) })
    })
}
