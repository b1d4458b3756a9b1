//! The rows of the two CSV files, whose columns are these fields. Times in them count from the first frame, and
//! anything earlier is at 0. See docs/traces.md.

use super::{Frame, Viewpoint};
use crate::pack::Layer;
use crate::stream::{Asker, Request};
use glam::{DQuat, DVec3, EulerRot};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrameRow {
    pub frame: usize,
    pub time_s: f64,
    pub frame_ms: f64,
    pub stream_ms: f64,
    pub sim_ms: f64,
    pub render_ms: Option<f64>,
    pub gpu_ms: Option<f64>,
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub speed_m_s: f64,
    pub heading_deg: f64,
    pub focus_x: f64,
    pub focus_z: f64,
    pub shape: String,
    pub upload_bytes: u64,
    pub read_bytes: u64,
    pub resident_bytes: u64,
    pub queued: usize,
    pub draw_calls: usize,
    pub draws: usize,
    pub triangles: u64,
    pub fading: usize,
    pub held: u8,
    pub cars: usize,
    pub people: usize,
    pub select_ms: f64,
    pub load_ms: f64,
    pub upload_ms: f64,
    pub register_ms: f64,
    pub teardown_ms: f64,
    pub list_ms: f64,
    pub view_ready: Option<f64>,
    pub ahead_ready: Option<f64>,
    pub hole: u8,
    pub on_screen_drops: u64,
    pub crashes: u32,
    pub deltas: usize,
    pub vehicle: String,
    pub velocity_x: f64,
    pub velocity_y: f64,
    pub velocity_z: f64,
    pub eye_x: f64,
    pub eye_y: f64,
    pub eye_z: f64,
    pub eye_heading_deg: f64,
    pub eye_pitch_deg: f64,
    pub eye_roll_deg: f64,
    pub fov_deg: f64,
    pub scope: u8,
    pub free_camera: u8,
    // The first release's columns end here. Later ones must have a default, so that its traces open.
    #[serde(default)]
    pub coarse_share: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RequestRow {
    pub layer: String,
    pub x: i32,
    pub z: i32,
    pub source: String,
    pub packed_bytes: u64,
    pub bytes: u64,
    pub score: f64,
    pub requested_s: f64,
    pub deadline_s: f64,
    pub read_s: Option<f64>,
    pub decoded_s: Option<f64>,
    pub ready_s: Option<f64>,
    pub evicted_s: Option<f64>,
    pub outcome: String,
    pub late_cause: Option<String>,
}

/// Values are rounded before they are counted, so that the summary can be worked out again from the files.
fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

/// To the microsecond.
fn ms(value: f64) -> f64 {
    (value.max(0.0) * 1e3).round() / 1e3
}

fn heading(degrees: f64) -> f64 {
    rounded(rounded(degrees).rem_euclid(360.0))
}

impl FrameRow {
    pub(super) fn of(number: usize, frame: &Frame, gpu_ms: Option<f64>, start_s: f64) -> Self {
        let (position, velocity, eye) =
            (frame.position.map(rounded), frame.velocity.map(rounded), frame.viewpoint.offset.map(rounded));
        let (yaw, pitch, roll) = frame.viewpoint.rotation.normalize().to_euler(EulerRot::YXZ);
        Self {
            frame: number,
            time_s: rounded(frame.time_s - start_s),
            frame_ms: ms(frame.frame_ms),
            stream_ms: ms(frame.stream_ms()),
            sim_ms: ms(frame.sim_ms),
            render_ms: frame.submit_ms.map(|submit_ms| ms(frame.list_ms + submit_ms)),
            gpu_ms: gpu_ms.map(ms),
            x: position.x,
            y: position.y,
            z: position.z,
            speed_m_s: rounded(frame.speed_m_s),
            heading_deg: heading(frame.heading_deg),
            focus_x: rounded(frame.focus.x),
            focus_z: rounded(frame.focus.y),
            shape: frame.shape.name().into(),
            upload_bytes: frame.upload_bytes,
            read_bytes: frame.read_bytes,
            resident_bytes: frame.resident_bytes,
            queued: frame.queued(),
            draw_calls: frame.draw_calls,
            draws: frame.draws,
            triangles: frame.triangles,
            fading: frame.fading,
            held: frame.held.into(),
            cars: frame.cars,
            people: frame.people,
            select_ms: ms(frame.stream.select_ms),
            load_ms: ms(frame.stream.load_ms),
            upload_ms: ms(frame.stream.upload_ms),
            register_ms: ms(frame.stream.register_ms),
            teardown_ms: ms(frame.stream.teardown_ms),
            list_ms: ms(frame.list_ms),
            view_ready: frame.view_ready.map(rounded),
            ahead_ready: frame.ahead_ready.map(rounded),
            hole: frame.hole.into(),
            on_screen_drops: frame.on_screen_drops,
            crashes: frame.wrecks,
            deltas: frame.deltas,
            vehicle: frame.vehicle.name().into(),
            velocity_x: velocity.x,
            velocity_y: velocity.y,
            velocity_z: velocity.z,
            eye_x: eye.x,
            eye_y: eye.y,
            eye_z: eye.z,
            eye_heading_deg: heading(-yaw.to_degrees()),
            eye_pitch_deg: rounded(pitch.to_degrees()),
            eye_roll_deg: rounded(-roll.to_degrees()),
            fov_deg: rounded(frame.viewpoint.fov_y.to_degrees()),
            scope: frame.viewpoint.scope.into(),
            free_camera: frame.free_camera.into(),
            coarse_share: frame.coarse_share.map(rounded),
        }
    }

    pub fn position(&self) -> DVec3 {
        DVec3::new(self.x, self.y, self.z)
    }

    pub fn velocity(&self) -> DVec3 {
        DVec3::new(self.velocity_x, self.velocity_y, self.velocity_z)
    }

    pub fn viewpoint(&self) -> Viewpoint {
        let [yaw, pitch, roll] = [-self.eye_heading_deg, self.eye_pitch_deg, -self.eye_roll_deg].map(f64::to_radians);
        Viewpoint {
            offset: DVec3::new(self.eye_x, self.eye_y, self.eye_z),
            rotation: DQuat::from_euler(EulerRot::YXZ, yaw, pitch, roll),
            fov_y: self.fov_deg.to_radians(),
            scope: self.scope == 1,
        }
    }

    /// The main thread's measured work, in the order that it begins, with how long each part took.
    pub(super) fn phases(&self) -> [(&'static str, f64); 8] {
        [
            ("simulate", self.sim_ms),
            ("select", self.select_ms),
            ("load", self.load_ms),
            ("upload", self.upload_ms),
            ("register", self.register_ms),
            ("tear down", self.teardown_ms),
            ("draw list", self.list_ms),
            ("submit", self.render_ms.map_or(0.0, |render_ms| (render_ms - self.list_ms).max(0.0))),
        ]
    }
}

impl RequestRow {
    pub(super) fn of(request: &Request, start_s: f64) -> Self {
        let time = |time_s: f64| rounded((time_s - start_s).max(0.0));
        // What was ready before the first frame kept nobody waiting, so it is not late.
        let late_cause = request.late_cause.filter(|_| request.ready_s.is_none_or(|ready_s| ready_s > start_s));
        Self {
            layer: Layer::of(request.key).name().into(),
            x: request.key.tile.x,
            z: request.key.tile.z,
            source: match request.asker {
                Asker::Source(number) => number.to_string(),
                Asker::Pin => "pin".into(),
            },
            packed_bytes: request.packed_bytes,
            bytes: request.bytes,
            score: (request.score * 1e5).round() / 1e5,
            requested_s: time(request.requested_s),
            deadline_s: time(request.deadline_s),
            read_s: request.read_s.map(time),
            decoded_s: request.decoded_s.map(time),
            ready_s: request.ready_s.map(time),
            evicted_s: request.evicted_s.map(time),
            outcome: request.outcome.name().into(),
            late_cause: late_cause.map(|cause| cause.name().into()),
        }
    }
}

/// The first line of a table of `R`.
pub(super) fn header<R: Default + Serialize>() -> String {
    let row = serde_json::to_value(R::default()).unwrap_or_default();
    row.as_object().into_iter().flat_map(|row| row.keys().map(String::as_str)).collect::<Vec<_>>().join(",") + "\n"
}

/// Whether the file at `path` is a table of `R`, from this release or another. Columns are only ever added at the end,
/// so every release's table starts alike.
pub(super) fn is_table_of<R: Default + Serialize>(path: &std::path::Path) -> bool {
    let first_columns = Vec::from_iter(header::<R>().trim_end().split(',').take(8).map(String::from));
    crate::text::begins_with(path, &first_columns.join(","))
}

/// One line of a CSV file.
pub(super) fn write_line(out: &mut Vec<u8>, row: impl Serialize) -> csv::Result<()> {
    csv::WriterBuilder::new().has_headers(false).buffer_capacity(1024).from_writer(out).serialize(row)
}
