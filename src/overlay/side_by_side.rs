//! The two pictures of a flight that is made side by side, and how each has done.

use super::{MARGIN, keys, plate};
use crate::host::{Score, SideBySide};
use crate::stream::Shape;
use crate::text::{MIB, mib};
use egui::{Align2, Color32, Context, Pos2, Rect, RichText, Stroke, TextureId, Ui, Vec2, pos2};

const MISSING: Color32 = Color32::from_rgb(255, 64, 96);
/// The graph is of this much time, and its top is this share of the detail.
const GRAPH_S: f64 = 10.0;
const GRAPH_TOP: f64 = 0.01;

/// The detail that has lately been missing.
fn graph(ui: &mut Ui, history: &[[f64; 2]]) {
    let (rect, _) = ui.allocate_exact_size(egui::vec2(ui.available_width(), 44.0), egui::Sense::hover());
    ui.painter().rect_filled(rect, 2.0, Color32::from_black_alpha(160));
    let now_s = history.last().map_or(0.0, |last| last[0]);
    let x = |at_s: f64| (1.0 - (now_s - at_s) / GRAPH_S) as f32;
    for [before, after] in history.array_windows().rev().take_while(|[before, _]| x(before[0]) >= 0.0) {
        let top = 1.0 - (after[1] / GRAPH_TOP).min(1.0) as f32;
        let corners = [(x(before[0]), top), (x(after[0]), 1.0)].map(|corner| rect.lerp_inside(Vec2::from(corner)));
        ui.painter().rect_filled(Rect::from_two_pos(corners[0], corners[1]), 0.0, MISSING);
    }
}

fn score(ui: &mut Ui, shape: Shape, score: &Score) {
    let (name, meaning) = match shape {
        Shape::Keyhole => ("Keyhole", "loads what you see, and are about to"),
        Shape::Frustum => ("Frustum", "loads only what you see now"),
        _ => ("Sphere", "loads all the way round you"),
    };
    ui.set_width(250.0);
    ui.label(RichText::new(name).size(26.0).color(Color32::WHITE));
    ui.label(meaning);
    ui.separator();
    let missing = format!("{:.2}% of the detail missing", score.detail_missing_mean() * 100.0);
    ui.label(RichText::new(missing).size(18.0).color(Color32::WHITE));
    graph(ui, &score.history);
    ui.label(format!("{:.1} MiB held, {:.1} on average", mib(score.held_bytes), score.held_bytes_mean / MIB));
    ui.label(format!("{:.1} MiB read", mib(score.read_bytes)));
}

/// Returns whether the player has asked for the other rival, and whether to go back to the game.
pub fn show_side_by_side(ctx: &Context, flight: &SideBySide, pictures: [TextureId; 2]) -> [bool; 2] {
    let (screen, painter) = (ctx.content_rect(), ctx.layer_painter(egui::LayerId::background()));
    let shapes = flight.games.each_ref().map(|game| game.settings().stream.shape);
    for (side, half) in <[Rect; 2]>::from(screen.split_left_right_at_fraction(0.5)).into_iter().enumerate() {
        painter.image(pictures[side], half, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE);
        for (spot, share) in flight.games[side].report().detail.into_iter().flat_map(|meter| meter.spots()) {
            let centre = half.center() + half.size() / 2.0 * egui::vec2(spot.x as f32, -spot.y as f32);
            let radius = (half.area() * share as f32).sqrt() / 20.0;
            painter.circle(centre, radius, MISSING.gamma_multiply(0.55), Stroke::new(1.0, MISSING));
        }
        let at = half.center_top() + egui::vec2(0.0, MARGIN);
        plate(ctx, ["left", "right"][side], Align2::CENTER_TOP, at, |ui| score(ui, shapes[side], &flight.scores[side]));
    }
    painter.vline(screen.center().x, screen.y_range(), Stroke::new(3.0, Color32::BLACK));
    let mut clicked = [false; 2];
    plate(ctx, "both", Align2::CENTER_BOTTOM, screen.shrink(MARGIN).center_bottom(), |ui| {
        ui.set_width(520.0);
        ui.label(RichText::new("The same flight, the same slow disk, the same memory.").size(16.0));
        ui.label(RichText::new("Red marks where detail is missing.").color(MISSING).size(16.0));
        ui.horizontal(|ui| {
            let other = if shapes[1] == Shape::Frustum { "Try the sphere" } else { "Try the frustum" };
            for (clicked, (key, label)) in clicked.iter_mut().zip([("K", other), ("Esc", "Back to the game")]) {
                keys::binding(ui, (key, ""));
                *clicked = ui.button(label).clicked();
            }
        });
        let report = flight.games[0].report();
        let notes = report.settings.loader.disk.label().into_iter().chain(report.metadata.credit.clone());
        ui.small(Vec::from_iter(notes).join("; "));
    });
    clicked
}
