//! Packs on a web server.

mod answer;
mod cache;
mod source;

pub(super) use answer::{Answer, Failure, TIMEOUT};
pub use cache::CHUNK_BYTES;

use crate::pack::{Pack, Paging};

/// As many as a browser opens to one server.
pub(super) const CONNECTIONS: usize = 6;

pub fn is_address(name: &str) -> bool {
    name.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
}

/// `name` is what messages will call it.
pub(super) async fn open_pack(address: &str, name: &str, paging: Paging) -> anyhow::Result<Pack> {
    let source = source::HttpSource::open(super::system::Client::new(address)?).await?;
    Pack::open(Box::new(cache::ChunkCache::over(source)), name.into(), paging).await
}
