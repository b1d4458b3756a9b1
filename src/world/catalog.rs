//! The catalog of a pack. It keeps nothing for each tile, but asks the pack, whose pages come and go.

use super::AlwaysResident;
use crate::measure::DetailMeter;
use crate::pack::{Layer, Pack, Refinement, SEA_LEVEL_M};
use crate::space::{Bounds, Key};
use crate::stream::{Catalog, LayerSpec, Occluders, Payload, PayloadLimits, Reach, Role, TileError};
use anyhow::Result;
use std::sync::Arc;

/// How far `geometry` and `detail` reach through the scope.
const SCOPE_FAR_M: f64 = 2000.0;
/// Format 2 does not say how high the cells of a page reach.
const ANY_HEIGHT_M: f64 = 1e5;

fn payload(pack: &Pack, key: Key) -> Option<Payload> {
    let (layer, entry) = (Layer::of(key), pack.entry(key)?);
    let bounds = match layer {
        // The streamer must want all the ground that the simulation waits for, so both go by the same bounds.
        Layer::Collision => pack.ground_bounds(key.tile)?,
        Layer::Index if pack.format < 3 => Bounds::over(pack.layout.square(key), -ANY_HEIGHT_M, ANY_HEIGHT_M),
        _ => entry.bounds,
    };
    let bytes = if layer.is_page() { pack.page_bytes(key, entry.bytes) } else { entry.bytes };
    Some(Payload { packed_bytes: entry.packed_bytes, bytes, bounds })
}

/// A tile that is not listed has the most that its page or its layer says it can.
fn error(pack: &Pack, key: Key) -> TileError {
    let of_page = || {
        let is_told = pack.format > 2 && matches!(Layer::of(key), Layer::Block | Layer::Geometry);
        pack.refinement(pack.layout.page_of(key).filter(|_| is_told)?)
    };
    match pack.refinement(key).or_else(of_page) {
        Some(Refinement { error_m, top_m }) => TileError::new(error_m.into(), top_m.into()),
        None => TileError::new(pack.limits(Layer::of(key)).error_m.into(), f64::INFINITY),
    }
}

fn spec(pack: &Pack, layer: Layer, reach: Reach) -> LayerSpec {
    let over = |coarser: Layer| Role::Level { coarser: (!pack.layout.is_whole(coarser)).then_some(coarser.id()) };
    let (role, weight, scope_far_m) = match layer {
        Layer::BlockIndex | Layer::Index => (Role::Shared, 4.0, 0.0),
        Layer::Skyline => (over(Layer::CoarseSkyline), 1.5, 0.0),
        Layer::District => (over(Layer::Skyline), 1.5, 0.0),
        Layer::Block => (over(Layer::District), 1.5, 0.0),
        Layer::Geometry => (over(Layer::Block), 1.0, SCOPE_FAR_M),
        Layer::Detail => (Role::Additive { level: Layer::Geometry.id() }, 1.0, SCOPE_FAR_M),
        Layer::GroundMap => (Role::Additive { level: Layer::Geometry.id() }, 0.2, SCOPE_FAR_M),
        Layer::Nav => (Role::Simulation, 2.5, 0.0),
        Layer::Entities => (Role::Simulation, 2.0, 0.0),
        Layer::Audio => (Role::Heard, 0.8, 0.0),
        Layer::Sight => (Role::Heard, 0.5, 0.0),
        Layer::Picture => (Role::Heard, 0.05, 0.0),
        _ => (Role::Ground, 4.0, 0.0),
    };
    let needs = [Layer::Collision, Layer::Nav].map(|needed| (layer == Layer::Entities).then_some(needed.id()));
    let grounded = matches!(role, Role::Simulation | Role::Heard) && layer != Layer::Picture;
    LayerSpec { role, tile_m: pack.layout.tile_m(layer), reach, weight, scope_far_m, grounded, needs }
}

fn add_layer(catalog: &mut Catalog, pack: &Arc<Pack>, layer: Layer, spec: LayerSpec) -> Result<()> {
    let (most, [of_payloads, of_errors, of_pages]) = (pack.limits(layer), [(); 3].map(|()| pack.clone()));
    let largest_page = pack.entries(layer).filter(|_| layer.is_page()).filter_map(|(key, _)| payload(pack, key));
    let bytes = largest_page.map(|page| page.bytes).fold(most.bytes.into(), u64::max);
    let limits = PayloadLimits { bytes, overhang_m: most.overhang_m.into() };
    catalog.add_computed_layer(spec, limits, move |tile| payload(&of_payloads, layer.at(tile)))?;
    if (spec.role.is_drawn() && pack.format > 1) || (layer.is_page() && pack.format > 2) {
        catalog.set_errors(layer.id(), move |tile| error(&of_errors, layer.at(tile)))?;
        catalog.set_error_max(layer.id(), most.error_m.into())?;
    }
    if let Some(pages) = pack.layout.pages_of(layer) {
        catalog.set_pages(layer.id(), pages.id(), move |tile| of_pages.has_page(pages.at(tile)))?;
    }
    Ok(())
}

/// It has every [streamed](Layer::STREAMED) layer under its own number. One that an older format lacks, or has whole, is empty.
pub fn catalog(pack: &Arc<Pack>, reach_of: impl Fn(Layer) -> Reach) -> Result<Catalog> {
    let mut catalog = Catalog::new(pack.layout.area(), AlwaysResident::of(pack).bytes());
    for layer in Layer::STREAMED {
        let spec = spec(pack, layer, reach_of(layer));
        if layer.is_in(pack.format) && !pack.layout.is_whole(layer) {
            add_layer(&mut catalog, pack, layer, spec)?;
        } else {
            catalog.add_layer(LayerSpec { role: Role::Shared, ..spec }, |_| None)?;
        }
    }
    Ok(catalog)
}

/// Its reference has the default radii, whatever a run's own are. A pack of format 1 has no heights, and is taken as flat.
pub fn detail_meter(catalog: &Catalog, heights: Option<Arc<Occluders>>) -> DetailMeter {
    let mut reference = catalog.clone();
    for layer in Layer::DRAWN {
        let [near_m, far_m] = layer.default_radii_m();
        reference.set_reach(layer.id(), Reach { near_m, far_m }).expect("the default radii suit any city");
    }
    let Some(heights) = heights else { return DetailMeter::new(&reference, 0.0, |_| 0.0) };
    let (heights_m, per_m) =
        (std::array::from_fn::<_, 256, _>(|level| heights.height_of(level as u8)), 1.0 / heights.step_m());
    let top_m = heights_m[usize::from(heights.levels.iter().copied().max().unwrap_or(0))];
    DetailMeter::new(&reference, top_m.max(0.0).into(), move |spot| {
        let level = heights.level_at(((spot - heights.area.min) * per_m).as_vec2());
        level.map_or(SEA_LEVEL_M, |level| f64::from(heights_m[usize::from(level)]).max(SEA_LEVEL_M))
    })
}
