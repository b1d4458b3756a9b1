//! The two CSV files. Times in them count from the first frame, and anything earlier is at 0.

use super::Frame;
use crate::space::Layer;
use crate::stream::{Asker, Request};

pub const FRAME_COLUMNS: [&str; 26] = [
    "frame",
    "time_s",
    "frame_ms",
    "stream_ms",
    "sim_ms",
    "render_ms",
    "gpu_ms",
    "x",
    "y",
    "z",
    "speed_m_s",
    "heading_deg",
    "focus_x",
    "focus_z",
    "shape",
    "upload_bytes",
    "read_bytes",
    "resident_bytes",
    "queued",
    "draw_calls",
    "draws",
    "triangles",
    "fading",
    "held",
    "cars",
    "people",
];

pub const REQUEST_COLUMNS: [&str; 15] = [
    "layer",
    "x",
    "z",
    "source",
    "packed_bytes",
    "bytes",
    "score",
    "requested_s",
    "deadline_s",
    "read_s",
    "decoded_s",
    "ready_s",
    "evicted_s",
    "outcome",
    "late_cause",
];

/// To the four decimals that are written, so that the summary can be worked out again from the files.
pub fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

fn number(value: f64) -> String {
    rounded(value).to_string()
}

fn measured(value: Option<f64>) -> String {
    value.map(number).unwrap_or_default()
}

pub fn frame(index: usize, frame: &Frame, start_s: f64) -> [String; FRAME_COLUMNS.len()] {
    [
        index.to_string(),
        number(frame.time_s - start_s),
        number(frame.frame_ms),
        number(frame.stream_ms),
        number(frame.sim_ms),
        measured(frame.render_ms),
        measured(frame.gpu_ms),
        number(frame.position.x),
        number(frame.position.y),
        number(frame.position.z),
        number(frame.speed_m_s),
        number(rounded(frame.heading_deg).rem_euclid(360.0)),
        number(frame.focus.x),
        number(frame.focus.y),
        frame.shape.name().into(),
        frame.upload_bytes.to_string(),
        frame.read_bytes.to_string(),
        frame.resident_bytes.to_string(),
        frame.queued().to_string(),
        frame.draw_calls.to_string(),
        frame.draws.to_string(),
        frame.triangles.to_string(),
        frame.fading.to_string(),
        u8::from(frame.held).to_string(),
        frame.cars.to_string(),
        frame.people.to_string(),
    ]
}

pub fn request(request: &Request, start_s: f64) -> [String; REQUEST_COLUMNS.len()] {
    let time = |time_s: Option<f64>| measured(time_s.map(|time_s| (time_s - start_s).max(0.0)));
    [
        Layer::of(request.key).name().into(),
        request.key.tile.x.to_string(),
        request.key.tile.z.to_string(),
        match request.asker {
            Asker::Source(number) => number.to_string(),
            Asker::Pin => "pin".into(),
        },
        request.packed_bytes.to_string(),
        request.bytes.to_string(),
        format!("{:.6}", request.score),
        time(Some(request.requested_s)),
        time(Some(request.deadline_s)),
        time(request.read_s),
        time(request.decoded_s),
        time(request.ready_s),
        time(request.evicted_s),
        request.outcome.name().into(),
        request.late_cause.map_or("", |cause| cause.name()).into(),
    ]
}

/// What ended before the first frame kept nobody waiting, so it is not late.
pub fn as_seen_from(start_s: f64, mut request: Request) -> Request {
    request.late_cause = request.late_cause.filter(|_| request.ready_s.is_none_or(|ready_s| ready_s > start_s));
    request
}
