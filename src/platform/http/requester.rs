//! Making requests of one server, and counting them.

use super::{Answer, Failure, Outages, Wanted};
use crate::pack::HttpUse;
use crate::platform::system::{Client, sleep};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use web_time::Instant;

pub struct Requester {
    client: Client,
    requests: AtomicU64,
    bytes: AtomicU64,
    failed: AtomicU64,
    pub outages: Arc<Outages>,
}

impl Requester {
    pub fn new(address: &str, outages: Arc<Outages>) -> anyhow::Result<Self> {
        let (requests, bytes, failed) = Default::default();
        Ok(Self { client: Client::new(address)?, requests, bytes, failed, outages })
    }

    /// Asks once, after any pause that is due. The outer error is an outage that has gone on too long to wait for.
    pub async fn ask<T>(
        &self,
        wanted: &Wanted<'_>,
        take: impl Fn(Answer) -> Result<T, Failure>,
    ) -> Result<Result<T, Failure>, String> {
        sleep(self.outages.wait_before_request(Instant::now())?).await;
        let taken = self.client.get(wanted, &self.requests).await.and_then(|answer| {
            self.outages.has_answered.store(true, Relaxed);
            self.bytes.fetch_add(answer.body.len() as u64, Relaxed);
            take(answer)
        });
        match &taken {
            Ok(_) | Err(Failure::PastEnd) => self.outages.note_success(Instant::now()),
            Err(Failure::Transient { reason, retry_after }) => {
                self.failed.fetch_add(1, Relaxed);
                self.outages.note_failure(reason.clone(), *retry_after, Instant::now());
            }
            Err(Failure::Permanent(_)) => {}
        }
        Ok(taken)
    }

    pub fn http_use(&self) -> HttpUse {
        let [requests, bytes, failed] = [&self.requests, &self.bytes, &self.failed].map(|count| count.load(Relaxed));
        HttpUse { requests, bytes, failed }
    }
}
