//! What a worker does with a read.

use super::read::Read;
use crate::space::Key;
use anyhow::{Result, anyhow};
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use web_time::Instant;

/// The most jobs that can be with the workers at once.
pub const JOBS_MAX: usize = 512;

/// Where payloads come from. Reading and building run on a worker.
pub trait AssetLoader: Send + Sync + 'static {
    type Asset: Send + 'static;

    /// Where a payload lies in the file. It is asked on the main thread. With `None` the payload is
    /// [made of files](Self::load_files), whose sizes are not known until they have been read.
    fn place(&self, key: Key) -> Option<Range<u64>>;
    /// Whether vehicles stand on it, so that nothing may delay it.
    fn is_ground(&self, key: Key) -> bool;
    fn read(&self, place: Range<u64>) -> Result<Vec<u8>>;
    fn build(&self, key: Key, packed: &[u8]) -> Result<Self::Asset>;

    /// Reads and builds a payload that has no place, and tells `used` what that took.
    fn load_files(&self, _key: Key, _used: &FileUse) -> impl Future<Output = Result<Self::Asset>> {
        async { Err(anyhow!("it is in no file")) }
    }

    /// A browser reads and decompresses in its own way, and needs only this and [`Self::decode`].
    #[cfg(target_family = "wasm")]
    fn pack(&self) -> Result<&crate::pack::Pack>;
    #[cfg(target_family = "wasm")]
    fn decode(&self, key: Key, buffer: crate::pack::AlignedBuffer) -> Result<Self::Asset>;

    /// Whether a read may have to wait for a server.
    fn is_remote(&self) -> bool {
        false
    }
}

/// What a payload that is made of files came to.
#[derive(Default)]
pub struct FileUse {
    pub decoded_bytes: Cell<u64>,
    pub(super) stored_bytes: Cell<u64>,
    last_read: Cell<Option<Instant>>,
}

impl FileUse {
    pub fn note_file(&self, bytes: u64) {
        self.stored_bytes.update(|all| all + bytes);
        self.last_read.set(Some(Instant::now()));
    }
}

/// A job that a worker has done.
pub(super) struct Done<A> {
    pub key: Key,
    pub result: Result<A>,
    pub worker: usize,
    /// When it began, when its read ended, and when it was over.
    pub times: [Instant; 3],
    pub files: FileUse,
}

impl<A> Done<A> {
    pub fn of_files(key: Key, result: Result<A>, worker: usize, began: Instant, files: FileUse) -> Self {
        Self { key, result, worker, times: [began, files.last_read.get().unwrap_or(began), Instant::now()], files }
    }
}

/// A panic is a failure like any other, so that the game never waits for a dead worker.
fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!("a worker panicked")))
}

/// Reads once, and builds each payload in turn, ground first.
pub(super) fn load<L: AssetLoader>(assets: &L, read: Read, worker: usize, mut deliver: impl FnMut(Done<L::Asset>)) {
    let mut began = Instant::now();
    if let Some(key) = read.of_files() {
        let files = FileUse::default();
        let result = guarded(|| pollster::block_on(assets.load_files(key, &files)));
        return deliver(Done::of_files(key, result, worker, began, files));
    }
    let packed = guarded(|| assets.read(read.place.clone()));
    for (key, frame) in read.into_frames() {
        let read_at = Instant::now();
        let packed = packed.as_ref().map_err(|error| anyhow!("{error:#}"));
        let result = packed.and_then(|packed| guarded(|| assets.build(key, &packed[frame])));
        let ended = Instant::now();
        let times = [std::mem::replace(&mut began, ended), read_at, ended];
        deliver(Done { key, result, worker, times, files: FileUse::default() });
    }
}
