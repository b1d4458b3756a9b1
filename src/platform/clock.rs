//! The two clocks, and what the main thread's work costs on the virtual one.

use crate::stream::Work;
use web_time::{Duration, Instant};

/// The time between frames, unless a run asks for another rate.
pub const FRAME_S: f64 = 1.0 / 60.0;

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    /// A run with no window paces itself by `frame_s`.
    Real { start: Instant, frame_s: f64 },
    /// Each frame takes `frame_s`, and a cost model decides when work is done, so every run is the same.
    Virtual { frames: u64, frame_s: f64, stalled_s: f64 },
}

impl Clock {
    pub fn real() -> Self {
        Self::Real { start: Instant::now(), frame_s: FRAME_S }
    }

    pub fn modelled() -> Self {
        Self::Virtual { frames: 0, frame_s: FRAME_S, stalled_s: 0.0 }
    }

    pub fn at_fps(mut self, fps: f64) -> Self {
        let (Self::Real { frame_s, .. } | Self::Virtual { frame_s, .. }) = &mut self;
        *frame_s = 1.0 / fps;
        self
    }

    pub fn frame_s(&self) -> f64 {
        let (Self::Real { frame_s, .. } | Self::Virtual { frame_s, .. }) = *self;
        frame_s
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self, Self::Virtual { .. })
    }

    pub fn name(&self) -> &'static str {
        if self.is_virtual() { "virtual" } else { "real" }
    }

    pub fn now_s(&self) -> f64 {
        match *self {
            Self::Real { start, .. } => start.elapsed().as_secs_f64(),
            Self::Virtual { frames, frame_s, stalled_s } => frames as f64 * frame_s + stalled_s,
        }
    }

    /// Starts a frame, and returns its time.
    pub fn tick(&mut self) -> f64 {
        if let Self::Virtual { frames, .. } = self {
            *frames += 1;
        }
        self.now_s()
    }

    /// Blocks the calling thread, or on the virtual clock only pretends to.
    pub fn wait_until(&mut self, time_s: f64) {
        let left_s = (time_s - self.now_s()).max(0.0);
        match self {
            Self::Real { .. } => std::thread::sleep(Duration::from_secs_f64(left_s)),
            Self::Virtual { stalled_s, .. } => *stalled_s += left_s,
        }
    }
}

/// What the virtual clock charges to the main thread's slice.
pub fn modelled_ms(work: Work) -> f64 {
    match work {
        Work::Select => 0.1,
        Work::Load => 0.0,
        Work::Register | Work::TearDown => 0.01,
        Work::Upload { bytes } => bytes as f64 / 5e6,
    }
}

/// Measures the wall's time, under either clock.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn ms(&self) -> f64 {
        self.0.elapsed().as_secs_f64() * 1e3
    }

    /// The time since it started, and a fresh start.
    pub fn lap_ms(&mut self) -> f64 {
        let now = Instant::now();
        (now - std::mem::replace(&mut self.0, now)).as_secs_f64() * 1e3
    }
}
