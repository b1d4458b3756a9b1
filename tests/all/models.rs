//! People's own models, from a file to the picture and the physics.

use crate::samples::*;
use crate::support::*;
use keyhole::glam::{DVec2, DVec3};
use keyhole::pack::{Layer, MeshData, Pack};
use keyhole::render::Device;
use keyhole::space::{Tile, direction, flat, lifted};
use serde_json::{Value, json};
use std::ops::ControlFlow;
use std::path::Path;

fn place(name: &str, spot: DVec2, more: &str) -> String {
    format!("[[model]]\nfile = '{name}'\nat = [{}, {}]\n{more}\n", spot.x, spot.y)
}

/// A spot on the runway, which is flat and clear.
fn on_the_runway(along_m: f64) -> DVec2 {
    let runway = small_city(7).metadata().unwrap().place("runway").unwrap().clone();
    flat(runway.position) + direction(runway.heading_deg.to_radians()) * along_m
}

fn mesh_at(pack: &Pack, layer: Layer, spot: DVec2) -> MeshData {
    let tile =
        if pack.layout.is_whole(layer) { Tile::default() } else { Tile::at(spot, pack.layout.grid(layer).tile_m()) };
    let words = pack.load(layer.at(tile)).unwrap();
    MeshData::triangles_of(&pack.drawable(layer.at(tile), words).unwrap(), &pack.metadata().unwrap().materials).unwrap()
}

/// Each is a mat, with what it must show from above: north-west, north-east, south-west and south-east.
type Case = (&'static str, Sample, &'static str, [Option<[u8; 3]>; 4]);

fn ordinary_exports() -> Vec<Case> {
    let ([r, g, b, y], mat) = ([RED, GREEN, BLUE, YELLOW].map(Some), Sample::mat);
    let node = |key, value| mat().set("/nodes/0", key, value);
    let moved = |by| {
        mat().set(
            "/materials/0/pbrMetallicRoughness/baseColorTexture",
            "extensions",
            json!({ "KHR_texture_transform": by }),
        )
    };
    let pictured = |uri: String| mat().set("", "images", json!([{ "uri": uri }]));
    let embedded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, quarters(image::ImageFormat::Jpeg));
    let upside_down = || node("rotation", json!([0, 0, 1, 0]));
    let half = std::f32::consts::FRAC_1_SQRT_2;
    let nested = json!([{ "children": [1], "rotation": [0, half, 0, half], "translation": [4e6, 70, -3e6] }, { "mesh": 0, "scale": [-1, 1, 1] }]);
    let strip = [[-1.0, 0.0, -1.0], [-1.0, 0.0, 1.0], [1.0, 0.0, -1.0], [1.0, 0.0, 1.0]];
    let loose = Sample::of(&[0, 1, 2, 2, 1, 3].map(|corner| strip[corner]), None);
    let colours = json!({ "baseColorFactor": [0, 0, 1, 1] });
    let wrapped = |wrap: u32| {
        moved(json!({ "offset": [1, 0] })).set("", "samplers", json!([{ "wrapS": wrap }])).set(
            "/textures/0",
            "sampler",
            json!(0),
        )
    };
    vec![
        ("plain.glb", mat(), "", [r, g, b, y]),
        ("turned.glb", mat(), "heading_deg = 90", [b, r, y, g]),
        ("mirrored.glb", node("scale", json!([-1, 1, 1])), "", [g, r, y, b]),
        ("nested.glb", mat().set("", "nodes", nested), "", [r, b, g, y]),
        ("external.gltf", pictured("my%20picture.png".into()), "", [r, g, b, y]),
        ("embedded.gltf", pictured(format!("data:image/jpeg;base64,{embedded}")), "", [r, g, b, y]),
        ("offset.glb", moved(json!({ "offset": [0.5, 0.5], "scale": [0.5, 1] })), "", [y, y, g, g]),
        // The extension's own example: this shows the lower-left quarter, turned.
        (
            "rotated.glb",
            moved(json!({ "offset": [0, 1], "rotation": std::f64::consts::FRAC_PI_2, "scale": [0.5, 0.5] })),
            "",
            [b; 4],
        ),
        ("clamped.glb", wrapped(33071), "", [g, g, y, y]),
        ("reflected.glb", wrapped(33648), "", [g, r, y, b]),
        ("one-sided.glb", upside_down(), "", [None; 4]),
        ("two-sided.glb", upside_down().set("/materials/0", "doubleSided", json!(true)), "", [g, r, y, b]),
        ("cut-out.glb", mat().set("/materials/0", "alphaMode", json!("MASK")), "", [r, g, b, None]),
        ("loose.glb", loose.with("COLOR_0", "VEC3", [[0.0, 1.0, 0.0]; 6].as_flattened()), "", [g; 4]),
        (
            "strip.glb",
            Sample::of(&strip, None).set("/meshes/0/primitives/0", "mode", json!(5)).set(
                "/materials/0",
                "pbrMetallicRoughness",
                colours,
            ),
            "",
            [b; 4],
        ),
    ]
}

