//! One range request, through the browser's `fetch`.

use super::js;
use crate::platform::http::{Answer, Failure, TIMEOUT};
use std::ops::Range;
use std::time::Duration;
use wasm_bindgen::JsCast;

pub struct Client {
    address: String,
}

/// A browser tells a page no more than this, whatever the cause.
const FAILED: &str = "the connection failed, or the server does not let a page of this site read from it (CORS)";

pub async fn sleep(time: Duration) {
    if !time.is_zero() {
        js::sleep(time.as_secs_f64() * 1e3).await;
    }
}

impl Client {
    pub fn new(address: &str) -> anyhow::Result<Self> {
        Ok(Self { address: address.into() })
    }

    pub(in crate::platform) async fn get(&self, Range { start, end }: Range<u64>) -> Result<Answer, Failure> {
        let answer: js::RangeAnswer =
            js::fetch_range(&self.address, start as f64, end as f64, TIMEOUT.as_secs_f64() * 1e3)
                .await
                .unchecked_into();
        let cut = answer.failure().map(|name| match name.as_str() {
            "AbortError" => Failure::timeout(),
            _ => Failure::transient(FAILED.into()),
        });
        let Some(status) = answer.status() else { return Err(cut.unwrap_or_else(Failure::timeout)) };
        let [content_range, retry_after] = ["Content-Range", "Retry-After"].map(|name| answer.header(name));
        Ok(Answer { status, status_text: answer.status_text(), content_range, retry_after, body: answer.body(), cut })
    }
}
