//! The game as the streamer's host: where each kind of payload goes, and what streaming cost the frame.

pub(super) mod assets;
mod planner;
pub(super) mod sources;

use super::Settings;
use super::sound::Emitters;
use crate::pack::{Layer, Layout, Pack, WorldMetadata};
use crate::platform::{Clock, DiskUse, FRAME_S, IS_BROWSER, Loader, Span, Stopwatch, modelled_ms};
use crate::render::{Gpu, Placement, Residents};
use crate::sim::Sim;
use crate::space::{Key, Rect, lifted};
use crate::stream::{
    self, By, Cause, Driver, Horizon, Host, LoadEvent, Occluders, Payload, PinId, PinProgress, Request, Roads,
    Streamer, Transferred, Work,
};
use crate::trace::StreamParts;
use crate::world::{self, FirstView, Pager};
use anyhow::{Result, anyhow};
use assets::{Asset, CityLoader};
use glam::DVec2;
use planner::Planner;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// How much of the upload budget that is left over a frame may spend on emptying a page.
const COMPACTION_BYTES_MAX: u64 = 1 << 20;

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
    /// `None` for a pack of format 1.
    pub occluders: Option<Arc<Occluders>>,
    pub pager: Pager,
    /// Whether the pack's server is not answering.
    pub has_outage: bool,
    /// Only until the first frame, and only for a paged pack.
    first_view: Option<FirstView>,
    planner: Planner,
    driver: Driver<Asset>,
    loader: Loader<CityLoader>,
    pack: Arc<Pack>,
}

fn explain(error: stream::Error) -> anyhow::Error {
    match error {
        stream::Error::Memory { least_bytes } => {
            let least_mib = (crate::text::mib(least_bytes) * 10.0).ceil() / 10.0;
            anyhow!(
                "budget.memory_mib must be at least {least_mib} for this city, to hold the skyline, the atlas and the ground"
            )
        }
        other => other.into(),
    }
}

/// A pack that knows nothing of sight is streamed by radius.
fn in_force(settings: &Settings, occluders: &Option<Arc<Occluders>>) -> stream::Settings {
    stream::Settings { by: if occluders.is_some() { settings.stream.by } else { By::Radius }, ..settings.stream }
}

/// A getaway takes no notice of one-way streets, so each road is given in both directions.
fn roads_of(metadata: &WorldMetadata) -> Roads {
    let junctions = (0..metadata.nodes.len() as u32).map(|node| metadata.node(node));
    let both_ways = metadata.roads.iter().flat_map(|road| [*road, road.reversed()]);
    let roads =
        both_ways.map(|road| stream::Road { ends: road.ends, half_width_m: road.half_width_m, lane_m: road.lane_m });
    Roads::new(junctions.collect(), roads.collect())
}

impl Streaming {
    pub fn new(pack: &Arc<Pack>, metadata: &WorldMetadata, settings: &Settings, clock: &Clock) -> Result<Self> {
        let occluders = pack.occluders()?.map(Arc::new);
        let catalog = world::catalog(pack, |layer| settings.reach_of(layer))?;
        let mut streamer = Streamer::new(catalog, in_force(settings, &occluders)).map_err(explain)?;
        streamer.set_roads(roads_of(metadata));
        occluders.iter().for_each(|occluders| streamer.set_visibility(Horizon::new(occluders.clone())));
        let (assets, mut driver) = (CityLoader(pack.clone()), Driver::new(settings.budgets));
        let skyline = if pack.is_paged { Layer::CoarseSkyline } else { Layer::Skyline };
        let backdrop = pack.load_whole(skyline, |buffer| assets.decode(skyline.whole(), buffer))?;
        driver.set_backdrop(backdrop, pack.entry(skyline.whole()).map_or(0, |entry| entry.bytes));
        let (pager, loader) = (Pager::new(pack)?, Loader::new(assets, settings.loader, clock)?);
        let (first_view, planner) = (FirstView::of(pack), Planner::start()?);
        let pack = pack.clone();
        Ok(Self { streamer, occluders, pager, has_outage: false, first_view, planner, driver, loader, pack })
    }

