//! What would make a set stream better. docs/tiles.md gives the rules.

use super::content::Content;
use super::files::Name;
use super::measures::{Measures, positions};
use super::tileset::{Refine, Tile};
use crate::measure::disk::DiskPreset;
use crate::space::Bounds;
use crate::text::mib;
use serde::Serialize;
use std::collections::BTreeMap;

/// The error on screen at which most viewers refine a tile.
const VIEWER_ERROR_PX: f64 = 16.0;
const ARRIVAL_MAX_S: f64 = 1.0;
/// A level should have at least this many times the triangles, the points or the texels of the one above.
const GAIN_MIN: f64 = 1.1;
const TEXELS_PER_PIXEL_MAX: f64 = 2.0;
/// Content may be outside its bounds by this share of their radius, and by so much more.
const OUTSIDE_SHARE: f64 = 0.01;
const OUTSIDE_M: f64 = 0.05;
const RADIUS_FACTOR_MAX: f64 = 3.0;
const UNDERSTATED_MAX: f64 = 2.0;
const OVERSTATED_MAX: f64 = 4.0;
/// Rounding can put two surfaces this far apart.
const DISTANCE_MIN_M: f64 = 0.01;
const WORST_LISTED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    LargeTiles,
    LevelsAddNothing,
    TexturesTooFine,
    BoundsMissContent,
    BoundsDwarfContent,
    ErrorTooSmall,
    ErrorTooLarge,
}

impl Fault {
    /// What to do about it, and what its figure is.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::LargeTiles => ["Split or compress the tiles that are too large to arrive in time.", "s at 10 Mbit/s"],
            Self::LevelsAddNothing => [
                "Take out the levels whose children have about no more triangles, points or texels than they have.",
                "MiB of children",
            ],
            Self::TexturesTooFine => [
                "Shrink the textures that are finer than a viewer can show before it replaces their tile.",
                "texels across a pixel",
            ],
            Self::BoundsMissContent => {
                ["Enlarge the bounds that miss their content, or it is culled while in view.", "m outside"]
            }
            Self::BoundsDwarfContent => {
                ["Tighten the bounds that dwarf their content, or it is loaded while out of view.", "times its radius"]
            }
            Self::ErrorTooSmall => [
                "Raise the geometric errors that are under the distance to their children, or those come late.",
                "times too small",
            ],
            Self::ErrorTooLarge => [
                "Lower the geometric errors that are far over what their children add, or those are loaded too soon.",
                "times too large",
            ],
        }
    }
}

#[derive(Serialize)]
pub struct Example {
    pub tile: String,
    pub figure: f64,
}

#[derive(Serialize)]
pub struct Advice {
    pub kind: Fault,
    pub message: &'static str,
    /// How many have the fault.
    pub tiles: usize,
    pub unit: &'static str,
    /// The worst first.
    pub worst: Vec<Example>,
}

/// A tile that has content, with all that was measured of it.
pub struct Measured<'a> {
    pub name: &'a Name,
    pub tile: &'a Tile,
    pub contents: &'a [Content],
    pub own: &'a Measures,
    /// The nearest content under it, and the bytes of that.
    pub finer: &'a Measures,
    pub finer_bytes: u64,
    /// An implicit tile's bounds are not its owner's choice.
    pub is_implicit: bool,
}

#[derive(Default)]
pub struct Adviser(BTreeMap<Fault, Advice>);

impl Adviser {
    pub fn finish(self) -> Vec<Advice> {
        self.0.into_values().collect()
    }

    fn note(&mut self, kind: Fault, name: &Name, figure: f64, limit: f64) {
        if figure > limit {
            let [message, unit] = kind.words();
            let advice = self.0.entry(kind).or_insert(Advice { kind, message, tiles: 0, unit, worst: Vec::new() });
            advice.tiles += 1;
            let place = advice.worst.partition_point(|other| other.figure >= figure);
            advice.worst.insert(place, Example { tile: name.to_string(), figure });
            advice.worst.truncate(WORST_LISTED);
        }
    }

    pub fn look_at_file(&mut self, name: &Name, stored_bytes: u64) {
        self.note(Fault::LargeTiles, name, mib(stored_bytes) / DiskPreset::Broadband.settings().mib_s, ARRIVAL_MAX_S);
    }

    pub fn look_at_tile(&mut self, measured: &Measured) {
        let &Measured { name, tile, contents, own, finer, .. } = measured;
        let (radius_m, distances_m) =
            (tile.volume.radius_m(), positions(contents).map(|at| tile.volume.distance_m(at)));
        self.note(
            Fault::BoundsMissContent,
            name,
            distances_m.fold(0.0, f64::max),
            OUTSIDE_M + OUTSIDE_SHARE * radius_m,
        );
        if own.is_partial || finer.is_partial {
            return;
        }
        let all = own.bounds.into_iter().chain(finer.bounds).reduce(|a, b| a.union(&b));
        if let Some(Bounds { min, max }) = all.filter(|_| !measured.is_implicit) {
            let needed_m = (min.distance(max) / 2.0).max(OUTSIDE_M);
            self.note(Fault::BoundsDwarfContent, name, radius_m / needed_m, RADIUS_FACTOR_MAX);
        }
        if tile.refine == Refine::Replace && finer.bounds.is_some() {
            self.look_at_step(measured);
        }
    }

    /// From a tile to the children that replace it.
    fn look_at_step(&mut self, &Measured { name, tile, contents, own, finer, finer_bytes, .. }: &Measured) {
        let amounts = |of: &Measures| [of.triangles as f64, of.points as f64, of.texels];
        if amounts(finer).into_iter().zip(amounts(own)).all(|(finer, own)| finer <= GAIN_MIN * own) {
            self.note(Fault::LevelsAddNothing, name, mib(finer_bytes), 0.0);
        }
        // A pixel is never smaller than this while the tile is drawn.
        let pixel_m = tile.error_m / VIEWER_ERROR_PX;
        let texel_m = own.texel_m();
        self.note(Fault::TexturesTooFine, name, texel_m.map_or(0.0, |own_m| pixel_m / own_m), TEXELS_PER_PIXEL_MAX);
        if let Some(distance_m) = finer.distance_m(contents) {
            self.note(Fault::ErrorTooSmall, name, distance_m / tile.error_m.max(DISTANCE_MIN_M), UNDERSTATED_MAX);
            // An error may stand for a texture that blurs, and not for a shape.
            let earned_m = distance_m.max(VIEWER_ERROR_PX * texel_m.unwrap_or(0.0)).max(DISTANCE_MIN_M);
            self.note(Fault::ErrorTooLarge, name, tile.error_m / earned_m, OVERSTATED_MAX);
        }
    }
}
