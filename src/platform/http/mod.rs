//! Packs on a web server.

mod answer;
mod cache;
mod outage;
mod source;

pub(super) use answer::{Answer, Failure, TIMEOUT, Wanted};
pub use cache::CHUNK_BYTES;
pub(super) use outage::Outages;

use crate::pack::{Pack, Paging};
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
    let source = source::HttpSource::open(super::system::Client::new(address)?, outages).await?;
    let chunk_bytes = source.split.as_ref().map_or(CHUNK_BYTES, |split| split.piece_bytes);
    Pack::open(Box::new(cache::ChunkCache::over(source, chunk_bytes)), name.into(), paging).await
}
