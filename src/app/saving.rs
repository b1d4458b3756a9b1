//! A save as a file, kept up to date on a thread of its own.

use crate::game::{Game, Save};
use crate::pack::Recipe;
use crate::platform::Task;
use crate::text;
use anyhow::{Context, Result, anyhow};
use async_channel::Sender;
use std::path::Path;

/// How often the game is saved, in simulated seconds.
const EVERY_S: f64 = 3.0;

/// The save at `path`, or an empty one if there is none yet. Any other file there is an error.
pub fn read_save(path: &Path, recipe: Recipe) -> Result<Save> {
    if !path.exists() {
        return Ok(Save::empty(recipe));
    }
    text::load("save", path, |json| {
        Save::parse(json, recipe).map_err(|error| anyhow!("{error:#}. It is left as it is"))
    })
}

/// Writes beside `path` and renames, so that there is a whole save there at every moment.
fn write(save: &Save, path: &Path) -> Result<()> {
    let partial = path.with_added_extension("partial");
    std::fs::create_dir_all(std::path::absolute(path)?.parent().unwrap_or(path))?;
    let mut file = std::fs::File::create(&partial)?;
    std::io::Write::write_all(&mut file, (serde_json::to_string(save)? + "\n").as_bytes())?;
    file.sync_all()?;
    Ok(std::fs::rename(partial, path)?)
}

/// By default it saves nothing.
#[derive(Default)]
pub struct Autosave {
    /// If the writer falls behind, it skips to the latest.
    writer: Option<(Sender<Save>, Task<()>)>,
    due_s: f64,
}

impl Autosave {
    /// Has `game` take up the save at `path`. Call it before the first load.
    pub fn start(path: &Path, game: &mut Game) -> Result<Self> {
        game.restore(read_save(path, game.report().pack.recipe.bare())?);
        let ((to_writer, saves), path) = (async_channel::bounded(1), path.to_owned());
        let writer = Task::spawn("save", move || {
            let written = std::iter::from_fn(|| saves.recv_blocking().ok()).try_for_each(|save| write(&save, &path));
            written.with_context(|| format!("cannot write the save {}", path.display()))
        })?;
        Ok(Self { writer: Some((to_writer, writer)), due_s: 0.0 })
    }

    /// Saves if it is time to. Returns what to tell the player, if saving has failed.
    pub fn update(&mut self, game: &Game) -> Option<String> {
        let played_s = game.status().played_s;
        let (to_writer, _) = self.writer.as_ref().filter(|_| played_s >= self.due_s)?;
        self.due_s = played_s + EVERY_S;
        to_writer.force_send(game.save()).err()?;
        self.close(game).err().map(|error| format!("{error:#}. The game goes on without saving"))
    }

    /// Saves once more, and waits for it to be written.
    pub fn close(&mut self, game: &Game) -> Result<()> {
        let Some((to_writer, writer)) = self.writer.take() else { return Ok(()) };
        _ = to_writer.force_send(game.save());
        drop(to_writer);
        writer.wait()
    }
}
