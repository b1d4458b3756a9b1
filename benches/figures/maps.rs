//! Cities from real maps. `KEYHOLE_MAPS` names a folder of them, with any terrain. Buildings are checked against
//! another reader of the same files, `osmium`.

use crate::Bench;
use crate::child::{self, Baked, Task};
use crate::table::{Target, row};
use anyhow::{Context, Result, ensure};
use keyhole::cli::find_route;
use keyhole::game::Route;
use keyhole::glam::DVec2;
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::pack::{Collision, LatLon, Layer, Nav, Pack, Projection, Recipe};
use keyhole::platform::{Clock, open_pack};
use keyhole::sim::{NavMesh, RoadGraph, STEP_S, Shapes, Sim};
use keyhole::space::{Rect, TileBounds, flat, lifted};
use keyhole::text::mib;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

pub fn all(bench: &Bench) -> Result<()> {
    let Some(folder) = std::env::var_os("KEYHOLE_MAPS") else {
        println!("  not measured: set KEYHOLE_MAPS to a folder of OpenStreetMap extracts");
        return Ok(());
    };
    let mut files = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let named = |part: &'static str| files.iter().filter(move |file| file.to_string_lossy().contains(part));
    for map in named(".osm") {
        println!(" {}", map.file_name().unwrap_or_default().display());
        let path = bench.folder.join(map.file_prefix().unwrap_or_default()).with_extension("pack");
        let bake = |terrain: Option<&PathBuf>| {
            let recipe =
                Recipe { osm: Some(map.clone()), terrain: terrain.into_iter().cloned().collect(), ..Recipe::default() };
            child::ask::<Baked>(&Task::Bake { recipe, path: path.clone() })
        };
        let flat = bake(None)?;
        buildings(map, &open_pack(&path)?)?;
        let origin = open_pack(&path)?.metadata()?.survey.context("it is from a map")?.origin;
        let (north, east) = (if origin.lat < 0.0 { 'S' } else { 'N' }, if origin.lon < 0.0 { 'W' } else { 'E' });
        let tile = format!("{north}{:02}{east}{:03}", origin.lat.floor().abs(), origin.lon.floor().abs());
        let terrain = named(".hgt").find(|file| file.to_string_lossy().contains(&tile));
        let baked = terrain.map_or(Ok(flat), |_| bake(terrain))?;
        row(if terrain.is_some() { "bake with terrain, s" } else { "bake, s" }, [baked.seconds], Target::AtMost(90.0));
        row("bake, peak MiB", baked.peak_mib, Target::AtMost(1024.0));
        row("pack, MiB", [mib(path.metadata()?.len())], Target::None);
        navmeshes(&open_pack(&path)?)?;
        tours(&Arc::new(open_pack(&path)?))?;
        autopilots(&Arc::new(open_pack(&path)?))?;
        traffic(&open_pack(&path)?)?;
    }
    Ok(())
}

fn empty_sim(pack: &Pack) -> Result<Sim> {
    let cells = TileBounds::new(pack.layout.grid(Layer::Collision), |cell| pack.ground_bounds(cell));
    Ok(Sim::new(RoadGraph::new(Arc::new(pack.metadata()?), pack.layout.area(), cells)))
}

fn is_inside(rings: &[Vec<DVec2>], spot: DVec2) -> bool {
    let crosses = |[a, b]: &&[DVec2; 2]| {
        (a.y > spot.y) != (b.y > spot.y) && spot.x < a.x + (spot.y - a.y) / (b.y - a.y) * (b.x - a.x)
    };
    rings.iter().flat_map(|ring| ring.array_windows()).filter(crosses).count() % 2 == 1
}

