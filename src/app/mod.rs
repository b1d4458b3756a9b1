//! The window or the page, and its events.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod desktop;
#[cfg(any(feature = "devices", not(target_os = "linux")))]
mod gamepad;
mod input;
mod preferences;
mod screen;
mod session;
mod split_screen;

#[cfg(target_family = "wasm")]
use browser as system;
#[cfg(not(target_family = "wasm"))]
use desktop as system;

pub use preferences::Preferences;
pub use system::{Display, play};

use crate::game::{Command, Game, Route, Settings};
use crate::host::{Autosave, automatic_save};
use crate::platform::{Clock, IS_BROWSER, log};
use crate::sim::Kind;
use crate::stream::Shape;
use crate::trace::Store;
use crate::world::World;
use anyhow::{Result, ensure};
use glam::DVec2;
use screen::Screen;
use session::Session;
use std::path::PathBuf;
use web_time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, Touch, TouchPhase, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::{KeyCode, PhysicalKey};

/// How often a window that cannot be seen looks at whether it should go on.
const HIDDEN_POLL: Duration = Duration::from_millis(100);
const LOADING: &str = "Loading, and compiling shaders. The first time is the slowest.";

pub struct Options {
    pub display: Display,
    pub settings: Settings,
    /// With no steps, it is only where to start.
    pub route: Route,
    /// Whether the player named neither that nor a vehicle, so that the world decides.
    pub starts_anyhow: bool,
    pub seconds: Option<f64>,
    pub out: Option<PathBuf>,
    /// What follows in the same window once `seconds` are over, each for as long.
    pub then: Vec<Leg>,
    pub save: Option<PathBuf>,
    /// Where to keep the player's own changes of settings.
    pub preferences: Option<Preferences>,
    /// A phone has none.
    pub has_keys: bool,
}

/// One recording of several.
#[derive(Clone)]
pub struct Leg {
    pub route: Route,
    pub settings: Settings,
    pub out: PathBuf,
}

pub enum Ending {
    /// By the player.
    Closed,
    /// Its time is over, or its route has been recorded.
    Finished,
    /// There is no display or no adapter, so nothing was started.
    NoScreen(anyhow::Error),
}

enum Stage {
    /// There is no window yet.
    Starting(system::Worlds),
    Opening,
    Playing(Box<Session>),
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "no caller waits for a page's game to end"))]
    Over(Result<Ending>),
}

struct App {
    // Dropped in this order: the game's GPU resources go before the window does.
    stage: Stage,
    opening: Option<system::Opening>,
    screen: Option<Screen>,
    options: Options,
    cursor: DVec2,
    /// The one that is looking round.
    finger: Option<u64>,
    occluded: bool,
}

/// Keeps the player's own changes of settings, and says how to have the rest again.
fn keep(preferences: &Preferences, changes: toml::Table) -> Result<()> {
    let (own, rest) = preferences::own_and_rest(changes);
    if !rest.is_empty() {
        let flags = rest.iter().map(|(key, value)| format!(" --set {key}={}", value.to_string().trim_matches('"')));
        log(&format!("To start with these settings again, add{}", String::from_iter(flags)));
    }
    preferences.keep(own)
}

impl App {
    fn new(worlds: system::Worlds, options: Options) -> Self {
        let (opening, screen, cursor, finger, occluded) = Default::default();
        Self { stage: Stage::Starting(worlds), opening, screen, options, cursor, finger, occluded }
    }

    /// Keeps the settings that the player has changed since the last call.
    fn keep_settings(&mut self) -> Result<()> {
        let Stage::Playing(session) = &mut self.stage else { return Ok(()) };
        let settings = session.overlay.players_settings(*session.game.settings());
        let before = std::mem::replace(&mut self.options.settings, settings);
        self.options.preferences.iter().try_for_each(|own| keep(own, self.options.settings.changes_from(&before)))
    }

    /// A page cannot wait for a task, so it writes at once what [`Self::end`] would.
    fn keep_for_page(&mut self) {
        let Stage::Playing(session) = &self.stage else { return };
        session.save_now().and(self.keep_settings()).unwrap_or_else(|error| log(&format!("{error:#}")));
    }

    /// Closes the game, with its trace and its save written whatever the reason. The first ending is the one that counts.
    fn end(&mut self, ending: Result<Ending>) {
        let written = match &mut self.stage {
            Stage::Over(_) => return,
            Stage::Playing(session) => session.finish().and(self.keep_settings()),
            _ => Ok(()),
        };
        ending.as_ref().err().into_iter().for_each(system::show_failure);
        self.stage = Stage::Over(ending.and_then(|ending| written.map(|()| ending)));
    }

