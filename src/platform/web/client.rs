//! One request, through the browser's `fetch`.

use super::js;
use crate::platform::http::{Answer, Failure, TIMEOUT, Wanted};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use wasm_bindgen::JsCast;

pub struct Client {
    address: String,
}

/// From what web/platform.js calls it.
fn failure(name: &str) -> Failure {
    Failure::transient(String::from(match name {
        "timeout" => return Failure::timeout(),
        "file" => return Failure::Permanent("the file cannot be read; it may have been moved or changed".into()),
        "dropped" => {
            return Failure::Permanent("it only lists the pieces of a pack; drop the pack that was baked".into());
        }
        "address" => return Failure::Permanent("it is not a valid address".into()),
        "insecure" => {
            return Failure::Permanent("a browser does not let an https page read from an http address".into());
        }
        "cors" => "the server answers, but does not let a page of this site read from it (CORS)",
        "cut" => "the server closed the connection before its answer was whole",
        _ => "the connection to the server failed",
    }))
}

pub async fn sleep(time: Duration) {
    if !time.is_zero() {
        js::sleep(time.as_secs_f64() * 1e3).await;
    }
}

impl Client {
    pub fn new(address: &str) -> anyhow::Result<Self> {
        Ok(Self { address: address.into() })
    }

    /// It counts each request that it makes in `requests`.
    pub(in crate::platform) async fn get(&self, wanted: &Wanted<'_>, requests: &AtomicU64) -> Result<Answer, Failure> {
        let timeout_ms = TIMEOUT.as_secs_f64() * 1e3;
        let answer: js::RangeAnswer = match *wanted {
            Wanted::Range(Range { start, end }) => {
                js::fetch_range(&self.address, start as f64, end as f64, timeout_ms).await
            }
            Wanted::Piece(name, bytes) => js::fetch_piece(&self.address, name, bytes as f64, timeout_ms).await,
            Wanted::File(uri, bytes) => js::fetch_file(&self.address, uri, bytes as f64, timeout_ms).await,
        }
        .unchecked_into();
        requests.fetch_add(answer.requests().into(), Relaxed);
        let cut = answer.failure().as_deref().map(failure);
        let Some(status) = answer.status() else { return Err(cut.unwrap_or_else(Failure::timeout)) };
        let mut own = Answer::begun(status, answer.status_text(), |name| answer.header(name));
        (own.body, own.cut) = (answer.body(), cut);
        Ok(own)
    }
}
