//! Runs many scenarios on all cores within a memory cap, and hands on each result as it comes.

use crate::limits;
use crate::scenario::Size;
use crate::simulation::cores;
use crate::{Error, Limits, Options, Report, Result, Scenario, Simulation};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, mpsc};

/// How to run many scenarios. No option changes a result.
#[derive(Clone, Copy, Default)]
pub struct Batch<'a> {
    /// For all runs at a time together.
    pub limits: Limits,
    /// The most threads to use. The default is one for each core.
    pub threads: Option<usize>,
    /// Hears now and then what share of the work is done.
    pub progress: Option<&'a (dyn Fn(f64) + Sync)>,
    /// Ends the batch once it is set. Runs under way are dropped.
    pub interrupt: Option<&'a AtomicBool>,
}

/// One run's report and warnings, or why it could not be made.
pub(crate) type Attempt = Result<(Report, Vec<String>)>;

impl Batch<'_> {
    /// Runs `scenario(0)` to `scenario(count - 1)`. `digest` shrinks each result as it comes, and
    /// `take` gets those at once, in no fixed order. The caller keeps `kept` bytes of each.
    pub(crate) fn run<T: Send>(
        &self,
        count: usize,
        kept: u64,
        scenario: impl Fn(usize) -> Result<Scenario> + Sync,
        digest: impl Fn(usize, Attempt) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let cores = self.threads.unwrap_or_else(cores).clamp(1, 1024);
        let budget = Budget::new(self.limits, count as u64 * kept, cores.min(count).max(1))?;
        let (next, done) = (AtomicUsize::new(0), Mutex::new(0.0));
        let is_interrupted = || self.interrupt.is_some_and(|flag| flag.load(Relaxed));
        let attempt = |index: usize| {
            let told = Mutex::new(0.0);
            let tell = |share: f64| {
                let mut done = done.lock().expect("no thread has panicked");
                *done += share
                    - std::mem::replace(&mut *told.lock().expect("no thread has panicked"), share);
                self.progress.inspect(|progress| progress(*done / count as f64));
            };
            let attempt = scenario(index).and_then(|scenario| {
                budget.spend(|limits| {
                    let simulation = Simulation::within(&scenario, limits)?;
                    let threads = Some((cores / count).max(1));
                    let options = Options {
                        threads,
                        forget_frames: true,
                        progress: Some(&tell),
                        interrupt: self.interrupt,
                        ..Options::default()
                    };
                    let outcome = simulation.run(options)?;
                    let planned =
                        simulation.plan().into_iter().flat_map(|plan| plan.warnings.clone());
                    let warnings = planned.chain(outcome.warnings()).collect();
                    Ok((outcome.report, warnings))
                })
            });
            tell(1.0);
            attempt
        };

        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; budget.workers] {
                let (next, attempt, digest, is_interrupted) =
                    (&next, &attempt, &digest, &is_interrupted);
                scope.spawn(move || {
                    for index in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                        .take_while(|&index| index < count && !is_interrupted())
                    {
                        let result = attempt(index);
                        let is_cut = is_interrupted()
                            && !result.as_ref().is_ok_and(|(report, _)| report.verified);
                        if is_cut || sender.send(digest(index, result)).is_err() {
                            break;
                        }
                    }
                });
            }
            let taken = results
                .into_iter()
                .try_fold(0, |taken, result| take(result).map(|()| taken + 1))?;
            if taken == count { Ok(()) } else { Err(Error::Interrupted) }
        })
    }
}

/// Host memory that the runs share.
struct Budget {
    workers: usize,
    /// The most for a run that is alone.
    most: u64,
    /// The most for all runs together, which the host may not have.
    total: u64,
    free: Mutex<u64>,
    returned: Condvar,
}

impl Budget {
    fn new(limits: Limits, kept: u64, workers: usize) -> Result<Self> {
        limits.admit(kept)?;
        // Estimates err on the high side by more than this twentieth.
        let most = limits.max_memory.0 - kept.saturating_sub(limits.max_memory.0 / 20);
        let workers = limits::most_threads(kept, workers);
        let mut halves =
            std::iter::successors(Some(most), |&bytes| (bytes > 1).then_some(bytes / 2));
        let total = halves
            .find(|&bytes| limits::fits(bytes.saturating_add(kept), workers + 1))
            .unwrap_or(1);
        Ok(Self { workers, most, total, free: Mutex::new(total), returned: Condvar::new() })
    }

    /// Does `work` within one worker's share. What is refused there gets twice as much once that
    /// is free, and in the end runs alone.
    fn spend<T>(&self, work: impl Fn(Limits) -> Result<T>) -> Result<T> {
        let lock = || self.free.lock().expect("no thread has panicked");
        let usual = self.total.div_ceil(self.workers as u64);
        let mut share = usual;
        loop {
            let free = self.returned.wait_while(lock(), |free| *free < share);
            *free.expect("no thread has panicked") -= share;
            let is_alone = share == self.total;
            let result =
                work(Limits { max_memory: Size(if is_alone { self.most } else { share }) });
            if share > usual || result.is_err() {
                limits::release();
            }
            *lock() += share;
            self.returned.notify_all();
            match result {
                Err(error) if !is_alone && error.to_string().contains(limits::REFUSAL) => {
                    share = share.saturating_mul(2).min(self.total);
                }
                result => return result,
            }
        }
    }
}
