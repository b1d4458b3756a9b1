//! The mixer, on kira: one looping voice for each ambience and engine, whose gains follow the game's soundscape.

mod synth;
mod watchdog;

use crate::game::Soundscape;
use crate::pack::Ambience;
use crate::sim::Kind;
use kira::backend::Backend;
use kira::sound::static_sound::{StaticSoundData, StaticSoundHandle};
use kira::{AudioManager, AudioManagerSettings, Decibels, Frame, Panning, PlaybackRate, Tween};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// An ambience closes most of the gap to its gain in this time, so a cell that comes or goes is never a click.
const FADE_S: f32 = 0.6;
const ENGINE_FADE_S: f32 = 0.1;
/// A long scrape is one impact every so often, not one each frame.
const IMPACT_GAP_S: f32 = 0.15;

struct Voice {
    sound: StaticSoundHandle,
    gain: f32,
}

pub struct Mixer<B: Backend> {
    pub manager: AudioManager<B>,
    ambience: Vec<Voice>,
    engines: Vec<Voice>,
    impact: StaticSoundData,
    since_impact_s: f32,
    has_frame: Arc<AtomicBool>,
}

fn sound(samples: Vec<f32>) -> StaticSoundData {
    let frames = samples.into_iter().map(Frame::from_mono).collect();
    StaticSoundData { sample_rate: synth::RATE, frames, settings: Default::default(), slice: None }
}

fn decibels(gain: f32) -> Decibels {
    Decibels((20.0 * gain.log10()).max(Decibels::SILENCE.0))
}

/// Long enough to bridge the time to the next frame.
fn glide() -> Tween {
    Tween { duration: Duration::from_millis(40), ..Default::default() }
}

impl Voice {
    fn approach(&mut self, gain: f32, share: f32) {
        self.gain += (gain - self.gain) * share.min(1.0);
        self.sound.set_volume(decibels(self.gain), glide());
    }
}

impl<B: Backend<Settings: Default>> Mixer<B> {
    /// `None` if there is no sound device; the game then runs in silence.
    pub fn open() -> Option<Self> {
        let (mut settings, watchdog) = (AudioManagerSettings::default(), watchdog::Watchdog::default());
        let has_frame = watchdog.has_frame.clone();
        settings.main_track_builder.add_built_effect(Box::new(watchdog));
        let mut manager = AudioManager::<B>::new(settings).ok()?;
        let mut voice = |samples| {
            Some(Voice {
                sound: manager.play(sound(samples).loop_region(..).volume(Decibels::SILENCE)).ok()?,
                gain: 0.0,
            })
        };
        let ambience = Ambience::ALL.into_iter().map(synth::ambience).map(&mut voice).collect::<Option<_>>()?;
        let engines = Kind::ALL.into_iter().map(synth::engine).map(&mut voice).collect::<Option<_>>()?;
        Some(Self { manager, ambience, engines, impact: sound(synth::impact()), since_impact_s: 0.0, has_frame })
    }

    pub fn play(&mut self, scape: &Soundscape, dt_s: f32) {
        self.has_frame.store(true, Ordering::Relaxed);
        for (voice, (gain, side)) in self.ambience.iter_mut().zip(scape.ambience) {
            voice.approach(gain, dt_s / FADE_S * 2.0);
            voice.sound.set_panning(Panning(side), Tween { duration: Duration::from_secs_f32(FADE_S), ..glide() });
        }
        for (voice, (gain, pitch)) in self.engines.iter_mut().zip(scape.engines) {
            voice.approach(gain, dt_s / ENGINE_FADE_S);
            if gain > 0.0 {
                voice.sound.set_playback_rate(PlaybackRate(pitch.into()), glide());
            }
        }
        self.since_impact_s += dt_s;
        if scape.impact > 0.0 && self.since_impact_s > IMPACT_GAP_S {
            // It fails only when kira has no voice free, and then the sound is not missed.
            _ = self.manager.play(self.impact.volume(decibels(scape.impact)));
            self.since_impact_s = 0.0;
        }
    }
}
