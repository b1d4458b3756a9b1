//! Reads and decodes payloads on worker threads.
//!
//! The work is always real. What differs is when the main thread hears of it: when it is done, when a simulated
//! disk would have been done, or on the virtual clock when a cost model says so.

mod job;
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "with one thread, nobody waits at it"))]
mod mailbox;
mod read;
mod span;
#[cfg_attr(target_family = "wasm", path = "web_workers.rs")]
mod workers;

pub use crate::measure::disk::FAILURE as SIMULATED_FAILURE;
pub use job::{AssetLoader, FileUse, JOBS_MAX};
pub use span::{DiskUse, Span, Worker};

use super::{Clock, Stopwatch};
use crate::measure::disk::{Disk, DiskSettings};
use crate::space::Key;
use crate::stream::{LoadEvent, Payload, Progress, Request};
use anyhow::{Result, anyhow};
use job::Done;
use mailbox::Mailbox;
use read::{MergeLimits, Part, Read};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use workers::Workers;

/// The cost model has its own workers, so that the number of real ones changes nothing in a virtual run.
const MODELLED_WORKERS: usize = 2;
const MODELLED_DECODE_BYTES_S: f64 = 600e6;
const MODELLED_DECODE_FIXED_S: f64 = 50e-6;
/// On the real clock each worker is given at most this many payloads of files at once. Until they have been read there
/// is no telling how much of the disk's time, or of memory, they will take.
const UNSIZED_PER_WORKER: usize = 2;
/// On a disk that seeks, a request waits up to this long for its neighbours, while its deadline is that far off.
const GATHER_S: f64 = 1.0;
const GATHER_MARGIN_S: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoaderSettings {
    pub workers: usize,
    pub disk: DiskSettings,
    pub merges_reads: bool,
}

impl Default for LoaderSettings {
    /// One core is left to the main thread.
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        Self { workers: (cores - 1).clamp(1, 4), disk: DiskSettings::default(), merges_reads: true }
    }
}

/// A payload's part of a read, with when the simulated or modelled disk transfers it.
struct Transfer {
    part: Part,
    /// Empty but for the first of a read.
    seek_s: Range<f64>,
    time_s: Range<f64>,
}

/// What a worker made of a payload. The times are the real ones, and are unused on the virtual clock.
struct Built<A> {
    result: Result<A>,
    read_at_s: f64,
    decode_s: f64,
    /// They are held until the read is reported, which a simulated disk can put off until a recording has begun.
    spans: Option<[Span; 2]>,
}

pub struct Loader<L: AssetLoader> {
    assets: Arc<L>,
    workers: Workers,
    from_workers: Arc<Mailbox<Done<L::Asset>>>,
    disk: Disk,
    merges_reads: bool,
    /// Whether a read costs a round trip. The virtual clock does not count those.
    waits_for_server: bool,
    /// The read that more payloads may still join.
    open: Option<Read>,
    used: DiskUse,
    modelled_free_s: [f64; MODELLED_WORKERS],
    /// The payloads of files that are with the workers. The disk is charged for each once its size is known.
    of_unknown_size: Vec<Part>,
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

/// A worker that waits for a server takes no core, so there is one for each connection.
fn threads(assets: &impl AssetLoader, settings: LoaderSettings) -> usize {
    settings.workers.max(if assets.is_remote() { super::http::CONNECTIONS } else { 0 })
}

fn simulated_failure<A>() -> Result<A> {
    Err(anyhow!(SIMULATED_FAILURE))
}

fn progress_of<A>(result: Result<A>) -> Progress<A> {
    result.map_or_else(|error| Progress::Failed(format!("{error:#}")), Progress::Decoded)
}

impl<L: AssetLoader> Loader<L> {
    pub fn new(assets: L, settings: LoaderSettings, clock: &Clock) -> Result<Self> {
        let (assets, from_workers) = (Arc::new(assets), Arc::new(Mailbox::with_capacity(JOBS_MAX)));
        Ok(Self {
            workers: Workers::spawn(&assets, 0..threads(&*assets, settings), &from_workers, clock)?,
            waits_for_server: assets.is_remote() && !clock.is_virtual(),
            assets,
            from_workers,
            disk: Disk::new(settings.disk),
            merges_reads: settings.merges_reads,
            open: None,
            used: DiskUse::default(),
            modelled_free_s: Default::default(),
            of_unknown_size: Vec::new(),
            transfers: Vec::new(),
            decodes: Vec::new(),
            built: FxHashMap::default(),
            events: VecDeque::new(),
            spans: Vec::new(),
            waited_ms: 0.0,
        })
    }

