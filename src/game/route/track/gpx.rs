//! A GPS track, from a file of GPX 1.0 or 1.1.

use super::{Moment, Track};
use crate::game::route::{COORDINATE_MAX_M, Route, Spot};
use crate::pack::{LatLon, Projection};
use crate::text::{line_of, within};
use anyhow::{Context, Result, anyhow, ensure};
use quick_xml::events::{BytesStart, Event};

/// A planned route has no times, and is followed at this speed.
const UNTIMED_M_S: f64 = 10.0;
/// A longer pause between two parts of a recording is cut to this.
const PAUSE_MAX_S: f64 = 10.0;

struct Point {
    line: usize,
    /// As against a point of a planned route.
    is_of_track: bool,
    /// Whether it is the first of a track, or of a part of one that was recorded without a pause.
    follows_pause: bool,
    place: LatLon,
    height_m: Option<f64>,
    time_s: Option<f64>,
}

impl Point {
    fn of(element: &BytesStart, line: usize, follows_pause: bool) -> Result<Self> {
        let degrees = |name: &str, most: f64| {
            let value = element.try_get_attribute(name)?.with_context(|| format!("a point has no {name}"))?.value;
            within(name, number(name, &String::from_utf8_lossy(&value))?, -most..=most)
        };
        let place = LatLon { lat: degrees("lat", 90.0)?, lon: degrees("lon", 180.0)? };
        Ok(Self {
            line,
            is_of_track: element.local_name().as_ref() == b"trkpt",
            follows_pause,
            place,
            height_m: None,
            time_s: None,
        })
    }

    fn set(&mut self, field: &[u8], text: &str) -> Result<()> {
        match field {
            b"ele" => self.height_m = Some(within("ele", number("ele", text)?, -COORDINATE_MAX_M..=COORDINATE_MAX_M)?),
            b"time" => self.time_s = Some(seconds(text)?),
            _ => {}
        }
        Ok(())
    }
}

fn number(name: &str, text: &str) -> Result<f64> {
    text.trim().parse().map_err(|_| anyhow!("{name} must be a number, not {text:.40?}"))
}

/// Since 1970. A time that names no zone is in UTC.
fn seconds(text: &str) -> Result<f64> {
    let time = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}Z").parse());
    Ok(time
        .map_err(|_| anyhow!("time must be like 2024-05-31T12:00:00Z, not {text:.40?}"))?
        .as_duration()
        .as_secs_f64())
}

fn points(text: &str) -> Result<Vec<Point>> {
    let (mut reader, mut points, mut open) = (quick_xml::Reader::from_str(text), Vec::<Point>::new(), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut counted, mut line, mut has_paused) = (0, 1, false);
    loop {
        let start = (reader.buffer_position() as usize).min(text.len());
        line += text.as_bytes()[counted..start].iter().filter(|&&byte| byte == b'\n').count();
        counted = start;
        let event = reader.read_event();
        let event = event
            .with_context(|| format!("line {}: it is not XML", line_of(text, reader.error_position() as usize)))?;
        let is_point = |name: &[u8]| matches!(name, b"trkpt" | b"rtept");
        match (event, &open[..], points.last_mut()) {
            (Event::Start(element), ..) => {
                let name = element.local_name().as_ref().to_vec();
                ensure!(!open.is_empty() || name == b"gpx", "it is not a GPX file");
                has_paused |= name == b"trkseg";
                if is_point(&name) {
                    points.push(
                        Point::of(&element, line, std::mem::take(&mut has_paused))
                            .with_context(|| format!("line {line}"))?,
                    );
                }
                open.push(name);
            }
            (Event::Text(text), [.., parent, field], Some(point))
                if is_point(parent) && !text.trim_ascii().is_empty() =>
            {
                point.set(field, String::from_utf8_lossy(&text).trim()).with_context(|| format!("line {line}"))?;
            }
            (Event::End(_), ..) => _ = open.pop(),
            (Event::Eof, ..) => break,
            _ => {}
        }
    }
    ensure!(open.is_empty(), "it is cut short");
    Ok(points)
}

/// It follows all the file's tracks in turn, or if it has none its planned routes.
pub fn parse_gpx(name: &str, text: &str) -> Result<Route> {
    let mut points = points(text)?;
    let has_track = points.iter().any(|point| point.is_of_track);
    points.retain(|point| point.is_of_track == has_track);
    // A receiver leaves out a field now and then. A planned route's times are only when its points were drawn.
    let is_usual = |has: fn(&Point) -> bool| 2 * points.iter().filter(|point| has(point)).count() > points.len();
    let (is_timed, has_heights) =
        (has_track && is_usual(|own| own.time_s.is_some()), is_usual(|own| own.height_m.is_some()));
    points.retain(|point| (point.time_s.is_some() || !is_timed) && (point.height_m.is_some() || !has_heights));

    let mut moments = Vec::<Moment>::new();
    for (number, point) in points.iter().enumerate() {
        let (last, line) = (&points[number.saturating_sub(1)], point.line);
        let leg_s = match point.time_s.zip(last.time_s).filter(|_| is_timed) {
            Some((to_s, from_s)) if point.follows_pause && !(0.0..=PAUSE_MAX_S).contains(&(to_s - from_s)) => {
                PAUSE_MAX_S
            }
            Some((to_s, from_s)) => to_s - from_s,
            None => Projection::new(last.place).spot(point.place).length() / UNTIMED_M_S,
        };
        ensure!(leg_s >= 0.0, "line {line}: its time is before that of the point before");
        // A receiver that logs faster than its clock ticks gives several points for one time.
        if number == 0 || leg_s > 0.0 {
            let time_s = moments.last().map_or(0.0, |last| last.time_s + leg_s);
            let spot = Spot::OnEarth(point.place, point.height_m.filter(|_| has_heights));
            moments.push(Moment {
                line,
                time_s,
                spot,
                heading_deg: None,
                pitch_deg: None,
                roll_deg: None,
                fov_deg: None,
            });
        }
    }
    Track { moments, is_from_gps: true }.into_route(name)
}
