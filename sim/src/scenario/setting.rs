//! How each kind of value is read from text and written back.

use super::{At, Rate, Size, Time};
use crate::error::{normal_name, suggest};
use crate::input::{self, Pipes, is_stdin};
use crate::traffic::Pattern;
use railcast_hw::{Completions, Policy, Queues, Routing};
use serde_json::Value;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// A value as a file or a command line has it.
#[derive(Debug, serde::Deserialize)]
#[serde(untagged)]
pub(super) enum Given {
    Flag(bool),
    Count(u64),
    Number(f64),
    Text(String),
    List(Vec<Given>),
    File(GivenFile),
    Nothing(()),
    Other(serde::de::IgnoredAny),
}

#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GivenFile {
    path: PathBuf,
    checksum: Option<String>,
}

impl Display for Given {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(","))
            }
            _ => f.write_str("a table or a date"),
        }
    }
}

/// The value of one key.
pub(super) trait Setting {
    fn parse(text: &str) -> Result<Self, String>
    where
        Self: Sized;

    /// None unless `given` has this setting's own type.
    fn typed(_given: &Given) -> Option<Result<Self, String>>
    where
        Self: Sized,
    {
        None
    }

    fn value(&self) -> Value;
}

/// A setting whose type is out of sight.
pub(super) trait Slot {
    fn set(&mut self, given: &Given) -> Result<(), String>;
    fn get(&self) -> Value;
}

impl<T: Setting> Slot for T {
    fn set(&mut self, given: &Given) -> Result<(), String> {
        if !matches!(given, Given::Nothing(())) {
            *self = T::typed(given).unwrap_or_else(|| T::parse(given.to_string().trim()))?;
        }
        Ok(())
    }

    fn get(&self) -> Value {
        self.value()
    }
}

/// Takes each key's name, meaning and value.
pub(super) type Visitor<'a> = dyn FnMut(String, &'static str, &mut dyn Slot) + 'a;

/// A key, or a table of them.
pub(super) trait Keys {
    fn visit(&mut self, name: String, meaning: &'static str, visitor: &mut Visitor);
}

impl<T: Setting> Keys for T {
    fn visit(&mut self, name: String, meaning: &'static str, visitor: &mut Visitor) {
        visitor(name, meaning, self);
    }
}

impl Keys for Pipes {
    fn visit(&mut self, _: String, _: &'static str, _: &mut Visitor) {}
}

/// Declares tables of keys. A field's doc comment is the meaning that `railcast config` prints.
macro_rules! tables {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[doc = $doc:literal])* $field:ident: $type:ty = $default:expr,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl setting::Keys for $name {
            fn visit(&mut self, name: String, _: &'static str, visitor: &mut setting::Visitor) {
                let prefix = if name.is_empty() { name } else { name + "." };
                $(setting::Keys::visit(&mut self.$field, format!("{prefix}{}", stringify!($field)), concat!($($doc, "\n"),*), visitor);)*
            }
        }
    )*};
}
pub(super) use tables;

macro_rules! settings {
    ($($type:ty: |$text:ident| $parse:expr, |$own:ident| $value:expr $(, $given:pat => $typed:expr)*;)*) => {$(
        impl Setting for $type {
            fn parse($text: &str) -> Result<Self, String> {
                $parse
            }

            fn typed(given: &Given) -> Option<Result<Self, String>> {
                match given {
                    $($given => Some($typed),)*
                    _ => None,
                }
            }

            fn value(&self) -> Value {
                let $own = self;
                $value.into()
            }
        }
    )*};
}

/// One of `choices`, by its serialised name.
fn choice<T: serde::Serialize + Copy>(text: &str, choices: &[T]) -> Result<T, String> {
    let names: Vec<_> =
        choices.iter().map(|choice| super::text_of(&serde_json::json!(choice))).collect();
    let wanted = normal_name(text);
    let found = names.iter().position(|name| *name == wanted).map(|index| choices[index]);
    found.ok_or_else(|| {
        format!("there is no such choice{}", suggest(&wanted, names.iter().map(String::as_str)))
    })
}

/// The only key that is a name is `algorithm`.
fn algorithm(text: &str) -> Result<String, String> {
    let name = normal_name(text);
    if name != "auto" {
        crate::algorithms::find(&name).map_err(|error| error.to_string())?;
    }
    Ok(name)
}

