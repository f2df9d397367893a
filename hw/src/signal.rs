//! Signal declarations: each signal's name, width and meaning, stated once.
//!
//! Dumps, text waveforms, layouts, monitors, test vectors and the port tables of the docs all read
//! the list that [`Signal::of`] builds. A *sample* is the value of every signal in one cycle, as
//! 64-bit words in the order of that list.

pub use crate::load::{Lend, Load};

use crate::{Module, NodeId};

/// Where a signal stands in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// An input port.
    In,
    /// An output port.
    Out,
    /// A register that is no port.
    Register,
}

/// How a value reads best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A count or an address.
    Decimal,
    /// Bytes.
    Hex,
    /// One bit per rail or port.
    Binary,
    /// An index into the names of a state machine's states.
    State(&'static [&'static str]),
    /// A node's number plus one, or zero for none.
    Node,
}

/// One declared signal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// The name within its module, such as `port2_line_rx_valid`.
    pub name: String,
    /// In an array, the element's number and the name that all elements share: `line_rx_valid`.
    pub element: Option<(usize, String)>,
    /// The width in bits.
    pub width: u32,
    /// How it reads best.
    pub format: Format,
    /// What it means.
    pub meaning: String,
    /// Port or register.
    pub direction: Direction,
    /// Its first word in a sample.
    pub word: usize,
    /// The word of the `valid` without which its value does not matter.
    pub guard: Option<usize>,
    /// The word of the signal whose bits say which of its bytes matter.
    pub lanes: Option<usize>,
}

impl Signal {
    /// Every signal of `module`: inputs, straps, registers, outputs.
    pub fn of<M: Module>(module: &M, inputs: &M::In<'_>) -> Vec<Self> {
        let mut list = Declarations::new(Direction::In);
        inputs.declare(&mut list);
        module.straps().declare(&mut list);
        list.direction = Direction::Register;
        module.registers().declare(&mut list);
        list.direction = Direction::Out;
        module.outputs().declare(&mut list);
        list.signals
    }

    /// Its Verilog port, which all elements of an array share.
    pub fn port(&self) -> &str {
        self.element.as_ref().map_or(&self.name, |(_, shared)| shared)
    }

    /// The words of a sample that hold this signal, least significant first.
    pub fn words(&self) -> std::ops::Range<usize> {
        self.word..self.word + self.width.div_ceil(64) as usize
    }
}

/// Replaces `words` with the present value of every signal that [`Signal::of`] lists.
#[inline(always)]
pub fn sample<M: Module>(module: &M, inputs: &M::In<'_>, words: &mut Vec<u64>) {
    words.clear();
    append_sample(module, inputs, words);
}

/// Appends those values.
#[inline(always)]
pub fn append_sample<M: Module>(module: &M, inputs: &M::In<'_>, words: &mut Vec<u64>) {
    inputs.sample(words);
    module.straps().sample(words);
    module.registers().sample(words);
    module.outputs().sample(words);
}

/// A signal or a bundle of them. Implement it with [`signals!`](crate::signals) or
/// [`states!`](crate::states).
pub trait Signals {
    /// Adds its signals to the list.
    fn declare(&self, list: &mut Declarations);
    /// Appends their values, in the same order.
    fn sample(&self, words: &mut Vec<u64>);
}

/// A field of a bundle, as [`signals!`](crate::signals) describes it.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its part of the signals' names. A field named `fields` adds nothing to them.
    pub name: &'static str,
    /// Its doc comment.
    pub meaning: &'static str,
    /// A width other than its type's.
    pub width: Option<u32>,
    /// The field of the same bundle that has a bit for each of its bytes.
    pub lanes: Option<&'static str>,
}

/// The list of signals under construction.
#[derive(Debug)]
pub struct Declarations {
    signals: Vec<Signal>,
    path: Vec<Field>,
    element: Option<usize>,
    guard: Option<usize>,
    direction: Direction,
}

impl Declarations {
    fn new(direction: Direction) -> Self {
        Self { signals: Vec::new(), path: Vec::new(), element: None, guard: None, direction }
    }

    /// Declares a bundle. A field named `valid` guards those after it.
    pub fn bundle(&mut self, fields: &[(Field, &dyn Signals)]) {
        let outer = self.guard;
        let mut firsts = Vec::with_capacity(fields.len());
        for (field, value) in fields {
            firsts.push(self.signals.len());
            self.path.push(*field);
            value.declare(self);
            self.path.pop();
            if field.name == "valid" {
                self.guard = self.signals.last().map(|valid| valid.word);
            }
        }
        self.guard = outer;
        for ((field, _), &first) in fields.iter().zip(&firsts) {
            if let Some(lanes) = fields.iter().position(|other| Some(other.0.name) == field.lanes) {
                self.signals[first].lanes = Some(self.signals[firsts[lanes]].word);
            }
        }
    }

