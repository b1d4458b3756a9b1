//! The game as the streamer's host: where each kind of payload goes, and what streaming cost the frame.

use super::assets::{self, Asset, CityLoader};
use super::sound::Emitters;
use super::{Horizon, Settings};
use crate::draw::{Gpu, Placement, Residents};
use crate::pack::{Layer, Layout, Pack, Sight};
use crate::platform::{Clock, FRAME_S, IS_BROWSER, Loader, Stopwatch, modelled_ms};
use crate::sim::Sim;
use crate::space::{Key, lifted};
use crate::stream::{self, By, Driver, Host, LoadEvent, Payload, Request, Streamer, Transferred, Work};
use crate::trace::{DiskUse, Span, StreamParts};
use anyhow::{Result, anyhow};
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
    pub sight: Option<Arc<Sight>>,
    driver: Driver<Asset>,
    loader: Loader<CityLoader>,
    layout: Layout,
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
fn in_force(settings: &Settings, sight: &Option<Arc<Sight>>) -> stream::Settings {
    stream::Settings { by: if sight.is_some() { settings.stream.by } else { By::Radius }, ..settings.stream }
}

impl Streaming {
    pub fn new(pack: &Arc<Pack>, settings: &Settings, clock: &Clock) -> Result<Self> {
        let sight = pack.sight()?.map(Arc::new);
        let mut streamer = Streamer::new(assets::catalog(pack, sight.as_ref(), settings)?, in_force(settings, &sight))
            .map_err(explain)?;
        sight.iter().for_each(|sight| streamer.set_visibility(Horizon::new(sight.clone())));
        let (assets, skyline, mut driver) =
            (CityLoader(pack.clone()), Layer::Skyline.whole(), Driver::new(settings.budgets));
        let backdrop = pack.load_whole(Layer::Skyline, |buffer| assets.decode(skyline, buffer))?;
        driver.set_backdrop(backdrop, pack.entry(skyline).map_or(0, |entry| entry.bytes));
        Ok(Self { streamer, sight, driver, loader: Loader::new(assets, settings.loader, clock)?, layout: pack.layout })
    }

    /// Refused settings change nothing.
    pub fn apply(&mut self, settings: &Settings, clock: &Clock) -> Result<()> {
        self.streamer.set_settings(in_force(settings, &self.sight)).map_err(explain)?;
        for layer in Layer::STREAMED {
            self.streamer.set_reach(layer.id(), settings.reach_of(layer))?;
        }
        self.driver.budgets = settings.budgets;
        self.loader.set_settings(settings.loader, clock)
    }

    /// The frame that began at `now_s`, which is `dt_s` after the last.
    pub fn run_frame(&mut self, now_s: f64, dt_s: f64, clock: &mut Clock, consumers: Consumers) -> StreamCost {
        self.loader.begin_frame();
        let mut frame = FrameContext {
            loader: &mut self.loader,
            layout: &self.layout,
            clock,
            to: consumers,
            loads_inline: self.streamer.settings().unlimited && !IS_BROWSER,
            began_s: now_s,
            horizon_s: dt_s.clamp(FRAME_S, 0.25),
            modelled_ms: 0.0,
            parts: StreamParts::default(),
            lap: Stopwatch::start(),
        };
        let transferred = self.driver.run_frame(&mut self.streamer, &mut frame, now_s);
        frame.to.residents.compact(
            frame.to.gpu,
            self.driver.budgets.upload_bytes.saturating_sub(transferred.upload_bytes).min(COMPACTION_BYTES_MAX),
        );
        let disk = frame.loader.end_frame(frame.clock);
        frame.on_work(Work::Load);
        let stalled_s = if frame.clock.is_virtual() { frame.clock.now_s() - now_s } else { 0.0 };
        let adjust_ms = stalled_s * 1e3 - frame.loader.waited_ms;
        frame.parts.load_ms += adjust_ms;
        StreamCost { transferred, parts: frame.parts, disk, adjust_ms }
    }

    /// Whether the skyline, which stands in for everything else, is on the GPU.
    pub fn has_backdrop(&self) -> bool {
        !self.driver.is_uploading_backdrop()
    }

    /// Why each payload that is failing last failed.
    pub fn failures(&self) -> &BTreeMap<Key, String> {
        self.driver.failures()
    }

    /// Says why, if a cell's ground has failed too often to be waited for.
    pub fn broken_ground(&self, key: Key) -> Option<String> {
        let reason = self.failures().get(&key).filter(|_| self.streamer.status(key).is_some_and(|s| s.is_broken))?;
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
        match self.loads_inline {
            true => self.loader.load_now(key, payload, self.clock),
            false => self.loader.start(key, payload),
        }
    }

    fn puts_off(&self, request: &Request) -> bool {
        !self.loads_inline && self.loader.puts_off(request, self.began_s)
    }

    fn can_join_read(&self, key: Key) -> bool {
        self.loader.can_join_read(key)
    }

    fn end_read(&mut self) {
        self.loader.end_read(self.clock);
    }

    fn poll_load(&mut self) -> Option<LoadEvent<Asset>> {
        self.loader.poll(self.clock)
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
        }
    }

    fn register_backdrop(&mut self, asset: Asset) {
        if let Asset::Drawn(upload) = asset {
            self.to.residents.insert(None, *upload, self.placement(Layer::Skyline.whole()));
        }
    }

    fn unregister(&mut self, key: Key) {
        match Layer::of(key) {
            Layer::Collision => self.to.sim.remove_ground(key.tile),
            Layer::Nav => self.to.sim.life.people.set_nav_mesh(key.tile, None),
            Layer::Entities => self.to.sim.remove_entities(key.tile),
            Layer::Audio => _ = self.to.emitters.remove(&key.tile),
            _ => self.to.residents.remove(self.to.gpu, key),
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
