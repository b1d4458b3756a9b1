//! Reading a trace back, whether it was finished or cut short.

use super::rows::{FrameRow, RequestRow};
use super::summary::Totals;
use super::{Run, Store, Summary, folder};
use crate::text;
use crate::world::Names;
use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use std::path::Path;

pub struct Trace {
    pub(crate) frames: Vec<FrameRow>,
    pub(crate) requests: Vec<RequestRow>,
    pub summary: Summary,
    /// Whether the recording never ended, so that the requests that were open at the time are missing.
    pub(crate) cut_short: bool,
    /// JPEG files.
    pub(crate) map: Option<Vec<u8>>,
    pub(crate) worst: Option<Vec<u8>>,
}

fn table<R: DeserializeOwned>(store: &Store, name: &str) -> Result<Vec<R>> {
    ensure!(store.has(name), "it has no {name}; record a trace with `keyhole run`, or with T in the window");
    let mut table = csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(store.reader(name)?);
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

fn json<T: DeserializeOwned>(store: &Store, name: &str) -> Result<T> {
    let parsed = store.read(name).and_then(|bytes| text::parse_json(text::as_text(&bytes)?));
    parsed.with_context(|| format!("cannot use the file {}", store.path.join(name).display()))
}

/// The frames of a trace: at least one, in the order of time.
pub fn read_frames(path: &Path) -> Result<Vec<FrameRow>> {
    frames_of(&Store::open(path)?)
}

fn frames_of(store: &Store) -> Result<Vec<FrameRow>> {
    // The format comes first, since a newer one may have other columns.
    if store.has(folder::SUMMARY) {
        json::<serde_json::Value>(store, folder::SUMMARY)?;
    }
    let frames: Vec<FrameRow> = table(store, folder::FRAMES)?;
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
    /// From its folder, or a zip of that.
    pub fn read(path: &Path) -> Result<Self> {
        Store::open(path)
            .and_then(|store| Self::of(&store))
            .with_context(|| format!("cannot use the trace {}", path.display()))
    }

    pub fn of(store: &Store) -> Result<Self> {
        let (frames, requests) = (frames_of(store)?, table(store, folder::REQUESTS)?);
        let mut totals = Totals::default();
        frames.iter().for_each(|row| totals.add_frame(row, &[]));
        requests.iter().for_each(|row| totals.add_request(row));
        let mut summary = if store.has(folder::SUMMARY) {
            let stated: Summary = json(store, folder::SUMMARY)?;
            let counted = totals.finish(stated.run.clone(), &Names::default());
            check_same_run(&stated, &counted)?;
            Summary { worst_frame: counted.worst_frame, ..stated }
        } else {
            ensure!(store.has(folder::RUN), "it has no {}", folder::SUMMARY);
            totals.finish(json::<Run>(store, folder::RUN)?, &Names::default())
        };
        let cut_short = !store.has(folder::SUMMARY) && !summary.run.is_finished;
        // An older trace has its route's whole path, which must not reach a report.
        summary.run.route = summary.run.route.as_deref().map(text::shared_name);
        let [map, worst] = [folder::MAP, folder::WORST].map(|name| store.read(name).ok());
        Ok(Self { frames, requests, summary, cut_short, map, worst })
    }
}
