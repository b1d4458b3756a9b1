//! Files of heights, as they are published.

use super::*;
use std::fs;
use tiff::encoder::{TiffEncoder, colortype::GrayI16};
use tiff::tags::Tag;

const SIDE: u32 = 40;
const STEP_DEG: f64 = 0.0005;
const VOID: i16 = -9999;

/// A GeoTIFF of 0.02° a side, with its north-west corner as a longitude and a latitude.
#[derive(Default)]
struct Geotiff {
    corner: [f64; 2],
    metadata: &'static str,
    keys: Vec<u16>,
    is_zstd: bool,
}

impl Geotiff {
    /// Over all of a map.
    fn whole() -> Self {
        Self { corner: [LON - 0.01, LAT + 0.01], ..Self::default() }
    }

    /// `value` is given each pixel's column and row.
    fn bytes(&self, value: impl Fn(u32, u32) -> i16) -> Vec<u8> {
        let values = Vec::from_iter((0..SIDE * SIDE).map(|number| value(number % SIDE, number / SIDE)));
        let mut file = std::io::Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut file).unwrap();
        let mut image = encoder.new_image::<GrayI16>(SIDE, SIDE).unwrap();
        let tags = image.encoder();
        tags.write_tag(Tag::ModelPixelScaleTag, &[STEP_DEG, STEP_DEG, 0.0][..]).unwrap();
        tags.write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, self.corner[0], self.corner[1], 0.0][..]).unwrap();
        tags.write_tag(Tag::GeoKeyDirectoryTag, &[&[1, 1, 0, 1], &self.keys[..]].concat()[..]).unwrap();
        tags.write_tag(Tag::Unknown(42112), &*format!("<GDALMetadata>{}</GDALMetadata>", self.metadata)).unwrap();
        tags.write_tag(Tag::GdalNodata, &*VOID.to_string()).unwrap();
        if self.is_zstd {
            tags.write_tag(Tag::Compression, 50_000_u16).unwrap();
        }
        image.write_data(&values).unwrap();
        let mut bytes = file.into_inner();
        if self.is_zstd {
            // The encoder has no zstd, so the one strip is compressed where it lies.
            let plain: &[u8] = bytemuck::cast_slice(&values);
            let (at, packed) = (
                bytes.windows(plain.len()).position(|own| own == plain).unwrap(),
                zstd::bulk::compress(plain, 1).unwrap(),
            );
            bytes[at..][..packed.len()].copy_from_slice(&packed);
        }
        bytes
    }
}

fn above_the_sea_m(town: &Town, spot: Spot) -> f64 {
    town.top_m(spot) + town.survey.datum_m
}

fn refusal(map: &Map, tiff: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    format!("{:#}", bake_in(folder.path(), map.xml().as_bytes(), Some(("a.tif", tiff))).err().expect("it is refused"))
}

#[test]
fn a_geotiffs_scale_offset_unit_and_compression_are_heeded() {
    let scaled = "<Item name='SCALE' sample='0' role='scale'>0.1</Item><Item sample='0' role='offset'>-20</Item>";
    for (tiff, height_m) in [
        (Geotiff { metadata: scaled, ..Geotiff::whole() }, 80.0),
        (Geotiff { metadata: "<Item sample='0' role='unittype'>ft</Item>", ..Geotiff::whole() }, 304.8),
        (Geotiff { keys: vec![4099, 0, 1, 9003], ..Geotiff::whole() }, 304.8),
        (Geotiff { is_zstd: true, ..Geotiff::whole() }, 1000.0),
    ] {
        let town = Town::of(Map::village().xml().as_bytes(), Some(("a.tif", &tiff.bytes(|_, _| 1000))));
        assert!((above_the_sea_m(&town, [200.0, 200.0]) - height_m).abs() < 0.1, "{height_m}: {}", town.survey.datum_m);
    }
}

