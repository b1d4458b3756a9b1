//! Where a pack's bytes come from.

/// Bytes that can be read by range, from any number of threads at once.
pub trait ByteSource: Send + Sync {
    fn size(&self) -> std::io::Result<u64>;

    /// Fills `into` from `offset` on.
    fn read_at(&self, offset: u64, into: &mut [u8]) -> std::io::Result<()>;
}

impl ByteSource for Vec<u8> {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> std::io::Result<()> {
        let mut rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..)).unwrap_or_default();
        std::io::Read::read_exact(&mut rest, into)
    }
}
