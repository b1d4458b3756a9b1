//! Writing a trace folder, on a thread of its own so that a slow disk never shows in the frame times.

use super::summary::Tally;
use super::{Frame, Run, Summary, rows};
use crate::stream::Request;
use anyhow::{Context, Result, anyhow, ensure};
use async_channel::{Receiver, Sender};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

/// Messages that may wait for the writer. It is minutes of frames, and a few MiB.
const BACKLOG_MAX: usize = 1 << 14;

#[expect(clippy::large_enum_variant, reason = "all but the last are of the large kind")]
enum Message {
    Frame(Frame, Vec<Request>),
    /// The requests that are still open, and what was run.
    End(Vec<Request>, Run),
}

pub struct Recorder {
    folder: Option<PathBuf>,
    to_writer: Sender<Message>,
    writer: JoinHandle<Result<Summary>>,
}

/// Whether the file at `path`, which is in a folder that is to be reused, was written for an earlier trace.
fn is_part_of_a_trace(path: &Path) -> bool {
    let begins = |path: &Path, columns: &[&str]| {
        csv::Reader::from_path(path)
            .and_then(|mut table| table.headers().cloned())
            .is_ok_and(|header| header == *columns)
    };
    let shot_time = |name: &str| name.strip_prefix("shot-")?.strip_suffix(".png")?.parse::<f64>().ok();
    match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "requests.csv" => begins(path, &rows::REQUEST_COLUMNS),
        name if ["frames.csv", "summary.json"].contains(&name) || shot_time(name).is_some() => {
            begins(&path.with_file_name("frames.csv"), &rows::FRAME_COLUMNS)
        }
        _ => false,
    }
}

/// Makes `folder`, or empties it if it holds an earlier trace and nothing else.
fn clear(folder: &Path) -> Result<()> {
    ensure!(!folder.is_file(), "it is a file; give the name of a folder");
    fs::create_dir_all(folder)?;
    let mut earlier = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
        // File managers leave hidden files wherever they have looked.
        if !(name.starts_with('.') && path.is_file()) {
            ensure!(
                is_part_of_a_trace(&path),
                "it holds {name:?}, which is not part of a trace; choose a new or empty folder"
            );
            earlier.push(path);
        }
    }
    Ok(earlier.iter().try_for_each(fs::remove_file)?)
}

/// A CSV file that gets only whole rows, so that it can be read after the process is killed.
struct Table(Option<File>, csv::Writer<Vec<u8>>);

impl Table {
    fn create(folder: Option<&Path>, name: &str, columns: &[&str]) -> Result<Self> {
        let mut table = Self(
            folder.map(|folder| File::create(folder.join(name))).transpose()?,
            csv::Writer::from_writer(Vec::new()),
        );
        table.1.write_record(columns)?;
        table.flush().map(|()| table)
    }

    fn flush(&mut self) -> Result<()> {
        let rows = std::mem::replace(&mut self.1, csv::Writer::from_writer(Vec::new())).into_inner()?;
        Ok(self.0.as_mut().map_or(Ok(()), |file| file.write_all(&rows))?)
    }
}

fn write(
    messages: &Receiver<Message>,
    folder: Option<&Path>,
    [mut frames, mut requests]: [Table; 2],
) -> Result<Summary> {
    let (mut tally, mut start_s) = (Tally::default(), None);
    loop {
        let (ended, run) = match messages.recv_blocking()? {
            Message::Frame(frame, ended) => {
                let start_s = *start_s.get_or_insert(frame.time_s);
                frames.1.write_record(rows::frame(tally.frames(), &frame, start_s))?;
                tally.add_frame(&frame, start_s);
                (ended, None)
            }
            Message::End(open, run) => (open, Some(run)),
        };
        let start_s = start_s.unwrap_or(f64::INFINITY);
        for request in ended.into_iter().map(|request| rows::as_seen_from(start_s, request)) {
            requests.1.write_record(rows::request(&request, start_s))?;
            tally.add_request(&request);
        }
        if run.is_some() || tally.frames().is_multiple_of(30) {
            frames.flush().and_then(|()| requests.flush())?;
        }
        if let Some(run) = run {
            let summary = tally.finish(run);
            if let Some(folder) = folder {
                fs::write(folder.join("summary.json"), serde_json::to_string_pretty(&summary)? + "\n")?;
            }
            return Ok(summary);
        }
    }
}

fn cannot_record(folder: Option<&Path>) -> String {
    format!("cannot record to {}", folder.unwrap_or(Path::new("memory")).display())
}

impl Recorder {
    /// With no folder it writes nothing, and only works out the summary.
    pub fn start(folder: Option<&Path>) -> Result<Self> {
        let start = || -> Result<Self> {
            folder.map(clear).transpose()?;
            let frames = Table::create(folder, "frames.csv", &rows::FRAME_COLUMNS)?;
            let tables = [frames, Table::create(folder, "requests.csv", &rows::REQUEST_COLUMNS)?];
            let ((to_writer, messages), owned) = (async_channel::bounded(BACKLOG_MAX), folder.map(Path::to_owned));
            let writer = std::thread::Builder::new()
                .name("trace".into())
                .spawn(move || write(&messages, owned.as_deref(), tables))?;
            Ok(Self { folder: folder.map(Path::to_owned), to_writer, writer })
        };
        start().with_context(|| cannot_record(folder))
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Records a frame and the requests that ended in it. Returns false if writing has failed; `finish` says why.
    pub fn add(&self, frame: Frame, ended: Vec<Request>) -> bool {
        self.to_writer.send_blocking(Message::Frame(frame, ended)).is_ok()
    }

    /// Waits for the files to be written.
    pub fn finish(self, open: Vec<Request>, run: Run) -> Result<Summary> {
        // If the writer has stopped, joining it gives the reason.
        let _ = self.to_writer.send_blocking(Message::End(open, run));
        let written = self.writer.join().unwrap_or_else(|_| Err(anyhow!("the writer panicked")));
        written.with_context(|| cannot_record(self.folder.as_deref()))
    }
}
