//! Asking for ranges or for pieces, and what to do when they fail.

use super::answer::Found;
use super::{Answer, CONNECTIONS, Failure, Outages, Wanted};
use crate::pack::{ByteSource, HttpUse, Reading, Split};
use crate::platform::system::{Client, each_at_once, sleep};
use std::io::{Error, ErrorKind};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use web_time::Instant;

pub struct HttpSource {
    client: Client,
    size: u64,
    pub split: Option<Split>,
    requests: AtomicU64,
    bytes: AtomicU64,
    failed: AtomicU64,
    outages: Arc<Outages>,
}

impl HttpSource {
    pub async fn open(client: Client, outages: Arc<Outages>) -> anyhow::Result<Self> {
        let (size, split, requests, bytes, failed) = Default::default();
        let source = Self { client, size, split, requests, bytes, failed, outages };
        Ok(match source.fetch(&Wanted::Range(0..Split::BYTES_MAX), Answer::into_found).await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => source,
            found => match found? {
                Found::Whole(size) => Self { size, ..source },
                Found::Pieces(split) => Self { size: split.bytes, split: Some(split), ..source },
            },
        })
    }

    async fn request(&self, wanted: &Wanted<'_>) -> Result<Answer, Failure> {
        let answer = self.client.get(wanted, &self.requests).await?;
        self.outages.has_answered.store(true, Relaxed);
        self.bytes.fetch_add(answer.body.len() as u64, Relaxed);
        Ok(answer)
    }

    async fn read_range(&self, offset: u64, into: &mut [u8]) -> std::io::Result<()> {
        let range = offset..offset + into.len() as u64;
        let (body, _) = self.fetch(&Wanted::Range(range.clone()), |answer| answer.into_bytes(range.clone())).await?;
        into.copy_from_slice(&body);
        Ok(())
    }

    async fn read_pieces(&self, split: &Split, offset: u64, into: &mut [u8]) -> std::io::Result<()> {
        let fetch = async |(name, place): &(String, Range<u64>)| {
            let bytes = place.end - place.start;
            self.fetch(&Wanted::Piece(name, bytes), |answer| answer.into_piece(name, bytes)).await
        };
        for pieces in split.pieces(offset, into.len())?.chunks(CONNECTIONS) {
            for ((_, place), bytes) in pieces.iter().zip(each_at_once(pieces, &fetch).await) {
                Split::copy(place.start, &bytes?, offset, into);
            }
        }
        Ok(())
    }

    /// Asks until it is answered, or it is no use to go on.
    async fn fetch<T>(&self, wanted: &Wanted<'_>, take: impl Fn(Answer) -> Result<T, Failure>) -> std::io::Result<T> {
        loop {
            sleep(self.outages.wait_before_request(Instant::now()).map_err(Error::other)?).await;
            match self.request(wanted).await.and_then(&take) {
                Ok(taken) => {
                    self.outages.note_success(Instant::now());
                    return Ok(taken);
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
        Box::pin(async move {
            match &self.split {
                _ if into.is_empty() => Ok(()),
                Some(split) => self.read_pieces(split, offset, into).await,
                None => self.read_range(offset, into).await,
            }
        })
    }

    fn http_use(&self) -> Option<HttpUse> {
        let [requests, bytes, failed] = [&self.requests, &self.bytes, &self.failed].map(|count| count.load(Relaxed));
        Some(HttpUse { requests, bytes, failed })
    }

    fn outage(&self) -> Option<String> {
        self.outages.reason()
    }
}
