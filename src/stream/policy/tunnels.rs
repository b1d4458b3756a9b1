//! What is seen in tunnels, and out of them and into them.
//!
//! Each joint between two pieces of tunnel is a portal, which narrows the wedge of directions that can see past it. The
//! idea is that of Luebke and Georges, "Portals and mirrors" (1995), in plan only.

use super::Visibility;
use crate::space::{Bounds, flat};
use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;

/// A joint is taken to be this many times as wide as its tunnel, which allows for bends and junctions.
const JOINT_WIDTH: f64 = 1.4;
/// From farther outside a mouth than this, nothing can be made out in it.
const MOUTH_REACH_M: f64 = 400.0;

/// A straight piece of tunnel. Pieces are joined where their ends are equal.
#[derive(Clone, Copy, Debug)]
pub struct Tunnel {
    /// Of its floor's centre line.
    pub ends: [DVec3; 2],
    /// From that line to each wall.
    pub half_width_m: f64,
    /// From its floor to its ceiling.
    pub height_m: f64,
    /// For each end, whether it is open to the sky.
    pub mouths: [bool; 2],
}

impl Tunnel {
    fn bounds_at(&self, end: usize) -> Bounds {
        let reach = DVec3::new(self.half_width_m, 0.0, self.half_width_m);
        Bounds { min: self.ends[end] - reach, max: self.ends[end] + reach + DVec3::Y * self.height_m }
    }

    /// From the other end to this one.
    fn way_to(&self, end: usize) -> DVec2 {
        flat(self.ends[end] - self.ends[1 - end]).normalize_or_zero()
    }

    fn is_past(&self, end: usize, eye: DVec3) -> bool {
        flat(eye - self.ends[end]).dot(self.way_to(end)) > 0.0
    }

    fn holds(&self, eye: DVec3) -> bool {
        let [from, to] = self.ends;
        let on =
            from.lerp(to, (flat(eye - from).dot(flat(to - from)) / flat(to - from).length_squared()).clamp(0.0, 1.0));
        flat(eye - on).length() < self.half_width_m
            && (0.0..self.height_m).contains(&(eye.y - on.y))
            && (0..2).all(|end| !self.mouths[end] || !self.is_past(end, eye))
    }
}

/// The directions from the first of two round to the second, which are less than half a turn. `None` is all directions.
#[derive(Clone, Copy)]
struct Wedge(Option<[DVec2; 2]>);

impl Wedge {
    /// What is left of it after an opening, which is `offset` from the eye. `None` if nothing is.
    fn through(self, offset: DVec2, radius_m: f64) -> Option<Self> {
        if offset.length() <= radius_m {
            return Some(self);
        }
        let half = (radius_m / offset.length()).asin();
        let opening = [-half, half].map(|angle| DVec2::from_angle(angle).rotate(offset));
        let Some(own) = self.0 else { return Some(Self(Some(opening))) };
        let holds = |[first, last]: [DVec2; 2], way: DVec2| first.perp_dot(way) >= 0.0 && way.perp_dot(last) >= 0.0;
        let edge = |side: usize| {
            holds(own, opening[side]).then_some(opening[side]).or(holds(opening, own[side]).then_some(own[side]))
        };
        Some(Self(Some([edge(0)?, edge(1)?])))
    }

    /// `corners` are a box's, from the eye.
    fn meets(&self, corners: [DVec2; 4]) -> bool {
        self.0.is_none_or(|[first, last]| {
            corners.iter().any(|&corner| first.perp_dot(corner) >= 0.0)
                && corners.iter().any(|&corner| corner.perp_dot(last) >= 0.0)
        })
    }
}

/// A tunnel's number, and one of its ends.
type End = (usize, usize);

/// A [`Visibility`] that knows of tunnels, and asks another about all that is outside them.
pub struct Tunnels<V> {
    outside: V,
    tunnels: Vec<Tunnel>,
    /// For each end of each, the ends that meet there.
    joints: Vec<[Vec<End>; 2]>,
    eye: DVec3,
    is_inside: bool,
    /// The numbers of those that the eye sees into.
    seen: Vec<usize>,
    /// The mouths that it sees out of, nearest first.
    exits: Vec<(End, Wedge)>,
    /// The ends that are still to be looked through.
    open: Vec<(End, Wedge)>,
}

