//! Who wants a payload and how much, and the two orders that payloads are sorted in.

use super::Asker;
use crate::space::Key;
use std::cmp::Ordering;

/// Weakest first. A stronger class gets memory before a weaker one, whatever their scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PriorityClass {
    #[default]
    Ordinary,
    GroundAhead,
    Pinned,
    UnderVehicle,
}

/// What sources, pins and other payloads ask of a payload. It is worked out afresh in each frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    /// The first to want it. With none, it has a score but is not wanted.
    pub asker: Option<Asker>,
    pub class: PriorityClass,
    pub score: f64,
    /// By sight, when it is first expected in view.
    pub due_s: Option<f64>,
}

impl Demand {
    pub fn merged(self, other: Self) -> Self {
        Self {
            asker: self.asker.or(other.asker),
            class: self.class.max(other.class),
            score: self.score.max(other.score),
            due_s: self.due_s.into_iter().chain(other.due_s).reduce(f64::min),
        }
    }
}

/// What payloads are sorted by. Ties go to the lower key, so a parent comes before its children.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rank {
    pub key: Key,
    pub is_ground: bool,
    pub class: PriorityClass,
    pub score: f64,
}

impl Rank {
    /// Best first, for memory.
    pub fn by_class(a: &Self, b: &Self) -> Ordering {
        b.class.cmp(&a.class).then(b.score.total_cmp(&a.score)).then(a.key.cmp(&b.key))
    }

    /// Best first, for the disk and the main thread. By score alone, near scenery would beat the ground ahead.
    pub fn by_urgency(a: &Self, b: &Self) -> Ordering {
        b.is_ground.cmp(&a.is_ground).then_with(|| Self::by_class(a, b))
    }
}
