//! The places that tours start from and routes can name, found in the map.

use super::Town;
use super::roads::{Setting, Surface};
use crate::city::convex::{Footprint, Frame};
use crate::city::land::Land;
use crate::city::site::Site;
use crate::city::things::Part;
use crate::pack::{Place, Road, RoadKind, Trigger, WorldMetadata};
use crate::space::{Rect, Tile, direction, flat, heading_of, lifted};
use glam::{DVec2, DVec3};
use petgraph::graph::DiGraph;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

const HELIPAD_HALF_M: f64 = 12.5;
const RUNWAY_MIN_M: f64 = 500.0;
/// Of the map's districts and villages, so many become places.
const NAMED_MAX: usize = 40;

/// Where most is built.
fn centre(town: &Town) -> DVec2 {
    const SQUARE_M: f64 = 200.0;
    let mut volumes = BTreeMap::<Tile, f64>::new();
    for prism in town.buildings.all.iter().flat_map(|building| &building.prisms) {
        let volume =
            prism.outline.polygon.area().min(1500.0) * (prism.part.top_m - prism.part.bottom_m.max(prism.part.datum_m));
        *volumes.entry(Tile::at(prism.part.middle, SQUARE_M)).or_default() += volume;
    }
    let around = |Tile { x, z }: Tile| {
        let tiles = (x - 1..=x + 1).flat_map(|x| (z - 1..=z + 1).map(move |z| Tile { x, z }));
        tiles.filter_map(|tile| volumes.get(&tile)).sum::<f64>() + volumes[&Tile { x, z }]
    };
    volumes
        .keys()
        .copied()
        .max_by(|&a, &b| around(a).total_cmp(&around(b)))
        .map_or(DVec2::ZERO, |tile| tile.square(SQUARE_M).centre())
}

/// For each node, how far it is from being somewhere that a car can tour from: 0 on a circuit of the largest network.
fn remoteness(metadata: &WorldMetadata) -> Vec<f64> {
    let busy = Vec::from_iter(metadata.roads.iter().filter(|road| !road.is(RoadKind::Alley)));
    let lawful = busy.iter().flat_map(|road| [*road, road.reversed()]).filter(Road::is_lawful);
    let components =
        petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(lawful.map(|road| (road.ends[0], road.ends[1]))));
    let mut remoteness = vec![3.0; metadata.nodes.len()];
    components
        .iter()
        .max_by_key(|nodes| nodes.len())
        .into_iter()
        .flatten()
        .for_each(|node| remoteness[node.index()] = 0.0);
    let mut neighbours = vec![Vec::new(); metadata.nodes.len()];
    for [from, to] in busy
        .iter()
        .map(|road| road.ends.map(|end| end as usize))
        .filter(|ends| remoteness[ends[0]] + remoteness[ends[1]] == 0.0)
    {
        neighbours[from].push(to);
        neighbours[to].push(from);
    }
    let mut doubtful = Vec::from_iter(0..neighbours.len());
    while let Some(node) = doubtful.pop() {
        if remoteness[node] == 0.0 && neighbours[node].iter().filter(|&&next| remoteness[next] == 0.0).count() < 2 {
            remoteness[node] = 1.0;
            doubtful.extend(&neighbours[node]);
        }
    }
    remoteness
}

