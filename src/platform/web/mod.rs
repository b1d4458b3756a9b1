//! A browser: one thread, fetches, Web Workers and local storage. web/platform.js is the other half.

mod client;
mod cpp;
mod js;
pub mod storage;
mod task;

pub(super) use client::{Client, sleep};
pub use js::{log, mark, may_play_sound, open_requests_share, show_failure, show_report};
pub use task::Task;

use crate::pack::{AlignedBuffer, Pack, Paging};
use anyhow::{Context, Result};
use wasm_bindgen::prelude::*;
use web_sys::js_sys::Uint8Array;

/// A browser does not tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuStopwatch;

impl CpuStopwatch {
    pub fn start() -> Self {
        Self
    }

    pub fn ms(&self) -> Option<f64> {
        None
    }
}

/// A dropped file has a `blob:` address.
pub async fn open_pack(address: &str, name: &str) -> Result<Pack> {
    super::http::open_pack(address, name, Paging::On).await.with_context(|| format!("cannot use the pack {name}"))
}

pub(super) async fn decompress_in_worker(frame: &[u8], bytes: usize) -> Result<AlignedBuffer> {
    let decompressed: Uint8Array = js::decompress_in_worker(frame, bytes).await.map_err(js::error)?.unchecked_into();
    AlignedBuffer::filled_by(bytes, |buffer| {
        decompressed.copy_to(buffer);
        Ok(())
    })
}

/// A Web Worker calls this, in its own instance of the program.
#[wasm_bindgen]
pub fn decompress(frame: &[u8], bytes: usize) -> Result<Uint8Array, JsError> {
    let buffer = AlignedBuffer::decompress(frame, bytes).map_err(|error| JsError::new(&format!("{error:#}")))?;
    Ok(buffer.bytes().into())
}
