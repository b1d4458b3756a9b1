//! A desktop system: threads, files and sockets.

mod client;
mod files;
mod interrupt;
mod proxy;
mod server;
pub mod storage;
mod task;
mod tile_files;

pub(super) use client::{Client, sleep};
pub use files::{create_pack, open_pack, open_pack_with};
pub use interrupt::{uninterrupted, with_cleanup};
pub use server::{Served, Server};
pub use task::{Task, each_at_once, run_in_background};
pub use tile_files::{find_world, tileset_at};

pub fn log(message: &str) {
    eprintln!("{message}");
}

/// Measures how long the calling thread is on a CPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuStopwatch(Option<cpu_time::ThreadTime>);

impl CpuStopwatch {
    pub fn start() -> Self {
        // Windows counts that time in ticks of about 16 ms, which say nothing of one frame.
        Self(if cfg!(windows) { None } else { cpu_time::ThreadTime::try_now().ok() })
    }

    pub fn ms(&self) -> Option<f64> {
        Some(self.0?.try_elapsed().ok()?.as_secs_f64() * 1e3)
    }
}
