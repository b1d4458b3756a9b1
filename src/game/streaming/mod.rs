//! Streaming the city for one game, and what that cost the frame.

pub(super) mod assets;
mod host;
mod planner;
pub(super) mod sources;
mod tiles;

use super::Settings;
use super::sound::Emitters;
use crate::pack::{Layer, WorldMetadata};
use crate::platform::{Clock, DiskUse, FRAME_S, IS_BROWSER, Loader, Span, Stopwatch};
use crate::render::{Gpu, Residents};
use crate::sim::Sim;
use crate::space::{Key, Rect, Tile};
use crate::stream::{self, By, Cause, Driver, Host, Reach, Request, Roads, Shape, Streamer, Transferred, Work};
use crate::trace::StreamParts;
use crate::world::tileset::TILES;
use crate::world::{self, AlwaysResident, FirstView, MapTile, Occlusion, World};
use anyhow::{Result, anyhow};
use assets::{Asset, WorldLoader};
use glam::DVec2;
use host::FrameContext;
use planner::Planner;
use std::collections::BTreeMap;
use tiles::TileStreaming;

/// What one frame of streaming did.
#[derive(Clone, Copy, Default)]
pub struct StreamCost {
    pub transferred: Transferred,
    pub parts: StreamParts,
    pub disk: DiskUse,
    pub plan_ms: f64,
    pub nodes_touched: u64,
    /// What the virtual clock adds to the wall's time, and has added to `parts`. A wait for the workers is not the
    /// frame's, and a naive wait for a simulated disk is.
    pub adjust_ms: f64,
}

/// Where payloads are put to use.
pub struct Consumers<'a> {
    pub sim: &'a mut Sim,
    pub residents: &'a mut Residents,
    pub emitters: &'a mut Emitters,
    pub gpu: &'a mut dyn Gpu,
}

pub struct Streaming {
    pub streamer: Streamer,
    /// Only a tileset has one.
    pub tiles: Option<TileStreaming>,
    /// `None` for a tileset, and for a pack of format 1.
    pub occlusion: Option<Occlusion>,
    pub always: AlwaysResident,
    pub map_tiles: BTreeMap<Tile, MapTile>,
    /// Whether a pin [waited](world::awaits_guides) in the last frame.
    awaits_guides: bool,
    /// Whether the pack's server is not answering.
    pub has_outage: bool,
    /// Only until the first frame, and only for a pack on a server.
    first_view: Option<FirstView>,
    planner: Planner,
    driver: Driver<Asset>,
    loader: Loader<WorldLoader>,
    pub world: World,
}

fn explain(error: stream::Error) -> anyhow::Error {
    match error {
        stream::Error::Memory { least_bytes } => {
            let least_mib = (crate::text::mib(least_bytes) * 10.0).ceil() / 10.0;
            anyhow!(
                "budget.memory_mib must be at least {least_mib} for this city, to hold the ground and what is always resident"
            )
        }
        other => other.into(),
    }
}

/// A pack that knows nothing of sight is streamed by radius.
fn in_force(settings: &Settings, world: &World) -> stream::Settings {
    stream::Settings {
        by: if world.has_errors() { settings.stream.by } else { By::Radius },
        error_px: settings.stream.error_px / world.error_scale(),
        ..settings.stream
    }
}

fn reach_of(settings: &Settings, world: &World, layer: Layer) -> Reach {
    let (stream::Settings { by, shape, visibility, .. }, given) = (settings.stream, settings.reach_of(layer));
    match layer {
        // Occluders are loaded only if something asks what they hide.
        Layer::Sight if !(by == By::Sight && visibility) => Reach { near_m: 0.0, far_m: 0.0 },
        // The plain frustum is what other viewers of a tileset do, and they have no near disc.
        TILES if world.tileset().is_some() && (by, shape, visibility) == (By::Sight, Shape::Frustum, false) => {
            Reach { near_m: 0.0, ..given }
        }
        _ => given,
    }
}

/// A tileset, and a pack from before format 3, have one picture of the whole world, which is always resident.
fn whole_map(world: &World, metadata: &WorldMetadata) -> Result<Option<(Tile, MapTile)>> {
    let area = Rect { min: metadata.picture_corner, max: metadata.picture_corner + metadata.picture_side_m };
    let picture = match world {
        World::City(pack) if pack.layout.is_whole(Layer::Picture) => pack.whole_picture()?.into(),
        World::City(_) => return Ok(None),
        World::Tiles(set, _) => set.overview.picture.clone(),
    };
    Ok(Some((Tile::default(), MapTile { area, picture })))
}