    /// Declares the present field as one signal.
    pub fn leaf(&mut self, width: u32, format: Format) {
        let named = || self.path.iter().filter(|field| field.name != "fields");
        let shared = named().map(|field| field.name).collect::<Vec<_>>().join("_");
        let meaning = named().map(|field| field.meaning.trim()).collect::<Vec<_>>().join(" ");
        self.signals.push(Signal {
            name: self.element.map_or(shared.clone(), |index| format!("port{index}_{shared}")),
            element: self.element.map(|index| (index, shared)),
            width: self.path.last().and_then(|field| field.width).unwrap_or(width),
            format,
            meaning,
            direction: self.direction,
            word: self.signals.last().map_or(0, |signal| signal.words().end),
            guard: self.guard,
            lanes: None,
        });
    }
}

/// A vector with one bit per rail, rail A in bit 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rails(pub u8);

impl Rails {
    /// How many bits are set. The table is quicker on hosts that have no instruction for it.
    #[inline(always)]
    pub fn count(self) -> u8 {
        static COUNTS: [u8; 256] = {
            let (mut counts, mut bits) = ([0; 256], 0);
            while bits < counts.len() {
                (counts[bits], bits) = (bits.count_ones() as u8, bits + 1);
            }
            counts
        };
        COUNTS[usize::from(self.0)]
    }

    /// The rails whose bits are set, lowest first.
    #[inline(always)]
    pub fn each(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let rail = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
            self.0 &= self.0.wrapping_sub(1);
            rail
        })
    }
}

/// A byte offset or length within the broadcast buffer: 48 bits.
pub type Address = u64;

macro_rules! leaves {
    ($($type:ty: $width:literal, $format:ident, |$value:ident| $word:expr;)*) => {$(
        impl Signals for $type {
            fn declare(&self, list: &mut Declarations) {
                list.leaf($width, Format::$format);
            }

            #[inline(always)]
            fn sample(&self, words: &mut Vec<u64>) {
                let $value = *self;
                words.push($word);
            }
        }
    )*};
}

leaves! {
    bool: 1, Binary, |bit| bit.into();
    u8: 8, Hex, |byte| byte.into();
    u16: 16, Decimal, |count| count.into();
    u32: 32, Decimal, |count| count.into();
    Rails: 8, Binary, |rails| rails.0.into();
    crate::Rail: 3, Decimal, |rail| rail.0.into();
    NodeId: 16, Decimal, |node| node.0.into();
    Option<NodeId>: 17, Node, |node| node.map_or(0, |node| u64::from(node.0) + 1);
}

/// At its full width a `u64` is data. Narrower, it is a count or an address.
impl Signals for u64 {
    fn declare(&self, list: &mut Declarations) {
        let narrowed = list.path.last().is_some_and(|field| field.width.is_some());
        list.leaf(64, if narrowed { Format::Decimal } else { Format::Hex });
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        words.push(*self);
    }
}

/// A vector of 64 × `N` bits, lowest first.
impl<const N: usize> Signals for [u64; N] {
    fn declare(&self, list: &mut Declarations) {
        list.leaf(64 * N as u32, Format::Hex);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        words.extend(self);
    }
}

impl Signals for () {
    fn declare(&self, _: &mut Declarations) {}
    fn sample(&self, _: &mut Vec<u64>) {}
}

impl<A: Signals, B: Signals> Signals for (A, B) {
    fn declare(&self, list: &mut Declarations) {
        self.0.declare(list);
        self.1.declare(list);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        self.0.sample(words);
        self.1.sample(words);
    }
}

impl<T: Signals + ?Sized> Signals for &T {
    fn declare(&self, list: &mut Declarations) {
        T::declare(self, list);
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        T::sample(self, words);
    }
}

/// An array of ports: element 2's signals are named `port2_…`.
impl<T: Signals> Signals for [T] {
    fn declare(&self, list: &mut Declarations) {
        for (index, port) in self.iter().enumerate() {
            list.element = Some(index);
            port.declare(list);
        }
        list.element = None;
    }

    #[inline(always)]
    fn sample(&self, words: &mut Vec<u64>) {
        self.iter().for_each(|port| port.sample(words));
    }
}