pub fn city_of_ordinary_exports(folder: &Path) -> std::sync::Arc<Pack> {
    std::fs::write(folder.join("my picture.png"), quarters(image::ImageFormat::Png)).unwrap();
    let mut models = String::new();
    for (number, (name, sample, more, _)) in ordinary_exports().into_iter().enumerate() {
        sample.write(folder, name);
        models += &place(name, on_the_runway(100.0 + 15.0 * number as f64), &format!("scale = 5\n{more}"));
    }
    bake_with(folder, &models).unwrap()
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn ordinary_exports_are_drawn_as_gltf_defines_them() {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::headless().unwrap());
    let (city, middle, height_m) = (city_of_ordinary_exports(folder.path()), on_the_runway(205.0), 210.0);
    for changes in [&["view.quality=high", "sky.hour=12"][..], &["view.quality=low", "sky.hour=12"]] {
        let picture = crate::pixels::still(&city, &device, lifted(middle, height_m), [0.0, -90.0], changes);
        let seen = |spot: DVec2| {
            let pixels_per_m = 180.0 / (height_m * 29_f64.to_radians().tan());
            let at = DVec2::new(320.0, 180.0) + (spot - middle) * pixels_per_m;
            let pixel = picture.pixels[at.y as usize * 640 + at.x as usize];
            let (least, most) = (*pixel.iter().min().unwrap(), *pixel.iter().max().unwrap());
            (most - least > 80).then(|| pixel.map(|channel| if channel > least.midpoint(most) { 255 } else { 0 }))
        };
        for (number, (name, _, _, expected)) in ordinary_exports().into_iter().enumerate() {
            let offsets = [(-2.5, -2.5), (2.5, -2.5), (-2.5, 2.5), (2.5, 2.5)].map(DVec2::from);
            assert_eq!(offsets.map(|by| seen(on_the_runway(100.0 + 15.0 * number as f64) + by)), expected, "{name}");
        }
    }
}

