//! Range requests, and what to do when they fail.

use super::{Failure, Outages};
use crate::pack::{ByteSource, HttpUse, Reading};
use crate::platform::system::{Client, sleep};
use std::io::{Error, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use web_time::Instant;

pub struct HttpSource {
    client: Client,
    size: u64,
    requests: AtomicU64,
    bytes: AtomicU64,
    failed: AtomicU64,
    outages: Arc<Outages>,
}

impl HttpSource {
    pub async fn open(client: Client, outages: Arc<Outages>) -> anyhow::Result<Self> {
        let (size, requests, bytes, failed) = Default::default();
        let source = Self { client, size, requests, bytes, failed, outages };
        let size = match source.fetch(0, &mut [0]).await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => 0,
            size => size?,
        };
        Ok(Self { size, ..source })
    }

    /// Asks once, and returns the size of the whole file.
    async fn request(&self, offset: u64, into: &mut [u8]) -> Result<u64, Failure> {
        let wanted = offset..offset + into.len() as u64;
        let answer = self.client.get(wanted.clone(), &self.requests).await?;
        self.outages.has_answered.store(true, Relaxed);
        self.bytes.fetch_add(answer.body.len() as u64, Relaxed);
        let (body, size) = answer.into_bytes(wanted)?;
        into.copy_from_slice(&body);
        Ok(size)
    }

    /// Asks until it is answered, or it is no use to go on.
    async fn fetch(&self, offset: u64, into: &mut [u8]) -> std::io::Result<u64> {
        loop {
            sleep(self.outages.wait_before_request(Instant::now()).map_err(Error::other)?).await;
            match self.request(offset, into).await {
                Ok(size) => {
                    self.outages.note_success(Instant::now());
                    return Ok(size);
                }
                Err(Failure::PastEnd) => {
                    self.outages.note_success(Instant::now());
                    return Err(ErrorKind::UnexpectedEof.into());
                }
                Err(Failure::Transient { reason, retry_after }) => {
                    self.failed.fetch_add(1, Relaxed);
                    self.outages.note_failure(reason, retry_after, Instant::now());
                }
                Err(Failure::Permanent(reason)) => {
                    self.outages.note_failure(reason.clone(), None, Instant::now());
                    return Err(Error::other(reason));
                }
            }
        }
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
        let [requests, bytes, failed] = [&self.requests, &self.bytes, &self.failed].map(|count| count.load(Relaxed));
        Some(HttpUse { requests, bytes, failed })
    }

    fn outage(&self) -> Option<String> {
        self.outages.reason()
    }
}
