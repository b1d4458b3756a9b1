//! One flight made twice at once, on a slow disk: under the keyhole, and under a rival that is held to the same memory.

use crate::game::{CameraAim, Game, Input, Route, Settings, Spot, Step};
use crate::measure::DiskPreset;
use crate::platform::Clock;
use crate::render::Gpu;
use crate::sim::{Kind, RoadGraph};
use crate::space::{direction, flat, lifted};
use crate::stream::{By, Shape};
use crate::trace::Frame;
use crate::world::World;
use anyhow::Result;
use glam::DVec2;

const DISK: DiskPreset = DiskPreset::Broadband;
/// The flight is these turns, made twice over, which is one loop. Each is to the left or the right, for so many seconds.
const TURNS: [(f64, f64); 10] = [
    (0.0, 0.5),
    (-1.0, 3.0),
    (1.0, 2.0),
    (0.0, 1.0),
    (-1.0, 3.5),
    (1.0, 2.5),
    (-1.0, 3.0),
    (0.0, 1.0),
    (1.0, 2.0),
    (-1.0, 3.5),
];
const TURN_DEG_S: f64 = 28.0;
const PITCH_DEG: f64 = -14.0;
/// A turn is flown as straight legs that each take this long.
const LEG_S: f64 = 0.1;
/// It is slower, and so the loop is smaller, in a town that is less wide than this.
const SPEED_M_S: f64 = 160.0;
const TOWN_M: f64 = 4000.0;
const CLEARANCE_M: f64 = 30.0;
/// The rival asks for this share of the keyhole's error, so that it has a use for all of its memory.
const RIVAL_ERROR: f64 = 0.6;
/// Its budget follows the keyhole's memory this often, and is this much more, since a budget is never quite full.
const BUDGET_EVERY_S: f64 = 0.25;
const BUDGET_FACTOR: f64 = 1.04;
/// Both start with all that they want, or as much as has come in this time.
const WARM_UP_MAX_S: f64 = 8.0;

/// How one side has done.
#[derive(Clone, Debug, Default)]
pub struct Score {
    pub held_bytes: u64,
    pub read_bytes: u64,
    /// The time into the flight and the share of the detail that was missing, for each frame that could be measured.
    pub history: Vec<[f64; 2]>,
    pub held_bytes_mean: f64,
}

impl Score {
    pub fn detail_missing_mean(&self) -> f64 {
        self.history.iter().map(|[_, missing]| missing).sum::<f64>() / self.history.len().max(1) as f64
    }

    fn add(&mut self, frame: &Frame, played_s: f64) {
        self.held_bytes = frame.resident_bytes;
        self.read_bytes += frame.disk.bytes;
        if let Some(missing) = frame.detail_missing {
            self.history.push([played_s, missing]);
            let frames = self.history.len() as f64;
            self.held_bytes_mean += (frame.resident_bytes as f64 - self.held_bytes_mean) / frames;
        }
    }
}

pub struct SideBySide {
    /// The keyhole's, and then its rival's.
    pub games: [Game; 2],
    pub scores: [Score; 2],
    /// When the warming up began, until it is over.
    warming_since_s: Option<f64>,
    budget_due_s: f64,
}

/// A loop round `centre` that sets out toward `heading_deg`, at the least height that clears the roofs under it.
fn level_loop(world: &World, roads: &RoadGraph, centre: DVec2, heading_deg: f64) -> (f64, Route) {
    let (town, highest_m) = world.tileset().map_or((roads.area, f64::INFINITY), |set| (set.extent, set.top_m));
    let speed_m_s = SPEED_M_S * (town.size().min_element() / TOWN_M).clamp(0.02, 1.0);
    let (mut aim, mut spot) = (CameraAim { heading_deg, pitch_deg: PITCH_DEG, ..CameraAim::default() }, DVec2::ZERO);
    let mut legs = Vec::new();
    for (side, for_s) in TURNS.repeat(2) {
        aim.spin_deg_s = side * TURN_DEG_S;
        for leg in 0..(for_s / LEG_S).round() as u32 {
            spot += direction((aim.heading_deg + aim.spin_deg_s * LEG_S / 2.0).to_radians()) * speed_m_s * LEG_S;
            legs.push(((leg == 0).then_some(aim), spot));
            aim.heading_deg += aim.spin_deg_s * LEG_S;
        }
    }
    let start = centre - legs.iter().map(|leg| leg.1).sum::<DVec2>() / legs.len() as f64;
    let top_m = legs.iter().map(|leg| roads.top_m(start + leg.1, start + leg.1, CLEARANCE_M)).fold(0.0, f64::max);
    let over = |spot: DVec2| lifted(start + spot, top_m.min(highest_m) + CLEARANCE_M);
    let steps = legs
        .into_iter()
        .flat_map(|(aim, to)| aim.map(Step::Aim).into_iter().chain([Step::Rails { to: over(to), speed_m_s }]));
    let (name, start) = ("side by side".into(), Spot::At(over(DVec2::ZERO)));
    (top_m, Route { name, vehicle: Kind::Jet, start, heading_deg: Some(heading_deg), steps: steps.collect() })
}

