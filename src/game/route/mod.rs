//! Route files: where to start, and what to do from there. See docs/routes.md.

pub(super) mod director;
mod fit;
pub(super) mod locate;
pub(super) mod replay;
mod start;
pub mod track;

use super::Settings;
use crate::pack::LatLon;
use crate::sim::{Controls, Kind, Style};
use crate::text::{self, within};
use anyhow::{Context, Result, anyhow, bail, ensure};
use glam::DVec3;
use replay::Replay;
use serde::Deserialize;
use std::sync::Arc;
use toml::{Spanned, Table, Value};

const COORDINATE_MAX_M: f64 = 1e6;
pub(super) const DURATION_MAX_S: f64 = 86_400.0;
pub(super) const TOO_LONG: &str = "it lasts longer than the limit of 24 hours";

macro_rules! built_in {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../assets/routes/", $name, ".toml")))),+] };
}

pub const BUILT_IN: [(&str, &str); 11] =
    built_in!("jet", "drive", "heli", "line", "reverse", "weave", "pace", "scope", "spin", "teleports", "two-sources");

#[derive(Clone, Debug, PartialEq)]
pub enum Spot {
    At(DVec3),
    /// One of the metadata's places.
    Named(String),
    /// With no height, it is on the ground. [`Route::located`] makes it one of the others.
    OnEarth(LatLon, Option<f64>),
    /// Where even a jet is at rest.
    Ground(DVec3),
}

