//! `check` on a 3D Tiles set.

use crate::text::mib;
use crate::tiles::{Advice, Source, Survey, read_with};
use anyhow::{Context, Result};
use std::fmt::Write;

/// Of the files that are missing or damaged. `--json` has them all.
const FAULTS_LISTED: usize = 20;

fn tiles(count: usize) -> String {
    format!("{count} tile{}", if count == 1 { "" } else { "s" })
}

fn describe(survey: &Survey) -> String {
    let Survey { tiles_with_content, triangles, points, depth, missing, damaged, .. } = survey;
    let mut text = format!(
        "A 3D Tiles set\n  tiles         {}\n  with content  {tiles_with_content}\n  levels        {depth}\n  \
         triangles     {triangles}\n  points        {points}\n  content       {:.1} MiB\n\n",
        survey.tiles,
        mib(survey.content_bytes)
    );
    let missing = missing.iter().map(|file| format!("  {file} is missing\n"));
    let faults = Vec::from_iter(missing.chain(damaged.iter().map(|own| format!("  {}: {}\n", own.file, own.reason))));
    text += &match faults.len() {
        0 => "Every file can be read.\n".into(),
        1..=FAULTS_LISTED => format!("These files cannot be read:\n{}", faults.concat()),
        count => format!("{count} files cannot be read; --json lists them all:\n{}", faults[..FAULTS_LISTED].concat()),
    };
    for Advice { message, tiles: count, unit, worst, .. } in &survey.advice {
        _ = writeln!(text, "\n{message} {}:", tiles(*count));
        worst.iter().for_each(|own| _ = writeln!(text, "  {:>8.2} {unit}  {}", own.figure, own.tile));
    }
    text.trim_end().into()
}

/// What there is to say, and whether every file can be read.
pub fn check(source: &dyn Source, name: &str, as_json: bool) -> Result<(String, bool)> {
    let survey = pollster::block_on(read_with(source, &|_| (), Survey::of));
    let survey = survey.with_context(|| format!("cannot use the tileset {name}"))?;
    let text = if as_json { serde_json::to_string_pretty(&survey)? } else { describe(&survey) };
    Ok((text, survey.missing.is_empty() && survey.damaged.is_empty()))
}