    /// In a browser a game may be running already. That goes on if the new one cannot be started.
    fn open(&mut self, world: World, [width, height]: [u32; 2]) -> Result<()> {
        if self.options.starts_anyhow {
            self.options.route = Route::suited_to(&world);
        }
        let (Options { settings, route, .. }, aspect) = (&self.options, f64::from(width) / f64::from(height));
        let game = Game::new(world.clone(), settings.suited_to(&world), route.clone(), Clock::real(), aspect);
        let Stage::Playing(session) = &mut self.stage else { return self.start(game?) };
        session.dismiss_opening();
        let successor = game.and_then(|mut game| {
            ensure!(!session.is_tracing(), "stop the trace first");
            game.set_settings(session.game.settings().suited_to(&world)).map(|()| game)
        });
        match successor {
            Ok(game) => {
                self.keep_for_page();
                self.start(game)
            }
            Err(error) => {
                session.overlay.notify(format!("Cannot change to {}: {error:#}", world.name()));
                Ok(())
            }
        }
    }

    fn start(&mut self, mut game: Game) -> Result<()> {
        let Some(screen) = &self.screen else { return Ok(()) };
        self.options.settings = self.options.settings.suited_to(game.world());
        let is_city = game.world().pack().is_some();
        let Options { settings, route, out, save, has_keys, display, .. } = &self.options;
        let automatic = route.steps.is_empty().then(|| automatic_save(&game)).flatten();
        let autosave = match save {
            Some(named) => Ok(Autosave::start(named, &mut game)?),
            None => automatic.map_or(Ok(Autosave::default()), |path| Autosave::start(&path, &mut game)),
        };
        let is_cruise = route.steps.is_empty() && (route.vehicle == Kind::Jet || !has_keys);
        if is_cruise {
            game.command(Command::ToggleAutopilot);
        }
        let mut session = Session::new(screen, game, autosave, display.refresh_hz(&screen.window));
        session.overlay.has_keys = *has_keys;
        if is_cruise
            && is_city
            && route.vehicle == Kind::Jet
            && out.is_none()
            && settings.stream.shape == Shape::Keyhole
        {
            session.overlay.narrate();
        }
        out.iter().try_for_each(|folder| session.start_trace(screen, Store::folder(folder)))?;
        self.stage = Stage::Playing(Box::new(session));
        Ok(())
    }

    fn redraw(&mut self) -> Result<()> {
        let Some(size) = self.screen.as_ref().and_then(Screen::size) else { return Ok(()) };
        if let Some(world) = self.opening.as_mut().and_then(system::Opening::take) {
            self.open(world?, size)?;
        }
        let Some((screen, opening)) = self.screen.as_mut().zip(self.opening.as_ref()) else { return Ok(()) };
        // A GPU that has been lost would otherwise seem only to be behind.
        screen.device.check()?;
        // Loading goes on while the GPU is behind, and only drawing waits.
        let is_behind = screen.poll_is_behind();
        let session = match &mut self.stage {
            Stage::Opening => return opening.show_progress(screen, size),
            Stage::Playing(session) => session,
            Stage::Starting(_) | Stage::Over(_) => return Ok(()),
        };
        opening.take_settings().into_iter().for_each(|settings| session.take_settings(settings));
        match session.load(screen, size) {
            Some(share) => {
                let outage = session.game.world().outage();
                let doing = outage.map_or(LOADING.into(), |outage| format!("Nothing is arriving: {outage}"));
                system::show_progress(screen, size, &doing, share)
            }
            None if is_behind => Ok(()),
            None => session.frame(screen, size),
        }
    }

    fn is_finished(&self) -> bool {
        let Stage::Playing(session) = &self.stage else { return false };
        let Options { out, route, seconds, .. } = &self.options;
        let route_recorded = out.is_some() && !route.steps.is_empty() && session.game.status().ended_route.is_some();
        session.frames.is_some_and(|(first, _)| seconds.map_or(route_recorded, |s| first.elapsed().as_secs_f64() >= s))
    }

