//! A game in the window: its keys, its frames, and the files that it writes.

use super::input::{Hands, Seat};
use super::screen::Screen;
use crate::audio::Mixer;
use crate::draw::Quality;
use crate::game::{Command, Drawn, Game, Input};
use crate::overlay::{Action, Overlay};
use crate::render::Renderer;
use crate::sim::Kind;
use crate::trace::Closing;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use winit::keyboard::KeyCode;
use winit::window::Fullscreen;

/// Before the first frame, loading runs for this long between two showings of the progress bar.
const LOADING_SLICE: Duration = Duration::from_millis(100);

/// What a software adapter is asked to shade in the window, unless a quality is chosen. The overlay stays sharp.
const SOFTWARE_PIXELS_MAX: f64 = 768.0 * 432.0;

pub struct Session {
    pub game: Game,
    renderer: Renderer,
    overlay: Overlay,
    pub hands: Hands,
    #[cfg(any(feature = "devices", not(target_os = "linux")))]
    gamepads: super::gamepad::Gamepads,
    /// `None` with no sound device, or in a build with no sound output.
    mixer: Option<Mixer<kira::DefaultBackend>>,
    /// When the first frame began, and the latest.
    pub frames: Option<(Instant, Instant)>,
    /// The game's count of arrivals when the throttle lever was last set to suit the vehicle.
    lever_set_at: Option<u32>,
    /// Traces that have been stopped, and that are still being written.
    closing: Vec<Closing>,
    screenshot_wanted: bool,
    pub quit: bool,
}

/// The first of `stem-1`, `stem-2` and so on that does not exist in the current folder.
fn fresh_path(stem: &str, extension: &str) -> PathBuf {
    let path = (1..).map(|number| PathBuf::from(format!("{stem}-{number}{extension}"))).find(|path| !path.exists());
    path.and_then(|path| std::path::absolute(path).ok()).unwrap_or_else(|| stem.into())
}

fn whereabouts(closing: Closing) -> Result<String> {
    let folder = closing.folder.clone().unwrap_or_default();
    let summary = closing.wait().context("The recording has stopped")?;
    Ok(format!("The trace of {} frames is in {}", summary.frames, folder.display()))
}

impl Session {
    pub fn new(screen: &Screen, mut game: Game) -> Self {
        game.software = screen.device.is_software();
        let mut overlay = Overlay::default();
        overlay.adapter = screen.device.label();
        Self {
            renderer: Renderer::new(&screen.device, game.atlas(), Kind::ALL.map(|kind| kind.design().model())),
            game,
            overlay,
            hands: Hands::default(),
            #[cfg(any(feature = "devices", not(target_os = "linux")))]
            gamepads: super::gamepad::Gamepads::new(),
            mixer: cfg!(any(feature = "devices", not(target_os = "linux"))).then(Mixer::open).flatten(),
            frames: None,
            lever_set_at: None,
            closing: Vec::new(),
            screenshot_wanted: false,
            quit: false,
        }
    }

