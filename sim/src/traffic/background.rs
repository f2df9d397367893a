//! The other traffic that a broadcast shares its cluster with.

use super::pattern::Queue;
use crate::Scenario;
use crate::scenario::BackgroundKeys;
use railcast_hw::link::LineTime;
use railcast_hw::node::Births;
use railcast_hw::primitives::stream;
use railcast_hw::{Config, Cycle, NodeId, Width};

pub(crate) struct Background<'a> {
    keys: &'a BackgroundKeys,
    config: &'a Config,
    destinations: Vec<u16>,
}

impl<'a> Background<'a> {
    /// None if `scenario` has none.
    pub fn new(scenario: &'a Scenario, config: &'a Config) -> Option<Self> {
        let keys = &scenario.background;
        config.has_background.then(|| Self {
            keys,
            config,
            destinations: keys.pattern.destinations(&config.fabric(), config.seed),
        })
    }

    /// By rail, the full frames that `node` is offered from cycle `start` on.
    pub fn births<W: Width>(&self, node: NodeId, start: Cycle) -> Vec<Births> {
        let Self { keys, config, destinations } = self;
        let slot_bytes = config.line_bytes(config.max_data().into());
        let on = |rail: usize| {
            let stream = stream(config.seed, "background", node.index() * config.rails + rail);
            let mut queue = Queue::new(keys.pattern, keys.load, destinations, node.index(), stream);
            Box::new(std::iter::repeat_with(move || {
                let born = LineTime::of(start).plus::<W>(queue.slot * slot_bytes);
                let destination = NodeId(queue.destination);
                queue.pop();
                (born.cycle(), destination)
            })) as Births
        };
        (0..config.rails).map(on).collect()
    }
}
