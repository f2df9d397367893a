//! Cover points: named situations that a thorough test must bring about.

use crate::{Cycle, Module};
use std::fmt;

/// The cover points of one module, each with the first cycle that hit it.
///
/// Displays as `11 of 13 cover points hit; not hit: runt, overflow`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    points: Vec<(&'static str, Option<Cycle>)>,
    next: usize,
    now: Cycle,
}

impl Coverage {
    /// Looks at `module` just before edge `now`.
    pub fn sample<M: Module>(&mut self, now: Cycle, module: &M, inputs: &M::In<'_>) {
        (self.now, self.next) = (now, 0);
        module.cover(inputs, self);
    }

    /// Declares a point, and says whether this cycle hits it. A module names the same points in
    /// the same order in every cycle.
    pub fn point(&mut self, name: &'static str, is_hit: bool) {
        if self.next == self.points.len() {
            self.points.push((name, None));
        }
        let first = &mut self.points[self.next].1;
        *first = first.or(is_hit.then_some(self.now));
        self.next += 1;
    }

    /// The edge that it looks at.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// What the cycles before `end` hit.
    pub fn before(mut self, end: Cycle) -> Self {
        self.points.iter_mut().for_each(|point| point.1 = point.1.filter(|&cycle| cycle < end));
        self
    }

    /// The names of the points that no cycle has hit.
    pub fn missed(&self) -> Vec<&'static str> {
        self.points.iter().filter(|point| point.1.is_none()).map(|point| point.0).collect()
    }

    /// The names of all points.
    pub fn names(&self) -> Vec<&'static str> {
        self.points.iter().map(|point| point.0).collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (all, missed) = (self.points.len(), self.missed());
        write!(f, "{} of {all} cover points hit", all - missed.len())?;
        if missed.is_empty() { Ok(()) } else { write!(f, "; not hit: {}", missed.join(", ")) }
    }
}
