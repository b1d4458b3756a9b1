//! The two clocks, and the main thread's slice of a frame on each.

use std::time::{Duration, Instant};

pub const FRAME_S: f64 = 1.0 / 60.0;

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    Real {
        start: Instant,
    },
    /// Each frame takes 1/60 s, and a cost model decides when work is done, so every run is the same.
    Virtual {
        frames: u64,
        stalled_s: f64,
    },
}

impl Clock {
    pub fn real() -> Self {
        Self::Real { start: Instant::now() }
    }

    pub fn modelled() -> Self {
        Self::Virtual { frames: 0, stalled_s: 0.0 }
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self, Self::Virtual { .. })
    }

    pub fn name(&self) -> &'static str {
        if self.is_virtual() { "virtual" } else { "real" }
    }

    pub fn now_s(&self) -> f64 {
        match *self {
            Self::Real { start } => start.elapsed().as_secs_f64(),
            Self::Virtual { frames, stalled_s } => frames as f64 * FRAME_S + stalled_s,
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

    pub fn slice(&self) -> Slice {
        if self.is_virtual() { Slice::Modelled { spent_ms: 0.0 } } else { Slice::Measured { start: Instant::now() } }
    }
}

/// The time that the main thread has spent on streaming in this frame.
pub enum Slice {
    Measured { start: Instant },
    Modelled { spent_ms: f64 },
}

/// Main-thread work, for the cost model.
pub enum Chore {
    Select,
    Register,
    TearDown,
    Upload { bytes: u64 },
}

impl Slice {
    pub fn spent_ms(&self) -> f64 {
        match self {
            Self::Measured { start } => start.elapsed().as_secs_f64() * 1e3,
            Self::Modelled { spent_ms } => *spent_ms,
        }
    }

    pub fn did(&mut self, chore: Chore) {
        if let Self::Modelled { spent_ms } = self {
            *spent_ms += match chore {
                Chore::Select => 0.1,
                Chore::Register | Chore::TearDown => 0.01,
                Chore::Upload { bytes } => bytes as f64 / 5e6,
            };
        }
    }
}
