//! A 3D Tiles set on a server. It is read through its client alone, and so can name no file of this machine.

use super::{Failure, Outages, Requester, Wanted};
use crate::pack::HttpUse;
use crate::tiles::{Fetching, Name, Source, Unavailable, is_set};
use anyhow::{Result, bail};
use std::sync::Arc;

/// The root of a set that is named by its folder.
pub const ROOT: &str = "tileset.json";
/// After so many, the streamer asks again in its own time. One file that always fails must not keep a worker for ever.
const TRIES: usize = 3;

pub struct HttpTiles(Requester);

impl HttpTiles {
    pub fn at(address: &str, outages: Arc<Outages>) -> Result<Self> {
        Requester::new(address, outages).map(Self)
    }

    /// `address` is that of a tileset's file, or of a folder that has one. With it comes whether it is known to be a set.
    pub async fn find(address: &str, outages: &Arc<Outages>) -> Result<(Self, bool)> {
        let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
        let after_host = path.split_once("://").map_or(path, |(_, rest)| rest.split_once('/').map_or("", |own| own.1));
        let last = after_host.rsplit('/').next().unwrap_or_default();
        let [own, in_folder] = [address.into(), format!("{}/{ROOT}{query}", path.trim_end_matches('/'))]
            .map(|address: String| Self::at(&address, outages.clone()));
        let (own, in_folder) = (own?, in_folder?);
        if last.to_lowercase().ends_with(".json") {
            return Ok((own, true));
        }
        if last.is_empty() || is_set(&in_folder).await {
            return Ok((in_folder, true));
        }
        let is_known = is_set(&own).await;
        Ok((own, is_known))
    }

    pub async fn file(&self, uri: &str, bytes_max: u64) -> Result<Vec<u8>> {
        let (wanted, mut last) = (Wanted::File(uri, bytes_max), String::new());
        for _ in 0..TRIES {
            match self.0.ask(&wanted, |answer| answer.into_file(bytes_max)).await.map_err(Unavailable)? {
                Ok(file) => return file,
                Err(Failure::Transient { reason, .. }) => last = reason,
                Err(failure) => bail!(failure),
            }
        }
        bail!(Unavailable(last))
    }
}

impl Source for HttpTiles {
    fn fetch(&self, name: Name, bytes_max: u64) -> Fetching<'_> {
        Box::pin(async move { self.file(name.uri(), bytes_max).await })
    }

    fn http_use(&self) -> Option<HttpUse> {
        Some(self.0.http_use())
    }

    fn outage(&self) -> Option<String> {
        self.0.outages.reason()
    }
}
