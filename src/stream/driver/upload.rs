//! The upload budget: how much of a decoded payload may go to the GPU in this frame.

use super::{Host, Work};

/// One frame's upload budget.
pub(super) struct UploadMeter {
    budget_bytes: u64,
    /// What a payload with time to spare may bring the frame's total to.
    paced_bytes: u64,
    pub spent_bytes: u64,
}

impl UploadMeter {
    /// Tiles come a row at a time. Taking a quarter of what waits spreads a row over a few frames, and still keeps
    /// up with any steady rate that the budget could.
    pub fn new(budget_bytes: u64, waiting_bytes: u64) -> Self {
        Self { budget_bytes, paced_bytes: (waiting_bytes / 4).max(budget_bytes / 8).min(budget_bytes), spent_bytes: 0 }
    }

    /// How much more may be sent. It is in whole words, as GPUs require.
    pub fn allowance_bytes(&self, has_time_to_spare: bool) -> u64 {
        let limit_bytes = if has_time_to_spare { self.paced_bytes } else { self.budget_bytes };
        limit_bytes.saturating_sub(self.spent_bytes) / 4 * 4
    }
}

/// An asset on its way to the GPU, over as many frames as the meter needs.
pub(super) struct Upload<A> {
    pub asset: A,
    bytes: u64,
    sent_bytes: u64,
}

impl<A> Upload<A> {
    pub fn new(asset: A, bytes: u64) -> Self {
        Self { asset, bytes, sent_bytes: 0 }
    }

    pub fn left_bytes(&self) -> u64 {
        self.bytes - self.sent_bytes
    }

    /// Sends up to `allowed_bytes`, which the meter has allowed, and returns whether all of it is there.
    pub fn send(&mut self, meter: &mut UploadMeter, allowed_bytes: u64, host: &mut impl Host<Asset = A>) -> bool {
        let bytes = self.left_bytes().min(allowed_bytes);
        if bytes > 0 {
            host.upload(&mut self.asset, self.sent_bytes..self.sent_bytes + bytes);
            host.on_work(Work::Upload { bytes });
            self.sent_bytes += bytes;
            meter.spent_bytes += bytes;
        }
        self.left_bytes() == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_with_time_to_spare_takes_a_share_of_the_budget_and_leaves_the_rest_to_one_with_none() {
        let allowed = |waiting_bytes| {
            let mut meter = UploadMeter::new(3200, waiting_bytes);
            [true, true, false].map(|has_time_to_spare| {
                let bytes = meter.allowance_bytes(has_time_to_spare);
                meter.spent_bytes += bytes;
                bytes
            })
        };
        assert_eq!([0, 4000, 1 << 20].map(allowed), [[400, 0, 2800], [1000, 0, 2200], [3200, 0, 0]]);
    }
}
