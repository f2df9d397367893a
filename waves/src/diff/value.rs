//! Values as bytes that are equal just if the values are.
//!
//! A vector has a character for each bit, without leading zeros. The other kinds are their text.

use std::fmt;

/// The widest vector. IEEE 1364 lets a tool stop at 2^16 bits.
pub(super) const MOST_BITS: usize = 1 << 24;

/// What a variable holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bits(usize),
    /// A vector that holds text, eight bits to a character.
    Ascii(usize),
    Text,
    Real,
    /// Its value in a cycle is how often it was triggered.
    Event,
}

/// A value as a file gives it.
#[derive(Clone, Copy)]
pub(super) enum Raw<'a> {
    Bits(&'a [u8]),
    Text(&'a [u8]),
    Real(f64),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bits(width) | Self::Ascii(width) => write!(f, "a {width}-bit vector"),
            Self::Text => write!(f, "a string"),
            Self::Real => write!(f, "a real"),
            Self::Event => write!(f, "an event"),
        }
    }
}

impl Kind {
    /// The value before the first change.
    pub fn initial(self) -> Vec<u8> {
        match self {
            Self::Bits(width) => vec![b'x'; width],
            Self::Ascii(_) | Self::Text => Vec::new(),
            Self::Real => b"NaN".to_vec(),
            Self::Event => b"0".to_vec(),
        }
    }

    /// Appends `raw` to `bytes`. None if a variable of this kind cannot hold it.
    pub fn encode(self, raw: Raw, bytes: &mut Vec<u8>) -> Option<()> {
        match (self, raw) {
            (Self::Bits(width), Raw::Bits(bits)) => return push_bits(bits, width, bytes),
            (Self::Ascii(width), Raw::Bits(bits)) => {
                let mut all = Vec::new();
                push_bits(bits, width, &mut all)?;
                let text: Option<Vec<_>> = all.rchunks(8).rev().map(number).collect();
                bytes.extend(text.as_deref().map_or(&all[..], <[u8]>::trim_ascii));
            }
            (Self::Bits(_) | Self::Ascii(_), _) => return None,
            (Self::Event, _) => {}
            (_, Raw::Bits(text) | Raw::Text(text)) => bytes.extend(text),
            (_, Raw::Real(real)) => {
                // VCD holds the 16 digits of `%.16g`, and FST all. Adding zero makes -0 into 0.
                let rounded = format!("{:.15e}", real + 0.0).parse().unwrap_or(real);
                bytes.extend(format!("{rounded:?}").bytes());
            }
        }
        Some(())
    }

    /// A value for people. A vector is in hex, but a digit that is partly unknown is its bits in
    /// brackets. `other` is the kind that it is compared with.
    pub fn show(self, value: &[u8], other: Self) -> String {
        let Self::Bits(mut width) = self else {
            let text = String::from_utf8_lossy(value);
            let is_bare = !text.is_empty() && value.iter().all(u8::is_ascii_graphic);
            return if is_bare {
                text.into_owned()
            } else {
                format!("\"{}\"", value.escape_ascii())
            };
        };
        // An unknown top digit must show whether it covers all of the other's.
        if let (Self::Bits(other), false) = (other, is_binary(value)) {
            width = width.max(other);
        }
        let bits = [&vec![b'0'; width - value.len()], value].concat();
        let digit = |bits: &[u8]| match number(bits) {
            Some(digit) => format!("{digit:x}"),
            None if bits.iter().all(|&bit| bit == bits[0]) => char::from(bits[0]).into(),
            None => format!("[{}]", bits.escape_ascii()),
        };
        bits.rchunks(4).rev().map(digit).collect()
    }
}

fn is_binary(bits: &[u8]) -> bool {
    // Without an early exit, this is compiled to vector instructions.
    bits.iter().fold(0, |others, bit| others | (bit | 1) ^ b'1') == 0
}

/// The value of up to eight bits, if all are known.
fn number(bits: &[u8]) -> Option<u8> {
    is_binary(bits).then(|| bits.iter().fold(0, |sum, bit| 2 * sum + (bit & 1)))
}

fn push_bits(written: &[u8], width: usize, bytes: &mut Vec<u8>) -> Option<()> {
    let bits = &written[written.iter().take_while(|&&bit| bit == b'0').count()..];
    let missing = width.checked_sub(bits.len())?;
    if is_binary(bits) {
        bytes.extend_from_slice(bits);
        return Some(());
    }
    // A short value that starts with an unknown bit is extended with that bit.
    let start = bytes.len();
    if !is_binary(&written[..1]) {
        bytes.resize(start + missing, written[0]);
    }
    bytes.extend_from_slice(bits);
    bytes[start..].make_ascii_lowercase();
    // Verilog's four states, and the rest of VHDL's nine.
    bytes[start..].iter().all(|bit| b"01xzuwlh-".contains(bit)).then_some(())
}

/// Whether two vectors differ in a byte whose bit in `lanes` is not 0. Bytes beyond the
/// `lane_count` lanes always count.
pub(super) fn differ_in_lanes(a: &[u8], b: &[u8], lanes: &[u8], lane_count: usize) -> bool {
    let bit =
        |bits: &[u8], index: usize| bits.len().checked_sub(index + 1).map_or(b'0', |at| bits[at]);
    (0..a.len().max(b.len())).any(|index| {
        (index / 8 >= lane_count || bit(lanes, index / 8) != b'0') && bit(a, index) != bit(b, index)
    })
}
