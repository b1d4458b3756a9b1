//! `check` on 3D Tiles sets: ones that are written here, and the city's export.

use super::{cube, legacy, tile, write_set};
use crate::samples::Sample;
use crate::support::*;
use keyhole::glam::{DVec3, Vec3};
use keyhole::model::{File, Scene};
use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;

fn survey(folder: &Path, set: &str) -> Value {
    let (code, said, error) = call(folder, &format!("check {set} --json"));
    let survey: Value = serde_json::from_str(&said).unwrap_or_else(|_| panic!("{set}: {error}"));
    assert_eq!(code, i32::from(survey["missing"] != json!([]) || survey["damaged"] != json!([])), "{survey}");
    survey
}

/// Each kind of advice on a set with this root, with its worst figure.
fn advice(folder: &Path, root: &Value) -> Vec<(String, f64)> {
    write_set(folder, "tileset.json", root);
    let survey = survey(folder, ".");
    assert_eq!((&survey["missing"], &survey["damaged"]), (&json!([]), &json!([])));
    let each = |own: &Value| (own["kind"].as_str().unwrap().into(), own["worst"][0]["figure"].as_f64().unwrap());
    survey["advice"].as_array().unwrap().iter().map(each).collect()
}

fn composite(inner: &[&[u8]]) -> Vec<u8> {
    let header = [1, 16 + inner.concat().len() as u32, inner.len() as u32];
    [b"cmpt", bytemuck::cast_slice(&header), &inner.concat()[..]].concat()
}

#[test]
fn each_kind_of_content_is_counted_and_lies_where_the_specification_puts_it() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // It is 10 m up its own y axis, and so up the tile's z.
    let dome = || Sample::dome(4).set("/nodes/0", "translation", json!([0, 10, 0]));
    dome().write(folder, "a dome.glb");
    dome().write(folder, "dome.gltf");
    dome().set("", "extensions", json!({ "CESIUM_RTC": { "center": [0, 50, 0] } })).write(folder, "centred.glb");
    let mut many = dome();
    let moves = many.accessor(bytemuck::cast_slice(&[[30.0_f32, 0.0, 0.0]; 2]), 5126, "VEC3", 2);
    many.set(
        "/nodes/0",
        "extensions",
        json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": moves } } }),
    )
    .write(folder, "many.glb");
    let glb = std::fs::read(folder.join("a dome.glb")).unwrap();
    let b3dm = legacy("b3dm", json!({ "RTC_CENTER": [0, 50, 0] }), &[], &[], &glb);
    let [first, second, third] = [0, 12, 24].map(|offset| json!({ "byteOffset": offset }));
    // Its up is z and its right x, which turns the tile's z to −y.
    let table = json!({ "INSTANCES_LENGTH": 1, "POSITION": first, "NORMAL_UP": second, "NORMAL_RIGHT": third });
    let turned = [[5.0_f32, 0.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]];
    let i3dm = legacy("i3dm", table, bytemuck::cast_slice(&turned), &[0], b"a%20dome.glb  ");
    let table = json!({
        "POINTS_LENGTH": 2, "POSITION_QUANTIZED": first, "QUANTIZED_VOLUME_OFFSET": [-1, 49, 9], "QUANTIZED_VOLUME_SCALE": [2, 2, 2]
    });
    let pnts = legacy("pnts", table, bytemuck::cast_slice(&[[0_u16; 3], [65535; 3]]), &[], &[]);
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(&b3dm).unwrap();
    let nested = composite(&[&b3dm, &composite(&[&pnts])]);
    for (name, bytes) in [("b", &b3dm), ("i", &i3dm), ("p", &pnts), ("c", &nested), ("z", &zipped.finish().unwrap())] {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
    for (uri, middle, triangles, points) in [
        ("a dome.glb", [0.0, 0.0, 10.0], 32, 0),
        ("dome.gltf?v=2", [0.0, 0.0, 10.0], 32, 0),
        ("centred.glb", [0.0, 50.0, 10.0], 32, 0),
        ("many.glb", [30.0, 0.0, 10.0], 32, 0),
        ("b", [0.0, 50.0, 10.0], 32, 0),
        ("z", [0.0, 50.0, 10.0], 32, 0),
        ("i", [5.0, -10.0, 0.0], 32, 0),
        ("p", [0.0, 50.0, 10.0], 0, 2),
        ("c", [0.0, 50.0, 10.0], 32, 2),
    ] {
        let mut root = tile(uri, 0.0, &[]);
        root["transform"] = json!([0, 2, 0, 0, -2, 0, 0, 0, 0, 0, 2, 0, 4e6, 1e6, 4e6, 1]);
        root["boundingVolume"] = cube(middle, 1.0);
        assert_eq!(advice(folder, &root), [], "{uri}");
        let counts = survey(folder, "tileset.json");
        assert_eq!((&counts["triangles"], &counts["points"]), (&json!(triangles), &json!(points)), "{uri}");
        root["boundingVolume"] = cube([middle[0] + 3.0, middle[1], middle[2]], 1.0);
        let missed = advice(folder, &root);
        assert!(missed[0].0 == "bounds_miss_content" && (missed[0].1 - 6.0).abs() < 0.01, "{uri}: {missed:?}");
    }
}

