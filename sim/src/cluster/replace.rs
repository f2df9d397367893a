//! A user's module in the place of a stock one.

use railcast_hw::primitives::Mark;
use railcast_hw::signal::{Declarations, Signals};
use railcast_hw::{Coverage, Cycle, Module, Parts, Site};
use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

/// Any module with the ports of `M`.
pub(crate) trait Foreign<M: Module>: Send {
    fn outputs(&self) -> M::Out<'_>;
    fn clock(&mut self, now: Cycle, inputs: M::In<'_>);
    fn wake_at(&self) -> Option<Cycle>;
    fn reacts_to(&self, inputs: &M::In<'_>) -> bool;
    fn with(&self, group: Group, look: &mut dyn FnMut(&dyn Signals));
    fn cover(&self, inputs: &M::In<'_>, cover: &mut Coverage);
    fn failure(&self) -> Option<(Cycle, &str)>;
    fn finish(&self, end: Cycle);
    fn update_straps(&mut self, now: Cycle);
    fn parameters(&self) -> Vec<(&'static str, u64)>;
    fn marks(&self) -> Vec<Mark>;
}

/// A module's signals whose type is its own.
#[derive(Clone, Copy)]
pub(crate) enum Group {
    Straps,
    Registers,
}

impl Group {
    fn of(self, module: &impl Module, look: &mut dyn FnMut(&dyn Signals)) {
        match self {
            Self::Straps => look(&module.straps()),
            Self::Registers => look(&module.registers()),
        }
    }
}

struct Own<F>(F);

impl<M: Module + 'static, F> Foreign<M> for Own<F>
where
    F: for<'a> Module<In<'a> = M::In<'a>, Out<'a> = M::Out<'a>> + Send + 'static,
{
    fn outputs(&self) -> M::Out<'_> {
        self.0.outputs()
    }

    fn clock(&mut self, now: Cycle, inputs: M::In<'_>) {
        self.0.clock(now, inputs);
    }

    fn wake_at(&self) -> Option<Cycle> {
        self.0.wake_at()
    }

    fn reacts_to(&self, inputs: &M::In<'_>) -> bool {
        self.0.reacts_to(inputs)
    }

    fn with(&self, group: Group, look: &mut dyn FnMut(&dyn Signals)) {
        group.of(&self.0, look);
    }

    fn cover(&self, inputs: &M::In<'_>, cover: &mut Coverage) {
        self.0.cover(inputs, cover);
    }

    fn failure(&self) -> Option<(Cycle, &str)> {
        self.0.failure()
    }

    fn finish(&self, end: Cycle) {
        self.0.finish(end);
    }

    fn update_straps(&mut self, now: Cycle) {
        self.0.update_straps(now);
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        self.0.parameters()
    }

    fn marks(&self) -> Vec<Mark> {
        self.0.marks()
    }
}

/// The place of an `M`.
pub(crate) enum Slot<M: Module> {
    Stock(M),
    Foreign(Box<dyn Foreign<M>>),
}

impl<M: Module> Slot<M> {
    pub fn stock(&self) -> Option<&M> {
        if let Self::Stock(module) = self { Some(module) } else { None }
    }
}

/// Calls a method of whichever module is in a slot.
macro_rules! either {
    ($slot:expr, $($call:tt)*) => {
        match $slot {
            Slot::Stock(module) => module.$($call)*,
            Slot::Foreign(module) => module.$($call)*,
        }
    };
}

impl<M: Module> Module for Slot<M> {
    type In<'a> = M::In<'a>;
    type Out<'a>
        = M::Out<'a>
    where
        M: 'a;

    #[inline(always)]
    fn outputs(&self) -> M::Out<'_> {
        either!(self, outputs())
    }

    fn clock(&mut self, now: Cycle, inputs: M::In<'_>) {
        either!(self, clock(now, inputs))
    }

    fn wake_at(&self) -> Option<Cycle> {
        either!(self, wake_at())
    }

    fn reacts_to(&self, inputs: &M::In<'_>) -> bool {
        either!(self, reacts_to(inputs))
    }

    fn straps(&self) -> impl Signals {
        Inner(self, Group::Straps)
    }

    fn update_straps(&mut self, now: Cycle) {
        either!(self, update_straps(now))
    }

    fn registers(&self) -> impl Signals {
        Inner(self, Group::Registers)
    }

    fn cover(&self, inputs: &M::In<'_>, cover: &mut Coverage) {
        either!(self, cover(inputs, cover))
    }

    fn failure(&self) -> Option<(Cycle, &str)> {
        either!(self, failure())
    }

    fn finish(&self, end: Cycle) {
        either!(self, finish(end))
    }

    fn parameters(&self) -> Vec<(&'static str, u64)> {
        either!(self, parameters())
    }

    fn marks(&self) -> Vec<Mark> {
        either!(self, marks())
    }
}

/// A group of the signals of whichever module is in a slot.
struct Inner<'a, M: Module>(&'a Slot<M>, Group);

impl<M: Module> Inner<'_, M> {
    fn with(&self, look: &mut dyn FnMut(&dyn Signals)) {
        match self.0 {
            Slot::Stock(module) => self.1.of(module, look),
            Slot::Foreign(module) => module.with(self.1, look),
        }
    }
}

impl<M: Module> Signals for Inner<'_, M> {
    fn declare(&self, list: &mut Declarations) {
        self.with(&mut |signals| signals.declare(list));
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.with(&mut |signals| signals.sample(words));
    }
}

/// Makes the module for a slot from the stock one.
type Maker<M> = Box<dyn Fn(M) -> Box<dyn Foreign<M>> + Send + Sync>;

/// The foreign modules of one node or crossbar. Each entry is a [`Maker`].
#[derive(Clone, Default)]
pub(crate) struct Replacements(HashMap<Site, Arc<dyn Any + Send + Sync>>);

impl Replacements {
    /// The places that are taken, in no fixed order.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.0.keys().copied()
    }

    /// `M` must be the stock module at `site`.
    pub fn add<M: Module + 'static, F>(
        &mut self,
        site: Site,
        make: impl Fn(M) -> F + Send + Sync + 'static,
    ) where
        F: for<'a> Module<In<'a> = M::In<'a>, Out<'a> = M::Out<'a>> + Send + 'static,
    {
        let maker: Maker<M> = Box::new(move |stock| Box::new(Own(make(stock))));
        self.0.insert(site, Arc::new(maker));
    }
}

impl Parts for Replacements {
    type Of<M: Module + Send + 'static> = Slot<M>;

    fn fit<M: Module + Send + 'static>(&self, site: Site, stock: M) -> Slot<M> {
        match self.0.get(&site).map(|maker| maker.downcast_ref::<Maker<M>>()) {
            Some(make) => Slot::Foreign(make.expect("the site's type was checked")(stock)),
            None => Slot::Stock(stock),
        }
    }
}