/// A getaway takes no notice of one-way streets, so each road is given in both directions.
fn roads_of(metadata: &WorldMetadata) -> Roads {
    let junctions = (0..metadata.nodes.len() as u32).map(|node| metadata.node(node));
    let mut roads = Vec::with_capacity(2 * metadata.roads.iter().len());
    for road in metadata.roads.both_ways() {
        roads.push(stream::Road { ends: road.ends, half_width_m: road.half_width_m, lane_m: road.lane_m });
    }
    Roads::new(junctions.collect(), roads)
}

impl Streaming {
    /// `world` must be [its own](World::for_one_game).
    pub fn new(world: &World, metadata: &WorldMetadata, settings: &Settings, clock: &Clock) -> Result<Self> {
        let occlusion = world.pack().map(|pack| Occlusion::of(pack)).transpose()?.flatten();
        let catalog = world.catalog(|layer| reach_of(settings, world, layer))?;
        let mut streamer = Streamer::new(catalog, in_force(settings, world)).map_err(explain)?;
        if !metadata.lacks_streets {
            streamer.set_roads(roads_of(metadata));
        }
        occlusion.iter().for_each(|occlusion| streamer.set_visibility(occlusion.visibility(metadata)));
        let (backdrop, mut driver) = (Asset::backdrop(world)?, Driver::new(settings.budgets));
        let upload_bytes = backdrop.upload_bytes();
        driver.set_backdrop(backdrop, upload_bytes);
        Ok(Self {
            tiles: if let World::Tiles(set, tree) = world {
                Some(TileStreaming::new(set, tree, &mut streamer))
            } else {
                None
            },
            streamer,
            occlusion,
            always: world.pack().map(|pack| AlwaysResident::of(pack)).unwrap_or_default(),
            map_tiles: whole_map(world, metadata)?.into_iter().collect(),
            awaits_guides: false,
            has_outage: false,
            first_view: world.pack().and_then(|pack| FirstView::of(pack, clock)),
            planner: Planner::start()?,
            driver,
            loader: Loader::new(WorldLoader::new(world.clone()), settings.loader, clock)?,
            world: world.clone(),
        })
    }

    /// Has the map's picture streamed within `radius_m` of each camera.
    pub fn show_map(&mut self, radius_m: f64) {
        if self.world.pack().is_some_and(|pack| !pack.layout.is_whole(Layer::Picture)) {
            _ = self.streamer.set_reach(Layer::Picture.id(), Reach { near_m: radius_m, far_m: radius_m });
        }
    }

    /// Refused settings change nothing.
    pub fn apply(&mut self, settings: &Settings, clock: &Clock) -> Result<()> {
        self.streamer.set_settings(in_force(settings, &self.world)).map_err(explain)?;
        for layer in Layer::CONTENT.into_iter().chain([Layer::Sight]) {
            self.streamer.set_reach(layer.id(), self.world.reach(layer, reach_of(settings, &self.world, layer)))?;
        }
        self.driver.budgets = settings.budgets;
        self.loader.set_settings(settings.loader, clock)
    }

    /// The frame that began at `now_s`, which is `dt_s` after the last.
    pub fn run_frame(&mut self, now_s: f64, dt_s: f64, clock: &mut Clock, consumers: Consumers) -> StreamCost {
        let (lap, touched_before) = (Stopwatch::start(), self.streamer.nodes_touched());
        self.loader.begin_frame();
        if std::mem::replace(&mut self.awaits_guides, world::awaits_guides(&self.streamer)) && !self.awaits_guides {
            self.streamer.replan();
        }
        let plans = self.planner.exchange(&mut self.streamer, now_s, clock);
        self.first_view.iter_mut().for_each(|view| view.begin_frame(&self.streamer));
        let mut frame = FrameContext {
            awaits_guides: self.awaits_guides,
            has_new_guides: false,
            first_view: self.first_view.as_mut(),
            occlusion: self.occlusion.as_ref(),
            map_tiles: &mut self.map_tiles,
            loader: &mut self.loader,
            world: &self.world,
            tiles: self.tiles.as_mut(),
            clock,
            to: consumers,
            loads_inline: self.streamer.settings().unlimited && !IS_BROWSER,
            began_s: now_s,
            horizon_s: dt_s.clamp(FRAME_S, 0.25),
            modelled_ms: 0.0,
            parts: StreamParts { select_ms: -plans.waited_ms, ..StreamParts::default() },
            lap,
        };
        let transferred = self.driver.run_frame(&mut self.streamer, &mut frame, now_s);
        // The virtual clock does not count the wait for a server.
        self.has_outage = !frame.clock.is_virtual() && self.world.outage().is_some();
        if self.has_outage {
            // The places in flight are all taken, but more of them would not help.
            self.streamer.defer_queued(Cause::Disk);
        }
        if frame.has_new_guides {
            self.streamer.catalog().note_change();
            if frame.loads_inline {
                self.streamer.replan();
            }
        }
        frame.to.residents.shrink(frame.to.gpu);
        let disk = frame.loader.end_frame(frame.clock);
        frame.on_work(Work::Load);
        let stalled_s = if frame.clock.is_virtual() { frame.clock.now_s() - now_s } else { 0.0 };
        let adjust_ms = stalled_s * 1e3 - frame.loader.waited_ms;
        frame.parts.load_ms += adjust_ms;
        let nodes_touched = self.streamer.nodes_touched() - touched_before + plans.nodes;
        let adjust_ms = adjust_ms - plans.waited_ms;
        StreamCost { transferred, parts: frame.parts, disk, plan_ms: plans.ms, nodes_touched, adjust_ms }
    }

