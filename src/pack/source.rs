//! Where a pack's bytes come from.

/// What has been asked of a server. The bytes are those of its answers' bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct HttpUse {
    pub requests: u64,
    pub bytes: u64,
    /// The requests that had no answer, or one that said to try again.
    #[serde(default)]
    pub failed: u64,
}

impl std::ops::Sub for HttpUse {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            requests: self.requests - earlier.requests,
            bytes: self.bytes - earlier.bytes,
            failed: self.failed - earlier.failed,
        }
    }
}

pub type Reading<'a> = std::pin::Pin<Box<dyn Future<Output = std::io::Result<()>> + 'a>>;

/// Bytes that can be read by range, from any number of threads at once.
pub trait ByteSource: Send + Sync {
    fn size(&self) -> std::io::Result<u64>;

    /// Fills `into` from `offset` on. It is a future for the browser's sake, where no thread may wait. Elsewhere it blocks.
    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a>;

    /// Drops any copy that it has of these bytes, which have turned out to be wrong.
    fn forget(&self, _place: std::ops::Range<u64>) {}

    /// Since it was opened. `None` if the bytes do not come from a server.
    fn http_use(&self) -> Option<HttpUse> {
        None
    }

    /// Why the server's last answer was of no use, if it was not.
    fn outage(&self) -> Option<String> {
        None
    }
}

impl ByteSource for Vec<u8> {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a> {
        let mut rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..)).unwrap_or_default();
        Box::pin(async move { std::io::Read::read_exact(&mut rest, into) })
    }
}
