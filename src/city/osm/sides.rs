//! Which sides of a window the objects of a map lie beyond, in half a byte each.
//!
//! These are Cohen and Sutherland's outcodes. A wood can hold the whole window and have no node in it. But it cannot
//! reach the window if all its nodes are beyond one side, and so most of a large file can be passed over.

use crate::space::Rect;
use glam::DVec2;
use rustc_hash::FxHashMap;

/// A bit for each of west, north, east and south.
#[derive(Clone, Copy, PartialEq)]
pub struct Sides(u8);

impl Sides {
    /// What an object that the file lacks is beyond, so that it counts for nothing in [`Self::shared_by`].
    const ALL: Self = Self(0b1111);

    pub fn of(spot: DVec2, window: &Rect) -> Self {
        Self((spot.cmplt(window.min).bitmask() | spot.cmpgt(window.max).bitmask() << 2) as u8)
    }

    pub fn shared_by(parts: impl Iterator<Item = Self>) -> Self {
        Self(parts.fold(Self::ALL.0, |shared, own| shared & own.0))
    }

    pub fn may_reach_the_window(self) -> bool {
        self.0 == 0
    }
}

/// By id, in pages, since objects with near ids tend to come together.
#[derive(Default)]
pub struct SidesById(FxHashMap<i64, [u8; 32]>);

/// Its page, its byte there, and its first bit in that.
fn place_of(id: i64) -> (i64, usize, u32) {
    (id >> 6, (id & 63) as usize / 2, (id & 1) as u32 * 4)
}

impl SidesById {
    pub fn insert(&mut self, id: i64, sides: Sides) {
        let (page, byte, shift) = place_of(id);
        let byte = &mut self.0.entry(page).or_insert([u8::MAX; 32])[byte];
        *byte = *byte & !(Sides::ALL.0 << shift) | sides.0 << shift;
    }

    pub fn get(&self, id: i64) -> Sides {
        let (page, byte, shift) = place_of(id);
        self.0.get(&page).map_or(Sides::ALL, |page| Sides(page[byte] >> shift & Sides::ALL.0))
    }
}
