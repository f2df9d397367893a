//! Runs many scenarios on all cores within a memory cap, and hands on each result as it comes.

use crate::algorithms::{self, Choice};
use crate::simulation::{cores, footprint};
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
    /// `take` gets those at once, in no fixed order.
    pub(crate) fn run<T: Send>(
        &self,
        count: usize,
        scenario: impl Fn(usize) -> Result<Scenario> + Sync,
        digest: impl Fn(usize, Attempt) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let cores = self.threads.unwrap_or_else(cores);
        let (next, done, budget) =
            (AtomicUsize::new(0), Mutex::new(0.0), Budget::new(self.limits.max_memory.0));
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
                let machine = scenario.machine()?;
                // The plan is not made yet, so this errs on the side of many blocks.
                let blocks = scenario.blocks.unwrap_or(machine.config.bytes / 512 + 1);
                let fitted = algorithms::find(&scenario.algorithm).map_or(0, |algorithm| {
                    Choice::fit(algorithm, (&machine).into(), blocks, 1).blocks()
                });
                let blocks = blocks.max(fitted).min(machine.config.bytes);
                budget.spend(footprint::run(&machine, blocks), || {
                    let simulation = Simulation::within(&scenario, self.limits)?;
                    let threads = Some((cores / count).max(1));
                    let options = Options {
                        threads,
                        progress: Some(&tell),
                        interrupt: self.interrupt,
                        ..Options::default()
                    };
                    let outcome = simulation.run(options)?;
                    let planned =
                        simulation.plan().into_iter().flat_map(|plan| plan.warnings.clone());
                    let unstruck = outcome.unstruck_flips().map(|flip| {
                        format!("faults.flip {flip} had no effect: no such bit crossed that link")
                    });
                    let warnings = planned.chain(unstruck).collect();
                    Ok((outcome.report, warnings))
                })
            });
            tell(1.0);
            attempt
        };

        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; cores.clamp(1, count.max(1)).min(1024)] {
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
    total: u64,
    free: Mutex<u64>,
    returned: Condvar,
}

impl Budget {
    fn new(total: u64) -> Self {
        Self { total, free: Mutex::new(total), returned: Condvar::new() }
    }

    /// Does `work` once `bytes` are free. A job of more than the total runs alone.
    fn spend<T>(&self, bytes: u64, work: impl FnOnce() -> T) -> T {
        let (bytes, lock) =
            (bytes.min(self.total), || self.free.lock().expect("no thread has panicked"));
        *self.returned.wait_while(lock(), |free| *free < bytes).expect("no thread has panicked") -=
            bytes;
        let result = work();
        *lock() += bytes;
        self.returned.notify_all();
        result
    }
}
