//! What the parents share: the list of children, their names, and the parts that fill it.

use crate::{Module, Rail};
use std::fmt;

/// A module's place in its node. Displays as its scope in waves: `adapter_b.tx_control`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The adapter that it is in.
    pub adapter: Option<Rail>,
    /// Its name there.
    pub name: &'static str,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.adapter.map_or(Ok(()), |rail| write!(f, "adapter_{}.", rail.lowercase()))?;
        f.write_str(self.name)
    }
}

/// Sees every signal of every module in one cycle, always in the same order.
pub trait Probe {
    /// One module, with the inputs that the next edge samples.
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>);
}

/// What a parent is built from: for each stock module, one with the same ports.
pub trait Parts: 'static {
    /// What stands in the place of an `M`.
    type Of<M: Module + Send + 'static>: Send
        + 'static
        + for<'a> Module<In<'a> = M::In<'a>, Out<'a> = M::Out<'a>>;

    /// The part for `site`, whose stock module is `stock`.
    fn fit<M: Module + Send + 'static>(&self, site: Site, stock: M) -> Self::Of<M>;
}

/// The stock modules themselves.
#[derive(Clone, Copy, Debug)]
pub struct Stock;

impl Parts for Stock {
    type Of<M: Module + Send + 'static> = M;

    fn fit<M: Module + Send + 'static>(&self, _: Site, stock: M) -> M {
        stock
    }
}

/// The order in which a parent clocks its children. It cannot matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// As they are listed.
    Forward,
    /// The last first.
    Reverse,
}

macro_rules! reversed {
    () => {};
    ($first:expr; $($rest:expr;)*) => {
        $crate::parent::reversed!($($rest;)*);
        $first;
    };
}
pub(crate) use reversed;

/// Lists a parent's children, each with its constructor, at the width `W`. It declares the struct that holds them,
/// and `Wires`, which has the inputs of each. Names in waves, monitors, vectors, replacement, queue
/// marks, wake-up, fixed delays and memory all follow from this list.
macro_rules! children {
    ($(#[$meta:meta])* pub struct $name:ident($($argument:ident: $argument_type:ty),*) {
        $($(#[$doc:meta])* $child:ident: $type:ty = $new:expr,)*
    }) => {
        $(#[$meta])*
        pub struct $name<W: $crate::Width = u64, P: $crate::Parts = $crate::Stock> {
            $($(#[$doc])* pub $child: P::Of<$type>,)*
        }

        /// The inputs of each child in one cycle.
        #[derive(Clone, Copy, Debug)]
        pub struct Wires<'a, W: $crate::Width = u64> {
            $($(#[$doc])* pub $child: <$type as $crate::Module>::In<'a>,)*
        }

        impl<W: $crate::Width, P: $crate::Parts> $name<W, P> {
            pub(crate) const CHILD_STAGES: $crate::Stages =
                $crate::Stages::NONE$(.plus(<$type as $crate::Module>::STAGES))*;

            pub(crate) fn build(
                parts: &P,
                adapter: Option<$crate::Rail>,
                $($argument: $argument_type),*
            ) -> Self {
                Self { $($child: parts.fit($crate::Site { adapter, name: stringify!($child) }, $new),)* }
            }

            /// Gives every child its edge.
            #[inline(always)]
            pub fn clock_children(&mut self, now: $crate::Cycle, wires: Wires<W>, turn: $crate::Turn) {
                if turn == $crate::Turn::Forward {
                    $(self.$child.clock(now, wires.$child);)*
                } else {
                    $crate::parent::reversed!($(self.$child.clock(now, wires.$child);)*);
                }
            }

            /// The same, for the registers in some clock domains.
            #[inline(always)]
            pub fn clock_on(&mut self, clocks: $crate::domains::Clocks, now: $crate::Cycle, wires: Wires<W>)
            where
                $(P::Of<$type>: $crate::domains::Domains,)*
            {
                $($crate::domains::Domains::clock_on(&mut self.$child, clocks, now, wires.$child);)*
            }

            /// The next cycle in which those have work, if `wires` stay.
            #[inline(always)]
            pub fn work_on(&self, clocks: $crate::domains::Clocks, wires: &Wires<W>) -> Option<$crate::Cycle>
            where
                $(P::Of<$type>: $crate::domains::Domains,)*
            {
                let at = None;
                $(let at = $crate::module::earlier(at, $crate::domains::Domains::work_on(&self.$child, clocks, &wires.$child));)*
                at
            }

            pub(crate) fn probe_children(
                &self,
                adapter: Option<$crate::Rail>,
                wires: &Wires<W>,
                probe: &mut impl $crate::Probe,
            ) {
                $(probe.module($crate::Site { adapter, name: stringify!($child) }, &self.$child, &wires.$child);)*
            }

            #[inline]
            pub(crate) fn first_wake(&self) -> Option<$crate::Cycle> {
                [$(self.$child.wake_at()),*].into_iter().flatten().min()
            }

            #[inline]
            pub(crate) fn any_reacts(&self, wires: &Wires<W>) -> bool {
                $(self.$child.reacts_to(&wires.$child))||*
            }

            pub(crate) fn child_marks(&self) -> Vec<$crate::primitives::Mark> {
                [$(self.$child.marks()),*].concat()
            }

            pub(crate) fn child_bytes(config: &$crate::Config) -> u64 {
                size_of::<Self>() as u64 $(+ <$type as $crate::Module>::ram_bytes(config))*
            }
        }
    };
}
pub(crate) use children;
