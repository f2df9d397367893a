//! Sizes, rates and times as users write them.

use std::fmt;
use std::str::FromStr;

/// A number of bytes. `MB` is 10⁶, `MiB` is 2²⁰, and a bare number is bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

/// Bits per second. `Gb/s` is bits and `GB/s` is bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rate<const SHOWN_IN_BYTES: bool = false>(pub u64);

/// Picoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

const DECIMAL: [(&str, u64); 5] =
    [("T", 1_000_000_000_000), ("G", 1_000_000_000), ("M", 1_000_000), ("k", 1_000), ("", 1)];
const BINARY: [(&str, u64); 4] =
    [("Ti", 1 << 40), ("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)];
const TIMES: [(&str, u64); 5] =
    [("s", 1_000_000_000_000), ("ms", 1_000_000_000), ("us", 1_000_000), ("ns", 1_000), ("ps", 1)];

/// The number at the start of `text`, and the unit after it.
fn split(text: &str) -> Result<(f64, &str), String> {
    let number = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    match number.replace('_', "").parse() {
        Ok(value @ 0.0..) => Ok((value, text[number.len()..].trim())),
        _ => {
            Err("it must start with a number of 0 or more, with a point for decimals and no commas"
                .to_owned())
        }
    }
}

fn whole(value: f64) -> Result<u64, String> {
    if value < u64::MAX as f64 {
        Ok(value.round() as u64)
    } else {
        Err("it is too large".to_owned())
    }
}

/// Writes `value` exactly, in the largest unit that divides it.
fn exact<'a>(
    f: &mut fmt::Formatter,
    value: u64,
    units: impl IntoIterator<Item = &'a (&'a str, u64)>,
    suffix: &str,
) -> fmt::Result {
    let fits = units
        .into_iter()
        .filter(|(_, scale)| value.is_multiple_of(*scale) && (value > 0 || *scale == 1));
    let (unit, scale) = fits.max_by_key(|(_, scale)| scale).unwrap_or(&("", 1));
    write!(f, "{}{unit}{suffix}", value / scale)
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split(text)?;
        if unit.ends_with('b') {
            return Err(format!(
                "`{unit}` is ambiguous: a small `b` means bits; a size is in bytes, like 1kB, 64KiB or 1MB"
            ));
        }
        if ["k", "m", "g", "t"].contains(&unit.to_lowercase().as_str()) {
            return Err(format!(
                "`{unit}` is ambiguous; write {0}B for powers of 1,000 or {0}iB for powers of 1,024",
                unit.to_uppercase()
            ));
        }
        if matches!(unit, "" | "B") && value.fract() != 0.0 {
            return Err("a size is a whole number of bytes".to_owned());
        }
        parse_size::parse_size(text).map(Self).map_err(|error| match error {
            parse_size::Error::PosOverflow => "it is too large".to_owned(),
            _ => "write a size like 1500, 64KiB or 1MB".to_owned(),
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        exact(f, self.0, DECIMAL.iter().chain(&BINARY), "B")
    }
}

impl<const SHOWN_IN_BYTES: bool> FromStr for Rate<SHOWN_IN_BYTES> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split(text)?;
        let kinds = [("bit/s", 1), ("bps", 1), ("b/s", 1), ("B/s", 8)];
        let scale = kinds.iter().find_map(|&(kind, bits)| {
            // In `gb/s` the writer did not mind the case, so the `b` says nothing. `kb/s` is right.
            let is_careless =
                |prefix: &str| prefix != "k" && prefix.starts_with(char::is_lowercase);
            let prefix =
                unit.strip_suffix(kind).filter(|prefix| kind != "b/s" || !is_careless(prefix))?;
            DECIMAL
                .iter()
                .chain(&BINARY)
                .find(|(name, _)| name.eq_ignore_ascii_case(prefix))
                .map(|(_, scale)| scale * bits)
        });
        let scale = scale.ok_or(
            "a rate needs its unit, in the right letter case: 10Gb/s is bits, 10GB/s is bytes",
        )?;
        whole(value * scale as f64).map(Self)
    }
}

impl<const SHOWN_IN_BYTES: bool> fmt::Display for Rate<SHOWN_IN_BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if SHOWN_IN_BYTES && self.0.is_multiple_of(8) {
            exact(f, self.0 / 8, DECIMAL.iter().chain(&BINARY), "B/s")
        } else {
            exact(f, self.0, &DECIMAL, "b/s")
        }
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, unit) = split(text)?;
        let unit = unit.replace(['µ', 'μ'], "u");
        let scale = TIMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&unit));
        whole(value * scale.ok_or("a time needs its unit: ps, ns, us, ms or s")?.1 as f64).map(Self)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == 0 { f.write_str("0s") } else { exact(f, self.0, &TIMES, "") }
    }
}
