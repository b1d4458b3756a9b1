//! 3D Tiles sets that are written here, from nothing.

mod check;
mod drawing;
mod play;

use crate::samples::{BLUE, GREEN, RED, Sample, YELLOW};
use crate::support::{route, settings};
use keyhole::host::Headless;
use keyhole::platform::Clock;
use keyhole::render::Device;
use serde_json::{Value, json};
use std::path::Path;

/// Of each level of the slope, from its root down.
pub const COLOURS: [[u8; 3]; 4] = [RED, YELLOW, BLUE, GREEN];
const ERRORS_M: [f64; 4] = [16.0, 8.0, 2.0, 0.0];
const SIDE_M: f64 = 512.0;

fn cube(middle: [f64; 3], half_m: f64) -> Value {
    json!({ "box": [middle[0], middle[1], middle[2], half_m, 0, 0, 0, half_m, 0, 0, 0, half_m] })
}

fn tile(uri: &str, error_m: f64, children: &[Value]) -> Value {
    json!({ "boundingVolume": cube([0.0; 3], 1.0), "geometricError": error_m, "content": { "uri": uri }, "children": children })
}

fn write_set(folder: &Path, name: &str, root: &Value) {
    std::fs::write(folder.join(name), json!({ "asset": { "version": "1.1" }, "root": root }).to_string()).unwrap();
}

/// A b3dm, i3dm or pnts file.
fn legacy(magic: &str, table: Value, binary: &[u8], more_header: &[u32], body: &[u8]) -> Vec<u8> {
    let table = table.to_string();
    let length = 28 + 4 * more_header.len() + table.len() + binary.len() + body.len();
    let header = [1, length, table.len(), binary.len(), 0, 0].map(|word| word as u32);
    [magic.as_bytes(), bytemuck::cast_slice(&header), bytemuck::cast_slice(more_header), table.as_bytes(), binary, body]
        .concat()
}

/// The height of the slope's finest level. Each of the others is lower by half of its error.
fn slope_m(x: f64) -> f64 {
    20.0 + 0.02 * x
}

/// Writes a tile of the slope and all under it. Those of the second level are in tilesets of their own.
fn slope_tile(folder: &Path, level: usize, [column, row]: [u32; 2]) -> Value {
    let (side_m, name) = (SIDE_M / f64::from(1 << level), format!("{level}-{column}-{row}"));
    let [west, north] = [column, row].map(|index| f64::from(index) * side_m - SIDE_M / 2.0);
    let grid = |end: u32| (0..end).flat_map(move |z| (0..end).map(move |x| [x, z]));
    let corners = grid(17).map(|at| at.map(|index| f64::from(index) * side_m / 16.0));
    let positions =
        corners.map(|[x, z]| [west + x, slope_m(west + x) - ERRORS_M[level] / 2.0, north + z].map(|own| own as f32));
    let indices = grid(16).flat_map(|[x, z]| [0, 17, 1, 1, 17, 18].map(|by| z * 17 + x + by));
    let [red, green, blue] = COLOURS[level].map(|own| own / 255);
    Sample::of(&Vec::from_iter(positions), Some(&Vec::from_iter(indices)))
        .set("/materials/0", "pbrMetallicRoughness", json!({ "baseColorFactor": [red, green, blue, 1] }))
        .write(folder, &format!("{name}.glb"));

    let children =
        grid(if level < 3 { 2 } else { 0 }).map(|[x, z]| slope_tile(folder, level + 1, [2 * column + x, 2 * row + z]));
    let (mut own, half_m) = (tile(&format!("{name}.glb"), ERRORS_M[level], &Vec::from_iter(children)), side_m / 2.0);
    own["boundingVolume"] =
        json!({ "box": [west + half_m, -north - half_m, 15, half_m, 0, 0, 0, half_m, 0, 0, 0, 15] });
    if level != 1 {
        return own;
    }
    write_set(folder, &format!("{name}.json"), &own);
    json!({ "boundingVolume": own["boundingVolume"], "geometricError": ERRORS_M[0], "content": { "uri": format!("{name}.json") } })
}

/// A square of ground in four levels, each of its own colour, whose files are `LEVEL-COLUMN-ROW.glb`.
pub fn write_slope(folder: &Path) {
    let set = json!({ "asset": { "version": "1.1", "copyright": "© The slope's makers" }, "root": slope_tile(folder, 0, [0, 0]) });
    std::fs::write(folder.join("tileset.json"), set.to_string()).unwrap();
}

fn slope() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_slope(folder.path());
    folder
}

fn start(set: &Path, own_route: &str, changes: &[&str], device: Option<&Device>) -> Headless {
    let world = keyhole::cli::open_named(set).unwrap();
    let settings = settings(changes).suited_to(&world);
    Headless::start(world, settings, route(own_route), Clock::modelled(), [640, 360], device).unwrap()
}

/// The one of `colours` that a pixel is a lit shade of.
pub fn shade_of(pixel: [u8; 3], colours: &[[u8; 3]]) -> Option<usize> {
    let brightest = f64::from(*pixel.iter().max().unwrap());
    let is_like = |(own, full): (&u8, &u8)| {
        if *full > 0 { f64::from(*own) > 0.8 * brightest } else { f64::from(*own) < 0.6 * brightest }
    };
    colours.iter().position(|colour| pixel.iter().zip(colour).all(is_like))
}
