//! `trace.json`: Chrome's trace events, for Perfetto.
//!
//! Perfetto silently drops a span that half overlaps another on its track. So times are whole microseconds, and no
//! span starts before the last one on its track has ended.

use super::rows::{FrameRow, RequestRow};
use super::store::Lines;
use super::{Frame, Run, Store, folder};
use crate::platform::Span;
use crate::space::Tile;
use crate::text::mib;
use crate::world::Names;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ops::Range;

const MAIN: &str = "main thread";
/// Perfetto reads a list of events that never ends, but not an object. So until the file is finished this is blank,
/// and one that is cut short opens too.
const WRAPPER: &str = r#"{"displayTimeUnit":"ms","traceEvents":"#;

pub(super) struct Timeline {
    pub file: Lines,
    is_virtual: bool,
    /// By name: each one's thread number, and when its last span ended.
    tracks: BTreeMap<String, (usize, u64)>,
    /// As they were last written, since most frames change none.
    counters: [f64; 4],
    requests: u64,
}

/// Anything before the first frame is at 0.
fn micros(time_s: f64) -> u64 {
    (time_s * 1e6).round() as u64
}

/// What ties a request to its read. A payload has one request at a time, so its next can use the same.
fn flow_id(label: &str) -> Value {
    format!("{:#x}", xxhash_rust::xxh3::xxh3_64(label.as_bytes())).into()
}

impl Timeline {
    pub fn create(store: &Store, run: &Run) -> std::io::Result<Self> {
        let name = format!("Keyhole: {} ({})", run.route.as_deref().unwrap_or("free play"), run.conditions());
        let process = json!({ "ph": "M", "pid": 1, "name": "process_name", "args": { "name": name } });
        Ok(Self {
            file: store.lines(folder::TIMELINE, &format!("{}[\n{process}", " ".repeat(WRAPPER.len())))?,
            is_virtual: run.clock == "virtual",
            tracks: BTreeMap::new(),
            counters: [f64::NAN; 4],
            requests: 0,
        })
    }

    fn event(&mut self, mut event: Value) {
        event["pid"] = 1.into();
        self.file.pending.extend(format!(",\n{event}").bytes());
    }

    /// Takes the part of `wish` that is free on a track, and returns the track's thread number and that part.
    fn reserve(&mut self, track: &str, wish: Range<u64>) -> (usize, Range<u64>) {
        let number = self.tracks.len() + 1;
        if !self.tracks.contains_key(track) {
            self.event(json!({ "ph": "M", "tid": number, "name": "thread_name", "args": { "name": track } }));
        }
        let (number, free_from) = self.tracks.entry(track.into()).or_insert((number, 0));
        let start = wish.start.max(*free_from);
        *free_from = wish.end.max(start);
        (*number, start..*free_from)
    }

    /// One that rounds to no time at all is kept, so that spans can be counted.
    fn span(&mut self, thread: usize, name: &str, time: Range<u64>, args: Value) {
        let dur = time.end.saturating_sub(time.start);
        self.event(json!({ "ph": "X", "tid": thread, "name": name, "ts": time.start, "dur": dur, "args": args }));
    }

    fn wait(&mut self, thread: usize, time: Range<u64>) {
        if !time.is_empty() {
            self.span(thread, "wait", time, json!({}));
        }
    }

