//! From outlines and their parts to prisms that stand on the ground and leave the roads clear.

use super::facades::{Appearance, Kind, Neighbourhood, roof_of, tagged_height_m};
use super::features::Footing;
use super::fronts;
use super::index::Index;
use super::pier_decks;
use super::piers::Piers;
use super::roads::{Roads, Setting};
use super::tags::Tags;
use super::terrain::Terrain;
use crate::city::convex::{Convex, Footprint};
use crate::city::polygon::{Outline, Polygon, Region};
use crate::city::random::Seed;
use crate::city::site::FOOTING_M;
use crate::city::styles::Styles;
use crate::city::things::{Form, Part, Prism, Roof};
use crate::pack::{Layer, Pattern};
use crate::space::{Tile, direction};
use glam::DVec2;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Parts that cover this share of their outline are the whole building.
const COVERED: f64 = 0.9;
const PORCH_MAX_M: f64 = 8.0;
const NEIGHBOURHOOD_M: f64 = 200.0;
const TOWN_COVERAGE: f64 = 0.12;
/// The headroom that is cut for a road, and how far from the middle of its lane.
const PASSAGE_M: f64 = 4.6;
const LANE_CLEAR_M: f64 = 1.5;
/// However steep its ground, this much of a building shows on the uphill side.
const SHOWING_M: f64 = 2.2;
const PROUD_M: f64 = 0.01;

pub struct Building {
    pub polygon: Polygon,
    pub footprint: Footprint,
    pub prisms: Vec<Prism>,
    pub is_house: bool,
    pub has_shops: bool,
    /// Whether its neighbourhood is so built up that the ground between is paved.
    pub is_in_town: bool,
}

/// What every prism of one building shares.
struct Lot<'a> {
    look: Appearance,
    /// The lowest and the highest ground.
    ground_m: [f64; 2],
    /// That of its ground floor, if it has a street front.
    front_m: Option<f64>,
    /// Where its walls begin.
    foot_m: f64,
    middle: DVec2,
    /// The direction of its longest wall that is also a neighbour's.
    party_wall: Option<DVec2>,
    styles: &'a mut Styles,
}

fn neighbourhoods(outlines: &[Footing]) -> FxHashMap<Tile, Neighbourhood> {
    let mut squares = FxHashMap::<_, (f64, Vec<f64>)>::default();
    for Footing { polygon, tags } in outlines {
        let square = squares.entry(Tile::at(polygon.0[0][0], NEIGHBOURHOOD_M)).or_default();
        // One large shed does not make a town centre.
        square.0 += polygon.area().min(1200.0);
        square.1.extend(tagged_height_m(tags));
    }
    let sum_up = |(tile, (area_m2, mut heights_m)): (Tile, (f64, Vec<f64>))| {
        heights_m.sort_by(f64::total_cmp);
        let height_m = heights_m.get(heights_m.len() / 2).copied().filter(|_| heights_m.len() >= 5);
        (tile, Neighbourhood { coverage: (area_m2 / NEIGHBOURHOOD_M.powi(2)).min(0.7), height_m })
    };
    squares.into_iter().map(sum_up).collect()
}

fn party_wall(number: usize, outlines: &Index<Footing>) -> Option<DVec2> {
    let polygon = &outlines.all[number].polygon;
    let others = Vec::from_iter(outlines.near(&polygon.extent().grown(0.3)).filter(|other| other.0 != number));
    let is_shared = |(from, to): &(DVec2, DVec2)| {
        others.iter().any(|other| other.1.polygon.signed_distance(from.midpoint(*to)).abs() < 0.3)
    };
    let runs = polygon.sides().filter(is_shared).map(|(from, to)| to - from);
    runs.max_by(|a, b| a.length().total_cmp(&b.length())).filter(|run| run.length() > 4.0).map(DVec2::normalize)
}

fn is_shelter(tags: &Tags) -> bool {
    let is_roof = |key: &&str| matches!(tags.get(key), "roof" | "canopy" | "carport");
    ["building", "building:part"].iter().any(is_roof) || tags.get("wall") == "no"
}

