//! The game as the driver's host: where each kind of payload goes.

use super::Consumers;
use super::assets::{Asset, WorldLoader};
use super::tiles::TileStreaming;
use crate::game::{LEVEL_COLOURS, LEVEL_VEILS};
use crate::pack::{Layer, Listing};
use crate::platform::{Clock, Loader, Stopwatch, modelled_ms};
use crate::render::Placement;
use crate::space::{Key, Tile, lifted};
use crate::stream::{Host, LoadEvent, Payload, Request, Work};
use crate::trace::StreamParts;
use crate::world::{FirstView, MapTile, Occlusion, World};
use std::collections::BTreeMap;
use std::ops::Range;

/// It lasts for one frame.
pub(super) struct FrameContext<'a, 'b> {
    pub loader: &'a mut Loader<WorldLoader>,
    pub world: &'a World,
    pub tiles: Option<&'a mut TileStreaming>,
    pub clock: &'a mut Clock,
    pub to: Consumers<'b>,
    pub occlusion: Option<&'a Occlusion>,
    pub map_tiles: &'a mut BTreeMap<Tile, MapTile>,
    /// Under `budget.all_at_once`, the main thread does the workers' jobs too, where it may wait for a read.
    pub loads_inline: bool,
    pub awaits_guides: bool,
    /// Whether a page or some occluders have come, so that the next plan may differ.
    pub has_new_guides: bool,
    pub first_view: Option<&'a mut FirstView>,
    pub began_s: f64,
    /// How long until the next chance to start a load.
    pub horizon_s: f64,
    pub modelled_ms: f64,
    pub parts: StreamParts,
    pub lap: Stopwatch,
}

impl FrameContext<'_, '_> {
    fn placement(&self, key: Key) -> Placement {
        let layer = if Layer::of(key) == Layer::CoarseSkyline { Layer::Skyline } else { Layer::of(key) };
        let level = LEVEL_COLOURS.iter().position(|level| level.0 == layer);
        Placement {
            anchor: lifted(self.world.layout().anchor(key), 0.0),
            is_far: layer <= Layer::District,
            colour: level.map(|level| LEVEL_COLOURS[level].1),
            veil: level.map_or(0, |level| LEVEL_VEILS[level]),
            bounds: None,
            pushed_back: [0.0; 2],
        }
    }

    fn set_page(&self, key: Key, listing: Option<Listing>) {
        if let Some(pack) = self.world.pack() {
            pack.set_page(key, listing);
        }
    }

    fn set_occluders(&self, tile: Tile, levels: Option<Vec<u8>>) {
        if let Some(Occlusion::Streamed(tiles)) = self.occlusion {
            match levels {
                Some(levels) => tiles.insert(tile, levels),
                None => tiles.remove(tile),
            }
        }
    }
}

impl Host for FrameContext<'_, '_> {
    type Asset = Asset;

    fn now_s(&self) -> f64 {
        self.clock.now_s()
    }

    fn can_start_load(&self) -> bool {
        self.loads_inline || self.loader.has_room(self.began_s, self.horizon_s)
    }

    fn start_load(&mut self, key: Key, payload: Payload) {
        self.first_view.iter_mut().for_each(|view| view.spend(payload.packed_bytes));
        match self.loads_inline {
            true => self.loader.load_now(key, payload, self.clock),
            false => self.loader.start(key, payload),
        }
    }

    fn puts_off(&self, request: &Request) -> bool {
        (self.awaits_guides && !Layer::of(request.key).is_page())
            || self.first_view.as_ref().is_some_and(|view| !view.has_room(request.packed_bytes))
            || (!self.loads_inline && self.loader.puts_off(request, self.began_s))
    }

    fn can_join_read(&self, key: Key) -> bool {
        self.loader.can_join_read(key) && self.first_view.as_ref().is_none_or(|view| view.admits(key))
    }

    fn end_read(&mut self) {
        self.loader.end_read(self.clock);
    }

