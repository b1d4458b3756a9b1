//! The ground of a parcel's edge: its half of each road, the kerb and the pavement.

use super::Site;
use crate::city::convex::{Convex, Frame};
use crate::city::land::KERB_M;
use crate::city::procedural::plan::Parcel;
use crate::pack::RoadKind;

const CROSSING_M: f64 = 3.5;
const KERB_WIDTH_M: f64 = 0.25;
pub const PAVEMENT_M: f64 = 3.5;

/// Paves the parcel's half of each road around it, and returns the land that is left.
pub fn pave_roads(site: &mut Site, parcel: &Parcel) -> Convex {
    let kerb = site.plan.kerb_line(parcel);
    for (side, (ends, (from, to))) in parcel.sides().zip(parcel.outline.sides()).enumerate() {
        let Some(street) = site.plan.street(ends) else { continue };
        let (frame, strip) = (Frame::between(from, to), parcel.outline.strip_to(&kerb, side));
        let [start_m, end_m] = site.plan.junctions_m(ends).map(|junction_m| junction_m + 0.5);
        let end_m = from.distance(to) - end_m;
        let (marked, crossing) = match street.kind {
            RoadKind::Alley => ("asphalt", "asphalt"),
            RoadKind::Street => ("street", "crossing"),
            RoadKind::Avenue => ("avenue", "crossing"),
            _ => ("boulevard", "crossing"),
        };
        let stops = [-1e3, start_m, start_m + CROSSING_M, end_m - CROSSING_M, end_m, 1e3];
        let piece = |from_m: f64, to_m: f64| {
            strip.cut(frame.at(0.0, from_m), frame.ahead).cut(frame.at(0.0, to_m), -frame.ahead)
        };
        site.things.walks.extend([piece(stops[1], stops[2]), piece(stops[3], stops[4])]);
        for ([from_m, to_m], material) in stops.array_windows().zip(["asphalt", crossing, marked, crossing, "asphalt"])
        {
            if let Some(patch) = site.pave_along(frame, piece(*from_m, *to_m), material) {
                patch.gutter_m = Some(street.kind.half_width_m());
            }
        }
    }
    kerb
}

/// Raises the land within `kerb`, paves a walk around it, and returns what is left to build on.
pub fn pave_walks(site: &mut Site, kerb: &Convex) -> Convex {
    let (walk, land) = (kerb.inset(|_| KERB_WIDTH_M), kerb.inset(|_| KERB_WIDTH_M + PAVEMENT_M));
    site.lift_m = KERB_M;
    for (side, (from, to)) in kerb.sides().enumerate() {
        let frame = Frame::between(from, to);
        if let Some(patch) = site.pave_along(frame, kerb.strip_to(&walk, side), "kerb") {
            patch.lift = (0.0, KERB_M / KERB_WIDTH_M);
        }
        site.pave_along(frame.moved(KERB_WIDTH_M, 0.0), walk.strip_to(&land, side), "pavement");
        site.things.walks.push(kerb.strip_to(&land, side));
    }
    land
}
