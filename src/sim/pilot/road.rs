//! The car's autopilot: it plans a path a few junctions ahead, picks a line beside it, and chases a point on that.

use super::avoidance::{Obstacle, Swerve, obstacles, stopping_m_s};
use super::path::Path;
use super::recovery::{Progress, Troubles};
use super::turning::TurnChooser;
use super::{Style, axis};
use crate::sim::{Controls, Life, Phase, RoadGraph, STEP_S, Start, Vehicle, car::Car};
use crate::space::{direction, flat, heading_of};

const PLAN_AHEAD_M: f64 = 170.0;
/// The lines across the road that it chooses from are this far apart.
const LINES_M: f64 = 0.9;
/// It backs off for this long when it is hemmed in or has run into something.
const REVERSE_S: f64 = 1.4;
/// With no headway for this long, it gives up and is reset. A queue at a signal moves well within it. On a
/// map, where a jam may never clear, `Progress` gives up far sooner.
const GIVE_UP_S: f64 = 90.0;
/// The same, while it is free to go and cannot.
const STUCK_S: f64 = 4.0;
/// On a map, others give way to the queue that it has stood in for this long.
const GIVEN_WAY_AFTER_S: f64 = 2.0;
const SHOVE_AFTER_S: f64 = 7.0;
const SHOVE_M_S: f64 = 11.0;

struct Limits {
    cruise_m_s: f64,
    cornering_m_s2: f64,
    brake_m_s2: f64,
    /// How long it waits for something that is not a queue, before it goes round.
    patience_s: f64,
    /// Behind a car that it waits for. A longer one leaves room to pull out.
    gap_m: f64,
}

impl Style {
    fn limits(self) -> Limits {
        match self {
            Self::Lawful => {
                Limits { cruise_m_s: 26.0, cornering_m_s2: 4.5, brake_m_s2: 5.0, patience_s: 3.0, gap_m: 3.2 }
            }
            Self::Getaway => {
                Limits { cruise_m_s: 40.0, cornering_m_s2: 11.5, brake_m_s2: 9.5, patience_s: 0.0, gap_m: 5.5 }
            }
        }
    }
}

#[derive(Default)]
pub struct Drive {
    path: Option<Path>,
    turns: TurnChooser,
    obstacles: Vec<Obstacle>,
    at_m: f64,
    /// The line that it is making for, to the right of the path.
    aside_m: f64,
    /// How long something that will not move off has kept it standing, and where it then stops going round things.
    blocked_s: f64,
    passes_until_m: f64,
    reverse_s: f64,
    /// A getaway that finds no way round pushes its way out, as far as here.
    shoves_until_m: f64,
    /// After running into something that it cannot see, such as a post on the kerb, it keeps to its lane as far as here.
    keeps_lane_until_m: f64,
    /// Where it last made headway, how long ago, and for how much of that it was free to go.
    headway_m: f64,
    standing_s: f64,
    stuck_s: f64,
    progress: Progress,
}

impl Drive {
    /// `None` if it has given up.
    pub fn steer(
        &mut self,
        car: &Car,
        vehicle: &Vehicle,
        roads: &RoadGraph,
        life: &mut Life,
        style: Style,
        troubles: &Troubles,
    ) -> Option<Controls> {
        let (mut path, limits) =
            (self.path.take().unwrap_or_else(|| self.join_road(vehicle, roads, life)), style.limits());
        while path.end_m() < self.at_m + PLAN_AHEAD_M {
            let next = self.turns.choose(&life.traffic, path.last_lane, style == Style::Getaway, &troubles.lanes);
            path.extend(life.traffic.lanes(), next);
        }
        let (own, from_m) = path.locate(vehicle.pose.position, self.at_m - 6.0..self.at_m + 10.0);
        self.at_m = own.at_m;
        path.trim(self.at_m - 20.0);
        self.obstacles.clear();
        self.obstacles.extend(obstacles(&path, &own, vehicle, life));

        let speed_m_s = flat(vehicle.velocity).length();
        let bends_m_s = bend_limit_m_s(&path, self.at_m, &limits);
        let swerve = Swerve {
            path: &path,
            at_m: self.at_m,
            from_m,
            to_m: 0.0,
            speed_m_s,
            brake_m_s2: limits.brake_m_s2,
            gap_m: limits.gap_m,
        };
        let clear_m_s = self.choose_line(swerve, bends_m_s, style);
        let clear_m_s = if self.at_m < self.shoves_until_m { clear_m_s.max(SHOVE_M_S) } else { clear_m_s };
        let signal_m_s = match style {
            _ if !life.settings.traffic => f64::INFINITY,
            Style::Lawful => self.keep_to_junctions(&mut path, life, speed_m_s, limits.brake_m_s2),
            Style::Getaway => self.barge_into_junctions(&mut path, life, speed_m_s),
        };

        let aim_m = 4.0 + 0.35 * speed_m_s;
        let aim = path.at(self.at_m + aim_m);
        let toward = flat(aim.position - vehicle.pose.position) + aim.way.perp() * aim.within_room(self.aside_m);
        let (off, chassis) = (direction(vehicle.heading()).angle_to(toward), &vehicle.kind.design().chassis);
        let wheels =
            (2.0 * f64::from(chassis.wheelbase_m()) * off.clamp(-1.5, 1.5).sin() / toward.length().min(aim_m)).atan();
        let steer = axis(wheels / f64::from(car.lock(chassis, speed_m_s as f32)));
        let limit_m_s = clear_m_s.min(signal_m_s).min(7.0 + limits.cruise_m_s * (1.0 - off.abs() / 0.6).max(0.0));
        self.path = Some(path);

        if vehicle.phase == Phase::Free && !vehicle.frozen || vehicle.phase == Phase::Parked {
            self.watch_headway(speed_m_s, limit_m_s, clear_m_s, &limits)?;
            if self.progress.is_stuck_at(flat(vehicle.pose.position)) && roads.is_mapped() {
                return None;
            }
        }
        Some(match self.reverse_s > 0.0 {
            true => Controls { throttle: -0.7, steer: -steer, ..Controls::default() },
            false => {
                let ahead_m_s = flat(vehicle.velocity).dot(direction(vehicle.heading()));
                let throttle = if limit_m_s.max(speed_m_s) < 0.6 { 0.0 } else { axis((limit_m_s - ahead_m_s) * 0.8) };
                Controls { throttle, steer, boost: style == Style::Getaway && throttle == 1.0, ..Controls::default() }
            }
        })
    }

