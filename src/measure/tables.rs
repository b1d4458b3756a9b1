//! The two tables of a trace, as a [`Recorder`](super::Recorder) writes them. They have those columns of docs/traces.md
//! that need no game. No cell holds a user's text, so none needs quoting.

use crate::stream::{Cause, Request, Requester};
use glam::{DQuat, DVec3, EulerRot};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The cells of one row, each under its column's name.
#[derive(Default)]
pub(super) struct Row(Vec<(String, String)>);

impl Row {
    pub fn set(&mut self, column: &str, value: impl Display) -> &mut Self {
        self.0.push((column.into(), value.to_string()));
        self
    }

    pub fn set_number(&mut self, column: &str, value: f64) -> &mut Self {
        self.set(column, (value * 1e6).round() / 1e6 + 0.0)
    }

    pub fn set_vector(&mut self, prefix: &str, vector: DVec3) -> &mut Self {
        for (axis, value) in ["x", "y", "z"].into_iter().zip(vector.to_array()) {
            self.set_number(&format!("{prefix}{axis}"), value);
        }
        self
    }

    /// Times count from `start_s`.
    pub fn of_request(request: &Request, start_s: f64) -> Self {
        let (mut row, key) = (Self::default(), request.key);
        row.set("layer", format!("layer{}", key.layer.index())).set("x", key.tile.x).set("z", key.tile.z);
        row.set("node", format!("layer{}/{}/{}", key.layer.index(), key.tile.x, key.tile.z));
        match request.requester {
            Requester::Source(number) => row.set("source", number),
            Requester::Pin => row.set("source", "pin"),
        };
        row.set("packed_bytes", request.packed_bytes).set("bytes", request.bytes).set_number("score", request.score);
        for (column, at_s) in [
            ("requested_s", Some(request.requested_s)),
            ("deadline_s", Some(request.deadline_s)),
            ("read_s", request.read_s),
            ("decoded_s", request.decoded_s),
            ("ready_s", request.ready_s),
            ("evicted_s", request.evicted_s),
        ] {
            match at_s {
                Some(at_s) => row.set_number(column, (at_s - start_s).max(0.0)),
                None => row.set(column, ""),
            };
        }
        row.set("outcome", request.outcome.name());
        row.set("late_cause", late_cause(request, start_s).map_or("", Cause::name));
        for cause in Cause::ALL {
            row.set_number(&format!("wait_{}_s", cause.name()), request.waited_s(cause));
        }
        row.set("evicted_by", request.evicted_s.and(request.evicted_by).map_or("", |why| why.name()));
        row
    }
}

/// What was ready before the first frame, at `start_s`, kept nobody waiting, so it is not late.
pub fn late_cause(request: &Request, start_s: f64) -> Option<Cause> {
    request.late_cause.filter(|_| request.ready_s.is_none_or(|ready_s| ready_s > start_s))
}

/// A camera's heading, pitch and roll.
pub fn camera_angles_deg(rotation: DQuat) -> DVec3 {
    let (yaw, pitch, roll) = rotation.normalize().to_euler(EulerRot::YXZ);
    DVec3::new(-yaw, pitch, -roll).map(f64::to_degrees)
}

pub(super) struct Table {
    file: BufWriter<File>,
    has_header: bool,
}

impl Table {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: BufWriter::new(File::create(path)?), has_header: false })
    }

    pub fn write_header(&mut self, Row(cells): &Row) -> io::Result<()> {
        if std::mem::replace(&mut self.has_header, true) {
            return Ok(());
        }
        writeln!(self.file, "{}", Vec::from_iter(cells.iter().map(|cell| cell.0.as_str())).join(","))
    }

    /// The buffer is given whole lines, so that a trace which is cut short still opens.
    pub fn write(&mut self, row: &Row) -> io::Result<()> {
        self.write_header(row)?;
        let line = Vec::from_iter(row.0.iter().map(|cell| cell.1.as_str())).join(",") + "\n";
        self.file.write_all(line.as_bytes())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
