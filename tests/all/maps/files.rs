use super::*;
use std::io::{Cursor, Write};

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 128 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

fn number(field: u64, value: usize) -> Vec<u8> {
    [varint(field << 3), varint(value as u64)].concat()
}

fn message(field: u64, bytes: &[u8]) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

/// Each as its difference from the one before.
fn deltas(field: u64, numbers: impl Iterator<Item = i64>) -> Vec<u8> {
    let differences = numbers.scan(0, |last, number| Some(number - std::mem::replace(last, number)));
    message(field, &Vec::from_iter(differences.flat_map(|difference| varint(zigzag(difference)))))
}

#[derive(Clone, Copy, PartialEq)]
enum Pbf {
    Plain,
    Lz4,
    Zstd,
    /// It has no nodes.
    PlacesOnWays,
}

/// A map's bounds, nodes and ways, as the PBF format has them.
fn pbf(map: &Map, form: Pbf) -> Vec<u8> {
    let blob = |kind: &str, block: Vec<u8>| {
        let blob = match form {
            Pbf::Lz4 => [number(2, block.len()), message(6, &lz4_flex::block::compress(&block))].concat(),
            Pbf::Zstd => [number(2, block.len()), message(7, &zstd::bulk::compress(&block, 1).unwrap())].concat(),
            _ => message(1, &block),
        };
        let header = [message(1, kind.as_bytes()), number(3, blob.len())].concat();
        [(header.len() as u32).to_be_bytes().to_vec(), header, blob].concat()
    };
    let ([south, west], [north, east]) = (degrees([-HALF_M, HALF_M]), degrees([HALF_M, -HALF_M]));
    let bounds = (1..)
        .zip([west, east, north, south])
        .flat_map(|(field, own)| number(field, zigzag((own * 1e9) as i64) as usize));
    let axis =
        |field, axis: usize| deltas(field, map.spots.iter().map(|&spot| (degrees(spot)[axis] * 1e7).round() as i64));
    let nodes = message(2, &[deltas(1, 1..=map.spots.len() as i64), axis(8, 0), axis(9, 1)].concat());
    let (mut strings, mut ways) = (vec![""], Vec::new());
    for (id, (nodes, tags)) in (1..).zip(&map.ways) {
        let first = strings.len() as u8;
        strings.extend(tags.split(['|', '=']));
        let every_other = |field, from: u8| message(field, &Vec::from_iter((from..strings.len() as u8).step_by(2)));
        let place = |field, axis: usize| {
            let own = nodes.iter().filter(|_| form == Pbf::PlacesOnWays);
            deltas(field, own.map(|&node| (degrees(map.spots[node - 1])[axis] * 1e7).round() as i64))
        };
        let nodes = [deltas(8, nodes.iter().map(|&node| node as i64)), place(9, 0), place(10, 1)].concat();
        ways.extend(message(3, &[number(1, id), every_other(2, first), every_other(3, first + 1), nodes].concat()));
    }
    let strings = message(1, &Vec::from_iter(strings.iter().flat_map(|text| message(1, text.as_bytes()))));
    let nodes = if form == Pbf::PlacesOnWays { Vec::new() } else { message(2, &nodes) };
    let data = [strings, nodes, message(2, &ways)].concat();
    [blob("OSMHeader", message(1, &Vec::from_iter(bounds))), blob("OSMData", data)].concat()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut out = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    out.write_all(bytes).and(out.finish()).unwrap()
}

fn bzipped(bytes: &[u8]) -> Vec<u8> {
    let mut out = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    out.write_all(bytes).and(out.finish()).unwrap()
}

