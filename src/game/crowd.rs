//! The simulation's crowd, on a thread of its own.

use crate::platform::{Clock, Service};
use crate::sim::{Crowd, CrowdInput, CrowdOutput, CrowdRunner};
use anyhow::Result;

pub struct CrowdThread {
    service: Service<CrowdInput, CrowdOutput>,
    /// On the virtual clock a round that is due is waited for, so that every run is the same.
    waits: bool,
}

impl CrowdThread {
    pub fn start(clock: &Clock) -> Result<Self> {
        let mut crowd = Crowd::default();
        Ok(Self { service: Service::spawn("crowd", move |input| crowd.run_round(input))?, waits: clock.is_virtual() })
    }
}

impl CrowdRunner for CrowdThread {
    fn start_round(&mut self, input: CrowdInput) {
        self.service.send(input);
    }

    fn finish_round(&mut self) -> Option<CrowdOutput> {
        self.service.receive(self.waits)
    }
}
