//! What can be changed while the streamer runs.

use super::{Catalog, Error};

/// The outline of what is wanted around a source. The shapes share every other line of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A small disc, and a wedge along the velocity. Holds the least, and loses when you look sideways or reverse.
    Keyhole,
    /// The wedge opened to a full circle. Ready in every direction, at about three times the memory.
    Sphere,
    /// A small disc, and the camera's field of view. Follows the eye, so it reloads whenever the eye turns.
    Frustum,
}

impl Shape {
    /// Every shape.
    pub const ALL: &[Self] = &[Self::Keyhole, Self::Sphere, Self::Frustum];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["keyhole", "sphere", "frustum"][self as usize]
    }
}

/// Which of the built-in [policies](super::Policy) decides that a drawn payload is wanted. The other layers always go by their radii.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// That its tile overlaps the region.
    Radius,
    /// That it will change the picture: see [`TileError`](super::TileError), [`Visibility`](super::Visibility) and
    /// [`Pose`](super::Pose). The shapes then differ only in where they look from, and the far radius is only a cap.
    Sight,
}

impl By {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["radius", "sight"][self as usize]
    }
}

/// Start from [`Settings::default`] and change fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The outline of what is wanted.
    pub shape: Shape,
    /// The keyhole's angle up to 120 m/s. Wider shows more detail to the sides, and holds and reads more.
    pub wedge_deg: f64,
    /// How far ahead of the source the wedge starts. Longer hides a slower disk, and wastes more in a turn.
    pub lead_s: f64,
    /// Sets the lead from the measured load time, instead of `lead_s`.
    pub adaptive_lead: bool,
    /// Keeps what is on screen. Without it tiles leave the wedge sideways, and get coarser as you approach.
    pub keep_drawn: bool,
    /// A hard limit on what is resident, in flight and not yet freed.
    pub memory_bytes: u64,
    /// Requests in flight. More hide latency; fewer let a change of plan take effect sooner.
    pub requests: usize,
    /// Ignores `memory_bytes` and `requests`, as a naive loader would.
    pub unlimited: bool,
    /// By sight, `wedge_deg`, `lead_s` and `adaptive_lead` shape only the layers that are not drawn, and `keep_drawn`
    /// does nothing.
    pub by: By,
    /// By sight, the error that is allowed on screen. More holds less, and shows it. Zero wants every level out to its
    /// far radius.
    pub error_px: f64,
    /// By sight, whether anything counts as hidden.
    pub visibility: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            shape: Shape::Keyhole,
            wedge_deg: 60.0,
            lead_s: 1.5,
            adaptive_lead: false,
            keep_drawn: true,
            memory_bytes: 384 << 20,
            requests: 32,
            unlimited: false,
            by: By::Radius,
            error_px: 1.0,
            visibility: true,
        }
    }
}

impl Settings {
    pub(super) fn check(&self, catalog: &Catalog) -> Result<(), Error> {
        let least_bytes = catalog.least_memory_bytes();
        if self.memory_bytes < least_bytes {
            Err(Error::Memory { least_bytes })
        } else if !(self.wedge_deg > 0.0 && self.wedge_deg <= 360.0) {
            Err(Error::Setting("the wedge is more than 0° and at most 360°"))
        } else if !(self.lead_s >= 0.0 && self.lead_s.is_finite()) {
            Err(Error::Setting("the lead is a finite number of seconds, not negative"))
        } else if !(self.error_px >= 0.0 && self.error_px.is_finite()) {
            Err(Error::Setting("the error is a finite number of pixels, not negative"))
        } else if self.requests == 0 {
            Err(Error::Setting("at least one request must be allowed in flight"))
        } else {
            Ok(())
        }
    }

    /// The memory budget in force. It is small enough to do sums on.
    pub(super) fn budget_bytes(&self) -> u64 {
        if self.unlimited { 1 << 62 } else { self.memory_bytes.min(1 << 62) }
    }

    pub(super) fn requests_max(&self) -> usize {
        if self.unlimited { usize::MAX } else { self.requests }
    }

    /// Whether the two want the same tiles around a source.
    pub(super) fn same_outline(&self, other: &Self) -> bool {
        let outline = |s: &Self| (s.shape, s.wedge_deg, s.lead_s, s.adaptive_lead, s.by, s.error_px, s.visibility);
        outline(self) == outline(other)
    }
}