#[test]
fn every_way_of_saving_a_map_gives_the_same_town() {
    let (map, gone) =
        (Map::village(), "<nd ref='-1'/><nd ref='-2'/><nd ref='-3'/><nd ref='-1'/><tag k='building' v='yes'/></way>");
    let ([bounds, nodes, ways, _], xml) = (map.sections(), map.xml());
    let josm = xml.replace("id='", "id='-").replace("ref='", "action='modify' ref='-");
    let deleted = format!("<way id='-8' action='delete'>{gone}<way id='9' visible='false'>{gone}</osm>");
    let files = [
        ("PBF", pbf(&map, Pbf::Plain)),
        ("LZ4", pbf(&map, Pbf::Lz4)),
        ("zstd", pbf(&map, Pbf::Zstd)),
        ("places on ways", pbf(&map, Pbf::PlacesOnWays)),
        ("gzip", gzipped(xml.as_bytes())),
        ("bzip2", bzipped(xml.as_bytes())),
        ("JOSM", josm.replace("</osm>", &deleted).into()),
        ("Overpass", document(&format!("<note>From a server</note><meta osm_base=''/>{bounds}{ways}{nodes}")).into()),
        ("Notepad", format!("\u{feff}{}", xml.replace('\n', "\r\n")).into()),
    ];
    for (name, bytes) in files {
        let town = Town::of(&bytes, None);
        assert_eq!(
            [&town.survey.buildings, &town.survey.roads].map(|own| own.to_string()),
            ["1 read, 1 baked, 0 skipped"; 2],
            "{name}"
        );
        [([7.8, 7.8], 10.0), ([8.2, 7.8], 0.0)].into_iter().for_each(|(spot, top_m)| town.assert_top(spot, top_m));
    }
}

#[test]
fn with_no_bounds_stray_nodes_far_out_do_not_make_the_area() {
    let mut map = Map::village();
    (0..20).for_each(|number| _ = map.way(&square([-76.0 + 8.0 * f64::from(number), 40.0], 3.0), "building=yes"));
    map.node([100e3, -100e3]);
    map.way(&[[90.0, 90.0], [-100e3, 0.0]], "route=ferry");
    map.way(&square([0.0, 100e3], 5.0), "building=yes");
    let town = Town::of(document(&map.sections()[1..].concat()).as_bytes(), None);
    assert_eq!(town.pack.recipe.size_km, 2.0);
    assert_eq!(town.survey.buildings.to_string(), "22 read, 21 baked, 1 skipped (1 outside the area)");
    town.assert_top([0.0, 0.0], 10.0);
}

