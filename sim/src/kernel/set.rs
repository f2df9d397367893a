//! A set of nodes, whose cost follows its members and not its size.

use bitvec::prelude::*;

#[derive(Clone, Debug)]
pub(super) struct Set(BitVec<u64>);

impl Set {
    pub fn new(nodes: usize) -> Self {
        Self(BitVec::from_vec(vec![0; nodes.div_ceil(64)]))
    }

    #[inline(always)]
    pub fn add(&mut self, node: usize) {
        self.0.as_raw_mut_slice()[node / 64] |= 1 << (node % 64);
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0
            .as_raw_mut_slice()
            .iter_mut()
            .zip(other.0.as_raw_slice())
            .for_each(|(own, other)| *own |= other);
    }

    pub fn clear(&mut self) {
        self.0.as_raw_mut_slice().fill(0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.as_raw_slice().iter().all(|&word| word == 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0
            .as_raw_slice()
            .iter()
            .enumerate()
            .flat_map(|(index, &word)| bits(word).map(move |bit| 64 * index + bit))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (index, word) in self.0.as_raw_mut_slice().iter_mut().enumerate() {
            *word = bits(*word).filter(|bit| keep(64 * index + bit)).map(|bit| 1 << bit).sum();
        }
    }
}

fn bits(word: u64) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)))
        .take_while(|&word| word != 0)
        .map(|word| word.trailing_zeros() as usize)
}
