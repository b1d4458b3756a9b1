//! Telling the streamer who is where: the player, a free camera, the second player, and the triggers that they are in.

use super::Game;
use super::rig::{Glance, Mode, Rig};
use crate::draw::PIP_ASPECT;
use crate::sim::{Kind, Phase, Vehicle};
use crate::space::{Camera, Layer, flat, lifted};
use crate::stream::{PinId, Source, SourceId, Streamer};

/// Ground counts as under a vehicle if it can be reached in this time, which is the longest frame that is simulated.
const UNDERFOOT_S: f64 = 0.1;
/// A player leaves a trigger at this many times the radius that they entered it at.
const TRIGGER_HYSTERESIS: f64 = 1.1;

pub struct Sources {
    /// It carries the ladder that the main view is drawn from.
    pub main: SourceId,
    /// The player's vehicle, while a free camera has taken `main` elsewhere.
    left_behind: Option<SourceId>,
    pub second: Option<SourceId>,
    second_rig: Rig,
    pub second_camera: Option<Camera>,
    /// Holds where a replay is about to jump to.
    pub destination: Option<PinId>,
    /// For each of the atlas's triggers.
    triggers: Vec<Option<PinId>>,
}

impl Sources {
    pub fn new(main: SourceId, triggers: usize) -> Self {
        Self {
            main,
            left_behind: None,
            second: None,
            second_rig: Rig::default(),
            second_camera: None,
            destination: None,
            triggers: vec![None; triggers],
        }
    }
}

pub(super) fn of_vehicle(vehicle: &Vehicle, camera: Option<Camera>) -> Source {
    Source { camera, sweep: Some(vehicle.sweep(UNDERFOOT_S)), ..Source::new(vehicle.pose.position, vehicle.velocity) }
}

/// Adds, moves or removes a source that is not always there.
fn keep(streamer: &mut Streamer, id: &mut Option<SourceId>, source: Option<Source>) {
    match (*id, source) {
        (Some(id), Some(source)) => streamer.move_source(id, source),
        (None, Some(source)) => *id = streamer.add_source(source).ok(),
        (_, None) => id.take().into_iter().for_each(|id| streamer.remove_source(id)),
    }
}

impl Game {
    /// Adds or removes the second player, and puts them back on the road when they need it.
    pub(super) fn tend_second_player(&mut self) {
        let second = self.sim.players.get(1).map(|player| &player.vehicle);
        let wish = match second {
            Some(_) if !(self.settings.second_player || self.settings.pip) => return self.sim.remove_last_player(),
            Some(vehicle) if matches!(vehicle.phase, Phase::Wrecked { for_s } if for_s > 1.0) => vehicle.pose.position,
            None if self.settings.second_player || self.settings.pip => {
                let area = self.sim.chart.area;
                let away = (area.centre() - flat(self.vehicle().pose.position)).normalize_or(glam::DVec2::X);
                lifted(area.centre() + away * area.size().x * 0.3, 0.0)
            }
            _ => return,
        };
        self.sim.place(1, Kind::Car, self.sim.chart.start_near(Kind::Car, wish, 0.0));
        self.sim.players[1].set_autopilot(true);
        self.sources.second_rig.cut();
    }

    pub(super) fn update_sources(&mut self, jumped: bool, dt_s: f64) {
        let (sources, streamer, players) = (&mut self.sources, &mut self.streaming.streamer, &self.sim.players);
        let (vehicle, camera) = (&players[0].vehicle, Some(self.camera));
        if !self.source_frozen {
            let main = match self.rig.mode {
                Mode::Free { position, velocity, .. } => {
                    Source { simulates: false, camera, ..Source::new(position, velocity) }
                }
                _ => of_vehicle(vehicle, camera),
            };
            let main = Source { scope: self.rig.is_scoped(), ..main };
            if jumped {
                streamer.jump_source(sources.main, main)
            } else {
                streamer.move_source(sources.main, main)
            }
            keep(streamer, &mut sources.left_behind, self.rig.is_free().then(|| of_vehicle(vehicle, None)));
        }
        let second = players.get(1).map(|player| &player.vehicle);
        let follow = |vehicle| sources.second_rig.follow(&self.sim, vehicle, Glance::default(), PIP_ASPECT, dt_s);
        sources.second_camera = second.filter(|_| self.settings.pip).map(follow);
        keep(streamer, &mut sources.second, second.map(|vehicle| of_vehicle(vehicle, sources.second_camera)));

        for (trigger, pin) in self.atlas.triggers.iter().zip(&mut sources.triggers) {
            let radius_m = trigger.radius_m * if pin.is_some() { TRIGGER_HYSTERESIS } else { 1.0 };
            if !players.iter().any(|player| player.vehicle.pose.position.distance(trigger.centre) <= radius_m) {
                pin.take().into_iter().for_each(|pin| streamer.release(pin));
            } else if pin.is_none() {
                let owner = format!("trigger: {}", trigger.name);
                *pin =
                    Some(streamer.pin(&owner, trigger.pin_centre, trigger.pin_radius_m, &PINNED_LAYERS.map(Layer::id)));
            }
        }
    }
}

/// What a pin on a place holds: all that is needed to stand there.
pub(super) const PINNED_LAYERS: [Layer; 3] = [Layer::Collision, Layer::Geometry, Layer::Detail];
