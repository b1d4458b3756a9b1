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

/// A step down has helped if it leaves at most this share of the frame's time. The refresh can hide a small gain, so
/// one that has not is made this many steps, which is a quarter of the pixels, before it is undone.
const HELPED_SHARE: f64 = 0.93;
const PROBE_STEPS: i32 = 4;
/// A pace that it has settled for may have become the picture's own doing, so it aims higher again after this long.
const SETTLED_S: f64 = 120.0;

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

/// A change of step that the next sample will judge.
#[derive(Clone, Copy)]
enum Trial {
    Finer,
    /// From a step at which frames took so long.
    Coarser {
        from: i32,
        frame_s: f64,
    },
}

pub struct Governor {
    aim_s: f64,
    /// What it holds frames to. It is longer than the aim while something other than the picture holds them up.
    pace_s: f64,
    settled_for_s: f64,
    /// How many pixels it starts with, at most. With `None` it starts at its last step.
    first_pixels: Option<f64>,
    /// From 0, which gives up nothing. It is `None` until the window's size is known.
    step: Option<i32>,
    last_step: i32,
    frames_s: Vec<f64>,
    /// How long the frames have been fast enough.
    fast_s: f64,
    retry_s: f64,
    trial: Option<Trial>,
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
            aim_s: 1.0 / rate_hz,
            pace_s: 1.0 / rate_hz,
            settled_for_s: 0.0,
            first_pixels,
            step: None,
            last_step: 0,
            frames_s: Vec::new(),
            fast_s: 0.0,
            retry_s: RETRY_FIRST_S,
            trial: None,
        }
    }

    /// For a window of this size.
    pub fn economy(&mut self, size: [u32; 2]) -> Economy {
        let [width, height] = size.map(f64::from);
        let scale_min = (HEIGHT_MIN_PX / height).min(1.0);
        let first = self.first_pixels.map(|pixels| steps_to((pixels / width / height).sqrt().max(scale_min)));
        self.last_step = steps_to(scale_min) + ERROR_STEPS_MAX;
        let step = self.step.or(first).unwrap_or(i32::MAX).min(self.last_step);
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
        let Some(step) = self.step.filter(|_| span_s >= SAMPLE_S && self.frames_s.len() >= 3) else { return };
        self.frames_s.sort_by(f64::total_cmp);
        let median_s = self.frames_s[self.frames_s.len() / 2];
        self.frames_s.clear();
        (self.fast_s, self.settled_for_s) = (self.fast_s + span_s, self.settled_for_s + span_s);
        if self.settled_for_s > SETTLED_S {
            self.pace_s = self.aim_s;
        } else if median_s < self.pace_s * HELPED_SHARE {
            self.pace_s = median_s.max(self.aim_s);
        }
        let trial = self.trial.take();
        self.step = Some(match median_s > self.pace_s * SLOW_FACTOR {
            true => self.after_slow(step, trial, median_s),
            false => self.after_fast(step, trial),
        });
    }

    fn after_slow(&mut self, step: i32, trial: Option<Trial>, median_s: f64) -> i32 {
        self.fast_s = 0.0;
        match trial {
            Some(Trial::Finer) => {
                self.retry_s = (self.retry_s * 2.0).min(RETRY_MAX_S);
                step + 1
            }
            Some(Trial::Coarser { from, frame_s }) if median_s > frame_s * HELPED_SHARE => {
                let deepest = (from + PROBE_STEPS).min(self.last_step);
                if step < deepest {
                    self.trial = trial;
                    return deepest;
                }
                self.settle_for(frame_s);
                from
            }
            _ if step == self.last_step => {
                self.settle_for(median_s);
                step
            }
            _ => {
                self.trial = Some(Trial::Coarser { from: step, frame_s: median_s });
                (step + steps_to((self.pace_s / median_s).sqrt())).min(self.last_step)
            }
        }
    }

    fn after_fast(&mut self, step: i32, trial: Option<Trial>) -> i32 {
        if matches!(trial, Some(Trial::Finer)) {
            self.retry_s = RETRY_FIRST_S;
        } else if step > 0 && self.fast_s >= self.retry_s {
            (self.fast_s, self.trial) = (0.0, Some(Trial::Finer));
            return step - 1;
        }
        step
    }

    /// Drawing less makes frames no shorter than this.
    fn settle_for(&mut self, frame_s: f64) {
        (self.pace_s, self.settled_for_s, self.retry_s) = (frame_s, 0.0, RETRY_FIRST_S);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of five minutes' frames that miss a refresh, the share that is drawn in full, and how the last was drawn.
    fn play(governor: &mut Governor, full_frame_s: f64, refresh_hz: f64) -> (f64, f64, Economy) {
        let (mut missed, mut full, mut economy, frames) = (0.0, 0.0, Economy::NONE, 300.0 * refresh_hz);
        for _ in 0..frames as u32 {
            economy = governor.economy([2880, 1800]);
            let refreshes =
                (full_frame_s * economy.scale.powi(2) / f64::from(economy.error_factor) * refresh_hz).ceil();
            (missed, full) = (missed + f64::from(refreshes > 1.0), full + f64::from(economy == Economy::NONE));
            governor.observe(refreshes / refresh_hz);
        }
        (missed / frames, full / frames, economy)
    }

    #[test]
    fn it_holds_the_rate_by_resolution_and_then_by_detail_and_comes_back_when_there_is_time() {
        let mut governor = Governor::new(false, 60.0);
        let (missed, _, economy) = play(&mut governor, 0.08, 60.0);
        assert!(
            missed < 0.02 && (0.38..0.46).contains(&economy.scale) && economy.error_factor == 1.0,
            "{missed} {economy:?}"
        );
        let (missed, _, economy) = play(&mut governor, 0.7, 60.0);
        assert!(missed < 0.02 && economy.scale == 0.2 && economy.error_factor > 1.5, "{missed} {economy:?}");
        let (missed, _, economy) = play(&mut governor, 0.004, 60.0);
        assert_eq!((missed, economy), (0.0, Economy::NONE));
    }

    #[test]
    fn a_cap_that_comes_after_the_start_costs_no_pixels_and_the_rate_returns_when_it_goes() {
        for cap_hz in [30.0, 50.0] {
            let mut governor = Governor::new(false, 60.0);
            play(&mut governor, 0.004, 60.0);
            let (_, full, economy) = play(&mut governor, 0.004, cap_hz);
            assert!(full > 0.98 && economy == Economy::NONE, "{cap_hz} Hz: {full} {economy:?}");
        }
        // This GPU can draw the whole picture only at the capped rate.
        let mut governor = Governor::new(false, 60.0);
        assert!(play(&mut governor, 0.03, 60.0).2.scale < 0.75 && play(&mut governor, 0.03, 30.0).1 > 0.9);
        play(&mut governor, 0.03, 60.0);
        assert!(play(&mut governor, 0.03, 60.0).0 < 0.02);
    }
}
