//! What the workers make of each kind of payload.

use crate::pack::{AlignedBuffer, CityPicture, Collision, Detail, Emitter, Entity, Layer, Listing, Nav, Pack};
use crate::platform::AssetLoader;
use crate::render::Upload;
use crate::sim::{NavMesh, Shapes};
use crate::space::Key;
use anyhow::Result;
use std::ops::Range;
use std::sync::Arc;

/// A payload with everything done to it that needs no main thread.
pub enum Asset {
    Drawn(Box<Upload>),
    Props(Detail),
    Ground(Shapes),
    NavMesh(NavMesh),
    Entities(Vec<Entity>),
    Sounds(Vec<Emitter>),
    Picture(CityPicture),
    Page(Box<Listing>),
    /// Their levels.
    Occluders(Vec<u8>),
}

impl Asset {
    pub fn upload_bytes(&self) -> u64 {
        if let Self::Drawn(upload) = self { upload.bytes() } else { 0 }
    }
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
            Layer::Picture => Asset::Picture(CityPicture::decode(&buffer)?),
            Layer::BlockIndex | Layer::Index => Asset::Page(Box::new(self.0.listing(key, &buffer)?)),
            Layer::Sight => Asset::Occluders(self.0.occluders(key, &buffer)?.levels),
            _ => Asset::Drawn(Box::new(Upload::new(self.0.drawable(key, buffer)?))),
        })
    }
}
