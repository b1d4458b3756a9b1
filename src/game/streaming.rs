//! The main thread's share of streaming: it carries out the streamer's decisions, within the frame's budgets.

use super::Settings;
use super::supply::{self, Built, CitySupply, Unseen};
use crate::draw::{Content, Gpu, Haste, Meter, Scene, Upload};
use crate::loader::{Chore, Clock, FRAME_S, Loader, Progress, Slice, Span};
use crate::pack::Pack;
use crate::sim::Sim;
use crate::space::{Key, Layer};
use crate::stream::{self, Cause, Event, Streamer};
use crate::trace::StreamParts;
use anyhow::{Context, Result, anyhow};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

/// The slice while something in view is overdue: a late picture is worse than a long frame.
const OVERDUE_SLICE_MS: f64 = 5.0;
/// A payload has time to spare while its deadline is farther off than this, which a pin's never is.
const SPARE_S: f64 = 1.0;

/// Decoded, and waiting for the main thread.
enum Staged {
    Unseen(Unseen),
    Drawn(Content, Upload),
}

/// What one frame of streaming did.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub upload_bytes: u64,
    pub read_bytes: u64,
    pub parts: StreamParts,
    /// What the virtual clock adds to the wall's time, and has added to `parts`. A wait for the workers is not the
    /// frame's, and a naive wait for a simulated disk is.
    pub adjust_ms: f64,
}

pub struct Streaming {
    pub streamer: Streamer,
    pub scene: Scene,
    pub emitters: super::hearing::Emitters,
    loader: Loader<CitySupply>,
    /// Only ever looked up or summed, so its order cannot leak into a result.
    staged: FxHashMap<Key, Staged>,
    /// Refilled each frame, and kept so that a steady one allocates nothing.
    order: Vec<Key>,
    heard: Vec<(Key, Progress<Built>, f64)>,
    /// Why each payload that is failing last failed.
    pub failures: BTreeMap<Key, String>,
    /// Requests that have become ready after their deadline, for the game to take.
    pub late: Vec<stream::Request>,
}

/// What one frame's chores share.
struct Shift<'a> {
    clock: &'a mut Clock,
    sim: &'a mut Sim,
    gpu: &'a mut dyn Gpu,
    slice: Slice,
    meter: Meter,
    parts: StreamParts,
    lap_began: Instant,
}

impl Shift<'_> {
    /// Books the time since the last lap to one part.
    fn lap(&mut self, part: fn(&mut StreamParts) -> &mut f64) {
        let now = Instant::now();
        *part(&mut self.parts) += (now - std::mem::replace(&mut self.lap_began, now)).as_secs_f64() * 1e3;
    }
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

impl Streaming {
    pub fn new(pack: &Arc<Pack>, prop_ends: Vec<u32>, settings: &Settings) -> Result<Self> {
        let mut this = Self {
            streamer: Streamer::new(supply::catalog(pack, settings)?, settings.stream).map_err(explain)?,
            scene: Scene::new(pack.layout, prop_ends),
            loader: Loader::new(CitySupply(pack.clone()), settings.loader)?,
            staged: FxHashMap::default(),
            order: Vec::new(),
            heard: Vec::new(),
            emitters: BTreeMap::new(),
            failures: BTreeMap::new(),
            late: Vec::new(),
        };
        let backdrop = pack
            .load(Layer::Skyline.whole())
            .and_then(|words| Ok(Built::Drawn(Content::Mesh(pack.mesh(Layer::Skyline.whole(), &words)?), words)));
        this.stage(Layer::Skyline.whole(), backdrop.with_context(|| pack.damage(Layer::Skyline))?);
        Ok(this)
    }

    /// Refused settings change nothing.
    pub fn apply(&mut self, settings: &Settings, clock: &Clock) -> Result<()> {
        self.streamer.set_settings(settings.stream).map_err(explain)?;
        for (layer, reach) in Layer::STREAMED.into_iter().zip(settings.reach) {
            self.streamer.set_reach(layer.id(), reach)?;
        }
        self.loader.set_settings(settings.loader, clock)
    }

