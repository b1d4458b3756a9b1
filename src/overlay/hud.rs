//! The instruments, the key hints and the messages.

use super::WARNING;
use crate::game::{PlayerStatus, RaceStatus, Report};
use crate::sim::Kind;
use crate::space::{flat, heading_of, shortest_turn};
use egui::{Align2, Color32, Context, RichText, Stroke, Ui};

fn plate(ctx: &Context, name: &str, anchor: Align2, offset: [f32; 2], contents: impl FnOnce(&mut Ui)) {
    egui::Area::new(egui::Id::unique(name)).anchor(anchor, offset).interactable(false).show(ctx, |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        egui::Frame::window(ui.style()).stroke(Stroke::NONE).multiply_with_opacity(0.8).show(ui, contents);
    });
}

pub fn show(ctx: &Context, report: &Report) {
    let (vehicle, status) = (report.player, report.status);
    plate(ctx, "instruments", Align2::RIGHT_BOTTOM, [-8.0, -8.0], |ui| {
        ui.set_width(128.0);
        let speed_m_s = vehicle.velocity.length();
        ui.label(RichText::new(format!("{speed_m_s:.0} m/s")).size(28.0).color(Color32::WHITE));
        ui.label(format!("{:.0} km/h", speed_m_s * 3.6));
        ui.label(format!("height {:.0} m", vehicle.position.y));
        let (name, lever) = match vehicle.kind {
            Kind::Heli => ("lift", (vehicle.controls.lift + 1.0) / 2.0),
            _ if vehicle.controls.boost => ("boost", 1.0),
            _ if vehicle.controls.throttle < 0.0 => ("brake", -vehicle.controls.throttle),
            _ => ("throttle", vehicle.controls.throttle),
        };
        ui.add(egui::ProgressBar::new(lever).text(name).corner_radius(2));
    });
    let keys = match (status.route, vehicle.kind) {
        _ if status.frozen => "Source frozen. W A S D, Space and the mouse fly the camera. F goes on".into(),
        _ if status.free_camera => {
            "Free camera. W A S D move, Space climbs, drag to look. 1, 2 or 3 for a vehicle".into()
        }
        (Some(route), _) => format!("Following the route {route}. R takes over"),
        _ if report.player.has_autopilot => "Autopilot. Press W A S D or an arrow to take over".into(),
        (_, Kind::Jet) => "Arrows pitch and roll, W S throttle, Shift boost".into(),
        (_, Kind::Car) => "W A S D drive, Space handbrake, Shift boost".into(),
        (_, Kind::Heli) => "W S climb, arrows tilt, A D turn".to_owned(),
    };
    plate(ctx, "hints", Align2::CENTER_BOTTOM, [0.0, -8.0], |ui| {
        ui.label(RichText::new(keys).color(Color32::WHITE));
        ui.small("1 2 3 vehicles   G race   K shape   T trace   M map   O overlay   F1 all keys");
    });
    if let Some(RaceStatus { target, passed, count, elapsed_s, best_s, .. }) = report.race {
        plate(ctx, "race", Align2::RIGHT_BOTTOM, [-8.0, -140.0], |ui| {
            let offset = flat(target - vehicle.position);
            let turn_deg = shortest_turn(vehicle.heading, heading_of(offset)).to_degrees();
            ui.label(RichText::new(format!("{elapsed_s:.1} s")).size(28.0).color(WARNING));
            ui.label(format!("checkpoint {} of {count}", passed + 1));
            ui.label(format!(
                "{:.0} m, {:.0}° {}",
                offset.length(),
                turn_deg.abs(),
                if turn_deg < 0.0 { "left" } else { "right" }
            ));
            best_s.into_iter().for_each(|best_s| _ = ui.label(format!("best {best_s:.2} s")));
        });
    }
    if status.scope {
        let (painter, centre) = (ctx.layer_painter(egui::LayerId::background()), ctx.content_rect().center());
        let (radius, ink) =
            (ctx.content_rect().size().min_elem() * 0.48, Stroke::new(1.0, Color32::from_black_alpha(200)));
        let width = ctx.content_rect().size().length();
        painter.circle_stroke(centre, radius, Stroke::new(width, Color32::from_black_alpha(170)));
        painter.hline(centre.x - radius..=centre.x + radius, centre.y, ink);
        painter.vline(centre.x, centre.y - radius..=centre.y + radius, ink);
    }
}

pub fn credit(ctx: &Context, text: &str) {
    plate(ctx, "credit", Align2::CENTER_TOP, [0.0, 8.0], |ui| _ = ui.small(text));
}

pub fn messages<'a>(
    ctx: &Context,
    report: &Report,
    recording: Option<&std::path::Path>,
    notices: impl Iterator<Item = &'a str>,
) {
    let alarm = match report.player {
        PlayerStatus { is_wrecked: true, .. } => Some("Crashed".to_owned()),
        PlayerStatus { is_stalled: true, .. } => Some("Stall".into()),
        _ => report.stranded.as_ref().map(|why| format!("Held: {why}. R resets you elsewhere")),
    };
    let waiting = match report.player.is_held {
        true => Some("Held until the ground arrives".into()),
        false => report.frame.groundless.then(|| "The ground here has not arrived".into()),
    };
    let dark = (report.lists[0].blackout == 1.0).then(|| "Loading the destination".into());
    let recording = recording.map(|folder| format!("Recording to {}", folder.display()));
    let lines: Vec<_> =
        alarm.or(waiting).or(dark).into_iter().chain(recording).chain(notices.map(String::from)).collect();
    if !lines.is_empty() {
        plate(ctx, "messages", Align2::CENTER_BOTTOM, [0.0, -64.0], |ui| {
            lines.into_iter().for_each(|line| _ = ui.label(RichText::new(line).color(WARNING)));
        });
    }
}
