//! What a server's answer to a range request is good for.

use std::ops::Range;
use std::time::Duration;

/// The longest wait for a connection, or for the next bytes on one. A slow answer may take any time in all.
pub const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Answer {
    pub status: u16,
    pub status_text: String,
    /// Those headers.
    pub content_range: Option<String>,
    pub retry_after: Option<String>,
    /// It is read only if the status is 206, and only until it is longer than the range.
    pub body: Vec<u8>,
    /// Why the body ends where it does, if the server did not end it.
    pub cut: Option<Failure>,
}

/// Why one request was of no use.
pub enum Failure {
    /// Asking again may help. The server may have said how long to wait.
    Transient {
        reason: String,
        retry_after: Option<Duration>,
    },
    Permanent(String),
    /// The file ends before the range does.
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

impl Answer {
    /// The bytes that it says it has, and the size of the whole file.
    fn range(&self) -> Option<(Range<u64>, u64)> {
        let (range, size) = self.content_range.as_ref()?.strip_prefix("bytes ")?.split_once('/')?;
        let (first, last) = range.split_once('-')?;
        Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, size.parse().ok()?))
    }

    fn check_status(&self) -> Result<(), Failure> {
        let reason = format!("the server answers {} {}", self.status, self.status_text).trim_end().into();
        Err(match self.status {
            206 => return Ok(()),
            416 => Failure::PastEnd,
            200 => Failure::Permanent(
                "the server ignores range requests, and sends the whole file; use one that honours them, such as `keyhole serve`"
                    .into(),
            ),
            408 | 429 | 500..600 => {
                let retry_after = self.retry_after.as_ref().and_then(|wait| wait.parse().ok()).map(Duration::from_secs);
                Failure::Transient { reason, retry_after }
            }
            _ => Failure::Permanent(reason),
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