/// Whether a building or a part is only a roof. So is a part of a shelter, unless it is a post or a room.
fn is_open_below(polygon: &Polygon, tags: &Tags, whole: &Tags) -> bool {
    is_shelter(tags) || (is_shelter(whole) && tags.get("building:part") == "yes" && polygon.thickness_m() > 1.0)
}

impl Lot<'_> {
    /// The box that its roof is laid out in. In a terrace, the ridge runs on from house to house.
    fn roof_box(&self, polygon: &Polygon, tags: &Tags) -> Footprint {
        let fitted = polygon.fitted_box();
        let degrees = tags.bearing_deg("roof:direction");
        let turns = [fitted.frame.ahead, fitted.frame.right(), -fitted.frame.ahead, -fitted.frame.right()];
        let ahead = match (degrees.map(|degrees| direction(degrees.to_radians())), tags.get("roof:orientation")) {
            (Some(down), _) => turns.into_iter().max_by(|a, b| a.dot(down).total_cmp(&b.dot(down))),
            (_, "across") => Some(turns[1]),
            (_, "along") => None,
            _ => self.party_wall.filter(|_| self.look.kind == Kind::House),
        };
        ahead.map_or(fitted, |ahead| polygon.box_facing(ahead))
    }

    /// A height that is tagged counts from the lowest ground, as mappers measure it. Floors count from the middle.
    fn prism(&mut self, polygon: Polygon, tags: &Tags, whole: &Tags) -> Prism {
        let (look, footprint) =
            (self.look.painted(whole, self.styles).painted(tags, self.styles), self.roof_box(&polygon, tags));
        let fits = polygon.area() > 0.7 * 4.0 * footprint.half.element_product() && polygon.0.len() == 1;
        let usual = if look.roof == Roof::Hipped && self.party_wall.is_some() { Roof::Gabled } else { look.roof };
        let roof = roof_of(tags).unwrap_or(if fits && tags.has("building") { usual } else { Roof::Flat });
        let roof = if polygon.0.len() > 1 && matches!(roof, Roof::Pyramid | Roof::Dome) { Roof::Mansard } else { roof };
        let floor_m = self.styles.bay_and_floor_m(look.wall).map_or(2.4, |sizes| sizes.1);
        let rise_m = match roof {
            Roof::Flat => 0.0,
            Roof::Dome | Roof::Pyramid => footprint.half.min_element(),
            _ if look.kind == Kind::Works => (footprint.half.y * 0.2).min(3.0),
            Roof::Mansard => 2.8,
            _ => (footprint.half.y * 0.65).min(if look.kind == Kind::Church { 8.0 } else { 4.0 }),
        };
        let tagged_rise_m = tags.length_m("roof:height").or(tags.count("roof:levels").map(|floors| floors * 2.8));
        let rise_m = tagged_rise_m.filter(|_| roof != Roof::Flat).unwrap_or(rise_m);

        let (low_m, high_m) = (self.ground_m[0].max(0.0), self.ground_m[1].max(0.0));
        let floors = tags.count("building:levels");
        let height_m = tags.length_m("height").or(whole.length_m("height").filter(|_| floors.is_none()));
        let floors = floors.or(whole.count("building:levels")).unwrap_or(look.floors);
        let datum_m = if height_m.is_some() { low_m } else { low_m.midpoint(high_m) };
        let stilts_m = tags.length_m("min_height").or(tags.count("building:min_level").map(|floors| floors * floor_m));
        let is_canopy = is_open_below(&polygon, tags, whole) && stilts_m.is_none();
        let canopy_m = if whole.get("building") == "carport" { 3.0 } else { 5.4 };
        let top_m = datum_m + height_m.unwrap_or(if is_canopy { canopy_m } else { floors * floor_m + 0.3 + rise_m });
        let top_m = top_m.max(high_m + SHOWING_M.min(top_m - datum_m));
        let bottom_m = match stilts_m {
            _ if is_canopy => top_m - 0.5 - rise_m.min(tagged_rise_m.map_or(1.0, |_| (top_m - high_m - 3.0).max(1.0))),
            Some(stilts_m) => (datum_m + stilts_m).min(top_m - 0.3),
            None => self.foot_m,
        };
        let rise_m = rise_m.min(
            (top_m - bottom_m.max(datum_m)) * if tagged_rise_m.is_some() || stilts_m.is_some() { 1.0 } else { 0.45 },
        );
        let form = if matches!(roof, Roof::Gabled | Roof::Hipped) { Form::Gable(rise_m) } else { Form::Box };
        let cover = if roof == Roof::Flat { look.flat_roof } else { look.pitched_roof };
        let (wall, seed, coarsest, middle) = (look.wall, look.seed, Layer::Skyline, self.middle);
        // Its doors meet the pavement.
        let datum_m = self
            .front_m
            .filter(|_| bottom_m < datum_m)
            .map_or(datum_m, |front_m| front_m.min(top_m - rise_m - SHOWING_M).max(bottom_m + 0.2));
        let part = Part {
            form,
            footprint,
            bottom_m,
            top_m,
            datum_m,
            wall,
            roof: cover,
            seed,
            coarsest,
            solid: true,
            trim_m: f64::INFINITY,
            middle,
        };
        Prism { part, eaves_m: top_m - rise_m, roof, outline: Arc::new(polygon.into()) }
    }

    /// Its parts, and whatever of its outline they leave.
    fn prisms(&mut self, whole: &Footing, parts: &[&Footing]) -> Vec<Prism> {
        let mut prisms =
            Vec::from_iter(parts.iter().map(|part| self.prism(part.polygon.clone(), &part.tags, &whole.tags)));
        let own = self.prism(whole.polygon.clone(), &whole.tags, &whole.tags);
        if parts.is_empty() {
            return vec![own];
        }
        let is_aloft = |prism: &&Prism| prism.part.bottom_m > prism.part.datum_m;
        let region_of = |prisms: &mut dyn Iterator<Item = &Prism>| {
            prisms.map(|prism| prism.outline.polygon.clone()).collect::<Region>()
        };
        // A part that stands on the roof takes nothing from the building under it.
        let is_within = |prism: &&Prism| prism.part.bottom_m < own.eaves_m - 0.5 || is_shelter(&whole.tags);
        let within = Vec::from_iter(prisms.iter().filter(is_within).cloned());
        // Nothing is built under a porch. Roofs that cover the building, or crown a tall one, are no porches.
        let is_tall = own.part.top_m - own.part.datum_m > PORCH_MAX_M;
        let is_porch = |(part, prism): &(&&Footing, &Prism)| {
            let is_raised = part.tags.has("min_height") || part.tags.has("building:min_level");
            let is_on_top = is_tall && prism.part.top_m > own.eaves_m - 0.5;
            is_shelter(&part.tags) && !is_raised && !is_on_top
        };
        let mut porches = region_of(&mut parts.iter().zip(&prisms).filter(is_porch).map(|porch| porch.1));
        let indoors_m2: f64 = whole.polygon.region().without(&porches).iter().map(Polygon::area).sum();
        if indoors_m2 < (1.0 - COVERED) * whole.polygon.area() {
            porches.0.clear();
        }
        let grounded = region_of(&mut within.iter().filter(|prism| !is_aloft(prism)));
        let aloft = Region::from_iter(region_of(&mut within.iter().filter(is_aloft)).without(&porches));
        let rest = whole.polygon.region().without(&region_of(&mut within.iter()));
        if rest.iter().map(Polygon::area).sum::<f64>() < (1.0 - COVERED) * whole.polygon.area()
            && !grounded.0.is_empty()
        {
            return prisms;
        }
        prisms.extend(slice(&own, rest, own.part.bottom_m, None));
        let under_m = within.iter().filter(is_aloft).map(|prism| prism.part.bottom_m).reduce(f64::min);
        let under = aloft.shared_with(&whole.polygon.region()).into_iter().collect::<Region>().without(&grounded);
        prisms.extend(slice(&own, under, own.part.bottom_m, under_m));
        prisms
    }
}

