//! What a page calls, as `cli` is what a shell does. web/page.js is the caller.

use crate::app::{self, Display, Options, Preferences};
use crate::game::{Route, Settings};
use crate::platform::web;
use crate::text;
use crate::trace::Store;
use crate::world::World;
use anyhow::{Context, Result, anyhow};
use async_channel::Sender;
use std::cell::Cell;
use wasm_bindgen::prelude::*;
use web_sys::js_sys::Uint8Array;

/// A game that is running, or waiting for its first world.
#[wasm_bindgen]
pub struct Player {
    worlds: Sender<World>,
    settings: Sender<Settings>,
    /// Worlds are numbered as they are asked for. These are the last that was, and the last that opened.
    asked: Cell<u32>,
    opened: Cell<u32>,
}

fn send<T>(to: &Sender<T>, item: T) -> Result<()> {
    to.force_send(item).map(drop).map_err(|_| anyhow!("the game has ended after a failure; reload the page"))
}

fn thrown(error: anyhow::Error) -> JsError {
    JsError::new(&format!("{error:#}"))
}

/// `vehicle`, `route` and `set` are as the flags of `keyhole play`, but a route must be a built-in one.
#[wasm_bindgen]
pub async fn play(
    canvas: web_sys::HtmlCanvasElement,
    vehicle: Option<String>,
    route: Option<String>,
    set: Vec<String>,
    has_keys: bool,
    refresh_hz: Option<f64>,
) -> Result<Player, JsError> {
    std::panic::set_hook(Box::new(|panic| web::show_end(&format!("Keyhole has failed: {panic}"))));
    let start = async || -> Result<Player> {
        let preferences = route.is_none().then(Preferences::open).flatten();
        let mut settings = preferences.as_ref().map_or_else(Default::default, Preferences::settings);
        set.iter().try_for_each(|setting| settings.set_from_argument(setting))?;
        let starts_anyhow = route.is_none() && vehicle.is_none();
        let route = Route::chosen(route.as_deref().map(Route::built_in).transpose()?, vehicle.as_deref())?;
        let display = Display::new(canvas, refresh_hz).await?;
        let options = Options {
            then: Vec::new(),
            display,
            settings,
            route,
            starts_anyhow,
            preferences,
            has_keys,
            seconds: None,
            out: None,
            save: None,
        };
        let ((worlds, taken_worlds), (settings, taken_settings)) =
            (async_channel::bounded(1), async_channel::bounded(1));
        app::play((taken_worlds, taken_settings), options)?;
        Ok(Player { worlds, settings, asked: Cell::new(0), opened: Cell::new(0) })
    };
    start().await.map_err(thrown)
}

#[wasm_bindgen]
impl Player {
    /// Starts a game in the pack or the tileset at `address`, and returns true, unless one that was asked for later has started first.
    /// If it cannot be used, the present game goes on.
    pub async fn open(&self, address: String, name: String) -> Result<bool, JsError> {
        self.asked.update(|asked| asked + 1);
        let number = self.asked.get();
        let Some(found) = web::find_world(&address, &name, || self.opened.get() < number).await else {
            return Ok(false);
        };
        let world = World::open(found.map_err(thrown)?).await.map_err(thrown)?;
        if self.opened.get() > number {
            return Ok(false);
        }
        send(&self.worlds, world).map_err(thrown)?;
        self.opened.set(number);
        Ok(true)
    }

    /// Puts a settings file in force, over the defaults.
    #[wasm_bindgen(js_name = useSettings)]
    pub fn use_settings(&self, name: &str, bytes: &[u8]) -> Result<(), JsError> {
        let mut settings = Settings::default();
        text::take_at_most(bytes, 0, text::FILE_BYTES_MAX)
            .and_then(|bytes| settings.set_from_file(text::as_text(&bytes)?))
            .and_then(|()| send(&self.settings, settings))
            .with_context(|| format!("cannot use the settings file {name}"))
            .map_err(thrown)
    }
}

/// A trace's download, from its files.
#[wasm_bindgen(js_name = zipTrace)]
pub fn zip_trace(names: Vec<String>, files: Vec<Uint8Array>) -> Result<Vec<u8>, JsError> {
    Store::holding(names.into_iter().zip(files.iter().map(Uint8Array::to_vec)).collect()).zipped().map_err(thrown)
}
