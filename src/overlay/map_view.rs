//! Painting the city from above: its picture, each tile's state, the regions, the pins and the players.

use super::Scene;
use crate::game::{ARRIVING, LEAVING, MAP_PIN_OWNER, Report, state_colour};
use crate::pack::Layer;
use crate::render::{Tint, UNLOADED};
use crate::space::{self, direction, flat};
use crate::stream::{self, By, Refine, Sighting, State};
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, Ui, pos2, vec2};
use glam::DVec2;
use std::collections::BTreeSet;

const SEA: Color32 = Color32::from_rgb(15, 31, 42);
/// The picture of the land is dimmed to this, so that every other colour stands out from it.
const LAND: Color32 = Color32::from_gray(112);
const PIN: Color32 = Color32::from_rgb(90, 235, 255);
const PREDICTED: Color32 = Color32::from_rgb(60, 140, 255);
const HIDDEN: Color32 = Color32::from_rgb(150, 30, 90);
const POSE: Color32 = Color32::from_rgb(255, 130, 220);
const KEPT: Color32 = Color32::from_rgb(20, 140, 130);
const IN_TRANSIT: [(State, &str); 5] = [
    (State::Queued, "queued"),
    (State::Reading, "loading"),
    (State::Appearing, "appearing"),
    (State::Unloading, "unloading"),
    (State::Failed, "failed"),
];

pub fn colour(state: State) -> Color32 {
    let [red, green, blue] = state_colour(state);
    Color32::from_rgb(red, green, blue)
}

/// A part of the ground, shown north up in a rectangle of the screen.
#[derive(Clone, Copy)]
pub struct MapView {
    pub rect: Rect,
    pub centre: DVec2,
    pub m_per_point: f64,
}

impl MapView {
    pub fn point(&self, spot: DVec2) -> Pos2 {
        let offset = ((spot - self.centre) / self.m_per_point).as_vec2();
        self.rect.center() + vec2(offset.x, offset.y)
    }

    pub fn spot(&self, point: Pos2) -> DVec2 {
        let offset = point - self.rect.center();
        self.centre + DVec2::new(offset.x.into(), offset.y.into()) * self.m_per_point
    }

    fn area(&self, area: space::Rect) -> Rect {
        Rect::from_min_max(self.point(area.min), self.point(area.max))
    }

