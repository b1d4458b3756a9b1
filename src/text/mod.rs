//! People's files: reading them, and saying what is wrong with one.

mod names;
mod writing;

pub use names::{shared_name, shared_names, without_secrets};
pub use writing::{
    Lock, SetAside, abandon_replacing, begins_with, claim_folder, destination, partial_beside, replace_file,
    replace_folder,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use std::{fs::File, io::Read, ops::RangeInclusive, path::Path};

pub const MIB: f64 = (1 << 20) as f64;
pub const FILE_BYTES_MAX: u64 = 4 << 20;

pub fn read_at_most(path: &Path, bytes_max: u64) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    take_at_most(&file, file.metadata()?.len(), bytes_max)
}

/// A stated size refuses it at once. A pipe has none and a zip's may be false, so the read is limited too.
pub fn take_at_most(from: impl Read, stated_bytes: u64, bytes_max: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let fits = stated_bytes <= bytes_max && from.take(bytes_max + 1).read_to_end(&mut bytes)? as u64 <= bytes_max;
    ensure!(fits, "it is larger than the limit of {} MiB", bytes_max >> 20);
    Ok(bytes)
}

/// Reads a `kind` of file, such as a route, and makes something of it with `build`. Errors name the file.
pub fn load<T>(kind: &str, path: &Path, build: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let built = read_at_most(path, FILE_BYTES_MAX).and_then(|bytes| build(as_text(&bytes)?));
    built.with_context(|| format!("cannot use the {kind} {}", path.display()))
}

pub fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8 text; save it as UTF-8"))
}

/// Parses JSON that this program wrote, once it is known to be of a format that it reads.
pub fn parse_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    let value: serde_json::Value =
        serde_json::from_str(json.trim_start_matches('\u{feff}')).context("it is damaged")?;
    check_format(value["format"].as_i64(), 1)?;
    serde_json::from_value(value).context("it is damaged")
}

/// Parses TOML, with an error of one line that says where.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let plain =
            [("f64", "a number"), ("f32", "a number"), ("i64", "a whole number"), ("u32", "a whole number from 0")];
        let message = plain.iter().fold(error.message().to_owned(), |message, (name, words)| {
            message.replace(&format!("expected {name}"), &format!("expected {words}"))
        });
        let Some(line) = error.span().map(|span| line_of(text, span.start)) else { return anyhow!("{message}") };
        // Quoted with escapes, so that a character that cannot be seen shows.
        let quoted: String = text.lines().nth(line - 1).unwrap_or_default().trim().chars().take(60).collect();
        anyhow!("line {line}: {message}, in {quoted:?}")
    })
}

/// The line, from 1, that the byte at `offset` is on.
pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A file's format, unless that is newer than this program knows. A file that names none is of format 1.
pub fn check_format(format: Option<i64>, newest: i64) -> Result<i64> {
    let format = format.unwrap_or(1);
    let known = if newest == 1 { "1, the only one".into() } else { format!("from 1 to {newest}, the only ones") };
    ensure!((1..=newest).contains(&format), "its format is not {known} that this Keyhole reads");
    Ok(format)
}

pub fn within(name: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    ensure!(range.contains(&value), "{name} must be from {} to {}, not {value:?}", range.start(), range.end());
    Ok(value)
}

/// The one of `choices` that is called `name`, in any letter case.
pub fn choose<T, N: AsRef<str>>(kind: &str, name: &str, choices: impl IntoIterator<Item = (N, T)>) -> Result<T> {
    let mut names = Vec::new();
    for (known, choice) in choices {
        if known.as_ref().eq_ignore_ascii_case(name) {
            return Ok(choice);
        }
        names.push(known.as_ref().to_owned());
    }
    let likeness = |known: &String| strsim::jaro(known, &name.to_lowercase());
    let advice = match names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if names.len() > 16 && likeness(nearest) > 0.8 => format!("did you mean {nearest}?"),
        _ => format!("choose from {}", names.join(", ")),
    };
    Err(anyhow!("there is no {kind} called {name:?}; {advice}"))
}

pub fn mib(bytes: u64) -> f64 {
    bytes as f64 / MIB
}
