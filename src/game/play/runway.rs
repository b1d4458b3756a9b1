//! Judging a take-off and a landing, and the glide path that leads down to the runway.

use crate::render::{DrawList, SpriteStyle};
use crate::sim::{Phase, Start, Vehicle};
use crate::space::{direction, flat, lifted};
use glam::DVec3;

/// The glide path meets the runway this far along it.
const AIM_M: f64 = 200.0;
const LENGTH_M: f64 = 1150.0;
const HALF_WIDTH_M: f64 = 24.0;
const RINGS: u32 = 10;
const RING_M: f64 = 8.0;
const CLIMB_M: f64 = 100.0;
const STOPPED_M_S: f64 = 3.0;

/// Where the wheels met the ground or left it, and how fast the jet was sinking.
#[derive(Clone, Copy)]
struct Contact {
    place: DVec3,
    sink_m_s: f64,
}

/// One attempt at either. Each of its messages is a title and a line.
pub struct Runway {
    start: Start,
    /// Where a landing begins. A take-off has none.
    final_approach: Option<DVec3>,
    contact: Option<Contact>,
    sink_m_s: f64,
}

impl Runway {
    pub fn new(start: Start, final_approach: Option<DVec3>) -> Self {
        Self { start, final_approach, contact: None, sink_m_s: 0.0 }
    }

    /// To the right of its start, over it and along it.
    fn measure(&self, position: DVec3) -> DVec3 {
        let (offset, ahead) = (position - self.start.position, direction(self.start.heading));
        DVec3::new(flat(offset).dot(ahead.perp()), offset.y, flat(offset).dot(ahead))
    }

    /// The point of the glide path that is `share` of the way down it.
    fn on_path(&self, share: f64) -> Option<DVec3> {
        let aim = self.start.position + lifted(direction(self.start.heading) * AIM_M, 0.0);
        Some(self.final_approach?.lerp(aim, share))
    }

    /// Returns the result, once there is one.
    pub fn advance(&mut self, jet: &Vehicle, elapsed_s: f64) -> Option<[String; 2]> {
        let (place, is_landing) = (self.measure(jet.pose.position), self.final_approach.is_some());
        let sink_m_s = std::mem::replace(&mut self.sink_m_s, -jet.velocity.y);
        if jet.is_grounded() && !(is_landing && self.contact.is_some()) {
            self.contact = Some(Contact { place, sink_m_s });
        }
        match self.contact {
            _ if matches!(jet.phase, Phase::Wrecked { .. }) => Some(["Crashed".into(), "Esc has another try.".into()]),
            Some(contact) if is_landing => (jet.velocity.length() < STOPPED_M_S).then(|| grade(contact, place)),
            None if is_landing && place.z > LENGTH_M => {
                Some(["Too long".into(), "You flew past the runway. Esc has another try.".into()])
            }
            Some(contact) if place.y >= CLIMB_M => Some([
                "Airborne".into(),
                format!("You lifted off after {:.0} m, and were {CLIMB_M} m up in {elapsed_s:.1} s.", contact.place.z),
            ]),
            _ => None,
        }
    }

    pub fn guidance(&self, jet: &Vehicle) -> [String; 2] {
        let Some(from) = self.final_approach.map(|from| self.measure(from)) else {
            return [format!("Climb to {CLIMB_M} m"), "Hold W. At 60 m/s, pull up with the down arrow.".into()];
        };
        let place = self.measure(jet.pose.position);
        let over_m = place.y - from.y * ((AIM_M - place.z) / (AIM_M - from.z)).max(0.0);
        let line = match over_m {
            _ if self.contact.is_some() => "Brake with Space, and stop on the runway.".into(),
            RING_M.. => format!("You are {over_m:.0} m over the glide path."),
            _ if over_m <= -RING_M => format!("You are {:.0} m under the glide path.", -over_m),
            _ => "Fly through the rings at about 70 m/s.".into(),
        };
        ["Land".into(), line]
    }

    pub fn draw(&self, list: &mut DrawList) {
        let rings = (1..=RINGS).rev().filter_map(|ring| self.on_path(f64::from(ring) / f64::from(RINGS + 1)));
        let across = lifted(direction(self.start.heading).perp(), 0.0);
        for middle in rings {
            list.sprite(SpriteStyle::Ring, middle, [across, DVec3::Y].map(|axis| axis * RING_M), [255, 190, 40, 255]);
        }
    }
}

fn grade(Contact { place, sink_m_s }: Contact, stop: DVec3) -> [String; 2] {
    let is_on_runway = |at: DVec3| at.x.abs() <= HALF_WIDTH_M && (-60.0..=LENGTH_M).contains(&at.z);
    let (aside_m, past_m) = (place.x.abs(), place.z - AIM_M);
    let title = match (sink_m_s / 2.0).max(aside_m / 6.0).max(past_m.abs() / 150.0) {
        _ if !is_on_runway(place) || !is_on_runway(stop) => "Off the runway",
        ..1.0 => "Grade A",
        ..2.0 => "Grade B",
        _ => "Grade C",
    };
    let which = if past_m < 0.0 { "short of" } else { "past" };
    let line = format!(
        "You touched down at {:.1} m/s, {aside_m:.0} m off the centre line and {:.0} m {which} the mark.",
        sink_m_s.max(0.0),
        past_m.abs()
    );
    [title.into(), line]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grade_goes_by_the_worst_of_sink_line_and_length() {
        let stop = DVec3::Z * 700.0;
        for (aside_m, along_m, sink_m_s, title) in [
            (2.0, 250.0, 1.5, "Grade A"),
            (2.0, 250.0, 3.0, "Grade B"),
            (-9.0, 250.0, 1.0, "Grade B"),
            (0.0, 560.0, 1.0, "Grade C"),
            (30.0, 200.0, 1.0, "Off the runway"),
            (0.0, -200.0, 1.0, "Off the runway"),
        ] {
            assert_eq!(grade(Contact { place: DVec3::new(aside_m, 0.0, along_m), sink_m_s }, stop)[0], title);
        }
    }
}