#[test]
fn a_model_larger_than_a_cell_clears_its_lot_is_solid_and_has_coarser_levels() {
    let (folder, plain) = (tempfile::tempdir().unwrap(), small_city(7));
    let (middle, radius_m) = (flat(plain.metadata().unwrap().place("downtown").unwrap().position), 150.0);
    Sample::dome(300).write(folder.path(), "dome.glb");
    let city = bake_with(folder.path(), &place("dome.glb", middle, "scale = 150")).unwrap();

    let triangles = [Layer::Geometry, Layer::Block, Layer::District, Layer::Skyline]
        .map(|layer| mesh_at(&city, layer, middle).imported.indices.len() / 3);
    assert!(
        triangles[0] == 180_000
            && triangles[1] < 18_000
            && triangles[3] > 20
            && triangles.is_sorted_by(|fine, coarse| coarse < fine),
        "{triangles:?}"
    );

    let (before, after) = (solid_city(&plain), solid_city(&city));
    let top_m = |sim: &keyhole::sim::Sim, spot: DVec2| {
        500.0 - 510.0 * sim.clear_share(lifted(spot, 500.0), lifted(spot, -10.0), 0.01)
    };
    let offsets = (-13..=13).flat_map(|x| (-13..=13).map(move |z| DVec2::new(x.into(), z.into()) * 10.0));
    let mut were_higher = 0;
    for offset in offsets.filter(|offset| offset.length() < 140.0) {
        let dome_m = (radius_m * radius_m - offset.length_squared()).sqrt();
        assert!((top_m(&after, middle + offset) - dome_m).abs() < 0.7, "at {offset}");
        were_higher += usize::from(top_m(&before, middle + offset) > dome_m);
    }
    assert!(were_higher > 0, "some tower must have stood in the way");

    // It comes under the same budgets as the rest, and is never waited for.
    let from = lifted(middle, 60.0) + DVec3::Z * 700.0;
    let route = format!("start = {:?}\nstep = [{{ controls = {{ throttle = 1 }}, for_s = 5.5 }}]", from.to_array());
    let trace = record(&city, &route, &["budget.upload_kib=512"]);
    let largest = trace
        .requests
        .iter()
        .filter(|row| row.text("layer") == "geometry")
        .max_by_key(|row| row.get("bytes") as u64)
        .unwrap();
    assert!(largest.get("bytes") > 4e6 && largest.get("ready_s") - largest.get("decoded_s") >= 8.0 / 60.0);
    assert!(trace.max("upload_bytes") <= 512.0 * 1024.0 && trace.mishaps() == (0, 0, 1), "{:?}", trace.mishaps());
}

#[test]
fn models_that_are_too_heavy_for_their_cell_are_brought_within_it() {
    let (folder, spot) = (tempfile::tempdir().unwrap(), on_the_runway(300.0));
    image::RgbImage::from_fn(3000, 2200, |x, y| [x as u8, y as u8, 0].into())
        .save(folder.path().join("large.jpg"))
        .unwrap();
    Sample::mat().set("", "images", json!([{ "uri": "large.jpg" }])).write(folder.path(), "mat.glb");
    Sample::dome(400).write(folder.path(), "dome.glb");
    let city =
        bake_with(folder.path(), &(place("mat.glb", spot, "") + &place("dome.glb", spot, "scale = 9").repeat(4)))
            .unwrap();
    let models = mesh_at(&city, Layer::Geometry, spot).imported;
    assert_eq!(Vec::from_iter(models.materials.iter().map(|material| material.size)), [[1500, 1100], [1, 1]]);
    assert!((500_000..4 * 320_000).contains(&(models.indices.len() / 3)), "{}", models.indices.len() / 3);
}

/// Reads the models and stops, so that no time goes on baking.
fn refusal(folder: &Path, models: &str) -> String {
    std::fs::write(folder.join("recipe.toml"), format!("size_km = 2\n{models}")).unwrap();
    let recipe = keyhole::cli::load_recipe(&folder.join("recipe.toml"), |recipe| recipe);
    let baked = recipe
        .and_then(|recipe| keyhole::cli::bake_file(&recipe, &folder.join("out.pack"), |_, _| ControlFlow::Break(())));
    format!("{:#}", baked.unwrap_err())
}