    /// Whether the skyline, which stands in for everything else, is on the GPU.
    pub fn has_backdrop(&self) -> bool {
        !self.staged.contains_key(&Layer::Skyline.whole())
    }

    /// One frame of streaming, at the time `now_s`. `dt_s` is how long the last one took.
    pub fn pump(
        &mut self,
        settings: &Settings,
        (now_s, dt_s): (f64, f64),
        clock: &mut Clock,
        sim: &mut Sim,
        gpu: &mut dyn Gpu,
    ) -> Effort {
        let naive = settings.stream.unlimited;
        let (parts, lap_began) = (StreamParts::default(), Instant::now());
        let waiting = self
            .staged
            .values()
            .map(|staged| if let Staged::Drawn(_, upload) = staged { upload.left_bytes() } else { 0 });
        let meter = Meter::new(if naive { u64::MAX } else { settings.upload_bytes }, waiting.sum());
        let mut shift = Shift { slice: clock.slice(), clock, sim, gpu, meter, parts, lap_began };
        self.streamer.update(now_s);
        shift.slice.did(Chore::Select);
        shift.lap(|parts| &mut parts.select_ms);
        self.failures.retain(|&key, _| self.streamer.status(key).is_some());

        let mut heard = std::mem::take(&mut self.heard);
        let waited = self.loader.poll(shift.clock, |key, progress, at_s| heard.push((key, progress, at_s)));
        let mut read_bytes: u64 = heard.drain(..).map(|(key, progress, at_s)| self.hear(key, progress, at_s)).sum();
        self.heard = heard;
        while naive && let Some((key, payload)) = self.next_load() {
            let built = self.loader.load_now(key, payload, shift.clock);
            read_bytes += self.hear(key, Progress::Read, shift.clock.now_s());
            self.hear(key, Progress::Done(built), shift.clock.now_s());
        }
        shift.lap(|parts| &mut parts.load_ms);
        let slice_ms = match settings.main_ms {
            _ if naive => f64::INFINITY,
            main_ms if self.streamer.is_overdue() => main_ms.max(OVERDUE_SLICE_MS),
            main_ms => main_ms,
        };
        self.do_chores(&mut shift, slice_ms);
        while self.loader.has_room(now_s, dt_s.clamp(FRAME_S, 0.25))
            && let Some((key, payload)) = self.next_load()
        {
            self.loader.start(key, payload, shift.clock);
        }
        shift.lap(|parts| &mut parts.load_ms);
        let stalled_s = if shift.clock.is_virtual() { shift.clock.now_s() - now_s } else { 0.0 };
        let adjust_ms = (stalled_s - waited.as_secs_f64()) * 1e3;
        shift.parts.load_ms += adjust_ms;
        Effort { upload_bytes: shift.meter.spent_bytes, read_bytes, parts: shift.parts, adjust_ms }
    }

    /// What the workers were heard to have done in the last frame.
    pub fn spans(&self) -> &[Span] {
        &self.loader.spans
    }

    fn next_load(&mut self) -> Option<(Key, stream::Payload)> {
        let key = self.streamer.poll_load()?;
        Some((key, self.streamer.catalog().payload(key)?))
    }

    /// Passes the loader's news to the streamer, and returns the bytes that it says were read.
    fn hear(&mut self, key: Key, progress: Progress<Built>, at_s: f64) -> u64 {
        let event = match progress {
            Progress::Read => Event::Read,
            Progress::Done(Ok(built)) => {
                self.failures.remove(&key);
                self.stage(key, built);
                Event::Decoded
            }
            Progress::Done(Err(error)) => {
                self.failures.insert(key, format!("{error:#}"));
                Event::Failed
            }
        };
        self.streamer.handle(key, event, at_s);
        self.streamer.catalog().payload(key).filter(|_| event == Event::Read).map_or(0, |payload| payload.packed_bytes)
    }

    fn stage(&mut self, key: Key, built: Built) {
        let staged = match built {
            Built::Unseen(unseen) => Staged::Unseen(unseen),
            Built::Drawn(content, words) => Staged::Drawn(content, Upload::new(words, &mut self.scene.residents.pool)),
        };
        self.staged.insert(key, staged);
    }

