//! Which lanes a lane of a map leads into. Cars change lanes only at junctions, and no two ways from one road cross: every
//! lane goes on along the straightest road, and only the outermost on each side turns off to that side.

use crate::pack::RoadKind;
use crate::sim::RoadGraph;

/// Traffic takes no turn that is sharper than this, in radians, unless it must.
const SHARPEST: f64 = 2.2;

#[derive(Default)]
pub struct Turns {
    pub onward: Box<[usize]>,
    /// Whether its road goes on with fewer lanes.
    pub merges: bool,
}

impl Turns {
    pub fn of(road_graph: &RoadGraph, lane: usize) -> Self {
        let (road, place) = (road_graph.road_of(lane), road_graph.place_from_kerb(lane));
        let count = road_graph.road_of(lane - place as usize).lane_count();
        let exits = road_graph.kerb_lanes(road.ends[1]).filter_map(|first| {
            let exit = road_graph.road_of(first);
            let toward_kerb = road_graph.side() * road_graph.way(&road).angle_to(road_graph.way(&exit));
            let is_open = exit.is_lawful() && !exit.is(RoadKind::Alley) && !road_graph.is_banned(lane, first);
            (is_open && toward_kerb.abs() < SHARPEST).then_some((first, exit.lane_count(), toward_kerb))
        });
        let Some(main) = exits.clone().min_by(|a, b| a.2.abs().total_cmp(&b.2.abs())) else { return Self::default() };
        let lanes_of = |(first, width, toward_kerb): (usize, u32, f64)| {
            let leads_to = move |&other: &u32| match () {
                () if first != main.0 => place == if toward_kerb > main.2 { 0 } else { count - 1 },
                () if width >= count => other * count / width == place,
                () => place * width / count == other,
            };
            (0..width).filter(leads_to).map(move |other| first + other as usize)
        };
        Self { onward: exits.flat_map(lanes_of).collect(), merges: main.1 < count }
    }
}
