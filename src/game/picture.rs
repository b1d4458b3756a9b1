//! Filling in each view's draw list.

use super::Game;
use crate::draw::{DebugView, DrawList, Figure, JOINTS_MAX, Preset, Sky};
use crate::sim::{Kind, STEP_S};
use crate::space::{Camera, Layer, lifted};
use crate::stream::{SourceId, State};
use glam::{Mat4, Vec3};

/// The colour of a payload's state, on the map and in the 3D view.
pub fn state_colour(state: State) -> [u8; 3] {
    match state {
        State::Unloaded => [130, 130, 135],
        State::Queued => [190, 180, 100],
        State::Reading | State::Decoding => [255, 225, 40],
        State::Appearing => [255, 140, 30],
        State::Resident => [70, 205, 100],
        State::Unloading => [175, 95, 235],
        State::Failed => [240, 45, 45],
    }
}

impl Game {
    pub(super) fn compose(&mut self) {
        let second = self.sources.second.zip(self.sources.second_camera);
        let mut lists = std::mem::take(&mut self.lists);
        lists.resize_with(1 + usize::from(second.is_some()), || DrawList::new(self.camera));
        let preset = self.settings.look.quality.preset(self.software);
        self.fill(&mut lists[0], self.sources.main, self.camera, preset);
        lists[0].blackout = self.teleport.as_ref().map_or(0.0, |teleport| teleport.blackout as f32);
        self.outline(&mut lists[0]);
        if let Some((source, camera)) = second {
            self.fill(&mut lists[1], source, camera, Preset { cascades_m: &[], ..preset });
        }
        self.lists = lists;
    }

    fn fill(&mut self, list: &mut DrawList, source: SourceId, camera: Camera, preset: Preset) {
        let look = self.settings.look;
        (list.camera, list.preset, list.debug, list.sky) =
            (camera, preset, look.debug, Sky::at(look.hour, look.weather));
        list.time_s = (self.sim.steps as f64 - 1.0 + self.sim.blend()).max(0.0) * STEP_S;
        list.extras.clear();
        if look.debug == DebugView::Off {
            self.add_extras(list);
        }
        self.streaming.scene.compose(list, &self.streaming.streamer, source);
        list.figures.clear();
        list.headlights = None;
        let (own, blend) = (usize::from(source != self.sources.main), self.sim.blend());
        for (number, player) in self.sim.players.iter().enumerate().filter(|_| look.debug == DebugView::Off) {
            let (vehicle, pose) = (&player.vehicle, player.vehicle.pose_between(blend));
            let body = Mat4::from_rotation_translation(pose.rotation.as_quat(), list.eye_from_world(pose.position));
            if number == own && vehicle.kind == Kind::Car {
                list.headlights =
                    Some((body.transform_point3(Vec3::new(0.0, 0.5, -1.6)), body.transform_vector3(Vec3::NEG_Z)));
            }
            let mut eye_from_joint = [body; JOINTS_MAX];
            for (matrix, joint) in eye_from_joint[1..].iter_mut().zip(vehicle.joints((1.0 - blend) * STEP_S)) {
                *matrix = body * Mat4::from(joint);
            }
            if number > 0 || own > 0 || self.rig.shows_vehicle() {
                list.figures.push(Figure {
                    eye_from_joint,
                    model: vehicle.kind as u32,
                    braking: vehicle.is_braking().into(),
                    padding: [0; 2],
                });
            }
        }
    }

    /// With `view.bounds`, each cell's square in the colour of its state, and the region. A payload that has failed
    /// is boxed in red whatever the setting.
    fn outline(&self, list: &mut DrawList) {
        list.lines.clear();
        if list.debug != DebugView::Off {
            return;
        }
        self.outline_target(list);
        let (streamer, shown) = (self.streamer(), self.settings.bounds || self.source_frozen);
        let mut ring = |corners: &[glam::DVec2], y: f64, [red, green, blue]: [u8; 3], opacity: u8| {
            for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                list.line(lifted(*from, y), lifted(*to, y), [red, green, blue, opacity]);
            }
        };
        for key in
            self.streaming.failures.keys().filter(|key| streamer.status(**key).is_some_and(|status| status.is_broken))
        {
            let bounds = streamer.catalog().payload(*key).map(|payload| payload.bounds);
            for y in bounds.into_iter().flat_map(|bounds| [bounds.min.y.max(0.0), bounds.max.y]) {
                ring(&streamer.catalog().square(*key).corners(), y, state_colour(State::Failed), 255);
            }
        }
        for status in streamer.statuses(Layer::Geometry.id()).filter(|status| shown && status.state != State::Unloaded)
        {
            ring(&streamer.catalog().square(status.key).grown(-1.5).corners(), 0.5, state_colour(status.state), 190);
        }
        if let Some(region) = streamer.region(self.sources.main, Layer::Geometry.id()).filter(|_| shown) {
            let outline = region.outline();
            [0.0, 4.0, 8.0].into_iter().for_each(|y| ring(&outline, y, [255, 255, 255], 255));
        }
    }
}
