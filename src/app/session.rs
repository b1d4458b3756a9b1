//! A game in the window: its keys, its frames, and the files that it writes.

use super::input::{ControlTarget, InputState};
use super::screen::Screen;
use super::split_screen::{Next, SplitScreen};
use super::system;
use crate::audio::Mixer;
use crate::game::{Command, Game, Input, Settings};
use crate::host::{Autosave, Closing, Drawing, Monitor, Presented};
use crate::lab::report;
use crate::overlay::{Action, Overlay, TraceResult};
use crate::platform::{FRAME_S, IS_BROWSER, Stopwatch, Task, log, storage};
use crate::render::Renderer;
use crate::render::{DrawList, Governor, Quality};
use crate::sim::Kind;
use crate::stream::Shape;
use crate::trace::{Store, Trace};
use anyhow::{Context, Result, anyhow};
use web_time::{Duration, Instant};
use winit::keyboard::KeyCode;
use winit::window::Fullscreen;

/// Before the first frame, loading runs for this long between two showings of the progress bar.
const LOADING_SLICE: Duration = Duration::from_millis(100);
const LANDING_THROTTLE: f32 = 0.3;

pub struct Session {
    pub game: Game,
    monitor: Monitor,
    autosave: Autosave,
    drawing: Drawing,
    pub overlay: Overlay,
    pub input: InputState,
    #[cfg(any(feature = "devices", not(target_os = "linux")))]
    gamepads: super::gamepad::Gamepads,
    /// `None` with no sound device, or in a build with no sound output.
    mixer: Option<Mixer<kira::DefaultBackend>>,
    /// Until that has been tried.
    opens_mixer: bool,
    has_shown_progress: bool,
    /// When the first frame began, and the latest.
    pub frames: Option<(Instant, Instant)>,
    /// The game's count of arrivals when the throttle lever was last set to suit the vehicle.
    lever_set_at: Option<u32>,
    /// Traces that have been stopped, and that are still being written.
    closing: Vec<Closing>,
    /// The reports of those that were stopped by their key.
    reporting: Vec<Task<TraceResult>>,
    /// While there is one, it has the window, and the game waits.
    split_screen: Option<SplitScreen>,
    /// The rival that one is about to be started with.
    wanted_rival: Option<Shape>,
    screenshot_wanted: bool,
    pub quit: bool,
}

/// Waits for a trace to be written, and says where it is.
fn close_trace(closing: Closing) -> Result<Store> {
    let store = closing.store.clone().context("the window's traces are kept")?;
    let summary = closing.wait().context("The recording has stopped")?;
    log(&format!("The trace of {} frames is in {}", summary.frames, store.path.display()));
    Ok(store)
}

fn write_report(store: &Store) -> Result<TraceResult> {
    let traces = [(
        store.path.file_name().unwrap_or_default().display().to_string(),
        Trace::of(store).context("cannot use the trace")?,
    )];
    let report = system::keep_report(store, &report::of(&traces, &[]))?;
    let [(_, Trace { summary, .. })] = traces;
    Ok(TraceResult { summary, report })
}

fn tell(overlay: &mut Overlay, outcome: Result<String>) {
    let message = outcome.unwrap_or_else(|error| format!("{error:#}"));
    log(&message);
    overlay.notify(message);
}

impl Session {
    /// With no `autosave`, it says why and goes on.
    pub fn new(screen: &Screen, game: Game, autosave: Result<Autosave>, refresh_hz: Option<f64>) -> Self {
        let mut overlay = Overlay::default();
        overlay.adapter = screen.device.label();
        let autosave = autosave.unwrap_or_else(|error| {
            tell(&mut overlay, Ok(format!("{error:#}, and this game will not be saved")));
            Autosave::default()
        });

        let mut drawing = Drawing::new(&screen.device, &game);
        drawing.governor = Some(Governor::new(screen.device.is_software(), refresh_hz.unwrap_or(60.0)));
        Self {
            monitor: Monitor::default(),
            autosave,
            drawing,
            game,
            overlay,
            input: InputState::default(),
            #[cfg(any(feature = "devices", not(target_os = "linux")))]
            gamepads: super::gamepad::Gamepads::new(),
            mixer: None,
            opens_mixer: cfg!(any(feature = "devices", not(target_os = "linux"))),
            has_shown_progress: false,
            frames: None,
            lever_set_at: None,
            closing: Vec::new(),
            reporting: Vec::new(),
            split_screen: None,
            wanted_rival: None,
            screenshot_wanted: false,
            quit: false,
        }
    }

