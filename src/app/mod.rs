//! Hosting a game: the window and its events, and the traces and saves that a run with no window keeps too.

mod baking;
mod drawing;
#[cfg(any(feature = "devices", not(target_os = "linux")))]
mod gamepad;
mod input;
mod monitor;
mod preferences;
mod recorder;
mod saving;
mod screen;
mod session;

pub use drawing::Drawing;
pub use monitor::{Monitor, Presented};
pub use preferences::Preferences;
pub use saving::{Autosave, read_save};

use crate::game::{Command, Game, Route, Settings};
use crate::pack::Recipe;
use crate::platform::Clock;
use crate::sim::Kind;
use anyhow::{Context, Result, anyhow};
use baking::Baking;
use glam::DVec2;
use screen::Screen;
use session::Session;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};

/// How often a window that cannot be seen looks at whether it should go on.
const HIDDEN_POLL: Duration = Duration::from_millis(100);
const BAKING_FRAME: Duration = Duration::from_millis(30);
const NO_DISPLAY: &str =
    "cannot open a window. Run it on a desktop, or use `keyhole run` or `keyhole compare`, which need none";

pub struct Options {
    pub world: baking::Opener,
    pub settings: Settings,
    /// With no steps, it is only where to start.
    pub route: Route,
    pub seconds: Option<f64>,
    pub size: Option<[u32; 2]>,
    pub out: Option<PathBuf>,
    pub save: Option<PathBuf>,
    /// Where to keep the player's own changes of settings.
    pub preferences: Option<Preferences>,
}

pub enum Ending {
    Closed,
    /// There is no display or no adapter, so nothing was started.
    NoScreen(anyhow::Error),
}

enum Stage {
    Opening(baking::Opener),
    Baking(Baking),
    Playing(Box<Session>),
    Over(Result<Ending>),
}

struct App {
    // Dropped in this order: the game's GPU resources go before the window does.
    stage: Stage,
    screen: Option<Screen>,
    settings: Settings,
    route: Route,
    seconds: Option<f64>,
    size: Option<[u32; 2]>,
    out: Option<PathBuf>,
    save: Option<PathBuf>,
    preferences: Option<Preferences>,
    cursor: DVec2,
    occluded: bool,
}

pub fn play(Options { world, settings, route, seconds, size, out, save, preferences }: Options) -> Result<Ending> {
    let event_loop = match event_loop() {
        Ok(event_loop) => event_loop,
        Err(error) => return Ok(Ending::NoScreen(error)),
    };
    let mut app = App {
        stage: Stage::Opening(world),
        screen: None,
        settings,
        route,
        seconds,
        size,
        out,
        save,
        preferences,
        cursor: DVec2::ZERO,
        occluded: false,
    };
    let ran = event_loop.run_app(&mut app);
    app.end(ran.map(|()| Ending::Closed).context("the connection to the display failed"));
    if let Stage::Over(ending) = app.stage { ending } else { Ok(Ending::Closed) }
}

/// Each city has its own, in the user's data folder.
fn automatic_save(Recipe { seed, size_km, cell_m, bbox, .. }: &Recipe) -> Option<PathBuf> {
    let place = String::from_iter(bbox.iter().flatten().map(|degrees| format!("_{degrees}")));
    Some(
        directories::ProjectDirs::from("", "", "keyhole")?
            .data_dir()
            .join(format!("save-{seed}-{size_km}-{cell_m}{place}.json")),
    )
}

/// Keeps the player's own changes of settings, and says how to have the rest again.
fn keep(preferences: &Preferences, changes: toml::Table) -> Result<()> {
    let (own, rest) = preferences::own_and_rest(changes);
    if !rest.is_empty() {
        let flags = rest.iter().map(|(key, value)| format!(" --set {key}={}", value.to_string().trim_matches('"')));
        eprintln!("To start with these settings again, add{}", String::from_iter(flags));
    }
    preferences.keep(own)
}

/// winit panics if a system library that it loads, such as libxkbcommon-x11, is missing.
fn event_loop() -> Result<EventLoop<()>> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let made = std::panic::catch_unwind(EventLoop::new);
    std::panic::set_hook(hook);
    let missing = |panic: Box<dyn std::any::Any + Send>| {
        anyhow!("{NO_DISPLAY}. {}", panic.downcast_ref::<String>().map_or("", |text| text))
    };
    made.map_err(missing)?.map_err(|_| anyhow!("there is no display, so it {NO_DISPLAY}"))
}

