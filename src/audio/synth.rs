//! Every sound in the game, worked out from sines and noise. All but the impact are loops.

use crate::pack::Ambience;
use crate::sim::Kind;
use std::f32::consts::TAU;

pub const RATE: u32 = 22_050;
const LOOP_S: f32 = 6.0;

/// Noise with little above a frequency. Its loudness is about the same for any.
struct Noise {
    rng: fastrand::Rng,
    share: f32,
    stages: [f32; 2],
}

impl Noise {
    fn below(hz: f32) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(hz as u64),
            share: 1.0 - (-TAU * hz / RATE as f32).exp(),
            stages: [0.0; 2],
        }
    }

    fn next(&mut self) -> f32 {
        self.stages[0] += (self.rng.f32() * 2.0 - 1.0 - self.stages[0]) * self.share;
        self.stages[1] += (self.stages[0] - self.stages[1]) * self.share;
        self.stages[1] / self.share.sqrt()
    }
}

fn sine(hz: f32, time_s: f32) -> f32 {
    (TAU * (hz * time_s).fract()).sin()
}

/// Samples `wave`, with what follows its end blended into its start so that it loops with no click.
fn looped(mut wave: impl FnMut(f32) -> f32) -> Vec<f32> {
    let (length, blend) = ((LOOP_S * RATE as f32) as usize, RATE as usize / 8);
    let mut samples: Vec<_> = (0..length + blend).map(|index| wave(index as f32 / RATE as f32)).collect();
    for (index, later) in samples.split_off(length).into_iter().enumerate() {
        samples[index] += (later - samples[index]) * (1.0 - index as f32 / blend as f32);
    }
    samples
}

pub fn ambience(ambience: Ambience) -> Vec<f32> {
    let [mut low, mut middle, mut high] = [130.0, 700.0, 3200.0].map(Noise::below);
    looped(|t| match ambience {
        Ambience::Town => low.next() * 0.3 + middle.next() * (0.09 + 0.04 * sine(1.0 / 3.0, t)),
        Ambience::Surf => (middle.next() * 0.25 + high.next() * 0.08) * (0.55 + 0.45 * sine(1.0 / LOOP_S, t)),
        Ambience::Works => low.next() * 0.15 + sine(50.0, t) * 0.05 + sine(410.0, t) * 0.06 * (-(t % 1.5) * 9.0).exp(),
        Ambience::Fountain => high.next() * (0.16 + 0.03 * sine(7.0, t)),
        Ambience::Birds => {
            // Short falling chirps, in phrases.
            let (chirp_s, number) = (t % 0.15, (t / 0.15) as u32);
            let sings = f32::from(number % 20 < 3 || number % 40 / 2 == 14);
            let song = sine(3400.0 + 300.0 * (number % 3) as f32 - 5000.0 * chirp_s, chirp_s);
            song * sings * 0.07 * sine(1.0 / 0.3, chirp_s).powi(2) + middle.next() * 0.03
        }
    })
}

pub fn engine(kind: Kind) -> Vec<f32> {
    let [mut low, mut high] = [260.0, 2000.0].map(Noise::below);
    looped(|t| match kind {
        Kind::Jet => low.next() * 0.4 + high.next() * 0.12 + sine(1900.0, t) * 0.012,
        Kind::Car => {
            (1..=6).map(|harmonic| sine(55.0 * harmonic as f32, t) / harmonic as f32).sum::<f32>() * 0.1
                + low.next() * 0.07
        }
        Kind::Heli => {
            (low.next() * 0.6 + high.next() * 0.1) * (0.25 + (-(t * 14.5).fract() * 6.0).exp()) + sine(820.0, t) * 0.008
        }
    })
}

pub fn impact() -> Vec<f32> {
    let [mut low, mut high] = [180.0, 2400.0].map(Noise::below);
    let times = (0..RATE * 6 / 10).map(|index| index as f32 / RATE as f32);
    times
        .map(|t| (low.next() * 0.8 + sine(62.0, t) * 0.4) * (-t * 9.0).exp() + high.next() * 0.4 * (-t * 22.0).exp())
        .collect()
}
