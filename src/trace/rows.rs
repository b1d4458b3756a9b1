//! The rows of the two CSV files, whose columns are these fields. Times in them count from the first frame, and
//! anything earlier is at 0. Columns are read by name, and one that an older trace lacks is an `Option`. See docs/traces.md.

use super::{Budgets, Frame, Viewpoint};
use crate::pack::Layer;
use crate::stream::{Asker, Cause, Outcome, Request};
use glam::{DQuat, DVec3, EulerRot};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Read;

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
    pub coarse_share: Option<f64>,
    pub groundless: Option<u8>,
    pub reads: Option<u64>,
    pub disk_bytes: Option<u64>,
    pub disk_busy_ms: Option<f64>,
    pub cpu_ms: Option<f64>,
    pub traffic_ms: Option<f64>,
    pub vehicles_ms: Option<f64>,
    pub physics_ms: Option<f64>,
    pub people_ms: Option<f64>,
    pub memory_budget_bytes: Option<u64>,
    pub upload_budget_bytes: Option<u64>,
    pub main_budget_ms: Option<f64>,
    pub requests_budget: Option<usize>,
    pub gpu_bytes: Option<u64>,
    pub backend_draws: Option<usize>,
    pub needed_ready: Option<f64>,
    pub by: Option<String>,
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
    pub wait_cooldown_s: Option<f64>,
    pub wait_memory_s: Option<f64>,
    pub wait_queue_s: Option<f64>,
    pub wait_disk_s: Option<f64>,
    pub wait_decode_s: Option<f64>,
    pub wait_upload_s: Option<f64>,
    pub wait_register_s: Option<f64>,
    pub evicted_by: Option<String>,
}

/// Values are rounded before they are counted, so that the summary can be worked out again from the files.
pub fn rounded(value: f64) -> f64 {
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
        let [traffic_ms, vehicles_ms, physics_ms, people_ms] = frame.sim_parts_ms.map(ms).map(Some);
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
            groundless: Some(frame.groundless.into()),
            reads: Some(frame.disk.reads),
            disk_bytes: Some(frame.disk.bytes),
            disk_busy_ms: frame.disk.busy_ms.map(ms),
            cpu_ms: frame.cpu_ms.map(ms),
            traffic_ms,
            vehicles_ms,
            physics_ms,
            people_ms,
            memory_budget_bytes: frame.budgets.map(|budgets| budgets.memory_bytes),
            upload_budget_bytes: frame.budgets.map(|budgets| budgets.upload_bytes),
            main_budget_ms: frame.budgets.map(|budgets| budgets.main_ms),
            requests_budget: frame.budgets.map(|budgets| budgets.requests),
            gpu_bytes: Some(frame.gpu_bytes),
            backend_draws: Some(frame.backend_draws),
            needed_ready: frame.needed_ready.map(rounded),
            by: Some(frame.by.name().into()),
        }
    }

    pub(super) fn budgets(&self) -> Option<Budgets> {
        Some(Budgets {
            memory_bytes: self.memory_budget_bytes?,
            upload_bytes: self.upload_budget_bytes?,
            main_ms: self.main_budget_ms?,
            requests: self.requests_budget?,
        })
    }

    /// The measured parts of `sim_ms`. The rest is the route and the cameras.
    pub(super) fn sim_parts(&self) -> [(&'static str, f64); 4] {
        let parts = [
            ("traffic", self.traffic_ms),
            ("vehicles", self.vehicles_ms),
            ("physics", self.physics_ms),
            ("people", self.people_ms),
        ];
        parts.map(|(name, ms)| (name, ms.unwrap_or(0.0)))
    }

    /// How much of its simulating, streaming and listing the main thread spent off the CPU: pre-empted, or blocked.
    pub(super) fn off_cpu_ms(&self) -> Option<f64> {
        // A trace from Windows may have whole ticks of its clock here, which say nothing of one frame.
        const TICK_MS: f64 = 15.625;
        let cpu_ms = self.cpu_ms.filter(|cpu_ms| cpu_ms % TICK_MS != 0.0)?;
        Some(ms(self.sim_ms + self.stream_ms + self.list_ms - cpu_ms))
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
        let [wait_cooldown_s, wait_memory_s, wait_queue_s, wait_disk_s, wait_decode_s, wait_upload_s, wait_register_s] =
            Cause::ALL.map(|cause| Some(rounded(request.waited_s(cause))));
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
            wait_cooldown_s,
            wait_memory_s,
            wait_queue_s,
            wait_disk_s,
            wait_decode_s,
            wait_upload_s,
            wait_register_s,
            evicted_by: request.evicted_s.and(request.evicted_by).map(|why| why.name().into()),
        }
    }

    /// How long it waited for each cause. Empty in a trace that is older than those columns.
    pub(super) fn waits_s(&self) -> impl Iterator<Item = (Cause, f64)> + use<> {
        let waits_s = [
            self.wait_cooldown_s,
            self.wait_memory_s,
            self.wait_queue_s,
            self.wait_disk_s,
            self.wait_decode_s,
            self.wait_upload_s,
            self.wait_register_s,
        ];
        Cause::ALL.into_iter().zip(waits_s).filter_map(|(cause, wait_s)| Some((cause, wait_s?)))
    }

    pub(super) fn ended(&self, outcome: Outcome) -> bool {
        self.outcome == outcome.name()
    }

    /// Late, though it was first wanted after the first frame and was not given up.
    pub(super) fn is_late_in_flight(&self) -> bool {
        self.late_cause.is_some() && self.requested_s > 0.0 && !self.ended(Outcome::Cancelled)
    }
}

/// The first line of a table of `R`.
pub(super) fn header<R: Default + Serialize>() -> String {
    let row = serde_json::to_value(R::default()).unwrap_or_default();
    row.as_object().into_iter().flat_map(|row| row.keys().map(String::as_str)).collect::<Vec<_>>().join(",") + "\n"
}

/// Whether the file at `path` is a table of `R`, from this release or another: enough of its columns are `R`'s.
pub(super) fn is_table_of<R: Default + Serialize>(path: &std::path::Path) -> bool {
    let (own, mut start) = (header::<R>(), Vec::new());
    if !path.is_file() || File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    let theirs = Vec::from_iter(start.lines().next().unwrap_or_default().split(','));
    own.trim_end().split(',').filter(|column| theirs.contains(column)).count() >= 8
}

/// One line of a CSV file.
pub(super) fn write_line(out: &mut Vec<u8>, row: impl Serialize) -> csv::Result<()> {
    csv::WriterBuilder::new().has_headers(false).buffer_capacity(1024).from_writer(out).serialize(row)
}