    /// Once the near disc is resident: whether the first frame should still wait, for the skyline that stands in for
    /// everything else, or for more of what it will see.
    pub fn delays_first_frame(&mut self, now_s: f64) -> bool {
        let is_loading = self.is_loading();
        self.driver.is_uploading_backdrop()
            || self.tiles.as_mut().is_some_and(|tiles| tiles.delays_first_frame(&self.streamer, is_loading, now_s))
            || self.first_view.as_mut().is_some_and(|view| view.is_worth_waiting(&self.streamer, now_s))
    }

    /// From now on, all that is wanted may be loaded.
    pub fn end_start(&mut self) {
        self.first_view = None;
    }

    /// Whether anything that is wanted is not resident.
    pub fn is_loading(&self) -> bool {
        self.streamer.pending().any(|status| status.wanted)
            || self.planner.is_busy()
            || self.streamer.has_unplanned_nodes()
            || self.driver.is_uploading_backdrop()
    }

    /// Whether the entities of some cell within `radius_m` of `spot` are still on their way.
    pub fn awaits_entities(&self, spot: DVec2, radius_m: f64) -> bool {
        let (layer, catalog) = (Layer::Entities, self.streamer.catalog());
        let near = catalog.grid(layer.id()).touching(Rect::around(spot, DVec2::splat(radius_m)));
        let mut keys =
            near.tiles().map(|tile| layer.at(tile)).filter(|&key| catalog.square(key).distance(spot) <= radius_m);
        let is_coming = |key: Key| {
            let awaited = catalog.missing_page(key).unwrap_or(key);
            let Some(status) = self.streamer.status(awaited).filter(|status| status.wanted) else { return false };
            let waits_for = status.request.and_then(|request| request.waiting_for());
            let is_broken = |key| self.streamer.status(key).is_some_and(|status| status.is_broken);
            waits_for.is_some_and(|cause| cause != Cause::Memory) && !catalog.needs(key).chain([key]).any(is_broken)
        };
        keys.any(is_coming)
    }

    /// Whether the last load of a cell's payload failed, or that of its page.
    pub fn is_failing(&self, key: Key) -> bool {
        self.streamer.catalog().page_of(key).into_iter().chain([key]).any(|key| self.failures().contains_key(&key))
    }

    /// Why each payload that is failing last failed.
    pub fn failures(&self) -> &BTreeMap<Key, String> {
        self.driver.failures()
    }

    /// Says why, if a cell's ground has failed too often to be waited for.
    pub fn broken_ground(&self, key: Key) -> Option<String> {
        let broken = |key| self.failures().get(&key).filter(|_| self.streamer.status(key).is_some_and(|s| s.is_broken));
        let of_page = || {
            Some(format!("its page of the index cannot be read: {}", broken(self.streamer.catalog().page_of(key)?)?))
        };
        let reason = broken(key).cloned().or_else(of_page)?;
        Some(format!("the ground at cell {}, {} cannot be loaded: {reason}", key.tile.x, key.tile.z))
    }

    pub fn became_ready(&self) -> &[Request] {
        self.driver.became_ready()
    }

    /// What the workers were heard to have done in the last frame.
    pub fn spans(&self) -> &[Span] {
        &self.loader.spans
    }
}
