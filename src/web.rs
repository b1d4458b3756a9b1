//! What a page calls, as `cli` is what a shell does. web/page.js is the caller.

use crate::app::{self, Display, Options, Preferences};
use crate::game::Route;
use crate::pack::Pack;
use crate::platform::web;
use anyhow::Result;
use async_channel::Sender;
use wasm_bindgen::prelude::*;

/// A game that is running, or waiting for its first pack.
#[wasm_bindgen]
pub struct Player(Sender<Pack>);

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
    std::panic::set_hook(Box::new(|panic| {
        web::show_failure(&format!("Keyhole has failed, and must be reloaded: {panic}"))
    }));
    let start = async || -> Result<Player> {
        let preferences = route.is_none().then(Preferences::open).flatten();
        let mut settings = preferences.as_ref().map_or_else(Default::default, Preferences::settings);
        set.iter().try_for_each(|setting| settings.set_from_argument(setting))?;
        let route = Route::chosen(route.as_deref().map(Route::built_in).transpose()?, vehicle.as_deref())?;
        let (display, (packs, taken)) = (Display::new(canvas, refresh_hz).await?, async_channel::bounded(1));
        let options = Options { display, settings, route, preferences, has_keys, seconds: None, out: None, save: None };
        app::play(taken, options).map(|()| Player(packs))
    };
    start().await.map_err(thrown)
}

#[wasm_bindgen]
impl Player {
    /// Starts a game in the pack at `address`. If that cannot be used, the present game goes on.
    pub async fn open(&self, address: String, name: String) -> Result<(), JsError> {
        let pack = web::open_pack(&address, &name).await.map_err(thrown)?;
        self.0
            .force_send(pack)
            .map(drop)
            .map_err(|_| JsError::new("the game has ended after a failure; reload the page"))
    }
}
