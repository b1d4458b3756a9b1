//! The pack, as the streamer and the loader see it.

use super::Settings;
use crate::draw::Upload;
use crate::pack::{AlignedBuffer, Collision, Detail, Emitter, Entity, Layer, Nav, Pack, Sight};
use crate::platform::AssetLoader;
use crate::sim::{NavMesh, Shapes};
use crate::space::Key;
use crate::stream::{Catalog, LayerSpec, Payload, Role, TileError};
use anyhow::Result;
use std::ops::Range;
use std::sync::Arc;

/// How far `geometry` and `detail` reach through the scope.
const SCOPE_FAR_M: f64 = 2000.0;

pub fn catalog(pack: &Pack, sight: Option<&Arc<Sight>>, settings: &Settings) -> Result<Catalog> {
    let always = Layer::ALWAYS_RESIDENT.into_iter().flat_map(|layer| pack.entries(layer));
    let mut catalog = Catalog::new(pack.layout.area(), always.map(|(_, entry)| entry.bytes).sum());
    for layer in Layer::STREAMED {
        let reach = settings.reach_of(layer);
        let (role, weight, scope_far_m) = match layer {
            Layer::District => (Role::Level { coarser: None }, 1.5, 0.0),
            Layer::Block => (Role::Level { coarser: Some(Layer::District.id()) }, 1.5, 0.0),
            Layer::Geometry => (Role::Level { coarser: Some(Layer::Block.id()) }, 1.0, SCOPE_FAR_M),
            Layer::Detail => (Role::Additive { level: Layer::Geometry.id() }, 1.0, SCOPE_FAR_M),
            Layer::GroundMap => (Role::Additive { level: Layer::Geometry.id() }, 0.2, SCOPE_FAR_M),
            Layer::Nav => (Role::Simulation, 2.5, 0.0),
            Layer::Entities => (Role::Simulation, 2.0, 0.0),
            Layer::Audio => (Role::Heard, 0.8, 0.0),
            _ => (Role::Ground, 4.0, 0.0),
        };
        let needs = [Layer::Collision, Layer::Nav].map(|needed| (layer == Layer::Entities).then_some(needed.id()));
        let (tile_m, grounded) = (pack.layout.grid(layer).tile_m(), matches!(role, Role::Simulation | Role::Heard));
        let spec = LayerSpec { role, tile_m, reach, weight, scope_far_m, grounded, needs };
        catalog.add_layer(spec, |tile| {
            let entry = pack.entry(layer.at(tile))?;
            Some(Payload { packed_bytes: entry.packed_bytes, bytes: entry.bytes, bounds: entry.bounds })
        })?;
        if let Some(sight) = sight.filter(|_| role.is_drawn()).cloned() {
            let grid = pack.layout.grid(layer);
            catalog.set_errors(layer.id(), move |tile| {
                let refinement = grid.index(tile).and_then(|place| sight.refinements(layer).get(place));
                refinement.map_or(TileError::UNKNOWN, |own| TileError::new(own.error_m.into(), own.top_m.into()))
            })?;
        }
    }
    Ok(catalog)
}

/// A payload with everything done to it that needs no main thread.
pub enum Asset {
    Drawn(Box<Upload>),
    Props(Detail),
    Ground(Shapes),
    NavMesh(NavMesh),
    Entities(Vec<Entity>),
    Sounds(Vec<Emitter>),
}

pub struct CityLoader(pub Arc<Pack>);

impl AssetLoader for CityLoader {
    type Asset = Asset;

    fn place(&self, key: Key) -> Range<u64> {
        self.0.entry(key).map_or(0..0, |entry| entry.place())
    }

    fn is_ground(&self, key: Key) -> bool {
        Layer::of(key) == Layer::Collision
    }

    fn read(&self, place: Range<u64>) -> Result<Vec<u8>> {
        self.0.read_range(place)
    }

    #[cfg(target_family = "wasm")]
    fn pack(&self) -> &Pack {
        &self.0
    }

    #[cfg(target_family = "wasm")]
    fn decode(&self, key: Key, buffer: AlignedBuffer) -> Result<Asset> {
        CityLoader::decode(self, key, buffer)
    }

    fn is_remote(&self) -> bool {
        self.0.opening_use.is_some()
    }

    fn build(&self, key: Key, packed: &[u8]) -> Result<Asset> {
        self.decode(key, self.0.decompress(key, packed)?)
    }
}

impl CityLoader {
    pub fn decode(&self, key: Key, buffer: AlignedBuffer) -> Result<Asset> {
        Ok(match Layer::of(key) {
            Layer::Collision => Asset::Ground(Shapes::build(&Collision::decode(&buffer)?)?),
            Layer::Nav => Asset::NavMesh(NavMesh::build(&Nav::decode(&buffer, self.0.format)?)?),
            Layer::Entities => Asset::Entities(Entity::decode(&buffer)?),
            Layer::Audio => Asset::Sounds(Emitter::decode(&buffer)?),
            Layer::Detail => Asset::Props(Detail::decode(&buffer)?),
            _ => Asset::Drawn(Box::new(Upload::new(self.0.drawable(key, buffer)?))),
        })
    }
}
