//! Finding a route's latitudes and longitudes in a city.

use super::{Route, Spot, Step};
use crate::pack::{Collision, Layer, Projection, SEA_LEVEL_M, WorldMetadata};
use crate::space::{Tile, flat, lifted};
use crate::world::World;
use crate::world::tileset::GroundMaker;
use anyhow::{Context, Result};
use glam::{DVec2, Vec3};

/// Finds the ground under places, outside any game.
pub(super) struct Locator<'a> {
    pub world: &'a World,
    pub metadata: &'a WorldMetadata,
    maker: Option<GroundMaker>,
}

/// The heights of the surfaces that face up at `local`.
fn surfaces_m(collision: Collision, local: DVec2) -> Vec<f64> {
    let height_m = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|index| Vec3::from(collision.vertices[index as usize]).as_dvec3());
        let weights = [(b, c), (c, a), (a, b)].map(|(from, to)| flat(from - to).perp_dot(local - flat(from)));
        let sum: f64 = weights.iter().sum();
        let is_under = sum > 1e-6 && weights.iter().all(|&weight| weight >= -1e-6);
        is_under.then(|| (a.y * weights[0] + b.y * weights[1] + c.y * weights[2]) / sum)
    };
    collision.triangles.iter().filter_map(height_m).collect()
}

impl<'a> Locator<'a> {
    pub fn new(world: &'a World, metadata: &'a WorldMetadata) -> Self {
        Self { world, metadata, maker: world.tileset().cloned().map(GroundMaker::new) }
    }

    /// In a city it is the lowest dry surface outside a tunnel, which is the ground or a pier and not a roof, or
    /// with none the water. In a tileset it is the highest, since plain ground lies under all of that.
    pub fn ground_m(&self, spot: DVec2) -> Result<f64> {
        let key = Layer::Collision.at(Tile::at(spot, self.world.layout().cell_m));
        let local = spot - self.world.layout().anchor(key);
        if let Some(maker) = &self.maker {
            let made = pollster::block_on(maker.cell(key.tile, &|_| ()))?;
            let collision = Collision { vertices: &made.vertices, triangles: &made.triangles, solids: &[] };
            return Ok(surfaces_m(collision, local).into_iter().fold(0.0, f64::max));
        }
        let buffer = self.world.pack().context("it has no ground")?.load(key)?;
        let dry = surfaces_m(Collision::decode(&buffer)?, local)
            .into_iter()
            .filter(|&height_m| height_m > SEA_LEVEL_M && !self.metadata.is_in_a_tunnel(lifted(spot, height_m)));
        Ok(dry.reduce(f64::min).unwrap_or(SEA_LEVEL_M))
    }

    pub fn locate(&self, spot: &mut Spot) -> Result<()> {
        let (layout, metadata) = (self.world.layout(), self.metadata);
        let Spot::OnEarth(place, y) = *spot else { return Ok(()) };
        let survey = metadata.survey.as_ref().context(
            "lat and lon need a city that was baked from a map, or a tileset on the globe; name one with --world",
        )?;
        let at = Projection::new(survey.origin).spot(place);
        // Rails may lead in from outside, but swapped coordinates must not.
        let beyond_m = layout.area().grown(-0.01).distance(at);
        anyhow::ensure!(
            beyond_m <= if y.is_some() { layout.side_m } else { 0.0 },
            "lat = {}, lon = {} is {:.1} km outside the city, whose middle is at lat = {:.4}, lon = {:.4}",
            place.lat,
            place.lon,
            beyond_m / 1e3,
            survey.origin.lat,
            survey.origin.lon
        );
        *spot = match y {
            Some(y) => Spot::At(lifted(at, y)),
            None => Spot::Ground(lifted(at, self.ground_m(at)?)),
        };
        Ok(())
    }
}

impl Route {
    /// With every place on Earth turned into a position in this city.
    pub(in crate::game) fn located(mut self, world: &World, metadata: &WorldMetadata) -> Result<Self> {
        let locator = Locator::new(world, metadata);
        if let [Step::Track(track)] = &self.steps[..] {
            return Self::of_replay(&self.name, track.replay(&locator)?);
        }
        world.tileset().inspect(|set| self.fit_to(set));
        locator.locate(&mut self.start).context("start")?;
        for (number, step) in (1..).zip(&mut self.steps) {
            if let Step::Teleport(to) | Step::RailsOnEarth { to, .. } = step {
                locator.locate(to).with_context(|| format!("step {number}"))?;
            }
            if let Step::RailsOnEarth { to: Spot::At(to) | Spot::Ground(to), speed_m_s } = *step {
                *step = Step::Rails { to, speed_m_s };
            }
        }
        self.checked()
    }
}
