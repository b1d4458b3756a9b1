//! Cells of collision, made from a set's tiles at a fixed error, whatever any camera sees.

use super::{CELL_M, Tileset};
use crate::space::{Bounds, Tile, lifted};
use crate::tiles::{Branch, Opened, Refusal, TileMesh, Traffic, Unavailable};
use anyhow::Result;
use async_lock::OnceCell;
use glam::Vec3;
use meshopt::SimplifyOptions;
use std::sync::{Arc, Mutex, PoisonError};

/// The geometric error that ground may have.
const ERROR_M: f64 = 0.25;
/// The most that a cell comes to. One with more is simplified, so the least memory budget is known from the start.
pub const BYTES_MAX: u64 = 48 << 10;
/// Neighbouring cells are made from the same tiles, so the last of those are kept.
const CACHE_BYTES_MAX: usize = 16 << 20;

/// A file that cannot be used, and will not get better.
#[derive(Clone)]
pub struct Fault {
    pub message: String,
    /// Whether it is a fault of the whole set.
    pub is_refusal: bool,
}

impl Fault {
    /// It gives the error back if asking again may help.
    pub fn of(branch: &Branch, error: anyhow::Error) -> Result<Self> {
        let message = match error.downcast_ref::<Refusal>() {
            _ if error.is::<Unavailable>() => return Err(error),
            Some(refusal) => refusal.to_string(),
            None => format!("{} cannot be used: {error:#}", branch.name()),
        };
        Ok(Self { message, is_refusal: error.is::<Refusal>() })
    }
}

/// One cell's, from its corner.
pub struct Ground {
    pub vertices: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
    pub faults: Vec<Fault>,
}

impl Ground {
    pub fn bytes(&self) -> u64 {
        12 * (self.vertices.len() + self.triangles.len()) as u64
    }
}

enum Known {
    /// In the game's space.
    Triangles(Vec<[Vec3; 3]>),
    Listed(Option<Arc<Branch>>),
    Faulty(Fault),
}

struct Cached {
    branch: Arc<Branch>,
    /// Whoever asks first reads it, and the others wait for that.
    known: OnceCell<(Known, usize)>,
}

pub struct GroundMaker {
    set: Arc<Tileset>,
    /// The last used is last.
    cache: Mutex<Vec<Arc<Cached>>>,
}

/// What has been found for one cell.
struct Gathered<'a> {
    column: Bounds,
    traffic: Traffic<'a>,
    triangles: Vec<[Vec3; 3]>,
    faults: Vec<Fault>,
}

impl GroundMaker {
    pub fn new(set: Arc<Tileset>) -> Self {
        Self { set, cache: Mutex::default() }
    }

