//! The player's own settings, which last from one game to the next: picture, sound and controls.

use crate::game::Settings;
use crate::platform::{log, storage};
use anyhow::{Context, Result};
use std::path::PathBuf;
use toml::Table;

/// None of them changes what is streamed.
const OWN: [&str; 6] =
    ["view.quality", "view.bounds", "sky.hour", "sky.weather", "sound.mute", "controls.invert_pitch"];

pub struct Preferences {
    path: PathBuf,
}

/// Splits changes of settings into the player's own, and the rest.
pub fn own_and_rest(changes: Table) -> (Table, Table) {
    changes.into_iter().partition(|(key, _)| OWN.contains(&key.as_str()))
}

impl Preferences {
    /// `None` if there is no folder for them. If their file cannot be used it says so, and leaves that as it is.
    pub fn open() -> Option<Self> {
        let own = Self { path: storage::config_file("player.toml")? };
        own.read()
            .inspect_err(|error| log(&format!("{error:#}. The defaults are used, and no change will be kept")))
            .ok()?;
        Some(own)
    }

    fn read(&self) -> Result<Table> {
        let mut settings = Settings::for_free_play();
        storage::load("player's settings", &self.path, |toml| settings.set_from_file(toml))?;
        Ok(own_and_rest(settings.changes_from(&Settings::for_free_play())).0)
    }

    /// The defaults, with the player's own over them.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::for_free_play();
        _ = self.read().and_then(|own| settings.set_all(&own));
        settings
    }

    /// Adds `changes` to what is in the file by now, which another game may have written.
    pub fn keep(&self, changes: Table) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let text = Settings::file_of(&self.read()?.into_iter().chain(changes).collect());
        storage::replace(&self.path, &text).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
