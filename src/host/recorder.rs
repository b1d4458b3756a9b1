//! The main thread's end of a recording. All writing is a task of its own, so no disk shows in a frame time.

use crate::platform::{Task, storage};
use crate::stream::Request;
use crate::text::Lock;
use crate::trace::{Entry, Files, Run, Store, Summary, Writer};
use crate::world::Names;
use anyhow::{Context, Result, anyhow};
use async_channel::{Receiver, Sender};
use std::path::Path;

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
    pub store: Option<Store>,
    writer: Task<Summary>,
    /// It is held here, so that the folder stays this run's while screenshots go into it.
    _lock: Option<Lock>,
}

async fn write(messages: &Receiver<Message>, mut writer: Writer) -> Result<Summary> {
    loop {
        match messages.recv().await {
            Ok(Message::Frame(entry)) => writer.add(*entry)?,
            Ok(Message::End(open)) => return writer.finish(&open),
            Err(_) => return writer.finish(&[]).and(Err(anyhow!("the disk fell {BACKLOG_MAX} frames behind"))),
        }
    }
}

impl Recorder {
    /// With no store it writes nothing, and only works out the summary.
    pub fn start(store: Option<Store>, run: Run, names: Names) -> Result<Self> {
        let cannot =
            format!("cannot record to {}", store.as_ref().map_or(Path::new("memory"), |own| &own.path).display());
        let lock = store.as_ref().map_or(Ok(None), Store::claim).context(cannot.clone())?;
        let (to_writer, messages) = async_channel::bounded(BACKLOG_MAX);
        let (waits, theirs) = (run.clock == "virtual", store.clone());
        let job = async move {
            let files = theirs.clone().map(|store| Files::create(store, &run)).transpose()?;
            let summary = write(&messages, Writer::new(files, run, names)).await;
            // It is handed over here, so that it is not lost with a game that has failed.
            if let Some(store) = theirs.filter(Store::is_in_memory) {
                storage::hand_over(&store.path, &store.zipped()?)?;
            }
            summary
        };
        let writer = Task::run("trace", async || job.await.context(cannot))?;
        Ok(Self { to_writer, waits, closing: Closing { store, writer, _lock: lock } })
    }

    pub fn folder(&self) -> Option<&Path> {
        Some(&self.closing.store.as_ref()?.path)
    }

    fn send(&self, message: Message) {
        let sent = match self.waits {
            true => pollster::block_on(self.to_writer.send(message)).is_ok(),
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
