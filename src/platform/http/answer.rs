//! What a server's answer is good for.

use crate::pack::{MAGIC, Split};
use crate::tiles::Missing;
use anyhow::anyhow;
use std::ops::Range;
use std::time::Duration;

/// The longest wait for a connection, or for the next bytes on one. A slow answer may take any time in all.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// What one request asks for.
pub enum Wanted<'a> {
    Range(Range<u64>),
    /// All of a file of so many bytes, which has this name from the folder that the pack's address led to.
    Piece(&'a str, u64),
    /// All of a file of at most so many bytes, which this URI names from there. With none, it is the file at the address.
    File(&'a str, u64),
}

#[cfg(not(target_family = "wasm"))]
impl Wanted<'_> {
    /// How much of an answer to read: a byte more than is due, or else enough to tell what it is.
    pub fn bytes_to_read(&self, status: u16) -> u64 {
        match (self, status) {
            (Self::Range(range), 206) => range.end - range.start + 1,
            (Self::Piece(_, bytes) | Self::File(_, bytes), 200) => bytes + 1,
            _ => Split::BYTES_MAX,
        }
    }
}

/// What is at a pack's address.
pub enum Found {
    /// One file, of this size.
    Whole(u64),
    Pieces(Split),
}

pub struct Answer {
    pub status: u16,
    pub status_text: String,
    /// Those headers.
    content_range: Option<String>,
    content_encoding: Option<String>,
    retry_after: Option<String>,
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser follows redirects by itself"))]
    pub location: Option<String>,
    /// It is read until it is a byte longer than is due or, if the status is not as hoped, for its first KiB.
    pub body: Vec<u8>,
    /// Why the body ends where it does, if the server did not end it.
    pub cut: Option<Failure>,
}

/// Why one request was of no use.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Asking again may help. The server may have said how long to wait.
    #[error("{reason}")]
    Transient { reason: String, retry_after: Option<Duration> },
    #[error("{0}")]
    Permanent(String),
    #[error("the file ends before the range does")]
    PastEnd,
}

impl Failure {
    pub fn transient(reason: String) -> Self {
        Self::Transient { reason, retry_after: None }
    }

    pub fn timeout() -> Self {
        Self::transient(format!("the server has sent nothing for {} s", TIMEOUT.as_secs()))
    }
}

fn is_web_page(start: &[u8]) -> bool {
    String::from_utf8_lossy(start).trim_start_matches('\u{feff}').trim_start().starts_with('<')
}

/// From a number of seconds, or a date.
fn wait_of(retry_after: &str) -> Option<Duration> {
    let until_date = || {
        let date = httpdate::parse_http_date(retry_after).ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        date.checked_sub(web_time::UNIX_EPOCH.elapsed().ok()?)
    };
    retry_after.parse().ok().map(Duration::from_secs).or_else(until_date)
}

impl Answer {
    /// One with no body yet.
    pub fn begun(status: u16, status_text: String, header: impl Fn(&str) -> Option<String>) -> Self {
        let [content_range, content_encoding, retry_after, location] =
            ["Content-Range", "Content-Encoding", "Retry-After", "Location"].map(header);
        Self {
            status,
            status_text,
            content_range,
            content_encoding,
            retry_after,
            location,
            body: Vec::new(),
            cut: None,
        }
    }

