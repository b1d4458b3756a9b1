//! A web server for one world and the browser build, which only this machine can reach.

use anyhow::{Context, Result};
use axum::http::{StatusCode, Uri};
use axum::serve::ListenerExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use tower_http::services::{ServeDir, ServeFile};

const PACK_PATH: &str = "/city.pack";
const TILES_PATH: &str = "/tiles";
/// What web/build writes, besides the pack. Nothing else in its folder is given out.
const SITE: [&str; 8] =
    ["index.html", "keyhole.wasm.gzip", "keyhole.js", "page.js", "screen.js", "platform.js", "traces.js", "worker.js"];

pub enum Served {
    Pack(PathBuf),
    /// Its root's file. All of that one's folder is given out.
    Tileset(PathBuf),
}

impl Served {
    /// On the server.
    pub fn path(&self) -> String {
        let Self::Tileset(root) = self else { return PACK_PATH.into() };
        const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
        format!("{TILES_PATH}/{}", utf8_percent_encode(&root.file_name().unwrap_or_default().to_string_lossy(), KEPT))
    }

    /// What the page must be asked, to play it.
    pub fn query(&self) -> String {
        if let Self::Tileset(_) = self { format!("?world={}", self.path().replace('%', "%25")) } else { String::new() }
    }

    fn routes(self) -> axum::Router {
        match self {
            Self::Pack(pack) => {
                let routes = axum::Router::new().route_service(PACK_PATH, ServeFile::new(&pack));
                let piece =
                    async move |address: Uri| read_piece(&pack, &address.path()[1..]).ok_or(StatusCode::NOT_FOUND);
                routes.route("/{folder}/{piece}", axum::routing::get(piece))
            }
            Self::Tileset(root) => {
                let folder = ServeDir::new(root.with_file_name(".")).append_index_html_on_directories(false);
                axum::Router::new().nest_service(TILES_PATH, folder)
            }
        }
    }
}

pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
}

/// `None` unless `list` is a pack in pieces, and `name` is one of those.
fn read_piece(list: &Path, name: &str) -> Option<Vec<u8>> {
    let split = super::files::split_at(list).ok()??;
    let number: u64 = name.rsplit_once('/')?.1.strip_suffix(".bin")?.parse().ok()?;
    let (own, _) = split.pieces(number.checked_mul(split.piece_bytes)?, 1).ok()?.pop()?;
    (own == name).then(|| std::fs::read(list.with_file_name(own)).ok())?
}

impl Server {
    /// With a `port` of 0, it takes any that is free.
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot serve on port {port}; choose another with --port"))?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub fn is_site(folder: &Path) -> bool {
        SITE[..2].iter().all(|name| folder.join(name).is_file())
    }

    /// Serves until the program ends. The file is opened for each request, so it can be baked again meanwhile.
    pub fn run(self, world: Served, site: Option<&Path>) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        let mut routes = world.routes();
        for (address, name) in SITE.map(|name| (name, name)).into_iter().chain([("", SITE[0])]) {
            let Some(site) = site else { break };
            routes = routes.route_service(&format!("/{address}"), ServeFile::new(site.join(name)));
        }
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            // Otherwise a small body waits for its head to be acknowledged, which takes 40 ms.
            let listener =
                tokio::net::TcpListener::from_std(self.listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
            Ok(axum::serve(listener, routes).await?)
        })
    }
}
