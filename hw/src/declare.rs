//! The macros that declare bundles of signals, and states.

/// Declares a struct whose fields are signals. A field's doc comment is its meaning, and `= 12`
/// after its type sets its width. `=> keep` there names the field that says which bytes matter.
/// The struct may have a lifetime, and a [`Width`](crate::Width) as in `struct Ports<W>`.
///
/// ```
/// railcast_hw::signals! {
///     /// The outputs of a counter.
///     pub struct CounterOut {
///         /// Beats seen so far.
///         count: u16 = 12,
///     }
/// }
/// ```
#[macro_export]
macro_rules! signals {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident $(<$($life:lifetime)? $(,)? $($param:ident)?>)? {
        $($(#[doc = $doc:literal])* $field:ident: $type:ty $(= $width:literal)? $(=> $lanes:ident)?),* $(,)?
    })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis struct $name $(<$($life,)? $($param: $crate::Width = u64)?>)? {
            $($(#[doc = $doc])* pub $field: $type),*
        }

        impl $(<$($life,)? $($param: $crate::Width)?>)? $crate::signal::Signals for $name $(<$($life,)? $($param)?>)? {
            fn declare(&self, list: &mut $crate::signal::Declarations) {
                // A misspelt field does not compile.
                $($(let _ = &self.$lanes;)?)*
                list.bundle(&[$((
                    $crate::signal::Field {
                        name: stringify!($field),
                        meaning: concat!($($doc),*),
                        width: None $(.or(Some($width)))?,
                        lanes: None $(.or(Some(stringify!($lanes))))?,
                    },
                    &self.$field,
                )),*]);
            }

            #[inline(always)]
            fn sample(&self, words: &mut Vec<u64>) {
                $($crate::signal::Signals::sample(&self.$field, words);)*
            }
        }

        // With `for<'any>`, a struct still compiles if one of its fields cannot be loaded.
        impl $(<$($life,)? $($param: $crate::Width)?>)? $crate::signal::Load for $name $(<$($life,)? $($param)?>)?
        where
            $(for<'any> $type: $crate::signal::Load,)*
        {
            type Held = $crate::nested!(type $(<$type as $crate::signal::Load>::Held),*);

            #[inline(always)]
            fn load($crate::nested!(pattern $($field),*): &mut Self::Held, _words: &mut &[u64]) {
                $(<$type as $crate::signal::Load>::load($field, _words);)*
            }
        }

        impl<'held, $($($life,)? $($param: $crate::Width)?)?> $crate::signal::Lend<'held> for $name $(<$($life,)? $($param)?>)?
        where
            $(for<'any> $type: $crate::signal::Lend<'held>,)*
        {
            #[inline(always)]
            fn lend($crate::nested!(pattern $($field),*): &'held Self::Held) -> Self {
                Self { $($field: $crate::signal::Lend::lend($field)),* }
            }
        }
    )*};
}

/// Nested pairs, which unlike a tuple have a default at any length.
#[doc(hidden)]
#[macro_export]
macro_rules! nested {
    ($kind:tt) => { () };
    (type $first:ty $(, $rest:ty)*) => { ($first, $crate::nested!(type $($rest),*)) };
    (pattern $first:ident $(, $rest:ident)*) => { ($first, $crate::nested!(pattern $($rest),*)) };
}

/// Declares an enum that waves show by name. The first variant is the reset value.
#[macro_export]
macro_rules! states {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $(#[doc = $first_doc:literal])* $first:ident,
        $($(#[doc = $doc:literal])* $state:ident),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        $vis enum $name {
            $(#[doc = $first_doc])* #[default] $first,
            $($(#[doc = $doc])* $state),*
        }

        impl $crate::signal::Signals for $name {
            fn declare(&self, list: &mut $crate::signal::Declarations) {
                const NAMES: &[&str] = &[stringify!($first), $(stringify!($state)),*];
                list.leaf((NAMES.len() - 1).ilog2() + 1, $crate::signal::Format::State(NAMES));
            }

            #[inline(always)]
            fn sample(&self, words: &mut Vec<u64>) {
                words.push(*self as u64);
            }
        }

        // A number past the last state loads as the last.
        $crate::loads! {
            [] $name: |words| {
                let all = [$name::$first, $($name::$state),*];
                all[words.split_off_first().map_or(0, |&word| word as usize).min(all.len() - 1)]
            };
        }
    };
}
