//! Carries out the streamer's loads on worker threads.
//!
//! The work is always real. What differs is when the main thread hears of it: when it is done, when a simulated
//! disk would have been done, or on the virtual clock when a cost model says so.

mod clock;
mod disk;
mod span;
mod workers;

pub use clock::{Chore, Clock, FRAME_S, Slice};
pub use disk::DiskSettings;
pub use span::{Span, Worker};
pub use workers::{JOBS_MAX, Progress, Supply};

use crate::space::Key;
use crate::stream::Payload;
use anyhow::{Result, anyhow};
use async_channel::{Receiver, Sender};
use disk::Disk;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};
use workers::Report;

/// The cost model has its own workers, so that the number of real ones changes nothing in a virtual run.
const MODELLED_WORKERS: usize = 2;
const MODELLED_DECODE_BYTES_S: f64 = 600e6;
const MODELLED_DECODE_FIXED_S: f64 = 50e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub workers: usize,
    pub disk: DiskSettings,
}

impl Default for Settings {
    /// One core is left to the main thread.
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        Self { workers: (cores - 1).clamp(1, 4), disk: DiskSettings::default() }
    }
}

type Channel<T> = (Sender<T>, Receiver<T>);

struct Job<T> {
    key: Key,
    payload: Payload,
    /// When the simulated or modelled disk transfers it.
    disk_s: Range<f64>,
    /// When a worker had really read it, and when it was really done. Unused on the virtual clock.
    read_s: Option<f64>,
    result: Option<(Result<T>, f64)>,
    /// When its read and its decoding count as done. Set once the caller has been told of the read.
    timing: Option<(f64, Option<f64>)>,
}

pub struct Loader<S: Supply> {
    supply: Arc<S>,
    /// Their numbers. Those that replace them get new ones, since both can be at work for a while.
    workers: Range<usize>,
    to_workers: Sender<Key>,
    reports: Channel<Report<S::Built>>,
    disk: Disk,
    modelled_free_s: [f64; MODELLED_WORKERS],
    /// In the order that they were started.
    jobs: Vec<Job<S::Built>>,
    /// The steps that the last poll heard of.
    pub spans: Vec<Span>,
}

fn simulated_failure<T>() -> Result<T> {
    Err(anyhow!("the simulated disk failed the read"))
}

impl<S: Supply> Loader<S> {
    pub fn new(supply: S, settings: Settings) -> Result<Self> {
        let (supply, reports) = (Arc::new(supply), async_channel::bounded(2 * JOBS_MAX));
        let to_workers = workers::spawn(&supply, 0..settings.workers, &reports.0)?;
        let mut disk = Disk::default();
        disk.reset(settings.disk);
        let (modelled_free_s, jobs, spans) = Default::default();
        Ok(Self { supply, workers: 0..settings.workers, to_workers, reports, disk, modelled_free_s, jobs, spans })
    }

    pub fn set_settings(&mut self, settings: Settings, clock: &Clock) -> Result<()> {
        if settings.workers != self.workers.len() {
            let numbers = self.workers.end..self.workers.end + settings.workers;
            self.to_workers = workers::spawn(&self.supply, numbers.clone(), &self.reports.0)?;
            self.workers = numbers;
        }
        if settings.disk != self.disk.settings {
            // Reads start over, or a disk that was very slow for a moment would hold up the new one.
            self.disk.reset(settings.disk);
            for job in self.jobs.iter_mut().filter(|job| job.timing.is_none()) {
                job.disk_s = self.disk.read(job.payload.packed_bytes, clock.now_s(), clock.is_virtual());
            }
        }
        Ok(())
    }

    /// Whether to start another load now, given that the next chance is `horizon_s` away.
    pub fn has_room(&self, now_s: f64, horizon_s: f64) -> bool {
        self.jobs.len() < JOBS_MAX && self.disk.has_room(now_s, horizon_s)
    }

    pub fn start(&mut self, key: Key, payload: Payload, clock: &Clock) {
        let now_s = clock.now_s();
        let disk_s = self.disk.read(payload.packed_bytes, now_s, clock.is_virtual());
        let failed = self.disk.fails(key).then(|| (simulated_failure(), now_s));
        if failed.is_none() {
            self.to_workers.try_send(key).expect("`has_room` keeps the queue within its bound");
        }
        self.jobs.push(Job { key, payload, disk_s, read_s: None, result: failed, timing: None });
    }

