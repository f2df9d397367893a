//! Compares what comes out with what should.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

/// Expects items in order within each flow. It panics on an item that is wrong or unexpected,
/// and when it is dropped with items still expected.
#[derive(Clone, Debug)]
pub struct Scoreboard<T: PartialEq + Debug> {
    flows: BTreeMap<usize, VecDeque<T>>,
    matched: usize,
}

impl<T: PartialEq + Debug> Default for Scoreboard<T> {
    fn default() -> Self {
        Self { flows: BTreeMap::new(), matched: 0 }
    }
}

impl<T: PartialEq + Debug> Scoreboard<T> {
    /// Expects `item` after all expected so far.
    pub fn expect(&mut self, item: T) {
        self.expect_in(0, item);
    }

    /// Expects `item` after all of its `flow`. Flows may interleave in any way.
    pub fn expect_in(&mut self, flow: usize, item: T) {
        self.flows.entry(flow).or_default().push_back(item);
    }

    /// Takes what came out, if anything did.
    #[track_caller]
    pub fn observe(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            let found = self
                .flows
                .values_mut()
                .find(|flow| flow.front() == Some(&item))
                .and_then(VecDeque::pop_front);
            assert!(
                found.is_some(),
                "scoreboard: item {} is {item:x?}, but it expects one of {:x?}",
                self.matched,
                self.next()
            );
            self.matched += 1;
        }
    }

    /// Whether everything expected has come.
    pub fn is_done(&self) -> bool {
        self.flows.values().all(VecDeque::is_empty)
    }

    fn next(&self) -> Vec<&T> {
        self.flows.values().filter_map(VecDeque::front).collect()
    }
}

impl<T: PartialEq + Debug> Drop for Scoreboard<T> {
    fn drop(&mut self) {
        assert!(
            self.is_done() || std::thread::panicking(),
            "scoreboard: after {} items, {:x?} never came",
            self.matched,
            self.next()
        );
    }
}
