//! A sweep's plots: those of its page, and the one that stands alone.

use super::Sweep;
use super::findings::{Row, frontier};
use crate::lab::figures::{DETAIL, Figure, MEMORY, PEAK, WRONG};
use crate::lab::report::chart::{Axis, Chart};
use crate::lab::report::page::colour;
use crate::stream::{By, Shape};
use glam::DVec2;
use maud::{Markup, PreEscaped, html};
use std::collections::BTreeMap;

pub(super) const PLOT_BEGINNING: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" class="keyhole-sweep""#;
const PLOT_STYLE: &str = "text{font:12px sans-serif;fill:#1d232b}.grid{stroke:#e3e6ea}.note{font-size:10px;fill:#667}";
const SIZE: DVec2 = DVec2::new(530.0, 330.0);

/// The curve that a row is on: a number for its colour, and its name.
pub(super) fn curve_of(row: &Row) -> (usize, String) {
    let (stream, is_classic) = (row.settings.stream, row.settings.stream.by == By::Radius);
    let kind = if is_classic { 2 } else { usize::from(!stream.visibility) };
    (
        kind * Shape::ALL.len() + stream.shape as usize,
        format!("{}{}", ["", "plain-", "classic-"][kind], stream.shape.name()),
    )
}

fn mean_mib(row: &Row) -> f64 {
    row.mean(MEMORY.value).unwrap_or(0.0)
}

impl Sweep {
    /// A dot for each of `rows`, and a line through each of `lines`, in the colours of their curves.
    fn plot(
        &self,
        rows: &[&Row],
        lines: Vec<Vec<&Row>>,
        (x_name, x): (&'static str, &dyn Fn(&Row) -> f64),
        y: &Figure,
    ) -> Markup {
        let point = |row: &Row| DVec2::new(x(row), row.mean(y.value).unwrap_or(0.0));
        let ends = (DVec2::INFINITY, DVec2::splat(1e-3));
        let (least, most) =
            rows.iter().map(|row| point(row)).fold(ends, |(least, most), at| (least.min(at), most.max(at)));
        let chart = Chart {
            size: SIZE,
            x: Axis::between(x_name, least.x, most.x),
            y: Axis::logarithmic(
                if y.name == WRONG.name { "wrong pixels %, log scale" } else { "detail missing %, log scale" },
                least.y.max(1e-3),
                most.y,
            ),
        };
        let marks = html! {
            @for line in lines.iter().filter(|line| !line.is_empty()) {
                (chart.line(colour(curve_of(line[0]).0), 1.5, line.iter().map(|row| point(row))))
            }
            @for &row in rows {
                @if std::ptr::eq(row, self.best()) { (chart.dot("#1d232b", 7.0, point(row), "best")) }
                (chart.dot(if row.is_sound() { colour(curve_of(row).0) } else { "#bbb" }, 4.0, point(row), &self.label(row)))
            }
        };
        chart.draw(&format!("{} against {x_name}", y.name), marks)
    }

    /// Each shape's curve: the best picture that it has for its memory.
    fn curves_of(&self, group: &[&Row], x: (&'static str, &dyn Fn(&Row) -> f64), y: &Figure) -> Markup {
        let mut curves = BTreeMap::<_, Vec<&Row>>::new();
        group.iter().for_each(|&row| curves.entry(curve_of(row)).or_default().push(row));
        let missing = |row: &Row| row.mean(y.value).unwrap_or(0.0);
        self.plot(group, curves.values().map(|rows| frontier(rows.iter().copied(), x.1, missing)).collect(), x, y)
    }

    fn curves_by_mean(&self, group: &[&Row]) -> Markup {
        self.curves_of(group, (MEMORY.name, &mean_mib), if self.has_pixels() { &WRONG } else { &DETAIL })
    }

    pub(super) fn curves(&self, group: &[&Row]) -> Markup {
        html! { div.halves {
            div { (self.curves_of(group, (PEAK.name, &Row::rough_peak_mib), &DETAIL)) }
            div { (self.curves_by_mean(group)) }
        } }
    }

    /// The curves of the first disk and speed, as an SVG file with its key and its conditions.
    pub(super) fn picture(&self) -> String {
        let group = &self.groups()[0];
        let (names, run) = (BTreeMap::from_iter(group.iter().map(|row| curve_of(row))), &group[0].summaries[0].run);
        let conditions = format!("{}, on the {}", self.routes(), run.conditions());
        let words = Vec::from_iter(conditions.split_inclusive(' '));
        let lines = Vec::from_iter(words.chunks(14).map(<[&str]>::concat));
        let size = SIZE + DVec2::new(130.0, 14.0 * lines.len() as f64 + 10.0);
        let body = html! {
            style { (PreEscaped(PLOT_STYLE)) }
            rect width=(size.x) height=(size.y) fill="#fff" {}
            svg x="6" y="4" width=(SIZE.x) height=(SIZE.y) { (self.curves_by_mean(group)) }
            @for (y, (number, name)) in (34..).step_by(20).zip(names) {
                circle cx=(SIZE.x + 14.0) cy=(y) r="4" fill=(colour(number)) {}
                text x=(SIZE.x + 24.0) y=(y + 4) { (name) }
            }
            @for (y, line) in (SIZE.y as u32 + 16..).step_by(14).zip(lines) { text.note x="6" y=(y) { (line) } }
        };
        format!("{PLOT_BEGINNING} viewBox=\"0 0 {} {}\">{}</svg>\n", size.x, size.y, body.into_string())
    }

    /// The picture against one of the conditions, if that is varied. A line joins the rows that differ in nothing else.
    pub(super) fn against(&self, name: &str, label: &'static str) -> Option<Markup> {
        let column = self.keys.iter().position(|own| own == name)?;
        let (x, mut lines) = (|row: &Row| row.values[column].parse().unwrap_or(0.0), BTreeMap::<_, Vec<&Row>>::new());
        for row in &self.rows {
            lines.entry((&row.values[..column], &row.values[column + 1..])).or_default().push(row);
        }
        lines.values_mut().for_each(|line| line.sort_by(|a, b| f64::total_cmp(&x(a), &x(b))));
        let plot = self.plot(&Vec::from_iter(&self.rows), lines.into_values().collect(), (label, &x), &DETAIL);
        Some(html! { div { (plot) } })
    }
}
