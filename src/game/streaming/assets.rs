//! What the workers make of each kind of payload.

use crate::game::{LEVEL_COLOURS, LEVEL_VEILS};
use crate::pack::{
    AlignedBuffer, CityPicture, Collision, Detail, Drawable, Emitter, Entity, Layer, Listing, Nav, Pack,
};
use crate::platform::{AssetLoader, FileUse};
use crate::render::{Content, Placement, Upload};
use crate::sim::{NavMesh, Shapes};
use crate::space::Key;
use crate::tiles::{Branch, Opened, TileMesh};
use crate::world::World;
use crate::world::tileset::{Fault, GroundMaker, TileTree, Tileset};
use anyhow::{Context, Result, bail, ensure};
use std::ops::Range;
use std::sync::Arc;

/// The reason that is given for a tile whose fault has been told already.
pub const GIVEN_UP: &str = "it cannot be used, and the flight goes on without it";
/// A tile that stands in for its children is pushed back by at most this share of its distance, and the plain ground by
/// a little more, so that it hides none of them.
const PUSHED_BACK_MAX: [f32; 2] = [0.03, 0.04];
/// The geometric errors up to which a tile has each of the levels' colours but the last.
const LEVEL_ERRORS_M: [f64; 3] = [0.0, 1.0, 16.0];

/// A payload with everything done to it that needs no main thread.
pub enum Asset {
    Drawn(Box<Upload>),
    Ground(Shapes),
    NavMesh(NavMesh),
    Entities(Vec<Entity>),
    Sounds(Vec<Emitter>),
    Picture(CityPicture),
    Page(Box<Listing>),
    /// Their levels.
    Occluders(Vec<u8>),
    // The rest are a tileset's.
    /// `None` if it has nothing to draw.
    Tile(Option<Box<(Upload, Placement)>>),
    /// What a link lists, and the memory that this takes.
    Listed(Option<Arc<Branch>>, u64),
    /// With its size, and the tiles that it had to do without.
    MadeGround(Shapes, u64, Vec<Fault>),
    Faulty(Fault),
}

impl Asset {
    pub fn upload(&mut self) -> Option<&mut Upload> {
        match self {
            Self::Drawn(upload) => Some(upload),
            Self::Tile(tile) => Some(&mut tile.as_mut()?.0),
            _ => None,
        }
    }

    pub fn upload_bytes(&self) -> u64 {
        match self {
            Self::Drawn(upload) => upload.bytes(),
            Self::Tile(Some(tile)) => tile.0.bytes(),
            _ => 0,
        }
    }

    /// Its size in memory, if the catalog had only a guess.
    pub fn measured_bytes(&self) -> Option<u64> {
        match self {
            Self::Tile(_) => Some(self.upload_bytes()),
            Self::Listed(_, bytes) | Self::MadeGround(_, bytes, _) => Some(*bytes),
            _ => None,
        }
    }

    fn of_pack(pack: &Pack, key: Key, buffer: AlignedBuffer) -> Result<Self> {
        Ok(match Layer::of(key) {
            Layer::Collision => Self::Ground(Shapes::build(&Collision::decode(&buffer)?)?),
            Layer::Nav => Self::NavMesh(NavMesh::build(&Nav::decode(&buffer, pack.format)?)?),
            Layer::Entities => Self::Entities(Entity::decode(&buffer)?),
            Layer::Audio => Self::Sounds(Emitter::decode(&buffer)?),
            Layer::Detail => Self::Drawn(Box::new(Upload::new(Content::Props(Detail::decode(&buffer)?)))),
            Layer::Picture => Self::Picture(CityPicture::decode(&buffer)?),
            Layer::BlockIndex | Layer::Index => Self::Page(Box::new(pack.listing(key, &buffer)?)),
            Layer::Sight => Self::Occluders(pack.occluders(key, &buffer)?.levels),
            _ => Self::Drawn(Box::new(Upload::new(Content::Level(pack.drawable(key, buffer)?)))),
        })
    }

