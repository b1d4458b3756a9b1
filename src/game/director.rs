//! Playing a route, one frame at a time.

use super::rig::Mode;
use super::route::{Route, Spot, Step};
use super::{Game, Settings};
use crate::pack::Atlas;
use crate::sim::{Chart, Controls, Kind, Phase, Start};
use anyhow::{Context, Result};
use glam::DVec3;

/// Times this close count as equal, so that a step of whole frames takes exactly those.
const INSTANT_S: f64 = 1e-7;

pub struct Director {
    pub route: Route,
    step: usize,
    /// How long the present step has run, once it has begun.
    elapsed_s: Option<f64>,
}

impl Spot {
    /// How `kind` starts here. A place brings its own heading, unless one is given.
    pub(super) fn start(&self, atlas: &Atlas, kind: Kind, heading: Option<f64>) -> Result<Start> {
        Ok(match self {
            Self::At(position) => Chart::start_at(kind, *position, heading.unwrap_or(0.0)),
            Self::Named(name) => {
                let place = atlas.place(name)?;
                let start = Chart::start_at(kind, place.position, heading.unwrap_or(place.heading_deg.to_radians()));
                // Only one place is in the air. On the others, even a jet starts at rest.
                if place.name == "approach" { start } else { Start { speed_m_s: 0.0, ..start } }
            }
        })
    }
}

impl Director {
    pub fn new(route: Route) -> Self {
        Self { route, step: 0, elapsed_s: None }
    }

    pub fn is_done(&self) -> bool {
        self.step == self.route.steps.len()
    }

    /// Finds now what would otherwise go wrong halfway through: an unknown place, or a budget too small for the city.
    pub fn rehearse(&self, game: &mut Game) -> Result<()> {
        let before = game.settings;
        for (number, step) in (1..).zip(&self.route.steps) {
            let outcome = match step {
                Step::Teleport(to) => to.start(&game.atlas, self.route.vehicle, None).map(drop),
                Step::Set(table) => game.streaming.apply(&with(before, table)?, &game.clock),
                _ => Ok(()),
            };
            outcome.with_context(|| format!("step {number}"))?;
        }
        game.streaming.apply(&before, &game.clock)
    }

    /// Runs the steps that `dt_s` covers. Time left over from one step goes to the next only along rails, since
    /// physics takes whole frames. Returns whether a replay jumped.
    pub fn direct(&mut self, game: &mut Game, dt_s: f64) -> bool {
        let (mut left_s, mut jumped) = (dt_s, false);
        while let Some(step) = self.route.steps.get(self.step) {
            // Begun before the first frame, a teleport would be loaded off the record.
            if matches!(step, Step::Teleport(_)) && game.first_load.is_some() {
                break;
            }
            let (beginning, elapsed_s) = (self.elapsed_s.is_none(), self.elapsed_s.get_or_insert(0.0));
            let finished = match *step {
                Step::Rails { to, speed_m_s } => ride(game, to, speed_m_s, &mut left_s),
                Step::Wait { for_s } | Step::Controls { for_s, .. } | Step::Autopilot { for_s } => {
                    let finished = *elapsed_s >= for_s - INSTANT_S;
                    if !finished {
                        hand_over(game, step);
                        *elapsed_s += std::mem::take(&mut left_s);
                    }
                    // The last step ends with its last frame. Any other must keep the controls until that is simulated.
                    finished || (self.step + 1 == self.route.steps.len() && *elapsed_s >= for_s - INSTANT_S)
                }
                Step::Teleport(ref to) => {
                    let vehicle = game.vehicle();
                    let heading = matches!(to, Spot::At(_)).then(|| vehicle.heading());
                    if beginning && let Ok(start) = to.start(&game.atlas, vehicle.kind, heading) {
                        game.teleport(vehicle.kind, start);
                    }
                    game.teleport.is_none()
                }
                Step::Replay(ref replay) => {
                    let before_s = *elapsed_s;
                    *elapsed_s += std::mem::take(&mut left_s);
                    jumped = game.replay(replay, before_s, *elapsed_s);
                    replay.is_over(*elapsed_s)
                }
                Step::Look(gaze) => {
                    game.rig.mode = Mode::Fixed(gaze);
                    true
                }
                Step::Set(ref table) => {
                    let outcome = with(game.settings, table).and_then(|settings| game.set_settings(settings));
                    game.notices.extend(outcome.err().map(|error| error.to_string()));
                    true
                }
            };
            if !finished {
                break;
            }
            (self.step, self.elapsed_s) = (self.step + 1, None);
        }
        jumped
    }
}

fn with(mut settings: Settings, changes: &toml::Table) -> Result<Settings> {
    settings.set_all(changes).map(|()| settings)
}

/// Moves the vehicle toward `to` for up to `left_s`, and returns whether it is there.
fn ride(game: &mut Game, to: DVec3, speed_m_s: f64, left_s: &mut f64) -> bool {
    let vehicle = &mut game.sim.players[0].vehicle;
    let from = vehicle.pose.position;
    let (needed_s, velocity) = (from.distance(to) / speed_m_s, (to - from).normalize_or_zero() * speed_m_s);
    let arrives = needed_s <= *left_s + INSTANT_S;
    vehicle.ride(if arrives { to } else { from + velocity * *left_s }, velocity);
    *left_s = (*left_s - needed_s).max(0.0);
    arrives
}

/// Gives the controls to a timed step.
fn hand_over(game: &mut Game, step: &Step) {
    let player = &mut game.sim.players[0];
    player.set_autopilot(matches!(step, Step::Autopilot { .. }));
    player.controls = if let Step::Controls { controls, .. } = step { *controls } else { Controls::default() };
    if matches!(step, Step::Wait { .. }) && player.vehicle.phase == Phase::OnRails {
        player.vehicle.ride(player.vehicle.pose.position, DVec3::ZERO);
    } else {
        player.vehicle.leave_rails();
    }
}