    /// Loads toward the first frame for a while. Returns the share that is done, until it all is.
    pub fn load(&mut self, screen: &Screen, size: [u32; 2]) -> Option<f32> {
        if self.frames.is_none() {
            self.game.set_picture(&Input::for_picture(size, screen.device.is_software()));
        }
        // A page's shaders are compiled out of the game's way.
        if !IS_BROWSER {
            if !std::mem::replace(&mut self.has_shown_progress, true) {
                return Some(0.0);
            }
            self.open_mixer();
            // Loads that were under way meanwhile would count as slow ones, and lengthen the lead.
            self.drawing.prepare(&self.game, screen.format());
        }
        let started = Instant::now();
        loop {
            let share = self.game.load(&mut self.drawing.renderer)?;
            self.drawing.renderer.flush();
            if IS_BROWSER || started.elapsed() > LOADING_SLICE {
                return Some(share);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn open_mixer(&mut self) {
        if self.opens_mixer && system::may_play_sound() {
            self.opens_mixer = false;
            self.mixer = Mixer::open();
        }
    }

    pub fn dismiss_opening(&mut self) {
        self.overlay.dismiss(&self.game.report()).into_iter().for_each(|command| self.game.command(command));
    }

    /// From a file that the player has given.
    pub fn take_settings(&mut self, settings: Settings) {
        self.dismiss_opening();
        let outcome = self.game.set_settings(settings).context("Cannot use those settings");
        tell(&mut self.overlay, outcome.map(|()| "The settings of that file are in force".into()));
    }

    /// What a key does when it goes down, apart from steering.
    pub fn press(&mut self, screen: &Screen, key: KeyCode) {
        self.overlay.has_keys = true;
        // These begin a change of window or of tab, which is no wish to skip anything.
        if matches!(
            key,
            KeyCode::AltLeft
                | KeyCode::AltRight
                | KeyCode::SuperLeft
                | KeyCode::SuperRight
                | KeyCode::ControlLeft
                | KeyCode::ControlRight
                | KeyCode::Tab
        ) {
            return;
        }
        if let Some(split_screen) = self.split_screen.as_mut().filter(|_| key != KeyCode::F11) {
            match key {
                KeyCode::KeyK => split_screen.change_rival(),
                KeyCode::KeyX | KeyCode::Escape => split_screen.next = Next::Leave,
                _ => {}
            }
            return;
        }
        let was_overview = self.game.status().overview;
        self.dismiss_opening();
        match key {
            KeyCode::KeyL => self.game.command(Command::Overview(!was_overview)),
            KeyCode::Digit1 | KeyCode::Numpad1 => self.game.command(Command::Switch(Kind::Jet)),
            KeyCode::Digit2 | KeyCode::Numpad2 => self.game.command(Command::Switch(Kind::Car)),
            KeyCode::Digit3 | KeyCode::Numpad3 => self.game.command(Command::Switch(Kind::Heli)),
            KeyCode::Digit4 | KeyCode::Numpad4 => self.game.command(Command::FreeCamera),
            KeyCode::KeyK => self.game.command(Command::ToggleShape),
            KeyCode::KeyB => self.game.command(Command::ToggleSight),
            KeyCode::KeyZ => self.game.command(Command::ToggleScope),
            KeyCode::KeyV => self.game.command(Command::NextCamera),
            KeyCode::KeyR => self.game.command(Command::Reset),
            KeyCode::KeyP => self.game.command(Command::ToggleAutopilot),
            KeyCode::KeyF => self.game.command(Command::ToggleFreeze),
            KeyCode::KeyG => self.game.command(Command::ToggleRace),
            KeyCode::KeyN => self.game.command(Command::ToggleMute),
            KeyCode::KeyT => self.toggle_trace(screen),
            KeyCode::KeyX => self.wanted_rival = Some(Shape::Frustum),
            KeyCode::KeyM => self.overlay.map_open ^= true,
            KeyCode::KeyO => self.overlay.visible ^= true,
            KeyCode::KeyI => self.overlay.toggle_details(),
            KeyCode::F1 => self.overlay.help_open ^= true,
            // macOS keeps F11 for itself.
            KeyCode::F11 | KeyCode::Enter
                if key == KeyCode::F11 || self.input.is_down(&[KeyCode::AltLeft, KeyCode::AltRight]) =>
            {
                screen
                    .window
                    .set_fullscreen(screen.window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
            }
            // Reading a picture back would have to wait.
            KeyCode::F12 => self.screenshot_wanted = !IS_BROWSER,
            KeyCode::Escape => self.overlay.escape(),
            _ => {}
        }
    }

    pub fn start_trace(&mut self, screen: &Screen, store: Store) -> Result<()> {
        self.monitor.start_recording(
            &self.game.report(),
            Some(store),
            Some(screen.device.label()),
            Some(screen.present_mode()),
            self.game.picture_size(),
        )
    }

    pub fn save_now(&self) -> Result<()> {
        self.autosave.write_now(&self.game)
    }

    pub fn is_tracing(&self) -> bool {
        self.monitor.is_recording() || !self.closing.is_empty()
    }

    /// Stops the trace if there is one, waits until every trace and the save are written, and says where each trace went.
    pub fn finish(&mut self) -> Result<()> {
        let closing = self.closing.drain(..).chain(self.monitor.close_recording(&self.game.report()));
        let outcomes = Vec::from_iter(closing.map(close_trace));
        let traces = outcomes.into_iter().try_for_each(|outcome| outcome.map(drop));
        self.reporting.drain(..).for_each(|task| _ = task.wait());
        traces.and(self.autosave.close(&self.game))
    }

    fn toggle_trace(&mut self, screen: &Screen) {
        match self.monitor.close_recording(&self.game.report()) {
            Some(closing) => self.closing.push(closing),
            None => self
                .start_trace(screen, system::new_trace())
                .unwrap_or_else(|error| tell(&mut self.overlay, Err(error))),
        }
    }

    fn read_input(&mut self, software: bool, size: [u32; 2], dt_s: f64) -> Input {
        if self.input.is_steering() {
            self.dismiss_opening();
        }
        let game = &mut self.game;
        let target =
            if game.status().free_camera { ControlTarget::FreeCamera } else { ControlTarget::In(game.vehicle().kind) };
        if self.lever_set_at.replace(game.status().arrivals) != Some(game.status().arrivals)
            || game.player().has_autopilot()
        {
            // A jet that starts slowly is coming in to land.
            self.input.lever = match game.vehicle().velocity.length() {
                ..1.0 => 0.0,
                ..80.0 if !game.player().has_autopilot() => LANDING_THROTTLE,
                _ => 1.0,
            };
        }
        if self.input.is_steering() && target != ControlTarget::FreeCamera && game.player().has_autopilot() {
            game.command(Command::ToggleAutopilot);
        }
        let (controls, look) = self.input.take(target, game.settings().invert_pitch, dt_s.min(crate::sim::FRAME_MAX_S));
        let mut input = Input {
            controls,
            look,
            paused: self.overlay.pauses(),
            map_radius_m: self.overlay.map_radius_m,
            measures_readiness: self.monitor.is_recording(),
            ..Input::for_picture(size, software)
        };
        self.drawing.plan(&mut input, &self.game, size);
        input
    }

    /// Starts or ends the flight that is made side by side, as the player has asked.
    fn tend_split_screen(&mut self, screen: &mut Screen, size: [u32; 2]) {
        if let Some(mut over) = self.split_screen.take_if(|own| !matches!(own.next, Next::Stay)) {
            over.forget_pictures(screen);
            self.wanted_rival = if let Next::Start(rival) = over.next { Some(rival) } else { None };
        }
        let Some(rival) = self.wanted_rival.take() else { return };
        let mut input = Input::for_picture(size, screen.device.is_software());
        self.drawing.plan(&mut input, &self.game, size);
        let started = match self.monitor.is_recording() {
            true => Err(anyhow!("stop the trace first")),
            false => SplitScreen::new(screen, size, (&self.game, &mut self.drawing.renderer, input.economy), rival),
        };
        match started.context("Cannot fly side by side") {
            Ok(started) => self.split_screen = Some(started),
            Err(error) => tell(&mut self.overlay, Err(error)),
        }
    }

    pub fn frame(&mut self, screen: &mut Screen, size: [u32; 2]) -> Result<()> {
        self.open_mixer();
        #[cfg(any(feature = "devices", not(target_os = "linux")))]
        {
            let next_vehicle = [KeyCode::Digit2, KeyCode::Digit3, KeyCode::Digit1][self.game.vehicle().kind as usize];
            let (pad, keys) = self.gamepads.poll(next_vehicle);
            self.input.pad = pad;
            keys.into_iter().for_each(|key| self.press(screen, key));
        }
        self.drawing.prepare(&self.game, screen.format());
        self.tend_split_screen(screen, size);
        if let Some(split_screen) = &mut self.split_screen {
            self.mixer.iter_mut().for_each(|mixer| mixer.play(&Default::default(), FRAME_S as f32));
            self.input.release_all();
            return split_screen.frame(screen, size);
        }
        let picture = screen.acquire(size)?;
        let now = Instant::now();
        let (first, last) = self.frames.unwrap_or((now, now));
        let is_first = self.frames.replace((first, now)).is_none();
        if is_first {
            system::on_first_frame();
        }
        let input = self.read_input(screen.device.is_software(), size, (now - last).as_secs_f64());
        let (began, report) = (Stopwatch::start(), self.game.frame(&input, &mut self.drawing.renderer));
        self.mixer.iter_mut().for_each(|mixer| mixer.play(&report.sound, (now - last).as_secs_f32()));

        let (drawing, target) = (Stopwatch::start(), picture.as_ref().map(|picture| &picture.texture));
        self.drawing.renderer.time_passes(self.monitor.is_recording());
        let submitted = self.drawing.draw(report.lists, target, &input);
        // A trace is of one way of drawing.
        let is_governed =
            report.settings.view.quality == Quality::Auto && !self.monitor.is_recording() && target.is_some();
        self.drawing
            .governor
            .iter_mut()
            .filter(|_| is_governed)
            .for_each(|governor| governor.observe((now - last).as_secs_f64()));
        let (mut actions, overlaying) = (Vec::new(), Stopwatch::start());
        if screen.is_overlay_due() || self.overlay.map_open || is_first {
            screen.overlay(target, self.overlay.has_keys, |ui| {
                actions.extend(self.overlay.show(ui.ctx(), &report, self.monitor.folder()))
            });
        } else {
            screen.repeat_overlay(target);
        }
        let (overlay_ms, busy_ms) = (Some(overlaying.ms()), began.ms());
        let drawn = submitted.map(|submitted| (submitted, drawing.ms()));
        screen.present(picture);
        if is_first {
            system::on_first_picture(screen);
        }
        if std::mem::take(&mut self.screenshot_wanted) {
            tell(&mut self.overlay, screenshot(&mut self.drawing.renderer, report.lists, screen, size));
        }
        let frame = self.monitor.end_frame(
            &report,
            Presented { began, busy_ms, drawn, overlay_ms, gpu: self.drawing.renderer.gpu_times() },
        );
        self.overlay.remember(frame, report.late());
        report.notices.iter().for_each(|notice| tell(&mut self.overlay, Ok(notice.clone())));
        self.act(screen, actions);
        Ok(())
    }

    fn act(&mut self, screen: &Screen, actions: Vec<Action>) {
        for action in actions {
            match action {
                Action::Game(command) => self.game.command(command),
                Action::ToggleTrace => self.toggle_trace(screen),
                Action::SideBySide => self.wanted_rival = Some(Shape::Frustum),
                Action::SaveSettings => tell(&mut self.overlay, save_settings(self.game.settings())),
                Action::Open(path) => {
                    system::open_report(&path).unwrap_or_else(|error| tell(&mut self.overlay, Err(error)))
                }
                Action::Quit => self.quit = true,
            }
        }
        if self.monitor.has_failed() {
            self.toggle_trace(screen);
        }
        if let Some(closing) = self.closing.pop_if(|closing| closing.is_done()) {
            let reporting = close_trace(closing).and_then(|store| Task::spawn("report", move || write_report(&store)));
            reporting.map_or_else(|error| tell(&mut self.overlay, Err(error)), |task| self.reporting.push(task));
        }
        match self.reporting.pop_if(|task| task.is_done()).map(Task::wait) {
            Some(Ok(result)) => self.overlay.trace_result = Some(result),
            Some(Err(error)) => tell(&mut self.overlay, Err(error)),
            None => {}
        }
        self.autosave.update(&self.game).into_iter().for_each(|notice| tell(&mut self.overlay, Ok(notice)));
    }
}

fn save_settings(settings: &Settings) -> Result<String> {
    let (text, path) = (
        Settings::file_of(&settings.changes_from(&Settings::default())),
        storage::fresh_path("keyhole-settings", ".toml"),
    );
    storage::hand_over(&path, text.as_bytes())?;
    let how = if IS_BROWSER { "Drop that on this page to use them" } else { "Use them with --settings" };
    Ok(format!("The settings are in {}. {how}", path.display()))
}

/// Draws a frame again off screen, with no overlay.
fn screenshot(renderer: &mut Renderer, lists: &[DrawList], screen: &Screen, size: [u32; 2]) -> Result<String> {
    let (target, path) = (screen.device.offscreen(size, screen.format())?, storage::fresh_path("keyhole-shot", ".png"));
    renderer.draw(lists, &target);
    screen.device.read(&target)?.save(&path)?;
    Ok(format!("The screenshot is {}", path.display()))
}