    fn cached(&self, branch: &Arc<Branch>) -> Arc<Cached> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let found = cache.iter().rposition(|own| Arc::ptr_eq(&own.branch, branch)).map(|place| cache.remove(place));
        let mut held_bytes = 0;
        let is_too_old = |own: &Arc<Cached>| {
            held_bytes += own.known.get().map_or(0, |known| known.1) + size_of::<Branch>();
            held_bytes > CACHE_BYTES_MAX
        };
        if let Some(last) = cache.iter().rposition(is_too_old) {
            cache.drain(..=last);
        }
        cache.push(found.unwrap_or_else(|| Arc::new(Cached { branch: branch.clone(), known: OnceCell::new() })));
        cache[cache.len() - 1].clone()
    }

    /// With its size in memory.
    async fn read(&self, branch: &Branch, traffic: Traffic<'_>) -> Result<(Known, usize)> {
        let known = self.set.set.read(branch, false, traffic).await.and_then(|opened| match opened {
            Opened::Listed(listed) => {
                let bytes = listed.as_ref().map_or(0, |own| own.bytes() as usize);
                Ok((Known::Listed(listed), bytes))
            }
            Opened::Content(contents) => {
                let mesh = TileMesh::of(&contents, &self.set.set.world_from_set)?;
                let placed = mesh.iter().flat_map(|mesh| mesh.triangles().map(|own| own.map(|at| mesh.position(at))));
                let triangles = Vec::from_iter(placed);
                let bytes = size_of_val(&triangles[..]);
                Ok((Known::Triangles(triangles), bytes))
            }
        });
        known.or_else(|error| Ok((Known::Faulty(Fault::of(branch, error)?), 0)))
    }

    /// Adds what a branch and those under it have in the cell. Returns whether none of that was faulty.
    async fn gather(&self, branch: &Arc<Branch>, into: &mut Gathered<'_>) -> Result<bool> {
        let Some(branch) = branch.followed().filter(|own| own.bounds.meets(&into.column)) else { return Ok(true) };
        let (is_refined, mut is_whole) = (branch.is_group() || branch.own_error_m() > ERROR_M, true);
        for child in branch.children.iter().filter(|_| is_refined) {
            is_whole &= Box::pin(self.gather(child, into)).await?;
        }
        if branch.is_group() || (is_refined && is_whole && branch.is_replaced() && !branch.children.is_empty()) {
            return Ok(is_whole);
        }
        let cached = self.cached(branch);
        match &cached.known.get_or_try_init(|| self.read(branch, into.traffic)).await?.0 {
            Known::Triangles(triangles) => {
                let [min, max] = [into.column.min, into.column.max].map(|corner| corner.as_vec3());
                let meets =
                    |&&[a, b, c]: &&[Vec3; 3]| a.min(b).min(c).cmple(max).all() && a.max(b).max(c).cmpge(min).all();
                into.triangles.extend(triangles.iter().filter(meets));
                Ok(true)
            }
            Known::Listed(None) => Ok(true),
            Known::Listed(Some(listed)) => Box::pin(self.gather(listed, into)).await,
            Known::Faulty(fault) => {
                into.faults.push(fault.clone());
                Ok(is_refined && is_whole && !branch.children.is_empty())
            }
        }
    }

    pub async fn cell(&self, cell: Tile, traffic: Traffic<'_>) -> Result<Ground> {
        let column = Bounds::over(cell.square(CELL_M), -1e9, 1e9);
        let mut found = Gathered { column, traffic, triangles: Vec::new(), faults: Vec::new() };
        self.gather(&self.set.set.root, &mut found).await?;
        let corner = lifted(cell.corner(CELL_M), 0.0).as_vec3();
        let corners = found.triangles.as_flattened().iter().map(|&position| (position - corner).to_array());
        let mut ground = Ground { faults: found.faults, ..within_budget(&Vec::from_iter(corners)) };
        for triangle in self.set.plain.triangles(cell, CELL_M) {
            ground.triangles.push([0, 1, 2].map(|corner| ground.vertices.len() as u32 + corner));
            ground.vertices.extend(triangle.map(<[f32; 3]>::from));
        }
        Ok(ground)
    }
}

/// Triangles that share their corners, and are few enough to leave room for the plain's two.
fn within_budget(corners: &[[f32; 3]]) -> Ground {
    let welded = |corners: &[[f32; 3]]| {
        let (count, remap) = meshopt::generate_vertex_remap(corners, None);
        let sound = remap.as_chunks().0.iter().filter(|[a, b, c]| a != b && b != c && c != a);
        let vertices = meshopt::remap_vertex_buffer(corners, count, &remap);
        Ground { vertices, triangles: sound.copied().collect(), faults: Vec::new() }
    };
    let (mut ground, mut error_m) = (welded(corners), 0.02);
    while ground.bytes() + 96 > BYTES_MAX {
        let (indices, positions) = (ground.triangles.as_flattened(), &ground.vertices);
        // Loose triangles, such as leaves, have no edge to collapse.
        let fewer = match error_m < 1.0 {
            true => meshopt::simplify_decoder(indices, positions, 0, error_m, SimplifyOptions::ErrorAbsolute, None),
            false => meshopt::simplify_sloppy_decoder(indices, positions, indices.len() / 6 * 3, 1.0, None),
        };
        ground = welded(&Vec::from_iter(fewer.iter().map(|&index| ground.vertices[index as usize])));
        error_m *= 2.0;
    }
    ground
}
