//! What every report's page shares. `maud` escapes all that it is given, so names from users stay text.

use crate::trace::Run;
use anyhow::{Context, Result, ensure};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::path::Path;

/// How a report begins, and so how one is known to be safe to replace.
const BEGINNING: &str = r#"<!DOCTYPE html><html lang="en" data-generator="Keyhole">"#;

/// Okabe and Ito's, which stay apart with any colour vision.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442", "#555555"];

pub fn colour(number: usize) -> &'static str {
    COLOURS[number % COLOURS.len()]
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

/// Refuses a path where something other than an earlier report is.
pub fn check_place(path: &Path) -> Result<()> {
    let free =
        !path.exists() || (path.is_file() && path.metadata()?.len() == 0) || crate::text::begins_with(path, BEGINNING);
    ensure!(free, "cannot write {}: something that is not a report is in the way; choose another name", path.display());
    Ok(())
}

pub fn save(path: &Path, page: &str) -> Result<()> {
    check_place(path)?;
    crate::text::replace_file(path, page.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// Every setting, with a column for each run. Those that differ between the runs come first, and are open.
pub fn settings(runs: &[(&str, &Run)]) -> Markup {
    let value = |run: &Run, key: &str| match run.settings.get(key) {
        Some(serde_json::Value::String(name)) => name.clone(),
        value => value
            .and_then(|value| value.as_f64())
            .map_or_else(|| value.map(ToString::to_string).unwrap_or_default(), super::chart::short),
    };
    let keys = runs.iter().take(1).flat_map(|(_, run)| run.settings.keys());
    let (same, differing): (Vec<_>, Vec<_>) =
        keys.partition(|key| runs.iter().all(|(_, run)| value(run, key) == value(runs[0].1, key)));
    html! {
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