    pub fn set_settings(&mut self, settings: LoaderSettings, clock: &Clock) -> Result<()> {
        let count = threads(&*self.assets, settings);
        if count != self.workers.numbers.len() {
            let first = self.workers.numbers.end;
            self.workers = Workers::spawn(&self.assets, first..first + count, &self.from_workers, clock)?;
        }
        if settings.disk != self.disk.settings {
            // Reads start over, or a disk that was very slow for a moment would hold up the new one.
            self.disk = Disk::new(settings.disk);
            for transfer in std::mem::take(&mut self.transfers) {
                self.schedule(&Read::of(transfer.part), clock);
            }
        }
        self.merges_reads = settings.merges_reads;
        Ok(())
    }

    pub fn begin_frame(&mut self) {
        self.spans.clear();
        self.waited_ms = 0.0;
    }

    /// Hands the reads that the frame has started to the workers, all at once, and says what the disk has done.
    pub fn end_frame(&mut self, clock: &Clock) -> DiskUse {
        self.workers.dispatch(clock.is_virtual());
        let busy_ms = self.disk.take_busy_s(clock.now_s()) * 1e3;
        let is_timed = clock.is_virtual() || self.disk.settings.mib_s > 0.0 || self.disk.settings.seek_ms > 0.0;
        DiskUse { busy_ms: is_timed.then_some(busy_ms), ..std::mem::take(&mut self.used) }
    }

    /// Whether to start another load now, given that the next chance is `horizon_s` away.
    pub fn has_room(&self, now_s: f64, horizon_s: f64) -> bool {
        self.transfers.len() + self.decodes.len() < JOBS_MAX
            && self.of_unknown_size.len() < UNSIZED_PER_WORKER * self.workers.numbers.len()
            && self.disk.has_room(now_s, horizon_s)
    }

    /// Whether a request with time to spare should wait for its neighbours.
    pub fn puts_off(&self, request: &Request, now_s: f64) -> bool {
        let until_s = (request.requested_s + GATHER_S).min(request.deadline_s - GATHER_MARGIN_S);
        let may_merge = self.merges_reads && self.disk.settings.seek_ms > 0.0;
        may_merge && now_s < until_s && self.assets.place(request.key).is_some()
    }

    pub fn can_join_read(&self, key: Key) -> bool {
        let open =
            self.open.as_ref().filter(|_| self.merges_reads).and_then(|open| Some((open, self.assets.place(key)?)));
        let limits = || if self.waits_for_server { MergeLimits::REMOTE } else { MergeLimits::of(&self.disk.settings) };
        open.is_some_and(|(open, place)| open.can_take(&place, self.assets.is_ground(key), limits()))
    }

    fn part(&self, key: Key, payload: Payload) -> Part {
        let (place, is_ground) = (self.assets.place(key), self.assets.is_ground(key));
        Part {
            key,
            is_of_files: place.is_none(),
            place: place.unwrap_or_default(),
            decoded_bytes: payload.bytes,
            is_ground,
        }
    }

    /// Adds a payload to the read that is open, or opens one.
    pub fn start(&mut self, key: Key, payload: Payload) {
        match (self.part(key, payload), &mut self.open) {
            (part, Some(open)) => open.add(part),
            (part, open) => *open = Some(Read::of(part)),
        }
    }

    /// Issues the read that is open.
    pub fn end_read(&mut self, clock: &Clock) {
        let Some(mut read) = self.open.take() else { return };
        if let Some(key) = read.of_files() {
            self.of_unknown_size.push(read.parts[0].clone());
            self.workers.add(read);
            // So the model has its size from the moment that it is issued, whatever the workers' timing.
            if clock.is_virtual() {
                self.workers.dispatch(true);
                self.wait_for(key, clock);
            }
            return;
        }
        self.used.count(&read.place);
        self.schedule(&read, clock);
        for Part { key, .. } in read.parts.extract_if(.., |part| self.disk.fails(part.key)) {
            self.built.insert(
                key,
                Built { result: simulated_failure(), read_at_s: clock.now_s(), decode_s: 0.0, spans: None },
            );
        }
        if !read.parts.is_empty() {
            self.workers.add(read);
        }
    }

    fn schedule(&mut self, read: &Read, clock: &Clock) {
        let timing = self.disk.read(read.place.clone(), clock.now_s(), clock.is_virtual());
        let mut seek_s = timing.seek_s.clone();
        for part in read.parts.iter().cloned() {
            let time_s = seek_s.end..timing.reaches_s(part.place.end);
            self.transfers.push(Transfer {
                part,
                seek_s: std::mem::replace(&mut seek_s, time_s.end..time_s.end),
                time_s,
            });
        }
    }

