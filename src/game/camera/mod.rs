//! The main camera and the second player's.

pub(super) mod overview;
pub(super) mod rig;

use crate::render::PIP_ASPECT;
use crate::sim::Sim;
use crate::space::Camera;
use overview::Overview;
use rig::{LookInput, Rig};

pub struct Cameras {
    pub rig: Rig,
    pub main: Camera,
    pub overview: Overview,
    pub second_rig: Rig,
    /// While there is a picture in picture.
    pub second: Option<Camera>,
    /// The source and the vehicle are stopped where they are, while the camera looks at what is loaded.
    pub source_frozen: bool,
}

impl Cameras {
    pub fn new(sim: &Sim, aspect: f64) -> Self {
        let mut rig = Rig::default();
        let main = rig.follow(sim, &sim.players[0].vehicle, LookInput::default(), aspect, 0.0);
        Self {
            rig,
            main,
            overview: Overview::default(),
            second_rig: Rig::default(),
            second: None,
            source_frozen: false,
        }
    }

    pub fn follow(&mut self, sim: &Sim, look: LookInput, aspect: f64, pip: bool, dt_s: f64) {
        self.main = self.rig.follow(sim, &sim.players[0].vehicle, look, aspect, dt_s);
        let second = sim.players.get(1).filter(|_| pip);
        self.second =
            second.map(|player| self.second_rig.follow(sim, &player.vehicle, LookInput::default(), PIP_ASPECT, dt_s));
    }
}
