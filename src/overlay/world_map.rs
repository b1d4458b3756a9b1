//! The world map: pan and zoom, hover for a cell's requests, and click to pin, unload or teleport.

use super::Scene;
use super::map_view::{self, MapView};
use crate::game::{Command, MAP_PIN_OWNER, Report};
use crate::pack::Layer;
use crate::space::{Key, Rect, lifted};
use crate::stream::{Sighting, State};
use egui::{Context, Order, RichText, Sense, Ui};
use glam::DVec2;

#[derive(Default)]
pub struct WorldMap {
    /// Its centre and metres a point; `None` until it has been fitted to the city.
    view: Option<(DVec2, f64)>,
    /// Whether a click teleports, instead of pinning.
    teleporting: bool,
}

impl WorldMap {
    /// Returns where its tools are.
    pub fn show(&mut self, ctx: &Context, scene: &mut Scene) -> egui::Rect {
        let screen = ctx.content_rect();
        egui::Area::new(egui::Id::unique("world map")).order(Order::Background).fixed_pos(screen.min).show(ctx, |ui| {
            let (response, painter) = ui.allocate_painter(screen.size(), Sense::click_and_drag());
            response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Image, true, "World map"));
            let map = self.pan_and_zoom(ui, &response, scene);
            map.paint(&painter, scene);
            super::map_labels::paint(&painter, &map, scene.report.metadata);
            if let Some(spot) = response.hover_pos().or(response.interact_pointer_pos()).map(|point| map.spot(point)) {
                self.click(&response, scene, spot);
                if scene.is_detailed {
                    response.on_hover_ui_at_pointer(|ui| describe(ui, scene, spot));
                }
            }
        });
        egui::Area::new(egui::Id::unique("map tools"))
            .fixed_pos([8.0, 8.0])
            .show(ctx, |ui| {
                egui::Frame::window(ui.style()).show(ui, |ui| {
                    ui.set_width(264.0);
                    map_view::layers_and_legend(ui, scene);
                    ui.horizontal(|ui| {
                        ui.label("Click to");
                        ui.selectable_value(&mut self.teleporting, false, "pin");
                        ui.selectable_value(&mut self.teleporting, true, "teleport");
                    });
                    ui.small(
                        "Right-click releases your pin, or unloads the tile. Drag to pan, scroll to zoom, M to close.",
                    );
                    if scene.is_detailed {
                        super::meters::budgets(ui, scene);
                    }
                });
            })
            .response
            .rect
    }

    fn pan_and_zoom(&mut self, ui: &Ui, response: &egui::Response, scene: &Scene) -> MapView {
        let (rect, area) = (response.rect, scene.report.world.layout().area());
        let shown = scene.report.world.tileset().map_or(area, |set| set.extent.grown(set.extent.size().x * 0.1 + 50.0));
        let whole = area.size().x / f64::from(rect.size().min_elem().max(64.0));
        let (centre, m_per_point) = self.view.unwrap_or((area.centre(), whole * shown.size().x / area.size().x));
        let mut map = MapView { rect, centre, m_per_point };
        map.centre = map.spot(rect.center() - response.drag_delta());
        if let Some(pointer) = response.hover_pos() {
            let (under, zoom) =
                (map.spot(pointer), ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 250.0).exp()));
            map.m_per_point = (map.m_per_point / f64::from(zoom)).clamp(0.3, whole.max(0.3) * 2.0);
            map.centre += under - map.spot(pointer);
        }
        self.view = Some((area.nearest(map.centre), map.m_per_point));
        map
    }

    fn click(&self, response: &egui::Response, scene: &mut Scene, spot: DVec2) {
        let streamer = scene.report.streamer;
        if response.clicked() {
            scene.closes_map = self.teleporting;
            scene.command(if self.teleporting { Command::Teleport(spot) } else { Command::Pin(spot) });
        } else if response.secondary_clicked() {
            let pin = streamer
                .pins()
                .iter()
                .rfind(|pin| pin.owner == MAP_PIN_OWNER && pin.centre.distance(spot) <= pin.radius_m);
            let unload = keys_under(scene.report, *scene.layer, spot).first().copied().map(Command::Unload);
            pin.map(|pin| Command::Release(pin.id)).or(unload).into_iter().for_each(|command| scene.command(command));
        }
    }
}