    fn start_next_leg(&mut self) -> Result<()> {
        let (Stage::Playing(session), Some(screen)) = (&mut self.stage, &self.screen) else { return Ok(()) };
        session.finish()?;
        let (Leg { route, settings, out }, world) = (self.options.then.remove(0), session.game.world().clone());
        (self.options.route, self.options.settings, self.options.out) = (route, settings, Some(out));
        self.stage = Stage::Opening;
        self.open(world, screen.window_size.map(|side| side.max(1)))
    }

    fn steer(&mut self, event: &WindowEvent) {
        let (Some(screen), Stage::Playing(session)) = (&self.screen, &mut self.stage) else { return };
        let ctx = screen.egui.egui_ctx();
        match *event {
            // A synthetic press is a key that was already down when the focus came, such as the Tab of Alt+Tab.
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, repeat: false, .. },
                is_synthetic: false,
                ..
            } => {
                let typing = ctx.text_edit_focused();
                session.input.key(key, state.is_pressed(), typing);
                if state.is_pressed() && !typing && session.frames.is_some() {
                    session.press(screen, key);
                }
            }
            WindowEvent::Focused(false) => session.input.release_all(),
            WindowEvent::MouseInput { state, .. } => {
                session.input.dragging = state.is_pressed() && !ctx.is_pointer_over_egui()
            }
            WindowEvent::Touch(Touch { phase, location, id, .. }) if *self.finger.get_or_insert(id) == id => {
                let cursor = DVec2::new(location.x, location.y);
                session.input.mouse_moved(cursor - std::mem::replace(&mut self.cursor, cursor));
                let is_down = matches!(phase, TouchPhase::Started | TouchPhase::Moved);
                (session.input.dragging, self.finger) =
                    (is_down && !ctx.egui_is_using_pointer(), is_down.then_some(id));
            }
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = DVec2::new(position.x, position.y);
                session.input.mouse_moved(cursor - std::mem::replace(&mut self.cursor, cursor));
            }
            _ => {}
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match std::mem::replace(&mut self.stage, Stage::Opening) {
            Stage::Starting(world) => match self.options.display.open(event_loop).and_then(Screen::new) {
                Ok(screen) => {
                    self.screen = Some(screen);
                    system::Opening::start(world)
                        .map(|own| self.opening = Some(own))
                        .unwrap_or_else(|error| self.end(Err(error)));
                }
                Err(error) => {
                    system::show_failure(&error);
                    self.end(Ok(Ending::NoScreen(error)));
                }
            },
            stage => self.stage = stage,
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: winit::window::WindowId, event: WindowEvent) {
        self.steer(&event);
        let Some(screen) = &mut self.screen else { return };
        // Tab would give a button the keyboard, and Space and the arrows would then work it while they fly.
        let tab = matches!(&event, WindowEvent::KeyboardInput { event, .. } if event.physical_key == KeyCode::Tab);
        // Events wait in egui until a frame takes them, and a hidden window has no frames.
        if !tab && !self.occluded {
            _ = screen.egui.on_window_event(&screen.window, &event);
        }
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.end(Ok(Ending::Closed)),
            WindowEvent::Resized(size) => screen.window_size = size.into(),
            WindowEvent::Occluded(occluded) => {
                self.occluded = occluded;
                // Being hidden is the last that a page hears before it is closed.
                if IS_BROWSER && occluded {
                    self.keep_for_page();
                }
            }
            WindowEvent::RedrawRequested => self.redraw().unwrap_or_else(|error| self.end(Err(error))),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        match &self.stage {
            Stage::Playing(session) if session.quit => self.end(Ok(Ending::Closed)),
            _ if !self.is_finished() => {}
            _ if self.options.then.is_empty() => self.end(Ok(Ending::Finished)),
            _ => self.start_next_leg().unwrap_or_else(|error| self.end(Err(error))),
        }
        // While it cannot be seen no frame runs, so nothing can pile up.
        let screen = self.screen.as_mut().filter(|_| !self.occluded).and_then(|screen| Some((screen.size()?, screen)));
        match (&self.stage, screen) {
            (Stage::Over(_), _) => event_loop.exit(),
            // winit delivers the keys that are pressed during this wait before it asks for the frame.
            (_, Some((size, screen))) => match screen.wait_for_picture(size) {
                Ok(()) => screen.window.request_redraw(),
                Err(error) => self.end(Err(error)),
            },
            (_, None) => {}
        }
        event_loop.set_control_flow(ControlFlow::WaitUntil(Instant::now() + HIDDEN_POLL));
    }

    /// The surface must go while the display's connection is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.end(Ok(Ending::Closed));
        (self.opening, self.screen) = (None, None);
    }
}