/// The loop round the middle of the town that can be flown lowest.
fn flight(world: &World, roads: &RoadGraph) -> Route {
    let centre = roads.metadata.place("downtown").map_or(roads.area.centre(), |place| flat(place.position));
    let loops = (0..24).map(|turn| level_loop(world, roads, centre, f64::from(turn) * 15.0));
    loops.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are loops").1
}

impl SideBySide {
    /// In the city of `host`, with its picture and its weather. Each side is drawn as `input` says.
    pub fn new(host: &Game, rival: Shape, clock: Clock, input: &Input) -> Result<Self> {
        let (world, route) = (host.world(), flight(host.world(), &host.sim().road_graph));
        let game = |shape: Shape, error_share: f64| {
            let mut settings = Settings::default().suited_to(world);
            (settings.view, settings.life.traffic, settings.life.people) = (host.settings().view, false, false);
            (settings.stream.shape, settings.stream.by, settings.mute) = (shape, By::Sight, true);
            settings.stream.error_px *= error_share;
            let mut game = Game::new(world.clone(), settings, route.clone(), clock, input.aspect)?;
            game.set_picture(input);
            anyhow::Ok(game)
        };
        let games = [game(Shape::Keyhole, 1.0)?, game(rival, RIVAL_ERROR)?];
        Ok(Self { games, scores: Default::default(), warming_since_s: Some(clock.now_s()), budget_due_s: 0.0 })
    }

    /// Does a frame's worth of the loading that comes first, off the slow disk. Returns whether there is more to do.
    pub fn warm_up(&mut self, gpus: [&mut dyn Gpu; 2]) -> Result<bool> {
        let Some(since_s) = self.warming_since_s else { return Ok(false) };
        let mut is_loading = false;
        for (game, gpu) in self.games.iter_mut().zip(gpus) {
            is_loading |= game.load(gpu).is_some() || game.preload(gpu);
        }
        self.match_memory()?;
        if is_loading && self.games[0].report().clock.now_s() < since_s + WARM_UP_MAX_S {
            return Ok(true);
        }
        self.warming_since_s = None;
        for game in &mut self.games {
            let mut settings = *game.settings();
            settings.use_disk_preset(DISK);
            game.set_settings(settings)?;
        }
        Ok(false)
    }

    /// Of what the keyhole needs.
    pub fn loaded_share(&self) -> f32 {
        let streamer = self.games[0].streamer();
        let needed_bytes = streamer.catalog().always_resident_bytes() + streamer.needed_bytes();
        (streamer.used_bytes() as f32 / needed_bytes as f32).min(1.0)
    }

    fn match_memory(&mut self) -> Result<()> {
        let [keyhole, rival] = &mut self.games;
        let mut settings = *rival.settings();
        let budget_bytes = (keyhole.streamer().used_bytes() as f64 * BUDGET_FACTOR) as u64;
        settings.stream.memory_bytes = budget_bytes.max(rival.streamer().catalog().least_memory_bytes());
        rival.set_settings(settings)
    }

    pub fn frame(&mut self, input: &Input, gpus: [&mut dyn Gpu; 2]) -> Result<()> {
        let played_s = self.games[0].status().played_s;
        if played_s >= self.budget_due_s {
            self.budget_due_s = played_s + BUDGET_EVERY_S;
            self.match_memory()?;
        }
        let input = Input { measures_readiness: true, ..*input };
        for ((game, score), gpu) in self.games.iter_mut().zip(&mut self.scores).zip(gpus) {
            score.add(game.frame(&input, gpu).frame, played_s);
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.games.iter().any(|game| game.status().route.is_none())
    }
}
