//! The cameras. Each is placed from the vehicle as it is drawn, with only its angles smoothed, so it cannot judder.

use crate::game::route::CameraAim;
use crate::sim::{Controls, Kind, Pose, Sim, Vehicle};
use crate::space::{Camera, facing, heading_of_rotation};
use crate::trace::Viewpoint;
use glam::{DMat3, DQuat, DVec2, DVec3};
use std::f64::consts::{FRAC_PI_2, PI};

pub const FOV_Y_DEG: f64 = 58.0;
const FOV_X_MAX_DEG: f64 = 120.0;
/// As wide as the scope's wedge.
const SCOPE_FOV_X_DEG: f64 = 10.0;
/// The chase camera keeps this far from walls, which is more than its near plane reaches.
const CLEARANCE_M: f32 = 0.6;
/// It rises by this share of the length that it is pushed forward.
const RISE: f64 = 0.55;
/// A look aside swings back after this long.
const LOOK_RETURN_S: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Chase,
    Cockpit,
    /// It has left the vehicle. `angles` are its heading and pitch.
    Free {
        position: DVec3,
        velocity: DVec3,
        angles: DVec2,
    },
    /// Set by a route.
    Fixed(CameraAim),
    /// As a trace has it.
    Replayed(Viewpoint),
}

/// What the player does with the camera in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct LookInput {
    /// To the right and upward, in radians.
    pub turn: DVec2,
    pub back: bool,
}

#[derive(Default)]
pub struct Rig {
    pub mode: Mode,
    pub scope: bool,
    /// Trails the vehicle's rotation; `None` after a cut.
    trail: Option<DQuat>,
    look: DVec2,
    idle_s: f64,
    /// The share of the chase camera's arm that something is in the way of.
    blocked: f64,
    boost: f64,
}

fn closing(rate: f64, dt_s: f64) -> f64 {
    1.0 - (-rate * dt_s).exp()
}

impl Rig {
    pub fn cut(&mut self) {
        *self = Self { mode: self.mode, scope: self.scope, ..Self::default() };
    }

    pub fn free_from(&mut self, camera: &Camera) {
        let angles = DVec2::new(camera.heading(), (camera.rotation * DVec3::NEG_Z).y.clamp(-1.0, 1.0).asin());
        self.mode = Mode::Free { position: camera.position, velocity: DVec3::ZERO, angles };
    }

    pub fn is_free(&self) -> bool {
        matches!(self.mode, Mode::Free { .. })
    }

    pub fn is_scoped(&self) -> bool {
        match self.mode {
            Mode::Fixed(CameraAim { scope, .. }) | Mode::Replayed(Viewpoint { scope, .. }) => scope,
            _ => self.scope,
        }
    }

    pub fn shows_vehicle(&self) -> bool {
        match self.mode {
            Mode::Free { .. } => true,
            Mode::Fixed(_) | Mode::Replayed(Viewpoint { offset: DVec3::ZERO, .. }) => false,
            _ => !self.is_scoped(),
        }
    }

    /// Flies the free camera: faster the higher it is.
    pub fn steer(&mut self, controls: &Controls, dt_s: f64) {
        let Mode::Free { position, velocity, angles } = &mut self.mode else { return };
        *angles += DVec2::new(controls.roll.into(), controls.pitch.into()) * 1.4 * dt_s;
        let way = facing(angles.x, angles.y) * DVec3::new(controls.steer.into(), 0.0, (-controls.throttle).into());
        let speed_m_s = (30.0 + 0.6 * position.y.max(0.0)).min(900.0) * if controls.boost { 4.0 } else { 1.0 };
        *velocity = velocity.lerp((way + DVec3::Y * f64::from(controls.lift)) * speed_m_s, closing(8.0, dt_s));
        *position = (*position + *velocity * dt_s).clamp(DVec3::new(-2e5, 1.0, -2e5), DVec3::new(2e5, 2e4, 2e5));
    }