impl App {
    /// Closes the game, with its trace and its save written whatever the reason. The first ending is the one that counts.
    fn end(&mut self, ending: Result<Ending>) {
        let written = match &mut self.stage {
            Stage::Over(_) => return,
            Stage::Playing(session) => {
                session.dismiss_opening();
                let changes = session.game.settings().changes_from(&self.settings);
                session.finish().and(self.preferences.as_ref().map_or(Ok(()), |preferences| keep(preferences, changes)))
            }
            _ => Ok(()),
        };
        self.stage = Stage::Over(ending.and_then(|ending| written.map(|()| ending)));
    }

    fn redraw(&mut self) -> Result<()> {
        let Some((size, screen)) = self.screen.as_mut().and_then(|screen| Some((screen.size()?, screen))) else {
            return Ok(());
        };
        if let Stage::Baking(baking) = &mut self.stage
            && let Some(pack) = baking.take()
        {
            let aspect = f64::from(size[0]) / f64::from(size[1]);
            let pack = Arc::new(pack?);
            let mut game = Game::new(pack.clone(), self.settings, self.route.clone(), Clock::real(), aspect)?;
            let automatic = automatic_save(&pack.recipe).filter(|_| self.route.steps.is_empty());
            let autosave = match &self.save {
                Some(named) => Ok(Autosave::start(named, &mut game)?),
                None => automatic.map_or(Ok(Autosave::default()), |path| Autosave::start(&path, &mut game)),
            };
            let is_cruise = self.route.steps.is_empty() && self.route.vehicle == Kind::Jet;
            if is_cruise {
                game.command(Command::ToggleAutopilot);
            }
            let mut session = Session::new(screen, game, autosave);
            if is_cruise && self.out.is_none() && self.settings.stream.shape == crate::stream::Shape::Keyhole {
                session.overlay.narrate();
            }
            self.out.iter().try_for_each(|folder| session.start_trace(screen, folder))?;
            self.stage = Stage::Playing(Box::new(session));
        }
        let (doing, share) = match &mut self.stage {
            Stage::Baking(baking) => ("Baking the city. This happens once.", baking.share()),
            Stage::Playing(session) => match session.load(screen, size) {
                Some(share) => ("Loading, and compiling shaders. The first time is the slowest.", share),
                None => return session.frame(screen, size),
            },
            Stage::Opening(_) | Stage::Over(_) => return Ok(()),
        };
        let picture = screen.acquire(size)?;
        screen.overlay(picture.as_ref().map(|picture| &picture.texture), |ui| {
            crate::overlay::show_progress(ui, doing, share)
        });
        screen.present(picture);
        // A software adapter has no refresh to wait for, and would take the cores that are baking.
        std::thread::sleep(if matches!(self.stage, Stage::Baking(_)) { BAKING_FRAME } else { Duration::ZERO });
        Ok(())
    }

    fn is_finished(&self) -> bool {
        let Stage::Playing(session) = &self.stage else { return false };
        let route_recorded =
            self.out.is_some() && !self.route.steps.is_empty() && session.game.status().ended_route.is_some();
        session.quit
            || session
                .frames
                .is_some_and(|(first, _)| self.seconds.map_or(route_recorded, |s| first.elapsed().as_secs_f64() >= s))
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
        self.stage = match std::mem::replace(&mut self.stage, Stage::Over(Ok(Ending::Closed))) {
            Stage::Opening(world) => match Screen::open(event_loop, self.size) {
                Ok(screen) => {
                    self.screen = Some(screen);
                    Baking::start(world).map_or_else(|error| Stage::Over(Err(error)), Stage::Baking)
                }
                Err(error) => Stage::Over(Ok(Ending::NoScreen(error))),
            },
            stage => stage,
        };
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
            WindowEvent::Occluded(occluded) => self.occluded = occluded,
            WindowEvent::RedrawRequested => self.redraw().unwrap_or_else(|error| self.end(Err(error))),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.is_finished() {
            self.end(Ok(Ending::Closed));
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
        self.screen = None;
    }
}
