//! What to simulate: every key, with its default and its meaning.

mod fabric;
mod faults;
mod file;
mod machine;
mod preset;
mod serde;
mod setting;

pub(crate) use self::serde::nested;
pub use crate::schedule::MAX_BLOCKS;
pub use crate::units::{Rate, Size, Time};
pub(crate) use fabric::switches;
pub use faults::{At, ChosenBit, Moment, Place};
pub use machine::Machine;
pub use preset::Preset;
pub use setting::File;
pub(crate) use setting::{CRC64, checksum};

use crate::error::suggest;
use crate::input::Pipes;
use crate::traffic::Pattern;
use crate::{Error, Result};
use preset::SetKeys;
use railcast_hw::{Completions, Policy, Queues, Routing};
use serde_json::Value;
use setting::{Given, Keys, tables};

const NS: u64 = 1000;

tables! {
    /// A broadcast and the cluster that it runs on. Start from the default, and set fields or keys.
    pub struct Scenario {
        /// The machine beneath the other keys: `patent`, `100g` or `400g`.
        preset: Preset = Preset::default(),
        /// Nodes in the cluster, from 2 to 16,384.
        nodes: u64 = 4,
        /// Adapters in each node, and so rails, from 1 to 8.
        rails: u64 = 3,
        /// The node that has the message.
        root: u64 = 0,
        /// The message's size. With `auto` it is the payload's size, or else 64KiB.
        bytes: Option<Size> = None,
        /// How to broadcast. `auto` picks the fastest by a cost model of this hardware.
        algorithm: String = "auto".to_owned(),
        /// Blocks to cut the message into, rounded up to a count that the algorithm can take.
        blocks: Option<u64> = None,
        /// Interleaved copies of `rotation` or `cube`, each on its own share of the blocks.
        /// With `auto` it is 1 if `blocks` is given, and else chosen with the block count.
        copies: Option<u64> = None,
        /// Seeds the message's bytes, the random arbiters, hash routing, other traffic and bit errors.
        seed: u64 = 0,
        /// A file to broadcast in place of seeded random bytes.
        payload: File = File::default(),
        /// A CSV schedule to run in place of an algorithm.
        schedule: File = File::default(),
        /// The links.
        link: LinkKeys = LinkKeys::default(),
        /// Each node's memory.
        memory: MemoryKeys = MemoryKeys::default(),
        /// Each node's CPU.
        cpu: CpuKeys = CpuKeys::default(),
        /// Each node's IO adapter.
        io: IoKeys = IoKeys::default(),
        /// The network adapters.
        adapter: AdapterKeys = AdapterKeys::default(),
        /// The crossbars.
        switch: SwitchKeys = SwitchKeys::default(),
        /// How they are arranged.
        fabric: FabricKeys = FabricKeys::default(),
        /// Other traffic.
        background: BackgroundKeys = BackgroundKeys::default(),
        /// What goes wrong, and the recovery.
        faults: FaultKeys = FaultKeys::default(),
        /// No key: the schedules that came from pipes, which all clones of this scenario share.
        pipes: Pipes = Pipes::default(),
        /// No key: which keys have been set, and so stay as they are under another preset.
        set_keys: SetKeys = SetKeys::default(),
    }

    /// The `[link]` table.
    pub struct LinkKeys {
        /// The line rate. The clock is this over the width.
        rate: Rate = Rate(10_000_000_000),
        /// Bits that the data path moves in a cycle: 64, 512 or 1024.
        width: u64 = 64,
        /// One way along any link: the cable and both PHYs.
        latency: Time = Time(200 * NS),
        /// The largest frame with its FCS, from 64 to 9216 bytes.
        max_frame: Size = Size(1518),
    }

    /// The `[memory]` table.
    pub struct MemoryKeys {
        /// Shared by reads and writes, in words of 64 bytes, or of four beats on a wide path.
        bandwidth: Rate<true> = Rate(80_000_000_000),
        /// From an access to its answer, for reads and writes alike.
        latency: Time = Time(500 * NS),
    }

    /// The `[cpu]` table.
    pub struct CpuKeys {
        /// The time to post one command or to handle one completion.
        action_time: Time = Time(100 * NS),
    }

    /// The `[io]` table.
    pub struct IoKeys {
        /// The share of the memory bandwidth that the IO adapter takes, below 1.
        load: f64 = 0.0,
    }

    /// The `[adapter]` table.
    pub struct AdapterKeys {
        /// Receive control's buffer, at least one largest frame.
        /// With `auto` it holds two of them and the credit round trip, and at least 8KiB.
        buffer: Option<Size> = None,
        /// What the CPU hears of: each `frame`, or each send `command` once all its frames are in.
        completions: Completions = Completions::Frame,
        /// Each adapter's bus to the host, in each direction. With `auto` it has no limit.
        bandwidth: Option<Rate<true>> = None,
    }

    /// The `[switch]` table.
    pub struct SwitchKeys {
        /// Each crossbar input's buffer, at least one largest frame.
        /// With `auto` it holds two of them and the credit round trip, and at least 8KiB.
        buffer: Option<Size> = None,
        /// From a frame's first beat in to its first beat out.
        latency: Time = Time(450 * NS),
        /// `fifo`, or `voq` for virtual output queues that share the input's buffer.
        queues: Queues = Queues::Fifo,
        /// `round-robin`, `fixed`, `random` (PIM with `voq`) or `islip` (needs `voq`).
        arbiter: Policy = Policy::RoundRobin,
        /// Rounds of grant and accept in one matching, up to 64. More than 1 needs `voq`.
        iterations: u64 = 1,
        /// Cycles between matchings.
        slot: u64 = 1,
    }

    /// The `[fabric]` table.
    pub struct FabricKeys {
        /// Nodes on each leaf; the last may have fewer. With `auto` one crossbar has all.
        leaf: Option<u64> = None,
        /// Spines on each rail, each with one link to each leaf. With `auto` as many as `leaf`.
        spines: Option<u64> = None,
        /// What picks the spine: the `destination`, or a `hash` of the pair and the seed.
        routing: Routing = Routing::Destination,
        /// From the death of a spine or an uplink until the leaves route around it.
        reroute_time: Time = Time(10_000 * NS),
    }

    /// The `[background]` table.
    pub struct BackgroundKeys {
        /// Other traffic that each adapter is offered, as a share of the line rate, up to 1.
        load: f64 = 0.0,
        /// Where it goes: `uniform`, `permutation`, `hotspot`, `bursty` or `shift`.
        pattern: Pattern = Pattern::Uniform,
    }

    /// The `[faults]` table.
    pub struct FaultKeys {
        /// The chance that a link flips a bit, for each bit and link, up to 0.5.
        bit_error_rate: f64 = 0.0,
        /// Chosen bits to flip. `["node1.A@rx:2:200"]` hits bit 200 of the third frame on its way
        /// to node1.A; `tx` is the way from it.
        flip: Vec<At<ChosenBit>> = Vec::new(),
        /// What dies when: `["node3.B@20us", "switch.C@0us", "node5@1ms"]`. A fabric also has
        /// `leaf3.B`, `spine0.B` and `leaf3-spine0.B`.
        fail: Vec<Moment> = Vec::new(),
        /// Rails, leaves or spines that carry only a share of the line rate, down to 0.01: `["switch.B@0.5"]`.
        slow: Vec<At<f64>> = Vec::new(),
        /// Nodes whose firmware starts late: `["node2@50us"]`.
        late: Vec<Moment> = Vec::new(),
        /// Whether firmware asks for what it misses, and moves off dead rails.
        retry: bool = true,
        /// How long a receiver waits for progress before it asks. With `auto` it is a few round
        /// trips once there is a sign of a fault, and until then longer than the whole broadcast.
        timeout: Option<Time> = None,
        /// Requests in a row that may bring no progress. With `auto` it is 24 for each rail,
        /// and if an uplink dies as many more as fit `fabric.reroute_time`.
        max_retries: Option<u64> = None,
    }
}

