//! What a paged pack has left for later: each page of its index, as a source or a pin comes near, and then the skyline
//! and the map's picture. They go through the loader but not the streamer, since they are never let go.

use crate::pack::{CityPicture, Layer, Pack};
use crate::platform::{AssetLoader, Clock, Loader};
use crate::space::{Key, Rect, flat, lifted};
use crate::stream::{Catalog, LoadEvent, Outcome, Progress, Request, Requester, Source, Streamer};
use anyhow::Result;
use glam::DVec2;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Pages are fetched for where a source can be in this time, which is the streamer's longest lead.
const LEAD_S: f64 = 4.0;
/// And this much farther, so that they are there before their cells are wanted.
const MARGIN_M: f64 = 128.0;
/// Pages that no pin waits for start only while fewer are under way, which leaves connections to the streamer.
const UNDER_WAY_MAX: usize = 4;
/// The skyline and the picture wait until nothing is queued, but no longer than this.
const PATIENCE_S: f64 = 5.0;
const BACK_OFF_FIRST_S: f64 = 0.1;
const BACK_OFF_MAX_S: f64 = 5.0;
/// The skyline and the picture are large, and the game does well without them.
const WHOLE_BACK_OFF_MAX_S: f64 = 60.0;
/// As for a payload, so many failures in a row mean that it is not worth waiting for.
const BROKEN_FAILURES: u32 = 3;

/// Something that has been asked for, and has not come.
#[derive(Default)]
struct Load {
    /// When it was started, if it is under way.
    since_s: Option<f64>,
    failures: u32,
    not_before_s: f64,
}

pub struct Pager {
    pack: Arc<Pack>,
    loads: BTreeMap<Key, Load>,
    /// The pages that were wanted in the last frame, nearest first. It is kept so that a steady frame allocates nothing.
    wanted: Vec<(f64, Key)>,
    /// The whole layers that are still to come.
    awaited: Vec<Layer>,
    playing_since_s: Option<f64>,
    pub picture: Option<Arc<CityPicture>>,
    /// One for each layer that is always resident, once it is.
    pub resident: Vec<Request>,
    /// Why each load that is failing last failed.
    pub failures: BTreeMap<Key, String>,
    pub failed_reads: u64,
}

/// The disc within which a source may soon want a cell.
fn disc_of(source: &Source, catalog: &Catalog, pack: &Pack) -> (DVec2, f64) {
    let reach_m = |layer: Layer| {
        let spec = catalog.spec(layer.id());
        let own_m = spec.reach.far_m.max(spec.reach.near_m).max(if source.scope { spec.scope_far_m } else { 0.0 });
        own_m + pack.limits(layer).map_or(0.0, |limits| limits.overhang_m.into())
    };
    let half_run = flat(source.velocity) * LEAD_S / 2.0;
    (
        flat(source.position) + half_run,
        Layer::PAGED.map(reach_m).into_iter().fold(0.0, f64::max) + half_run.length() + MARGIN_M,
    )
}

impl Pager {
    /// For a pack that is not paged it has everything from the start, and nothing to do.
    pub fn new(pack: &Arc<Pack>) -> Result<Self> {
        let (loads, wanted, playing_since_s, resident, failures, failed_reads) = Default::default();
        let awaited = if pack.is_paged { vec![Layer::Skyline, Layer::Picture] } else { Vec::new() };
        let picture = (!pack.is_paged).then(|| pack.picture().map(Arc::new)).transpose()?;
        let mut pager = Self {
            pack: pack.clone(),
            loads,
            wanted,
            awaited,
            playing_since_s,
            picture,
            resident,
            failures,
            failed_reads,
        };
        for layer in Layer::ALWAYS_RESIDENT {
            if !pager.awaited.contains(&layer) {
                pager.note_resident(layer, 0.0, 0.0);
            }
        }
        Ok(pager)
    }

    fn note_resident(&mut self, layer: Layer, since_s: f64, at_s: f64) {
        self.awaited.retain(|&awaited| awaited != layer);
        self.resident.extend(self.pack.entry(layer.whole()).map(|entry| {
            let mut request =
                Request::new(layer.whole(), Requester::Pin, (entry.packed_bytes, entry.bytes), 0.0, since_s, at_s);
            (request.read_s, request.decoded_s, request.ready_s) = (Some(since_s), Some(at_s), Some(at_s));
            request.outcome = Outcome::Ready;
            request
        }));
    }

    /// Adds the pages within a disc that have not come to those that are wanted.
    fn want(&mut self, (centre, radius_m): (DVec2, f64), catalog: &Catalog) {
        let layout = &self.pack.layout;
        let pages = layout.grid(Layer::Index).touching(Rect::around(centre, DVec2::splat(radius_m))).tiles();
        let is_absent = |&page: &Key| {
            let spot = layout.extent(page).centre();
            !catalog.is_listed(catalog.key_at(Layer::Geometry.id(), lifted(spot, 0.0)))
        };
        let absent = pages.map(|tile| Layer::Index.at(tile)).filter(is_absent);
        let distances = absent.map(|page| (layout.square(page).distance(centre), page));
        self.wanted.extend(distances.filter(|&(distance_m, _)| distance_m <= radius_m));
    }