    fn of_tile(set: &Tileset, branch: &Branch, opened: Opened) -> Result<Self> {
        let mesh = match opened {
            Opened::Content(contents) => TileMesh::of(&contents, &set.set.world_from_set)?,
            Opened::Listed(listed) => {
                let bytes = listed.as_ref().map_or(0, TileTree::bytes_of);
                return Ok(Self::Listed(listed, bytes));
            }
        };
        let error_m = if branch.children.is_empty() { 0.0 } else { branch.own_error_m() };
        let level = LEVEL_ERRORS_M.partition_point(|&most_m| most_m < error_m);
        let (colour, veil) = (Some(LEVEL_COLOURS[level].1), LEVEL_VEILS[level]);
        Ok(Self::Tile(mesh.map(|mesh| {
            let (anchor, pushed_back) = (mesh.anchor(), [error_m as f32, PUSHED_BACK_MAX[0]]);
            let placement = Placement { anchor, is_far: false, colour, veil, bounds: Some(mesh.bounds), pushed_back };
            Box::new((Upload::new(Content::Level(Drawable::of_imported(&mesh.data))), placement))
        })))
    }

    /// What is drawn wherever no tile is.
    pub fn backdrop(world: &World) -> Result<Self> {
        match world {
            World::City(pack) => {
                let key = pack.layout.backdrop();
                pack.load_whole(Layer::of(key), |buffer| Self::of_pack(pack, key, buffer))
            }
            World::Tiles(set, _) => {
                let (upload, colour) =
                    (Upload::new(Content::Level(Drawable::of_imported(&set.backdrop()))), LEVEL_COLOURS[3].1);
                let (anchor, pushed_back) = (glam::DVec3::ZERO, [f32::MAX, PUSHED_BACK_MAX[1]]);
                let placement = Placement {
                    anchor,
                    is_far: false,
                    colour: Some(colour),
                    veil: LEVEL_VEILS[3],
                    bounds: None,
                    pushed_back,
                };
                Ok(Self::Tile(Some(Box::new((upload, placement)))))
            }
        }
    }
}

pub struct WorldLoader {
    world: World,
    /// Only a tileset has one.
    ground: Option<GroundMaker>,
}

impl WorldLoader {
    pub fn new(world: World) -> Self {
        Self { ground: world.tileset().cloned().map(GroundMaker::new), world }
    }

    fn pack(&self) -> Result<&Pack> {
        Ok(self.world.pack().context("a tileset has no pack")?)
    }
}

impl AssetLoader for WorldLoader {
    type Asset = Asset;

    fn place(&self, key: Key) -> Option<Range<u64>> {
        Some(self.world.pack()?.entry(key).map_or(0..0, |entry| entry.place()))
    }

    fn is_ground(&self, key: Key) -> bool {
        Layer::of(key) == Layer::Collision
    }

    fn read(&self, place: Range<u64>) -> Result<Vec<u8>> {
        self.pack()?.read_range(place)
    }

    #[cfg(target_family = "wasm")]
    fn pack(&self) -> Result<&Pack> {
        WorldLoader::pack(self)
    }

    #[cfg(target_family = "wasm")]
    fn decode(&self, key: Key, buffer: AlignedBuffer) -> Result<Asset> {
        Asset::of_pack(self.pack()?, key, buffer)
    }

    fn is_remote(&self) -> bool {
        self.world.http_use().is_some()
    }

    fn build(&self, key: Key, packed: &[u8]) -> Result<Asset> {
        Asset::of_pack(self.pack()?, key, self.pack()?.decompress(key, packed)?)
    }

    async fn load_files(&self, key: Key, used: &FileUse) -> Result<Asset> {
        let (World::Tiles(set, tree), Some(maker)) = (&self.world, &self.ground) else { bail!("it is no tileset") };
        let traffic = |bytes| used.note_file(bytes);
        let asset = if self.is_ground(key) {
            let ground = maker.cell(key.tile, &traffic).await?;
            let collision = Collision { vertices: &ground.vertices, triangles: &ground.triangles, solids: &[] };
            Asset::MadeGround(Shapes::build(&collision)?, ground.bytes(), ground.faults)
        } else {
            ensure!(!tree.is_retired(key), GIVEN_UP);
            let branch = tree.branch(key);
            let made = set.set.read(&branch, true, &traffic).await.and_then(|own| Asset::of_tile(set, &branch, own));
            made.or_else(|error| Fault::of(&branch, error).map(Asset::Faulty))?
        };
        used.decoded_bytes.set(asset.measured_bytes().unwrap_or(0));
        Ok(asset)
    }
}
