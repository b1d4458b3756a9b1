//! Packs and tilesets on a web server.

mod answer;
mod cache;
mod outage;
mod requester;
mod source;
pub(super) mod tiles;

pub(super) use answer::{Answer, Failure, TIMEOUT, Wanted};
pub use cache::CHUNK_BYTES;
pub(super) use outage::Outages;

use super::Found;
use crate::pack::{Pack, Paging};
use anyhow::Context;
use requester::Requester;
use std::sync::Arc;

/// As many as a browser opens to one server.
pub(super) const CONNECTIONS: usize = 6;

pub fn is_address(name: &str) -> bool {
    name.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
}

/// `name` is what messages will call it. `outages` says meanwhile why it is taking long.
pub(super) async fn open_pack(
    address: &str,
    name: &str,
    paging: Paging,
    outages: Arc<Outages>,
) -> anyhow::Result<Pack> {
    let source = source::HttpSource::open(Requester::new(address, outages)?).await?;
    let chunk_bytes = source.split.as_ref().map_or(CHUNK_BYTES, |split| split.piece_bytes);
    Pack::open(Box::new(cache::ChunkCache::over(source, chunk_bytes)), name.into(), paging).await
}

/// What is at an address that may be a pack's or a tileset's. Its name tells where it can, since asking costs a round trip.
pub(super) async fn find(address: &str, name: &str, paging: Paging, outages: Arc<Outages>) -> anyhow::Result<Found> {
    let path = address.split('?').next().unwrap_or_default().to_lowercase();
    let as_pack = async || {
        let pack = open_pack(address, name, paging, outages.clone()).await;
        pack.map(|pack| Found::Pack(pack.into())).with_context(|| format!("cannot use the pack {name}"))
    };
    let failure = match path.ends_with(".json") || path.ends_with('/') {
        true => None,
        false => match as_pack().await {
            Err(error) if !path.ends_with(".pack") && !path.starts_with("blob:") => Some(error),
            found => return found,
        },
    };
    match (tiles::HttpTiles::find(address, &outages).await, failure) {
        (Ok((_, false)) | Err(_), Some(failure)) => Err(failure),
        (found, _) => {
            let (tiles, _) = found.with_context(|| format!("cannot use the tileset {name}"))?;
            Ok(Found::Tiles(Box::new(tiles), name.into()))
        }
    }
}
