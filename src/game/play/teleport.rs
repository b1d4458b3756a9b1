//! Jumps: the destination is named first, and loaded while the picture is faded out. The first frame waits the same way.

use crate::game::streaming::Streaming;
use crate::game::streaming::sources::grids_of;
use crate::pack::Layer;
use crate::sim::{Kind, Phase, Sim, Start};
use crate::space::{Bounds, Key, direction, lifted};
use crate::stream::{PinId, PinProgress, Streamer};
use glam::DVec3;

pub(in crate::game) const FADE_S: f64 = 0.25;
/// A wreck stays in view this long before it is reset.
const WRECK_S: f64 = 2.0;
/// Ground within this distance of a destination must be sound.
const FOOTING_M: f64 = 30.0;

struct Jump {
    pin: PinId,
    /// `None` once it has been made or given up, and the picture is coming back.
    destination: Option<(Kind, Start)>,
    blackout: f64,
}

pub struct Teleporter {
    jump: Option<Jump>,
    /// Holds what the first frame waits for.
    first_load: Option<PinId>,
    /// Holds where a replay is about to cut to.
    coming_cut: Option<PinId>,
    /// How many times the player has been put in a new vehicle.
    pub arrivals: u32,
    /// Whether a car would be held without the entities around it, so that a jump should wait for those too.
    pub needs_entities: bool,
}

fn prefetch(streamer: &mut Streamer, owner: &str, position: DVec3, with_entities: bool) -> PinId {
    let sight = Some(Layer::Sight).filter(|sight| streamer.catalog().spec(sight.id()).reach.near_m > 0.0);
    let layers =
        [Layer::Collision, Layer::Geometry].into_iter().chain(sight).chain(with_entities.then_some(Layer::Entities));
    streamer.prefetch(owner, position, &grids_of(streamer, layers))
}

fn footing(sim: &Sim, position: DVec3) -> impl Iterator<Item = Key> {
    sim.cells_meeting(Bounds::around(position, FOOTING_M)).map(|tile| Layer::Collision.at(tile))
}

impl Teleporter {
    pub fn new(streamer: &mut Streamer, start: DVec3) -> Self {
        let first_load = Some(prefetch(streamer, "first frame", start, false));
        Self { jump: None, first_load, coming_cut: None, arrivals: 0, needs_entities: false }
    }

    /// How the loading before the first frame stands, until that frame begins.
    pub fn first_load(&self, streaming: &Streaming) -> Option<PinProgress> {
        Some(streaming.streamer.pin_progress(self.first_load?))
    }

    /// Returns whether it had not ended already.
    pub fn end_first_load(&mut self, streamer: &mut Streamer) -> bool {
        self.first_load.take().inspect(|&pin| streamer.release(pin)).is_some()
    }

    pub fn is_jumping(&self) -> bool {
        self.jump.is_some()
    }

    /// How the loading stands that a jump is waiting for in the dark.
    pub fn awaited(&self, streaming: &Streaming) -> Option<PinProgress> {
        self.jump.as_ref().filter(|jump| jump.blackout == 1.0).map(|jump| streaming.streamer.pin_progress(jump.pin))
    }

    /// From 0 to 1 as the picture fades out.
    pub fn blackout(&self) -> f64 {
        self.jump.as_ref().map_or(0.0, |jump| jump.blackout)
    }

    /// Starts a jump. It replaces one that is under way.
    pub fn jump(&mut self, streamer: &mut Streamer, kind: Kind, start: Start) {
        let with_entities = self.needs_entities && kind == Kind::Car;
        let (pin, blackout) = (prefetch(streamer, "teleport", start.position, with_entities), self.blackout());
        if let Some(earlier) = self.jump.replace(Jump { pin, destination: Some((kind, start)), blackout }) {
            streamer.release(earlier.pin);
        }
    }

    /// Jumps to a safe start for `kind` near `position`, clear of any ground that has failed to load.
    pub fn jump_near(&mut self, streaming: &mut Streaming, sim: &Sim, kind: Kind, position: DVec3) {
        let heading = sim.players[0].vehicle.heading();
        let attempt = |number: u32| {
            let away = direction(heading + f64::from(number) * 2.4) * 80.0 * f64::from(number);
            sim.road_graph.start_near(kind, position + lifted(away, 0.0), heading)
        };
        let is_sound = |start: &Start| !footing(sim, start.position).any(|key| streaming.is_failing(key));
        let start = (0..24).map(attempt).find(is_sound).unwrap_or_else(|| attempt(0));
        self.jump(&mut streaming.streamer, kind, start);
    }

    /// Loads the place that a replay is about to cut to. The cut does not wait for it.
    pub fn expect_cut(&mut self, streamer: &mut Streamer, to: DVec3) {
        self.coming_cut.get_or_insert_with(|| prefetch(streamer, "teleport", to, false));
    }

    pub fn forget_cut(&mut self, streamer: &mut Streamer) {
        self.coming_cut.take().into_iter().for_each(|pin| streamer.release(pin));
    }

    /// Resets a wreck or a car that is stuck, and moves a jump on. Returns whether the vehicle jumped in this frame, or why it could not.
    /// A vehicle that is `on_route` stays on its rails.
    pub fn advance(
        &mut self,
        streaming: &mut Streaming,
        sim: &mut Sim,
        on_route: bool,
        dt_s: f64,
    ) -> Result<bool, String> {
        if let Some(start) = sim.players[0].restart.take().filter(|_| self.jump.is_none()) {
            self.jump(&mut streaming.streamer, Kind::Car, start);
        }
        let vehicle = &sim.players[0].vehicle;
        if self.jump.is_none() && matches!(vehicle.phase, Phase::Wrecked { for_s } if for_s >= WRECK_S) {
            self.jump_near(streaming, sim, vehicle.kind, vehicle.pose.position);
        }
        let Some(jump) = &mut self.jump else { return Ok(false) };
        let step = if jump.destination.is_some() { dt_s / FADE_S } else { -dt_s / FADE_S };
        jump.blackout = (jump.blackout + step).clamp(0.0, 1.0);
        let is_loaded = jump.blackout == 1.0 && streaming.streamer.pin_progress(jump.pin).loading == 0;
        let arrival = jump.destination.take_if(|_| is_loaded);
        if let Some(over) = self.jump.take_if(|jump| jump.destination.is_none() && jump.blackout == 0.0) {
            streaming.streamer.release(over.pin);
        }
        let Some((kind, start)) = arrival else { return Ok(false) };
        if let Some(reason) = footing(sim, start.position).find_map(|key| streaming.broken_ground(key)) {
            return Err(format!("Teleport cancelled: {reason}"));
        }
        let on_rails = on_route && vehicle.phase == Phase::OnRails;
        sim.place(0, kind, start);
        if on_rails {
            let vehicle = &mut sim.players[0].vehicle;
            vehicle.ride(start.position, vehicle.velocity);
        }
        self.arrivals += 1;
        Ok(true)
    }
}