/// On flat ground. A building is in its place if the spot half a metre inside each of its walls is built on, and is of its
/// height if the highest of it is within a metre of what is tagged.
fn buildings(map: &Path, pack: &Pack) -> Result<()> {
    // It lists only what is in order.
    let sorted = tempfile::Builder::new().suffix(".osm.pbf").tempfile()?;
    let osmium = |arguments: &[&str], file: &Path| Command::new("osmium").args(arguments).arg(file).output();
    let sorting = osmium(&["sort", "--overwrite", "-o", &sorted.path().to_string_lossy()], map);
    let Ok(listed) =
        sorting.and_then(|_| osmium(&["export", "-f", "geojsonseq", "--geometry-types=polygon"], sorted.path()))
    else {
        println!("  buildings not checked: there is no osmium");
        return Ok(());
    };
    ensure!(listed.status.success(), "osmium cannot read it");
    let mut sim = empty_sim(pack)?;
    for tile in pack.layout.grid(Layer::Collision).tiles() {
        sim.add_ground(tile, Shapes::build(&Collision::decode(&pack.load(Layer::Collision.at(tile))?)?)?);
    }
    sim.advance(STEP_S);
    let top_m = |spot: DVec2| 1000.0 * (1.0 - sim.clear_share(lifted(spot, 1000.0), lifted(spot, 0.0), 0.01));
    let projection = Projection::new(pack.metadata()?.survey.context("it is from a map")?.origin);
    let (spot, bbox) =
        (|[lon, lat]: [f64; 2]| projection.spot(LatLon { lat, lon }), pack.recipe.bbox.clone().unwrap_or_default());
    let area = Rect { min: spot([bbox[0], bbox[3]]), max: spot([bbox[2], bbox[1]]) };
    let (mut placed, mut tall, mut both) = (Vec::new(), Vec::new(), Vec::new());
    for line in String::from_utf8(listed.stdout)?.lines() {
        let feature: serde_json::Value = serde_json::from_str(line.trim_start_matches('\u{1e}'))?;
        let polygons: Vec<Vec<Vec<[f64; 2]>>> = serde_json::from_value(feature["geometry"]["coordinates"].clone())?;
        let rings =
            Vec::from_iter(polygons.into_iter().flatten().map(|ring| Vec::from_iter(ring.into_iter().map(spot))));
        if feature["properties"]["building"].as_str().is_none_or(|kind| kind == "no") || !area.contains(rings[0][0]) {
            continue;
        }
        let by_walls = rings[0]
            .array_windows()
            .flat_map(|&[a, b]| [-0.5, 0.5].map(|by_m| a.midpoint(b) + (b - a).normalize_or_zero().perp() * by_m));
        let by_walls = Vec::from_iter(by_walls.filter(|&spot| is_inside(&rings, spot)));
        let is_placed = *placed.push_mut(by_walls.iter().all(|&spot| top_m(spot) > 0.3));
        let height_m = feature["properties"]["height"]
            .as_str()
            .and_then(|text| text.trim_end_matches([' ', 'm']).parse::<f64>().ok());
        let is_tall = height_m.filter(|&height_m| height_m > 0.0).is_none_or(|height_m| {
            let extent = rings[0].iter().fold(Rect::around(rings[0][0], DVec2::ZERO), |all, &corner| {
                all.union(&Rect::around(corner, DVec2::ZERO))
            });
            let spots = keyhole::space::Grid::covering(extent, 0.7).tiles().map(|tile| tile.square(0.7).centre());
            let is_well_inside = |&spot: &DVec2| {
                Rect::around(spot, DVec2::splat(0.3)).corners().iter().all(|&near| is_inside(&rings, near))
            };
            *tall.push_mut((spots.filter(is_well_inside).map(top_m).fold(0.0, f64::max) - height_m).abs() <= 1.0)
        });
        both.push(is_placed && is_tall);
    }
    let percent = |checks: &[bool]| {
        (!checks.is_empty()).then(|| 100.0 * checks.iter().filter(|&&own| own).count() as f64 / checks.len() as f64)
    };
    row(&format!("% of osmium's {} buildings that are right", both.len()), percent(&both), Target::AtLeast(99.0));
    row("  in their place", percent(&placed), Target::None);
    row(&format!("  of the {} with a height, of that height", tall.len()), percent(&tall), Target::None);
    Ok(())
}