    /// Refused settings change nothing.
    pub fn apply(&mut self, settings: &Settings, clock: &Clock) -> Result<()> {
        self.streamer.set_settings(in_force(settings, &self.occluders)).map_err(explain)?;
        for layer in Layer::STREAMED {
            self.streamer.set_reach(layer.id(), settings.reach_of(layer))?;
        }
        self.driver.budgets = settings.budgets;
        self.loader.set_settings(settings.loader, clock)
    }

    /// The frame that began at `now_s`, which is `dt_s` after the last.
    pub fn run_frame(&mut self, now_s: f64, dt_s: f64, clock: &mut Clock, consumers: Consumers) -> StreamCost {
        let (lap, touched_before) = (Stopwatch::start(), self.streamer.nodes_touched());
        self.loader.begin_frame();
        let plans = self.planner.exchange(&mut self.streamer, now_s, clock);
        let awaits_page = self.pager.load_for_pins(&self.streamer, &mut self.loader, clock);
        self.first_view.iter_mut().for_each(|view| view.begin_frame(&self.streamer));
        let is_playing = self.first_view.is_none();
        let mut frame = FrameContext {
            awaits_page,
            first_view: self.first_view.as_mut(),
            for_pager: Vec::new(),
            loader: &mut self.loader,
            layout: &self.pack.layout,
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
        self.has_outage = !frame.clock.is_virtual() && self.pack.outage().is_some();
        if self.has_outage {
            // The places in flight are all taken, but more of them would not help.
            self.streamer.defer_queued(Cause::Disk);
        }
        for event in frame.for_pager.drain(..) {
            match self.pager.on_load_event(event, self.streamer.catalog()) {
                Some(Asset::Drawn(skyline)) => {
                    let bytes = skyline.bytes();
                    self.driver.set_backdrop(Asset::Drawn(skyline), bytes);
                }
                Some(Asset::Picture(picture)) => self.pager.picture = Some(Arc::new(picture)),
                _ => {}
            }
        }
        if !awaits_page {
            self.pager.load_ahead(&self.streamer, frame.loader, frame.clock, is_playing);
        }
        frame.to.residents.compact(
            frame.to.gpu,
            self.driver.budgets.upload_bytes.saturating_sub(transferred.upload_bytes).min(COMPACTION_BYTES_MAX),
        );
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
        self.driver.is_uploading_backdrop()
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
            || self.pager.is_loading()
            || self.driver.is_uploading_backdrop()
    }

    /// Whether the entities of some cell within `radius_m` of `spot` are still on their way.
    pub fn awaits_entities(&self, spot: DVec2, radius_m: f64) -> bool {
        let (layer, catalog) = (Layer::Entities, self.streamer.catalog());
        let near = catalog.grid(layer.id()).touching(Rect::around(spot, DVec2::splat(radius_m)));
        let mut keys =
            near.tiles().map(|tile| layer.at(tile)).filter(|&key| catalog.square(key).distance(spot) <= radius_m);
        let is_coming = |key: Key| {
            let Some(status) = self.streamer.status(key).filter(|status| status.wanted) else { return false };
            let waits_for = status.request.and_then(|request| request.waiting_for());
            let has_failed = catalog.needs(key).chain([key]).any(|key| self.is_failing(key));
            waits_for.is_some_and(|cause| cause != Cause::Memory) && !has_failed
        };
        keys.any(is_coming)
    }

    /// The streamer's, but a tile whose page cannot be loaded has failed.
    pub fn pin_progress(&self, id: PinId) -> PinProgress {
        let mut progress = self.streamer.pin_progress(id);
        let keys = self.streamer.pins().iter().filter(|pin| pin.id == id).flat_map(|pin| &pin.keys);
        let lost = keys.filter(|&&key| self.broken_page(key).is_some()).count().min(progress.loading);
        (progress.loading, progress.failed) = (progress.loading - lost, progress.failed + lost);
        progress
    }

    fn broken_page(&self, key: Key) -> Option<&String> {
        self.pager.broken(Layer::page_of(key.tile)).filter(|_| Layer::of(key).is_paged())
    }

    /// Whether the last load of a cell's payload failed, or that of its page.
    pub fn is_failing(&self, key: Key) -> bool {
        self.failures().contains_key(&key) || self.pager.failures.contains_key(&Layer::page_of(key.tile))
    }

    /// Why each payload that is failing last failed.
    pub fn failures(&self) -> &BTreeMap<Key, String> {
        self.driver.failures()
    }

    /// Says why, if a cell's ground has failed too often to be waited for.
    pub fn broken_ground(&self, key: Key) -> Option<String> {
        let own = self.failures().get(&key).filter(|_| self.streamer.status(key).is_some_and(|s| s.is_broken));
        let of_page = || Some(format!("its page of the index cannot be read: {}", self.broken_page(key)?));
        let reason = own.cloned().or_else(of_page)?;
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

/// The driver's host, for one frame.
struct FrameContext<'a, 'b> {
    loader: &'a mut Loader<CityLoader>,
    layout: &'a Layout,
    clock: &'a mut Clock,
    to: Consumers<'b>,
    /// Under `budget.all_at_once`, the main thread does the workers' jobs too, where it may wait for a read.
    loads_inline: bool,
    /// Whether a pin is waiting for a page of the index. Loads that began meanwhile would get ahead of its own.
    awaits_page: bool,
    first_view: Option<&'a mut FirstView>,
    for_pager: Vec<LoadEvent<Asset>>,
    began_s: f64,
    /// How long until the next chance to start a load.
    horizon_s: f64,
    modelled_ms: f64,
    parts: StreamParts,
    lap: Stopwatch,
}

impl FrameContext<'_, '_> {
    fn placement(&self, key: Key) -> Placement {
        Placement { anchor: lifted(self.layout.anchor(key), 0.0), children: self.layout.children(key) }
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
        self.awaits_page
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
        loop {
            match self.loader.poll(self.clock)? {
                event if Layer::STREAMED.contains(&Layer::of(event.key)) => return Some(event),
                event => self.for_pager.push(event),
            }
        }
    }

    fn upload_bytes(&self, asset: &Asset) -> u64 {
        if let Asset::Drawn(upload) = asset { upload.bytes() } else { 0 }
    }

    fn upload(&mut self, asset: &mut Asset, bytes: Range<u64>) {
        if let Asset::Drawn(upload) = asset {
            self.to.residents.upload(self.to.gpu, upload, bytes);
        }
    }

    fn register(&mut self, key: Key, asset: Asset) {
        match asset {
            Asset::Drawn(upload) => self.to.residents.insert(Some(key), *upload, self.placement(key)),
            Asset::Props(props) => self.to.residents.insert_props(key, props, self.placement(key)),
            Asset::Ground(shapes) => self.to.sim.add_ground(key.tile, shapes),
            Asset::NavMesh(mesh) => self.to.sim.life.people.set_nav_mesh(key.tile, Some(mesh)),
            Asset::Entities(entities) => self.to.sim.add_entities(key.tile, &entities),
            Asset::Sounds(emitters) => _ = self.to.emitters.insert(key.tile, emitters),
            Asset::Picture(_) | Asset::Page => {}
        }
    }

    fn register_backdrop(&mut self, asset: Asset) {
        if let Asset::Drawn(upload) = asset {
            self.to.residents.remove(self.to.gpu, None);
            self.to.residents.insert(None, *upload, self.placement(Layer::Skyline.whole()));
        }
    }

    fn unregister(&mut self, key: Key) {
        match Layer::of(key) {
            Layer::Collision => self.to.sim.remove_ground(key.tile),
            Layer::Nav => self.to.sim.life.people.set_nav_mesh(key.tile, None),
            Layer::Entities => self.to.sim.remove_entities(key.tile),
            Layer::Audio => _ = self.to.emitters.remove(&key.tile),
            _ => self.to.residents.remove(self.to.gpu, Some(key)),
        }
    }

    fn discard(&mut self, asset: Asset) {
        if let Asset::Drawn(upload) = asset {
            self.to.residents.discard(self.to.gpu, *upload);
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
