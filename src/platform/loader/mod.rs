//! Reads and decodes payloads on worker threads.
//!
//! The work is always real. What differs is when the main thread hears of it: when it is done, when a simulated
//! disk would have been done, or on the virtual clock when a cost model says so.

mod disk;
mod workers;

pub use disk::DiskSettings;
pub use workers::{AssetLoader, JOBS_MAX};

use super::{Clock, Stopwatch};
use crate::space::Key;
use crate::stream::{LoadEvent, Payload, Progress};
use crate::trace::{Span, Worker};
use anyhow::{Result, anyhow};
use async_channel::{Receiver, Sender};
use disk::Disk;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use workers::Done;

/// The cost model has its own workers, so that the number of real ones changes nothing in a virtual run.
const MODELLED_WORKERS: usize = 2;
const MODELLED_DECODE_BYTES_S: f64 = 600e6;
const MODELLED_DECODE_FIXED_S: f64 = 50e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoaderSettings {
    pub workers: usize,
    pub disk: DiskSettings,
}

impl Default for LoaderSettings {
    /// One core is left to the main thread.
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        Self { workers: (cores - 1).clamp(1, 4), disk: DiskSettings::default() }
    }
}

/// A read, with when the simulated or modelled disk transfers it.
struct Transfer {
    key: Key,
    payload: Payload,
    time_s: Range<f64>,
}

/// What a worker made of a payload. The times are the real ones, and are unused on the virtual clock.
struct Built<A> {
    result: Result<A>,
    read_at_s: f64,
    decode_s: f64,
}

type Channel<T> = (Sender<T>, Receiver<T>);

pub struct Loader<L: AssetLoader> {
    assets: Arc<L>,
    /// Their numbers. Those that replace them get new ones, since both can be at work for a while.
    workers: Range<usize>,
    to_workers: Sender<Key>,
    from_workers: Channel<Done<L::Asset>>,
    disk: Disk,
    modelled_free_s: [f64; MODELLED_WORKERS],
    /// The disk's queue, and then the decoders' with when each is done. Both are in the order of starting.
    transfers: Vec<Transfer>,
    decodes: Vec<(Key, f64)>,
    /// Only ever looked up, so its order cannot leak into a result.
    built: FxHashMap<Key, Built<L::Asset>>,
    events: VecDeque<LoadEvent<L::Asset>>,
    /// The steps that have been heard of in this frame.
    pub spans: Vec<Span>,
    /// How long this frame has waited for workers that were behind the virtual clock. That is no part of its work.
    pub waited_ms: f64,
}

fn simulated_failure<A>() -> Result<A> {
    Err(anyhow!("the simulated disk failed the read"))
}

fn progress_of<A>(result: Result<A>) -> Progress<A> {
    result.map_or_else(|error| Progress::Failed(format!("{error:#}")), Progress::Decoded)
}

impl<L: AssetLoader> Loader<L> {
    pub fn new(assets: L, settings: LoaderSettings) -> Result<Self> {
        let (assets, from_workers) = (Arc::new(assets), async_channel::bounded(JOBS_MAX));
        let mut disk = Disk::default();
        disk.reset(settings.disk);
        Ok(Self {
            to_workers: workers::spawn(&assets, 0..settings.workers, &from_workers.0)?,
            workers: 0..settings.workers,
            assets,
            from_workers,
            disk,
            modelled_free_s: Default::default(),
            transfers: Vec::new(),
            decodes: Vec::new(),
            built: FxHashMap::default(),
            events: VecDeque::new(),
            spans: Vec::new(),
            waited_ms: 0.0,
        })
    }

    pub fn set_settings(&mut self, settings: LoaderSettings, clock: &Clock) -> Result<()> {
        if settings.workers != self.workers.len() {
            let numbers = self.workers.end..self.workers.end + settings.workers;
            self.to_workers = workers::spawn(&self.assets, numbers.clone(), &self.from_workers.0)?;
            self.workers = numbers;
        }
        if settings.disk != self.disk.settings {
            // Reads start over, or a disk that was very slow for a moment would hold up the new one.
            self.disk.reset(settings.disk);
            for transfer in &mut self.transfers {
                transfer.time_s = self.disk.read(transfer.payload.packed_bytes, clock.now_s(), clock.is_virtual());
            }
        }
        Ok(())
    }

    pub fn begin_frame(&mut self) {
        self.spans.clear();
        self.waited_ms = 0.0;
    }

    /// Whether to start another load now, given that the next chance is `horizon_s` away.
    pub fn has_room(&self, now_s: f64, horizon_s: f64) -> bool {
        self.transfers.len() + self.decodes.len() < JOBS_MAX && self.disk.has_room(now_s, horizon_s)
    }

