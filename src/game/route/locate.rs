//! Finding a route's latitudes and longitudes in a city.

use super::{Route, Spot, Step};
use crate::pack::{Collision, Layer, Pack, Projection, SEA_LEVEL_M, WorldMetadata};
use crate::space::{Tile, flat, lifted};
use anyhow::{Context, Result};
use glam::{DVec2, Vec3};

/// The lowest dry surface at `spot`, which is the ground or a pier, and not a roof. With none, it is the water.
pub(super) fn ground_m(pack: &Pack, spot: DVec2) -> Result<f64> {
    let key = Layer::Collision.at(Tile::at(spot, pack.layout.cell_m));
    let (buffer, local) = (pack.load(key)?, spot - pack.layout.anchor(key));
    let collision = Collision::decode(&buffer)?;
    let height_m = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|index| Vec3::from(collision.vertices[index as usize]).as_dvec3());
        let weights = [(b, c), (c, a), (a, b)].map(|(from, to)| flat(from - to).perp_dot(local - flat(from)));
        let sum: f64 = weights.iter().sum();
        let is_under = sum > 1e-6 && weights.iter().all(|&weight| weight >= -1e-6);
        is_under.then(|| (a.y * weights[0] + b.y * weights[1] + c.y * weights[2]) / sum)
    };
    let dry = collision.triangles.iter().filter_map(height_m).filter(|&height_m| height_m > SEA_LEVEL_M);
    Ok(dry.reduce(f64::min).unwrap_or(SEA_LEVEL_M))
}

pub(super) fn locate(pack: &Pack, metadata: &WorldMetadata, spot: &mut Spot) -> Result<()> {
    let Spot::OnEarth(place, y) = *spot else { return Ok(()) };
    let survey =
        metadata.survey.as_ref().context("lat and lon need a city that was baked from a map; name one with --world")?;
    let at = Projection::new(survey.origin).spot(place);
    // Rails may lead in from outside, but swapped coordinates must not.
    let beyond_m = pack.layout.area().grown(-0.01).distance(at);
    anyhow::ensure!(
        beyond_m <= if y.is_some() { pack.layout.side_m } else { 0.0 },
        "lat = {}, lon = {} is {:.1} km outside the city, whose middle is at lat = {:.4}, lon = {:.4}",
        place.lat,
        place.lon,
        beyond_m / 1e3,
        survey.origin.lat,
        survey.origin.lon
    );
    *spot = match y {
        Some(y) => Spot::At(lifted(at, y)),
        None => Spot::Ground(lifted(at, ground_m(pack, at)?)),
    };
    Ok(())
}

impl Route {
    /// With every place on Earth turned into a position in this city.
    pub(in crate::game) fn located(mut self, pack: &Pack, metadata: &WorldMetadata) -> Result<Self> {
        if let [Step::Track(track)] = &self.steps[..] {
            return Self::of_replay(&self.name, track.replay(pack, metadata)?);
        }
        locate(pack, metadata, &mut self.start).context("start")?;
        for (number, step) in (1..).zip(&mut self.steps) {
            if let Step::Teleport(to) | Step::RailsOnEarth { to, .. } = step {
                locate(pack, metadata, to).with_context(|| format!("step {number}"))?;
            }
            if let Step::RailsOnEarth { to: Spot::At(to) | Spot::Ground(to), speed_m_s } = *step {
                *step = Step::Rails { to, speed_m_s };
            }
        }
        self.checked()
    }
}