#[test]
fn advice_names_each_fault_with_its_figure_and_a_sound_set_gets_none() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let raised = |height_m: f64| Sample::mat().set("/nodes/0", "translation", json!([0, height_m, 0]));
    let plain = |height_m: f32| {
        let square = [[-1.0, height_m, -1.0], [1.0, height_m, -1.0], [-1.0, height_m, 1.0], [1.0, height_m, 1.0]];
        Sample::of(&square, Some(&[0, 2, 1, 1, 2, 3]))
    };
    for (sample, name) in [(plain(0.0), "flat.glb"), (plain(0.5), "high.glb"), (raised(0.0), "mat.glb")] {
        sample.write(folder, name);
    }
    raised(0.5).write(folder, "high-mat.glb");
    raised(0.5).write(folder, "other-mat.glb");
    Sample::dome(300).write(folder, "large.glb");
    let step = |uri: &str, error_m: f64, children: &[&str]| {
        tile(uri, error_m, &Vec::from_iter(children.iter().map(|uri| tile(uri, 0.0, &[]))))
    };
    assert_eq!(advice(folder, &step("flat.glb", 0.5, &["high-mat.glb"])), []);

    let size_mib = |name: &str| folder.join(name).metadata().unwrap().len() as f64 / 1048576.0;
    let mut roomy = tile("flat.glb", 0.0, &[]);
    roomy["boundingVolume"] = json!({ "sphere": [0, 0, 0, 10.0 * 2.0_f64.sqrt()] });
    for (root, kind, figure) in [
        (step("large.glb", 0.0, &[]), "large_tiles", size_mib("large.glb") / 1.25),
        (step("flat.glb", 0.5, &["high.glb"]), "levels_add_nothing", size_mib("high.glb")),
        // Its 64 texels span 2 m, and a pixel is a sixteenth of its error.
        (step("mat.glb", 1.5, &["high-mat.glb", "other-mat.glb"]), "textures_too_fine", 3.0),
        (roomy, "bounds_dwarf_content", 10.0),
        (step("flat.glb", 0.1, &["high-mat.glb"]), "error_too_small", 5.0),
        (step("flat.glb", 5.0, &["high-mat.glb"]), "error_too_large", 10.0),
    ] {
        let found = advice(folder, &root);
        assert!(
            found.len() == 1 && found[0].0 == kind && (found[0].1 / figure - 1.0).abs() < 0.01,
            "{kind}: {found:?}"
        );
    }
    let said = succeed(folder, "check .");
    assert!(said.contains("Lower the geometric errors") && said.contains("10.00 times too large  flat.glb"), "{said}");
}