    /// Loads on the calling thread, as a naive engine would. It waits for a simulated disk as it would for a real one.
    pub fn load_now(&mut self, key: Key, payload: Payload, clock: &mut Clock) {
        let (mut part, mut result) = (self.part(key, payload), simulated_failure());
        if !self.disk.fails(key) {
            job::load(&*self.assets, Read::of(part.clone()), 0, |done| {
                part.take_sizes(&done.files);
                result = done.result;
            });
        }
        self.used.count(&part.place);
        clock.wait_until(self.disk.read(part.place.clone(), clock.now_s(), false).reaches_s(part.place.end));
        let at_s = clock.now_s();
        self.events.extend([part.arrival(), progress_of(result)].map(|progress| LoadEvent { key, progress, at_s }));
    }

    /// The next step that has ended by now. On the virtual clock it waits for the workers if they are behind the model.
    pub fn poll(&mut self, clock: &Clock) -> Option<LoadEvent<L::Asset>> {
        if self.events.is_empty() {
            self.workers.dispatch(clock.is_virtual());
            while let Some(done) = self.from_workers.try_receive() {
                self.take_in(done, clock);
            }
            self.end_transfers(clock);
            self.end_decodes(clock);
        }
        self.events.pop_front()
    }

    fn take_in(&mut self, Done { key, mut result, worker, times, files }: Done<L::Asset>, clock: &Clock) {
        if let Some(number) = self.of_unknown_size.iter().position(|part| part.key == key) {
            let mut part = self.of_unknown_size.remove(number);
            part.take_sizes(&files);
            self.used.count(&part.place);
            self.schedule(&Read::of(part), clock);
            if self.disk.fails(key) {
                result = simulated_failure();
            }
        }
        let mut built = Built { result, read_at_s: 0.0, decode_s: 0.0, spans: None };
        if let Clock::Real { start, .. } = clock {
            let [began_s, read_s, done_s] = times.map(|time| (time - *start).as_secs_f64());
            let span = |(step, time_s)| Span { worker: Worker::Thread(worker), step, key, time_s };
            built.spans = Some([("read", began_s..read_s), ("decode", read_s..done_s)].map(span));
            (built.read_at_s, built.decode_s) = (read_s, done_s - read_s);
        }
        self.built.insert(key, built);
    }

    fn end_transfers(&mut self, clock: &Clock) {
        let now_s = clock.now_s();
        let has_ended = |transfer: &mut Transfer| {
            transfer.time_s.end <= now_s && (clock.is_virtual() || self.built.contains_key(&transfer.part.key))
        };
        for Transfer { part, seek_s, time_s } in self.transfers.extract_if(.., has_ended) {
            let Part { key, decoded_bytes, .. } = part;
            let (read_s, done_s) = if clock.is_virtual() {
                let workers = self.modelled_free_s.iter_mut().enumerate();
                let (number, free_s) = workers.min_by(|a, b| a.1.total_cmp(b.1)).expect("there are workers");
                let start_s = free_s.max(time_s.end);
                *free_s = start_s + MODELLED_DECODE_FIXED_S + decoded_bytes as f64 / MODELLED_DECODE_BYTES_S;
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
                self.spans.extend(self.built[&key].spans.iter().flatten().cloned());
                (read_s, read_s + self.built[&key].decode_s)
            };
            let steps = [("seek", seek_s), ("read", time_s)].into_iter().filter(|(_, time_s)| !time_s.is_empty());
            self.spans.extend(steps.map(|(step, time_s)| Span { worker: Worker::Disk, step, key, time_s }));
            self.events.push_back(LoadEvent { key, progress: part.arrival(), at_s: read_s });
            self.decodes.push((key, done_s));
        }
    }

    fn end_decodes(&mut self, clock: &Clock) {
        let (now_s, mut decodes) = (clock.now_s(), std::mem::take(&mut self.decodes));
        for (key, at_s) in decodes.extract_if(.., |(_, done_s)| *done_s <= now_s) {
            self.wait_for(key, clock);
            let progress = progress_of(self.built.remove(&key).expect("it has been waited for").result);
            self.events.push_back(LoadEvent { key, progress, at_s });
        }
        self.decodes = decodes;
    }

    fn wait_for(&mut self, key: Key, clock: &Clock) {
        while !self.built.contains_key(&key) {
            let waiting = Stopwatch::start();
            let done = self.from_workers.receive().expect("it is never closed");
            self.waited_ms += waiting.ms();
            self.take_in(done, clock);
        }
    }
}

#[cfg(test)]
mod tests;
