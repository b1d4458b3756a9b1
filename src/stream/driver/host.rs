//! What the [driver](super::Driver) asks of an engine.

use crate::space::Key;
use crate::stream::{Payload, Request};
use std::ops::Range;

/// How far a load has got.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<A> {
    /// Its bytes are off the disk. Reporting this is optional; it tells a late read from a late decode.
    Read,
    /// The same, and they were so many, whatever the catalog guessed.
    Fetched(u64),
    /// Everything that needs no main thread is done.
    Decoded(A),
    /// It could not be loaded, for this reason. It is retried with back-off for as long as it is wanted.
    Failed(String),
}

/// News of a load that [`Host::start_load`] began.
#[derive(Debug)]
pub struct LoadEvent<A> {
    /// Which payload.
    pub key: Key,
    /// What happened.
    pub progress: Progress<A>,
    /// When, on the clock of [`Host::now_s`].
    pub at_s: f64,
}

/// A piece of the main thread's work that the driver has just done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// [`Streamer::update`](crate::stream::Streamer::update).
    Select,
    /// Starting loads, or taking in their events.
    Load,
    /// One call of [`Host::upload`].
    Upload {
        /// How many it sent.
        bytes: u64,
    },
    /// One call of [`Host::register`].
    Register,
    /// One call of [`Host::unregister`] or [`Host::discard`].
    TearDown,
}

/// An engine, as the driver sees it. Every method is called on the thread that calls
/// [`Driver::run_frame`](super::Driver::run_frame), and none should wait.
pub trait Host {
    /// A payload that is decoded: a mesh, a physics shape, or an enum of such things.
    type Asset;

    /// The time, on any clock that does not go back.
    fn now_s(&self) -> f64;

    /// Starts to read and decode a payload, usually on another thread. Each load must end in one
    /// [`Progress::Decoded`] or [`Progress::Failed`].
    fn start_load(&mut self, key: Key, payload: Payload);

    /// The next event of any load, if there is one.
    fn poll_load(&mut self) -> Option<LoadEvent<Self::Asset>>;

    /// Puts an asset to use, once all of it is uploaded.
    fn register(&mut self, key: Key, asset: Self::Asset);

    /// Takes a registered asset out of use, and frees it.
    fn unregister(&mut self, key: Key);

    /// Whether the disk could start another read soon. Refusing keeps requests in the streamer's queue, where they
    /// can still be outranked or cancelled.
    fn can_start_load(&self) -> bool {
        true
    }

    /// Whether to leave a request in the queue for now, so that it can share a read with its neighbours once they are
    /// wanted, or leave the disk to others. It is never asked of ground or of a pin.
    fn puts_off(&self, _request: &Request) -> bool {
        false
    }

    /// Whether a queued payload lies so near those started since the last [`Self::end_read`] that one read should take
    /// them all. If so it is started next, ahead of its turn.
    fn can_join_read(&self, _key: Key) -> bool {
        false
    }

    /// No more loads will join those started since the last call.
    fn end_read(&mut self) {}

    /// Stops a load that is no longer of use, if it can, and returns whether it did. No more events may then come of it.
    fn cancel_load(&mut self, _key: Key) -> bool {
        false
    }

    /// An asset's size in memory, if the catalog had only a guess. One that there is no room for is discarded, and is
    /// asked for again at that size.
    fn measure(&self, _asset: &Self::Asset) -> Option<u64> {
        None
    }

    /// How many of an asset's bytes go to the GPU. They count against the upload budget.
    fn upload_bytes(&self, _asset: &Self::Asset) -> u64 {
        0
    }

    /// Copies some of an asset to the GPU. Ranges come in order, and each starts at a multiple of four.
    fn upload(&mut self, _asset: &mut Self::Asset, _bytes: Range<u64>) {}

    /// Frees an asset that will never be registered. Some of it may have been uploaded.
    fn discard(&mut self, _asset: Self::Asset) {}

    /// Puts the [backdrop](super::Driver::set_backdrop) to use, once all of it is uploaded.
    fn register_backdrop(&mut self, _asset: Self::Asset) {}

    /// The clock that the main thread's slice is measured on. A simulation can return modelled costs here.
    fn busy_ms(&self) -> f64 {
        self.now_s() * 1e3
    }

    /// For a profiler or a cost model.
    fn on_work(&mut self, _work: Work) {}
}
