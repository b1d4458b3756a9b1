//! Things by where they are.

use crate::space::Rect;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

pub struct Index<T> {
    pub all: Vec<T>,
    tree: RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>,
}

impl<T> Index<T> {
    pub fn new(all: Vec<T>, extent: impl Fn(&T) -> Rect) -> Self {
        let corners =
            all.iter().map(extent).map(|Rect { min, max }| Rectangle::from_corners(min.to_array(), max.to_array()));
        let tree =
            RTree::bulk_load(corners.zip(0..).map(|(corners, number)| GeomWithData::new(corners, number)).collect());
        Self { all, tree }
    }

    /// Those whose extents touch `area`, each with its number, in order.
    pub fn near<'a>(&'a self, area: &Rect) -> impl Iterator<Item = (usize, &'a T)> + use<'a, T> {
        let found =
            self.tree.locate_in_envelope_intersecting(AABB::from_corners(area.min.to_array(), area.max.to_array()));
        let mut numbers = Vec::from_iter(found.map(|entry| entry.data));
        numbers.sort_unstable();
        numbers.into_iter().map(|number| (number, &self.all[number]))
    }
}
