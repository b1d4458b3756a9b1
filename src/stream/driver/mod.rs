//! The driver: it carries out the streamer's decisions through a [`Host`], within a frame's budgets.

mod host;
mod upload;

pub use host::{Host, LoadEvent, Progress, Work};

use super::residency::Record;
use super::{Cause, Event, Request, Role, State, Streamer};
use crate::space::Key;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use upload::{Upload, UploadMeter};

/// The slice while something in view is overdue: a late picture is worse than a long frame.
const OVERDUE_SLICE_MS: f64 = 5.0;
/// A payload has time to spare while its deadline is farther off than this, which a pin's never is.
const SPARE_S: f64 = 1.0;
/// How far down the queue it looks for payloads that can share a read.
const JOINERS_SEARCHED: usize = 128;
/// Each layer that waits has one part in this many of a frame's upload, before the rest goes to the best requests.
const UPLOAD_PARTS: u64 = 8;
/// Over the memory budget, a frame tears down at least this many payloads, or a quarter of those that wait.
const OVER_BUDGET_TEARDOWNS: usize = 64;

/// What streaming may take of one frame. [`Settings::unlimited`](super::Settings::unlimited) lifts both limits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Budgets {
    /// A hard limit on what is copied to the GPU, and at least 4. More brings detail sooner, in longer frames.
    pub upload_bytes: u64,
    /// The main thread's slice. It is at least 5 ms while something in view is overdue, and each kind of work gets
    /// one turn even when it is spent. Meeting a lowered memory budget comes before it.
    pub main_ms: f64,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { upload_bytes: 2 << 20, main_ms: 1.5 }
    }
}

/// What one frame moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transferred {
    /// To the GPU.
    pub upload_bytes: u64,
    /// The packed bytes of the loads that reported [`Progress::Read`].
    pub read_bytes: u64,
}

/// Moves each load through its stages: start, decode, upload, register and, in the end, tear down.
///
/// It holds decoded assets until they are registered, and no stage of its own: the streamer has that.
pub struct Driver<A> {
    /// They can be changed between frames.
    pub budgets: Budgets,
    /// Only ever looked up or summed, so its order cannot leak into a result.
    decoded: FxHashMap<Key, Upload<A>>,
    backdrop: Option<Upload<A>>,
    failures: BTreeMap<Key, String>,
    /// These are refilled each frame, and kept so that a steady one allocates nothing.
    order: Vec<Key>,
    /// For each layer, how much of its part of the upload it has had.
    shared_bytes: Vec<u64>,
    became_ready: Vec<Request>,
}

/// What the steps of one frame share.
struct FrameContext<'a, H> {
    streamer: &'a mut Streamer,
    host: &'a mut H,
    meter: UploadMeter,
    began_ms: f64,
    read_bytes: u64,
}

impl<H: Host> FrameContext<'_, H> {
    fn spent_ms(&self) -> f64 {
        self.host.busy_ms() - self.began_ms
    }

    /// Starts the best load that may start, with any that can share its read, and returns whether there was one. A
    /// retry is read alone, so that one bad spot on a disk does not keep failing its neighbours.
    fn start_read(&mut self, failures: &BTreeMap<Key, String>) -> bool {
        if !self.host.can_start_load() {
            self.streamer.defer_queued(Cause::Disk);
            return false;
        }
        let is_due = |request: &Request, is_urgent| is_urgent || !self.host.puts_off(request);
        let Some(first) = self.streamer.residency.poll_load(usize::MAX, is_due) else { return false };
        let mut next = Some(first);
        while let Some(key) = next {
            self.host.start_load(key, self.record(key).expect("it has just been started").payload);
            let joins =
                |request: &Request, _| self.host.can_join_read(request.key) && !failures.contains_key(&request.key);
            next = self
                .streamer
                .residency
                .poll_load(if failures.contains_key(&first) { 0 } else { JOINERS_SEARCHED }, joins);
        }
        self.host.end_read();
        true
    }

    /// How much more of this frame's upload `key` may have.
    fn allowance_bytes(&self, key: Key) -> u64 {
        let has_time_to_spare =
            self.request(key).is_some_and(|request| request.deadline_s - self.host.now_s() > SPARE_S);
        self.meter.allowance_bytes(has_time_to_spare)
    }

    fn request(&self, key: Key) -> Option<Request> {
        self.record(key)?.request
    }

    fn record(&self, key: Key) -> Option<&Record> {
        self.streamer.residency.table.inspect(key)
    }
}