#[test]
fn a_model_that_cannot_be_used_is_refused_with_its_name_and_the_cause() {
    let (folder, mat) = (tempfile::tempdir().unwrap(), Sample::mat);
    let (folder, here) = (folder.path(), |more: &str| place("m.glb", DVec2::ZERO, more));
    image::GrayImage::new(20_000, 1).save(folder.join("wide.png")).unwrap();
    std::fs::write(folder.join("odd.webp"), "RIFF....WEBP").unwrap();
    std::fs::write(folder.join("odd.gif"), "GIF89a").unwrap();
    let pictured = |uri: &str| mat().set("", "images", json!([{ "uri": uri }]));
    let required = json!(["KHR_texture_transform", "KHR_gaussian_splatting"]);
    for (sample, model, message) in [
        (
            mat().set("", "extensionsRequired", required),
            here(""),
            "model 1 (m.glb): it requires KHR_gaussian_splatting,",
        ),
        (
            mat().set("/accessors/1", "count", json!(4_000_000_000_u64)),
            here(""),
            "more triangles than the limit of 10000000",
        ),
        (mat().set("/accessors/0", "count", json!(3)), here(""), "an index is past its vertices"),
        (
            mat().set("/accessors/2", "count", json!(5)),
            here(""),
            "its normals (accessor 2) have no data, or lie outside",
        ),
        (mat().set("/nodes/0", "children", json!([0])), here(""), "its nodes form a loop"),
        (mat().set("/meshes/0/primitives/0", "mode", json!(1)), here(""), "no triangles"),
        (pictured("gone.png"), here(""), "gone.png, which is not there"),
        (pictured("https://example.invalid/a.png"), here(""), "only files beside the model are read"),
        (pictured("wide.png"), here(""), "past the limit of 16384 a side"),
        (pictured("odd.webp"), here(""), "WebP that is damaged"),
        (pictured("odd.gif"), here(""), "none of PNG, JPEG, WebP and KTX2"),
        (mat(), here("scale = 5000"), "it is 10000.000 m across"),
        (mat(), here("scale = -1"), "scale must be from"),
        (mat(), here("heading_deg = nan"), "heading_deg must be from"),
        (mat(), here("scael = 2"), "unknown field `scael`"),
        (mat(), place("m.glb", DVec2::X * 1020.0, "scale = 10"), "past the city's edge"),
        (mat(), place("m.glb", DVec2::X * 5000.0, ""), "at must be from -1024 to 1024"),
        (mat(), place("recipe.toml", DVec2::ZERO, ""), "not a glTF 2.0 or GLB file"),
        (mat(), place("none.glb", DVec2::ZERO, ""), "cannot read"),
        (mat(), here("").repeat(2001), "more models than the limit"),
        (mat(), here(""), "it was stopped"),
    ] {
        sample.write(folder, "m.glb");
        let error = refusal(folder, &model);
        assert!(error.contains(message), "{message}: {error}");
    }
    assert!(!folder.join("out.pack").exists());
}

#[test]
fn no_damage_to_a_model_makes_the_import_panic() {
    fn leaves(value: &Value, pointer: String, all: &mut Vec<String>) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| leaves(value, format!("{pointer}/{key}"), all))
            }
            Value::Array(items) => (0..).zip(items).for_each(|(n, value)| leaves(value, format!("{pointer}/{n}"), all)),
            _ => {}
        }
        all.extend((!pointer.is_empty()).then_some(pointer));
    }
    let (folder, mut pointers) = (tempfile::tempdir().unwrap(), Vec::new());
    let sparse = json!({ "count": 1, "indices": { "bufferView": 1, "componentType": 5125, "byteOffset": 4 }, "values": { "bufferView": 2 } });
    let whole = Sample::mat().set("/accessors/2", "sparse", sparse).set("/bufferViews/0", "byteStride", json!(12));
    leaves(&whole.json, String::new(), &mut pointers);
    let model = place("m.glb", DVec2::ZERO, "");
    let wrong = [
        json!(0),
        json!(1),
        json!(3),
        json!(5121),
        json!(u32::MAX),
        json!(u64::MAX),
        json!("MAT4"),
        json!([]),
        Value::Null,
    ];
    for (pointer, value) in pointers.iter().flat_map(|pointer| wrong.iter().map(move |value| (pointer, value))) {
        let mut sample = whole.clone();
        *sample.json.pointer_mut(pointer).unwrap() = value.clone();
        sample.write(folder.path(), "m.glb");
        assert!(std::panic::catch_unwind(|| refusal(folder.path(), &model)).is_ok(), "{pointer} = {value}");
    }
    whole.write(folder.path(), "m.glb");
    let file = std::fs::read(folder.path().join("m.glb")).unwrap();
    for length in (0..file.len()).step_by(37).chain(0..24) {
        std::fs::write(folder.path().join("m.glb"), &file[..length]).unwrap();
        assert!(refusal(folder.path(), &model).contains("model 1 (m.glb)"), "cut at {length}");
    }
}

/// The longest side of the box round a model, as the refusal of an absurd scale tells it.
fn longest_side(folder: &Path, sample: Sample) -> f64 {
    sample.write(folder, "m.glb");
    let error = refusal(folder, &place("m.glb", DVec2::ZERO, "scale = 10000"));
    let side = error.split_once("it is ").and_then(|(_, rest)| rest.split_once(" m across"));
    side.unwrap_or_else(|| panic!("{error}")).0.parse::<f64>().unwrap() / 1e4
}

