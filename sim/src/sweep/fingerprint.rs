//! The `point` cell, `s1a2b3c4d-17`: a fingerprint of the sweep, and the point's number.

use super::{Vary, inputs};
use crate::input::is_pipe;
use crate::scenario::{Key, checksum, nested, text_of};
use crate::{Error, Result, Scenario};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

/// The keys of 0.1.0 in its order. Its fingerprint covers them all, so this list never changes.
const KEYS_0_1: &str = "nodes rails root bytes algorithm blocks copies seed payload schedule \
    link.rate link.latency link.max_frame memory.bandwidth memory.latency cpu.action_time io.load \
    adapter.buffer switch.buffer switch.latency switch.queues switch.arbiter switch.iterations \
    switch.slot faults.bit_error_rate faults.flip faults.fail faults.slow faults.late faults.retry \
    faults.timeout faults.max_retries";

/// The units whose small letters 0.1.0 took for bytes.
const UNITS: [&str; 10] = ["B", "kB", "KB", "MB", "GB", "TB", "KiB", "MiB", "GiB", "TiB"];

/// Tells one sweep's rows from any other's.
#[derive(Clone, Debug)]
pub(super) struct Fingerprints {
    own: u32,
    /// What 0.1.0 may have called the same sweep.
    old: Vec<u32>,
}

impl Fingerprints {
    pub fn new(base: &Scenario, varies: &[Vary]) -> Result<Self> {
        Self::of_keys(base, &base.keys(), &Scenario::default().keys(), varies)
    }

    /// The fingerprint leaves out the version and the keys at their defaults, so that it outlasts
    /// a new key. A file counts by its contents.
    fn of_keys(base: &Scenario, keys: &[Key], defaults: &[Key], varies: &[Vary]) -> Result<Self> {
        let changed = || keys.iter().filter(|key| !defaults.contains(key));
        let setting = |key: &str, value: &Value| {
            let path = value["path"].as_str().map(Path::new);
            let contents = path.map(|path| contents(base, key, path)).transpose()?.flatten();
            Ok(format!("{key}={}\n", contents.unwrap_or_else(|| text_of(value))))
        };
        let fixed = changed().filter(|key| varies.iter().all(|vary| vary.key != key.name));
        let fixed: BTreeSet<_> =
            fixed.map(|key| setting(&key.name, &key.value)).collect::<Result<_>>()?;
        let mut text: String = fixed.into_iter().collect();
        for vary in varies {
            for value in vary.parsed()? {
                text += &format!("vary {}", setting(&vary.key, &value)?);
            }
        }
        let is_old = changed().all(|key| KEYS_0_1.split(' ').any(|name| name == key.name));
        let old = if is_old { of_0_1(base, keys, varies)? } else { Vec::new() };
        Ok(Self { own: crc(&text), old })
    }

    /// The `point` cell of `point`.
    pub fn name(&self, point: usize) -> String {
        format!("s{:08x}-{point}", self.own)
    }

    pub fn contains(&self, fingerprint: u32) -> bool {
        fingerprint == self.own || self.is_of_0_1(fingerprint)
    }

    pub fn is_of_0_1(&self, fingerprint: u32) -> bool {
        self.old.contains(&fingerprint)
    }
}

/// The fingerprint and the number in any sweep's `point` cell.
pub(super) fn parse(cell: &str) -> Option<(u32, usize)> {
    let (hex, number) = cell.trim().strip_prefix(['s', 'S'])?.split_once('-')?;
    u32::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 8).zip(number.parse().ok())
}

/// Whether a `point` cell stands anywhere in `text`.
pub(super) fn occurs_in(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| parse(word).is_some())
}

fn crc(text: &str) -> u32 {
    crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(text.as_bytes())
}

/// The checksum of the file that `key` names, if there is such a file.
fn contents(base: &Scenario, key: &str, path: &Path) -> Result<Option<String>> {
    if key == "schedule" && is_pipe(path) {
        return Ok(Some(checksum(base.schedule_text(path)?.as_bytes())));
    }
    file_checksum(path)
}

fn file_checksum(path: &Path) -> Result<Option<String>> {
    let bytes = path.is_file().then(|| std::fs::read(path)).transpose();
    Ok(bytes.map_err(Error::io(path.display()))?.map(|bytes| checksum(&bytes)))
}

/// 0.1.0 covered the varied values as typed. `1kb` now has to be typed `1kB`, so there is a
/// fingerprint for each choice of units that may have been in small letters.
fn of_0_1(base: &Scenario, keys: &[Key], varies: &[Vary]) -> Result<Vec<u32>> {
    let old_keys = KEYS_0_1.split(' ').filter_map(|name| keys.iter().find(|key| key.name == name));
    let scenario = nested(old_keys);
    let files: String = inputs(base, varies)
        .iter()
        .filter_map(|path| file_checksum(path).transpose())
        .collect::<Result<_>>()?;
    let has =
        |value: &str, unit: &str| value.trim_start_matches(|c: char| !c.is_alphabetic()) == unit;
    let mut spellings = vec![varies.to_vec()];
    for unit in UNITS {
        if varies.iter().flat_map(|vary| &vary.values).any(|value| has(value, unit)) {
            let mut small = spellings.clone();
            let values = small.iter_mut().flatten().flat_map(|vary| &mut vary.values);
            values.filter(|value| has(value, unit)).for_each(|value| value.make_ascii_lowercase());
            spellings.extend(small);
        }
    }
    let fingerprint = |varies: &Vec<Vary>| {
        let show =
            |Vary { key, values }: &Vary| format!("Vary {{ key: {key:?}, values: {values:?} }}");
        let varies: Vec<_> = varies.iter().map(show).collect();
        crc(&format!("0.1.0 {scenario} [{}]{files}", varies.join(", ")))
    };
    Ok(spellings.iter().map(fingerprint).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_key_changes_no_fingerprint_until_it_is_set() {
        let (base, varies) = (Scenario::with("seed=7").unwrap(), ["nodes=2,3".parse().unwrap()]);
        let with_new_key = |mut keys: Vec<Key>, value: bool| {
            keys.insert(3, Key { name: "link.new".to_owned(), meaning: "", value: value.into() });
            keys
        };
        let defaults = with_new_key(Scenario::default().keys(), false);
        let [unset, set] = [false, true].map(|value| {
            Fingerprints::of_keys(&base, &with_new_key(base.keys(), value), &defaults, &varies)
                .unwrap()
        });
        let now = Fingerprints::new(&base, &varies).unwrap();
        assert_eq!(now.own, crc("seed=7\nvary nodes=2\nvary nodes=3\n"));
        assert_eq!((unset.own, &unset.old), (now.own, &now.old));
        assert!(!set.contains(now.own) && !set.contains(now.old[0]));
    }
}
