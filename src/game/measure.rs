//! Making each frame's record, for traces and the overlay.

use super::composer::{Composer, Snapshot};
use super::readiness::{needed_share, ready_shares};
use super::streaming::StreamCost;
use crate::measure::DetailMeter;
use crate::pack::Overview;
use crate::platform::{Clock, CpuStopwatch, Stopwatch, Task};
use crate::render::DrawList;
use crate::sim::Phase;
use crate::stream::Catalog;
use crate::trace::{Budgets, Frame, Viewpoint};
use crate::world::World;
use anyhow::{Context, Result};
use std::sync::Arc;

/// When a frame began on the game's clock, and what its parts took.
#[derive(Clone, Copy, Default)]
pub(super) struct Timings {
    pub time_s: f64,
    pub cpu: CpuStopwatch,
    pub sim_ms: f64,
    pub sim_parts_ms: [f64; 4],
    pub stream: StreamCost,
    pub list_ms: f64,
    pub cull_ms: f64,
}

/// What measuring the picture takes. It is not read until something asks for that, and streaming never uses it.
#[derive(Default)]
enum Reference {
    #[default]
    Unread,
    Reading(Task<Arc<Overview>>),
    Ready(Arc<Overview>, DetailMeter),
    Failed,
}

/// It turns the game's running counts into each frame's own.
#[derive(Default)]
pub(super) struct FrameMeter {
    reference: Reference,
    on_screen_drops: u64,
    wrecks: u32,
}

impl FrameMeter {
    /// Gets ready to measure the picture, which on the real clock may take some frames. It fails only once.
    pub fn prepare(&mut self, world: &World, catalog: &Catalog, clock: &Clock) -> Result<()> {
        let overview = match std::mem::replace(&mut self.reference, Reference::Failed) {
            Reference::Unread if clock.is_virtual() || world.overview_if_read().is_some() => {
                pollster::block_on(world.overview())
            }
            Reference::Unread => {
                let world = world.clone();
                self.reference = Reference::Reading(Task::run("overview", async move || world.overview().await)?);
                return Ok(());
            }
            Reference::Reading(task) if task.is_done() => task.wait(),
            other => {
                self.reference = other;
                return Ok(());
            }
        };
        let overview = overview.context("The picture cannot be measured, and a trace will have no map")?;
        let meter = world.detail_meter(catalog, &overview);
        self.reference = Reference::Ready(overview, meter);
        Ok(())
    }

    pub fn overview(&self) -> Option<&Overview> {
        if let Reference::Ready(overview, _) = &self.reference { Some(overview) } else { None }
    }

    pub fn detail(&self) -> Option<&DetailMeter> {
        if let Reference::Ready(_, meter) = &self.reference { Some(meter) } else { None }
    }

    /// What only the host can know is left for it to fill in: how the frame was drawn, and when it ended.
    pub fn measure(&mut self, now: &Snapshot, composer: &Composer, timings: Timings, with_readiness: bool) -> Frame {
        let lists = &composer.lists;
        let (cpu_ms, checking, settings) = (timings.cpu.ms(), Stopwatch::start(), now.settings);
        let (sim, streamer, source) = (now.sim, &now.streaming.streamer, now.sources.main);
        let (player, camera, rig) = (&sim.players[0], &now.cameras.main, &now.cameras.rig);
        let vehicle = &player.vehicle;
        let [view_ready, ahead_ready] =
            if with_readiness { ready_shares(streamer, source, camera, vehicle) } else { [None; 2] };
        // A second player who has only just been put down is not being held up.
        let held = player.waited || sim.players[1..].iter().any(|other| other.vehicle.phase == Phase::Held);
        let drawn_at = if rig.is_free() { vehicle.pose } else { vehicle.pose_between(sim.blend()) }.position;
        let drops_before = std::mem::replace(&mut self.on_screen_drops, streamer.on_screen_drops());
        let wrecks_before = std::mem::replace(&mut self.wrecks, player.wrecks);
        let (needed_ready, detail_missing) = match &mut self.reference {
            // Both go by heights, which have no room for a tunnel.
            Reference::Ready(overview, meter)
                if with_readiness && !sim.road_graph.metadata.is_in_a_tunnel(camera.position) =>
            {
                (
                    overview.heights.as_ref().and_then(|heights| needed_share(streamer, source, camera, heights)),
                    Some(meter.detail_missing(streamer, source)),
                )
            }
            _ => (None, None),
        };
        let hole = with_readiness && composer.has_hole(now.streaming, now.sources);
        let triangles = if with_readiness { lists.iter().map(DrawList::triangles).sum() } else { 0 };
        Frame {
            time_s: timings.time_s,
            ended_s: timings.time_s,
            frame_ms: timings.stream.adjust_ms,
            cpu_ms,
            busy_ms: 0.0,
            checks_ms: if with_readiness { checking.ms() } else { 0.0 },
            sim_ms: timings.sim_ms,
            sim_parts_ms: timings.sim_parts_ms,
            disk: timings.stream.disk,
            budgets: (!settings.stream.unlimited).then_some(Budgets {
                memory_bytes: settings.stream.memory_bytes,
                upload_bytes: settings.budgets.upload_bytes,
                main_ms: settings.budgets.main_ms,
                requests: settings.stream.requests,
            }),
            stream: timings.stream.parts,
            plan_ms: timings.stream.plan_ms,
            nodes_touched: timings.stream.nodes_touched,
            list_ms: timings.list_ms,
            cull_ms: timings.cull_ms,
            submit_ms: None,
            overlay_ms: None,
            picture: None,
            vehicle: vehicle.kind,
            velocity: streamer.source(source).map_or(vehicle.velocity, |source| source.velocity),
            viewpoint: Viewpoint {
                offset: camera.position - drawn_at,
                rotation: camera.rotation,
                fov_y: camera.fov_y,
                scope: rig.is_scoped(),
            },
            free_camera: rig.is_free() && !now.cameras.source_frozen,
            position: vehicle.pose.position,
            speed_m_s: vehicle.velocity.length(),
            heading_deg: vehicle.heading().to_degrees(),
            focus: streamer.focus(source).unwrap_or_default(),
            shape: now.settings.stream.shape,
            upload_bytes: timings.stream.transferred.upload_bytes,
            read_bytes: timings.stream.transferred.read_bytes,
            resident_bytes: streamer.used_bytes(),
            draw_calls: lists.iter().map(DrawList::calls).sum(),
            draws: lists.iter().map(|list| list.commands.len() + list.props.commands.len()).sum(),
            backend_draws: lists.iter().map(DrawList::backend_draws).sum(),
            gpu_bytes: composer.scene.residents.gpu_bytes(),
            triangles,
            fading: lists[0].fading,
            held,
            groundless: (player.waited && !sim.life.awaits_things) || sim.missing_ground(vehicle).next().is_some(),
            cars: sim.life.near.len(),
            people: sim.life.people.all.len(),
            deltas: sim.life.state.deltas().len(),
            hole,
            on_screen_drops: self.on_screen_drops - drops_before,
            wrecks: self.wrecks - wrecks_before,
            view_ready,
            ahead_ready,
            needed_ready,
            by: streamer.settings().by,
            detail_missing,
            outage: now.streaming.has_outage,
            layers: now.streaming.always.usage_with(streamer),
        }
    }
}
