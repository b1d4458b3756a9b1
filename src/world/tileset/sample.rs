//! What a few of a set's coarsest tiles say of all of it. They are the same ones from a folder and from a server.

use super::plain;
use crate::pack::{ImportedData, ImportedVertex, Layout};
use crate::platform::each_at_once;
use crate::space::{Bounds, Grid, Rect, Tile, flat};
use crate::tiles::{Branch, Credits, Opened, Refusal, Set, TileMesh, Unavailable};
use anyhow::Result;
use glam::{DVec2, Vec2, Vec3, Vec3Swizzles};
use std::cell::Cell;
use std::sync::Arc;

/// It stops at the first of these.
const BYTES_MAX: u64 = 4 << 20;
const ROUNDS_MAX: usize = 12;
/// Of files that are read at once.
const ROUND_MAX: u64 = 6;
/// Of its picture, in pixels.
const SIDE: usize = 256;
/// A set has ground of its own if so much of what lies between its edges is covered.
const COVERED_MIN: f64 = 0.8;

pub struct Sample {
    extent: Rect,
    /// As seen from above, row by row from the north-west. Where there is nothing, a top is minus infinity.
    tops_m: Vec<f32>,
    pub colours: Vec<[u8; 3]>,
    /// For each square of the plain's grid, the lowest vertex in it.
    pub feet: Vec<Option<Vec3>>,
    grid_of_feet: Grid,
    pub bounds: Option<Bounds>,
    /// The one tile that stands in for all the others, if there is one and it can be read.
    pub coarsest: Option<Arc<Branch>>,
    /// Whether nothing of the set is much higher or lower than it.
    pub is_of_all: bool,
    pub credits: Credits,
}

/// Adds the topmost branches that have something to read.
fn add_readable(branch: &Arc<Branch>, to: &mut Vec<Arc<Branch>>) {
    match branch.is_group() {
        true => branch.children.iter().for_each(|child| add_readable(child, to)),
        false => to.push(branch.clone()),
    }
}

fn colour_at(data: &ImportedData, vertex: &ImportedVertex, uv: Vec2) -> Vec3 {
    let material = &data.materials[vertex.material as usize];
    let at = (uv.fract_gl() * glam::UVec2::from(material.size).as_vec2())
        .as_uvec2()
        .min(glam::UVec2::from(material.size) - 1);
    let texel = data.texels[(material.first_texel + at.y * material.size[0] + at.x) as usize];
    Vec3::from_array([0, 1, 2].map(|channel| f32::from(texel[channel]) * f32::from(vertex.colour[channel]) / 255.0))
}

impl Sample {
    /// It lists the tilesets and subtrees that it meets, for every game to share. A tile that is faulty is passed over.
    pub async fn take(set: &Set, extent: Rect, layout: &Layout) -> Result<Self> {
        let grid_of_feet = plain::grid(layout.area());
        let mut sample = Self {
            extent,
            tops_m: vec![f32::NEG_INFINITY; SIDE * SIDE],
            colours: vec![plain::COLOUR; SIDE * SIDE],
            feet: vec![None; grid_of_feet.count()],
            grid_of_feet,
            bounds: None,
            coarsest: None,
            is_of_all: false,
            credits: set.credits.clone(),
        };
        let read = async |branch: &Arc<Branch>| {
            let bytes = Cell::new(0);
            (set.read(branch, true, &|more| bytes.update(|all| all + more)).await, bytes.get())
        };
        let (mut unread, mut bytes, mut largest_bytes, mut has_faults) = (Vec::new(), 0, 0, false);
        add_readable(&set.root, &mut unread);
        for _ in 0..ROUNDS_MAX {
            let (is_alone, mut contents) = (unread.len() == 1 && largest_bytes == 0 && !has_faults, 0);
            // Links are small, and may lead to something coarser. The first content tells how large the rest will be.
            unread.sort_by(|a, b| b.error_m.total_cmp(&a.error_m).then(b.is_link().cmp(&a.is_link())));
            let room = (BYTES_MAX - bytes).checked_div(largest_bytes).unwrap_or(1).max(1);
            let fits = |branch: &&Arc<Branch>| {
                contents += u64::from(!branch.is_link());
                contents <= room
            };
            let count = unread.iter().take(ROUND_MAX as usize).take_while(fits).count();
            let round = Vec::from_iter(unread.drain(..count));
            for (branch, (opened, own_bytes)) in round.iter().zip(each_at_once(&round, &read).await) {
                bytes += own_bytes;
                match opened {
                    Err(error) if error.is::<Refusal>() || error.is::<Unavailable>() => return Err(error),
                    Err(_) => has_faults = true,
                    Ok(Opened::Listed(listed)) => {
                        branch.listed.get_or_init(|| listed).iter().for_each(|own| add_readable(own, &mut unread));
                        continue;
                    }
                    Ok(Opened::Content(contents)) => {
                        largest_bytes = largest_bytes.max(own_bytes);
                        contents.iter().flat_map(|own| &own.copyrights).for_each(|own| sample.credits.add(own));
                        if let Ok(Some(mesh)) = TileMesh::of(&contents, &set.world_from_set) {
                            sample.add(&mesh);
                            sample.coarsest =
                                sample.coarsest.or((is_alone && branch.is_replaced()).then(|| branch.clone()));
                        }
                    }
                }
                branch.children.iter().for_each(|child| add_readable(child, &mut unread));
            }
            // One more round gives such a set a better map.
            let was_of_all = sample.is_of_all;
            sample.is_of_all = unread.is_empty() || (sample.coarsest.is_some() && sample.has_own_ground());
            if unread.is_empty() || was_of_all || bytes >= BYTES_MAX {
                break;
            }
        }
        Ok(sample)
    }

