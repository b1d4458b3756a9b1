//! What no map has: a building's parapets, chimneys and roof machinery.

use super::Town;
use super::buildings::Building;
use crate::city::convex::Frame;
use crate::city::site::Site;
use crate::city::things::{Form, Part, Prism, Roof};
use glam::DVec2;

const PARAPET_M: f64 = 0.5;

pub fn add(site: &mut Site<Town>, building: &Building) {
    site.things.prisms.extend_from_slice(&building.prisms);
    for prism in &building.prisms {
        let (part, polygon) = (prism.part, &prism.outline.polygon);
        let is_open_above = |spot: DVec2| {
            building
                .prisms
                .iter()
                .all(|other| other.part.top_m <= part.top_m || other.outline.polygon.signed_distance(spot) > 1.5)
        };
        let mut anywhere = || {
            part.footprint.frame.at(
                site.rng.between([-0.8, 0.8]) * part.footprint.half.x,
                site.rng.between([-0.8, 0.8]) * part.footprint.half.y,
            )
        };
        let spots = Vec::from_iter((0..(polygon.area() / 90.0).min(14.0) as u32).map(|_| anywhere()));
        match prism.roof {
            Roof::Flat if !building.is_house && polygon.area() > 50.0 && is_open_above(polygon.0[0][0]) => {
                let top_m = part.top_m + PARAPET_M;
                let rim = Part { bottom_m: part.top_m, top_m, trim_m: PARAPET_M, ..part }
                    .of(site.material("trim"))
                    .ornament();
                site.things.prisms.push(Prism {
                    part: rim,
                    eaves_m: top_m,
                    roof: Roof::Open,
                    outline: prism.outline.clone(),
                });
                for origin in
                    spots.into_iter().filter(|&spot| polygon.signed_distance(spot) < -2.2 && is_open_above(spot))
                {
                    let name = site.rng.pick(&site.plan.styles.roof_props);
                    site.prop(name, Frame { origin, ..part.footprint.frame }, part.top_m);
                }
            }
            Roof::Gabled if building.is_house => {
                let stack = part.footprint.piece(site.rng.between([-0.7, 0.7]) * part.footprint.half.x, 0.0, 0.3, 0.45);
                let chimney = Part { bottom_m: part.top_m - 0.6, ..part.topped(Form::Box, stack, 0.7) };
                site.things.parts.extend(
                    polygon.contains(stack.frame.origin).then_some(chimney.of(site.material("roof_brown")).ornament()),
                );
            }
            _ => {}
        }
    }
}