    /// Loads toward the first frame for a while. Returns the share that is done, until it all is.
    pub fn load(&mut self) -> Option<f32> {
        let started = Instant::now();
        loop {
            let share = self.game.load(&mut self.renderer)?;
            self.renderer.flush();
            if started.elapsed() > LOADING_SLICE {
                return Some(share);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// For while no frames run, when an engine would otherwise drone on.
    pub fn hush(&mut self) {
        self.mixer.iter_mut().for_each(|mixer| mixer.play(&Default::default(), 1.0));
    }

    /// What a key does when it goes down, apart from steering.
    pub fn press(&mut self, screen: &Screen, key: KeyCode) {
        match key {
            KeyCode::Digit1 | KeyCode::Numpad1 => self.game.command(Command::Switch(Kind::Jet)),
            KeyCode::Digit2 | KeyCode::Numpad2 => self.game.command(Command::Switch(Kind::Car)),
            KeyCode::Digit3 | KeyCode::Numpad3 => self.game.command(Command::Switch(Kind::Heli)),
            KeyCode::Digit4 | KeyCode::Numpad4 => self.game.command(Command::FreeCamera),
            KeyCode::KeyK => self.game.command(Command::ToggleShape),
            KeyCode::KeyZ => self.game.command(Command::ToggleScope),
            KeyCode::KeyV => self.game.command(Command::NextCamera),
            KeyCode::KeyR => self.game.command(Command::Reset),
            KeyCode::KeyP => self.game.command(Command::ToggleAutopilot),
            KeyCode::KeyF => self.game.command(Command::ToggleFreeze),
            KeyCode::KeyG => self.game.command(Command::ToggleRace),
            KeyCode::KeyN => self.game.command(Command::ToggleMute),
            KeyCode::KeyT => self.toggle_trace(screen),
            KeyCode::KeyM => self.overlay.map_open ^= true,
            KeyCode::KeyO => self.overlay.visible ^= true,
            KeyCode::F1 => self.overlay.help_open ^= true,
            KeyCode::F11 => screen
                .window
                .set_fullscreen(screen.window.fullscreen().is_none().then_some(Fullscreen::Borderless(None))),
            KeyCode::F12 => self.screenshot_wanted = true,
            KeyCode::Escape => self.overlay.escape(),
            _ => {}
        }
    }

    pub fn start_trace(&mut self, screen: &Screen, folder: &Path) -> Result<()> {
        self.game.start_recording(Some(folder), Some(screen.device.label()), Some(screen.present_mode()))
    }

    /// Stops the trace if there is one, waits until every trace is written, and says where each went.
    pub fn finish_traces(&mut self) -> Result<()> {
        let outcomes = Vec::from_iter(self.closing.drain(..).chain(self.game.close_recording()).map(whereabouts));
        outcomes.into_iter().try_for_each(|outcome| outcome.map(|said| eprintln!("{said}")))
    }

    fn toggle_trace(&mut self, screen: &Screen) {
        match self.game.close_recording() {
            Some(closing) => self.closing.push(closing),
            None => {
                self.start_trace(screen, &fresh_path("keyhole-trace", "")).unwrap_or_else(|error| self.tell(Err(error)))
            }
        }
    }

    fn tell(&mut self, outcome: Result<String>) {
        let message = outcome.unwrap_or_else(|error| format!("{error:#}"));
        eprintln!("{message}");
        self.overlay.notify(message);
    }

    fn input(&mut self, size: [u32; 2], dt_s: f64) -> Input {
        let game = &mut self.game;
        let seat = if game.status().free_camera { Seat::FreeCamera } else { Seat::In(game.vehicle().kind) };
        if self.lever_set_at.replace(game.arrivals) != Some(game.arrivals) || game.player().has_autopilot() {
            self.hands.lever = f32::from(game.vehicle().velocity.length() > 1.0);
        }
        if self.hands.is_steering() && seat != Seat::FreeCamera && game.player().has_autopilot() {
            game.command(Command::ToggleAutopilot);
        }
        let (controls, glance) = self.hands.take(seat, game.settings().invert_pitch, dt_s.min(crate::sim::FRAME_MAX_S));
        Input { controls, glance, aspect: f64::from(size[0]) / f64::from(size[1]), paused: self.overlay.paused }
    }

    pub fn frame(&mut self, screen: &mut Screen, size: [u32; 2]) -> Result<()> {
        // The wait for a picture comes first, so that the keys are read as late as they can be.
        let picture = screen.acquire(size)?;
        let now = Instant::now();
        let (first, last) = self.frames.unwrap_or((now, now));
        self.frames = Some((first, now));
        #[cfg(any(feature = "devices", not(target_os = "linux")))]
        {
            let next_vehicle = [KeyCode::Digit2, KeyCode::Digit3, KeyCode::Digit1][self.game.vehicle().kind as usize];
            let (pad, keys) = self.gamepads.poll(next_vehicle);
            self.hands.pad = pad;
            keys.into_iter().for_each(|key| self.press(screen, key));
        }
        let input = self.input(size, (now - last).as_secs_f64());
        self.game.frame(&input, &mut self.renderer);
        let sound = if input.paused { Default::default() } else { self.game.soundscape() };
        self.mixer.iter_mut().for_each(|mixer| mixer.play(&sound, (now - last).as_secs_f32()));

        let (drawing, target, mut actions) =
            (Instant::now(), picture.as_ref().map(|picture| &picture.texture), Vec::new());
        let coarse = self.game.software && self.game.settings().look.quality == Quality::Auto;
        let pixels_max = if coarse { SOFTWARE_PIXELS_MAX } else { f64::INFINITY };
        self.renderer.time_passes(self.game.is_recording());
        let submitted = target.map(|target| self.renderer.draw_coarsely(self.game.lists(), target, pixels_max));
        self.renderer.flush();
        screen.overlay(target, |ui| actions.extend(self.overlay.show(ui.ctx(), &self.game)));
        let drawn = submitted.map(|done| Drawn::since(drawing, done.draw_calls, done.picture));
        screen.present(picture);
        if std::mem::take(&mut self.screenshot_wanted) {
            let outcome = self.screenshot(screen, size);
            self.tell(outcome);
        }
        self.game.end_frame(drawn, self.renderer.gpu_times());
        self.act(screen, actions);
        Ok(())
    }

    fn act(&mut self, screen: &Screen, actions: Vec<Action>) {
        for action in actions {
            match action {
                Action::Game(command) => self.game.command(command),
                Action::ToggleTrace => self.toggle_trace(screen),
                Action::Quit => self.quit = true,
            }
        }
        if self.game.recording_failed() {
            self.toggle_trace(screen);
        }
        if let Some(closing) = self.closing.pop_if(|closing| closing.is_done()) {
            self.tell(whereabouts(closing));
        }
        std::mem::take(&mut self.game.notices).into_iter().for_each(|notice| self.tell(Ok(notice)));
    }

    /// Draws the frame again off screen, with no overlay.
    fn screenshot(&mut self, screen: &Screen, size: [u32; 2]) -> Result<String> {
        let (target, path) = (screen.device.offscreen(size, screen.format())?, fresh_path("keyhole-shot", ".png"));
        self.renderer.draw(self.game.lists(), &target);
        screen.device.read(&target)?.save(&path)?;
        Ok(format!("The screenshot is {}", path.display()))
    }
}
