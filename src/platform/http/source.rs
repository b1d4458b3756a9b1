//! Range requests, and what to do when they fail.

use super::Failure;
use crate::pack::{ByteSource, HttpUse, Reading};
use crate::platform::system::{Client, sleep};
use std::io::{Error, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use web_time::{Duration, Instant};

const BACK_OFF_FIRST: Duration = Duration::from_millis(100);
const BACK_OFF_MAX: Duration = Duration::from_secs(5);
const RETRY_AFTER_MAX: Duration = Duration::from_secs(60);
/// Reads wait out an outage of this length. In a longer one they fail, and the streamer asks again later.
const PATIENCE: Duration = Duration::from_secs(30);
/// An address that cannot be reached at all is more likely mistyped than down.
const UNREACHED_PATIENCE: Duration = Duration::from_secs(2);

/// A run of failures. All readers share it, so that they back off together.
struct Outage {
    reason: String,
    since: Instant,
    back_off: Duration,
    next_try: Instant,
}

pub struct HttpSource {
    client: Client,
    size: u64,
    requests: AtomicU64,
    bytes: AtomicU64,
    has_answered: AtomicBool,
    outage: Mutex<Option<Outage>>,
    /// The main thread asks in every frame, and must not wait for a worker's lock while all is well.
    has_outage: AtomicBool,
}

impl HttpSource {
    pub async fn open(client: Client) -> anyhow::Result<Self> {
        let (size, requests, bytes, has_answered, outage, has_outage) = Default::default();
        let source = Self { client, size, requests, bytes, has_answered, outage, has_outage };
        let size = match source.fetch(0, &mut [0]).await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => 0,
            size => size?,
        };
        Ok(Self { size, ..source })
    }

    /// Makes one request, and returns the size of the whole file.
    async fn request(&self, offset: u64, into: &mut [u8]) -> Result<u64, Failure> {
        let wanted = offset..offset + into.len() as u64;
        self.requests.fetch_add(1, Relaxed);
        let answer = self.client.get(wanted.clone()).await?;
        self.has_answered.store(true, Relaxed);
        self.bytes.fetch_add(answer.body.len() as u64, Relaxed);
        let (body, size) = answer.into_bytes(wanted)?;
        into.copy_from_slice(&body);
        Ok(size)
    }

    /// Asks until it is answered, or it is no use to go on.
    async fn fetch(&self, offset: u64, into: &mut [u8]) -> std::io::Result<u64> {
        loop {
            sleep(self.wait_before_request()?).await;
            match self.request(offset, into).await {
                Ok(size) => {
                    self.set_outage(|_| None);
                    return Ok(size);
                }
                Err(Failure::PastEnd) => {
                    self.set_outage(|_| None);
                    return Err(ErrorKind::UnexpectedEof.into());
                }
                Err(Failure::Transient { reason, retry_after }) => {
                    self.set_outage(|earlier| Some(Outage::after(earlier, reason, retry_after)));
                }
                Err(Failure::Permanent(reason)) => {
                    self.set_outage(|earlier| Some(Outage::after(earlier, reason.clone(), None)));
                    return Err(Error::other(reason));
                }
            }
        }
    }

    fn wait_before_request(&self) -> std::io::Result<Duration> {
        let Some(outage) = &*self.lock_outage() else { return Ok(Duration::ZERO) };
        let patience = if self.has_answered.load(Relaxed) { PATIENCE } else { UNREACHED_PATIENCE };
        let wait = outage.next_try.saturating_duration_since(Instant::now());
        if !wait.is_zero() && outage.next_try > outage.since + patience {
            return Err(Error::other(outage.reason.clone()));
        }
        Ok(wait)
    }

    fn lock_outage(&self) -> MutexGuard<'_, Option<Outage>> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_outage(&self, change: impl FnOnce(Option<Outage>) -> Option<Outage>) {
        let mut outage = self.lock_outage();
        *outage = change(outage.take());
        self.has_outage.store(outage.is_some(), Relaxed);
    }
}

impl Outage {
    fn after(earlier: Option<Self>, reason: String, retry_after: Option<Duration>) -> Self {
        let now = Instant::now();
        let (since, back_off, next_try) = match earlier {
            None => (now, BACK_OFF_FIRST, now + BACK_OFF_FIRST),
            // Requests that were under way together fail together, and count once.
            Some(Self { since, back_off, next_try, .. }) if now < next_try => (since, back_off, next_try),
            Some(Self { since, back_off, .. }) => {
                let back_off = (back_off * 2).min(BACK_OFF_MAX);
                (since, back_off, now + back_off)
            }
        };
        let next_try = next_try.max(now + retry_after.unwrap_or_default().min(RETRY_AFTER_MAX));
        Self { reason, since, back_off, next_try }
    }
}

impl ByteSource for HttpSource {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.size)
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a> {
        Box::pin(async move { if into.is_empty() { Ok(()) } else { self.fetch(offset, into).await.map(drop) } })
    }

    fn http_use(&self) -> Option<HttpUse> {
        Some(HttpUse { requests: self.requests.load(Relaxed), bytes: self.bytes.load(Relaxed) })
    }

    fn outage(&self) -> Option<String> {
        self.has_outage.load(Relaxed).then(|| Some(self.lock_outage().as_ref()?.reason.clone())).flatten()
    }
}
