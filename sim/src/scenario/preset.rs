//! Whole machines by name. A preset lies beneath every key that is set, whatever comes first.

use super::setting::{Given, Keys, Setting, Visitor};
use super::{Key, Scenario, text_of};
use crate::Result;
use crate::error::{normal_name, suggest};
use serde_json::Value;
use std::collections::BTreeSet;

/// Each name with its settings. docs/scenarios.md says what the figures rest on.
const PRESETS: [(&str, &str); 3] = [
    ("patent", ""),
    (
        "100g",
        "rails=4 link.rate=100Gb/s link.width=512 link.max_frame=4124 \
         memory.bandwidth=200GB/s adapter.completions=command",
    ),
    (
        "400g",
        "rails=8 link.rate=400Gb/s link.width=1024 link.max_frame=4124 \
         memory.bandwidth=1000GB/s adapter.completions=command",
    ),
];

/// A machine by name. Choose one with [`Scenario::set`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preset(usize);

impl Preset {
    /// Such as `400g`.
    pub fn name(self) -> &'static str {
        PRESETS[self.0].0
    }

    fn keys(self) -> Result<Vec<Key>> {
        Ok(Scenario::with(PRESETS[self.0].1)?.keys())
    }
}

impl Setting for Preset {
    fn parse(text: &str) -> Result<Self, String> {
        let (wanted, names) = (normal_name(text), PRESETS.map(|preset| preset.0));
        let found = names.iter().position(|name| *name == wanted);
        found.map(Self).ok_or_else(|| {
            format!("there is no such preset{}", suggest(&wanted, names.into_iter()))
        })
    }

    fn value(&self) -> Value {
        self.name().into()
    }
}

/// The names of the keys that have been set. They do not tell two scenarios apart.
#[derive(Clone, Debug, Default)]
pub struct SetKeys(pub(super) BTreeSet<String>);

impl PartialEq for SetKeys {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Keys for SetKeys {
    fn visit(&mut self, _: String, _: &'static str, _: &mut Visitor) {}
}

impl Scenario {
    /// Gives its preset's values to the keys that were neither set nor changed from the `old` one's.
    pub(super) fn follow_preset(&mut self, old: Preset) -> Result<()> {
        for ((own, old), new) in self.keys().into_iter().zip(old.keys()?).zip(self.preset.keys()?) {
            if own == old && own != new && !self.set_keys.0.contains(&own.name) {
                self.put(&own.name, &Given::Text(text_of(&new.value)))?;
            }
        }
        Ok(())
    }

    /// A warning if none of its preset's values is in force, as with a file that lists every key.
    pub(crate) fn idle_preset(&self) -> Option<String> {
        let (own, defaults) = (self.keys(), Self::default().keys());
        let mut keys = self.preset.keys().ok()?;
        keys.retain(|key| !defaults.contains(key));
        (!keys.is_empty() && !keys.iter().any(|key| own.contains(key))).then(|| {
            let names: Vec<_> = keys.iter().map(|key| key.name.as_str()).collect();
            format!(
                "preset {} has no effect: the file or the flags set all its keys ({})",
                self.preset.name(),
                names.join(", ")
            )
        })
    }
}
