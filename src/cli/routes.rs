//! Finding the route that a command names.

use crate::game::{Route, Step};
use crate::{text, trace};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// A built-in route's name, a route file or a trace's folder or zip. A name comes first; write `./jet` for a path.
pub fn find_route(name: &str) -> Result<Route> {
    let path = Path::new(name);
    match Route::built_in(name) {
        Ok(route) => Ok(route),
        Err(_) if path.is_dir() || trace::is_zip(path) => trace::read_frames(path)
            .and_then(|frames| Route::of_trace(name, &frames))
            .with_context(|| format!("cannot use the trace {name}")),
        Err(_) if path.exists() => text::load("route", path, |toml| Route::parse(name, toml)),
        Err(error) => bail!("there is no route file or trace folder at {name:?}, and {error}"),
    }
}

/// Refuses to have a recording replace the trace that `route` follows.
pub fn check_spared(route: &Route, out: &Path) -> Result<()> {
    let same = Path::new(&route.name).canonicalize().is_ok_and(|own| out.canonicalize().is_ok_and(|out| out == own));
    let replayed = matches!(route.steps[..], [Step::Replay(_)]);
    ensure!(!(same && replayed), "cannot record to {}: it is the trace that is being followed", out.display());
    Ok(())
}
