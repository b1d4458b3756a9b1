//! Asking for ranges or for pieces, and what to do when they fail.

use super::answer::Found;
use super::{Answer, CONNECTIONS, Failure, Requester, Wanted};
use crate::pack::{ByteSource, HttpUse, Reading, Split};
use crate::platform::each_at_once;
use std::io::{Error, ErrorKind};
use std::ops::Range;
use web_time::Instant;

pub struct HttpSource {
    server: Requester,
    size: u64,
    pub split: Option<Split>,
}

impl HttpSource {
    pub async fn open(server: Requester) -> anyhow::Result<Self> {
        let source = Self { server, size: 0, split: None };
        Ok(match source.fetch(&Wanted::Range(0..Split::BYTES_MAX), Answer::into_found).await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => source,
            found => match found? {
                Found::Whole(size) => Self { size, ..source },
                Found::Pieces(split) => Self { size: split.bytes, split: Some(split), ..source },
            },
        })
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
            match self.server.ask(wanted, &take).await.map_err(Error::other)? {
                Ok(taken) => return Ok(taken),
                Err(Failure::PastEnd) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(Failure::Transient { .. }) => {}
                Err(Failure::Permanent(reason)) => {
                    self.server.outages.note_failure(reason.clone(), None, Instant::now());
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
        Some(self.server.http_use())
    }

    fn outage(&self) -> Option<String> {
        self.server.outages.reason()
    }
}
