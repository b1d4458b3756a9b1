//! The simulator's random worlds: grids, and trees of no regular shape.

use super::{ALWAYS_RESIDENT_BYTES, HALF_M, between};
use fastrand::Rng;
use keyhole::glam::{DVec2, DVec3};
use keyhole::stream::*;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Three levels, a layer on top with gaps in it, and ground that overhangs. Sizes vary a hundredfold.
pub fn grids(rng: &mut Rng) -> Catalog {
    let mut catalog = Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(HALF_M)), ALWAYS_RESIDENT_BYTES);
    let mut add = |role, tile_m: f64, (near_m, far_m), bytes: u64, gaps: f64| {
        let describe = |tile: Tile| {
            let (bytes, bounds) = (rng.u64(bytes / 10..bytes * 10), Bounds::over(tile.square(tile_m), -5.0, 60.0));
            (rng.f64() >= gaps).then_some(Payload { packed_bytes: bytes / 3, bytes, bounds })
        };
        catalog.add_layer(LayerSpec::new(role, tile_m, Reach { near_m, far_m }), describe).unwrap()
    };
    let top = add(Role::Level { coarser: None }, 512.0, (300.0, 1200.0), 150_000, 0.0);
    let middle = add(Role::Level { coarser: Some(top) }, 128.0, (150.0, 500.0), 40_000, 0.0);
    let fine = add(Role::Level { coarser: Some(middle) }, 64.0, (80.0, 260.0), 20_000, 0.05);
    let has_fine: Vec<_> =
        catalog.grid(fine).tiles().filter(|&tile| catalog.payload(Key { layer: fine, tile }).is_some()).collect();
    let on_top = LayerSpec::new(Role::Additive { level: fine }, 64.0, Reach { near_m: 60.0, far_m: 120.0 });
    let small =
        |tile: Tile| Payload { packed_bytes: 100, bytes: 900, bounds: Bounds::over(tile.square(64.0), 0.0, 10.0) };
    catalog.add_layer(on_top, |tile| (has_fine.contains(&tile) && rng.bool()).then(|| small(tile))).unwrap();
    let ground = |tile: Tile| {
        let bounds = Bounds::over(tile.square(64.0).grown(between(rng, 0.0, 20.0)), -5.0, between(rng, 0.0, 60.0));
        Some(Payload { packed_bytes: 1000, bytes: rng.u64(300..30_000), bounds })
    };
    catalog.add_layer(LayerSpec::new(Role::Ground, 64.0, Reach { near_m: 80.0, far_m: 160.0 }), ground).unwrap();
    for layer in [top, middle, fine] {
        let (salt, size_m) = (rng.get_seed() ^ layer.index() as u64, catalog.spec(layer).tile_m / 100.0);
        let error = move |tile: Tile| {
            let mut rng = Rng::with_seed(salt ^ ((tile.x as u64) << 32) ^ u64::from(tile.z as u32));
            TileError::new(
                [0.0, size_m * rng.f64(), size_m, f64::INFINITY][rng.usize(..4)],
                between(&mut rng, -9.0, 70.0),
            )
        };
        catalog.set_errors(layer, error).unwrap();
    }
    catalog
}

pub struct Branch {
    pub node: Node,
    pub parent: Option<usize>,
    children: Vec<usize>,
    needs: Vec<Key>,
    /// The node has only a guess.
    true_bytes: u64,
    /// Its children are listed some time after they are first asked for.
    is_asked: AtomicBool,
    is_listed: AtomicBool,
}

/// Its ids are places in the list, the other way round, so that a child has a lower one than its parent.
#[derive(Clone, Default)]
pub struct Branches(Arc<Vec<Branch>>);

fn id_of(place: usize) -> u64 {
    !(place as u64)
}

impl Branches {
    pub fn get(&self, key: Key) -> &Branch {
        &self.0[!key.id() as usize]
    }

    pub fn keys(&self, layer: LayerId) -> impl Iterator<Item = Key> + use<> {
        (0..self.0.len()).map(move |place| Key::node(layer, id_of(place)))
    }

    /// The nearest ancestor that has a payload.
    pub fn parent(&self, key: Key) -> Option<Key> {
        let parent = Key::node(key.layer, id_of(self.get(key).parent?));
        if self.get(parent).node.payload().is_some() { Some(parent) } else { self.parent(parent) }
    }
}

impl Tree for Branches {
    fn node(&self, id: u64) -> Node {
        self.0[!id as usize].node
    }

    fn parent(&self, id: u64) -> Option<u64> {
        self.0[!id as usize].parent.map(id_of)
    }

    fn child(&self, parent: Option<u64>, number: usize) -> Option<u64> {
        let Some(parent) = parent.map(|id| &self.0[!id as usize]) else { return (number == 0).then_some(id_of(0)) };
        parent.is_asked.store(true, Relaxed);
        parent.children.get(number).filter(|_| parent.is_listed.load(Relaxed)).copied().map(id_of)
    }

    fn need(&self, id: u64, number: usize) -> Option<Key> {
        self.0[!id as usize].needs.get(number).copied()
    }
}

fn add(all: &mut Vec<Branch>, parent: Option<usize>, node: Node, true_bytes: u64, needs: Vec<Key>) -> usize {
    let (place, is_asked, is_listed) = (all.len(), AtomicBool::new(false), AtomicBool::new(true));
    all.push(Branch { node, parent, children: Vec::new(), needs, true_bytes, is_asked, is_listed });
    parent.into_iter().for_each(|parent| all[parent].children.push(place));
    place
}