impl<A> Driver<A> {
    /// A driver for one streamer, with nothing in flight.
    pub fn new(budgets: Budgets) -> Self {
        let (decoded, failures, order, shared_bytes, became_ready) = Default::default();
        Self { budgets, decoded, backdrop: None, failures, order, shared_bytes, became_ready }
    }

    /// Queues what is drawn wherever no tile is. Its `upload_bytes` go first, under the same budget as any others.
    pub fn set_backdrop(&mut self, asset: A, upload_bytes: u64) {
        self.backdrop = Some(Upload::new(asset, upload_bytes));
    }

    /// Whether a backdrop is still on its way to the GPU.
    pub fn is_uploading_backdrop(&self) -> bool {
        self.backdrop.is_some()
    }

    /// Why each payload that is failing last failed.
    pub fn failures(&self) -> &BTreeMap<Key, String> {
        &self.failures
    }

    /// The requests that became ready in the last frame.
    pub fn became_ready(&self) -> &[Request] {
        &self.became_ready
    }

    /// Updates `streamer` for the frame that began at `now_s`, and does as much of what it asks as the budgets allow.
    /// Nothing else may take loads from `streamer`, or report events to it.
    pub fn run_frame(&mut self, streamer: &mut Streamer, host: &mut impl Host<Asset = A>, now_s: f64) -> Transferred {
        let unlimited = streamer.settings().unlimited;
        let waiting_bytes = self.decoded.values().chain(&self.backdrop).map(Upload::left_bytes).sum();
        let meter = UploadMeter::new(if unlimited { u64::MAX } else { self.budgets.upload_bytes }, waiting_bytes);
        let frame = &mut FrameContext { began_ms: host.busy_ms(), streamer, host, meter, read_bytes: 0 };
        self.became_ready.clear();

        frame.streamer.update(now_s);
        frame.host.on_work(Work::Select);
        self.failures.retain(|&key, _| frame.record(key).is_some());

        self.take_events(frame);
        while let Some(key) = frame.streamer.poll_cancel() {
            if frame.host.cancel_load(key) {
                frame.streamer.handle(key, Event::Cancelled, frame.host.now_s());
            }
        }
        // With no limits, a host that loads on the calling thread has everything ready within the frame.
        while unlimited && frame.start_read(&self.failures) {
            self.take_events(frame);
        }
        frame.host.on_work(Work::Load);

        let slice_ms = match self.budgets.main_ms {
            _ if unlimited => f64::INFINITY,
            main_ms if frame.streamer.is_overdue() => main_ms.max(OVERDUE_SLICE_MS),
            main_ms => main_ms,
        };
        self.use_slice(frame, slice_ms);

        while frame.start_read(&self.failures) {}
        if frame.streamer.residency.waits_for_uploads() && frame.meter.allowance_bytes(true) == 0 {
            frame.streamer.defer_queued(Cause::Upload);
        }
        frame.host.on_work(Work::Load);
        Transferred { upload_bytes: frame.meter.spent_bytes, read_bytes: frame.read_bytes }
    }

    fn take_events(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>) {
        while let Some(event) = frame.host.poll_load() {
            self.on_load_event(frame, event);
        }
    }

    fn on_load_event(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>, event: LoadEvent<A>) {
        let LoadEvent { key, progress, at_s } = event;
        let is_loading = matches!(frame.streamer.state(key), State::Reading | State::Decoding);
        let event = match progress {
            Progress::Decoded(asset) if !is_loading => return frame.host.discard(asset),
            _ if !is_loading => return,
            Progress::Read => {
                frame.read_bytes += frame.request(key).map_or(0, |request| request.packed_bytes);
                Event::Read
            }
            Progress::Fetched(packed_bytes) => {
                frame.read_bytes += packed_bytes;
                Event::Fetched(packed_bytes)
            }
            Progress::Decoded(asset) => {
                let (upload_bytes, measured_bytes) = (frame.host.upload_bytes(&asset), frame.host.measure(&asset));
                self.decoded.insert(key, Upload::new(asset, upload_bytes));
                self.failures.remove(&key);
                measured_bytes.map_or(Event::Decoded, Event::Measured)
            }
            Progress::Failed(reason) => {
                self.failures.insert(key, reason);
                Event::Failed
            }
        };
        frame.streamer.handle(key, event, at_s);
    }

