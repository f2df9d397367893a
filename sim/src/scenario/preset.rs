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

/// Which keys have been set. That does not tell two scenarios apart.
#[derive(Clone, Debug, Default)]
pub struct SetKeys {
    pub(super) names: BTreeSet<String>,
    /// The preset was changed when all keys in which the two differ had been set.
    is_overruled: bool,
}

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
        self.set_keys.is_overruled = true;
        for ((own, old), new) in self.keys().into_iter().zip(old.keys()?).zip(self.preset.keys()?) {
            let follows = own == old && !self.set_keys.names.contains(&own.name);
            self.set_keys.is_overruled &= old == new || !follows && own != new;
            if follows && old != new {
                self.put(&own.name, &Given::Text(text_of(&new.value)))?;
            }
        }
        Ok(())
    }

    /// A warning if its preset has come too late to change anything, as after a file that lists
    /// every key. Within such a file it comes first, and then another preset's values follow.
    pub(crate) fn idle_preset(&self) -> Option<String> {
        let own = self.keys();
        let is_really = |other: Preset| {
            let (ours, theirs) = (self.preset.keys().ok()?, other.keys().ok()?);
            let mut differing = theirs.iter().filter(|key| !ours.contains(key));
            (![other, Preset::default()].contains(&self.preset)
                && differing.all(|key| own.contains(key)))
            .then_some(())
        };
        let is_idle = self.set_keys.is_overruled
            || (0..PRESETS.len()).map(Preset).any(|other| is_really(other).is_some());
        is_idle.then(|| {
            format!(
                "preset {} has no effect: the file or the flags set all keys that it would change",
                self.preset.name()
            )
        })
    }
}