    pub fn paint(&self, painter: &Painter, scene: &mut Scene) {
        let (report, layer) = (scene.report, scene.layer.id());
        let streamer = report.streamer;
        painter.rect_filled(self.rect, 0.0, SEA);
        let shown = space::Rect { min: self.spot(self.rect.min), max: self.spot(self.rect.max) };
        let eye = flat(report.lists[0].camera.position);
        let farthest_m = shown.corners().into_iter().map(|corner| corner.distance(eye)).fold(0.0, f64::max);
        scene.map_radius_m = scene.map_radius_m.max(farthest_m);
        for (tile, texture) in scene.pictures {
            // The middles of its outer pixels lie on its edges.
            let texels = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0))
                .shrink(0.5 / report.map_tiles[tile].picture.side() as f32);
            painter.image(texture.id(), self.area(report.map_tiles[tile].area), texels, LAND);
        }
        let mut tiles = egui::Mesh::default();
        let (catalog, is_tree) = (streamer.catalog(), streamer.catalog().is_tree(layer));
        let mut statuses = Vec::from_iter(streamer.statuses(layer).filter(|status| status.state != State::Unloaded));
        if is_tree {
            // Its levels lie over one another, so a tile is left out where a finer one takes its place.
            let parents = statuses.iter().filter_map(|status| catalog.parent(status.key));
            let replaced = BTreeSet::from_iter(
                parents.filter(|&own| catalog.node(own).is_some_and(|own| own.refine != Refine::Add)),
            );
            statuses.retain(|status| !replaced.contains(&status.key));
            statuses.sort_by_key(|status| status.key.id());
        }
        for status in statuses {
            let rect = self.area(catalog.footprint(status.key));
            let fill = match (status.state, streamer.sighting(report.main_source, status.key)) {
                (State::Resident, Some(Sighting::Seen)) => colour(State::Resident),
                (State::Resident, Some(Sighting::Predicted { .. })) => PREDICTED,
                (State::Resident, sighting) if sighting.is_some() || !status.wanted => KEPT,
                (state, _) => colour(state),
            };
            tiles.add_colored_rect(
                rect.shrink((rect.width() * 0.06).min(1.0)),
                fill.gamma_multiply(if is_tree { 0.4 } else { 0.85 }),
            );
        }
        for &key in streamer
            .hidden(report.main_source)
            .iter()
            .filter(|&&key| key.layer == layer && streamer.state(key) == State::Unloaded)
        {
            let rect = self.area(catalog.footprint(key));
            tiles.add_colored_rect(rect.shrink((rect.width() * 0.06).min(1.0)), HIDDEN.gamma_multiply(0.85));
        }
        // Trouble shows whichever layer it is in.
        for status in
            Layer::STREAMED.iter().flat_map(|layer| streamer.statuses(layer.id())).filter(|status| status.is_broken)
        {
            tiles.add_colored_rect(self.area(catalog.footprint(status.key)), colour(State::Failed).gamma_multiply(0.7));
        }
        painter.add(tiles);
        for source in report.sources() {
            if let Some(region) = streamer.region(source, layer).map(|own| report.world.as_given(*scene.layer, own)) {
                let outline = region.outline().into_iter().map(|spot| self.point(spot)).collect();
                painter.add(Shape::closed_line(outline, Stroke::new(1.5, Color32::WHITE)));
                painter.circle(self.point(region.focus), 3.0, Color32::BLACK, Stroke::new(1.5, Color32::WHITE));
            }
        }
        let predicts = (streamer.settings().by, streamer.settings().shape) == (By::Sight, stream::Shape::Keyhole)
            && scene.is_detailed;
        for pose in report.sources().flat_map(|source| streamer.poses(source)).filter(|_| predicts) {
            let (eye, half) = (flat(pose.camera.position), pose.camera.fov_x() / 2.0);
            let [left, right] =
                [-half, half].map(|turn| eye + direction(pose.camera.heading() + turn) * 22.0 * self.m_per_point);
            painter.add(Shape::line([left, eye, right].map(|spot| self.point(spot)).to_vec(), Stroke::new(1.5, POSE)));
        }
        let (is_detailed, mut labelled) = (scene.is_detailed, Vec::<Rect>::new());
        for pin in
            streamer.pins().iter().filter(|pin| pin.radius_m > 0.0 && (is_detailed || pin.owner == MAP_PIN_OWNER))
        {
            let (centre, radius) = (self.point(pin.centre), (pin.radius_m / self.m_per_point) as f32);
            let refused = streamer.pin_progress(pin.id).refused;
            let label =
                if refused > 0 { format!("{}: {refused} wait for memory", pin.owner) } else { pin.owner.clone() };
            let colour = if refused > 0 { super::WARNING } else { PIN };
            painter.circle_stroke(centre, radius, Stroke::new(1.5, colour));
            let label = painter.layout_no_wrap(label, FontId::proportional(12.0), colour);
            let room = Align2::CENTER_BOTTOM.anchor_size(centre - vec2(0.0, radius), label.size());
            if is_detailed && !labelled.iter().any(|other| other.intersects(room)) {
                painter.galley(labelled.push_mut(room).min, label, colour);
            }
        }
        if let Some(race) = report.race {
            painter.line(
                race.way.iter().map(|&corner| self.point(flat(corner))).collect(),
                Stroke::new(2.0, super::WARNING),
            );
        }
        for player in std::iter::once(report.player).chain(report.second_player) {
            self.arrow(painter, flat(player.position), player.heading, Color32::WHITE);
        }
        if report.status.free_camera {
            let camera = &report.lists[0].camera;
            self.arrow(painter, flat(camera.position), camera.heading(), PIN);
        }
    }

    fn arrow(&self, painter: &Painter, spot: DVec2, heading: f64, fill: Color32) {
        let corners = [(0.0, 8.0), (2.5, 6.5), (-2.5, 6.5)]
            .map(|(turn, points)| spot + direction(heading + turn) * points * self.m_per_point);
        painter.add(Shape::convex_polygon(
            corners.map(|corner| self.point(corner)).to_vec(),
            fill,
            Stroke::new(1.0, Color32::BLACK),
        ));
    }
}

