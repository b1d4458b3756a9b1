//! A browser: one thread, fetches, Web Workers and local storage. The modules in web/ are the other half.

mod client;
mod cpp;
mod js;
pub mod storage;
mod task;

pub(super) use client::{Client, sleep};
pub use js::{log, mark, may_play_sound, show_end, show_game, show_loading, show_report};
pub use task::{Task, each_at_once, run_in_background};

use super::Found;
use super::http::Outages;
use crate::pack::{AlignedBuffer, Paging};
use anyhow::Result;
use futures_util::future::{Either, select};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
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

/// A dropped file has a `blob:` address. It waits out any outage, and has the page say so. It gives `None` if the world
/// stops being `wanted` meanwhile.
pub async fn find_world(address: &str, name: &str, is_wanted: impl Fn() -> bool) -> Option<Result<Found>> {
    let (name, outages) = (crate::text::without_secrets(name), Arc::new(Outages::default()));
    outages.waits_for_ever.store(true, Relaxed);
    let (mut opening, mut shown) = (pin!(super::http::find(address, &name, Paging::On, outages.clone())), None);
    let mut opened = None;
    while opened.is_none() && is_wanted() {
        if let Either::Left((outcome, _)) = select(opening.as_mut(), pin!(sleep(Duration::from_millis(500)))).await {
            opened = Some(outcome);
        }
        let reason = outages.reason().filter(|_| opened.is_none());
        let trouble = reason.map(|reason| format!("cannot fetch the pack {name}: {reason}"));
        if trouble != shown {
            js::show_trouble(trouble.as_deref());
            shown = trouble;
        }
    }
    shown.inspect(|_| js::show_trouble(None));
    outages.waits_for_ever.store(false, Relaxed);
    opened.filter(|_| is_wanted())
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
