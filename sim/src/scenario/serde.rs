//! A scenario in serde's terms: nested tables of keys, whose names may have any letter case.

use super::setting::Given;
use super::{Key, Scenario};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use std::collections::HashSet;
use std::fmt;

/// An object with a table for each prefix of `keys`, in their order.
pub(crate) fn nested<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Value {
    let mut object = Value::Null;
    for Key { name, value, .. } in keys {
        *name.split('.').fold(&mut object, |table, part| &mut table[part]) = value.clone();
    }
    object
}

impl Serialize for Scenario {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        nested(&self.keys()).serialize(serializer)
    }
}

/// Keys that are left out keep their defaults.
impl<'de> Deserialize<'de> for Scenario {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut loader = Loader::default();
        deserializer.deserialize_map(&mut loader)?;
        Ok(loader.scenario)
    }
}

#[derive(Default)]
struct Loader {
    scenario: Scenario,
    /// The names from the top down to the value that comes next.
    path: Vec<String>,
    /// That value has turned out to be a table.
    is_table: bool,
    seen: HashSet<String>,
}

impl<'de> Visitor<'de> for &mut Loader {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table of keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<(), A::Error> {
        let mut result = Ok(());
        while let (Ok(()), Some(name)) = (&result, table.next_key()?) {
            self.path.push(name);
            result = table.next_value_seed(&mut *self);
            self.path.pop();
        }
        self.is_table = true;
        result
    }
}

impl<'de> DeserializeSeed<'de> for &mut Loader {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.scenario.key(&self.path.join(".")) {
            Ok(Key { name, .. }) if !self.seen.insert(name.clone()) => {
                Err(Error::custom(format!("`{name}` is set twice")))
            }
            Ok(key) => self
                .scenario
                .give(&key.name, &Given::deserialize(deserializer)?)
                .map_err(Error::custom),
            Err(unknown) => {
                self.is_table = false;
                let result = deserializer.deserialize_map(&mut *self);
                result.map_err(|error| if self.is_table { error } else { Error::custom(unknown) })
            }
        }
    }
}