#[test]
fn a_file_that_is_cut_short_or_holds_no_map_is_refused_and_leaves_no_pack() {
    let (folder, map) = (tempfile::tempdir().unwrap(), Map::village());
    let refusal = |bytes: &[u8]| format!("{:#}", bake_in(folder.path(), bytes, None).err().expect("it is refused"));
    for bytes in
        [map.xml().into_bytes(), gzipped(map.xml().as_bytes()), bzipped(map.xml().as_bytes()), pbf(&map, Pbf::Lz4)]
    {
        for kept in [bytes.len() / 2, bytes.len() - 3] {
            assert!(refusal(&bytes[..kept]).contains("cut short"), "{}", refusal(&bytes[..kept]));
        }
    }
    for (text, cause) in [
        ("", "not an OpenStreetMap file"),
        ("<html><body>Too many requests</body></html>", "not an OpenStreetMap file"),
        (&document(""), "no buildings or roads"),
        (&document(&map.sections()[..2].concat()), "no buildings or roads"),
        (&map.xml().replace("</osm>", "<remark>runtime error: Query timed out</remark></osm>"), "the server gave up"),
    ] {
        assert!(refusal(text.as_bytes()).contains(cause), "{}", refusal(text.as_bytes()));
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_area_over_the_limit_is_refused_and_a_bbox_bakes_a_part_of_it() {
    let (folder, mut map) = (tempfile::tempdir().unwrap(), Map::village());
    (1..=40).for_each(|km| _ = map.way(&square([1e3 * f64::from(km), 0.0], 8.0), "building=yes"));
    std::fs::write(folder.path().join("long.osm"), document(&map.sections()[1..].concat())).unwrap();
    for flags in ["", "--bbox 5,45,6,46"] {
        let (code, _, error) = call(folder.path(), &format!("bake --osm long.osm {flags} --out town.pack"));
        assert!(code == 1 && error.contains("32 km") && error.contains("--bbox"), "{error}");
    }
    assert!(!folder.path().join("town.pack").exists());
    std::fs::write(folder.path().join("part.toml"), "osm = 'long.osm'\nbbox = [5.495, 45.497, 5.505, 45.503]").unwrap();
    succeed(folder.path(), "bake --recipe part.toml --out town.pack");
    let said = succeed(folder.path(), "check town.pack");
    assert!(said.contains("lat = 45.5000000, lon = 5.5000000") && said.contains(", 1 baked"), "{said}");
}

#[test]
fn the_ground_is_the_same_from_a_tile_a_zip_of_it_and_a_geotiff() {
    let (map, hill) = (Map::village(), |[x, z]: Spot| 500.0 + 0.1 * x - 0.05 * z);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("srtm/n45e005.hgt", zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    zip.write_all(&hgt(hill)).unwrap();
    let mut tiff = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    let mut image = encoder.new_image::<tiff::encoder::colortype::GrayI16>(1201, 1201).unwrap();
    let step = 1.0 / 1200.0;
    image.encoder().write_tag(tiff::tags::Tag::ModelPixelScaleTag, &[step, step, 0.0][..]).unwrap();
    let corner = [0.0, 0.0, 0.0, 5.0 - step / 2.0, 46.0 + step / 2.0, 0.0];
    image.encoder().write_tag(tiff::tags::Tag::ModelTiepointTag, &corner[..]).unwrap();
    image.write_data(&heights(hill)).unwrap();
    let zip = zip.finish().unwrap().into_inner();
    for (name, bytes) in [("N45E005.hgt", hgt(hill)), ("tile.zip", zip), ("ground.tif", tiff.into_inner())] {
        let town = Town::of(map.xml().as_bytes(), Some((name, &bytes)));
        for spot in [[300.0, -300.0], [-300.0, 200.0], [0.0, 300.0]] {
            assert!((town.top_m(spot) + town.survey.datum_m - hill(spot)).abs() < 1.2, "{name} at {spot:?}");
        }
        let refusal =
            |name, bytes| bake_in(town.folder.path(), map.xml().as_bytes(), Some((name, bytes))).err().unwrap();
        assert!(format!("{:#}", refusal(name, &bytes[..bytes.len() / 3])).contains("cut short"), "{name}");
        assert!(format!("{:#}", refusal("N10E010.hgt", &bytes)).contains("no heights for the map"));
    }
}

#[test]
fn a_route_finds_a_latitude_and_longitude_on_the_ground_or_over_it() {
    let town = Map::village().bake_on(|[x, _]| 200.0 + 0.1 * x);
    let ([lat, lon], ground_m) = (degrees([250.0, -150.0]), town.top_m([250.0, -150.0]));
    let route = format!(
        "vehicle = 'car'\nstart = {{ lat = {lat}, lon = {lon} }}\n\
         step = [{{ wait_s = 1 }}, {{ to = {{ lat = {LAT}, lon = {LON}, y = 300 }}, speed_m_s = 200 }}]"
    );
    let trace = record(&town.pack, &route, &[]);
    assert!(trace.at(0.5).position().distance(DVec3::new(250.0, ground_m + 0.5, -150.0)) < 1.0);
    assert!(trace.last().position().distance(DVec3::Y * 300.0) < 0.1);
}

#[test]
fn reports_and_exports_carry_the_credit_and_names_stay_text() {
    let mut map = Map::village();
    map.ways[0].1 = "highway=residential|name==1+1 <script>alert(\"x\")</script>".into();
    let town = map.bake();
    assert_eq!(town.survey.labels[0].text, "=1+1 <script>alert(\"x\")</script>");
    let folder = town.folder.path();
    std::fs::write(folder.join("hop.toml"), "start = [0, 200, 100]\n[[step]]\nto = [0, 200, 0]\nspeed_m_s = 120")
        .unwrap();
    succeed(folder, "run --world town.pack --route hop.toml --out trace");
    succeed(folder, "report trace --out report.html");
    succeed(folder, "export --world town.pack --out tiles");
    for file in ["report.html", "trace/summary.json", "tiles/tileset.json"] {
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        assert!(text.contains("© OpenStreetMap contributors") && !text.contains("<script>alert"), "{file}");
    }
}

#[test]
fn names_are_read_in_the_encoding_that_a_file_declares_or_the_file_is_refused() {
    let (folder, xml) = (tempfile::tempdir().unwrap(), Map::village().xml().replace("Ring Lane", "Rue Célèbre"));
    let latin = |xml: String| Vec::from_iter(xml.chars().map(|letter| letter as u8));
    assert_eq!(Town::of(&latin(xml.replace("UTF-8", "ISO-8859-1")), None).survey.labels[0].text, "Rue Célèbre");
    let wide = Vec::from_iter(format!("\u{feff}{xml}").encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [latin(xml.clone()), xml.replace("UTF-8", "unheard-of").into(), wide] {
        let refusal = format!("{:#}", bake_in(folder.path(), &bytes, None).err().expect("it is refused"));
        assert!(refusal.contains("save it as UTF-8"), "{refusal}");
    }
}

#[test]
fn what_reaches_into_a_bbox_is_baked_though_it_has_no_node_there() {
    let mut map = Map::village();
    map.way(&square([0.0, 0.0], 5000.0), "landuse=forest");
    map.way(&[[-6000.0, -200.0], [6000.0, -200.0]], "highway=primary");
    // A river's four sides are four ways, and its ends are far off.
    let corners = [[-7000.0, 200.0], [7000.0, 200.0], [7000.0, 300.0], [-7000.0, 300.0], [-7000.0, 200.0]];
    let sides = Vec::from_iter(corners.windows(2).map(|side| (map.way(side, ""), "outer")));
    map.multipolygon(&sides, "natural=water");
    map.way(&square([9000.0, 0.0], 100.0), "landuse=forest");
    let ([south, west], [north, east]) = (degrees([-HALF_M, HALF_M]), degrees([HALF_M, -HALF_M]));
    let (folder, bbox) = (tempfile::tempdir().unwrap(), Some(vec![west, south, east, north]));
    let town = Town::new(
        bake_with(folder.path(), map.xml().as_bytes(), Recipe { bbox, ..Recipe::default() }).unwrap(),
        folder,
    );
    assert_eq!([&town.survey.areas, &town.survey.roads].map(|own| own.to_string()), ["2 read, 2 baked, 0 skipped"; 2]);
    assert!(town.is_water([0.0, 245.0]) && !town.is_water([0.0, 150.0]));
}

#[test]
fn an_export_stands_where_its_town_does_on_the_globe() {
    let town = Map::village().bake_on(|_| 300.0);
    let tileset = keyhole::export::export(&town.pack, &town.folder.path().join("tiles"), || ()).unwrap();
    let tileset: serde_json::Value = serde_json::from_slice(&std::fs::read(tileset).unwrap()).unwrap();
    let to_earth =
        keyhole::glam::DMat4::from_cols_array(&serde_json::from_value(tileset["root"]["transform"].clone()).unwrap());
    // A kilometre east, 2 north and 50 m up, by the textbook's way from the Earth's centre to degrees on WGS 84.
    let at = to_earth.transform_point3(DVec3::new(1000.0, 2000.0, 50.0));
    let (from_axis_m, e2) = (at.x.hypot(at.y), 0.006_694_38);
    let normal_m = |lat: f64| 6_378_137.0 / (1.0 - e2 * lat.sin().powi(2)).sqrt();
    let lat = (0..9).fold(0.0, |lat: f64, _| (at.z + e2 * normal_m(lat) * lat.sin()).atan2(from_axis_m));
    let found = [
        (at.y.atan2(at.x).to_degrees() - LON) * LON_M,
        (lat.to_degrees() - LAT) * LAT_M,
        from_axis_m / lat.cos() - normal_m(lat),
    ];
    assert!(DVec3::from(found).distance(DVec3::new(1000.0, 2000.0, 350.0)) < 1.0, "{found:?}");
}
