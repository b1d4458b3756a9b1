//! Reading and building in a browser. The browser fetches, and Web Workers decompress. They share no memory with the game,
//! so what is made of their bytes, such as a collision tree, is made on the main thread between frames.

use super::job::{AssetLoader, Done, FileUse};
use super::mailbox::Mailbox;
use super::read::Read;
use crate::platform::{Clock, web};
use crate::space::Key;
use anyhow::{Result, anyhow};
use async_channel::Sender;
use std::ops::Range;
use std::sync::Arc;
use wasm_bindgen_futures::spawn_local;
use web_time::Instant;

/// Tasks that each have one read under way. They end once this is dropped and their jobs are done.
pub(super) struct Workers {
    pub numbers: Range<usize>,
    jobs: Sender<Read>,
}

async fn build<L: AssetLoader>(assets: &L, key: Key, frame: Vec<u8>) -> Result<L::Asset> {
    let entry = assets.pack()?.check_frame(key, &frame).await?;
    assets.decode(key, web::decompress_in_worker(&frame, entry.bytes as usize).await?)
}

/// It returns when the read is over, so that the next can begin while this one's payloads are built.
async fn load<L: AssetLoader>(assets: &Arc<L>, read: Read, worker: usize, done: &Arc<Mailbox<Done<L::Asset>>>) {
    let began = Instant::now();
    if let Some(key) = read.of_files() {
        let files = FileUse::default();
        let result = assets.load_files(key, &files).await;
        return done.send([Done::of_files(key, result, worker, began, files)]);
    }
    let packed = async { assets.pack()?.read_range_async(read.place.clone()).await }.await;
    for (key, frame) in read.into_frames() {
        let frame = packed.as_ref().map(|packed| packed[frame].to_vec()).map_err(|error| anyhow!("{error:#}"));
        let (assets, done, read_at) = (assets.clone(), done.clone(), Instant::now());
        spawn_local(async move {
            let result = async { build(&*assets, key, frame?).await }.await;
            done.send([Done {
                key,
                result,
                worker,
                times: [began, read_at, Instant::now()],
                files: FileUse::default(),
            }]);
        });
    }
}

impl Workers {
    pub fn spawn<L: AssetLoader>(
        assets: &Arc<L>,
        numbers: Range<usize>,
        done: &Arc<Mailbox<Done<L::Asset>>>,
        _: &Clock,
    ) -> Result<Self> {
        let (jobs, taken) = async_channel::unbounded();
        for worker in numbers.clone() {
            let (assets, taken, done) = (assets.clone(), taken.clone(), done.clone());
            spawn_local(async move {
                while let Ok(read) = taken.recv().await {
                    load(&assets, read, worker, &done).await;
                }
            });
        }
        Ok(Self { numbers, jobs })
    }

    pub fn add(&mut self, read: Read) {
        _ = self.jobs.try_send(read);
    }

    /// The tasks run as soon as the frame is over.
    pub fn dispatch(&mut self, _wait: bool) {}
}
