//! A camera's path as a table, as engines and spreadsheets write one.

use super::{Moment, Track};
use crate::game::route::{COORDINATE_MAX_M, Route, Spot};
use crate::pack::LatLon;
use crate::text::{self, within};
use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use glam::DVec3;
use std::ops::RangeInclusive;

const SEPARATORS: [u8; 3] = *b",;\t";
/// The names of the columns come within this many lines of the top.
const NOTES_MAX: usize = 100;
const NAMES: [&str; 10] = ["time_s", "x", "y", "z", "lat", "lon", "heading_deg", "pitch_deg", "roll_deg", "fov_deg"];
const NEEDED: &str = "a line at its top must name time_s, and x, y and z or else lat and lon";

/// A row, whose cells are found by their columns' names.
struct Row<'a> {
    names: &'a [String],
    cells: &'a StringRecord,
}

impl Row<'_> {
    fn maybe(&self, name: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        let cell = self.names.iter().position(|own| own == name).and_then(|column| self.cells.get(column));
        let Some(cell) = cell.filter(|cell| !cell.is_empty()) else { return Ok(None) };
        // A comma that is inside a cell is a spreadsheet's decimal point.
        let number = cell.replace(',', ".").parse();
        within(name, number.map_err(|_| anyhow!("{name} must be a number, not {cell:.40?}"))?, range).map(Some)
    }

    fn number(&self, name: &str, range: RangeInclusive<f64>) -> Result<f64> {
        self.maybe(name, range)?.with_context(|| format!("it has no {name}"))
    }

    fn moment(&self, line: usize, is_on_earth: bool) -> Result<Moment> {
        let extra = self.cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty());
        ensure!(
            !extra,
            "it has more cells than there are columns; with decimal commas, part the cells with semicolons"
        );
        let (metres, degrees) = (|| -COORDINATE_MAX_M..=COORDINATE_MAX_M, || -1e6..=1e6);
        let spot = if is_on_earth {
            let place = LatLon { lat: self.number("lat", -90.0..=90.0)?, lon: self.number("lon", -180.0..=180.0)? };
            Spot::OnEarth(place, self.maybe("y", metres())?)
        } else {
            Spot::At(DVec3::new(self.number("x", metres())?, self.number("y", metres())?, self.number("z", metres())?))
        };
        Ok(Moment {
            line,
            time_s: self.number("time_s", -1e11..=1e11)?,
            spot,
            heading_deg: self.maybe("heading_deg", degrees())?,
            pitch_deg: self.maybe("pitch_deg", degrees())?,
            roll_deg: self.maybe("roll_deg", degrees())?,
            fov_deg: self.maybe("fov_deg", 0.1..=179.0)?,
        })
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes())
}

/// A row that starts with a spreadsheet's error, such as `#DIV/0!`, is no comment, and must be refused.
fn has_content(cells: &StringRecord) -> bool {
    let is_error = |rest: &str| cells.len() > 1 && !rest.starts_with(' ') && !rest.contains(char::is_lowercase);
    cells.iter().any(|cell| !cell.is_empty()) && cells[0].strip_prefix('#').is_none_or(is_error)
}

/// How many lines come before the rows, and the columns' names, if `separator` is what parts them. There may be notes before
/// the names, such as Excel's `sep=;`, and NumPy writes the names as a comment.
fn header(text: &str, separator: u8) -> Option<(usize, Vec<String>)> {
    let records = reader(text, separator).into_records().map_while(Result::ok).take(NOTES_MAX);
    let names = |cells: StringRecord| {
        Vec::from_iter(cells.iter().map(|name| name.trim_matches(['"', '#', ' ']).to_lowercase()))
    };
    (1..).zip(records.map(names)).find(|(_, names)| names.len() > 1 && names.iter().any(|name| name == "time_s"))
}

pub fn parse_csv(name: &str, text: &str) -> Result<Route> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let found = SEPARATORS.into_iter().find_map(|separator| Some((separator, header(text, separator)?)));
    let (separator, (heading_lines, names)) = found.context(NEEDED)?;
    let count = |name: &str| names.iter().filter(|own| *own == name).count();
    if let Some(twice) = NAMES.into_iter().find(|name| count(name) > 1) {
        bail!("it has two columns called {twice}");
    }
    let has = |wanted: &[&str]| wanted.iter().all(|name| count(name) == 1);
    let is_on_earth = !has(&["x", "y", "z"]);
    ensure!(!is_on_earth || has(&["lat", "lon"]), NEEDED);

    let mut moments = Vec::<Moment>::new();
    let (mut counted, mut line) = (0, 1);
    for cells in reader(text, separator).into_records().skip(heading_lines) {
        let cells = cells?;
        if !has_content(&cells) {
            continue;
        }
        // A record's own position is that of any blank lines before it.
        let start = cells.position().map_or(counted, |position| position.byte() as usize);
        let start = start + text[start..].bytes().take_while(|&byte| byte == b'\n').count();
        (line, counted) = (line + text::line_of(&text[counted..], start - counted) - 1, start);
        let row = Row { names: &names, cells: &cells };
        let moment = row.moment(line, is_on_earth).with_context(|| format!("line {line}"))?;
        match moments.last() {
            Some(last) if last.time_s == moment.time_s && last.spot == moment.spot => {}
            Some(last) if last.time_s >= moment.time_s => {
                bail!("line {line}: time_s must rise, and goes from {} to {}", last.time_s, moment.time_s)
            }
            _ => moments.push(moment),
        }
    }
    Track { moments, is_from_gps: false }.into_route(name)
}
