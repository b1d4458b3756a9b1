//! Reading a trace folder back, whether it was finished or cut short.

use super::rows::{FrameRow, RequestRow};
use super::summary::Totals;
use super::{Run, Summary, folder};
use crate::text;
use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use std::path::Path;

/// More than twelve hours of frames.
const TABLE_BYTES_MAX: u64 = 1 << 30;
const MAP_BYTES_MAX: u64 = 16 << 20;

pub struct Trace {
    pub(super) frames: Vec<FrameRow>,
    pub(super) requests: Vec<RequestRow>,
    pub summary: Summary,
    /// Whether the recording never ended, so that the requests that were open at the time are missing.
    pub(super) cut_short: bool,
    /// JPEG files.
    pub(super) map: Option<Vec<u8>>,
    pub(super) worst: Option<Vec<u8>>,
}

fn table<R: DeserializeOwned>(folder: &Path, name: &str) -> Result<Vec<R>> {
    let path = folder.join(name);
    ensure!(folder.is_dir(), "there is no such folder");
    ensure!(path.is_file(), "it has no {name}; record a trace with `keyhole run`, or with T in the window");
    ensure!(path.metadata()?.len() <= TABLE_BYTES_MAX, "{name} is larger than the limit of 1 GiB");
    let mut table = csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_path(path)?;
    let columns = table.headers().with_context(|| format!("{name} is not UTF-8 text; save it as UTF-8"))?.clone();
    ensure!(columns.len() > 1, "the first line of {name} must name its columns, with commas between them");
    let explain = |error: csv::Error| match error.kind() {
        csv::ErrorKind::Deserialize { pos: Some(place), err } => {
            let column = err.field().and_then(|field| columns.get(field as usize));
            let column = column.map(|column| format!(", {column}")).unwrap_or_default();
            anyhow!("{name}, line {}{column}: {}", place.line(), err.kind())
        }
        _ => anyhow!("{name}: {error}"),
    };
    let filled = |record: &csv::Result<csv::StringRecord>| !record.as_ref().is_ok_and(|row| row.as_slice().is_empty());
    table
        .records()
        .filter(filled)
        .map(|record| record.and_then(|row| row.deserialize(Some(&columns))).map_err(explain))
        .collect()
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    text::load("file", path, text::parse_json)
}

/// The frames of a trace: at least one, in the order of time.
pub fn read_frames(folder: &Path) -> Result<Vec<FrameRow>> {
    // The format comes first, since a newer one may have other columns.
    if folder.join(folder::SUMMARY).exists() {
        json::<serde_json::Value>(&folder.join(folder::SUMMARY))?;
    }
    let frames: Vec<FrameRow> = table(folder, folder::FRAMES)?;
    ensure!(!frames.is_empty(), "it has no frames");
    let mut before_s = 0.0;
    for row in &frames {
        let mut check = || -> Result<()> {
            before_s = text::within("time_s", row.time_s, before_s..=1e7)?;
            for (name, ms) in row.phases().into_iter().chain([("frame_ms", row.frame_ms), ("stream_ms", row.stream_ms)])
            {
                text::within(name, ms, 0.0..=1e10)?;
            }
            for number in [row.position(), row.velocity(), row.viewpoint().offset].iter().flat_map(|v| v.to_array()) {
                text::within("a position or a velocity", number, -1e6..=1e6)?;
            }
            ensure!(row.viewpoint().rotation.is_finite() && row.heading_deg.is_finite(), "an angle is not a number");
            text::within("fov_deg", row.fov_deg, 0.0001..=179.0).map(drop)
        };
        check().with_context(|| format!("{}, frame {}", folder::FRAMES, row.frame))?;
    }
    Ok(frames)
}

/// Refuses a summary that is not that of the tables beside it.
fn check_same_run(summary: &Summary, of_tables: &Summary) -> Result<()> {
    let facts = |summary: &Summary| {
        let loads = summary.streamed(|layer| layer.loads as f64) as u64;
        [("frames", summary.frames as u64), ("bytes at the peak", summary.resident_bytes_max), ("loads", loads)]
    };
    for ((name, stated), (_, counted)) in facts(summary).into_iter().zip(facts(of_tables)) {
        ensure!(
            stated == counted,
            "its files are not of one run: {} has {stated} {name}, and the tables have {counted}",
            folder::SUMMARY
        );
    }
    Ok(())
}

impl Trace {
    pub fn read(folder: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let (frames, requests) = (read_frames(folder)?, table(folder, folder::REQUESTS)?);
            let cut_short = !folder.join(folder::SUMMARY).exists();
            let mut totals = Totals::default();
            frames.iter().for_each(|row| totals.add_frame(row, &[]));
            requests.iter().for_each(|row| totals.add_request(row));
            let summary = if cut_short {
                ensure!(folder.join(folder::RUN).exists(), "it has no {}", folder::SUMMARY);
                totals.finish(json::<Run>(&folder.join(folder::RUN))?)
            } else {
                let summary = json(&folder.join(folder::SUMMARY))?;
                check_same_run(&summary, &totals.finish(Run::default())).map(|()| summary)?
            };
            let [map, worst] =
                [folder::MAP, folder::WORST].map(|name| text::read_at_most(&folder.join(name), MAP_BYTES_MAX).ok());
            Ok(Self { frames, requests, summary, cut_short, map, worst })
        };
        read().with_context(|| format!("cannot use the trace {}", folder.display()))
    }
}