fn navmeshes(pack: &Pack) -> Result<()> {
    let mut refused = 0;
    for (key, _) in pack.entries(Layer::Nav) {
        refused += u32::from(NavMesh::build(&Nav::decode(&pack.load(key)?, pack.format)?).is_err());
    }
    row("navmeshes that cannot be loaded", [refused.into()], Target::AtMost(0.0));
    Ok(())
}

fn tours(pack: &Arc<Pack>) -> Result<()> {
    for route in ["jet", "heli", "drive"] {
        let mut run =
            Headless::start(pack.clone(), Default::default(), find_route(route)?, Clock::modelled(), SIZE, None)?;
        let mut gone_m = 0.0;
        run.start_recording(None)?;
        while !run.is_done() {
            run.frame(false)?;
            gone_m += run.game.vehicle().velocity.length() * STEP_S;
        }
        let summary = run.stop_recording()?;
        let faults = summary.hole_frames + summary.held_frames + summary.crashes as usize;
        row(&format!("{route}: holes, held frames and resets"), [faults as f64], Target::AtMost(0.0));
        row("  metres", [gone_m], Target::AtLeast(500.0));
    }
    Ok(())
}

/// Ten minutes of each. The car stays for as long as it is within 15 m of where it was.
fn autopilots(pack: &Arc<Pack>) -> Result<()> {
    for (name, is_getaway) in [("lawful", false), ("getaway", true)] {
        let toml =
            format!("vehicle = 'car'\nstart = 'downtown'\nstep = [{{ autopilot_s = 600, getaway = {is_getaway} }}]");
        let route = Route::parse(name, &toml)?;
        let mut run = Headless::start(pack.clone(), Default::default(), route, Clock::modelled(), SIZE, None)?;
        let mut spots = Vec::new();
        while !run.is_done() {
            run.frame(false)?;
            spots.push(flat(run.game.vehicle().pose.position));
        }
        let stay = |from: usize| spots[from..].iter().take_while(|spot| spot.distance(spots[from]) < 15.0).count();
        let longest_s = (0..spots.len()).map(stay).max().unwrap_or(0) as f64 * STEP_S;
        row(&format!("{name} autopilot: longest stay in ten minutes, s"), [longest_s], Target::AtMost(20.0));
        row("  resets", [run.game.player().wrecks.into()], Target::None);
    }
    Ok(())
}

/// A car that is moved out of a gridlock has not driven.
fn traffic(pack: &Pack) -> Result<()> {
    let (mut sim, middle) = (empty_sim(pack)?, flat(pack.metadata()?.place("downtown")?.position));
    let (mut last, mut driven_m, mut leaps) = (BTreeMap::new(), BTreeMap::new(), 0);
    for step in 1..=660 * 60 {
        sim.life.traffic.step(step, [middle].into_iter(), &[]);
        for car in sim.life.traffic.cars_near(middle, 1e5, 0.0).take_while(|_| step % 60 == 0) {
            let before = last.insert(car.id, car.position).unwrap_or(car.position);
            let (moved_m, is_near) = (before.distance(car.position), flat(before).distance(middle) < 800.0);
            leaps += usize::from(moved_m > 50.0 && is_near);
            if step > 600 * 60 && is_near && moved_m <= 50.0 {
                *driven_m.entry(car.id).or_insert(0.0) += moved_m;
            }
        }
    }
    let moving = driven_m.values().filter(|&&driven_m| driven_m > 20.0).count();
    let name = format!("% of the {} cars within 800 m that drive in the 11th minute", driven_m.len());
    row(&name, [100.0 * moving as f64 / driven_m.len() as f64], Target::None);
    row("  times that one was moved out of a gridlock", [leaps as f64], Target::None);
    Ok(())
}