    fn poll_load(&mut self) -> Option<LoadEvent<Asset>> {
        let mut event = self.loader.poll(self.clock)?;
        self.tiles.iter_mut().for_each(|tiles| tiles.take_in(&mut event));
        Some(event)
    }

    fn measure(&self, asset: &Asset) -> Option<u64> {
        asset.measured_bytes()
    }

    fn upload_bytes(&self, asset: &Asset) -> u64 {
        asset.upload_bytes()
    }

    fn upload(&mut self, asset: &mut Asset, bytes: Range<u64>) {
        if let Some(upload) = asset.upload() {
            self.to.residents.upload(self.to.gpu, upload, bytes);
        }
    }

    fn register(&mut self, key: Key, asset: Asset) {
        self.has_new_guides |= matches!(asset, Asset::Page(_) | Asset::Occluders(_));
        match asset {
            Asset::Drawn(upload) => self.to.residents.insert(Some(key), *upload, self.placement(key)),
            Asset::Tile(tile) => tile.into_iter().for_each(|tile| self.to.residents.insert(Some(key), tile.0, tile.1)),
            Asset::Listed(..) => self.tiles.iter_mut().for_each(|tiles| tiles.register_link(key, &asset)),
            Asset::Faulty(_) => unreachable!("it has become a failure"),
            Asset::Ground(shapes) | Asset::MadeGround(shapes, ..) => self.to.sim.add_ground(key.tile, shapes),
            Asset::NavMesh(mesh) => self.to.sim.life.people.set_nav_mesh(key.tile, Some(mesh)),
            Asset::Entities(entities) => self.to.sim.add_entities(key.tile, &entities),
            Asset::Sounds(emitters) => _ = self.to.emitters.insert(key.tile, emitters),
            Asset::Picture(picture) => {
                self.map_tiles
                    .insert(key.tile, MapTile { area: self.world.layout().square(key), picture: picture.into() });
            }
            Asset::Page(listing) => self.set_page(key, Some(*listing)),
            Asset::Occluders(levels) => self.set_occluders(key.tile, Some(levels)),
        }
    }

    fn register_backdrop(&mut self, asset: Asset) {
        let (upload, placement) = match asset {
            Asset::Drawn(upload) => (*upload, self.placement(self.world.layout().backdrop())),
            Asset::Tile(Some(plain)) => *plain,
            _ => return,
        };
        self.to.residents.insert(None, upload, placement);
    }

    fn unregister(&mut self, key: Key) {
        self.tiles.iter_mut().for_each(|tiles| tiles.unregister(key));
        match Layer::of(key) {
            Layer::Collision => self.to.sim.remove_ground(key.tile),
            Layer::Nav => self.to.sim.life.people.set_nav_mesh(key.tile, None),
            Layer::Entities => self.to.sim.remove_entities(key.tile),
            Layer::Audio => _ = self.to.emitters.remove(&key.tile),
            Layer::Picture => _ = self.map_tiles.remove(&key.tile),
            Layer::BlockIndex | Layer::Index => self.set_page(key, None),
            Layer::Sight => self.set_occluders(key.tile, None),
            _ => self.to.residents.remove(self.to.gpu, Some(key)),
        }
    }

    fn discard(&mut self, mut asset: Asset) {
        if let Some(upload) = asset.upload() {
            self.to.residents.discard(self.to.gpu, upload);
        }
    }

    fn busy_ms(&self) -> f64 {
        if self.clock.is_virtual() { self.modelled_ms } else { self.clock.now_s() * 1e3 }
    }

    fn on_work(&mut self, work: Work) {
        self.modelled_ms += modelled_ms(work);
        let part = match work {
            Work::Select => &mut self.parts.select_ms,
            Work::Load => &mut self.parts.load_ms,
            Work::Upload { .. } => &mut self.parts.upload_ms,
            Work::Register => &mut self.parts.register_ms,
            Work::TearDown => &mut self.parts.teardown_ms,
        };
        *part += self.lap.lap_ms();
    }
}
