//! Ctrl-C, SIGTERM and SIGHUP.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// `timeout` and batch systems signal the process and then its group. That is one request.
const ECHO: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The flag that the first signal sets. A later one ends the program.
pub fn catch() -> &'static AtomicBool {
    let (is_under_nohup, mut first) = (ignore_hangups(), None);
    let handler = ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Ordering::Relaxed);
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
            std::process::exit(130);
        }
    });
    if is_under_nohup && handler.is_ok() {
        ignore_hangups();
    }
    &INTERRUPTED
}

/// Returns whether SIGHUP was ignored already.
fn ignore_hangups() -> bool {
    #[cfg(unix)]
    #[allow(unsafe_code, reason = "a foreign call")]
    // SAFETY: ignoring a signal installs no code.
    return unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN };
    #[cfg(not(unix))]
    false
}
