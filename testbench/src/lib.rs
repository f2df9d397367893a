//! Benches, drivers and scoreboards, for railcast's modules and for your own.
//!
//! A [`Bench`] clocks any [`Module`](railcast_hw::Module), attaches the protocol monitors that
//! its signal names call for, and leaves a VCD with a GTKWave layout.
//!
//! ```
//! use railcast_hw::node::adapter::net_interface::{Transmitter, TransmitterIn};
//! use railcast_hw::{Config, Module, Rail};
//! use railcast_testbench::{Bench, Scoreboard, Sink, Source, frames};
//!
//! let (mut bench, mut board) = (Bench::new("example").seed(7), Scoreboard::default());
//! let mut mac = Transmitter::new(&Config::default(), Rail(0));
//! let (mut source, mut line) = (Source::new(7).gaps(0.3), Sink::new(7));
//! for length in [60, 61, 200] {
//!     source.send(&frames::pattern(length));
//!     board.expect(frames::with_fcs(&frames::pattern(length)));
//! }
//! while !board.is_done() {
//!     let out = mac.outputs();
//!     let tx_frame = source.drive(out.tx_frame_ready);
//!     board.observe(line.take(out.line_tx));
//!     bench.tick(&mut mac, TransmitterIn { tx_frame, line_tx_credit: 0 });
//! }
//! ```

mod bench;
mod scoreboard;

pub use bench::{Bench, stress, waves_path};
pub use railcast_waves::stimulus::{Line, Sink, Source, Stress, Stressed, frames};
pub use scoreboard::Scoreboard;