fn pick_layer(ui: &mut Ui, layer: &mut Layer, report: &Report) {
    ui.horizontal_wrapped(|ui| {
        (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (1.0, 4.0);
        let names = report.world.names();
        for (choice, name) in Layer::CONTENT.into_iter().filter_map(|choice| Some((choice, names.layer(choice)?))) {
            ui.selectable_value(layer, choice, egui::RichText::new(name).size(11.5));
        }
    });
}

/// A row of names, each after a square of its colour. A square that is not filled stands for a line.
pub fn swatches<'a>(ui: &mut Ui, entries: impl Iterator<Item = (&'a str, Color32, bool)>) {
    ui.horizontal_wrapped(|ui| {
        (ui.spacing_mut().item_spacing, ui.spacing_mut().interact_size.y) = (vec2(7.0, 0.0), 13.0);
        for (name, colour, is_filled) in entries {
            let text = ui.painter().layout_no_wrap(name.into(), FontId::proportional(11.0), ui.visuals().text_color());
            let (rect, response) = ui.allocate_exact_size(text.size() + vec2(12.0, 0.0), egui::Sense::hover());
            response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, format!("legend: {name}")));
            let square = Align2::LEFT_CENTER.anchor_size(rect.left_center(), vec2(9.0, 9.0));
            let fill = if is_filled { colour } else { Color32::TRANSPARENT };
            ui.painter().rect(
                square,
                1.0,
                fill,
                Stroke::new(1.5, if is_filled { Color32::from_gray(120) } else { colour }),
                egui::StrokeKind::Inside,
            );
            ui.painter().galley(rect.min + vec2(12.0, 0.0), text, colour);
        }
    });
}

/// A player has no choice of layer, and only the colours that are often seen.
pub fn layers_and_legend(ui: &mut Ui, scene: &mut Scene) {
    let report = scene.report;
    if !scene.is_detailed {
        let fills =
            [("loaded", colour(State::Resident)), ("about to be seen", PREDICTED), ("kept", KEPT), ("hidden", HIDDEN)];
        let fills = fills.into_iter().chain([("loading", colour(State::Reading))]).map(|own| (own.0, own.1, true));
        return swatches(ui, fills.chain([(report.settings.stream.shape.name(), Color32::WHITE, false)]));
    }
    pick_layer(ui, scene.layer, report);
    let (resident, lines) =
        (colour(State::Resident), [("region", Color32::WHITE), ("pin", PIN), ("predicted view", POSE)]);
    let (held, lines): (&[_], _) = match report.streamer.settings().by {
        By::Sight => {
            (&[("seen", resident), ("about to be seen", PREDICTED), ("kept", KEPT), ("hidden", HIDDEN)], &lines[..])
        }
        By::Radius => (&[("loaded", resident), ("kept", KEPT)], &lines[..2]),
    };
    let fills = held.iter().copied().chain(IN_TRANSIT.map(|(state, name)| (name, colour(state))));
    let lines = lines.iter().copied().chain(report.race.map(|_| ("the race", super::WARNING)));
    swatches(
        ui,
        fills.map(|(name, colour)| (name, colour, true)).chain(lines.map(|(name, colour)| (name, colour, false))),
    );
}

/// For a picture that is tinted.
pub fn tint_legend(ui: &mut Ui, tint: Tint) {
    if tint == Tint::ByLoading {
        let entries = [("not loaded in full", UNLOADED), ("arriving", ARRIVING), ("let go", LEAVING)];
        return swatches(
            ui,
            entries.into_iter().map(|(name, [red, green, blue])| (name, Color32::from_rgb(red, green, blue), true)),
        );
    }
    let levels = ["full detail", "simpler", "simplest", "skyline only"].into_iter().zip(crate::game::LEVEL_COLOURS);
    swatches(ui, levels.map(|(name, (_, [red, green, blue]))| (name, Color32::from_rgb(red, green, blue), true)));
}
