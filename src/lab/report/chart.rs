//! Charts, as inline SVG.

use glam::DVec2;
use maud::{Markup, html};
use std::fmt::Write;

/// Room for the labels: left, right, top and bottom.
const MARGINS: [f64; 4] = [46.0, 14.0, 22.0, 36.0];

/// With no more digits than a reader can use.
pub fn short(value: f64) -> String {
    ((value * 1e3).round() / 1e3).to_string()
}

#[derive(Clone)]
pub struct Axis {
    label: &'static str,
    ends: [f64; 2],
    logarithmic: bool,
    ticks: Vec<f64>,
}

impl Axis {
    /// From 0 to the first round number that is at least `most`.
    pub fn linear(label: &'static str, most: f64) -> Self {
        Self::between(label, 0.0, most)
    }

    /// Between the round numbers around `least` and `most`.
    pub fn between(label: &'static str, least: f64, most: f64) -> Self {
        let span = (most - least).max(most / 10.0).max(0.004);
        let power = 10_f64.powf((span / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| step * 7.0 >= span);
        let step = step.unwrap_or(10.0 * power);
        let first = (least / step).floor() * step;
        let steps = ((least + span - first) / step).ceil().min(10.0);
        let ticks = (0..=steps as u32).map(|tick| first + f64::from(tick) * step).collect();
        Self { label, ends: [first, first + steps * step], logarithmic: false, ticks }
    }

    /// The same, on a logarithmic scale.
    pub fn logarithmic(label: &'static str, least: f64, most: f64) -> Self {
        let digits: &[f64] = if most / least > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let round: Vec<_> =
            (-3..12).flat_map(|power| digits.iter().map(move |digit| digit * 10_f64.powi(power))).collect();
        let first = round.partition_point(|&tick| tick <= least).clamp(1, round.len() - 1) - 1;
        let last = round.partition_point(|&tick| tick < most).clamp(first + 1, round.len() - 1);
        Self { label, ends: [round[first], round[last]], logarithmic: true, ticks: round[first..=last].to_vec() }
    }

    /// Logarithmic, from a little below 1, so that a count of one has some height.
    pub fn counting(label: &'static str, most: usize) -> Self {
        let axis = Self::logarithmic(label, 1.0, most as f64);
        Self { ends: [0.5, axis.ends[1]], ..axis }
    }

    /// How far along it `value` is, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let [least, most, value] = [self.ends[0], self.ends[1], value.clamp(self.ends[0], self.ends[1])]
            .map(|number| if self.logarithmic { number.ln() } else { number });
        (value - least) / (most - least)
    }
}

pub struct Chart {
    pub size: DVec2,
    pub x: Axis,
    pub y: Axis,
}

impl Chart {
    fn at_shares(&self, x: f64, y: f64) -> DVec2 {
        let [left, right, top, bottom] = MARGINS;
        let point = DVec2::new(left + x * (self.size.x - left - right), top + (1.0 - y) * (self.size.y - top - bottom));
        (point * 10.0).round() / 10.0
    }

    fn at(&self, value: DVec2) -> DVec2 {
        self.at_shares(self.x.share(value.x), self.y.share(value.y))
    }

    pub fn draw(&self, name: &str, marks: Markup) -> Markup {
        let (low, high) = (self.at_shares(0.0, 0.0), self.at_shares(1.0, 1.0));
        html! {
            svg viewBox={ "0 0 " (self.size.x) " " (self.size.y) } role="img" aria-label=(name) {
                @for &tick in &self.y.ticks {
                    @let y = self.at_shares(0.0, self.y.share(tick)).y;
                    line.grid x1=(low.x) x2=(high.x) y1=(y) y2=(y) {}
                    text x=(low.x - 5.0) y=(y + 4.0) text-anchor="end" { (short(tick)) }
                }
                @for &tick in &self.x.ticks {
                    @let x = self.at_shares(self.x.share(tick), 0.0).x;
                    line.grid x1=(x) x2=(x) y1=(low.y) y2=(high.y) {}
                    text x=(x) y=(low.y + 15.0) text-anchor="middle" { (short(tick)) }
                }
                text x="0" y="11" { (self.y.label) }
                text x=(high.x) y=(self.size.y - 4.0) text-anchor="end" { (self.x.label) }
                (marks)
            }
        }
    }

    /// Of the values that share a column of pixels only the least and the most are kept, so no spike is lost.
    pub fn line(&self, colour: &str, width: f64, values: impl Iterator<Item = DVec2>) -> Markup {
        let (points, mut text) = (Vec::from_iter(values.map(|value| self.at(value))), String::new());
        for column in points.chunk_by(|a, b| a.x.floor() == b.x.floor()) {
            let by_height = |a: &usize, b: &usize| column[*a].y.total_cmp(&column[*b].y);
            let mut kept = Vec::from_iter(
                (0..column.len()).min_by(by_height).into_iter().chain((0..column.len()).max_by(by_height)),
            );
            kept.sort_unstable();
            kept.dedup();
            kept.into_iter().for_each(|place| _ = write!(text, "{},{} ", column[place].x, column[place].y));
        }
        html! { polyline points=(text) fill="none" stroke=(colour) stroke-width=(width) stroke-linejoin="round" {} }
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn dot(&self, colour: &str, radius: f64, value: DVec2, tip: &str) -> Markup {
        let centre = self.at(value);
        html! { circle cx=(centre.x) cy=(centre.y) r=(radius) fill=(colour) { title { (tip) } } }
    }

    /// Bars of equal width across the whole of the x axis.
    pub fn bars(&self, colour: &str, counts: &[usize]) -> Markup {
        let edge = |bin: usize| bin as f64 / counts.len() as f64;
        html! {
            @for (bin, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                @let top = self.at_shares(edge(bin), self.y.share(count as f64));
                @let size = self.at_shares(edge(bin + 1), 0.0) - top;
                rect x=(top.x) y=(top.y) width=(short(size.x - 0.6)) height=(short(size.y.max(1.0))) fill=(colour) {
                    title { (count) " frames" }
                }
            }
        }
    }
}