    /// Loads on the calling thread, as a naive engine would. It waits for a simulated disk as it would for a real one.
    pub fn load_now(&mut self, key: Key, payload: Payload, clock: &mut Clock) -> Result<S::Built> {
        clock.wait_until(self.disk.read(payload.packed_bytes, clock.now_s(), false).end);
        if self.disk.fails(key) { simulated_failure() } else { workers::load(&*self.supply, key, || ()) }
    }

    fn file(&mut self, Report { key, progress, worker, time }: Report<S::Built>, clock: &Clock) {
        let job =
            self.jobs.iter_mut().find(|job| job.key == key).expect("a job is kept until its result is handed over");
        let mut at_s = 0.0;
        if let Clock::Real { start } = clock {
            let step = if job.read_s.is_none() { "read" } else { "decode" };
            at_s = (time.end - *start).as_secs_f64();
            let time_s = (time.start - *start).as_secs_f64()..at_s;
            self.spans.push(Span { worker: Worker::Thread(worker), step, key, time_s });
        }
        match progress {
            Progress::Read => job.read_s = Some(at_s),
            Progress::Done(result) => job.result = Some((result, at_s)),
        }
    }

    /// Tells `heard` of every stage that has ended by now, and when it did. On the virtual clock it waits for the
    /// workers if they are behind the model, and returns for how long: that is no part of a frame's work.
    pub fn poll(&mut self, clock: &Clock, mut heard: impl FnMut(Key, Progress<S::Built>, f64)) -> Duration {
        self.spans.clear();
        while let Ok(report) = self.reports.1.try_recv() {
            self.file(report, clock);
        }
        let (now_s, mut index, mut waited) = (clock.now_s(), 0, Duration::ZERO);
        while index < self.jobs.len() {
            if self.jobs[index].timing.is_none() && self.finish_read(index, clock) {
                heard(self.jobs[index].key, Progress::Read, self.jobs[index].timing.map_or(now_s, |timing| timing.0));
            }
            let job = &self.jobs[index];
            let done_s = match (job.timing, &job.result) {
                (Some((_, Some(modelled_s))), _) => modelled_s,
                // A simulated disk delays the decoding too, though the worker has really done it already.
                (Some((read_s, None)), Some((_, at_s))) => read_s + (at_s - job.read_s.unwrap_or(*at_s)),
                _ => f64::INFINITY,
            };
            if done_s > now_s {
                index += 1;
                continue;
            }
            while self.jobs[index].result.is_none() {
                let since = Instant::now();
                let report = self.reports.1.recv_blocking().expect("the loader holds a sender");
                waited += since.elapsed();
                self.file(report, clock);
            }
            let Job { key, result, .. } = self.jobs.remove(index);
            result.into_iter().for_each(|(result, _)| heard(key, Progress::Done(result), done_s));
        }
        waited
    }

    /// Sets a job's timing if its read has ended, and returns whether it has.
    fn finish_read(&mut self, index: usize, clock: &Clock) -> bool {
        let job = &mut self.jobs[index];
        if job.disk_s.end > clock.now_s() {
            return false;
        }
        if clock.is_virtual() {
            let workers = self.modelled_free_s.iter_mut().enumerate();
            let (number, free_s) = workers.min_by(|a, b| a.1.total_cmp(b.1)).expect("there are workers");
            let start_s = free_s.max(job.disk_s.end);
            *free_s = start_s + MODELLED_DECODE_FIXED_S + job.payload.bytes as f64 / MODELLED_DECODE_BYTES_S;
            job.timing = Some((job.disk_s.end, Some(*free_s)));
            let (worker, time_s) = (Worker::Modelled(number), start_s..*free_s);
            self.spans.push(Span { worker, step: "decode", key: job.key, time_s });
        } else {
            let read_s = job.read_s.or(job.result.as_ref().map(|result| result.1));
            job.timing = read_s.map(|read_s| (read_s.max(job.disk_s.end), None));
        }
        if job.timing.is_some() && !job.disk_s.is_empty() {
            self.spans.push(Span { worker: Worker::Disk, step: "read", key: job.key, time_s: job.disk_s.clone() });
        }
        job.timing.is_some()
    }
}

#[cfg(test)]
mod tests;
