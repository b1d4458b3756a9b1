//! The plan of a whole city: its land, its streets, and the parcels between them. It is small, and all else is
//! derived from it one parcel at a time.

mod lattice;
pub mod terrain;
mod zoning;

pub use lattice::{Crossing, Lattice};
pub use zoning::{Landmark, Zone};

use crate::city::convex::{Convex, Frame};
use crate::city::land::Land;
use crate::city::random::Seed;
use crate::city::styles::Styles;
use crate::pack::{Layout, Recipe, RoadKind};
use crate::space::Rect;
use glam::DVec2;
use std::collections::{BTreeMap, BTreeSet};
use terrain::Terrain;

/// A road on the ground between two neighbouring crossings, the lower first.
pub struct Street {
    pub kind: RoadKind,
    /// How far from each end the junction reaches.
    pub junction_m: [f64; 2],
}

/// The land between roads, with its half of each of them.
pub struct Parcel {
    /// Clockwise.
    pub corners: Vec<Crossing>,
    pub outline: Convex,
    pub extent: Rect,
    pub zone: Zone,
}

impl Parcel {
    pub fn sides(&self) -> impl Iterator<Item = [Crossing; 2]> {
        self.corners.iter().zip(self.corners.iter().cycle().skip(1)).map(|(from, to)| [*from, *to])
    }
}

pub struct Plan {
    pub seed: Seed,
    pub layout: Layout,
    pub styles: Styles,
    pub lattice: Lattice,
    pub terrain: Terrain,
    pub parcels: Vec<Parcel>,
    pub streets: BTreeMap<[Crossing; 2], Street>,
    /// The crossing at the north end of each bridge.
    pub bridges: Vec<Crossing>,
}

fn ordered([from, to]: [Crossing; 2]) -> [Crossing; 2] {
    [from.min(to), from.max(to)]
}

impl Plan {
    pub fn new(recipe: &Recipe) -> anyhow::Result<Self> {
        let (seed, layout) = (Seed(recipe.seed.into()), recipe.layout());
        let lattice = Lattice::new(seed, layout.side_m / 2.0);
        let terrain = Terrain::new(seed, layout.side_m / 2.0, &lattice);
        let (parcels, streets, bridges) = Default::default();
        let mut plan = Self { seed, layout, styles: Styles::load()?, lattice, terrain, parcels, streets, bridges };
        plan.divide();
        plan.lay_streets();
        plan.drop_what_cannot_be_reached();
        plan.measure_junctions();
        plan.site_landmarks();
        Ok(plan)
    }

    fn divide(&mut self) {
        let [columns, rows] = self.lattice.count();
        for [x, z] in (0..rows - 1).flat_map(|z| (0..columns - 1).map(move |x| [x, z])) {
            let [a, b, c, d] = [[x, z], [x + 1, z], [x + 1, z + 1], [x, z + 1]];
            let pieces =
                if self.lattice.is_cut(a) { vec![vec![a, b, c], vec![a, c, d]] } else { vec![vec![a, b, c, d]] };
            for corners in pieces {
                let outline = Convex(corners.iter().map(|&corner| self.lattice.spot(corner)).collect());
                let zone = self.zone_of(a, &outline);
                self.parcels.push(Parcel { corners, extent: outline.extent(), outline, zone });
            }
        }
    }

    /// A street runs along every side of a parcel that is built on, and a bridge joins the banks on each avenue.
    fn lay_streets(&mut self) {
        self.streets.clear();
        for ends in self.parcels.iter().filter(|parcel| parcel.zone != Zone::Wild).flat_map(Parcel::sides).map(ordered)
        {
            self.streets.insert(ends, Street { kind: self.lattice.kind(ends[0], ends[1]), junction_m: [0.0; 2] });
        }
        let reached: BTreeSet<_> = self.streets.keys().flatten().collect();
        let bridged = |&[x, z]: &Crossing| {
            self.lattice.kind([x, z], [x, z + 1]) == RoadKind::Avenue
                && reached.contains(&[x, z])
                && reached.contains(&[x, z + 1])
        };
        self.bridges = (0..self.lattice.count()[0]).map(|x| [x, self.lattice.river_row]).filter(bridged).collect();
    }

