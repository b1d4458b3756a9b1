//! Joining ways end to end, into the rings of a polygon or the lines of a coast.

use super::extract::Way;
use crate::city::polygon::{Polygon, Region, Ring};
use crate::space::Rect;
use glam::DVec2;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// A ring that the extract has cut is mended only if its ends are no farther within the area than this.
const EDGE_SHARE: f64 = 0.05;

/// The stretches of a way between the nodes that the file lacks.
pub fn runs(way: &Way) -> impl Iterator<Item = Vec<(i64, DVec2)>> {
    let runs = way.nodes.split(|node| node.1.is_none()).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().filter_map(|&(id, spot)| Some((id, spot?))).collect())
}

#[derive(Default)]
pub struct Joined {
    pub rings: Vec<Ring>,
    /// What would not close.
    pub lines: Vec<Vec<DVec2>>,
}

/// Joins ways in any order. Unless they `have_direction`, they may be turned round to fit.
pub fn join<'a>(ways: impl Iterator<Item = &'a Way>, have_direction: bool) -> Joined {
    let mut left = Vec::from_iter(ways.flat_map(runs).map(|run| Vec::from_iter(run.into_iter().map(|node| node.1))));
    let key = |spot: DVec2| spot.to_array().map(f64::to_bits);
    let mut ends = BTreeMap::<_, Vec<usize>>::new();
    for (number, run) in left.iter().enumerate() {
        [run[0], run[run.len() - 1]].into_iter().for_each(|end| ends.entry(key(end)).or_default().push(number));
    }
    let mut joined = Joined::default();
    for number in 0..left.len() {
        let mut line = std::mem::take(&mut left[number]);
        // It grows at its end, and then, turned round, at its start.
        for is_turned in [false, true] {
            while let Some(&end) = line.last().filter(|&&end| end != line[0]) {
                let fits =
                    |run: &Vec<DVec2>| if is_turned { run.last() == Some(&end) } else { run.first() == Some(&end) };
                let is_next = |&&other: &&usize| !left[other].is_empty() && (!have_direction || fits(&left[other]));
                let Some(&next) = ends[&key(end)].iter().find(is_next) else { break };
                let mut run = std::mem::take(&mut left[next]);
                if run[0] != end {
                    run.reverse();
                }
                line.extend(&run[1..]);
            }
            line.reverse();
        }
        match line.split_last() {
            Some((last, ring)) if *last == line[0] => joined.rings.push(ring.to_vec()),
            Some(_) => joined.lines.push(line),
            None => {}
        }
    }
    joined
}

/// The two ways of completing a polygon that the extract has cut, one the inverse of the other within `area`, with the
/// smaller first. Closing it with a straight line would lay a wedge across the town, so each line goes round the outside.
pub fn complete(joined: &Joined, area: &Rect) -> Option<[Vec<Polygon>; 2]> {
    let (inner, radius_m) = (area.grown(-EDGE_SHARE * area.size().min_element() - 40.0), 2.0 * area.size().length());
    let mut rings = joined.rings.clone();
    for line in &joined.lines {
        let ends = [line[line.len() - 1], line[0]];
        if ends.iter().any(|&end| inner.overlap(area).is_some() && inner.contains(end)) {
            return None;
        }
        let [from, to] = ends.map(|end| (end - area.centre()).to_angle());
        let round = (0..=12).map(|step| from + (to - from).rem_euclid(TAU) * f64::from(step) / 12.0);
        rings.push(
            line.iter()
                .copied()
                .chain(round.map(|angle| area.centre() + DVec2::from_angle(angle) * radius_m))
                .collect(),
        );
    }
    let one = Region(rings).within(area).even_odd();
    let mut both = [Region::from(*area).without(&one.iter().cloned().collect()), one];
    both.sort_by(|a, b| a.iter().map(Polygon::area).sum::<f64>().total_cmp(&b.iter().map(Polygon::area).sum()));
    Some(both)
}
