//! Telling the streamer who is where: the player, a free camera, the second player, and the triggers that they are in.

use crate::game::camera::Cameras;
use crate::game::camera::rig::Mode;
use crate::pack::Layer;
use crate::sim::{Kind, Phase, Sim, Vehicle};
use crate::space::{Camera, LayerId, flat, lifted};
use crate::stream::{PinId, Source, SourceId, Streamer};
use anyhow::Result;
use glam::DVec3;

/// Ground counts as under a vehicle if it can be reached in this time, which is the longest frame that is simulated.
const SWEEP_S: f64 = 0.1;
/// A player leaves a trigger at this many times the radius that they entered it at.
const TRIGGER_HYSTERESIS: f64 = 1.1;

/// Of `layers`, those that a place can be pinned in. In a tree a pin would hold every level, down to the finest.
pub(in crate::game) fn grids_of(streamer: &Streamer, layers: impl IntoIterator<Item = Layer>) -> Vec<LayerId> {
    layers.into_iter().map(Layer::id).filter(|&layer| !streamer.catalog().is_tree(layer)).collect()
}

/// Holds all that is needed to stand at a place.
pub(in crate::game) fn pin_place(streamer: &mut Streamer, owner: &str, position: DVec3, radius_m: f64) -> PinId {
    streamer.pin(owner, position, radius_m, &grids_of(streamer, [Layer::Collision, Layer::Geometry, Layer::Detail]))
}

pub struct Sources {
    /// The main view is selected for it.
    pub main: SourceId,
    /// The player's vehicle, while a free camera has taken `main` elsewhere.
    left_behind: Option<SourceId>,
    pub second: Option<SourceId>,
    /// For each of the city's triggers.
    triggers: Vec<Option<PinId>>,
}

fn of_vehicle(vehicle: &Vehicle, camera: Option<Camera>) -> Source {
    let (sweep, car_heading) = (Some(vehicle.sweep(SWEEP_S)), (vehicle.kind == Kind::Car).then(|| vehicle.heading()));
    Source { camera, sweep, car_heading, ..Source::new(vehicle.pose.position, vehicle.velocity) }
}

/// Adds, moves or removes a source that is not always there.
fn keep(streamer: &mut Streamer, id: &mut Option<SourceId>, source: Option<Source>) {
    match (*id, source) {
        (Some(id), Some(source)) => streamer.move_source(id, source),
        (None, Some(source)) => *id = streamer.add_source(source).ok(),
        (_, None) => id.take().into_iter().for_each(|id| streamer.remove_source(id)),
    }
}

impl Sources {
    pub fn new(streamer: &mut Streamer, sim: &Sim, camera: Camera) -> Result<Self> {
        let main = streamer.add_source(of_vehicle(&sim.players[0].vehicle, Some(camera)))?;
        Ok(Self { main, left_behind: None, second: None, triggers: vec![None; sim.road_graph.metadata.triggers.len()] })
    }

    pub fn update(&mut self, streamer: &mut Streamer, sim: &Sim, cameras: &Cameras, height_px: u32, jumped: bool) {
        let (vehicle, camera, rig) = (&sim.players[0].vehicle, Some(cameras.main), &cameras.rig);
        if !cameras.source_frozen {
            let main = match rig.mode {
                Mode::Free { position, velocity, .. } => {
                    Source { simulates: false, camera, ..Source::new(position, velocity) }
                }
                _ => of_vehicle(vehicle, camera),
            };
            let main = Source { scope: rig.is_scoped(), height_px: height_px.into(), ..main };
            if jumped {
                streamer.jump_source(self.main, main)
            } else {
                streamer.move_source(self.main, main)
            }
            keep(streamer, &mut self.left_behind, rig.is_free().then(|| of_vehicle(vehicle, None)));
        }
        let [.., height_px] = crate::render::pip_rect(
            [(f64::from(height_px) * cameras.main.aspect) as u32, height_px].map(|side| side.max(1)),
        );
        let second = sim
            .players
            .get(1)
            .map(|player| Source { height_px: height_px.into(), ..of_vehicle(&player.vehicle, cameras.second) });
        keep(streamer, &mut self.second, second);

        for (trigger, pin) in sim.road_graph.metadata.triggers.iter().zip(&mut self.triggers) {
            let radius_m = trigger.radius_m * if pin.is_some() { TRIGGER_HYSTERESIS } else { 1.0 };
            if !sim.players.iter().any(|player| player.vehicle.pose.position.distance(trigger.centre) <= radius_m) {
                pin.take().into_iter().for_each(|pin| streamer.release(pin));
            } else if pin.is_none() {
                let owner = format!("trigger: {}", trigger.name);
                *pin = Some(pin_place(streamer, &owner, trigger.pin_centre, trigger.pin_radius_m));
            }
        }
    }
}

/// Adds or removes the second player, and puts them back on the road when they need it. Returns whether they jumped.
pub(in crate::game) fn tend_second_player(sim: &mut Sim, wanted: bool) -> bool {
    if let Some(start) = sim.players.get(1).and_then(|player| player.restart) {
        sim.place(1, Kind::Car, start);
        return true;
    }
    let wish = match sim.players.get(1).map(|player| &player.vehicle) {
        Some(_) if !wanted => {
            sim.remove_last_player();
            return false;
        }
        Some(vehicle) if matches!(vehicle.phase, Phase::Wrecked { for_s } if for_s > 1.0) => vehicle.pose.position,
        None if wanted => {
            let area = sim.road_graph.area;
            let away = (area.centre() - flat(sim.players[0].vehicle.pose.position)).normalize_or(glam::DVec2::X);
            lifted(area.centre() + away * area.size().x * 0.3, 0.0)
        }
        _ => return false,
    };
    sim.place(1, Kind::Car, sim.road_graph.start_on_road(wish, 0.0));
    sim.players[1].set_autopilot(true);
    true
}
