//! Playing a route, one frame at a time.

use super::replay::Replayed;
use super::{CameraAim, DURATION_MAX_S, Route, Spot, Step, TOO_LONG};
use crate::game::Settings;
use crate::sim::{Controls, Kind, Phase, Player, RoadGraph, STEP_S, Sim, Start, Vehicle};
use anyhow::{Context, Result, ensure};
use glam::DVec3;

/// Times this close count as equal, so that a step of whole frames takes exactly those.
const INSTANT_S: f64 = 1e-7;

pub struct Director {
    pub route: Route,
    /// Whether any step works the controls.
    pub is_driven: bool,
    pub changes_made: usize,
    step: usize,
    /// How long the present step has run, once it has begun.
    elapsed_s: Option<f64>,
    /// Why it ended early. Rails that follow physics have no known length until they begin.
    pub failure: Option<String>,
}

/// What a step needs done that is not the director's to do.
pub enum Cue {
    Teleport(Start),
    Aim(CameraAim),
    Set(toml::Table),
    Fail(String),
    /// It takes all that is left of the frame.
    Replayed(Replayed),
}

/// How the game's jumps stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Travel {
    BeforeFirstFrame,
    Jumping,
    None,
}

impl Spot {
    /// How `kind` starts here. A place brings its own heading, unless one is given.
    pub(in crate::game) fn start(&self, roads: &RoadGraph, kind: Kind, heading: Option<f64>) -> Result<Start> {
        Ok(match self {
            Self::At(position) => roads.start_at(kind, *position, heading.unwrap_or(0.0)),
            Self::Ground(position) => Start { position: *position, heading: heading.unwrap_or(0.0), speed_m_s: 0.0 },
            Self::OnEarth(..) => anyhow::bail!("a place on Earth has not been found in the city"),
            Self::Named(name) => {
                let place = roads.metadata.place(name)?;
                // With no runway, the jet starts in the air.
                let place =
                    if place.is_stand_in && kind == Kind::Jet { roads.metadata.place("approach")? } else { place };
                let start = roads.start_at(kind, place.position, heading.unwrap_or(place.heading_deg.to_radians()));
                // Only one place is in the air. On the others, even a jet starts at rest.
                if place.name == "approach" { start } else { Start { speed_m_s: 0.0, ..start } }
            }
        })
    }
}

impl Director {
    pub fn new(route: Route) -> Self {
        let is_driven = route.steps.iter().any(|step| matches!(step, Step::Controls { .. } | Step::Autopilot { .. }));
        Self { route, is_driven, changes_made: 0, step: 0, elapsed_s: None, failure: None }
    }

    pub fn is_done(&self) -> bool {
        self.step == self.route.steps.len()
    }

    /// Finds now what would otherwise go wrong halfway through: an unknown place, a budget too small for the city, or
    /// too long a way from a place.
    pub fn check(
        &self,
        roads: &RoadGraph,
        settings: Settings,
        mut apply: impl FnMut(&Settings) -> Result<()>,
    ) -> Result<()> {
        for (number, step) in (1..).zip(&self.route.steps) {
            let outcome = match step {
                Step::Teleport(to) => to.start(roads, self.route.vehicle, None).map(drop),
                Step::Set(table) => apply(&with(settings, table)?),
                _ => Ok(()),
            };
            outcome.with_context(|| format!("step {number}"))?;
        }
        let position = |spot: &Spot| Some(spot.start(roads, self.route.vehicle, None).ok()?.position);
        ensure!(self.route.duration_s(position) <= DURATION_MAX_S, TOO_LONG);
        apply(&settings)
    }

