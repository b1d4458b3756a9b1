//! What traces, messages and the overlay call a world's layers and payloads.

use super::tileset::{TILES, TileTree};
use crate::pack::Layer;
use crate::space::{Key, Tile};

/// By default, a city's.
#[derive(Clone, Default)]
pub struct Names(pub(super) Option<TileTree>);

impl Names {
    pub const TILES: &str = "tiles";

    /// `None` for a layer that such a world never has.
    pub fn layer(&self, layer: Layer) -> Option<&'static str> {
        match layer {
            TILES if self.0.is_some() => Some(Self::TILES),
            _ => (self.0.is_none() || layer == Layer::Collision).then(|| layer.name()),
        }
    }

    pub fn layer_of(&self, key: Key) -> &'static str {
        self.layer(Layer::of(key)).unwrap_or_default()
    }

    /// Its place in its layer's grid. A tileset's tile has none.
    pub fn cell(&self, key: Key) -> Option<Tile> {
        self.path(key).is_none().then_some(key.tile)
    }

    fn path(&self, key: Key) -> Option<String> {
        let path = self.0.as_ref().filter(|_| Layer::of(key) == TILES)?.branch(key).name().to_string();
        // A spreadsheet would take it for a formula.
        Some(if path.starts_with(['=', '+', '-', '@']) { format!("./{path}") } else { path })
    }

    /// For a trace. It is the same whenever the same payload is meant.
    pub fn node(&self, key: Key) -> String {
        self.path(key).unwrap_or_else(|| Layer::name_of(key))
    }

    /// For a reader.
    pub fn label(&self, key: Key) -> String {
        self.path(key).unwrap_or_else(|| format!("{} {}, {}", Layer::of(key).name(), key.tile.x, key.tile.z))
    }
}
