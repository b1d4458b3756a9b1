//! A save as a file, kept up to date by a task of its own.

use crate::game::{Game, OtherGround, Save};
use crate::pack::{Recipe, WorldMetadata};
use crate::platform::{Task, storage};
use anyhow::{Context, Result, anyhow};
use async_channel::{Receiver, Sender};
use std::path::{Path, PathBuf};

/// How often the game is saved, in simulated seconds.
const EVERY_S: f64 = 3.0;

/// The save at `path`, or an empty one if there is none yet. Any other file there is an error.
pub fn read_save(path: &Path, recipe: Recipe, city: &WorldMetadata) -> Result<Save> {
    let parse =
        |json: &str| Save::parse(json, &recipe, city).map_err(|error| anyhow!("{error:#}. It is left as it is"));
    Ok(storage::load("save", path, parse)?.unwrap_or_else(|| Save::empty(recipe, city)))
}

/// Each city has its own. One area that has been baked with several terrains has several, which are numbered.
pub fn automatic_save(game: &Game) -> Option<PathBuf> {
    let recipe @ Recipe { seed, size_km, cell_m, bbox, .. } = &game.world().recipe();
    let place = String::from_iter(bbox.iter().flatten().map(|degrees| format!("_{degrees}")));
    let endings = [String::new()].into_iter().chain((2..).map(|number| format!("-{number}")));
    let is_of_other_ground = |path: &PathBuf| {
        let save = storage::load("save", path, |json| Save::parse(json, recipe, game.metadata()));
        save.is_err_and(|error| error.is::<OtherGround>())
    };
    endings
        .map_while(|ending| storage::data_file(&format!("save-{seed}-{size_km}-{cell_m}{place}{ending}.json")))
        .find(|path| !is_of_other_ground(path))
}

fn write(save: &Save, path: &Path) -> Result<()> {
    let written = storage::replace(path, &(serde_json::to_string(save)? + "\n"));
    written.with_context(|| format!("cannot write the save {}", path.display()))
}

/// Writes each of `saves` as it comes. One that fails does not stop the next: a virus scanner or a backup can hold the
/// file for a moment. `trouble` is told of the first in each run of failures.
async fn write_all(saves: &Receiver<Save>, path: &Path, trouble: &Sender<String>) -> Result<()> {
    let mut last = Ok(());
    while let Ok(save) = saves.recv().await {
        let written = write(&save, path);
        if let (Ok(()), Err(error)) = (&last, &written) {
            _ = trouble.try_send(format!("{error:#}. The game goes on, and will keep trying"));
        }
        last = written;
    }
    last
}

struct Writer {
    path: PathBuf,
    /// If it falls behind, it skips to the latest.
    saves: Sender<Save>,
    trouble: Receiver<String>,
    task: Task<()>,
    _lock: storage::Lock,
}

/// By default it saves nothing.
#[derive(Default)]
pub struct Autosave {
    writer: Option<Writer>,
    due_s: f64,
}

impl Autosave {
    /// Has `game` take up the save at `path`. Call it before the first load.
    pub fn start(path: &Path, game: &mut Game) -> Result<Self> {
        let lock = storage::Lock::on_file(path).with_context(|| format!("cannot use the save {}", path.display()))?;
        game.restore(read_save(path, game.world().recipe(), game.metadata())?);
        let ((saves, taken), (told, trouble), theirs) =
            (async_channel::bounded(1), async_channel::bounded(1), path.to_owned());
        let task = Task::run("save", async move || write_all(&taken, &theirs, &told).await)?;
        Ok(Self { writer: Some(Writer { path: path.into(), saves, trouble, task, _lock: lock }), due_s: 0.0 })
    }

    /// Saves if it is time to. Returns what to tell the player, if saving has failed.
    pub fn update(&mut self, game: &Game) -> Option<String> {
        let (writer, played_s) = (self.writer.as_ref()?, game.status().played_s);
        if played_s >= self.due_s {
            self.due_s = played_s + EVERY_S;
            _ = writer.saves.force_send(game.save());
        }
        writer.trouble.try_recv().ok()
    }

    /// For a page, which may be gone before the task's next turn.
    pub fn write_now(&self, game: &Game) -> Result<()> {
        self.writer.iter().try_for_each(|writer| write(&game.save(), &writer.path))
    }

    /// Saves once more, and waits for it to be written.
    pub fn close(&mut self, game: &Game) -> Result<()> {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        _ = writer.saves.force_send(game.save());
        writer.saves.close();
        writer.task.wait()
    }
}
