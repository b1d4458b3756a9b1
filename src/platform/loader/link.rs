//! How reads are spaced and merged when each is a request to a server, which costs far more than its bytes.

use super::disk::MergeLimits;
use crate::platform::http::CONNECTIONS;
use crate::space::Key;

/// With the burst, no second has more than twenty. What has to wait its turn can be merged meanwhile.
const REQUESTS_S: f64 = 16.0;
const BURST: f64 = 4.0;

pub(super) const MERGE_LIMITS: MergeLimits = MergeLimits { gap_bytes: 16 << 10, read_bytes: 256 << 10 };

#[derive(Default)]
pub(super) struct Link {
    /// One payload of each read that is under way.
    in_flight: Vec<Key>,
    /// When the requests so far would have been made, at an even rate.
    due_s: f64,
}

impl Link {
    pub fn has_room(&self, now_s: f64) -> bool {
        self.in_flight.len() < CONNECTIONS && self.due_s <= now_s + (BURST - 1.0) / REQUESTS_S
    }

    pub fn on_start(&mut self, key: Key, now_s: f64) {
        self.in_flight.push(key);
        self.due_s = self.due_s.max(now_s) + 1.0 / REQUESTS_S;
    }

    pub fn on_done(&mut self, key: Key) {
        self.in_flight.retain(|&other| other != key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_second_has_more_than_twenty_requests_however_long_the_rest_before_it() {
        let (mut link, key, mut started_s) = (Link::default(), crate::pack::Layer::Skyline.whole(), Vec::new());
        for now_s in (0..600).chain(6000..6600).map(|frame| f64::from(frame) / 60.0) {
            while link.has_room(now_s) {
                link.on_start(key, now_s);
                link.on_done(key);
                started_s.push(now_s);
            }
        }
        assert!(started_s.len() > 300 && started_s.windows(21).all(|run| run[20] - run[0] >= 1.0));
    }
}
