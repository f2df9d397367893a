//! A set of small numbers, a bit for each.

use smallvec::SmallVec;

/// One of up to 64 takes no memory of its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Set(SmallVec<[u64; 1]>);

impl Set {
    #[inline]
    pub fn add(&mut self, member: usize) {
        self.grow(member / 64 + 1);
        self.0[member / 64] |= 1 << (member % 64);
    }

    pub fn add_all(&mut self, other: &Self) {
        self.grow(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    #[inline]
    fn grow(&mut self, words: usize) {
        if self.0.len() < words {
            self.0.resize(words, 0);
        }
    }

    pub fn remove(&mut self, member: usize) {
        self.0.get_mut(member / 64).into_iter().for_each(|word| *word &= !(1 << (member % 64)));
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(index, &word)| bits(word).map(move |bit| 64 * index + bit))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (index, word) in self.0.iter_mut().enumerate() {
            *word = bits(*word).filter(|bit| keep(64 * index + bit)).map(|bit| 1 << bit).sum();
        }
    }
}

fn bits(word: u64) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)))
        .take_while(|&word| word != 0)
        .map(|word| word.trailing_zeros() as usize)
}