/// A grid's tile there, or the last few of a tree's that are in use there, finest first.
fn keys_under(report: &Report, layer: Layer, spot: DVec2) -> Vec<Key> {
    const LISTED: usize = 8;
    let (catalog, mut keys) = (report.streamer.catalog(), Vec::new());
    if !catalog.is_tree(layer.id()) {
        return vec![catalog.key_at(layer.id(), lifted(spot, 0.0))];
    }
    catalog.search(layer.id(), Rect::around(spot, DVec2::ZERO), |key, node| {
        keys.extend(node.payload().map(|_| key));
        node.payload().is_none() || report.streamer.state(key) != State::Unloaded
    });
    keys.sort_by(|a, b| catalog.error(*a).error_m.total_cmp(&catalog.error(*b).error_m));
    keys.truncate(LISTED);
    keys
}

/// Why a payload is or is not wanted.
fn reason_for(report: &Report, key: Key) -> String {
    let status = report.streamer.status(key).filter(|status| status.state != State::Unloaded);
    let own = match report.streamer.sighting(report.main_source, key) {
        Some(Sighting::Seen) => return "seen".into(),
        Some(Sighting::Predicted { in_s }) => return format!("will be seen in {in_s:.1} s"),
        Some(Sighting::Around) => return "would be seen if you turned".into(),
        Some(Sighting::Hidden) => "hidden",
        Some(Sighting::TooSmall) => "adds too little to see",
        Some(Sighting::TooFar) => "beyond its far radius",
        Some(_) => "out of view",
        None if status.is_some_and(|status| status.wanted) => return "in the region, or needed by what is".into(),
        None => "outside the region",
    };
    match status {
        Some(status) if status.wanted => format!("{own}, but a finer level, a pin or another camera needs it"),
        Some(_) => format!("{own}, but kept for now"),
        None => own.into(),
    }
}

/// Each layer's payload under `spot`.
pub fn describe(ui: &mut Ui, scene: &Scene, spot: DVec2) {
    let (streamer, now_s) = (scene.report.streamer, scene.report.frame.time_s);
    ui.strong(format!("x {:.0}, z {:.0}", spot.x, spot.y));
    egui::Grid::new("cell").striped(true).show(ui, |ui| {
        ["tile", "state", "KiB", "score", "deadline", "pins", "why"].into_iter().for_each(|title| _ = ui.weak(title));
        ui.end_row();
        for key in Layer::CONTENT.into_iter().rev().flat_map(|layer| keys_under(scene.report, layer, spot)) {
            let Some(payload) = streamer.catalog().payload(key) else { continue };
            let (status, state) = (streamer.status(key), streamer.state(key));
            let request = status.and_then(|status| status.request);
            let waiting = request.and_then(|request| request.waiting_for()).map(|cause| format!(" ({})", cause.name()));
            let reason =
                scene.report.failures.get(&key).filter(|_| state == State::Failed).map(|reason| format!(": {reason}"));
            ui.label(scene.report.world.names().label(key));
            ui.label(
                RichText::new(format!("{state:?}").to_lowercase() + &reason.or(waiting).unwrap_or_default())
                    .color(map_view::colour(state)),
            );
            ui.label(request.map_or(payload.bytes, |request| request.bytes).div_ceil(1024).to_string());
            ui.label(status.map_or("-".into(), |status| format!("{:.2}", status.score)));
            ui.label(request.map_or("-".into(), |request| match (request.ready_s, request.late_cause) {
                (Some(_), None) => "met".into(),
                (Some(ready_s), Some(cause)) => {
                    format!("{:.2} s late ({})", ready_s - request.deadline_s, cause.name())
                }
                (None, _) => format!("in {:.1} s", request.deadline_s - now_s),
            }));
            let holds = |held: &Key| streamer.catalog().lineage(*held).any(|under| under == key);
            let owners: Vec<_> =
                streamer.pins().iter().filter(|pin| pin.keys.iter().any(holds)).map(|pin| pin.owner.as_str()).collect();
            ui.label(owners.join(", "));
            ui.label(reason_for(scene.report, key));
            ui.end_row();
        }
    });
}