/// A direction for the camera, from the vehicle's position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CameraAim {
    pub heading_deg: f64,
    pub pitch_deg: f64,
    pub scope: bool,
    /// It keeps turning clockwise at this rate.
    pub spin_deg_s: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Rails {
        to: DVec3,
        speed_m_s: f64,
    },
    /// [`Route::located`] makes it `Rails`.
    RailsOnEarth {
        to: Spot,
        speed_m_s: f64,
    },
    Wait {
        for_s: f64,
    },
    Controls {
        controls: Controls,
        for_s: f64,
    },
    Autopilot {
        for_s: f64,
        style: Style,
    },
    Teleport(Spot),
    Aim(CameraAim),
    Set(Table),
    Replay(Arc<Replay>),
    /// [`Route::located`] makes it a `Replay`.
    Track(Arc<track::Track>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub name: String,
    pub vehicle: Kind,
    pub start: Spot,
    pub heading_deg: Option<f64>,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RouteFile {
    format: Option<i64>,
    vehicle: Option<String>,
    start: Value,
    heading_deg: Option<f64>,
    #[serde(default)]
    step: Vec<Spanned<StepFile>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepFile {
    to: Option<Value>,
    speed_m_s: Option<f64>,
    wait_s: Option<f64>,
    controls: Option<Controls>,
    for_s: Option<f64>,
    autopilot_s: Option<f64>,
    getaway: Option<bool>,
    teleport: Option<Value>,
    look: Option<CameraAim>,
    set: Option<Table>,
}

fn position(name: &str, value: Value) -> Result<DVec3> {
    let numbers: Vec<f64> = value.try_into().unwrap_or_default();
    ensure!(numbers.len() == 3, "{name} must be three numbers, [x, y, z], or {{ lat, lon, y }}");
    for &number in &numbers {
        within(name, number, -COORDINATE_MAX_M..=COORDINATE_MAX_M)?;
    }
    Ok(DVec3::from_slice(&numbers))
}

fn spot(name: &str, value: Value) -> Result<Spot> {
    match value {
        Value::String(place) => Ok(Spot::Named(place)),
        Value::Table(table) => {
            #[derive(Deserialize)]
            #[serde(deny_unknown_fields)]
            struct OnEarth {
                lat: f64,
                lon: f64,
                y: Option<f64>,
            }
            let OnEarth { lat, lon, y } = table.try_into().map_err(|error| anyhow!("{name}: {}", error.message()))?;
            let place = LatLon { lat: within("lat", lat, -90.0..=90.0)?, lon: within("lon", lon, -180.0..=180.0)? };
            Ok(Spot::OnEarth(place, y.map(|y| within("y", y, -COORDINATE_MAX_M..=COORDINATE_MAX_M)).transpose()?))
        }
        value => position(name, value).map(Spot::At),
    }
}

fn angle(name: &str, degrees: f64) -> Result<f64> {
    within(name, degrees, -1e6..=1e6)
}

impl StepFile {
    fn check(self) -> Result<Step> {
        let Self { to, speed_m_s, wait_s, controls, for_s, autopilot_s, getaway, teleport, look, set } = self;
        ensure!(getaway.is_none() || autopilot_s.is_some(), "getaway goes with autopilot_s");
        let style = if getaway == Some(true) { Style::Getaway } else { Style::Lawful };
        ensure!(to.is_some() == speed_m_s.is_some(), "to and speed_m_s go together");
        ensure!(controls.is_some() == for_s.is_some(), "controls and for_s go together");
        let duration = |name, seconds| within(name, seconds, 0.0..=DURATION_MAX_S);
        let steps = [
            to.zip(speed_m_s).map(|(to, speed)| {
                let speed_m_s = within("speed_m_s", speed, 0.01..=10_000.0)?;
                Ok(match to.is_table() {
                    true => Step::RailsOnEarth { to: spot("to", to)?, speed_m_s },
                    false => Step::Rails { to: position("to", to)?, speed_m_s },
                })
            }),
            wait_s.map(|for_s| Ok(Step::Wait { for_s: duration("wait_s", for_s)? })),
            controls.zip(for_s).map(|(controls, for_s)| {
                controls
                    .axes()
                    .into_iter()
                    .try_for_each(|(name, value)| within(name, value.into(), -1.0..=1.0).map(drop))?;
                Ok(Step::Controls { controls, for_s: duration("for_s", for_s)? })
            }),
            autopilot_s.map(|for_s| Ok(Step::Autopilot { for_s: duration("autopilot_s", for_s)?, style })),
            teleport.map(|to| spot("teleport", to).map(Step::Teleport)),
            look.map(|look| {
                angle("heading_deg", look.heading_deg).and(angle("spin_deg_s", look.spin_deg_s))?;
                within("pitch_deg", look.pitch_deg, -90.0..=90.0).map(|_| Step::Aim(look))
            }),
            set.map(|table| Settings::default().set_all(&table).map(|()| Step::Set(Settings::flattened(&table)))),
        ];
        let mut steps = steps.into_iter().flatten();
        match (steps.next(), steps.next()) {
            (Some(step), None) => step,
            _ => bail!("a step has exactly one of to, wait_s, controls, autopilot_s, teleport, look and set"),
        }
    }
}

impl Route {
    /// What a player starts on: `route` or else free play, in the `vehicle` that they have named or else in its own.
    pub fn chosen(route: Option<Self>, vehicle: Option<&str>) -> Result<Self> {
        let vehicle = vehicle.map(Kind::named).transpose()?;
        let route = route.unwrap_or_else(|| Self::free(vehicle.unwrap_or(Kind::Jet)));
        Ok(Self { vehicle: vehicle.unwrap_or(route.vehicle), ..route })
    }

    pub fn built_in(name: &str) -> Result<Self> {
        text::choose("built-in route", name, BUILT_IN.map(|route| (route.0, route)))
            .and_then(|(name, toml)| Self::parse(name, toml))
    }

    /// The route that follows a trace. `frames` must not be empty.
    pub fn of_trace(name: &str, frames: &[crate::trace::FrameRow]) -> Result<Self> {
        Self::of_replay(name, Replay::of(frames)?)
    }

    fn of_replay(name: &str, replay: Replay) -> Result<Self> {
        let (vehicle, start) = (replay.at(0.0).kind, Spot::At(replay.at(0.0).position));
        Self { name: name.into(), vehicle, start, heading_deg: None, steps: vec![Step::Replay(replay.into())] }
            .checked()
    }

    /// The route that follows `frames`, which are of a run of this one. It makes this one's changes of settings too, each
    /// at its time in `changed_s`.
    pub fn as_recorded(&self, frames: &[crate::trace::FrameRow], changed_s: &[f64]) -> Result<Self> {
        let mut replay = Replay::of(frames)?;
        replay.changes = changed_s.iter().copied().zip(self.changes().cloned()).collect();
        Self::of_replay(&self.name, replay)
    }

    /// A recorded route, with its time scaled so that its mean speed is `speed_m_s`.
    pub fn at_speed(&self, speed_m_s: f64) -> Result<Self> {
        let [Step::Replay(replay)] = &self.steps[..] else { bail!("only a recording can be given a speed") };
        Self::of_replay(&self.name, replay.at_speed(speed_m_s)?)
    }

    /// A recorded route, with only the changes of the settings that it `keeps`.
    pub fn keeping_changes(mut self, keeps: impl Fn(&str) -> bool) -> Self {
        for step in &mut self.steps {
            if let Step::Replay(replay) = step {
                Arc::make_mut(replay).changes.iter_mut().for_each(|(_, table)| table.retain(|key, _| keeps(key)));
            }
        }
        self
    }

    /// Whether its path is given whole, so that nothing can hold it up.
    pub fn is_on_rails(&self) -> bool {
        let waits = |step: &Step| {
            matches!(step, Step::Wait { .. } | Step::Controls { .. } | Step::Autopilot { .. } | Step::Teleport(_))
        };
        !self.steps.iter().any(waits)
    }

    pub(super) fn checked(self) -> Result<Self> {
        ensure!(self.least_duration_s() <= DURATION_MAX_S, TOO_LONG);
        Ok(self)
    }

    pub fn parse(name: &str, toml: &str) -> Result<Self> {
        let mut file: RouteFile = text::parse(toml)?;
        super::migration::migrate(file.format, file.step.iter_mut().filter_map(|step| step.get_mut().set.as_mut()))?;
        ensure!(!file.step.is_empty(), "it has no [[step]]");
        let check = |(index, step): (usize, Spanned<StepFile>)| {
            let offset = step.span().start;
            step.into_inner()
                .check()
                .with_context(|| format!("step {}, line {}", index + 1, text::line_of(toml, offset)))
        };
        let route = Self {
            name: name.into(),
            vehicle: file.vehicle.as_deref().map_or(Ok(Kind::Jet), Kind::named)?,
            start: spot("start", file.start)?,
            heading_deg: file.heading_deg.map(|heading| angle("heading_deg", heading)).transpose()?,
            steps: file.step.into_iter().enumerate().map(check).collect::<Result<_>>()?,
        };
        route.checked()
    }

    /// Free play: the start of a vehicle's tour, with no steps.
    pub fn free(vehicle: Kind) -> Self {
        let start = Spot::Named(["approach", "downtown", "helipad"][vehicle as usize].into());
        Self { name: String::new(), vehicle, start, heading_deg: None, steps: Vec::new() }
    }

    /// The settings that its steps change.
    pub fn changes(&self) -> impl Iterator<Item = &Table> {
        self.steps.iter().flat_map(|step| match step {
            Step::Set(changes) => vec![changes],
            Step::Replay(replay) => replay.changes.iter().map(|change| &change.1).collect(),
            _ => Vec::new(),
        })
    }

    /// How long it lasts, leaving out teleports and rails whose start is not known until it runs.
    pub fn least_duration_s(&self) -> f64 {
        self.duration_s(
            |spot| if let Spot::At(position) | Spot::Ground(position) = spot { Some(*position) } else { None },
        )
    }

    /// The same, where `known` says where a spot is.
    pub(super) fn duration_s(&self, known: impl Fn(&Spot) -> Option<DVec3>) -> f64 {
        let (mut at, mut total_s) = (known(&self.start), 0.0);
        for step in &self.steps {
            match step {
                Step::Rails { to, speed_m_s } => {
                    total_s += at.replace(*to).map_or(0.0, |from| from.distance(*to)) / speed_m_s
                }
                Step::Wait { for_s } => total_s += for_s,
                Step::Controls { for_s, .. } | Step::Autopilot { for_s, .. } => (total_s, at) = (total_s + for_s, None),
                Step::Teleport(to) | Step::RailsOnEarth { to, .. } => at = known(to),
                Step::Replay(replay) => total_s += replay.duration_s(),
                Step::Track(track) => total_s += track.duration_s(),
                Step::Aim(_) | Step::Set(_) => {}
            }
        }
        total_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_route_parses_and_is_in_the_manual() {
        for (name, _) in BUILT_IN {
            assert!(Route::built_in(name).unwrap().least_duration_s() > 0.0, "{name}");
            assert!(include_str!("../../../docs/routes.md").contains(&format!("`{name}`")), "{name}");
        }
    }

    #[test]
    fn a_wrong_step_is_refused_with_its_line() {
        for (step, message) in [
            ("to = [0, 1, 2]", "step 2, line 4: to and speed_m_s go together"),
            ("to = [0, 1]\nspeed_m_s = 1", "three numbers"),
            ("to = [0, 1, 2]\nspeed_m_s = 0", "speed_m_s must be from 0.01"),
            ("to = [0, 1, 900000]\nspeed_m_s = 1", "limit of 24 hours"),
            ("wait_s = 1\nlook = {}", "exactly one of"),
            ("wait_s = 1\ngetaway = true", "getaway goes with autopilot_s"),
            ("wait = 1", "line 5: unknown field `wait`"),
            ("controls = { throttle = 2 }\nfor_s = 1", "throttle must be from -1 to 1"),
            ("set = { \"stream.shap\" = \"sphere\" }", "did you mean stream.shape?"),
        ] {
            let toml = format!("start = [0, 0, 0]\n[[step]]\nwait_s = 1\n[[step]]\n{step}");
            let error = format!("{:#}", Route::parse("test", &toml).unwrap_err());
            assert!(error.contains(message), "{step}: {error}");
        }
    }
}