    /// Ground goes first. Teardown then has half the slice, or it could fall behind for ever, and whatever is left at
    /// the end. What has nothing left to upload comes before what has.
    fn use_slice(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>, slice_ms: f64) {
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        order.extend(frame.streamer.appearing());
        let is_ground = |key: &&Key| frame.streamer.catalog().spec(key.layer).role == Role::Ground;
        let (ground, others) = order.split_at(order.iter().take_while(is_ground).count());
        self.register_all(frame, ground, slice_ms, u64::MAX, &mut true);
        let is_over_budget = frame.streamer.used_bytes() > frame.streamer.settings().memory_bytes;
        let owed =
            if is_over_budget { OVER_BUDGET_TEARDOWNS.max(frame.streamer.residency.unloads.len() / 4) } else { 0 };
        (0..owed).for_each(|_| _ = self.tear_down_one(frame));
        while self.tear_down_one(frame) && frame.spent_ms() < slice_ms / 2.0 {}
        let is_first = &mut true;
        self.register_all(frame, others, slice_ms, 0, is_first);
        self.send_backdrop(frame);
        self.share_upload(frame, others, slice_ms);
        self.register_all(frame, others, slice_ms, u64::MAX, is_first);
        while frame.spent_ms() < slice_ms && self.tear_down_one(frame) {}
        self.order = order;
    }

    /// By priority alone, near detail would starve the coarse levels that cover most of the picture.
    fn share_upload(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>, keys: &[Key], slice_ms: f64) {
        let waiting = keys.iter().filter(|key| self.decoded.contains_key(key));
        let frame_bytes = waiting.map(|&key| frame.allowance_bytes(key)).max().unwrap_or(0);
        let part_bytes = (frame_bytes / UPLOAD_PARTS / 4).max(1) * 4;
        self.shared_bytes.clear();
        self.shared_bytes.resize(frame.streamer.catalog().layers.len(), 0);
        for key in keys {
            let had_bytes = &mut self.shared_bytes[key.layer.index()];
            let has_turn = *had_bytes == 0 || (*had_bytes < part_bytes && frame.spent_ms() < slice_ms);
            if let Some(upload) = self.decoded.get_mut(key).filter(|_| has_turn) {
                let allowed_bytes = ((part_bytes - *had_bytes) / 4 * 4).min(frame.meter.allowance_bytes(false));
                *had_bytes += upload.left_bytes().min(allowed_bytes);
                upload.send(&mut frame.meter, allowed_bytes, frame.host);
            }
        }
    }

    fn send_backdrop(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>) {
        let allowed_bytes = frame.meter.allowance_bytes(false);
        if let Some(backdrop) = self.backdrop.take_if(|upload| upload.send(&mut frame.meter, allowed_bytes, frame.host))
        {
            frame.host.register_backdrop(backdrop.asset);
            frame.host.on_work(Work::Register);
        }
    }

    /// Gives a turn to each of `keys` that is still waiting, and has no more than `left_bytes_max` to upload. The
    /// turn that `is_first` is had even if the slice is spent.
    fn register_all(
        &mut self,
        frame: &mut FrameContext<impl Host<Asset = A>>,
        keys: &[Key],
        slice_ms: f64,
        left_bytes_max: u64,
        is_first: &mut bool,
    ) {
        for &key in keys {
            if self.decoded.get(&key).is_none_or(|upload| upload.left_bytes() > left_bytes_max) {
                continue;
            }
            let in_time = std::mem::take(is_first) || frame.spent_ms() < slice_ms;
            let event = if in_time { self.upload_and_register(frame, key) } else { Event::Deferred(Cause::Register) };
            frame.streamer.handle(key, event, frame.host.now_s());
            if event == Event::Ready {
                self.became_ready.extend(frame.request(key));
            }
        }
    }

    fn upload_and_register(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>, key: Key) -> Event {
        const HELD: &str = "the driver holds the asset of whatever is appearing";
        let allowed_bytes = frame.allowance_bytes(key);
        if !self.decoded.get_mut(&key).expect(HELD).send(&mut frame.meter, allowed_bytes, frame.host) {
            return Event::Deferred(Cause::Upload);
        }
        frame.host.register(key, self.decoded.remove(&key).expect(HELD).asset);
        frame.host.on_work(Work::Register);
        Event::Ready
    }

    /// Frees one payload, and returns whether there was one.
    fn tear_down_one(&mut self, frame: &mut FrameContext<impl Host<Asset = A>>) -> bool {
        let Some(key) = frame.streamer.poll_unload() else { return false };
        match self.decoded.remove(&key) {
            Some(upload) => frame.host.discard(upload.asset),
            None => frame.host.unregister(key),
        }
        frame.streamer.handle(key, Event::Freed, frame.host.now_s());
        frame.host.on_work(Work::TearDown);
        true
    }
}