#[test]
fn a_model_stands_as_its_scene_its_morph_weights_and_its_joints_have_it() {
    let folder = tempfile::tempdir().unwrap();
    let plain = || Sample::of(&[[0.0, 0.0, 0.0], [0.1, 0.0, 0.0], [0.0, 0.5, 0.0]], None);
    let mut morphed = plain();
    let raised = morphed.accessor(bytemuck::cast_slice(&[[0.0_f32; 3], [0.0; 3], [0.0, 1.0, 0.0]]), 5126, "VEC3", 3);
    let morphed =
        morphed.set("/meshes/0/primitives/0", "targets", json!([{ "POSITION": raised }, { "POSITION": raised }]));
    let morphed = morphed.set("/meshes/0", "weights", json!([0.5, 0.5]));

    // The tip follows a joint that is turned on its side and scaled by 4, from a bind pose that halves it.
    let mut skinned = plain().with("WEIGHTS_0", "VEC4", [[1.0, 0.0, 0.0, 0.0]; 3].as_flattened());
    let joints = skinned.accessor(&[0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0], 5121, "VEC4", 3);
    let binds = [1.0, 0.5].map(|scale| glam::Mat4::from_scale(glam::Vec3::splat(scale)));
    let (binds, half) =
        (skinned.accessor(bytemuck::cast_slice(&binds), 5126, "MAT4", 2), std::f32::consts::FRAC_1_SQRT_2);
    let nodes = json!([
        { "mesh": 0, "skin": 0, "scale": [7, 7, 7] }, { "children": [2] }, { "rotation": [0, 0, half, half], "scale": [4, 4, 4] },
    ]);
    let skinned = (skinned.set("/meshes/0/primitives/0/attributes", "JOINTS_0", joints.into()).set("", "nodes", nodes))
        .set("", "skins", json!([{ "joints": [1, 2], "inverseBindMatrices": binds }]))
        .set("/scenes/0", "nodes", json!([0, 1]));

    let required = json!(["KHR_lights_punctual", "KHR_materials_emissive_strength"]);
    for (name, sample, side) in [
        ("an empty scene after", plain().set("", "scenes", json!([{ "nodes": [0] }, { "name": "empty" }])), 0.5),
        (
            "an empty default scene",
            plain().set("", "scenes", json!([{}, { "nodes": [0] }])).set("", "scene", json!(0)),
            0.5,
        ),
        ("lights", plain().set("", "extensionsRequired", required), 0.5),
        ("the mesh's weights", morphed.clone(), 1.5),
        ("the node's weights", morphed.set("/nodes/0", "weights", json!([0.25, 0])), 0.75),
        ("a skin", skinned, 1.1),
    ] {
        let found = longest_side(folder.path(), sample);
        assert!((found - side).abs() < 1e-4, "with {name}, it is {found} across");
    }
}

#[test]
fn a_long_model_takes_its_level_from_its_nearest_part() {
    let folder = tempfile::tempdir().unwrap();
    let corners = [[-900.0, 0.0, 0.0], [900.0, 0.0, 0.0], [-900.0, 60.0, 0.0], [900.0, 60.0, 0.0]];
    Sample::of(&corners, Some(&[0, 1, 2, 2, 1, 3])).write(folder.path(), "wall.glb");
    let (middle, eye) = (DVec2::new(0.0, 600.0), [880.0, 75.0, 640.0]);
    let city = bake_with(folder.path(), &place("wall.glb", middle, "")).unwrap();
    let mut run =
        start(&city, &format!("start = {eye:?}\nstep = [{{ to = {eye:?}, speed_m_s = 1 }}, {{ wait_s = 9 }}]"), &[]);
    play(&mut run, 3.0, |_| ());
    let key = Layer::Geometry.at(Tile::at(middle, 64.0));
    assert!(city.entry(key).unwrap().bounds.max.x > 890.0);
    assert_eq!(run.game.streamer().fade_of(run.game.report().main_source, key), 1.0);
}
