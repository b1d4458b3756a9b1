//! What a game holds from start to end: the root of the index, and the layers that are one payload.

use super::tileset::TILES;
use crate::pack::{Entry, Layer, Pack};
use crate::stream::{Outcome, Request, Requester, Streamer, Usage};

/// By default it is a tileset's, which has no such layers.
#[derive(Default)]
pub struct AlwaysResident {
    whole: Vec<(Layer, Entry)>,
    root_bytes: u64,
}

impl AlwaysResident {
    pub fn of(pack: &Pack) -> Self {
        let whole = pack.layout.always_resident().filter_map(|layer| Some((layer, pack.entry(layer.whole())?)));
        Self { whole: whole.collect(), root_bytes: pack.root_bytes() }
    }

    pub fn bytes(&self) -> u64 {
        self.root_bytes + self.whole.iter().map(|(_, entry)| entry.bytes).sum::<u64>()
    }

    /// All that is resident, layer by layer. The root counts as part of `index`, and all of a tileset's as part of `tiles`.
    pub fn usage_with(&self, streamer: &Streamer) -> [Usage; Layer::ALL.len()] {
        let mut all = [Usage::default(); _];
        Layer::STREAMED.into_iter().for_each(|layer| all[layer as usize] = streamer.usage(layer.id()));
        for &(layer, entry) in &self.whole {
            all[layer as usize] = Usage { queued: 0, resident: 1, resident_bytes: entry.bytes };
        }
        all[Layer::Index as usize].resident_bytes += self.root_bytes;
        all[TILES as usize].resident_bytes += streamer.catalog().always_resident_bytes() - self.bytes();
        all
    }

    /// For a trace: as if each had been pinned, and had come at once.
    pub fn requests(&self) -> impl Iterator<Item = Request> {
        self.whole.iter().map(|(layer, entry)| {
            let mut request =
                Request::new(layer.whole(), Requester::Pin, (entry.packed_bytes, entry.bytes), 0.0, 0.0, 0.0);
            (request.read_s, request.decoded_s, request.ready_s) = (Some(0.0), Some(0.0), Some(0.0));
            request.outcome = Outcome::Ready;
            request
        })
    }
}