    fn drop_what_cannot_be_reached(&mut self) {
        let mut neighbours: BTreeMap<Crossing, Vec<Crossing>> = BTreeMap::new();
        for [from, to] in self.streets.keys().copied().chain(self.bridges.iter().map(|&[x, z]| [[x, z], [x, z + 1]])) {
            neighbours.entry(from).or_default().push(to);
            neighbours.entry(to).or_default().push(from);
        }
        let (mut reached, mut open) = (BTreeSet::new(), vec![self.lattice.crossing_near(self.lattice.downtown)]);
        while let Some(crossing) = open.pop() {
            if reached.insert(crossing) {
                open.extend(neighbours.get(&crossing).into_iter().flatten());
            }
        }
        for parcel in self.parcels.iter_mut().filter(|parcel| !reached.contains(&parcel.corners[0])) {
            parcel.zone = Zone::Wild;
        }
        self.lay_streets();
    }

    fn measure_junctions(&mut self) {
        for parcel in &self.parcels {
            let kerb = self.kerb_line(parcel);
            for (ends, (from, to)) in parcel.sides().zip(kerb.sides()) {
                let Some(street) = self.streets.get_mut(&ordered(ends)) else { continue };
                let [start, end] = ends.map(|end| self.lattice.spot(end));
                let reach_m = [Frame::between(start, end).measure(from).y, Frame::between(end, start).measure(to).y];
                for (end, reach_m) in ends.into_iter().zip(reach_m) {
                    let junction_m = &mut street.junction_m[usize::from(end != ordered(ends)[0])];
                    *junction_m = junction_m.max(reach_m);
                }
            }
        }
    }

    pub fn street(&self, ends: [Crossing; 2]) -> Option<&Street> {
        self.streets.get(&ordered(ends))
    }

    /// How far the junction at `ends[0]` reaches along the street between `ends`, and how far the other one does.
    pub fn junctions_m(&self, ends: [Crossing; 2]) -> [f64; 2] {
        let [first, second] = self.street(ends).map_or([0.0; 2], |street| street.junction_m);
        if ends == ordered(ends) { [first, second] } else { [second, first] }
    }

    /// Whether three or more roads meet at `crossing`, and one of them calls for signals.
    pub fn has_signals(&self, [x, z]: Crossing) -> bool {
        let around = (x.saturating_sub(1)..=x + 1).flat_map(|x| (z.saturating_sub(1)..=z + 1).map(move |z| [x, z]));
        let bridge = self.bridges.iter().any(|&[bridge_x, north]| bridge_x == x && (north..=north + 1).contains(&z));
        let streets = around.filter_map(|other| Some(self.street([[x, z], other])?.kind));
        let kinds: Vec<_> = streets.chain(bridge.then_some(RoadKind::Avenue)).collect();
        kinds.len() > 2 && kinds.iter().any(|kind| kind.has_signals())
    }

    /// A parcel without its half of each road.
    pub fn kerb_line(&self, parcel: &Parcel) -> Convex {
        let widths: Vec<_> =
            parcel.sides().map(|ends| self.street(ends).map_or(0.0, |s| s.kind.half_width_m())).collect();
        parcel.outline.inset(|side| widths[side])
    }

    /// The crossing with a street that is nearest to `spot`.
    pub fn junction_near(&self, spot: DVec2) -> Crossing {
        let distance = |crossing: &Crossing| self.lattice.spot(*crossing).distance(spot);
        self.streets
            .keys()
            .flatten()
            .copied()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .expect("downtown has streets")
    }
}

impl Land for Plan {
    fn seed(&self) -> Seed {
        self.seed
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn styles(&self) -> &Styles {
        &self.styles
    }

    fn sample(&self, spot: DVec2) -> f64 {
        self.terrain.sample(spot)
    }
}
