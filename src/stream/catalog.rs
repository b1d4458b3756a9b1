//! What there is to stream: each layer's grid, and each payload's size and bounds.

use super::Error;
use super::source::LEAD_MAX_M;
use crate::space::{Bounds, Grid, Key, LayerId, Rect, Tile, TileBounds, flat};
use glam::DVec3;
use std::sync::Arc;

/// What a layer is for. It decides whose surroundings the layer is streamed around, and how it is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// What vehicles stand on and hit. Streamed around every player, before all other layers.
    Ground,
    /// Anything else that is streamed around every player.
    Simulation,
    /// Streamed around every camera, but not drawn: sound, for one.
    Heard,
    /// A rung of the ladder, streamed around every camera. Each tile replaces its part of the `coarser` rung's
    /// tile, or of the backdrop if there is no coarser rung.
    Rung {
        /// Its tile size must be a whole multiple of this layer's.
        coarser: Option<LayerId>,
    },
    /// Streamed around every camera, and drawn as well as the tile of `rung` under it.
    OnTop {
        /// Its tile size must be a whole multiple of this layer's.
        rung: LayerId,
    },
}

impl Role {
    pub(super) fn parent(self) -> Option<LayerId> {
        match self {
            Self::Ground | Self::Simulation | Self::Heard => None,
            Self::Rung { coarser } => coarser,
            Self::OnTop { rung } => Some(rung),
        }
    }

    pub(super) fn follows_cameras(self) -> bool {
        self.is_drawn() || self == Self::Heard
    }

    pub(super) fn is_drawn(self) -> bool {
        matches!(self, Self::Rung { .. } | Self::OnTop { .. })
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
    /// The side of one tile.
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
}

/// What is known about a payload without reading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Payload {
    /// Its size on disk.
    pub packed_bytes: u64,
    /// Its size in memory, which counts against the budget.
    pub bytes: u64,
    /// Everything in it, overhangs included. A rung's bounds must hold those of the tiles under it.
    pub bounds: Bounds,
}

#[derive(Clone)]
pub(super) struct CatalogLayer {
    pub spec: LayerSpec,
    pub bounds: Arc<TileBounds>,
    /// The rung that replaces it, and how many of its tiles lie along one of these.
    pub finer: Option<(LayerId, i32)>,
    /// Packed and decoded bytes, in the grid's order.
    sizes: Arc<[(u64, u64)]>,
}

/// Everything that can be streamed in one world. Clones share their tiles, and so are cheap.
#[derive(Clone)]
pub struct Catalog {
    area: Rect,
    pub(super) always_resident_bytes: u64,
    pub(super) layers: Vec<CatalogLayer>,
}

impl Catalog {
    /// The most tiles in one layer.
    pub const TILES_MAX: usize = 1 << 24;

    /// A world that covers `area`. `always_resident_bytes` is what the caller keeps loaded itself, such as the
    /// backdrop; it counts against the memory budget.
    pub fn new(area: Rect, always_resident_bytes: u64) -> Self {
        Self { area, always_resident_bytes, layers: Vec::new() }
    }

    /// Adds a layer, after the one that it is drawn over. `describe` gives `None` for a tile with nothing in it.
    pub fn add_layer(
        &mut self,
        spec: LayerSpec,
        describe: impl FnMut(Tile) -> Option<Payload>,
    ) -> Result<LayerId, Error> {
        let id = LayerId(self.layers.len().try_into().map_err(|_| Error::Layer("a world has at most 256 layers"))?);
        let grid = Grid::covering(self.area, spec.tile_m);
        if !(spec.tile_m > 0.0 && spec.weight > 0.0 && (1..=Self::TILES_MAX).contains(&grid.count())) {
            return Err(Error::Layer("a layer needs a positive weight and tile size, and 1 to 16,777,216 tiles"));
        }
        spec.reach.check()?;
        let same_tiles =
            |needed: &LayerId| self.layers.get(needed.index()).is_some_and(|layer| layer.spec.tile_m == spec.tile_m);
        if !spec.needs.iter().flatten().all(same_tiles) {
            return Err(Error::Layer("a layer needs only earlier layers with the same tile size"));
        }
        let payloads: Vec<_> = grid.tiles().map(describe).collect();
        if let Some(parent) = spec.role.parent() {
            let above = self.layers.get(parent.index()).filter(|above| matches!(above.spec.role, Role::Rung { .. }));
            let above = above.ok_or(Error::Layer("a layer is drawn over a rung that was added before it"))?;
            let under = |tile: Tile| above.bounds.get(Tile::at(tile.square(spec.tile_m).centre(), above.spec.tile_m));
            let orphan = grid.tiles().zip(&payloads).any(|(tile, payload)| payload.is_some() && under(tile).is_none());
            if orphan || above.spec.tile_m % spec.tile_m != 0.0 {
                return Err(Error::Layer("each tile lies wholly within a tile of the rung that it is drawn over"));
            }
            let replaces = |role| matches!(role, Role::Rung { .. });
            if replaces(spec.role) && self.layers.iter().any(|layer| layer.spec.role == spec.role) {
                return Err(Error::Layer("a rung has at most one finer rung"));
            }
            if replaces(spec.role) {
                let above = &mut self.layers[parent.index()];
                above.finer = Some((id, (above.spec.tile_m / spec.tile_m) as i32));
            }
        }
        let bounds = TileBounds::new(grid, |tile| Some(payloads[grid.index(tile)?]?.bounds));
        let sizes = payloads.iter().map(|payload| payload.map_or((0, 0), |p| (p.packed_bytes, p.bytes))).collect();
        self.layers.push(CatalogLayer { spec, bounds: bounds.into(), finer: None, sizes });
        Ok(id)
    }

