//! A real place, from OpenStreetMap. See docs/maps.md.
//!
//! `read` and `extract` give the map's ways in metres, and `features` sorts them. `terrain` and `roads` then settle
//! every height. That much is made for the whole town at once; the rest is built for one district at a time.

mod area;
mod blanks;
mod bores;
mod buildings;
mod cover;
mod decks;
mod elevation;
mod extract;
mod facades;
mod features;
mod fittings;
mod fronts;
mod grid;
mod index;
mod kerbs;
mod kerbside;
mod names;
mod paving;
mod pier_decks;
mod piers;
mod places;
mod quays;
mod read;
mod rings;
mod roads;
mod shore;
mod sides;
mod tags;
mod terrain;

use super::import::Placed;
use super::land::Land;
use super::random::Seed;
use super::site::Site;
use super::source::Source;
use super::styles::Styles;
use super::things::Things;
use crate::pack::{Layer, Layout, Recipe, Survey, WorldMetadata};
use crate::space::{Rect, flat};
use anyhow::{Context, Result};
use buildings::Building;
use cover::Cover;
use elevation::Elevation;
use extract::Extract;
use features::Features;
use glam::DVec2;
use index::Index;
use piers::Piers;
use roads::{Network, ROOF_M, Roads, Segment, Setting, Streets};
use terrain::Terrain;

/// Nothing needs more room than this beside a path or a track.
const PATH_VERGE_M: f64 = 1.5;

pub struct Town {
    seed: Seed,
    layout: Layout,
    styles: Styles,
    terrain: Terrain,
    buildings: Index<Building>,
    covers: Index<Cover>,
    piers: Piers,
    roads: Roads,
    /// The middle of the helicopter's pad.
    helipad: DVec2,
    metadata: WorldMetadata,
}

impl Town {
    /// Leaves `recipe` as the pack is to have it: with the area, the size and the files of heights that were found.
    pub fn new(recipe: &mut Recipe) -> Result<Self> {
        let map = recipe.folder.join(recipe.osm.as_ref().context("the recipe has no map")?);
        let in_map = || format!("cannot use the map {}", map.display());
        let mut extract = Extract::read(&map, recipe.bbox.as_deref()).with_context(in_map)?;
        let (projection, area) = (extract.projection, extract.area);
        recipe.size_km = area.size_km();
        recipe.bbox = recipe.bbox.take().or_else(|| Some(area.in_degrees(&projection)));
        let (seed, layout, mut styles) = (Seed(recipe.seed.into()), recipe.layout(), Styles::at(projection.origin)?);
        let paths = Vec::from_iter(recipe.terrain.iter().map(|path| recipe.folder.join(path)));
        let elevation = (!paths.is_empty()).then(|| Elevation::read(&paths, projection, layout.area())).transpose()?;
        recipe.terrain = elevation.as_ref().map(|own| own.files.clone()).unwrap_or_default();

        let restrictions = std::mem::take(&mut extract.restrictions);
        let mut features = Features::of(extract, layout.area());
        features.check().with_context(in_map)?;
        let outlines = Index::new(std::mem::take(&mut features.buildings), |building| building.polygon.extent());
        let network = Network::new(std::mem::take(&mut features.roads), &features.signals, &outlines);
        let mut piers = Piers::new(std::mem::take(&mut features.piers));
        let mut terrain = Terrain::new(layout.area(), elevation, &mut features, &outlines, &network, &piers)?;
        let streets = Streets::new(&network, &terrain);
        terrain.restore_shores();
        let quays = quays::find(&features, &outlines, &terrain);
        terrain.dredge(&quays);
        piers.0.all.extend(quays);
        piers.join_to_land(&terrain);
        let driving_side = recipe.driving_side.unwrap_or_else(|| features.side.decide(projection.origin));
        let roads = Roads::new(network, streets, &terrain, driving_side, &mut features.counts[1]);
        let buildings = buildings::raise(&outlines, &features.parts, &terrain, &roads, &piers, seed, &mut styles);

        let mut metadata = roads.graph(&restrictions);
        let labels = names::labels(&features, &roads);
        let Features { covers, counts: [counted_buildings, counted_roads, areas], .. } = &mut features;
        metadata.survey = Some(Survey {
            origin: projection.origin,
            datum_m: terrain.datum_m,
            driving_side,
            has_coast: terrain.has_coast,
            buildings: counted_buildings.clone(),
            roads: counted_roads.clone(),
            areas: areas.clone(),
            labels,
        });
        let covers = Index::new(std::mem::take(covers), |cover| cover.polygon.extent());
        let mut town =
            Self { seed, layout, styles, terrain, buildings, covers, piers, roads, helipad: DVec2::ZERO, metadata };
        places::find(&mut town, &features.helipads);
        Ok(town)
    }

