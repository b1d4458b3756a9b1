//! A value for each lane, which takes memory only once it has been changed.

use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

#[derive(Default)]
pub struct PerLane<T> {
    /// Its order must not leak into a result.
    pub changed: FxHashMap<usize, T>,
    blank: T,
}

impl<T> Index<usize> for PerLane<T> {
    type Output = T;

    #[inline]
    fn index(&self, lane: usize) -> &T {
        self.changed.get(&lane).unwrap_or(&self.blank)
    }
}

impl<T: Default> IndexMut<usize> for PerLane<T> {
    #[inline]
    fn index_mut(&mut self, lane: usize) -> &mut T {
        self.changed.entry(lane).or_default()
    }
}
