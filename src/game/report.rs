//! What comes out of a frame. The renderer, traces, the overlay and the mixer read this, and never the game.

use super::streaming::assets::GIVEN_UP;
use super::{RaceStatus, Settings, Soundscape};
use crate::measure::DetailMeter;
use crate::pack::{Overview, WorldMetadata};
use crate::platform::{Clock, SIMULATED_FAILURE, Span};
use crate::render::DrawList;
use crate::sim::{Controls, Kind, Phase, Player};
use crate::space::{Key, Tile};
use crate::stream::{Outcome, PinProgress, Request, SourceId, Streamer};
use crate::trace::Frame;
use crate::world::{AlwaysResident, MapTile, Occlusion, World};
use glam::DVec3;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Report<'a> {
    /// The frame's record. Its `frame_ms` has only what the virtual clock adds, until the host closes it.
    pub frame: &'a Frame,
    /// The main view, and then the picture in picture if there is one.
    pub lists: &'a [DrawList],
    pub sound: Soundscape,
    /// Messages for the player, each in one report only.
    pub notices: &'a [String],
    /// The requests that were cancelled, failed or evicted. The first frame has those of the loading before it too.
    pub ended: &'a [Request],
    pub became_ready: &'a [Request],
    /// What the workers were heard to have done.
    pub work: &'a [Span],

    pub status: Status<'a>,
    pub player: PlayerStatus,
    pub second_player: Option<PlayerStatus>,
    pub race: Option<RaceStatus<'a>>,
    /// The goal or the result of what is being tried, as a title and a line.
    pub trial: Option<[String; 2]>,
    /// What a teleport or a reset is waiting for, while the picture is dark.
    pub awaited: Option<PinProgress>,
    /// Why the player is held, if it is for ground that will not load.
    pub stranded: Option<String>,
    pub streamer: &'a Streamer,
    /// `None` for a tileset, and for a pack of format 1.
    pub occlusion: Option<&'a Occlusion>,
    pub always_resident: &'a AlwaysResident,
    /// What has come of the map's picture.
    pub map_tiles: &'a BTreeMap<Tile, MapTile>,
    /// Once the picture is being measured.
    pub overview: Option<&'a Overview>,
    pub detail: Option<&'a DetailMeter>,
    pub main_source: SourceId,
    pub second_source: Option<SourceId>,
    /// Why each payload that is failing last failed.
    pub failures: &'a BTreeMap<Key, String>,
    /// What this game has asked of the pack's server, with what opening the pack did.
    pub http: Option<crate::pack::HttpUse>,

    pub settings: &'a Settings,
    pub clock: Clock,
    pub world: &'a World,
    pub metadata: &'a Arc<WorldMetadata>,
}

impl Report<'_> {
    /// The main source, and then the second player's if there is one.
    pub fn sources(&self) -> impl Iterator<Item = SourceId> + use<> {
        std::iter::once(self.main_source).chain(self.second_source)
    }

    /// The failures that are neither a simulated disk's doing, nor those of a tile that has been given up.
    pub fn damage(&self) -> impl Iterator<Item = (Key, &String)> {
        let is_real = |failure: &(&Key, &String)| ![SIMULATED_FAILURE, GIVEN_UP].contains(&failure.1.as_str());
        self.failures.iter().filter(is_real).map(|(&key, reason)| (key, reason))
    }

    /// The requests that were past their deadline when they became ready, or were given up, in this frame.
    pub fn late(&self) -> impl Iterator<Item = &Request> {
        let given_up = self.streamer.finished().iter().filter(|request| request.outcome != Outcome::Ready);
        self.became_ready.iter().chain(given_up).filter(|request| request.late_cause.is_some())
    }
}

/// The modes that a game is in.
#[derive(Clone, Copy, Debug)]
pub struct Status<'a> {
    /// The route that has the controls.
    pub route: Option<&'a str>,
    /// The route that has run to its end, as against being left for free play.
    pub ended_route: Option<&'a str>,
    /// Why that one ended early, if it did.
    pub route_failure: Option<&'a str>,
    /// Why the world is of no use, if that has been found in flight.
    pub refusal: Option<&'a str>,
    pub free_camera: bool,
    /// The picture is from above.
    pub overview: bool,
    pub scope: bool,
    pub frozen: bool,
    pub teleporting: bool,
    /// The time that has been simulated.
    pub played_s: f64,
    /// How many times the player has been put in a new vehicle.
    pub arrivals: u32,
    /// How many deltas came from the save.
    pub restored: usize,
    /// How many times the route has changed the settings.
    pub changes_made: usize,
}

/// What the instruments show of a player's vehicle.
#[derive(Clone, Copy, Debug)]
pub struct PlayerStatus {
    pub kind: Kind,
    pub position: DVec3,
    pub velocity: DVec3,
    pub heading: f64,
    pub controls: Controls,
    pub has_autopilot: bool,
    pub is_wrecked: bool,
    pub is_stalled: bool,
    /// Whether it waited for its ground in this frame.
    pub is_held: bool,
}

impl PlayerStatus {
    pub(super) fn of(player: &Player) -> Self {
        let vehicle = &player.vehicle;
        Self {
            kind: vehicle.kind,
            position: vehicle.pose.position,
            velocity: vehicle.velocity,
            heading: vehicle.heading(),
            controls: vehicle.controls,
            has_autopilot: player.has_autopilot(),
            is_wrecked: matches!(vehicle.phase, Phase::Wrecked { .. }),
            is_stalled: vehicle.is_stalled(),
            is_held: player.waited,
        }
    }
}
