//! Clocks modules under the protocol monitors, and records every signal.

use railcast_hw::frame::GAP_BYTES;
use railcast_hw::monitor::Monitors;
use railcast_hw::signal::{self, Direction, Signal};
use railcast_hw::{Config, Coverage, Cycle, Module};
use railcast_waves::stimulus::{Driver, Stress, Stressed};
use railcast_waves::{Clock, Dump, Recorder, Sink, Trace, Variable, explain};
use std::path::PathBuf;

/// Where the dump `name` goes: in the folder `RAILCAST_WAVES`, or else in `waves/out`.
pub fn waves_path(name: &str) -> PathBuf {
    let folder = PathBuf::from(std::env::var_os("RAILCAST_WAVES").unwrap_or("waves/out".into()));
    std::fs::create_dir_all(&folder).expect("the folder for waves can be made");
    folder.join(format!("{name}.vcd"))
}

/// A [`Bench`] named after the function that it stands in.
#[macro_export]
macro_rules! bench {
    () => {
        $crate::Bench::new(
            std::any::type_name_of_val(&|| ())
                .split("::")
                .filter(|part| !part.starts_with('{'))
                .last()
                .unwrap_or("bench"),
        )
    };
}

/// Drives a module with the stimulus of `railcast vectors --stress`, on a bench called `name`.
/// Returns the cover points that it hit. At each reset `make` gets the stock module, to return, to
/// wrap or to drop.
pub fn stress<M: Stressed, Own>(
    name: &str,
    config: &Config,
    stress: Stress,
    mut make: impl FnMut(M) -> Own,
) -> Coverage
where
    Own: for<'a> Module<In<'a> = M::In<'a>, Out<'a> = M::Out<'a>> + 'static,
{
    let mut coverage = Coverage::default();
    for episode in stress.episodes::<M>(config) {
        let mut bench = Bench::new(name).seed(stress.seed).limit(Cycle::MAX).quiet();
        let (mut module, mut driver) = (make(M::at_reset(&episode)), M::Driver::new(&episode));
        for now in 0..episode.cycles {
            module.update_straps(now);
            let inputs = driver.drive(module.outputs());
            coverage.sample(now, &module, &inputs);
            bench.tick(&mut module, inputs);
        }
    }
    coverage
}

struct Watched {
    scope: String,
    signals: Vec<Signal>,
    monitors: Monitors,
    recorder: Recorder,
    sample: Vec<u64>,
    /// It said that it sleeps through the last edge, and it had no input.
    must_hold: bool,
}

/// A testbench. It panics when a rule is broken, and writes its waves when it is dropped.
///
/// Besides the [monitors](railcast_hw::monitor) it checks `wake_at`: a module that sleeps, and
/// whose inputs are all zero or none that it reacts to, must not change.
pub struct Bench {
    name: String,
    seed: u64,
    now: Cycle,
    limit: Cycle,
    keeps_waves: bool,
    modules: Vec<Watched>,
    trace: Trace,
}

impl Bench {
    /// A bench whose waves are called `name`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            seed: 0,
            now: 0,
            limit: 1_000_000,
            keeps_waves: true,
            modules: Vec::new(),
            trace: Trace::default(),
        }
    }

    /// The seed to name in a failure.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Fails the test in this cycle, in place of the millionth.
    pub fn limit(mut self, cycles: Cycle) -> Self {
        self.limit = cycles;
        self
    }

    /// Writes waves only if the test fails. For tests that loop over many cases.
    pub fn quiet(mut self) -> Self {
        self.keeps_waves = false;
        self
    }

    /// The present cycle.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// Every signal so far.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// A text waveform of the whole test. See [`Trace::text`] for `columns`.
    pub fn text(&self, columns: &str) -> String {
        self.trace.text(columns, 0..self.now)
    }

    /// One cycle of a bench with one module, which waves call `dut`.
    pub fn tick<M: Module>(&mut self, module: &mut M, inputs: M::In<'_>) {
        self.clock("dut", module, inputs);
        self.next_cycle();
    }

    /// Gives one of several modules its edge. Sample the outputs of all before you clock any,
    /// clock each in every cycle, and then call [`next_cycle`](Self::next_cycle).
    pub fn clock<M: Module>(&mut self, name: &str, module: &mut M, inputs: M::In<'_>) {
        if self.now == 0 {
            let signals = Signal::of(module, &inputs);
            let recorder = Recorder::new(
                self.modules.iter().map(|watched| watched.signals.len()).sum(),
                &signals,
            );
            let monitors = Monitors::new(&signals, GAP_BYTES);
            self.modules.push(Watched {
                scope: format!("bench.{name}"),
                signals,
                monitors,
                recorder,
                sample: Vec::new(),
                must_hold: false,
            });
        }
        let watched = self
            .modules
            .iter_mut()
            .find(|watched| watched.scope.strip_prefix("bench.") == Some(name));
        let watched = watched.expect("every module is clocked from cycle 0 on");
        let before = watched.must_hold.then(|| watched.sample.clone());
        signal::sample(module, &inputs, &mut watched.sample);
        watched.recorder.record(self.now, &watched.sample);

        let own = watched
            .signals
            .iter()
            .find(|signal| signal.direction != Direction::In)
            .map_or(watched.sample.len(), |signal| signal.word);
        let held = before.is_none_or(|before| before[own..] == watched.sample[own..]);
        assert!(
            held,
            "{} changed in cycle {}, although its wake_at said that it sleeps",
            watched.scope, self.now
        );
        watched.must_hold = module.wake_at().is_none_or(|at| at > self.now)
            && (!module.reacts_to(&inputs) || watched.sample[..own].iter().all(|&word| word == 0));
        module.clock(self.now, inputs);
    }

    /// Ends the cycle, and lets the monitors judge it.
    pub fn next_cycle(&mut self) {
        if self.now == 0 {
            let variables: Vec<_> = self
                .modules
                .iter()
                .flat_map(|watched| Variable::all(&watched.scope, &watched.signals))
                .collect();
            self.trace.begin(&variables).expect("a trace takes anything");
        }
        self.trace.advance(self.now).expect("a trace takes anything");
        self.modules.iter_mut().for_each(|watched| watched.recorder.drain_cycle(&mut self.trace));
        for watched in &mut self.modules {
            if let Err(violation) = watched.monitors.check(self.now, &watched.sample) {
                panic!(
                    "{}",
                    explain(
                        &violation,
                        &watched.scope,
                        &self.trace,
                        self.seed,
                        &waves_path(&self.name)
                    )
                );
            }
        }
        self.now += 1;
        assert!(self.now < self.limit, "the test has not ended after {} cycles", self.limit);
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let failed = std::thread::panicking();
        if self.keeps_waves || failed {
            let path = waves_path(&self.name);
            match self.trace.replay(&mut Dump::new(&path, Clock::TEN_GIGABIT, u64::MAX)) {
                Err(error) => eprintln!("cannot write {}: {error}", path.display()),
                Ok(()) if failed => eprintln!(
                    "failed in cycle {} with seed {}; waves in {}",
                    self.now,
                    self.seed,
                    path.display()
                ),
                Ok(()) => {}
            }
        }
    }
}
