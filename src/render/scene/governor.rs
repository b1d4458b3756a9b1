//! What `auto` quality does in the window: it holds the frame rate by drawing fewer pixels, and then less detail.

/// One step draws this share of the picture's height, which is about half a doubling of its speed.
const SCALE_STEP: f64 = 0.84;
const HEIGHT_MIN_PX: f64 = 360.0;
/// Once the picture is that small, a step allows this many times the error.
const ERROR_STEP: f32 = 1.4;
const ERROR_STEPS_MAX: i32 = 3;
/// Frames are judged by their median over this long, so that one hitch changes nothing.
const SAMPLE_S: f64 = 0.75;
const SLOW_FACTOR: f64 = 1.12;
/// A display's refresh hides how much time there is to spare. So it tries a finer step after this long, and waits twice
/// as long each time that fails.
const RETRY_FIRST_S: f64 = 2.0;
const RETRY_MAX_S: f64 = 120.0;

/// How much less than its preset says a frame draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Economy {
    /// The share of the window's width and height.
    pub scale: f64,
    /// Multiplies the error that is allowed.
    pub error_factor: f32,
}

impl Economy {
    pub const NONE: Self = Self { scale: 1.0, error_factor: 1.0 };
}

pub struct Governor {
    target_s: f64,
    /// How many pixels it starts with, at most. With `None` it starts at its last step.
    first_pixels: Option<f64>,
    /// From 0, which gives up nothing. It is `None` until the window's size is known.
    step: Option<i32>,
    frames_s: Vec<f64>,
    /// How long the frames have been fast enough.
    fast_s: f64,
    retry_s: f64,
    is_trying: bool,
}

/// How many steps it takes to come down to `scale`.
fn steps_to(scale: f64) -> i32 {
    (scale.min(1.0).ln() / SCALE_STEP.ln() - 0.05).ceil() as i32
}

impl Governor {
    /// A software adapter aims at 24 frames a second. A GPU aims at 60, or at its display's rate if that is lower.
    pub fn new(is_software: bool, refresh_hz: f64) -> Self {
        let (rate_hz, first_pixels) =
            if is_software { (24.0, None) } else { (refresh_hz.clamp(24.0, 60.0), Some(1920.0 * 1080.0)) };
        Self {
            target_s: 1.0 / rate_hz,
            first_pixels,
            step: None,
            frames_s: Vec::new(),
            fast_s: 0.0,
            retry_s: RETRY_FIRST_S,
            is_trying: false,
        }
    }

    /// For a window of this size.
    pub fn economy(&mut self, size: [u32; 2]) -> Economy {
        let [width, height] = size.map(f64::from);
        let scale_min = (HEIGHT_MIN_PX / height).min(1.0);
        let first = self.first_pixels.map(|pixels| steps_to((pixels / width / height).sqrt().max(scale_min)));
        let step = self.step.or(first).unwrap_or(i32::MAX).min(steps_to(scale_min) + ERROR_STEPS_MAX);
        self.step = Some(step);
        Economy {
            scale: SCALE_STEP.powi(step).max(scale_min),
            error_factor: ERROR_STEP.powi((step - steps_to(scale_min)).max(0)),
        }
    }

    /// Takes in how long a frame lasted.
    pub fn observe(&mut self, frame_s: f64) {
        self.frames_s.push(frame_s);
        let span_s: f64 = self.frames_s.iter().sum();
        let Some(step) = self.step.as_mut().filter(|_| span_s >= SAMPLE_S && self.frames_s.len() >= 3) else { return };
        self.frames_s.sort_by(f64::total_cmp);
        let (slowness, was_trying) =
            (self.frames_s[self.frames_s.len() / 2] / self.target_s, std::mem::take(&mut self.is_trying));
        self.frames_s.clear();
        self.fast_s += span_s;
        if slowness > SLOW_FACTOR {
            self.retry_s = if was_trying { (self.retry_s * 2.0).min(RETRY_MAX_S) } else { self.retry_s };
            (*step, self.fast_s) = (*step + if was_trying { 1 } else { steps_to(1.0 / slowness.sqrt()) }, 0.0);
        } else if was_trying {
            self.retry_s = RETRY_FIRST_S;
        } else if *step > 0 && self.fast_s >= self.retry_s {
            (*step, self.fast_s, self.is_trying) = (*step - 1, 0.0, true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of five minutes' frames that miss a 60 Hz refresh, and how the last was drawn.
    fn play(governor: &mut Governor, full_frame_s: f64) -> (f64, Economy) {
        let (mut missed, mut economy) = (0, Economy::NONE);
        for _ in 0..18_000 {
            economy = governor.economy([2880, 1800]);
            let refreshes = (full_frame_s * economy.scale.powi(2) / f64::from(economy.error_factor) * 60.0).ceil();
            missed += u32::from(refreshes > 1.0);
            governor.observe(refreshes / 60.0);
        }
        (f64::from(missed) / 18_000.0, economy)
    }

    #[test]
    fn it_holds_the_rate_by_resolution_and_then_by_detail_and_comes_back_when_there_is_time() {
        let mut governor = Governor::new(false, 60.0);
        let (missed, economy) = play(&mut governor, 0.08);
        assert!(
            missed < 0.02 && (0.38..0.46).contains(&economy.scale) && economy.error_factor == 1.0,
            "{missed} {economy:?}"
        );
        let (missed, economy) = play(&mut governor, 0.7);
        assert!(missed < 0.02 && economy.scale == 0.2 && economy.error_factor > 1.5, "{missed} {economy:?}");
        assert_eq!(play(&mut governor, 0.004), (0.0, Economy::NONE));
    }
}
