//! Jumps: the destination is named first, and loaded while the picture is faded out. The first frame waits the same way.

use super::Game;
use crate::sim::{Kind, Phase, Start};
use crate::space::{Bounds, Key, Layer, direction, lifted};
use crate::stream::{PinId, Streamer};
use glam::DVec3;

pub(super) const FADE_S: f64 = 0.25;
/// A wreck stays in view this long before it is reset.
const WRECK_S: f64 = 1.0;
/// Ground within this distance of a destination must be sound.
const FOOTING_M: f64 = 30.0;

pub struct Teleport {
    pin: PinId,
    /// `None` once it has been made or given up, and the picture is coming back.
    destination: Option<(Kind, Start)>,
    pub blackout: f64,
}

pub(super) fn prefetch(streamer: &mut Streamer, owner: &str, position: DVec3) -> PinId {
    streamer.prefetch(owner, position, &[Layer::Collision.id(), Layer::Geometry.id()])
}

impl Game {
    /// Starts a jump. It replaces one that is under way.
    pub(super) fn teleport(&mut self, kind: Kind, start: Start) {
        let pin = prefetch(&mut self.streaming.streamer, "teleport", start.position);
        let earlier = self.teleport.take().inspect(|earlier| self.streaming.streamer.release(earlier.pin));
        self.teleport =
            Some(Teleport { pin, destination: Some((kind, start)), blackout: earlier.map_or(0.0, |e| e.blackout) });
    }

    /// Jumps to a safe start for `kind` near `position`, clear of any ground that has failed to load.
    pub(super) fn reset_near(&mut self, kind: Kind, position: DVec3) {
        let heading = self.vehicle().heading();
        let tries = (0..24).map(|attempt| {
            let away = direction(heading + f64::from(attempt) * 2.4) * 80.0 * f64::from(attempt);
            self.sim.chart.start_near(kind, position + lifted(away, 0.0), heading)
        });
        let failing =
            |start: &Start| self.footing(start.position).any(|key| self.streaming.failures.contains_key(&key));
        let start = tries.clone().find(|start| !failing(start)).or(tries.clone().next());
        start.into_iter().for_each(|start| self.teleport(kind, start));
    }

    fn footing(&self, position: DVec3) -> impl Iterator<Item = Key> {
        self.sim.cells_meeting(Bounds::around(position, FOOTING_M)).map(|tile| Layer::Collision.at(tile))
    }

    /// Says why, if the payload has failed too often to be waited for.
    pub(super) fn broken(&self, key: Key) -> Option<String> {
        let reason =
            self.streaming.failures.get(&key).filter(|_| self.streamer().status(key).is_some_and(|s| s.is_broken))?;
        Some(format!("the ground at cell {}, {} cannot be loaded: {reason}", key.tile.x, key.tile.z))
    }

    /// Resets a wreck, and moves a jump on. Returns whether the vehicle jumped in this frame.
    pub(super) fn run_teleport(&mut self, dt_s: f64) -> bool {
        let vehicle = self.vehicle();
        if self.teleport.is_none() && matches!(vehicle.phase, Phase::Wrecked { for_s } if for_s >= WRECK_S) {
            self.reset_near(vehicle.kind, vehicle.pose.position);
        }
        let Some(mut teleport) = self.teleport.take() else { return false };
        let step = if teleport.destination.is_some() { dt_s / FADE_S } else { -dt_s / FADE_S };
        teleport.blackout = (teleport.blackout + step).clamp(0.0, 1.0);
        let loaded = teleport.blackout == 1.0 && self.streamer().pin_progress(teleport.pin).loading == 0;
        let jumped = teleport.destination.take_if(|_| loaded).is_some_and(|(kind, start)| self.arrive(kind, start));
        if teleport.destination.is_none() && teleport.blackout == 0.0 {
            self.streaming.streamer.release(teleport.pin);
        } else {
            self.teleport = Some(teleport);
        }
        jumped
    }

    fn arrive(&mut self, kind: Kind, start: Start) -> bool {
        let broken = self.footing(start.position).find_map(|key| self.broken(key));
        if let Some(reason) = broken {
            self.notices.push(format!("Teleport cancelled: {reason}"));
            return false;
        }
        let on_rails = self.vehicle().phase == Phase::OnRails && self.status().route.is_some();
        self.sim.place(0, kind, start);
        if on_rails {
            let vehicle = &mut self.sim.players[0].vehicle;
            vehicle.ride(start.position, vehicle.velocity);
        }
        self.rig.cut();
        self.arrivals += 1;
        true
    }
}