    /// Notes where it is stuck, and returns where to go on from.
    pub fn give_up(&self, roads: &RoadGraph, life: &Life, troubles: &mut Troubles) -> Start {
        let (path, lanes) = (self.path.as_ref().expect("it has steered"), life.traffic.lanes());
        let [ahead, onward] = [4.0, 80.0].map(|ahead_m| path.at(self.at_m + ahead_m));
        let (road, _) = roads.nearest_lane(ahead.position, heading_of(ahead.way));
        troubles.add(ahead.position, lanes.of(&road).expect("every road has a lane"), lanes);
        troubles.restart(onward.position, life)
    }

    fn join_road(&mut self, vehicle: &Vehicle, roads: &RoadGraph, life: &Life) -> Path {
        let ((road, _), lanes) = (roads.nearest_lane(vehicle.pose.position, vehicle.heading()), life.traffic.lanes());
        let path = Path::new(lanes, lanes.of(&road).expect("every road has a lane"), roads.lane(&road, 0.0));
        self.at_m = path.locate(vehicle.pose.position, 0.0..f64::INFINITY).0.at_m;
        self.headway_m = self.at_m;
        path
    }

    /// Picks the line across the road that it can go fastest on, and returns that speed.
    fn choose_line(&mut self, swerve: Swerve, bends_m_s: f64, style: Style) -> f64 {
        let clear_m_s = |to_m: f64| {
            let swerve = Swerve { to_m, ..swerve };
            self.obstacles.iter().filter_map(|other| swerve.limit_m_s(other)).fold(f64::INFINITY, f64::min)
        };
        let cuts_in = |to_m: f64| {
            let between = swerve.from_m.min(to_m) - 1.9..swerve.from_m.max(to_m) + 1.9;
            let is_level = |other: &Obstacle| (-5.5..-1.0).contains(&other.offset.y);
            let is_that_side = |other: &Obstacle| (other.offset.x - swerve.from_m) * (to_m - swerve.from_m) > 0.5;
            self.obstacles
                .iter()
                .any(|other| is_level(other) && is_that_side(other) && between.contains(&other.offset.x))
        };
        let may_leave_lane =
            (style == Style::Getaway || self.at_m < self.passes_until_m) && self.at_m > self.keeps_lane_until_m;
        let [left_m, right_m] = if may_leave_lane { swerve.path.at(self.at_m + 10.0).room_m } else { [0.0; 2] };
        let lines = (-(left_m / LINES_M) as i32..=(right_m / LINES_M) as i32).map(|line| f64::from(line) * LINES_M);
        let merit = |to_m: f64| {
            clear_m_s(to_m).min(style.limits().cruise_m_s + 8.0)
                - 0.15 * to_m.abs()
                - 0.6 * (to_m - self.aside_m).abs().min(4.0)
                - 100.0 * f64::from(cuts_in(to_m))
        };
        let best = lines.map(|to_m| (merit(to_m), to_m)).max_by(|a, b| a.0.total_cmp(&b.0));
        let to_m = best.map_or(0.0, |best| best.1);
        let limit_m_s = clear_m_s(to_m).min(bends_m_s);
        self.aside_m = to_m;
        limit_m_s
    }