/// A key as `railcast config` shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// Such as `link.rate`.
    pub name: String,
    /// One line or a few.
    pub meaning: &'static str,
    /// Its value in this scenario.
    pub value: Value,
}

/// A value as [`Scenario::set`] takes it.
pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Scenario {
    /// The default scenario with `settings`: `KEY=VALUE`, apart by spaces.
    ///
    /// ```
    /// let scenario = railcast::Scenario::with("nodes=16 link.rate=100Gb/s")?;
    /// assert_eq!(scenario.nodes, 16);
    /// # Ok::<(), railcast::Error>(())
    /// ```
    pub fn with(settings: &str) -> Result<Self> {
        let mut scenario = Self::default();
        settings.split_whitespace().try_for_each(|setting| scenario.assign(setting))?;
        Ok(scenario)
    }

    /// Sets a key from `KEY=VALUE`.
    pub fn assign(&mut self, setting: &str) -> Result<()> {
        let (key, text) =
            setting.split_once('=').ok_or(Error::Input(format!("`{setting}` is not KEY=VALUE")))?;
        self.set(key, text)
    }

    /// Sets a key from text. Keys are checked against each other when the scenario is used.
    pub fn set(&mut self, key: &str, text: &str) -> Result<()> {
        let key = self.key(key)?.name;
        let text = text.trim();
        let text = ['"', '\'']
            .iter()
            .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
            .unwrap_or(text);
        self.give(&key, &Given::Text(text.to_owned()))
    }

    fn give(&mut self, key: &str, given: &Given) -> Result<()> {
        let preset = self.preset;
        self.put(key, given)?;
        self.set_keys.names.insert(key.to_owned());
        if self.preset == preset { Ok(()) } else { self.follow_preset(preset) }
    }

    fn put(&mut self, key: &str, given: &Given) -> Result<()> {
        let mut result = Ok(());
        self.visit(String::new(), "", &mut |name, _, slot| {
            if name == key {
                result = slot.set(given);
            }
        });
        result.map_err(|cause| {
            Error::Input(format!("{key} cannot be `{}`: {cause}", given.to_string().escape_debug()))
        })
    }

    /// The key of that name, in any letter case.
    pub fn key(&self, name: &str) -> Result<Key> {
        let wanted = name.trim().to_lowercase().replace('-', "_");
        let keys = self.keys();
        keys.iter().find(|key| key.name == wanted).cloned().ok_or_else(|| {
            let hint = suggest(&wanted, keys.iter().map(|key| key.name.as_str()));
            Error::Input(format!("unknown key `{}`{hint}", name.escape_debug()))
        })
    }

    /// The files that it reads.
    pub fn inputs(&self) -> Vec<std::path::PathBuf> {
        [&self.payload, &self.schedule].iter().filter_map(|file| file.path.clone()).collect()
    }

    /// Every key.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        self.clone().visit(String::new(), "", &mut |name, meaning, slot| {
            keys.push(Key { name, meaning, value: slot.get() })
        });
        keys
    }
}
