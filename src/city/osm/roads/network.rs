//! Ways as lines between junctions, with a vertex every few metres to carry their heights.

use super::class::Class;
use crate::city::osm::extract::Way;
use crate::city::osm::features::Footing;
use crate::city::osm::index::Index;
use crate::city::osm::rings;
use crate::city::osm::tags::Tags;
use crate::pack::RoadKind;
use crate::space::{Rect, lifted};
use glam::{DVec2, DVec3};
use rustc_hash::{FxHashMap, FxHashSet};

const SPACING_M: f64 = 10.0;
/// How far a line may stray from the map's, so that it has fewer corners.
const TOLERANCE_M: f64 = 0.25;
/// Signals on a map stand at the junction, or up to this far before it.
const SIGNAL_REACH_M: f64 = 30.0;

/// A stretch of a way within the area. A node where it was cut has no id.
pub struct Course {
    pub class: Class,
    way: i64,
    nodes: Vec<(Option<i64>, DVec2)>,
}

impl Course {
    pub fn all_of(id: i64, way: &Way, class: &Class, area: &Rect) -> Vec<Self> {
        let mut courses = Vec::new();
        for run in rings::runs(way) {
            let mut nodes = Vec::new();
            for &[(from_id, from), (to_id, to)] in run.array_windows().filter(|[from, to]| from.1 != to.1) {
                let [near, far] = [area.min, area.max].map(|edge| (edge - from) / (to - from));
                let (enters, leaves) = (near.min(far).max_element().max(0.0), near.max(far).min_element().min(1.0));
                if enters < leaves {
                    nodes.extend(nodes.is_empty().then(|| ((enters == 0.0).then_some(from_id), from.lerp(to, enters))));
                    nodes.push(((leaves == 1.0).then_some(to_id), from.lerp(to, leaves)));
                }
                if leaves < 1.0 {
                    courses.push(std::mem::take(&mut nodes));
                }
            }
            courses.push(nodes);
        }
        courses.retain(|nodes| nodes.len() > 1);
        courses.iter_mut().filter(|_| class.is_reversed).for_each(|nodes| nodes.reverse());
        courses.into_iter().map(|nodes| Self { class: class.clone(), way: id, nodes }).collect()
    }

    /// For a map that has no road: a lane just south of it, so that the car has somewhere to start.
    pub fn beside(area: &Rect) -> Self {
        let nodes = [-60.0, 60.0].map(|x| (None, DVec2::new(x, area.max.y + 40.0))).into();
        Self { class: Class::road(&Tags::default(), RoadKind::Alley), way: 0, nodes }
    }
}

#[derive(Default)]
pub struct Vertex {
    pub spot: DVec2,
    /// The map's id of it, if lines can meet here.
    pub node: Option<i64>,
    /// The height of a street here, and how far above that the road is. It is below in a tunnel or a cutting.
    pub base_m: f64,
    pub lift_m: f64,
    /// Whether the line bends here.
    pub is_corner: bool,
    pub has_signals: bool,
    /// Whether it is well within a tunnel, and owes nothing to the height of any street.
    pub is_underground: bool,
    /// Each neighbour, and the line that leads to it.
    pub links: Vec<(usize, usize)>,
}

impl Vertex {
    pub fn position(&self) -> DVec3 {
        lifted(self.spot, self.base_m + self.lift_m)
    }
}

pub struct Line {
    pub class: Class,
    /// The map's id of what it is part of.
    pub way: i64,
    pub vertices: Vec<usize>,
}

#[derive(Default)]
pub struct Network {
    pub vertices: Vec<Vertex>,
    pub lines: Vec<Line>,
}

/// The numbers of the points to keep, so that no other is farther than `tolerance_m` from the line through them.
pub fn simplify(points: &[DVec3], tolerance_m: f64, length_max_m: f64) -> Vec<usize> {
    let (mut kept, mut ahead) = (vec![0], vec![points.len() - 1]);
    while let Some(&last) = ahead.last() {
        let first = kept[kept.len() - 1];
        let (from, run) = (points[first], points[last] - points[first]);
        let off_m = |number: usize| {
            (from + run * ((points[number] - from).dot(run) / run.length_squared().max(1e-9)).clamp(0.0, 1.0))
                .distance(points[number])
        };
        match (first + 1..last).max_by(|&a, &b| off_m(a).total_cmp(&off_m(b))) {
            Some(worst) if off_m(worst) > tolerance_m => ahead.push(worst),
            Some(_) if run.length() > length_max_m => ahead.push(first.midpoint(last)),
            _ => kept.extend(ahead.pop()),
        }
    }
    kept
}