/// Of `prism`, what lies over `polygons` from `bottom_m` up to `top_m`, or else to its roof.
fn slice(prism: &Prism, polygons: Vec<Polygon>, bottom_m: f64, top_m: Option<f64>) -> impl Iterator<Item = Prism> {
    let has_height = top_m.unwrap_or(prism.part.top_m) > bottom_m + 0.05;
    polygons.into_iter().filter(move |polygon| has_height && polygon.thickness_m() > 0.15).map(move |polygon| {
        let is_whole = polygon.area() > 0.98 * prism.outline.polygon.area();
        let keeps_roof = top_m.is_none()
            && bottom_m <= prism.eaves_m
            && (is_whole || !matches!(prism.roof, Roof::Dome | Roof::Pyramid));
        let (top_m, footprint) = (top_m.unwrap_or(prism.part.top_m), polygon.fitted_box());
        let outline = Arc::new(polygon.into());
        match keeps_roof && prism.roof != Roof::Flat {
            true => Prism { part: Part { bottom_m, ..prism.part }, outline, ..*prism },
            false => Prism {
                part: Part { form: Form::Box, footprint, bottom_m, top_m, ..prism.part },
                outline,
                eaves_m: top_m,
                roof: Roof::Flat,
            },
        }
    })
}

/// With a passage cut for each road that runs through it.
fn clear_roads(prism: Prism, roads: &Roads) -> Vec<Prism> {
    let (polygon, part) = (&prism.outline.polygon, &prism.part);
    let (mut lanes, mut floor_m, mut ceiling_m) = (Vec::new(), f64::MAX, f64::MIN);
    for (_, segment) in roads
        .segments
        .near(&polygon.extent())
        .filter(|(_, segment)| roads.class(segment).kind.is_some() && segment.setting != Setting::Tunnel)
    {
        let lane = segment.strip(roads.class(segment).lane_m() + LANE_CLEAR_M);
        if !prism.outline.pieces.iter().any(|piece| piece.overlaps(&lane)) {
            continue;
        }
        let shared = polygon.region().shared_with(&[lane.clone()].into_iter().collect());
        let heights_m =
            Vec::from_iter(shared.iter().flat_map(|own| &own.0[0]).map(|&corner| segment.nearest(corner).y));
        let is_in_the_way = heights_m.iter().any(|&road_m| road_m + 3.0 > part.bottom_m && road_m < part.top_m);
        // A drive that ends at a garage's door is no way through it.
        let is_door = !roads.class(segment).is_busy()
            && roads.network.ends_of(segment.line).iter().any(|&end| {
                let vertex = &roads.network.vertices[end];
                vertex.links.len() == 1 && polygon.signed_distance(vertex.spot).abs() < 1.5
            });
        if is_in_the_way && !is_door && shared.iter().map(Polygon::area).sum::<f64>() > 0.2 {
            // A passage is mapped from wall to wall, and cut just so would keep a sliver of each wall that it meets aslant.
            let (frame, class) = (segment.frame(), roads.class(segment));
            let half_m = class.half_m.max(class.lane_m() + LANE_CLEAR_M);
            let middle = frame.moved(0.0, segment.length_m() / 2.0);
            lanes.extend([lane, Footprint::new(middle, half_m, segment.length_m() / 2.0 + half_m).outline()]);
            floor_m = heights_m
                .iter()
                .map(|road_m| if segment.is_raised() { road_m - 1.0 } else { f64::MIN })
                .fold(floor_m, f64::min);
            ceiling_m = heights_m.iter().map(|road_m| road_m + PASSAGE_M).fold(ceiling_m, f64::max);
        }
    }
    if lanes.is_empty() {
        return vec![prism];
    }
    let (beside, floor_m) = (polygon.region().without(&lanes.into_iter().collect()), floor_m.max(part.bottom_m));
    let is_taller = prism.eaves_m > ceiling_m + 0.1;
    let mut slices = Vec::from_iter(slice(&prism, vec![polygon.clone()], part.bottom_m, Some(floor_m)));
    slices.extend(slice(&prism, beside, floor_m, is_taller.then_some(ceiling_m)));
    slices.extend(slice(&prism, vec![polygon.clone()], ceiling_m, None).filter(|_| is_taller));
    if slices.is_empty() {
        // It is low and lies wholly over the road, as a toll gate's roof does.
        slices.extend(slice(&prism, vec![polygon.clone()], ceiling_m, Some(ceiling_m + 0.5)));
    }
    slices
}

