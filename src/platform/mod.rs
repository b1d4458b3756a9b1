//! What differs from one host to another: clocks, threads, files and the network. Nothing here knows the game.

mod clock;
mod files;
mod http;
mod interrupt;
mod loader;
mod threads;

pub use clock::{Clock, CpuStopwatch, FRAME_S, Stopwatch, modelled_ms};
pub use files::{create_pack, open_pack};
pub use http::{Server, is_address};
pub use loader::{AssetLoader, DiskPreset, DiskSettings, JOBS_MAX, Loader, LoaderSettings, SIMULATED_FAILURE};
pub use threads::{Service, Task};
