//! Where to go: the race's countdown, clock and arrow, the goal of what is being tried, and the way home from the open sea.

use super::WARNING;
use crate::game::{RaceStatus, Report};
use crate::space::{flat, heading_of, shortest_turn};
use egui::emath::Rot2;
use egui::{RichText, Sense, Shape, Stroke, Ui, vec2};
use glam::DVec2;

/// It points to `spot`, with up as the way that the camera looks.
fn arrow(ui: &mut Ui, report: &Report, spot: DVec2) {
    let turn = shortest_turn(report.lists[0].camera.heading(), heading_of(spot - flat(report.player.position)));
    let (response, painter) = ui.allocate_painter(vec2(44.0, 44.0), Sense::hover());
    response.widget_info(|| {
        egui::WidgetInfo::labeled(egui::Role::Image, true, format!("arrow at {:.0}°", turn.to_degrees()))
    });
    let at = |x: f32, y: f32| response.rect.center() + Rot2::from_angle(turn as f32) * vec2(x, y);
    painter.add(Shape::convex_polygon(vec![at(0.0, -21.0), at(14.0, -2.0), at(-14.0, -2.0)], WARNING, Stroke::NONE));
    painter.line_segment([at(0.0, -3.0), at(0.0, 19.0)], Stroke::new(9.0, WARNING));
}

fn is_lost(report: &Report) -> bool {
    !report.world.layout().area().contains(flat(report.player.position))
        && !report.player.has_autopilot
        && report.status.route.is_none()
}

pub fn is_needed(report: &Report) -> bool {
    report.race.is_some() || report.trial.is_some() || is_lost(report)
}

pub fn show(ui: &mut Ui, report: &Report) {
    if let Some([title, line]) = &report.trial {
        ui.label(RichText::new(title).size(28.0).color(WARNING));
        ui.label(line);
        return;
    }
    let home = report.metadata.place("downtown").map_or(DVec2::ZERO, |place| flat(place.position));
    let (toward, title, line) = match report.race {
        Some(race @ RaceStatus { way, passed, count, elapsed_s, countdown_s, best_s, .. }) => {
            let title = match elapsed_s {
                _ if countdown_s > 0.0 => format!("{:.0}", countdown_s.ceil()),
                ..1.0 => "Go!".into(),
                _ => format!("{elapsed_s:.1} s"),
            };
            let left_m: f64 = way.array_windows().map(|[from, to]| from.distance(*to)).sum();
            let best = best_s.map(|best_s| format!(", best {best_s:.2} s")).unwrap_or_default();
            (flat(race.next()), title, format!("ring {} of {count} in {left_m:.0} m{best}", passed + 1))
        }
        None => (
            home,
            "The city".into(),
            format!("is {:.1} km this way. R takes you back", home.distance(flat(report.player.position)) / 1e3),
        ),
    };
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    ui.horizontal(|ui| {
        arrow(ui, report, toward);
        ui.vertical(|ui| {
            ui.label(RichText::new(title).size(28.0).color(WARNING));
            ui.label(line);
        });
    });
}