    /// In pixels, whose middles are at whole numbers.
    fn pixel_of(&self, spot: Vec2) -> Vec2 {
        ((spot.as_dvec2() - self.extent.min) / self.extent.size() * (SIDE - 1) as f64).as_vec2()
    }

    fn place_of(pixel: Vec2) -> Option<usize> {
        let is_inside = pixel.min_element() > -0.5 && pixel.max_element() < SIDE as f32 - 0.5;
        is_inside.then(|| (pixel.y + 0.5) as usize * SIDE + (pixel.x + 0.5) as usize)
    }

    fn paint(&mut self, pixel: Vec2, height_m: f32, colour: impl Fn() -> Vec3) {
        // Tiles come coarsest first, and a finer one may lie a little lower.
        let slack_m = self.extent.size().x as f32 / SIDE as f32;
        if let Some(place) = Self::place_of(pixel).filter(|&place| height_m > self.tops_m[place] - slack_m) {
            (self.tops_m[place], self.colours[place]) = (height_m, colour().to_array().map(|own| own as u8));
        }
    }

    fn add(&mut self, mesh: &TileMesh) {
        self.bounds = Some(self.bounds.map_or(mesh.bounds, |bounds| bounds.union(&mesh.bounds)));
        for vertex in &mesh.data.vertices {
            let position = mesh.position(vertex);
            let square = self.grid_of_feet.index(Tile::at(flat(position.as_dvec3()), self.grid_of_feet.tile_m()));
            if let Some(foot) = square.map(|square| &mut self.feet[square]) {
                *foot = foot.filter(|foot| foot.y <= position.y).or(Some(position));
            }
            self.paint(self.pixel_of(position.xz()), position.y, || colour_at(&mesh.data, vertex, vertex.uv.into()));
        }
        for corners in mesh.triangles() {
            let positions = corners.map(|corner| mesh.position(corner));
            let [a, b, c] = positions.map(|position| self.pixel_of(position.xz()));
            let (area, last) = ((b - a).perp_dot(c - a), Vec2::splat((SIDE - 1) as f32));
            let (min, max) =
                (a.min(b).min(c).ceil().max(Vec2::ZERO).as_ivec2(), a.max(b).max(c).floor().min(last).as_ivec2());
            for pixel in (min.y..=max.y).flat_map(|y| (min.x..=max.x).map(move |x| Vec2::new(x as f32, y as f32))) {
                let weights =
                    Vec3::from([(b, c), (c, a), (a, b)].map(|(from, to)| (to - from).perp_dot(pixel - from) / area));
                if weights.cmpge(Vec3::splat(-1e-4)).all() {
                    let uv = || (0..3).map(|corner| Vec2::from(corners[corner].uv) * weights[corner]).sum();
                    let height_m = weights.dot(positions.map(|own| own.y).into());
                    self.paint(pixel, height_m, || colour_at(&mesh.data, corners[0], uv()));
                }
            }
        }
    }

    /// Whether it is a whole surface, and not buildings alone.
    pub fn has_own_ground(&self) -> bool {
        let (mut covered, mut between) = (0, 0);
        for row in self.tops_m.chunks(SIDE) {
            let [first, last] =
                [row.iter().position(|top| top.is_finite()), row.iter().rposition(|top| top.is_finite())];
            between += first.zip(last).map_or(0, |(first, last)| last + 1 - first);
            covered += row.iter().filter(|top| top.is_finite()).count();
        }
        covered as f64 >= COVERED_MIN * between as f64
    }

    pub fn top_m(&self, spot: DVec2) -> f64 {
        Self::place_of(self.pixel_of(spot.as_vec2())).map_or(f64::NEG_INFINITY, |place| self.tops_m[place].into())
    }
}
