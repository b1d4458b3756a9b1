//! What every report's page shares. `maud` escapes all that it is given, so names from users stay text.

use crate::trace::Run;
use anyhow::{Context, Result, ensure};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

/// How a report begins, and so how one is known to be safe to replace.
const BEGINNING: &str = r#"<!DOCTYPE html><html lang="en" data-generator="Keyhole">"#;

/// Okabe and Ito's, which stay apart with any colour vision.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442", "#555555"];

/// Past the first eight, each hue is a golden angle on from the last.
pub fn colour(number: usize) -> &'static str {
    static MORE: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..144).map(|n| format!("hsl({} 60% {}%)", n * 275 / 2 % 360, 32 + n % 3 * 14)).collect());
    COLOURS.get(number).copied().unwrap_or_else(|| &MORE[number % MORE.len()])
}

/// A name after a square of its colour.
pub fn key(colour: &str, name: &str) -> Markup {
    html! { span.key style={ "background:" (colour) } {} (name) }
}

pub fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" data-generator="Keyhole" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                title { (title) }
                style { (PreEscaped(include_str!("../../../assets/report.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}

pub fn terms() -> Markup {
    html! { dl.note { @for (term, meaning) in crate::lab::figures::TERMS { dt { (term) } dd { (meaning) } } } }
}

/// Refuses a path where something other than an earlier report is.
pub fn check_place(path: &Path) -> Result<()> {
    let free =
        !path.exists() || (path.is_file() && path.metadata()?.len() == 0) || crate::text::begins_with(path, BEGINNING);
    ensure!(free, "cannot write {}: something that is not a report is in the way; choose another name", path.display());
    Ok(())
}

/// Refuses a folder that cannot take a `report.html`.
pub fn check_folder(folder: &Path) -> Result<()> {
    ensure!(!folder.is_file(), "cannot write to {}: it is a file; give the name of a folder", folder.display());
    check_place(&folder.join("report.html"))
}

pub fn save(path: &Path, page: &str) -> Result<()> {
    check_place(path)?;
    crate::text::replace_file(path, page.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// A setting of a run, or its city's `cell_m`, as text.
fn value(run: &Run, key: &str) -> String {
    match run.settings.get(key) {
        _ if key == "cell_m" => super::chart::short(run.map.cell_m),
        Some(serde_json::Value::String(name)) => name.clone(),
        value => (value.and_then(|value| value.as_f64()))
            .map_or_else(|| value.map(ToString::to_string).unwrap_or_default(), super::chart::short),
    }
}

/// The keys that are the same in every run that has them, and those that differ.
fn sort_keys<'a>(runs: &[&'a Run]) -> (Vec<&'a str>, Vec<&'a str>) {
    let newest = runs.iter().max_by_key(|run| run.settings.len());
    let keys = ["cell_m"].into_iter().chain(newest.into_iter().flat_map(|run| run.settings.keys().map(String::as_str)));
    keys.partition(|key| {
        BTreeSet::from_iter(runs.iter().map(|run| value(run, key)).filter(|value| !value.is_empty())).len() < 2
    })
}

/// For each run, what sets it apart from the others, such as "cell_m=32, stream.shape=sphere".
pub fn differences(runs: &[&Run]) -> Vec<String> {
    const NAMED: usize = 4;
    let mut keys = sort_keys(runs).1;
    // A preset's name says its figures, unless two runs have one preset and different figures.
    let says_all = |key: &str| {
        runs.iter().all(|a| {
            runs.iter().all(|b| value(a, "disk.preset") != value(b, "disk.preset") || value(a, key) == value(b, key))
        })
    };
    keys.retain(|key| !key.starts_with("disk.") || *key == "disk.preset" || !says_all(key));
    let more = (keys.len() > NAMED).then(|| format!("and {} more", keys.len() - NAMED));
    let label = |run: &&Run| {
        Vec::from_iter(keys.iter().take(NAMED).map(|key| format!("{key}={}", value(run, key))).chain(more.clone()))
            .join(", ")
    };
    runs.iter().map(label).collect()
}

/// Every setting, with a column for each run. Those that differ between the runs come first, and are open.
pub fn settings(runs: &[(&str, &Run)]) -> Markup {
    let (same, differing) = sort_keys(&Vec::from_iter(runs.iter().map(|run| run.1)));
    html! {
        @if let Some(credit) = runs.iter().find_map(|run| run.1.credit.as_ref()) { p.note { "Map data " (credit) "." } }
        h2 { "Settings" }
        p.note { "As they were at the first frame." }
        @if !differing.is_empty() {
            div.wide { table {
                thead { tr { th { "Those that differ" } @for (name, _) in runs { th { (name) } } } }
                tbody { @for key in &differing { tr { th { (key) } @for (_, run) in runs { td { (value(run, key)) } } } } }
            } }
        }
        details {
            summary { @if differing.is_empty() { "All settings" } @else { "Those that are the same" } }
            table { tbody { @for key in same { tr { th { (key) } td { (value(runs[0].1, key)) } } } } }
        }
    }
}