    /// The fastest that it may go for the next junction, which it enters only once that is granted.
    fn keep_to_junctions(&self, path: &mut Path, life: &mut Life, speed_m_s: f64, brake_m_s2: f64) -> f64 {
        path.crossings.retain(|crossing| crossing.at_m.end > self.at_m);
        if let Some(next) = path.crossings.front().filter(|_| self.standing_s > GIVEN_WAY_AFTER_S) {
            life.traffic.give_way_to(next.turn);
        }
        for crossing in &mut path.crossings {
            let (line_m, exit_m) = (crossing.at_m.start - self.at_m, crossing.at_m.end - self.at_m);
            let is_near = line_m < speed_m_s.powi(2) / (2.0 * brake_m_s2) + speed_m_s * 0.3 + 4.0;
            // It asks only when it is first in line, and has room beyond.
            let holds_up = |other: &Obstacle| {
                let within_m = if other.velocity.y < 1.0 { exit_m + 6.0 } else { line_m };
                other.is_aligned && other.offset.x.abs() < 2.0 && (0.0..within_m).contains(&other.offset.y)
            };
            let is_passing = self.at_m < self.passes_until_m;
            // Past the line, it is committed whatever the signal says.
            let is_committed = crossing.is_granted || line_m < -2.0;
            if is_committed || (is_near && (is_passing || !self.obstacles.iter().any(holds_up))) {
                crossing.is_granted = life.traffic.cross(crossing.turn, is_committed);
            }
            if !crossing.is_granted {
                return stopping_m_s(line_m - 0.5, brake_m_s2);
            }
        }
        f64::INFINITY
    }

    /// It stops for no signal. Drivers who see it coming stay out of a junction, and those ahead of it clear the way.
    fn barge_into_junctions(&self, path: &mut Path, life: &mut Life, speed_m_s: f64) -> f64 {
        path.crossings.retain(|crossing| crossing.at_m.end > self.at_m);
        // Even behind a queue it looks far enough ahead to free the signal that holds the queue up.
        let ahead_m = 30.0 + 4.0 * speed_m_s.max(20.0);
        for crossing in path.crossings.iter().take_while(|crossing| crossing.at_m.start < self.at_m + ahead_m) {
            life.traffic.barge(crossing.turn);
        }
        f64::INFINITY
    }

    /// Decides when to go round something, when to back off, and when to give up.
    fn watch_headway(&mut self, speed_m_s: f64, limit_m_s: f64, clear_m_s: f64, limits: &Limits) -> Option<()> {
        if self.at_m > self.headway_m + 3.0 {
            (self.headway_m, self.standing_s, self.stuck_s) = (self.at_m, 0.0, 0.0);
        }
        let is_still = speed_m_s < 0.5 && self.reverse_s <= 0.0;
        let is_queue = |other: &Obstacle| {
            other.is_traffic && other.is_aligned && other.offset.x.abs() < 1.5 && (0.0..10.0).contains(&other.offset.y)
        };
        let is_getaway = limits.patience_s == 0.0;
        let is_queueing = !is_getaway && self.obstacles.iter().any(is_queue);
        // Pushing a wreck along is no better than standing.
        let is_crawling = is_getaway && speed_m_s < 2.0 && self.reverse_s <= 0.0;
        let is_blocked = is_crawling || (is_still && (limit_m_s > 2.0 || (clear_m_s < 0.6 && !is_queueing)));
        self.standing_s += STEP_S;
        self.stuck_s += STEP_S * f64::from(is_still && limit_m_s > 2.0);
        self.blocked_s = if is_blocked { self.blocked_s + STEP_S } else { 0.0 };
        self.reverse_s -= STEP_S;
        if is_still && limit_m_s > 8.0 && self.stuck_s > 0.6 {
            self.keeps_lane_until_m = self.at_m + 3.0;
        }
        if self.blocked_s > limits.patience_s {
            self.passes_until_m = self.at_m + 16.0;
        }
        if is_getaway && self.standing_s > SHOVE_AFTER_S {
            self.shoves_until_m = self.at_m + 3.0;
        }
        if self.blocked_s > limits.patience_s + 0.7 {
            (self.reverse_s, self.blocked_s) = (REVERSE_S, 0.0);
        }
        (self.standing_s < GIVE_UP_S && self.stuck_s < STUCK_S + limits.patience_s * 2.0).then_some(())
    }
}

/// The fastest that it may go for the bends ahead.
fn bend_limit_m_s(path: &Path, at_m: f64, limits: &Limits) -> f64 {
    const SPAN_M: f64 = 8.0;
    let limit_m_s = |step: u32| {
        let ahead_m = f64::from(step) * 2.0;
        let [before, after] = [-0.5, 0.5].map(|end| path.at(at_m + ahead_m + end * SPAN_M).way);
        let radius_m = SPAN_M / before.distance(after).max(1e-3);
        (limits.cornering_m_s2 * radius_m + 2.0 * limits.brake_m_s2 * (ahead_m - 5.0).max(0.0)).sqrt()
    };
    (0..45).map(limit_m_s).fold(limits.cruise_m_s, f64::min)
}
