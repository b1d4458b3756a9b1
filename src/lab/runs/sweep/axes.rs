//! What a sweep varies.

use crate::game::{Route, Settings};
use crate::stream::Shape;
use crate::world::World;
use anyhow::{Context, Result, bail, ensure};

/// What the axis of `--speeds` is called.
pub const SPEED: &str = "speed_m_s";
const COMBINATIONS_MAX: usize = 2000;
/// A row is plotted and judged by these, so they must hold for all of its run.
const JUDGED_KEYS: [&str; 5] =
    ["stream.shape", "stream.by", "stream.visibility", "budget.memory_mib", "budget.all_at_once"];

#[derive(Clone)]
pub struct Combination {
    /// For each varied key.
    pub values: Vec<String>,
    pub settings: Settings,
}

pub struct Axes {
    pub base: Settings,
    /// The keys that were given one value on the command line, and those that `base` has from there or from a file.
    given: Vec<String>,
    chosen: Vec<String>,
    pub keys: Vec<String>,
    /// The last key changes fastest.
    pub combinations: Vec<Combination>,
    pub speeds_m_s: Vec<f64>,
    /// How many times each combination is run, for the worlds and the speeds.
    repeats: usize,
}

impl Axes {
    pub fn new(base: Settings, given: Vec<String>, speeds_m_s: Vec<f64>, worlds: usize) -> Self {
        let (combinations, repeats) =
            (vec![Combination { values: Vec::new(), settings: base }], worlds * speeds_m_s.len().max(1));
        let changed = base.changes_from(&Settings::default()).into_iter().map(|(key, _)| key);
        let chosen = given.iter().cloned().chain(changed).collect();
        Self { base, given, chosen, keys: Vec::new(), combinations, speeds_m_s, repeats }
    }

    /// Gives every combination the default error of `world`, unless it has been given one.
    pub fn suit_to(&mut self, world: &World) {
        self.base = self.base.suited_to(world);
        self.combinations.iter_mut().for_each(|own| own.settings = own.settings.suited_to(world));
    }

    pub fn is_chosen(&self, key: &str) -> bool {
        self.chosen.iter().any(|chosen| chosen == key)
    }

    /// From `KEY=A,B,C`.
    pub fn vary(&mut self, argument: &str) -> Result<()> {
        let (key, values) =
            argument.split_once('=').with_context(|| format!("write --vary as KEY=A,B,C, not {argument:?}"))?;
        let (key, values) = (key.trim().to_lowercase(), Vec::from_iter(values.split(',').map(str::trim)));
        ensure!(!self.keys.contains(&key), "{key} is varied twice; give all its values at once");
        if let Some(given) = self.given.iter().find(|given| Settings::overrides(given, &key)) {
            bail!("{given} is both set and varied; leave one out");
        }
        ensure!(key != "world" && key != "cell_m", "to vary the city or its cell size, bake each and repeat --world");
        ensure!(key != SPEED, "to vary the speed, use --speeds");
        ensure!(
            self.combinations.len() * values.len() * self.repeats <= COMBINATIONS_MAX,
            "there are more combinations than the limit of {COMBINATIONS_MAX}"
        );
        let mut all = Vec::new();
        for (before, value) in
            self.combinations.iter().flat_map(|before| values.iter().map(move |value| (before, value)))
        {
            let mut next = before.clone();
            next.settings.set_from_argument(&format!("{key}={value}"))?;
            next.values.push(value.trim_start_matches('+').into());
            all.push(next);
        }
        self.combinations = all;
        self.keys.push(key);
        Ok(())
    }

    /// Adds the frustum without occlusion to the shapes that are varied, as most engines have it.
    pub fn add_plain_frustum(&mut self) -> Result<()> {
        self.vary("stream.visibility=true,false")?;
        self.combinations.retain(|own| own.settings.stream.visibility || own.settings.stream.shape == Shape::Frustum);
        Ok(())
    }

    /// Refuses a route with a step that would undo what the command line asks for.
    pub(super) fn check_route(&self, route: &Route) -> Result<()> {
        for key in route.changes().flat_map(|changes| changes.keys()) {
            let undoes = |own: &String| Settings::overrides(key, own);
            let what = match key {
                _ if self.keys.iter().any(undoes) => "what is varied",
                _ if self.chosen.iter().any(undoes) => "what the command line sets",
                _ if JUDGED_KEYS.contains(&key.as_str()) => "what each row is judged as",
                _ => continue,
            };
            bail!("the route {} sets {key}, and so would undo {what}; remove that step", route.name);
        }
        Ok(())
    }

    /// The base settings, with the longest far radii that any combination has.
    pub(super) fn farthest(&self) -> Settings {
        self.combinations.iter().fold(self.base, |settings, other| settings.reaching_as_far_as(&other.settings))
    }

    pub(super) fn label(&self, values: &[String]) -> String {
        label(self.keys.iter().zip(values))
    }
}

/// Such as "stream.shape=sphere, disk.mib_s=2".
pub(super) fn label<'a>(pairs: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    let label = Vec::from_iter(pairs.map(|(key, value)| format!("{key}={value}"))).join(", ");
    if label.is_empty() { "the settings as they are".into() } else { label }
}
