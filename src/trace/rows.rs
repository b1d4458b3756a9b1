//! The rows of the two CSV files, each from a table of its columns. Times in them count from the first frame, and
//! anything earlier is at 0. Columns are read by name, and one that an older trace lacks is an `Option`. One that
//! the library's recorder does not write has a default. See docs/traces.md.

use super::{Budgets, Frame, Viewpoint};
use crate::measure::{camera_angles_deg, late_cause};
use crate::stream::{Cause, Outcome, Request, Requester};
use crate::world::Names;
use glam::DVec3;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Read;

/// Makes a row's struct and its `of` from one table, which has each column's name, type and value.
macro_rules! columns {
    ($row:ident::of($($input:ident: $kind:ty),*) { $($(#[$note:meta])* $name:ident: $type:ty = $value:expr,)* }) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        pub struct $row {
            $($(#[$note])* pub $name: $type,)*
        }

        impl $row {
            pub(crate) fn of($($input: $kind),*) -> Self {
                Self { $($name: $value,)* }
            }
        }
    };
}

columns! {
    FrameRow::of(number: usize, frame: &Frame, gpu_ms: Option<f64>, start_s: f64) {
        frame: usize = number,
        time_s: f64 = rounded(frame.time_s - start_s),
        detail_missing: Option<f64> = frame.detail_missing.map(finely_rounded),
        frame_ms: f64 = ms(frame.frame_ms),
        stream_ms: f64 = ms(frame.stream_ms()),
        plan_ms: Option<f64> = Some(ms(frame.plan_ms)),
        nodes_touched: Option<u64> = Some(frame.nodes_touched),
        #[serde(default)] sim_ms: f64 = ms(frame.sim_ms),
        render_ms: Option<f64> = frame.submit_ms.map(|submit_ms| ms(frame.list_ms + submit_ms)),
        gpu_ms: Option<f64> = gpu_ms.map(ms),
        x: f64 = rounded(frame.position.x),
        y: f64 = rounded(frame.position.y),
        z: f64 = rounded(frame.position.z),
        speed_m_s: f64 = rounded(frame.speed_m_s),
        heading_deg: f64 = heading(frame.heading_deg),
        #[serde(default)] focus_x: f64 = rounded(frame.focus.x),
        #[serde(default)] focus_z: f64 = rounded(frame.focus.y),
        shape: String = frame.shape.name().into(),
        upload_bytes: u64 = frame.upload_bytes,
        read_bytes: u64 = frame.read_bytes,
        resident_bytes: u64 = frame.resident_bytes,
        queued: usize = frame.queued(),
        #[serde(default)] draw_calls: usize = frame.draw_calls,
        #[serde(default)] draws: usize = frame.draws,
        #[serde(default)] triangles: u64 = frame.triangles,
        #[serde(default)] fading: usize = frame.fading,
        #[serde(default)] held: u8 = frame.held.into(),
        #[serde(default)] cars: usize = frame.cars,
        #[serde(default)] people: usize = frame.people,
        select_ms: f64 = ms(frame.stream.select_ms),
        load_ms: f64 = ms(frame.stream.load_ms),
        upload_ms: f64 = ms(frame.stream.upload_ms),
        register_ms: f64 = ms(frame.stream.register_ms),
        teardown_ms: f64 = ms(frame.stream.teardown_ms),
        #[serde(default)] list_ms: f64 = ms(frame.list_ms),
        view_ready: Option<f64> = frame.view_ready.map(rounded),
        ahead_ready: Option<f64> = frame.ahead_ready.map(rounded),
        #[serde(default)] hole: u8 = frame.hole.into(),
        on_screen_drops: u64 = frame.on_screen_drops,
        #[serde(default)] crashes: u32 = frame.wrecks,
        #[serde(default)] deltas: usize = frame.deltas,
        #[serde(default)] vehicle: String = frame.vehicle.name().into(),
        velocity_x: f64 = rounded(frame.velocity.x),
        velocity_y: f64 = rounded(frame.velocity.y),
        velocity_z: f64 = rounded(frame.velocity.z),
        eye_x: f64 = rounded(frame.viewpoint.offset.x),
        eye_y: f64 = rounded(frame.viewpoint.offset.y),
        eye_z: f64 = rounded(frame.viewpoint.offset.z),
        eye_heading_deg: f64 = heading(camera_angles_deg(frame.viewpoint.rotation).x),
        eye_pitch_deg: f64 = rounded(camera_angles_deg(frame.viewpoint.rotation).y),
        eye_roll_deg: f64 = rounded(camera_angles_deg(frame.viewpoint.rotation).z),
        fov_deg: f64 = rounded(frame.viewpoint.fov_y.to_degrees()),
        scope: u8 = frame.viewpoint.scope.into(),
        #[serde(default)] free_camera: u8 = frame.free_camera.into(),
        outage: Option<u8> = Some(frame.outage.into()),
        groundless: Option<u8> = Some(frame.groundless.into()),
        reads: Option<u64> = Some(frame.disk.reads),
        disk_bytes: Option<u64> = Some(frame.disk.bytes),
        disk_busy_ms: Option<f64> = frame.disk.busy_ms.map(ms),
        cpu_ms: Option<f64> = frame.cpu_ms.map(ms),
        traffic_ms: Option<f64> = Some(ms(frame.sim_parts_ms[0])),
        vehicles_ms: Option<f64> = Some(ms(frame.sim_parts_ms[1])),
        physics_ms: Option<f64> = Some(ms(frame.sim_parts_ms[2])),
        people_ms: Option<f64> = Some(ms(frame.sim_parts_ms[3])),
        memory_budget_bytes: Option<u64> = frame.budgets.map(|budgets| budgets.memory_bytes),
        upload_budget_bytes: Option<u64> = frame.budgets.map(|budgets| budgets.upload_bytes),
        main_budget_ms: Option<f64> = frame.budgets.map(|budgets| budgets.main_ms),
        requests_budget: Option<usize> = frame.budgets.map(|budgets| budgets.requests),
        gpu_bytes: Option<u64> = Some(frame.gpu_bytes),
        backend_draws: Option<usize> = Some(frame.backend_draws),
        needed_ready: Option<f64> = frame.needed_ready.map(rounded),
        by: Option<String> = Some(frame.by.name().into()),
        busy_ms: Option<f64> = Some(ms(frame.busy_ms)),
        overlay_ms: Option<f64> = frame.overlay_ms.map(ms),
        checks_ms: Option<f64> = Some(ms(frame.checks_ms)),
    }
}

columns! {
    RequestRow::of(request: &Request, names: &Names, start_s: f64) {
        layer: String = names.layer_of(request.key).into(),
        x: Option<i32> = names.cell(request.key).map(|cell| cell.x),
        z: Option<i32> = names.cell(request.key).map(|cell| cell.z),
        source: String = requester_name(request.requester),
        packed_bytes: u64 = request.packed_bytes,
        bytes: u64 = request.bytes,
        score: f64 = (request.score * 1e5).round() / 1e5,
        requested_s: f64 = since(start_s, request.requested_s),
        deadline_s: f64 = since(start_s, request.deadline_s),
        read_s: Option<f64> = request.read_s.map(|at_s| since(start_s, at_s)),
        decoded_s: Option<f64> = request.decoded_s.map(|at_s| since(start_s, at_s)),
        ready_s: Option<f64> = request.ready_s.map(|at_s| since(start_s, at_s)),
        evicted_s: Option<f64> = request.evicted_s.map(|at_s| since(start_s, at_s)),
        outcome: String = request.outcome.name().into(),
        late_cause: Option<String> = late_cause(request, start_s).map(|cause| cause.name().into()),
        wait_cooldown_s: Option<f64> = Some(rounded(request.waited_s(Cause::Cooldown))),
        wait_memory_s: Option<f64> = Some(rounded(request.waited_s(Cause::Memory))),
        wait_queue_s: Option<f64> = Some(rounded(request.waited_s(Cause::Queue))),
        wait_disk_s: Option<f64> = Some(rounded(request.waited_s(Cause::Disk))),
        wait_decode_s: Option<f64> = Some(rounded(request.waited_s(Cause::Decode))),
        wait_upload_s: Option<f64> = Some(rounded(request.waited_s(Cause::Upload))),
        wait_register_s: Option<f64> = Some(rounded(request.waited_s(Cause::Register))),
        evicted_by: Option<String> = request.evicted_s.and(request.evicted_by).map(|why| why.name().into()),
        node: Option<String> = Some(names.node(request.key)),
    }
}

/// Values are rounded before they are counted, so that the summary can be worked out again from the files.
pub fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

/// For a share that is often below a thousandth.
pub fn finely_rounded(value: f64) -> f64 {
    (value * 1e7).round() / 1e7
}

/// To the microsecond.
fn ms(value: f64) -> f64 {
    (value.max(0.0) * 1e3).round() / 1e3
}

fn heading(degrees: f64) -> f64 {
    rounded(rounded(degrees).rem_euclid(360.0))
}

fn since(start_s: f64, at_s: f64) -> f64 {
    rounded((at_s - start_s).max(0.0))
}

fn requester_name(requester: Requester) -> String {
    match requester {
        Requester::Source(number) => number.to_string(),
        Requester::Pin => "pin".into(),
    }
}

impl FrameRow {
    pub(crate) fn budgets(&self) -> Option<Budgets> {
        Some(Budgets {
            memory_bytes: self.memory_budget_bytes?,
            upload_bytes: self.upload_budget_bytes?,
            main_ms: self.main_budget_ms?,
            requests: self.requests_budget?,
        })
    }

    /// The measured parts of `sim_ms`. The rest is the route and the cameras.
    pub(crate) fn sim_parts(&self) -> [(&'static str, f64); 4] {
        let parts = [
            ("traffic", self.traffic_ms),
            ("vehicles", self.vehicles_ms),
            ("physics", self.physics_ms),
            ("people", self.people_ms),
        ];
        parts.map(|(name, ms)| (name, ms.unwrap_or(0.0)))
    }

    /// How much of its simulating, streaming and listing the main thread spent off the CPU: pre-empted, or blocked.
    pub(crate) fn off_cpu_ms(&self) -> Option<f64> {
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
        Viewpoint {
            offset: DVec3::new(self.eye_x, self.eye_y, self.eye_z),
            rotation: Viewpoint::rotation_of([self.eye_heading_deg, self.eye_pitch_deg, self.eye_roll_deg]),
            fov_y: self.fov_deg.to_radians(),
            scope: self.scope == 1,
        }
    }

    /// The main thread's measured work, in the order that it begins, with how long each part took.
    pub(crate) fn phases(&self) -> [(&'static str, f64); 10] {
        let overlay_ms = self.overlay_ms.unwrap_or(0.0);
        [
            ("simulate", self.sim_ms),
            ("select", self.select_ms),
            ("load", self.load_ms),
            ("upload", self.upload_ms),
            ("register", self.register_ms),
            ("tear down", self.teardown_ms),
            ("draw list", self.list_ms),
            ("checks", self.checks_ms.unwrap_or(0.0)),
            ("submit", self.render_ms.map_or(0.0, |render_ms| (render_ms - self.list_ms - overlay_ms).max(0.0))),
            ("overlay", overlay_ms),
        ]
    }
}

impl RequestRow {
    /// Which payload it is for.
    pub(crate) fn label(&self) -> String {
        let of_cell = self.x.zip(self.z).map(|(x, z)| format!("{} {x}, {z}", self.layer));
        of_cell.or(self.node.clone()).unwrap_or(self.layer.clone())
    }

    /// How long it waited for each cause. Empty in a trace that is older than those columns.
    pub(crate) fn waits_s(&self) -> impl Iterator<Item = (Cause, f64)> + use<> {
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

    pub(crate) fn ended(&self, outcome: Outcome) -> bool {
        self.outcome == outcome.name()
    }

    /// Late, though it was first wanted after the first frame and was not given up.
    pub(crate) fn is_late_in_flight(&self) -> bool {
        self.late_cause.is_some() && self.requested_s > 0.0 && !self.ended(Outcome::Cancelled)
    }
}

/// The first line of a table of `R`.
pub(crate) fn header<R: Default + Serialize>() -> String {
    let row = serde_json::to_value(R::default()).unwrap_or_default();
    row.as_object().into_iter().flat_map(|row| row.keys().map(String::as_str)).collect::<Vec<_>>().join(",") + "\n"
}

/// Whether the file at `path` is a table of `R`, from this release or another: enough of its columns are `R`'s.
pub(crate) fn is_table_of<R: Default + Serialize>(path: &std::path::Path) -> bool {
    let (own, mut start) = (header::<R>(), Vec::new());
    if !path.is_file() || File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    let theirs = Vec::from_iter(start.lines().next().unwrap_or_default().split(','));
    own.trim_end().split(',').filter(|column| theirs.contains(column)).count() >= 8
}

/// One line of a CSV file.
pub(crate) fn write_line(out: &mut Vec<u8>, row: impl Serialize) -> csv::Result<()> {
    csv::WriterBuilder::new().has_headers(false).buffer_capacity(1024).from_writer(out).serialize(row)
}
