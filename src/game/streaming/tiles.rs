//! What streaming a tileset takes that a city does not: its tree grows, and its tiles can be faulty for good.

use super::assets::{Asset, GIVEN_UP};
use crate::space::Key;
use crate::stream::{Catalog, LoadEvent, PinId, Progress, State, Streamer};
use crate::world::tileset::{Fault, TileTree, Tileset};
use std::collections::{BTreeMap, BTreeSet};

/// Once there is something to stand on and to see, the first frame waits this much longer for the rest of its view.
const FIRST_VIEW_S: f64 = 0.4;

pub struct TileStreaming {
    tree: TileTree,
    catalog: Catalog,
    /// The tile that stands in for all the others. It is pinned, so that a turn never shows a hole.
    coarsest: Option<(Key, PinId)>,
    /// The memory of each link that is resident. What it lists stays when it goes.
    link_bytes: BTreeMap<Key, u64>,
    told: BTreeSet<String>,
    /// For the player.
    pub notices: Vec<String>,
    /// Why the whole set is of no use, once that has been found.
    pub refusal: Option<String>,
    waiting_since_s: Option<f64>,
}

impl TileStreaming {
    pub fn new(set: &Tileset, tree: &TileTree, streamer: &mut Streamer) -> Self {
        let coarsest = set.coarsest.as_ref().and_then(|branch| tree.key_of(branch));
        let coarsest = coarsest.map(|key| (key, streamer.pin_node("coarsest tile", key)));
        let (tree, catalog) = (tree.clone(), streamer.catalog().clone());
        let (link_bytes, told, notices, refusal, waiting_since_s) = Default::default();
        Self { tree, catalog, coarsest, link_bytes, told, notices, refusal, waiting_since_s }
    }

    fn tell(&mut self, Fault { message, is_refusal }: Fault) {
        if is_refusal {
            self.refusal.get_or_insert(message.clone());
        }
        if self.told.insert(message.clone()) {
            self.notices.push(message);
        }
    }

    /// Sees each event before the streamer does.
    pub fn take_in(&mut self, LoadEvent { key, progress, .. }: &mut LoadEvent<Asset>) {
        match progress {
            Progress::Decoded(asset @ Asset::Tile(_)) => self.tree.learn(*key, asset.upload_bytes()),
            Progress::Decoded(Asset::MadeGround(.., faults)) => faults.drain(..).for_each(|fault| self.tell(fault)),
            Progress::Decoded(Asset::Faulty(fault)) => {
                self.tell(fault.clone());
                self.tree.give_up(*key);
                self.catalog.note_change();
                *progress = Progress::Failed(GIVEN_UP.into());
            }
            _ => {}
        }
    }

    pub fn register_link(&mut self, key: Key, asset: &Asset) {
        if let Asset::Listed(listed, bytes) = asset
            && !self.tree.is_retired(key)
        {
            self.tree.follow(key, listed.as_ref());
            self.link_bytes.insert(key, *bytes);
            self.catalog.note_change();
        }
    }

    pub fn unregister(&mut self, key: Key) {
        self.link_bytes.remove(&key).inspect(|&bytes| self.catalog.add_always_resident(bytes));
    }

    /// Whether it has a coarsest tile that is not there.
    pub fn lacks_coarsest(&self, streamer: &Streamer) -> bool {
        self.coarsest.is_some_and(|(key, _)| streamer.state(key) != State::Resident)
    }

    /// `is_loading` says whether anything that is wanted is not resident.
    pub fn delays_first_frame(&mut self, streamer: &Streamer, is_loading: bool, now_s: f64) -> bool {
        let is_coming = self
            .coarsest
            .is_some_and(|(key, pin)| !self.tree.is_retired(key) && streamer.pin_progress(pin).loading > 0);
        is_coming || (is_loading && now_s - *self.waiting_since_s.get_or_insert(now_s) < FIRST_VIEW_S)
    }
}