settings! {
    u64: |text| text.replace('_', "").trim_end_matches(".0").parse().map_err(|_| "it must be a whole number of 0 or more, below 2^64".to_owned()), |count| *count, &Given::Count(count) => Ok(count),
        &Given::Number(9e15..) => Err("a number so large must be written in whole digits".to_owned());
    f64: |text| text.parse().map_err(|_| "it must be a number like 0.5 or 1e-8".to_owned()), |number| *number, &Given::Number(number) => Ok(number);
    bool: |text| text.to_lowercase().parse().map_err(|_| "it must be true or false".to_owned()), |flag| *flag, &Given::Flag(flag) => Ok(flag);
    String: |text| algorithm(text), |name| name.as_str();
    Size: |text| text.parse(), |size| size.0, &Given::Count(bytes) => Ok(Size(bytes));
    Rate<false>: |text| text.parse(), |rate| rate.to_string();
    Rate<true>: |text| text.parse(), |rate| rate.to_string();
    Time: |text| text.parse(), |time| time.to_string();
    Queues: |text| choice(text, &[Queues::Fifo, Queues::Voq]), |queues| serde_json::json!(queues);
    Routing: |text| choice(text, &[Routing::Destination, Routing::Hash]), |routing| serde_json::json!(routing);
    Pattern: |text| choice(text, &Pattern::ALL), |pattern| serde_json::json!(pattern);
    Completions: |text| choice(text, &[Completions::Frame, Completions::Command]), |kind| serde_json::json!(kind);
    Policy: |text| choice(text, &[Policy::RoundRobin, Policy::Fixed, Policy::Random, Policy::Islip]), |policy| serde_json::json!(policy);
    File: |text| Ok(File { path: Some(text.into()).filter(|_| !text.is_empty()), checksum: None }), |file| file.json(),
        Given::File(GivenFile { path, checksum }) => Ok(File { path: Some(path.clone()), checksum: checksum.clone() }),
        Given::Other(_) => Err("it must have a `path`, and may have a `checksum`".to_owned());
}

/// `None` is written `auto`: the value then follows from the other keys.
impl<T: Setting> Setting for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("auto") { Ok(None) } else { T::parse(text).map(Some) }
    }

    fn typed(given: &Given) -> Option<Result<Self, String>> {
        T::typed(given).map(|value| value.map(Some))
    }

    fn value(&self) -> Value {
        self.as_ref().map_or("auto".into(), T::value)
    }
}

/// A list has commas between its items, and may have brackets and quotes.
impl<T: FromStr<Err: Display> + Display> Setting for Vec<At<T>> {
    fn parse(text: &str) -> Result<Self, String> {
        let items = text
            .trim_matches(['[', ']'])
            .split(',')
            .map(|item| item.trim().trim_matches(['"', '\'']));
        items.filter(|item| !item.is_empty()).map(str::parse).collect()
    }

    fn typed(given: &Given) -> Option<Result<Self, String>> {
        let Given::List(items) = given else { return None };
        let lists = items.iter().map(|item| Self::parse(&item.to_string()));
        Some(
            lists.collect::<Result<Vec<_>, _>>().map(|lists| lists.into_iter().flatten().collect()),
        )
    }

    fn value(&self) -> Value {
        self.iter().map(At::to_string).collect()
    }
}

/// A file that a scenario reads, if any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    /// Where it is. For a schedule, `-` is the standard input.
    pub path: Option<PathBuf>,
    /// The checksum that a result recorded for it. A file that no longer has it is refused.
    pub checksum: Option<String>,
}

impl From<PathBuf> for File {
    fn from(path: PathBuf) -> Self {
        Self { path: Some(path), checksum: None }
    }
}

impl File {
    fn json(&self) -> Value {
        let entry = |path: &PathBuf| serde_json::json!({ "path": path.to_string_lossy(), "checksum": self.checksum });
        self.path.as_ref().map_or(Value::Null, entry)
    }

    /// Records the checksum of `contents` and makes the path absolute, for the result.
    pub(crate) fn seal(&mut self, contents: &[u8]) -> crate::Result<()> {
        let Some(path) = &mut self.path else { return Ok(()) };
        let checksum = checksum(contents);
        let recorded = self.checksum.get_or_insert(checksum.clone());
        crate::error::ensure!(
            *recorded == checksum,
            "{} has changed: its checksum is {checksum}, and the result recorded {recorded}",
            input::name(path)
        );
        *path = absolute(path)?;
        Ok(())
    }
}

/// `path` as it can be used from any folder.
pub(super) fn absolute(path: &Path) -> crate::Result<PathBuf> {
    if is_stdin(path) {
        return Ok(path.to_owned());
    }
    std::path::absolute(path).map_err(crate::Error::io(path.display()))
}

/// Tells files apart by their contents.
pub(crate) static CRC64: crc::Crc<u64, crc::Table<16>> =
    crc::Crc::<u64, crc::Table<16>>::new(&crc::CRC_64_XZ);

/// A file's checksum as a result records it.
pub(crate) fn checksum(contents: &[u8]) -> String {
    format!("crc64:{:016x}", CRC64.checksum(contents))
}