    /// Runs steps until one has a cue, or until the frame's `left_s` is spent. Time left over from one step goes to the
    /// next only along rails, since physics takes whole frames.
    pub fn next_cue(&mut self, sim: &mut Sim, left_s: &mut f64, travel: Travel) -> Option<Cue> {
        loop {
            let (step, is_last) = (self.route.steps.get(self.step)?, self.step + 1 == self.route.steps.len());
            // Begun before the first frame, a teleport would be loaded off the record.
            if matches!(step, Step::Teleport(_)) && travel == Travel::BeforeFirstFrame {
                return None;
            }
            if let (&Step::Rails { to, speed_m_s }, None) = (step, self.elapsed_s) {
                let needed_s = sim.players[0].vehicle.pose.position.distance(to) / speed_m_s;
                if sim.steps as f64 * STEP_S + needed_s > DURATION_MAX_S + 1.0 {
                    let failure =
                        format!("cannot use the route {}: step {}: {TOO_LONG}", self.route.name, self.step + 1);
                    (self.step, self.failure) = (self.route.steps.len(), Some(failure.clone()));
                    return Some(Cue::Fail(failure));
                }
            }
            let (beginning, elapsed_s) = (self.elapsed_s.is_none(), self.elapsed_s.get_or_insert(0.0));
            let (finished, cue) = match *step {
                Step::Rails { to, speed_m_s } => (ride(&mut sim.players[0].vehicle, to, speed_m_s, left_s), None),
                Step::Wait { for_s } | Step::Controls { for_s, .. } | Step::Autopilot { for_s, .. } => {
                    let finished = *elapsed_s >= for_s - INSTANT_S;
                    if !finished {
                        hand_over(&mut sim.players[0], step);
                        *elapsed_s += std::mem::take(left_s);
                    }
                    // The last step ends with its last frame. Any other must keep the controls until that is simulated.
                    (finished || (is_last && *elapsed_s >= for_s - INSTANT_S), None)
                }
                Step::Teleport(ref to) if beginning => {
                    let vehicle = &sim.players[0].vehicle;
                    let heading = matches!(to, Spot::At(_) | Spot::Ground(_)).then(|| vehicle.heading());
                    (false, to.start(&sim.road_graph, vehicle.kind, heading).ok().map(Cue::Teleport))
                }
                Step::Teleport(_) => (travel != Travel::Jumping, None),
                Step::Replay(ref replay)
                    if let Some(table) = replay.change(self.changes_made, *elapsed_s + *left_s) =>
                {
                    (false, Some(Cue::Set(table.clone())))
                }
                Step::Replay(ref replay) => {
                    let before_s = *elapsed_s;
                    *elapsed_s += std::mem::take(left_s);
                    (replay.is_over(*elapsed_s), Some(Cue::Replayed(replay.advance(sim, before_s, *elapsed_s))))
                }
                Step::RailsOnEarth { .. } | Step::Track(_) => unreachable!("a route is located before it is played"),
                Step::Aim(look) => (true, Some(Cue::Aim(look))),
                Step::Set(ref table) => (true, Some(Cue::Set(table.clone()))),
            };
            self.changes_made += usize::from(matches!(cue, Some(Cue::Set(_))));
            if finished {
                (self.step, self.elapsed_s) = (self.step + 1, None);
            }
            if cue.is_some() || !finished {
                return cue;
            }
        }
    }
}

pub(in crate::game) fn with(mut settings: Settings, changes: &toml::Table) -> Result<Settings> {
    settings.set_all(changes).map(|()| settings)
}

/// Moves the vehicle toward `to` for up to `left_s`, and returns whether it is there.
fn ride(vehicle: &mut Vehicle, to: DVec3, speed_m_s: f64, left_s: &mut f64) -> bool {
    let from = vehicle.pose.position;
    let (needed_s, velocity) = (from.distance(to) / speed_m_s, (to - from).normalize_or_zero() * speed_m_s);
    let arrives = needed_s <= *left_s + INSTANT_S;
    vehicle.ride(if arrives { to } else { from + velocity * *left_s }, velocity);
    *left_s = (*left_s - needed_s).max(0.0);
    arrives
}

/// Gives the controls to a timed step.
fn hand_over(player: &mut Player, step: &Step) {
    player.set_autopilot(matches!(step, Step::Autopilot { .. }));
    if let Step::Autopilot { style, .. } = step {
        player.set_style(*style);
    }
    player.controls = if let Step::Controls { controls, .. } = step { *controls } else { Controls::default() };
    if matches!(step, Step::Wait { .. }) && player.vehicle.phase == Phase::OnRails {
        player.vehicle.ride(player.vehicle.pose.position, DVec3::ZERO);
    } else {
        player.vehicle.leave_rails();
    }
}
