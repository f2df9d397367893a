//! Runs the awake nodes through a window, on one thread or several.

use super::station::{Station, Window};
use arrayvec::ArrayVec;
use railcast_hw::link::{End, Link, Wire};
use railcast_hw::{MAX_RAILS, prefetch};

/// A run of nodes from `first` on, with their links by rail.
pub(super) struct Part<'a> {
    pub first: usize,
    pub stations: &'a mut [Station],
    pub links: ArrayVec<&'a mut [Link], MAX_RAILS>,
    pub awake: &'a [usize],
}

impl Part<'_> {
    /// Halves itself over the threads, down to `most` awake nodes.
    pub fn run(mut self, window: &Window, most: usize) {
        if self.awake.len() > most {
            let (low, high) = self.awake.split_at(self.awake.len() / 2);
            let count = high[0] - self.first;
            let (stations, high_stations) = self.stations.split_at_mut(count);
            let (links, high_links) =
                self.links.into_iter().map(|links| links.split_at_mut(count)).unzip();
            let low = Part { first: self.first, stations, links, awake: low };
            let high =
                Part { first: high[0], stations: high_stations, links: high_links, awake: high };
            rayon::join(|| low.run(window, most), || high.run(window, most));
            return;
        }
        for (place, index) in self.awake.iter().map(|node| node - self.first).enumerate() {
            if window.is_cold {
                self.prefetch(place, window);
            }
            let mut links: ArrayVec<_, MAX_RAILS> =
                self.links.iter_mut().map(|links| &mut links[index]).collect();
            self.stations[index].run(&mut links, window);
        }
    }

    /// Each pointer must be in the cache before what it points to can be asked for, so this works on
    /// three nodes at once.
    fn prefetch(&self, place: usize, window: &Window) {
        let index = |ahead: usize| self.awake.get(place + ahead).map(|node| node - self.first);
        if let Some(index) = index(2) {
            prefetch(&self.stations[index]);
        }
        if let Some(index) = index(1) {
            self.stations[index].node.prefetch_early();
            prefetch(&self.stations[index].journal.ports[..]);
            self.links.iter().for_each(|links| prefetch(&links[index]));
        }
        if let Some(index) = index(0) {
            for (links, sends) in
                self.links.iter().flat_map(|links| [(links, false), (links, true)])
            {
                links[index].prefetch(End::Node, window.cycles.clone(), sends);
            }
            self.stations[index].journal.prefetch();
            self.stations[index].node.prefetch((window.cycles.end - window.cycles.start) as usize);
        }
    }
}
