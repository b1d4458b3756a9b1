//! `sweep --vary`: one route, under every combination of some settings and cities.

use super::args;
use crate::game::Settings;
use crate::lab::vary::{Trial, Variations};
use crate::lab::{self, Job};
use crate::pack::Pack;
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::sync::Arc;

const COMBINATIONS_MAX: usize = 2000;

#[derive(Clone)]
struct Combination {
    values: Vec<String>,
    settings: Settings,
}

/// The keys of `--vary` arguments, and every combination of their values over `base`. The last key changes fastest.
fn combine(base: Settings, arguments: &[String], worlds: usize) -> Result<(Vec<String>, Vec<Combination>)> {
    let (mut keys, mut all) = (Vec::new(), vec![Combination { values: Vec::new(), settings: base }]);
    for argument in arguments {
        let (key, values) =
            argument.split_once('=').with_context(|| format!("write --vary as KEY=A,B,C, not {argument:?}"))?;
        let (key, values) = (key.trim().to_lowercase(), Vec::from_iter(values.split(',').map(str::trim)));
        ensure!(!keys.contains(&key), "--vary names {key} twice; give all its values at once");
        ensure!(key != "world" && key != "cell_m", "to vary the city or its cell size, bake each and repeat --world");
        ensure!(
            all.len() * values.len() * worlds <= COMBINATIONS_MAX,
            "there are more combinations than the limit of {COMBINATIONS_MAX}"
        );
        let extend = |(before, value): (&Combination, &str)| {
            let mut next = before.clone();
            next.settings.set_from_argument(&format!("{key}={value}"))?;
            next.values.push(value.trim_start_matches('+').into());
            Ok(next)
        };
        all = all
            .iter()
            .flat_map(|before| values.iter().map(move |value| (before, *value)))
            .map(extend)
            .collect::<Result<_>>()?;
        keys.push(key);
    }
    Ok((keys, all))
}

/// A file's name, in a form that no spreadsheet takes for a formula.
fn as_text(name: String) -> String {
    if name.starts_with(|first: char| first.is_alphanumeric() || "./\\".contains(first)) {
        name
    } else {
        format!("./{name}")
    }
}

pub fn vary(args: &args::Sweep) -> Result<String> {
    let (worlds, route) = (&args.common.world, super::find_route(&args.route)?);
    let (keys, combinations) = combine(args.common.settings()?, &args.vary, worlds.len().max(1))?;
    Variations::check_place(&args.out)?;
    let open = |(path, name)| Ok((Some(as_text(name)), Arc::new(crate::platform::open_pack(path)?)));
    let cities: Vec<(Option<String>, Arc<Pack>)> = match worlds.is_empty() {
        true => vec![(None, args.common.pack()?)],
        false => worlds.iter().zip(crate::text::shared_names(worlds)).map(open).collect::<Result<_>>()?,
    };
    let _lock = super::lock_folder(&args.out)?;

    let runs =
        Vec::from_iter(cities.iter().flat_map(|city| combinations.iter().map(move |combination| (city, combination))));
    let bar = lab::bar("sweeping", runs.len() as u64);
    bar.tick();
    let trial = |&((world, pack), Combination { values, settings }): &(&(Option<String>, Arc<Pack>), &Combination)| {
        let values = Vec::from_iter(world.iter().filter(|_| cities.len() > 1).chain(values).cloned());
        let job = Job { start: args.start, ..Job::new(None, pack, *settings, &route) };
        let summary = job.run().with_context(|| format!("with {}", values.join(", ")))?;
        bar.inc(1);
        Ok(Trial {
            values,
            settings: Settings::file_of(&settings.changes_from(&Settings::default())),
            world: world.clone(),
            summary,
        })
    };
    let trials = runs.par_iter().with_max_len(1).map(trial).collect::<Result<_>>()?;
    bar.finish_and_clear();

    let keys = (cities.len() > 1).then(|| "world".to_owned()).into_iter().chain(keys).collect();
    let variations = Variations { keys, trials };
    crate::platform::uninterrupted(|| variations.save(&args.out))?;
    Ok(format!("{}\nvary.csv, best.toml and report.html are in {}", variations.table(), args.out.display()))
}
