//! The description of one layer: what it is for, and how far it is wanted.

use crate::space::LayerId;
use crate::stream::Error;

/// What a layer is for. It decides whose surroundings the layer is streamed around, and how it is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// What vehicles stand on and hit. Streamed around every player, before all other layers.
    Ground,
    /// Anything else that is streamed around every player.
    Simulation,
    /// Streamed around every camera, but not drawn: sound, for one. With both radii at zero it is not streamed at all.
    Heard,
    /// A level of the LOD tree, streamed around every camera. Each tile replaces its part of the `coarser` level's
    /// tile, or of the backdrop if there is no coarser level. A [`Tree`](super::Tree) has all its levels in one layer.
    Level {
        /// Its tile size must be a whole multiple of this layer's.
        coarser: Option<LayerId>,
    },
    /// Streamed around every camera, and drawn as well as the tile of `level` under it.
    Additive {
        /// Its tile size must be a whole multiple of this layer's.
        level: LayerId,
    },
    /// Loaded only for the nodes that need it, once for them all: a texture, or a page of an index.
    Shared,
}

impl Role {
    pub(crate) fn parent(self) -> Option<LayerId> {
        match self {
            Self::Ground | Self::Simulation | Self::Heard | Self::Shared => None,
            Self::Level { coarser } => coarser,
            Self::Additive { level } => Some(level),
        }
    }

    pub(crate) fn is_level(self) -> bool {
        matches!(self, Self::Level { .. })
    }

    /// Whether it is the coarsest level of a LOD tree.
    pub(crate) fn is_root(self) -> bool {
        self.is_level() && self.parent().is_none()
    }

    pub(crate) fn is_drawn(self) -> bool {
        matches!(self, Self::Level { .. } | Self::Additive { .. })
    }
}

/// How far from a source a layer is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reach {
    /// The radius of the disc around the source. Larger survives a sharper turn, at its square in memory.
    pub near_m: f64,
    /// The length of the wedge, and for a drawn layer the draw distance.
    pub far_m: f64,
}

/// The description of one layer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LayerSpec {
    /// What it is for.
    pub role: Role,
    /// The side of one tile. In a tree, a node that is smaller than this has a near radius shorter in proportion,
    /// and by radius a far one too.
    pub tile_m: f64,
    /// How far it is wanted.
    pub reach: Reach,
    /// Multiplies the scores of its requests.
    pub weight: f64,
    /// Its far radius through a scope, where that is longer than the usual one.
    pub scope_far_m: f64,
    /// Skips a tile for a source that is higher above it than the far radius.
    pub grounded: bool,
    /// Earlier layers with the same tiles. Wanting a tile wants theirs, and it is not read until they are resident.
    pub needs: [Option<LayerId>; 2],
}

impl LayerSpec {
    /// A layer of weight 1 that reaches no farther through a scope.
    pub fn new(role: Role, tile_m: f64, reach: Reach) -> Self {
        Self { role, tile_m, reach, weight: 1.0, scope_far_m: 0.0, grounded: false, needs: [None; 2] }
    }

    /// Whether wanting one of its tiles wants one of `other`'s.
    pub(crate) fn depends_on(&self, other: LayerId) -> bool {
        self.role.parent() == Some(other) || self.needs.contains(&Some(other))
    }
}

impl Reach {
    pub(super) fn check(self) -> Result<(), Error> {
        let valid = [self.near_m, self.far_m].iter().all(|radius| radius.is_finite() && *radius >= 0.0);
        valid.then_some(()).ok_or(Error::Setting("a radius is a finite number of metres, not negative"))
    }
}
