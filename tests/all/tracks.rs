//! A camera's path from a CSV or a GPX file.

use crate::support::*;
use keyhole::glam::DVec3;
use std::sync::Arc;

const PLAIN: &str = "time_s,x,y,z,heading_deg,fov_deg\n10,0,80,600,90,40\n10.5,0,80.5,550,90,40\n11,0,81,500,100,50\n";

fn follow(city: &Arc<keyhole::pack::Pack>, name: &str, bytes: impl AsRef<[u8]>) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    record(city, folder.path().join(name).to_str().unwrap(), &[])
}

fn refusal(name: &str, text: &str) -> String {
    let folder = workplace();
    std::fs::write(folder.path().join(name), text).unwrap();
    let (code, _, error) = call(folder.path(), &format!("run --world city.pack --route {name} --out out"));
    assert_eq!(code, 1, "{text}");
    error
}

fn camera(row: &Row) -> [f64; 7] {
    ["x", "y", "z", "eye_heading_deg", "eye_pitch_deg", "fov_deg", "velocity_z"].map(|column| row.get(column))
}

#[test]
fn a_table_is_followed_alike_however_it_was_saved() {
    let city = small_city(7);
    let plain = follow(&city, "path.csv", PLAIN);
    assert_eq!((plain.frames.len(), camera(plain.at(0.75))), (61, [0.0, 80.75, 525.0, 95.0, 0.0, 45.0, -100.0]));
    let german = PLAIN.replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    let unicode = PLAIN.replace(',', "\t").to_uppercase();
    let quoted =
        String::from_iter(PLAIN.lines().map(|line| format!("\"a, b\",\"{}\"\n\n", line.replace(',', "\",\""))));
    for bytes in [
        format!("\u{feff}sep=;\r\n{german};;;;;\r\n").into_bytes(),
        Vec::from_iter(format!("\u{feff}{unicode}").encode_utf16().flat_map(u16::to_le_bytes)),
        quoted.replace('.', ",").into_bytes(),
        format!("# {PLAIN}").into_bytes(),
        [b"# 30\xb0 C\r", PLAIN.replace(',', " , ").replace('\n', "\r").as_bytes()].concat(),
    ] {
        assert!(
            follow(&city, "PATH.CSV", &bytes).frames.iter().map(camera).eq(plain.frames.iter().map(camera)),
            "{bytes:?}"
        );
    }
}

#[test]
fn with_no_heading_it_looks_where_it_goes_and_a_leap_is_a_cut() {
    let rows = "time_s,x,y,z\n0,0,80,600\n2,0,80,500\n4,100,80,500\n4.02,-600,80,-500\n5,-600,80,-450\n";
    let trace = follow(&small_city(7), "path.csv", rows);
    assert_eq!([1.0, 3.0, 4.9].map(|time_s| trace.at(time_s).get("eye_heading_deg")), [0.0, 90.0, 180.0]);
    assert_eq!(
        (trace.at(1.9).get("velocity_x"), trace.at(3.0).get("velocity_x")),
        (0.0, 50.0),
        "it cannot know of the turn"
    );
    assert!(
        trace.column("speed_m_s").all(|speed_m_s| speed_m_s < 60.0) && trace.at(4.0 + 1.0 / 60.0).get("x") == 100.0
    );
}

#[test]
fn a_bad_path_is_refused_with_its_line() {
    for (name, text, message) in [
        ("a.csv", "t,x,y,z\n0,0,0,0\n", "must name time_s"),
        ("a.csv", "time_s,x,z\n0,0,0\n", "must name time_s, and x, y and z"),
        ("a.csv", "time_s,x,y,z,X\n0,0,0,0,0\n", "two columns called x"),
        ("a.csv", "time_s,x,y,z\n0,0,9,0\n", "at least two"),
        ("a.csv", "time_s,x,y,z\r\n0,0,9,0\r\n\r\n1,0,high,0\r\n", "line 4: y must be a number, not \"high\""),
        ("a.csv", "time_s,x,y,z\n0,0,9,0\n#DIV/0!,0,9,1\n2,0,9,2\n", "line 3: time_s must be a number"),
        ("a.csv", "time_s,x,y,z\n1,0,9,0\n0.5,0,9,5\n", "line 3: time_s must rise"),
        ("a.csv", "time_s,x,y,z\n0,0,9,0\n1,0,NaN,0\n", "line 3: y must be from"),
        ("a.csv", "time_s,x,y,z\n0,0,9,0\n1,5,0,9,0\n", "line 3: it has more cells"),
        ("a.csv", "time_s,x,y,z\n0,0,9,0\n99999,0,9,5\n", "24 hours"),
        ("a.csv", "time_s,lat,lon\n0,43,7\n1,43,7.001\n", "baked from a map"),
        ("a.gpx", "<osm></osm>", "not a GPX file"),
        ("a.gpx", "<gpx><trk><trkseg><trkpt lat='1' lon='2'/>", "cut short"),
        ("a.gpx", "<gpx>\n<rte><rtept lat='91' lon='2'/></rte></gpx>", "line 2: lat must be from"),
        ("a.gpx", "<gpx><rte><rtept lat='1' lon='2'><time>noon</time></rtept></rte></gpx>", "time must be like"),
    ] {
        assert!(refusal(name, text).contains(message), "{text}: {}", refusal(name, text));
    }
}

#[test]
fn a_gps_track_is_followed_on_the_ground_unless_it_is_a_flight() {
    let village =
        keyhole::platform::open_pack(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2/city.pack"));
    let village = Arc::new(village.unwrap());
    let middle = village.metadata().unwrap().survey.unwrap().origin;
    let track = |heights_m: [f64; 4], seconds: [&str; 4]| {
        let point = |number: usize| {
            let (lat, lon, height_m) = (middle.lat + 1e-4 * number as f64, middle.lon, heights_m[number]);
            let time = Some(seconds[number]).filter(|time| !time.is_empty()).map(|time| format!("<time>{time}</time>"));
            format!(
                "<trkpt lon='{lon}' lat='{lat}'>\n <ele>{height_m}</ele>{}<extensions><time>1</time></extensions></trkpt>",
                time.unwrap_or_default()
            )
        };
        let points = String::from_iter((0..4).map(point));
        let text =
            format!("<?xml version='1.0'?><gpx><wpt lat='0' lon='0'/><trk><trkseg>{points}</trkseg></trk></gpx>");
        follow(&village, "walk.gpx", text)
    };
    let times =
        ["2024-12-31T23:59:59Z", "2025-01-01T01:00:00+01:00", "2025-01-01T00:00:01.000Z", "2025-01-01T00:00:02"];
    let walk = track([312.0, 318.0, 305.0, 311.0], times);
    assert!(walk.summary.seconds == 3.0 && walk.column("y").all(|y| (1.0..3.0).contains(&y)));
    assert!(
        walk.last().position().with_y(0.0).distance(DVec3::NEG_Z * 33.4) < 0.3 && walk.last().text("vehicle") == "car"
    );
    assert_eq!(
        track([0.0; 4], [times[0], "", times[2], times[3]]).summary.seconds,
        3.0,
        "one lost time retimes nothing"
    );
    let flight = track([300.0, 400.0, 400.0, 400.0], times);
    assert_eq!((flight.last().get("y"), flight.last().text("vehicle")), (100.0, "heli"));
    assert!((track([0.0; 4], [""; 4]).summary.seconds - 3.34).abs() < 0.05, "with no times it goes at 10 m/s");
}
