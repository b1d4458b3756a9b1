//! What is wanted. A [`Policy`] is shown a snapshot of each source, and names nodes, each with a score and perhaps a
//! deadline. It knows nothing of what is loaded, so it can run on any thread, and its plan can come late.
//!
//! `job` makes one `plan`. The two built-in policies are `radius` and `sight`; the second uses `occlusion` and `tunnels`, the
//! views that `predict` and `roads` foresee, and `value`. Under any policy, `pages` wants the index, and `repeat` and
//! `dropped` say what will be wanted again.

mod dropped;
mod job;
mod motion;
mod occlusion;
mod pages;
mod plan;
mod predict;
mod radius;
mod region;
mod repeat;
mod roads;
mod sight;
mod tunnels;
mod value;
mod viewer;
mod wants;

pub use job::PlanJob;
pub use occlusion::{Horizon, OccluderTiles, Occluders, Visibility};
pub use predict::{POSES_MAX, Pose};
pub use region::Region;
pub use roads::{Road, Roads};
pub use sight::Sighting;
pub use tunnels::{Tunnel, Tunnels};
pub use viewer::Viewer;
pub use wants::Wants;

pub(super) use job::Parts;
pub(super) use motion::{LEAD_MAX_M, Motion, Tracked};
pub(super) use plan::{Claim, Class, Plan, Snapshot};
pub(super) use radius::{DRAW_HYSTERESIS, TIME_TO_NEED_MIN_S};
pub(super) use viewer::Leads;

use super::Node;
use crate::space::Key;

/// A plan is made this often, while anything changes.
pub(super) const PLAN_EVERY_S: f64 = 0.1;

/// Decides which drawn nodes each source wants. The layers that are not drawn always go by their radii.
///
/// The streamer does the rest. It adds each node's ancestors and needs, keeps to the budgets, and never leaves a hole.
pub trait Policy: Send + Sync {
    /// Adds to `wants` what one source should have loaded. It is asked only of sources that have a camera.
    fn want(&mut self, viewer: &Viewer, wants: &mut Wants);

    /// After [`Self::want`], it is asked about each node of the last plan that this source does not want now. By default
    /// a node stays until the source has moved 16 m, so that turning on the spot reloads nothing, or while it
    /// [recurs](History::recurs).
    fn review(&self, _viewer: &Viewer, _key: Key, _node: &Node, history: History) -> Demand {
        Demand::keep_if(history.recurs || history.moved_m <= radius::RECENT_M, 0.0)
    }
}

/// What is to become of a node. Each outranks those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    /// It may be freed.
    #[default]
    Drop,
    /// It stays if it is loaded, memory allowing.
    Keep,
    /// It is loaded.
    Load,
}

/// What one source asks of one node.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Demand {
    /// Whether it is to be loaded, kept or dropped.
    pub hold: Hold,
    /// Its value for its cost. The highest are loaded first, and take memory from the lowest.
    pub score: f64,
    /// In how many seconds it is needed. With `None`, that is when the source comes within its draw distance.
    pub due_in_s: Option<f64>,
    /// Whether it changes the picture now, so that being late or evicted would show.
    pub on_screen: bool,
    sighting: Option<Sighting>,
    /// Whether ground cannot be loaded without it.
    leads_to_ground: bool,
}

impl Demand {
    /// To load it.
    pub fn load(score: f64) -> Self {
        Self { hold: Hold::Load, score, due_in_s: None, on_screen: false, sighting: None, leads_to_ground: false }
    }

    /// To keep it or to drop it.
    pub fn keep_if(stays: bool, score: f64) -> Self {
        Self { hold: if stays { Hold::Keep } else { Hold::Drop }, ..Self::load(score) }
    }
}

/// What earlier plans made of a node, for one source.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// How far the source is from where it last wanted the node. It is infinite if the settings have changed since.
    pub moved_m: f64,
    /// Whether the time is still to come at which it was last [due](Demand::due_in_s).
    pub is_expected: bool,
    /// Whether it will very likely be wanted again: it has been once already after it was let go, or the source is
    /// repeating a motion that passes within its reach.
    pub recurs: bool,
    /// Whether it was within its draw distance.
    pub is_in_range: bool,
}