/// Maps often have two buildings or parts with one wall. Each is made larger by a few centimetres, which differ from one
/// number to the next, so that one of them shows.
fn stood_proud((prism, number): (Prism, usize)) -> Prism {
    let Footprint { frame, half } = prism.part.footprint;
    let scale = 1.0 + PROUD_M * (number % 5) as f64 / half.max_element().max(1.0);
    let grown = |ring: &Vec<DVec2>| Vec::from_iter(ring.iter().map(|&corner| frame.origin.lerp(corner, scale)));
    let polygon = Polygon(prism.outline.polygon.0.iter().map(grown).collect());
    let pieces = prism.outline.pieces.iter().map(|piece| Convex(grown(&piece.0))).collect();
    Prism { outline: Arc::new(Outline { polygon, pieces }), ..prism }
}

pub fn raise(
    outlines: &Index<Footing>,
    parts: &[Footing],
    terrain: &Terrain,
    roads: &Roads,
    piers: &Piers,
    seed: Seed,
    styles: &mut Styles,
) -> Index<Building> {
    let (mut parts_of, mut loose) = (vec![Vec::new(); outlines.all.len()], Vec::new());
    for part in parts {
        let shared_m2 = |outline: &Footing| {
            outline.polygon.region().shared_with(&part.polygon.region()).iter().map(Polygon::area).sum::<f64>()
        };
        let owners = outlines.near(&part.polygon.extent()).map(|(number, outline)| (shared_m2(outline), number));
        match owners.filter(|owner| owner.0 > 0.5 * part.polygon.area()).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, number)) => parts_of[number].push(part),
            None => loose.push(part),
        }
    }
    let (around, mut buildings) = (neighbourhoods(&outlines.all), Vec::new());
    for (number, whole) in outlines.all.iter().chain(loose).enumerate() {
        let (polygon, footprint) = (whole.polygon.clone(), whole.polygon.fitted_box());
        let around = around.get(&Tile::at(polygon.0[0][0], NEIGHBOURHOOD_M)).copied().unwrap_or_default();
        let look = Appearance::of(&whole.tags, polygon.area(), around, &mut seed.of("look").rng(number), styles);
        let is_house = matches!(look.kind, Kind::House | Kind::Shed);
        let party_wall =
            (number < outlines.all.len() && look.roof != Roof::Flat).then(|| party_wall(number, outlines)).flatten();
        let edge = polygon.sides().flat_map(|(from, to)| [0.0, 0.25, 0.5, 0.75].map(|share| from.lerp(to, share)));
        let spots = Vec::from_iter(edge.chain([footprint.frame.origin]));
        let ground_m @ [low_m, high_m] = terrain.range_m(spots.iter().copied());
        let is_on_a_pier = low_m < 0.0 && spots.iter().all(|&spot| terrain.height(spot) > -0.3 || piers.hold(spot));
        let foot_m = match is_on_a_pier && spots.iter().any(|&spot| piers.hold(spot)) {
            true => -pier_decks::DEPTH_M / 2.0,
            // Coarser levels have coarser ground, which on a slope may be lower.
            false => low_m - FOOTING_M - (high_m.max(0.0) - low_m.max(0.0)).min(4.0),
        };
        let front_m = fronts::ground_floor_m(&polygon, is_house, terrain, roads);
        let mut lot = Lot { look, ground_m, front_m, foot_m, middle: footprint.frame.origin, party_wall, styles };
        let prisms = lot.prisms(whole, parts_of.get(number).map_or(&[], |parts| parts));
        let prisms = Vec::from_iter(
            prisms.into_iter().flat_map(|prism| clear_roads(prism, roads)).zip(number..).map(stood_proud),
        );
        let has_shops = prisms.iter().any(|prism| styles.row(prism.part.wall).has(Pattern::Shops));
        let is_in_town = around.coverage > TOWN_COVERAGE && !is_house;
        buildings.push(Building { polygon, footprint, prisms, is_house, has_shops, is_in_town });
    }
    // A building belongs to the cell under the middle of its box, which may lie outside its own outline.
    Index::new(buildings, |building| {
        building.polygon.extent().union(&crate::space::Rect::around(building.footprint.frame.origin, DVec2::ZERO))
    })
}
