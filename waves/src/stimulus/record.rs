//! Turns a [`Stress`] into vectors.

use super::dice::Dice;
use super::{Driver, Stress, Stressed};
use crate::vectors::word_mask;
use crate::{Recorder, Sink, Variable, Vectors, layout};
use railcast_hw::crossbar::Crossbar;
use railcast_hw::node::adapter::host_interface::HostInterface;
use railcast_hw::node::adapter::net_interface::NetInterface;
use railcast_hw::node::adapter::rx_control::RxControl;
use railcast_hw::node::adapter::tx_control::TxControl;
use railcast_hw::node::io_adapter::IoAdapter;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::system_controller::SystemController;
use railcast_hw::signal::{Direction, Format, Signal, Signals};
use railcast_hw::{Config, Coverage, Cycle, with_width};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

impl Stress {
    /// Writes it to `vectors`, for their module at `scope`. It ends early once `interrupt` is set.
    pub fn record(
        self,
        config: &Config,
        scope: &str,
        vectors: &mut Vectors,
        interrupt: &AtomicBool,
    ) -> io::Result<()> {
        let record = with_width!(config, W => match vectors.module() {
            "host_interface" => Self::record_as::<HostInterface<W>>,
            "tx_control" => Self::record_as::<TxControl<W>>,
            "net_interface" => Self::record_as::<NetInterface<W>>,
            "rx_control" => Self::record_as::<RxControl<W>>,
            "crossbar" | "leaf" => Self::record_as::<Crossbar<W>>,
            "system_controller" => Self::record_as::<SystemController>,
            "io_adapter" => Self::record_as::<IoAdapter>,
            "memory" => {
                let first = self.episodes::<Memory<W>>(config).next();
                first.inspect(|first| vectors.set_image(Memory::<W>::at_reset(first).into_pages()));
                Self::record_as::<Memory<W>>
            }
            other => return Err(io::Error::other(format!("there is no stress for `{other}`"))),
        });
        record(self, config, scope, vectors, interrupt)
    }

    fn record_as<M: Stressed>(
        self,
        config: &Config,
        scope: &str,
        vectors: &mut Vectors,
        interrupt: &AtomicBool,
    ) -> io::Result<()> {
        let (mut coverage, mut sample, mut tape) = (Coverage::default(), Vec::new(), None);
        let mut episodes = self.episodes::<M>(config).peekable();
        while let Some(episode) =
            episodes.next().filter(|_| !vectors.is_full() && !interrupt.load(Ordering::Relaxed))
        {
            let (mut module, mut driver) = (M::at_reset(&episode), M::Driver::new(&episode));
            for now in 0..episode.cycles {
                module.update_straps(now);
                let inputs = driver.drive(module.outputs());
                let tape = match &mut tape {
                    Some(tape) => tape,
                    None => tape.insert(Tape::new(
                        Signal::of(&module, &inputs),
                        self.seed,
                        scope,
                        vectors,
                    )?),
                };
                // The edge that resets it already sees the next episode's straps.
                let next = episodes.peek().filter(|_| now + 1 == episode.cycles).map(M::at_reset);
                sample.clear();
                inputs.sample(&mut sample);
                next.as_ref().unwrap_or(&module).straps().sample(&mut sample);
                module.registers().sample(&mut sample);
                module.outputs().sample(&mut sample);
                sample.push(next.is_some().into());
                tape.write(&mut sample, vectors)?;
                if vectors.is_full() || interrupt.load(Ordering::Relaxed) {
                    break;
                }
                if next.is_none() {
                    coverage.sample(now, &module, &inputs);
                }
                module.clock(now, inputs);
            }
        }
        vectors.cover(coverage);
        vectors.finish(tape.map_or(0, |tape| tape.end))
    }
}

/// Takes samples that end with the reset, and puts junk on the inputs that do not matter.
struct Tape {
    ports: Vec<Signal>,
    recorder: Recorder,
    dice: Dice,
    /// The cycles so far.
    end: Cycle,
}

impl Tape {
    fn new(
        mut ports: Vec<Signal>,
        seed: u64,
        scope: &str,
        vectors: &mut Vectors,
    ) -> io::Result<Self> {
        let word = ports.last().map_or(0, |last| last.words().end);
        ports.retain(|signal| signal.direction != Direction::Register);
        ports.push(Signal { word, ..layout::own_signal("rst", 1, Format::Binary, "The reset.") });
        vectors.begin(&Variable::all(scope, &ports))?;
        Ok(Self { recorder: Recorder::new(0, &ports), ports, dice: Dice::new(!seed), end: 0 })
    }

    fn write(&mut self, sample: &mut [u64], vectors: &mut Vectors) -> io::Result<()> {
        for port in self.ports.iter().filter(|port| port.direction == Direction::In) {
            let is_idle = port.guard.is_some_and(|valid| sample[valid] == 0);
            for (index, word) in
                port.words().enumerate().filter(|_| is_idle || port.lanes.is_some())
            {
                let mask = word_mask(index, !is_idle, port.lanes.map(|keep| &sample[keep..]));
                let junk = self.dice.bits((port.width - 64 * index as u32).min(64));
                sample[word] = sample[word] & mask | junk & !mask;
            }
        }
        self.recorder.record(self.end, sample);
        vectors.advance(self.end)?;
        self.recorder.drain_cycle(vectors);
        self.end += 1;
        Ok(())
    }
}
