//! The main thread's end of a recording. All writing is on a thread of its own, so no disk shows in a frame time.

use crate::pack::WorldMetadata;
use crate::platform::Task;
use crate::stream::Request;
use crate::text::Lock;
use crate::trace::{self, Entry, Files, Run, Summary, Writer};
use anyhow::{Context, Result, anyhow};
use async_channel::{Receiver, Sender};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Frames that may wait for the writer: about a minute of them, and a few MiB.
const BACKLOG_MAX: usize = 4096;

enum Message {
    Frame(Box<Entry>),
    /// With the requests that are still open.
    End(Vec<Request>),
}

pub struct Recorder {
    to_writer: Sender<Message>,
    /// Whether to wait for a writer that has fallen behind. Only on the virtual clock does that harm no frame.
    waits: bool,
    closing: Closing,
}

/// A recording whose last lines may still be on their way to the disk.
pub struct Closing {
    pub folder: Option<PathBuf>,
    writer: Task<Summary>,
    /// It is held here, so that the folder stays this run's while screenshots go into it.
    _lock: Option<Lock>,
}

fn write(messages: &Receiver<Message>, mut writer: Writer) -> Result<Summary> {
    loop {
        match messages.recv_blocking() {
            Ok(Message::Frame(entry)) => writer.add(*entry)?,
            Ok(Message::End(open)) => return writer.finish(&open),
            Err(_) => return writer.finish(&[]).and(Err(anyhow!("the disk fell {BACKLOG_MAX} frames behind"))),
        }
    }
}

impl Recorder {
    /// With no folder it writes nothing, and only works out the summary.
    pub fn start(folder: Option<&Path>, run: Run, metadata: Arc<WorldMetadata>) -> Result<Self> {
        let cannot = || format!("cannot record to {}", folder.unwrap_or(Path::new("memory")).display());
        let lock = folder.map(trace::claim).transpose().with_context(cannot)?;
        let (to_writer, messages) = async_channel::bounded(BACKLOG_MAX);
        let (waits, owned, stopped) = (run.clock == "virtual", folder.map(Path::to_owned), cannot());
        let writer = Task::spawn("trace", move || {
            let files = owned.map(|folder| Files::create(&folder, &run, &metadata)).transpose();
            files.and_then(|files| write(&messages, Writer::new(files, run))).context(stopped)
        })?;
        Ok(Self { to_writer, waits, closing: Closing { folder: folder.map(Path::to_owned), writer, _lock: lock } })
    }

    pub fn folder(&self) -> Option<&Path> {
        self.closing.folder.as_deref()
    }

    fn send(&self, message: Message) {
        let sent = match self.waits {
            true => self.to_writer.send_blocking(message).is_ok(),
            false => self.to_writer.try_send(message).is_ok(),
        };
        // A trace with a gap would mislead, so the first frame that is lost ends it.
        if !sent {
            self.to_writer.close();
        }
    }

    pub fn add(&self, entry: Entry) {
        self.send(Message::Frame(Box::new(entry)));
    }

    /// Whether it has stopped by itself. Closing it then says why.
    pub fn has_failed(&self) -> bool {
        self.to_writer.is_closed()
    }

    /// `open` has the requests that have not ended.
    pub fn close(self, open: Vec<Request>) -> Closing {
        self.send(Message::End(open));
        self.closing
    }
}

impl Closing {
    pub fn is_done(&self) -> bool {
        self.writer.is_done()
    }

    /// Waits for the files to be written.
    pub fn wait(self) -> Result<Summary> {
        self.writer.wait()
    }
}
