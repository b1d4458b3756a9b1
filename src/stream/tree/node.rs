//! One node of a world, and the trait for a tree of any shape.

use crate::space::{Bounds, Camera, Key};

/// What is known about a payload without reading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Payload {
    /// Its size on disk.
    pub packed_bytes: u64,
    /// Its size in memory, which counts against the budget. It may be a guess, if the host
    /// [measures](crate::stream::Host::measure) what it decodes.
    pub bytes: u64,
    /// Everything in it, overhangs included. A level's bounds must hold those of the finer tiles that replace it.
    pub bounds: Bounds,
}

/// What a node's children do to it in the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refine {
    /// Each child replaces its own part. The node must be able to draw the part under each child alone.
    Parts,
    /// They replace all of it together, once every child that is in view has come.
    Whole,
    /// They are drawn as well as it.
    Add,
}

/// A box in the world, which may have a payload and children.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    /// In a tree, they hold those of its children.
    pub bounds: Bounds,
    /// What it changes in the picture. In a tree, it is no larger than its parent's.
    pub error: TileError,
    /// What its children do to it.
    pub refine: Refine,
    /// On disk and in memory.
    sizes: Option<[u64; 2]>,
}

impl Node {
    /// One with a payload.
    pub fn new(payload: Payload, error: TileError, refine: Refine) -> Self {
        Self { bounds: payload.bounds, error, refine, sizes: Some([payload.packed_bytes, payload.bytes]) }
    }

    /// One with no payload, whose children count as its parent's. Until it has any, its parent is drawn in its place.
    pub fn group(bounds: Bounds, error: TileError) -> Self {
        Self { bounds, error, refine: Refine::Add, sizes: None }
    }

    /// `None` for a group.
    pub fn payload(&self) -> Option<Payload> {
        self.sizes.map(|[packed_bytes, bytes]| Payload { packed_bytes, bytes, bounds: self.bounds })
    }

    /// The size of its payload in memory.
    pub fn bytes(&self) -> u64 {
        self.sizes.map_or(0, |[_, bytes]| bytes)
    }
}

/// A layer of any shape: an octree, the floors of a tower, or a list of textures. It names its nodes by ids of its own
/// choice, and [`Key::node`] makes a key of one.
///
/// It is asked only about what is near a source or a pin, so it may work its nodes out, or fetch them when it is first
/// asked. Once it lists children that it did not have before, call [`Catalog::note_change`](super::Catalog::note_change).
/// A child that it stops listing must still be described. Every other answer must be quick and, but for a guess at a
/// size, always the same.
pub trait Tree: Send + Sync {
    /// Describes a node.
    fn node(&self, id: u64) -> Node;

    /// `None` for a root.
    fn parent(&self, id: u64) -> Option<u64>;

    /// The child of `parent` that has this `number`, counting from zero, or `None` after the last. With no `parent`,
    /// it counts the roots.
    fn child(&self, parent: Option<u64>, number: usize) -> Option<u64>;

    /// Counts in the same way through the payloads that a node needs. They are resident before it is read, and until
    /// it has been freed. One that is not in an earlier layer is a fault, and the streamer panics.
    fn need(&self, _id: u64, _number: usize) -> Option<Key> {
        None
    }
}

/// What a node changes in the picture, over the coarser levels under it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TileError {
    /// How far the picture is from the truth without it: the size of what is missing, or how far that is out of place.
    pub error_m: f64,
    /// Nothing that it changes is higher than this. A cell's tower can be seen while its street cannot.
    pub top_m: f64,
}

impl TileError {
    /// For a node that is needed out to its layer's far radius, and changes all that is in its bounds.
    pub const UNKNOWN: Self = Self::new(f64::INFINITY, f64::INFINITY);

    /// From its two fields.
    pub const fn new(error_m: f64, top_m: f64) -> Self {
        Self { error_m, top_m }
    }

    /// How near a camera must be for the error to cover more than `error_px`, in a picture that is `height_px` high.
    pub fn reach_m(&self, camera: &Camera, height_px: f64, error_px: f64) -> f64 {
        let px_per_radian = height_px / 2.0 / (camera.fov_y / 2.0).tan();
        if error_px > 0.0 { self.error_m * px_per_radian / error_px } else { f64::INFINITY }
    }

    /// The part of a node's bounds that it changes.
    pub fn within(&self, bounds: &Bounds) -> Bounds {
        Bounds { max: bounds.max.with_y(self.top_m.min(bounds.max.y).max(bounds.min.y)), ..*bounds }
    }
}
