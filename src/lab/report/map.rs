//! The report's maps: each trace's path over the city, with the tiles that were late.

use super::Column;
use super::page::{colour, key};
use crate::pack::Layer;
use crate::space::{Rect, Tile, flat};
use crate::stream::Cause;
use crate::trace::MapFrame;
use crate::trace::rows::RequestRow;
use base64::prelude::{BASE64_STANDARD, Engine};
use glam::DVec2;
use maud::{Markup, html};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Around the paths.
const MARGIN_M: f64 = 900.0;

fn cause_colour(name: &str) -> &'static str {
    colour(Cause::ALL.iter().position(|cause| cause.name() == name).map_or(7, |number| [5, 3, 4, 1, 2, 0, 6][number]))
}

fn lateness_s(row: &RequestRow) -> f64 {
    row.ready_s.map_or(f64::INFINITY, |ready_s| ready_s - row.deadline_s)
}

/// For each square that had any, its latest request. Larger squares come first, and so lie underneath.
fn late_tiles<'a>(column: &Column<'a>) -> impl Iterator<Item = (Layer, &'a RequestRow)> {
    let mut worst = BTreeMap::new();
    for row in column.trace.requests.iter().filter(|row| row.late_cause.is_some()) {
        let Some(layer) = Layer::named(&row.layer).filter(|layer| Layer::CONTENT.contains(layer)) else { continue };
        let kept = worst.entry((layer.min(Layer::Geometry), row.x, row.z)).or_insert((layer, row));
        if lateness_s(row) > lateness_s(kept.1) {
            *kept = (layer, row);
        }
    }
    worst.into_values()
}

/// With a point every `step_m`, and a gap at every jump.
fn path(column: &Column, step_m: f64) -> String {
    let (mut text, mut pen, mut before) = (String::new(), DVec2::INFINITY, DVec2::INFINITY);
    for row in &column.trace.frames {
        let spot = flat(row.position());
        let jumped = std::mem::replace(&mut before, spot).distance(spot) > 20.0 + row.speed_m_s;
        if jumped || pen.distance(spot) > step_m {
            pen = spot;
            _ = write!(text, "{}{:.0} {:.0}h0", if jumped { 'M' } else { 'L' }, spot.x, spot.y);
        }
    }
    text
}

pub fn section(columns: &[Column]) -> Markup {
    let spots = columns.iter().flat_map(|column| &column.trace.frames).map(|row| flat(row.position()));
    let area = spots.map(|spot| Rect::around(spot, DVec2::splat(MARGIN_M))).reduce(|a, b| a.union(&b));
    let Some(Rect { min, max }) = area else { return html! {} };
    let (min, size) = (min.round(), (max - min).round());
    html! {
        h2 { "The path, and what was late" }
        p.note {
            "North is up, and the path starts at the dot. A cell is filled, and a block or a district outlined, in the "
            "colour of what its latest request waited for longest. Point at one for the figures."
        }
        p { @for cause in Cause::ALL { (key(cause_colour(cause.name()), cause.name())) } }
        div.maps { @for (number, column) in columns.iter().enumerate() {
            @let frame = column.trace.summary.run.map;
            @let start = flat(column.trace.frames[0].position());
            @let first_with_it = columns.iter().position(|other| other.trace.map == column.trace.map).unwrap_or(number);
            div {
                h3 { (column.key()) ": " (column.trace.summary.streamed(|layer| layer.late as f64)) " late" }
                svg.map viewBox={ (min.x) " " (min.y) " " (size.x) " " (size.y) } role="img" aria-label="The path on the map" {
                    @if first_with_it < number { use href={ "#city" (first_with_it) } {} }
                    @else if let Some(jpeg) = &column.trace.map {
                        image id={ "city" (number) } x=(frame.corner.x) y=(frame.corner.y) width=(frame.side_m) height=(frame.side_m)
                            opacity="0.75" href={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } {}
                    }
                    @for (layer, row) in late_tiles(column) { (late_tile(layer, row, frame)) }
                    @let line = path(column, size.max_element() / 500.0);
                    path d=(line) fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" pointer-events="none" {}
                    path d={ "M" (start.x) " " (start.y) "h0" } stroke="#fff" stroke-width="9" stroke-linecap="round" {}
                }
            }
        } }
    }
}

fn late_tile(layer: Layer, row: &RequestRow, MapFrame { cell_m, pack_format, .. }: MapFrame) -> Markup {
    let (side_m, cause) =
        (cell_m * f64::from(layer.cells_a_side(pack_format)), row.late_cause.as_deref().unwrap_or_default());
    let (corner, colour, is_cell) =
        (Tile { x: row.x.unwrap_or(0), z: row.z.unwrap_or(0) }.corner(side_m), cause_colour(cause), side_m == cell_m);
    let outcome =
        row.ready_s.map_or(format!("{}, never ready", row.outcome), |_| format!("{:.2} s late", lateness_s(row)));
    html! {
        rect.late x=(corner.x) y=(corner.y) width=(side_m) height=(side_m) fill=(if is_cell { colour } else { "none" })
            fill-opacity="0.8" stroke=[(!is_cell).then_some(colour)] {
            title { (row.label()) ", due at " (format!("{:.2}", row.deadline_s)) " s: " (outcome) " (" (cause) ")" }
        }
    }
}
