//! Silence while no frames run. The main thread may be the very thing that is stuck, so the audio thread sees to it.

use kira::Frame;
use kira::effect::Effect;
use kira::info::Info;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Longer than a slow frame.
const PATIENCE_S: f64 = 0.4;
const FADE_S: f64 = 0.1;

#[derive(Default)]
pub struct Watchdog {
    /// Each frame sets it.
    pub has_frame: Arc<AtomicBool>,
    waited_s: f64,
    gain: f64,
}

impl Effect for Watchdog {
    fn process(&mut self, input: &mut [Frame], dt_s: f64, _: &Info) {
        if self.has_frame.swap(false, Relaxed) {
            self.waited_s = 0.0;
        }
        for frame in input {
            self.waited_s += dt_s;
            self.gain = (self.gain + (dt_s / FADE_S).copysign(PATIENCE_S - self.waited_s)).clamp(0.0, 1.0);
            *frame *= self.gain as f32;
        }
    }
}
