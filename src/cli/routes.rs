//! Finding the route that a command names.

use crate::game::{Route, Step, track};
use crate::{text, trace};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// A built-in route's name, a route file, a camera's path or a trace's folder or zip. A name comes first; write `./jet` for a path.
pub fn find_route(name: &str) -> Result<Route> {
    let path = Path::new(name);
    let has_ending = |endings: &[&str]| {
        path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
    };
    match Route::built_in(name) {
        Ok(route) => Ok(route),
        Err(_) if path.is_dir() || trace::is_zip(path) => trace::read_frames(path)
            .and_then(|frames| Route::of_trace(name, &frames))
            .with_context(|| format!("cannot use the trace {name}")),
        Err(_) if path.exists() && has_ending(&["csv", "tsv"]) => load_track(name, track::parse_csv),
        Err(_) if path.exists() && has_ending(&["gpx"]) => load_track(name, track::parse_gpx),
        Err(_) if path.exists() => text::load("route", path, |toml| Route::parse(name, toml)),
        Err(error) => bail!("there is no route file or trace folder at {name:?}, and {error}"),
    }
}

/// Only numbers are taken from it, so a character of some other encoding in a note does no harm.
fn load_track(name: &str, parse: fn(&str, &str) -> Result<Route>) -> Result<Route> {
    let bytes = text::read_at_most(Path::new(name), track::BYTES_MAX);
    let route = bytes.and_then(|bytes| parse(name, &encoding_rs::UTF_8.decode(&bytes).0));
    route.with_context(|| format!("cannot use the route {name}"))
}

/// Refuses to have a recording replace the trace that `route` follows.
pub fn check_spared(route: &Route, out: &Path) -> Result<()> {
    let whole = |path: &Path| path.canonicalize().ok();
    let (Some(own), Some(folder)) = (whole(route.name.as_ref()), whole(out)) else { return Ok(()) };
    let is_followed = matches!(route.steps[..], [Step::Replay(_) | Step::Track(_)])
        && (own == folder || own == folder.join("frames.csv"));
    ensure!(!is_followed, "cannot record to {}: it is the trace that is being followed", out.display());
    Ok(())
}
