//! Reading in whole chunks, and keeping the latest.
//!
//! A request costs far more than its bytes, and most payloads are a few KiB. What lies beside one in the pack is beside
//! it in the city, and is likely to be wanted next.

use crate::pack::{ByteSource, HttpUse, Reading};
use async_channel::{Receiver, Sender};
use std::collections::VecDeque;
use std::io::{ErrorKind, Result};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Twice this saves a third of the requests, and fetches a tenth more.
pub const CHUNK_BYTES: u64 = 32 << 10;
/// It is no part of any budget, so it is small. It holds at least one chunk for each connection.
const KEPT_BYTES: u64 = 8 << 20;

#[derive(Default)]
struct Chunks {
    /// With their numbers, and the last that was used at the back.
    kept: VecDeque<(u64, Arc<[u8]>)>,
    /// Runs of chunks that someone is reading. Each one's channel closes when that is over.
    loading: Vec<(Range<u64>, Receiver<()>)>,
}

/// What a reader is to do about its next chunk.
enum Step {
    Take(Arc<[u8]>),
    Await(Receiver<()>),
    /// These chunks, and then drop the sender.
    Read(Range<u64>, Sender<()>),
}

impl Chunks {
    fn loading(&self, number: u64) -> Option<&Receiver<()>> {
        Some(&self.loading.iter().find(|(run, _)| run.contains(&number))?.1)
    }

    fn next_step(&mut self, numbers: Range<u64>) -> Step {
        let first = numbers.start;
        self.loading.retain(|(_, over)| !over.is_closed());
        if let Some(chunk) = self.kept.iter().rposition(|kept| kept.0 == first).and_then(|at| self.kept.remove(at)) {
            return Step::Take(self.kept.push_back_mut(chunk).1.clone());
        }
        if let Some(over) = self.loading(first) {
            return Step::Await(over.clone());
        }
        let is_absent = |&number: &u64| self.loading(number).is_none() && self.kept.iter().all(|kept| kept.0 != number);
        let (absent, (reader, over)) =
            (first..first + numbers.take_while(is_absent).count() as u64, async_channel::bounded(1));
        self.loading.push((absent.clone(), over));
        Step::Read(absent, reader)
    }
}

pub struct ChunkCache<S> {
    source: S,
    chunk_bytes: u64,
    chunks: Mutex<Chunks>,
}

impl<S: ByteSource> ChunkCache<S> {
    pub fn over(source: S, chunk_bytes: u64) -> Self {
        Self { source, chunk_bytes, chunks: Mutex::default() }
    }

    fn numbers_of(&self, place: Range<u64>) -> Range<u64> {
        place.start / self.chunk_bytes..place.end.div_ceil(self.chunk_bytes)
    }

    fn lock(&self) -> MutexGuard<'_, Chunks> {
        self.chunks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first of `numbers` if it is kept, or else as many of them as one read can get.
    async fn take_some(&self, numbers: Range<u64>) -> Result<Arc<[u8]>> {
        let (absent, _reader) = loop {
            let step = self.lock().next_step(numbers.clone());
            match step {
                Step::Take(chunk) => return Ok(chunk),
                Step::Await(over) => _ = over.recv().await,
                Step::Read(absent, reader) => break (absent, reader),
            }
        };
        let start = absent.start * self.chunk_bytes;
        let mut bytes = vec![0; (self.source.size()?.min(absent.end * self.chunk_bytes) - start) as usize];
        self.source.read(start, &mut bytes).await?;
        let mut chunks = self.lock();
        chunks.kept.extend(absent.zip(bytes.chunks(self.chunk_bytes as usize).map(Arc::from)));
        let over = chunks.kept.len().saturating_sub(super::CONNECTIONS.max((KEPT_BYTES / self.chunk_bytes) as usize));
        chunks.kept.drain(..over);
        Ok(bytes.into())
    }
}

impl<S: ByteSource> ByteSource for ChunkCache<S> {
    fn size(&self) -> Result<u64> {
        self.source.size()
    }

    fn read<'a>(&'a self, mut offset: u64, mut into: &'a mut [u8]) -> Reading<'a> {
        Box::pin(async move {
            let end = offset.saturating_add(into.len() as u64);
            if end > self.size()? {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            while offset < end {
                let bytes = self.take_some(self.numbers_of(offset..end)).await?;
                offset += std::io::Write::write(&mut into, &bytes[(offset % self.chunk_bytes) as usize..])? as u64;
            }
            Ok(())
        })
    }

    fn forget(&self, place: Range<u64>) {
        let numbers = self.numbers_of(place);
        self.lock().kept.retain(|kept| !numbers.contains(&kept.0));
    }

    fn http_use(&self) -> Option<HttpUse> {
        self.source.http_use()
    }

    fn outage(&self) -> Option<String> {
        self.source.outage()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pollster::block_on;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    const CHUNKS_KEPT: usize = (KEPT_BYTES / CHUNK_BYTES) as usize;

    struct Counted(Vec<u8>, AtomicU64);

    impl ByteSource for Counted {
        fn size(&self) -> Result<u64> {
            self.0.size()
        }

        fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a> {
            self.1.fetch_add(into.len() as u64, Relaxed);
            std::thread::yield_now();
            self.0.read(offset, into)
        }
    }

    /// Reads at random from four threads, and returns how many times over the file was fetched.
    fn times_fetched(chunks: usize) -> f64 {
        let mut file = vec![0; chunks * CHUNK_BYTES as usize - 99];
        fastrand::Rng::with_seed(0).fill(&mut file);
        let cache = ChunkCache::over(Counted(file.clone(), 0.into()), CHUNK_BYTES);
        let read = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..400 {
                let start = random.usize(..file.len());
                let mut bytes = vec![0; random.usize(..150_000).min(file.len() - start)];
                block_on(cache.read(start as u64, &mut bytes)).unwrap();
                assert!(bytes == file[start..][..bytes.len()]);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || read(seed))));
        assert!(cache.lock().kept.len() <= CHUNKS_KEPT && block_on(cache.read(file.len() as u64, &mut [0])).is_err());
        cache.source.1.load(Relaxed) as f64 / file.len() as f64
    }

    #[test]
    fn any_range_comes_back_whole_and_no_chunk_is_fetched_twice_while_there_is_room() {
        assert_eq!(times_fetched(40), 1.0);
        assert!(times_fetched(2 * CHUNKS_KEPT) > 1.0);
    }
}
