//! A module of two halves that share nothing.

use crate::module::earlier;
use crate::primitives::Mark;
use crate::signal::Signals;
use crate::{Config, Coverage, Cycle, Module, Stages};

/// A sending half and a receiving half, side by side. Its ports are those of both.
#[derive(Clone, Debug)]
pub struct Halves<S, R>(pub(crate) S, pub(crate) R);

impl<S: Module, R: Module> Module for Halves<S, R> {
    type In<'a> = (S::In<'a>, R::In<'a>);
    type Out<'a>
        = (S::Out<'a>, R::Out<'a>)
    where
        Self: 'a;

    const STAGES: Stages = S::STAGES.plus(R::STAGES);

    #[inline(always)]
    fn outputs(&self) -> Self::Out<'_> {
        (self.0.outputs(), self.1.outputs())
    }

    #[inline(always)]
    fn clock(&mut self, now: Cycle, inputs: Self::In<'_>) {
        self.0.clock(now, inputs.0);
        self.1.clock(now, inputs.1);
    }

    #[inline(always)]
    fn wake_at(&self) -> Option<Cycle> {
        earlier(self.0.wake_at(), self.1.wake_at())
    }

    #[inline(always)]
    fn reacts_to(&self, inputs: &Self::In<'_>) -> bool {
        self.0.reacts_to(&inputs.0) || self.1.reacts_to(&inputs.1)
    }

    fn straps(&self) -> impl Signals {
        (self.0.straps(), self.1.straps())
    }

    fn cover(&self, inputs: &Self::In<'_>, cover: &mut Coverage) {
        self.0.cover(&inputs.0, cover);
        self.1.cover(&inputs.1, cover);
    }

    fn registers(&self) -> impl Signals {
        (self.0.registers(), self.1.registers())
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        [self.0.parameters(), self.1.parameters()].concat()
    }

    fn marks(&self) -> Vec<Mark> {
        [self.0.marks(), self.1.marks()].concat()
    }

    fn ram_bytes(config: &Config) -> u64 {
        S::ram_bytes(config) + R::ram_bytes(config)
    }
}
