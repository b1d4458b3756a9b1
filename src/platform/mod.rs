//! What differs from one host to another: clocks, threads, files and the network. Nothing here knows the game.
//!
//! `native` and `web` offer the same things under the same names, and the rest is written against those.

mod clock;
mod http;
mod loader;
#[cfg(not(target_family = "wasm"))]
mod native;
mod service;
#[cfg(target_family = "wasm")]
pub mod web;

#[cfg(not(target_family = "wasm"))]
use native as system;
#[cfg(target_family = "wasm")]
use web as system;

pub use clock::{Clock, FRAME_S, Stopwatch, modelled_ms};
pub use http::{CHUNK_BYTES as HTTP_CHUNK_BYTES, is_address};
pub use loader::{AssetLoader, DiskUse, FileUse, JOBS_MAX, Loader, LoaderSettings, SIMULATED_FAILURE, Span, Worker};
#[cfg(not(target_family = "wasm"))]
pub use native::{
    Served, Server, create_pack, find_world, open_pack, open_pack_with, tileset_at, uninterrupted, with_cleanup,
};
pub use service::Service;
pub use system::{CpuStopwatch, Task, each_at_once, log, run_in_background, storage};

/// What a name of a world has turned out to be.
pub enum Found {
    Pack(Box<crate::pack::Pack>),
    /// With what messages call it.
    Tiles(Box<dyn crate::tiles::Source>, String),
}

/// In a browser the game has one thread, which must never wait.
pub const IS_BROWSER: bool = cfg!(target_family = "wasm");
