//! The 3D Tiles that `export` writes, read back with the gltf crate.

use crate::support::*;
use keyhole::glam::{DVec3, Vec3};
use keyhole::pack::{Layer, Material, MeshData, Pack};
use keyhole::space::{Bounds, Tile};
use serde_json::Value;
use std::path::Path;

/// Checks a tile and all under it. Returns its volume, in the game's axes, and how many tiles there were.
fn check(tile: &Value, pack: &Pack, materials: &[Material], folder: &Path) -> (Bounds, usize) {
    let numbers: Vec<f64> = serde_json::from_value(tile["boundingVolume"]["box"].clone()).unwrap();
    let (middle, half) =
        (DVec3::new(numbers[0], numbers[2], -numbers[1]), DVec3::new(numbers[3], numbers[11], numbers[7]));
    let (volume, name) = (Bounds { min: middle - half, max: middle + half }, tile["content"]["uri"].as_str().unwrap());
    let file = gltf::Gltf::open(folder.join(name)).unwrap();
    let (node, mut triangles) = (file.nodes().next().unwrap(), 0);
    for primitive in node.mesh().unwrap().primitives() {
        let reader = primitive.reader(|_| file.blob.as_deref());
        let world = |position| (Vec3::from(position) + Vec3::from(node.transform().decomposed().0)).as_dvec3();
        assert!(reader.read_positions().unwrap().all(|position| volume.distance(world(position)) == 0.0), "{name}");
        triangles += primitive.indices().unwrap().count() / 3 * (1 + usize::from(primitive.material().double_sided()));
    }
    let parts = Vec::from_iter(name.trim_end_matches(".glb").rsplitn(3, '_'));
    let key = Layer::named(parts[2]).unwrap().at(Tile { x: parts[1].parse().unwrap(), z: parts[0].parse().unwrap() });
    let mesh = MeshData::triangles_of(&pack.drawable(key, pack.load(key).unwrap()).unwrap(), materials).unwrap();
    let baked = (mesh.indices.len() + mesh.imported.indices.len()) / 3;
    assert!([0, 2].contains(&(triangles - baked)), "{name} has all its triangles, and at most the sea's besides");

    let mut count = 1;
    for child in tile["children"].as_array().into_iter().flatten() {
        let (inner, tiles) = check(child, pack, materials, folder);
        assert!(volume.distance(inner.min).max(volume.distance(inner.max)) < 1e-3, "{name}");
        assert!(child["geometricError"].as_f64() < tile["geometricError"].as_f64());
        count += tiles;
    }
    (volume, count)
}

#[test]
fn an_export_is_a_tree_of_every_tile_each_within_its_volume() {
    let folder = tempfile::tempdir().unwrap();
    let (city, out) = (crate::models::city_of_ordinary_exports(folder.path()), folder.path().join("tiles"));
    (0..2).for_each(|_| _ = succeed(folder.path(), "export --world models.pack --out tiles"));
    let tileset: Value = serde_json::from_slice(&std::fs::read(out.join("tileset.json")).unwrap()).unwrap();
    assert!(tileset["asset"]["version"] == "1.1" && tileset["root"]["refine"] == "REPLACE");
    assert_eq!(check(&tileset["root"], &city, &city.metadata().unwrap().materials, &out).1, 1 + 4 + 16 + 256 + 1024);

    std::fs::write(out.join("tower.glb"), "mine").unwrap();
    let (code, _, error) = call(folder.path(), "export --world models.pack --out tiles");
    assert!(code == 1 && error.contains("it holds \"tower.glb\"") && out.join("tileset.json").exists(), "{error}");
}
