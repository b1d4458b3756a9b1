//! Packs on a web server.

mod cache;
mod server;
mod source;

pub(super) use cache::ChunkCache;
pub use server::Server;
pub(super) use source::HttpSource;

/// As many as a browser opens to one server.
pub(super) const CONNECTIONS: usize = 6;

pub fn is_address(name: &str) -> bool {
    name.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
}
