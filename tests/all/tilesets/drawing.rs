//! What a set looks like.

use super::{COLOURS, cube, legacy, shade_of, slope, start, tile, write_set};
use crate::pixels::{device, picture};
use crate::samples::{BLUE, GREEN, RED, Sample, YELLOW, quarters};
use crate::support::{play, succeed, workplace};
use base64::prelude::{BASE64_STANDARD, Engine};
use keyhole::render::{Device, Picture};
use serde_json::json;
use std::path::Path;

/// Straight down, with north up.
fn from_above(world: &Path, device: &Device, at: [f64; 3]) -> Picture {
    let route = format!(
        "start = {at:?}\nstep = [{{ look = {{ pitch_deg = -90 }} }}, {{ to = {at:?}, speed_m_s = 1 }}, {{ wait_s = 9 }}]"
    );
    let mut run = start(world, &route, &["sky.hour=12"], Some(device));
    play(&mut run, 3.0, |_| ());
    picture(&mut run)
}

/// So many pixels to the east and to the south of the middle.
fn pixel(picture: &Picture, [east, south]: [i32; 2]) -> [u8; 3] {
    picture.pixels
        [((picture.height as i32 / 2 + south) * picture.width as i32 + picture.width as i32 / 2 + east) as usize]
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn each_level_is_drawn_from_its_own_distance_and_a_parent_stands_in_for_a_missing_tile() {
    let (set, device) = (slope(), device());
    let levels_from = |height_m: f64, places: &[[i32; 2]]| {
        let picture = from_above(set.path(), &device, [0.0, height_m, 0.0]);
        Vec::from_iter(places.iter().map(|&place| shade_of(pixel(&picture, place), &COLOURS)))
    };
    // An error of 1 m spans 8 pixels from about 40 m.
    for (level, height_m) in [900.0, 480.0, 200.0, 60.0].into_iter().enumerate() {
        assert_eq!(levels_from(height_m, &[[-9, -9], [9, 9]]), [Some(level); 2], "from {height_m} m");
    }
    std::fs::remove_file(set.path().join("3-4-4.glb")).unwrap();
    assert_eq!(levels_from(60.0, &[[-40, -40], [40, -40], [40, 40]]), [3, 3, 2].map(Some));
}

/// The KTX2 fixtures are the same picture, from the Basis Universal encoder.
#[test]
#[ignore = "needs a GPU or lavapipe"]
fn each_kind_of_image_and_points_show_their_colours_the_right_way_round() {
    let (folder, device) = (tempfile::tempdir().unwrap(), device());
    let quarters_of = |name: &str| {
        let mut root = tile(name, 0.0, &[]);
        root["boundingVolume"] = cube([0.0; 3], 20.0);
        write_set(folder.path(), "tileset.json", &root);
        let picture = from_above(folder.path(), &device, [0.0, 70.0, 0.0]);
        [[-60, -60], [60, -60], [-60, 60], [60, 60]]
            .map(|at| shade_of(pixel(&picture, at), &[RED, GREEN, BLUE, YELLOW]))
    };
    for (extension, image) in [
        ("", quarters(image::ImageFormat::Jpeg)),
        ("EXT_texture_webp", quarters(image::ImageFormat::WebP)),
        ("KHR_texture_basisu", include_bytes!("../../fixtures/compressed/etc1s.ktx2").to_vec()),
        ("KHR_texture_basisu", include_bytes!("../../fixtures/compressed/uastc.ktx2").to_vec()),
    ] {
        let uri = format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(image));
        let mut mat =
            Sample::mat().set("/nodes/0", "scale", json!([20, 1, 20])).set("", "images", json!([{ "uri": uri }]));
        if !extension.is_empty() {
            mat = mat.set("", "textures", json!([{ "extensions": { extension: { "source": 0 } } }]));
            mat = mat.set("", "extensionsRequired", json!([extension]));
        }
        mat.write(folder.path(), "mat.glb");
        assert_eq!(quarters_of("mat.glb"), [0, 1, 2, 3].map(Some), "{extension}");
    }

    let spots = Vec::from_iter((0..160 * 160).map(|own| [own % 160, own / 160].map(|index| index as f32 / 4.0 - 20.0)));
    let positions = Vec::from_iter(spots.iter().map(|&[east, south]| [east, -south, 0.0]));
    let colours = spots
        .iter()
        .flat_map(|&[east, south]| [RED, GREEN, BLUE, YELLOW][usize::from(east > 0.0) + 2 * usize::from(south > 0.0)]);
    let table = json!({ "POINTS_LENGTH": spots.len(), "POSITION": { "byteOffset": 0 }, "RGB": { "byteOffset": 12 * spots.len() } });
    let binary = [bytemuck::cast_slice(&positions), &Vec::from_iter(colours)[..]].concat();
    std::fs::write(folder.path().join("cloud.pnts"), legacy("pnts", table, &binary, &[], &[])).unwrap();
    assert_eq!(quarters_of("cloud.pnts"), [0, 1, 2, 3].map(Some));
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_citys_export_looks_like_the_city() {
    let (folder, device) = (workplace(), device());
    succeed(folder.path(), "export --world city.pack --out tiles");
    let (pack, tiles) = (folder.path().join("city.pack"), folder.path().join("tiles"));
    let world_from_set = keyhole::cli::open_named(&tiles).unwrap().tileset().unwrap().set.world_from_set;
    let from_over = |x: f64| world_from_set.transform_point3([x, 0.0, 600.0].into()).to_array();
    let city = from_above(&pack, &device, [0.0, 600.0, 0.0]);
    let [export, elsewhere] = [0.0, 150.0].map(|x| from_above(&tiles, &device, from_over(x)));
    let [same, other] = [&export, &elsewhere].map(|own| crate::pixels::differing(&city, own, 40));
    assert!(same < 0.1 && other > 2.0 * same, "{same} of the pixels differ, and {other} elsewhere");
}
