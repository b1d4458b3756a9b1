//! What looking has found of a payload.

/// Why a source does or does not want a drawn payload for its own sake. It may still be wanted for a finer one's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Sighting {
    /// It changes the picture now.
    Seen,
    /// It will, from a predicted pose.
    Predicted {
        /// How soon.
        in_s: f64,
    },
    /// It would if the camera turned, and it is within the near disc or the sphere.
    Around,
    /// Something is in front of it.
    Hidden,
    /// It is in no view.
    OutOfView,
    /// The coarser level's error is too small to see from here.
    TooSmall,
    /// It is beyond its layer's far radius.
    TooFar,
}

/// What one source's looks have found of a payload.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sightings {
    /// The first tick in which each has run out.
    pub seen_until: u64,
    pub predicted_until: u64,
    pub around_until: u64,
    /// When it is first expected in view, and when it last is.
    pub first_s: f64,
    pub last_s: f64,
}

impl Sightings {
    pub fn current(&self, tick: u64, now_s: f64) -> Option<Sighting> {
        let predicted = Sighting::Predicted { in_s: (self.first_s - now_s).max(0.0) };
        let each = [
            (self.seen_until, Sighting::Seen),
            (self.predicted_until, predicted),
            (self.around_until, Sighting::Around),
        ];
        each.into_iter().find(|(until, _)| tick < *until).map(|(_, sighting)| sighting)
    }
}