#[test]
fn an_implicit_tree_has_the_tiles_of_its_bits_each_in_its_own_part_of_the_root() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // Under the root are the cell at x = 1, y = 0, and a subtree at x = 3, y = 1, which is the eighth in Morton order.
    let views =
        [(0, 1), (1, 2)].map(|(offset, length)| json!({ "buffer": 0, "byteOffset": offset, "byteLength": length }));
    let json = json!({
        "buffers": [{ "byteLength": 3 }], "bufferViews": views, "tileAvailability": { "bitstream": 0 },
        "contentAvailability": [{ "constant": 0 }], "childSubtreeAvailability": { "bitstream": 1 },
    })
    .to_string();
    let lengths = [json.len() as u64, 3];
    let subtree = [b"subt\x01\0\0\0", bytemuck::cast_slice(&lengths), json.as_bytes(), &[0b101, 0x80, 0]].concat();
    std::fs::write(folder.join("0-0-0.subtree"), subtree).unwrap();
    let [none, all] = [0, 1].map(|own| json!({ "constant": own }));
    let leaf = json!({ "tileAvailability": all, "contentAvailability": all, "childSubtreeAvailability": none });
    std::fs::write(folder.join("2-3-1.subtree"), leaf.to_string()).unwrap();
    Sample::dome(4).set("/nodes/0", "translation", json!([3, 0, 1])).write(folder, "2-3-1.glb");
    let mut root = tile("{level}-{x}-{y}.glb", 8.0, &[]);
    root["boundingVolume"] = cube([0.0; 3], 4.0);
    root["implicitTiling"] = json!({
        "subdivisionScheme": "QUADTREE", "subtreeLevels": 2, "availableLevels": 3, "subtrees": { "uri": "{level}-{x}-{y}.subtree" }
    });
    assert_eq!(advice(folder, &root), []);
    let counts = survey(folder, ".");
    assert_eq!(["tiles", "tiles_with_content", "depth", "triangles"].map(|key| counts[key].clone()), [3, 1, 3, 32]);
}

#[test]
fn a_file_that_is_missing_or_damaged_is_named_once_and_a_cycle_or_a_limit_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::create_dir(folder.join("under")).unwrap();
    Sample::dome(4).write(folder, "dome.glb");
    Sample::dome(4).write(folder, "alone.gltf");
    std::fs::remove_file(folder.join("alone.gltf.bin")).unwrap();
    std::fs::write(folder.join("cut.glb"), &std::fs::read(folder.join("dome.glb")).unwrap()[..300]).unwrap();
    std::fs::write(folder.join("odd.vctr"), "vctr and so on").unwrap();
    let names =
        ["../dome.glb", "gone.glb", "gone.glb", "../cut.glb", "../odd.vctr", "../alone.gltf", "file:///dome.glb"];
    write_set(folder, "under/set.json", &tile("../dome.glb", 1.0, &names.map(|name| tile(name, 0.0, &[]))));
    write_set(folder, "root", &tile("under/set.json", 1.0, &[]));
    let found = survey(folder, "root");
    assert_eq!(
        (&found["missing"], &found["triangles"], &found["depth"]),
        (&json!(["under/gone.glb"]), &json!(32), &json!(3))
    );
    let reasons = ["cut short", "none of glTF", "alone.gltf.bin: there is no such file", "only files beside"];
    let damaged = found["damaged"].as_array().unwrap();
    assert!(
        damaged.len() == 4 && damaged.iter().zip(reasons).all(|(own, why)| own.to_string().contains(why)),
        "{found}"
    );

    write_set(folder, "a.json", &tile("under/b.json", 1.0, &[]));
    write_set(folder, "under/b.json", &tile("../a.json", 1.0, &[]));
    // Each names the next twice, so that there are 2³⁰ tiles.
    for number in 0..30 {
        let next = tile(&format!("{}.json", number + 1), 1.0, &[]);
        write_set(folder, &format!("{number}.json"), &tile("", 1.0, &[next.clone(), next]));
    }
    std::fs::write(folder.join("other.json"), "// {}").unwrap();
    for (set, why) in
        [("a.json", "form a cycle"), ("0.json", "more tiles than the limit"), ("other.json", "is not a tileset")]
    {
        let (code, _, error) = call(folder, &format!("check {set}"));
        assert!(code == 1 && error.contains(why), "{error}");
    }
}

#[test]
fn no_damage_to_a_file_makes_check_panic() {
    let (folder, fixtures) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/compressed"));
    let mut tiles = Vec::new();
    for (seed, name) in seeds(300).zip(["draco", "meshopt", "quantised"].into_iter().cycle()) {
        let (mut rng, glb) =
            (fastrand::Rng::with_seed(seed), std::fs::read(fixtures.join(format!("{name}.glb"))).unwrap());
        let mut bytes = composite(&[&legacy("b3dm", json!({}), &[], &[], &glb)]);
        for _ in 0..3 {
            let place = rng.usize(..bytes.len().min(if seed % 2 == 0 { 1500 } else { usize::MAX }));
            // A digit stays one, so that the JSON is still read.
            bytes[place] = if bytes[place].is_ascii_digit() { rng.u8(b'0'..=b'9') } else { rng.u8(..) };
        }
        std::fs::write(folder.path().join(seed.to_string()), bytes).unwrap();
        tiles.push(tile(&seed.to_string(), 0.0, &[]));
    }
    write_set(folder.path(), "tileset.json", &tile("", 1.0, &tiles));
    assert_eq!(survey(folder.path(), ".")["tiles_with_content"], tiles.len());
}