impl Network {
    pub fn new(courses: Vec<Course>, signals: &FxHashSet<i64>, buildings: &Index<Footing>) -> Self {
        // Only what carries vehicles is joined up. A path or a stream lies on the ground, whatever it meets.
        let joined_id = |course: &Course, id: Option<i64>| id.filter(|_| course.class.carries_vehicles());
        let mut uses = FxHashMap::<i64, u32>::default();
        for course in &courses {
            course
                .nodes
                .iter()
                .filter_map(|node| joined_id(course, node.0))
                .for_each(|id| *uses.entry(id).or_default() += 1);
        }
        let (mut network, mut shared) = (Self::default(), FxHashMap::default());
        for course in &courses {
            let is_junction = |&place: &usize| joined_id(course, course.nodes[place].0).is_some_and(|id| uses[&id] > 1);
            let last = course.nodes.len() - 1;
            let stops = Vec::from_iter([0].into_iter().chain((1..last).filter(is_junction)).chain([last]));
            for nodes in stops.array_windows().map(|&[from, to]| &course.nodes[from..=to]) {
                let ends = [nodes[0], nodes[nodes.len() - 1]].map(|(id, spot)| {
                    let mut add = || network.add_vertex(spot, true);
                    let end = match joined_id(course, id) {
                        Some(id) => *shared.entry(id).or_insert_with(add),
                        None => add(),
                    };
                    let is_signal = |node: &(Option<i64>, DVec2)| {
                        node.0.is_some_and(|id| signals.contains(&id)) && node.1.distance(spot) < SIGNAL_REACH_M
                    };
                    network.vertices[end].node = id;
                    network.vertices[end].has_signals |= nodes.iter().any(is_signal);
                    end
                });
                network.add_line(
                    course,
                    ends,
                    &Vec::from_iter(nodes.iter().map(|node| lifted(node.1, 0.0))),
                    buildings,
                );
            }
        }
        network
    }

    fn add_vertex(&mut self, spot: DVec2, is_corner: bool) -> usize {
        self.vertices.push(Vertex { spot, is_corner, ..Vertex::default() });
        self.vertices.len() - 1
    }

    fn add_line(&mut self, course: &Course, ends: [usize; 2], points: &[DVec3], buildings: &Index<Footing>) {
        let mut class = course.class.clone();
        let (mut vertices, corners) = (vec![ends[0]], simplify(points, TOLERANCE_M, f64::MAX));
        if corners.iter().all(|&corner| points[corner].distance(points[0]) < 0.01) {
            return;
        }
        for &[from, to] in corners.array_windows() {
            let steps = (points[from].distance(points[to]) / SPACING_M).ceil().max(1.0) as u32;
            for step in 1..=steps {
                let spot = crate::space::flat(points[from].lerp(points[to], f64::from(step) / f64::from(steps)));
                vertices.push(if step == steps && to == points.len() - 1 {
                    ends[1]
                } else {
                    self.add_vertex(spot, step == steps)
                });
            }
        }
        if class.kind.is_some() && !class.is_bridge && !class.is_tunnel {
            let reach_m = class.kerb_m() + 2.0;
            let clear_m = |&vertex: &usize| {
                let spot = self.vertices[vertex].spot;
                let near = buildings.near(&Rect::around(spot, DVec2::splat(reach_m)));
                near.map(|(_, building)| building.polygon.signed_distance(spot)).fold(reach_m, f64::min)
            };
            // A building that it passes through, or brushes once, is cut away instead.
            let mut clearances_m = Vec::from_iter(vertices.iter().map(clear_m).filter(|&clear_m| clear_m > 0.0));
            clearances_m.sort_by(f64::total_cmp);
            clearances_m.get(clearances_m.len() / 8).into_iter().for_each(|&clear_m| class.fit_within(clear_m));
        }
        self.join(Line { class, way: course.way, vertices });
    }

    /// Takes away the lines with these numbers. The rest are numbered anew.
    pub fn remove_lines(&mut self, numbers: &FxHashSet<usize>) {
        let lines = std::mem::take(&mut self.lines).into_iter().enumerate();
        self.vertices.iter_mut().for_each(|vertex| vertex.links.clear());
        lines.filter(|(number, _)| !numbers.contains(number)).for_each(|(_, line)| self.join(line));
    }

    fn join(&mut self, line: Line) {
        for &[from, to] in line.vertices.array_windows() {
            self.vertices[from].links.push((to, self.lines.len()));
            self.vertices[to].links.push((from, self.lines.len()));
        }
        self.lines.push(line);
    }

    /// The vertices at the two ends of a line.
    pub fn ends_of(&self, line: usize) -> [usize; 2] {
        let vertices = &self.lines[line].vertices;
        [vertices[0], vertices[vertices.len() - 1]]
    }

    /// Whether a road only passes through a vertex, with no sharp bend.
    pub fn runs_on_at(&self, vertex: usize) -> bool {
        let way_to = |next: usize| (self.vertices[next].spot - self.vertices[vertex].spot).normalize_or_zero();
        matches!(self.vertices[vertex].links[..], [(a, _), (b, _)] if way_to(a).dot(way_to(b)) < -0.7)
    }

    /// The lines that carry vehicles, and are neither bridges nor tunnels.
    pub fn streets(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|Line { class, .. }| class.carries_vehicles() && !class.is_bridge && !class.is_tunnel)
    }

    /// Spots along those, each with its half width.
    pub fn on_the_ground(&self) -> impl Iterator<Item = (DVec2, f64)> {
        self.streets()
            .flat_map(|line| line.vertices.iter().map(|&vertex| (self.vertices[vertex].spot, line.class.kerb_m())))
    }

    /// The classes of the lines that meet at a vertex, once for each that leaves it.
    pub fn classes_at(&self, vertex: usize) -> impl Iterator<Item = &Class> + Clone {
        self.vertices[vertex].links.iter().map(|link| &self.lines[link.1].class)
    }
}