    /// Ground goes first. Teardown then has half the slice, or it could fall behind for ever, and whatever is left at
    /// the end. Each kind of chore gets one turn even in a slice that is already spent.
    fn do_chores(&mut self, shift: &mut Shift, slice_ms: f64) {
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        order.extend(
            (!self.has_backdrop()).then_some(Layer::Skyline.whole()).into_iter().chain(self.streamer.appearing()),
        );
        let (ground, drawn) =
            order.split_at(order.iter().take_while(|key| Layer::of(**key) == Layer::Collision).count());
        self.register_all(ground, shift, slice_ms);
        while self.tear_down(shift) && shift.slice.spent_ms() < slice_ms / 2.0 {}
        self.register_all(drawn, shift, slice_ms);
        while shift.slice.spent_ms() < slice_ms && self.tear_down(shift) {}
        self.order = order;
    }

    fn register_all(&mut self, keys: &[Key], shift: &mut Shift, slice_ms: f64) {
        for (turn, &key) in keys.iter().enumerate() {
            let in_time = turn == 0 || shift.slice.spent_ms() < slice_ms;
            let event = if in_time { self.register(key, shift) } else { Event::Deferred(Cause::Register) };
            if key != Layer::Skyline.whole() {
                self.streamer.handle(key, event, shift.clock.now_s());
                let request = (event == Event::Ready).then(|| self.streamer.status(key)?.request).flatten();
                self.late.extend(request.filter(|request| request.late_cause.is_some()));
            }
        }
        shift.lap(|parts| &mut parts.register_ms);
    }

    fn register(&mut self, key: Key, shift: &mut Shift) -> Event {
        if let Some(Staged::Drawn(_, upload)) = self.staged.get_mut(&key) {
            shift.lap(|parts| &mut parts.register_ms);
            let request = || self.streamer.status(key)?.request;
            let spare = key != Layer::Skyline.whole()
                && request().is_some_and(|request| request.deadline_s - shift.clock.now_s() > SPARE_S);
            let haste = if spare { Haste::Easy } else { Haste::Hurried };
            shift.slice.did(Chore::Upload { bytes: upload.send(&mut shift.meter, haste, shift.gpu) });
            shift.lap(|parts| &mut parts.upload_ms);
            if upload.left_bytes() > 0 {
                return Event::Deferred(Cause::Upload);
            }
        }
        match self.staged.remove(&key).expect("whatever is appearing was staged") {
            Staged::Unseen(Unseen::Ground(shapes)) => shift.sim.add_ground(key.tile, shapes),
            Staged::Unseen(Unseen::Walkways(walkways)) => shift.sim.life.people.set_walkways(key.tile, Some(walkways)),
            Staged::Unseen(Unseen::Entities(entities)) => shift.sim.add_entities(key.tile, &entities),
            Staged::Unseen(Unseen::Sounds(emitters)) => _ = self.emitters.insert(key.tile, emitters),
            Staged::Drawn(content, upload) => self.scene.residents.insert(key, content, upload.allocation),
        }
        shift.slice.did(Chore::Register);
        Event::Ready
    }

    /// Frees one payload, and returns whether there was one.
    fn tear_down(&mut self, shift: &mut Shift) -> bool {
        let Some(key) = self.streamer.poll_unload() else { return false };
        match (self.staged.remove(&key), Layer::of(key)) {
            (Some(Staged::Drawn(_, upload)), _) => self.scene.residents.pool.free(upload.allocation),
            (_, Layer::Collision) => shift.sim.remove_ground(key.tile),
            (_, Layer::Nav) => shift.sim.life.people.set_walkways(key.tile, None),
            (_, Layer::Entities) => shift.sim.remove_entities(key.tile),
            (_, Layer::Audio) => _ = self.emitters.remove(&key.tile),
            _ => self.scene.residents.remove(key),
        }
        shift.slice.did(Chore::TearDown);
        self.streamer.handle(key, Event::Freed, shift.clock.now_s());
        shift.lap(|parts| &mut parts.teardown_ms);
        true
    }
}