    /// Whether a thing of this radius would stand on dry land, clear of every building, road, railway and path.
    fn has_room(&self, spot: DVec2, radius_m: f64) -> bool {
        let is_clear_of = |segment: &Segment| {
            let past_kerb_m = flat(segment.nearest(spot)).distance(spot) - self.roads.class(segment).kerb_m();
            self.is_buried(segment) || (!segment.is_sunken() && past_kerb_m >= radius_m)
        };
        self.floor_m(spot) > -0.3
            && self.is_unbuilt(spot, radius_m)
            && self.roads.over(spot, radius_m + 1.0).all(|(_, own)| is_clear_of(own))
            && !self.roads.has_path_near(spot, radius_m.min(PATH_VERGE_M))
    }

    /// Whether it is a tunnel's, with its roof under the ground.
    fn is_buried(&self, segment: &Segment) -> bool {
        segment.setting == Setting::Tunnel && segment.lifts_m.iter().all(|&lift_m| lift_m < -ROOF_M)
    }

    /// Whether it is a cutting, or a tunnel that shows.
    fn is_exposed(&self, segment: &Segment) -> bool {
        segment.is_sunken() && !self.is_buried(segment)
    }

    fn is_unbuilt(&self, spot: DVec2, radius_m: f64) -> bool {
        let mut near = self.buildings.near(&Rect::around(spot, DVec2::splat(radius_m.max(0.0))));
        near.all(|(_, building)| building.polygon.signed_distance(spot) > radius_m)
    }
}

impl Land for Town {
    fn seed(&self) -> Seed {
        self.seed
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn styles(&self) -> &Styles {
        &self.styles
    }

    fn sample(&self, spot: DVec2) -> f64 {
        self.terrain.sample(spot)
    }

    fn street_sample(&self, spot: DVec2) -> Option<f64> {
        Some(self.roads.streets.sample(spot))
    }

    fn floor_m(&self, spot: DVec2) -> f64 {
        self.roads.paving_m(spot).unwrap_or_else(|| self.terrain.height(spot))
    }
}

impl Source for Town {
    fn land(&self) -> &dyn Land {
        self
    }

    fn things_in(&self, area: &Rect, models: &[Placed]) -> Things {
        let mut site = Site::new(self, self.seed.rng(0));
        // Lamps light the ground of their neighbours.
        let around = area.grown(20.0);
        for (number, building) in self.buildings.near(&around) {
            site.rng = self.seed.of("building").rng(number);
            fittings::add(&mut site, building);
            fronts::add(&mut site, building);
        }
        for (number, segment) in self.roads.segments.near(&around) {
            site.rng = self.seed.of("road").rng(number);
            decks::add(&mut site, number, segment);
            bores::add(&mut site, segment);
            kerbside::add(&mut site, segment);
        }
        places::add_helipad(&mut site);
        let cells = self.layout.grid(Layer::Geometry);
        let covers = cover::within(self.covers.near(&around).map(|(_, cover)| cover), &area.grown(self.layout.cell_m));
        for tile in cells.within(*area).tiles() {
            site.rng = self.seed.of("cell").rng(cells.index(tile).unwrap_or_default());
            paving::add(&mut site, tile.square(self.layout.cell_m), &covers);
            pier_decks::add(&mut site, tile.square(self.layout.cell_m));
            quays::moor_boats(&mut site, tile.square(self.layout.cell_m));
        }
        models
            .iter()
            .filter(|model| model.is_near(&area.grown(500.0)))
            .for_each(|model| site.things.clear_lot(&model.footprint));
        site.things
    }

    fn metadata(&self) -> WorldMetadata {
        self.metadata.clone()
    }
}