    pub fn follow(&mut self, sim: &Sim, vehicle: &Vehicle, look: LookInput, aspect: f64, dt_s: f64) -> Camera {
        let (pose, mounts) = (vehicle.pose_between(sim.blend()), &vehicle.kind.design().camera);
        let (ideal, turn) = (ideal_trail(vehicle.kind, &pose), look.turn * if self.scope { 0.12 } else { 1.0 });
        let trail = self.trail.map_or(ideal, |trail| trail.slerp(ideal, closing(6.0, dt_s)).normalize());
        self.trail = Some(trail);
        self.idle_s = if turn == DVec2::ZERO && !self.scope { self.idle_s + dt_s } else { 0.0 };
        self.look = (self.look + turn) * (1.0 - closing(if self.idle_s > LOOK_RETURN_S { 3.0 } else { 0.0 }, dt_s));
        self.look = DVec2::new(crate::space::shortest_turn(0.0, self.look.x), self.look.y.clamp(-1.3, 1.3));
        self.boost += (f64::from(vehicle.controls.boost) - self.boost) * closing(1.5, dt_s);
        let aside = facing(self.look.x + if look.back { PI } else { 0.0 }, self.look.y);

        let (position, rotation) = match &mut self.mode {
            Mode::Free { position, angles, .. } => {
                *angles = (*angles + turn).with_y((angles.y + turn.y).clamp(-FRAC_PI_2, FRAC_PI_2));
                (*position, facing(angles.x, angles.y))
            }
            Mode::Fixed(fixed) => {
                fixed.heading_deg += fixed.spin_deg_s * dt_s;
                (pose.position, facing(fixed.heading_deg.to_radians(), fixed.pitch_deg.to_radians()))
            }
            &mut Mode::Replayed(Viewpoint { offset, rotation, fov_y, .. }) => {
                return Camera { position: pose.position + offset, rotation, fov_y, aspect };
            }
            _ if self.scope => (pose.position + DVec3::Y, trail * aside),
            Mode::Cockpit => (pose.position + pose.rotation * mounts.cockpit, pose.rotation * aside),
            Mode::Chase => {
                // The arm starts a little above the vehicle's centre, so that its ball starts clear of the ground.
                let (pivot, end) = (pose.position + DVec3::Y * 0.4, pose.position + trail * aside * mounts.chase);
                let solid = vehicle.phase != crate::sim::Phase::OnRails;
                let blocked = if solid { 1.0 - sim.clear_share(pivot, end, CLEARANCE_M) } else { 0.0 };
                self.blocked = blocked.max(self.blocked * (1.0 - closing(3.0, dt_s)));
                // Pushed forward, it would look through the vehicle's own window, so it rises and looks down. One that
                // is swung below the vehicle is meant to look up.
                let (pushed, rise) = (end.lerp(pivot, self.blocked), self.blocked * (end.y - pivot.y).clamp(0.0, 1.0));
                let raised = pushed + DVec3::Y * rise * RISE * mounts.chase.length();
                let headroom = if rise > 0.01 { sim.clear_share(pivot, raised, CLEARANCE_M * 0.8) } else { 1.0 };
                (pivot.lerp(raised, headroom), trail * aside * DQuat::from_rotation_x(-0.13 - 0.6 * rise * headroom))
            }
        };
        let fov_y_for = |fov_x_deg: f64| 2.0 * ((fov_x_deg.to_radians() / 2.0).tan() / aspect).atan();
        let widest = fov_y_for(if self.is_scoped() { SCOPE_FOV_X_DEG } else { FOV_X_MAX_DEG });
        Camera { position, rotation, fov_y: (FOV_Y_DEG + 8.0 * self.boost).to_radians().min(widest), aspect }
    }
}

/// The chase camera stays level behind the car and the helicopter. It follows the jet's nose, and part of its roll.
fn ideal_trail(kind: Kind, pose: &Pose) -> DQuat {
    let (nose, heading) = (pose.rotation * DVec3::NEG_Z, heading_of_rotation(pose.rotation));
    match kind {
        Kind::Heli => facing(heading, 0.0),
        Kind::Car => facing(heading, nose.y * 0.6),
        Kind::Jet => {
            let up = pose.rotation * DVec3::Y + DVec3::Y * 1.8 * (1.0 - nose.y * nose.y);
            let right = nose.cross(up).normalize_or(pose.rotation * DVec3::X);
            DQuat::from_mat3(&DMat3::from_cols(right, right.cross(nose), -nose))
        }
    }
}
