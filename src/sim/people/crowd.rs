//! Paths and avoidance, by landmass. Joining a navmesh tile to its neighbours can take longer than a frame has to
//! spare, so the work is cut into rounds that the host can run on another thread.

use crate::pack::Nav;
use crate::space::Tile;
use anyhow::Result;
use glam::Vec2;
use landmass::{
    Agent, AgentState, Archipelago, ArchipelagoOptions, Character, FromAgentRadius, Island, NavigationMesh,
};
use landmass::{TargetReachedCondition, Transform, ValidNavigationMesh, XY};
use std::collections::BTreeMap;
use std::sync::Arc;

const RADIUS_M: f32 = 0.3;
/// Someone this far off the navmesh still counts as on it.
const SLACK_M: f32 = 0.6;

/// A cell's navmesh, checked and ready to be joined.
pub struct NavMesh {
    mesh: Arc<ValidNavigationMesh<XY>>,
    /// From the cell's corner.
    pub(super) furniture: Vec<Vec2>,
}

impl NavMesh {
    pub fn build(nav: &Nav) -> Result<Self> {
        let mesh = NavigationMesh::<XY> {
            vertices: nav.vertices.iter().map(|&vertex| vertex.into()).collect(),
            polygons: nav.triangles.iter().map(|triangle| triangle.map(|index| index as usize).to_vec()).collect(),
            polygon_type_indices: vec![0; nav.triangles.len()],
            height_mesh: None,
        };
        Ok(Self {
            mesh: Arc::new(mesh.validate()?),
            furniture: nav.furniture.iter().copied().map(Vec2::from).collect(),
        })
    }
}

/// Spots here are from the city's centre.
pub struct Walker {
    pub id: u64,
    pub spot: Vec2,
    pub velocity: Vec2,
    pub pace_m_s: f32,
    pub goal: Option<Vec2>,
}

/// Everything that the crowd needs for one round.
#[derive(Default)]
pub struct CrowdInput {
    /// Tiles that have come, with their corners, or gone.
    pub tiles: Vec<(Tile, Option<(Vec2, NavMesh)>)>,
    pub walkers: Vec<Walker>,
    /// The spot and the velocity of each car that is to be kept clear of.
    pub cars: Vec<(Vec2, Vec2)>,
    pub dt_s: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Steering {
    Walk(Vec2),
    /// The goal is reached, or there is no path to it yet.
    Wait,
    OffTheWalkway,
}

pub type CrowdOutput = Vec<(u64, Steering)>;

/// Runs a [`Crowd`], one round at a time.
pub trait CrowdRunner: Send {
    fn start_round(&mut self, input: CrowdInput);

    /// The outcome of the round, or `None` if it is not over. One that waits for it makes a run repeatable.
    fn finish_round(&mut self) -> Option<CrowdOutput>;
}

/// Runs each round as it is started.
#[derive(Default)]
pub(super) struct InlineCrowd(Crowd, Option<CrowdOutput>);

impl CrowdRunner for InlineCrowd {
    fn start_round(&mut self, input: CrowdInput) {
        self.1 = Some(self.0.run_round(input));
    }

    fn finish_round(&mut self) -> Option<CrowdOutput> {
        self.1.take()
    }
}

pub struct Crowd {
    land: Archipelago<XY>,
    islands: BTreeMap<Tile, landmass::IslandId>,
    agents: BTreeMap<u64, landmass::AgentId>,
}

impl Default for Crowd {
    fn default() -> Self {
        let options = ArchipelagoOptions {
            point_sample_distance: SLACK_M,
            ..ArchipelagoOptions::<XY>::from_agent_radius(RADIUS_M)
        };
        Self { land: Archipelago::new(options), islands: BTreeMap::new(), agents: BTreeMap::new() }
    }
}

impl Crowd {
    pub fn run_round(&mut self, CrowdInput { tiles, walkers, cars, dt_s }: CrowdInput) -> CrowdOutput {
        let (Self { land, islands, agents }, theirs) = (self, |spot: Vec2| spot.to_array().into());
        for (tile, arrival) in tiles {
            islands.remove(&tile).into_iter().for_each(|island| land.remove_island(island));
            let island = |(corner, nav_mesh): (Vec2, NavMesh)| {
                Island::new(Transform { translation: theirs(corner), rotation: 0.0 }, nav_mesh.mesh)
            };
            islands.extend(arrival.map(|arrival| (tile, land.add_island(island(arrival)))));
        }
        let gone = agents.extract_if(.., |id, _| walkers.binary_search_by_key(id, |walker| walker.id).is_err());
        gone.for_each(|(_, agent)| land.remove_agent(agent));
        for Walker { id, spot, velocity, pace_m_s, goal } in walkers {
            let create =
                || land.add_agent(Agent::create(theirs(spot), theirs(velocity), RADIUS_M, pace_m_s, pace_m_s * 1.6));
            let id = *agents.entry(id).or_insert_with(create);
            let Some(agent) = land.get_agent_mut(id) else { continue };
            (agent.position, agent.velocity, agent.current_target) = (theirs(spot), theirs(velocity), goal.map(theirs));
            agent.target_reached_condition = TargetReachedCondition::Distance(Some(1.5));
        }
        let car = |(spot, velocity)| {
            land.add_character(Character { position: theirs(spot), velocity: theirs(velocity), radius: 1.4 })
        };
        let cars: Vec<_> = cars.into_iter().map(car).collect();
        land.update(dt_s);
        cars.into_iter().for_each(|car| land.remove_character(car));
        let steering = |agent: &Agent<XY>| match agent.state() {
            AgentState::Moving => Steering::Walk(agent.get_desired_velocity().to_array().into()),
            AgentState::AgentNotOnNavMesh => Steering::OffTheWalkway,
            _ => Steering::Wait,
        };
        agents.iter().filter_map(|(&id, &agent)| Some((id, steering(land.get_agent(agent)?)))).collect()
    }
}
