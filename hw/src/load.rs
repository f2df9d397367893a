//! The way back from a sample to the ports, for a module whose outputs come as words.

use crate::signal::Rails;
use crate::{NodeId, Rail};

/// Signals that can be set from their words in a sample. [`signals!`](crate::signals) and
/// [`states!`](crate::states) implement it.
pub trait Load {
    /// Holds the values. It also owns what the signals borrow.
    type Held: Default;

    /// Takes its words off the front of `words`.
    fn load(held: &mut Self::Held, words: &mut &[u64]);
}

/// Signals that show the values that were loaded.
pub trait Lend<'a>: Load {
    /// The signals, with the values in `held`.
    fn lend(held: &'a Self::Held) -> Self;
}

/// Takes so many words off the front of `words`.
#[inline(always)]
pub(crate) fn take<'a>(words: &mut &'a [u64], count: usize) -> &'a [u64] {
    words.split_off(..count).expect("a sample has every signal's words")
}

/// Implements both traits for a type that holds its own value.
#[doc(hidden)]
#[macro_export]
macro_rules! loads {
    ($([$($generics:tt)*] $type:ty: |$words:ident| $value:expr;)*) => {$(
        impl<$($generics)*> $crate::signal::Load for $type {
            type Held = Self;

            #[inline(always)]
            fn load(held: &mut Self, $words: &mut &[u64]) {
                *held = $value;
            }
        }

        impl<$($generics)*> $crate::signal::Lend<'_> for $type {
            #[inline(always)]
            fn lend(held: &Self) -> Self {
                *held
            }
        }
    )*};
}

loads! {
    [] bool: |words| take(words, 1)[0] != 0;
    [] u8: |words| take(words, 1)[0] as u8;
    [] u16: |words| take(words, 1)[0] as u16;
    [] u32: |words| take(words, 1)[0] as u32;
    [] u64: |words| take(words, 1)[0];
    [] Rails: |words| Rails(take(words, 1)[0] as u8);
    [] Rail: |words| Rail(take(words, 1)[0] as u8);
    [] NodeId: |words| NodeId(take(words, 1)[0] as u16);
    [] [u64; 4]: |words| take(words, 4).try_into().unwrap_or_default();
    [] [u64; 8]: |words| take(words, 8).try_into().unwrap_or_default();
}

/// The value of signals that borrow nothing.
#[inline(always)]
pub(crate) fn value<T: for<'a> Lend<'a>>(words: &mut &[u64]) -> T {
    let mut held = T::Held::default();
    T::load(&mut held, words);
    T::lend(&held)
}

impl<T: for<'a> Lend<'a> + Default> Load for &T {
    type Held = T;

    #[inline(always)]
    fn load(held: &mut T, words: &mut &[u64]) {
        *held = value(words);
    }
}

impl<'a, T: for<'b> Lend<'b> + Default> Lend<'a> for &'a T {
    #[inline(always)]
    fn lend(held: &'a T) -> Self {
        held
    }
}

impl<A: Load, B: Load> Load for (A, B) {
    type Held = (A::Held, B::Held);

    #[inline(always)]
    fn load(held: &mut Self::Held, words: &mut &[u64]) {
        A::load(&mut held.0, words);
        B::load(&mut held.1, words);
    }
}

impl<'a, A: Lend<'a>, B: Lend<'a>> Lend<'a> for (A, B) {
    #[inline(always)]
    fn lend(held: &'a Self::Held) -> Self {
        (A::lend(&held.0), B::lend(&held.1))
    }
}