#[test]
fn land_that_no_file_covers_is_refused_with_its_tile_but_the_sea_and_a_small_void_need_none() {
    let mut map = Map::village();
    let north = Geotiff { corner: [LON - 0.01, LAT + 0.018], ..Geotiff::default() }.bytes(|_, _| 30);
    let voided = Geotiff::whole().bytes(|_, row| if row < 20 { 30 } else { VOID });
    for (tiff, cure) in [(&north, "Add N45E005.hgt"), (&voided, "N45E005.hgt with its voids filled")] {
        assert!(refusal(&map, tiff).contains(cure), "{}", refusal(&map, tiff));
    }
    let holed = Geotiff::whole()
        .bytes(|column, row| if (24..27).contains(&column) && (24..27).contains(&row) { VOID } else { 30 });
    assert!(
        (above_the_sea_m(&Town::of(map.xml().as_bytes(), Some(("a.tif", &holed))), [215.0, 305.0]) - 30.0).abs() < 0.1
    );
    map.way(&[[-450.0, 200.0], [450.0, 200.0]], "natural=coastline");
    assert!(Town::of(map.xml().as_bytes(), Some(("a.tif", &north))).is_water([0.0, 300.0]));
}

#[test]
fn terrain_may_be_several_files_or_a_folder_of_them() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, ground) = (folder.path(), folder.path().join("ground"));
    fs::create_dir(&ground).unwrap();
    for (name, lat, height_m) in [("north.tif", LAT + 0.02, 60), ("south.TIF", LAT, 40), ("far.tif", 10.0, 900)] {
        fs::write(
            ground.join(name),
            Geotiff { corner: [LON - 0.01, lat], ..Geotiff::default() }.bytes(|_, _| height_m),
        )
        .unwrap();
    }
    ["readme.txt", "._north.tif"].into_iter().for_each(|name| fs::write(ground.join(name), "no heights").unwrap());
    fs::write(folder.join("map.osm"), Map::village().xml()).unwrap();
    fs::write(folder.join("both.toml"), "osm = 'map.osm'\nterrain = ['ground/north.tif', 'ground/south.TIF']").unwrap();
    let packs = [
        "--osm map.osm --terrain ground/north.tif --terrain ground/south.TIF",
        "--osm map.osm --terrain ground",
        "--recipe both.toml",
    ]
    .map(|flags| {
        let said = succeed(folder, &format!("bake {flags} --out town.pack"));
        assert!(said.contains(r#""north.tif", "south.TIF", with y = 0 at 40.0 m"#), "{said}");
        fs::read(folder.join("town.pack")).unwrap()
    });
    assert!(packs.iter().all(|pack| *pack == packs[0]));
    // One in a folder of its own, and one zipped.
    fs::create_dir(ground.join("N45")).and(fs::rename(ground.join("north.tif"), ground.join("N45/north.tif"))).unwrap();
    let mut zipped = zip::ZipWriter::new(fs::File::create(ground.join("south.zip")).unwrap());
    zipped.start_file("south.tif", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut zipped, &fs::read(ground.join("south.TIF")).unwrap()).unwrap();
    zipped.finish().unwrap();
    fs::remove_file(ground.join("south.TIF")).unwrap();
    succeed(folder, "bake --osm map.osm --terrain ground --out town.pack");
    let town = Town::new(keyhole::platform::open_pack(folder.join("town.pack")).unwrap(), tempfile::tempdir().unwrap());
    [([200.0, -300.0], 20.0), ([200.0, 300.0], 0.0)].into_iter().for_each(|(spot, top_m)| town.assert_top(spot, top_m));
}

#[test]
fn ground_across_the_180th_meridian_is_found_from_either_side() {
    // The village's longitudes run from 5.49… to 5.50…, and are moved to lie about 180.
    let xml = Map::village().xml().replace("lon='5.49", "lon='179.99").replace("lon='5.50", "lon='-179.99");
    let xml = String::from_iter(xml.split_inclusive('\'').map(|part| match part.strip_prefix("-179.99") {
        Some(rest) => {
            format!("{:.7}'", -180.0 + format!("0.00{}", rest.trim_end_matches('\'')).parse::<f64>().unwrap())
        }
        None => part.into(),
    }));
    for west in [179.99, -180.01] {
        let tiff =
            Geotiff { corner: [west, LAT + 0.01], ..Geotiff::default() }.bytes(|column, _| 100 + 2 * column as i16);
        let town = Town::of(xml.as_bytes(), Some(("a.tif", &tiff)));
        let rise_m = town.top_m([300.0, 200.0]) - town.top_m([-300.0, 200.0]);
        assert!((rise_m - 600.0 * 2.0 / (STEP_DEG * LON_M)).abs() < 1.0, "{rise_m} from {west}");
    }
}
