//! What a worker does with a read.

use super::read::Read;
use crate::space::Key;
use anyhow::{Result, anyhow};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use web_time::Instant;

/// The most jobs that can be with the workers at once.
pub const JOBS_MAX: usize = 512;

/// Where payloads come from. Reading and building run on a worker.
pub trait AssetLoader: Send + Sync + 'static {
    type Asset: Send + 'static;

    /// Where a payload lies in the file. It is asked on the main thread.
    fn place(&self, key: Key) -> Range<u64>;
    /// Whether vehicles stand on it, so that nothing may delay it.
    fn is_ground(&self, key: Key) -> bool;
    fn read(&self, place: Range<u64>) -> Result<Vec<u8>>;
    fn build(&self, key: Key, packed: &[u8]) -> Result<Self::Asset>;

    /// A browser reads and decompresses in its own way, and needs only this and [`Self::decode`].
    #[cfg(target_family = "wasm")]
    fn pack(&self) -> &crate::pack::Pack;
    #[cfg(target_family = "wasm")]
    fn decode(&self, key: Key, buffer: crate::pack::AlignedBuffer) -> Result<Self::Asset>;

    /// Whether a read may have to wait for a server.
    fn is_remote(&self) -> bool {
        false
    }
}

/// A job that a worker has done.
pub(super) struct Done<A> {
    pub key: Key,
    pub result: Result<A>,
    pub worker: usize,
    /// When it began, when its read ended, and when it was over.
    pub times: [Instant; 3],
}

/// A panic is a failure like any other, so that the game never waits for a dead worker.
fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!("a worker panicked")))
}

/// Reads once, and builds each payload in turn, ground first.
pub(super) fn load<L: AssetLoader>(assets: &L, read: Read, worker: usize, mut deliver: impl FnMut(Done<L::Asset>)) {
    let (mut began, packed) = (Instant::now(), guarded(|| assets.read(read.place.clone())));
    for (key, frame) in read.into_frames() {
        let read_at = Instant::now();
        let packed = packed.as_ref().map_err(|error| anyhow!("{error:#}"));
        let result = packed.and_then(|packed| guarded(|| assets.build(key, &packed[frame])));
        let ended = Instant::now();
        deliver(Done { key, result, worker, times: [std::mem::replace(&mut began, ended), read_at, ended] });
    }
}