    /// The bytes that it says it has, and the size of the whole file.
    fn range(&self) -> Option<(Range<u64>, u64)> {
        let (range, size) = self.content_range.as_ref()?.strip_prefix("bytes ")?.split_once('/')?;
        let (first, last) = range.split_once('-')?;
        Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, size.parse().ok()?))
    }

    fn check_status(&self) -> Result<(), Failure> {
        let reason = format!("the server answers {} {}", self.status, self.status_text).trim_end().into();
        let encoding = self.content_encoding.as_ref().filter(|name| !matches!(&*name.to_lowercase(), "" | "identity"));
        Err(match self.status {
            200 if is_web_page(&self.body) => Failure::Permanent(
                "the server answers with a web page, which is not a Keyhole pack; check the address, and whether it needs a sign-in".into(),
            ),
            200 | 206 if let Some(encoding) = encoding => Failure::Permanent(format!(
                "the server compresses the pack ({encoding}), so its ranges are not the file's; turn that off for .pack files"
            )),
            206 => return Ok(()),
            416 => Failure::PastEnd,
            200 if self.body.is_empty() && self.cut.is_none() => Failure::PastEnd,
            200 if !MAGIC.starts_with(&self.body[..self.body.len().min(MAGIC.len())]) => {
                Failure::Permanent("it is not a Keyhole pack; make one with `keyhole bake`".into())
            }
            200 => Failure::Permanent(
                "the server ignores range requests, and sends the whole file; use one that honours them, or have web/build cut the pack into pieces"
                    .into(),
            ),
            408 | 429 | 500..600 => Failure::Transient { reason, retry_after: self.retry_after.as_deref().and_then(wait_of) },
            _ => Failure::Permanent(reason),
        })
    }

    /// From the answer to a request for the first [`Split::BYTES_MAX`].
    pub fn into_found(self) -> Result<Found, Failure> {
        match (self.status, Split::parse(&self.body).transpose()) {
            (200 | 206, Some(split)) => match self.cut {
                Some(failure) => Err(failure),
                None => split.map(Found::Pieces).map_err(|error| Failure::Permanent(format!("{error:#}"))),
            },
            _ => {
                let end = self.range().map_or(Split::BYTES_MAX, |(_, size)| size.min(Split::BYTES_MAX));
                self.into_bytes(0..end).map(|(_, size)| Found::Whole(size))
            }
        }
    }

    /// Some hosts answer for any file that they lack with their front page.
    pub fn into_piece(self, name: &str, bytes: u64) -> Result<Vec<u8>, Failure> {
        let lacking = || {
            Failure::Permanent(format!(
                "the server lacks its piece {name}; if the site has been built anew, start again"
            ))
        };
        match self.status {
            200 if self.body.len() as u64 == bytes => Ok(self.body),
            200 => Err(self.cut.unwrap_or_else(lacking)),
            404 | 410 => Err(lacking()),
            _ => Err(self.check_status().err().unwrap_or_else(lacking)),
        }
    }

    /// A fault of the file's own is the inner error, since it says nothing of the server.
    pub fn into_file(self, bytes_max: u64) -> Result<anyhow::Result<Vec<u8>>, Failure> {
        Ok(match self.status {
            200 if self.body.len() as u64 > bytes_max => {
                Err(anyhow!("it is larger than the limit of {} MiB", bytes_max >> 20))
            }
            200 => return self.cut.map_or(Ok(Ok(self.body)), Err),
            404 | 410 => Err(Missing.into()),
            status => match self.check_status() {
                Err(failure @ Failure::Transient { .. }) => return Err(failure),
                _ => Err(anyhow!("the server answers {status} {}", self.status_text)),
            },
        })
    }

    /// The `wanted` bytes, and the size of the whole file.
    pub fn into_bytes(self, wanted: Range<u64>) -> Result<(Vec<u8>, u64), Failure> {
        const NO_RANGE: &str = "the server does not say which range it sends; for a page of another site, it must have \
                                Content-Range in Access-Control-Expose-Headers";
        self.check_status()?;
        let size = match self.range() {
            None => return Err(Failure::Permanent(NO_RANGE.into())),
            Some((_, size)) if size < wanted.end => return Err(Failure::PastEnd),
            Some((sent, size)) if sent == wanted => size,
            _ => return Err(Failure::Permanent("the server sends another range than the one asked for".into())),
        };
        match self.cut {
            Some(failure) => Err(failure),
            None if self.body.len() as u64 == wanted.end - wanted.start => Ok((self.body, size)),
            None => Err(Failure::transient("the server's answer is not as long as its range".into())),
        }
    }
}
