//! A pack as the streamer sees it: its catalog, the pages of its index, and what a first frame needs.

mod first_view;
mod pager;

pub use first_view::FirstView;
pub use pager::Pager;

use crate::measure::DetailMeter;
use crate::pack::{Layer, LayerLimits, Pack, Refinement, SEA_LEVEL_M};
use crate::space::{Key, Tile};
use crate::stream::{Catalog, LayerSpec, Occluders, Payload, PayloadLimits, Reach, Role, TileError};
use anyhow::Result;
use std::sync::Arc;

/// How far `geometry` and `detail` reach through the scope.
const SCOPE_FAR_M: f64 = 2000.0;

fn payload(pack: &Pack, key: Key) -> Option<Payload> {
    let entry = pack.entry(key)?;
    // The streamer must want all the ground that the simulation waits for, so both go by the same bounds.
    let bounds = if Layer::of(key) == Layer::Collision { pack.ground_bounds(key.tile)? } else { entry.bounds };
    Some(Payload { packed_bytes: entry.packed_bytes, bytes: entry.bytes, bounds })
}

/// Tells the catalog of a page that the pack has taken in.
fn list_page(catalog: &Catalog, pack: &Pack, page: Tile) {
    for layer in Layer::PAGED {
        let listed = catalog.list_page(layer.id(), page, |tile| payload(pack, layer.at(tile)));
        listed.expect("the catalog has the pack's pages");
    }
}

fn error_of(refinement: Refinement) -> TileError {
    TileError::new(refinement.error_m.into(), refinement.top_m.into())
}

fn add_listed_layer(catalog: &mut Catalog, pack: &Pack, layer: Layer, spec: LayerSpec) -> Result<()> {
    catalog.add_layer(spec, |tile| payload(pack, layer.at(tile)))?;
    if spec.role.is_drawn() && pack.format > 1 {
        // They are asked for often, and lie closer together here than in the index.
        let grid = pack.layout.grid(layer);
        let all = Vec::from_iter(grid.tiles().map(|tile| pack.refinement(layer.at(tile)).unwrap_or(Refinement::NONE)));
        catalog.set_errors(layer.id(), move |tile| {
            grid.index(tile).map_or(TileError::UNKNOWN, |place| error_of(all[place]))
        })?;
    }
    Ok(())
}

fn add_paged_layer(
    catalog: &mut Catalog,
    pack: Arc<Pack>,
    layer: Layer,
    spec: LayerSpec,
    most: LayerLimits,
) -> Result<()> {
    let limits = PayloadLimits { bytes: most.bytes.into(), overhang_m: most.overhang_m.into() };
    catalog.add_paged_layer(spec, limits, pack.layout.grid(Layer::Index).tile_m())?;
    if spec.role.is_drawn() {
        catalog
            .set_errors(layer.id(), move |tile| pack.refinement(layer.at(tile)).map_or(TileError::UNKNOWN, error_of))?;
        catalog.set_error_max(layer.id(), most.error_m.into())?;
    }
    Ok(())
}

/// Its reference has the default radii, whatever a run's own are. A pack of format 1 has no heights, and is taken as flat.
pub fn detail_meter(catalog: &Catalog, occluders: Option<Arc<Occluders>>) -> Result<DetailMeter> {
    let mut reference = catalog.clone();
    for layer in Layer::STREAMED {
        let [near_m, far_m] = layer.radii_of().default_radii_m();
        reference.set_reach(layer.id(), Reach { near_m, far_m })?;
    }
    let Some(occluders) = occluders else { return Ok(DetailMeter::new(&reference, 0.0, |_| 0.0)) };
    let (heights_m, per_m) =
        (std::array::from_fn::<_, 256, _>(|level| occluders.height_of(level as u8)), 1.0 / occluders.step_m());
    Ok(DetailMeter::new(&reference, occluders.top_m.max(0.0).into(), move |spot| {
        let level = occluders.level_at(((spot - occluders.area.min) * per_m).as_vec2());
        level.map_or(SEA_LEVEL_M, |level| f64::from(heights_m[usize::from(level)]).max(SEA_LEVEL_M))
    }))
}

pub fn catalog(pack: &Arc<Pack>, reach_of: impl Fn(Layer) -> Reach) -> Result<Catalog> {
    let always = Layer::ALWAYS_RESIDENT.into_iter().flat_map(|layer| pack.entries(layer));
    let mut catalog = Catalog::new(pack.layout.area(), always.map(|(_, entry)| entry.bytes).sum());
    for layer in Layer::STREAMED {
        let reach = reach_of(layer);
        let (role, weight, scope_far_m) = match layer {
            Layer::District => (Role::Level { coarser: None }, 1.5, 0.0),
            Layer::Block => (Role::Level { coarser: Some(Layer::District.id()) }, 1.5, 0.0),
            Layer::Geometry => (Role::Level { coarser: Some(Layer::Block.id()) }, 1.0, SCOPE_FAR_M),
            Layer::Detail => (Role::Additive { level: Layer::Geometry.id() }, 1.0, SCOPE_FAR_M),
            Layer::GroundMap => (Role::Additive { level: Layer::Geometry.id() }, 0.2, SCOPE_FAR_M),
            Layer::Nav => (Role::Simulation, 2.5, 0.0),
            Layer::Entities => (Role::Simulation, 2.0, 0.0),
            Layer::Audio => (Role::Heard, 0.8, 0.0),
            _ => (Role::Ground, 4.0, 0.0),
        };
        let needs = [Layer::Collision, Layer::Nav].map(|needed| (layer == Layer::Entities).then_some(needed.id()));
        let (tile_m, grounded) = (pack.layout.grid(layer).tile_m(), matches!(role, Role::Simulation | Role::Heard));
        let spec = LayerSpec { role, tile_m, reach, weight, scope_far_m, grounded, needs };
        match pack.limits(layer) {
            Some(limits) => add_paged_layer(&mut catalog, pack.clone(), layer, spec, limits)?,
            None => add_listed_layer(&mut catalog, pack, layer, spec)?,
        }
    }
    Ok(catalog)
}
