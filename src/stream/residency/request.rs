//! The record of one request, from being asked for to being evicted.

use crate::space::Key;

/// What a request can spend its time waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It was evicted too recently to be asked for again.
    Cooldown,
    /// There was no room for it, or for a better request.
    Memory,
    /// Better requests had every place in flight.
    Queue,
    /// Its read, its turn at a disk that is full, or the back-off after one that failed.
    Disk,
    /// A free worker, and the decoding itself.
    Decode,
    /// The upload budget.
    Upload,
    /// The main thread's slice.
    Register,
}

impl Cause {
    pub(crate) const ALL: [Self; 7] =
        [Self::Cooldown, Self::Memory, Self::Queue, Self::Disk, Self::Decode, Self::Upload, Self::Register];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["cooldown", "memory", "queue", "disk", "decode", "upload", "register"][self as usize]
    }
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It has not.
    Pending,
    /// The payload became resident.
    Ready,
    /// It was given up before the payload became resident.
    Cancelled,
    /// Its read or its decoding failed. The retry is a request of its own.
    Failed,
}

impl Outcome {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["pending", "ready", "cancelled", "failed"][self as usize]
    }
}

/// Why a payload stopped being resident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Eviction {
    /// Nothing wanted it, and no rule kept it.
    Unwanted,
    /// A better request needed its room.
    Memory,
    /// More was held than the budget allows.
    Budget,
    /// [`Streamer::unload`](crate::stream::Streamer::unload) was called.
    Manual,
}

impl Eviction {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["unwanted", "memory", "budget", "manual"][self as usize]
    }
}

/// Who asked for a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Requester {
    /// The source with this number. Sources take the lowest free number, from zero.
    Source(usize),
    /// A pin.
    Pin,
}

/// One request. Times are on the caller's clock, and `None` for a stage that was never reached.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// What was asked for.
    pub key: Key,
    /// Who asked.
    pub requester: Requester,
    /// The payload's size on disk.
    pub packed_bytes: u64,
    /// The payload's size in memory.
    pub bytes: u64,
    /// Its score when it was asked for.
    pub score: f64,
    /// When it was asked for.
    pub requested_s: f64,
    /// When the requester would need it, going on as it was.
    pub deadline_s: f64,
    /// When its read started.
    pub read_s: Option<f64>,
    /// When it was decoded.
    pub decoded_s: Option<f64>,
    /// When it became resident.
    pub ready_s: Option<f64>,
    /// When it stopped being resident.
    pub evicted_s: Option<f64>,
    /// Why, from when its eviction begins. What is drawn over an evicted tile goes for the same reason.
    pub evicted_by: Option<Eviction>,
    /// How it ended.
    pub outcome: Outcome,
    /// What it waited for longest, if it was still waiting at its deadline.
    pub late_cause: Option<Cause>,
    waited_s: [f64; Cause::ALL.len()],
    waiting: (Cause, f64),
}

impl Request {
    pub(crate) fn new(
        key: Key,
        requester: Requester,
        sizes: (u64, u64),
        score: f64,
        now_s: f64,
        deadline_s: f64,
    ) -> Self {
        Self {
            key,
            requester,
            packed_bytes: sizes.0,
            bytes: sizes.1,
            score,
            requested_s: now_s,
            deadline_s,
            read_s: None,
            decoded_s: None,
            ready_s: None,
            evicted_s: None,
            evicted_by: None,
            outcome: Outcome::Pending,
            late_cause: None,
            waited_s: [0.0; Cause::ALL.len()],
            waiting: (Cause::Queue, now_s),
        }
    }

    /// What it is waiting for now, if it is pending.
    pub fn waiting_for(&self) -> Option<Cause> {
        (self.outcome == Outcome::Pending).then_some(self.waiting.0)
    }

    /// How long it has waited for `cause`. Once it has ended, these add up to all the time that it took.
    pub fn waited_s(&self, cause: Cause) -> f64 {
        self.waited_s[cause as usize]
    }

    /// Books the time up to `now_s` to what it was waiting for, and waits for `cause` from then on.
    pub(in crate::stream) fn wait_for(&mut self, cause: Cause, now_s: f64) {
        let (before, since_s) = self.waiting;
        self.waited_s[before as usize] += (now_s - since_s).max(0.0);
        self.waiting = (cause, now_s.max(since_s));
        if now_s > self.deadline_s {
            let waited_s = |cause: &Cause| self.waited_s[*cause as usize];
            self.late_cause = Cause::ALL.into_iter().max_by(|a, b| waited_s(a).total_cmp(&waited_s(b)));
        }
    }

    pub(super) fn end(&mut self, outcome: Outcome, now_s: f64) {
        self.wait_for(self.waiting.0, now_s);
        self.outcome = outcome;
    }
}
