//! The nodes that were lately let go. One that is wanted again was a mistake, and is not let go so soon next time.
//! Caches call this a ghost list: see Megiddo and Modha, "ARC: a self-tuning, low overhead replacement cache" (2003).

use super::repeat::PERIOD_MAX_S;
use crate::space::Key;
use crate::stream::CAPACITY;
use rustc_hash::FxHashMap;

/// A motion can take two of its periods to be recognised, and what it dropped from its start is needed then.
const REMEMBERED_S: f64 = 2.0 * PERIOD_MAX_S;
const FORGET_EVERY_S: f64 = 4.0;

#[derive(Default)]
pub(super) struct Dropped {
    /// When each was.
    at_s: FxHashMap<Key, f64>,
    forgot_s: f64,
    /// Kept so that a steady plan allocates nothing.
    sorted: Vec<Key>,
}

impl Dropped {
    pub fn add(&mut self, key: Key, now_s: f64) {
        if self.at_s.capacity() == 0 {
            self.at_s.reserve(4 * CAPACITY);
        }
        if (now_s - self.forgot_s).abs() > FORGET_EVERY_S {
            self.at_s.retain(|_, at_s| now_s - *at_s < REMEMBERED_S);
            self.forgot_s = now_s;
        }
        self.at_s.insert(key, now_s);
    }

    /// Whether it was let go within the period of a motion that could be repeating.
    pub fn has_lately(&self, key: Key, now_s: f64) -> bool {
        self.at_s.get(&key).is_some_and(|at_s| now_s - at_s < PERIOD_MAX_S)
    }

    /// In the order of their keys.
    pub fn all(&mut self) -> &[Key] {
        self.sorted.clear();
        self.sorted.extend(self.at_s.keys());
        self.sorted.sort_unstable();
        &self.sorted
    }
}