    /// Every layer, in the order that they were added.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = LayerId> + use<> {
        (0..self.layers.len()).map(|index| LayerId(index as u8))
    }

    /// How a layer was described, with its present reach.
    pub fn spec(&self, layer: LayerId) -> &LayerSpec {
        &self.layers[layer.index()].spec
    }

    /// A layer's tiles.
    pub fn grid(&self, layer: LayerId) -> &Grid {
        self.layers[layer.index()].bounds.grid()
    }

    /// The layer's tile under `position`, whether or not it has a payload.
    pub fn key_at(&self, layer: LayerId, position: DVec3) -> Key {
        Key { layer, tile: Tile::at(flat(position), self.spec(layer).tile_m) }
    }

    /// The ground that a tile covers.
    pub fn square(&self, key: Key) -> Rect {
        key.tile.square(self.spec(key.layer).tile_m)
    }

    /// What is known about a payload, if there is one.
    pub fn payload(&self, key: Key) -> Option<Payload> {
        let (packed_bytes, bytes) = self.layers[key.layer.index()].sizes[self.grid(key.layer).index(key.tile)?];
        Some(Payload { packed_bytes, bytes, bounds: *self.bounds(key)? })
    }

    /// More tiles than one source will track at its present reach. Lists start with this much room, so that a steady
    /// frame allocates nothing.
    pub(super) fn room(&self, layer: LayerId) -> usize {
        let LayerSpec { reach, tile_m, .. } = self.spec(layer);
        let across = 3.0 * (reach.far_m.max(reach.near_m) + LEAD_MAX_M / 2.0) / tile_m + 3.0;
        (across.powi(2) as usize).min(self.grid(layer).count()).min(1 << 14)
    }

    pub(super) fn bounds(&self, key: Key) -> Option<&Bounds> {
        self.layers[key.layer.index()].bounds.get(key.tile)
    }

    /// The tile that `key` is drawn over.
    pub fn parent(&self, key: Key) -> Option<Key> {
        let layer = self.spec(key.layer).role.parent()?;
        Some(Key { layer, tile: Tile::at(self.square(key).centre(), self.spec(layer).tile_m) })
    }

    /// The payloads that must be resident before `key` is read.
    pub(super) fn needs(&self, key: Key) -> impl Iterator<Item = Key> {
        let needed = self.spec(key.layer).needs.into_iter().flatten().map(move |layer| Key { layer, ..key });
        needed.filter(|&needed| self.bounds(needed).is_some())
    }

    /// `key`, and then each tile under it on the ladder.
    pub fn lineage(&self, key: Key) -> impl Iterator<Item = Key> {
        std::iter::successors(Some(key), |&key| self.parent(key))
    }

    /// The smallest memory budget that holds what is always resident and the ground under two vehicles, each of
    /// which can straddle three tiles by three.
    pub fn least_memory_bytes(&self) -> u64 {
        let ground = self.layers.iter().filter(|layer| layer.spec.role == Role::Ground);
        let largest: u64 = ground.filter_map(|layer| layer.sizes.iter().map(|size| size.1).max()).sum();
        self.always_resident_bytes + 2 * 9 * largest
    }
}

impl Reach {
    pub(super) fn check(self) -> Result<(), Error> {
        let valid = [self.near_m, self.far_m].iter().all(|radius| radius.is_finite() && *radius >= 0.0);
        valid.then_some(()).ok_or(Error::Setting("a radius is a finite number of metres, not negative"))
    }
}