    pub fn frame(&mut self, frame: &Frame, row: &FrameRow, gpu_passes_ms: &[(String, f64)], start_s: f64) {
        let (began_s, ended_s) = (frame.time_s - start_s, frame.ended_s - start_s);
        // A real frame begins where the last one ended. A virtual one has only its share of the clock to fit in.
        let (wish_s, scale) = match frame.frame_ms / 1e3 {
            frame_s if self.is_virtual => (began_s..ended_s.min(began_s + frame_s), (ended_s - began_s) / frame_s),
            frame_s => ((ended_s - frame_s).min(began_s)..ended_s, 1.0),
        };
        let (thread, whole) = self.reserve(MAIN, micros(wish_s.start)..micros(wish_s.end));
        let args = json!({ "frame": row.frame, "frame_ms": row.frame_ms, "shape": row.shape, "held": row.held, "groundless": row.groundless, "cpu_ms": row.cpu_ms, "off_cpu_ms": row.off_cpu_ms(), });
        self.span(thread, if scale < 1.0 { "frame, squeezed to fit" } else { "frame" }, whole.clone(), args);
        let at = |ms: f64| micros(began_s + ms * scale.min(1.0) / 1e3).clamp(whole.start, whole.end);
        let (phases, mut done_ms) = (row.phases(), 0.0);
        let ends_ms = phases.map(|(_, ms)| {
            done_ms += ms;
            done_ms
        });
        self.wait(thread, whole.start..at(0.0));
        for (number, (name, ms)) in phases.into_iter().enumerate() {
            let from = at(number.checked_sub(1).map_or(0.0, |before| ends_ms[before]));
            if name == "select" {
                self.span(
                    thread,
                    "stream",
                    from..at(ends_ms[5]),
                    json!({ "upload_bytes": row.upload_bytes, "plan_ms": row.plan_ms }),
                );
            }
            if ms > 0.0 {
                self.span(thread, name, from..at(ends_ms[number]), json!({}));
            }
            let parts = match name {
                "simulate" => &row.sim_parts()[..],
                "draw list" => &[("cull", frame.cull_ms)],
                _ => &[],
            };
            let mut part_from_ms = ends_ms[number] - ms;
            for (part, part_ms) in parts.iter().filter(|part| part.1 > 0.0 && ms > 0.0) {
                let part_to_ms = (part_from_ms + part_ms).min(ends_ms[number]);
                self.span(thread, part, at(part_from_ms).max(from)..at(part_to_ms), json!({}));
                part_from_ms = part_to_ms;
            }
        }
        self.wait(thread, at(done_ms)..whole.end);

        // The GPU's clock is not the CPU's, so its passes are laid end to end from when they were submitted.
        let mut from = at(ends_ms[7]);
        for (name, ms) in gpu_passes_ms {
            from = self.reserve("GPU", from..from).1.start;
            let (thread, time) = self.reserve("GPU", from..from + micros(ms * scale.min(1.0) / 1e3));
            self.span(thread, name, time, json!({ "frame": row.frame, "ms": ms }));
        }
        let values = [mib(row.resident_bytes), mib(row.upload_bytes), mib(row.read_bytes), row.queued as f64];
        let names = [("memory", "MiB"), ("upload", "MiB"), ("read", "MiB"), ("queue", "requests")];
        let before = std::mem::replace(&mut self.counters, values);
        for (number, (name, unit)) in names.into_iter().enumerate().filter(|&(n, _)| values[n] != before[n]) {
            self.event(json!({ "ph": "C", "name": name, "ts": micros(began_s), "args": { unit: values[number] } }));
        }
    }

    pub fn work(&mut self, Span { worker, step, key, time_s }: &Span, names: &Names, start_s: f64) {
        let wish = micros(time_s.start - start_s)..micros(time_s.end - start_s);
        let (thread, time) = self.reserve(&worker.to_string(), wish);
        let args = match names.cell(*key) {
            Some(Tile { x, z }) => json!({ "layer": names.layer_of(*key), "x": x, "z": z }),
            None => json!({ "layer": names.layer_of(*key), "node": names.node(*key) }),
        };
        let mut span = json!({
            "ph": "X", "tid": thread, "name": step, "ts": time.start, "dur": time.end - time.start,
            "args": args,
        });
        // Under a simulated disk a payload is read twice over, and the arrow goes on from the one read to the other.
        if *step == "read" && time_s.start > start_s {
            (span["bind_id"], span["flow_in"], span["flow_out"]) =
                (flow_id(&names.label(*key)), true.into(), true.into());
        }
        self.event(span);
    }

    /// From when it was asked for until it was ready, or else until `closed_s`.
    pub fn request(&mut self, row: &RequestRow, closed_s: f64) {
        let time = micros(row.requested_s)..micros(row.ready_s.unwrap_or(closed_s));
        if !time.is_empty() {
            self.requests += 1;
            let (id, name) = (self.requests, &row.layer);
            let mut begin =
                json!({ "ph": "b", "cat": "request", "id": id, "name": name, "ts": time.start, "args": row });
            if row.read_s.is_some() {
                (begin["bind_id"], begin["flow_out"]) = (flow_id(&row.label()), true.into());
            }
            self.event(begin);
            self.event(json!({ "ph": "e", "cat": "request", "id": id, "name": name, "ts": time.end }));
        }
    }

    pub fn end(mut self) -> std::io::Result<()> {
        self.file.pending.extend(b"\n]}\n");
        self.file.finish_with_beginning(WRAPPER)
    }
}