impl<V: Visibility> Tunnels<V> {
    /// With no tunnels, it answers just as `outside` does.
    pub fn new(outside: V, tunnels: Vec<Tunnel>) -> Self {
        let key = |position: DVec3| position.to_array().map(f64::to_bits);
        let mut meeting = FxHashMap::<_, Vec<End>>::default();
        for (number, tunnel) in tunnels.iter().enumerate() {
            (0..2).for_each(|end| meeting.entry(key(tunnel.ends[end])).or_default().push((number, end)));
        }
        let joints = tunnels.iter().map(|tunnel| tunnel.ends.map(|end| meeting[&key(end)].clone())).collect();
        let (seen, exits, open) = Default::default();
        Self { outside, tunnels, joints, eye: DVec3::ZERO, is_inside: false, seen, exits, open }
    }

    fn narrowed(&self, (number, end): End, wedge: Wedge) -> Option<Wedge> {
        let tunnel = &self.tunnels[number];
        wedge.through(flat(tunnel.ends[end] - self.eye), tunnel.half_width_m * JOINT_WIDTH)
    }

    fn follow_open_ends(&mut self) {
        while let Some((far @ (number, end), wedge)) = self.open.pop() {
            let Some(wedge) = self.narrowed(far, wedge) else { continue };
            if self.is_inside && self.tunnels[number].mouths[end] {
                self.exits.push((far, wedge));
            }
            for &(next, near_end) in &self.joints[number][end] {
                if !self.seen.contains(&next) {
                    self.seen.push(next);
                    self.open.push(((next, 1 - near_end), wedge));
                }
            }
        }
    }

    fn look_out(&mut self, number: usize) {
        self.seen.push(number);
        self.open.extend([0, 1].map(|end| ((number, end), Wedge(None))));
        self.follow_open_ends();
        let (tunnels, eye) = (&self.tunnels, self.eye);
        let distance_m = |&((number, end), _): &(End, Wedge)| tunnels[number].ends[end].distance(eye);
        self.exits.sort_unstable_by(|a, b| distance_m(a).total_cmp(&distance_m(b)));
        if let Some(&((number, end), _)) = self.exits.first() {
            self.outside.look_from(tunnels[number].ends[end] + DVec3::Y * tunnels[number].height_m);
        }
    }

    fn look_in(&mut self) {
        self.outside.look_from(self.eye);
        for (number, end) in (0..self.tunnels.len()).flat_map(|number| [(number, 0), (number, 1)]) {
            let tunnel = &self.tunnels[number];
            if tunnel.mouths[end]
                && tunnel.ends[end].distance(self.eye) < MOUTH_REACH_M
                && tunnel.is_past(end, self.eye)
                && self.outside.sees(&tunnel.bounds_at(end))
            {
                self.seen.push(number);
                self.open.extend(self.narrowed((number, end), Wedge(None)).map(|wedge| ((number, 1 - end), wedge)));
            }
        }
        self.follow_open_ends();
    }
}

impl<V: Visibility> Visibility for Tunnels<V> {
    fn look_from(&mut self, eye: DVec3) {
        let around = self.tunnels.iter().position(|tunnel| tunnel.holds(eye));
        (self.eye, self.is_inside) = (eye, around.is_some());
        self.seen.clear();
        self.exits.clear();
        match around {
            Some(number) => self.look_out(number),
            None => self.look_in(),
        }
    }

    fn sees(&mut self, bounds: &Bounds) -> bool {
        let mut seen = self.seen.iter().map(|&number| &self.tunnels[number]);
        if seen.any(|tunnel| tunnel.bounds_at(0).union(&tunnel.bounds_at(1)).meets(bounds)) {
            return true;
        }
        if !self.is_inside {
            return self.outside.sees(bounds);
        }
        let corners = bounds.footprint().corners();
        self.exits.iter().enumerate().any(|(place, &((number, end), wedge))| {
            let tunnel = &self.tunnels[number];
            corners.iter().any(|&corner| (corner - flat(tunnel.ends[end])).dot(tunnel.way_to(end)) > 0.0)
                && wedge.meets(corners.map(|corner| corner - flat(self.eye)))
                && (place > 0 || self.outside.sees(bounds))
        })
    }
}
