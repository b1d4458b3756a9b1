//! Making room for a model.

use super::things::Things;
use crate::city::convex::Footprint;
use crate::space::flat;
use glam::DVec2;

/// What is fixed to a building, such as a balcony, is no farther than this from its walls.
const FITTINGS_M: f64 = 1.5;

impl Things {
    /// Takes away every object that reaches under a model, whole and with its fittings. Roads and bridges stay.
    pub fn clear_lot(&mut self, model: &Footprint) {
        let lot = model.grown(0.5);
        let in_the_way = self
            .uprights()
            .map(|upright| upright.part)
            .filter(|part| part.footprint.outline().overlaps(&lot.outline()));
        let doomed: Vec<_> = in_the_way.map(|part| part.middle).collect();
        let gone = self.parts.extract_if(.., |part| doomed.contains(&part.middle));
        let gone =
            gone.chain(self.prisms.extract_if(.., |prism| doomed.contains(&prism.part.middle)).map(|prism| prism.part));
        let cleared: Vec<_> = gone.map(|part| part.footprint).chain([lot]).collect();
        let clear = |spot: DVec2| cleared.iter().all(|footprint| footprint.distance(spot) > FITTINGS_M);
        self.props.retain(|prop| clear(flat(prop.position)));
        self.entities.retain(|entity| lot.distance(flat(entity.position)) > FITTINGS_M);
        self.glows.retain(|glow| lot.distance(glow.centre) > 0.0);
        self.slabs.retain(|slab| clear(slab.middle()));
    }
}