/// Half of them have their size right.
fn guessed(rng: &mut Rng, bounds: Bounds, usual_bytes: u64) -> (Payload, u64) {
    let bytes = rng.u64(usual_bytes / 10..usual_bytes * 10);
    (Payload { packed_bytes: bytes / 3, bytes, bounds }, if rng.bool() { bytes } else { rng.u64(bytes / 3..bytes * 3) })
}

/// Cuts `bounds` into two to five unequal slices, and those again.
fn grow(all: &mut Vec<Branch>, rng: &mut Rng, parent: Option<usize>, bounds: Bounds, textures: &[Key], depth: u32) {
    let size = bounds.max - bounds.min;
    let is_leaf = depth == 6 || (depth > 1 && rng.u8(0..5) == 0);
    let error = TileError::new(12.0 / 2_f64.powi(depth as i32), f64::INFINITY);
    let (payload, true_bytes) = guessed(rng, bounds, 20_000);
    let node = match rng.u8(0..8) {
        0 if !is_leaf => Node::group(bounds, error),
        0..4 => Node::new(payload, error, Refine::Parts),
        4..7 => Node::new(payload, error, Refine::Whole),
        _ => Node::new(payload, error, Refine::Add),
    };
    let needs = Vec::from_iter((0..rng.usize(..3)).map(|_| textures[rng.usize(..textures.len())]));
    let place = add(all, parent, node, true_bytes, needs);
    if is_leaf {
        return;
    }
    all[place].is_listed.store(rng.u8(0..6) > 0, Relaxed);
    let (axis, slices) =
        ((size * DVec3::new(rng.f64() + 0.5, rng.f64() + 0.5, rng.f64() + 0.5)).max_position(), rng.u8(2..6));
    let mut slice = bounds;
    for number in 1..=slices {
        let share = (f64::from(number) + between(rng, -0.3, 0.3)) / f64::from(slices);
        slice.max[axis] = if number == slices { bounds.max[axis] } else { bounds.min[axis] + size[axis] * share };
        grow(all, rng, Some(place), slice, textures, depth + 1);
        slice.min[axis] = slice.max[axis];
    }
}

/// Textures, a drawn tree whose nodes share them, and three floors of ground.
#[derive(Clone)]
pub struct Forest {
    pub catalog: Catalog,
    /// For each layer.
    pub layers: [Branches; 3],
}

impl Forest {
    pub const TOP_M: f64 = 400.0;
    /// The most that can be under three vehicles.
    pub const GROUND_BYTES: u64 = 3 * 4 * 30_000;

    pub fn new(rng: &mut Rng) -> Self {
        let (mut catalog, mut lists) = (Catalog::unbounded(ALWAYS_RESIDENT_BYTES), [(); 3].map(|()| Vec::new()));
        let whole = Bounds::over(Rect::around(DVec2::ZERO, DVec2::splat(HALF_M)), 0.0, Self::TOP_M);
        let mut add_layer = |list: &mut Vec<Branch>, role, size_m, (near_m, far_m)| {
            let branches = Branches(Arc::new(std::mem::take(list)));
            let spec = LayerSpec::new(role, size_m, Reach { near_m, far_m });
            (catalog.add_tree(spec, branches.clone()).unwrap(), branches)
        };

        for _ in 0..40 {
            let (payload, true_bytes) = guessed(rng, whole, 50_000);
            add(&mut lists[0], None, Node::new(payload, TileError::UNKNOWN, Refine::Add), true_bytes, Vec::new());
        }
        let (layer, textures) = add_layer(&mut lists[0], Role::Shared, 1.0, (0.0, 0.0));
        grow(&mut lists[1], rng, None, whole, &Vec::from_iter(textures.keys(layer)), 0);
        let (_, drawn) = add_layer(&mut lists[1], Role::Level { coarser: None }, 1024.0, (300.0, 1500.0));

        let root = add(&mut lists[2], None, Node::group(whole, TileError::UNKNOWN), 0, Vec::new());
        for floor_m in [0.0, 40.0, 150.0] {
            let storey = Node::group(Bounds::over(whole.footprint(), floor_m, floor_m + 10.0), TileError::UNKNOWN);
            let storey = add(&mut lists[2], Some(root), storey, 0, Vec::new());
            for tile in Grid::covering(whole.footprint(), 256.0).tiles() {
                let (bytes, bounds) = (rng.u64(300..30_000), Bounds::over(tile.square(256.0), floor_m, floor_m + 10.0));
                let node = Node::new(Payload { packed_bytes: 1000, bytes, bounds }, TileError::UNKNOWN, Refine::Add);
                add(&mut lists[2], Some(storey), node, bytes, Vec::new());
            }
        }
        let (_, ground) = add_layer(&mut lists[2], Role::Ground, 256.0, (60.0, 100.0));
        Self { catalog, layers: [textures, drawn, ground] }
    }

    pub fn true_bytes(&self, key: Key) -> u64 {
        self.layers[key.layer.index()].get(key).true_bytes
    }

    /// A node's parent and its needs.
    pub fn supports(&self, key: Key) -> Vec<Key> {
        let branches = &self.layers[key.layer.index()];
        branches.parent(key).into_iter().chain(branches.get(key).needs.iter().copied()).collect()
    }

    /// Now and then, lists the children that have been asked for.
    pub fn fetch_lists(&self, rng: &mut Rng) {
        let asked = self.layers[1].0.iter().filter(|branch| branch.is_asked.load(Relaxed));
        if rng.u8(0..4) == 0 && asked.filter(|branch| !branch.is_listed.swap(true, Relaxed)).count() > 0 {
            self.catalog.note_change();
        }
    }
}
