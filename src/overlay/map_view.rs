//! Painting the city from above: its picture, each tile's state, the regions, the pins and the players.

use super::Scene;
use crate::game::{Report, state_colour};
use crate::pack::Layer;
use crate::space::{self, direction, flat};
use crate::stream::{self, By, Sighting, State};
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, Ui, pos2, vec2};
use glam::DVec2;

const SEA: Color32 = Color32::from_rgb(34, 70, 94);
const PIN: Color32 = Color32::from_rgb(90, 205, 255);
const PREDICTED: Color32 = Color32::from_rgb(70, 150, 255);
const HIDDEN: Color32 = Color32::from_rgb(150, 40, 70);
const POSE: Color32 = Color32::from_rgb(20, 60, 200);
const KEPT: Color32 = Color32::from_rgb(190, 215, 195);
const LEGEND: [(State, &str); 7] = [
    (State::Unloaded, "unloaded"),
    (State::Queued, "queued"),
    (State::Reading, "loading"),
    (State::Appearing, "appearing"),
    (State::Resident, "resident"),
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

    pub fn paint(&self, painter: &Painter, scene: &Scene) {
        let (report, layer) = (scene.report, scene.layer.id());
        let (metadata, streamer) = (report.metadata, report.streamer);
        painter.rect_filled(self.rect, 0.0, SEA);
        // What is not loaded is the picture itself, dimmed to grey.
        let picture =
            space::Rect { min: metadata.picture_corner, max: metadata.picture_corner + metadata.picture_side_m };
        painter.image(
            scene.picture,
            self.area(picture),
            Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)),
            Color32::from_gray(200),
        );
        let mut tiles = egui::Mesh::default();
        for status in streamer.statuses(layer).filter(|status| status.state != State::Unloaded) {
            let rect = self.area(streamer.catalog().square(status.key));
            let fill = match (status.state, streamer.sighting(report.main_source, status.key)) {
                (State::Resident, Some(Sighting::Seen)) => colour(State::Resident).gamma_multiply(0.85),
                (State::Resident, Some(Sighting::Predicted { .. })) => PREDICTED.gamma_multiply(0.85),
                (State::Resident, Some(_)) => KEPT.gamma_multiply(0.6),
                (State::Resident, None) => {
                    colour(State::Resident).gamma_multiply(if status.wanted { 0.55 } else { 0.3 })
                }
                (state, _) => colour(state).gamma_multiply(0.85),
            };
            tiles.add_colored_rect(rect.shrink((rect.width() * 0.06).min(1.0)), fill);
        }
        for &key in streamer
            .hidden(report.main_source)
            .iter()
            .filter(|&&key| key.layer == layer && streamer.state(key) == State::Unloaded)
        {
            let rect = self.area(streamer.catalog().square(key));
            tiles.add_colored_rect(rect.shrink((rect.width() * 0.06).min(1.0)), HIDDEN.gamma_multiply(0.6));
        }
        // Trouble shows whichever layer it is in.
        for status in
            Layer::STREAMED.iter().flat_map(|layer| streamer.statuses(layer.id())).filter(|status| status.is_broken)
        {
            tiles.add_colored_rect(
                self.area(streamer.catalog().square(status.key)),
                colour(State::Failed).gamma_multiply(0.7),
            );
        }
        painter.add(tiles);
        for source in report.sources() {
            if let Some(region) = streamer.region(source, layer) {
                let outline = region.outline().into_iter().map(|spot| self.point(spot)).collect();
                painter.add(Shape::closed_line(outline, Stroke::new(1.5, Color32::WHITE)));
                painter.circle(self.point(region.focus), 3.0, Color32::BLACK, Stroke::new(1.5, Color32::WHITE));
            }
        }
        let predicts = (streamer.settings().by, streamer.settings().shape) == (By::Sight, stream::Shape::Keyhole);
        for pose in report.sources().flat_map(|source| streamer.poses(source)).filter(|_| predicts) {
            let (eye, half) = (flat(pose.camera.position), pose.camera.fov_x() / 2.0);
            let [left, right] =
                [-half, half].map(|turn| eye + direction(pose.camera.heading() + turn) * 22.0 * self.m_per_point);
            painter.add(Shape::line([left, eye, right].map(|spot| self.point(spot)).to_vec(), Stroke::new(1.5, POSE)));
        }
        for pin in streamer.pins() {
            let (centre, radius) = (self.point(pin.centre), (pin.radius_m / self.m_per_point) as f32);
            let refused = streamer.pin_progress(pin.id).refused;
            let label =
                if refused > 0 { format!("{}: {refused} wait for memory", pin.owner) } else { pin.owner.clone() };
            let colour = if refused > 0 { super::WARNING } else { PIN };
            painter.circle_stroke(centre, radius, Stroke::new(1.5, colour));
            painter.text(centre - vec2(0.0, radius), Align2::CENTER_BOTTOM, label, FontId::proportional(12.0), colour);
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

pub fn pick_layer(ui: &mut Ui, layer: &mut Layer) {
    ui.horizontal_wrapped(|ui| {
        (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (1.0, 4.0);
        for choice in Layer::STREAMED {
            ui.selectable_value(layer, choice, egui::RichText::new(choice.name()).size(11.5));
        }
    });
}

pub fn legend(ui: &mut Ui, report: &Report) {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(7.0, 0.0);
        ui.spacing_mut().interact_size.y = 12.0;
        for (state, name) in LEGEND {
            ui.label(egui::RichText::new(name).small().color(colour(state)));
        }
        let by_sight = [
            ("seen", colour(State::Resident)),
            ("about to be seen", PREDICTED),
            ("kept", KEPT),
            ("hidden", HIDDEN.gamma_multiply(1.6)),
        ];
        for (name, colour) in by_sight.into_iter().filter(|_| report.streamer.settings().by == By::Sight) {
            ui.label(egui::RichText::new(name).small().color(colour));
        }
    });
}