    fn start(&mut self, key: Key, loader: &mut Loader<impl AssetLoader>, clock: &Clock) {
        let (load, now_s) = (self.loads.entry(key).or_default(), clock.now_s());
        if let Some(payload) =
            super::payload(&self.pack, key).filter(|_| load.since_s.is_none() && now_s >= load.not_before_s)
        {
            load.since_s = Some(now_s);
            loader.start(key, payload);
            loader.end_read(clock);
        }
    }

    fn start_wanted(&mut self, under_way_max: usize, loader: &mut Loader<impl AssetLoader>, clock: &Clock) {
        self.wanted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        for place in 0..self.wanted.len() {
            if self.loads.values().filter(|load| load.since_s.is_some()).count() >= under_way_max {
                break;
            }
            self.start(self.wanted[place].1, loader, clock);
        }
    }

    /// Nothing tries again for a page that is no longer wanted, so its failure would otherwise stand for good.
    fn forget_unwanted(&mut self) {
        let is_wanted = |key: Key| Layer::of(key).is_whole() || self.wanted.iter().any(|wanted| wanted.1 == key);
        self.loads.retain(|&key, load| load.since_s.is_some() || is_wanted(key));
        self.failures.retain(|key, _| self.loads.contains_key(key));
    }

    /// Before the streamer's frame. Returns whether a pin has to wait for a page, and so the link should be kept clear.
    pub fn load_for_pins(&mut self, streamer: &Streamer, loader: &mut Loader<impl AssetLoader>, clock: &Clock) -> bool {
        self.wanted.clear();
        if !self.pack.is_paged {
            return false;
        }
        for pin in streamer.pins() {
            self.want((pin.centre, pin.radius_m), streamer.catalog());
        }
        self.start_wanted(usize::MAX, loader, clock);
        self.wanted.iter().any(|(_, page)| !self.failures.contains_key(page))
    }

    /// After the streamer's frame, whose own loads go first. Until the game `is_playing`, only pages are loaded.
    pub fn load_ahead(
        &mut self,
        streamer: &Streamer,
        loader: &mut Loader<impl AssetLoader>,
        clock: &Clock,
        is_playing: bool,
    ) {
        if !self.pack.is_paged {
            return;
        }
        for source in streamer.sources() {
            self.want(disc_of(source, streamer.catalog(), &self.pack), streamer.catalog());
        }
        self.forget_unwanted();
        self.start_wanted(UNDER_WAY_MAX, loader, clock);
        if is_playing && !self.awaited.is_empty() {
            let waited_s = clock.now_s() - *self.playing_since_s.get_or_insert(clock.now_s());
            let is_idle =
                || self.wanted.is_empty() && Layer::STREAMED.iter().all(|layer| streamer.usage(layer.id()).queued == 0);
            if waited_s >= PATIENCE_S || is_idle() {
                self.awaited.clone().into_iter().for_each(|layer| self.start(layer.whole(), loader, clock));
            }
        }
    }

    /// Takes the news of one of its loads. Returns the skyline or the picture, when that has come.
    pub fn on_load_event<A>(
        &mut self,
        LoadEvent { key, progress, at_s }: LoadEvent<A>,
        catalog: &Catalog,
    ) -> Option<A> {
        let asset = match progress {
            Progress::Read => return None,
            Progress::Decoded(asset) => asset,
            Progress::Failed(reason) => {
                let load = self.loads.entry(key).or_default();
                let back_off_s = BACK_OFF_FIRST_S * 2_f64.powi(load.failures.min(16) as i32);
                let max_s = if Layer::of(key).is_whole() { WHOLE_BACK_OFF_MAX_S } else { BACK_OFF_MAX_S };
                *load = Load { since_s: None, failures: load.failures + 1, not_before_s: at_s + back_off_s.min(max_s) };
                self.failed_reads += 1;
                self.failures.insert(key, reason);
                return None;
            }
        };
        self.failures.remove(&key);
        let since_s = self.loads.remove(&key).and_then(|load| load.since_s).unwrap_or(at_s);
        if Layer::of(key).is_whole() {
            self.note_resident(Layer::of(key), since_s, at_s);
            return Some(asset);
        }
        super::list_page(catalog, &self.pack, key.tile);
        None
    }

    pub fn is_loading(&self) -> bool {
        !self.wanted.is_empty() || !self.awaited.is_empty()
    }

    /// Says why, if one of its loads has failed too often to be waited for.
    pub fn broken(&self, key: Key) -> Option<&String> {
        self.failures.get(&key).filter(|_| self.loads.get(&key).is_some_and(|load| load.failures >= BROKEN_FAILURES))
    }
}
