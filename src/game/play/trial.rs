//! The things to try, but for the race. Each has a fixed start, a goal and a result.

use super::hardship::{Hardship, Next};
use super::runway::Runway;
use crate::game::{Game, Settings, Spot};
use crate::render::DrawList;
use crate::sim::{Kind, Start, Vehicle};

const RESULT_S: f64 = 12.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trial {
    TakeOff,
    Landing,
    SlowDisk,
    LittleMemory,
    AllAtOnce,
}

impl Trial {
    pub const ALL: [Self; 5] = [Self::TakeOff, Self::Landing, Self::SlowDisk, Self::LittleMemory, Self::AllAtOnce];

    pub fn name(self) -> &'static str {
        ["Take off", "Land", "A slow disk", "Little memory", "All at once"][self as usize]
    }

    pub fn needs_runway(self) -> bool {
        matches!(self, Self::TakeOff | Self::Landing)
    }
}

enum State {
    Runway(Runway),
    /// With the player's own settings, and those that it last put in force.
    Hardship(Hardship, Box<[Settings; 2]>),
    /// With a title and a line.
    Over([String; 2]),
}

#[derive(Default)]
pub struct Trials {
    state: Option<State>,
    /// In that state, or in a hardship's leg.
    elapsed_s: f64,
}

impl Trials {
    /// The goal or the result, as a title and a line.
    pub fn message(&self, vehicle: &Vehicle) -> Option<[String; 2]> {
        Some(match self.state.as_ref()? {
            State::Runway(runway) => runway.guidance(vehicle),
            State::Hardship(hardship, _) => hardship.guidance(self.elapsed_s),
            State::Over(result) => result.clone(),
        })
    }

    pub fn measures_detail(&self) -> bool {
        matches!(self.state, Some(State::Hardship(..)))
    }

    pub fn draw(&self, list: &mut DrawList) {
        if let Some(State::Runway(runway)) = &self.state {
            runway.draw(list);
        }
    }
}

impl Game {
    /// Puts the jet on autopilot, heading into town.
    fn approach(&mut self) {
        if let Ok(start) = Spot::Named("approach".into()).start(&self.sim.road_graph, Kind::Jet, None) {
            self.jump_to(start, true);
        }
    }

    pub(super) fn jump_to(&mut self, start: Start, has_autopilot: bool) {
        self.leave_route();
        self.sim.players[0].set_autopilot(has_autopilot);
        self.teleporter.jump(&mut self.streaming.streamer, Kind::Jet, start);
    }

    pub(super) fn start_trial(&mut self, trial: Trial) {
        let state = if trial.needs_runway() {
            let roads = &self.sim.road_graph;
            let Some(runway) = roads.take_off() else { return };
            let landing = roads.landing().filter(|_| trial == Trial::Landing);
            self.jump_to(landing.unwrap_or(runway), false);
            State::Runway(Runway::new(runway, landing.map(|own| own.position)))
        } else {
            self.approach();
            let hardship = Hardship::new(trial, self.streamer().catalog().least_memory_bytes());
            State::Hardship(hardship, Box::new([self.settings; 2]))
        };
        self.trials = Trials { state: Some(state), elapsed_s: 0.0 };
    }

    /// Gives the player their settings back, but for the picture, which they may have changed meanwhile.
    pub(super) fn end_trial(&mut self) {
        if let Some(State::Hardship(_, settings)) = self.trials.state.take() {
            self.force(settings[0]);
        }
    }

    fn force(&mut self, wanted: Settings) {
        let mut settings = self.settings;
        (settings.stream, settings.loader) = (wanted.stream, wanted.loader);
        self.command(super::command::Command::Set(settings));
    }

    pub(in crate::game) fn advance_trial(&mut self, dt_s: f64) {
        if self.trials.state.is_none() || self.teleporter.is_jumping() || dt_s == 0.0 {
            return;
        }
        self.trials.elapsed_s += dt_s;
        let (elapsed_s, frame) =
            (self.trials.elapsed_s, self.outbox.frame.as_ref().expect("it has just been measured"));
        let result = match &mut self.trials.state {
            Some(State::Runway(runway)) => runway.advance(&self.sim.players[0].vehicle, elapsed_s),
            Some(State::Hardship(hardship, settings)) => {
                let (next, [own, was]) = (hardship.advance(frame, elapsed_s), **settings);
                // Between the legs there is no hardship, so that the start loads quickly.
                let wanted = if matches!(next, Next::GoOn) { hardship.settings(own, elapsed_s) } else { own };
                settings[1] = wanted;
                if wanted != was {
                    self.force(wanted);
                }
                if matches!(next, Next::Leg) {
                    self.trials.elapsed_s = 0.0;
                    self.approach();
                }
                if let Next::End(result) = next { Some(result) } else { None }
            }
            _ => {
                self.trials.state.take_if(|_| elapsed_s > RESULT_S);
                None
            }
        };
        if let Some(result) = result {
            self.trials = Trials { state: Some(State::Over(result)), elapsed_s: 0.0 };
        }
    }
}
