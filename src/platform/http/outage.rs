//! A run of failed requests. All readers share it, so that they back off together.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use web_time::{Duration, Instant};

const BACK_OFF_FIRST: Duration = Duration::from_millis(100);
const BACK_OFF_MAX: Duration = Duration::from_secs(5);
const RETRY_AFTER_MAX: Duration = Duration::from_secs(900);
/// Reads wait out an outage of this length. In a longer one they fail, and the streamer asks again later.
const PATIENCE: Duration = Duration::from_secs(30);
/// An address that cannot be reached at all is more likely mistyped than down.
const UNREACHED_PATIENCE: Duration = Duration::from_secs(2);

struct Outage {
    reason: String,
    since: Instant,
    back_off: Duration,
    next_try: Instant,
    /// The longest wait that the server has asked for, which does not count against the patience, and when the last ends.
    asked: Duration,
    asked_until: Instant,
}

#[derive(Default)]
pub struct Outages {
    present: Mutex<Option<Outage>>,
    /// The main thread asks in every frame, and must not wait for a worker's lock while all is well.
    is_present: AtomicBool,
    pub has_answered: AtomicBool,
    /// For while someone is shown the reason, and can give up for themselves.
    pub waits_for_ever: AtomicBool,
}

impl Outages {
    fn lock(&self) -> MutexGuard<'_, Option<Outage>> {
        self.present.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reason(&self) -> Option<String> {
        self.is_present.load(Relaxed).then(|| Some(self.lock().as_ref()?.reason.clone())).flatten()
    }

    /// How long a read must wait before it asks, or why it should give up.
    pub(super) fn wait_before_request(&self, now: Instant) -> Result<Duration, String> {
        let Some(outage) = &*self.lock() else { return Ok(Duration::ZERO) };
        let patience = if self.has_answered.load(Relaxed) { PATIENCE } else { UNREACHED_PATIENCE };
        let wait = outage.next_try.saturating_duration_since(now);
        let is_too_late =
            outage.next_try > outage.since + patience + outage.asked && !self.waits_for_ever.load(Relaxed);
        if is_too_late && !wait.is_zero() { Err(outage.reason.clone()) } else { Ok(wait) }
    }

    pub(super) fn note_failure(&self, reason: String, retry_after: Option<Duration>, now: Instant) {
        let mut present = self.lock();
        let (since, next_try, asked_until) = (now, now + BACK_OFF_FIRST, now);
        let first = Outage {
            reason: String::new(),
            since,
            back_off: BACK_OFF_FIRST,
            next_try,
            asked: Duration::ZERO,
            asked_until,
        };
        let outage = present.get_or_insert(first);
        // Requests that were under way together fail together, and count once.
        if now >= outage.next_try {
            outage.back_off = (outage.back_off * 2).min(BACK_OFF_MAX);
            outage.next_try = now + outage.back_off;
        }
        let asked = retry_after.unwrap_or_default().min(RETRY_AFTER_MAX);
        (outage.asked, outage.asked_until) = (outage.asked.max(asked), outage.asked_until.max(now + asked));
        (outage.reason, outage.next_try) = (reason, outage.next_try.max(outage.asked_until));
        self.is_present.store(true, Relaxed);
    }

    /// An answer that was already on its way does not take back the server's wish for a pause.
    pub(super) fn note_success(&self, now: Instant) {
        let mut present = self.lock();
        present.take_if(|outage| now >= outage.asked_until);
        self.is_present.store(present.is_some(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_that_the_server_asks_for_is_waited_out_but_not_for_ever() {
        let (outages, start, s) = (Outages::default(), Instant::now(), Duration::from_secs);
        outages.has_answered.store(true, Relaxed);
        outages.note_failure("429".into(), Some(s(40)), start);
        outages.note_success(start + s(1));
        assert_eq!(
            [1, 35, 40].map(|at| outages.wait_before_request(start + s(at))),
            [39, 5, 0].map(|left| Ok(s(left)))
        );
        outages.note_failure("429".into(), Some(s(40)), start + s(40));
        assert_eq!(outages.wait_before_request(start + s(41)), Err("429".into()));
        outages.note_success(start + s(80));
        assert_eq!(outages.reason(), None);
        outages.note_failure("429".into(), Some(s(600)), start + s(80));
        assert_eq!(outages.wait_before_request(start + s(80)), Ok(s(600)));
    }
}