/// The fixtures are one tile of an export, and what glTF-Transform 4 makes of it.
#[test]
fn a_compressed_file_has_the_triangles_of_the_plain_one() {
    let corners = |name: &str| {
        let bytes =
            std::fs::read(format!("{}/tests/fixtures/compressed/{name}.glb", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let file = File::parse(&bytes, &|uri| panic!("{uri}")).unwrap();
        let (scene, mut all) = (Scene::of(&file).unwrap(), Vec::<[DVec3; 3]>::new());
        for surface in scene.surfaces(&file).unwrap() {
            let at =
                |index: u32| scene.origin().unwrap() + Vec3::from(surface.vertices[index as usize].position).as_dvec3();
            all.extend(surface.indices.as_chunks().0.iter().map(|own: &[u32; 3]| own.map(at)));
        }
        all
    };
    let plain = corners("plain");
    for name in ["draco", "meshopt", "quantised"] {
        let other = corners(name);
        let is_there = |own: &[DVec3; 3]| {
            let is_turned = |other: &[DVec3; 3], by| (0..3).all(|at| own[at].distance(other[(at + by) % 3]) < 0.02);
            other.iter().any(|other| (0..3).any(|by| is_turned(other, by)))
        };
        assert!(plain.len() > 50 && other.len() == plain.len() && plain.iter().all(is_there), "{name}");
    }
}

#[test]
fn the_citys_export_is_whole_and_within_its_bounds() {
    let folder = workplace();
    succeed(folder.path(), "export --world city.pack --out tiles");
    let (mut files, mut triangles) = (0, 0);
    for path in folder.path().join("tiles").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|own| own == "glb") {
            let file = gltf::Gltf::open(path).unwrap();
            let indices = file.meshes().flat_map(|mesh| mesh.primitives()).map(|own| own.indices().unwrap().count());
            (files, triangles) = (files + 1, triangles + indices.sum::<usize>() / 3);
        }
    }
    let found = survey(folder.path(), "tiles");
    assert_eq!(["tiles_with_content", "triangles", "depth"].map(|key| found[key].clone()), [files, triangles, 5]);
    assert!(found["missing"] == json!([]) && !found["advice"].to_string().contains("bounds_miss_content"), "{found}");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs nginx"]
fn a_set_on_a_server_passes_its_query_to_that_host_alone_and_can_name_no_local_file() {
    let (folder, other_folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (folder, [own, other]) = (folder.path(), [(); 2].map(|()| free_address()));
    std::fs::create_dir_all(folder.join("set/under")).unwrap();
    Sample::dome(4).write(folder, "set/a dome.glb");
    Sample::dome(2).write(other_folder.path(), "far.glb");
    Sample::dome(8).write(folder, "local.glb");
    let local = folder.join("local.glb").display().to_string();
    let names = ["../a dome.glb?v=2".into(), format!("http://{other}/far.glb"), format!("file://{local}"), local];
    write_set(folder, "set/under/set.json", &tile("", 1.0, &names.map(|name| tile(&name, 0.0, &[]))));
    write_set(folder, "set/tileset.json", &tile("under/set.json", 1.0, &[]));
    let _own = nginx(folder, own, "if ($arg_key != s3cret) { return 403; }");
    let _other = nginx(other_folder.path(), other, "if ($args) { return 403; }");
    for set in ["set", "set/", "set/tileset.json"] {
        let found = survey(folder, &format!("http://{own}/{set}?key=s3cret"));
        let faults = ["missing", "damaged"].map(|key| found[key].as_array().unwrap().len());
        assert!(found["triangles"] == 40 && faults == [1, 1] && !found.to_string().contains("s3cret"), "{found}");
    }
}
