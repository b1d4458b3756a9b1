//! A host of your own, behind a simulated disk and a stopwatch.

use super::disk::Disk;
use crate::space::Key;
use crate::stream::{Host, LoadEvent, Payload, Progress, Work};
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

/// A read that the simulated disk has yet to end.
pub(super) struct Read {
    key: Key,
    payload: Payload,
    ends_s: f64,
    fails: bool,
}

/// What one frame did.
#[derive(Default)]
pub(super) struct Usage {
    /// Selecting, loading, uploading, registering and tearing down.
    pub parts_ms: [f64; 5],
    pub reads: u64,
    pub disk_bytes: u64,
}

/// The host is asked for a payload only once the disk has read it.
pub(super) struct MeteredHost<'a, H> {
    pub host: &'a mut H,
    pub disk: &'a mut Disk,
    /// In the order that they end.
    pub reads: &'a mut VecDeque<Read>,
    /// How long until the next chance to start a load.
    pub horizon_s: f64,
    pub usage: Usage,
    pub lap: Instant,
}

impl<H: Host> Host for MeteredHost<'_, H> {
    type Asset = H::Asset;

    fn can_start_load(&self) -> bool {
        self.disk.has_room(self.now_s(), self.horizon_s) && self.host.can_start_load()
    }

    /// Nothing says where a payload lies, so no read starts where the last one ended.
    fn start_load(&mut self, key: Key, payload: Payload) {
        let place = 1..2 + payload.packed_bytes;
        let ends_s = self.disk.read(place.clone(), self.host.now_s(), true).reaches_s(place.end);
        self.reads.push_back(Read { key, payload, ends_s, fails: self.disk.fails(key) });
        self.usage.reads += 1;
        self.usage.disk_bytes += payload.packed_bytes;
    }

    fn poll_load(&mut self) -> Option<LoadEvent<H::Asset>> {
        let now_s = self.now_s();
        let Some(Read { key, payload, ends_s, fails }) = self.reads.pop_front_if(|read| read.ends_s <= now_s) else {
            return std::iter::from_fn(|| self.host.poll_load())
                .find(|event| !matches!(event.progress, Progress::Read));
        };
        if fails {
            return Some(LoadEvent { key, progress: Progress::Failed(super::disk::FAILURE.into()), at_s: ends_s });
        }
        self.host.start_load(key, payload);
        self.host.end_read();
        Some(LoadEvent { key, progress: Progress::Read, at_s: ends_s })
    }

    /// A disk does not give up a read that it has been asked for.
    fn cancel_load(&mut self, key: Key) -> bool {
        self.reads.iter().all(|read| read.key != key) && self.host.cancel_load(key)
    }

    fn on_work(&mut self, work: Work) {
        let part = match work {
            Work::Select => 0,
            Work::Load => 1,
            Work::Upload { .. } => 2,
            Work::Register => 3,
            Work::TearDown => 4,
        };
        self.usage.parts_ms[part] += std::mem::replace(&mut self.lap, Instant::now()).elapsed().as_secs_f64() * 1e3;
        self.host.on_work(work);
    }

    fn now_s(&self) -> f64 {
        self.host.now_s()
    }

    fn busy_ms(&self) -> f64 {
        self.host.busy_ms()
    }

    fn measure(&self, asset: &H::Asset) -> Option<u64> {
        self.host.measure(asset)
    }

    fn upload_bytes(&self, asset: &H::Asset) -> u64 {
        self.host.upload_bytes(asset)
    }

    fn upload(&mut self, asset: &mut H::Asset, bytes: Range<u64>) {
        self.host.upload(asset, bytes);
    }

    fn register(&mut self, key: Key, asset: H::Asset) {
        self.host.register(key, asset);
    }

    fn register_backdrop(&mut self, asset: H::Asset) {
        self.host.register_backdrop(asset);
    }

    fn unregister(&mut self, key: Key) {
        self.host.unregister(key);
    }

    fn discard(&mut self, asset: H::Asset) {
        self.host.discard(asset);
    }
}