/// A start in the lane of the road that costs least, in metres. Short roads and alleys cost more.
fn on_a_road(town: &Town, name: &str, cost_m: impl Fn(&Road, DVec3) -> f64) -> Place {
    let (metadata, place) = (&town.metadata, |road: &Road| {
        let [from, to] = town.metadata.ends(road);
        let way = flat(to - from).normalize_or(DVec2::X);
        let position = from.lerp(to, 0.4) + lifted(way.perp() * f64::from(road.lane_m), 0.0);
        let ground_m = town.roads.streets.height(flat(position));
        (
            position.with_y(if (position.y - ground_m).abs() < 0.6 { ground_m } else { position.y }),
            way,
            from.distance(to),
        )
    });
    let costs = metadata.roads.iter().map(|road| {
        let (position, _, length_m) = place(&road);
        (
            cost_m(&road, position) + 15.0 * (40.0 - length_m).max(0.0) + 3000.0 * f64::from(road.is(RoadKind::Alley)),
            road,
        )
    });
    let (position, way, _) = place(&costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is always a road").1);
    Place {
        name: name.into(),
        position,
        heading_deg: heading_of(way).to_degrees().rem_euclid(360.0),
        is_stand_in: false,
    }
}

fn facing(name: &str, position: DVec3, toward: DVec2) -> Place {
    let heading_deg = heading_of(toward - flat(position)).to_degrees().rem_euclid(360.0);
    Place { name: name.into(), position, heading_deg, is_stand_in: false }
}

/// The highest ground or roof near the line from `from` to `to`.
fn top_m(town: &Town, from: DVec2, to: DVec2) -> f64 {
    let squares = (0..=30).map(|step| Rect::around(from.lerp(to, f64::from(step) / 30.0), DVec2::splat(80.0)));
    let tops_m = squares.flat_map(|square| {
        let prisms = town.buildings.near(&square).flat_map(|(_, building)| &building.prisms);
        prisms.map(|prism| prism.part.top_m).chain([town.terrain.range_m(square.corners())[1]])
    });
    tops_m.fold(0.0, f64::max)
}

/// In the air, on the line over `centre` that has the lowest ground.
fn approach(town: &Town, centre: DVec2) -> Place {
    let within = town.layout.area().grown(-100.0);
    let starts =
        (0..12).map(|number| within.nearest(centre + direction(TAU * (0.6 + f64::from(number) / 12.0)) * 1300.0));
    let tops = starts.map(|from| (top_m(town, from, centre + (centre - from) * 0.6), from));
    let cost_m = |&(top_m, from): &(f64, DVec2)| top_m.max(100.0) - 0.2 * from.distance(centre).round();
    let (top_m, from) = tops.min_by(|a, b| cost_m(a).total_cmp(&cost_m(b))).expect("there are twelve");
    facing("approach", lifted(from, (top_m + 70.0).max(180.0).round()), centre)
}

fn pad(spot: DVec2) -> Footprint {
    Footprint::new(Frame { origin: spot, ahead: DVec2::NEG_Y }, HELIPAD_HALF_M, HELIPAD_HALF_M)
}

/// One of the map's if it is clear, or else the open ground nearest to `centre`.
fn helipad(town: &Town, mapped: &[DVec2], centre: DVec2) -> DVec2 {
    const GOLDEN_ANGLE: f64 = 2.399_963;
    let spiral =
        (0..60_000).map(|step| centre + direction(GOLDEN_ANGLE * f64::from(step)) * 9.0 * f64::from(step).sqrt());
    let is_clear = |&spot: &DVec2| {
        let [low_m, high_m] = town.terrain.range_m(pad(spot).corners());
        let is_water = town
            .covers
            .near(&pad(spot).extent())
            .any(|(_, cover)| cover.kind.material() == "pond" && cover.polygon.signed_distance(spot) < HELIPAD_HALF_M);
        town.layout.area().grown(-120.0).contains(spot)
            && low_m > -0.3
            && high_m - low_m < 3.0
            && town.has_room(spot, HELIPAD_HALF_M * 1.5)
            && !is_water
    };
    mapped
        .iter()
        .copied()
        .filter(|spot| spot.distance(centre) < 3000.0)
        .chain(spiral)
        .find(is_clear)
        .unwrap_or(town.layout.area().grown(-130.0).max)
}

fn pad_top_m(town: &Town) -> f64 {
    town.terrain.range_m(pad(town.helipad).corners().into_iter().chain([town.helipad]))[1].max(0.0) + 0.25
}

pub fn add_helipad(site: &mut Site<Town>) {
    let (footprint, top_m) = (pad(site.plan.helipad), pad_top_m(site.plan));
    let platform = site.standing(footprint, 0.0, site.material("concrete"), site.material("helipad"));
    site.add(Part { top_m, ..platform });
    for origin in footprint.grown(-0.6).corners() {
        site.prop("edge_light", Frame { origin, ..footprint.frame }, top_m);
    }
}

fn runway(town: &Town) -> Option<Place> {
    let strips = town.roads.segments.all.iter().filter(|segment| {
        town.roads.class(segment).surface == Surface::Runway && town.roads.class(segment).half_m > 7.6
    });
    // Taxiways cut a runway into several lines, so it is measured to the farthest piece that is in line with it.
    let runs = strips.clone().map(|first| {
        let ends = strips.clone().flat_map(|other| other.ends).map(|end| first.frame().measure(flat(end)));
        (ends.filter(|end| end.x.abs() < 5.0).map(|end| end.y).fold(0.0, f64::max), first)
    });
    let (_, first) = runs.filter(|run| run.0 > RUNWAY_MIN_M).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let start = first.frame().at(0.0, 20.0);
    Some(facing("runway", lifted(start, town.roads.streets.height(start)), first.frame().at(0.0, 100.0)))
}

/// Every city has the same few places, so that every built-in route works in it.
pub fn find(town: &mut Town, helipads: &[DVec2]) {
    let (centre, remoteness) = (centre(town), remoteness(&town.metadata));
    town.helipad = helipad(town, helipads, centre);
    let (away_m, lift_m) = (|at: DVec3| flat(at).distance(centre), |at: DVec3| at.y - town.floor_m(flat(at)));
    let stand_in_unless = |is_real: bool, place: Place| Place { is_stand_in: !is_real, ..place };
    let downtown = on_a_road(town, "downtown", |road, at| {
        let remote = road.ends.iter().map(|&end| remoteness[end as usize]).sum::<f64>();
        away_m(at)
            + 600.0 * remote
            + 150.0 * f64::from(road.is(RoadKind::Street))
            + 100.0 * lift_m(at).abs()
            + 500.0 * f64::from(!town.is_unbuilt(flat(at), 3.0))
    });
    let highway = on_a_road(town, "highway", |road, at| away_m(at) * 0.1 - 5000.0 * f64::from(road.kind));
    let bridge = on_a_road(town, "bridge", |_, at| away_m(at) * 0.1 - 400.0 * lift_m(at).min(8.0));
    let shore_m = |at: DVec3| f64::from(town.terrain.shore_m.at(flat(at)));
    let harbour =
        on_a_road(town, "harbour", |_, at| away_m(at) * 0.2 + 30.0 * shore_m(at).abs() + 200.0 * lift_m(at).abs());
    let pad = lifted(town.helipad, pad_top_m(town));
    let mut places = vec![
        runway(town).unwrap_or(stand_in_unless(false, Place { name: "runway".into(), ..highway.clone() })),
        stand_in_unless(town.metadata.roads.iter().any(|road| road.is(RoadKind::Motorway)), highway),
        stand_in_unless(lift_m(bridge.position) > 1.0, bridge),
        stand_in_unless(town.terrain.has_coast && shore_m(harbour.position) < 45.0, harbour),
        facing("helipad", pad, centre),
        approach(town, centre),
        downtown,
    ];
    let tunnels = town.roads.segments.all.iter().filter(|segment| segment.setting == Setting::Tunnel);
    let longest = tunnels.max_by(|a, b| a.after_m.total_cmp(&b.after_m));
    places.extend(longest.map(|first| {
        on_a_road(town, "tunnel", |_, at| {
            20.0 * at.distance(first.ends[1]) + 1e4 * f64::from(!town.metadata.is_in_a_tunnel(at))
        })
    }));
    let labels = town.metadata.survey.iter().flat_map(|survey| &survey.labels);
    for label in labels.filter(|label| label.size_m > 850.0).take(NAMED_MAX) {
        if !places.iter().any(|place| place.name.eq_ignore_ascii_case(&label.text)) {
            places.push(on_a_road(town, &label.text, |_, at| {
                flat(at).distance(label.spot) - 100.0 * lift_m(at).min(0.0)
            }));
        }
    }
    town.metadata.places = places;
    town.metadata.triggers.push(Trigger {
        name: "helipad".into(),
        centre: pad,
        radius_m: 120.0,
        pin_centre: pad,
        pin_radius_m: 100.0,
    });
}
