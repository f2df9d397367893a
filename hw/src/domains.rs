//! The adapter's clock domains.
//!
//! As in most adapters, each direction of the line has a domain of its own, and they meet the
//! host's only in the two buffers of host interface control. Here all tick together.

use crate::module::earlier;
use crate::{Cycle, Halves, Module, NOW};

/// A set of clock domains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clocks(u8);

impl Clocks {
    /// From commands and memory into the read buffer.
    pub const READ: Self = Self(1);
    /// From there to the line.
    pub const SEND: Self = Self(2);
    /// From the line into the write queue.
    pub const RECEIVE: Self = Self(4);
    /// From there to memory and the CPU.
    pub const WRITE: Self = Self(8);
    /// All four.
    pub const ALL: Self = Self(15);

    /// Whether it holds `domain`.
    #[inline(always)]
    pub const fn has(self, domain: Self) -> bool {
        self.0 & domain.0 != 0
    }
}

/// A stock module of the adapter. One that lies in a single domain only names it.
pub trait Domains: Module {
    /// The domain of the side that faces the line.
    const LINE: Clocks;

    /// [`clock`](Module::clock), for the registers in some domains.
    #[inline(always)]
    fn clock_on(&mut self, clocks: Clocks, now: Cycle, inputs: Self::In<'_>) {
        if clocks.has(Self::LINE) {
            self.clock(now, inputs);
        }
    }

    /// The next cycle in which those registers have work, if `inputs` stay.
    #[inline(always)]
    fn work_on(&self, clocks: Clocks, inputs: &Self::In<'_>) -> Option<Cycle> {
        match clocks.has(Self::LINE) {
            true if self.reacts_to(inputs) => NOW,
            true => self.wake_at(),
            false => None,
        }
    }
}

impl<S: Domains, R: Domains> Domains for Halves<S, R> {
    const LINE: Clocks = Clocks(S::LINE.0 | R::LINE.0);

    #[inline(always)]
    fn clock_on(&mut self, clocks: Clocks, now: Cycle, inputs: Self::In<'_>) {
        self.0.clock_on(clocks, now, inputs.0);
        self.1.clock_on(clocks, now, inputs.1);
    }

    #[inline(always)]
    fn work_on(&self, clocks: Clocks, inputs: &Self::In<'_>) -> Option<Cycle> {
        earlier(self.0.work_on(clocks, &inputs.0), self.1.work_on(clocks, &inputs.1))
    }
}
