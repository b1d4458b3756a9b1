//! People's own models: reading each file once, and standing it wherever the recipe says.

mod asset;
mod collision;
mod levels;
mod simplify;

pub use levels::TileMaterials;

use super::convex::{Footprint, Frame};
use super::land::{KERB_M, Land};
use crate::pack::{ImportedVertex, Placement, Recipe, SEA_LEVEL_M};
use crate::space::{Rect, direction, facing, lifted};
use anyhow::{Context, Result, ensure};
use asset::Asset;
use glam::{DAffine3, DVec2, DVec3, Vec3};
use std::collections::BTreeMap;
use std::sync::Arc;

const SIZE_MAX_M: f64 = 2000.0;
/// In all that a recipe places, after each file has been brought within a cell's allowance.
const PLACED_TRIANGLES_MAX: usize = 50_000_000;

pub struct Placed {
    asset: Arc<Asset>,
    scale: f64,
    world_from_model: DAffine3,
    pub footprint: Footprint,
    /// Its surface in the world, in triangles that are each no longer than a cell.
    pub solid: Vec<[DVec3; 3]>,
}

pub fn place_all(recipe: &Recipe, land: &dyn Land) -> Result<Vec<Placed>> {
    let (mut assets, mut triangles) = (BTreeMap::new(), 0);
    let mut place = |placement: &Placement| {
        if !assets.contains_key(&placement.file) {
            // Recipes travel between systems, and Windows takes either slash.
            let path = recipe.folder.join(placement.file.replace('\\', "/"));
            assets.insert(placement.file.clone(), Arc::new(Asset::read(&path)?));
        }
        triangles += assets[&placement.file].triangles();
        ensure!(
            triangles <= PLACED_TRIANGLES_MAX,
            "the models up to it have more than {PLACED_TRIANGLES_MAX} triangles"
        );
        Placed::new(assets[&placement.file].clone(), placement, land)
    };
    recipe.models.iter().enumerate().map(|(index, model)| place(model).with_context(|| model.label(index))).collect()
}

impl Placed {
    fn new(asset: Arc<Asset>, placement: &Placement, land: &dyn Land) -> Result<Self> {
        let (size_m, heading) = (asset.size * placement.scale, placement.heading_deg.to_radians());
        let longest_m = size_m.max_element();
        ensure!(
            (0.01..=SIZE_MAX_M).contains(&longest_m),
            "it is {longest_m:.3} m across, and must be from 0.01 to {SIZE_MAX_M} m; change its scale"
        );
        let frame = Frame { origin: DVec2::from_slice(&placement.at), ahead: direction(heading) };
        let footprint = Footprint::new(frame, size_m.x / 2.0, size_m.z / 2.0);
        let inside = footprint.corners().iter().all(|&corner| land.layout().area().grown(-0.001).contains(corner));
        ensure!(inside, "it reaches past the city's edge, which is {} m from the origin", land.layout().side_m / 2.0);
        // On a slope it sinks into the ground and does not float. A floor of its own lies just above the paving.
        let ground = footprint.corners().into_iter().chain([frame.origin]).map(|spot| land.height(spot));
        let foot_m = ground.fold(f64::MAX, f64::min).max(SEA_LEVEL_M) + KERB_M + 0.02;
        let world_from_model = DAffine3::from_scale_rotation_translation(
            DVec3::splat(placement.scale),
            facing(heading, 0.0),
            lifted(frame.origin, foot_m),
        );
        let mut placed = Self { asset, scale: placement.scale, world_from_model, footprint, solid: Vec::new() };
        placed.solid = placed.collision(land.layout().cell_m);
        Ok(placed)
    }

    fn place(&self, vertex: &ImportedVertex) -> DVec3 {
        self.world_from_model.transform_point3(Vec3::from(vertex.position).as_dvec3())
    }

    pub fn middle(&self) -> DVec2 {
        self.footprint.frame.origin
    }

    pub fn is_near(&self, area: &Rect) -> bool {
        self.footprint.extent().grown(1.0).overlap(area).is_some()
    }
}
