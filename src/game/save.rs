//! Saves: the state and the best times, as JSON. See docs/city-life.md.

use crate::pack::Recipe;
use crate::sim::Delta;
use crate::text;
use anyhow::{Context, Result, anyhow, ensure};
use async_channel::Sender;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub format: i64,
    /// Without its models, so that a save outlasts a change to them.
    pub recipe: Recipe,
    /// Of the checkpoint run, by vehicle.
    pub best_times_s: BTreeMap<String, f64>,
    pub deltas: Vec<Delta>,
}

impl Save {
    /// The save at `path`, or an empty one if there is none yet. Any other file there is an error.
    pub fn open(path: &Path, recipe: Recipe) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { format: 1, recipe, best_times_s: BTreeMap::new(), deltas: Vec::new() });
        }
        text::load("save", path, |json| {
            Self::parse(json, recipe).map_err(|error| anyhow!("{error:#}. It is left as it is"))
        })
    }

    fn parse(json: &str, recipe: Recipe) -> Result<Self> {
        let save: Self = text::parse_json(json)?;
        let Recipe { seed, size_km, cell_m, .. } = save.recipe;
        ensure!(
            save.recipe == recipe,
            "it is from another city (seed = {seed}, size_km = {size_km}, cell_m = {cell_m})"
        );
        let sound =
            |delta: &Delta| delta.position.abs().max_element() < 1e6 && (delta.rotation.length() - 1.0).abs() < 1e-3;
        ensure!(
            save.deltas.iter().all(|delta| sound(delta) && delta.kind != crate::pack::EntityKind::Person),
            "it is damaged: a delta is out of range"
        );
        Ok(save)
    }

    /// Writes beside `path` and renames, so that there is a whole save there at every moment.
    fn write(&self, path: &Path) -> Result<()> {
        let partial = path.with_added_extension("partial");
        std::fs::create_dir_all(std::path::absolute(path)?.parent().unwrap_or(path))?;
        let mut file = std::fs::File::create(&partial)?;
        std::io::Write::write_all(&mut file, (serde_json::to_string(self)? + "\n").as_bytes())?;
        file.sync_all()?;
        Ok(std::fs::rename(partial, path)?)
    }
}

/// Writes saves on a thread of its own. If it falls behind, it skips to the latest.
pub struct Saver {
    to_writer: Sender<Save>,
    writer: JoinHandle<Result<()>>,
}

impl Saver {
    pub fn start(path: PathBuf) -> Self {
        let (to_writer, saves) = async_channel::bounded::<Save>(1);
        let writer = std::thread::spawn(move || {
            let written = std::iter::from_fn(|| saves.recv_blocking().ok()).try_for_each(|save| save.write(&path));
            written.with_context(|| format!("cannot write the save {}", path.display()))
        });
        Self { to_writer, writer }
    }

    /// Returns false if writing has failed; `finish` says why.
    pub fn send(&self, save: Save) -> bool {
        self.to_writer.force_send(save).is_ok()
    }

    pub fn finish(self) -> Result<()> {
        drop(self.to_writer);
        self.writer.join().unwrap_or_else(|_| Err(anyhow!("saving panicked")))
    }
}

/// How often the game is saved, in simulated seconds.
const EVERY_S: f64 = 3.0;

impl super::Game {
    /// Takes up the save at `path`, and keeps it up to date from now on. Call it before the first load.
    pub fn keep_save(&mut self, path: &Path) -> Result<()> {
        let save = Save::open(path, self.pack.recipe.bare())?;
        self.sim.life.state.restore(&save.deltas);
        self.sim.life.traffic.forget_wrecks(&self.sim.life.state);
        (self.restored, self.best_times_s) = (save.deltas.len(), save.best_times_s);
        self.saver = Some((Saver::start(path.into()), 0.0));
        Ok(())
    }

    fn snapshot(&self) -> Save {
        let deltas = self.sim.life.state.deltas().copied().collect();
        Save { format: 1, recipe: self.pack.recipe.bare(), best_times_s: self.best_times_s.clone(), deltas }
    }

    pub(super) fn autosave(&mut self) {
        let Some((saver, due_s)) = &self.saver else { return };
        if self.played_s >= *due_s {
            if saver.send(self.snapshot()) {
                self.saver.iter_mut().for_each(|saver| saver.1 = self.played_s + EVERY_S);
            } else if let Err(error) = self.close_save() {
                self.notices.push(format!("{error:#}. The game goes on without saving"));
            }
        }
    }

    /// Saves once more, and waits for it to be written.
    pub fn close_save(&mut self) -> Result<()> {
        let Some((saver, _)) = self.saver.take() else { return Ok(()) };
        saver.send(self.snapshot());
        saver.finish()
    }
}