    pub fn start(&mut self, key: Key, payload: Payload, clock: &Clock) {
        let time_s = self.disk.read(payload.packed_bytes, clock.now_s(), clock.is_virtual());
        self.transfers.push(Transfer { key, payload, time_s });
        if self.disk.fails(key) {
            self.built.insert(key, Built { result: simulated_failure(), read_at_s: clock.now_s(), decode_s: 0.0 });
        } else {
            self.to_workers.try_send(key).expect("`has_room` keeps the queue within its bound");
        }
    }

    /// Loads on the calling thread, as a naive engine would. It waits for a simulated disk as it would for a real one.
    pub fn load_now(&mut self, key: Key, payload: Payload, clock: &mut Clock) {
        clock.wait_until(self.disk.read(payload.packed_bytes, clock.now_s(), false).end);
        let result =
            if self.disk.fails(key) { simulated_failure() } else { workers::load(&*self.assets, key, 0).result };
        let at_s = clock.now_s();
        self.events.extend([Progress::Read, progress_of(result)].map(|progress| LoadEvent { key, progress, at_s }));
    }

    /// The next step that has ended by now. On the virtual clock it waits for the workers if they are behind the model.
    pub fn poll(&mut self, clock: &Clock) -> Option<LoadEvent<L::Asset>> {
        if self.events.is_empty() {
            while let Ok(done) = self.from_workers.1.try_recv() {
                self.take_in(done, clock);
            }
            self.end_transfers(clock);
            self.end_decodes(clock);
        }
        self.events.pop_front()
    }

    fn take_in(&mut self, Done { key, result, worker, times }: Done<L::Asset>, clock: &Clock) {
        let mut built = Built { result, read_at_s: 0.0, decode_s: 0.0 };
        if let Clock::Real { start } = clock {
            let [began_s, read_s, done_s] = times.map(|time| (time - *start).as_secs_f64());
            let span = |(step, time_s)| Span { worker: Worker::Thread(worker), step, key, time_s };
            self.spans.extend([("read", began_s..read_s), ("decode", read_s..done_s)].map(span));
            (built.read_at_s, built.decode_s) = (read_s, done_s - read_s);
        }
        self.built.insert(key, built);
    }

    fn end_transfers(&mut self, clock: &Clock) {
        let now_s = clock.now_s();
        let has_ended = |transfer: &mut Transfer| {
            transfer.time_s.end <= now_s && (clock.is_virtual() || self.built.contains_key(&transfer.key))
        };
        for Transfer { key, payload, time_s } in self.transfers.extract_if(.., has_ended) {
            let (read_s, done_s) = if clock.is_virtual() {
                let workers = self.modelled_free_s.iter_mut().enumerate();
                let (number, free_s) = workers.min_by(|a, b| a.1.total_cmp(b.1)).expect("there are workers");
                let start_s = free_s.max(time_s.end);
                *free_s = start_s + MODELLED_DECODE_FIXED_S + payload.bytes as f64 / MODELLED_DECODE_BYTES_S;
                self.spans.push(Span {
                    worker: Worker::Modelled(number),
                    step: "decode",
                    key,
                    time_s: start_s..*free_s,
                });
                (time_s.end, *free_s)
            } else {
                // A simulated disk delays the decoding too, though the worker has really done it already.
                let read_s = self.built[&key].read_at_s.max(time_s.end);
                (read_s, read_s + self.built[&key].decode_s)
            };
            if !time_s.is_empty() {
                self.spans.push(Span { worker: Worker::Disk, step: "read", key, time_s });
            }
            self.events.push_back(LoadEvent { key, progress: Progress::Read, at_s: read_s });
            self.decodes.push((key, done_s));
        }
    }

    fn end_decodes(&mut self, clock: &Clock) {
        let (now_s, mut decodes) = (clock.now_s(), std::mem::take(&mut self.decodes));
        for (key, at_s) in decodes.extract_if(.., |(_, done_s)| *done_s <= now_s) {
            let progress = progress_of(self.wait_for(key, clock));
            self.events.push_back(LoadEvent { key, progress, at_s });
        }
        self.decodes = decodes;
    }

    fn wait_for(&mut self, key: Key, clock: &Clock) -> Result<L::Asset> {
        loop {
            if let Some(built) = self.built.remove(&key) {
                return built.result;
            }
            let waiting = Stopwatch::start();
            let done = self.from_workers.1.recv_blocking().expect("the loader holds a sender");
            self.waited_ms += waiting.ms();
            self.take_in(done, clock);
        }
    }
}

#[cfg(test)]
mod tests;
