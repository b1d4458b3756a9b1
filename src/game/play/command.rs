//! What a player can ask for, by key or through the overlay.

use super::trial::Trial;
use crate::game::camera::rig::Mode;
use crate::game::streaming::sources::pin_place;
use crate::game::{Game, Settings};
use crate::sim::Kind;
use crate::space::{Key, lifted};
use crate::stream::{By, PinId, Shape};
use glam::DVec2;

const MAP_PIN_RADIUS_M: f64 = 120.0;
pub const MAP_PIN_OWNER: &str = "map";

#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a frame has a few of them at most")]
pub enum Command {
    Set(Settings),
    /// Between the keyhole and the sphere.
    ToggleShape,
    /// Between streaming by sight and by radius.
    ToggleSight,
    Switch(Kind),
    FreeCamera,
    NextCamera,
    ToggleScope,
    /// To the view from above, or back.
    Overview(bool),
    Try(Trial),
    /// Ends what is being tried.
    GiveUp,
    ToggleAutopilot,
    /// Stops the source and the vehicle where they are, and frees the camera to look at what is loaded.
    ToggleFreeze,
    /// Starts a checkpoint run, or gives one up.
    ToggleRace,
    ToggleMute,
    Reset,
    Teleport(DVec2),
    Pin(DVec2),
    Release(PinId),
    Unload(Key),
}

impl Game {
    pub fn command(&mut self, command: Command) {
        let (kind, position) = (
            self.vehicle().kind,
            if self.cameras.rig.is_free() { self.cameras.main.position } else { self.vehicle().pose.position },
        );
        // A run allows a reset, but no short cut.
        use Command::*;
        if matches!(command, Switch(_) | Teleport(_) | FreeCamera | ToggleFreeze | Try(_) | GiveUp) {
            self.races.end(&mut self.streaming.streamer);
        }
        if matches!(command, Switch(_) | Teleport(_) | Reset | ToggleRace | Try(_) | GiveUp) {
            self.end_trial();
        }
        match command {
            Set(settings) => {
                let refusal = self.set_settings(settings).err();
                self.outbox.next_notices.extend(refusal.map(|error| error.to_string()));
            }
            ToggleShape => {
                let mut settings = self.settings;
                settings.stream.shape =
                    if settings.stream.shape == Shape::Keyhole { Shape::Sphere } else { Shape::Keyhole };
                self.command(Command::Set(settings));
            }
            ToggleSight => {
                let mut settings = self.settings;
                settings.stream.by = if settings.stream.by == By::Sight { By::Radius } else { By::Sight };
                self.command(Command::Set(settings));
            }
            Switch(wanted) if wanted == kind && !self.cameras.rig.is_free() => {}
            Switch(wanted) => self.take_over(wanted, position),
            Reset => self.take_over(kind, self.vehicle().pose.position),
            Teleport(spot) if kind == Kind::Jet && self.sim.road_graph.is_on_runway(spot) => {
                self.sim.road_graph.take_off().into_iter().for_each(|start| self.jump_to(start, false));
            }
            Try(trial) => self.start_trial(trial),
            GiveUp => {}
            Overview(is_wanted) => self.cameras.overview.is_wanted = is_wanted,
            Teleport(spot) => self.take_over(kind, lifted(spot, self.vehicle().pose.position.y)),
            FreeCamera => {
                self.cameras.rig.free_from(&self.cameras.main);
                // A jet cannot wait where it is left.
                let player = &mut self.sim.players[0];
                player.set_autopilot(player.has_autopilot() || (kind == Kind::Jet && !player.vehicle.is_grounded()));
            }
            NextCamera => {
                self.cameras.rig.mode = if self.cameras.rig.mode == Mode::Chase { Mode::Cockpit } else { Mode::Chase };
                self.cameras.source_frozen = false;
            }
            ToggleRace => self.toggle_race(),
            ToggleMute => self.settings.mute ^= true,
            ToggleScope => self.cameras.rig.scope ^= true,
            ToggleAutopilot => {
                let player = &mut self.sim.players[0];
                player.set_autopilot(!player.has_autopilot());
            }
            ToggleFreeze => {
                self.cameras.source_frozen ^= true;
                if self.cameras.source_frozen {
                    self.cameras.rig.free_from(&self.cameras.main)
                } else {
                    self.cameras.rig.mode = Mode::Chase
                }
            }
            Pin(spot) => {
                _ = pin_place(&mut self.streaming.streamer, MAP_PIN_OWNER, lifted(spot, 0.0), MAP_PIN_RADIUS_M)
            }
            Release(pin) => self.streaming.streamer.release(pin),
            Unload(key) => self.streaming.streamer.unload(key),
        }
    }

    /// Gives up a run, or else jumps to the start of one.
    fn toggle_race(&mut self) {
        if !self.races.end(&mut self.streaming.streamer) {
            let kind = self.vehicle().kind;
            let start = self.races.start(&self.sim.road_graph, kind);
            self.leave_route();
            self.sim.players[0].set_autopilot(false);
            self.teleporter.jump(&mut self.streaming.streamer, kind, start);
        }
    }

    /// Ends any route, and brings the camera back to the vehicle.
    pub(super) fn leave_route(&mut self) {
        (self.director, self.cameras.source_frozen) = (None, false);
        if !matches!(self.cameras.rig.mode, Mode::Cockpit) {
            self.cameras.rig.mode = Mode::Chase;
        }
    }

    /// Puts the player in a vehicle near `position`.
    fn take_over(&mut self, kind: Kind, position: glam::DVec3) {
        self.leave_route();
        if kind != self.vehicle().kind {
            self.sim.players[0].set_autopilot(false);
        }
        self.teleporter.jump_near(&mut self.streaming, &self.sim, kind, position);
    }
}
