//! What bound a run: its late requests, sorted by kind and by cause, and the sentence that they come to.

use super::Summary;
use super::rows::RequestRow;
use crate::stream::{Cause, Outcome};
use crate::text::mib;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// With fewer than one request in this many late, and the ground always there, nothing bound the run.
const LATE_ONE_IN: u64 = 50;
/// With one load in this many evicted for want of room, memory bound it, whatever the reloads then waited for.
const EVICTED_ONE_IN: u64 = 20;
/// With the server not answering in one frame in this many, that bound it, whatever the requests were held up behind.
const OUTAGE_ONE_IN: u64 = 10;

/// The requests that were late, each counted once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lateness {
    pub in_flight: u64,
    /// Wanted from the first frame on, before any policy could have had them ready.
    pub cold_start: u64,
    /// Given up in the end, and so never needed after all.
    pub cancelled: u64,
    /// By cause, over those that were not cancelled.
    pub waited_s: BTreeMap<String, f64>,
}

impl Lateness {
    pub(crate) fn add(&mut self, row: &RequestRow) {
        match row.late_cause {
            None => return,
            _ if row.ended(Outcome::Cancelled) => return self.cancelled += 1,
            _ if row.is_late_in_flight() => self.in_flight += 1,
            _ => self.cold_start += 1,
        }
        row.waits_s().for_each(|(cause, wait_s)| *self.waited_s.entry(cause.name().into()).or_default() += wait_s);
    }

    fn share(&self, cause: Cause) -> f64 {
        self.waited_s.get(cause.name()).map_or(0.0, |wait_s| wait_s / self.waited_s.values().sum::<f64>().max(1e-9))
    }
}

impl Summary {
    fn loads(&self) -> u64 {
        self.streamed(|layer| layer.loads as f64) as u64
    }

    fn has_lost_server(&self) -> bool {
        self.outage_frames.unwrap_or(0) * OUTAGE_ONE_IN > self.frames as u64
    }

    /// `None` if nothing did, or if the trace is too old to tell.
    pub(crate) fn find_bound(&self) -> Option<Cause> {
        let late = self.late.as_ref()?;
        if self.has_lost_server() {
            return Some(Cause::Disk);
        }
        if self.evicted_for_memory? * EVICTED_ONE_IN > self.loads() {
            return Some(Cause::Memory);
        }
        let longest = Cause::ALL.into_iter().max_by(|a, b| late.share(*a).total_cmp(&late.share(*b)))?;
        // What never has room is late from the start to the end, and that is no cold start.
        let count = late.in_flight + if longest == Cause::Memory { late.cold_start } else { 0 };
        let is_bound = count * LATE_ONE_IN > self.loads() || self.groundless_frames? > 0;
        (is_bound && late.share(longest) > 0.0).then_some(longest)
    }

    /// One sentence that names what bound the run, with the evidence.
    pub fn verdict(&self) -> Option<String> {
        let (late, loads, groundless) = (self.late.as_ref()?, self.loads(), self.groundless_frames?);
        let Some(cause) = self.find_bound() else {
            return Some(match groundless {
                0 => format!(
                    "Neither the disk nor a budget bound it: {} requests were late in flight, beside {loads} loads.",
                    late.in_flight
                ),
                _ => {
                    format!("The ground's radii bound it: no request was late, yet {groundless} frames had no ground.")
                }
            });
        };
        let waits = format!("{:.0}% of the late requests' wait", late.share(cause) * 100.0);
        Some(match cause {
            Cause::Memory => format!(
                "Memory bound it: the budget of {:.0} MiB was {waits}, and {} payloads were evicted for room.",
                mib(self.budgets?.memory_bytes),
                self.evicted_for_memory?
            ),
            Cause::Disk if self.has_lost_server() => format!(
                "The server bound it: it gave nothing in {} of {} frames, and {} reads failed.",
                self.outage_frames?,
                self.frames,
                self.failed_reads()
            ),
            Cause::Disk => {
                let busy =
                    self.disk_busy_share.map(|share| format!(", and was busy {:.0}% of the time", share * 100.0));
                format!("The disk bound it: it was {waits}{}.", busy.unwrap_or_default())
            }
            Cause::Queue => format!("budget.requests bound it: a place in flight was {waits}."),
            Cause::Decode => format!("The workers bound it: decoding was {waits}."),
            Cause::Upload => format!("budget.upload_kib bound it: uploading was {waits}."),
            Cause::Register => format!("budget.main_ms bound it: the main thread's slice was {waits}."),
            Cause::Cooldown => format!("Turning back bound it: the cooldown after an eviction was {waits}."),
        })
    }
}
